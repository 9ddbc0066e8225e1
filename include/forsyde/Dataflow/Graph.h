//===- Graph.h - The period of a synchronous dataflow graph -----*- C++ -*-===//
//
// A delay counts as an actor whose input starts with its initial tokens. A
// synchronous network is the case in which every rate is 1.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_DATAFLOW_GRAPH_H
#define FORSYDE_DATAFLOW_GRAPH_H

#include "mlir/IR/Diagnostics.h"
#include <vector>

namespace forsyde::dataflow {

/// The most tokens that a channel carries in a period. Lanes count in 32 bits.
constexpr int64_t kMaxTokens = INT32_MAX;

struct Actor {
  std::string name;
  mlir::LocationAttr loc;
  /// Whether it has no state and no rates. Then it is *constant* if all that it
  /// reads is, and each of its readers takes as many tokens as it likes.
  bool isStateless = false;

  // These are set by `balance`.
  bool isConstant = false;
  int64_t firings = 1;
};

struct Channel {
  struct End {
    unsigned actor;
    /// The tokens of one firing.
    int64_t rate;
    std::string name;
    mlir::LocationAttr loc;
  };

  std::string describe() const {
    return "the channel from '" + from.name + "' to '" + to.name + "'";
  }

  End from, to;
  int64_t initial = 0;
};

struct Graph {
  std::vector<Actor> actors;
  /// Those to one actor stand together, in the order of its inputs.
  std::vector<Channel> channels;
  /// Whether its author speaks of delays, and not of initial tokens.
  bool isSynchronous = false;
};

/// A strongly connected component.
struct Cluster {
  /// In the order of their first firings.
  llvm::SmallVector<unsigned, 1> actors;
  bool isCyclic = false;
  /// How many periods of its own fit in that of the graph.
  int64_t periods = 1;
  /// Whether each actor can do all its firings of such a period in a row.
  bool isSinglePass = true;
};

/// Whether the balance equations have a solution. Reports nothing.
bool isConsistent(Graph graph);

/// Finds the least `firings` after which each channel holds as many tokens as
/// before, or reports a channel whose rates allow none.
mlir::LogicalResult balance(Graph &graph);

/// The clusters of a balanced graph, each after those that it reads from.
/// Reports a cycle that deadlocks.
mlir::FailureOr<std::vector<Cluster>> findClusters(const Graph &graph);

} // namespace forsyde::dataflow

#endif // FORSYDE_DATAFLOW_GRAPH_H
