//===- Kernels.h - The kernels of a source file -----------------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_SOURCE_KERNELS_H
#define FORSYDE_LIB_TARGET_SOURCE_KERNELS_H

#include "FunctionPrinter.h"

namespace forsyde::source {

/// How the host calls a printed kernel.
struct Kernel {
  plan::KernelOp op;
  bool isOnDevice = false;
  /// Whether it is launched for one tick at a time, rather than for a block.
  bool takesOneTick = false;
  std::string name = {};
  /// Its parameters: these buffers as these pointer types, then those of
  /// `ticks` and `tick` that it needs.
  llvm::SmallVector<std::pair<mlir::StringAttr, std::string>> buffers = {};
  bool needsTicks = false, needsTick = false;
  /// The most threads in a block; 0 for no limit.
  int64_t maxBlock = 0;
};

using Kernels = llvm::MapVector<mlir::StringAttr, Kernel>;

/// Writes the kernels, and records in each how it is to be called.
mlir::LogicalResult printKernels(mlir::ModuleOp plan,
                                 const stub::Interface &interface,
                                 Kernels &kernels, FileScope &file,
                                 llvm::raw_ostream &os);

/// Writes a table or an array in shared memory, and enters it in `file`.
void printGlobal(mlir::Operation *global, llvm::StringRef qualifier,
                 FileScope &file, llvm::raw_ostream &os);

} // namespace forsyde::source

#endif // FORSYDE_LIB_TARGET_SOURCE_KERNELS_H
