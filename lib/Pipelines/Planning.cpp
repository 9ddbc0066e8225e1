//===- Planning.cpp - From a network to its plan --------------------------===//

#include "forsyde/Pipelines/Planning.h"
#include "forsyde/Analysis/Passes.h"
#include "forsyde/Conversion/ForSyDeToPlan/Passes.h"
#include "forsyde/Conversion/Functions/Passes.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace forsyde;

/// Leaves a flat network whose functions the planner knows by their summaries.
static void addNetworkPasses(OpPassManager &pm) {
  pm.addPass(createCallMathLibraryPass());
  // Flatten first, so that lanes roll and chains coalesce across instances.
  pm.addPass(createFlattenInstancesPass());
  pm.addPass(createBalanceRatesPass());
  pm.addPass(createScheduleActorsPass());
  // The functions from C are simplified already, and may be thousands.
  pm.nest("forsyde.network").addPass(createCanonicalizerPass());
  pm.nest("func.func").addPass(createCanonicalizerPass());
  pm.addPass(createWrapFunctionsPass());
  pm.addPass(createSummarizeFunctionsPass());
}

/// Decides, for each target, which kernels there are and what they store.
static void addStagePasses(OpPassManager &pm, const PlanningOptions &options) {
  // The state is settled before the targets part, so that they share it.
  pm.addPass(createConvertForSyDeToPlan());
  pm.addPass(createDropCopiesPass());
  pm.addPass(createFoldConstantsPass());
  if (options.gpu)
    pm.addPass(plan::createAddGPUProgram());
  if (!options.forSource) {
    pm.addPass(createSolveFeedbackPass());
    pm.addPass(createSpreadLoopsPass());
    pm.addPass(createSummarizeFunctionsPass());
    pm.addPass(createExposeLoopsPass());
    pm.addPass(createSummarizeFunctionsPass());
    pm.addPass(plan::createSegmentFeedback());
  }
  pm.addPass(plan::createPlace());
  pm.addPass(plan::createExpandFolds());
  pm.addPass(plan::createUnrollLoops());
  pm.addPass(plan::createFuse());
  pm.addPass(plan::createAssignBuffers());
}

/// Builds the kernels, and decides how each moves its data. Tiling, promotion,
/// peeling and grouping are right in any order; in this one each has the most
/// to work on.
static void addKernelPasses(OpPassManager &pm) {
  pm.addPass(plan::createBuildKernels());
  pm.addPass(plan::createTileNests());
  pm.addPass(plan::createJamLanes());
  pm.addPass(createCSEPass());
  pm.addPass(plan::createAbsorbTranspositions());
  pm.addPass(plan::createMergeKernels());
  pm.addPass(plan::createTileKernels());
  pm.addPass(plan::createPromote({plan::PromoteTo::Shared}));
  pm.addPass(plan::createPeelEdges());
  pm.addPass(plan::createGroupItems());
  pm.addPass(createCSEPass());
  pm.addPass(plan::createPromote({plan::PromoteTo::Registers}));
}

void forsyde::buildPlanningPipeline(OpPassManager &pm,
                                    const PlanningOptions &options) {
  addNetworkPasses(pm);
  addStagePasses(pm, options);
  addKernelPasses(pm);
  pm.addPass(plan::createPartition());
  pm.addPass(plan::createReportDecisions());
  // Last, so that no decision above depends on what is specialised.
  pm.addPass(plan::createSpecializeParameters());
}

LogicalResult
forsyde::setPassOptions(OpPassManager &pm, StringRef setting,
                        function_ref<LogicalResult(const Twine &)> onError) {
  auto [name, options] = setting.split(':');
  if (!options.contains('='))
    return onError("expected PASS:OPTION=VALUE");
  bool isFound = false;
  for (Pass &pass : pm.getPasses())
    if (pass.getArgument() == name) {
      isFound = true;
      if (failed(pass.initializeOptions(options, onError)))
        return failure();
    }
  return isFound ? success()
                 : onError("the planner has no pass '" + name + "'");
}
