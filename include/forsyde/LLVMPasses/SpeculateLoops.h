//===- SpeculateLoops.h - Fewer exit tests in tight loops -------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_SPECULATELOOPS_H
#define FORSYDE_LLVMPASSES_SPECULATELOOPS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Rewrites short loops that touch no memory and whose trip count depends on
/// data, such as Mandelbrot's. A GPU spends as long on their branch as on their
/// arithmetic, so the new loop runs eight iterations ahead and branches once:
///
///   do                        8 times:
///     s = step(s);              { s = step(s); if (done(s)) goto end; }
///   while (!done(s));   ->    for (;;) {
///                               s1 = step(s); ... s8 = step(s7);
///                               if (done(s1) || ... || done(s8)) break;
///                               s = s8;
///                             }
///                             do s = step(s); while (!done(s));
///                             end:
///
/// The first iterations run singly, so that a loop that ends early wastes
/// nothing. The batch that overshoots is discarded and the original loop
/// repeats it, so results keep their bits. A loop may have several exits, but
/// no other branch. The pass expects optimised code.
struct SpeculateLoopsPass : llvm::PassInfoMixin<SpeculateLoopsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

/// Keeps LLVM from unrolling those loops, which would make them too long.
struct MarkSpeculativeLoopsPass
    : llvm::PassInfoMixin<MarkSpeculativeLoopsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_SPECULATELOOPS_H
