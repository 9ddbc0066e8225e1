//===- Tuning.h - The overrides that a kernel has only once -----*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_TUNING_H
#define FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_TUNING_H

#include "Graph.h"

namespace forsyde::planner {

/// The `block` and `memory` of a node or of a kernel, each of which may be
/// unset. Nodes share a GPU kernel only if theirs agree.
struct Tuning {
  Tuning() = default;
  explicit Tuning(mlir::DictionaryAttr overrides) {
    if (!overrides)
      return;
    block = overrides.getAs<mlir::IntegerAttr>(kBlockAttrName);
    memory = overrides.getAs<mlir::StringAttr>(kMemoryAttrName);
  }
  explicit Tuning(const Node::Origin &origin) : Tuning(origin.overrides) {}

  bool empty() const { return !block && !memory; }
  bool agreesWith(const Tuning &other) const {
    return (!block || !other.block || block == other.block) &&
           (!memory || !other.memory || memory == other.memory);
  }
  /// Whether `other` asks for nothing more.
  bool covers(const Tuning &other) const {
    return (!other.block || block == other.block) &&
           (!other.memory || memory == other.memory);
  }
  void add(const Tuning &other) {
    block = block ? block : other.block;
    memory = memory ? memory : other.memory;
  }
  bool allowsSharedMemory() const { return !memory || memory != "global"; }

  mlir::IntegerAttr block;
  mlir::StringAttr memory;
};

} // namespace forsyde::planner

#endif // FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_TUNING_H
