//===- TileNests.cpp - Tiles for kernels that hold their functions' loops -===//
//
// A tile gathers its panels, and its items then read those. Where they are too
// large for a GPU's shared memory, the outermost loop is cut into *slices*. The
// items keep their variables in registers meanwhile, and take their trips in
// the old order. For a matrix product:
//
//   forall i, j:                     forall tiles:
//     for k in [0, 2048):              forall i, j in the tile:
//       s += a[i][k] * b[k][j]           for each slice of 32 trips:
//                                          all threads: gather A and B
//                                          for k in the slice:
//                                            s += A[i][k] * B[k][j]
//
// A filter, a convolution and an all-pairs sum differ only in their indices.
//
//===----------------------------------------------------------------------===//

#include "../TileRoot.h"
#include "TileChoice.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IRMapping.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_TILENESTS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Builds a loop that runs `trips` of the trips of `loop`, from `first` on.
static Operation *copyTrips(IndexBuilder &b, scf::ForOp loop,
                            const Index &first, int64_t trips) {
  return b.forTrips(trips, [&](const Index &trip) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), b.getValue(first + trip));
    for (Operation &op : loop.getBody()->without_terminator())
      b.clone(op, mapping)->walk([](Indexed copy) {
        setIndices(copy, getIndices(copy));
      });
  });
}

/// Cuts a loop into stretches of `count` trips, which LLVM is to unroll.
static void unroll(scf::ForOp loop, int64_t count) {
  IndexBuilder b(loop.getLoc(), loop);
  MLIRContext *context = b.getContext();
  auto fully = LLVM::LoopUnrollAttr::get(context, {}, {}, {},
                                         b.getBoolAttr(true), {}, {}, {});
  auto never = LLVM::LoopUnrollAttr::get(context, b.getBoolAttr(true), {}, {},
                                         {}, {}, {}, {});
  auto annotate = [&](Operation *op, LLVM::LoopUnrollAttr hint) {
    op->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, hint, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
  };
  int64_t trips = getTrips(loop), rest = trips % count;
  annotate(b.forTrips(trips / count,
                      [&](const Index &stretch) {
                        annotate(copyTrips(b, loop, stretch * count, count),
                                 fully);
                      }),
           never);
  if (rest != 0)
    annotate(copyTrips(b, loop, trips - rest, rest), fully);
  loop.erase();
}

namespace {
class NestTiler : IndexBuilder {
public:
  NestTiler(ForallOp forall, const NestTile &cut)
      : IndexBuilder(forall.getLoc(), forall), forall(forall), cut(cut) {}

  void run(MutableArrayRef<Panel> panels);

private:
  void slice(scf::ForOp loop, MutableArrayRef<Panel> panels);

  ForallOp forall;
  const NestTile &cut;
  Indices begin, end;
};
} // namespace

void NestTiler::slice(scf::ForOp loop, MutableArrayRef<Panel> panels) {
  int64_t trips = getTrips(loop), size = std::min(cut.slice, trips);
  setInsertionPoint(loop);
  forTrips(llvm::divideCeilSigned(trips, size), [&](const Index &number) {
    for (Panel &panel : panels)
      if (panel.loop == loop)
        panel.gather(*this, cut, begin, end, number * size);
    ifLess(
        number, trips / size,
        [&] { copyTrips(*this, loop, number * size, size); },
        [&] { copyTrips(*this, loop, number * size, trips % size); });
    if (trips % size != 0)
      std::prev(getInsertionPoint())->setAttr(kLockstepAttrName, getUnitAttr());
  });
  loop.erase();
}

void NestTiler::run(MutableArrayRef<Panel> panels) {
  // A slice serves only whole patches, so all of them had better be whole.
  std::tie(begin, end) = createTileRoot(*this, forall.getShape(), cut.tile,
                                        /*overlap=*/cut.slice != 0);
  // Only `main` can count on the other threads. So it takes over the old code,
  // to which the panels refer.
  if (cut.slice != 0) {
    IRMapping mapping;
    forall.getMain().takeBody(forall.getGeneral());
    forall.getMain().cloneInto(&forall.getGeneral(), mapping);
  }
  llvm::SetVector<scf::ForOp> loops;
  for (Panel &panel : panels)
    if (panel.loop)
      loops.insert(panel.loop);
    else
      panel.gather(*this, cut, begin, end, 0);
  forall->moveBefore(getBlock(), getBlock()->end());
  forall.setBox(ArrayRef<int64_t>(cut.tile));
  forall.setPatch(cut.patch);
  setIndices(forall, llvm::to_vector<4>(llvm::concat<Index>(begin, end)));
  for (scf::ForOp loop : loops)
    slice(loop, panels);
}

namespace {
struct TileNests : plan::impl::TileNestsBase<TileNests> {
  using Base::Base;

  void runOnOperation() override {
    CostModel costs(getOperation());
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      auto root = dyn_cast<ForallOp>(kernel.getRoot());
      if (root && !root.hasMain() && !kernel.isTiled() &&
          kernel.getSchedule() == Schedule::Parallel &&
          !getInnermostLoops(root).empty())
        tile(kernel, root, costs);
      bool hadOperands = false;
      kernel.walk([&](OperandOp operand) {
        dissolve(operand);
        hadOperands = true;
      });
      if (hadOperands || kernel.isTiled())
        eraseDeadOps(*kernel.getBody());
    }
  }

  void tile(KernelOp kernel, ForallOp root, const CostModel &costs);
};
} // namespace

/// Without a tile, a thread can still take several ticks of a lane, whose
/// histories overlap.
static void choosePatchOfTicks(ForallOp root, const TileChoice &choice) {
  bool readsHistory = false;
  root.walk([&](OperandOp operand) { readsHistory |= operand.getDepth() > 0; });
  int64_t ticks = readsHistory && root.getShape().size() > 1 ? 16 : 1;
  while (!choice.canJam(ticks))
    ticks /= 2;
  if (ticks > 1)
    root.setPatch(ArrayRef<int64_t>{ticks, 1});
}

static StringRef explainNoTile(KernelOp kernel) {
  if (Tuning(kernel).asksFor("global"))
    return "the model's memory key says so";
  if (!canGather(kernel.getNumLanes(), /*readsHistory=*/false))
    return "it has too few lanes for a tile, and too many for one of ticks";
  return "what its loops read is the same for all lanes, or fits no tile";
}

void TileNests::tile(KernelOp kernel, ForallOp root, const CostModel &costs) {
  TileNestsOptions options = {maxUnrolledCode, maxPatchBytes, maxWorkgroup,
                              gatherWork};
  TileChoice choice(root, costs, options);
  std::optional<NestTile> cut;
  if (!kernel.getDevice() || !Tuning(kernel).asksFor("global"))
    cut = choice.choose();
  if (cut) {
    std::vector<Panel> panels = choice.getPanels(*cut);
    llvm::erase_if(panels, [&](Panel &one) { return !choice.isGathered(one); });
    NestTiler(root, *cut).run(panels);
    ++numTiled;
    numSliced += cut->slice != 0;
  }
  // A CPU's loads are as fast as its sums, so unrolling would gain it nothing.
  if (!kernel.getDevice())
    return;
  if (cut)
    kernel.setWorkgroup(cut->threads);
  else
    choosePatchOfTicks(root, choice);
  if (!root.getPatch())
    kernel->setAttr(kWhyUntiledAttrName,
                    StringAttr::get(&getContext(), explainNoTile(kernel)));
  int64_t items = root.getPatch() ? llvm::product_of(*root.getPatch()) : 1;
  for (scf::ForOp loop : getInnermostLoops(root))
    unroll(loop, choice.getUnrolledTrips(loop, items));
}
