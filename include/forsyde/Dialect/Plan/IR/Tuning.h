//===- Tuning.h - The overrides that a kernel has only once -----*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_TUNING_H
#define FORSYDE_DIALECT_PLAN_IR_TUNING_H

#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "mlir/IR/Operation.h"

namespace forsyde::plan {

/// The `block` and `memory` of a stage or of a kernel, each of which may be
/// unset. Stages share a GPU kernel only if theirs agree.
struct Tuning {
  Tuning() = default;
  explicit Tuning(mlir::Operation *op)
      : block(op->getAttrOfType<mlir::IntegerAttr>(kBlockAttrName)),
        memory(op->getAttrOfType<mlir::StringAttr>(kMemoryAttrName)) {}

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
  bool asksFor(llvm::StringRef kind) const { return memory && memory == kind; }
  /// The threads of a workgroup, unless `block` says otherwise.
  int64_t getWorkgroup(int64_t threads) const {
    return block ? block.getInt() : threads;
  }

  mlir::IntegerAttr block;
  mlir::StringAttr memory;
};

/// Checks a pass's option by the rule for `forsyde.block`.
inline mlir::LogicalResult checkWorkgroup(mlir::Operation *op,
                                          int64_t threads) {
  if (isValidBlock(threads))
    return mlir::success();
  return mlir::emitError(op->getLoc())
         << "a workgroup must be " << kValidBlocks << ", not " << threads;
}

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_IR_TUNING_H
