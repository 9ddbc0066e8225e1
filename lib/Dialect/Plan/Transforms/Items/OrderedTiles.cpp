//===- OrderedTiles.cpp - Tiles of rows that are folded in order ----------===//
//
// Such a tile is some whole rows, and goes along them a *stretch* at a time. On
// a GPU, all threads bring a stretch to shared memory, a thread for each row
// folds it, and all threads write the results of a scan. A CPU takes each
// stretch straight from memory, and those of columns in vectors.
//
//===----------------------------------------------------------------------===//

#include "RowTile.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// A stretch has so many bytes on a GPU, and so many elements of a row on a
/// CPU.
constexpr int64_t kDeviceStretchBytes = 16384;
constexpr int64_t kHostStretch = 4;

namespace {
class OrderedTile : public RowTile {
public:
  using RowTile::RowTile;
  void build();

private:
  void takeStretch(const Index &first, int64_t count);
  Value getResult(const Index &row, const Index &at) {
    return item.getResult(output, {0, locate(row, at), 1});
  }

  /// The fold of each row so far, and on a GPU the stretch.
  Array totals, kept;
};
} // namespace

void OrderedTile::takeStretch(const Index &first, int64_t count) {
  bool isScan = isa<ScanOp>(fold);
  auto readElement = [&](const Index &row, const Index &step) {
    return read(rows.signal, locate(row, first + step));
  };
  if (kept.memory)
    spread(count, isShort(), [&](const Index &row, const Index &step) {
      item.copy(readElement(row, step), view(kept, row, step));
    });
  forRows([&](const Index &row) {
    Value total = view(totals, row, 0);
    auto source = [&](const Index &step) -> Value {
      return kept.memory ? view(kept, row, step) : readElement(row, step);
    };
    auto target = [&](const Index &step) -> Value {
      if (!isScan)
        return item.allocate(output, 1);
      return kept.memory ? view(kept, row, step) : getResult(row, first + step);
    };
    item.copy(scanRun({count, source, target, first, [&] { return total; },
                       /*inclusive=*/true}),
              total);
  });
  if (kept.memory && isScan)
    spread(count, /*unroll=*/true, [&](const Index &row, const Index &step) {
      item.copy(view(kept, row, step), getResult(row, first + step));
    });
}

void OrderedTile::build() {
  int64_t stretch = kHostStretch;
  totals = share(1);
  if (isOnDevice(fold)) {
    stretch =
        std::min<int64_t>(kDeviceStretchBytes / getBytes(output, batch), size);
    // A thread has no more registers for its loads.
    stretch = std::min(stretch, kRun * getWorkgroup(fold) / batch);
    kept = share(stretch, /*isSkewed=*/true);
  }
  withCount([&](const Index &elements) {
    int64_t count = elements.getConstant();
    // The first stretch stands apart, so that the loop has no test for it.
    stretch = std::min(stretch, count);
    takeStretch(0, stretch);
    item.forRange(1, count / stretch, [&](const Index &number) {
      takeStretch(number * stretch, stretch);
    });
    if (int64_t rest = count % stretch)
      takeStretch(count - rest, rest);
    if (isa<ReduceOp>(fold))
      forRows([&](const Index &row) {
        item.copy(view(totals, row, 0),
                  item.getResult(output, {0, locateTotal(row), 1}));
      });
  });
}

void plan::buildOrderedTile(ItemBuilder &item, Stage fold, const Site &site) {
  if (auto op = dyn_cast<ScanOp>(*fold))
    return OrderedTile(item, op, site).build();
  OrderedTile(item, cast<ReduceOp>(*fold), site).build();
}
