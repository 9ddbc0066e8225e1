//===- LoopBuilder.h - What one CPU thread does -----------------*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_LOOPBUILDER_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_LOOPBUILDER_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace forsyde {

/// The allocations of a kernel that are to come from its caller.
struct LargeMemory {
  /// What the items of a tile share, and the locals that do not fit the stack.
  llvm::SmallVector<mlir::LLVM::AllocaOp> shared, locals;
};

/// Appends the loops over a range of `kernel` to `entry`, which takes the
/// kernel's argument types.
LargeMemory buildLoops(plan::KernelOp kernel, mlir::Block &entry,
                       bool prefetch);

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_LOOPBUILDER_H
