//===- Rates.h - A network as a dataflow graph ------------------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_FORSYDE_TRANSFORMS_RATES_H
#define FORSYDE_DIALECT_FORSYDE_TRANSFORMS_RATES_H

#include "forsyde/Dataflow/Graph.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"

namespace forsyde {

/// The graph of a flat network. Its actors are the processes in their order,
/// then the inputs, then the outputs.
dataflow::Graph getDataflowGraph(NetworkOp network);

/// The top network's ports as callers see them, and their tokens' types.
struct Ports {
  struct Port {
    PortAttr attribute;
    SignalType type;
  };
  llvm::SmallVector<Port> inputs, outputs;
};

/// Balances a copy of the network, if it takes that to know the ports' rates.
mlir::FailureOr<Ports> getPorts(mlir::ModuleOp module);

} // namespace forsyde

#endif // FORSYDE_DIALECT_FORSYDE_TRANSFORMS_RATES_H
