//===- RestatePiece.h - What is known of one text of a model ----*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_RESTATEPIECE_H
#define FORSYDE_LIB_IMPORT_C_RESTATEPIECE_H

#include "clang/AST/Decl.h"
#include "clang/Lex/MacroInfo.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

namespace forsyde::c {

struct Inclusion {
  clang::CharSourceRange directive;
  llvm::StringRef replacement;
  /// Of a header of the model's own that was read here.
  clang::FileID file = {};
};

/// The prelude, or the text of one function.
struct Piece {
  clang::FileID file;
  llvm::SmallVector<Inclusion, 0> inclusions;
  /// The macros that it defines or removes, each with its earlier definition.
  llvm::MapVector<clang::IdentifierInfo *, const clang::MacroInfo *> macros;
  llvm::SmallVector<const clang::Decl *, 1> decls;
  /// What it declares at file scope, and whether later pieces see that.
  llvm::SmallVector<std::tuple<llvm::StringRef, const clang::NamedDecl *, bool>,
                    1>
      names;
  /// Its raw tokens. Those that were macros are marked `DisableExpand`.
  llvm::SmallVector<clang::Token, 0> words;
  llvm::StringMap<std::string> renamed;
};

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_RESTATEPIECE_H
