//===- TileFolds.cpp - Folds in which a workgroup takes a tile ------------===//
//
// A tile is the three lowest levels of the tree of Folds.h: its elements, the
// totals of its leaves, and the totals of their runs. Neighbouring threads read
// neighbouring leaves, once, and the rest happens in shared memory. With leaves
// of two elements and runs of two leaves, a sum goes up like this:
//
//   elements   1 2  3 4   5 6  7 8      a thread a leaf
//   leaves       3    7    11   15      a thread a run
//   runs             10         26      one thread: 36
//
// A scan then goes down again, and replaces each total by the fold of all that
// lies before it. Where no grouping can change the result, as for a sum of
// integers, a thread of a CPU goes straight through the tile instead.
//
// A tile of short rows, or of columns, does all this for several side by side.
//
//===----------------------------------------------------------------------===//

#include "RowTile.h"
#include "forsyde/Runtime/Machine.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

namespace {
class TreeTile : public RowTile {
public:
  using RowTile::RowTile;

  void buildTotal();
  void buildScan(ScanOp op);

private:
  /// Gives the fold of all that lies before something in one row.
  using Before = function_ref<Value(const Index &row)>;
  using Total = function_ref<void(const Index &row, Value total)>;
  /// A leaf, or a run of leaves, with its `number` in the tile's `row`.
  struct Part {
    Index row, number, count;
  };

  void alone(IndexBuilder::Body body) {
    item.spreadEach(1, [&](const Index &) { body(); });
  }
  void allocateLevels();
  void forLeaves(const Index &count,
                 function_ref<void(const Part &, Value total)> body);
  void forRuns(const Index &count,
               function_ref<void(const Part &, Element totals)> body);
  Index countParts(const Index &count, int64_t part) {
    return item.divide(count + (part - 1), part).quotient;
  }
  Index countRuns(const Index &count) { return countParts(count, leaf * kRun); }
  /// The most elements of a row.
  int64_t getCapacity() const {
    return rows.length.isConstant() ? std::min<int64_t>(size, rows.length)
                                    : size;
  }
  void unlessShort(IndexBuilder::Body body, IndexBuilder::Body straight);
  /// A function that views one element of `array`.
  auto elementsOf(Value array) {
    return
        [this, array](const Index &at) -> Value { return item.at(array, at); };
  }
  auto elementsOf(const Array &array, const Index &row) {
    return [this, array, row](const Index &at) -> Value {
      return view(array, row, at);
    };
  }
  Value readElement(const Index &row, const Index &offset);
  void climb(const Index &count, Total takeTotal);
  bool storesLater();
  void scanElements(const Index &row, const Index &first, const Index &count,
                    const Index &position, function_ref<Value()> before);
  void descend(const Index &count, Before before);
  Value getSlot(const Slots &slots, size_t level, const Index &place);
  void publishRuns(const Slots &slots, Value total, Value earlier);
  Index awaitEarlier(const Slots &slots, Value earlier);
  void buildLookBack(Value zeros);

  /// The memory of each level. Elements are kept only for a scan, and the other
  /// levels only if the thread does not go straight.
  Array elements, leaves, runs;
};
} // namespace

//===----------------------------------------------------------------------===//
// Within a tile
//===----------------------------------------------------------------------===//

void TreeTile::allocateLevels() {
  if (!isOnDevice(fold) && rows.inner == 1 &&
      item.costs.getUpdate(fold->getRegion(0)))
    return;
  // Each run of totals starts in another bank of shared memory.
  int64_t count = getCapacity();
  leaves = share((countParts(count, leaf) + countRuns(count)).getConstant(),
                 /*isSkewed=*/true);
  runs = share(countRuns(count).getConstant());
}

/// A dynamic row may turn out to be no longer than a run. It then has no
/// leaves, and one thread goes `straight` through it.
void TreeTile::unlessShort(IndexBuilder::Body body,
                           IndexBuilder::Body straight) {
  if (rows.length.isConstant() || leaf == 1 || !leaves.memory)
    return body();
  item.ifLess(kRun, rows.length, body, [&] {
    llvm::SaveAndRestore seldom(item.frequency, 0.0);
    alone(straight);
  });
}

/// Gives `body` each leaf and the place for its total.
void TreeTile::forLeaves(const Index &count,
                         function_ref<void(const Part &, Value)> body) {
  auto visit = [&](const Part &part) {
    auto [run, step] = item.divide(part.number, kRun);
    body(part, view(leaves, part.row, run * (kRun + 1) + step));
  };
  IndexBuilder::Division whole = item.divide(count, leaf);
  if (whole.quotient != 0)
    spread(whole.quotient, isShort(),
           [&](const Index &row, const Index &place) {
             visit({row, place, leaf});
           });
  llvm::SaveAndRestore seldom(item.frequency, 0.0);
  item.ifLess(0, whole.remainder, [&] {
    forRows([&](const Index &row) {
      visit({row, whole.quotient, whole.remainder});
    });
  });
}

/// Gives `body` each run and the totals of its leaves.
void TreeTile::forRuns(const Index &count,
                       function_ref<void(const Part &, Element)> body) {
  Index total = countParts(count, leaf);
  auto visit = [&](const Index &row, const Index &run) {
    body({row, run, item.min(kRun, total - run * kRun)},
         [&](const Index &step) {
           return view(leaves, row, run * (kRun + 1) + step);
         });
  };
  spread(countRuns(count), /*unroll=*/false, visit);
}

Value TreeTile::readElement(const Index &row, const Index &offset) {
  Value element = read(rows.signal, locate(row, offset));
  if (elements.memory) {
    ViewOp kept = view(elements, row, offset);
    kept.setFilled(true);
    item.copy(element, kept);
  }
  return element;
}

/// Reads the tile, and gives each row's total to a thread if that is asked for.
void TreeTile::climb(const Index &count, Total takeTotal) {
  if (!leaves.memory)
    return forRows([&](const Index &row) {
      Value total = foldRun(
          count, [&](const Index &step) { return readElement(row, step); });
      if (takeTotal)
        takeTotal(row, total);
    });
  forLeaves(count, [&](const Part &part, Value total) {
    auto read = [&](const Index &step) {
      return readElement(part.row, part.number * leaf + step);
    };
    item.copy(foldRun(part.count, read), total);
  });
  forRuns(count, [&](const Part &run, Element totals) {
    Value total = foldRun(run.count, totals);
    item.copy(total, view(runs, run.row, run.number));
  });
  if (takeTotal)
    forRows([&](const Index &row) {
      takeTotal(row, foldRun(countRuns(count), elementsOf(runs, row)));
    });
}

void TreeTile::buildTotal() {
  allocateLevels();
  auto store = [&](const Index &row, Value total) {
    item.copy(total, item.getResult(output, {0, locateTotal(row), 1}));
  };
  unlessShort(
      [&] { withCount([&](const Index &count) { climb(count, store); }); },
      [&] {
        store(0, foldRun(item.min(rows.length, kRun), [&](const Index &step) {
                return readElement(0, step);
              }));
      });
}

/// Where rows start unaligned, a thread cannot store its leaf at once, and a
/// warp would write each sector in parts. The results then replace the elements
/// first.
bool TreeTile::storesLater() {
  return isOnDevice(fold) && leaf > 1 && rows.inner == 1 &&
         rows.getOuter() != 1 &&
         !getBytes(output, rows.length).isMultipleOf(forsydeGpu.vectorBytes);
}

/// Writes the results of `count` elements from `first` on.
void TreeTile::scanElements(const Index &row, const Index &first,
                            const Index &count, const Index &position,
                            function_ref<Value()> before) {
  scanRun({count,
           [&](const Index &step) { return view(elements, row, first + step); },
           [&](const Index &step) -> Value {
             if (storesLater())
               return view(elements, row, first + step);
             return item.getResult(output, {0, locate(row, first + step), 1});
           },
           position, before, !cast<ScanOp>(*fold).getExclusive()});
}

void TreeTile::descend(const Index &count, Before before) {
  if (!leaves.memory)
    return forRows([&](const Index &row) {
      scanElements(row, 0, count, number, [&] { return before(row); });
    });
  forRows([&](const Index &row) {
    auto getTotal = elementsOf(runs, row);
    scanRun({countRuns(count), getTotal, getTotal, number,
             [&] { return before(row); }, /*inclusive=*/false});
  });
  forRuns(count, [&](const Part &run, Element totals) {
    scanRun({run.count, totals, totals, number + run.number,
             [&] { return view(runs, run.row, run.number); },
             /*inclusive=*/false});
  });
  forLeaves(count, [&](const Part &part, Value total) {
    scanElements(part.row, part.number * leaf, part.count, number + part.number,
                 [&] { return total; });
  });
  if (storesLater())
    spread(count, /*unroll=*/false, [&](const Index &row, const Index &at) {
      item.copy(view(elements, row, at),
                item.getResult(output, {0, locate(row, at), 1}));
    });
}

//===----------------------------------------------------------------------===//
// Look-back
//
// A tile learns what lies before it from the tree's higher levels. Each of
// their values is published by the last tile below it, as soon as that has the
// others of the run. With runs of four, tile 6 needs the total of the tiles 0
// to 3, which tile 3 publishes, and those of the tiles 4 and 5. So a tile waits
// for a few steps however many there are, and never for one that waits for it.
//===----------------------------------------------------------------------===//

Value TreeTile::getSlot(const Slots &slots, size_t level, const Index &place) {
  Value all = fold->getResult(1);
  Index slot = firstOuter * slots.perRow + slots.levels[level] + place;
  return item.getResult(all, Span::get(all, slot * slots.words, slots.words),
                        /*filled=*/false);
}

/// Publishes the total of each run that ends with this tile.
void TreeTile::publishRuns(const Slots &slots, Value total, Value earlier) {
  auto getEarlier = elementsOf(earlier);
  int64_t span = kRun;
  for (size_t level = 1; level < slots.levels.size(); ++level, span *= kRun) {
    IndexBuilder::Division run = item.divide(number, span);
    item.ifLess(span - 2, run.remainder, [&] {
      item.spreadEach(kRun - 1, [&](const Index &step) {
        Value slot = getSlot(slots, level - 1, run.quotient * kRun + step);
        AwaitOp::create(item, slot, getEarlier(step));
      });
      alone([&] {
        Value sum = foldRun(kRun - 1, getEarlier);
        accumulate(sum, total);
        item.copy(sum, total);
        PublishOp::create(item, sum, getSlot(slots, level, run.quotient));
      });
    });
  }
}

/// Lists the largest subtrees before the tile, in order, and counts them.
Index TreeTile::awaitEarlier(const Slots &slots, Value earlier) {
  SmallVector<IndexBuilder::Division> places;
  Index rest = number, count;
  while (places.size() < slots.levels.size()) {
    places.push_back(item.divide(rest, kRun));
    rest = places.back().quotient;
  }
  // A row for each level, so that different warps wait for them.
  auto awaitAll = [&](ArrayRef<Index> at) {
    for (size_t level = places.size(); level-- > 0;) {
      const IndexBuilder::Division &place = places[level];
      Value isOwn = item.isBelow(at[0] - int64_t(level), 1);
      item.ifThen(item.both(isOwn, item.isLess(at[1], place.remainder)), [&] {
        Value slot = getSlot(slots, level, place.quotient * kRun + at[1]);
        AwaitOp::create(item, slot, item.at(earlier, count + at[1]));
      });
      count = count + place.remainder;
    }
  };
  item.spread({int64_t(places.size()), kRun}, /*unroll=*/false, awaitAll);
  return count;
}

void TreeTile::buildLookBack(Value zeros) {
  // The slots have to be cleared first.
  read(zeros, 0);
  item.kernel->setLookBack(true);
  Slots slots(rows.signal, tilesPerRow);
  Value total = item.share(output, 1);
  Value earlier = item.share(output, int64_t(slots.levels.size()) * kRun);
  withCount([&](const Index &count) {
    climb(count, [&](const Index &, Value sum) {
      item.copy(sum, total);
      PublishOp::create(item, sum, getSlot(slots, 0, number));
    });
  });
  publishRuns(slots, total, earlier);
  Index subtrees = awaitEarlier(slots, earlier);
  withCount([&](const Index &count) {
    descend(count, [&](const Index &) {
      return foldRun(subtrees, elementsOf(earlier));
    });
  });
}

void TreeTile::buildScan(ScanOp op) {
  elements = share(getCapacity());
  allocateLevels();
  if (op.getNumResults() == 2)
    return buildLookBack(op.getEarlier());
  auto getEarlier = [&](const Index &row) {
    return read(op.getEarlier(), locateTotal(row));
  };
  unlessShort(
      [&] {
        withCount([&](const Index &count) {
          climb(count, nullptr);
          descend(count, getEarlier);
        });
      },
      [&] {
        scanRun({item.min(rows.length, kRun),
                 [&](const Index &step) {
                   return read(rows.signal, locate(0, step));
                 },
                 [&](const Index &step) {
                   return item.getResult(output, {0, locate(0, step), 1});
                 },
                 0, nullptr, !op.getExclusive()});
      });
}

void plan::buildTreeTile(ItemBuilder &item, Stage fold, const Site &site) {
  if (auto op = dyn_cast<ScanOp>(*fold))
    return TreeTile(item, op, site).buildScan(op);
  TreeTile(item, cast<ReduceOp>(*fold), site).buildTotal();
}
