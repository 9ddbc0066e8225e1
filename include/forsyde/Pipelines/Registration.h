//===- Registration.h - What the programs know ------------------*- C++ -*-===//

#ifndef FORSYDE_PIPELINES_REGISTRATION_H
#define FORSYDE_PIPELINES_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace forsyde {

/// Adds every dialect, extension and translation interface that we use.
void registerDialects(mlir::DialectRegistry &registry);
/// Registers our passes and pipelines, and the upstream ones that they run.
void registerPasses();

} // namespace forsyde

#endif // FORSYDE_PIPELINES_REGISTRATION_H
