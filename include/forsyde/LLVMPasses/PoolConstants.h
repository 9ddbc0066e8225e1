//===- PoolConstants.h - Coefficients in constant memory --------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_POOLCONSTANTS_H
#define FORSYDE_LLVMPASSES_POOLCONSTANTS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Moves the `double` constants of each `fma` in optimised code to constant
/// memory, while there is room. An instruction holds only the upper half of
/// such a number, so a polynomial would spend two moves on each of its
/// coefficients.
struct PoolConstantsPass : llvm::PassInfoMixin<PoolConstantsPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_POOLCONSTANTS_H
