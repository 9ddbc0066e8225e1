//===- MathFunctions.h - What a GPU can call --------------------*- C++ -*-===//
//
// The C front end decides from this table whether a function is portable, and
// the GPU lowering from the same table what each call becomes.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_SUPPORT_MATHFUNCTIONS_H
#define FORSYDE_SUPPORT_MATHFUNCTIONS_H

#include "llvm/ADT/StringRef.h"

namespace forsyde {

/// A function of <math.h>, in its `float` and `double` forms.
struct MathFunction {
  enum Kind {
    /// The NVPTX back end computes the intrinsic exactly.
    Native,
    /// NVIDIA's libdevice has it.
    Library,
    /// Likewise, and also has a rougher `float` form.
    LibraryWithFastForm,
  };

  /// The name of the `double` form in C.
  llvm::StringLiteral name;
  /// The LLVM intrinsic of the same meaning, without `llvm.`; may be empty.
  llvm::StringLiteral intrinsic;
  Kind kind;
  /// The name in libdevice, without `__nv_`, where it is not `name`.
  llvm::StringLiteral libraryName = "";
};

/// Finds the function that a libm name (`sin`, `sinf`) or an intrinsic's name
/// (`llvm.sin`, `llvm.sin.f32`) stands for. Returns null if there is none.
const MathFunction *lookupMathFunction(llvm::StringRef name);

/// Whether GPU code may call the undefined function `name`. True of the
/// functions above, and of the intrinsics for integer, memory and bit-level
/// work (`llvm.smax.i32`, `llvm.memcpy.p0.p0.i64`, `llvm.lifetime.start.p0`).
bool isDeviceMathFunction(llvm::StringRef name);

} // namespace forsyde

#endif // FORSYDE_SUPPORT_MATHFUNCTIONS_H
