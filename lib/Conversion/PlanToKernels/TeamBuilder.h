//===- TeamBuilder.h - What a block of GPU threads does ---------*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_TEAMBUILDER_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_TEAMBUILDER_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde {

/// Appends one thread's share of a kernel with a `team` to `entry`, which takes
/// the kernel's argument types and belongs to a function of a GPU module.
void buildTeam(plan::KernelOp kernel, mlir::Block &entry);

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_TEAMBUILDER_H
