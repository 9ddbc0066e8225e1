//===- MathDeclarations.h - Functions that no header has --------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_MATHDECLARATIONS_H
#define FORSYDE_LIB_IMPORT_C_MATHDECLARATIONS_H

namespace clang {
class Sema;
} // namespace clang

namespace forsyde::c {

/// Declares `rsqrt` and `rsqrtf` wherever they are used and nothing else has
/// that name. Few C libraries have them, and many models define their own, with
/// which an ordinary declaration would clash.
void declareMathOnDemand(clang::Sema &sema);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_MATHDECLARATIONS_H
