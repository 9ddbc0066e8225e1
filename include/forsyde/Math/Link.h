//===- Link.h - The math library in LLVM IR ---------------------*- C++ -*-===//

#ifndef FORSYDE_MATH_LINK_H
#define FORSYDE_MATH_LINK_H

namespace llvm {
class CallInst;
class Constant;
class Function;
class Module;
} // namespace llvm

namespace forsyde {

/// Keeps LLVM from computing `sinf` and the like with the C library of this
/// machine, or rewriting `pow(2, x)` as `exp2(x)`. Each becomes a plain call
/// that LLVM knows only to be pure. Must precede any optimisation.
void protectMathCalls(llvm::Module &module);

/// Sends all calls and intrinsics that the library has a function for to that
/// function, and adds it to `module` with its helpers inlined. Constants then
/// fold to the bits that any target computes.
void linkMathLibrary(llvm::Module &module);

/// Whether linkMathLibrary has added `function`.
bool isInMathLibrary(const llvm::Function &function);

/// Returns the library's result for a call with constant arguments, or null.
llvm::Constant *foldMathCall(llvm::CallInst &call);

} // namespace forsyde

#endif // FORSYDE_MATH_LINK_H
