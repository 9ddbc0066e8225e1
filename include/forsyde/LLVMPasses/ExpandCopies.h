//===- ExpandCopies.h - Copies of memory, word by word ----------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_EXPANDCOPIES_H
#define FORSYDE_LLVMPASSES_EXPANDCOPIES_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Turns each short `memmove` into loads and stores. LLVM would otherwise keep
/// a delay line in memory, since that is copied onto itself when it shifts.
struct ExpandMovesPass : llvm::PassInfoMixin<ExpandMovesPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

/// Has each large `memcpy` and `memset` of a constant length move whole words.
/// LLVM's back end for GPUs would go byte by byte.
struct ExpandCopiesPass : llvm::PassInfoMixin<ExpandCopiesPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_EXPANDCOPIES_H
