//===- SizeArguments.h - Handing dynamic sizes to functions -----*- C++ -*-===//

#ifndef FORSYDE_CONVERSION_PLANTOKERNELS_SIZEARGUMENTS_H
#define FORSYDE_CONVERSION_PLANTOKERNELS_SIZEARGUMENTS_H

#include "mlir/IR/BuiltinOps.h"

namespace forsyde {

/// On a `plan.call`: the extents that its callee takes after the tokens.
constexpr llvm::StringLiteral kSizesAttrName = "plan.sizes";

/// Instances of one model may differ in their sizes, so those cannot stay
/// globals. This makes them trailing `i32` arguments of each function that
/// reads one, and of all its callers.
mlir::LogicalResult passSizesAsArguments(mlir::ModuleOp module);

} // namespace forsyde

#endif // FORSYDE_CONVERSION_PLANTOKERNELS_SIZEARGUMENTS_H
