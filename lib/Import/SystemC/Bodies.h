//===- Bodies.h - What code that is not compiled may do ---------*- C++ -*-===//
//
// The functions of modules need all of SystemC, so Clang skips their bodies.
// What they do is judged from their words alone.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_BODIES_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_BODIES_H

#include "Words.h"
#include "clang/AST/DeclCXX.h"

namespace forsyde::systemc {

/// Of one of the user's functions.
struct Body {
  /// Null for other code.
  const clang::FunctionDecl *function;
  /// From a constructor's initialisers on.
  std::vector<Word> words;
  bool isSkipped;
};

bool isModule(const clang::CXXRecordDecl *record);

/// Whether `variable` gets no value of its own: zero, or an empty container.
bool isBlank(const clang::VarDecl &variable);

/// What becomes of the names in some words, each known by its position.
class Mentions {
public:
  /// `bodies` tell what calls do with their arguments.
  Mentions(Words words, llvm::ArrayRef<Body> bodies)
      : words(words), bodies(bodies) {}

  bool isMember(size_t at) const {
    return words.get(at - 1).is(clang::tok::period, clang::tok::arrow);
  }
  bool isDeclared(size_t at) const;
  /// An array or an object `isAggregate`: most uses of all of it may change it.
  bool isWritten(size_t at, bool isAggregate, bool isArray = false) const;

private:
  /// The part of its statement that precedes `at`.
  Words getLead(size_t at) const;
  /// Whether `at` follows a comma in a declaration, as `b` in `int a, b;`.
  bool continuesDeclaration(size_t at) const;
  /// Whether the call around `at` may change that argument.
  bool isChangedByCall(size_t at, bool isAggregate) const;

  Words words;
  llvm::ArrayRef<Body> bodies;
};

/// Where `body`, or one of `bodies` that it calls, may change `variable` before
/// the simulation ends. Null if nowhere. Any call of a function may change its
/// `static` variables.
const Word *findWrite(const clang::VarDecl &variable, const Body &body,
                      llvm::ArrayRef<Body> bodies);

/// Whether anything in `words` may change `variable`.
bool mayWrite(const clang::VarDecl &variable, Words words,
              llvm::ArrayRef<Body> bodies);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_BODIES_H
