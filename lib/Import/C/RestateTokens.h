//===- RestateTokens.h - Edit C as the parser saw it ------------*- C++ -*-===//
//
// Clang's Rewriter cannot reach into a macro. This editor takes edits to any of
// the parser's tokens, and writes out the uses of macros in which they lie. The
// library's macros stay, since each compiler has its own: only their arguments
// change.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_C_RESTATETOKENS_H
#define FORSYDE_LIB_IMPORT_C_RESTATETOKENS_H

#include "TranslationUnit.h"
#include "clang/Lex/Token.h"
#include "clang/Rewrite/Core/Rewriter.h"
#include <map>

namespace forsyde::c {

/// The parts of a construct must be edited before the whole.
class TokenEditor {
public:
  /// Must see all that `unit` parses.
  explicit TokenEditor(TranslationUnit &unit);

  /// All that the parser got from the model's text and the macros in it.
  llvm::ArrayRef<clang::Token> getTokens() const { return tokens; }

  /// Changes a word of a file, also where a macro takes it.
  void respell(clang::SourceLocation word, llvm::StringRef text) {
    spellings[word] = text;
  }
  /// Replaces words of a file that are no code, such as a directive.
  void overwrite(clang::SourceRange words, llvm::StringRef text) {
    patches.try_emplace(words, text);
  }
  /// Writes out the use of a macro in which `loc` lies, without its pragmas.
  void expand(clang::SourceLocation loc) { expansions.push_back(loc); }

  /// Does nothing to a mere part of one of the library's macros.
  void wrap(clang::SourceRange range, const llvm::Twine &before,
            const llvm::Twine &after = "");
  void replace(clang::SourceRange range, const llvm::Twine &text);
  /// The code with its edits so far, and with its macros written out.
  std::string getText(clang::SourceRange range);
  /// The same for all the copies that the library's macros make of a token.
  clang::SourceLocation getOriginal(clang::SourceLocation loc) const;

  /// Reports that the code at `loc` has no form that means the same.
  void refuse(clang::SourceLocation loc, const llvm::Twine &why);
  /// Comes once, after all edits. Fails if anything was refused.
  mlir::LogicalResult apply(clang::Rewriter &rewriter);

private:
  /// Puts a range before those within it.
  struct OutermostFirst {
    bool operator()(clang::SourceRange a, clang::SourceRange b) const {
      return std::pair(a.getBegin(), b.getEnd()) <
             std::pair(b.getBegin(), a.getEnd());
    }
  };
  /// The first and the last of some `tokens`.
  using Run = std::pair<size_t, size_t>;

  Run getRun(clang::SourceRange range) const {
    return {indices.at(range.getBegin()), indices.at(range.getEnd())};
  }
  clang::SourceLocation getEdge(clang::SourceLocation loc, bool isEnd) const;
  /// The word of a file, or the use of a macro, that a token comes from.
  clang::SourceRange getExtent(clang::SourceLocation loc) const;
  std::string spell(const clang::Token &token);
  std::string getText(Run run);
  void patchRuns();

  TranslationUnit &unit;
  clang::SourceManager &sources;
  const clang::LangOptions &language;
  std::vector<clang::Token> tokens;
  llvm::DenseMap<clang::SourceLocation, size_t> indices;

  llvm::DenseMap<clang::SourceLocation, std::string> spellings, replacements,
      prefixes, suffixes;
  /// The tokens that are to be written anew.
  std::vector<Run> runs;
  std::vector<clang::SourceLocation> expansions;
  std::map<clang::SourceRange, std::string, OutermostFirst> patches;
  bool hasFailed = false;
};

/// Has `editor` take out the directives, of all that `preprocessor` reads from
/// now on, that would make the result depend on the compiler of the text.
void editDirectives(clang::Preprocessor &preprocessor, TokenEditor &editor);
/// Likewise for GCC's attribute `optimize` among the raw tokens of a text.
void editAttributes(llvm::ArrayRef<clang::Token> words, TokenEditor &editor);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_RESTATETOKENS_H
