//===- RestateHelpers.h - A model's arithmetic, in C ------------*- C++ -*-===//

#ifndef FORSYDE_IMPORT_C_RESTATEHELPERS_H
#define FORSYDE_IMPORT_C_RESTATEHELPERS_H

#include "llvm/ADT/StringRef.h"
#include <set>
#include <string>

namespace forsyde::c {

/// The small functions of a generated file. They do what an operator of C does
/// differently from a model, or differently from compiler to compiler. Each
/// method defines one for `symbol` on two operands, and returns its name.
struct Helpers {
  /// For `/` and `%`. `withoutSign` is the unsigned type of the same width.
  std::string addInteger(char symbol, llvm::StringRef type,
                         llvm::StringRef withoutSign);
  /// For `*` and `/`, which nvcc might otherwise fuse with a sum.
  std::string addReal(char symbol, llvm::StringRef type);
  /// For `*` and `/` on complex numbers whose parts have the given type.
  std::string addComplex(char symbol, llvm::StringRef part);
  /// For Clang's `isinf`, which gives the sign of an infinity.
  std::string addIsInf(llvm::StringRef type);
  /// Returns what to call for a function of C, such as `sinf`: the math
  /// library's if it has one, and otherwise that function itself.
  std::string addMath(llvm::StringRef name);

  /// Defines the structs that stand for complex numbers in CUDA.
  void addComplexStructs(bool fastMath);
  /// The complex type whose parts are `float` or `double`.
  std::string spellComplex(llvm::StringRef part) const;

  /// They start with the macro FORSYDE_HELPER, or else serve only the host.
  std::set<std::string> definitions;
  /// The functions of the math library that are called, by their names in C.
  std::set<std::string> mathFunctions;
  bool hasComplexStructs = false;
};

} // namespace forsyde::c

#endif // FORSYDE_IMPORT_C_RESTATEHELPERS_H
