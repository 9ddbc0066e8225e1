//===- Analysis.h - What the planner asks about a network -------*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_ANALYSIS_H
#define FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_ANALYSIS_H

#include "Graph.h"

namespace forsyde::planner {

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
std::optional<int64_t> getIndependentLanes(const Component &component);

/// The operation on two 32- or 64-bit integers that is all a fold's region
/// does, if a target can apply it atomically.
std::optional<plan::Update> matchUpdate(mlir::Region &region);

/// Estimates users' functions from their IR.
class CostModel {
public:
  /// Of all the calls in `region`.
  Cost get(mlir::Region &region);

private:
  Cost getCallee(mlir::Operation *call, mlir::SymbolRefAttr callee);

  mlir::SymbolTableCollection symbols;
  llvm::DenseMap<mlir::Attribute, Cost> functions;
};

} // namespace forsyde::planner

#endif // FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_ANALYSIS_H
