//===- ForceInline.h - Users' functions within kernels ----------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_FORCEINLINE_H
#define FORSYDE_LLVMPASSES_FORCEINLINE_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Marks the internal functions `alwaysinline`, within a cap on the code that
/// this adds. A call in a kernel's loop stops the vectoriser, and forces its
/// arguments into memory, so LLVM's usual thresholds are far too low here.
struct ForceInlinePass : llvm::PassInfoMixin<ForceInlinePass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &analyses);
};

/// Inlines the helpers of each function that takes tokens, before that function
/// is itself inlined. Their loops then see its tokens, arrays and constants.
struct InlineHelpersPass : llvm::PassInfoMixin<InlineHelpersPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_FORCEINLINE_H
