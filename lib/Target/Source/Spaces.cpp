//===- Spaces.cpp - White space that only Clang accepts -------------------===//

#include "Spaces.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"

using namespace clang;

std::string forsyde::source::makeSpacesPlain(const std::string &code,
                                             bool isCXX) {
  LangOptions language;
  language.LineComment = language.C99 = language.C11 = true;
  language.RawStringLiterals = true;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = isCXX;
  const char *done = code.data();
  Lexer lexer({}, language, done, done, done + code.size());
  std::string result;
  Token token;
  do {
    lexer.LexFromRawLexer(token);
    // The importer has refused any other character that starts no token.
    const char *start = lexer.getBufferLocation() - token.getLength();
    if (token.is(tok::unknown) && !llvm::isASCII(*start)) {
      result.append(done, start) += ' ';
      done = lexer.getBufferLocation();
    }
  } while (token.isNot(tok::eof));
  return result.append(done, code.data() + code.size());
}
