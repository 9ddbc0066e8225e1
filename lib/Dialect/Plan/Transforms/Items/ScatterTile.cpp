//===- ScatterTile.cpp - A tile of a scatter ------------------------------===//

#include "ScatterTile.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

ScatterTile::ScatterTile(ItemBuilder &item, ScatterOp op, const Site &site)
    : FoldBuilder(item, op, site), op(op), count(getSize(op.getValues())),
      run(op.getRun()), bins(op.getNumBins()),
      span(ceilDiv(bins, op.getParts())) {
  maxUnrolledSteps = kLeafBytes;
  // The parts of a run are neighbours, and so share its values in the cache.
  IndexBuilder::Division place = item.divide(lane, op.getParts());
  firstRun = place.quotient * op.getBatch();
  part = place.remainder;
  firstBin = part * span;
  // The base has to be in the result's place first.
  if (op.getBase())
    read(op.getBase(), 0);
}

void plan::buildScatterTile(ItemBuilder &item, ScatterOp op, const Site &site) {
  ScatterTile tile(item, op, site);
  std::optional<Update> kind = item.costs.getUpdate(op.getRegion());
  if (kind && op.getBase())
    return op.getDirect() ? tile.updateDirectly(*kind)
                          : tile.updateOwnBins(*kind);
  if (op.getBatch() > 1)
    return tile.takeRuns();
  if (op.getOrder())
    return tile.followOrder();
  tile.sortByOwner();
}
