//===- OutlineCalls.h - Keep functions short enough for LLVM ----*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_OUTLINECALLS_H
#define FORSYDE_LLVMPASSES_OUTLINECALLS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Cuts each run of hundreds of calls into functions that are never inlined.
/// LLVM's inliner, vectoriser and register allocator all take time quadratic
/// in the length of a block.
struct OutlineCallsPass : llvm::PassInfoMixin<OutlineCallsPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_OUTLINECALLS_H
