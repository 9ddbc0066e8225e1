//===- ThreadBuilder.h - What one GPU thread does ---------------*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_THREADBUILDER_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_THREADBUILDER_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde {

/// Where a thread stands.
struct ThreadPosition {
  /// Its index in the grid, and in its block.
  mlir::Value inGrid;
  mlir::Value inBlock;
  /// The block's shared memory, if the kernel stages anything.
  mlir::Value sharedMemory;
};

/// Appends one thread's share of `kernel` to `entry`, which takes the kernel's
/// argument types.
void buildThread(plan::KernelOp kernel, mlir::Block &entry,
                 const ThreadPosition &position);

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_THREADBUILDER_H
