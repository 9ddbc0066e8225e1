//===- RestateForCXX.h - Where C++ and CUDA differ from C -------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_RESTATEFORCXX_H
#define FORSYDE_LIB_IMPORT_C_RESTATEFORCXX_H

#include "CodeAnalysis.h"
#include "TranslationUnit.h"
#include "forsyde/Import/C/Restate.h"
#include "clang/Rewrite/Core/Rewriter.h"

namespace forsyde::c {

struct CXXEdits {
  TranslationUnit &unit;
  clang::Rewriter &rewriter;
  /// Spells a type in the names that the edited text has.
  llvm::function_ref<std::string(clang::QualType)> spell;
  /// The operations to carry out in unsigned arithmetic.
  const llvm::DenseSet<const clang::Stmt *> &overflows;
};

/// Edits the code of `decl` to mean in C++ what it means in C.
mlir::LogicalResult restateForCXX(const clang::Decl *decl,
                                  const CXXEdits &edits);

struct Placement {
  const Decls &onHost, &onDevice;
  bool isInNamespace;
};

/// Says of each function and lasting variable where it lies, and keeps it
/// private to the file.
void addQualifiers(llvm::ArrayRef<const clang::Decl *> decls,
                   const Placement &placement, clang::Rewriter &rewriter,
                   Restatement::Text &text);

/// What C and C++ both take for a word of C, which may follow the `[` of a
/// parameter.
llvm::StringRef translateKeyword(llvm::StringRef word, bool startsBrackets);
/// What C++ has for a keyword that the two share no spelling of; else empty.
llvm::StringRef getCXXKeyword(llvm::StringRef word);
/// Macros that give C++ such keywords.
std::string defineKeywords(llvm::ArrayRef<llvm::StringRef> words);

/// Definitions for those library functions that the code calls and that C++
/// overloads or device code lacks. They belong in the code's namespace.
std::string restateLibrary(llvm::ArrayRef<const clang::Decl *> onHost,
                           llvm::ArrayRef<const clang::Decl *> onDevice);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_RESTATEFORCXX_H
