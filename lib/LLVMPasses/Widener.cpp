//===- Widener.cpp - Masked vectorisation across items --------------------===//
//
// Lanes may take different branches, so the vector code runs all blocks of an
// item one after another. Each block has a variable for the mask of the lanes
// that have branched to it, and one for each of its phis. A branch becomes an
// assignment to those variables, which LLVM later turns into registers:
//
//   A: if (c) goto B;           A: maskB = maskA & c;
//      else goto C;                y = maskA ? x : y;
//   B: t = f(x);          ->    B: t = f(x);
//      goto C;                     y = maskB ? t : y;
//   C: y = phi(x, t);           C: // Both ways meet here, so the mask is
//   maskA.
//
// An inner loop keeps its branch back, and repeats while any lane is in it.
//
// A lane that is masked off may hold poison, LLVM's undefined value. That is
// harmless unless it reaches a mask, memory or a divisor. So masks are combined
// with `select` rather than `and`, and accesses and divisions are masked.
//
//===----------------------------------------------------------------------===//

#include "Widener.h"
#include "forsyde/LLVMPasses/ColdCalls.h"
#include "forsyde/Runtime/Machine.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;
using namespace forsyde;

/// A longer block is skipped by a branch when no lane needs it.
constexpr size_t kMaxUnguardedInstructions = 16;
/// Fewer lanes do not repay their masks.
constexpr unsigned kMinWidth = 4;

namespace {
/// The place between two loops over the items.
struct Gap {
  /// It has no terminator yet.
  BasicBlock *block;
  /// How many items there are, and how many of them have run.
  Value *count;
  Value *done;
};

/// The value of each run's stride, from before the loop over the items.
using RowStrides = DenseMap<const SCEV *, Value *>;

/// Builds a vector loop beside the scalar one, and estimates what it costs.
class Widener {
public:
  Widener(const LaneAnalysis &lanes, const LaneCosts &costs,
          const RowStrides &rowStrides, LaneCosts::Shape shape);

  /// Appends the vector loop to `gap` if it is faster than the scalar one, and
  /// returns the gap after it.
  std::optional<Gap> run(Gap gap);

private:
  BasicBlock *createBlock();
  Value *take(Value *variable, Value *replacement);
  Type *widen(Type *type) const { return FixedVectorType::get(type, width); }
  Constant *getSteps(Type *type, uint64_t stride) const;
  Value *getScalar(Value *value) const;
  Value *getVector(Value *value);
  Value *any(Value *mask);

  void createVariables();
  void emitBody(Loop &loop);
  Value *emitBackEdge(Loop &loop);
  void emitInnerLoop(Loop &loop);
  void enterBlock(BasicBlock *block);
  void emitBlock(BasicBlock *block);
  Value *getEdgeMask(BasicBlock *from, BasicBlock *to);
  void emitEdge(BasicBlock *from, BasicBlock *to, Value *mask);
  Value *emitScalar(Instruction &op);
  Value *emitVector(Instruction &op, Value *mask);
  Value *emitDivision(Instruction &op, Value *mask);
  Value *emitAccess(Instruction &op, Value *mask);
  void emitRun(const Run &run, Instruction &own, Value *mask);
  Value *getLocalAddress(Value *address, bool isVector);

  const LaneAnalysis &lanes;
  const LaneCosts &costs;
  const RowStrides &rowStrides;
  Loop &items;
  Function &function;
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> b;

  unsigned width;
  bool isMasked;
  /// How often the code being emitted runs for one vector of items.
  double frequency = 0;
  double vectorCost = 0;

  SmallVector<BasicBlock *> newBlocks;
  /// What stands for each scalar value: its first lane if it has a stride, and
  /// otherwise a vector.
  DenseMap<Value *, Value *> values;
  DenseMap<BasicBlock *, Value *> masks;
  /// The variable for each block's mask, each phi and each local array.
  MapVector<Value *, Value *> variables;
};
} // namespace

Widener::Widener(const LaneAnalysis &lanes, const LaneCosts &costs,
                 const RowStrides &rowStrides, LaneCosts::Shape shape)
    : lanes(lanes), costs(costs), rowStrides(rowStrides), items(lanes.items),
      function(*items.getHeader()->getParent()),
      b(function.getContext(), ConstantFolder(),
        IRBuilderCallbackInserter([this](Instruction *op) {
          if (frequency != 0 && !isa<PHINode>(op))
            vectorCost += frequency * this->costs.getCost(*op);
        })),
      width(shape.width), isMasked(shape.isMasked) {}

//===----------------------------------------------------------------------===//
// Values and variables
//===----------------------------------------------------------------------===//

BasicBlock *Widener::createBlock() {
  return newBlocks.emplace_back(BasicBlock::Create(
      b.getContext(), "lanes", &function, items.getHeader()));
}

Constant *Widener::getSteps(Type *type, uint64_t stride) const {
  SmallVector<Constant *> steps;
  for (uint64_t lane = 0; lane < width; ++lane)
    steps.push_back(ConstantInt::get(type, lane * stride, /*IsSigned=*/false,
                                     /*ImplicitTrunc=*/true));
  return ConstantVector::get(steps);
}

Value *Widener::getScalar(Value *value) const {
  return values.lookup_or(value, value);
}

Value *Widener::getVector(Value *value) {
  LaneAnalysis::Stride stride = lanes.getStride(value);
  if (!stride)
    return values.at(value);
  // These cost nothing, since LLVM hoists or folds most of them.
  SaveAndRestore free(frequency, 0.0);
  Value *first = getScalar(value);
  if (*stride == 0)
    return b.CreateVectorSplat(width, first);
  if (value->getType()->isPointerTy())
    return b.CreatePtrAdd(first, getSteps(b.getInt64Ty(), *stride));
  return b.CreateAdd(b.CreateVectorSplat(width, first),
                     getSteps(value->getType(), *stride));
}

static bool isFull(Value *mask) {
  return isa<Constant>(mask) && cast<Constant>(mask)->isAllOnesValue();
}

Value *Widener::any(Value *mask) {
  return b.CreateIsNotNull(b.CreateBitCast(mask, b.getIntNTy(width)));
}

/// Reads a variable and resets it, which tells LLVM that its value is dead.
Value *Widener::take(Value *variable, Value *replacement) {
  SaveAndRestore free(frequency, 0.0);
  Value *value = b.CreateLoad(replacement->getType(), variable);
  b.CreateStore(replacement, variable);
  return value;
}

//===----------------------------------------------------------------------===//
// Instructions
//===----------------------------------------------------------------------===//

/// Element i of lane l's array is element `i * width + l` of the wide array.
Value *Widener::getLocalAddress(Value *address, bool isVector) {
  AllocaInst *array = lanes.getLocal(address);
  Type *type = isVector ? widen(b.getInt64Ty()) : b.getInt64Ty();
  auto toInteger = [&](Value *pointer) {
    SaveAndRestore free(frequency, 0.0);
    return b.CreatePtrToInt(isVector ? getVector(pointer) : getScalar(pointer),
                            type);
  };
  Value *base = toInteger(array);
  Value *offset = b.CreateMul(b.CreateSub(toInteger(address), base),
                              ConstantInt::get(type, width));
  if (isVector)
    offset = b.CreateAdd(offset,
                         getSteps(b.getInt64Ty(), lanes.locals.lookup(array)));
  return b.CreatePtrAdd(variables.lookup(array), offset);
}

Value *Widener::emitAccess(Instruction &op, Value *mask) {
  Value *pointer = getLoadStorePointerOperand(&op);
  Type *element = getLoadStoreType(&op);
  Type *type = widen(element);
  uint64_t bytes = op.getDataLayout().getTypeStoreSize(element);
  Align align = commonAlignment(getLoadStoreAlignment(&op), bytes);
  bool isLocal = lanes.getLocal(pointer);
  bool isDense = lanes.isDense(op);
  Value *address = isLocal   ? getLocalAddress(pointer, !isDense)
                   : isDense ? getScalar(pointer)
                             : getVector(pointer);
  if (isa<LoadInst>(op)) {
    if (!isDense)
      return b.CreateMaskedGather(type, address, align, mask);
    if (isFull(mask))
      return b.CreateAlignedLoad(type, address, align);
    return b.CreateMaskedLoad(type, address, align, mask);
  }
  Value *value = getVector(op.getOperand(0));
  if (!isDense)
    return b.CreateMaskedScatter(value, address, align, mask);
  if (isFull(mask))
    return b.CreateAlignedStore(value, address, align);
  return b.CreateMaskedStore(value, address, align, mask);
}

/// Emits all accesses of `run`, at the place of `own`.
void Widener::emitRun(const Run &run, Instruction &own, Value *mask) {
  // A lane costs an access and a shuffle. LLVM's tables put it far higher.
  vectorCost += 2 * frequency * width;
  SaveAndRestore free(frequency, 0.0);
  Value *pointer = getLoadStorePointerOperand(&own);
  Value *first = lanes.getStride(pointer)
                     ? getScalar(pointer)
                     : b.CreateExtractElement(getVector(pointer), uint64_t{0});
  first = b.CreateConstGEP1_64(getLoadStoreType(&own), first,
                               run.accesses.begin() - find(run.accesses, &own));
  Value *stride = rowStrides.at(run.stride);
  SmallVector<Value *> rows;
  for (unsigned lane = 0; lane < width; ++lane)
    rows.push_back(
        b.CreatePtrAdd(first, b.CreateMul(stride, b.getInt64(lane))));
  if (run.stores())
    return storeRun(b, run, rows,
                    map_to_vector(run.accesses,
                                  [&](Instruction *store) {
                                    return getVector(store->getOperand(0));
                                  }),
                    mask);
  for (auto [load, vector] : zip_equal(run.accesses, loadRun(b, run, rows)))
    values[load] = vector;
}

/// Divides by something that may be zero in the lanes that are masked off.
Value *Widener::emitDivision(Instruction &op, Value *mask) {
  auto opcode = cast<BinaryOperator>(op).getOpcode();
  Value *lhs = getVector(op.getOperand(0));
  Value *rhs = getVector(op.getOperand(1));
  Type *type = lhs->getType();
  if (type->getScalarSizeInBits() > 32)
    return b.CreateBinOp(opcode, lhs,
                         b.CreateSelect(mask, rhs, ConstantInt::get(type, 1)));

  // Vectors have no integer division. A quotient of 32-bit numbers that is not
  // whole is off by a part in 2^32 or more, so a double's rounding is harmless.
  bool isSigned = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  auto toReal = isSigned ? Instruction::SIToFP : Instruction::UIToFP;
  Value *dividend = b.CreateCast(toReal, lhs, widen(b.getDoubleTy()));
  Value *divisor = b.CreateCast(toReal, rhs, widen(b.getDoubleTy()));
  Value *quotient =
      b.CreateCast(isSigned ? Instruction::FPToSI : Instruction::FPToUI,
                   b.CreateFDiv(dividend, divisor), type);
  if (opcode == Instruction::SDiv || opcode == Instruction::UDiv)
    return quotient;
  return b.CreateSub(lhs, b.CreateMul(quotient, rhs));
}

Value *Widener::emitVector(Instruction &op, Value *mask) {
  if (isa<LoadInst, StoreInst>(op))
    return emitAccess(op, mask);
  if (op.isIntDivRem() &&
      !isSafeToSpeculativelyExecuteWithVariableReplaced(&op))
    return emitDivision(op, mask);
  if (Function *variant = getGuardedVariant(op, width)) {
    SmallVector<Value *> arguments = map_to_vector(
        cast<CallInst>(op).args(), [&](Value *v) { return getVector(v); });
    arguments[0] = b.CreateLogicalAnd(mask, arguments[0]);
    return b.CreateCall(variant, arguments);
  }
  if (auto *call = dyn_cast<IntrinsicInst>(&op)) {
    Intrinsic::ID id = call->getIntrinsicID();
    SmallVector<Value *> arguments;
    for (auto [i, argument] : enumerate(call->args()))
      arguments.push_back(isVectorIntrinsicWithScalarOpAtArg(id, i, nullptr)
                              ? getScalar(argument)
                              : getVector(argument));
    return b.CreateIntrinsic(widen(op.getType()), id, arguments,
                             isa<FPMathOperator>(op) ? &op : nullptr);
  }
  Instruction *clone = op.clone();
  clone->dropUnknownNonDebugMetadata();
  clone->mutateType(widen(op.getType()));
  for (Use &use : clone->operands())
    use.set(isa<GetElementPtrInst>(op) && lanes.isUniform(use) &&
                    any_of(op.operands(),
                           [&](Value *v) { return !lanes.isUniform(v); })
                ? getScalar(use)
                : getVector(use));
  return b.Insert(clone);
}

Value *Widener::emitScalar(Instruction &op) {
  if (auto *fill = dyn_cast<MemSetInst>(&op))
    return b.CreateMemSet(
        getLocalAddress(fill->getDest(), /*isVector=*/false),
        getScalar(fill->getValue()),
        cast<ConstantInt>(fill->getLength())->getZExtValue() * width, Align(1));
  // The first lane stands for the others even when it is masked off. Its index
  // may then be negative, although those of the lanes that run are not.
  if (isa<ZExtInst>(op) && op.hasNonNeg())
    return b.CreateSExt(getScalar(op.getOperand(0)), op.getType());
  Instruction *clone = op.clone();
  clone->dropUBImplyingAttrsAndMetadata();
  clone->dropPoisonGeneratingAnnotations();
  for (Use &use : clone->operands())
    use.set(getScalar(use));
  return b.Insert(clone);
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

Value *Widener::getEdgeMask(BasicBlock *from, BasicBlock *to) {
  Value *mask = masks.at(from);
  if (from->getUniqueSuccessor())
    return mask;
  Value *condition = getVector(from->getTerminator()->getOperand(0));
  if (auto *branch = dyn_cast<BranchInst>(from->getTerminator()))
    return b.CreateLogicalAnd(mask, branch->getSuccessor(0) == to
                                        ? condition
                                        : b.CreateNot(condition));
  // The default takes the lanes that no case sends elsewhere.
  auto *choice = cast<SwitchInst>(from->getTerminator());
  bool isDefault = choice->getDefaultDest() == to;
  Value *matches = Constant::getNullValue(mask->getType());
  for (auto &label : choice->cases())
    if ((label.getCaseSuccessor() == to) != isDefault)
      matches = b.CreateOr(
          b.CreateICmpEQ(condition, getVector(label.getCaseValue())), matches);
  return b.CreateLogicalAnd(mask, isDefault ? b.CreateNot(matches) : matches);
}

/// Adds the lanes that take this edge to the mask of `to`, and sets its phis.
/// All lanes of `from` may set the phis: those that branch elsewhere either
/// never reach `to`, or set them again when they do.
void Widener::emitEdge(BasicBlock *from, BasicBlock *to, Value *mask) {
  auto assign = [&](Value *key, Value *value, auto merge) {
    Value *variable = variables.lookup(key);
    Value *result = merge(take(variable, value));
    SaveAndRestore free(frequency, 0.0);
    b.CreateStore(result, variable);
  };
  bool isHeader = lanes.loops.isLoopHeader(to);
  if (variables.contains(to)) {
    mask = mask ? mask : getEdgeMask(from, to);
    assign(to, mask, [&](Value *waiting) {
      return isHeader ? mask : b.CreateOr(waiting, mask);
    });
  }
  for (PHINode &phi : to->phis()) {
    Value *incoming = phi.getIncomingValueForBlock(from);
    bool isScalar = lanes.getStride(&phi).has_value();
    Value *value = isScalar ? getScalar(incoming) : getVector(incoming);
    assign(&phi, value, [&](Value *old) {
      if (isHeader)
        return value;
      Value *active = masks.at(from);
      return b.CreateSelect(isScalar ? any(active) : active, value, old);
    });
  }
}

void Widener::enterBlock(BasicBlock *block) {
  Value *mask = masks.lookup(lanes.getFork(block));
  if (Value *variable = variables.lookup(block))
    mask = take(variable, Constant::getNullValue(mask->getType()));
  masks[block] = mask;
  for (PHINode &phi : block->phis()) {
    auto *variable = cast<AllocaInst>(variables.lookup(&phi));
    values[&phi] =
        take(variable, PoisonValue::get(variable->getAllocatedType()));
  }
}

void Widener::emitBlock(BasicBlock *block) {
  Value *mask = masks.at(block);
  auto ops = make_filter_range(
      make_range(block->getFirstNonPHIIt(), std::prev(block->end())),
      [](Instruction &op) { return !LaneAnalysis::isHint(op); });
  // A loop's own mask always has an active lane. Any other may be empty, and
  // then a scalar load or division that no item asked for might trap.
  bool mayBeIdle = mask != masks.at(lanes.loops.getLoopFor(block)->getHeader());
  bool isGuarded =
      mayBeIdle &&
      (block->size() > kMaxUnguardedInstructions ||
       any_of(ops, [](Instruction &op) {
         return isa<LoadInst>(op) ||
                !isSafeToSpeculativelyExecuteWithVariableReplaced(&op);
       }));
  BasicBlock *before = b.GetInsertBlock();
  BasicBlock *body = isGuarded ? createBlock() : nullptr;
  BasicBlock *after = isGuarded ? createBlock() : nullptr;
  if (isGuarded) {
    b.CreateCondBr(any(mask), body, after);
    b.SetInsertPoint(body);
  }
  SmallDenseMap<Instruction *, const Run *> runOf;
  for (Instruction &op : ops)
    if (auto run = costs.runs.find(&op);
        run != costs.runs.end() && (isFull(mask) || run->second.takesMask()) &&
        width % run->second.accesses.size() == 0)
      for (Instruction *access : run->second.accesses)
        runOf[access] = &run->second;
  for (Instruction &op : ops) {
    if (const Run *run = runOf.lookup(&op)) {
      if (costs.runs.contains(&op))
        emitRun(*run, op, mask);
      continue;
    }
    Value *value = lanes.getStride(&op) ? emitScalar(op) : emitVector(op, mask);
    values[&op] = value;
  }
  if (!isGuarded)
    return;
  b.CreateBr(after);
  b.SetInsertPoint(after);
  for (Instruction &op : ops) {
    if (op.getType()->isVoidTy())
      continue;
    Value *&value = values[&op];
    PHINode *phi = b.CreatePHI(value->getType(), 2);
    phi->addIncoming(PoisonValue::get(value->getType()), before);
    phi->addIncoming(value, body);
    value = phi;
  }
}

/// Emits one iteration of `loop`, whose header has been entered.
void Widener::emitBody(Loop &loop) {
  bool ownsLatch = &loop == &items || lanes.isCounted(loop);
  for (BasicBlock *block : lanes.blocks) {
    Loop *owner = lanes.loops.getLoopFor(block);
    if (owner->getParentLoop() == &loop && block == owner->getHeader())
      emitInnerLoop(*owner);
    if (owner != &loop)
      continue;
    if (block != loop.getHeader())
      enterBlock(block);
    emitBlock(block);
    if (ownsLatch && block == loop.getLoopLatch())
      continue;
    for (BasicBlock *next :
         SmallSetVector<BasicBlock *, 4>(from_range, successors(block)))
      if (items.contains(next) && next != loop.getHeader())
        emitEdge(block, next, /*mask=*/nullptr);
  }
}

/// Returns whether any lane repeats `loop`. A part of the test on which all
/// lanes agree, such as a limit on the iterations, stays out of the mask.
Value *Widener::emitBackEdge(Loop &loop) {
  BasicBlock *latch = loop.getLoopLatch();
  Value *mask = masks.at(latch);
  Value *repeats = b.getTrue();
  auto *branch = dyn_cast<BranchInst>(latch->getTerminator());
  if (branch && branch->isConditional()) {
    using namespace PatternMatch;
    bool isInverted = branch->getSuccessor(0) != loop.getHeader();
    Value *test = branch->getCondition();
    Value *lhs = nullptr;
    Value *rhs = nullptr;
    SmallVector<Value *, 2> terms{test};
    if (!lanes.isUniform(test) &&
        (isInverted ? match(test, m_LogicalOr(m_Value(lhs), m_Value(rhs)))
                    : match(test, m_LogicalAnd(m_Value(lhs), m_Value(rhs)))))
      terms = {lhs, rhs};
    for (Value *term : terms) {
      bool isUniform = lanes.isUniform(term);
      Value *holds = isUniform ? getScalar(term) : getVector(term);
      Value *&sum = isUniform ? repeats : mask;
      sum = b.CreateLogicalAnd(sum, isInverted ? b.CreateNot(holds) : holds);
    }
  } else {
    mask = getEdgeMask(latch, loop.getHeader());
  }
  emitEdge(latch, loop.getHeader(), mask);
  if (lanes.isCounted(loop))
    return repeats;
  // Either may be poison where the other is false.
  return b.CreateAnd(b.CreateFreeze(repeats), b.CreateFreeze(any(mask)));
}

void Widener::emitInnerLoop(Loop &loop) {
  BasicBlock *header = loop.getHeader();
  Value *entering = masks.at(loop.getLoopPreheader());
  bool isCounted = lanes.isCounted(loop);
  BasicBlock *body = createBlock();
  BasicBlock *end = createBlock();
  BasicBlock *after = createBlock();
  b.CreateCondBr(any(entering), body, after);
  b.SetInsertPoint(body);
  {
    SaveAndRestore inside(frequency, frequency * costs.getVectorTrips(loop));
    enterBlock(header);
    emitBody(loop);
    b.CreateCondBr(emitBackEdge(loop), body, end);
  }
  b.SetInsertPoint(end);
  if (isCounted && items.contains(loop.getExitBlock()))
    emitEdge(loop.getLoopLatch(), loop.getExitBlock(), entering);
  b.CreateBr(after);
  b.SetInsertPoint(after);
}

void Widener::createVariables() {
  Type *maskType = widen(b.getInt1Ty());
  for (AllocaInst *array : lanes.locals.keys()) {
    uint64_t size = *array->getAllocationSize(function.getDataLayout());
    AllocaInst *wide =
        b.CreateAlloca(ArrayType::get(b.getInt8Ty(), size * width));
    wide->setAlignment(Align(forsydeCpu.lineBytes));
    variables[array] = wide;
  }
  for (BasicBlock *block : drop_begin(lanes.blocks)) {
    Loop *loop = lanes.loops.getLoopFor(block);
    if (block == loop->getHeader() ? !lanes.isCounted(*loop)
                                   : !lanes.isJoin(block)) {
      Value *variable = variables[block] = b.CreateAlloca(maskType);
      b.CreateStore(Constant::getNullValue(maskType), variable);
    }
    for (PHINode &phi : block->phis())
      variables[&phi] = b.CreateAlloca(
          lanes.getStride(&phi) ? phi.getType() : widen(phi.getType()));
  }
}

/// The value of one of the item loop's phis after `done` items.
static Value *advance(IRBuilderBase &b, const LaneAnalysis &lanes, PHINode &phi,
                      Value *done) {
  return b.CreateAdd(
      phi.getIncomingValueForBlock(lanes.items.getLoopPreheader()),
      b.CreateMul(done, b.getInt64(*lanes.getStride(&phi))));
}

std::optional<Gap> Widener::run(Gap gap) {
  BasicBlock *header = items.getHeader();
  BasicBlock *start = createBlock();
  BasicBlock *test = createBlock();
  BasicBlock *body = createBlock();
  BasicBlock *rest = createBlock();
  b.SetInsertPoint(start);
  createVariables();
  b.CreateBr(test);

  b.SetInsertPoint(test);
  PHINode *done = b.CreatePHI(b.getInt64Ty(), 2);
  done->addIncoming(gap.done, start);
  for (PHINode &phi : header->phis())
    values[&phi] = advance(b, lanes, phi, done);
  Value *left = b.CreateSub(gap.count, done);
  unsigned minItems = isMasked ? width / 4 + 1 : width;
  b.CreateCondBr(b.CreateICmpSGE(left, b.getInt64(minItems)), body, rest);

  b.SetInsertPoint(body);
  masks[header] = Constant::getAllOnesValue(widen(b.getInt1Ty()));
  if (isMasked) {
    Value *used =
        b.CreateBinaryIntrinsic(Intrinsic::smin, left, b.getInt64(width));
    masks[header] = b.CreateICmpSLT(
        getSteps(b.getInt32Ty(), 1),
        b.CreateVectorSplat(width, b.CreateTrunc(used, b.getInt32Ty())));
  }
  frequency = 1;
  emitBody(items);
  done->addIncoming(b.CreateAdd(done, b.getInt64(width)), b.GetInsertBlock());
  b.CreateBr(test);

  if (!costs.isProfitable(vectorCost / width)) {
    b.SetInsertPoint(rest);
    b.CreateUnreachable();
    DeleteDeadBlocks(newBlocks);
    return std::nullopt;
  }
  BranchInst::Create(start, gap.block);
  for (Value *variable : make_second_range(variables))
    cast<AllocaInst>(variable)->moveBefore(function.getEntryBlock().begin());
  return Gap{rest, gap.count, done};
}

//===----------------------------------------------------------------------===//
// Vector loops
//===----------------------------------------------------------------------===//

bool forsyde::addVectorLoops(const LaneAnalysis &lanes, const LaneCosts &costs,
                             ScalarEvolution &evolution) {
  Loop &items = lanes.items;
  BasicBlock *header = items.getHeader();
  BasicBlock *preheader = items.getLoopPreheader();
  const SCEV *repeats = evolution.getExitCount(&items, items.getLoopLatch());
  if (isa<SCEVCouldNotCompute>(repeats) || !repeats->getType()->isIntegerTy(64))
    return false;

  BasicBlock *start = BasicBlock::Create(header->getContext(), "items",
                                         header->getParent(), header);
  IRBuilder<> b(start);
  SCEVExpander expander(evolution, "items");
  auto expand = [&](const SCEV *number) {
    return expander.expandCodeFor(number, b.getInt64Ty(),
                                  preheader->getTerminator());
  };
  Value *count = b.CreateAdd(expand(repeats), b.getInt64(1));
  // The order of the blocks keeps the result the same from run to run.
  RowStrides rowStrides;
  for (BasicBlock *block : lanes.blocks)
    for (Instruction &op : *block)
      if (auto run = costs.runs.find(&op); run != costs.runs.end())
        rowStrides[run->second.stride] = expand(run->second.stride);
  Gap gap{start, count, b.getInt64(0)};
  for (LaneCosts::Shape shape : costs.chooseShapes())
    if (shape.width >= kMinWidth)
      gap = Widener(lanes, costs, rowStrides, shape).run(gap).value_or(gap);
  if (gap.block == start) {
    start->eraseFromParent();
    return false;
  }
  addStringMetadataToLoop(&items, "llvm.loop.isvectorized", 1);

  b.SetInsertPoint(gap.block);
  for (PHINode &phi : header->phis())
    phi.setIncomingValueForBlock(preheader, advance(b, lanes, phi, gap.done));
  header->replacePhiUsesWith(preheader, gap.block);
  auto *latch = cast<BranchInst>(items.getLoopLatch()->getTerminator());
  b.CreateCondBr(b.CreateICmpSLT(gap.done, count), header,
                 latch->getSuccessor(latch->getSuccessor(0) == header));
  preheader->getTerminator()->replaceSuccessorWith(header, start);
  return true;
}
