//===- Planning.h - From a network to its plan ------------------*- C++ -*-===//

#ifndef FORSYDE_PIPELINES_PLANNING_H
#define FORSYDE_PIPELINES_PLANNING_H

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace forsyde {

/// Turns a module in the forsyde dialect into the plan that every target
/// starts from. The top network's symbol becomes the NAME of the C API.
void buildPlanningPipeline(mlir::OpPassManager &pm);

} // namespace forsyde

#endif // FORSYDE_PIPELINES_PLANNING_H
