//===- Sweeps.h - Several rounds of a loop in one launch --------*- C++ -*-===//
//
// If a loop's body reads what it feeds back only through windows, a tile's
// result after a few rounds depends on the tile and a margin around it. A
// *sweep* loads that much once, and runs the rounds in shared memory or in the
// cache, each on a smaller box. Margins are computed twice, from equal inputs.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_SWEEPS_H
#define FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_SWEEPS_H

#include "Analysis.h"
#include "Nodes.h"

namespace forsyde::planner {

/// A loop that is worth running in sweeps. Its lanes are seen as planes of rows
/// by columns by `depth`, with windows that reach along the rows and columns.
struct Stencil {
  /// Rows, then columns.
  using Extents = std::array<int64_t, 2>;

  /// A map that depends on what is fed back.
  struct Stage {
    ParallelMapOp op;
    Extents radius;
  };

  static std::optional<Stencil> match(IterateOp op, CostModel &costs);

  IterateOp loop;
  /// The processes that are the same in each round, and the others, in order.
  llvm::SmallVector<mlir::Operation *> fixed;
  llvm::SmallVector<Stage> stages;
  /// The signals that change from round to round.
  llvm::SetVector<mlir::Value> fields;

  int64_t lanes = 0, depth = 1;
  /// The axis of the columns. That of the rows, if any, is the one before.
  size_t columnAxis = 0;
  Extents plane = {1, 1};
  /// Of a whole round.
  Extents radius = {0, 0};
  bool wraps = false;

  /// With its margins.
  Extents tile = {1, 1};
  /// The best number for one sweep.
  int64_t rounds = 1;
};

/// Runs `rounds` rounds on the loop's `inputs`. `maps` stand for the stages.
Node &appendSweep(Graph &graph, const Node::Origin &origin,
                  const Stencil &stencil, llvm::ArrayRef<MapNode *> maps,
                  llvm::ArrayRef<Signal *> inputs, int64_t rounds);

} // namespace forsyde::planner

#endif // FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_SWEEPS_H
