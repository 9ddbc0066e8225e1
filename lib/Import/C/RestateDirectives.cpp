//===- RestateDirectives.cpp - Words to a compiler, in a model's C --------===//
//
// Another compiler builds the generated file. It must take the branches that
// Clang took, and get no licence to regroup or fuse floating-point operations.
//
//===----------------------------------------------------------------------===//

#include "RestateTokens.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/Regex.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;

static bool isWord(const Token &token, StringRef word) {
  return token.is(tok::raw_identifier) && token.getRawIdentifier() == word;
}

/// The tokens up to the end of the first group in parentheses.
static ArrayRef<Token> takeCall(ArrayRef<Token> words) {
  int depth = 0;
  for (auto [index, word] : llvm::enumerate(words)) {
    depth += word.is(tok::l_paren);
    if (word.is(tok::r_paren) && --depth == 0)
      return words.take_front(index + 1);
  }
  return words;
}

static SourceRange getRange(ArrayRef<Token> words) {
  return {words.front().getLocation(), words.back().getLocation()};
}

namespace {
class DirectiveEditor : public PPCallbacks {
public:
  DirectiveEditor(Preprocessor &preprocessor, TokenEditor &editor)
      : preprocessor(preprocessor), sources(preprocessor.getSourceManager()),
        editor(editor) {}

  void PragmaDirective(SourceLocation loc, PragmaIntroducerKind kind) override;
  void If(SourceLocation loc, SourceRange, ConditionValueKind value) override {
    settle(loc, "if", value == CVK_True);
  }
  void Elif(SourceLocation loc, SourceRange, ConditionValueKind value,
            SourceLocation) override {
    settle(loc, "elif", value == CVK_True);
  }
  void Ifdef(SourceLocation loc, const Token &,
             const MacroDefinition &macro) override {
    settle(loc, "if", static_cast<bool>(macro));
  }
  void Ifndef(SourceLocation loc, const Token &,
              const MacroDefinition &macro) override {
    settle(loc, "if", !macro);
  }

private:
  SmallVector<Token> readLine(SourceLocation start) const;
  void settle(SourceLocation loc, StringRef directive, bool holds);

  Preprocessor &preprocessor;
  const SourceManager &sources;
  TokenEditor &editor;
  /// Clang takes even `vectorize(enable)` as leave to regroup a sum.
  llvm::Regex loosePragma{
      "^[[:space:]]*(STDC|float_control|omp|acc|clang[[:space:]]+(loop|fp)|"
      "GCC[[:space:]]+(optimize|reset_options))([^[:alnum:]_]|$)"};
};
} // namespace

/// The raw tokens from `start` to the end of its line.
SmallVector<Token> DirectiveEditor::readLine(SourceLocation start) const {
  auto [file, offset] = sources.getDecomposedLoc(start);
  StringRef text = sources.getBufferData(file);
  Lexer lexer(sources.getLocForStartOfFile(file), preprocessor.getLangOpts(),
              text.begin(), text.begin() + offset, text.end());
  SmallVector<Token> words;
  Token word;
  for (lexer.LexFromRawLexer(word);
       word.isNot(tok::eof) && (words.empty() || !word.isAtStartOfLine());
       lexer.LexFromRawLexer(word))
    words.push_back(word);
  return words;
}

void DirectiveEditor::PragmaDirective(SourceLocation loc,
                                      PragmaIntroducerKind kind) {
  // For `_Pragma`, this lexer reads the contents of the string.
  auto *lexer = static_cast<Lexer *>(preprocessor.getCurrentLexer());
  if (!lexer || sources.isInSystemHeader(loc) || sources.isInSystemMacro(loc))
    return;
  StringRef rest =
      lexer->getBuffer().drop_front(lexer->getCurrentBufferOffset());
  if (!loosePragma.match(rest.split('\n').first))
    return;
  if (loc.isMacroID())
    return editor.expand(loc);
  SmallVector<Token> words = readLine(loc);
  editor.overwrite(
      getRange(kind == PIK_HashPragma ? ArrayRef(words) : takeCall(words)), "");
}

/// Replaces a condition that asks for one of the compiler's own macros.
void DirectiveEditor::settle(SourceLocation loc, StringRef directive,
                             bool holds) {
  if (sources.isInSystemHeader(loc))
    return;
  SmallVector<Token> words = readLine(loc);
  auto *name = llvm::find_if(words, [](const Token &word) {
    return word.is(tok::raw_identifier) &&
           word.getRawIdentifier().starts_with("__");
  });
  if (name != words.end())
    editor.overwrite(getRange(words),
                     (directive + (holds ? " 1" : " 0") + " /* " +
                      name->getRawIdentifier() + " */")
                         .str());
}

void c::editDirectives(Preprocessor &preprocessor, TokenEditor &editor) {
  preprocessor.addPPCallbacks(
      std::make_unique<DirectiveEditor>(preprocessor, editor));
}

void c::editAttributes(ArrayRef<Token> words, TokenEditor &editor) {
  for (auto [index, word] : llvm::enumerate(words)) {
    if (!isWord(word, "__attribute__"))
      continue;
    for (ArrayRef<Token> rest = takeCall(words.drop_front(index));
         rest.size() > 1; rest = rest.drop_front())
      if ((isWord(rest[0], "optimize") || isWord(rest[0], "__optimize__")) &&
          rest[1].is(tok::l_paren))
        for (const Token &part : takeCall(rest))
          editor.respell(part.getLocation(), "");
  }
}
