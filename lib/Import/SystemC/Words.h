//===- Words.h - C++ that Clang has not parsed ------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_WORDS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_WORDS_H

#include "clang/Basic/SourceLocation.h"
#include "clang/Basic/TokenKinds.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"
#include <vector>

namespace forsyde::systemc {

/// A token of C++, before preprocessing.
struct Word {
  template <typename... Kinds>
  bool is(Kinds... kinds) const {
    return ((kind == kinds) || ...);
  }
  /// Also true of a keyword.
  bool isName() const { return is(clang::tok::raw_identifier); }

  clang::tok::TokenKind kind = clang::tok::eof;
  llvm::StringRef text;
  clang::SourceLocation loc;
  bool isInDirective = false;
};

/// A run of words. An empty word lies beyond each end.
struct Words : llvm::ArrayRef<Word> {
  using ArrayRef::ArrayRef;
  Words(llvm::ArrayRef<Word> words) : ArrayRef(words) {}

  Word get(size_t at) const { return at < size() ? (*this)[at] : Word(); }
  /// From `first` up to, but without, `end`.
  Words between(size_t first, size_t end) const;
  /// The position of `word`, which is one of these and no copy.
  size_t indexOf(const Word &word) const { return &word - data(); }
  bool encloses(const Word &word) const {
    return begin() <= &word && &word < end();
  }
  /// Whether any is among the words of `list`.
  bool hasAny(llvm::StringRef list) const;
  /// Whether they start as `NAME(...)` does, and so perhaps with a macro.
  bool startsWithMacro() const;
  /// The position of the bracket that closes the one at `at`, or else the end.
  size_t findClosing(size_t at) const;
  /// The position of the `<` of the template arguments that end at `at`.
  size_t findOpeningAngle(size_t at) const;
  /// The position of the last brace of a lambda that starts at `at`, or else
  /// `at`.
  size_t findLambdaEnd(size_t at) const;
  /// What commas separate between the bracket at `at` and its partner.
  std::vector<Words> getArguments(size_t at) const;
  /// The same of all the words.
  std::vector<Words> split() const;
  /// As one line.
  std::string str() const;
};

/// Whether `word` is one of those that spaces separate in `list`.
bool isAmong(llvm::StringRef word, llvm::StringRef list);

/// The words of `text`, which must outlive them. They have no places.
std::vector<Word> readWords(const std::string &text);
/// The words from `start` on, in its file, until `isLast` holds for one.
std::vector<Word>
readWords(clang::SourceLocation start, const clang::SourceManager &sources,
          llvm::function_ref<bool(const Word &)> isLast = nullptr);
std::vector<Word> readWords(clang::SourceRange range,
                            const clang::SourceManager &sources);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_WORDS_H
