//===- TileChoice.cpp - The tile and the patch for a nest -----------------===//

#include "TileChoice.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Launches.h"
#include "forsyde/Runtime/Machine.h"
#include <cmath>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

constexpr int64_t kWordBytes = 4;
/// The most that a CPU's thread gathers. Its last cache still serves that.
static const int64_t kMaxHostBytes = 16 * forsydeCpu.cacheBytes;

SmallVector<scf::ForOp> plan::getInnermostLoops(Operation *op) {
  SmallVector<scf::ForOp> loops;
  op->walk([&](scf::ForOp loop) {
    if (loop->hasAttr(kLockstepAttrName) &&
        (loops.empty() || !loop->isAncestor(loops.back())))
      loops.push_back(loop);
  });
  return loops;
}

TileChoice::TileChoice(ForallOp root, const CostModel &costs,
                       const TileNestsOptions &options)
    : root(root), kernel(root->getParentOfType<KernelOp>()),
      isDevice(kernel.getDevice()), lanes(kernel.getNumLanes()), costs(costs),
      options(options),
      work(std::max(costs.getWork(root.getMainBlock()), 1.0)) {
  hasOpenLoop = costs.hasOpenLoop(root);
  for (scf::ForOp loop : getInnermostLoops(root))
    tripWork = std::max(tripWork, costs.getWork(*loop.getBody()));
  // The variables of an outer loop mostly repeat those of the inner ones.
  root.walk([&](CallOp call) {
    int64_t bytes = 0;
    for (Value variable : call.getOutputs())
      bytes += std::max<int64_t>(getRefType(variable).getBytes(), kWordBytes);
    if (call->getParentOp()->hasAttr(kLockstepAttrName))
      variableBytes = std::max(variableBytes, bytes);
  });
}

bool TileChoice::canJam(int64_t items) const {
  return items == 1 ||
         (items * variableBytes <= options.maxPatchBytes &&
          double(items) * tripWork * 4 <= double(options.maxUnrolledCode) &&
          !hasOpenLoop);
}

/// Stretches of four trips keep the loads of a patch aligned. A few items have
/// little to share, and so get less code.
int64_t TileChoice::getUnrolledTrips(scf::ForOp loop, int64_t items) const {
  constexpr int64_t kMaxTrips = 32;
  int64_t count = std::clamp<int64_t>(
      int64_t(double(options.maxUnrolledCode) /
              (std::max(tripWork, 2.0) * double(std::max<int64_t>(items, 4)))),
      1, kMaxTrips);
  // An array among the variables stays in registers only if no loop is left.
  bool mayWalkArray =
      variableBytes >= std::min(getTrips(loop), kMaxTrips) * kWordBytes &&
      double(getTrips(loop) * items) * tripWork <=
          double(options.maxUnrolledCode);
  if (count >= getTrips(loop) || mayWalkArray)
    return getTrips(loop);
  return count < 4 ? count : count - (count % 4);
}

//===----------------------------------------------------------------------===//
// Panels
//===----------------------------------------------------------------------===//

NestTile TileChoice::makeCut(int64_t rows, int64_t columns, int64_t height,
                             int64_t width, int64_t threads) const {
  NestTile cut{{}, SmallVector<int64_t>(extents.size(), 1), threads};
  cut.tile.assign(extents.size(), 1);
  cut.tile.back() = columns;
  cut.patch.back() = width;
  if (hasRows()) {
    cut.tile.end()[-2] = rows;
    cut.patch.end()[-2] = height;
  }
  return cut;
}

void TileChoice::findPanels(size_t tileRank) {
  extents.assign(root.getShape().take_front(tileRank));
  if (tileRank > 1)
    extents.back() = root.getStride(tileRank - 2);
  whole = Panel::findAll(root.getMainBlock(), tileRank, /*isSliced=*/false);
  // An item's loads could not be left out for the threads that have no item.
  bool maySlice = isDevice && root.getGeneral().getOps<LoadOp>().empty();
  sliced = Panel::findAll(root.getMainBlock(), tileRank, maySlice);
}

/// Whether not even the least tile has room for the panel.
bool TileChoice::isOversized(const Panel &panel) const {
  NestTile least = makeCut(1, forsydeGpu.warpSize, 1, 1, isDevice);
  least.slice = 1;
  if (!isDevice)
    return panel.getBytes(least) > kMaxHostBytes;
  // In place, the loads of a transposed panel would not coalesce.
  return 4 * panel.getBytes(least) >
         (panel.isTransposed() ? 3 : 1) * forsydeGpu.sharedBytes;
}

bool TileChoice::isWorthGathering(const Panel &panel) const {
  size_t row = extents.size() - 1;
  if (!(spansTicks || row == 0 || canGather(lanes, panel.readsHistory())) ||
      isOversized(panel))
    return false;
  Value source = panel.getPlainSource();
  if (!source)
    return true;
  // A CPU gathers what it then reads in vectors, and for several rows.
  if (!isDevice)
    return row > 1 && panel.follows(row) && !panel.follows(row - 1);
  // A table stays where it is, so that it may become a constant.
  return llvm::any_of(llvm::seq(extents.size()),
                      [&](size_t axis) { return panel.follows(axis); });
}

int64_t TileChoice::getBytes(const NestTile &cut) const {
  int64_t bytes = 0;
  for (const Panel &panel : getPanels(cut))
    if (isGathered(panel))
      bytes += panel.getBytes(cut);
  return bytes;
}

//===----------------------------------------------------------------------===//
// Estimates
//===----------------------------------------------------------------------===//

/// The work of an item's share of the loads in the loops. A patch loads an
/// element once for all the trips that are unrolled.
double TileChoice::countLoads(const NestTile &cut) const {
  int64_t items = llvm::product_of(cut.patch);
  double total = 0;
  for (const Panel &panel : getPanels(cut)) {
    for (OperandOp operand : panel.operands) {
      auto inner = dyn_cast<scf::ForOp>(operand->getParentOp());
      if (!inner)
        continue;
      int64_t unrolled = getUnrolledTrips(inner, items);
      // A word that all threads read is served faster.
      double loads =
          double(llvm::divideCeilSigned(panel.getElementBytes(), kWordBytes)) *
          (panel.follows(extents.size() - 1) ? 2 : 1) / double(unrolled);
      for (auto loop = inner; loop; loop = loop->getParentOfType<scf::ForOp>())
        loads *= double(getTrips(loop));
      for (auto [axis, index] :
           llvm::zip_equal(panel.axes, panel.getPlace(operand))) {
        int64_t stride = std::abs(index.getFactor(inner.getInductionVar()));
        int64_t reads = stride == 0 ? 1 : unrolled;
        int64_t span = (stride * (unrolled - 1)) + 1;
        for (auto [factor, count] : llvm::zip_equal(axis.factors, cut.patch)) {
          reads *= factor == 0 ? 1 : count;
          span += factor * (count - 1);
        }
        loads *= double(std::min(reads, span));
      }
      total += loads;
    }
  }
  return total / double(items);
}

/// The work of an item's share of gathering the panels.
double TileChoice::countGathering(const NestTile &cut) const {
  // What each thread spends on the bounds of a panel, and at its barrier.
  constexpr int64_t kStartWork = 100;
  double total = 0;
  for (const Panel &panel : getPanels(cut)) {
    if (!isGathered(panel))
      continue;
    double element =
        double(options.gatherWork) +
        costs.getWork(*OperandOp(panel.operands.front()).getBody());
    total +=
        ((double(llvm::product_of(panel.getBox(cut))) * element) +
         double(kStartWork * cut.threads)) *
        (panel.loop
             ? double(llvm::divideCeilSigned(getTrips(panel.loop), cut.slice))
             : 1);
  }
  return total / cut.tile.getNumItems();
}

/// The tiles of a launch, which has enough ticks to outlast its start and
/// the wait for it.
double TileChoice::countTiles(const NestTile &cut) const {
  constexpr double kStreamItems = 1 << 24;
  if (extents.size() == 1)
    return kStreamItems / cut.tile.getNumItems();
  // A call of a model whose ticks share a matrix has thousands of them.
  double tiles =
      spansTicks
          ? std::ceil(kStreamItems / 4 / double(lanes * cut.tile.front()))
          : std::max((cut.threads != 0
                          ? (forsydeGpu.launchTime + forsydeGpu.waitTime) * 2 *
                                forsydeGpu.workRate
                          : forsydeCpu.wakeTime * forsydeCpu.vectorWorkRate) /
                         (work * double(lanes)),
                     1.0);
  for (size_t axis = 1; axis < extents.size(); ++axis)
    tiles *= double(llvm::divideCeilSigned(extents[axis], cut.tile[axis]));
  return tiles;
}

void TileChoice::consider(const NestTile &cut, double time) {
  if (!best || time < bestTime)
    std::tie(best, bestTime) = std::pair(cut, time);
}

//===----------------------------------------------------------------------===//
// The search
//===----------------------------------------------------------------------===//

void TileChoice::tryOnDevice(NestTile cut) {
  // Several workgroups should fit a multiprocessor, to fill each other's waits.
  int64_t budget = std::min(forsydeGpu.sharedBytes,
                            (forsydeGpu.warpSize + cut.threads) * 256);
  if (getBytes(cut) > budget) {
    cut.slice = int64_t(llvm::bit_floor<uint64_t>(budget));
    while (cut.slice != 0 && getBytes(cut) > budget)
      cut.slice /= 2;
  }
  if (getBytes(cut) > forsydeGpu.sharedBytes)
    return;
  double tiles = countTiles(cut);
  auto getIdle = [&](double threads) {
    return std::max({1.0, double(forsydeGpu.busyThreads) / (tiles * threads),
                     double(forsydeGpu.busyWorkgroups) / (2 * tiles)});
  };
  // All threads gather, even if there are fewer patches.
  double patches = cut.tile.getNumItems() / double(llvm::product_of(cut.patch));
  double time = (((work + countLoads(cut)) * getIdle(patches)) +
                 (countGathering(cut) * getIdle(double(cut.threads)))) *
                cut.tile.getNumItems() * tiles;
  // Registers and shared memory cost occupancy.
  time *= 1 + (double(llvm::product_of(cut.patch) * variableBytes) / 4096) +
          (double(getBytes(cut)) / double(32 * forsydeGpu.sharedBytes));
  // The items of a patch that is not whole share nothing, and get nothing from
  // a slice. Sliced tiles overlap instead, if the array has room for one.
  double slowdown = cut.slice != 0 ? 32 : 8;
  for (size_t axis = 1; axis < extents.size(); ++axis)
    if (cut.slice == 0 || cut.tile[axis] > extents[axis])
      time *= 1 + (slowdown * double(extents[axis] % cut.patch[axis]) /
                   double(extents[axis]));
  // A tile that no slices bring within the budget is a last resort.
  consider(cut, getBytes(cut) > budget ? 1000 * time : time);
}

void TileChoice::searchDevice() {
  constexpr int64_t kHeights[] = {1, 2, 3, 4, 6, 8, 12, 16};
  // A thread's loads are free of bank conflicts if they lie an odd number of
  // vectors from the next thread's.
  int64_t vector = forsydeGpu.vectorBytes / kWordBytes;
  for (const Panel &panel : sliced)
    if (panel.follows(extents.size() - 1))
      vector = std::clamp<int64_t>(
          forsydeGpu.vectorBytes / panel.getElementBytes(), 1, vector);
  SmallVector<int64_t> sizes;
  for (int64_t threads = forsydeGpu.warpSize;
       threads <= std::max(options.maxWorkgroup, forsydeGpu.warpSize);
       threads *= 2)
    sizes.push_back(Tuning(kernel).getWorkgroup(threads));
  for (int64_t threads : sizes)
    for (int64_t width : {int64_t{1}, vector, 3 * vector})
      for (int64_t height :
           ArrayRef(kHeights).take_front(hasRows() ? std::size(kHeights) : 1))
        for (int64_t across = hasRows() ? forsydeGpu.warpSize : threads;
             across > 0 && canJam(width * height);
             across = hasRows() || width == 1 ? across / 2 : 0)
          // Rows that are much shorter than a warp's would not coalesce.
          if (across * width >= 32 || across * width >= extents.back())
            tryOnDevice(makeCut(threads / across * height, across * width,
                                height, width, threads));
}

/// The vectoriser takes the items of a row, and a patch adds rows to those.
void TileChoice::searchHost() {
  constexpr double kBusyTiles = 32;
  // A vector register of a CPU holds the variables of 16 items.
  constexpr int64_t kRowItems = 16;
  int64_t height = hasRows() ? std::min<int64_t>(4, extents.end()[-2]) : 1;
  while (height > 1 && !canJam(height * kRowItems))
    height /= 2;
  for (int64_t columns = 32; columns <= 8192; columns *= 2) {
    for (int64_t rows = height; rows <= (hasRows() ? 1024 : 1); rows *= 2) {
      NestTile cut = makeCut(rows, columns, height, 1, /*threads=*/0);
      int64_t bytes = getBytes(cut);
      if (bytes > kMaxHostBytes ||
          (extents.size() > 1 &&
           columns >= 2 * std::max<int64_t>(extents.back(), 32)) ||
          (hasRows() && rows >= 2 * extents.end()[-2]))
        continue;
      // A short row has too few vectors to hide the latency of their sums.
      consider(cut,
               (work + countGathering(cut)) *
                   std::max(kBusyTiles / countTiles(cut), 1.0) *
                   (1 + (kRowItems / double(std::min<int64_t>(columns, 256)))) *
                   (1 + (2 * double(bytes) / double(kMaxHostBytes))));
    }
  }
}

std::optional<NestTile> TileChoice::choose() {
  size_t rank = root.getShape().size(), flat = rank;
  while (flat > 1 && root.getStride(flat - 2) <= kMaxWholeItems)
    --flat;
  // The items that read a stream follow each other as its tokens do.
  root.walk([&](OperandOp operand) { flat = operand.isStream() ? 1 : flat; });
  findPanels(flat);
  // Short last axes stay whole only if the panels run through them too.
  if (flat > 1 && flat < rank &&
      llvm::any_of(sliced, [&](const Panel &one) { return isOversized(one); }))
    findPanels(rank);
  // A table with a row for each lane is a matrix that multiplies each token, so
  // the ticks form the other axis of a product.
  spansTicks = isDevice && extents.size() == 2 &&
               llvm::any_of(sliced, [](const Panel &panel) {
                 return panel.follows(1) && !panel.follows(0);
               });
  // What is read in place still counts for its loads.
  for (const Panel &panel : sliced)
    if (isWorthGathering(panel))
      gathered.insert_range(panel.operands);
  if (gathered.empty())
    return std::nullopt;
  if (isDevice)
    searchDevice();
  else
    searchHost();
  return best;
}
