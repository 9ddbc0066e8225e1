//===- SlabBuilder.h - The kernel that takes slabs --------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_SLABBUILDER_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_SLABBUILDER_H

#include "SlabMemory.h"

namespace forsyde::plan {

/// Builds a kernel that does what the members do, for so many rows at a time.
/// It stands before the last member's kernel and has the same name.
KernelOp buildSlabKernel(const Slab &slab, const SlabMemory &memory,
                         int64_t rows);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_SLABBUILDER_H
