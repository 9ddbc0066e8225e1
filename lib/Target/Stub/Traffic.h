//===- Traffic.h - What the runtime plans its copies by ---------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_STUB_TRAFFIC_H
#define FORSYDE_LIB_TARGET_STUB_TRAFFIC_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "forsyde/Runtime/Program.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace forsyde::stub {

/// The members of ForSyDeKernel that have these names.
struct KernelTraffic {
  int64_t tickBytes = 0, launchBytes = 0, rounds = 0;
  bool eachTick = false;
  llvm::SmallVector<ForSyDeFootprint> footprints;
};

/// How often a plan launches its kernels, and what they touch.
struct Traffic {
  explicit Traffic(plan::ProgramOp program);

  /// One buffer that stands for all those with which this one exchanges memory.
  mlir::StringAttr getLeader(mlir::StringAttr buffer) const {
    return partners.getLeaderValue(buffer);
  }

  llvm::EquivalenceClasses<mlir::StringAttr> partners;
  llvm::DenseMap<mlir::Operation *, KernelTraffic> kernels;
  /// As in ForSyDeProgram.
  bool wantsGpu = false;
};

} // namespace forsyde::stub

#endif // FORSYDE_LIB_TARGET_STUB_TRAFFIC_H
