//===- TileRoot.cpp - The loop over a kernel's tiles ----------------------===//

#include "TileRoot.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

std::pair<Indices, Indices> plan::createTileRoot(IndexBuilder &b,
                                                 ArrayRef<int64_t> shape,
                                                 const Tile &tile,
                                                 bool overlap) {
  if (tile.size() == 1) {
    auto chunks = ChunksOp::create(b, shape, tile.front());
    Block *body = b.createBlock(&chunks.getRegion(), {},
                                {b.getIndexType(), b.getIndexType()},
                                {b.getLoc(), b.getLoc()});
    return {{body->getArgument(0)}, {body->getArgument(1)}};
  }
  SmallVector<int64_t> extents(shape.take_front(tile.size()));
  extents.back() = llvm::product_of(shape.drop_front(tile.size() - 1));
  SmallVector<int64_t> grid = {ShapedType::kDynamic};
  for (size_t axis = 1; axis < tile.size(); ++axis)
    grid.push_back(llvm::divideCeilSigned(extents[axis], tile[axis]));
  b.setInsertionPointToStart(&ForallOp::create(b, grid).getMainBlock());
  Indices begin = getCoordinates(*b.getBlock()), end;
  for (auto [first, size, extent] : llvm::zip_equal(begin, tile, extents)) {
    first = first * size;
    if (overlap && extent >= size)
      first = b.min(first, extent - size);
    end.push_back(first + size);
  }
  return {begin, end};
}
