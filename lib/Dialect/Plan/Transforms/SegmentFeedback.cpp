//===- SegmentFeedback.cpp - Which feedback runs in parallel over time ----===//

#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Program.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_SEGMENTFEEDBACK
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

static bool isScan(FeedbackOp op) {
  auto fold = dyn_cast<AccumulateOp>(op.getBody()->front());
  return op.getCombine() || (fold && fold.getRun() != 0);
}

/// Whether anything that changes from tick to tick enters the feedback.
static bool isDriven(FeedbackOp op) {
  for (Operation &member : op.getBody()->without_terminator())
    for (Value input : member.getOperands())
      if (input.getParentBlock() != op.getBody() && !isInvariant(input))
        return true;
  return false;
}

namespace {
struct SegmentFeedback : plan::impl::SegmentFeedbackBase<SegmentFeedback> {
  using Base::Base;

  void runOnOperation() override;
  StringRef findObstacle(FeedbackOp op, const CostModel &costs);
};
} // namespace

/// Why the feedback has to take its ticks in order; empty if it need not.
StringRef SegmentFeedback::findObstacle(FeedbackOp op, const CostModel &costs) {
  int64_t bytes = 0;
  for (Value state : op.getBody()->getArguments())
    bytes += getBytes(state, getSize(state) / op.getLanes());
  if (hasEffects(op))
    return "its function has side effects or static variables";
  if (!op.getLanes().isConstant())
    return "the number of its lanes is dynamic";
  if (bytes > maxStateBytes)
    return "its state is large";
  if (isScan(op))
    return {};
  if (!isDriven(op))
    return "it has no input that could make it forget its past";
  if (!costs.isTotal(op))
    return "a wrong state might make its function fault or loop for long";
  return {};
}

void SegmentFeedback::runOnOperation() {
  if (forceTicks % ForSyDeTickGrain != 0 || forceTicks < 0 ||
      forceWarmUp % ForSyDeTickGrain != 0 || forceWarmUp < 1) {
    emitError(getOperation().getLoc())
        << "forced ticks must be a multiple of " << int(ForSyDeTickGrain);
    return signalPassFailure();
  }
  CostModel costs(getOperation());
  for (ProgramOp program : getOperation().getOps<ProgramOp>()) {
    for (FeedbackOp op : program.getOps<FeedbackOp>()) {
      if (op.getLanes().getUsual() > maxLanes)
        continue;
      if (StringRef why = findObstacle(op, costs); !why.empty()) {
        op.setWhyInOrder(why);
        continue;
      }
      op.setSegmenting(isScan(op) ? Segmenting::Scan : Segmenting::Guess);
      ++(isScan(op) ? numScanned : numGuessed);
      if (forceTicks != 0)
        op.setForced(ArrayRef<int64_t>{forceTicks, forceWarmUp, forceRepairs});
    }
  }
}
