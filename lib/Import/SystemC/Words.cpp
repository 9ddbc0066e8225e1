//===- Words.cpp - C++ that Clang has not parsed --------------------------===//

#include "Words.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

bool systemc::isAmong(StringRef word, StringRef list) {
  return llvm::is_contained(llvm::split(list, ' '), word);
}

static std::vector<Word> lex(SourceLocation file, StringRef text, size_t offset,
                             llvm::function_ref<bool(const Word &)> isLast) {
  LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = true;
  language.LineComment = language.RawStringLiterals = true;
  Lexer lexer(file, language, text.begin(), text.begin() + offset, text.end());
  std::vector<Word> words;
  bool isInDirective = false;
  for (Token token;;) {
    lexer.LexFromRawLexer(token);
    if (token.is(tok::eof))
      return words;
    // Clang takes a non-breaking space for a space.
    if (token.is(tok::unknown) &&
        StringRef(lexer.getBufferLocation() - token.getLength(),
                  token.getLength()) == "\xC2\xA0")
      continue;
    if (token.isAtStartOfLine())
      isInDirective = token.is(tok::hash);
    words.push_back(
        {token.getKind(),
         {lexer.getBufferLocation() - token.getLength(), token.getLength()},
         file.isValid() ? token.getLocation() : file,
         isInDirective});
    if (isLast && !isInDirective && isLast(words.back()))
      return words;
  }
}

std::vector<Word> systemc::readWords(const std::string &text) {
  return lex({}, text, 0, nullptr);
}

std::vector<Word>
systemc::readWords(SourceLocation start, const SourceManager &sources,
                   llvm::function_ref<bool(const Word &)> isLast) {
  auto [file, offset] = sources.getDecomposedExpansionLoc(start);
  return lex(sources.getLocForStartOfFile(file), sources.getBufferData(file),
             offset, isLast);
}

std::vector<Word> systemc::readWords(SourceRange range,
                                     const SourceManager &sources) {
  SourceLocation end = sources.getExpansionRange(range.getEnd()).getEnd();
  return readWords(range.getBegin(), sources,
                   [&](const Word &word) { return word.loc >= end; });
}

Words Words::between(size_t first, size_t end) const {
  end = std::min(end, size());
  return take_front(end).drop_front(std::min(first, end));
}

bool Words::hasAny(StringRef list) const {
  return llvm::any_of(*this,
                      [&](const Word &it) { return isAmong(it.text, list); });
}

bool Words::startsWithMacro() const {
  return get(1).is(tok::l_paren) && get(0).isName() &&
         get(0).text.upper() == get(0).text;
}

size_t Words::findClosing(size_t at) const {
  for (int depth = 0; at < size(); ++at) {
    depth += get(at).is(tok::l_paren, tok::l_square, tok::l_brace) -
             get(at).is(tok::r_paren, tok::r_square, tok::r_brace);
    if (depth == 0)
      break;
  }
  return at;
}

static int getAngles(const Word &word) {
  return word.is(tok::less) - word.is(tok::greater) -
         (2 * word.is(tok::greatergreater));
}

size_t Words::findOpeningAngle(size_t at) const {
  for (int depth = 0; at > 0; --at)
    if ((depth += getAngles(get(at))) >= 0)
      break;
  return at;
}

size_t Words::findLambdaEnd(size_t at) const {
  Word before = get(at - 1);
  if (!get(at).is(tok::l_square) ||
      !(before.is(tok::eof, tok::l_paren, tok::l_brace, tok::comma,
                  tok::equal) ||
        before.text == "return"))
    return at;
  for (size_t next = at; next < size() && !get(next).is(tok::semi);
       next = findClosing(next) + 1)
    if (get(next).is(tok::l_brace))
      return findClosing(next);
  return at;
}

/// Where the template arguments end that start at `at`, or else `at`.
static size_t skipAngles(Words words, size_t at) {
  if (!words.get(at).is(tok::less) || !words.get(at - 1).isName())
    return at;
  int depth = 0;
  for (size_t next = at; next < words.size();
       next = words.findClosing(next) + 1)
    if ((depth += getAngles(words[next])) <= 0)
      return words.get(next + 1).is(tok::numeric_constant) ? at : next;
  return at;
}

std::vector<Words> Words::split() const {
  std::vector<Words> items;
  size_t start = 0;
  for (size_t at = 0; at < size(); at = findClosing(skipAngles(*this, at)) + 1)
    if (get(at).is(tok::comma))
      items.push_back(between(std::exchange(start, at + 1), at));
  if (start < size())
    items.push_back(between(start, size()));
  return items;
}

std::vector<Words> Words::getArguments(size_t at) const {
  return between(at + 1, findClosing(at)).split();
}

std::string Words::str() const {
  std::string text;
  for (auto [at, word] : llvm::enumerate(*this)) {
    if (at != 0 && get(at - 1).text.end() != word.text.begin())
      text += ' ';
    text += word.text;
  }
  return text;
}
