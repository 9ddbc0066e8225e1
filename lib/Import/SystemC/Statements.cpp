//===- Statements.cpp - The statements of unparsed C++ --------------------===//

#include "Statements.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

Statement systemc::readStatement(Words words) {
  Statement statement;
  size_t end = 0;
  if (words.get(0).is(tok::l_brace)) {
    statement.isCompound = true;
    end = words.findClosing(0);
    for (Words rest = words.between(1, end); !rest.empty();
         rest = rest.drop_front(statement.children.back().words.size()))
      statement.children.push_back(readStatement(rest));
  } else if (isAmong(words.get(0).text, "else for if while")) {
    statement.isCompound = true;
    size_t open = 1 + (words.get(1).text == "constexpr");
    statement.head = words.between(
        0, words[0].text == "else" ? 1 : words.findClosing(open) + 1);
    end = statement.head.size() - 1;
    // An `else` is a second child of its `if`.
    while (end + 1 < words.size() &&
           (statement.children.empty() ||
            (statement.children.size() == 1 && words[0].text == "if" &&
             words[end + 1].text == "else"))) {
      statement.children.push_back(readStatement(words.drop_front(end + 1)));
      end += statement.children.back().words.size();
    }
  } else if (words.startsWithMacro() &&
             words.get(words.findClosing(1) + 1).isName()) {
    end = words.findClosing(1);
  } else {
    bool endsWithBrace = isAmong(words.get(0).text, "catch switch try");
    while (end < words.size() && !words[end].is(tok::semi) &&
           !(endsWithBrace && words[end].is(tok::l_brace)))
      end = words.findClosing(end) + 1;
    end = words.findClosing(end);
  }
  statement.words = words.between(0, end + 1);
  return statement;
}

bool systemc::isLoop(const Statement &statement) {
  return isAmong(statement.head.get(0).text, "for while");
}
