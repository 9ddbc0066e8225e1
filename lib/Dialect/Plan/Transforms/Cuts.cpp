//===- Cuts.cpp - Where a chain of stages is narrowest --------------------===//
//
// A window cannot compute a state machine, nor something expensive, at each of
// its points. Some signal between the two has to be stored, and any will do:
//
//   s = feedback(x)     8 bytes a lane
//   m = threshold(s)    1 byte, so the feedback's kernel computes and stores it
//   y = f(window(m))
//
// Fusion meets `m` before `s`, and so has to look ahead. It looks at the map's
// *cone*: the stages that only the map needs, and only lane by lane.
//
//===----------------------------------------------------------------------===//

#include "Cuts.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Keeps the time of fusion linear in the length of a chain.
constexpr size_t kMaxConeSize = 32;

namespace {
using Cut = llvm::SmallPtrSet<Operation *, 4>;

struct Member {
  /// The work of a lane from this stage up to the cone's map.
  double work;
  Fate fate;
  /// The stages that are best stored, of this one and those before it.
  Cut cut = {};
};

/// Each stage stands after all that read it.
using Cone = llvm::MapVector<Operation *, Member>;
} // namespace

/// The work after a stage, if only maps of the cone read it, lane by lane.
static std::optional<double> getWorkAfter(Stage stage, const Cone &cone) {
  double work = 0;
  for (OpOperand &use : stage->getUses()) {
    auto reader = dyn_cast<plan::MapOp>(use.getOwner());
    const auto *member = cone.find(use.getOwner());
    if (!reader || member == cone.end() || member->second.fate != Fate::Fused ||
        reader->getBlock() != stage->getBlock() ||
        reader.getNumLanes() != stage.getNumLanes() ||
        !reader.getAccess(use.getOperandNumber()).keepsToLane())
      return std::nullopt;
    work = std::max(work, member->second.work);
  }
  return work;
}

static Cone findCone(plan::MapOp map, const CostModel &costs,
                     Forecast forecast) {
  Cone cone;
  cone.insert({map, {0, Fate::Fused}});
  for (size_t next = 0; next < std::min(cone.size(), kMaxConeSize); ++next)
    for (Value input : cone.begin()[next].first->getOperands()) {
      auto stage = input.getDefiningOp<Stage>();
      if (!isa_and_present<plan::MapOp, FeedbackOp>(stage.getOperation()) ||
          cone.contains(stage))
        continue;
      if (std::optional<double> after = getWorkAfter(stage, cone)) {
        double work = *after + costs.get(stage).work;
        cone.insert({stage, {work, forecast(stage, work)}});
      }
    }
  return cone;
}

/// A state counts for a little more, so that it stays in its thread in a tie.
static int64_t getWeight(const Cut &cut) {
  int64_t bytes = 0;
  for (Operation *stage : cut) {
    bytes += isa<FeedbackOp>(stage);
    for (Value result : stage->getResults())
      bytes +=
          result.use_empty() ? 0 : getBytes(result, getSize(result)).getUsual();
  }
  return bytes;
}

bool plan::isNarrowestCut(MapOp map, const CostModel &costs,
                          Forecast forecast) {
  Cone cone = findCone(map, costs, forecast);
  for (auto &[stage, member] : llvm::reverse(cone)) {
    if (member.fate == Fate::Stored)
      continue;
    for (Value input : stage->getOperands())
      if (auto *producer = cone.find(input.getDefiningOp());
          producer != cone.end())
        member.cut.insert_range(producer->second.cut);
    if (Cut own = {stage};
        member.fate == Fate::Cut || getWeight(own) < getWeight(member.cut))
      member.cut = own;
  }
  return cone.front().second.cut.contains(map);
}
