//===- Cluster.h - A cycle whose firings take turns -------------*- C++ -*-===//
//
// Such a cycle becomes one map, whose function runs a period in *laps*. Each
// signal inside has a buffer for a lap, with the tokens from before it in
// front. Those are the map's state. For a state machine that fires 3 times:
//
//   old:  [s] a      3 laps k:    next(&old[0], &x[k], &new[0])
//   new:      a                   old[1] = y[k] = new[0]
//                                 old[0] = old[1]
//
// Short laps leave the buffers in registers, where the analyses can follow
// them. A long state is not worth moving so often, and gets a single lap.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DIALECT_FORSYDE_TRANSFORMS_SCHEDULE_CLUSTER_H
#define FORSYDE_LIB_DIALECT_FORSYDE_TRANSFORMS_SCHEDULE_CLUSTER_H

#include "Period.h"
#include "llvm/ADT/MapVector.h"

namespace forsyde::schedule {

/// What one lane keeps of a signal inside the cluster. Counts are in tokens.
struct Buffer {
  int64_t getState() const { return history + initial; }

  /// The result of a member that the signal is, or that it delays.
  mlir::Value root;
  /// The delays from there, the last first.
  llvm::SmallVector<DelayOp, 1> delays;
  int64_t initial = 0;
  /// How far before the period's tokens a reader looks.
  int64_t history = 0;
};

struct Cluster {
  /// A lane's piece of one token.
  SignalType getPiece(mlir::Value signal) const {
    return SignalType::get(getSize(signal) / lanes,
                           getSignalType(signal).getElementType());
  }

  /// A signal's tokens in a lap.
  int64_t getLapTokens(mlir::Value signal) const {
    return getTokens(signal) / laps;
  }

  /// All but the delays, in the order of their first firings.
  llvm::SmallVector<mlir::Operation *> members;
  /// As in dataflow::Cluster.
  int64_t periods = 1;
  bool isSinglePass = true;
  /// Either 1 or `periods`.
  int64_t laps = 1;
  /// They run side by side, if each member's lanes keep to themselves.
  int64_t lanes = 1;
  llvm::MapVector<mlir::Value, Buffer> buffers;

  /// The function takes these, then the states, and fills the `outputs`, then
  /// the next states.
  struct Input {
    mlir::OpOperand *use;
    SignalType type;
    /// The elements from one firing's start to the next's.
    int64_t step;
  };
  llvm::SmallVector<Input> inputs;
  llvm::SmallVector<mlir::Value> states, outputs;
};

/// Adds the function that runs a period of one lane.
mlir::Operation *buildFunction(const Cluster &cluster, llvm::StringRef name,
                               mlir::Location loc, mlir::SymbolTable &symbols);

/// Builds the map of a cyclic cluster of `processes`, and its delays.
mlir::LogicalResult buildCluster(PeriodBuilder &b,
                                 llvm::ArrayRef<mlir::Operation *> processes,
                                 int64_t periods, bool isSinglePass,
                                 mlir::SymbolTable &symbols);

} // namespace forsyde::schedule

#endif // FORSYDE_LIB_DIALECT_FORSYDE_TRANSFORMS_SCHEDULE_CLUSTER_H
