//===- Tiling.h - What the passes that make tiles share ---------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_TILING_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_TILING_H

#include "forsyde/Dialect/Plan/Transforms/Footprint.h"

namespace forsyde::plan {

/// The work of storing an item's result in a tile's memory and loading it
/// again.
constexpr double kPassWork = 4;

/// How far beyond some items others have to be computed, on each axis.
using Halo = llvm::SmallVector<Interval, 4>;

/// The items of a tile on each axis. As in the `box` of a `plan.forall`, the
/// last entry counts through all the remaining axes.
struct Tile : llvm::SmallVector<int64_t, 4> {
  /// A halo in the units of the tile's entries.
  Halo flatten(const Halo &halo, ShapeRef shape) const;
  /// The items of the tile with a halo around it.
  Tile grow(const Halo &halo, ShapeRef shape) const;
  double getNumItems() const { return double(llvm::product_of(*this)); }
};

/// The best tile of an array of `shape`, ticks first, that fits a target's fast
/// memory with its `halo`. That memory holds an array for each of `pieces`.
std::optional<Tile> chooseStencilTile(ShapeRef shape, const Halo &halo,
                                      llvm::ArrayRef<RefType> pieces,
                                      bool isDevice);

/// A buffer that had better pass through a workgroup's memory.
struct Staging {
  /// The distance in bytes between the pieces of neighbouring threads there,
  /// if the pieces of `items` lie in between.
  int64_t getPitch(int64_t items) const;

  Footprint footprint;
  Layout layout;
};

/// The buffers of a loop that neighbouring items touch far apart, if those are
/// so cheap that moving their data decides the speed.
llvm::SmallVector<Staging> findStagings(ForallOp forall, double work);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_TILING_H
