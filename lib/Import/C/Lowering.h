//===- Lowering.h - From Clang's LLVM IR to the llvm dialect ----*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_LOWERING_H
#define FORSYDE_LIB_IMPORT_C_LOWERING_H

#include "forsyde/Import/C/Frontend.h"

namespace llvm {
class Module;
} // namespace llvm

namespace forsyde::c {

/// Turns a position in a line table into one in the user's files.
using Locator = llvm::function_ref<mlir::Location(
    llvm::StringRef file, unsigned line, unsigned column)>;

/// Simplifies `module`, keeps what the wrappers of `functions` need, merges
/// those that are equal, and imports the rest. Sets each function's `symbol`,
/// which comes in as its wrapper's name, and its `purity`. If `isPlain`, it
/// imports the code as it came instead.
mlir::OwningOpRef<mlir::ModuleOp>
lowerFunctions(std::unique_ptr<llvm::Module> module,
               llvm::ArrayRef<Function *> functions,
               llvm::StringRef reservedSymbol, bool isPlain, Locator locate,
               mlir::MLIRContext *context);

/// Whether the library function only manages the heap, or gives up on that.
bool isHeapFunction(llvm::StringRef name);

/// Runs a pipeline of LLVM's passes, which inlines what costs up to
/// `inlineThreshold` unless that is negative. The passes keep to the meanings
/// of Operations.h.
void runPipeline(llvm::Module &module, llvm::StringRef pipeline,
                 int inlineThreshold = -1);

/// Sets the `purity` of each function, with a remark for one that cannot run
/// on a GPU. Fails if a function writes to an input or cannot run at all.
mlir::LogicalResult classifyFunctions(llvm::Module &module,
                                      llvm::ArrayRef<Function *> functions,
                                      Locator locate);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_LOWERING_H
