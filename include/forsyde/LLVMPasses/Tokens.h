//===- Tokens.h - Accesses to tokens in loops -------------------*- C++ -*-===//
//
// The arguments of a process's function are tokens, whose sizes stand in the
// attribute `dereferenceable`. Inlining loses that, so these passes run before.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LLVMPASSES_TOKENS_H
#define FORSYDE_LLVMPASSES_TOKENS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Whether `function` is that of a process, and knows the sizes of its tokens.
bool takesTokens(const llvm::Function &function);

/// All of an input token can be read, and it does not change. So a load from
/// one place in it leaves its loop, even from behind a test. An index that may
/// be wrong where the test fails is clamped to the token:
///
///                                     a = c[0], b = c[min(k, last)];
///   for (;;) {                        for (;;) {
///     if (x > 4) break;        ->       if (x > 4) break;
///     x = x * c[k] + c[0];              x = x * b + a;
///   }                                 }
struct HoistTokenLoadsPass : llvm::PassInfoMixin<HoistTokenLoadsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

/// A small output token that a loop updates, such as a count or an array of
/// sums, is built in a local variable and stored at the end. The variable can
/// then live in registers.
struct LocalizeOutputsPass : llvm::PassInfoMixin<LocalizeOutputsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

/// Unrolls the short loops of a function, and takes its variables apart. LLVM
/// would otherwise do so for each of the many copies that kernels make.
struct UnrollOncePass : llvm::PassInfoMixin<UnrollOncePass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_TOKENS_H
