//===- HeapLocals.h - Local variables beyond the stack ----------*- C++ -*-===//
//
// A model runs on its caller's threads, whose stacks may be small. So each of
// its functions keeps only a few KiB of variables there.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LLVMPASSES_HEAPLOCALS_H
#define FORSYDE_LLVMPASSES_HEAPLOCALS_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/IR/PassManager.h"
#include <cstdint>

namespace llvm {
class IRBuilderBase;
class Value;
} // namespace llvm

namespace forsyde {

/// Emits code at the start of a function that provides `bytes` of memory, and
/// returns its address. The address need not be aligned.
using LocalsProvider =
    llvm::function_ref<llvm::Value *(llvm::IRBuilderBase &, uint64_t bytes)>;

/// Moves those variables of a fixed size that exceed the function's share of
/// the stack into one block. Calls `provide` only if there are any.
void moveFixedLocals(llvm::Function &function, LocalsProvider provide);

/// Has every function take from the heap what exceeds its share of the stack:
/// variables of a fixed or a variable size, and arguments passed by value. This
/// hides them from LLVM's analyses, so it should follow all optimisation.
struct MoveLocalsToHeapPass : llvm::PassInfoMixin<MoveLocalsToHeapPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_HEAPLOCALS_H
