//===- Folds.h - The tree of an associative fold ----------------*- C++ -*-===//
//
// The tree's lowest level is the row, and each value of a higher level is the
// left fold of a run of the level below. The runs depend on sizes alone, so the
// bits are the same whichever stages compute them, on any target.
// docs/numbers.md states the grouping.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_FOLDS_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_FOLDS_H

#include "forsyde/Dialect/Plan/IR/Stages.h"

namespace forsyde::plan {

/// The length of a run on all levels but the lowest, whose runs are *leaves*.
constexpr int64_t kRun = 32;
/// The leaves of a tile, which is a subtree that one workgroup takes.
constexpr int64_t kTileLeaves = kRun * kRun;
/// A leaf of small elements fills so many bytes.
constexpr int64_t kLeafBytes = 16;

/// With more bins, a scatter's lanes would be too few if each had its own, and
/// atomic updates seldom collide.
constexpr int64_t kMaxPrivateBins = 1024;

/// Where the tiles of a scan's row publish totals for look-back: a slot for
/// each value of the tree from the tiles' own level upwards, but for the root.
struct Slots {
  Slots(mlir::Value rows, int64_t tilesPerRow)
      : words(llvm::divideCeilSigned(getBytes(rows, 1), 4)) {
    for (int64_t count = tilesPerRow; count > 1;
         count = llvm::divideCeilSigned(count, kRun)) {
      levels.push_back(perRow);
      perRow += count;
    }
  }

  /// Where each level starts among a row's slots.
  llvm::SmallVector<int64_t> levels;
  int64_t perRow = 0;
  /// The `i64`s of a slot.
  int64_t words;
};

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_FOLDS_H
