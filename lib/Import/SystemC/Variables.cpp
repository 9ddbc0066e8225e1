//===- Variables.cpp - The global variables of a model's C++ --------------===//
//
// A function that reads a variable is pure only if the variable's value is
// known here. So constructors run while compiling wherever they can.
//
//===----------------------------------------------------------------------===//

#include "../C/Lowering.h"
#include "Code.h"
#include "forsyde/Math/Functions.h"
#include "forsyde/Math/Link.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Evaluator.h"

using namespace llvm;
using namespace forsyde;

/// A larger vector is left to be filled at run time.
static constexpr uint64_t kMaxTableBytes = 1 << 24;

/// Takes the constructors out of `module`: one for each variable, in order.
static std::vector<Function *> takeConstructors(Module &module) {
  GlobalVariable *list = module.getNamedGlobal("llvm.global_ctors");
  if (!list)
    return {};
  std::vector<Function *> constructors;
  for (Value *entry : list->getInitializer()->operands()) {
    auto *function = cast<Function>(cast<Constant>(entry)->getOperand(1));
    if (!function->getName().starts_with("_GLOBAL__sub_I")) {
      constructors.push_back(function);
      continue;
    }
    for (Instruction &op : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&op))
        constructors.push_back(call->getCalledFunction());
  }
  list->eraseFromParent();
  return constructors;
}

/// Has variables destroyed with the instance, rather than at exit.
static void redirectDestructors(Module &module) {
  Function *atExit = module.getFunction("__cxa_atexit");
  if (!atExit)
    return;
  for (User *user : make_early_inc_range(atExit->users())) {
    auto *call = cast<CallBase>(user);
    call->setArgOperand(
        2, Constant::getNullValue(call->getArgOperand(2)->getType()));
    // The standard streams own nothing, and outlive the model.
    if (call->getArgOperand(0)->getName() == "_ZNSt8ios_base4InitD1Ev")
      call->eraseFromParent();
  }
  if (Function *atRelease = module.getFunction("forsyde_at_release"))
    atExit->replaceAllUsesWith(atRelease);
}

/// Returns whether any call had constant arguments.
static bool foldMathCalls(Function &function) {
  bool hasChanged = false;
  for (Instruction &op : make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<CallInst>(&op);
    if (Constant *result = call ? foldMathCall(*call) : nullptr) {
      op.replaceAllUsesWith(result);
      op.eraseFromParent();
      hasChanged = true;
    }
  }
  return hasChanged;
}

/// The evaluator knows no function of mathematics, so those are folded first.
static void foldConstructors(Module &module,
                             ArrayRef<Function *> constructors) {
  bool hasMath = false;
  for (Function *constructor : constructors) {
    SetVector<GlobalValue *> reached = systemc::getReached(constructor);
    if (any_of(
            reached,
            [](GlobalValue *it) { return c::isHeapFunction(it->getName()); }) ||
        none_of(reached, [](GlobalValue *it) {
          return lookupMathFunction(it->getName());
        }))
      continue;
    hasMath = true;
    for (GlobalValue *symbol : drop_begin(reached))
      if (auto *function = dyn_cast<Function>(symbol);
          function && !function->isDeclaration() &&
          !function->hasFnAttribute(Attribute::NoInline))
        function->addFnAttr(Attribute::AlwaysInline);
  }
  while (std::exchange(hasMath, false)) {
    c::runPipeline(module, "always-inline,function(sroa,instsimplify)");
    for (Function *constructor : constructors)
      hasMath |= foldMathCalls(*constructor);
  }
}

/// Takes from `late` the calls that can be made now.
static void evaluateConstructors(Function &late) {
  TargetLibraryInfoImpl facts(late.getParent()->getTargetTriple());
  TargetLibraryInfo library(facts);
  // The variables whose values are known only at run time.
  DenseSet<GlobalValue *> unknown;
  for (Instruction &op : make_early_inc_range(instructions(late))) {
    auto *call = dyn_cast<CallInst>(&op);
    if (!call)
      continue;
    SetVector<GlobalValue *> variables =
        systemc::getReached(call->getCalledFunction());
    variables.remove_if([](GlobalValue *symbol) {
      auto *variable = dyn_cast<GlobalVariable>(symbol);
      return !variable || variable->isConstant();
    });
    Evaluator evaluator(late.getDataLayout(), &library);
    Constant *result = nullptr;
    if (any_of(variables,
               [&](GlobalValue *it) { return unknown.contains(it); }) ||
        !evaluator.EvaluateFunction(call->getCalledFunction(), result,
                                    SmallVector<Constant *>())) {
      unknown.insert_range(variables);
      continue;
    }
    for (auto [variable, value] : evaluator.getMutatedInitializers())
      variable->setInitializer(value);
    call->eraseFromParent();
  }
}

static void construct(Module &module) {
  std::vector<Function *> constructors = takeConstructors(module);
  foldConstructors(module, constructors);
  IRBuilder<> builder(module.getContext());
  auto *late = cast<Function>(
      module.getOrInsertFunction("forsyde_construct", builder.getVoidTy())
          .getCallee());
  // They stay apart, so that makeTables can deal with each.
  late->addFnAttr(Attribute::NoInline);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", late));
  for (Function *constructor : constructors)
    builder.CreateCall(constructor)->setIsNoInline();
  builder.CreateRetVoid();
  evaluateConstructors(*late);
}

/// A variable of the test bench may be made by a function that was left out.
static void dropLostConstructors(Module &module, ArrayRef<std::string> roots) {
  Function *lost = module.getFunction("forsyde_lost");
  Function *late = module.getFunction("forsyde_construct");
  if (!lost)
    return;
  DenseSet<GlobalValue *> used;
  for (const std::string &root : roots)
    if (GlobalValue *symbol = module.getNamedValue(root))
      used.insert_range(systemc::getReached(symbol, late));
  for (Instruction &op : make_early_inc_range(reverse(late->front()))) {
    auto *call = dyn_cast<CallInst>(&op);
    if (!call)
      continue;
    auto reached = systemc::getReached(call->getCalledFunction());
    if (any_of(reached, [&](GlobalValue *symbol) {
          auto *variable = dyn_cast<GlobalVariable>(symbol);
          return variable && !variable->isConstant() &&
                 !variable->isDeclaration() && used.contains(variable);
        }))
      used.insert_range(reached);
    else if (reached.contains(lost))
      call->eraseFromParent();
  }
}

void systemc::closeModule(Module &module, ArrayRef<std::string> roots) {
  if (StringRef(module.getModuleInlineAsm()).trim() == kStreamsAssembly)
    module.setModuleInlineAsm("");
  redirectDestructors(module);
  StringSet<> kept(from_range, roots);
  for (GlobalObject &symbol : module.global_objects()) {
    symbol.setComdat(nullptr);
    if (symbol.isDeclarationForLinker() || symbol.hasAppendingLinkage() ||
        kept.contains(symbol.getName()))
      continue;
    symbol.setVisibility(GlobalValue::DefaultVisibility);
    symbol.setLinkage(GlobalValue::InternalLinkage);
  }
  construct(module);
  dropLostConstructors(module, roots);
  c::runPipeline(module, "globaldce");
  module.getComdatSymbolTable().clear();
}

void systemc::constructBefore(Function &adapter) {
  Function *start = adapter.getParent()->getFunction("forsyde_start");
  SetVector<GlobalValue *> reached = getReached(&adapter);
  if (!start || reached.contains(start) ||
      none_of(reached, [](GlobalValue *symbol) {
        auto *variable = dyn_cast<GlobalVariable>(symbol);
        return variable && !variable->isConstant();
      }))
    return;
  IRBuilder<> builder(&*adapter.front().getFirstNonPHIOrDbgOrAlloca());
  builder.SetCurrentDebugLocation(
      DILocation::get(adapter.getContext(), 0, 0, adapter.getSubprogram()));
  builder.CreateCall(start)->setCallingConv(start->getCallingConv());
}

static bool store(const Constant *value, char *to, const DataLayout &layout) {
  if (value->isNullValue() || isa<UndefValue>(value))
    return true;
  if (const auto *numbers = dyn_cast<ConstantDataSequential>(value)) {
    copy(numbers->getRawDataValues(), to);
    return true;
  }
  if (isa<ConstantInt, ConstantFP>(value)) {
    const auto *real = dyn_cast<ConstantFP>(value);
    StoreIntToMemory(real ? real->getValue().bitcastToAPInt()
                          : cast<ConstantInt>(value)->getValue(),
                     reinterpret_cast<uint8_t *>(to),
                     layout.getTypeStoreSize(value->getType()));
    return true;
  }
  auto *record = dyn_cast<StructType>(value->getType());
  return isa<ConstantAggregate>(value) &&
         all_of(value->operands(), [&](const Use &part) {
           unsigned index = part.getOperandNo();
           uint64_t offset =
               record ? layout.getStructLayout(record)->getElementOffset(index)
                      : layout.getTypeAllocSize(part->getType()) * index;
           return store(cast<Constant>(part), to + offset, layout);
         });
}

std::optional<std::vector<char>>
systemc::getImage(const GlobalVariable &variable) {
  const DataLayout &layout = variable.getDataLayout();
  std::vector<char> image(layout.getTypeAllocSize(variable.getValueType()));
  if (!store(variable.getInitializer(), image.data(), layout))
    return std::nullopt;
  return image;
}

//===----------------------------------------------------------------------===//
// Vectors as tables
//===----------------------------------------------------------------------===//

/// Whether all but `constructor` only load from `pointer`.
static bool isOnlyLoaded(const Value *pointer, const Function *constructor) {
  return all_of(pointer->users(), [&](const User *user) {
    const auto *op = dyn_cast<Instruction>(user);
    return isa<LoadInst>(user) || (op && op->getFunction() == constructor) ||
           (isa<GEPOperator>(user) && isOnlyLoaded(user, constructor));
  });
}

/// Applies `op` to `image` at `offset`, if it writes constant bytes within it.
static bool replay(Instruction &op, int64_t offset, std::vector<char> &image) {
  const DataLayout &layout = op.getDataLayout();
  std::vector<char> bytes;
  if (auto *write = dyn_cast<StoreInst>(&op)) {
    auto *value = dyn_cast<Constant>(write->getValueOperand());
    bytes.resize(layout.getTypeStoreSize(write->getAccessType()));
    if (!value || !store(value, bytes.data(), layout))
      return false;
  } else {
    auto *length = dyn_cast<ConstantInt>(cast<MemIntrinsic>(op).getLength());
    auto *fill = dyn_cast<ConstantInt>(op.getOperand(1));
    auto *source = dyn_cast<GlobalVariable>(op.getOperand(1));
    if (!length || length->getZExtValue() > image.size())
      return false;
    if (fill)
      bytes.assign(length->getZExtValue(),
                   static_cast<char>(fill->getZExtValue()));
    else if (source && source->isConstant() && source->hasInitializer())
      bytes = systemc::getImage(*source).value_or(std::vector<char>());
    if (bytes.size() < length->getZExtValue())
      return false;
    bytes.resize(length->getZExtValue());
  }
  if (offset < 0 || offset + bytes.size() > image.size())
    return false;
  copy(bytes, image.begin() + offset);
  return true;
}

/// If `constructor` only fills one block of the heap with constants, for a
/// variable that never changes afterwards, makes a variable of that block.
static bool makeTable(Function &constructor) {
  CallInst *block = nullptr;
  GlobalVariable *owner = nullptr;
  std::vector<char> image;
  SmallVector<Instruction *> done;
  for (Instruction &op : constructor.front()) {
    auto *call = dyn_cast<CallInst>(&op);
    StringRef callee = call ? call->getCalledOperand()->getName() : "";
    auto *size =
        callee == "_Znwm" ? dyn_cast<ConstantInt>(op.getOperand(0)) : nullptr;
    if (size && !block && size->getZExtValue() <= kMaxTableBytes) {
      block = call;
      image.resize(size->getZExtValue());
    } else if (callee == "__cxa_atexit" || callee == "forsyde_at_release") {
      // A destructor of the user's own may do more than free the block.
      if (owner || !op.getOperand(0)->getName().starts_with("_ZNSt6vector"))
        return false;
      owner = dyn_cast<GlobalVariable>(op.getOperand(1));
      done.push_back(&op);
    } else if (isa<StoreInst, MemIntrinsic>(op)) {
      APInt offset(64, 0);
      Value *target =
          op.getOperand(isa<StoreInst>(op) ? 1 : 0)
              ->stripAndAccumulateConstantOffsets(op.getDataLayout(), offset,
                                                  /*AllowNonInbounds=*/true);
      if (target != block)
        continue;
      if (!replay(op, offset.getSExtValue(), image))
        return false;
      done.push_back(&op);
    } else if (!isa<GetElementPtrInst, ReturnInst>(op)) {
      return false;
    }
  }
  if (!block || !owner || !isOnlyLoaded(owner, &constructor))
    return false;

  Constant *value = ConstantDataArray::getString(constructor.getContext(),
                                                 {image.data(), image.size()},
                                                 /*AddNull=*/false);
  auto *table = new GlobalVariable(
      *constructor.getParent(), value->getType(), /*isConstant=*/false,
      GlobalValue::InternalLinkage, value, owner->getName() + ".0");
  table->setAlignment(Align(16));
  block->replaceAllUsesWith(table);
  done.push_back(block);
  for (Instruction *op : done)
    op->eraseFromParent();
  return true;
}

bool systemc::makeTables(Module &module) {
  Function *late = module.getFunction("forsyde_construct");
  bool hasChanged = false;
  for (Instruction &op : instructions(late))
    if (auto *call = dyn_cast<CallInst>(&op))
      hasChanged |= makeTable(*call->getCalledFunction());
  if (hasChanged)
    evaluateConstructors(*late);
  return hasChanged;
}
