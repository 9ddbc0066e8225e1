//===- GroupItems.cpp - Several items for one thread ----------------------===//

#include "IndexBuilder.h"
#include "Replicate.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Machine.h"
#include <numeric>

namespace forsyde::plan {
#define GEN_PASS_DEF_GROUPITEMS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

using Group = SmallVector<int64_t>;

/// The work of an item. If that is much, it may still be little in a group,
/// where the producers under a window run about four times for each item.
static int64_t getWorkInGroup(ForallOp forall, const CostModel &costs,
                              const GroupItemsOptions &options) {
  constexpr int64_t kCallsInGroup = 4;
  double work = costs.getWork(forall.getMainBlock());
  if (work > double(options.maxItemWork) && forall.isRoot() &&
      forall.getLastEdgeAxis() > 1) {
    double own = work;
    DenseMap<Attribute, int64_t> counts;
    for (auto call : forall.getMainBlock().getOps<plan::CallOp>())
      if (++counts[call.getCalleeAttr()] > kCallsInGroup)
        own -= costs.getWork(call) + double(call.getNumOperands());
    work = std::max(own, work / kCallsInGroup);
  }
  return std::max<int64_t>(std::llround(work), 1);
}

namespace {
class Chooser {
public:
  Chooser(ForallOp forall, const CostModel &costs,
          const GroupItemsOptions &options)
      : forall(forall), kernel(forall->getParentOfType<KernelOp>()),
        options(options), footprints(forall.getMainBlock()),
        work(getWorkInGroup(forall, costs, options)),
        hasOpenLoop(costs.hasOpenLoop(forall)) {}

  /// Also sets the hints of the kernel and of the loop that go with the group.
  Group choose();

private:
  bool canUnroll(int64_t copies) const {
    return work <= options.maxItemWork && copies * work <= options.maxGroupWork;
  }
  int64_t chooseWidth(int64_t limit);
  Group chooseForRoot();
  Group chooseForTile();
  int64_t chooseTicksOnDevice();
  int64_t chooseTicksSideBySide();
  int64_t chooseTicksOnHost();

  ForallOp forall;
  KernelOp kernel;
  const GroupItemsOptions &options;
  Footprints footprints;
  int64_t work;
  bool hasOpenLoop;
};
} // namespace

/// Doubles the items of a thread until all its accesses are whole vectors, or
/// until its pieces or its code would grow too large.
int64_t Chooser::chooseWidth(int64_t limit) {
  constexpr int64_t kMaxRegisterBytes = 512;
  // Ignore the buffers that a thread cannot move in vectors anyway: those with
  // large pieces, and those whose ticks lie at odd distances from the items'.
  Block &block = forall.getMainBlock();
  auto movable = llvm::filter_to_vector(footprints, [&](const Footprint &one) {
    std::optional<Layout> layout = Layout::get(block, one.base);
    Extent drift = one.base.getFactor(block.getArgument(0)) -
                   (one.step * forall.getStride(0));
    return !one.buffer.getDefiningOp<SharedOp>() &&
           (!forall.isRoot() || drift.getConstantTerm() % 2 == 0) &&
           ((layout && !layout->isTransposed()) ||
            one.getBytes(one.step) <= kMaxThreadBytes);
  });
  auto isWide = [&](int64_t items) {
    return llvm::all_of(movable, [&](const Footprint &one) {
      return one.getBytes(items * one.step) % forsydeGpu.vectorBytes == 0;
    });
  };
  auto fits = [&](int64_t items) {
    int64_t bytes = 0;
    for (const Footprint &one : movable) {
      if (one.getBytes(items * one.step) > kMaxThreadBytes)
        return false;
      for (const Footprint::Span &span : one.merge(items))
        bytes += one.getBytes(span.end - span.begin);
    }
    return items <= limit && bytes <= kMaxRegisterBytes && canUnroll(items);
  };
  int64_t items = 1;
  while (!footprints.hasScatteredWrites && !isWide(items) && fits(2 * items))
    items *= 2;
  return items;
}

/// A thread of a large stencil takes its items in several rows, since those
/// read much the same and may compute the same from it.
Group Chooser::chooseForRoot() {
  int64_t width = chooseWidth(forsydeGpu.vectorBytes);
  int64_t warp = forsydeGpu.warpSize * width;
  size_t row = forall.getLastEdgeAxis();
  auto getMargins = [&](size_t axis) {
    return forall.getBefore(axis) + forall.getAfter(axis);
  };
  if (row > 0 && forall.getStride(row).getUsual() >= warp)
    ++row;
  int64_t rows = 1;
  auto fits = [&](int64_t count) {
    // The rows that make no whole group are slower, so they must be few. What
    // the rows share shrinks their code, which may thus exceed the usual bound.
    return count <= options.maxRows && !footprints.hasScatteredWrites &&
           8 * count <=
               forall.getShape()[row - 1].getUsual() - getMargins(row - 1) &&
           ((forall.getShape()[row] - getMargins(row)) * forall.getStride(row))
                   .getUsual() >= warp &&
           kernel.getNumLanes().getUsual() / (count * width) >=
               options.minThreads &&
           canUnroll(count * width / 2);
  };
  while (row > 1 && getMargins(row - 1) > 0 && fits(2 * rows))
    rows *= 2;
  if (rows > 1) {
    kernel.setMaxWorkgroup(128);
  } else {
    // Items that straddle rows need their own coordinates.
    row = chooseRowAxis(forall, [&](Extent length) {
      return !length.isMultipleOf(width) && length.getUsual() >= 4 * warp;
    });
  }
  Group group(row + 1, 1);
  group[row] = width;
  if (rows > 1)
    group[row - 1] = rows;
  return group;
}

/// A thread of a stencil takes a patch of the tile. In shared memory, that has
/// an odd width, so that a warp uses all the banks. A warp's accesses to a
/// buffer coalesce only if its patches are narrow, or whole vectors of a row.
Group Chooser::chooseForTile() {
  ArrayRef<int64_t> box = *forall.getBox();
  size_t row = box.size() - 1;
  int64_t items = llvm::product_of(box), threads = kernel.getWorkgroup();
  Group group(box.size(), 1);
  if (forall.getLastEdgeAxis() > row)
    return group;
  bool isStencil = llvm::any_of(footprints, [](const Footprint &one) {
    SmallVector<Footprint::Span> spans = one.merge();
    return spans.back().end - spans.front().begin > one.step;
  });
  if (isStencil) {
    if (row + 1 == forall.getShape().size() &&
        llvm::all_of(footprints, [](const Footprint &one) {
          return one.buffer.getDefiningOp<SharedOp>();
        }))
      group[row] = std::max<int64_t>(options.patchWidth, 1);
    else if (box[row] == forall.getShape()[row] && box[row] >= threads)
      group[row] = std::gcd(chooseWidth(box[row] / threads), box[row]);
    if (row > 0)
      group[row - 1] = std::clamp<int64_t>(options.patchRows, 1, box[row - 1]);
    // A slab has as many threads as its other loops can use.
    if (row == 1 && box[row] == forall.getShape()[row] && threads > 0)
      group[0] = std::clamp<int64_t>(items / (threads * group[1]), 1, group[0]);
    while (group[row - (row > 0)] > 1 && !canUnroll(llvm::product_of(group)))
      group[row - (row > 0)] /= 2;
  } else {
    group[row] = std::gcd(chooseWidth(items / threads), box[row]);
  }
  // Each row of a dynamic length needs registers for its address. Unrolled,
  // those pay only if loads from a buffer then overlap.
  bool hasManyAddresses =
      isStencil && !forall.getShape().back().isConstant() &&
      llvm::all_of(footprints, [](const Footprint &one) {
        return one.isWritten || one.buffer.getDefiningOp<SharedOp>();
      });
  // The threads that have no item should skip a small loop at once.
  forall.setUnroll(items >= threads && !hasManyAddresses &&
                   canUnroll(llvm::divideCeilSigned(items, threads)));
  return group;
}

/// A lane is a serial chain, so only loads for later ticks hide the latency of
/// memory. It takes as many ticks as those have room in its registers.
int64_t Chooser::chooseTicksOnDevice() {
  constexpr int64_t kMaxWords = 32;
  // A tick that stores much outlasts its loads, and its code is long.
  constexpr int64_t kMaxStoredBytes = 512;
  int64_t words = 0, storedBytes = 0;
  bool sharesSectors = false;
  for (const Footprint &one : footprints) {
    int64_t token =
        one.base.getFactor(forall.getMainBlock().getArgument(0)).getUsual();
    sharesSectors |= one.getBytes(token) % forsydeGpu.sectorBytes != 0;
    if (one.isWritten && token != 0)
      storedBytes += one.getBytes(one.step);
    if (one.isWritten || token == 0 || one.getBytes(one.step) > kMaxThreadBytes)
      continue;
    // Pieces that are whole ticks apart are loaded once.
    llvm::SmallDenseSet<int64_t> seen;
    for (const Footprint::Span &span : one.spans)
      if (seen.insert(llvm::mod(span.begin, token)).second)
        words += ceilDiv(one.getBytes(span.end - span.begin), 4);
  }
  int64_t ticks = 1;
  while (words != 0 && 2 * ticks * words <= kMaxWords &&
         2 * ticks * storedBytes <= kMaxStoredBytes && canUnroll(2 * ticks))
    ticks *= 2;

  // The threads of a warp have different segments, and so never keep in step.
  if (kernel.getSegments())
    return ticks;
  // Warps that meet within a sector each move all of it, unless they keep in
  // step. Only those of one workgroup can, so that grows if enough remain.
  for (int64_t threads : {256, 128})
    if (ticks > 1 && sharesSectors && kernel.getWorkgroup() == 0 &&
        kernel.getNumLanes().getUsual() >= forsydeGpu.busyWorkgroups * threads)
      kernel.setWorkgroup(threads);
  kernel.setInStep(ticks > 1 && sharesSectors && kernel.getWorkgroup() != 0 &&
                   forall.getLastEdgeAxis() == 0);
  return ticks;
}

/// Segments that run side by side read rows that lie far apart. A vector gets
/// its elements by transposing 16 bytes of each row, so a group fills those.
int64_t Chooser::chooseTicksSideBySide() {
  constexpr int64_t kRowBytes = 16, kMaxTicks = 8;
  int64_t ticks = 1;
  for (const Footprint &one : footprints) {
    int64_t token =
        one.base.getFactor(forall.getMainBlock().getArgument(0)).getUsual();
    int64_t needed =
        kRowBytes / std::gcd(int64_t(one.getBytes(token)), kRowBytes);
    if (needed <= kMaxTicks && canUnroll(needed * kernel.getNumLanes()))
      ticks = std::max(ticks, needed);
  }
  return forall.getLastEdgeAxis() == 0 ? ticks : 1;
}

/// A cheap lane keeps its state and its parameters in registers for a few
/// ticks. More would crowd the cache's sets when tokens are a power of two.
int64_t Chooser::chooseTicksOnHost() {
  constexpr int64_t kMaxWork = 128;
  // LLVM would spend minutes on the strided accesses of larger pieces.
  constexpr int64_t kMaxWords = 16;
  int64_t words = 0;
  for (const Footprint &one : footprints)
    if (one.base.getFactor(forall.getMainBlock().getArgument(0)) != 0)
      words += one.getBytes(one.step) / getRefType(one.buffer).getAlignment();
  return kernel.getNumLanes().getUsual() > 1 && words <= kMaxWords &&
                 work <= kMaxWork && !hasOpenLoop &&
                 chooseRowAxis(forall, [](Extent) { return true; }) <= 1 &&
                 forall.getLastEdgeAxis() == 0
             ? options.hostTicks
             : 1;
}

Group Chooser::choose() {
  // A root's patch of ticks does not survive in a tile.
  if (std::optional<ArrayRef<int64_t>> patch = forall.getPatch();
      patch && (forall.isRoot() || patch->front() == 1 ||
                (patch->size() == forall.getBox()->size() &&
                 forall.getBox()->front() % patch->front() == 0)))
    return Group(*patch);
  bool isOrdered = forall.isRoot() && kernel.getSchedule() == Schedule::Lanes;
  // A workgroup keeps its place until its last thread ends, so long threads
  // balance better in small ones.
  if (kernel.getDevice() && forall.isRoot() &&
      (isOrdered || work > options.maxItemWork))
    kernel.setMaxWorkgroup(isOrdered ? 64 : 128);
  // A warp waits for its slowest item, so its items had better be close.
  if (kernel.getDevice() && hasOpenLoop)
    return {};
  if (isOrdered) {
    Group group(
        std::min<size_t>(forall.getShape().size(),
                         std::max<size_t>(forall.getLastEdgeAxis(), 1) + 1),
        1);
    group[0] = kernel.getDevice()         ? chooseTicksOnDevice()
               : kernel.getSegments() > 1 ? chooseTicksSideBySide()
                                          : chooseTicksOnHost();
    return group;
  }
  // On a CPU, LLVM's vectoriser groups the items of a row.
  if (!kernel.getDevice())
    return {};
  return forall.isRoot() ? chooseForRoot() : chooseForTile();
}

namespace {
struct GroupItems : plan::impl::GroupItemsBase<GroupItems> {
  using Base::Base;

  void runOnOperation() override {
    CostModel costs(getOperation());
    GroupItemsOptions options = {maxItemWork, maxGroupWork, maxRows,
                                 minThreads,  patchRows,    patchWidth,
                                 hostTicks};
    getOperation().walk([&](ForallOp forall) {
      // The loops of a fold are laid out for their threads already.
      if (forall.getGroup() || !forall.hasTicks() ||
          (forall.isRoot() && forall->getParentOfType<KernelOp>().isTiled()))
        return;
      Group group = Chooser(forall, costs, options).choose();
      if (llvm::product_of(group) > 1) {
        replicate(forall, group);
        ++numGrouped;
      } else if (forall.getUnroll()) {
        forall.getOrCreateMain();
      }
    });
  }
};
} // namespace
