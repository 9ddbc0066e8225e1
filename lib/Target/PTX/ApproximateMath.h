//===- ApproximateMath.h - The GPU's rough functions ------------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_PTX_APPROXIMATEMATH_H
#define FORSYDE_LIB_TARGET_PTX_APPROXIMATEMATH_H

namespace llvm {
class Module;
} // namespace llvm

namespace forsyde {

/// Gives `sinf`, `expf`, `logf` and their relatives to the GPU's special
/// function units, in the calls that `--fast-math` has marked with `afn`.
void approximateMath(llvm::Module &module);

} // namespace forsyde

#endif // FORSYDE_LIB_TARGET_PTX_APPROXIMATEMATH_H
