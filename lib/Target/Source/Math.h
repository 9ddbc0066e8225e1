//===- Math.h - The math library in a generated file ------------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_SOURCE_MATH_H
#define FORSYDE_LIB_TARGET_SOURCE_MATH_H

#include "forsyde/Import/C/RestateHelpers.h"
#include "forsyde/Target/Source/Source.h"

namespace forsyde::source {

/// Defines the `mathFunctions` of `helpers`, and adds the helpers that they
/// need in turn. The text belongs after those.
mlir::FailureOr<std::string> printMath(c::Helpers &helpers,
                                       const SourceOptions &options,
                                       mlir::MLIRContext *context);

/// Adds the functions that the C++ of a ForSyDe-SystemC model calls.
void addMathOfCXX(mlir::ModuleOp plan, c::Helpers &helpers);
/// Sends the calls of C++, which is not edited, to the `mathFunctions` of
/// `helpers`. The text must precede the standard headers.
std::string redirectMath(const c::Helpers &helpers);

} // namespace forsyde::source

#endif // FORSYDE_LIB_TARGET_SOURCE_MATH_H
