//===- FoldTables.h - Specialise code to its parameters ---------*- C++ -*-===//
//
// A specialised parameter reaches LLVM as a table: a constant global that is
// marked `externally_initialized`, so that no pass looks inside. Specialised
// and general code are thus simplified alike, up to these passes.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_SUPPORT_FOLDTABLES_H
#define FORSYDE_LIB_SUPPORT_FOLDTABLES_H

namespace llvm {
class Module;
class PassBuilder;
} // namespace llvm

namespace forsyde {

/// If `module` has tables, extends the default pipeline of `builder`:
///
/// - Late in it, their contents are revealed. Loads become immediates,
///   branches fold, and loops over a table unroll within a cap.
/// - On a GPU, a table that is still read moves to constant memory,
///   unless the threads of a warp may read different parts of it.
void registerTablePasses(llvm::Module &module, llvm::PassBuilder &builder);

} // namespace forsyde

#endif // FORSYDE_LIB_SUPPORT_FOLDTABLES_H
