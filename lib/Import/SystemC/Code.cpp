//===- Code.cpp - The LLVM IR of a model's C++ ----------------------------===//

#include "Code.h"
#include "../C/Lowering.h"
#include "forsyde/Math/Functions.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace forsyde;

/// The most that one function moves to the stack. A GPU has room for no more.
static constexpr uint64_t kMaxStackBytes = 32768;
/// High enough for a `std::vector` to fall apart into its pointers.
static constexpr int kInlineThreshold = 2000;

SetVector<GlobalValue *> systemc::getReached(GlobalValue *root,
                                             const Function *opaque) {
  SetVector<Constant *> constants;
  SetVector<GlobalValue *> symbols;
  auto addOperands = [&](User &user) {
    for (Value *operand : user.operands())
      if (isa<Constant>(operand) && !isa<ConstantData>(operand))
        constants.insert(cast<Constant>(operand));
  };
  constants.insert(root);
  for (size_t next = 0; next != constants.size(); ++next) {
    Constant *constant = constants[next];
    addOperands(*constant);
    if (auto *symbol = dyn_cast<GlobalValue>(constant))
      symbols.insert(symbol);
    if (auto *function = dyn_cast<Function>(constant);
        function && function != opaque)
      for_each(instructions(function), addOperands);
  }
  return symbols;
}

//===----------------------------------------------------------------------===//
// The heap
//===----------------------------------------------------------------------===//

static bool calls(const Value *value, ArrayRef<StringRef> names) {
  const auto *call = dyn_cast<CallInst>(value);
  return call && is_contained(names, call->getCalledOperand()->getName());
}

/// The calls that free `block`. Fails if the block may be reached in a way that
/// cannot be followed, or in a later round of a loop that allocates it.
static std::optional<SmallVector<Instruction *>>
findDeletes(Instruction *block, const LoopInfo &loops) {
  SmallVector<Instruction *> deletes;
  SetVector<Instruction *> pointers;
  pointers.insert(block);
  for (size_t next = 0; next != pointers.size(); ++next)
    for (Use &use : pointers[next]->uses()) {
      auto *op = cast<Instruction>(use.getUser());
      auto *call = dyn_cast<CallBase>(op);
      if (isa<GetElementPtrInst, PHINode, SelectInst>(op))
        pointers.insert(op);
      else if (calls(op, {"_ZdlPv", "_ZdaPv"}))
        deletes.push_back(op);
      else if (isa<StoreInst>(op)
                   ? use.getOperandNo() != StoreInst::getPointerOperandIndex()
               : call
                   ? !call->isDataOperand(&use) ||
                         !call->doesNotCapture(call->getDataOperandNo(&use)) ||
                         !call->hasFnAttr(Attribute::NoFree)
                   : !isa<LoadInst, ICmpInst, PtrToIntInst>(op))
        return std::nullopt;
    }

  for (Instruction *pointer : pointers) {
    const Loop *loop = loops.getLoopFor(pointer->getParent());
    if (isa<PHINode>(pointer) && loop &&
        loop->getHeader() == pointer->getParent() && loop->contains(block))
      return std::nullopt;
  }
  // A `delete` that is dropped must not be that of another block.
  SetVector<Value *> freed;
  for (Instruction *call : deletes)
    freed.insert(call->getOperand(0));
  for (size_t next = 0; next != freed.size(); ++next) {
    auto *op = dyn_cast<Instruction>(freed[next]);
    if (op == block || isa<ConstantPointerNull>(freed[next]))
      continue;
    if (!op || !pointers.contains(op))
      return std::nullopt;
    for (Value *operand : op->operands())
      if (operand->getType()->isPointerTy())
        freed.insert(operand);
  }
  return deletes;
}

static bool moveToStack(Function &function, TargetLibraryInfo &library) {
  auto blocks = filter_to_vector(
      make_pointer_range(instructions(function)),
      [](Instruction *op) { return calls(op, {"_Znwm", "_Znam"}); });
  if (blocks.empty())
    return false;
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  AssumptionCache assumptions(function);
  ScalarEvolution evolution(function, library, assumptions, dominators, loops);

  uint64_t room = kMaxStackBytes;
  bool hasChanged = false;
  for (Instruction *block : blocks) {
    uint64_t bytes =
        evolution.getUnsignedRangeMax(evolution.getSCEV(block->getOperand(0)))
            .getLimitedValue();
    auto deletes = bytes <= room ? findDeletes(block, loops) : std::nullopt;
    if (!deletes)
      continue;
    IRBuilder<> builder(&function.getEntryBlock().front());
    AllocaInst *local =
        builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), bytes));
    local->setAlignment(Align(16));
    block->replaceAllUsesWith(local);
    block->eraseFromParent();
    for (Instruction *call : *deletes)
      call->eraseFromParent();
    room -= bytes;
    hasChanged = true;
  }
  // A tail call promises to touch nothing on the caller's stack.
  for (Instruction &op : instructions(function))
    if (auto *call = dyn_cast<CallInst>(&op); call && hasChanged)
      call->setTailCall(false);
  return hasChanged;
}

//===----------------------------------------------------------------------===//
// Simplification
//===----------------------------------------------------------------------===//

static void prepare(Function &function) {
  // Without memory a model cannot go on, so it need not unwind.
  if (function.isDeclaration() && c::isHeapFunction(function.getName()))
    function.setDoesNotThrow();
  if (function.getName() == "forsyde_unwritten") {
    function.setMemoryEffects(MemoryEffects::argMemOnly(ModRefInfo::Mod));
    function.addParamAttr(0, Attribute::getWithCaptureInfo(
                                 function.getContext(), CaptureInfo::none()));
    function.setDoesNotFreeMemory();
    function.setWillReturn();
  }
  // An adapter must become one with the user's function.
  const DISubprogram *program = function.getSubprogram();
  if (!program || !program->getFilename().starts_with("<text "))
    return;
  for (Instruction &op : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&op);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (callee && !callee->isDeclarationForLinker() && !call->isNoInline())
      call->addFnAttr(Attribute::AlwaysInline);
  }
}

static void keepUserPosition(Instruction &op,
                             function_ref<bool(StringRef)> isUserFile) {
  DILocation *position = op.getDebugLoc();
  if (!position)
    return;
  while (!isUserFile(position->getFilename()) && position->getInlinedAt())
    position = position->getInlinedAt();
  op.setDebugLoc(
      isUserFile(position->getFilename())
          ? position
          : DILocation::get(op.getContext(), 0, 0, position->getScope()));
}

void systemc::simplify(Module &module,
                       function_ref<bool(StringRef)> isUserFile) {
  for_each(module, prepare);
  TargetLibraryInfoImpl facts(module.getTargetTriple());
  TargetLibraryInfo library(facts);
  // The contents of one block may be the pointers to others.
  for (bool hasChanged = true; hasChanged;) {
    c::runPipeline(module, "thinlto-pre-link<O2>", kInlineThreshold);
    hasChanged = makeTables(module);
    for (Function &function : module)
      hasChanged |= moveToStack(function, library);
  }
  for (Function &function : module) {
    for (Instruction &op : instructions(function))
      keepUserPosition(op, isUserFile);
    // A GPU has no such routine.
    if (function.hasPersonalityFn() &&
        none_of(function, std::mem_fn(&BasicBlock::isEHPad)))
      function.setPersonalityFn(nullptr);
  }
}

bool systemc::writesInput(Function &adapter, size_t numInputs) {
  SetVector<Value *> pointers;
  for (size_t index : seq(numInputs))
    pointers.insert(adapter.getArg(index));
  for (size_t next = 0; next != pointers.size(); ++next)
    for (Use &use : pointers[next]->uses()) {
      User *op = use.getUser();
      auto *call = dyn_cast<CallBase>(op);
      Function *callee = call ? call->getCalledFunction() : nullptr;
      if (isa<GetElementPtrInst, PHINode, SelectInst>(op))
        pointers.insert(op);
      else if (callee && !callee->isDeclarationForLinker() &&
               use.getOperandNo() < callee->arg_size())
        pointers.insert(callee->getArg(use.getOperandNo()));
      // A pointer that is stored may be written through later.
      else if (isa<MemIntrinsic>(op) ? use.getOperandNo() == 0
                                     : isa<StoreInst>(op) || (call && !callee))
        return true;
    }
  return false;
}

bool systemc::mayTrap(Function &function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  // What depends on the tokens. Of a choice between paths, so does the result.
  SetVector<Instruction *> varying;
  for (Instruction &op : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&op);
    if (isa<UnreachableInst>(op) ||
        (call && !isa<IntrinsicInst>(call) &&
         !lookupMathFunction(call->getCalledOperand()->getName())))
      return true;
    if (isa<LoadInst>(op) ||
        (isa<PHINode>(op) && !loops.isLoopHeader(op.getParent())))
      varying.insert(&op);
  }
  for (size_t next = 0; next != varying.size(); ++next)
    for (Use &use : varying[next]->uses()) {
      auto *op = cast<Instruction>(use.getUser());
      const Loop *loop = loops.getLoopFor(op->getParent());
      if (isa<GetElementPtrInst, MemIntrinsic>(op) ||
          (op->isIntDivRem() && use.getOperandNo() == 1) ||
          (op->isTerminator() && loop && loop->isLoopExiting(op->getParent())))
        return true;
      varying.insert(op);
    }
  return false;
}
