//===- WidenScans.h - Running totals within vectors -------------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_WIDENSCANS_H
#define FORSYDE_LLVMPASSES_WIDENSCANS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Vectorises loops that store a running total of integers, which LLVM's
/// vectoriser does not. A vector of four takes two steps:
///
///   for (i = 0; i < N; ++i)          v = x[i..i+3];
///     y[i] = sum += x[i];      ->    v += {0, v0, v1, v2};
///                                    v += {0, 0, v0, v1};
///                                    y[i..i+3] = sum + v;
///                                    sum += v3;
///
/// The operation may be any whose grouping cannot change the result. The
/// scalar loop remains for the last elements.
struct WidenScansPass : llvm::PassInfoMixin<WidenScansPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_WIDENSCANS_H
