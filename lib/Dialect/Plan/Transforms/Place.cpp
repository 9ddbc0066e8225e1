//===- Place.cpp - Which stages run on the GPU ----------------------------===//

#include "Folds.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_ADDGPUPROGRAM
#define GEN_PASS_DEF_PLACE
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

static void setWhyHost(Operation *op, StringRef why) {
  if (why.empty())
    op->removeAttr(kHostAttrName);
  else
    op->setAttr(kHostAttrName, StringAttr::get(op->getContext(), why));
}

/// Whether the stage only moves data, and so goes where that is.
static bool followsData(Operation *op) {
  auto map = dyn_cast<plan::MapOp>(op);
  return isWire(op) || ((isa<GatherOp>(op) ||
                         (map && map.getOps<forsyde::CallOp>().empty())) &&
                        !isPlacedOn(op, "gpu") && !isPlacedOn(op, "cpu"));
}

static bool mayRegroup(Stage stage, const CostModel &costs) {
  auto scatter = dyn_cast<plan::ScatterOp>(*stage);
  return stage->hasAttr("associative") ||
         (scatter &&
          getSize(scatter.getValues()).getUsual() > kMaxSerialValues &&
          costs.getUpdate(scatter.getRegion()));
}

/// The stages in a feedback, a cycle or a loop.
static SmallVector<Stage> getMembers(Operation *op) {
  SmallVector<Stage> members;
  op->getRegion(0).walk([&](Stage stage) { members.push_back(stage); });
  return members;
}

namespace {
struct AddGPUProgram : plan::impl::AddGPUProgramBase<AddGPUProgram> {
  void runOnOperation() override {
    ProgramOp cpu = getProgram(getOperation(), Target::CPU);
    if (!cpu || getProgram(getOperation(), Target::GPU))
      return markAllAnalysesPreserved();
    OpBuilder b(&getContext());
    b.setInsertionPointAfter(cpu);
    cast<ProgramOp>(b.clone(*cpu)).setTarget(Target::GPU);
  }
};

struct Place : plan::impl::PlaceBase<Place> {
  using Base::Base;

  void runOnOperation() override {
    ProgramOp program = getProgram(getOperation(), Target::GPU);
    if (!program) {
      if (ProgramOp cpu = getProgram(getOperation(), Target::CPU))
        cpu.setCpuOnly(true);
      return;
    }
    CostModel costs(getOperation());
    // What lies in a loop comes before the loop.
    program.walk([&](Operation *op) {
      if (isa<FeedbackOp, CycleOp, LoopOp>(op))
        placeTogether(op, isNarrow(op, costs));
      else if (auto stage = dyn_cast<Stage>(op))
        setWhyHost(op, placeAlone(stage, costs));
    });
    program.walk(
        [&](Stage stage) { ++(isOnDevice(stage) ? numOnDevice : numOnHost); });
  }

  StringRef placeAlone(Stage stage, const CostModel &costs);
  bool isNarrow(Operation *op, const CostModel &costs);
  static void placeTogether(Operation *op, bool isNarrow);
};
} // namespace

/// Why the stage stays on the CPU; empty if it goes to the GPU.
StringRef Place::placeAlone(Stage stage, const CostModel &costs) {
  if (followsData(stage)) {
    // CUDA C++ would take it for a `double`, and so copy half of each token.
    if (llvm::any_of(stage->getResultTypes(), [](Type type) {
          return type.walk([](Float80Type) { return WalkResult::interrupt(); })
              .wasInterrupted();
        }))
      return "a GPU has no long double";
    auto isFromHost = [](Value input) {
      Operation *producer = lookThroughCycle(input).getDefiningOp();
      return producer && producer->hasAttr(kHostAttrName);
    };
    return llvm::any_of(stage->getOperands(), isFromHost) ? kFollowsData
                                                          : StringRef();
  }
  if (hasEffects(stage))
    return "a function has side effects or static variables";
  if (getPurity(stage) == Purity::Host)
    return "a function needs something that a GPU lacks";
  if (isPlacedOn(stage, "cpu"))
    return "the model's placement says so";

  // A fold that regroups becomes a tree, whose narrow end is too short to be
  // worth a round trip.
  if (stage->getNumRegions() == 0 || mayRegroup(stage, costs) ||
      stage.getNumLanes().getUsual() >= minLanes || isPlacedOn(stage, "gpu"))
    return {};
  // A filter is there for long streams, whose ticks its tiles take together.
  if (hasNest(stage) && llvm::any_of(stage->getOperands(), [](Value input) {
        return input.getDefiningOp<DelayLineOp>();
      }))
    return {};
  double work = costs.get(stage).work +
                double(costs.getBytes(stage->getRegion(0))) / sizeof(float);
  if (work <= double(maxNarrowWork))
    return {};
  return isa<plan::MapOp>(stage)
             ? "it has few lanes, each with much to do"
             : "a fold that is not 'associative' takes a long row in order";
}

/// Whether one tick of a cycle is too little for a GPU.
bool Place::isNarrow(Operation *op, const CostModel &costs) {
  if (auto feedback = dyn_cast<FeedbackOp>(op)) {
    // A cycle around it is judged as a whole.
    bool hasFewLanes = feedback.getLanes().getUsual() < minLanes &&
                       !isPlacedOn(op, "gpu") &&
                       isa<ProgramOp>(op->getParentOp());
    feedback.setNarrow(hasFewLanes && feedback.getSegmenting());
    return hasFewLanes && !feedback.getSegmenting();
  }
  if (isa<LoopOp>(op))
    return false;
  double work = 0;
  int64_t width = 0;
  for (Stage stage : getMembers(op)) {
    if (isPlacedOn(stage, "gpu"))
      return false;
    if (isWire(stage))
      continue;
    work += double(stage.getNumLanes().getUsual()) * costs.get(stage).work;
    // A thread of a tree takes a few elements.
    width = std::max({width, stage.getNumLanes().getUsual(),
                      mayRegroup(stage, costs)
                          ? getSize(stage->getOperand(0)).getUsual() / 4
                          : 0});
  }
  auto ticks = double(cast<CycleOp>(op).getStep());
  return ticks * double(width) < double(minLanes) ||
         ticks * work < double(minTickWork);
}

/// All the stages of a cycle or a loop share a target, so its data stays there.
void Place::placeTogether(Operation *op, bool isNarrow) {
  auto hasOwnReason = [](Stage stage) {
    return !followsData(stage) && stage->hasAttr(kHostAttrName);
  };
  SmallVector<Stage> members = getMembers(op);
  auto *first = llvm::find_if(members, hasOwnReason);
  StringRef why = first != members.end() ? kFollowsLoop
                  : isNarrow ? StringRef("its feedback is too narrow for a GPU")
                             : "";
  setWhyHost(op, first != members.end() ? getWhyHost(*first).getValue() : why);
  if (auto loop = dyn_cast<LoopOp>(op); loop && loop.getStops())
    members.push_back(loop.getInits().back().getDefiningOp<Stage>());
  for (Stage stage : members)
    if (!hasOwnReason(stage))
      setWhyHost(stage, why);
}
