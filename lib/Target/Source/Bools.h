//===- Bools.h - The callers' bytes as values of `bool` ---------*- C++ -*-===//
//
// A model takes any byte but zero for true, and a C compiler knows only 1. So a
// source file works on a copy of what its caller gives, with such bytes mended.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_TARGET_SOURCE_BOOLS_H
#define FORSYDE_LIB_TARGET_SOURCE_BOOLS_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde::source {

/// Whether `buffer` may hold a `bool` that the model has not computed.
bool takesBools(plan::BufferOp buffer);

/// Writes the case of a `switch` that mends the elements of `buffer`, whose
/// position in the table is given.
void printBoolCase(plan::BufferOp buffer, int position, llvm::raw_ostream &os);

} // namespace forsyde::source

#endif // FORSYDE_LIB_TARGET_SOURCE_BOOLS_H
