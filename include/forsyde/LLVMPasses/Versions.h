//===- Versions.h - Kernels for each kind of processor ----------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_VERSIONS_H
#define FORSYDE_LLVMPASSES_VERSIONS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Copies x86-64 kernels for AVX2 and for AVX-512, and has each entry point
/// call the best copy that the processor and the operating system support:
///
///   K.loops(...)   ->   has(avx512) ? K.loops.avx512(...)
///                       : has(avx2) ? K.loops.avx2(...) : K.loops(...)
///
/// The users' functions must have been inlined, since no callee is copied.
struct AddVersionsPass : llvm::PassInfoMixin<AddVersionsPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &analyses);
};

/// Whether `function` is one of those copies. Each of them has `fma`.
bool isVersion(const llvm::Function &function);

/// Makes `function` call a copy of itself that uses `fma` instructions, if the
/// processor has them.
void addVersionWithFma(llvm::Function &function);

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_VERSIONS_H
