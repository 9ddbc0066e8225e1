//===- Values.cpp - From a printed token to C++ ---------------------------===//

#include "Values.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace llvm;
using namespace forsyde::systemc;

std::string forsyde::systemc::quote(StringRef text) {
  std::string literal = "\"";
  raw_string_ostream os(literal);
  for (char c : text) {
    // write_escaped leaves the question marks of a trigraph.
    if (c == '?')
      os << '\\';
    os.write_escaped(StringRef(&c, 1));
  }
  return literal + '"';
}

namespace {
/// Each method returns nothing if the text is not a value of the type.
class Reader {
public:
  using Code = std::optional<std::string>;

  Reader(StringRef text, bool isUsers, const StringSet<> &suspects,
         Value &value)
      : rest(text), isUsers(isUsers), suspects(suspects), value(value) {}

  /// Items of the type `getType(index)`, between the two `brackets`.
  std::optional<std::vector<std::string>>
  readItems(StringRef brackets,
            function_ref<const TokenType *(size_t)> getType);
  Code read(const TokenType &type);
  bool isAtEnd() const { return rest.trim().empty(); }

private:
  /// The text up to the end of the present item.
  StringRef takeItem();
  Code readNumber(const TokenType &type);
  Code readFloat(StringRef text, const TokenType &type);
  Code readCompound(const TokenType &type);
  std::string lose(const TokenType &type) {
    if (!value.lost && !type.isEmpty)
      value.lost = &type;
    return type.name + "()";
  }

  StringRef rest;
  bool isUsers;
  const StringSet<> &suspects;
  Value &value;
  /// The brackets that are open.
  int depth = 0;
};
} // namespace

StringRef Reader::takeItem() {
  int inner = 0;
  StringRef item = depth == 0 ? rest : rest.take_until([&](char c) {
    inner += StringRef("([{").contains(c) - StringRef(")]}").contains(c);
    return inner < 0 || (inner == 0 && c == ',');
  });
  rest = rest.drop_front(item.size());
  return item;
}

Reader::Code Reader::readFloat(StringRef text, const TokenType &type) {
  value.hasReals = true;
  std::string sign = text.consume_front("-") ? "-" : "";
  if (text == "inf" || text == "nan")
    return type.name + "(" + sign +
           (text == "inf" ? "__builtin_inf())" : "__builtin_nan(\"\"))");
  double number = 0;
  if (text.find_first_not_of("0123456789.eE+-") != StringRef::npos ||
      text.empty() || !isDigit(text.front()) || text.getAsDouble(number))
    return std::nullopt;

  // One in ten rounded numbers loses a sixth digit that is zero. Hardly any
  // becomes a number of eight bits, such as 0.015625.
  StringRef digits = text.take_until([](char c) { return toLower(c) == 'e'; });
  auto count = count_if(digits.trim("0."), isDigit);
  bool isLong = count == 6 || (count == 5 && digits.contains('.'));
  bool hasMoreBits = false;
  APFloat(number).convert(APFloat::BFloat(), APFloat::rmTowardZero,
                          &hasMoreBits);
  if (value.rounded.empty() &&
      ((isLong && hasMoreBits) || suspects.contains(text)))
    value.rounded = sign + text.str();
  return sign + text.str() +
         (text.find_first_of(".eE") == StringRef::npos ? ".0" : "") +
         (type.element.isF32()   ? "f"
          : type.element.isF80() ? "L"
                                 : "");
}

Reader::Code Reader::readNumber(const TokenType &type) {
  if (!type.isPlain())
    return std::nullopt;
  bool isCharacter = is_contained({"char", "signed char", "unsigned char"},
                                  StringRef(type.spelling));
  // A stream prints such a number as a character, which XML may not hold.
  if (isCharacter) {
    // Only a zero prints as nothing.
    if (depth == 0 && rest.empty())
      return type.name + "()";
    size_t length = depth == 0 ? rest.size() : 1;
    StringRef after = rest.substr(length);
    if (length != 1 || rest.empty() ||
        (depth != 0 && !after.starts_with(", ") && !after.starts_with("]") &&
         !after.starts_with(")"))) {
      takeItem();
      return lose(type);
    }
    unsigned code = static_cast<unsigned char>(rest.front());
    rest = after;
    return type.name + "(" + utostr(code) + ")";
  }
  StringRef text = takeItem().trim();
  if (isa<mlir::FloatType>(type.element))
    return readFloat(text, type);
  bool isNegative = text.consume_front("-");
  uint64_t number = 0;
  if (!text.getAsInteger(10, number))
    return type.name + (isNegative ? "(-" : "(") + utostr(number) + "ULL)";
  // An enumeration may have a way of printing of its own.
  if (type.isEnumeration)
    return lose(type);
  return std::nullopt;
}

std::optional<std::vector<std::string>>
Reader::readItems(StringRef brackets,
                  function_ref<const TokenType *(size_t)> getType) {
  std::vector<std::string> items;
  if (!rest.consume_front(brackets.take_front()))
    return std::nullopt;
  ++depth;
  while (!rest.consume_front(brackets.take_back())) {
    if (!items.empty() && !rest.consume_front(", ") && !rest.consume_front(","))
      return std::nullopt;
    const TokenType *type = getType(items.size());
    Code item = type ? read(*type) : std::nullopt;
    if (!item || rest.empty())
      return std::nullopt;
    items.push_back(std::move(*item));
    rest = rest.ltrim();
  }
  --depth;
  return items;
}

Reader::Code Reader::readCompound(const TokenType &type) {
  bool isTuple = type.kind == TokenType::Tuple;
  bool isRound = isTuple || type.kind == TokenType::Complex;
  auto items = readItems(isRound ? "()" : "[]", [&](size_t index) {
    index = isTuple ? index : 0;
    return index < type.parts.size() ? type.parts[index] : nullptr;
  });
  int64_t length = type.kind == TokenType::Complex ? 2 : type.length;
  if (!items || (type.kind != TokenType::Vector &&
                 static_cast<int64_t>(items->size()) != length))
    return std::nullopt;
  std::string list = "{" + join(*items, ", ") + "}";
  return type.name + (type.kind == TokenType::Array ? "{" + list + "}" : list);
}

Reader::Code Reader::read(const TokenType &type) {
  if (isUsers)
    rest = rest.ltrim();
  StringRef start = rest;
  switch (type.kind) {
  case TokenType::Optional: {
    if (rest.starts_with("_") && takeItem().trim() == "_")
      return type.name + "()";
    rest = start;
    // The user's expression may be an `abst_ext` already.
    if (isUsers && type.parts[0]->kind == TokenType::Number &&
        !rest.starts_with("{"))
      break;
    Code payload = read(*type.parts[0]);
    return payload ? Code(type.name + "(" + *payload + ")") : std::nullopt;
  }
  case TokenType::Number:
    if (!isUsers)
      return readNumber(type);
    break;
  case TokenType::String:
    if (!isUsers)
      return type.name + "(" + quote(takeItem()) + ")";
    break;
  case TokenType::Other:
    if (isUsers)
      break;
    takeItem();
    return lose(type);
  default:
    if (!isUsers || rest.starts_with("[") || rest.starts_with("("))
      return readCompound(type);
  }
  StringRef code = takeItem().trim();
  if (code.empty())
    return std::nullopt;
  value.hasCalls |= any_of(code, isAlpha);
  if (code.starts_with("{"))
    return type.name + code.str();
  return ("static_cast<" + type.name + ">(" + code + ")").str();
}

std::optional<Value> forsyde::systemc::readValue(StringRef text,
                                                 const TokenType &type,
                                                 bool isList, bool isUsers,
                                                 const StringSet<> &suspects) {
  Value value;
  Reader reader(isUsers ? text.trim() : text, isUsers, suspects, value);
  if (isList) {
    auto items = reader.readItems("[]", [&](size_t) { return &type; });
    if (!items)
      return std::nullopt;
    value.tokens = std::move(*items);
  } else if (Reader::Code token = reader.read(type)) {
    value.tokens.push_back(std::move(*token));
  } else if (value.lost && reader.isAtEnd()) {
    // A character of zero has cut the text short.
    value.lost = &type;
    value.tokens.push_back(type.name + "()");
  } else {
    return std::nullopt;
  }
  return reader.isAtEnd() ? std::optional(std::move(value)) : std::nullopt;
}

std::optional<std::string> forsyde::systemc::getRounding(StringRef literal) {
  double number = 0, shown = 0;
  if (literal.rtrim("fFlL").getAsDouble(number))
    return std::nullopt;
  std::string text;
  raw_string_ostream(text) << format("%g", number);
  if (StringRef(text).getAsDouble(shown) || shown == number)
    return std::nullopt;
  return text;
}
