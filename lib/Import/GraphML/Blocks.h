//===- Blocks.h - The sizes, types and options of a block -------*- C++ -*-===//
//
// A block may take sizes and types from the signals that reach it:
//
//   <data key="sizes">N=x[-1]</data>
//   <data key="types">T=x</data>
//
// Its C cannot be compiled, nor its keys evaluated, until those are known. So
// such blocks are entered in rounds, from the model's inputs to its outputs.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_GRAPHML_BLOCKS_H
#define FORSYDE_LIB_IMPORT_GRAPHML_BLOCKS_H

#include "Model.h"

namespace forsyde::graphml {

/// Reads the `types` and `options` of the block that `node` holds.
mlir::LogicalResult readSettings(Model &model, const Process &node);
/// Lets the file of a block be read as a model, if only to learn its ports.
void readDefaultOptions(Model &model);
/// The value of the setting that `text` names, or else `text`.
const SourceText *resolve(const Settings &settings, const SourceText *text);

/// What is known of the signal that reaches an in port.
struct Arrival {
  const c::Element *element = nullptr;
  std::optional<Shape> shape;
};
using Arrivals = llvm::DenseMap<const Port *, Arrival>;

/// Whether the graph that `node` holds asks for what reaches it.
bool waitsForInputs(const Process &node);
/// Gives that graph its sizes, types and prelude. The node's ports keep what it
/// has taken from `arrivals`.
mlir::LogicalResult enterBody(Process &node, const Arrivals &arrivals);

/// The nodes to enter in the next round.
struct Front {
  llvm::SmallVector<Process *> nodes;
  /// The processes from which to learn what reaches them.
  std::vector<Process *> settled;
};
Front findFront(const Model &model);

/// One block may serve several nodes, so a message says which are around
/// `graph`, unless it does already.
void noteBlocks(mlir::Diagnostic &diagnostic, const Graph *graph);

/// Does that for all the errors of its lifetime.
struct BlockNotes : mlir::ScopedDiagnosticHandler {
  explicit BlockNotes(const Graph &graph);
};

} // namespace forsyde::graphml

#endif // FORSYDE_LIB_IMPORT_GRAPHML_BLOCKS_H
