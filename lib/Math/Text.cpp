//===- Text.cpp - The math library as C -----------------------------------===//
//
// The library is written for a type `real`. Its `float` form turns
//
//   real half(real x) { return kOne * fabs(0.5 * x); }
//
// into
//
//   float forsyde_halff(float x) { return forsyde_kOnef * fabsf(0.5f * x); }
//
//===----------------------------------------------------------------------===//

#include "forsyde/Math/Text.h"
#include "forsyde/Math/Functions.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace llvm;
using namespace forsyde;

static constexpr StringLiteral kFloatText =
#include "Float.inc"
    ;
static constexpr StringLiteral kDoubleText =
#include "Double.inc"
    ;
static constexpr StringLiteral kGenericText =
#include "Generic.inc"
    ;
static constexpr StringLiteral kPrelude =
#include "Prelude.inc"
    ;

static bool isInName(char c) { return isAlnum(c) || c == '_'; }

/// Returns the comment, number, name or other character that begins `text`.
static StringRef peekToken(StringRef text) {
  if (text.starts_with("//"))
    return text.split('\n').first;
  if (!isDigit(text[0]))
    return isInName(text[0]) ? text.take_while(isInName) : text.take_front();
  size_t size = 1;
  while (isInName(text[size]) || text[size] == '.' ||
         (text[size - 1] == 'p' && StringRef("+-").contains(text[size])))
    ++size;
  return text.take_front(size);
}

namespace {
/// A type, a constant or a function.
struct Definition {
  StringRef comment, code;
  bool isFunction = false;
  bool isPrinted = false;
};

/// See printMathLibrary.
struct Style {
  StringRef qualifiers, coldQualifiers, prefix;
};

/// The library for one floating-point type.
class Instance {
public:
  Instance(StringRef type, StringRef suffix, StringRef ownText)
      : type(type), suffix(suffix) {
    read(ownText);
    read(kGenericText);
    definitions.erase("real");
  }

  /// Appends a definition to `text`, after those that it uses.
  void print(StringRef name, const Style &style, std::string &text);
  StringRef getCode(StringRef name) const { return definitions.at(name).code; }

private:
  void read(StringRef text);

  StringRef type, suffix;
  StringMap<Definition> definitions;
};
} // namespace

/// A definition ends with a `;` or a function's `}` outside any brackets. Its
/// name is the last one there before a `=`, a `;` or the parameters.
void Instance::read(StringRef text) {
  const char *comment = nullptr, *code = nullptr;
  StringRef name;
  bool isFunction = false, isNamed = false;
  for (int depth = 0; !text.empty();) {
    StringRef token = peekToken(text);
    text = text.drop_front(token.size());
    if (isSpace(token[0]) || token.starts_with("//")) {
      // Only a comment right above a definition belongs to it.
      if (!code && text.starts_with("\n\n"))
        comment = nullptr;
      else if (!code && !comment && token[0] == '/')
        comment = token.begin();
      continue;
    }
    code = code ? code : token.begin();
    if (depth == 0 && !isNamed) {
      isFunction = token == "(" && name != "__attribute__";
      isNamed = isFunction || token == "=";
      name = isInName(token[0]) ? token : name;
    }
    depth += (token == "(" || token == "{") - (token == ")" || token == "}");
    if (depth != 0 || token != (isFunction ? "}" : ";"))
      continue;
    definitions[name] = {StringRef(comment, comment ? code - comment : 0),
                         StringRef(code, token.end() - code), isFunction};
    comment = code = nullptr;
    isFunction = isNamed = false;
  }
}

void Instance::print(StringRef name, const Style &style, std::string &text) {
  Definition &definition = definitions.find(name)->second;
  if (std::exchange(definition.isPrinted, true))
    return;
  std::string code;
  for (StringRef rest = definition.code; !rest.empty();) {
    StringRef token = peekToken(rest);
    rest = rest.drop_front(token.size());
    bool isDefined = definitions.contains(token);
    if (isDefined) {
      print(token, style, text);
      code += style.prefix;
    }
    code += token == "real" ? type : token;
    if (isDefined ||
        (isDigit(token[0]) ? token.find_first_of(".p") != token.npos
                           : lookupMathFunction(token) != nullptr))
      code += suffix;
  }
  bool isConstant = definition.code.starts_with("static const");
  if (!isConstant && !text.empty() && !StringRef(text).ends_with("\n\n"))
    text += "\n";
  text += definition.comment;
  if (definition.isFunction)
    text += definition.code.contains("noinline") ? style.coldQualifiers
                                                 : style.qualifiers;
  text += code + (isConstant ? "\n" : "\n\n");
}

std::string forsyde::printMathLibrary(ArrayRef<std::string> functions,
                                      StringRef qualifiers,
                                      StringRef coldQualifiers,
                                      StringRef prefix) {
  Instance floats("float", "f", kFloatText), doubles("double", "", kDoubleText);
  std::string text;
  for (StringRef function : functions) {
    StringRef name = lookupMathFunction(function)->name;
    (name == function ? doubles : floats)
        .print(name, {qualifiers, coldQualifiers, prefix}, text);
  }
  return text;
}

StringRef forsyde::getMathDeclaration(StringRef name) {
  static const Instance doubles("double", "", kDoubleText);
  return doubles.getCode(name).split('{').first.rtrim();
}

StringRef forsyde::getMathPrelude() { return kPrelude; }
