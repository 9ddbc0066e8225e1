//===- WidenMinMax.h - Minima and maxima in whole registers -----*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_WIDENMINMAX_H
#define FORSYDE_LLVMPASSES_WIDENMINMAX_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Takes the minima and maxima of 8- and 16-bit integers in 32 bits. For the
/// 16-bit instructions, ptxas spends twice the registers, so that an erosion or
/// a median of bytes spills.
struct WidenMinMaxPass : llvm::PassInfoMixin<WidenMinMaxPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_WIDENMINMAX_H
