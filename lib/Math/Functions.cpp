//===- Functions.cpp - The functions that every target has ----------------===//

#include "forsyde/Math/Functions.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/InstrTypes.h"

using namespace forsyde;
using llvm::StringLiteral;
using llvm::StringRef;

/// docs/numbers.md gives the error of each. Its work is the arithmetic on the
/// longest path through its `float` form after `clang -O2`, where a call of a
/// `cold` function counts as 1.
static constexpr MathFunction kMathFunctions[] = {
    {"ceil", "ceil", MathFunction::Native, 1},
    {"copysign", "copysign", MathFunction::Native, 1},
    {"fabs", "fabs", MathFunction::Native, 1},
    {"floor", "floor", MathFunction::Native, 1},
    {"fma", "fma", MathFunction::Native, 1},
    {"fmax", "maxnum", MathFunction::Native, 1},
    {"fmin", "minnum", MathFunction::Native, 1},
    {"nearbyint", "nearbyint", MathFunction::Native, 1},
    {"rint", "rint", MathFunction::Native, 1},
    {"round", "round", MathFunction::Native, 1},
    {"roundeven", "roundeven", MathFunction::Native, 1},
    {"sqrt", "sqrt", MathFunction::Native, 1},
    {"trunc", "trunc", MathFunction::Native, 1},

    {"cproj", "", MathFunction::Exact, 11},
    {"fdim", "", MathFunction::Exact, 3},
    {"fmod", "", MathFunction::Exact, 13},
    {"frexp", "frexp", MathFunction::Exact, 14},
    {"ilogb", "", MathFunction::Exact, 13},
    {"ldexp", "ldexp", MathFunction::Exact, 25},
    {"llrint", "llrint", MathFunction::Exact, 5},
    {"llround", "llround", MathFunction::Exact, 5},
    {"logb", "", MathFunction::Exact, 11},
    {"lrint", "lrint", MathFunction::Exact, 5},
    {"lround", "lround", MathFunction::Exact, 5},
    {"modf", "modf", MathFunction::Exact, 6},
    {"nextafter", "", MathFunction::Exact, 8},
    {"remainder", "", MathFunction::Exact, 33},
    {"remquo", "", MathFunction::Exact, 43},
    {"scalbn", "", MathFunction::Exact, 25},

    {"acos", "acos", MathFunction::Rounded, 22},
    {"acosh", "", MathFunction::Rounded, 66},
    {"asin", "asin", MathFunction::Rounded, 20},
    {"asinh", "", MathFunction::Rounded, 64},
    {"atan", "atan", MathFunction::Rounded, 19},
    {"atan2", "atan2", MathFunction::Rounded, 27},
    {"atanh", "", MathFunction::Rounded, 69},
    {"cbrt", "", MathFunction::Rounded, 34},
    {"cos", "cos", MathFunction::Rounded, 24},
    {"cosh", "cosh", MathFunction::Rounded, 38},
    {"erf", "", MathFunction::Rounded, 33},
    {"erfc", "", MathFunction::Rounded, 81},
    {"exp", "exp", MathFunction::Rounded, 20},
    {"exp10", "exp10", MathFunction::Rounded, 37},
    {"exp2", "exp2", MathFunction::Rounded, 21},
    {"expm1", "", MathFunction::Rounded, 47},
    {"hypot", "", MathFunction::Rounded, 22},
    {"lgamma", "", MathFunction::Rounded, 194},
    {"log", "log", MathFunction::Rounded, 32},
    {"log10", "log10", MathFunction::Rounded, 47},
    {"log1p", "", MathFunction::Rounded, 51},
    {"log2", "log2", MathFunction::Rounded, 44},
    {"pow", "pow", MathFunction::Rounded, 83},
    {"rsqrt", "", MathFunction::Rounded, 15},
    {"sin", "sin", MathFunction::Rounded, 25},
    {"sincos", "sincos", MathFunction::Rounded, 30},
    {"sinh", "sinh", MathFunction::Rounded, 40},
    {"tan", "tan", MathFunction::Rounded, 74},
    {"tanh", "tanh", MathFunction::Rounded, 29},
    {"tgamma", "", MathFunction::Rounded, 171},

    {"cabs", "", MathFunction::Rounded, 25},
    {"cacos", "", MathFunction::Rounded, 293},
    {"cacosh", "", MathFunction::Rounded, 294},
    {"carg", "", MathFunction::Rounded, 29},
    {"casin", "", MathFunction::Rounded, 296},
    {"casinh", "", MathFunction::Rounded, 296},
    {"catan", "", MathFunction::Rounded, 109},
    {"catanh", "", MathFunction::Rounded, 108},
    {"ccos", "", MathFunction::Rounded, 112},
    {"ccosh", "", MathFunction::Rounded, 111},
    {"cexp", "", MathFunction::Rounded, 73},
    {"clog", "", MathFunction::Rounded, 172},
    {"cpow", "", MathFunction::Rounded, 256},
    {"csin", "", MathFunction::Rounded, 110},
    {"csinh", "", MathFunction::Rounded, 108},
    {"csqrt", "", MathFunction::Rounded, 55},
    {"ctan", "", MathFunction::Rounded, 148},
    {"ctanh", "", MathFunction::Rounded, 145},
};

/// The other intrinsics that the NVPTX back end handles by itself.
static constexpr StringLiteral kPlainIntrinsics[] = {
    // Integers.
    "abs", "bitreverse", "bswap", "ctlz", "ctpop", "cttz", "fshl", "fshr",
    "sadd", "scmp", "smax", "smin", "smul", "sshl", "ssub", "uadd", "ucmp",
    "umax", "umin", "umul", "ushl", "usub",
    // Floating point.
    "fmuladd", "fptosi", "fptoui", "is.fpclass", "maximum", "minimum",
    // Memory.
    "memcpy", "memmove", "memset", "ptrmask", "stackrestore", "stacksave",
    // Whole vectors.
    "vector.reduce",
    // Hints.
    "assume", "dbg", "expect", "experimental.noalias.scope.decl", "invariant",
    "is.constant", "lifetime", "objectsize", "trap"};

/// Whether `name`, given without `llvm.`, is `intrinsic` with any suffixes.
static bool isInstanceOf(StringRef name, StringRef intrinsic) {
  return name.consume_front(intrinsic) &&
         (name.empty() || name.starts_with("."));
}

const MathFunction *forsyde::lookupMathFunction(StringRef name) {
  bool isIntrinsic = name.consume_front("llvm.");
  for (const MathFunction &function : kMathFunctions) {
    if (isIntrinsic) {
      if (!function.intrinsic.empty() && isInstanceOf(name, function.intrinsic))
        return &function;
    } else if (StringRef rest = name; rest.consume_front(function.name) &&
                                      (rest.empty() || rest == "f")) {
      return &function;
    }
  }
  return nullptr;
}

const MathFunction *
forsyde::getCalledMathFunction(const llvm::Instruction &op) {
  const auto *call = llvm::dyn_cast<llvm::CallBase>(&op);
  const llvm::Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && callee->isDeclaration()
             ? lookupMathFunction(callee->getName())
             : nullptr;
}

bool forsyde::isDeviceMathFunction(StringRef name) {
  if (name.contains("f80") || name.contains("f128"))
    return false;
  if (const MathFunction *function = lookupMathFunction(name))
    return function->kind == MathFunction::Native ||
           !(name.contains(".v") || name.contains("f16"));
  return name.consume_front("llvm.") &&
         llvm::any_of(kPlainIntrinsics, [&](StringRef intrinsic) {
           return isInstanceOf(name, intrinsic);
         });
}
