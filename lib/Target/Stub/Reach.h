//===- Reach.h - Where in a buffer a kernel's lanes go ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_STUB_REACH_H
#define FORSYDE_LIB_TARGET_STUB_REACH_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde::stub {

/// A buffer is rows of `rowSize` elements, over which the lanes spread evenly.
/// In any row, lane l of n touches only the elements from
/// `rowSize * l / n + begin` up to `rowSize * l / n + end`.
struct Reach {
  int64_t rowSize, begin, end;
};

/// One for each of the kernel's buffers, where its index arithmetic proves one.
llvm::SmallVector<std::optional<Reach>> getReaches(plan::KernelOp kernel);

} // namespace forsyde::stub

#endif // FORSYDE_LIB_TARGET_STUB_REACH_H
