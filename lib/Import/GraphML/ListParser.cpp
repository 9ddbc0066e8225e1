//===- ListParser.cpp - Lists of expressions over sizes -------------------===//

#include "ListParser.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

static bool isWordCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

bool graphml::isName(StringRef word) {
  return !word.empty() && (llvm::isAlpha(word[0]) || word[0] == '_');
}

StringRef ListParser::consumeWord() {
  StringRef word = rest.ltrim().take_while(isWordCharacter);
  rest = rest.ltrim().drop_front(word.size());
  return word;
}

StringRef ListParser::consumeOperator(StringRef operators) {
  StringRef next = rest.ltrim().take_front();
  if (next.empty() || !operators.contains(next))
    return {};
  consume(next[0]);
  return next;
}

LogicalResult ListParser::parseCall(StringRef name, unsigned depth) {
  if (name == "rank") {
    current.terms.push_back({"#", 0, consumeWord()});
    return expect(')');
  }
  if (!llvm::is_contained({"min", "max", "gcd", "divisor"}, name))
    return emitError(name) << "unknown function '" << name.str()
                           << "'; sizes have min, max, gcd, divisor and rank";
  if (failed(parseSum(depth)) || failed(expect(',')) || failed(parseSum(depth)))
    return failure();
  current.terms.push_back({"(", 0, name});
  return expect(')');
}

LogicalResult ListParser::parseAxes(StringRef name, unsigned depth) {
  auto parseBound = [&](StringRef ends, int64_t byDefault) {
    if (!isAt(ends))
      return parseSum(depth);
    current.terms.push_back({"0", byDefault});
    return success();
  };
  if (failed(parseBound(":", 0)))
    return failure();
  bool isSlice = consume(':');
  if (isSlice && failed(parseBound("]", INT64_MAX)))
    return failure();
  current.terms.push_back({isSlice ? ":" : "[", 0, name});
  return expect(']');
}

LogicalResult ListParser::parseFactor(unsigned depth) {
  if (depth > kMaxDepth)
    return emitError(rest) << "the expression is nested too deeply";
  if (StringRef sign = consumeOperator("+-"); !sign.empty()) {
    current.terms.push_back({"0", 0});
    if (failed(parseFactor(depth + 1)))
      return failure();
    current.terms.push_back({sign});
    return success();
  }
  if (consume('('))
    return success(succeeded(parseSum(depth + 1)) && succeeded(expect(')')));

  Expression::Term term{consumeWord()};
  if (isName(term.spelling)) {
    if (rest.consume_front("["))
      return parseAxes(term.spelling, depth + 1);
    if (!sizes.getAll().contains(term.spelling)) {
      if (rest.consume_front("("))
        return parseCall(term.spelling, depth + 1);
      return emitError(term.spelling)
             << "unknown size '" << term.spelling.str()
             << "'; the graph's 'sizes' must declare it first";
    }
  } else if (rest.starts_with('.') ||
             term.spelling.getAsInteger(10, term.number)) {
    return emitError(term.spelling)
           << "expected a decimal integer of at most 63 bits or a named size "
           << "in '" << text.trimmed().str() << "'";
  }
  current.terms.push_back(term);
  return success();
}

LogicalResult ListParser::parseProduct(unsigned depth) {
  if (failed(parseFactor(depth)))
    return failure();
  for (StringRef op; !(op = consumeOperator("*/%")).empty();) {
    if (failed(parseFactor(depth)))
      return failure();
    current.terms.push_back({op});
  }
  return success();
}

LogicalResult ListParser::parseSum(unsigned depth) {
  if (failed(parseProduct(depth)))
    return failure();
  // `-1:1 -1:1` is two items, while `N-1` and `N - 1` are one.
  auto startsItem = [&] {
    StringRef next = rest.ltrim();
    return depth == 0 && next.size() < rest.size() && next.size() > 1 &&
           next[0] == '-' && !llvm::isSpace(next[1]);
  };
  for (StringRef op; !startsItem() && !(op = consumeOperator("+-")).empty();) {
    if (failed(parseProduct(depth)))
      return failure();
    current.terms.push_back({op});
  }
  return success();
}

FailureOr<Expression> ListParser::parseExpression() {
  StringRef start = rest.ltrim();
  current = {};
  if (failed(parseSum(0)))
    return failure();
  current.spelling = start.drop_back(rest.size()).str();
  current.loc = text.locate(start);
  // `65,536` must not pass for a list of two sizes.
  StringRef group = rest.substr(1).take_while(isWordCharacter);
  if (rest.starts_with(',') && llvm::isDigit(current.spelling.back()) &&
      group.size() == 3 && llvm::all_of(group, llvm::isDigit))
    return emitError(start) << "'" << current.spelling << "," << group
                            << "' could be one number or two; remove the "
                               "comma, or put a space after it";
  return current;
}

FailureOr<SmallVector<Expression, 1>> ListParser::parseAll() {
  SmallVector<Expression, 1> items;
  do {
    FailureOr<Expression> item = parseExpression();
    if (failed(item))
      return failure();
    items.push_back(*item);
  } while (hasItem());
  return items;
}

LogicalResult ListParser::parseDeclarations(
    function_ref<LogicalResult(StringRef, Sizes::Size)> add) {
  while (hasItem()) {
    StringRef name = consumeWord();
    if (!isName(name))
      return emitError(name) << "expected a name, as in 'H W N=100'";
    Sizes::Size size{cast<FileLineColLoc>(text.locate(name)), {}, {}};
    if ((consume('=') && !(size.byDefault = parseExpression())) ||
        failed(add(name, size)))
      return failure();
  }
  return success();
}
