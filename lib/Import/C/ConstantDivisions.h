//===- ConstantDivisions.h - Divisions that Clang must not fold -*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_CONSTANTDIVISIONS_H
#define FORSYDE_LIB_IMPORT_C_CONSTANTDIVISIONS_H

namespace clang {
class Decl;
} // namespace clang

namespace forsyde::c {

/// Clang's code generator folds `7 / 0` and `INT_MIN / -1` to poison. This has
/// each integer division by 0 or -1 in the functions of `decl` read its divisor
/// from memory, so that it becomes an instruction like any other.
void keepConstantDivisions(clang::Decl *decl);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_CONSTANTDIVISIONS_H
