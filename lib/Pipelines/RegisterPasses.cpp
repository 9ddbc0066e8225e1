//===- RegisterPasses.cpp - The passes that we use ------------------------===//

#include "forsyde/Analysis/Passes.h"
#include "forsyde/Conversion/ForSyDeToPlan/Passes.h"
#include "forsyde/Conversion/Functions/Passes.h"
#include "forsyde/Conversion/PlanToKernels/Passes.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Pipelines/Lowering.h"
#include "forsyde/Pipelines/Planning.h"
#include "forsyde/Pipelines/Registration.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace forsyde;

namespace {
struct PlanPipelineOptions : PassPipelineOptions<PlanPipelineOptions> {
  Option<bool> gpu{*this, "gpu", llvm::cl::desc("Plan for a GPU too"),
                   llvm::cl::init(true)};
};

struct TargetPipelineOptions : PassPipelineOptions<TargetPipelineOptions> {
  Option<bool> fastMath{
      *this, "fast-math",
      llvm::cl::desc("Let floating-point operations be regrouped, fused and "
                     "approximated")};
};
} // namespace

static void registerTargetPipeline(StringRef name, StringRef description,
                                   void (*lower)(OpPassManager &,
                                                 const LoweringOptions &),
                                   bool gpu) {
  PassPipelineRegistration<TargetPipelineOptions> registration(
      name, description,
      [lower, gpu](OpPassManager &pm, const TargetPipelineOptions &options) {
        buildPlanningPipeline(pm, {gpu});
        lower(pm, {options.fastMath});
      });
}

void forsyde::registerPasses() {
  registerNetworkPasses();
  registerAnalysisPasses();
  registerForSyDeToPlanPasses();
  plan::registerPlanPasses();
  registerPlanToKernelsPasses();
  registerFunctionPasses();

  PassPipelineRegistration<PlanPipelineOptions> planning(
      "forsyde-plan-pipeline", "Turn a network into its plan",
      [](OpPassManager &pm, const PlanPipelineOptions &options) {
        buildPlanningPipeline(pm, {options.gpu});
      });
  registerTargetPipeline("forsyde-to-llvm-pipeline",
                         "Lower a network to CPU kernels in the llvm dialect",
                         buildPlanToLLVMPipeline, /*gpu=*/false);
  registerTargetPipeline("forsyde-to-nvvm-pipeline",
                         "Lower a network to GPU kernels in the nvvm dialect",
                         buildPlanToNVVMPipeline, /*gpu=*/true);

  registerCanonicalizerPass();
  registerCSEPass();
  registerSymbolDCEPass();
  // Upstream registers its conversions in one header, which includes them all.
  registerPass([] { return createConvertGpuOpsToNVVMOps(); });
  registerPass([] { return createConvertMathToFuncs(); });
  registerPass([] { return createReconcileUnrealizedCastsPass(); });
}
