//===- PlaceLocals.h - Large variables off the stack ------------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_PLACELOCALS_H
#define FORSYDE_LLVMPASSES_PLACELOCALS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Moves a kernel's large variables, which by now include those of the users'
/// functions and of the vector code, into the memory that the runtime provides
/// for each thread. What has no fixed size or was not inlined is left alone.
struct PlaceLocalsPass : llvm::PassInfoMixin<PlaceLocalsPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_PLACELOCALS_H
