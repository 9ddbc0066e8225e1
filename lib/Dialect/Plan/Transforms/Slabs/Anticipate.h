//===- Anticipate.h - The stages that a slab will keep ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_ANTICIPATE_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_ANTICIPATE_H

#include "forsyde/Dialect/Plan/Transforms/Costs.h"

namespace forsyde::plan {

/// Whether `plan-fuse` should store a fold or a map around it,
/// since `plan-merge-kernels` will then compute it once for all its readers.
bool isForSlab(Stage stage, const CostModel &costs);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_ANTICIPATE_H
