//===- DeclareItems.h - Telling LLVM that items are independent -*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_DECLAREITEMS_H
#define FORSYDE_LLVMPASSES_DECLAREITEMS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Where rows have a dynamic length, LLVM's vectoriser cannot see that items
/// write different elements. It tests whole ranges at run time instead, and
/// those of interleaved fields always overlap. So in a loop of items that would
/// need such tests, this pass adds the accesses of buffers to the loop's
/// parallel group. Those of a local stay outside, since the items share it.
struct DeclareItemsPass : llvm::PassInfoMixin<DeclareItemsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_DECLAREITEMS_H
