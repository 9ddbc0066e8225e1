//===- Maps.cpp - Stages whose lanes are independent ----------------------===//

#include "ItemBuilder.h"
#include "forsyde/Runtime/Program.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The coordinates of the same element in an array of another shape.
Indices ItemBuilder::reshape(const Point &point, ShapeRef shape) {
  if (Point(shape, Indices(shape.size())).shape != point.shape)
    return delinearize(point.getNumber(), shape);
  const Index *next = point.coordinates.begin();
  return llvm::map_to_vector<4>(
      shape, [&](Extent extent) { return extent == 1 ? Index() : *next++; });
}

/// Applies an access at one `step` of its window. `own` is zero for the tick
/// and then the lane, so the first result is relative to the item's tick.
Indices ItemBuilder::apply(AccessAttr access, ArrayRef<Index> own,
                           ArrayRef<Index> step) {
  return llvm::map_to_vector<4>(
      access.getMap().getResults(),
      [&](AffineExpr expr) { return Index(expr, own, step); });
}

/// Under the border `past`, a place before the token is one at an earlier tick.
Indices ItemBuilder::carry(AccessAttr access, Indices place) {
  if (access.getBorder() == Border::Past)
    carryToTicks(place, access.getShape().front());
  return place;
}

void ItemBuilder::copyOrFill(Value isInside, Value source, Value target,
                             AccessAttr access) {
  ifThen(
      isInside, [&] { copy(source, target); },
      [&] {
        if (DenseElementsAttr fill = access.getFill())
          copy(readRepeated("border", fill, getRefType(target)), target);
        else
          ZeroOp::create(*this, target);
      });
}

/// The lane whose piece lies at `place`, which `carry` gave. Under a zero
/// border it only counts if `isInside`.
Point ItemBuilder::locate(AccessAttr access, ArrayRef<Index> place,
                          Value *isInside) {
  Indices coordinates(place.drop_front());
  if (std::optional<Border> border = access.getBorder())
    for (auto [coordinate, extent] :
         llvm::zip_equal(coordinates, access.getShape())) {
      if (border == Border::Zero)
        *isInside = both(*isInside, this->isInside(coordinate, extent));
      coordinate = applyBorder(*border, coordinate, extent);
    }
  return Point(access.getShape(), coordinates);
}

/// Reads the piece at `place`.
Value ItemBuilder::readPoint(Value signal, AccessAttr access, const Site &site,
                             ArrayRef<Index> applied, Value *isInside) {
  Indices place = carry(access, Indices(applied));
  Point lane =
      access.keepsToLane() ? site.lane : locate(access, place, isInside);
  Span span = Span::getPiece(signal, {site.back, lane});
  auto line = signal.getDefiningOp<DelayLineOp>();
  return line ? readPast(line, span, place.front() * -1) : read(signal, span);
}

/// Returns the window where it lies in its buffer, if its pieces follow each
/// other there. That is valid only if `isInside`.
Value ItemBuilder::viewWindow(Value signal, AccessAttr access, const Site &site,
                              ArrayRef<Index> own, Value &isInside) {
  auto line = signal.getDefiningOp<DelayLineOp>();
  Value source = line ? line.getInput() : signal;
  HomeAttr home = observer ? HomeAttr() : getHome(source);
  if (!home || access.getWindow().size() != 1)
    return {};
  BufferOp buffer = symbols.getBuffer(home.getBuffer());
  int64_t points = access.getNumPoints();
  Indices first = apply(access, own, Index(0));
  Indices last = apply(access, own, Index(points - 1));
  size_t axis = llvm::mismatch(first, last).first - first.begin();
  ShapeRef shape = access.getShape();
  bool isStream = access.getBorder() == Border::Past;
  bool crossesTicks = axis == 0 || isStream;
  if (last[axis] - first[axis] != points - 1 || (isStream && axis != 1) ||
      llvm::product_of(shape.drop_front(axis)) != 1 ||
      (crossesTicks &&
       !(buffer.isPerTick() && buffer.getType().getSize() == getSize(source))))
    return {};

  // A stream's window ends in the present tick, so only its start is in doubt.
  if (isStream)
    first = last = carry(access, first);
  Index row = getTick(site.back) + first.front();
  isInside = this->isInside(row, ticks);
  for (const Indices &corner : {first, last})
    for (auto [coordinate, extent] :
         llvm::zip_equal(llvm::drop_begin(corner), shape))
      isInside = both(isInside, this->isInside(coordinate, extent));
  Extent piece = getSize(signal) / llvm::product_of(shape);
  Point lane(shape, ArrayRef(first).drop_front());
  if (!crossesTicks)
    return viewHome(home, source,
                    {site.back, lane.split(piece), points * piece});
  return viewBuffer(getBuffer(home.getBuffer()), row, lane.split(piece),
                    points * piece);
}

/// What the function gets of the input `number`.
Value ItemBuilder::readInput(MapOp op, size_t number, const Site &site) {
  Value signal = op.getInputs()[number];
  AccessAttr access = op.getAccess(number);
  if (getSize(signal) == 0)
    return allocate(signal, 0);
  Indices own(1 + op.getShape().size());
  if (!access.keepsToLane() && !access.getShape().empty())
    llvm::copy(reshape(site.lane, op.getShape()), own.begin() + 1);
  if (access.getWindow().empty() && access.getBorder() != Border::Zero)
    return readPoint(signal, access, site, apply(access, own, {}));

  Extent piece = getSize(signal) / llvm::product_of(access.getShape());
  bool unroll = access.getNumPoints() <= kMaxUnrolledPoints;
  Value result = allocate(signal, access.getNumPoints() * piece);
  Indices step;
  std::function<void()> gather = [&] {
    if (step.size() < access.getWindow().size())
      return forEach(access.getWindow()[step.size()], unroll,
                     [&](const Index &one) {
                       step.push_back(one);
                       gather();
                       step.pop_back();
                     });
    // The read stands outside the branch, where other windows can share it.
    Value isInside = getTrue();
    Value source =
        readPoint(signal, access, site, apply(access, own, step), &isInside);
    Value target = slice(
        result, linearize(step, toShape(access.getWindow())) * piece, piece);
    copyOrFill(isInside, source, target, access);
  };

  Value isInside;
  Value whole =
      unroll ? Value() : viewWindow(signal, access, site, own, isInside);
  if (!whole) {
    gather();
    return result;
  }
  ifThen(isInside, [] {}, gather);
  return createOrFold<arith::SelectOp>(isInside, whole, result);
}

Refs ItemBuilder::evaluateMap(MapOp op, const Site &site) {
  Refs arguments;
  for (size_t number = 0; number < op.getNumOperands(); ++number)
    arguments.push_back(isReadByElement(op.getRegion().getArgument(number))
                            ? Value()
                            : readInput(op, number, site));
  Refs results = getResults(op, site);
  call(op.getRegion(), arguments, results, &site);
  return results;
}

Refs ItemBuilder::evaluateCoordinates(CoordinatesOp op, const Site &site) {
  Refs results = getResults(op, site);
  for (auto [coordinate, result] :
       llvm::zip_equal(reshape(site.lane, op.getShape()), results))
    store(coordinate, result);
  return results;
}

Refs ItemBuilder::evaluateTick(TickOp op, const Site &site) {
  Refs results = getResults(op, site);
  Index number = getTick(site.back);
  if (Value first = op.getFirst())
    number = number + loadScalar(first);
  store(number * op.getNumLanes() + site.lane.getNumber(), results.front());
  return results;
}

Refs ItemBuilder::evaluateGather(GatherOp op, const Site &site) {
  Value input = op.getInput();
  int64_t count = getSize(op) / op.getNumLanes();
  Index entry = load(read(op.getTable(), Span::getPiece(op.getTable(), site)),
                     ((getSize(input) - count) / op.getUnit()) + 1);
  Value piece =
      read(input, Span::get(input, entry * op.getUnit(), count, site.back));
  return setResult(op, site, piece);
}

Refs ItemBuilder::evaluateGuard(GuardOp op) {
  Index old = ForSyDeRunning;
  if (Value outer = op.getOuter())
    old = load(read(outer, Span::get(outer, 0)), 2 * ForSyDeOddRound);
  Division bits = divide(old, ForSyDeOddRound);
  Index running = bits.remainder;
  Value flag = getResult(op, Span::get(op, 0), /*filled=*/false);
  Index odd = op.getStop() || op.getRound() ? Index(1) - bits.quotient : 0;
  store(running + odd * ForSyDeOddRound, flag);
  if (!op.getStop() && !op.getLimit())
    return {flag};
  ifThen(isLess(0, running), [&] {
    Value goesOn =
        op.getStop() ? isBelow(loadScalar(op.getStop()), 1) : getTrue();
    if (Value limit = op.getLimit()) {
      Index rounds = op.getRound() ? loadScalar(op.getRound()) + 1 : 0;
      goesOn = both(goesOn, isLess(rounds, loadScalar(limit)));
    }
    ifThen(goesOn, [] {}, [&] { store(0, flag); });
  });
  return {flag};
}
