//===- HeapLocals.cpp - Local variables beyond the stack ------------------===//

#include "forsyde/LLVMPasses/HeapLocals.h"
#include "llvm/Analysis/StackLifetime.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/EscapeEnumerator.h"

using namespace llvm;
using namespace forsyde;

/// The bytes of stack that a function may use for its variables of a fixed
/// size. It may use as many again for those of a variable size.
constexpr uint64_t kMaxStackBytes = 4096;

static Value *alignUp(IRBuilderBase &b, Value *pointer, Align alignment) {
  Value *gap = b.CreateNeg(b.CreatePtrToInt(pointer, b.getInt64Ty()));
  return b.CreatePtrAdd(pointer, b.CreateAnd(gap, alignment.value() - 1));
}

static void replaceLocal(AllocaInst &local, Value *memory) {
  for (User *user : make_early_inc_range(local.users()))
    if (auto *marker = dyn_cast<LifetimeIntrinsic>(user))
      marker->eraseFromParent();
  local.replaceAllUsesWith(memory);
  local.eraseFromParent();
}

//===----------------------------------------------------------------------===//
// Variables of a fixed size
//===----------------------------------------------------------------------===//

static uint64_t getBytes(const AllocaInst *local) {
  return *local->getAllocationSize(local->getDataLayout());
}

/// The variables that do not fit once the smaller ones have their place, the
/// largest first.
static SmallVector<AllocaInst *> findExcess(Function &function) {
  SmallVector<AllocaInst *> locals;
  for (Instruction &op : function.getEntryBlock())
    if (auto *local = dyn_cast<AllocaInst>(&op);
        local && local->isStaticAlloca())
      locals.push_back(local);
  sort(locals,
       [](AllocaInst *a, AllocaInst *b) { return getBytes(a) > getBytes(b); });
  uint64_t kept = 0;
  while (!locals.empty() && kept + getBytes(locals.back()) <= kMaxStackBytes)
    kept += getBytes(locals.pop_back_val());
  return locals;
}

void forsyde::moveFixedLocals(Function &function, LocalsProvider provide) {
  SmallVector<AllocaInst *> locals = findExcess(function);
  if (locals.empty())
    return;

  // As on the stack, variables that never live together share a slot.
  struct Slot {
    uint64_t offset;
    StackLifetime::LiveRange range;
  };
  SmallVector<const AllocaInst *> watched(locals.begin(), locals.end());
  StackLifetime lifetimes(function, watched, StackLifetime::LivenessType::May);
  lifetimes.run();
  Align alignment(16);
  for (AllocaInst *local : locals)
    alignment = std::max(alignment, local->getAlign());
  std::vector<Slot> slots;
  SmallVector<uint64_t> offsets;
  uint64_t bytes = 0;
  for (AllocaInst *local : locals) {
    const StackLifetime::LiveRange &range = lifetimes.getLiveRange(local);
    auto slot =
        find_if(slots, [&](Slot &it) { return !it.range.overlaps(range); });
    if (slot == slots.end()) {
      slot = slots.insert(slot, {bytes, range});
      bytes = SaturatingAdd(bytes, alignTo(getBytes(local), alignment));
    }
    slot->range.join(range);
    offsets.push_back(slot->offset);
  }
  if (slots.size() < locals.size())
    for (Instruction &op : instructions(function))
      op.setMetadata(LLVMContext::MD_noalias, nullptr);

  // No machine has this much, and the sums that follow must not wrap.
  bytes = std::min(bytes, uint64_t{1} << 62);
  IRBuilder<> b(&function.getEntryBlock().front());
  Value *block = alignUp(b, provide(b, bytes + alignment.value()), alignment);
  auto addresses = map_to_vector(offsets, [&](uint64_t offset) {
    return b.CreatePtrAdd(block, b.getInt64(offset));
  });
  for (auto [local, address] : zip_equal(locals, addresses))
    replaceLocal(*local, address);
}

//===----------------------------------------------------------------------===//
// The heap
//===----------------------------------------------------------------------===//

namespace {
/// The blocks that one call of a function holds. They form a list, the newest
/// first, in which each block begins with the address of the next.
class Blocks {
public:
  explicit Blocks(Function &function)
      : function(function), module(*function.getParent()),
        pointer(PointerType::getUnqual(function.getContext())) {}

  Value *allocate(IRBuilderBase &b, Value *bytes);
  void moveVariableLocals();
  void releaseOnExit();

private:
  Value *addVariable(unsigned numPointers);
  Value *getHead();
  Function *getAllocator();
  void release(Instruction &before, Value *kept);

  Function &function;
  Module &module;
  PointerType *pointer;
  Value *head = nullptr;
};
} // namespace

Value *Blocks::addVariable(unsigned numPointers) {
  return IRBuilder<>(&function.getEntryBlock().front())
      .CreateAlloca(ArrayType::get(pointer, numPointers));
}

Value *Blocks::getHead() {
  if (!head) {
    head = addVariable(1);
    IRBuilder<>(cast<Instruction>(head)->getNextNode())
        .CreateStore(ConstantPointerNull::get(pointer), head);
  }
  return head;
}

/// A `malloc` that ends the process if it fails, since a user's function has no
/// way to report that.
Function *Blocks::getAllocator() {
  constexpr StringLiteral kName = "forsyde.allocate";
  if (Function *known = module.getFunction(kName))
    return known;
  IRBuilder<> b(module.getContext());
  auto *type = FunctionType::get(pointer, b.getInt64Ty(), /*isVarArg=*/false);
  Function *allocator =
      Function::Create(type, GlobalValue::InternalLinkage, kName, module);
  b.SetInsertPoint(BasicBlock::Create(b.getContext(), "", allocator));
  Value *block = b.CreateCall(module.getOrInsertFunction("malloc", type),
                              allocator->getArg(0));
  Value *hasFailed = b.CreateIsNull(block);
  b.SetInsertPoint(SplitBlockAndInsertIfThen(hasFailed, b.CreateRet(block),
                                             /*Unreachable=*/true));
  b.CreateCall(module.getOrInsertFunction("perror", b.getVoidTy(), pointer),
               b.CreateGlobalString("forsyde: a function's local array"));
  b.CreateCall(module.getOrInsertFunction("abort", b.getVoidTy()));
  return allocator;
}

Value *Blocks::allocate(IRBuilderBase &b, Value *bytes) {
  Value *link = b.getInt64(module.getDataLayout().getPointerSize());
  Value *block =
      b.CreateCall(getAllocator(),
                   b.CreateBinaryIntrinsic(Intrinsic::uadd_sat, bytes, link));
  b.CreateStore(b.CreateLoad(pointer, getHead()), block);
  b.CreateStore(block, getHead());
  return b.CreatePtrAdd(block, link);
}

/// Frees the blocks that are newer than `kept`.
void Blocks::release(Instruction &before, Value *kept) {
  BasicBlock *test = SplitBlock(before.getParent(), &before);
  IRBuilder<> b(&before);
  Value *block = b.CreateLoad(pointer, getHead());
  Instruction *end = SplitBlockAndInsertIfThen(b.CreateICmpNE(block, kept),
                                               &before, /*Unreachable=*/false);
  b.SetInsertPoint(end);
  b.CreateStore(b.CreateLoad(pointer, block), getHead());
  b.CreateCall(module.getOrInsertFunction("free", b.getVoidTy(), pointer),
               block);
  end->setSuccessor(0, test);
}

void Blocks::releaseOnExit() {
  if (!head)
    return;
  SmallVector<Instruction *> exits;
  EscapeEnumerator escapes(function, "", /*HandleExceptions=*/false);
  while (IRBuilder<> *b = escapes.Next())
    exits.push_back(&*b->GetInsertPoint());
  for (Instruction *exit : exits)
    release(*exit, ConstantPointerNull::get(pointer));
}

/// A variable whose size is known only at run time stays on the stack if the
/// function's share still has room for it, and otherwise goes to the heap.
void Blocks::moveVariableLocals() {
  SmallVector<AllocaInst *> locals;
  SmallVector<Instruction *> saves, restores;
  for (Instruction &op : instructions(function)) {
    if (auto *local = dyn_cast<AllocaInst>(&op);
        local && !local->isStaticAlloca())
      locals.push_back(local);
    auto *call = dyn_cast<IntrinsicInst>(&op);
    if (call && call->getIntrinsicID() == Intrinsic::stacksave)
      saves.push_back(call);
    if (call && call->getIntrinsicID() == Intrinsic::stackrestore)
      restores.push_back(call);
  }
  if (locals.empty())
    return;

  // Splitting the first block must not take fixed variables out of it.
  BasicBlock &entry = function.getEntryBlock();
  for (Instruction &op : make_early_inc_range(drop_begin(entry)))
    if (auto *local = dyn_cast<AllocaInst>(&op);
        local && local->isStaticAlloca())
      local->moveBefore(entry.begin());
  IRBuilder<> b(&entry, find_if(entry, [](Instruction &op) {
    return !isa<AllocaInst>(op) || !cast<AllocaInst>(op).isStaticAlloca();
  }));
  Type *size = b.getInt64Ty();
  Value *top = b.CreatePtrToInt(b.CreateStackSave(), size);
  for (AllocaInst *local : locals) {
    b.SetInsertPoint(local);
    Value *bytes =
        b.CreateMul(b.CreateZExtOrTrunc(local->getArraySize(), size),
                    b.getInt64(module.getDataLayout().getTypeAllocSize(
                        local->getAllocatedType())));
    auto addTo = [&](Value *other) {
      return b.CreateBinaryIntrinsic(Intrinsic::uadd_sat, bytes, other);
    };
    Value *used = b.CreateSub(top, b.CreatePtrToInt(b.CreateStackSave(), size));
    Instruction *onStack = nullptr, *onHeap = nullptr;
    SplitBlockAndInsertIfThenElse(
        b.CreateICmpULE(addTo(used), b.getInt64(kMaxStackBytes)), local,
        &onStack, &onHeap);
    b.SetInsertPoint(local);
    PHINode *memory = b.CreatePHI(pointer, 2);
    b.SetInsertPoint(onStack);
    memory->addIncoming(b.Insert(local->clone()), b.GetInsertBlock());
    b.SetInsertPoint(onHeap);
    Align alignment = local->getAlign();
    Value *block = allocate(b, addTo(b.getInt64(alignment.value())));
    memory->addIncoming(alignUp(b, block, alignment), b.GetInsertBlock());
    replaceLocal(*local, memory);
  }

  // A scope remembers the newest block together with the stack pointer.
  for (Instruction *save : saves) {
    Value *mark = addVariable(2);
    save->replaceAllUsesWith(mark);
    b.SetInsertPoint(save->getNextNode());
    b.CreateStore(save, mark);
    b.CreateStore(b.CreateLoad(pointer, getHead()),
                  b.CreateConstGEP1_32(pointer, mark, 1));
  }
  for (Instruction *restore : restores) {
    b.SetInsertPoint(restore);
    Value *mark = restore->getOperand(0);
    restore->setOperand(0, b.CreateLoad(pointer, mark));
    release(*restore,
            b.CreateLoad(pointer, b.CreateConstGEP1_32(pointer, mark, 1)));
  }
}

/// Has the callers copy large arguments into variables, since the code
/// generator would copy them onto the stack.
static void passByReference(Function &function) {
  const DataLayout &layout = function.getDataLayout();
  auto isLarge = [&](Type *type) {
    return type && layout.getTypeAllocSize(type) > kMaxStackBytes;
  };
  for (Argument &argument : function.args())
    if (isLarge(argument.getParamByValType()))
      argument.removeAttr(Attribute::ByVal);
  for (Instruction &op : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&op);
    if (!call)
      continue;
    for (unsigned i : seq(call->getFunctionType()->getNumParams())) {
      Type *type = call->getAttributes().getParamByValType(i);
      if (!isLarge(type))
        continue;
      AllocaInst *copy =
          IRBuilder<>(&function.getEntryBlock().front()).CreateAlloca(type);
      copy->setAlignment(
          std::max(copy->getAlign(), call->getParamAlign(i).valueOrOne()));
      IRBuilder<>(call).CreateMemCpy(copy, copy->getAlign(),
                                     call->getArgOperand(i), Align(1),
                                     layout.getTypeAllocSize(type));
      call->setArgOperand(i, copy);
      call->removeParamAttr(i, Attribute::ByVal);
      if (auto *plain = dyn_cast<CallInst>(call))
        plain->setTailCall(false);
    }
  }
}

PreservedAnalyses MoveLocalsToHeapPass::run(Module &module,
                                            ModuleAnalysisManager &) {
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    passByReference(function);
    Blocks blocks(function);
    moveFixedLocals(function, [&](IRBuilderBase &b, uint64_t bytes) {
      return blocks.allocate(b, b.getInt64(bytes));
    });
    blocks.moveVariableLocals();
    blocks.releaseOnExit();
  }
  return PreservedAnalyses::none();
}
