//===- Bodies.h - What code that is not compiled may do ---------*- C++ -*-===//
//
// The functions of modules need all of SystemC, so Clang skips their bodies.
// What they do is judged from their words alone.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_BODIES_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_BODIES_H

#include "clang/AST/DeclCXX.h"

namespace forsyde::systemc {

/// A token of C++, before preprocessing.
struct Word {
  template <typename... Kinds>
  bool is(Kinds... kinds) const {
    return ((kind == kinds) || ...);
  }

  clang::tok::TokenKind kind = clang::tok::eof;
  llvm::StringRef text;
  clang::SourceLocation loc;
};

/// The words from `start` on, in its file, until `isLast` holds for one.
std::vector<Word> readWords(clang::SourceLocation start,
                            const clang::ASTContext &ast,
                            llvm::function_ref<bool(const Word &)> isLast);

/// Of one of the user's functions.
struct Body {
  const clang::FunctionDecl *function;
  /// From a constructor's initialisers on.
  std::vector<Word> words;
  bool isSkipped;
};

bool isModule(const clang::CXXRecordDecl *record);

/// Whether `variable` gets no value of its own: zero, or an empty container.
bool isBlank(const clang::VarDecl &variable);

/// Where `body`, or one of `bodies` that it calls, may change `variable` before
/// the simulation ends. Invalid if nowhere. Any call of a function may change
/// its `static` variables.
clang::SourceLocation findWrite(const clang::VarDecl &variable,
                                const Body &body, llvm::ArrayRef<Body> bodies);

/// Whether anything in `text` may change `variable`.
bool mayWrite(const clang::VarDecl &variable, const std::string &text,
              llvm::ArrayRef<Body> bodies);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_BODIES_H
