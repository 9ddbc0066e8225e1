//===- DynamicSizes.h - What a network asks of its sizes --------*- C++ -*-===//

#ifndef FORSYDE_CONVERSION_FORSYDETOPLAN_DYNAMICSIZES_H
#define FORSYDE_CONVERSION_FORSYDETOPLAN_DYNAMICSIZES_H

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"

namespace forsyde {

/// The `limits` of the program that a flat network becomes. Reports an error if
/// it has a size that its module does not list.
mlir::FailureOr<Shape> findLimits(NetworkOp network);

} // namespace forsyde

#endif // FORSYDE_CONVERSION_FORSYDETOPLAN_DYNAMICSIZES_H
