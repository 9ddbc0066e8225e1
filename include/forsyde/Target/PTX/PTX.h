//===- PTX.h - Device code as text ------------------------------*- C++ -*-===//

#ifndef FORSYDE_TARGET_PTX_PTX_H
#define FORSYDE_TARGET_PTX_PTX_H

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace forsyde {

/// Compiles the result of `buildPlanToNVVMPipeline` to self-contained PTX for
/// sm_75 and later. The text is empty if the plan had no device kernel.
/// Reports failures as diagnostics.
mlir::FailureOr<std::string> translateToPTX(mlir::ModuleOp module);

} // namespace forsyde

#endif // FORSYDE_TARGET_PTX_PTX_H
