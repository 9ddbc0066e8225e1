//===- UnrollArrays.h - Unroll the loops that walk arrays -------*- C++ -*-===//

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

/// Threads that each run along a row of their own cannot coalesce their
/// accesses. So this marks for unrolling the loops along a row that is assumed
/// to be aligned. A thread then has a whole cache line in flight, in vectors.
struct MarkRowLoopsPass : llvm::PassInfoMixin<MarkRowLoopsPass> {
  llvm::PreservedAnalyses run(llvm::Loop &loop, llvm::LoopAnalysisManager &,
                              llvm::LoopStandardAnalysisResults &results,
                              llvm::LPMUpdater &);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_UNROLLARRAYS_H
