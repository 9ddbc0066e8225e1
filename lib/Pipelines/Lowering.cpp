//===- Lowering.cpp - From a plan to each target --------------------------===//

#include "forsyde/Pipelines/Lowering.h"
#include "forsyde/Conversion/Functions/Passes.h"
#include "forsyde/Conversion/PlanToKernels/Passes.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace forsyde;

/// Leaves only internal `llvm.func`s beside the plan, so that what follows
/// cannot tell a function written in MLIR from one written in C.
static void addUserFunctionPasses(OpPassManager &pm) {
  pm.addPass(createCallMathLibraryPass());
  pm.addPass(createDefineDivisionPass());
  pm.addPass(createLowerFunctionsPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
  pm.addPass(createPinOperationsPass());
  pm.addPass(createInternalizePass());
}

void forsyde::buildPlanToLLVMPipeline(OpPassManager &pm,
                                      const LoweringOptions &options) {
  addUserFunctionPasses(pm);
  pm.addPass(createConvertPlanToCPU());
  pm.addPass(createLowerFunctionsPass());
  if (options.fastMath)
    pm.addPass(createEnableFastMathPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

void forsyde::buildPlanToNVVMPipeline(OpPassManager &pm,
                                      const LoweringOptions &options) {
  addUserFunctionPasses(pm);
  pm.addPass(createConvertPlanToGPU());

  OpPassManager &device = pm.nest("gpu.module");
  if (options.fastMath)
    device.addPass(createEnableFastMathPass());
  device.addPass(createVerifyDeviceCodePass());
  // No math is left for the conversion below, whose `sqrt` is approximate.
  device.addPass(createSpellMathIntrinsicsPass());
  // The kernels must still be structured here, since this conversion merges
  // equal blocks, barriers included. Where the paths to such barriers cross,
  // ptxas leaves a warp divided, and its parts spoil each other's registers.
  device.addPass(createConvertGpuOpsToNVVMOps());
  device.addPass(createLowerFunctionsPass());
  device.addPass(createReconcileUnrealizedCastsPass());
}
