//===- Footprint.h - The memory that the items of a loop touch --*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_TRANSFORMS_FOOTPRINT_H
#define FORSYDE_DIALECT_PLAN_TRANSFORMS_FOOTPRINT_H

#include "forsyde/Dialect/Plan/IR/Index.h"

namespace forsyde::plan {

/// The most consecutive bytes of a buffer that a GPU thread moves by itself.
/// Beyond this, a warp's accesses lie too far apart to coalesce.
constexpr int64_t kMaxThreadBytes = 48;

/// Views of one buffer that lie at constant distances from each other, and that
/// an item may as well work on in a copy: it either only reads the buffer, or
/// fills these views and touches nothing else there. All counts are elements.
struct Footprint {
  /// The elements from `begin` up to, but without, `end`, counted from `base`.
  struct Span {
    int64_t begin, end;
    llvm::SmallVector<ViewOp, 1> views;
  };

  Extent getBytes(Extent count) const;
  /// Joins the spans that touch, as they are for `items` neighbouring items.
  llvm::SmallVector<Span> merge(int64_t items = 1) const;

  mlir::Value buffer;
  /// A sum of coordinates, of values from outside the loop and of dynamic
  /// sizes.
  Index base;
  /// What `base` grows by from one item to the next on the last axis.
  int64_t step;
  bool isWritten;
  /// One for each view.
  llvm::SmallVector<Span> spans = {};
};

struct Footprints : llvm::SmallVector<Footprint> {
  /// Of one block of a `plan.forall`.
  explicit Footprints(mlir::Block &block);

  /// Whether the block writes outside all footprints. Such stores coalesce only
  /// while neighbouring threads have neighbouring items.
  bool hasScatteredWrites = false;
};

/// How a buffer holds one piece for each item of a loop, and nothing else.
struct Layout {
  /// Gives nothing unless `base` is the start of such a piece.
  static std::optional<Layout> get(mlir::Block &block, const Index &base);
  bool isTransposed() const { return !llvm::is_sorted(axes); }

  /// The loop's axes, the one with the longest stride first.
  llvm::SmallVector<unsigned> axes;
  int64_t piece;
};

/// Whether anything writes to `ref` in `block`.
bool isWritten(mlir::Value ref, mlir::Block &block);

/// The axis at which a loop's *rows* begin: stretches of items that a target
/// runs in one inner loop. All items of a row have the same coordinates on the
/// axes before, and edges lie only at its ends. A row is as long as can be,
/// unless items need their coordinates and `isGoodLength` takes a shorter one.
size_t chooseRowAxis(ForallOp forall,
                     llvm::function_ref<bool(Extent length)> isGoodLength);

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_TRANSFORMS_FOOTPRINT_H
