//===- Accesses.h - The spellings of accesses, as affine maps ---*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_ACCESSES_H
#define FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_ACCESSES_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde {

/// What an access of the forsyde dialect means for a map on `lanes`.
plan::AccessAttr convertAccess(mlir::Attribute access, ShapeRef lanes);

/// A transposition of a token, and how a map then reads the result.
struct Transposition {
  Shape lanes;
  plan::AccessAttr read;
  AxesAccessAttr rest;
};

/// Moves the axes that a lane takes whole to the end, so that its elements are
/// consecutive. Gives nothing if they already are.
std::optional<Transposition> makeConsecutive(AxesAccessAttr access);

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_ACCESSES_H
