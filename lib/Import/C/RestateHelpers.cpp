//===- RestateHelpers.cpp - A model's arithmetic, in C --------------------===//

#include "forsyde/Import/C/RestateHelpers.h"
#include "forsyde/Math/Functions.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace forsyde::c;
using llvm::formatv;
using llvm::StringRef;

static std::string makeName(char symbol, StringRef type) {
  std::string name = symbol == '*'   ? "forsyde_mul_"
                     : symbol == '/' ? "forsyde_div_"
                     : symbol == '%' ? "forsyde_rem_"
                                     : "forsyde_isinf_";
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

std::string Helpers::addIsInf(StringRef type) {
  std::string name = makeName(0, type);
  definitions.insert(formatv(
      "{0} int {1}({2} x) {{ return (x == INFINITY) - (x == -INFINITY); }\n",
      type == "float" || type == "double" ? "FORSYDE_HELPER" : "static inline",
      name, type));
  return name;
}

std::string Helpers::addMath(StringRef name) {
  const MathFunction *function = lookupMathFunction(name);
  std::string ours = ("forsyde_" + name).str();
  if (function && function->kind != MathFunction::Native) {
    mathFunctions.insert(name.str());
    return ours;
  }
  if (!function || function->name != "roundeven")
    return name.str();
  // CUDA and many C libraries lack it.
  bool isFloat = name != function->name;
  definitions.insert(
      formatv("FORSYDE_HELPER {0} {1}({0} x) {{ return {2}(x); }\n",
              isFloat ? "float" : "double", ours, isFloat ? "rintf" : "rint"));
  return ours;
}

//===----------------------------------------------------------------------===//
// Complex numbers in CUDA
//===----------------------------------------------------------------------===//

/// Operands of two precisions need a cast, which the editor adds.
static constexpr StringRef kComplexStructs =
    R"(/* nvcc has no complex numbers in device code, so this stands for them. */
template <class T> struct forsyde_complex {
  typedef forsyde_complex Z;
  T re_, im_;

  forsyde_complex() = default;
  __host__ __device__ constexpr forsyde_complex(T re, T im = 0) : re_(re), im_(im) {}
  template <class U>
  __host__ __device__ constexpr forsyde_complex(forsyde_complex<U> z) : re_(z.re_), im_(z.im_) {}
  __host__ __device__ constexpr explicit operator bool() const { return re_ != 0 || im_ != 0; }

  __host__ __device__ static T times(T a, T b) { return FORSYDE_ROUNDED(mul, a, *, b); }
  __host__ __device__ static T over(T a, T b) { return FORSYDE_ROUNDED(div, a, /, b); }

#define FORSYDE_OPERATOR __host__ __device__ __attribute__((unused)) friend
  FORSYDE_OPERATOR bool operator==(Z x, Z y) { return x.re_ == y.re_ && x.im_ == y.im_; }
  FORSYDE_OPERATOR bool operator!=(Z x, Z y) { return !(x == y); }
  FORSYDE_OPERATOR Z operator+(Z x) { return x; }
  FORSYDE_OPERATOR Z operator-(Z x) { return Z(-x.re_, -x.im_); }
  FORSYDE_OPERATOR Z operator~(Z x) { return Z(x.re_, -x.im_); }
  FORSYDE_OPERATOR Z operator+(Z x, Z y) { return Z(x.re_ + y.re_, x.im_ + y.im_); }
  FORSYDE_OPERATOR Z operator+(Z x, T b) { return Z(x.re_ + b, x.im_); }
  FORSYDE_OPERATOR Z operator+(T a, Z y) { return y + a; }
  FORSYDE_OPERATOR Z operator-(Z x, Z y) { return Z(x.re_ - y.re_, x.im_ - y.im_); }
  FORSYDE_OPERATOR Z operator-(Z x, T b) { return Z(x.re_ - b, x.im_); }
  FORSYDE_OPERATOR Z operator-(T a, Z y) { return Z(a - y.re_, -y.im_); }
  FORSYDE_OPERATOR Z operator*(Z x, T b) { return Z(times(x.re_, b), times(x.im_, b)); }
  FORSYDE_OPERATOR Z operator*(T a, Z y) { return y * a; }
  FORSYDE_OPERATOR Z operator*(Z x, Z y) { return x * y.re_ + Z(-x.im_, x.re_) * y.im_; }
  FORSYDE_OPERATOR Z operator/(Z x, T b) { return Z(over(x.re_, b), over(x.im_, b)); }
  FORSYDE_OPERATOR Z operator/(Z x, Z y) { /* Smith's method */
    const bool is_steep = fabs(y.re_) <= fabs(y.im_);
    const T small = is_steep ? y.re_ : y.im_, large = is_steep ? y.im_ : y.re_;
    const T ratio = over(small, large);
    const Z turned(x.im_, -x.re_);
    return (is_steep ? x * ratio + turned : x + turned * ratio) / (large + times(ratio, small));
  }
  template <class U> __host__ __device__ Z &operator+=(U y) { return *this = *this + y; }
  template <class U> __host__ __device__ Z &operator-=(U y) { return *this = *this - y; }
  template <class U> __host__ __device__ Z &operator*=(U y) { return *this = *this * y; }
  template <class U> __host__ __device__ Z &operator/=(U y) { return *this = *this / y; }
};
#define FORSYDE_COMPLEX(T, f) \
  typedef forsyde_complex<T> forsyde_complex_##T; \
  FORSYDE_HELPER T creal##f(forsyde_complex<T> z) { return z.re_; } \
  FORSYDE_HELPER T cimag##f(forsyde_complex<T> z) { return z.im_; } \
  FORSYDE_HELPER forsyde_complex<T> conj##f(forsyde_complex<T> z) { return ~z; }
FORSYDE_COMPLEX(float, f)
FORSYDE_COMPLEX(double, )
template <class T>
__host__ __device__ constexpr forsyde_complex<T> forsyde_pair(T re, T im) { return {re, im}; }
#define __builtin_complex forsyde_pair
#undef _Complex_I
#define _Complex_I forsyde_complex_float(0, 1)
)";

void Helpers::addComplexStructs(bool fastMath) {
  constexpr StringRef kPlain =
      "#define FORSYDE_ROUNDED(name, a, symbol, b) a symbol b\n";
  constexpr StringRef kUnfused =
      "#ifdef __CUDA_ARCH__ /* These are never fused with a sum. */\n"
      "#define FORSYDE_ROUNDED(name, a, symbol, b) \\\n"
      "  sizeof(a) == 4 ? __f##name##_rn(a, b) : __d##name##_rn(a, b)\n#else\n";
  hasComplexStructs = true;
  definitions.insert(
      (fastMath ? kPlain.str() : (kUnfused + kPlain + "#endif\n").str()) +
      kComplexStructs.str());
}

std::string Helpers::spellComplex(StringRef part) const {
  return (hasComplexStructs ? "forsyde_complex_" + part : part + " _Complex")
      .str();
}
