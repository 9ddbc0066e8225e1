//===- Divergence.h - Loops whose length depends on data --------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_DIVERGENCE_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_DIVERGENCE_H

#include "mlir/IR/SymbolTable.h"

namespace forsyde::plan {

/// Finds the code that neighbouring items may take very different times over.
class Divergence {
public:
  /// Whether `region`, or a function that it calls, holds a loop that does not
  /// simply count up or down to a constant.
  bool hasOpenLoop(mlir::Region &region);

private:
  bool callsOpenLoop(mlir::Operation *call, mlir::SymbolRefAttr callee);

  mlir::SymbolTableCollection symbols;
  llvm::DenseMap<mlir::Attribute, bool> functions;
};

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_DIVERGENCE_H
