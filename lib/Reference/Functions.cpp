//===- Functions.cpp - A model's functions, compiled plainly --------------===//
//
// Only upstream's conversions run here, and none of LLVM's optimisations.
//
//===----------------------------------------------------------------------===//

#include "Functions.h"

#include "Instrument.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Import/SystemC/ImportSystemC.h"
#include "forsyde/LLVMPasses/HeapLocals.h"
#include "forsyde/LLVMPasses/Passes.h"
#include "forsyde/Math/Functions.h"
#include "forsyde/Math/Link.h"
#include "forsyde/Support/JIT.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/Passes.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/ADT/SetVector.h"

#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/DynamicLibrary.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::reference;
namespace orc = llvm::orc;

/// Keeps a function of libm apart from a user's function of the same name.
static constexpr StringLiteral kLibraryPrefix = "libm.";

//===----------------------------------------------------------------------===//
// In MLIR
//===----------------------------------------------------------------------===//

/// Calls the math library for the `math` ops that have to round. Upstream would
/// fold them with this machine's C library, or lower them roughly.
static void callLibrary(ModuleOp module) {
  SymbolTable symbols(module);
  module.walk([&](Operation *op) {
    StringRef name = op->getName().getStringRef();
    const MathFunction *function =
        name.consume_front("math.") ? lookupMathFunction(name) : nullptr;
    if (!function || function->kind != MathFunction::Rounded ||
        op->getNumResults() != 1)
      return;
    Type type = op->getResult(0).getType();
    if (!type.isF32() && !type.isF64())
      return;
    std::string symbol =
        (kLibraryPrefix + function->name + (type.isF32() ? "f" : "")).str();
    IRRewriter rewriter(op);
    auto callee = symbols.lookup<func::FuncOp>(symbol);
    if (!callee) {
      callee = func::FuncOp::create(
          op->getLoc(), symbol,
          rewriter.getFunctionType(op->getOperandTypes(), type));
      callee.setPrivate();
      symbols.insert(callee);
    }
    rewriter.replaceOpWithNewOp<func::CallOp>(op, callee, op->getOperands());
  });
}

/// Copies the functions that `callees` reach. Gives each op a line number of
/// its own, which survives into LLVM IR, and its real location to `lines`.
static OwningOpRef<ModuleOp> lowerFunctions(ModuleOp module,
                                            const DenseSet<Attribute> &callees,
                                            std::vector<Location> &lines) {
  MLIRContext *context = module.getContext();
  OwningOpRef<ModuleOp> code = ModuleOp::create(module.getLoc());
  for (Operation &op : module.getOps()) {
    if (isa<NetworkOp>(op))
      continue;
    Operation *copy = op.clone();
    code->push_back(copy);
    if (auto symbol = dyn_cast<SymbolOpInterface>(copy))
      symbol.setVisibility(callees.contains(symbol.getNameAttr())
                               ? SymbolTable::Visibility::Public
                               : SymbolTable::Visibility::Private);
  }
  lines.push_back(UnknownLoc::get(context));
  code->walk([&](Operation *op) {
    lines.push_back(op->getLoc());
    op->setLoc(FileLineColLoc::get(context, "reference", lines.size() - 1, 1));
  });

  // The last pass does not load it, and a model may have no function at all.
  context->loadDialect<LLVM::LLVMDialect>();
  PassManager pm(context);
  pm.addPass(createSymbolDCEPass());
  if (!code->getOps<func::FuncOp>().empty()) {
    callLibrary(*code);
    RewritePatternSet divisions(context);
    arith::populateCeilFloorDivExpandOpsPatterns(divisions);
    walkAndApplyPatterns(*code, std::move(divisions));
    pm.addPass(createConvertMathToFuncs());
    pm.addPass(createSCFToControlFlowPass());
    pm.addPass(createConvertFuncToLLVMPass({/*useBarePtrCallConv=*/true}));
    pm.addPass(createConvertToLLVMPass());
    pm.addPass(createReconcileUnrealizedCastsPass());
    // Takes the memref descriptors apart, so that pointers keep their bases.
    pm.addPass(createCanonicalizerPass());
  }
  pm.addPass(LLVM::createDIScopeForLLVMFuncOpPass());
  return succeeded(pm.run(*code)) ? std::move(code) : nullptr;
}

//===----------------------------------------------------------------------===//
// In LLVM IR
//===----------------------------------------------------------------------===//

/// Starts a function of `numPointers` pointers, and points `b` at its body.
static llvm::Function *addFunction(llvm::IRBuilder<> &b, llvm::Module &module,
                                   unsigned numPointers) {
  auto *type = llvm::FunctionType::get(
      b.getVoidTy(), SmallVector<llvm::Type *>(numPointers, b.getPtrTy()),
      /*isVarArg=*/false);
  llvm::Function *function = llvm::Function::Create(
      type, llvm::GlobalValue::InternalLinkage, "", module);
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", function));
  return function;
}

/// Gives a function that was written in MLIR the form of one written in C.
static llvm::Function *passByPointer(llvm::Function *callee, CallOp call) {
  llvm::IRBuilder<> b(callee->getContext());
  unsigned numInputs = call.getNumOperands();
  llvm::Function *wrapper =
      addFunction(b, *callee->getParent(), numInputs + call.getNumResults());
  SmallVector<llvm::Value *> arguments, returned;
  for (unsigned i = 0; i != numInputs; ++i) {
    llvm::Type *type = callee->getArg(i)->getType();
    llvm::Value *token = wrapper->getArg(i);
    arguments.push_back(type->isPointerTy() ? token
                                            : b.CreateLoad(type, token));
  }
  for (auto [i, type] : llvm::enumerate(call.getResultTypes()))
    (isa<TensorType>(type) ? arguments : returned)
        .push_back(wrapper->getArg(numInputs + i));

  llvm::Value *results = b.CreateCall(callee, arguments);
  for (auto [i, token] : llvm::enumerate(returned)) {
    llvm::Value *result =
        returned.size() == 1 ? results : b.CreateExtractValue(results, i);
    if (result->getType()->isIntegerTy(1))
      result = b.CreateZExt(result, b.getInt8Ty());
    b.CreateStore(result, token);
  }
  b.CreateRetVoid();
  return wrapper;
}

/// Defines an Entry named `name` that calls `callee`.
static void addEntry(llvm::Module &module, const Twine &name,
                     llvm::Function *callee) {
  llvm::IRBuilder<> b(module.getContext());
  llvm::Function *entry = addFunction(b, module, 1);
  entry->setLinkage(llvm::GlobalValue::ExternalLinkage);
  entry->setName(name);

  SmallVector<llvm::Value *> tokens;
  for (unsigned i = 0; i != callee->arg_size(); ++i)
    tokens.push_back(b.CreateLoad(
        b.getPtrTy(), b.CreateConstGEP1_32(b.getPtrTy(), entry->getArg(0), i)));
  b.CreateCall(callee, tokens)->setCallingConv(callee->getCallingConv());
  b.CreateRetVoid();
}

/// Takes any byte but zero for a true `i1`, and ignores leave to round freely.
static void makeExact(llvm::Function &function) {
  for (llvm::Instruction &op :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    if (isa<llvm::FPMathOperator>(op))
      op.copyFastMathFlags(llvm::FastMathFlags());
    llvm::IRBuilder<> b(&op);
    llvm::Value *address = llvm::getLoadStorePointerOperand(&op);
    auto *call = dyn_cast<llvm::IntrinsicInst>(&op);
    if (call && call->getIntrinsicID() == llvm::Intrinsic::fmuladd)
      op.replaceAllUsesWith(b.CreateFAdd(
          b.CreateFMul(op.getOperand(0), op.getOperand(1)), op.getOperand(2)));
    else if (!address || !llvm::getLoadStoreType(&op)->isIntegerTy(1))
      continue;
    else if (isa<llvm::LoadInst>(op))
      op.replaceAllUsesWith(
          b.CreateIsNotNull(b.CreateLoad(b.getInt8Ty(), address)));
    else
      b.CreateStore(b.CreateZExt(op.getOperand(0), b.getInt8Ty()), address);
    op.eraseFromParent();
  }
}

/// Leaves names only to what the system's libraries define, and makes variables
/// plain: the reference has one thread.
static void separateFromLibraries(llvm::Module &module) {
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.setComdat(nullptr);
    function.setName("");
  }
  for (llvm::Function &function : llvm::make_early_inc_range(module)) {
    if (StringRef name = function.getName(); name.consume_front(kLibraryPrefix))
      function.replaceAllUsesWith(
          module.getOrInsertFunction(name, function.getFunctionType())
              .getCallee());
    if (function.getIntrinsicID() != llvm::Intrinsic::threadlocal_address)
      continue;
    for (llvm::User *user : llvm::make_early_inc_range(function.users())) {
      auto *call = cast<llvm::CallInst>(user);
      call->replaceAllUsesWith(call->getArgOperand(0));
      call->eraseFromParent();
    }
  }
}

namespace {
/// Lets exceptions pass through compiled code. LLVM's own plugin would tell the
/// unwinder of a statically linked program, not the one that libstdc++ uses.
class Unwinding : public orc::ObjectLinkingLayer::Plugin {
public:
  void modifyPassConfig(orc::MaterializationResponsibility &,
                        llvm::jitlink::LinkGraph &,
                        llvm::jitlink::PassConfiguration &passes) override {
    passes.PostFixupPasses.emplace_back([this](
                                            llvm::jitlink::LinkGraph &graph) {
      if (llvm::jitlink::Section *section =
              graph.findSectionByName(".eh_frame"))
        frames =
            llvm::jitlink::SectionRange(*section).getStart().toPtr<void *>();
      return tell("__register_frame", frames);
    });
  }
  llvm::Error notifyFailed(orc::MaterializationResponsibility &) override {
    return tell("__deregister_frame", std::exchange(frames, nullptr));
  }
  llvm::Error notifyRemovingResources(orc::JITDylib &,
                                      orc::ResourceKey) override {
    return tell("__deregister_frame", std::exchange(frames, nullptr));
  }
  void notifyTransferringResources(orc::JITDylib &, orc::ResourceKey,
                                   orc::ResourceKey) override {}

private:
  static llvm::Error tell(const char *name, void *table) {
    void *function = llvm::sys::DynamicLibrary::SearchForAddressOfSymbol(name);
    if (function && table)
      reinterpret_cast<void (*)(void *)>(function)(table);
    return llvm::Error::success();
  }

  /// Of the one module.
  void *frames = nullptr;
};
} // namespace

static bool isAssociative(Operation *process) {
  return process->hasAttr("associative");
}

namespace {
/// The calls of one function with one signature.
struct Use {
  SmallVector<CallOp> calls;
  llvm::Function *function = nullptr;
};
} // namespace

/// Instruments `code`, and defines `entry.N` for each use and `entry.setUp`.
static void prepare(llvm::Module &code, MutableArrayRef<Use> uses,
                    const SymbolTable &symbols, Monitor &monitor,
                    InstrumentOptions options) {
  // A function that no fold calls may still be the helper of one.
  DenseMap<const llvm::Function *, bool> isInFold;
  bool hasFolds = false;
  for (Use &use : uses) {
    StringRef name = use.calls.front().getCallee();
    use.function = code.getFunction(name);
    bool isFolded = llvm::any_of(use.calls, [](CallOp call) {
      return isAssociative(call->getParentOp());
    });
    isInFold[use.function] |= isFolded || !use.function->use_empty();
    hasFolds |= isFolded;
  }
  for (Use &use : uses)
    if (symbols.lookup<func::FuncOp>(use.calls.front().getCallee()))
      use.function = passByPointer(use.function, use.calls.front());
  auto isRegrouped = [&](const llvm::Function &function) {
    return hasFolds && isInFold.lookup_or(&function, true);
  };
  options.isRegrouped = isRegrouped;

  separateFromLibraries(code);
  llvm::for_each(code, makeExact);
  addEntry(code, "entry.setUp", instrument(code, monitor, options));
  llvm::StripDebugInfo(code);
  // Without these markers no two variables share an address.
  for (llvm::Function &function : code)
    for (llvm::Instruction &op :
         llvm::make_early_inc_range(llvm::instructions(function)))
      if (op.isLifetimeStartOrEnd())
        op.eraseFromParent();
  runPass<MoveLocalsToHeapPass>(code);
  linkMathLibrary(code);

  for (auto [number, use] : llvm::enumerate(uses))
    addEntry(code, "entry." + Twine(number), use.function);
}

static std::vector<Use> findUses(ModuleOp module) {
  std::vector<Use> uses;
  DenseMap<std::pair<Attribute, Type>, size_t> numbers;
  SymbolTable symbols(module);
  // The compiler has not vetted the functions of a network that nothing uses.
  llvm::SetVector<Operation *> networks;
  networks.insert(*getTopNetwork(module));
  for (size_t next = 0; next != networks.size();) {
    networks[next++]->walk([&](Operation *op) {
      if (auto instance = dyn_cast<InstanceOp>(op))
        networks.insert(symbols.lookup(instance.getNetwork()));
      auto call = dyn_cast<CallOp>(op);
      if (!call)
        return;
      Type type = FunctionType::get(op->getContext(), op->getOperandTypes(),
                                    op->getResultTypes());
      auto [entry, isNew] =
          numbers.try_emplace({call.getCalleeAttr(), type}, uses.size());
      if (isNew)
        uses.emplace_back();
      uses[entry->second].calls.push_back(call);
    });
  }
  return uses;
}

FailureOr<Functions>
reference::compileFunctions(ModuleOp module, Monitor &monitor, bool fastMath) {
  auto fail = [&](llvm::Error error) {
    return emitError(module.getLoc()) << "cannot compile the reference: "
                                      << llvm::toString(std::move(error));
  };
  std::shared_ptr<orc::LLJIT> jit;
  bool isCXX = module->hasAttr(kLanguageAttrName);
  if (llvm::Error error = createJIT(isCXX).moveInto(jit))
    return fail(std::move(error));

  if (isCXX)
    cast<orc::ObjectLinkingLayer>(jit->getObjLinkingLayer())
        .addPlugin(std::make_shared<Unwinding>());

  std::vector<Use> uses = findUses(module);
  DenseSet<Attribute> callees;
  for (Use &use : uses)
    callees.insert(use.calls.front().getCalleeAttr().getAttr());
  std::vector<Location> lines;
  OwningOpRef<ModuleOp> lowered = lowerFunctions(module, callees, lines);
  if (!lowered)
    return failure();
  (*lowered)->setAttr(
      "llvm.data_layout",
      StringAttr::get(module.getContext(),
                      jit->getDataLayout().getStringRepresentation()));
  auto context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> code =
      translateModuleToLLVMIR(*lowered, *context);
  if (!code)
    return failure();

  SymbolTable symbols(module);
  prepare(*code, uses, symbols, monitor, {lines, nullptr, fastMath});
  if (llvm::Error error =
          jit->addIRModule({std::move(code), std::move(context)}))
    return fail(std::move(error));
  llvm::Expected<orc::ExecutorAddr> setUp = jit->lookup("entry.setUp");
  if (!setUp)
    return fail(setUp.takeError());

  Functions functions;
  functions.setUp = setUp->toPtr<Entry>();
  functions.owner = jit;
  for (auto [number, use] : llvm::enumerate(uses)) {
    Location loc = symbols.lookup(use.calls.front().getCallee())->getLoc();
    CompiledCall compiled{
        llvm::cantFail(jit->lookup("entry." + std::to_string(number)))
            .toPtr<Entry>(),
        monitor.addSite(loc, "")};
    for (CallOp call : use.calls)
      functions.calls[call] = compiled;
  }
  return functions;
}
