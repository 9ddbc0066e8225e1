//===- Estimate.h - What the runtime will do with a plan --------*- C++ -*-===//

#ifndef FORSYDE_TARGET_STUB_ESTIMATE_H
#define FORSYDE_TARGET_STUB_ESTIMATE_H

#include "mlir/IR/BuiltinOps.h"

namespace forsyde {

/// What the runtime expects of a call before it has timed any, in seconds.
struct Estimate {
  /// `gpu` is infinite if no kernel can run there.
  double cpu, gpu;
  /// Paid once, before the first call on the GPU.
  double start;
  /// Whether a `placement` overrules the estimate.
  bool wantsGpu;
};

/// On a machine with 16 threads.
Estimate estimateCall(mlir::ModuleOp plan, int64_t ticks, bool dataOnDevice);

} // namespace forsyde

#endif // FORSYDE_TARGET_STUB_ESTIMATE_H
