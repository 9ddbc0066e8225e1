//===- Link.cpp - The math library in LLVM IR -----------------------------===//

#include "forsyde/Math/Link.h"
#include "forsyde/Math/Functions.h"
#include "forsyde/Math/Text.h"
#include "forsyde/Support/Pipeline.h"
#include "clang/CodeGen/CodeGenAction.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/CompilerInvocation.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;
using namespace forsyde;

static constexpr StringLiteral kLibraryMark = "forsyde-math";

//===----------------------------------------------------------------------===//
// From intrinsics to calls
//===----------------------------------------------------------------------===//

/// The function that `op` computes, if it is an intrinsic or `frem`.
static const MathFunction *getIntrinsicFunction(Instruction &op) {
  auto *call = dyn_cast<IntrinsicInst>(&op);
  if (!call && op.getOpcode() != Instruction::FRem)
    return nullptr;
  const MathFunction *function =
      lookupMathFunction(call ? call->getCalledFunction()->getName() : "fmod");
  if (!function)
    return nullptr;
  Type *type = op.getOperand(0)->getType()->getScalarType();
  return type->isFloatTy() || type->isDoubleTy() ? function : nullptr;
}

/// Calls the form of the C function `stem` that suits the first argument.
static Value *emitCall(IRBuilder<> &b, StringRef stem, Type *result,
                       ArrayRef<Value *> arguments) {
  Module &module = *b.GetInsertBlock()->getModule();
  std::string name =
      (stem + (arguments[0]->getType()->isFloatTy() ? "f" : "")).str();
  // A user's own function or variable of that name has to make way.
  if (GlobalValue *own = module.getNamedValue(name);
      own && !own->isDeclarationForLinker())
    own->setName(name + ".own");
  auto types = map_to_vector(arguments, [](Value *v) { return v->getType(); });
  FunctionCallee callee =
      module.getOrInsertFunction(name, FunctionType::get(result, types, false));
  if (auto *function = dyn_cast<Function>(callee.getCallee());
      function && !types.back()->isPointerTy()) {
    function->setDoesNotAccessMemory();
    function->setDoesNotThrow();
    function->setWillReturn();
  }
  return b.CreateCall(callee, arguments);
}

/// Does with calls what the intrinsic for `stem` does.
static Value *emitCalls(IRBuilder<> &b, StringRef stem, Type *result,
                        SmallVector<Value *> arguments) {
  Value *all = PoisonValue::get(result);
  auto *pair = dyn_cast<StructType>(result);
  if (stem == "sincos") {
    Type *type = pair->getElementType(0);
    all = b.CreateInsertValue(all, emitCalls(b, "sin", type, arguments), 0);
    return b.CreateInsertValue(all, emitCalls(b, "cos", type, arguments), 1);
  }
  if (auto *vector = dyn_cast<FixedVectorType>(result)) {
    for (uint64_t i = 0; i != vector->getNumElements(); ++i) {
      auto elements = map_to_vector(
          arguments, [&](Value *v) { return b.CreateExtractElement(v, i); });
      all = b.CreateInsertElement(
          all, emitCall(b, stem, vector->getElementType(), elements), i);
    }
    return all;
  }
  if (!pair)
    return emitCall(b, stem, result, arguments);

  // In C, frexp and modf return their second result through a pointer.
  BasicBlock &entry = b.GetInsertBlock()->getParent()->getEntryBlock();
  Type *second = pair->getElementType(1);
  arguments.push_back(IRBuilder<>(&entry, entry.begin()).CreateAlloca(second));
  all = b.CreateInsertValue(
      all, emitCall(b, stem, pair->getElementType(0), arguments), 0);
  return b.CreateInsertValue(all, b.CreateLoad(second, arguments.back()), 1);
}

/// Replaces the intrinsics for functions of the given kinds.
static void replaceIntrinsics(Module &module,
                              ArrayRef<MathFunction::Kind> kinds) {
  for (Function &caller : module) {
    for (Instruction &op : make_early_inc_range(instructions(caller))) {
      const MathFunction *function = getIntrinsicFunction(op);
      if (!function || !is_contained(kinds, function->kind))
        continue;
      SmallVector<Value *> arguments(op.operand_values());
      if (isa<CallInst>(op))
        arguments.pop_back();
      IRBuilder<> b(&op);
      // The intrinsics for lrint and lround may have any integer result.
      bool isInteger = op.getType()->isIntegerTy();
      Value *result =
          emitCalls(b, function->name,
                    isInteger ? b.getInt64Ty() : op.getType(), arguments);
      op.replaceAllUsesWith(
          isInteger ? b.CreateSExtOrTrunc(result, op.getType()) : result);
      op.eraseFromParent();
    }
  }
}

/// The library's function that `function` declares, or null.
static const MathFunction *getDeclared(const Function &function) {
  if (!function.isDeclarationForLinker() || function.isIntrinsic())
    return nullptr;
  const MathFunction *known = lookupMathFunction(function.getName());
  return known && known->kind != MathFunction::Native ? known : nullptr;
}

void forsyde::protectMathCalls(Module &module) {
  replaceIntrinsics(module, MathFunction::Rounded);
  for (Function &function : module)
    if (const MathFunction *known = getDeclared(function);
        known && known->kind == MathFunction::Rounded)
      function.addFnAttr(Attribute::NoBuiltin);
}

//===----------------------------------------------------------------------===//
// Linking
//===----------------------------------------------------------------------===//

/// Compiles for the host, like the users' C, so that both pass complex numbers
/// in the same way. A few functions take Clang some milliseconds.
static std::unique_ptr<Module> compile(const std::string &text,
                                       LLVMContext &context) {
  clang::CompilerInstance compiler;
  compiler.createVirtualFileSystem();
  compiler.createDiagnostics();
  std::string triple = sys::getProcessTriple();
  clang::CompilerInvocation::CreateFromArgs(
      compiler.getInvocation(),
      {"-triple", triple.c_str(), "-xc", "-std=gnu17", "-O2", "-w",
       "-ffp-contract=off", "-relaxed-aliasing", "-disable-llvm-passes"},
      compiler.getDiagnostics());
  compiler.getFrontendOpts().Inputs = {clang::FrontendInputFile(
      MemoryBufferRef(text, "<math>"), clang::Language::C)};
  // Clang would change this setting for the users' code too.
  compiler.getCodeGenOpts().DiscardValueNames =
      context.shouldDiscardValueNames();
  clang::EmitLLVMOnlyAction action(&context);
  [[maybe_unused]] bool isCompiled = compiler.ExecuteAction(action);
  assert(isCompiled && "the math library is not valid C");
  return action.takeModule();
}

/// Returns `functions`, with nothing left to call but the cold ones.
static std::unique_ptr<Module> buildLibrary(ArrayRef<std::string> functions,
                                            const Module &user) {
  std::unique_ptr<Module> library =
      compile(getMathPrelude().str() + printMathLibrary(functions, ""),
              user.getContext());
  for (Function &function : *library) {
    if (function.isDeclaration())
      continue;
    bool isCold = function.hasFnAttribute(Attribute::Cold);
    function.setAttributes(
        function.getAttributes().removeFnAttributes(user.getContext()));
    function.setDoesNotThrow();
    function.addFnAttr(isCold ? Attribute::NoInline : Attribute::AlwaysInline);
    if (isCold)
      function.addFnAttr(Attribute::Cold);
    else if (!is_contained(functions,
                           function.getName().drop_front(kMathPrefix.size())))
      function.setLinkage(GlobalValue::InternalLinkage);
  }
  // InstCombine would sink code past the calls that guardColdCalls looks for.
  runPipeline(*library, "function(lower-expect,sroa),always-inline,globaldce,"
                        "function(scalarizer<load-store>,sroa,early-cse,"
                        "simplifycfg),"
                        "cgscc(function-attrs)");
  for (Function &function : *library) {
    if (function.isDeclaration())
      continue;
    function.removeFnAttr(Attribute::AlwaysInline);
    function.addFnAttr(kLibraryMark);
  }
  for (NamedMDNode &node : make_early_inc_range(library->named_metadata()))
    node.eraseFromParent();
  library->setTargetTriple(user.getTargetTriple());
  library->setDataLayout(user.getDataLayout());
  return library;
}

void forsyde::linkMathLibrary(Module &module) {
  replaceIntrinsics(module, {MathFunction::Exact, MathFunction::Rounded});
  SmallVector<std::string> names;
  SmallVector<Function *> declarations;
  for (Function &function : module) {
    if (!getDeclared(function) || function.use_empty())
      continue;
    names.push_back(function.getName().str());
    declarations.push_back(&function);
  }
  if (names.empty())
    return;

  // No name in C has a dot, so these cannot meet the users' own.
  std::unique_ptr<Module> library = buildLibrary(names, module);
  auto getSymbol = [](StringRef name) { return ("forsyde." + name).str(); };
  for (Function &function : *library)
    if (!function.isDeclaration())
      function.setName(
          getSymbol(function.getName().drop_front(kMathPrefix.size())));
  for (Function *function : declarations) {
    function->deleteBody();
    function->setName(getSymbol(function->getName()));
  }
  Linker::linkModules(module, std::move(library));
  for (Function &function : module) {
    if (!isInMathLibrary(function))
      continue;
    function.setLinkage(GlobalValue::InternalLinkage);
    // PTX allows no dot. LLVM adds a number if a user has taken this name.
    function.setName(kMathPrefix + function.getName().split('.').second.str());
  }
}

bool forsyde::isInMathLibrary(const Function &function) {
  return function.hasFnAttribute(kLibraryMark);
}

Constant *forsyde::foldMathCall(CallInst &call) {
  Function *callee = call.getCalledFunction();
  if (!callee || !getDeclared(*callee) || call.getType()->isVoidTy() ||
      !all_of(call.args(), IsaPred<ConstantData>))
    return nullptr;
  Module module("fold", call.getContext());
  module.setDataLayout(call.getDataLayout());
  Function *function =
      Function::Create(FunctionType::get(call.getType(), false),
                       GlobalValue::ExternalLinkage, "fold", module);
  IRBuilder<> b(BasicBlock::Create(call.getContext(), "", function));
  CallInst *copy = b.CreateCall(
      module.getOrInsertFunction(callee->getName(), callee->getFunctionType()),
      SmallVector<Value *>(call.args()));
  copy->addFnAttr(Attribute::AlwaysInline);
  b.CreateRet(copy);
  linkMathLibrary(module);
  runPipeline(module, "always-inline,function(sccp,simplifycfg)");
  auto *exit = dyn_cast<ReturnInst>(&function->front().front());
  return exit ? dyn_cast<Constant>(exit->getReturnValue()) : nullptr;
}
