//===- Text.h - The math library as C ---------------------------*- C++ -*-===//

#ifndef FORSYDE_MATH_TEXT_H
#define FORSYDE_MATH_TEXT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace forsyde {

/// Begins each name in the library's text, so `sinf` is `forsyde_sinf` there.
inline constexpr llvm::StringLiteral kMathPrefix = "forsyde_";

/// Returns the definitions of `functions`, such as `sinf` or `cexp`, and of all
/// that they use. Each function's begins with `qualifiers`. The text is C, C++
/// and CUDA. It needs <math.h>, <stdbool.h>, <stdint.h> and <string.h>, and a
/// compiler that neither regroups its arithmetic nor fuses it.
std::string printMathLibrary(llvm::ArrayRef<std::string> functions,
                             llvm::StringRef qualifiers);

/// What Clang may read in place of those headers.
llvm::StringRef getMathPrelude();

} // namespace forsyde

#endif // FORSYDE_MATH_TEXT_H
