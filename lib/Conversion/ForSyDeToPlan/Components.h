//===- Components.h - The cycles of a network -------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_COMPONENTS_H
#define FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_COMPONENTS_H

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"

namespace forsyde {

/// Processes that must advance through time together.
struct Component {
  /// In an order in which one tick can run.
  llvm::SmallVector<mlir::Operation *, 1> processes;
  /// Whether a tick must end before the next begins.
  bool cyclic;
};

/// The strongly connected components of a network's body, producers first.
/// Processes with effects count as one cycle, since their calls interleave.
std::vector<Component> findComponents(mlir::Block &body);

/// The lanes of a cyclic component, if each depends only on its own past and
/// can keep that in private memory.
std::optional<Extent> getIndependentLanes(const Component &component);

/// How many ticks of a cycle can run together, since none reads another's.
int64_t getIndependentTicks(const Component &component);

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_COMPONENTS_H
