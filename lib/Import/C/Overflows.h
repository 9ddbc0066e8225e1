//===- Overflows.h - Signed operations that may overflow --------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_OVERFLOWS_H
#define FORSYDE_LIB_IMPORT_C_OVERFLOWS_H

#include "clang/AST/Decl.h"
#include "llvm/ADT/DenseSet.h"

namespace forsyde::c {

/// The signed operations of `decls` that may overflow. None if the code only
/// adds and multiplies their results and `isObserved` is false: a compiler then
/// has nothing to conclude from assuming that they do not.
llvm::DenseSet<const clang::Stmt *>
findOverflows(llvm::ArrayRef<const clang::Decl *> decls, bool isObserved);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_OVERFLOWS_H
