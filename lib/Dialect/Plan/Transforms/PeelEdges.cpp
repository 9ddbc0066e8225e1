//===- PeelEdges.cpp - An interior that tests for no edges ----------------===//
//
// Each test for an edge is true for all items that keep some distance from that
// edge. The `main` region drops the test, and the loop notes the distance:
//
//   forall i in 0..100:                 forall i in 0..100:
//     y[i] = f(x[clamp(i - 1)],           general: as before
//              x[clamp(i + 2)])           main, 1 before and 2 after:
//                                           y[i] = f(x[i - 1], x[i + 2])
//
//===----------------------------------------------------------------------===//

#include "IndexBuilder.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "mlir/IR/Matchers.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_PEELEDGES
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

namespace {
struct Margins {
  explicit Margins(ForallOp forall) : forall(forall) {
    for (size_t axis = 0; axis < forall.getShape().size(); ++axis) {
      before.push_back(forall.getBefore(axis));
      after.push_back(forall.getAfter(axis));
    }
  }
  bool keepInside(const Index &coordinate, const Index &extent);

  ForallOp forall;
  SmallVector<int64_t> before, after;
};
} // namespace

/// A bound on `difference` from above that holds at all sizes. A multiple of a
/// quotient is at most as large as its dividend makes it.
static std::optional<int64_t> getGreatest(Extent difference) {
  for (const auto &[factor, atoms] : difference.getTerms()) {
    Extent::Atom atom = atoms.front();
    if (atoms.size() == 1 && !atom.isSize() && atom.getDivisor() == factor)
      return getGreatest(difference + (atom.getDividend() % factor));
  }
  return difference.isConstant() ? std::optional<int64_t>(difference)
                                 : std::nullopt;
}

/// Widens the margins so that a coordinate lies between the edges, unless that
/// would leave no interior.
bool Margins::keepInside(const Index &coordinate, const Index &extent) {
  auto [center, distance] = getNeighborhood(coordinate);
  BlockArgument own;
  if (center.isDynamic())
    return false;
  for (auto [variable, factor] : center.getTerms()) {
    // Only the ticks have an extent that varies.
    if (!own && factor > 0 && isa<BlockArgument>(variable) &&
        variable.getParentBlock() == &forall.getMainBlock() &&
        (extent.isExtent() ||
         cast<BlockArgument>(variable).getArgNumber() == 0))
      own = cast<BlockArgument>(variable);
    else
      distance.add(Index(variable).getRange(), factor);
  }
  if (!own)
    return false;
  size_t axis = own.getArgNumber(), rank = before.size();
  Extent length = forall.getShape()[axis];
  int64_t scale = center.getFactor(own);
  bool isTicks = length == kTicks;
  size_t groupRank = forall.getGroup()   ? forall.getGroup()->size()
                     : forall.getPatch() ? forall.getPatch()->size()
                                         : rank;
  if (isTicks == extent.isExtent() || (isTicks && scale != 1) ||
      axis >= groupRank)
    return false;

  int64_t first = llvm::divideCeilSigned(-distance.low, scale);
  std::optional<int64_t> excess =
      isTicks ? 0 : getGreatest((length * scale) - extent.getConstant());
  if (!excess)
    return false;
  int64_t last = llvm::divideCeilSigned(*excess + distance.high + 1, scale) - 1;
  // The margins bound a group's last item, and the coordinate is its first's.
  if (axis + 1 < groupRank || groupRank == rank)
    last -= forall.getGroup(axis) - 1;
  first = std::max(first, before[axis]);
  last = std::max(last, after[axis]);
  if (first + last >= (isTicks ? kMaxIndex : length.getUsual()))
    return false;
  before[axis] = first;
  after[axis] = last;
  return true;
}

/// Folds what follows from the tests that have become true.
static void simplify(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    SmallVector<Value> folded;
    if (auto indexed = dyn_cast<Indexed>(op); indexed && indexed.getMapAttr())
      setIndices(indexed, getIndices(indexed));
    else if (isa<arith::AndIOp, arith::SelectOp>(op) &&
             succeeded(OpBuilder(&op).tryFold(&op, folded)) && !folded.empty())
      op.replaceAllUsesWith(folded);
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        simplify(inner);
    if (auto branch = dyn_cast<scf::IfOp>(op);
        branch && matchPattern(branch.getCondition(), m_One())) {
      branch.thenYield().erase();
      block.getOperations().splice(branch->getIterator(),
                                   branch.thenBlock()->getOperations());
      branch.erase();
    }
  }
}

namespace {
struct PeelEdges : plan::impl::PeelEdgesBase<PeelEdges> {
  void runOnOperation() override {
    getOperation().walk([&](ForallOp forall) { peel(forall); });
  }

  void peel(ForallOp forall) {
    auto findTests = [&] {
      SmallVector<Indexed> tests;
      forall.getMainBlock().walk([&](Indexed op) {
        if (isa<BorderOp, InsideOp>(op))
          tests.push_back(op);
      });
      return tests;
    };
    auto keepInside = [](Margins &margins, Indexed test) {
      Indices operands = getIndices(test);
      return margins.keepInside(operands[0], operands[1]);
    };
    Margins trial(forall), margins(forall);
    if (llvm::none_of(findTests(),
                      [&](Indexed test) { return keepInside(trial, test); }))
      return;

    Block &main = forall.getOrCreateMain();
    for (Indexed test : findTests()) {
      if (!keepInside(margins, test)) {
        ++numKept;
        continue;
      }
      IndexBuilder b(test.getLoc(), test);
      test->getResult(0).replaceAllUsesWith(
          isa<InsideOp>(test) ? b.getTrue() : b.getValue(getIndices(test)[0]));
      ++numPeeled;
    }
    forall.setBefore(margins.before);
    forall.setAfter(margins.after);
    simplify(main);
    eraseDeadOps(main);
  }
};
} // namespace
