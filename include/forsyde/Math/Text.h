//===- Text.h - The math library as C ---------------------------*- C++ -*-===//

#ifndef FORSYDE_MATH_TEXT_H
#define FORSYDE_MATH_TEXT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace forsyde {

/// Begins each name in the library's text, so `sinf` is `forsyde_sinf` there.
inline constexpr llvm::StringLiteral kMathPrefix = "forsyde_";

/// On the module of a model in C++: the functions that its text calls, also
/// where the importer has folded the call or split it in two.
inline constexpr llvm::StringLiteral kMathAttrName = "forsyde.math";

/// Returns the definitions of `functions`, such as `sinf` or `cexp`, and of all
/// that they use. A function's begins with `qualifiers`, or with
/// `coldQualifiers` if it must not be inlined. The text is C, C++ and CUDA. It
/// needs <math.h>, <stdbool.h>, <stdint.h> and <string.h>, and a compiler that
/// neither regroups its arithmetic nor fuses it.
std::string printMathLibrary(llvm::ArrayRef<std::string> functions,
                             llvm::StringRef qualifiers,
                             llvm::StringRef coldQualifiers = "",
                             llvm::StringRef prefix = kMathPrefix);

/// The declaration of a function for the types `real` and `Complex`, such as
/// `real frexp(real x, int *exponent)` for "frexp".
llvm::StringRef getMathDeclaration(llvm::StringRef name);

/// What Clang may read in place of those headers.
llvm::StringRef getMathPrelude();

} // namespace forsyde

#endif // FORSYDE_MATH_TEXT_H
