//===- PoolConstants.h - Coefficients in constant memory --------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_PTX_POOLCONSTANTS_H
#define FORSYDE_LIB_TARGET_PTX_POOLCONSTANTS_H

namespace llvm {
class Module;
} // namespace llvm

namespace forsyde {

/// Moves the `double` constants of each `fma` in optimised code to constant
/// memory, while there is room. An instruction holds only the upper half of
/// such a number, so a polynomial would spend two moves on each of its
/// coefficients.
void poolConstants(llvm::Module &module);

} // namespace forsyde

#endif // FORSYDE_LIB_TARGET_PTX_POOLCONSTANTS_H
