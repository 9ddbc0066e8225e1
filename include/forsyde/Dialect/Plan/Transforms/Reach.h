//===- Reach.h - Where in a buffer a kernel goes ----------------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_TRANSFORMS_REACH_H
#define FORSYDE_DIALECT_PLAN_TRANSFORMS_REACH_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde::plan {

/// A buffer is rows of `rowBytes`, such as its tokens, over which a kernel's
/// lanes spread evenly. In any row, lane l of n touches only the bytes from
/// `rowBytes * l / n + begin` up to `rowBytes * l / n + end`. That holds for
/// every cut of the lanes at once.
struct Reach {
  int64_t rowBytes, begin, end;
};

/// How a kernel touches one of its buffers.
struct BufferUse {
  bool isWritten;
  /// Absent where no bound is known.
  std::optional<Reach> reach;
};

/// The reads and the writes of one of the kernel's arguments, as far as there
/// are any.
llvm::SmallVector<BufferUse, 2> getUses(KernelOp kernel, mlir::Value argument);

/// How many ticks before and after its own an item tests for the block's edges.
/// Those are the ticks that it reads back, and the depth of the lines it saves.
struct TickReach {
  int64_t back = 0, saved = 0;
};
TickReach getTickReach(KernelOp kernel);

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_TRANSFORMS_REACH_H
