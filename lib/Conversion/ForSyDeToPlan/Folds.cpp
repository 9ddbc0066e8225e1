//===- Folds.cpp - Nodes for reduceSY, prefixSY and scatterSY -------------===//

#include "Folds.h"
#include "Tuning.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::planner;

/// A group of small elements fills a GPU thread's widest access.
constexpr int64_t kGroupBytes = 16;
constexpr double kMaxShortCode = 32;
/// A tile of a scatter has this many values, or `kValuesPerBin` for each bin
/// if that is more. The latter bounds the memory for the tiles' own bins.
constexpr int64_t kScatterTile = 1024;
constexpr int64_t kValuesPerBin = 4;
/// With more bins, such tiles are too few, and atomic updates seldom collide.
constexpr int64_t kMaxPrivateBins = 1024;

FoldNode::FoldNode(const Fold &fold, int64_t numLanes, int64_t steps)
    : Node(Kind::Compute, fold.origin), region(*fold.function.region) {
  lanes = numLanes;
  cost = {fold.function.cost.work * double(steps), fold.function.cost.code};
  purity = fold.function.purity;
}

void FoldNode::accumulate(ItemBuilder &item, Value total, Value value) {
  Value result = item.allocate(getOutput(), 1);
  item.call(region, {total, value}, result);
  item.copy(result, total);
}

Value FoldNode::startFrom(ItemBuilder &item, Value element) {
  Value total = item.allocate(getOutput(), 1);
  item.copy(element, total);
  return total;
}

bool FoldNode::isShort() const { return cost.code <= kMaxShortCode; }

/// A team's groups are straight-line code, so that their accesses can be
/// joined.
void FoldNode::forLaterSteps(ItemBuilder &item, const Index &count,
                             IndexBuilder::LoopBody body) {
  if (team.size == 1 || !isShort() || !count.isConstant() ||
      count.getConstant() > kGroupBytes)
    return item.forRange(1, count, body);
  for (int64_t step = 1; step < count.getConstant(); ++step)
    body(step);
}

Value FoldNode::foldRun(ItemBuilder &item, const Index &count, Element source) {
  Value total = startFrom(item, source(0));
  forLaterSteps(item, count, [&](const Index &step) {
    accumulate(item, total, source(step));
  });
  return total;
}

void FoldNode::scanRun(ItemBuilder &item, const Scan &scan) {
  Value first = startFrom(item, scan.source(0));
  Value total = startFrom(item, first), earlier = startFrom(item, first);
  item.ifLess(0, scan.position, [&] {
    item.copy(scan.before(), earlier);
    item.copy(earlier, total);
    accumulate(item, total, first);
  });
  item.copy(scan.inclusive ? total : earlier, scan.target(0));
  forLaterSteps(item, scan.count, [&](const Index &step) {
    item.copy(total, earlier);
    accumulate(item, total, scan.source(step));
    item.copy(scan.inclusive ? total : earlier, scan.target(step));
  });
}

Refs FoldNode::finish(ItemBuilder &item, const Site &site, Value total) {
  Refs results = item.getResults(*this, site);
  item.copy(total, results.front());
  return results;
}

namespace {

/// The left fold of each run.
class ReduceNode : public FoldNode {
public:
  ReduceNode(Graph &graph, const Fold &fold, Signal &source, Runs runs)
      : FoldNode(fold, source.getSize() / runs.length * runs.getPerRow(),
                 runs.size),
        source(source), runs(runs) {
    graph.addSignal(source.getTypeOfSize(lanes), this);
  }

  Refs evaluate(ItemBuilder &item, const Site &site) override {
    Runs::Run run = runs.get(item, site.lane);
    auto read = [&](const Index &step) {
      return item.read(source, {site.back, run.start + step, 1});
    };
    return finish(item, site, foldRun(item, run.count, read));
  }

private:
  Signal &source;
  Runs runs;
};

/// The left scan of each run. It goes on from the run's element of `before`,
/// which rows of several runs need.
class PrefixNode : public FoldNode {
public:
  PrefixNode(Graph &graph, const Fold &fold, Signal &source, Runs runs,
             Signal *before, bool inclusive)
      : FoldNode(fold, source.getSize() / runs.length * runs.getPerRow(),
                 runs.size),
        source(source), runs(runs), before(before), inclusive(inclusive) {
    graph.addSignal(source.type, this);
    fusible = false;
  }

  Refs evaluate(ItemBuilder &item, const Site &site) override {
    Runs::Run run = runs.get(item, site.lane);
    auto read = [&](const Index &step) {
      return item.read(source, {0, run.start + step, 1});
    };
    Value result =
        item.getResult(getOutput(), run.start, runs.size, !runs.isRagged());
    scanRun(item,
            {run.count, read,
             [&](const Index &step) { return item.slice(result, step, 1); },
             before ? item.divide(site.lane, runs.getPerRow()).remainder : 0,
             [&] { return item.read(*before, {0, site.lane, 1}); }, inclusive});
    return {result};
  }

private:
  Signal &source;
  Runs runs;
  Signal *before;
  bool inclusive;
};

/// Scatters a run of values in order. With a `base`, one lane does the whole
/// job. Without, each lane has bins of its own and, as the function has no
/// known identity, a second output that marks those in use.
class ScatterNode : public FoldNode {
public:
  ScatterNode(Graph &graph, const Fold &fold, Signal *base, Signal &indices,
              Signal &values, int64_t bins, Runs runs)
      : FoldNode(fold, base ? 1 : runs.getPerRow(), runs.size), base(base),
        indices(indices), values(values), bins(bins), runs(runs) {
    graph.addSignal(values.getTypeOfSize(lanes * bins), this);
    if (!base)
      graph.addSignal(
          SignalType::get(lanes * bins,
                          IntegerType::get(origin.loc.getContext(), 8)),
          this);
    fusible = false;
  }

  Refs evaluate(ItemBuilder &item, const Site &site) override {
    Refs results;
    for (Signal *output : outputs)
      results.push_back(
          item.getResult(*output, site.lane * bins, bins, /*filled=*/false));
    if (base)
      item.copy(item.read(*base, {0, 0, bins}), results.front());
    else
      item.zero(results.back());

    Runs::Run run = runs.get(item, site.lane);
    item.forRange(0, run.count, [&](const Index &step) {
      Value index = item.load(item.read(indices, {0, run.start + step, 1}));
      Value value = item.read(values, {0, run.start + step, 1});
      item.ifThen(item.isBelow(index, bins), [&] {
        add(item, results, item.getVariable(index, {0, bins - 1}), value);
      });
    });
    return results;
  }

private:
  void add(ItemBuilder &item, const Refs &results, const Index &bin,
           Value value) {
    Value total = item.slice(results.front(), bin, 1);
    if (base)
      return accumulate(item, total, value);
    Value used = item.slice(results.back(), bin, 1);
    item.ifThen(
        item.isBelow(item.load(used), 1),
        [&] {
          item.copy(value, total);
          item.store(1, used);
        },
        [&] { accumulate(item, total, value); });
  }

  Signal *base;
  Signal &indices, &values;
  int64_t bins;
  Runs runs;
};

/// Folds the tiles of a ScatterNode into the base, a bin a lane.
class MergeNode : public FoldNode {
public:
  MergeNode(Graph &graph, const Fold &fold, Signal &base, const Node &tiles)
      : FoldNode(fold, base.getSize(), tiles.lanes), base(base), tiles(tiles) {
    graph.addSignal(base.type, this);
  }

  Refs evaluate(ItemBuilder &item, const Site &site) override {
    Value total = startFrom(item, item.read(base, {site.back, site.lane, 1}));
    item.forRange(0, tiles.lanes, [&](const Index &tile) {
      Span bin{site.back, tile * lanes + site.lane, 1};
      Value used = item.load(item.read(*tiles.outputs.back(), bin));
      item.ifThen(item.isLess(0, item.getVariable(used, {0, 1})), [&] {
        accumulate(item, total, item.read(tiles.getOutput(), bin));
      });
    });
    return finish(item, site, total);
  }

private:
  Signal &base;
  const Node &tiles;
};

} // namespace

/// Groups of two would spend a third of a tile's memory on their totals. Beyond
/// the size of a scalar, a tile has no room for groups at all.
static int64_t getGroup(const Signal &rows) {
  int64_t bytes = rows.getBytes(1);
  return bytes > 8 ? 1 : std::max<int64_t>(kGroupBytes / bytes, 4);
}

/// The runs of a tree's lowest level, unless each is a single element.
static Runs getLowestRuns(const Tree &tree) {
  return {tree.length, tree.group > 1 ? tree.group : kRun};
}

static Signal &appendTotals(Graph &graph, const Fold &fold, const Tree &tree) {
  if (!fold.associative || tree.length <= kRun)
    return graph
        .append<ReduceNode>(fold, tree.rows, Runs{tree.length, tree.length})
        .getOutput();
  bool tiled = tree.suitsTiles(/*isPrefix=*/false) &&
               Tuning(fold.origin).allowsSharedMemory();
  Runs runs = tiled ? tree.getTiles() : getLowestRuns(tree);
  Signal &totals =
      tiled ? appendTileTotals(graph, fold, tree)
            : graph.append<ReduceNode>(fold, tree.rows, runs).getOutput();
  if (runs.getPerRow() == 1)
    return totals;
  return appendTotals(graph, fold, {totals, runs.getPerRow(), 1});
}

Signal &planner::appendReduce(Graph &graph, const Fold &fold, Signal &rows,
                              int64_t length) {
  return appendTotals(graph, fold, {rows, length, getGroup(rows)});
}

/// Goes up the tree and down again, with a node for each step.
static Signal &appendScan(Graph &graph, const Fold &fold, const Tree &tree,
                          bool inclusive) {
  Runs runs{tree.length, tree.length};
  Signal *before = nullptr;
  if (fold.associative && tree.length > kRun) {
    runs = getLowestRuns(tree);
    Signal &totals =
        graph.append<ReduceNode>(fold, tree.rows, runs).getOutput();
    before = &appendScan(graph, fold, {totals, runs.getPerRow(), 1},
                         /*inclusive=*/false);
  }
  return graph.append<PrefixNode>(fold, tree.rows, runs, before, inclusive)
      .getOutput();
}

Signal &planner::appendPrefix(Graph &graph, const Fold &fold, Signal &rows,
                              int64_t length) {
  if (rows.getSize() == 0)
    return rows;
  Tree tree{rows, length, getGroup(rows)};
  if (fold.associative && tree.suitsTiles(/*isPrefix=*/true) &&
      Tuning(fold.origin).allowsSharedMemory())
    return appendTilePrefix(graph, fold, tree);
  return appendScan(graph, fold, tree, /*inclusive=*/true);
}

Signal &planner::appendScatter(Graph &graph, const Fold &fold, Signal &base,
                               Signal &indices, Signal &values) {
  int64_t bins = base.getSize(), count = values.getSize();
  if (bins == 0 || count == 0)
    return base;
  if (fold.update && bins > kMaxPrivateBins && count > kScatterTile)
    return appendUpdates(graph, fold, *fold.update, base, indices, values);
  int64_t tile = std::max(kScatterTile, kValuesPerBin * bins);
  if (!fold.associative || count <= tile)
    return graph
        .append<ScatterNode>(fold, &base, indices, values, bins,
                             Runs{count, count})
        .getOutput();
  Node &tiles = graph.append<ScatterNode>(fold, nullptr, indices, values, bins,
                                          Runs{count, tile});
  return graph.append<MergeNode>(fold, base, tiles).getOutput();
}
