//===- SpeculateLoops.h - Fewer exit tests in tight loops -------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_SPECULATELOOPS_H
#define FORSYDE_LLVMPASSES_SPECULATELOOPS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Rewrites the short loops of optimised code that only compute, and that end
/// when their data says so. A GPU spends as long on a branch as on arithmetic,
/// so such a loop runs several steps ahead and tests them together:
///
///     8 times: { state = step(state); if (done(state)) return; }
///     while (none of the next 8 steps is done) state = step^8(state);
///     do state = step(state); while (!done(state));
///
/// Steps that overshoot are discarded, so results keep their bits.
struct SpeculateLoopsPass : llvm::PassInfoMixin<SpeculateLoopsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_SPECULATELOOPS_H
