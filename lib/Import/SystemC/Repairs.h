//===- Repairs.h - Reading files that Clang refuses -------------*- C++ -*-===//
//
// A model's files may hold what only `g++ -fpermissive` takes, and code for a
// test bench that needs all of SystemC. So a copy of their text is edited where
// Clang reports errors, and parsed again: conversions are made explicit, and
// whatever else fails is left out. That is an error only if the model needs it.
//
// Parsing again is slower than going on after an error, but Clang's recovery
// drops statements without a word.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_REPAIRS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_REPAIRS_H

#include "UserHeaders.h"
#include "mlir/IR/Diagnostics.h"
#include "clang/Basic/Diagnostic.h"
#include <deque>

namespace forsyde::systemc {

/// Replaces `length` characters.
struct Patch {
  clang::SourceLocation loc;
  unsigned length;
  std::string text;
};

/// The patches after which Clang takes what it has reported, if GCC does so
/// under `-fpermissive`. `error` is what `info` is a note of, or else its own
/// place.
llvm::SmallVector<Patch, 2> permit(const clang::Diagnostic &info,
                                   clang::SourceLocation error,
                                   const clang::LangOptions &language);

/// One of Clang's errors.
struct Fault {
  /// Where it is, or where the user's code uses the template that it is in.
  clang::SourceLocation culprit;
  /// Whether leaving code out could change what the rest means.
  bool isFatal = false;
  llvm::SmallVector<Patch, 2> patches;
  mlir::Diagnostic report;
};

/// Code that was left out.
struct Loss {
  enum Kind : uint8_t { Body, Declaration, Include } kind;
  mlir::Location loc;
  std::string text;
  /// Those that it may have declared, and that of a function that it did.
  std::vector<std::string> names;
  std::string function;
  std::vector<mlir::Diagnostic> errors;
};

/// The state of one translation unit's files, from one parse to the next.
class Repairs {
public:
  /// A body that is left out becomes `{ forsyde_lost(number, index); }`, where
  /// `index` is its place among the losses.
  explicit Repairs(unsigned number) : number(number) {}

  /// Has `sources` read the edited texts.
  void apply(clang::SourceManager &sources) const;
  /// Edits the texts, and takes the reports of the faults that it deals with.
  /// Fails if another parse cannot help.
  mlir::LogicalResult
  mend(llvm::MutableArrayRef<Fault> faults, const UserHeaders &headers,
       const clang::SourceManager &sources,
       llvm::function_ref<mlir::Location(clang::SourceLocation)> locate);

  std::deque<Loss> losses;
  /// Whether a pointer is cast to a smaller integer.
  bool narrowsPointers = false;

private:
  unsigned number;
  unsigned numRounds = 0;
  /// By path.
  llvm::StringMap<std::string> texts;
};

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_REPAIRS_H
