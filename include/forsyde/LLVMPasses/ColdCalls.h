//===- ColdCalls.h - Rare calls in vector code ------------------*- C++ -*-===//
//
// A call stops a vectoriser, and inlining it instead would make every lane pay
// for what hardly any needs, such as the reduction of a huge angle. So the call
// is given its condition and the usual result, which makes it safe to run
// always:
//
//   if (huge)
//     y = reduce(x);     ->     y = guarded.reduce(huge, y, x);
//
// Such a guarded call has a form for each width of vector. After vectorisation
// it becomes a branch again, which is taken only if some lane needs it:
//
//   if (any(huge))
//     for (lane in huge) y[lane] = reduce(x[lane]);
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LLVMPASSES_COLDCALLS_H
#define FORSYDE_LLVMPASSES_COLDCALLS_H

#include "llvm/IR/PassManager.h"

namespace llvm {
class Instruction;
} // namespace llvm

namespace forsyde {

/// Makes each conditional call of a cold function of the math library a guarded
/// call, which takes the condition and the usual result, and can be vectorised.
struct GuardColdCallsPass : llvm::PassInfoMixin<GuardColdCallsPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &analyses);
};

/// If `op` is a guarded call, returns the function that takes `width` lanes.
llvm::Function *getGuardedVariant(llvm::Instruction &op, unsigned width);

/// Removes the guarded calls whose conditions have turned out to be false.
struct FoldGuardedCallsPass : llvm::PassInfoMixin<FoldGuardedCallsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &);
};

/// Turns each guarded call back into a branch, which is taken only if some lane
/// needs the call.
struct ExpandGuardedCallsPass : llvm::PassInfoMixin<ExpandGuardedCallsPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_COLDCALLS_H
