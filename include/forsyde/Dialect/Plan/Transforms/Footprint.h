//===- Footprint.h - The memory that a kernel's item touches ----*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_TRANSFORMS_FOOTPRINT_H
#define FORSYDE_DIALECT_PLAN_TRANSFORMS_FOOTPRINT_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde::plan {

constexpr int64_t kWarpSize = 32;

/// The widest access of a GPU thread, in bytes.
constexpr int64_t kVectorBytes = 16;

/// The most consecutive bytes of a buffer that a thread moves by itself. Beyond
/// this, a warp's accesses lie too far apart to coalesce.
constexpr int64_t kMaxThreadBytes = 48;

/// A range of bytes, relative to the piece of a thread's first item.
struct Span {
  int64_t begin;
  int64_t end;
};

/// The pieces of one buffer that a kernel may work on in a copy: it either
/// only reads them, or fills its own piece and touches nothing else there.
struct Footprint {
  /// The buffer's position among the region's arguments.
  unsigned argument;
  RefType piece;
  bool isWritten;
  /// Ascending and distinct.
  llvm::SmallVector<int64_t> shifts;

  /// Whether a thread can keep the pieces of `items` items in registers.
  bool fitsThread(int64_t items) const {
    return items * piece.getBytes() <= kMaxThreadBytes;
  }

  /// The widest access that is aligned for every group of `items` items.
  int64_t getAccessBytes(int64_t items) const;

  /// The disjoint spans that `items` consecutive items touch, ascending.
  llvm::SmallVector<Span> getSpans(int64_t items) const;

  /// The distance between two groups of `items` pieces in shared memory.
  int64_t getSharedStride(int64_t items) const;

  /// Makes this the footprint of `count` items that lie `distance` apart.
  void repeat(int64_t count, int64_t distance);
};

/// The region that runs most items: the interior, if there is one.
mlir::Block &getMainBlock(KernelOp kernel);

/// The footprints of the main block, in the order of its arguments.
llvm::SmallVector<Footprint> getFootprints(KernelOp kernel);

/// Whether the pieces of neighbouring warps meet within a sector of memory at
/// some ticks. If such warps drift apart in time, each moves the whole sector.
bool sharesSectors(KernelOp kernel);

/// Whether an item takes so long that its memory accesses do not matter.
bool isExpensive(KernelOp kernel);

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_TRANSFORMS_FOOTPRINT_H
