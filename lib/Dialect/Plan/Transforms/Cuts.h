//===- Cuts.h - Where a chain of stages is narrowest ------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_CUTS_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_CUTS_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"

namespace forsyde::plan {

/// What becomes of a stage that only one map needs, if that map is fused into
/// its readers.
enum class Fate {
  /// It is fused along with the map.
  Fused,
  /// It is stored, although it could have shared the map's own kernel.
  Cut,
  /// It is stored whatever becomes of the map.
  Stored
};

/// Gets a stage, and the work of a lane from there up to the map, without it.
using Forecast = llvm::function_ref<Fate(Stage stage, double work)>;

/// Whether fusing the map into its readers would only move the cut between two
/// kernels back to signals of more bytes.
bool isNarrowestCut(MapOp map, const CostModel &costs, Forecast forecast);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_CUTS_H
