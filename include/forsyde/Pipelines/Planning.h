//===- Planning.h - From a network to its plan ------------------*- C++ -*-===//

#ifndef FORSYDE_PIPELINES_PLANNING_H
#define FORSYDE_PIPELINES_PLANNING_H

#include "mlir/Support/LLVM.h"

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace forsyde {

struct PlanningOptions {
  /// Whether to plan for a GPU as well as for the CPU.
  bool gpu = true;
  /// Emitted source keeps the users' functions whole and has a small runtime.
  /// So it forgoes nests, and takes feedback in order.
  bool forSource = false;
};

/// Turns a module in the forsyde dialect into the plan that every target
/// starts from. The top network's symbol becomes the NAME of the C API.
void buildPlanningPipeline(mlir::OpPassManager &pm,
                           const PlanningOptions &options = {});

/// Applies a setting such as `plan-tile:workgroup=128` to the passes of that
/// name.
mlir::LogicalResult setPassOptions(
    mlir::OpPassManager &pm, llvm::StringRef setting,
    llvm::function_ref<mlir::LogicalResult(const llvm::Twine &)> onError);

} // namespace forsyde

#endif // FORSYDE_PIPELINES_PLANNING_H
