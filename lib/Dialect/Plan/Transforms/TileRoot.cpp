//===- TileRoot.cpp - The loop over a kernel's tiles ----------------------===//

#include "TileRoot.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

std::pair<Indices, Indices> plan::createTileRoot(IndexBuilder &b,
                                                 ShapeRef shape,
                                                 const Tile &tile,
                                                 bool overlap) {
  Shape extents(shape.take_front(tile.size()));
  Shape grid = {kTicks};
  if (tile.size() > 1)
    extents.back() = llvm::product_of(shape.drop_front(tile.size() - 1));
  for (size_t axis = 1; axis < tile.size(); ++axis)
    grid.push_back(ceilDiv(extents[axis], tile[axis]));

  Indices begin, end;
  if (tile.size() == 1 || tile.front() > 1) {
    // The chunks of a tile with several axes count only the ticks.
    int64_t tiles = llvm::product_of(llvm::drop_begin(grid));
    auto chunks = ChunksOp::create(
        b, tile.size() == 1 ? shape : shape.take_front(), tile.front(), tiles);
    Block *body = b.createBlock(&chunks.getRegion());
    auto addIndex = [&] {
      return body->addArgument(b.getIndexType(), b.getLoc());
    };
    begin.emplace_back(addIndex());
    end.emplace_back(addIndex());
    begin.append(b.delinearize(tiles > 1 ? Index(addIndex()) : 0,
                               ArrayRef(grid).drop_front()));
  } else {
    b.setInsertionPointToStart(&ForallOp::create(b, grid).getMainBlock());
    begin = getCoordinates(*b.getBlock());
    end.push_back(begin.front() + 1);
  }
  for (auto [first, size, extent] :
       llvm::drop_begin(llvm::zip_equal(begin, tile, extents))) {
    first = first * size;
    if (overlap && extent >= size)
      first = b.min(first, extent - size);
    end.push_back(first + size);
  }
  return {begin, end};
}
