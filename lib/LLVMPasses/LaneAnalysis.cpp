//===- LaneAnalysis.cpp - How the items of a loop differ ------------------===//

#include "LaneAnalysis.h"
#include "forsyde/Dialect/Plan/IR/Locals.h"
#include "forsyde/LLVMPasses/ColdCalls.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace forsyde;

/// Larger bodies take too long to compile, and spill most of their vectors.
constexpr size_t kMaxInstructions = 2000;
/// The most bytes of stack that the local arrays of one lane may take.
constexpr uint64_t kMaxLocalBytes = 1024;

LaneAnalysis::LaneAnalysis(Loop &items, LoopInfo &loops,
                           DominatorTree &dominators)
    : items(items), loops(loops), dominators(dominators),
      layout(items.getHeader()->getDataLayout()) {}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

static bool isUnreachable(BasicBlock *block) {
  return isa<UnreachableInst>(block->front());
}

/// Whether the loop ends only at its latch, and none of its values is used
/// after it.
static bool hasPlainExit(Loop &items) {
  SmallVector<Loop::Edge> exits;
  items.getExitEdges(exits);
  erase_if(exits, [](Loop::Edge edge) { return isUnreachable(edge.second); });
  return exits.size() == 1 && exits[0].first == items.getLoopLatch() &&
         isa<BranchInst>(exits[0].first->getTerminator()) &&
         exits[0].second->phis().empty();
}

BasicBlock *forsyde::getFork(BasicBlock *block, const LoopInfo &loops,
                             const DominatorTree &dominators) {
  DomTreeNode *node = dominators.getNode(block)->getIDom();
  while (!loops.getLoopFor(node->getBlock())->contains(block))
    node = node->getIDom();
  return node->getBlock();
}

bool forsyde::isJoin(BasicBlock *block, const LoopInfo &loops,
                     const DominatorTree &dominators) {
  Loop *loop = loops.getLoopFor(block);
  if (block == loop->getHeader())
    return false;
  SmallSetVector<BasicBlock *, 16> reached;
  reached.insert(getFork(block, loops, dominators));
  for (size_t i = 0; i < reached.size(); ++i) {
    for (BasicBlock *next : successors(reached[i])) {
      if (next == block || isUnreachable(next))
        continue;
      if (next == loop->getHeader() || !loop->contains(next))
        return false;
      reached.insert(next);
    }
  }
  return true;
}

bool LaneAnalysis::hasUniformBranch(BasicBlock *block) const {
  return all_of(block->getTerminator()->operands(),
                [&](Value *operand) { return isUniform(operand); });
}

bool LaneAnalysis::isCounted(const Loop &loop) const {
  BasicBlock *latch = loop.getLoopLatch();
  return loop.getExitingBlock() == latch &&
         isa<BranchInst>(latch->getTerminator()) && hasUniformBranch(latch);
}

//===----------------------------------------------------------------------===//
// Strides
//===----------------------------------------------------------------------===//

LaneAnalysis::Stride LaneAnalysis::getStride(Value *value) const {
  return strides.lookup_or(value, Stride(0));
}

bool LaneAnalysis::isDense(Instruction &access) const {
  // The lanes' local arrays are interleaved.
  Value *address = getLoadStorePointerOperand(&access);
  uint64_t bytes = layout.getTypeStoreSize(getLoadStoreType(&access));
  return getStride(address) == (getLocal(address) ? 0 : bytes);
}

/// The stride of an `int` that `op` extends only to index arrays. If a small
/// positive stride makes such an index wrap, the later lanes lie 2^31 elements
/// before their array, so they access nothing.
static LaneAnalysis::Stride getIndexStride(Instruction &op, uint64_t stride) {
  using namespace PatternMatch;
  // LLVM writes the extension of a truncated value as two shifts.
  uint64_t shift = 0;
  bool extends = match(&op, m_SExtLike(m_Value()))
                     ? op.getOperand(0)->getType()->isIntegerTy(32)
                     : match(&op, m_AShr(m_Value(), m_ConstantInt(shift)));
  if (!extends || !op.getType()->isIntegerTy(64) || shift > 32 ||
      countr_zero(stride) < static_cast<int>(shift) ||
      !isUInt<16>(stride >> shift) ||
      !all_of(op.users(), IsaPred<GetElementPtrInst>))
    return std::nullopt;
  return stride >> shift;
}

bool LaneAnalysis::findInductions(ScalarEvolution &evolution) {
  for (PHINode &phi : items.getHeader()->phis()) {
    if (!phi.getType()->isIntegerTy(64))
      return false;
    const auto *series = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(&phi));
    if (!series || series->getLoop() != &items)
      return false;
    const auto *step =
        dyn_cast<SCEVConstant>(series->getStepRecurrence(evolution));
    if (!step)
      return false;
    strides[&phi] = step->getAPInt().getZExtValue();
  }
  return true;
}

LaneAnalysis::Stride LaneAnalysis::computeStride(PHINode &phi) const {
  BasicBlock *block = phi.getParent();
  // Lanes that arrive by different paths, or after different numbers of
  // iterations, bring unrelated values.
  if (!loops.isLoopHeader(block)) {
    BasicBlock *fork = getFork(block);
    SmallSetVector<BasicBlock *, 16> region(from_range, predecessors(block));
    for (size_t i = 0; i < region.size(); ++i) {
      if (!hasUniformBranch(region[i]))
        return std::nullopt;
      if (region[i] != fork)
        region.insert_range(predecessors(region[i]));
    }
  }
  // A value from a back edge has no stride yet on the first visit. It is
  // assumed to agree, and `propagateStrides` corrects that if it does not.
  SmallVector<Stride> known;
  for (Value *incoming : phi.incoming_values())
    if (items.isLoopInvariant(incoming) || strides.contains(incoming))
      known.push_back(getStride(incoming));
  return all_equal(known) ? known.front() : std::nullopt;
}

LaneAnalysis::Stride
LaneAnalysis::computeAddressStride(GetElementPtrInst &address) const {
  SmallMapVector<Value *, APInt, 4> scales;
  APInt offset(64, 0);
  if (!address.collectOffset(layout, 64, scales, offset))
    return std::nullopt;
  uint64_t stride = *getStride(address.getPointerOperand());
  for (auto &[index, scale] : scales) {
    if (!isUniform(index) && !index->getType()->isIntegerTy(64))
      return std::nullopt;
    stride += *getStride(index) * scale.getZExtValue();
  }
  return stride;
}

LaneAnalysis::Stride LaneAnalysis::computeStride(Instruction &op) const {
  if (auto *phi = dyn_cast<PHINode>(&op))
    return computeStride(*phi);
  if (isa<StoreInst>(op) || getLocal(getLoadStorePointerOperand(&op)))
    return std::nullopt;
  if (all_of(op.operands(), [&](Value *value) { return isUniform(value); }))
    return 0;
  if (!all_of(op.operands(), [&](Value *value) { return getStride(value); }))
    return std::nullopt;
  if (auto *address = dyn_cast<GetElementPtrInst>(&op))
    return computeAddressStride(*address);
  if (isa<TruncInst>(op))
    return getStride(op.getOperand(0));
  if (Stride stride = getIndexStride(op, *getStride(op.getOperand(0))))
    return stride;
  if (!isa<BinaryOperator>(op))
    return std::nullopt;

  uint64_t lhs = *getStride(op.getOperand(0));
  uint64_t rhs = *getStride(op.getOperand(1));
  auto *constant = dyn_cast<ConstantInt>(op.getOperand(1));
  if (op.getOpcode() == Instruction::Add)
    return lhs + rhs;
  if (op.getOpcode() == Instruction::Sub)
    return lhs - rhs;
  if (constant && op.getOpcode() == Instruction::Mul)
    return lhs * constant->getZExtValue();
  if (constant && op.getOpcode() == Instruction::Shl)
    return lhs << constant->getLimitedValue(63);
  return std::nullopt;
}

void LaneAnalysis::propagateStrides() {
  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    for (BasicBlock *block : blocks) {
      for (Instruction &op : *block) {
        if (block == items.getHeader() && isa<PHINode>(op))
          continue;
        Stride stride = computeStride(op);
        auto [entry, isNew] = strides.try_emplace(&op, stride);
        bool isRefuted = entry->second && entry->second != stride;
        if (isRefuted)
          entry->second = std::nullopt;
        hasChanged |= isNew || isRefuted;
      }
    }
  }
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// Accepts an array that only the items use, always by whole elements.
bool LaneAnalysis::addLocal(AllocaInst &array) {
  uint64_t &elementBytes = locals[&array];
  SmallSetVector<Value *, 16> addresses;
  addresses.insert(&array);
  SmallVector<MemSetInst *> fills;
  for (size_t i = 0; i < addresses.size(); ++i) {
    Value *address = addresses[i];
    SmallVector<const Value *> objects;
    getUnderlyingObjects(address, objects, /*LI=*/nullptr, /*MaxLookup=*/0);
    if (objects.size() != 1)
      return false;
    localOf[address] = &array;
    for (Use &use : address->uses()) {
      auto *op = cast<Instruction>(use.getUser());
      if (isa<GetElementPtrInst, PHINode, SelectInst>(op)) {
        addresses.insert(op);
        continue;
      }
      if (isa<ICmpInst>(op) || isHint(*op))
        continue;
      if (!items.contains(op))
        return false;
      if (auto *fill = dyn_cast<MemSetInst>(op)) {
        fills.push_back(fill);
        continue;
      }
      bool isStored = isa<StoreInst>(op) && use.getOperandNo() == 0;
      if (!isa<LoadInst, StoreInst>(op) || isStored)
        return false;
      uint64_t bytes = layout.getTypeStoreSize(getLoadStoreType(op));
      if ((elementBytes && elementBytes != bytes) || !isPowerOf2_64(bytes) ||
          std::min(getLoadStoreAlignment(op), array.getAlign()) < bytes)
        return false;
      elementBytes = bytes;
    }
  }
  return elementBytes && all_of(fills, [&](MemSetInst *fill) {
           auto *length = dyn_cast<ConstantInt>(fill->getLength());
           return length && length->getZExtValue() % elementBytes == 0 &&
                  fill->getDestAlign().valueOrOne() >= elementBytes;
         });
}

bool forsyde::isBuffer(const Value *object) {
  const auto *argument = dyn_cast<Argument>(object);
  auto getCount = [&](StringRef name) {
    return argument->getParent()->getFnAttributeAsParsedInteger(name);
  };
  return argument &&
         argument->getArgNo() < getCount(forsyde::plan::kNumBuffersAttrName) +
                                    getCount(forsyde::plan::kNumSharedAttrName);
}

/// Items write disjoint parts of the kernel's buffers. Any other memory that
/// they write has the same address for all, so each lane needs its own copy.
bool LaneAnalysis::findLocals() {
  SmallVector<const Value *> objects;
  for (BasicBlock *block : blocks) {
    for (Instruction &op : *block) {
      if (auto *store = dyn_cast<StoreInst>(&op))
        getUnderlyingObjects(store->getPointerOperand(), objects);
      else if (auto *fill = dyn_cast<MemSetInst>(&op))
        getUnderlyingObjects(fill->getDest(), objects);
    }
  }
  uint64_t bytes = 0;
  for (const Value *object : objects) {
    auto *array = dyn_cast<AllocaInst>(const_cast<Value *>(object));
    if (isBuffer(object) || locals.contains(array))
      continue;
    if (!array || !array->isStaticAlloca() || !addLocal(*array))
      return false;
    bytes += *array->getAllocationSize(layout);
  }
  return bytes <= kMaxLocalBytes;
}

//===----------------------------------------------------------------------===//
// Legality
//===----------------------------------------------------------------------===//

bool LaneAnalysis::isHint(const Instruction &op) {
  return isa<AssumeInst, LifetimeIntrinsic, NoAliasScopeDeclInst>(op);
}

static bool isElement(Type *type) {
  return type->isFloatTy() || type->isDoubleTy() || type->isPointerTy() ||
         (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
}

bool LaneAnalysis::canWiden(Instruction &op) const {
  if (isHint(op))
    return true;
  if (op.isVolatile() || op.isAtomic() || isa<AllocaInst>(op))
    return false;
  if (op.isTerminator())
    return isa<BranchInst, SwitchInst>(op) &&
           (op.getNumSuccessors() == 1 ||
            isElement(op.getOperand(0)->getType()));
  if (auto *fill = dyn_cast<MemSetInst>(&op)) {
    // It fills all lanes' arrays at once, so all lanes must come here.
    BasicBlock *block = op.getParent();
    while (isJoin(block))
      block = getFork(block);
    return block == items.getHeader() && isUniform(fill) &&
           getLocal(fill->getDest());
  }
  if (isa<CallInst>(op) && op.mayReadOrWriteMemory())
    return false;
  if (isUniform(&op))
    return !op.mayHaveSideEffects();

  if (!all_of(op.operands(), [](Value *v) { return isElement(v->getType()); }))
    return false;
  if (isa<LoadInst, StoreInst>(op)) {
    Type *type = getLoadStoreType(&op);
    return isElement(type) && layout.getTypeSizeInBits(type) ==
                                  layout.getTypeAllocSizeInBits(type);
  }
  if (!isElement(op.getType()))
    return false;
  if (getGuardedVariant(op, /*width=*/1))
    return true;
  if (auto *call = dyn_cast<IntrinsicInst>(&op)) {
    Intrinsic::ID id = call->getIntrinsicID();
    return isTriviallyVectorizable(id) && all_of(call->args(), [&](Use &use) {
             return isUniform(use) || !isVectorIntrinsicWithScalarOpAtArg(
                                          id, use.getOperandNo(), nullptr);
           });
  }
  return isa<BinaryOperator, CastInst, CmpInst, FreezeInst, GetElementPtrInst,
             PHINode, SelectInst, UnaryOperator>(op);
}

std::optional<LaneAnalysis> LaneAnalysis::analyze(Loop &items, LoopInfo &loops,
                                                  DominatorTree &dominators,
                                                  ScalarEvolution &evolution) {
  LoopBlocksRPO order(&items);
  order.perform(&loops);
  size_t size = 0;
  for (BasicBlock *block : order)
    size += block->size();
  if (size > kMaxInstructions || !hasPlainExit(items) ||
      containsIrreducibleCFG<const BasicBlock *>(order, loops) ||
      !all_of(items.getLoopsInPreorder(),
              [](Loop *loop) { return loop->isLoopSimplifyForm(); }))
    return std::nullopt;

  LaneAnalysis analysis(items, loops, dominators);
  analysis.blocks.assign(order.begin(), order.end());
  if (!analysis.findInductions(evolution) || !analysis.findLocals())
    return std::nullopt;
  analysis.propagateStrides();
  for (BasicBlock *block : order)
    if (!all_of(*block, [&](Instruction &op) { return analysis.canWiden(op); }))
      return std::nullopt;
  return analysis;
}
