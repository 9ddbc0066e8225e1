//===- Cut.h - Signals and kernels, row by row ------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_CUT_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_CUT_H

#include "forsyde/Dialect/Plan/IR/Index.h"

namespace forsyde::plan {

/// Cuts tokens and lanes alike into *rows* of `length` in every `total`. The
/// last row is short unless that divides. By default, a row is a whole tick.
struct Cut {
  Extent getNumRows() const { return ceilDiv(total, length); }
  /// How many of `count` elements or lanes a row has, or 0 if the cut would go
  /// through one. If there are as many as rows, each row has one.
  Extent getShare(Extent count) const;
  /// Whether the lanes of each row touch only that row of a kernel's argument,
  /// at their own tick.
  bool keepsToRows(mlir::Value argument) const;

  bool operator==(const Cut &other) const {
    return length == other.length && total == other.total;
  }

  int64_t length = 1;
  Extent total = 1;
};

/// Gives a dynamic kernel an axis for its rows, if it finds them by division.
void exposeRows(KernelOp kernel);

/// The cuts that a kernel's lanes and accesses suggest.
llvm::SmallVector<Cut> suggestCuts(KernelOp kernel);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_CUT_H
