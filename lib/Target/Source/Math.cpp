//===- Math.cpp - The math library in a generated file --------------------===//
//
// The library's own text calls its sine `forsyde_math_sinf`. The model's code
// calls an entry, `forsyde_sinf`, which has the type of C's function and picks
// the copy of that text that suits the processor.
//
//===----------------------------------------------------------------------===//

#include "Math.h"
#include "FunctionPrinter.h"
#include "forsyde/Math/Functions.h"
#include "forsyde/Math/Text.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::source;
using llvm::formatv;

static constexpr StringRef kPrefix = "forsyde_math_";

/// `target_clones` would give each entry a symbol that Clang does not keep
/// private to the file.
static constexpr StringRef kEntryMacros =
    R"(#if defined(__x86_64__) && !defined(__FMA__) && !defined(__CUDA_ARCH__)
/* Here each `fma` would be a call. So a second copy serves processors that have it. */
#define FORSYDE_MATH FORSYDE_HELPER __attribute__((always_inline))
#define FORSYDE_MATH_ENTRY(type, name, parameters, arguments, value) \
  __attribute__((target("fma"))) static type name##_fast parameters { return value; } \
  __attribute__((cold, noinline)) static type name##_slow parameters { return value; } \
  static inline __attribute__((unused)) type name parameters { \
    return __builtin_cpu_supports("fma") ? name##_fast arguments : name##_slow arguments; \
  }
#else
#define FORSYDE_MATH FORSYDE_HELPER
#define FORSYDE_MATH_ENTRY(type, name, parameters, arguments, value) \
  FORSYDE_HELPER type name parameters { return value; }
#endif

)";

/// Device code may not call the overloads that C++ has for `fma(x, y, 1)`.
static constexpr StringRef kHideOverloads =
    R"(#define copysign(a, b) copysign((double)(a), (double)(b))
#define fma(a, b, c) fma((double)(a), (double)(b), (double)(c))
#define fmax(a, b) fmax((double)(a), (double)(b))
#define fmin(a, b) fmin((double)(a), (double)(b))

)";
static constexpr StringRef kShowOverloads =
    "#undef copysign\n#undef fma\n#undef fmax\n#undef fmin\n\n";

/// Between the file's complex type {0} and the library's, whose suffix is {1}.
static constexpr const char *kConversions =
    R"(FORSYDE_HELPER forsyde_math_Complex{1} forsyde_split{1}({0} z) {{
  forsyde_math_Complex{1} parts;
  memcpy(&parts, &z, sizeof z);
  return parts;
}

FORSYDE_HELPER {0} forsyde_join{1}(forsyde_math_Complex{1} parts) {{
  {0} z;
  memcpy((void *)&z, &parts, sizeof z);
  return z;
}

)";

namespace {
/// A function of the library, in the types of the file.
struct Entry {
  Entry(StringRef name, const c::Helpers &helpers);

  StringRef name, suffix;
  std::string complexType, result, parameters, arguments;
  /// The call of the library's own text.
  std::string value;
  bool isComplex = false;
};
} // namespace

Entry::Entry(StringRef name, const c::Helpers &helpers) : name(name) {
  StringRef stem = lookupMathFunction(name)->name;
  suffix = name.drop_front(stem.size());
  StringRef real = suffix.empty() ? "double" : "float";
  complexType = helpers.spellComplex(real);
  auto spell = [&](StringRef text) {
    return text.consume_front("real")      ? (real + text).str()
           : text.consume_front("Complex") ? (complexType + text).str()
                                           : text.str();
  };
  auto [head, list] = getMathDeclaration(stem).drop_back().split('(');
  result = spell(head.drop_back(stem.size()).rtrim());
  SmallVector<std::string> declared, named, passed;
  for (StringRef parameter : llvm::split(list, ',')) {
    parameter = parameter.trim();
    declared.push_back(spell(parameter));
    named.emplace_back(parameter.substr(parameter.find_last_of(" *") + 1));
    passed.push_back(named.back());
    if (parameter.starts_with("Complex")) {
      isComplex = true;
      passed.back() = formatv("forsyde_split{0}({1})", suffix, named.back());
    }
  }
  parameters = "(" + llvm::join(declared, ", ") + ")";
  arguments = "(" + llvm::join(named, ", ") + ")";
  value = formatv("{0}{1}({2})", kPrefix, name, llvm::join(passed, ", "));
  if (result == complexType)
    value = formatv("forsyde_join{0}({1})", suffix, value);
}

/// An entry for --fast-math, whose flags would break the library's text.
static std::string callSystem(const Entry &entry, bool isCUDA) {
  std::string value = entry.name.str() + entry.arguments;
  if (entry.isComplex)
    value = "__builtin_" + value;
  else if (entry.name.starts_with("rsqrt") && !isCUDA)
    value = "1 / " + value.substr(1);
  return wrapLine(formatv("FORSYDE_HELPER {0} forsyde_{1}{2} {{ return {3}; }",
                          entry.result, entry.name, entry.parameters, value)
                      .str());
}

FailureOr<std::string> source::printMath(c::Helpers &helpers,
                                         const SourceOptions &options,
                                         MLIRContext *context) {
  bool isCUDA = options.language == SourceLanguage::CUDA;
  std::vector<std::string> names;
  std::set<std::string> conversions;
  std::string entries;
  for (const std::string &name : helpers.mathFunctions) {
    Entry entry(name, helpers);
    // CUDA has no complex functions, and its flags regroup nothing.
    if (options.fastMath && !(isCUDA && entry.isComplex)) {
      entries += callSystem(entry, isCUDA);
      continue;
    }
    names.push_back(name);
    if (entry.isComplex)
      conversions.insert(
          formatv(kConversions, entry.complexType, entry.suffix));
    entries +=
        wrapLine(formatv("FORSYDE_MATH_ENTRY({0}, forsyde_{1}, {2}, {3}, {4})",
                         entry.result, name, entry.parameters, entry.arguments,
                         entry.value)
                     .str());
  }
  if (names.empty())
    return entries.empty() ? "" : entries + "\n";

  FailureOr<std::string> text = printMathLibrary(
      names, "FORSYDE_MATH ",
      isCUDA ? "__host__ __device__ static " : "static ", kPrefix);
  if (isCUDA)
    text = c::keepProducts("#include <math.h>\n#include <stdbool.h>\n"
                           "#include <stdint.h>\n#include <string.h>\n"
                           "#define FORSYDE_MATH\n"
                           "#define __host__\n#define __device__\n",
                           *text, helpers, context);
  if (failed(text))
    return failure();
  if (isCUDA)
    *text = kHideOverloads.str() + *text + kShowOverloads.str();
  return "/* The math library, as far as the model calls it. */\n" +
         kEntryMacros.str() + *text + llvm::join(conversions, "") + entries +
         "\n";
}

//===----------------------------------------------------------------------===//
// C++
//===----------------------------------------------------------------------===//

void source::addMathOfCXX(ModuleOp plan, c::Helpers &helpers) {
  for (auto function : plan.getOps<LLVM::LLVMFuncOp>())
    if (function.isExternal())
      helpers.addMath(function.getName());
  if (auto names = plan->getAttrOfType<ArrayAttr>(kMathAttrName))
    for (auto name : names.getAsRange<StringAttr>())
      helpers.addMath(name);
}

/// The overloads of <cmath> and <complex> call builtins. Anything else calls
/// the function of C, and finds this one: it stays `static` when the header
/// declares it again, and so no compiler takes it for the one that it could
/// fold.
std::string source::redirectMath(const c::Helpers &helpers) {
  if (helpers.mathFunctions.empty())
    return "";
  std::string text =
      R"(/* These send the standard functions to the math library below. */
template <auto function, class... T>
constexpr auto forsyde_builtin(T... x) -> decltype(function(x...)) { return function(x...); }
)";
  for (const std::string &name : helpers.mathFunctions) {
    Entry entry(name, helpers);
    text += formatv("static inline {0} forsyde_{1}{2};\n"
                    "#define __builtin_{1} forsyde_builtin<forsyde_{1}>\n",
                    entry.result, name, entry.parameters);
    // The other `clog` is a stream.
    if (name != "clog")
      text += formatv(
          "extern \"C\" {{\n[[maybe_unused]] static {0} {1}{2} noexcept {{\n"
          "  return forsyde_{1}{3};\n}\n}\n",
          entry.result, name, entry.parameters, entry.arguments);
  }
  return text + "\n";
}
