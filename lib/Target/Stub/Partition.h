//===- Partition.h - How a plan is divided into parts -----------*- C++ -*-===//
//
// Parts exchange nothing while they run, so each computes again what it needs
// of its neighbours' work. The runtime chooses the cuts; these figures hold for
// any number of parts.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_TARGET_STUB_PARTITION_H
#define FORSYDE_LIB_TARGET_STUB_PARTITION_H

#include "Traffic.h"

namespace forsyde::stub {

struct Partition {
  Partition(plan::ProgramOp program, const Traffic &traffic);

  /// Empty where that way is open.
  std::string whyNotByTicks, whyNotByLanes;
  /// As in ForSyDePartition.
  int64_t overlap = 0;

  /// These are by the symbols of kernels and buffers.
  llvm::DenseMap<mlir::StringAttr, int64_t> firstTicks;
  /// Of the kernels that are divided by lanes.
  llvm::DenseMap<mlir::StringAttr, int64_t> halos;
  llvm::DenseMap<mlir::StringAttr, ForSyDeRows> rows;
};

} // namespace forsyde::stub

#endif // FORSYDE_LIB_TARGET_STUB_PARTITION_H
