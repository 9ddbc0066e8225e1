//===- Costs.h - What stages and kernels take -------------------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_TRANSFORMS_COSTS_H
#define FORSYDE_DIALECT_PLAN_TRANSFORMS_COSTS_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde::plan {

/// Larger windows are gathered in loops.
constexpr int64_t kMaxUnrolledPoints = 32;

/// Counts of operations.
struct Cost {
  /// Executed, for one lane.
  double work = 0;
  /// In the program text.
  double code = 0;
};

/// Adds up the summaries of the functions that an op calls.
class CostModel {
public:
  explicit CostModel(mlir::ModuleOp module);

  /// Of one run of a stage's region.
  Cost getCalls(mlir::Region &region) const;
  /// Of one lane of a stage, with its reads.
  Cost get(mlir::Operation *stage) const;
  /// The bytes that a run of the region may read and write through its calls.
  int64_t getBytes(mlir::Region &region) const;
  /// The operation on two integers that is all a fold's region does, if a
  /// target can apply it atomically. No grouping can change such a fold.
  std::optional<Update> getUpdate(mlir::Region &region) const;
  /// Whether no input can make a function that the stage calls fault or hang.
  bool isTotal(mlir::Operation *stage) const;

  /// The operations of a block of a kernel, for an item away from the edges.
  double getWork(mlir::Block &block) const;
  double getWork(CallOp call) const;
  /// The instructions of the functions that a block calls.
  double getCode(mlir::Block &block) const;
  /// The operations of one item of a kernel's root. That is a whole tile if the
  /// root is a tiled `plan.forall`.
  int64_t getWork(KernelOp kernel) const;
  /// Whether the length of a loop in `op` or its functions depends on data.
  bool hasOpenLoop(mlir::Operation *op) const;

private:
  SummaryAttr getSummary(mlir::FlatSymbolRefAttr callee) const;

  llvm::DenseMap<mlir::StringAttr, SummaryAttr> summaries;
};

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_TRANSFORMS_COSTS_H
