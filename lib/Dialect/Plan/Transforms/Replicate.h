//===- Replicate.h - The code of a group of items ---------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_REPLICATE_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_REPLICATE_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde::plan {

/// Gives the loop that `group`, and a `main` region that runs it.
void replicate(ForallOp forall, llvm::ArrayRef<int64_t> group);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_REPLICATE_H
