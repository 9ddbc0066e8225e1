//===- MergeKernels.cpp - Several kernels for each slab of rows -----------===//
//
// Where each row of a result needs only the same row of earlier results, the
// kernels can take turns on a few rows, which then stay in the fast memory:
//
//   forall i:                          forall slabs, from row o on:
//     m[i] = max(x[i])                   forall i, j: s[i - o][j] = x[i][j]
//   forall i, j:                         forall i: t[i - o] = max(s[i - o])
//     y[i][j] = f(x[i][j], m[i])         forall i, j:
//                                          y[i][j] = f(s[i - o][j], t[i - o])
//
// A row may be one of a token, a tile of a fold or a whole tick. Nothing is
// computed twice, and a result that is needed later stays in its buffer. This
// file chooses the kernels, their cut and the size of a slab.
//
// Rows of a dynamic size get the room that they usually need. The old kernels
// then stay, for the sizes at which a row is longer.
//
//===----------------------------------------------------------------------===//

#include "Slabs/SlabBuilder.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Machine.h"
#include <map>

namespace forsyde::plan {
#define GEN_PASS_DEF_MERGEKERNELS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The work of a row in a slab of `rows`. With `width`, it counts the idle part
/// of a member's last warp or vector too.
static double getWork(const Slab &slab, int64_t rows = 1, int64_t width = 1) {
  double work = 0;
  for (Slab::Member member : slab.members) {
    int64_t items = rows * member.share;
    if (!member.kernel.isTiled())
      items = int64_t(llvm::alignTo(items, width));
    work += member.work * double(items) / double(rows);
  }
  return work;
}

/// The bytes of a slab's arrays, or of its part of a buffer if that is larger.
static int64_t getSize(const Slab &slab, const SlabMemory &memory,
                       int64_t rows) {
  double widest = 1;
  for (BufferOp buffer : llvm::make_first_range(slab.uses))
    widest = std::max(widest, slab.getRowBytes(buffer));
  return std::max(memory.getBytes(rows), int64_t(widest * double(rows)));
}

static int64_t getWidth(const Slab &slab) {
  return slab.isOnDevice() ? forsydeGpu.warpSize : forsydeCpu.vectorLanes;
}

namespace {
struct Choice {
  Slab slab;
  int64_t rows;
  double saving;
};
using Step = std::pair<LaunchOp, KernelOp>;

struct MergeKernels : plan::impl::MergeKernelsBase<MergeKernels> {
  using Base::Base;

  void runOnOperation() override;

  int64_t chooseRows(const Slab &slab, const SlabMemory &memory) const;
  int64_t chooseThreads(const Slab &slab, const SlabMemory &memory,
                        int64_t rows) const;
  double estimateSaving(const Slab &slab, int64_t rows) const;
  std::optional<Choice> grow(Slab slab, ArrayRef<Step> steps) const;
  std::optional<Choice> choose(LaunchOp first, const SymbolTable &symbols,
                               const TileChain::Users &users,
                               const CostModel &costs) const;
  LaunchOp merge(const Choice &choice, SymbolTable &symbols);
};
} // namespace

/// Small slabs let many run at once, so that some load while others compute. A
/// slab grows beyond that only if its threads would idle, or to share the rows
/// that a window reads. A power of two keeps its start aligned.
int64_t MergeKernels::chooseRows(const Slab &slab,
                                 const SlabMemory &memory) const {
  auto fits = [&](int64_t rows, int64_t bytes) {
    return getSize(slab, memory, rows) <= bytes;
  };
  bool readsNeighbours = llvm::any_of(slab.members, [](Slab::Member member) {
    return hasWindow(member.kernel);
  });
  constexpr double kMinGain = 1.125;

  int64_t rows = 1, all = slab.cut.getNumRows().getUsual(),
          width = getWidth(slab);
  while (
      ((all == 1 && !slab.isDynamic()) || rows < all) &&
      fits(2 * rows, slab.getCapacity()) &&
      (fits(2 * rows, slabBytes) || (readsNeighbours && slab.isOnDevice()) ||
       getWork(slab, rows, width) > kMinGain * getWork(slab, 2 * rows, width)))
    rows *= 2;
  return rows;
}

/// A thread should have enough items to make up for starting each loop. Idle
/// threads hold as many registers as busy ones, so a slab that is mostly a few
/// large items gets no more threads than those.
int64_t MergeKernels::chooseThreads(const Slab &slab, const SlabMemory &memory,
                                    int64_t rows) const {
  constexpr double kLargeWork = 512, kMost = 0.75;
  double large = 0;
  int64_t threads = 0;
  for (Slab::Member member : slab.members) {
    if (member.work > kLargeWork && !member.kernel.isTiled()) {
      large += member.work * double(member.share);
      threads = std::max(threads, rows * member.share);
    }
  }
  if (large < kMost * getWork(slab)) {
    threads = int64_t(llvm::bit_floor<uint64_t>(
        getSize(slab, memory, rows) / std::max<int64_t>(threadBytes, 1)));
    // A thread that takes several ticks of a history shares their loads.
    constexpr int64_t kTicks = 4;
    for (Slab::Member member : slab.members)
      if (slab.cut.getNumRows() == 1 && rows >= kTicks &&
          hasWindow(member.kernel))
        threads = std::min(threads, rows / kTicks * member.share);
  }
  return std::clamp<int64_t>(
      int64_t(llvm::alignTo(threads, forsydeGpu.warpSize)), forsydeGpu.warpSize,
      workgroup);
}

/// The work saved on each tick, less the share that `maxTimeRatio` demands. So
/// a positive result is worth it.
double MergeKernels::estimateSaving(const Slab &slab, int64_t rows) const {
  double apart = getWork(slab), together = getWork(slab, rows, getWidth(slab));
  bool needsFirst = false;
  for (const auto &[buffer, use] : slab.uses) {
    double bytes = slab.getRowBytes(buffer);
    auto trips = double(use.arguments.size());
    apart += double(byteWork) * bytes * trips;
    // A row that has no array is still found again in the cache.
    if (use.keepsToRows && bytes <= double(slab.getCapacity()) && trips > 1) {
      trips = use.isInner ? 0 : 1;
      needsFirst |= use.firstPhase == 0;
    }
    together += double(byteWork) * bytes * trips;
  }
  // `plan-tile` sees to kernels that work lane by lane.
  if (!needsFirst || slab.members.back().phase == 0)
    return 0;
  return (apart * maxTimeRatio - together) *
         double(slab.cut.getNumRows().getUsual());
}

/// Adds as many of the steps to an empty slab as save the most.
std::optional<Choice> MergeKernels::grow(Slab slab,
                                         ArrayRef<Step> steps) const {
  std::optional<Choice> best;
  for (auto [launch, kernel] : steps) {
    if (!slab.tryToAdd(launch)) {
      if (slab.members.empty() || !slab.isIndependent(kernel))
        break;
      continue;
    }
    SlabMemory memory(slab);
    if (memory.getBytes(1) > slab.getCapacity())
      break;
    int64_t rows = chooseRows(slab, memory);
    if (double saving = estimateSaving(slab, rows);
        saving > (best ? best->saving : 0))
      best = {slab, rows, saving};
  }
  return best;
}

/// Finds the best slab that starts with a launch.
std::optional<Choice> MergeKernels::choose(LaunchOp first,
                                           const SymbolTable &symbols,
                                           const TileChain::Users &users,
                                           const CostModel &costs) const {
  SmallVector<Step> steps;
  for (LaunchOp launch = first; launch && int64_t(steps.size()) < maxKernels;
       launch = dyn_cast_if_present<LaunchOp>(launch->getNextNode()))
    steps.emplace_back(launch, symbols.lookup<KernelOp>(launch.getKernel()));
  if (steps.size() < 2 || !Slab::admits(steps.front().second, costs))
    return std::nullopt;
  std::multimap<int64_t, Cut, std::greater<>> cuts = {{1, Cut()}};
  for (KernelOp kernel : llvm::make_second_range(steps))
    for (Cut cut : suggestCuts(kernel))
      if (cut.getNumRows() != 1 &&
          !llvm::is_contained(llvm::make_second_range(cuts), cut))
        cuts.emplace(cut.getNumRows().getUsual(), cut);

  // Finer rows give more slabs, so coarser ones have to save clearly more. But
  // only a cut into ticks lets several small tokens share a slab.
  constexpr double kMargin = 1.125;
  std::optional<Choice> best;
  for (auto [count, cut] : cuts) {
    std::optional<Choice> choice =
        grow(Slab(cut, symbols, users, costs), steps);
    if (choice && (!best || choice->saving >
                                best->saving * (count == 1 && choice->rows > 1
                                                    ? 1 / kMargin
                                                    : kMargin)))
      best = choice;
  }
  return best;
}

/// Returns the launch of the new kernel.
LaunchOp MergeKernels::merge(const Choice &choice, SymbolTable &symbols) {
  const auto &[slab, rows, saving] = choice;
  SlabMemory memory(slab);
  KernelOp kernel = buildSlabKernel(slab, memory, rows);
  if (kernel.getDevice())
    kernel.setWorkgroup(chooseThreads(slab, memory, rows));
  numMerged += slab.members.size() - 1;
  if (Extent fits = slab.getCondition(); fits != 1) {
    for (Slab::Member member : slab.members)
      member.kernel.setOnlyIf(1 - fits);
    kernel.setOnlyIf(fits);
    kernel.setLabel(kernel.getDisplayName());
    LaunchOp last = slab.members.back().launch;
    OpBuilder b(last->getContext());
    b.setInsertionPointAfter(last);
    auto launch = cast<LaunchOp>(b.clone(*last));
    launch.setKernel(symbols.insert(kernel));
    return launch;
  }
  for (Slab::Member member : slab.members)
    symbols.erase(member.kernel);
  symbols.insert(kernel);
  for (Slab::Member member : llvm::drop_end(slab.members))
    member.launch.erase();
  return slab.members.back().launch;
}

void MergeKernels::runOnOperation() {
  ModuleOp module = getOperation();
  if (failed(checkWorkgroup(module, workgroup)))
    return signalPassFailure();
  llvm::for_each(module.getOps<KernelOp>(), exposeRows);
  SymbolTable symbols(module);
  CostModel costs(module);
  for (ProgramOp program : module.getOps<ProgramOp>()) {
    TileChain::Users users = TileChain::countUsers(program, symbols);
    program->walk([&](Block *steps) {
      for (Operation *step = steps->empty() ? nullptr : &steps->front(); step;
           step = step->getNextNode())
        if (auto launch = dyn_cast<LaunchOp>(step))
          if (std::optional<Choice> choice =
                  choose(launch, symbols, users, costs))
            step = merge(*choice, symbols);
    });
  }
  eraseUnusedBuffers(module);
}
