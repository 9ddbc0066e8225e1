//===- WidenItems.h - Masked vectorisation across items ---------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_WIDENITEMS_H
#define FORSYDE_LLVMPASSES_WIDENITEMS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Vectorises loops over independent items whose bodies have loops of their
/// own, which LLVM's vectoriser does not. Consecutive items take the lanes of
/// vectors. All arms of a branch run, each under the mask of the lanes that
/// take it, and a loop runs until its last lane has left:
///
///   while (n < 1000 && x < 4) {        while (any(m &= n < 1000 && x < 4)) {
///     x = x * x + c;                     x = x * x + c;
///     ++n;                       ->      ++n;                     // a scalar
///   }                                    result = m ? n : result;
///   result = n;                        }
///
/// Each lane does its item's operations in their order, so the bits are those
/// of the scalar loop. That loop remains for the last few items, and for all of
/// them where the vector code would be slower.
///
/// A short counted loop, such as a sum of products, waits for its additions. So
/// it gets as many vectors for each value as fill half of the registers, and a
/// narrower, masked copy takes the rest of the row.
///
/// Where each item reads a row of its own, the lanes load 16 bytes each and
/// transpose them, rather than gather each element.
///
/// `convert-plan-to-cpu` marks the loops with `llvm.loop.parallel_accesses`.
/// The users' functions must have been inlined.
struct WidenItemsPass : llvm::PassInfoMixin<WidenItemsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

/// Where the processor has no mask registers, keeps masks as wide as the values
/// that they select. Otherwise LLVM packs them into bytes between blocks, and
/// unpacks them for each use. Runs last, since InstCombine would undo it.
struct WidenMasksPass : llvm::PassInfoMixin<WidenMasksPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_WIDENITEMS_H
