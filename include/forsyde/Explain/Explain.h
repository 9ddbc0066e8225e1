//===- Explain.h - A plan in the model's own names --------------*- C++ -*-===//

#ifndef FORSYDE_EXPLAIN_EXPLAIN_H
#define FORSYDE_EXPLAIN_EXPLAIN_H

#include "mlir/Support/LLVM.h"
#include <string>

namespace mlir {
class ModuleOp;
class PassManager;
} // namespace mlir

namespace forsyde {

struct Explanation {
  /// For people to read.
  std::string text;
  /// The network in Graphviz's language, with a cluster for each kernel.
  std::string graph;
};

/// Runs `planner` on a module in the forsyde dialect, and tells what became of
/// each process. With `cpuOnly`, it tells of a library without GPU code.
mlir::FailureOr<Explanation> explain(mlir::ModuleOp module,
                                     mlir::PassManager &planner, bool cpuOnly);

} // namespace forsyde

#endif // FORSYDE_EXPLAIN_EXPLAIN_H
