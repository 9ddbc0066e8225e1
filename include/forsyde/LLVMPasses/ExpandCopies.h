//===- ExpandCopies.h - Copies of memory, word by word ----------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_EXPANDCOPIES_H
#define FORSYDE_LLVMPASSES_EXPANDCOPIES_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Turns a `memmove` of a small array into loads and stores. LLVM keeps an
/// array in memory if it is copied onto itself, as a delay line is when it
/// shifts.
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
