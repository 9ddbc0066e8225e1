//===- RestateHelpers.cpp - A model's arithmetic, in C --------------------===//

#include "forsyde/Import/C/RestateHelpers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace forsyde::c;
using llvm::formatv;
using llvm::StringRef;

static std::string makeName(char symbol, StringRef type) {
  std::string name = symbol == '*'   ? "forsyde_mul_"
                     : symbol == '/' ? "forsyde_div_"
                                     : "forsyde_rem_";
  for (char c : type)
    name += llvm::isAlnum(c) ? c : '_';
  return name;
}

std::string Helpers::addInteger(char symbol, StringRef type,
                                StringRef withoutSign) {
  std::string name = makeName(symbol, type), byMinusOne;
  if (type != withoutSign)
    byMinusOne = symbol == '%' ? "b == -1 ? 0 : "
                               : formatv("b == -1 ? ({0})(0 - ({1})a) : ", type,
                                         withoutSign)
                                     .str();
  definitions.insert(formatv("FORSYDE_HELPER {0} {1}({0} a, {0} b) {{\n"
                             "  return b == 0 ? 0 : {2}a {3} b;\n}\n",
                             type, name, byMinusOne, symbol));
  return name;
}

std::string Helpers::addReal(char symbol, StringRef type) {
  std::string name = makeName(symbol, type);
  definitions.insert(formatv(R"(FORSYDE_HELPER {0} {1}({0} a, {0} b) {{
#ifdef __CUDA_ARCH__
  return __{2}{3}_rn(a, b); /* This is never fused with a sum. */
#else
  return a {4} b;
#endif
}
)",
                             type, name, type.front(),
                             symbol == '*' ? "mul" : "div", symbol));
  return name;
}

std::string Helpers::addComplex(char symbol, StringRef part) {
  static constexpr StringRef kProduct =
      "  __real__ x = a * c - b * d;\n  __imag__ x = a * d + b * c;\n";
  // Smith's method, in the steps of Clang's -fcomplex-arithmetic=improved.
  static constexpr StringRef kQuotient =
      R"(  if ((c < 0 ? -c : c) <= (d < 0 ? -d : d)) {
    __real__ x = (a * (c / d) + b) / (d + c / d * c);
    __imag__ x = (b * (c / d) - a) / (d + c / d * c);
  } else {
    __real__ x = (a + b * (d / c)) / (c + d / c * d);
    __imag__ x = (b - a * (d / c)) / (c + d / c * d);
  }
)";
  std::string name = makeName(symbol, "complex " + part.str());
  definitions.insert(formatv(
      "static inline {0} _Complex {1}({0} _Complex x, {0} _Complex y) {{\n"
      "  const {0} a = __real__ x, b = __imag__ x, c = __real__ y, "
      "d = __imag__ y;\n{2}  return x;\n}\n",
      part, name, symbol == '*' ? kProduct : kQuotient));
  return name;
}
