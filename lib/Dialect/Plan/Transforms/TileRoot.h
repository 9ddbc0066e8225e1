//===- TileRoot.h - The loop over a kernel's tiles --------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_TILEROOT_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_TILEROOT_H

#include "IndexBuilder.h"
#include "Tiling.h"

namespace forsyde::plan {

/// Builds a root that cuts an array of `shape` into tiles, and leaves `b` in
/// it. Returns a tile's first coordinates and those after its last. With
/// `overlap`, the last tile of an axis moves back until it is whole, so the
/// items that it shares with its neighbour are computed twice.
std::pair<Indices, Indices> createTileRoot(IndexBuilder &b, ShapeRef shape,
                                           const Tile &tile,
                                           bool overlap = false);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_TILEROOT_H
