//===- Functions.h - The functions that every target has --------*- C++ -*-===//

#ifndef FORSYDE_MATH_FUNCTIONS_H
#define FORSYDE_MATH_FUNCTIONS_H

#include "llvm/ADT/StringRef.h"

namespace llvm {
class Instruction;
} // namespace llvm

namespace forsyde {

/// A function of <math.h> or <complex.h>, in its `float` and `double` forms.
struct MathFunction {
  enum Kind {
    /// An operation of IEEE 754, which every back end computes exactly.
    Native,
    /// Our library has it, and C leaves no choice in its result.
    Exact,
    /// Our library has it, and any other would round differently.
    Rounded,
  };

  /// The name of the `double` form in C.
  llvm::StringLiteral name;
  /// The LLVM intrinsic of the same meaning, without `llvm.`; may be empty.
  llvm::StringLiteral intrinsic;
  Kind kind;
  /// Roughly the operations that a call executes for an ordinary argument.
  unsigned work;
};

/// Finds the function that a libm name (`sin`, `sinf`) or an intrinsic's name
/// (`llvm.sin`, `llvm.sin.f32`) stands for. Returns null if there is none.
const MathFunction *lookupMathFunction(llvm::StringRef name);

/// The function that `op` calls, by name or as an intrinsic. Returns null for
/// any other instruction, and for a function that the module defines itself.
const MathFunction *getCalledMathFunction(const llvm::Instruction &op);

/// Whether GPU code may call the undefined function `name`. True of the
/// functions above, and of the intrinsics for integer, memory and bit-level
/// work (`llvm.smax.i32`, `llvm.memcpy.p0.p0.i64`, `llvm.lifetime.start.p0`).
bool isDeviceMathFunction(llvm::StringRef name);

} // namespace forsyde

#endif // FORSYDE_MATH_FUNCTIONS_H
