//===- Translate.h - A copy of some functions in LLVM IR --------*- C++ -*-===//

#ifndef FORSYDE_LIB_ANALYSIS_TRANSLATE_H
#define FORSYDE_LIB_ANALYSIS_TRANSLATE_H

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/StringSet.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace forsyde::analysis {

/// Adds the dialects that `translateCopy` needs to have been loaded.
void getTranslationDialects(mlir::DialectRegistry &registry);

/// Translates `functions` and all that they use, and leaves the originals as
/// they are. The copy has no debug information. Large tables become
/// declarations, unless it is `withTables`.
/// Returns null if the code is invalid, and reports nothing, since lowering it
/// for a target will.
std::unique_ptr<llvm::Module>
translateCopy(llvm::ArrayRef<mlir::Operation *> functions,
              mlir::SymbolTable &symbols, llvm::LLVMContext &context,
              bool withTables = false);

/// Adds those that `importFunctions` needs.
void getImportDialects(mlir::DialectRegistry &registry);

/// Adds the functions of such a copy that have the given `names` to the module,
/// before the op `place`. They find helpers and tables there under their old
/// names. Adds nothing if one of those is written in another dialect.
mlir::LogicalResult importFunctions(std::unique_ptr<llvm::Module> code,
                                    const llvm::StringSet<> &names,
                                    mlir::SymbolTable &symbols,
                                    mlir::Operation *place, mlir::Location loc);

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_TRANSLATE_H
