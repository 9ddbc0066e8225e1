//===- KernelBuilder.cpp - What the CPU and GPU lowerings share -----------===//

#include "KernelBuilder.h"

#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

//===----------------------------------------------------------------------===//
// The function
//===----------------------------------------------------------------------===//

SmallVector<Type> forsyde::getKernelArgumentTypes(KernelOp kernel) {
  MLIRContext *context = kernel.getContext();
  SmallVector<Type> types(kernel.getBuffers().size(),
                          LLVM::LLVMPointerType::get(context));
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
  attrs.append(kNumRangeArguments, b.getDictionaryAttr({}));
  return b.getArrayAttr(attrs);
}

KernelBuilder::KernelBuilder(KernelOp kernel, Block &entry,
                             int64_t minRowLength)
    : CodeBuilder(kernel.getLoc(), entry), kernel(kernel),
      numLanes(kernel.getNumLanes()) {
  auto range = entry.getArguments().take_back(kNumRangeArguments);
  for (auto [value, argument] : llvm::zip_equal(
           std::array{&ticks, &tickBegin, &tickEnd, &laneBegin, &laneEnd},
           range))
    *value = castIndex(getIndexType(), argument);

  strides.push_back(numLanes);
  for (int64_t size : kernel.getShape())
    strides.push_back(strides.back() / size);
  chooseRows(minRowLength);
}

/// The constant by which `op` divides its first operand, or 0.
static int64_t getDivisor(Operation *op) {
  APInt divisor;
  return isa<arith::DivUIOp, arith::RemUIOp>(op) &&
                 matchPattern(op->getOperand(1), m_ConstantInt(&divisor))
             ? divisor.getSExtValue()
             : 0;
}

void KernelBuilder::chooseRows(int64_t minRowLength) {
  // The items from one step of the innermost axis with edges to the next.
  int64_t step = numLanes;
  if (!kernel.getInterior().empty()) {
    ArrayRef<int64_t> before = kernel.getBeforeAttr();
    ArrayRef<int64_t> after = kernel.getAfterAttr();
    unsigned axis = strides.size() - 1;
    while (axis != 0 && before[axis] == 0 && after[axis] == 0)
      --axis;
    step = strides[axis];
    rowLength = axis == 0 ? 0 : strides[axis - 1];
    numOuterAxes = axis;
    rowBefore = before[axis] * step;
    rowAfter = after[axis] * step;
  }

  Block &main = getMainBlock(kernel);
  Value lane = main.getArgument(KernelOp::Lane);
  if (lane.use_empty() && main.getArgument(KernelOp::Tick).use_empty() &&
      main.getOps<CarryOp>().empty())
    return;
  // A row within one such step has no edges of its own.
  SmallVector<int64_t> lengths =
      llvm::map_to_vector(lane.getUsers(), getDivisor);
  lengths.push_back(step);
  llvm::erase_if(lengths, [&](int64_t length) {
    return length < minRowLength || step % length != 0;
  });
  if (lengths.empty())
    return;
  rowLength = *llvm::min_element(lengths);
  rowBefore = rowAfter = 0;
  if (!kernel.getInterior().empty())
    ++numOuterAxes;
}

//===----------------------------------------------------------------------===//
// Items and rows
//===----------------------------------------------------------------------===//

KernelBuilder::Item KernelBuilder::getItem(Value index) {
  return {index, div(index, numLanes), rem(index, numLanes)};
}

KernelBuilder::Item KernelBuilder::getItem(Value tick, Value lane) {
  return {add(mul(tick, numLanes), lane), tick, lane};
}

KernelBuilder::Item KernelBuilder::getItem(const Row &row, Value index) {
  if (rowLength == 0)
    return getItem(index);
  Value column = sub(index, row.first.index);
  return {index, row.first.tick, add(row.first.lane, column), row.first.lane,
          column};
}

Value KernelBuilder::isInside(const Item &item, unsigned numAxes) {
  Value inside = constant(getI1Type(), 1);
  for (unsigned axis = 0; axis < numAxes; ++axis) {
    int64_t before = kernel.getBeforeAttr()[axis];
    int64_t after = kernel.getAfterAttr()[axis];
    if (before == 0 && after == 0)
      continue;
    Value position = item.tick;
    Value size = ticks;
    if (axis != 0) {
      position =
          rem(div(item.lane, strides[axis]), kernel.getShape()[axis - 1]);
      size = constant(kernel.getShape()[axis - 1]);
    }
    inside = both(atMost(constant(before), position), inside);
    inside = both(less(position, add(size, -after)), inside);
  }
  return inside;
}

Value KernelBuilder::isMain(const Item &item) {
  return isInside(item, kernel.getInterior().empty() ? 0 : strides.size());
}

KernelBuilder::Row KernelBuilder::getRow(Value index) {
  Row row;
  Value begin = constant(0);
  if (rowLength == 0) {
    row.end = mul(ticks, numLanes);
  } else {
    Item item = getItem(index);
    Value column = rem(item.lane, rowLength);
    begin = sub(index, column);
    row.first = {begin, item.tick, sub(item.lane, column)};
    row.end = add(begin, rowLength);
  }
  row.hasMain = isInside(row.first, numOuterAxes);
  row.mainBegin = add(begin, rowBefore);
  row.mainEnd = add(row.end, -rowAfter);
  return row;
}

void KernelBuilder::selectBlock(Value isMain,
                                function_ref<void(Block &)> emit) {
  if (kernel.getInterior().empty())
    return emit(kernel.getGeneral().front());
  emitIf(
      isMain, [&] { emit(kernel.getInterior().front()); },
      [&] { emit(kernel.getGeneral().front()); });
}

//===----------------------------------------------------------------------===//
// The ops of one item
//===----------------------------------------------------------------------===//

static unsigned getArgumentNumber(Value buffer) {
  return cast<BlockArgument>(buffer).getArgNumber();
}

/// The type in which one element is loaded and stored.
static Type getStorageType(Type element) {
  if (!isa<IntegerType>(element))
    return element;
  return IntegerType::get(element.getContext(), 8 * getElementBytes(element));
}

void KernelBuilder::emitItem(Block &block, const Item &item,
                             PieceLocator locate) {
  Scope scope{item, locate, {}};
  scope.values.map(block.getArgument(KernelOp::Tick), item.tick);
  scope.values.map(block.getArgument(KernelOp::Lane), item.lane);
  scope.values.map(block.getArgument(KernelOp::Ticks), ticks);
  for (BlockArgument buffer :
       block.getArguments().drop_front(KernelOp::FirstBuffer))
    scope.values.map(buffer, getBuffer(buffer.getArgNumber()));
  emitOps(block, scope);
  setLoc(kernel.getLoc());
}

void KernelBuilder::emitOps(Block &block, Scope &scope) {
  for (Operation &op : block) {
    setLoc(op.getLoc());
    if (isa<PlanDialect>(op.getDialect()))
      emitPlanOp(op, scope);
    else if (Value coordinate = foldCoordinate(op, scope))
      scope.values.map(op.getResult(0), coordinate);
    else
      emitOp(op, scope);
  }
}

/// Items find their coordinates by dividing the lane. Where the divisor is a
/// whole number of rows, one division serves the entire row.
Value KernelBuilder::foldCoordinate(Operation &op, Scope &scope) {
  const Item &item = scope.item;
  int64_t lanes = getDivisor(&op);
  if (!item.column || lanes == 0 || lanes % rowLength != 0 ||
      scope.values.lookup(op.getOperand(0)) != item.lane)
    return {};
  if (isa<arith::DivUIOp>(op))
    return div(item.rowLane, lanes);
  return lanes == rowLength ? item.column
                            : add(rem(item.rowLane, lanes), item.column);
}

/// Clones an `arith` or `scf` op, with pointers in place of references.
void KernelBuilder::emitOp(Operation &op, Scope &scope) {
  auto convert = [&](Type type) -> Type {
    return isa<RefType>(type) ? getType<LLVM::LLVMPointerType>() : type;
  };
  Operation *clone = cloneWithoutRegions(op, scope.values);
  for (Value result : clone->getResults())
    result.setType(convert(result.getType()));

  InsertionGuard guard(*this);
  for (auto [from, to] :
       llvm::zip_equal(op.getRegions(), clone->getRegions())) {
    if (from.empty())
      continue;
    Block *block = createBlock(&to);
    for (Value argument : from.getArguments())
      scope.values.map(argument, block->addArgument(convert(argument.getType()),
                                                    argument.getLoc()));
    emitOps(from.front(), scope);
  }
}

void KernelBuilder::emitPlanOp(Operation &op, Scope &scope) {
  auto get = [&](Value value) { return scope.values.lookup(value); };
  auto define = [&](Value value) { scope.values.map(op.getResult(0), value); };
  TypeSwitch<Operation *>(&op)
      .Case([&](PieceOp piece) {
        auto shift = static_cast<int64_t>(piece.getShift());
        Value pointer;
        if (scope.locate)
          pointer = scope.locate(getArgumentNumber(piece.getBuffer()), shift);
        if (!pointer)
          pointer =
              advance(get(piece.getBuffer()), add(scope.item.index, shift),
                      piece.getType().getBytes());
        define(pointer);
      })
      .Case([&](SliceOp slice) {
        define(advance(get(slice.getSource()), get(slice.getOffset()),
                       getElementBytes(slice.getType().getElementType())));
      })
      .Case([&](LocalOp local) {
        Value &memory = locals[local];
        if (!memory)
          memory = allocate(local.getType().getBytes(),
                            local.getType().getAlignment());
        define(memory);
      })
      .Case([&](CarryOp carry) {
        Value memory = carries.lookup(getArgumentNumber(carry.getNext()));
        define(memory ? memory
                      : getLanePiece(carry.getNext(), scope.item.lane,
                                     carry.getType()));
      })
      .Case([&](CopyOp op) {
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
        if (type.getElementType().isUnsignedInteger())
          define(arith::IndexCastUIOp::create(*this, getIndexType(), value));
        else
          define(castIndex(getIndexType(), value));
      })
      .Case([&](StoreOp op) {
        RefType type = op.getTarget().getType();
        store(castIndex(getStorageType(type.getElementType()),
                        get(op.getValue())),
              get(op.getTarget()), type.getAlignment());
      })
      .Case([&](CallOp call) {
        LLVM::CallOp::create(*this, TypeRange(), call.getCalleeAttr(),
                             llvm::map_to_vector(call.getOperands(), get));
      })
      .Default([&](Operation *) { emitTeamOp(op, scope); });
}

//===----------------------------------------------------------------------===//
// Carries
//===----------------------------------------------------------------------===//

Value KernelBuilder::getLanePiece(Value buffer, Value lane, RefType piece) {
  return advance(getBuffer(getArgumentNumber(buffer)), lane, piece.getBytes());
}

void KernelBuilder::beginCarries(Value lane, int64_t maxPrivateBytes) {
  for (auto carry : kernel.getGeneral().getOps<CarryOp>()) {
    RefType type = carry.getType();
    Value state = getLanePiece(carry.getState(), lane, type);
    Value next = getLanePiece(carry.getNext(), lane, type);
    Value isFirst = equal(tickBegin, constant(0));
    if (type.getBytes() > maxPrivateBytes) {
      emitIf(isFirst, [&] { copy(state, next, type); });
      continue;
    }
    Value memory = allocate(type.getBytes(), type.getAlignment());
    carries[getArgumentNumber(carry.getNext())] = memory;
    copy(select(isFirst, state, next), memory, type);
  }
}

void KernelBuilder::endCarries(Value lane) {
  for (auto carry : kernel.getGeneral().getOps<CarryOp>())
    if (Value memory = carries.lookup(getArgumentNumber(carry.getNext())))
      copy(memory, getLanePiece(carry.getNext(), lane, carry.getType()),
           carry.getType());
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value KernelBuilder::getBuffer(unsigned argument) {
  return entry.getArgument(argument - KernelOp::FirstBuffer);
}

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

void KernelBuilder::copy(Value source, Value target, RefType type) {
  // LLVM cannot vectorise a loop that holds a memcpy of an odd size.
  constexpr int64_t kMaxUnrolledElements = 16;
  Type element = type.getElementType();
  // A GPU has no `long double`, but may move one as bytes.
  if (!isa<RecordType, Float80Type>(element) &&
      type.getSize() <= kMaxUnrolledElements) {
    for (int64_t at = 0; at < type.getBytes(); at += getElementBytes(element))
      store(load(getStorageType(element), advance(source, at),
                 type.getAlignment()),
            advance(target, at), type.getAlignment());
    return;
  }
  Attribute aligned = getAlignmentAttrs(*this, type);
  LLVM::MemcpyOp::create(*this, target, source,
                         constant(getI64Type(), type.getBytes()),
                         /*isVolatile=*/false)
      .setArgAttrsAttr(getArrayAttr({aligned, aligned, getDictionaryAttr({})}));
}

void KernelBuilder::zero(Value target, RefType type) {
  Attribute none = getDictionaryAttr({});
  LLVM::MemsetOp::create(*this, target, constant(getI8Type(), 0),
                         constant(getI64Type(), type.getBytes()),
                         /*isVolatile=*/false)
      .setArgAttrsAttr(
          getArrayAttr({getAlignmentAttrs(*this, type), none, none}));
}
