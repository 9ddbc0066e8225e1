//===- Nests.cpp - Functions whose loops become the kernel's --------------===//
//
// A `plan.nest` is built in the place of a call. Where it views an element of
// an input, the item reads that element through the input's access. So a
// window, a history or a column is never put together anywhere.
//
//   for k: part(&p[k], &s)   with p = window(x)   ->
//   for k: part(&x[clamp(i + k - 7)], &s)
//
//===----------------------------------------------------------------------===//

#include "../Nests/Panel.h"
#include "ItemBuilder.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

static NestOp getNest(Operation *call, const Symbols &symbols) {
  auto name = call->getAttrOfType<FlatSymbolRefAttr>(kNestAttrName);
  return name ? symbols.lookup<NestOp>(name.getAttr()) : NestOp();
}

/// Whether only nests use a map's input, and those only through views and
/// lookups.
bool ItemBuilder::isReadByElement(BlockArgument token) {
  return !token.use_empty() &&
         llvm::all_of(token.getUses(), [&](OpOperand &use) {
           NestOp nest = getNest(use.getOwner(), symbols);
           unsigned number = use.getOperandNumber();
           return nest &&
                  (llvm::is_contained(nest.getLookups(), number) ||
                   llvm::all_of(nest.getBody()->getArgument(number).getUsers(),
                                llvm::IsaPred<ViewOp>));
         });
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

/// How often, for each lane of the map, its tiles will gather an element of the
/// operand's `shape`.
static double countGathers(MapOp op, AccessAttr access, ShapeRef shape) {
  constexpr int64_t kTileSide = 64;
  constexpr double kWithHalo = 1.5;
  double count = double(llvm::product_of(shape.drop_front())) *
                 (access.getWindow().empty() ? 1 : kWithHalo);
  for (auto [axis, extent] : llvm::enumerate(op.getShape()))
    if (!access.getMap().isFunctionOfDim(1 + axis))
      count *= double(ceilDiv(extent, kTileSide));
  return count / double(op.getNumLanes());
}

/// If lanes read a piece by their coordinates, the shape in which they see it.
/// In `p[100 * i + k]`, that has rows of 100.
static SmallVector<int64_t> guessShape(const Index &place, int64_t size) {
  SmallVector<int64_t> strides;
  bool followsLane = false;
  for (auto [variable, factor] : place.getTerms()) {
    strides.push_back(std::abs(factor));
    followsLane |= isa<ForallOp>(variable.getParentBlock()->getParentOp());
  }
  llvm::sort(strides, std::greater());
  SmallVector<int64_t> shape = {size};
  for (int64_t stride : strides) {
    Index rest = llvm::mod(int64_t(place.getConstant()), stride);
    for (auto [variable, factor] : place.getTerms())
      if (factor % stride != 0)
        rest = rest + Index(variable) * factor;
    auto [low, high] = rest.getRange();
    if (followsLane && stride > 1 && stride < shape.back() &&
        shape.back() % stride == 0 && low >= 0 && high < stride) {
      shape.back() /= stride;
      shape.push_back(stride);
    }
  }
  return shape;
}

/// Fills `target` with an element of what the function gets of an input.
void ItemBuilder::readOperand(MapOp op, size_t number, const Site &site,
                              const Index &element, Value target) {
  Value signal = op.getInputs()[number];
  AccessAttr access = op.getAccess(number);
  ArrayRef<int64_t> window = access.getWindow();
  int64_t piece = getSize(signal) / llvm::product_of(access.getShape());

  // The operand's array spans all that any lane reads, border included.
  Indices own = {0}, lastLane = {0}, lastStep;
  own.append(reshape(site.lane, op.getShape()));
  for (int64_t extent : op.getShape())
    lastLane.emplace_back(extent - 1);
  for (int64_t extent : window)
    lastStep.emplace_back(extent - 1);
  Indices firstLane(own.size()), firstStep(window.size());
  Indices low = apply(access, firstLane, firstStep);
  Indices high = apply(access, lastLane, lastStep);
  // A negative stride turns an axis round.
  for (auto [least, most, otherLeast, otherMost] :
       llvm::zip_equal(low, high, apply(access, lastLane, firstStep),
                       apply(access, firstLane, lastStep))) {
    least = std::min(least.getConstant(), otherLeast.getConstant());
    most = std::max(most.getConstant(), otherMost.getConstant());
  }
  bool isStream = access.getBorder() == Border::Past;
  if (isStream) {
    low[1] = 0;
    high[1] = access.getShape().front() - 1;
  }
  Division point = divide(element, piece);
  Indices indices =
      apply(access, own, delinearize(point.quotient, toShape(window)));
  indices.front() = indices.front() + getTick(site.back);
  Shape shape = {kTicks};
  for (size_t axis = 1; axis < indices.size(); ++axis) {
    indices[axis] = indices[axis] - low[axis];
    shape.push_back((high[axis] - low[axis]).getConstant() + 1);
  }
  Shape inner = toShape(guessShape(point.remainder, piece));
  indices.append(delinearize(point.remainder, inner));
  shape.append(inner);

  IndexMap sums(getContext(), indices);
  auto operand =
      OperandOp::create(*this, sums.map, sums.operands, shape, target);
  Block &body = operand.getRegion().emplaceBlock();
  Indices place;
  for (int64_t extent : shape) {
    Value coordinate = body.addArgument(getIndexType(), getLoc());
    place.push_back(extent == 1 ? Index() : Index(coordinate));
  }
  target = body.addArgument(target.getType(), getLoc());
  Index within = linearize(ArrayRef(place).take_back(inner.size()), inner);
  place.pop_back_n(inner.size());
  for (size_t axis = 1; axis < place.size(); ++axis)
    place[axis] = place[axis] + low[axis];

  auto line = signal.getDefiningOp<DelayLineOp>();
  llvm::SaveAndRestore often(frequency);
  if ((isStream || canGather(op.getNumLanes(), bool(line))) &&
      !Tuning(op).asksFor("global") && !isa<LazyOp>(getBlock()->getParentOp()))
    frequency = std::min(frequency, countGathers(op, access, shape));
  fill(body, [&] {
    Value isInside = getTrue();
    Point first = locate(access, place, &isInside).split(piece) + within;
    Index age = tick - place.front();
    Value source = line ? readPast(line, {0, first, 1}, age)
                        : read(signal, {age, first, 1});
    copyOrFill(isInside, source, target, access);
  });
}

Value ItemBuilder::readLazily(MapOp op, size_t number, const Site &site,
                              RefType type) {
  auto lazy = LazyOp::create(*this, type);
  Block &body = lazy.getRegion().emplaceBlock();
  Value element = body.addArgument(getIndexType(), getLoc());
  Value target =
      body.addArgument(RefType::get(1, type.getElementType()), getLoc());
  // Any of the elements may be looked up, so a producer had better be stored.
  llvm::SaveAndRestore often(frequency, frequency * double(type.getSize()));
  fill(body, [&] { readOperand(op, number, site, element, target); });
  return lazy;
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

class ItemBuilder::NestInliner {
public:
  NestInliner(ItemBuilder &item, Operation *call, const Site &site)
      : item(item), call(call), map(cast<MapOp>(call->getParentOp())),
        site(site) {}

  void add(Block &block);

  /// What stands for each reference; null for an input that has none.
  DenseMap<Value, Value> refs;

private:
  /// The number among the map's inputs of an argument of the nest.
  size_t getInput(Value argument) {
    unsigned operand = cast<BlockArgument>(argument).getArgNumber();
    return cast<BlockArgument>(call->getOperand(operand)).getArgNumber();
  }
  Index getCoordinate(LoadOp load);
  void addView(ViewOp view);
  int64_t getRowTrips(scf::ForOp loop, int64_t trips);
  void addLoop(scf::ForOp loop, const Index &first, int64_t trips);

  ItemBuilder &item;
  Operation *call;
  MapOp map;
  const Site &site;
  DenseMap<Value, Index> counters;
};

/// A coordinate that is computed in place follows the item, so that a tile can
/// bound what it reads.
Index ItemBuilder::NestInliner::getCoordinate(LoadOp load) {
  size_t number = getInput(load.getSource());
  Value signal = map.getInputs()[number];
  auto source = signal.getDefiningOp<CoordinatesOp>();
  if (!source || !map.getAccess(number).keepsToLane())
    return item.load(refs.at(load.getSource()), load.getLimit());
  return item.reshape(
      site.lane, source.getShape())[cast<OpResult>(signal).getResultNumber()];
}

void ItemBuilder::NestInliner::addView(ViewOp view) {
  Index first = getOffset(view).substitute(
      [&](Value counter) { return counters.at(counter); });
  int64_t count = view.getType().getSize();
  if (Value whole = refs.at(view.getSource())) {
    refs[view] = item.slice(whole, first, count);
    return;
  }
  Value elements = refs[view] = item.allocate(view.getType());
  for (int64_t at = 0; at < count; ++at)
    item.readOperand(map, getInput(view.getSource()), site, first + at,
                     item.slice(elements, at, 1));
}

/// If a loop runs through several rows of a window, returns the trips for one
/// of those, and otherwise `trips`.
int64_t ItemBuilder::NestInliner::getRowTrips(scf::ForOp loop, int64_t trips) {
  for (Operation *user : loop.getInductionVar().getUsers()) {
    auto view = dyn_cast<ViewOp>(user);
    if (!view || refs.at(view.getSource()))
      continue;
    int64_t stride =
        std::abs(getOffset(view).getFactor(loop.getInductionVar()));
    int64_t row = getRefType(view.getSource()).getSize();
    for (int64_t extent :
         map.getAccess(getInput(view.getSource())).getWindow()) {
      row /= extent;
      if (row > stride && row % stride == 0 && row / stride < trips &&
          trips % (row / stride) == 0)
        return row / stride;
    }
  }
  return trips;
}

/// Builds a loop for each axis of a window, so that no index needs a division.
void ItemBuilder::NestInliner::addLoop(scf::ForOp loop, const Index &first,
                                       int64_t trips) {
  int64_t row = getRowTrips(loop, trips);
  item.forTrips(row < trips ? trips / row : trips, [&](const Index &trip) {
    if (row < trips)
      return addLoop(loop, first + trip * row, row);
    counters[loop.getInductionVar()] = first + trip;
    add(*loop.getBody());
  });
}

void ItemBuilder::NestInliner::add(Block &block) {
  auto getRefs = [&](ValueRange values) {
    return llvm::map_to_vector(values, [&](Value one) {
      Value ref = refs.at(one);
      return ref ? ref
                 : item.readLazily(map, getInput(one), site, getRefType(one));
    });
  };
  for (Operation &op : block) {
    if (auto local = dyn_cast<LocalOp>(op)) {
      Value copy = refs[local] = item.allocate(local.getType());
      copy.getDefiningOp<LocalOp>().setWidth(local.getWidth());
    } else if (auto view = dyn_cast<ViewOp>(op)) {
      addView(view);
    } else if (auto load = dyn_cast<LoadOp>(op)) {
      counters[load] = getCoordinate(load);
    } else if (auto part = dyn_cast<plan::CallOp>(op)) {
      plan::CallOp::create(item, call->getLoc(), part.getCalleeAttr(),
                           getRefs(part.getInputs()),
                           getRefs(part.getOutputs()));
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      if (int64_t trips = Index(loop.getUpperBound()).getConstant(); trips > 0)
        addLoop(loop, 0, trips);
    }
  }
}

void ItemBuilder::inlineNest(Operation *call, ValueRange refs,
                             const Site &site) {
  Block &body = *getNest(call, symbols).getBody();
  NestInliner inliner(*this, call, site);
  for (auto [argument, ref] : llvm::zip_equal(body.getArguments(), refs))
    inliner.refs[argument] = ref;
  inliner.add(body);
}
