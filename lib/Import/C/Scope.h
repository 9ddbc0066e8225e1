//===- Scope.h - A file scope for one function's text -----------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_SCOPE_H
#define FORSYDE_LIB_IMPORT_C_SCOPE_H

#include "ScopeRecorder.h"
#include "clang/Basic/FileEntry.h"

namespace clang {
class Decl;
class HeaderSearch;
class NamedDecl;
class Sema;
} // namespace clang

namespace forsyde::c {

/// C has one file scope. To give each function's text its own, its declarations
/// are taken out of name lookup once it is parsed, as clang-repl's undo does.
class Scope {
public:
  explicit Scope(clang::Sema &sema);

  /// Call this before a text is parsed. If it `ownsHeaders`, those end with it.
  /// If it `rereadsHeaders`, no earlier `#pragma once` keeps it from one.
  void open(bool ownsHeaders, bool rereadsHeaders);
  /// Call this after it. It ends the macros of the text in `file`.
  void endText(clang::FileID file);
  /// Whether `loc` is in that text, or in a header that ends with it.
  bool contains(clang::SourceLocation loc) const;
  /// Frees the text's names. Its definitions get symbols with that `number`.
  void close(size_t number);

private:
  void hide(clang::NamedDecl *decl);

  clang::Sema &sema;
  clang::Preprocessor &preprocessor;
  clang::SourceManager &sources;
  clang::HeaderSearch &headers;
  clang::FileID text;
  bool hasOwnHeaders = false;
  /// The headers with `#pragma once` that the text may read again.
  llvm::SmallVector<clang::FileEntryRef> reopened;
  /// The last declaration before the text.
  clang::Decl *start = nullptr;
  ScopeChanges changes;
};

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_SCOPE_H
