//===- Constants.h - Buffers that become part of the code -------*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_CONSTANTS_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_CONSTANTS_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde {

// Both take the finished `entry` of the function that `kernel` has become, and
// point it at globals in place of some of its arguments.

/// Puts the constants that the kernel lists as `embedded` in a GPU's constant
/// memory.
void embedInConstantMemory(plan::KernelOp kernel, mlir::Block &entry);

/// Gives each specialised parameter an `externally_initialized` global, whose
/// contents LLVM ignores until Support/FoldTables.h reveals them.
void embedSpecialized(plan::KernelOp kernel, mlir::Block &entry);

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_CONSTANTS_H
