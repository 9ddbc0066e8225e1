//===- Types.h - C++ types on signals ---------------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_TYPES_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_TYPES_H

#include "Frontend.h"
#include "clang/AST/Type.h"
#include "llvm/ADT/BitVector.h"

namespace forsyde::systemc {

/// The C++ that a type's name in the XML stands for, unless it was registered.
std::string demangleType(llvm::StringRef name);

/// `type` in words that mean the same anywhere.
std::string spell(clang::QualType type, const clang::ASTContext &ast);

/// Fills in all of a TokenType but its name and its parts. `type` is complete.
TokenType describeType(clang::QualType type, const clang::ASTContext &ast,
                       mlir::Location loc);

/// The bytes of `tokens` that are not padding.
llvm::BitVector getDataBytes(Tokens tokens);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_TYPES_H
