//===- UnrollArrays.h - Keep private arrays in registers --------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_UNROLLARRAYS_H
#define FORSYDE_LLVMPASSES_UNROLLARRAYS_H

#include "llvm/Transforms/Scalar/LoopPassManager.h"

namespace forsyde {

/// A thread's array lives in registers only if every index is a constant, and
/// otherwise in memory. So this marks for full unrolling the loops that walk
/// such arrays, as in a small FFT or over a window, far beyond LLVM's usual
/// threshold.
struct MarkArrayLoopsPass : llvm::PassInfoMixin<MarkArrayLoopsPass> {
  llvm::PreservedAnalyses run(llvm::Loop &loop, llvm::LoopAnalysisManager &,
                              llvm::LoopStandardAnalysisResults &results,
                              llvm::LPMUpdater &);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_UNROLLARRAYS_H
