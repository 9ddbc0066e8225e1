//===- InlineMath.h - The math library within kernels -----------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_INLINEMATH_H
#define FORSYDE_LLVMPASSES_INLINEMATH_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Inlines the math library, so that it is vectorised with its callers. Code
/// for the baseline of x86-64 keeps its calls, since each `fma` would be a call
/// of its own there. The called function then picks a version with `fma` if the
/// processor has it. With the parameter `<host>`, all code is for this machine,
/// so there are no versions and any function may inline the library.
struct InlineMathPass : llvm::PassInfoMixin<InlineMathPass> {
  explicit InlineMathPass(bool isForHost) : isForHost(isForHost) {}

  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &);

  /// Whether all code is for this machine, and so has no versions.
  bool isForHost;
};

/// The instructions that the pass would add to `function`.
uint64_t getInlinedMathSize(llvm::Function &function);

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_INLINEMATH_H
