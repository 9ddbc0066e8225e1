//===- Instrument.h - Calls to the monitor, in LLVM IR ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_REFERENCE_INSTRUMENT_H
#define FORSYDE_LIB_REFERENCE_INSTRUMENT_H

#include "Monitor.h"

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace forsyde::reference {

struct InstrumentOptions {
  /// The location that each line number of the debug information stands for.
  llvm::ArrayRef<mlir::Location> lines;
  /// Whether a function's arithmetic may come to be regrouped.
  llvm::function_ref<bool(const llvm::Function &)> isRegrouped;
  bool fastMath = false;
};

/// Makes all the code of `module` report to `monitor`. Returns a new function
/// that must run before any other.
llvm::Function *instrument(llvm::Module &module, Monitor &monitor,
                           const InstrumentOptions &options);

} // namespace forsyde::reference

#endif // FORSYDE_LIB_REFERENCE_INSTRUMENT_H
