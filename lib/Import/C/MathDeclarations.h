//===- MathDeclarations.h - Functions that no header has --------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_MATHDECLARATIONS_H
#define FORSYDE_LIB_IMPORT_C_MATHDECLARATIONS_H

#include "llvm/ADT/StringRef.h"

namespace clang {
class Decl;
class FunctionDecl;
class Sema;
} // namespace clang

namespace llvm {
class GlobalValue;
} // namespace llvm

namespace forsyde::c {

/// Few C libraries have `rsqrt`. glibc declares `exp10` only on request, and
/// may give C11's `CMPLX` only to GCC.
inline constexpr llvm::StringRef kDeclaredOnDemand[] = {
    "exp10", "exp10f", "rsqrt", "rsqrtf", "CMPLX", "CMPLXF", "CMPLXL"};

/// Declares those wherever they are used and nothing else has that name. Many
/// models define their own, with which an ordinary declaration would clash.
void declareMathOnDemand(clang::Sema &sema);

/// Whether `symbol` declares one of those, with the type that it has here.
bool isProvidedOnDemand(const llvm::GlobalValue &symbol);

/// Finds a declaration that gives `decl`, a function of the math library,
/// another type than it has. Calls would pass their arguments wrongly.
const clang::FunctionDecl *findWrongDeclaration(const clang::Decl *decl);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_MATHDECLARATIONS_H
