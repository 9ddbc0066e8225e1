//===- Elements.h - C types and values on signals ---------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_ELEMENTS_H
#define FORSYDE_LIB_IMPORT_C_ELEMENTS_H

#include "forsyde/Import/C/Frontend.h"
#include "clang/AST/Type.h"

namespace clang {
class APValue;
class ParmVarDecl;
} // namespace clang

namespace forsyde::c {

using ErrorEmitter = llvm::function_ref<mlir::InFlightDiagnostic()>;

/// Fails if a signal cannot carry `type`.
mlir::FailureOr<Element> convertElement(clang::QualType type,
                                        const clang::ASTContext &ast,
                                        mlir::MLIRContext *context,
                                        ErrorEmitter emitError);

/// Notes in `operand` the extents that a pointer parameter declares.
void readExtents(const clang::ParmVarDecl *parameter, Operand &operand,
                 mlir::MLIRContext *context);

/// The dynamic extent that `decl` stands for, if any.
std::optional<Extent> getDynamicSize(const clang::Decl *decl,
                                     mlir::MLIRContext *context);

/// Stores the image in memory of `value` from `offset` on, growing `bytes` no
/// further than needed. Fails on an address.
mlir::LogicalResult storeValue(const clang::APValue &value,
                               clang::QualType type,
                               const clang::ASTContext &ast, size_t offset,
                               std::vector<char> &bytes);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_ELEMENTS_H
