//===- Planning.cpp - From a network to its plan --------------------------===//

#include "forsyde/Pipelines/Planning.h"
#include "forsyde/Conversion/ForSyDeToPlan/Passes.h"
#include "forsyde/Conversion/Functions/Passes.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void forsyde::buildPlanningPipeline(OpPassManager &pm) {
  pm.addPass(createCallMathLibraryPass());
  // Flatten first, so that lanes roll and chains coalesce across instances.
  pm.addPass(createFlattenInstancesPass());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createWrapFunctionsPass());
  pm.addPass(createConvertForSyDeToPlan());
  pm.addPass(createCSEPass());
  pm.addPass(plan::createTuneKernels());
  // Last, so that no decision above depends on what is specialised.
  pm.addPass(plan::createSpecializeParameters());
}
