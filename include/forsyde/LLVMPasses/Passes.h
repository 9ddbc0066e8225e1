//===- Passes.h - Our passes on LLVM IR -------------------------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_PASSES_H
#define FORSYDE_LLVMPASSES_PASSES_H

#include "llvm/IR/PassManager.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace forsyde {

/// Lets `builder` parse the names in lib/LLVMPasses/Passes.def.
void registerLLVMPasses(llvm::PassBuilder &builder);

/// Runs a module pass that needs no analyses, outside any pipeline. Returns
/// whether it may have changed `module`.
template <typename PassT>
bool runPass(llvm::Module &module) {
  llvm::ModuleAnalysisManager analyses;
  return !PassT().run(module, analyses).areAllPreserved();
}

/// Runs LLVM's own passes, named as for `opt`, from within one of ours.
void runPasses(llvm::Function &function,
               llvm::FunctionAnalysisManager &analyses,
               llvm::StringRef pipeline);

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_PASSES_H
