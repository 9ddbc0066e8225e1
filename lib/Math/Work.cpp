//===- Work.cpp - What the math library's functions cost ------------------===//

#include "forsyde/Math/Work.h"
#include "forsyde/Math/Functions.h"

using namespace forsyde;

/// The arithmetic on the longest path through the `float` form of each function
/// in Library/, after `clang -O2`. A call of a `cold` function counts as 1.
static constexpr std::pair<llvm::StringLiteral, unsigned> kWork[] = {
    {"cproj", 11},    {"fdim", 3},       {"fmod", 13},   {"frexp", 14},
    {"ilogb", 13},    {"ldexp", 25},     {"llrint", 5},  {"llround", 5},
    {"logb", 11},     {"lrint", 5},      {"lround", 5},  {"modf", 6},
    {"nextafter", 8}, {"remainder", 33}, {"remquo", 43}, {"scalbn", 25},
    {"acos", 22},     {"acosh", 66},     {"asin", 20},   {"asinh", 64},
    {"atan", 19},     {"atan2", 27},     {"atanh", 69},  {"cbrt", 34},
    {"cos", 24},      {"cosh", 38},      {"erf", 33},    {"erfc", 81},
    {"exp", 20},      {"exp10", 37},     {"exp2", 21},   {"expm1", 47},
    {"hypot", 22},    {"lgamma", 194},   {"log", 32},    {"log10", 47},
    {"log1p", 51},    {"log2", 44},      {"pow", 83},    {"rsqrt", 15},
    {"sin", 25},      {"sincos", 30},    {"sinh", 40},   {"tan", 74},
    {"tanh", 29},     {"tgamma", 171},   {"cabs", 25},   {"cacos", 293},
    {"cacosh", 294},  {"carg", 29},      {"casin", 296}, {"casinh", 296},
    {"catan", 109},   {"catanh", 108},   {"ccos", 112},  {"ccosh", 111},
    {"cexp", 73},     {"clog", 172},     {"cpow", 256},  {"csin", 110},
    {"csinh", 108},   {"csqrt", 55},     {"ctan", 148},  {"ctanh", 145}};

unsigned forsyde::getWork(const MathFunction &function) {
  for (auto [name, work] : kWork)
    if (name == function.name)
      return work;
  assert(function.kind == MathFunction::Native && "the table lacks a function");
  return 1;
}
