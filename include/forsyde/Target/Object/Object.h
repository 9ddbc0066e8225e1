//===- Object.h - A model's machine code ------------------------*- C++ -*-===//
//
// Both translations take the result of `buildPlanToLLVMPipeline`, and report
// failures as diagnostics. The code is position independent. It defines, with
// hidden visibility, the kernels, the PTX text and the table of the users'
// static variables; the users' own symbols are local to it.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_TARGET_OBJECT_OBJECT_H
#define FORSYDE_TARGET_OBJECT_OBJECT_H

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace forsyde {

struct ObjectOptions {
  /// The NAME of the C API.
  llvm::StringRef model;
  /// The device code to embed; may be empty.
  llvm::StringRef ptx;
  /// Whether to use every instruction of this machine's processor.
  /// Otherwise the code runs on all processors of its architecture, and holds
  /// further versions of its kernels for those with wider vectors.
  bool tuneForHost = false;
};

/// Returns the optimised LLVM IR as text.
mlir::FailureOr<std::string> translateToLLVMIR(mlir::ModuleOp module,
                                               const ObjectOptions &options);

/// Returns the bytes of an object file.
mlir::FailureOr<std::string> translateToObject(mlir::ModuleOp module,
                                               const ObjectOptions &options);

} // namespace forsyde

#endif // FORSYDE_TARGET_OBJECT_OBJECT_H
