//===- Translate.h - A copy of some functions in LLVM IR --------*- C++ -*-===//

#ifndef FORSYDE_LIB_ANALYSIS_TRANSLATE_H
#define FORSYDE_LIB_ANALYSIS_TRANSLATE_H

#include "mlir/IR/SymbolTable.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace forsyde::analysis {

/// Adds the dialects that `translateCopy` needs to have been loaded.
void getTranslationDialects(mlir::DialectRegistry &registry);

/// Translates `functions` and all that they use, and leaves the originals as
/// they are. Large tables become declarations. Returns null if the code is
/// invalid, and reports nothing, since lowering it for a target will.
std::unique_ptr<llvm::Module>
translateCopy(llvm::ArrayRef<mlir::Operation *> functions,
              mlir::SymbolTable &symbols, llvm::LLVMContext &context);

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_TRANSLATE_H
