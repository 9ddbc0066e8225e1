//===- Functions.cpp - The functions that every target has ----------------===//

#include "forsyde/Math/Functions.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/InstrTypes.h"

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

    {"cproj", "", MathFunction::Exact},
    {"fdim", "", MathFunction::Exact},
    {"fmod", "", MathFunction::Exact},
    {"frexp", "frexp", MathFunction::Exact},
    {"ilogb", "", MathFunction::Exact},
    {"ldexp", "ldexp", MathFunction::Exact},
    {"llrint", "llrint", MathFunction::Exact},
    {"llround", "llround", MathFunction::Exact},
    {"logb", "", MathFunction::Exact},
    {"lrint", "lrint", MathFunction::Exact},
    {"lround", "lround", MathFunction::Exact},
    {"modf", "modf", MathFunction::Exact},
    {"nextafter", "", MathFunction::Exact},
    {"remainder", "", MathFunction::Exact},
    {"remquo", "", MathFunction::Exact},
    {"scalbn", "", MathFunction::Exact},

    {"acos", "acos", MathFunction::Rounded},
    {"acosh", "", MathFunction::Rounded},
    {"asin", "asin", MathFunction::Rounded},
    {"asinh", "", MathFunction::Rounded},
    {"atan", "atan", MathFunction::Rounded},
    {"atan2", "atan2", MathFunction::Rounded},
    {"atanh", "", MathFunction::Rounded},
    {"cbrt", "", MathFunction::Rounded},
    {"cos", "cos", MathFunction::Rounded},
    {"cosh", "cosh", MathFunction::Rounded},
    {"erf", "", MathFunction::Rounded},
    {"erfc", "", MathFunction::Rounded},
    {"exp", "exp", MathFunction::Rounded},
    {"exp10", "exp10", MathFunction::Rounded},
    {"exp2", "exp2", MathFunction::Rounded},
    {"expm1", "", MathFunction::Rounded},
    {"hypot", "", MathFunction::Rounded},
    {"lgamma", "", MathFunction::Rounded},
    {"log", "log", MathFunction::Rounded},
    {"log10", "log10", MathFunction::Rounded},
    {"log1p", "", MathFunction::Rounded},
    {"log2", "log2", MathFunction::Rounded},
    {"pow", "pow", MathFunction::Rounded},
    {"rsqrt", "", MathFunction::Rounded},
    {"sin", "sin", MathFunction::Rounded},
    {"sincos", "sincos", MathFunction::Rounded},
    {"sinh", "sinh", MathFunction::Rounded},
    {"tan", "tan", MathFunction::Rounded},
    {"tanh", "tanh", MathFunction::Rounded},
    {"tgamma", "", MathFunction::Rounded},

    {"cabs", "", MathFunction::Rounded},
    {"cacos", "", MathFunction::Rounded},
    {"cacosh", "", MathFunction::Rounded},
    {"carg", "", MathFunction::Rounded},
    {"casin", "", MathFunction::Rounded},
    {"casinh", "", MathFunction::Rounded},
    {"catan", "", MathFunction::Rounded},
    {"catanh", "", MathFunction::Rounded},
    {"ccos", "", MathFunction::Rounded},
    {"ccosh", "", MathFunction::Rounded},
    {"cexp", "", MathFunction::Rounded},
    {"clog", "", MathFunction::Rounded},
    {"cpow", "", MathFunction::Rounded},
    {"csin", "", MathFunction::Rounded},
    {"csinh", "", MathFunction::Rounded},
    {"csqrt", "", MathFunction::Rounded},
    {"ctan", "", MathFunction::Rounded},
    {"ctanh", "", MathFunction::Rounded},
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
