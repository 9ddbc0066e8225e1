//===- BatchDivisions.h - Exact divisions that overlap ----------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_BATCHDIVISIONS_H
#define FORSYDE_LLVMPASSES_BATCHDIVISIONS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// A GPU has no instruction for an exact `float` division or square root. Each
/// becomes a short sequence and a branch for extreme operands, and that branch
/// keeps it from overlapping with the next. So this pass writes out the
/// sequences of a whole batch, with one test for all:
///
///                           x = quickDivide(a, b), y = quickSqrt(c);
///   x = a / b;         ->   if (!(min(|a|, |b|, c) >= 2^-60 &&
///   y = sqrt(c);                  max(|a|, |b|, c) <= 2^60))
///                             x = a / b, y = sqrt(c);
///
/// Within that range the sequences round correctly, so results keep their bits.
/// Divisions by one number share its reciprocal. The pass expects optimised
/// code.
struct BatchDivisionsPass : llvm::PassInfoMixin<BatchDivisionsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

/// Marks for unrolling the counted loops whose steps have divisions or square
/// roots that do not wait for earlier steps, so that several of them overlap.
struct MarkDivisionLoopsPass : llvm::PassInfoMixin<MarkDivisionLoopsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_BATCHDIVISIONS_H
