//===- IndexBuilder.cpp - Building the code of a kernel -------------------===//

#include "IndexBuilder.h"
#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "forsyde/Dialect/Plan/IR/LoopHints.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

void plan::eraseDeadOps(Block &block) {
  // A block's own `walk` goes forwards, whatever iterator it is given.
  for (Operation &top : llvm::make_early_inc_range(llvm::reverse(block)))
    top.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
      if (op->getNumRegions() == 0 && isOpTriviallyDead(op))
        op->erase();
    });
}

void plan::forgetAlignment(Operation *op) {
  if (auto copy = dyn_cast<CopyOp>(op))
    copy.setWide(false);
  else if (auto view = dyn_cast<ViewOp>(op))
    view.setAligned(false);
}

bool IndexBuilder::encloses(Block *outer) {
  Block *block = getBlock();
  while (block && block != outer)
    block = block->getParentOp() ? block->getParentOp()->getBlock() : nullptr;
  return block;
}

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

Value IndexBuilder::getValue(const Index &index) {
  if (index.isConstant())
    return arith::ConstantIndexOp::create(*this, index.getConstant());
  if (!index.isExtent() && index == index.getTerms().front().first)
    return index.getTerms().front().first;
  return createIndexed<plan::IndexOp>(index, getIndexType());
}

IndexBuilder::Division IndexBuilder::divide(const Index &index,
                                            Extent divisor) {
  Index quotient;
  for (auto [variable, factor] : index.getTerms())
    if (factor.isMultipleOf(divisor))
      quotient = quotient + Index(variable) * (factor / divisor);
  // What is left must not be negative, since unsigned division is cheaper.
  int64_t low = (index - quotient * divisor).getRange().low;
  if (divisor.isConstant() && (low > -kMaxIndex / 2 || !index.isDynamic()))
    quotient = quotient + llvm::divideFloorSigned(low, int64_t(divisor));
  else if (low < 0)
    quotient = 0;
  Index rest = index - quotient * divisor;
  if (divisor == 1)
    return {index, 0};
  if (rest.isLessThan(divisor))
    return {quotient, rest};
  Division division = memoize(divisions, {rest, divisor}, [&] {
    auto op = createIndexed<DivideOp>({rest, divisor}, getIndexType(),
                                      getIndexType());
    return Division{op.getQuotient(), op.getRemainder()};
  });
  return {quotient + division.quotient, division.remainder};
}

Indices IndexBuilder::delinearize(Index index, ShapeRef shape) {
  Indices coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (llvm::product_of(shape.take_front(axis)) == 1) {
      coordinates[axis] = shape[axis] == 1 ? 0 : index;
      break;
    }
    Division division = divide(index, shape[axis]);
    coordinates[axis] = division.remainder;
    index = division.quotient;
  }
  return coordinates;
}

void IndexBuilder::carryToTicks(Indices &place, Extent length) {
  auto [ticks, within] = divide(place[1], length);
  place[0] = place[0] + ticks;
  place[1] = within;
}

Index IndexBuilder::min(const Index &lhs, const Index &rhs) {
  auto [low, high] = (lhs - rhs).getRange();
  if (high <= 0 || low >= 0)
    return high <= 0 ? lhs : rhs;
  return memoize(minima, {lhs, rhs}, [&] {
    return Index(
        createIndexed<plan::IndexOp>({lhs, rhs}, getIndexType()).getResult());
  });
}

Index IndexBuilder::applyBorder(Border border, const Index &coordinate,
                                const Index &extent) {
  auto [start, end] = getOverrun(coordinate, extent);
  if (extent == 1 || !(start || end))
    return extent == 1 ? 0 : coordinate;
  // What a zero border reads does not matter, but it has to exist.
  Border kind =
      border == Border::Zero || border == Border::Past ? Border::Clamp : border;
  return memoize(borders, {kind, coordinate, extent}, [&] {
    return Index(
        createIndexed<BorderOp>({coordinate, extent}, getIndexType(), kind)
            .getResult());
  });
}

//===----------------------------------------------------------------------===//
// Conditions
//===----------------------------------------------------------------------===//

Value IndexBuilder::getTrue() {
  return arith::ConstantOp::create(*this, getBoolAttr(true));
}

Value IndexBuilder::isInside(const Index &coordinate, const Index &extent) {
  auto [start, end] = getOverrun(coordinate, extent);
  return start || end
             ? createIndexed<InsideOp>({coordinate, extent}, getI1Type())
             : getTrue();
}

Value IndexBuilder::isLess(const Index &lhs, const Index &rhs) {
  Value left = getValue(lhs);
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, left,
                                     getValue(rhs));
}

Value IndexBuilder::isBelow(const Index &index, Extent bound) {
  Value value = getValue(index);
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, value,
                                     getValue(bound));
}

Value IndexBuilder::both(Value lhs, Value rhs) {
  return createOrFold<arith::AndIOp>(lhs, rhs);
}

Index IndexBuilder::select(Value condition, const Index &ifTrue,
                           const Index &ifFalse) {
  Value first = getValue(ifTrue);
  return createOrFold<arith::SelectOp>(condition, first, getValue(ifFalse));
}

//===----------------------------------------------------------------------===//
// References
//===----------------------------------------------------------------------===//

ViewOp IndexBuilder::view(Value source, ArrayRef<Index> indices, ShapeRef shape,
                          Extent count) {
  IndexMap sums(getContext(), indices);
  auto op = ViewOp::create(
      *this, RefType::get(count, getRefType(source).getElementType()), source,
      sums.map, sums.operands, shape);
  sums.addSymbols(op);
  return op;
}

Value IndexBuilder::slice(Value source, const Index &offset, Extent count) {
  if (offset == 0 && count == getRefType(source).getSize())
    return source;
  return view(source, offset, {}, count);
}

void IndexBuilder::copy(Value source, Value target) {
  if (source != target && getRefType(source).getSize() != 0)
    CopyOp::create(*this, source, target);
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

void IndexBuilder::fill(Block &block, Body body) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(&block);
  body();
}

void IndexBuilder::ifThen(Value condition, Body thenBody, Body elseBody) {
  if (matchPattern(condition, m_One()))
    return thenBody();
  auto op = scf::IfOp::create(*this, condition, bool(elseBody));
  fill(*op.thenBlock(), thenBody);
  if (elseBody)
    fill(*op.elseBlock(), elseBody);
}

void IndexBuilder::ifLess(const Index &lhs, const Index &rhs, Body thenBody,
                          Body elseBody) {
  if ((lhs - rhs).isLessThan(0))
    thenBody();
  else if ((lhs - rhs).getRange().low < 0)
    ifThen(isLess(lhs, rhs), thenBody, elseBody);
  else if (elseBody)
    elseBody();
}

void IndexBuilder::forRange(int64_t begin, const Index &end, LoopBody body,
                            bool isRare) {
  int64_t limit = end.getRange().high;
  if (limit <= begin)
    return;
  std::optional<Extent> dynamic =
      limit > kMaxTokenBytes ? end.getGreatest() : std::nullopt;
  if (dynamic)
    limit = std::max(dynamic->getUsual(), begin + 1);
  Value lower = getValue(begin), upper = getValue(end);
  auto loop = scf::ForOp::create(*this, lower, upper, getValue(1));
  if (dynamic)
    loop->setAttr(kTripsAttrName, getI64IntegerAttr(limit - begin));
  if (isRare)
    setLoopHints(loop, isRare, /*parallelAccesses=*/{});
  llvm::SaveAndRestore often(frequency, frequency * double(limit - begin));
  fill(*loop.getBody(), [&] { body(loop.getInductionVar()); });
}

void IndexBuilder::forAbout(int64_t usual, const Index &end, LoopBody body) {
  Value lower = getValue(0), upper = getValue(end);
  auto loop = scf::ForOp::create(*this, lower, upper, getValue(1));
  loop->setAttr(kTripsAttrName, getI64IntegerAttr(usual));
  llvm::SaveAndRestore often(frequency, frequency * double(usual));
  fill(*loop.getBody(), [&] { body(loop.getInductionVar()); });
}

Operation *IndexBuilder::forTrips(int64_t trips, LoopBody body) {
  forRange(0, trips, body);
  Operation *loop = &*std::prev(getInsertionPoint());
  loop->setAttr(kLockstepAttrName, getUnitAttr());
  return loop;
}

void IndexBuilder::forEach(Extent end, bool unroll, LoopBody body) {
  if (!unroll)
    return forRange(0, end, body);
  for (int64_t index = 0; index < end; ++index)
    body(index);
}
