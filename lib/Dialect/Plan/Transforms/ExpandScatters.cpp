//===- ExpandScatters.cpp - Scatters become parallel stages ---------------===//
//
// An exact update gives the same result in any order, so each target cuts it as
// it likes. Any other scatter has the grouping that docs/numbers.md states: a
// set of bins for each run of values, and a tree that merges the sets.
//
//===----------------------------------------------------------------------===//

#include "Folds.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Runtime/Machine.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;
using llvm::divideCeilSigned;

/// The values of a run, which is part of the grouping. Short runs give more
/// threads something to do, but their sets take memory and have to be merged.
static int64_t getRun(int64_t bins) {
  int64_t ample = divideCeilSigned(bins, 16) * kMinScatterRun;
  return std::min(ample, divideCeilSigned(bins, 256) * 1024);
}

namespace {
/// What a lane takes, as in the attributes of the same names.
struct Lane {
  int64_t run, workgroup = 0, batch = 1, parts = 1;
  bool direct = false, isSorted = false;
};

class Expander : FoldReplacer {
public:
  Expander(ScatterOp op, int64_t threads)
      : FoldReplacer(op), op(op), threads(threads),
        bins(op.getNumBins().getUsual()),
        count(getSize(op.getValues()).getUsual()),
        bytes(getBytes(op.getValues(), 1)),
        mayShare(!Tuning(op).asksFor("global")) {}

  Value addUpdates();
  Value addSets();

private:
  std::optional<Lane> chooseOwnBinsOnDevice();
  std::optional<Lane> chooseOwnBinsOnHost();
  Lane chooseOrderedTile(int64_t run);
  ScatterOp addScatter(TypeRange results, Value base, const Lane &lane);
  Value addInPlace(const Lane &lane);
  SmallVector<Type> getTypesOfSets(int64_t sets);

  ScatterOp op;
  /// Only an exact update may have dynamic `bins` or a dynamic `count`.
  int64_t threads, bins, count, bytes;
  bool mayShare;
};
} // namespace

ScatterOp Expander::addScatter(TypeRange results, Value base,
                               const Lane &lane) {
  int64_t workgroup =
      lane.workgroup ? Tuning(op).getWorkgroup(lane.workgroup) : 0;
  Value order;
  if (lane.isSorted) {
    int64_t stretches = divideCeilSigned(count, lane.run) *
                        divideCeilSigned(lane.run, SortOp::kStretch);
    Type type = SignalType::get(stretches * SortOp::getPitch(lane.parts),
                                b.getI16Type());
    order = create<SortOp>(type, op.getIndices(), lane.run, bins, lane.parts,
                           workgroup);
  }
  return create<ScatterOp>(
      results, op.getIndices(), op.getValues(), base, order, lane.run,
      /*associative=*/false, workgroup, lane.batch, lane.parts, lane.direct);
}

/// Tiles that update a copy of the base.
Value Expander::addInPlace(const Lane &lane) {
  Type type = op.getBase().getType();
  return addScatter(type, create<ExtractOp>(type, op.getBase()), lane)
      .getResult(0);
}

//===----------------------------------------------------------------------===//
// Exact updates
//===----------------------------------------------------------------------===//

std::optional<Lane> Expander::chooseOwnBinsOnDevice() {
  // Each part reads all the values again, though mostly from the cache.
  constexpr int64_t kMaxParts = 6;
  // A tile clears its bins and hands them in, which so many values outweigh.
  constexpr int64_t kValuesPerBin = 8;
  // Too few tiles lose to direct updates, unless those would often collide.
  constexpr int64_t kMinTiles = 64, kMaxCrowdedBins = 1024;
  constexpr int64_t kMinRun = 4096, kMaxThreads = 1024;
  int64_t parts = divideCeilSigned(bins, forsydeGpu.sharedBytes / bytes);
  int64_t run = std::max(kValuesPerBin * bins,
                         count * parts / (4 * forsydeGpu.busyWorkgroups));
  run = divideCeilSigned(run, kMinRun) * kMinRun;
  if (parts > kMaxParts ||
      (bins > kMaxCrowdedBins && count * parts < kMinTiles * run))
    return std::nullopt;
  // Few workgroups with that much memory fit a multiprocessor.
  return Lane{run, run > kMinRun ? std::min(4 * threads, kMaxThreads) : threads,
              /*batch=*/1, parts};
}

std::optional<Lane> Expander::chooseOwnBinsOnHost() {
  constexpr int64_t kValuesPerBin = 4, kMinTiles = 4, kMaxTiles = 64;
  constexpr int64_t kMinRun = 16384, kMaxBytes = 16 << 20;
  // Handing in a bin costs as much as many values, so long runs are better as
  // long as they leave a tile for each thread.
  constexpr int64_t kAmpleValuesPerBin = 128, kAmpleTiles = 16;
  int64_t run =
      std::max({kValuesPerBin * bins, count / kMaxTiles,
                std::min(kAmpleValuesPerBin * bins, count / kAmpleTiles)});
  if (bins * bytes > kMaxBytes || (run > kMinRun && count < kMinTiles * run))
    return std::nullopt;
  return Lane{divideCeilSigned(run, kMinRun) * kMinRun, threads};
}

Value Expander::addUpdates() {
  constexpr int64_t kUpdatesPerThread = 16;
  std::optional<Lane> own;
  if (op.getNumBins().isConstant() && (mayShare || !isOnDevice(op)))
    own = isOnDevice(op) ? chooseOwnBinsOnDevice() : chooseOwnBinsOnHost();
  return addInPlace(own.value_or(Lane{kUpdatesPerThread * threads, threads,
                                      /*batch=*/1, /*parts=*/1,
                                      /*direct=*/true}));
}

//===----------------------------------------------------------------------===//
// Functions that need their order
//===----------------------------------------------------------------------===//

/// A batch of runs if enough sets fit shared memory, and else a part of one.
Lane Expander::chooseOrderedTile(int64_t run) {
  constexpr int64_t kMinBatch = 8, kMinPart = 128;
  int64_t runs = divideCeilSigned(count, run);
  // A set has a mark for each bin. Beside it lie at least four values on their
  // way in, with a gap and their keys.
  int64_t setBytes = (bins + 1) * (bytes + 1), stagedBytes = 5 * (bytes + 4);
  int64_t batch = std::min(forsydeGpu.sharedBytes * 2 / 3 / setBytes,
                           forsydeGpu.sharedBytes / 4 / stagedBytes);
  if (runs > 1 && batch >= kMinBatch) {
    int64_t spread =
        std::max(forsydeGpu.warpSize, runs / forsydeGpu.busyWorkgroups);
    return {run, threads, std::min({batch, threads, runs, spread})};
  }
  // Each part reads all the values of its run, unless they are sorted first.
  // That pays for itself from a few parts on, if the runs are long.
  constexpr int64_t kMinSortedParts = 4, kMinSortedRun = 8 * SortOp::kStretch;
  int64_t parts =
      std::min(2 * forsydeGpu.busyWorkgroups / runs, bins / kMinPart);
  bool isSorted = parts >= kMinSortedParts && run >= kMinSortedRun;
  if (isSorted)
    parts = std::min({4 * parts, bins / kMinPart, run / SortOp::kStretch});
  return {run,
          threads,
          /*batch=*/1,
          std::clamp<int64_t>(parts, 1, SortOp::kMaxParts),
          /*direct=*/false,
          isSorted};
}

SmallVector<Type> Expander::getTypesOfSets(int64_t sets) {
  return {getTypeOfSize(op.getBase(), sets * bins),
          SignalType::get(sets * bins, b.getI8Type())};
}

Value Expander::addSets() {
  bool hasTiles = isOnDevice(op) && mayShare;
  int64_t run = getRun(bins);
  // The owners of bins keep the order of a single run too.
  if (!op.getAssociative() || count <= run)
    return hasTiles ? addInPlace(chooseOrderedTile(count)) : Value();

  int64_t sets = divideCeilSigned(count, run);
  Operation *level = addScatter(getTypesOfSets(sets), Value(),
                                hasTiles ? chooseOrderedTile(run) : Lane{run});
  while (sets > kRun) {
    sets = divideCeilSigned(sets, kRun);
    level = create<MergeOp>(getTypesOfSets(sets), Value(), level->getResult(0),
                            level->getResult(1), bins, kRun);
  }
  return create<MergeOp>(op.getBase().getType(), op.getBase(),
                         level->getResult(0), level->getResult(1))
      .getResult(0);
}

FailureOr<Value> plan::expandScatter(ScatterOp op, const CostModel &costs,
                                     int64_t threads) {
  Extent count = getSize(op.getValues());
  if (!op.getBase() || (count.isConstant() && count <= kMaxSerialValues))
    return Value();
  Expander expander(op, threads);
  if (costs.getUpdate(op.getRegion()))
    return expander.addUpdates();
  if (!isDynamic(op))
    return expander.addSets();
  if (!op.getAssociative())
    return Value();
  return emitError(op.getLoc())
         << "process '" << op.getId() << "' has " << count << " values and "
         << op.getNumBins() << " bins, but the grouping of an associative "
         << "scatter needs constants; fix those sizes, or remove 'associative'";
}
