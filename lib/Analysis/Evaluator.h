//===- Evaluator.h - Running functions while compiling ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_ANALYSIS_EVALUATOR_H
#define FORSYDE_LIB_ANALYSIS_EVALUATOR_H

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/StringMap.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace forsyde::analysis {

/// Machine code for some of a module's functions, with the arithmetic that they
/// have on every target. It runs in this process, so they must be `total`.
class Evaluator {
public:
  /// Takes the addresses of a function's inputs, and then of its outputs.
  using Entry = void (*)(char *const *);

  Evaluator(llvm::ArrayRef<mlir::Operation *> functions,
            mlir::SymbolTable &symbols);
  ~Evaluator();

  /// Null if the function cannot run here.
  Entry lookup(llvm::StringRef name) const { return entries.lookup(name); }

private:
  std::unique_ptr<llvm::orc::LLJIT> jit;
  llvm::StringMap<Entry> entries;
};

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_EVALUATOR_H
