//===- CodeAnalysis.h - What the code of a declaration does -----*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_CODEANALYSIS_H
#define FORSYDE_LIB_IMPORT_C_CODEANALYSIS_H

#include "clang/AST/Decl.h"
#include "llvm/ADT/SetVector.h"

namespace forsyde::c {

using Decls = llvm::SetVector<const clang::Decl *>;

/// Visits `root` and all within it, each before its parts.
void walk(const clang::Stmt *root,
          llvm::function_ref<void(const clang::Stmt *)> visit);

/// The body of a function or the initialiser of a variable, if it has one.
const clang::Stmt *getCode(const clang::Decl *decl);

/// The variable that `expr` names, or null.
const clang::VarDecl *getVariable(const clang::Expr *expr);

/// The definition that a reference leads to, or null for one of a library.
const clang::Decl *getDefinition(const clang::Decl *decl);
void forEachReference(const clang::Decl *decl,
                      llvm::function_ref<void(const clang::Decl *)> visit);
/// Adds the functions and the lasting variables that `root` needs, and itself.
void reach(const clang::Decl *root, Decls &reached);

/// Visits each place within `decl` that declares or names a field.
void forEachFieldName(const clang::Decl *decl,
                      llvm::function_ref<void(clang::SourceLocation)> visit);

/// The process function among the definitions of a text. The importer chose one
/// that no other calls, and named the symbol after it.
const clang::FunctionDecl *
findProcessFunction(llvm::ArrayRef<const clang::Decl *> decls,
                    llvm::StringRef symbol);

/// What nvcc cannot compile for a GPU in `decl` itself; empty if nothing.
std::string findDeviceObstacle(const clang::Decl *decl, bool hasComplexStructs);

/// Whether a function of C, perhaps named as a builtin, is one of those that a
/// generated file defines for itself.
bool isInMathLibrary(llvm::StringRef name);
/// Likewise, whether it is `creal`, `cimag` or `conj`, of `float` or `double`.
bool isComplexAccessor(llvm::StringRef name);

/// Whether a call in one of two operands may change what the other one uses.
bool dependOnOrder(const clang::Expr *first, const clang::Expr *second);

/// The bytes of all the local variables and arguments in `decls`.
uint64_t countStackBytes(llvm::ArrayRef<const clang::Decl *> decls);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_CODEANALYSIS_H
