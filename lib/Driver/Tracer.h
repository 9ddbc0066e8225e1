//===- Tracer.h - The IR after each pass, and the time taken ----*- C++ -*-===//

#ifndef FORSYDE_LIB_DRIVER_TRACER_H
#define FORSYDE_LIB_DRIVER_TRACER_H

#include "mlir/Support/Timing.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir {
class MLIRContext;
class PassExecutionAction;
} // namespace mlir

namespace forsyde::driver {

/// Serves `--mlir-print-ir-after-all` and `--mlir-timing`. It watches the
/// context rather than one pass manager, so it also sees the passes that a
/// translation runs by itself. Its destructor prints the times.
class Tracer {
public:
  Tracer(mlir::MLIRContext &context, bool printsIR, bool printsTimes);
  Tracer(const Tracer &) = delete;
  Tracer &operator=(const Tracer &) = delete;

  /// Calls `step`, and reports its time under `name`. The passes and steps
  /// that it runs are listed below it.
  template <typename StepT>
  auto time(llvm::StringRef name, StepT step) {
    mlir::TimingScope scope = current->nest(name);
    llvm::SaveAndRestore outer(current, &scope);
    return step();
  }

private:
  void runPass(const mlir::PassExecutionAction &action,
               llvm::function_ref<void()> run);

  bool printsIR;
  mlir::DefaultTimingManager manager;
  mlir::TimingScope root;
  mlir::TimingScope *current = &root;
};

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_TRACER_H
