//===- MathFunctions.cpp - What a GPU can call ----------------------------===//

#include "forsyde/Support/MathFunctions.h"
#include "llvm/ADT/STLExtras.h"

using namespace forsyde;
using llvm::StringLiteral;
using llvm::StringRef;

/// docs/numbers.md gives the error of each.
static constexpr MathFunction kMathFunctions[] = {
    {"ceil", "ceil", MathFunction::Native},
    {"copysign", "copysign", MathFunction::Native},
    {"fabs", "fabs", MathFunction::Native},
    {"floor", "floor", MathFunction::Native},
    {"fma", "fma", MathFunction::Native},
    {"fmax", "maxnum", MathFunction::Native},
    {"fmin", "minnum", MathFunction::Native},
    {"nearbyint", "nearbyint", MathFunction::Native},
    {"rint", "rint", MathFunction::Native},
    {"round", "round", MathFunction::Native},
    {"roundeven", "roundeven", MathFunction::Native},
    {"sqrt", "sqrt", MathFunction::Native},
    {"trunc", "trunc", MathFunction::Native},

    {"acos", "acos", MathFunction::Library},
    {"acosh", "", MathFunction::Library},
    {"asin", "asin", MathFunction::Library},
    {"asinh", "", MathFunction::Library},
    {"atan", "atan", MathFunction::Library},
    {"atan2", "atan2", MathFunction::Library},
    {"atanh", "", MathFunction::Library},
    {"cbrt", "", MathFunction::Library},
    {"cos", "cos", MathFunction::LibraryWithFastForm},
    {"cosh", "cosh", MathFunction::Library},
    {"erf", "", MathFunction::Library},
    {"erfc", "", MathFunction::Library},
    {"exp", "exp", MathFunction::LibraryWithFastForm},
    {"exp10", "exp10", MathFunction::LibraryWithFastForm},
    {"exp2", "exp2", MathFunction::Library},
    {"expm1", "", MathFunction::Library},
    {"fdim", "", MathFunction::Library},
    {"fmod", "", MathFunction::Library},
    {"frexp", "frexp", MathFunction::Library},
    {"hypot", "", MathFunction::Library},
    {"ilogb", "", MathFunction::Library},
    {"ldexp", "ldexp", MathFunction::Library},
    {"lgamma", "", MathFunction::Library},
    {"llrint", "llrint", MathFunction::Library},
    {"llround", "llround", MathFunction::Library},
    {"log", "log", MathFunction::LibraryWithFastForm},
    {"log10", "log10", MathFunction::LibraryWithFastForm},
    {"log1p", "", MathFunction::Library},
    {"log2", "log2", MathFunction::LibraryWithFastForm},
    {"logb", "", MathFunction::Library},
    {"lrint", "lrint", MathFunction::Library, "llrint"},
    {"lround", "lround", MathFunction::Library, "llround"},
    {"modf", "modf", MathFunction::Library},
    {"nextafter", "", MathFunction::Library},
    {"pow", "pow", MathFunction::Library},
    {"remainder", "", MathFunction::Library},
    {"remquo", "", MathFunction::Library},
    {"scalbn", "", MathFunction::Library},
    {"sin", "sin", MathFunction::LibraryWithFastForm},
    {"sincos", "sincos", MathFunction::LibraryWithFastForm},
    {"sinh", "sinh", MathFunction::Library},
    {"tan", "tan", MathFunction::LibraryWithFastForm},
    {"tanh", "tanh", MathFunction::Library},
    {"tgamma", "", MathFunction::Library},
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

bool forsyde::isDeviceMathFunction(StringRef name) {
  if (name.contains("f80") || name.contains("f128"))
    return false;
  // libdevice has neither vectors nor half precision.
  if (const MathFunction *function = lookupMathFunction(name))
    return function->kind == MathFunction::Native ||
           !(name.contains(".v") || name.contains("f16"));
  return name.consume_front("llvm.") &&
         llvm::any_of(kPlainIntrinsics, [&](StringRef intrinsic) {
           return isInstanceOf(name, intrinsic);
         });
}
