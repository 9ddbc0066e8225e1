//===- Rows.h - What the runtime is told of a program -----------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_STUB_ROWS_H
#define FORSYDE_LIB_TARGET_STUB_ROWS_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "forsyde/Runtime/Program.h"
#include "llvm/ADT/MapVector.h"

namespace forsyde::stub {

/// A row of the runtime's table of kernels, without its pointers.
struct KernelRow : ForSyDeKernel {
  plan::KernelOp op;
  std::string label;
  /// The members of these names hold for the usual sizes, and these for any.
  struct {
    Extent lanes, rounds, tickBytes, launchBytes;
  } extents;
  llvm::SmallVector<ForSyDeFootprint> operandFootprints;
  /// The buffer that `segments` gives by its position.
  mlir::FlatSymbolRefAttr pending;
};

/// The contents of a ForSyDeProgram. Kernels and buffers go by their symbols.
struct ProgramRows {
  /// Finds what any runtime needs to run the program.
  explicit ProgramRows(plan::ProgramOp op);
  /// Adds what a library chooses its target and overlaps its copies by.
  void addTraffic();
  /// Adds how a library divides a call.
  void addPartition();

  plan::ProgramOp op;
  /// In the order of their first launches.
  llvm::MapVector<mlir::StringAttr, KernelRow> kernels;
  llvm::DenseMap<mlir::StringAttr, ForSyDeUse> uses;
  /// As in ForSyDePartition. A reason is empty where that way is open.
  std::string whyNotByTicks, whyNotByLanes;
  int64_t overlap = 0;
  /// As in ForSyDeModel.
  bool isCpuOnly = false, wantsGpu = false;
};

} // namespace forsyde::stub

#endif // FORSYDE_LIB_TARGET_STUB_ROWS_H
