//===- ApproximateMath.h - The GPU's rough functions ------------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_APPROXIMATEMATH_H
#define FORSYDE_LLVMPASSES_APPROXIMATEMATH_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Gives `sinf`, `expf`, `logf` and their relatives to the GPU's special
/// function units, in the calls that `--fast-math` has marked with `afn`. A
/// division by a square root becomes a product with one `rsqrt`.
struct ApproximateMathPass : llvm::PassInfoMixin<ApproximateMathPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_APPROXIMATEMATH_H
