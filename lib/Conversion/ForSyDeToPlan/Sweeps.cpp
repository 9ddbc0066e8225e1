//===- Sweeps.cpp - Several rounds of a loop in one launch ----------------===//

#include "Sweeps.h"

#include "ItemBuilder.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::planner;
using Extents = Stencil::Extents;

/// What every GPU grants a block.
constexpr int64_t kTileBytes = 49152;
constexpr int64_t kTeamSize = 256;
/// A thread's patch has an odd width, so that a warp uses all the banks of
/// shared memory. A tile is a warp's patches wide.
constexpr Extents kPatch = {8, 3};
constexpr Extents kMaxTile = {64, 32 * kPatch[1]};
constexpr int64_t kMaxRounds = 6;
/// A last axis of up to this many lanes, such as colours, counts as depth.
constexpr int64_t kMaxDepth = 4;
/// In the units of Cost: a byte to or from memory, and a stage's use of a tile.
constexpr double kByteCost = 8;
constexpr double kStageCost = 4;
/// Sweeps have to save a clear share of the time, since these are estimates.
constexpr double kMaxTimeRatio = 0.75;

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

/// The windows through which a stage reads fields.
static SmallVector<WindowAccessAttr> getWindows(const Stencil &stencil,
                                                ParallelMapOp op) {
  SmallVector<WindowAccessAttr> windows;
  for (auto [input, access] : llvm::zip_equal(op.getInputs(), op.getAccesses()))
    if (isa<WindowAccessAttr>(access) && stencil.fields.contains(input))
      windows.push_back(cast<WindowAccessAttr>(access));
  return windows;
}

static int64_t getRadius(WindowAccessAttr window, size_t axis) {
  return std::max(std::abs(window.getFirst()[axis]),
                  std::abs(window.getLast()[axis]));
}

/// Sorts the processes into fixed ones and stages.
static bool findStages(Stencil &stencil) {
  Block &body = stencil.loop.getRegion().front();
  for (int64_t input : stencil.loop.getFeeds()) {
    if (input < 0)
      return false;
    stencil.fields.insert(body.getArgument(input + 1));
  }
  auto isField = [&](Value value) { return stencil.fields.contains(value); };
  for (const Component &component : findComponents(body)) {
    Operation *process = component.processes.front();
    if (llvm::none_of(process->getOperands(), isField)) {
      stencil.fixed.push_back(process);
      continue;
    }
    auto op = dyn_cast<ParallelMapOp>(process);
    if (!op || op.getSplit() || op->hasAttr(kBlockAttrName) ||
        op->hasAttr(kMemoryAttrName))
      return false;
    for (auto [input, access] :
         llvm::zip_equal(op.getInputs(), op.getAccesses()))
      if (isField(input) && !isa<LaneAccessAttr, WindowAccessAttr>(access))
        return false;
    stencil.stages.push_back({op, {0, 0}});
    stencil.fields.insert_range(op.getResults());
  }
  return llvm::all_of(body.getTerminator()->getOperands(), isField);
}

/// Whether one stage is placed on the GPU and another cannot follow it.
static bool isTorn(const Stencil &stencil) {
  bool needsDevice = false, needsHost = false;
  for (const Stencil::Stage &stage : stencil.stages) {
    auto placement = stage.op->getAttrOfType<StringAttr>(kPlacementAttrName);
    needsDevice |= placement && placement == "gpu";
    needsHost |= (placement && placement == "cpu") ||
                 getPurity(stage.op) != Purity::Portable;
  }
  return needsDevice && needsHost;
}

/// Finds the plane in which all windows lie.
static bool findPlane(Stencil &stencil) {
  ArrayRef<int64_t> shape;
  SmallVector<WindowAccessAttr> all;
  for (Stencil::Stage &stage : stencil.stages)
    for (WindowAccessAttr window : getWindows(stencil, stage.op)) {
      if (!shape.empty() && shape != stage.op.getLanes())
        return false;
      shape = stage.op.getLanes();
      all.push_back(window);
    }
  if (all.empty())
    return false;
  auto isFlat = [&](size_t axis) {
    return llvm::all_of(
        all, [&](WindowAccessAttr one) { return getRadius(one, axis) == 0; });
  };
  auto wraps = [](WindowAccessAttr one) {
    return one.getBorder() == Border::Wrap;
  };
  size_t axis = shape.size() - 1;
  if (axis > 0 && isFlat(axis) && shape[axis] <= kMaxDepth)
    stencil.depth = shape[axis--];
  stencil.lanes = llvm::product_of(shape);
  stencil.columnAxis = axis;
  stencil.plane = {axis > 0 ? shape[axis - 1] : 1, shape[axis]};
  stencil.wraps = wraps(all.front());
  if ((axis == 2 && !isFlat(0)) ||
      llvm::any_of(all, wraps) != llvm::all_of(all, wraps))
    return false;

  for (auto &[op, radius] : stencil.stages) {
    if (op.getNumLanes() != stencil.lanes)
      return false;
    for (WindowAccessAttr window : getWindows(stencil, op))
      radius = {std::max(radius[0], axis > 0 ? getRadius(window, axis - 1) : 0),
                std::max(radius[1], getRadius(window, axis))};
    stencil.radius[0] += radius[0];
    stencil.radius[1] += radius[1];
  }
  return llvm::all_of(stencil.fields, [&](Value field) {
    int64_t size = getSignalType(field).getSize();
    return size > 0 && size % stencil.lanes == 0;
  });
}

/// The part of a tile that is still right after some rounds.
static Extents getCore(const Stencil &stencil, int64_t rounds) {
  return {stencil.tile[0] - 2 * rounds * stencil.radius[0],
          stencil.tile[1] - 2 * rounds * stencil.radius[1]};
}

/// Weighs the trips through memory that more rounds save against their margins.
static bool chooseTile(Stencil &stencil, CostModel &costs) {
  auto getBytes = [&](Value field) {
    return getSignalType(field).getTokenBytes() / stencil.lanes;
  };
  int64_t bytes = 0, alignment = plan::kVectorBytes;
  for (Value field : stencil.fields) {
    bytes += getBytes(field);
    alignment = std::max(
        alignment, getElementAlignment(getSignalType(field).getElementType()));
  }
  // Each field's tile is a variable of its own, with padding up to the next.
  auto getPaddedBytes = [&](int64_t points) {
    int64_t sum = 0;
    for (Value field : stencil.fields)
      sum += alignment *
             llvm::divideCeilSigned(points * stencil.depth * getBytes(field),
                                    alignment);
    return sum;
  };
  int64_t points =
      std::min(kTileBytes / bytes, kMaxTile[0] * kMaxTile[1]) / stencil.depth;
  while (getPaddedBytes(points) > kTileBytes)
    --points;
  int64_t columns =
      stencil.radius[0] > 0 ? kMaxTile[1] / stencil.depth : points;
  if (points == 0 || points < columns)
    return false;
  stencil.tile = {points / columns, columns};
  if (stencil.tile[0] > stencil.plane[0] || stencil.tile[1] > stencil.plane[1])
    return false;

  double memory = 0, work = 0;
  for (Value result : stencil.loop.getOutputs())
    memory += 2 * kByteCost * double(getBytes(result));
  for (Stencil::Stage &stage : stencil.stages)
    work += costs.get(stage.op.getRegion()).work + kStageCost;
  double best = kMaxTimeRatio * std::max(memory, work);
  int64_t limit = std::min(kMaxRounds, stencil.loop.getCountAttr().getInt());
  for (int64_t rounds = 2; rounds <= limit; ++rounds) {
    auto [rows, width] = getCore(stencil, rounds);
    if (rows < 1 || width < 1)
      break;
    double time = (memory / double(rounds) + work) *
                  double(stencil.tile[0] * columns) / double(rows * width);
    if (time < best) {
      best = time;
      stencil.rounds = rounds;
    }
  }
  return stencil.rounds > 1;
}

std::optional<Stencil> Stencil::match(IterateOp op, CostModel &costs) {
  Stencil stencil;
  stencil.loop = op;
  if (op.getStop() || op->hasAttr(kBlockAttrName) ||
      op->hasAttr(kMemoryAttrName) ||
      !op.getRegion().getArgument(0).use_empty() ||
      getPurity(op) == Purity::Effects || !findStages(stencil) ||
      isTorn(stencil) || !findPlane(stencil) || !chooseTile(stencil, costs))
    return std::nullopt;
  return stencil;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

namespace {

/// A lane is a tile.
class SweepNode : public Node {
public:
  SweepNode(Graph &graph, Origin origin, const Stencil &stencil,
            ArrayRef<MapNode *> maps, ArrayRef<Signal *> inputs,
            int64_t rounds);
  Refs evaluate(ItemBuilder &item, const Site &site) override;

  Stencil stencil;
  SmallVector<MapNode *> maps;
  SmallVector<Signal *> inputs;
  int64_t rounds;
  /// The tiles of a plane.
  Extents grid;
};

/// Builds the rounds of one tile.
class TileBuilder {
public:
  TileBuilder(ItemBuilder &item, SweepNode &node, const Index &lane);
  void build();

private:
  /// A lane of the loop's body.
  struct Point {
    /// Within the tile.
    Index row, column, depth;
    Index lane;
  };
  /// The memory that holds each field.
  using Homes = DenseMap<Value, Value>;

  void buildRounds();
  void forPoints(const Extents &margin, Extents patch,
                 function_ref<void(const Point &)> body);
  void runStage(size_t number, const Homes &homes, const Point &point,
                ValueRange results);
  void runLastStage(const Homes &homes, const Point &point);
  void copyNeighbour(Value home, Point point, ArrayRef<Index> offsets,
                     Border border, Value target);
  Value getPiece(Value home, const Point &point);
  Value findHome(Value field, const Homes &homes);
  int64_t getCount(const Signal &signal) const {
    return signal.getSize() / stencil.lanes;
  }

  ItemBuilder &item;
  SweepNode &node;
  Stencil &stencil;
  int64_t numPoints;
  /// The tile's plane, and the row and column there of its first point.
  Index plane;
  std::array<Index, 2> corner;
  /// Memory for a tile of each field, which fields of one type exchange.
  SmallVector<std::pair<Type, Value>> pool;
  /// Whether the tile may reach beyond the plane.
  bool atEdge = false;
};

} // namespace

SweepNode::SweepNode(Graph &graph, Origin sweepOrigin, const Stencil &matched,
                     ArrayRef<MapNode *> maps, ArrayRef<Signal *> inputs,
                     int64_t rounds)
    : Node(Kind::Compute, std::move(sweepOrigin)), stencil(matched), maps(maps),
      inputs(inputs), rounds(rounds) {
  Extents core = getCore(stencil, rounds);
  lanes = stencil.lanes / stencil.depth;
  for (size_t axis : {0, 1}) {
    grid[axis] = llvm::divideCeilSigned(stencil.plane[axis], core[axis]);
    lanes = lanes / stencil.plane[axis] * grid[axis];
  }
  team.size = kTeamSize;
  team.rounds = rounds;
  fusible = false;
  for (MapNode *map : maps)
    cost += map->cost;
  cost.work *=
      double(rounds * stencil.tile[0] * stencil.tile[1] * stencil.depth);
  for (Value result : stencil.loop.getOutputs())
    graph.addSignal(getSignalType(result), this);
}

Refs SweepNode::evaluate(ItemBuilder &item, const Site &site) {
  item.nodes.insert_range(llvm::reverse(maps));
  TileBuilder(item, *this, site.lane).build();
  return {};
}

TileBuilder::TileBuilder(ItemBuilder &item, SweepNode &node, const Index &lane)
    : item(item), node(node), stencil(node.stencil),
      numPoints(stencil.tile[0] * stencil.tile[1] * stencil.depth) {
  SmallVector<Index> place =
      item.getCoordinates(lane, {node.lanes / node.grid[0] / node.grid[1],
                                 node.grid[0], node.grid[1]});
  plane = place[0];
  for (size_t axis : {0, 1})
    corner[axis] = place[axis + 1] * getCore(stencil, node.rounds)[axis] -
                   node.rounds * stencil.radius[axis];
  for (Value field : stencil.fields) {
    Signal like{getSignalType(field)};
    pool.emplace_back(field.getType(),
                      item.share(like, numPoints * getCount(like)));
  }
}

void TileBuilder::build() {
  Value isInside = item.isLess(0, 1);
  for (size_t axis : {0, 1})
    isInside = item.both(
        isInside, item.isBelow(item.getValue(corner[axis]),
                               stencil.plane[axis] - stencil.tile[axis] + 1));
  item.ifThen(
      isInside, [&] { buildRounds(); },
      [&] {
        llvm::SaveAndRestore seldom(item.frequency, 0.0);
        atEdge = true;
        buildRounds();
      });
}

Value TileBuilder::findHome(Value field, const Homes &homes) {
  return llvm::find_if(pool,
                       [&](const std::pair<Type, Value> &memory) {
                         return memory.first == field.getType() &&
                                !llvm::is_contained(homes.values(),
                                                    memory.second);
                       })
      ->second;
}

Value TileBuilder::getPiece(Value home, const Point &point) {
  int64_t count = cast<plan::RefType>(home.getType()).getSize() / numPoints;
  Index place = (point.row * stencil.tile[1] + point.column) * stencil.depth;
  return item.slice(home, (place + point.depth) * count, count);
}

/// Spreads over the points that lie `margin` or more from the tile's sides.
/// Those beyond the plane are left out, unless they are to stand for the points
/// at its other end.
void TileBuilder::forPoints(const Extents &margin, Extents patch,
                            function_ref<void(const Point &)> body) {
  Extents box = {stencil.tile[0] - 2 * margin[0],
                 (stencil.tile[1] - 2 * margin[1]) * stencil.depth};
  bool isCore = margin[0] == node.rounds * stencil.radius[0] &&
                margin[1] == node.rounds * stencil.radius[1];
  item.spread({box, patch, !atEdge}, [&](const Index &row, const Index &step) {
    // Inside the plane, nothing needs the column and the depth apart.
    ItemBuilder::Division column{0, step};
    if (atEdge)
      column = item.divide(step, stencil.depth);
    Point point{row + margin[0], column.quotient + margin[1], column.remainder,
                plane};
    Value exists = item.isLess(0, 1);
    for (size_t axis : {0, 1}) {
      Index place = corner[axis] + (axis == 0 ? point.row : point.column);
      if (atEdge && stencil.wraps && !isCore)
        place = item.divide(place, stencil.plane[axis]).remainder;
      else if (atEdge)
        exists = item.both(
            exists, item.isBelow(item.getValue(place), stencil.plane[axis]));
      point.lane = point.lane * stencil.plane[axis] + place;
    }
    point.lane = point.lane * stencil.depth + point.depth;
    item.ifThen(exists, [&] { body(point); });
  });
}

/// No border leads further from a point than the offset itself, so the lane
/// that it names is in the tile.
void TileBuilder::copyNeighbour(Value home, Point point,
                                ArrayRef<Index> offsets, Border border,
                                Value target) {
  Value inside = item.isLess(0, 1);
  for (size_t axis : {0, 1}) {
    if (stencil.columnAxis + axis == 0)
      continue;
    const Index &offset = offsets[stencil.columnAxis + axis - 1];
    Index &place = axis == 0 ? point.row : point.column;
    place = place + offset;
    if (!atEdge || stencil.wraps || offset == 0)
      continue;
    Index global = corner[axis] + place;
    if (border == Border::Zero)
      inside = item.both(
          inside, item.isBelow(item.getValue(global), stencil.plane[axis]));
    else
      place =
          applyBorder(item, global, stencil.plane[axis], border) - corner[axis];
  }
  item.ifThen(
      inside, [&] { item.copy(getPiece(home, point), target); },
      [&] { item.zero(target); });
}

void TileBuilder::runStage(size_t number, const Homes &homes,
                           const Point &point, ValueRange results) {
  ParallelMapOp op = stencil.stages[number].op;
  MapNode &map = *node.maps[number];
  auto getArgument = [&](size_t input) {
    Value home = homes.lookup(op.getInputs()[input]);
    if (!home)
      return map.readInput(item, {0, point.lane}, input);
    auto window = dyn_cast<WindowAccessAttr>(op.getAccesses()[input]);
    if (!window)
      return getPiece(home, point);
    return map.readWindow(item, input, [&](ArrayRef<Index> at, Value target) {
      copyNeighbour(home, point, at, window.getBorder(), target);
    });
  };
  item.call(op.getRegion(),
            llvm::map_to_vector(llvm::seq<size_t>(op.getInputs().size()),
                                getArgument),
            results);
}

/// The last stage of all writes no tile, but the sweep's results.
void TileBuilder::runLastStage(const Homes &homes, const Point &point) {
  Refs results;
  for (Signal *output : node.maps.back()->outputs)
    results.push_back(item.allocate(*output, getCount(*output)));
  runStage(node.maps.size() - 1, homes, point, results);
  Operation *end = stencil.loop.getRegion().front().getTerminator();
  for (auto [field, output] :
       llvm::zip_equal(end->getOperands(), node.outputs)) {
    Value home = homes.lookup(field);
    Value piece = home ? getPiece(home, point)
                       : results[cast<OpResult>(field).getResultNumber()];
    int64_t count = getCount(*output);
    item.copy(piece, item.getResult(*output, point.lane * count, count));
  }
}

void TileBuilder::buildRounds() {
  Block &body = stencil.loop.getRegion().front();
  ArrayRef<int64_t> feeds = stencil.loop.getFeeds();
  // A warp's accesses to a buffer coalesce only if its patches are narrow.
  Extents strip = {stencil.tile[0] > 1 ? kPatch[0] : 1, 1};
  Extents patch = {strip[0], stencil.depth == 1 ? kPatch[1] : 1};
  Extents margin = {0, 0};
  Homes homes;
  for (int64_t input : feeds) {
    Value field = body.getArgument(input + 1), home = findHome(field, homes);
    homes[field] = home;
  }
  forPoints(margin, strip, [&](const Point &point) {
    for (int64_t input : feeds) {
      int64_t count = getCount(*node.inputs[input]);
      Value piece =
          item.read(*node.inputs[input], {0, point.lane * count, count});
      item.copy(piece, getPiece(homes.at(body.getArgument(input + 1)), point));
    }
  });

  for (int64_t round = 1;; ++round) {
    for (size_t number = 0; number < stencil.stages.size(); ++number) {
      Stencil::Stage &stage = stencil.stages[number];
      margin = {margin[0] + stage.radius[0], margin[1] + stage.radius[1]};
      if (round == node.rounds && number + 1 == stencil.stages.size())
        return forPoints(margin, strip,
                         [&](const Point &at) { runLastStage(homes, at); });
      for (Value field : stage.op.getResults()) {
        Value home = findHome(field, homes);
        homes[field] = home;
      }
      forPoints(margin, patch, [&](const Point &point) {
        Refs results;
        for (Value field : stage.op.getResults())
          results.push_back(getPiece(homes.at(field), point));
        runStage(number, homes, point, results);
      });
    }
    Homes next;
    for (auto [field, input] :
         llvm::zip_equal(body.getTerminator()->getOperands(), feeds))
      next[body.getArgument(input + 1)] = homes.at(field);
    homes = next;
  }
}

Node &planner::appendSweep(Graph &graph, const Node::Origin &origin,
                           const Stencil &stencil, ArrayRef<MapNode *> maps,
                           ArrayRef<Signal *> inputs, int64_t rounds) {
  return graph.append<SweepNode>(origin, stencil, maps, inputs, rounds);
}
