//===- Functions.h - A model's functions, compiled plainly ------*- C++ -*-===//

#ifndef FORSYDE_LIB_REFERENCE_FUNCTIONS_H
#define FORSYDE_LIB_REFERENCE_FUNCTIONS_H

#include "Monitor.h"

namespace forsyde::reference {

struct CompiledCall {
  Entry entry = nullptr;
  /// The site that stands for the whole function.
  Monitor::Origin site = 0;
};

/// Machine code in this process's memory, which reports to a monitor.
struct Functions {
  /// For each `forsyde.call`.
  llvm::DenseMap<mlir::Operation *, CompiledCall> calls;
  /// Must precede the first call.
  Entry setUp = nullptr;
  /// Keeps the code alive.
  std::shared_ptr<void> owner;
};

mlir::FailureOr<Functions> compileFunctions(mlir::ModuleOp module,
                                            Monitor &monitor, bool fastMath);

} // namespace forsyde::reference

#endif // FORSYDE_LIB_REFERENCE_FUNCTIONS_H
