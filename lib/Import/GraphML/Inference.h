//===- Inference.h - The types and sizes of signals -------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_GRAPHML_INFERENCE_H
#define FORSYDE_LIB_IMPORT_GRAPHML_INFERENCE_H

#include "Tokens.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace forsyde::graphml {

/// Ports that must agree on a value. The first port to state it settles it.
template <typename T>
class PortClasses {
public:
  struct Class {
    T value = {};
    const Port *origin = nullptr;
  };

  /// Starts with the ports that carry the same tokens joined.
  explicit PortClasses(const Model &model) : classes(model.ports.size()) {
    for (const Port &port : model.ports) {
      sets.insert(port.index);
      for (const Port *other : {port.source, port.feeds})
        if (other)
          join(port, *other);
    }
  }

  /// Must come before any value is set.
  void join(const Port &a, const Port &b) { sets.unionSets(a.index, b.index); }
  unsigned getIndex(const Port &port) const {
    return sets.getLeaderValue(port.index);
  }
  Class &operator[](const Port &port) { return classes[getIndex(port)]; }

private:
  llvm::EquivalenceClasses<unsigned> sets;
  std::vector<Class> classes;
};

inline bool isMap(const Process &process) {
  return llvm::is_contained({Kind::Map, Kind::ParallelMap, Kind::Actor},
                            process.kind);
}

inline bool isView(const Process &process) {
  return process.kind == Kind::Slice || process.kind == Kind::Repeat;
}

/// Each port of a map, with the function's view of it.
inline auto getOperands(const Process &map) {
  return llvm::zip(map.getPorts(),
                   llvm::concat<const c::Operand>(map.function->inputs,
                                                  map.function->outputs));
}

/// The number of equal pieces that the port's token is cut into for the calls.
int64_t getNumPieces(const Port &port);

/// Sets the `size`, `shape` and `callSize` of each port, given its `element`.
mlir::LogicalResult inferSizes(Model &model, TokenReader &tokens);
/// Sets the `shape` of those ports of `processes` that these alone settle, and
/// clears that of their other ports.
mlir::LogicalResult sketchShapes(Model &model, TokenReader &tokens,
                                 std::vector<Process *> processes);

/// Refuses states for all lanes, each of `size` elements, whose axes are not
/// those of the lanes.
mlir::LogicalResult checkInitialShape(const Process &delay, int64_t size);

/// Refuses a port whose lanes would lie beyond the token, so far apart.
mlir::LogicalResult checkStrides(const Port &port, const c::Operand &operand);

/// Refuses a port of a map whose shape its lanes or its parameter contradict.
/// Leaves a port with `axes` the shape that these index.
mlir::LogicalResult checkShapes(Port &port, const c::Operand &operand);

} // namespace forsyde::graphml

#endif // FORSYDE_LIB_IMPORT_GRAPHML_INFERENCE_H
