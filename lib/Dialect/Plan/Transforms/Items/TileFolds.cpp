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
//===----------------------------------------------------------------------===//

#include "FoldBuilder.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Of this many values in a random order, a fifth set a new extreme.
constexpr int64_t kMaxSparseValuesPerBin = 16;

namespace {
class TileBuilder : public FoldBuilder {
public:
  /// The tiles cut `rows` of `length` elements into runs of `size`.
  TileBuilder(ItemBuilder &item, Stage fold, const Site &site, Value rows,
              int64_t length, int64_t size);

  void buildTotal();
  void buildScan(Value zeros);
  void buildUpdates(ScatterOp op);

private:
  using Before = function_ref<Value()>;

  void withCount(function_ref<void(int64_t)> body);
  void alone(IndexBuilder::Body body) {
    item.spread(1, /*unroll=*/false, [&](ArrayRef<Index>) { body(); });
  }
  void allocateLevels();
  void forLeaves(int64_t count,
                 function_ref<void(const Index &, int64_t, Value total)> body);
  void forRuns(int64_t count,
               function_ref<void(const Index &, const Index &, Element)> body);
  int64_t countRuns(int64_t count) const {
    return llvm::divideCeilSigned(count, leaf * kRun);
  }
  /// A function that views one element of `array`.
  auto elementsOf(Value array) {
    return [this, array](const Index &at) -> Value {
      return item.view(array, at, {}, 1);
    };
  }
  Value readElement(const Index &offset);
  void climb(int64_t count, function_ref<void(Value)> takeTotal);
  void scanElements(const Index &first, const Index &count,
                    const Index &position, Before before);
  void descend(int64_t count, Before before);
  Value getSlot(const Slots &slots, size_t level, const Index &place);
  void publishRuns(const Slots &slots, Value total, Value earlier);
  Index awaitEarlier(const Slots &slots, Value earlier);

  Value rows;
  int64_t length, size, leaf, tilesPerRow;
  /// The tile's row, its number there, and its first element.
  Index row, number, start;
  /// The memory of each level. Elements are kept only for a scan, and the other
  /// levels only if the thread does not go straight.
  Value elements, leaves, runs;
};
} // namespace

TileBuilder::TileBuilder(ItemBuilder &item, Stage fold, const Site &site,
                         Value rows, int64_t length, int64_t size)
    : FoldBuilder(item, fold, site), rows(rows), length(length), size(size),
      leaf(size / kTileLeaves),
      tilesPerRow(llvm::divideCeilSigned(length, size)) {
  auto [quotient, remainder] = item.divide(lane, tilesPerRow);
  row = quotient;
  number = remainder;
  start = row * length + number * size;
}

/// Calls `body` with the number of the tile's elements, as a constant.
void TileBuilder::withCount(function_ref<void(int64_t)> body) {
  int64_t whole = length / size;
  auto build = [&](int64_t count, int64_t howMany) {
    llvm::SaveAndRestore share(
        item.frequency, item.frequency * double(howMany) / double(tilesPerRow));
    body(count);
  };
  item.ifLess(
      number, whole, [&] { build(size, whole); },
      [&] { build(length % size, 1); });
}

//===----------------------------------------------------------------------===//
// Within a tile
//===----------------------------------------------------------------------===//

void TileBuilder::allocateLevels() {
  if (!isOnDevice(fold) && item.costs.getUpdate(fold->getRegion(0)))
    return;
  // Each run of totals starts in another bank of shared memory.
  int64_t count = countRuns(std::min(size, length));
  leaves = item.share(rows, count * (kRun + 1));
  runs = item.share(rows, count);
}

/// Gives `body` each leaf's number, its length and the place for its total.
void TileBuilder::forLeaves(
    int64_t count, function_ref<void(const Index &, int64_t, Value)> body) {
  auto visit = [&](const Index &place, int64_t elements) {
    auto [run, step] = item.divide(place, kRun);
    body(place, elements, item.view(leaves, {run, step}, kRun + 1, 1));
  };
  if (count >= leaf)
    item.spread(count / leaf, isShort(),
                [&](ArrayRef<Index> place) { visit(place[0], leaf); });
  llvm::SaveAndRestore seldom(item.frequency, 0.0);
  if (count % leaf != 0)
    alone([&] { visit(count / leaf, count % leaf); });
}

/// Gives `body` each run's number, its length and the totals of its leaves.
void TileBuilder::forRuns(
    int64_t count,
    function_ref<void(const Index &, const Index &, Element)> body) {
  int64_t total = llvm::divideCeilSigned(count, leaf);
  item.spread(countRuns(count), /*unroll=*/false, [&](ArrayRef<Index> run) {
    body(run[0], item.min(kRun, Index(total) - run[0] * kRun),
         [&](const Index &step) {
           return item.view(leaves, {run[0], step}, kRun + 1, 1);
         });
  });
}

Value TileBuilder::readElement(const Index &offset) {
  Value element = read(rows, start + offset);
  if (elements) {
    ViewOp kept = item.view(elements, offset, {}, 1);
    kept.setFilled(true);
    item.copy(element, kept);
  }
  return element;
}

/// Reads the tile, and gives its total to one thread if that is asked for.
void TileBuilder::climb(int64_t count, function_ref<void(Value)> takeTotal) {
  if (!leaves)
    return alone([&] {
      Value total =
          foldRun(count, [&](const Index &step) { return readElement(step); });
      if (takeTotal)
        takeTotal(total);
    });
  forLeaves(count, [&](const Index &place, int64_t elements, Value total) {
    auto read = [&](const Index &step) {
      return readElement(place * leaf + step);
    };
    item.copy(foldRun(elements, read), total);
  });
  forRuns(count, [&](const Index &run, const Index &steps, Element totals) {
    Value total = foldRun(steps, totals);
    item.copy(total, item.view(runs, run, {}, 1));
  });
  if (takeTotal)
    alone([&] { takeTotal(foldRun(countRuns(count), elementsOf(runs))); });
}

void TileBuilder::buildTotal() {
  allocateLevels();
  withCount([&](int64_t count) {
    climb(count, [&](Value total) { item.setResult(fold, site, total); });
  });
}

/// Writes the results of `count` elements from `first` on.
void TileBuilder::scanElements(const Index &first, const Index &count,
                               const Index &position, Before before) {
  scanRun({count,
           [&](const Index &step) {
             return item.view(elements, first + step, {}, 1);
           },
           [&](const Index &step) {
             return item.getResult(output,
                                   Span::get(output, start + first + step));
           },
           position, before, /*inclusive=*/true});
}

void TileBuilder::descend(int64_t count, Before before) {
  if (!leaves)
    return alone([&] { scanElements(0, count, number, before); });
  auto getTotal = elementsOf(runs);
  alone([&] {
    scanRun({countRuns(count), getTotal, getTotal, number, before,
             /*inclusive=*/false});
  });
  forRuns(count, [&](const Index &run, const Index &steps, Element totals) {
    scanRun({steps, totals, totals, number + run, [&] { return getTotal(run); },
             /*inclusive=*/false});
  });
  forLeaves(count, [&](const Index &place, int64_t elements, Value total) {
    scanElements(place * leaf, elements, number + place, [&] { return total; });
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

Value TileBuilder::getSlot(const Slots &slots, size_t level,
                           const Index &place) {
  Value all = fold->getResult(1);
  Index slot = row * slots.perRow + slots.levels[level] + place;
  return item.getResult(all, Span::get(all, slot * slots.words, slots.words),
                        /*filled=*/false);
}

/// Publishes the total of each run that ends with this tile.
void TileBuilder::publishRuns(const Slots &slots, Value total, Value earlier) {
  auto getEarlier = elementsOf(earlier);
  int64_t span = kRun;
  for (size_t level = 1; level < slots.levels.size(); ++level, span *= kRun) {
    IndexBuilder::Division run = item.divide(number, span);
    item.ifLess(span - 2, run.remainder, [&] {
      item.spread(kRun - 1, /*unroll=*/false, [&](ArrayRef<Index> step) {
        Value slot = getSlot(slots, level - 1, run.quotient * kRun + step[0]);
        AwaitOp::create(item, slot, getEarlier(step[0]));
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
Index TileBuilder::awaitEarlier(const Slots &slots, Value earlier) {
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
        AwaitOp::create(item, slot, item.view(earlier, count + at[1], {}, 1));
      });
      count = count + place.remainder;
    }
  };
  item.spread({int64_t(places.size()), kRun}, /*unroll=*/false, awaitAll);
  return count;
}

void TileBuilder::buildScan(Value zeros) {
  elements = item.share(rows, std::min(size, length));
  allocateLevels();
  if (!zeros) {
    climb(length, nullptr);
    return descend(length, nullptr);
  }

  // The slots have to be cleared first.
  read(zeros, 0);
  item.kernel->setLookBack(true);
  Slots slots(rows, tilesPerRow);
  Value total = item.share(rows, 1);
  Value earlier = item.share(rows, int64_t(slots.levels.size()) * kRun);
  withCount([&](int64_t count) {
    climb(count, [&](Value sum) {
      item.copy(sum, total);
      PublishOp::create(item, sum, getSlot(slots, 0, number));
    });
  });
  publishRuns(slots, total, earlier);
  Index subtrees = awaitEarlier(slots, earlier);
  withCount([&](int64_t count) {
    descend(count, [&] { return foldRun(subtrees, elementsOf(earlier)); });
  });
}

//===----------------------------------------------------------------------===//
// Scatters
//===----------------------------------------------------------------------===//

void TileBuilder::buildUpdates(ScatterOp op) {
  // The base has to be in the result's place first.
  read(op.getBase(), 0);
  int64_t bins = getSize(output);
  // Unlike a CPU, a GPU does an atomic update as fast as a load, as long as
  // threads seldom meet at one address.
  bool isSparse = isOnDevice(op) && length <= kMaxSparseValuesPerBin * bins;
  auto update = [&](ArrayRef<Index> step) {
    Index bin = item.load(read(op.getIndices(), start + step[0]));
    Value value = read(rows, start + step[0]);
    item.ifThen(item.isBelow(bin, bins), [&] {
      UpdateOp::create(
          item, *item.costs.getUpdate(op.getRegion()), value,
          item.getResult(output, Span::get(output, bin), /*filled=*/false),
          isSparse);
    });
  };
  withCount(
      [&](int64_t count) { item.spread(count, /*unroll=*/false, update); });
}

void plan::buildTile(ItemBuilder &item, Stage fold, const Site &site) {
  if (auto op = dyn_cast<ReduceOp>(*fold))
    TileBuilder(item, fold, site, op.getInput(), op.getLength(), op.getRun())
        .buildTotal();
  else if (auto op = dyn_cast<ScanOp>(*fold))
    TileBuilder(item, fold, site, op.getInput(), op.getLength(), op.getRun())
        .buildScan(op.getEarlier());
  else if (auto op = dyn_cast<ScatterOp>(*fold))
    TileBuilder(item, fold, site, op.getValues(), getSize(op.getValues()),
                op.getRun())
        .buildUpdates(op);
}
