//===- Lowering.h - From a plan to each target ------------------*- C++ -*-===//

#ifndef FORSYDE_PIPELINES_LOWERING_H
#define FORSYDE_PIPELINES_LOWERING_H

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace forsyde {

struct LoweringOptions {
  /// Lets floating-point operations be regrouped, fused and approximated.
  bool fastMath = false;
};

/// Turns a plan into a module in the llvm dialect that has a function for each
/// kernel, ready for `translateToObject`.
void buildPlanToLLVMPipeline(mlir::OpPassManager &pm,
                             const LoweringOptions &options = {});

/// Turns a plan into a `gpu.module` in the llvm and nvvm dialects that has an
/// entry for each device kernel, ready for `translateToPTX`.
void buildPlanToNVVMPipeline(mlir::OpPassManager &pm,
                             const LoweringOptions &options = {});

} // namespace forsyde

#endif // FORSYDE_PIPELINES_LOWERING_H
