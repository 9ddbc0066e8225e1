//===- FoldTables.h - Specialise code to its parameters ---------*- C++ -*-===//
//
// A specialised parameter reaches LLVM as a table: a constant global that is
// marked `externally_initialized`, so that no pass looks inside. Specialised
// and general code are thus simplified alike, up to these passes.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LLVMPASSES_FOLDTABLES_H
#define FORSYDE_LLVMPASSES_FOLDTABLES_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// Marks each table with the metadata `forsyde.table`, by which the later
/// passes know it even after its contents are revealed.
struct MarkTablesPass : llvm::PassInfoMixin<MarkTablesPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &analyses);
};

/// Reveals the contents of the tables. Loads become immediates, branches fold,
/// and loops over a table unroll within a cap.
struct FoldTablesPass : llvm::PassInfoMixin<FoldTablesPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &modules);
};

/// Moves a table that is still read to a GPU's constant memory, unless the
/// threads of a warp may read different parts of it.
struct PlaceTablesPass : llvm::PassInfoMixin<PlaceTablesPass> {
  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &modules);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_FOLDTABLES_H
