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
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "mlir/IR/IRMapping.h"

namespace forsyde::plan {

/// The length of a run on all levels but the lowest, whose runs are *leaves*.
constexpr int64_t kRun = 32;
/// The leaves of a tile, which is a subtree that one workgroup takes.
constexpr int64_t kTileLeaves = kRun * kRun;
/// A leaf of small elements fills so many bytes.
constexpr int64_t kLeafBytes = 16;

/// One lane takes a scatter of up to so many values.
constexpr int64_t kMaxSerialValues = 1024;
/// The runs of a longer one are multiples of this.
constexpr int64_t kMinScatterRun = 256;

/// A signal as an array of `[outer, length, inner]`, whose rows run along the
/// middle axis.
struct Rows {
  template <typename Op>
  static Rows get(Op fold) {
    return {fold.getInput(), fold.getLength(), fold.getInner()};
  }
  Extent getCount() const { return getSize(signal) / length; }
  Extent getOuter() const { return getCount() / inner; }

  mlir::Value signal;
  Extent length, inner;
};

/// Where the tiles of a scan's row publish totals for look-back: a slot for
/// each value of the tree from the tiles' own level upwards, but for the root.
struct Slots {
  Slots(mlir::Value rows, int64_t tilesPerRow)
      : words(ceilDiv(getBytes(rows, 1), 4)) {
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

/// Makes the stages that replace a fold, each with a copy of its region.
class FoldReplacer {
protected:
  explicit FoldReplacer(Stage fold) : fold(fold), b(fold.getLoc(), fold) {}

  template <typename Op, typename... Arguments>
  Op create(mlir::TypeRange results, Arguments &&...arguments) {
    Op op = Op::create(b, results, fold.getId(),
                       std::forward<Arguments>(arguments)...);
    inheritPlacement(op, fold);
    mlir::IRMapping mapping;
    for (mlir::Region &region : op->getRegions())
      fold->getRegion(0).cloneInto(&region, mapping);
    return op;
  }

  Stage fold;
  mlir::ImplicitLocOpBuilder b;
};

/// Makes a fold of a transposition go along another axis of what is transposed.
void absorbTransposition(Stage fold, const CostModel &costs);
/// The result of stages that do the scatter in parallel, in tiles of about so
/// many `threads`. Null if one lane had better do it.
mlir::FailureOr<mlir::Value> expandScatter(ScatterOp op, const CostModel &costs,
                                           int64_t threads);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_FOLDS_H
