//===- JamLanes.cpp - One lane for a few that have feedback ---------------===//
//
// The new lane does the work of its old ones, and its carry holds their states.
// Later passes see a kernel with fewer lanes and larger pieces, and move those
// in words.
//
//   forall t, i in 0..100:             forall t, i in 0..50:
//     s = carry[i]                       s = carry[2i..2i + 2)
//     y[t, i] = f(s, x[t, i])            y[t, 2i]     = f(s[0], x[t, 2i])
//                                        y[t, 2i + 1] = f(s[1], x[t, 2i + 1])
//
//===----------------------------------------------------------------------===//

#include "IndexBuilder.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "mlir/IR/IRMapping.h"
#include <numeric>

namespace forsyde::plan {
#define GEN_PASS_DEF_JAMLANES
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The state that a joined lane can keep in registers.
constexpr int64_t kMaxStateBytes = 256;

static void jam(ForallOp root, int64_t count) {
  Block &body = root.getGeneral().front();
  Block old;
  old.getOperations().splice(old.end(), body.getOperations());
  Shape shape(root.getShape());
  shape.back() /= count;
  root.setShape(shape);

  IndexBuilder b(root.getLoc(), root.getContext());
  b.setInsertionPointToEnd(&body);
  Indices item = getCoordinates(body);
  IndexMap own(b.getContext(), linearize(ArrayRef(item).drop_front(), shape));
  // The old lanes share the locals, since each is done before the next begins.
  DenseMap<Operation *, Value> states;
  for (Operation &op : llvm::make_early_inc_range(old)) {
    if (isa<LocalOp>(op))
      op.moveBefore(&body, body.begin());
    if (auto carry = dyn_cast<CarryOp>(op))
      states[carry] =
          CarryOp::create(b,
                          RefType::get(count * carry.getType().getSize(),
                                       carry.getType().getElementType()),
                          carry.getState(), carry.getNext(), /*into=*/Value(),
                          /*from=*/Value(), own.map, own.operands);
  }
  for (int64_t lane = 0; lane < count; ++lane) {
    IRMapping mapping;
    mapping.map(body.getArguments().back(),
                b.getValue((item.back() * count) + lane));
    for (Operation &op : old) {
      if (auto carry = dyn_cast<CarryOp>(op)) {
        int64_t size = carry.getType().getSize();
        mapping.map(carry, b.slice(states[carry], lane * size, size));
        continue;
      }
      b.clone(op, mapping)->walk([](Indexed copy) {
        setIndices(copy, getIndices(copy));
      });
    }
  }
  old.clear();
  eraseDeadOps(body);
}

namespace {
struct JamLanes : plan::impl::JamLanesBase<JamLanes> {
  using Base::Base;

  void runOnOperation() override {
    CostModel costs(getOperation());
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      if (!kernel.getDevice() || kernel.getSchedule() != Schedule::Lanes ||
          kernel.isTiled() || kernel.getSegments() || kernel.isDynamic() ||
          kernel.getShape().empty() || !Tuning(kernel).empty() ||
          costs.hasOpenLoop(kernel))
        continue;
      auto root = cast<ForallOp>(kernel.getRoot());
      if (int64_t count = chooseCount(root, costs); count > 1) {
        root.dropMain();
        jam(root, count);
        ++numJammed;
      }
    }
  }

  int64_t chooseCount(ForallOp root, const CostModel &costs);
};
} // namespace

/// Doubles the lanes until all pieces fill words, or something grows too large.
int64_t JamLanes::chooseCount(ForallOp root, const CostModel &costs) {
  Block &body = root.getGeneral().front();
  int64_t state = 0, widest = 0, word = wordBytes;
  for (CarryOp carry : body.getOps<CarryOp>())
    state += carry.getType().getBytes();
  for (const Footprint &one : Footprints(body))
    if (one.base.getFactor(body.getArgument(0)) != 0) {
      widest = std::max<int64_t>(widest, one.getBytes(one.step));
      word = std::gcd(word, int64_t(one.getBytes(one.step)));
    }
  double work = costs.getWork(body);
  auto fits = [&](int64_t count) {
    return root.getShape().back() % count == 0 &&
           root.getStride(0) / count >= minThreads &&
           count * state <= kMaxStateBytes &&
           count * widest <= kMaxThreadBytes &&
           double(count) * work <= double(maxWork);
  };
  int64_t count = 1;
  while (count * word < wordBytes && fits(2 * count))
    count *= 2;
  return count;
}
