//===- KernelBuilder.cpp - What the CPU and GPU lowerings share -----------===//

#include "KernelBuilder.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Runtime/Machine.h"
#include "forsyde/Runtime/Program.h"
#include "llvm/Support/SaveAndRestore.h"
#include <numeric>

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

//===----------------------------------------------------------------------===//
// The function
//===----------------------------------------------------------------------===//

static size_t countStretchWords(KernelOp kernel) {
  return kernel.getSegments() ? ForSyDeStretchWords : 0;
}

SmallVector<Type> forsyde::getKernelArgumentTypes(KernelOp kernel) {
  MLIRContext *context = kernel.getContext();
  SmallVector<Type> types(kernel.getBuffers().size(),
                          LLVM::LLVMPointerType::get(context));
  types.append(countStretchWords(kernel), IntegerType::get(context, 64));
  types.append(getDynamicSizes(kernel).size(), IntegerType::get(context, 32));
  types.append(kNumRangeArguments, IntegerType::get(context, 64));
  return types;
}

ArrayAttr forsyde::getKernelArgumentAttrs(KernelOp kernel) {
  Builder b(kernel);
  // Buffers that are only read may overlap, which `noalias` allows.
  NamedAttribute noAlias(LLVM::LLVMDialect::getNoAliasAttrName(),
                         b.getUnitAttr());
  NamedAttribute readOnly(LLVM::LLVMDialect::getReadonlyAttrName(),
                          b.getUnitAttr());
  SmallVector<Attribute> attrs(kernel.getReads().size(),
                               b.getDictionaryAttr({noAlias, readOnly}));
  attrs.append(kernel.getWrites().size(), b.getDictionaryAttr(noAlias));
  attrs.append(countStretchWords(kernel), b.getDictionaryAttr({}));
  // With these, LLVM makes one test of a function's `0 <= i && i < N`.
  NamedAttribute defined(LLVM::LLVMDialect::getNoUndefAttrName(),
                         b.getUnitAttr());
  NamedAttribute positive(
      LLVM::LLVMDialect::getRangeAttrName(),
      LLVM::ConstantRangeAttr::get(b.getContext(), APInt(32, 1),
                                   APInt(32, kMaxDynamicSize + 1)));
  attrs.append(getDynamicSizes(kernel).size(),
               b.getDictionaryAttr({defined, positive}));
  attrs.append(kNumRangeArguments, b.getDictionaryAttr({}));
  return b.getArrayAttr(attrs);
}

KernelBuilder::KernelBuilder(KernelOp kernel, Block &entry)
    : CodeBuilder(kernel.getLoc(), entry), kernel(kernel),
      numLanes(kernel.getNumLanes()) {
  ShapeRef sizes = getDynamicSizes(kernel);
  bindSizes(sizes, entry.getArguments()
                       .drop_back(kNumRangeArguments)
                       .take_back(sizes.size()));
  auto range = entry.getArguments().take_back(kNumRangeArguments);
  for (auto [value, argument] : llvm::zip_equal(
           std::array{&ticks, &tickBegin, &tickEnd, &laneBegin, &laneEnd},
           range))
    *value = castIndex(getIndexType(), argument);
  if (kernel.getSegments())
    for (auto [value, argument] : llvm::zip_first(
             std::array{&stretch.begin, &stretch.end, &stretch.length,
                        &stretch.warmUp},
             entry.getArguments().drop_front(kernel.getBuffers().size())))
      *value = castIndex(getIndexType(), argument);
  indices[kernel.getTicks()] = ticks;
  for (auto [buffer, pointer] :
       llvm::zip_first(kernel.getBufferArguments(), entry.getArguments()))
    values[buffer] = pointer;
  kernel.walk([&](CarryOp op) { carries.insert({op.getNext(), {op, {}}}); });
  for (auto [name, pointer] :
       llvm::zip_first(kernel.getBuffers(), entry.getArguments())) {
    if (name == kernel.getGuardAttr())
      guard = pointer;
    if (name == kernel.getPendingAttr())
      pending = pointer;
  }
}

void KernelBuilder::build() {
  // A CPU runs shorter ticks side by side, with a test for each item.
  constexpr int64_t kMinLanes = 16;
  auto emit = [&] { emitOps(*kernel.getBody()); };
  if (guard && !kernel.getDevice() &&
      (numLanes.getUsual() >= kMinLanes || kernel.isTiled()))
    return emitGuardedTicks(getBegin(), getEnd(), emit);
  emit();
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

Index KernelBuilder::getExtent(ForallOp op, size_t axis, bool isLast) {
  Extent extent = op.getShape()[axis];
  return (extent == kTicks ? Index(ticks) : Index(extent)) *
         (isLast ? op.getStride(axis) : Extent(1));
}

/// Whether a box lies in its tile's own tick, and never reaches beyond the end
/// of another axis.
static bool endsInside(ForallOp op) {
  auto root = op->getParentOfType<ForallOp>();
  size_t rank = op.getBox()->size();
  Indices end(ArrayRef<Index>(getIndices(op)).drop_front(rank));
  return root && rank > 1 &&
         end[0] == Index(root.getGeneral().getArgument(0)) + 1 &&
         llvm::all_of(llvm::seq<size_t>(1, rank), [&](size_t axis) {
           return end[axis].isLessThan(
               1 + (op.getShape()[axis] *
                    (axis + 1 < rank ? Extent(1) : op.getStride(axis))));
         });
}

KernelBuilder::Bounds KernelBuilder::getBounds(ForallOp op) {
  Indices within = getIndices(op);
  size_t rank = op.getBoxOrShape().size();
  Bounds bounds;
  for (size_t axis = 0; axis < rank; ++axis) {
    Value begin = constant(0);
    Value end = evaluate(getExtent(op, axis, axis + 1 == rank));
    if (op.getBox()) {
      Value first = evaluate(lower(within[axis]));
      begin = within[axis].getRange().low < 0 ? max(first, begin) : first;
      Value last = evaluate(lower(within[rank + axis]));
      // A chunk ends within the block, unless it has a halo.
      end = (isa<ChunksOp>(op->getParentOp()) && op.hasTicks() && rank == 1 &&
             (-within[1].getConstant()).isAtLeast(0)) ||
                    endsInside(op)
                ? last
                : min(last, end);
    }
    bounds.begin.push_back(begin);
    bounds.end.push_back(end);
  }
  return bounds;
}

Value KernelBuilder::isInterior(ForallOp op, ArrayRef<Index> first) {
  Value all = constant(getI1Type(), 1);
  for (auto [axis, coordinate] : llvm::enumerate(first)) {
    if (int64_t before = op.getBefore(axis))
      all = both(atMost(constant(before), evaluate(coordinate)), all);
    if (int64_t after = op.getAfter(axis) + op.getGroup(axis) - 1)
      all = both(
          less(evaluate(coordinate), evaluate(getExtent(op, axis) - after)),
          all);
  }
  return all;
}

void KernelBuilder::emitChunk(ChunksOp op, Value number, Value tile) {
  Value first = mul(number, op.getSize());
  Indices arguments = {max(first, getBegin()),
                       min(add(first, op.getSize()), getEnd())};
  if (op.getTiles() > 1)
    arguments.emplace_back(tile);
  emitItem(*op.getBody(), arguments);
}

//===----------------------------------------------------------------------===//
// The ops of one item
//===----------------------------------------------------------------------===//

/// The type in which one element is loaded and stored.
static Type getStorageType(Type element) {
  if (!isa<IntegerType>(element))
    return element;
  return IntegerType::get(element.getContext(), 8 * getElementBytes(element));
}

Index KernelBuilder::lower(const Index &index) {
  return index.substitute([&](Value value) { return indices.at(value); });
}

Value KernelBuilder::get(Value value) {
  return value.getType().isIndex() ? evaluate(lower(value)) : values.at(value);
}

void KernelBuilder::bind(Block &block, ArrayRef<Index> item) {
  for (auto [argument, index] : llvm::zip_equal(block.getArguments(), item))
    indices[argument] = index;
}

void KernelBuilder::emitItem(Block &block, ArrayRef<Index> item) {
  if (guard)
    return emitGuardedItem(cast<ForallOp>(block.getParentOp()), block, item);
  bind(block, item);
  emitOps(block);
  setLoc(kernel.getLoc());
}

void KernelBuilder::emitOps(Block &block) {
  for (Operation &op : block) {
    setLoc(op.getLoc());
    if (!hasItem || isa<LocalOp>(op) || isMemoryEffectFree(&op) ||
        (!isa<ForallOp>(op) && holdsForall(&op))) {
      emitOp(op);
      continue;
    }
    Value condition = hasItem;
    llvm::SaveAndRestore within(hasItem, Value());
    if (isa<ForallOp>(op))
      emitOp(op);
    else
      emitIf(condition, [&] { emitOp(op); });
  }
}

void KernelBuilder::emitOp(Operation &op) {
  if (auto forall = dyn_cast<ForallOp>(op)) {
    emitForall(forall);
  } else if (auto chunks = dyn_cast<ChunksOp>(op)) {
    emitChunks(chunks);
  } else if (auto operand = dyn_cast<OperandOp>(op)) {
    for (auto [argument, index] :
         llvm::zip_equal(operand.getCoordinates(), getIndices(operand)))
      indices.insert_or_assign(argument, lower(index));
    Value target = get(operand.getTarget());
    values[operand.getBody()->getArguments().back()] = target;
    emitOps(*operand.getBody());
  } else if (!isa<PlanDialect>(op.getDialect())) {
    cloneOp(op);
  } else if (!emitIndexOp(op)) {
    emitMemoryOp(op);
  }
}

/// Clones an `arith` or `scf` op, with pointers in place of references.
void KernelBuilder::cloneOp(Operation &op) {
  if (isa<arith::ConstantIndexOp>(op))
    return;
  auto define = [&](Value old, Value value) {
    if (isa<RefType>(old.getType()))
      value.setType(getType<LLVM::LLVMPointerType>());
    if (old.getType().isIndex())
      indices[old] = value;
    else
      values[old] = value;
  };
  auto operands = llvm::map_to_vector(op.getOperands(),
                                      [&](Value one) { return get(one); });
  Operation *clone = cloneWithoutRegions(op);
  clone->setOperands(operands);
  clone->removeAttr(kLockstepAttrName);
  clone->removeAttr(kTripsAttrName);
  for (auto [old, result] :
       llvm::zip_equal(op.getResults(), clone->getResults()))
    define(old, result);

  InsertionGuard guard(*this);
  for (auto [from, to] :
       llvm::zip_equal(op.getRegions(), clone->getRegions())) {
    if (from.empty())
      continue;
    Block *block = createBlock(&to);
    for (Value argument : from.getArguments())
      define(argument,
             block->addArgument(argument.getType(), argument.getLoc()));
    emitOps(from.front());
  }
}

Value KernelBuilder::emitBorder(BorderOp op) {
  Indices operands = getIndices(op);
  if (op.getKind() == Border::Clamp || op.getKind() == Border::Zero) {
    auto [start, end] = getOverrun(operands[0], operands[1]);
    Value coordinate = evaluate(lower(operands[0]));
    if (start)
      coordinate = max(coordinate, constant(0));
    return end ? min(coordinate, evaluate(lower(operands[1] - 1))) : coordinate;
  }
  // The other two repeat, so whole periods make the coordinate positive.
  Extent extent = operands[1].getConstant();
  bool wraps = op.getKind() == Border::Wrap;
  Value period =
      wraps ? constant(extent) : max(constant(2 * (extent - 1)), constant(1));
  int64_t periods = -operands[0].getRange().low;
  if (std::optional<int64_t> known = getConstantIntValue(period))
    periods = llvm::divideCeilSigned(periods, *known);
  else
    periods = std::max<int64_t>(periods, 0);
  Value phase =
      rem(evaluate(lower(operands[0]) + Index(period) * periods), period);
  return wraps ? phase : min(phase, sub(period, phase));
}

bool KernelBuilder::emitIndexOp(Operation &op) {
  // A smaller index times the reciprocal of a divisor fits 32 bits.
  constexpr int64_t kMaxShortIndex = 1 << 15;
  if (!isa<plan::IndexOp, DivideOp, BorderOp, InsideOp>(op))
    return false;
  Indices operands = getIndices(cast<Indexed>(op));
  auto getOperand = [&](size_t number) {
    return evaluate(lower(operands[number]));
  };
  Value result = op.getResult(0);
  if (isa<DivideOp>(op) && op.getParentOfType<LazyOp>() &&
      operands[1].isConstant() &&
      operands[0].getRange().high < kMaxShortIndex) {
    // LLVM would divide so small a number in bytes, which takes longer.
    int64_t divisor = operands[1].getConstant();
    int64_t unit = kMaxShortIndex * int64_t(llvm::PowerOf2Ceil(divisor));
    Value product = mul(getOperand(0), llvm::divideCeilSigned(unit, divisor));
    Index quotient = indices[result] = div(product, unit);
    Index remainder = lower(operands[0]) - quotient * divisor;
    indices[op.getResult(1)] = remainder;
  } else if (auto division = dyn_cast<DivideOp>(op)) {
    Value dividend = getOperand(0);
    indices[result] = div(dividend, operands[1].getConstant());
    indices[division.getRemainder()] = rem(dividend, operands[1].getConstant());
  } else if (auto border = dyn_cast<BorderOp>(op)) {
    indices[result] = emitBorder(border);
  } else if (isa<InsideOp>(op)) {
    // As unsigned, a negative coordinate lies beyond the end too.
    Value coordinate = getOperand(0);
    values[result] =
        getOverrun(operands[0], operands[1]).end
            ? arith::CmpIOp::create(*this, arith::CmpIPredicate::ult,
                                    coordinate, getOperand(1))
            : atMost(constant(0), coordinate);
  } else if (operands.size() > 1) {
    Value least = getOperand(0);
    for (size_t number = 1; number < operands.size(); ++number)
      least = min(least, getOperand(number));
    indices[result] = least;
  }
  return true;
}

/// In a nest, a panel is addressed within shared memory, and the terms that
/// count whole vectors are added apart. LLVM then sees their alignment, and
/// merges the loads of a patch.
Value KernelBuilder::emitView(ViewOp view) {
  Value address = get(view.getSource());
  Index offset = lower(getOffset(view));
  int64_t bytes = getElementBytes(view.getType().getElementType());
  if (kernel.getDevice() && view.getSource().getDefiningOp<SharedOp>() &&
      view->getParentOp()->hasAttr(kLockstepAttrName) &&
      llvm::all_of(view->getUsers(), llvm::IsaPred<CopyOp>)) {
    address = address.getDefiningOp<LLVM::AddrSpaceCastOp>().getArg();
    int64_t count = std::lcm(bytes, forsydeGpu.vectorBytes) / bytes;
    Index vectors;
    for (auto [term, factor] : offset.getTerms())
      if (factor.isMultipleOf(count))
        vectors = vectors + Index(term) * (factor / count);
    address = advance(address, evaluate(vectors), count * bytes);
    offset = offset - vectors * count;
  }
  address = advance(address, evaluate(offset), bytes);
  // Shared memory starts aligned, so a complex number there is one access.
  int64_t alignment = view.getAligned() ? forsydeGpu.vectorBytes : 0;
  if (auto natural = int64_t(llvm::MinAlign(bytes, forsydeGpu.vectorBytes));
      kernel.getDevice() && view.getSource().getDefiningOp<SharedOp>() &&
      natural > view.getType().getAlignment())
    alignment = std::max(alignment, natural);
  if (alignment != 0)
    LLVM::AssumeOp::create(*this, constant(getI1Type(), 1),
                           LLVM::AssumeAlignTag(), address,
                           constant(getI64Type(), alignment));
  return address;
}

void KernelBuilder::emitMemoryOp(Operation &op) {
  auto define = [&](Value value) { values[op.getResult(0)] = value; };
  TypeSwitch<Operation *>(&op)
      .Case([&](ViewOp view) { define(emitView(view)); })
      .Case([&](CastOp cast) { define(get(cast.getSource())); })
      .Case([&](LocalOp local) {
        int64_t alignment =
            std::max(local.getWidth(), local.getType().getAlignment());
        int64_t bytes = local.getPhase() + local.getType().getBytes();
        Value &memory = locals[local];
        if (!memory)
          memory = allocate(bytes + llvm::mod(-bytes, alignment), alignment);
        define(advance(memory, local.getPhase()));
      })
      .Case([&](SharedOp shared) { define(allocateShared(shared.getType())); })
      .Case([&](CarryOp carry) {
        if (Value memory = carries[carry.getNext()].second)
          return define(memory);
        Value lane = evaluate(lower(getIndices(carry)[0]));
        define(openSegment
                   ? getBorder(carry.getInto(), add(openSegment, 1), lane,
                               carry.getType())
                   : getLanePiece(carry.getNext(), lane, carry.getType()));
      })
      .Case([&](CopyOp op) {
        if (op.getWide())
          return emitWideCopy(op);
        copy(get(op.getSource()), get(op.getTarget()),
             op.getSource().getType());
      })
      .Case([&](ZeroOp op) {
        zero(get(op.getTarget()), op.getTarget().getType());
      })
      .Case([&](LoadOp op) {
        RefType type = op.getSource().getType();
        Value value = load(getStorageType(type.getElementType()),
                           get(op.getSource()), type.getAlignment());
        // Any byte but zero is a true `bool`.
        if (type.getElementType().isInteger(1))
          value =
              arith::MinUIOp::create(*this, value, constant(getI8Type(), 1));
        indices[op] =
            type.getElementType().isUnsignedInteger()
                ? arith::IndexCastUIOp::create(*this, getIndexType(), value)
                : castIndex(getIndexType(), value);
      })
      .Case([&](StoreOp op) {
        RefType type = op.getTarget().getType();
        store(castIndex(getStorageType(type.getElementType()),
                        get(op.getValue())),
              get(op.getTarget()), type.getAlignment());
      })
      .Case([&](CallOp call) { emitCall(call); })
      // Its region is lowered within the calls that take it.
      .Case([](LazyOp) {})
      .Case([&](PublishOp op) {
        publish(get(op.getValue()), get(op.getSlot()), op.getValue().getType());
      })
      .Case([&](AwaitOp op) {
        await(get(op.getSlot()), get(op.getValue()), op.getValue().getType());
      })
      .Case([&](UpdateOp op) {
        update(op, get(op.getValue()), get(op.getTarget()));
      })
      .DefaultUnreachable("not an op of a kernel");
}

//===----------------------------------------------------------------------===//
// Carries
//===----------------------------------------------------------------------===//

KernelBuilder::CarriedLanes KernelBuilder::countCarriedLanes() {
  auto forall = carries.empty()
                    ? nullptr
                    : carries.front().second.first->getParentOfType<ForallOp>();
  if (!forall || forall.isRoot())
    return {1, numLanes};
  return {forall.getBox()->back(), forall.getStride(0)};
}

void KernelBuilder::beginCarries(Value lane, int64_t maxPrivateBytes) {
  for (auto &[carry, memory] : llvm::make_second_range(carries)) {
    RefType type = carry.getType();
    Value state = getLanePiece(carry.getState(), lane, type);
    Value next = getLanePiece(carry.getNext(), lane, type);
    Value isFirst = equal(tickBegin, constant(0));
    if (type.getBytes() > maxPrivateBytes) {
      emitIf(isFirst, [&] { copy(state, next, type); });
      continue;
    }
    memory = allocate(type.getBytes(), type.getAlignment());
    copy(select(isFirst, state, next), memory, type);
  }
}

void KernelBuilder::endCarries(Value lane) {
  for (auto &[carry, memory] : llvm::make_second_range(carries))
    if (memory)
      copy(memory, getLanePiece(carry.getNext(), lane, carry.getType()),
           carry.getType());
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value KernelBuilder::allocate(int64_t bytes, int64_t alignment) {
  Value one = constant(getI64Type(), 1);
  InsertionGuard guard(*this);
  setInsertionPointAfterValue(one);
  return LLVM::AllocaOp::create(*this, getType<LLVM::LLVMPointerType>(),
                                LLVM::LLVMArrayType::get(getI8Type(), bytes),
                                one, alignment);
}

static DictionaryAttr getAlignmentAttrs(Builder &b, RefType type) {
  return b.getDictionaryAttr(
      b.getNamedAttr(LLVM::LLVMDialect::getAlignAttrName(),
                     b.getI64IntegerAttr(type.getAlignment())));
}

Value KernelBuilder::getBytes(RefType type) {
  Extent bytes = type.getBytes();
  return bytes.isConstant() ? constant(getI64Type(), bytes)
                            : castIndex(getI64Type(), constant(bytes));
}

void KernelBuilder::copy(Value source, Value target, RefType type) {
  // LLVM cannot vectorise a loop that holds a memcpy of an odd size.
  constexpr int64_t kMaxUnrolledElements = 16;
  Type element = type.getElementType();
  // A GPU has no `long double`, but may move one as bytes.
  if (!isa<RecordType, Float80Type>(element) && type.getSize().isConstant() &&
      type.getSize() <= kMaxUnrolledElements) {
    for (int64_t at = 0; at < type.getBytes(); at += getElementBytes(element))
      store(load(getStorageType(element), advance(source, at),
                 type.getAlignment()),
            advance(target, at), type.getAlignment());
    return;
  }
  Attribute aligned = getAlignmentAttrs(*this, type);
  LLVM::MemcpyOp::create(*this, target, source, getBytes(type),
                         /*isVolatile=*/false)
      .setArgAttrsAttr(getArrayAttr({aligned, aligned, getDictionaryAttr({})}));
}

void KernelBuilder::zero(Value target, RefType type) {
  Attribute none = getDictionaryAttr({});
  LLVM::MemsetOp::create(*this, target, constant(getI8Type(), 0),
                         getBytes(type),
                         /*isVolatile=*/false)
      .setArgAttrsAttr(
          getArrayAttr({getAlignmentAttrs(*this, type), none, none}));
}

void KernelBuilder::emitWideCopy(CopyOp op) {
  copy(get(op.getSource()), get(op.getTarget()), op.getSource().getType());
}
