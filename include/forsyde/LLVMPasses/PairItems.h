//===- PairItems.h - Even and odd items together ----------------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_PAIRITEMS_H
#define FORSYDE_LLVMPASSES_PAIRITEMS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// An item that reads at half of its coordinate, as in an enlargement or for
/// the colours of a video, needs a gather in vector code. So this pass runs an
/// even and an odd item in each iteration. Their loads are then consecutive,
/// and their tests of parity fold:
///
///   for (x = begin; x < end; ++x)        for (j = ...; 2 * j + 1 < end; ++j) {
///     y[x] = x & 1 ? 0 : p[x / 2];  ->     y[2 * j] = p[j];
///                                          y[2 * j + 1] = 0;
///                                        }
///
/// An odd first item and an even last one run singly.
struct PairItemsPass : llvm::PassInfoMixin<PairItemsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_PAIRITEMS_H
