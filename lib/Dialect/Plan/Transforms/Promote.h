//===- Promote.h - The kinds of promotion -----------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_PROMOTE_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_PROMOTE_H

#include "forsyde/Dialect/Plan/Transforms/Costs.h"

namespace forsyde::plan {

/// Returns the number of buffers that it has staged.
unsigned promoteToShared(ForallOp forall, const CostModel &costs);

/// Returns the number of spans that it has promoted.
unsigned promoteToRegisters(ForallOp forall);

/// A piece that is too long for registers stays where it is, and its function
/// runs along it. Told that it is aligned, LLVM still moves it in vectors.
/// Returns the number of views that it has marked so.
unsigned alignLongPieces(ForallOp forall, const CostModel &costs);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_PROMOTE_H
