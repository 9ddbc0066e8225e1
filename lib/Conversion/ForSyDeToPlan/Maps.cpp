//===- Maps.cpp - Nodes whose lanes are independent -----------------------===//

#include "ItemBuilder.h"
#include "Nodes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::planner;

/// Larger windows and histories are gathered in loops.
constexpr int64_t kMaxUnrolledPoints = 32;
/// A read, in the units of Cost.
constexpr double kReadCost = 2;
/// A read whose neighbours in the lanes lie far from it in memory.
constexpr double kStridedReadCost = 32;

Index planner::applyBorder(ItemBuilder &item, const Index &coordinate,
                           int64_t extent, Border border) {
  if (extent == 1)
    return 0;
  switch (border) {
  case Border::Clamp:
  case Border::Zero:
    return item.min(item.max(coordinate, 0), extent - 1);
  case Border::Wrap:
    return item.divide(coordinate, extent).remainder;
  case Border::Mirror: {
    int64_t period = 2 * (extent - 1);
    Index phase = item.divide(coordinate, period).remainder;
    return item.min(phase, Index(period) - phase);
  }
  }
  llvm_unreachable("unknown border");
}

namespace {

/// indexSY.
class IndexNode : public Node {
public:
  IndexNode(Graph &graph, Origin origin, ArrayRef<int64_t> shape)
      : Node(Kind::Compute, std::move(origin)), shape(shape) {
    lanes = llvm::product_of(shape);
    auto i32 = IntegerType::get(this->origin.loc.getContext(), 32);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      graph.addSignal(SignalType::get(lanes, i32), this);
  }

  Refs evaluate(ItemBuilder &item, const Site &site) override {
    Refs results = item.getResults(*this, site);
    for (auto [coordinate, result] :
         llvm::zip_equal(item.getCoordinates(site.lane, shape), results))
      item.store(coordinate, result);
    return results;
  }

private:
  SmallVector<int64_t> shape;
};

/// Each lane copies a piece of `source` from wherever `locate` says.
class GatherNode : public Node {
public:
  using Locate = std::function<Index(ItemBuilder &, const Index &lane)>;

  GatherNode(Graph &graph, Origin origin, Signal &source, int64_t numLanes,
             int64_t pieceSize, Locate locate)
      : Node(Kind::Compute, std::move(origin)), source(source),
        locate(std::move(locate)) {
    lanes = numLanes;
    cost = {2 * kReadCost, 2 * kReadCost};
    if (!this->origin.isPlacedOn("gpu"))
      keepOnHost(source.getPlacement().whyHost);
    graph.addSignal(source.getTypeOfSize(lanes * pieceSize), this);
  }

  Refs evaluate(ItemBuilder &item, const Site &site) override {
    Value piece = item.read(source, {site.back, locate(item, site.lane),
                                     getPieceSize(getOutput())});
    Refs results = item.getResults(*this, site);
    item.copy(piece, results.front());
    return results;
  }

private:
  Signal &source;
  Locate locate;
};

} // namespace

/// Moves the axes that a lane takes whole to the end, so that its elements are
/// consecutive. Fusion then chooses between one transpose and many gathers.
static MapInput makeConsecutive(Graph &graph, const Node::Origin &origin,
                                Signal &signal, AxesAccessAttr access) {
  SmallVector<size_t> order, whole;
  for (auto [axis, laneAxis] : llvm::enumerate(access.getAxes()))
    (laneAxis >= 0 ? order : whole).push_back(axis);
  order.append(whole);
  if (llvm::is_sorted(order))
    return {&signal, access};

  SmallVector<int64_t> axes, shape, strides;
  for (size_t axis : order) {
    axes.push_back(access.getAxes()[axis]);
    shape.push_back(access.getShape()[axis]);
    strides.push_back(llvm::product_of(access.getShape().drop_front(axis + 1)));
  }
  auto locate = [=](ItemBuilder &item, const Index &lane) {
    Index offset;
    for (auto [coordinate, stride] :
         llvm::zip_equal(item.getCoordinates(lane, shape), strides))
      offset = offset + coordinate * stride;
    return offset;
  };
  Node &transpose =
      graph.append<GatherNode>(origin, signal, signal.getSize(), 1, locate);
  return {&transpose.getOutput(),
          AxesAccessAttr::get(access.getContext(), axes, shape)};
}

/// Whether the access is a transpose: another lane axis than the last one runs
/// along memory.
static bool isStrided(AxesAccessAttr access, size_t rank) {
  ArrayRef<int64_t> axes = access.getAxes();
  return !axes.empty() && axes.back() >= 0 &&
         llvm::is_contained(axes.drop_back(), int64_t(rank) - 1);
}

MapNode::MapNode(Graph &graph, Origin mapOrigin, const Function &function,
                 ArrayRef<int64_t> shape, ArrayRef<MapInput> mapInputs,
                 TypeRange results)
    : Node(Kind::Compute, std::move(mapOrigin)), region(*function.region),
      shape(shape) {
  lanes = llvm::product_of(shape);
  cost = function.cost;
  purity = function.purity;
  for (Type result : results)
    graph.addSignal(cast<SignalType>(result), this);

  for (auto [given, token] :
       llvm::zip_equal(mapInputs, region.getArgumentTypes())) {
    MapInput input = given;
    LineNode *line = nullptr;
    int64_t points = 1;
    if (auto axes = dyn_cast<AxesAccessAttr>(input.access)) {
      input = makeConsecutive(graph, origin, *input.signal, axes);
      if (isStrided(axes, shape.size()))
        cost.work += kStridedReadCost;
    } else if (auto window = dyn_cast<WindowAccessAttr>(input.access)) {
      points = window.getNumPoints();
    } else if (auto history = dyn_cast<HistoryAccessAttr>(input.access)) {
      points = history.getTicks();
      line = &graph.append<LineNode>(origin);
      line->source = input.signal;
      line->depth = points - 1;
    }
    cost += {kReadCost * double(points),
             kReadCost * double(std::min(points, kMaxUnrolledPoints))};
    inputs.push_back({input, getSignalOfToken(token).getSize(), line});
  }
}

Refs MapNode::evaluate(ItemBuilder &item, const Site &site) {
  Refs arguments;
  for (size_t number = 0; number < inputs.size(); ++number)
    arguments.push_back(readInput(item, site, number));
  Refs results = item.getResults(*this, site);
  item.call(region, arguments, results);
  return results;
}

Value MapNode::readInput(ItemBuilder &item, const Site &site, size_t number) {
  const Input &input = inputs[number];
  auto readAt = [&](const Index &offset) {
    return item.read(*input.signal, {site.back, offset, input.count});
  };
  if (input.count == 0)
    return readAt(0);
  return TypeSwitch<Attribute, Value>(input.access)
      .Case([&](LaneAccessAttr) { return readAt(site.lane * input.count); })
      .Case([&](WholeAccessAttr) { return readAt(0); })
      .Case([&](AxesAccessAttr axes) {
        return readAt(getAxesOffset(item, site.lane, axes));
      })
      .Case([&](WindowAccessAttr window) {
        return readWindow(item, number, [&](ArrayRef<Index> at, Value target) {
          copyNeighbour(item, site, *input.signal, at, window.getBorder(),
                        target);
        });
      })
      .Case([&](HistoryAccessAttr) { return readHistory(item, site, input); });
}

Index MapNode::getAxesOffset(ItemBuilder &item, const Index &lane,
                             AxesAccessAttr access) {
  ArrayRef<int64_t> indexed =
      access.getAxes().take_while([](int64_t axis) { return axis >= 0; });
  int64_t count =
      llvm::product_of(access.getShape().drop_front(indexed.size()));
  if (llvm::equal(indexed, llvm::seq<int64_t>(int64_t(shape.size()))))
    return lane * count;
  SmallVector<Index> coordinates = item.getCoordinates(lane, shape);
  Index piece;
  for (auto [axis, extent] : llvm::zip_first(indexed, access.getShape()))
    piece = piece * extent + coordinates[axis];
  return piece * count;
}

Value MapNode::readWindow(ItemBuilder &item, size_t number,
                          CopyPoint copyPoint) {
  const Input &input = inputs[number];
  auto window = cast<WindowAccessAttr>(input.access);
  int64_t pieceSize = getPieceSize(*input.signal);
  bool unroll = window.getNumPoints() <= kMaxUnrolledPoints;
  Value result = item.allocate(*input.signal, input.count);
  SmallVector<Index> offsets(shape.size());
  std::function<void(size_t, const Index &)> visit = [&](size_t axis,
                                                         const Index &point) {
    if (axis == shape.size())
      return copyPoint(offsets,
                       item.slice(result, point * pieceSize, pieceSize));
    int64_t first = window.getFirst()[axis];
    int64_t extent = window.getLast()[axis] - first + 1;
    item.forEach(extent, unroll, [&](const Index &step) {
      offsets[axis] = step + first;
      visit(axis + 1, point * extent + step);
    });
  };
  visit(0, 0);
  return result;
}

void MapNode::copyNeighbour(ItemBuilder &item, const Site &site, Signal &signal,
                            ArrayRef<Index> offsets, Border border,
                            Value target) {
  int64_t count = getPieceSize(signal);
  auto readLane = [&](const Index &lane) {
    return item.read(signal, {site.back, lane * count, count});
  };
  if (llvm::all_of(offsets, [](const Index &offset) { return offset == 0; }))
    return item.copy(readLane(site.lane), target);
  if (auto lane = item.getInteriorNeighbour(site.lane, offsets, shape))
    return item.copy(readLane(*lane), target);

  Index lane;
  Value inside = item.isLess(0, 1);
  for (auto [own, offset, extent] :
       llvm::zip_equal(item.getCoordinates(site.lane, shape), offsets, shape)) {
    Index coordinate = own + offset;
    lane = lane * extent + applyBorder(item, coordinate, extent, border);
    if (border == Border::Zero)
      inside =
          item.both(inside, item.isBelow(item.getValue(coordinate), extent));
  }
  // Outside the branch, where other windows can share the read.
  Value piece = readLane(lane);
  item.ifThen(
      inside, [&] { item.copy(piece, target); }, [&] { item.zero(target); });
}

Value MapNode::readHistory(ItemBuilder &item, const Site &site,
                           const Input &input) {
  LineNode &line = *input.history;
  int64_t count = getPieceSize(*input.signal);
  bool unroll = line.depth < kMaxUnrolledPoints;
  // A single lane's history lies in its buffer just as the function wants it.
  Buffer *buffer = input.signal->home.buffer;
  if (!unroll && item.isInterior() && buffer && buffer->isPerTick() &&
      buffer->type.getSize() == count)
    return item.slice(item.getBuffer(*buffer),
                      item.getTick(site.back + line.depth) * count,
                      input.count);

  Value result = item.allocate(*input.signal, input.count);
  item.forEach(line.depth + 1, unroll, [&](const Index &step) {
    Value piece = line.readPast(item, {site.back, site.lane * count, count},
                                Index(line.depth) - step);
    item.copy(piece, item.slice(result, step * count, count));
  });
  return result;
}

Node &planner::appendIndex(Graph &graph, const Node::Origin &origin,
                           ArrayRef<int64_t> shape) {
  return graph.append<IndexNode>(origin, shape);
}

Signal &planner::appendGather(Graph &graph, const Node::Origin &origin,
                              Signal &source, ArrayRef<int64_t> offsets,
                              int64_t sliceSize) {
  // The table counts in the largest unit, so that reads are known to align.
  int64_t unit = sliceSize;
  for (int64_t offset : offsets)
    unit = std::gcd(unit, offset);
  auto entries = llvm::map_to_vector(
      offsets, [&](int64_t offset) { return offset / unit; });
  auto lanes = int64_t(offsets.size());
  auto i64 = IntegerType::get(origin.loc.getContext(), 64);
  Buffer &table = graph.addBuffer(
      origin, plan::BufferKind::Constant, SignalType::get(lanes, i64),
      DenseElementsAttr::get(RankedTensorType::get(lanes, i64),
                             ArrayRef(entries)));

  auto locate = [&table, unit, last = *llvm::max_element(entries)](
                    ItemBuilder &item, const Index &lane) {
    Value entry = item.load(item.slice(item.getBuffer(table), lane, 1));
    return item.getVariable(entry, {0, last}) * unit;
  };
  return graph.append<GatherNode>(origin, source, lanes, sliceSize, locate)
      .getOutput();
}
