//===- FlattenNests.h - Straight code for small arrays ----------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_FLATTENNESTS_H
#define FORSYDE_LLVMPASSES_FLATTENNESTS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// A local array lives in registers only if every index is a constant. LLVM
/// unrolls from the inside out, so it fails on a nest whose inner bounds follow
/// an outer counter or the data, as in a sort or an FFT. This pass runs such a
/// nest at compile time, as far as constants decide it, and leaves the rest as
/// code with no branch:
///
///   for (i = 1; i < 3; ++i)               p = a[0] > a[1]; swapIf(p, 0, 1);
///     for (j = i; j && a[j-1] > a[j];  -> p = a[1] > a[2]; swapIf(p, 1, 2);
///          --j)                           p = p && a[0] > a[1];
///       swap(j - 1, j);                   swapIf(p, 0, 1);
///
/// An index that the data choose among constants becomes a choice among
/// elements. A nest stays as it is if it has any other index, if it is too
/// long, or if the data decide whether something runs that could do harm.
struct FlattenNestsPass : llvm::PassInfoMixin<FlattenNestsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_FLATTENNESTS_H
