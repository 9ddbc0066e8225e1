//===- TokenCalls.h - The calls that pass tokens by pointer -----*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_SOURCE_TOKENCALLS_H
#define FORSYDE_LIB_TARGET_SOURCE_TOKENCALLS_H

#include "mlir/IR/SymbolTable.h"

namespace forsyde::source {

struct TokenCall {
  llvm::StringRef callee;
  /// Those of the inputs, then those of the outputs.
  llvm::SmallVector<mlir::Type, 4> elements;
  size_t numInputs;
};

/// Those of the kernels in `root`, and those of the schedules that they call.
std::vector<TokenCall> findTokenCalls(mlir::Operation *root,
                                      const mlir::SymbolTable &symbols);

} // namespace forsyde::source

#endif // FORSYDE_LIB_TARGET_SOURCE_TOKENCALLS_H
