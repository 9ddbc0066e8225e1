//===- ExpandFolds.cpp - Associative folds become trees of stages ---------===//

#include "Folds.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Machine.h"
#include "llvm/ADT/TypeSwitch.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_EXPANDFOLDS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The rows that keep the threads of a CPU busy if each is taken in order.
constexpr int64_t kManyRows = 4096;
/// The rows whose steps fill the pipelines of a CPU's thread.
constexpr int64_t kHostRows = 4;
/// Larger elements leave no room for a tile of rows that are taken in order.
constexpr int64_t kMaxOrderedBytes = 64;

/// Leaves of two would spend a third of a tile's memory on their totals. Beyond
/// the size of a scalar, a tile has no room for leaves at all.
static int64_t getLeaf(Value rows) {
  int64_t bytes = getBytes(rows, 1);
  return bytes > 8 ? 1 : std::max<int64_t>(kLeafBytes / bytes, 4);
}

namespace {
/// Rows whose lowest level has runs of `leaf` elements.
struct Tree : Rows {
  /// The length of the lowest runs, unless each is a single element.
  int64_t getLowestRun() const { return leaf > 1 ? leaf : kRun; }
  int64_t countLeaves(int64_t run) const {
    return llvm::divideCeilSigned(std::min<int64_t>(run, length), leaf);
  }

  int64_t leaf;
};

/// What a lane of a stage takes, as in the attributes of the same names.
struct Lane {
  Extent run;
  int64_t workgroup = 0, batch = 1, leaf = 0;
};

/// Builds the stages that replace a reduce or a scan.
class Expander : FoldReplacer {
public:
  Expander(Stage fold, const CostModel &costs,
           const ExpandFoldsOptions &options)
      : FoldReplacer(fold), options(options), isDevice(isOnDevice(fold)),
        isExact(costs.getUpdate(fold->getRegion(0))) {}

  /// Returns null for a fold that had better stay as it is.
  Value expand(const Rows &rows, bool isAssociative);

private:
  std::optional<Lane> chooseTile(const Tree &tree, bool isScan);
  std::optional<Lane> chooseOrderedTile(const Rows &rows);
  Lane chooseLane(const Tree &tree, bool isScan);
  Tree addLevel(const Rows &rows, const Lane &lane);
  Value addTotals(const Tree &tree);
  Value addScan(const Rows &rows, const Lane &lane, Value earlier = {},
                bool exclusive = false, Type slots = {});
  Value addPrefix(const Tree &tree, bool exclusive);

  const ExpandFoldsOptions &options;
  bool isDevice, isExact;
};
} // namespace

//===----------------------------------------------------------------------===//
// The choice of tiles
//===----------------------------------------------------------------------===//

/// Some of `count` rows, at most `limit`. A divisor spares the last tile code
/// of its own, and whole multiples of `grain` keep accesses aligned.
static int64_t chooseBatch(int64_t count, int64_t limit, int64_t grain = 1) {
  if (count <= limit || limit < grain)
    return std::clamp<int64_t>(limit, 1, count);
  limit -= limit % grain;
  for (int64_t batch = limit; 2 * batch > limit; batch -= grain)
    if (count % batch == 0)
      return batch;
  return limit;
}

std::optional<Lane> Expander::chooseTile(const Tree &tree, bool isScan) {
  // A scan keeps the elements too, and the smaller levels add up to a fifth.
  int64_t bytes = getBytes(tree.signal, 1);
  if (tree.length.getUsual() <= kRun || Tuning(fold).asksFor("global") ||
      (isScan ? 2 : 1) * kTileLeaves * bytes * 6 > forsydeGpu.sharedBytes * 5)
    return std::nullopt;
  Lane tile{tree.leaf * kTileLeaves,
            Tuning(fold).getWorkgroup(isScan ? options.scanWorkgroup
                                             : options.workgroup)};

  int64_t busy = options.workgroup * tree.leaf;
  // A batch has to know which of its rows exist.
  if (!getSize(tree.signal).isConstant() &&
      (tree.inner != 1 || 4 * tree.length.getUsual() < busy))
    return std::nullopt;
  if (tree.inner != 1) { // Wide accesses count for more than a third level of
                         // the tree, except on
    // the small upper levels, where that may save a launch.
    int64_t warp = forsydeGpu.warpSize;
    int64_t narrowest = tree.leaf > 1 ? warp : warp / 4;
    if (!isDevice ||
        tree.countLeaves(tile.run) * std::min<int64_t>(tree.inner, narrowest) >
            kTileLeaves)
      tile.run = tree.leaf * kRun;
    tile.leaf = tree.leaf;
    tile.workgroup = Tuning(fold).getWorkgroup(options.workgroup);
    int64_t limit = isDevice
                        ? kTileLeaves / tree.countLeaves(tile.run)
                        : forsydeCpu.cacheBytes / 2 /
                              (bytes * (isScan ? int64_t(tile.run) : kRun));
    tile.batch = chooseBatch(tree.inner, limit, warp);
    return tile;
  }

  if (!getSize(tree.signal).isConstant() || tree.length >= busy) {
    // No grouping shows in an exact result, so a tile may suit the cache.
    if (isScan && isExact && !isDevice)
      tile.run = forsydeCpu.cacheBytes / 2 / bytes;
    return tile;
  }
  // A CPU's thread reduces a short row well by itself.
  if (2 * getSize(tree.signal) < busy || !(isDevice || isScan))
    return std::nullopt;
  tile.batch =
      chooseBatch(tree.getCount(), kTileLeaves / tree.countLeaves(tile.run));
  return tile;
}

/// Tiles for rows that are taken in order, where a thread a row would be slow.
std::optional<Lane> Expander::chooseOrderedTile(const Rows &rows) {
  int64_t bytes = getBytes(rows.signal, 1);
  if (!getSize(rows.signal).isConstant() || rows.length <= kRun ||
      bytes > kMaxOrderedBytes || Tuning(fold).asksFor("global"))
    return std::nullopt;
  // `plan-promote` stages shorter rows whole, and a CPU takes a row of an exact
  // fold in vectors.
  if (rows.inner == 1 &&
      (rows.length * bytes <= kMaxPieceBytes ||
       rows.getCount() < forsydeGpu.warpSize || (isExact && !isDevice)))
    return std::nullopt;
  // A CPU overlaps the steps of a few rows. It streams best through many
  // columns, but needs tiles for its threads.
  int64_t limit = forsydeGpu.warpSize;
  if (!isDevice)
    limit = rows.inner == 1
                ? kHostRows
                : std::clamp<int64_t>(rows.getCount() / 16, 64, 1024);
  return Lane{rows.length, Tuning(fold).getWorkgroup(options.workgroup),
              chooseBatch(rows.inner == 1 ? rows.getCount() : rows.inner, limit,
                          forsydeGpu.warpSize),
              rows.length};
}

/// A tile if there is one, or else one run of the lowest level. How many levels
/// a dynamic row has is not known, so there a lane takes all that are left.
Lane Expander::chooseLane(const Tree &tree, bool isScan) {
  if (std::optional<Lane> tile = chooseTile(tree, isScan))
    return *tile;
  if (!tree.length.isConstant())
    return {tree.length, /*workgroup=*/0, /*batch=*/1, tree.getLowestRun()};
  return {tree.length <= kRun ? tree.length : Extent(tree.getLowestRun())};
}

//===----------------------------------------------------------------------===//
// The stages
//===----------------------------------------------------------------------===//

/// Folds each run, and returns the tree above.
Tree Expander::addLevel(const Rows &rows, const Lane &lane) {
  Extent runs = ceilDiv(rows.length, lane.run);
  auto op = create<ReduceOp>(getTypeOfSize(rows.signal, rows.getCount() * runs),
                             rows.signal, rows.length, lane.run,
                             /*associative=*/false, lane.workgroup, rows.inner,
                             lane.batch, lane.leaf);
  return {{op.getResult(0), runs, rows.inner}, 1};
}

Value Expander::addTotals(const Tree &tree) {
  Tree above = addLevel(tree, chooseLane(tree, /*isScan=*/false));
  return above.length == 1 ? above.signal : addTotals(above);
}

Value Expander::addScan(const Rows &rows, const Lane &lane, Value earlier,
                        bool exclusive, Type slots) {
  SmallVector<Type> types = {rows.signal.getType()};
  if (slots)
    types.push_back(slots);
  return create<ScanOp>(types, rows.signal, earlier, rows.length, lane.run,
                        /*associative=*/false, lane.workgroup, exclusive,
                        rows.inner, lane.batch, lane.leaf)
      .getResult(0);
}

Value Expander::addPrefix(const Tree &tree, bool exclusive) {
  Lane lane = chooseLane(tree, /*isScan=*/true);
  if (ceilDiv(tree.length, lane.run) == 1)
    return addScan(tree, lane, {}, exclusive);
  // The slots of a tile of columns would be about as large as the tile. So
  // those go up the tree and down again, with a stage for each step, as do
  // dynamic rows.
  if (!lane.workgroup || tree.inner != 1 || !tree.length.isConstant())
    return addScan(tree, lane,
                   addPrefix(addLevel(tree, lane), /*exclusive=*/true),
                   exclusive);
  Slots slots(tree.signal, ceilDiv(tree.length, lane.run));
  auto type = SignalType::get(tree.getCount() * slots.perRow * slots.words,
                              b.getI64Type());
  Value zeros = create<ExtractOp>(
      type, create<SplatOp>(type, getTokenAttr(type)).getOutput());
  return addScan(tree, lane, zeros, exclusive, type);
}

Value Expander::expand(const Rows &rows, bool isAssociative) {
  bool isScan = isa<ScanOp>(fold);
  // Going in order saves a scan of columns its second reading.
  bool prefersOrder = isScan && isExact && !isDevice && rows.inner != 1 &&
                      rows.getCount().getUsual() >= kManyRows;
  if (!isAssociative || prefersOrder)
    if (std::optional<Lane> tile = chooseOrderedTile(rows))
      return isScan ? addScan(rows, *tile) : addLevel(rows, *tile).signal;
  if (!isAssociative)
    return {};
  Tree tree{rows, getLeaf(rows.signal)};
  return isScan ? addPrefix(tree, /*exclusive=*/false) : addTotals(tree);
}

namespace {
struct ExpandFolds : plan::impl::ExpandFoldsBase<ExpandFolds> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(checkWorkgroup(getOperation(), workgroup)) ||
        failed(checkWorkgroup(getOperation(), scanWorkgroup)))
      return signalPassFailure();
    CostModel costs(getOperation());
    SmallVector<Stage> folds;
    getOperation().walk([&](Stage fold) {
      if (isa<ReduceOp, ScanOp, ScatterOp>(fold) && !hasEffects(fold) &&
          getWorkgroup(fold) == 0 && getSize(fold->getOperand(0)) != 0)
        folds.push_back(fold);
    });
    for (Stage fold : folds) {
      FailureOr<Value> result = expand(fold, costs);
      if (failed(result))
        return signalPassFailure();
      if (!*result)
        continue;
      fold->getResult(0).replaceAllUsesWith(*result);
      fold.erase();
      ++numExpanded;
    }
  }

  FailureOr<Value> expand(Stage fold, const CostModel &costs) {
    ExpandFoldsOptions options = {workgroup, scanWorkgroup};
    return TypeSwitch<Operation *, FailureOr<Value>>(fold)
        .Case([&](ScatterOp op) { return expandScatter(op, costs, workgroup); })
        .Case<ReduceOp, ScanOp>([&](auto op) -> Value {
          // Such a stage is a step of a tree already.
          if (ceilDiv(op.getLength(), op.getRun()) != 1 || op.getLeaf() ||
              op->hasAttr("exclusive"))
            return {};
          absorbTransposition(fold, costs);
          return Expander(fold, costs, options)
              .expand(Rows::get(op), op.getAssociative());
        })
        .DefaultUnreachable("not a fold");
  }
};
} // namespace
