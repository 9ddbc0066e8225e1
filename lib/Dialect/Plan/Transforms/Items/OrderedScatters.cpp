//===- OrderedScatters.cpp - Tiles that keep the order of values ----------===//
//
// Each bin has to get the values of a run in their order. There are two ways to
// that: a thread takes a whole run, or it owns some bins throughout the run.
//
//===----------------------------------------------------------------------===//

#include "ScatterTile.h"
#include "forsyde/Runtime/Machine.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// A value's *key* is its bin within the tile's part, or `span` if it has none.
/// Nothing branches, so that a thread's loads can be under way together.
Index ScatterTile::loadKey(const Index &position, Value exists) {
  Index bin = item.load(read(op.getIndices(), position));
  Index key =
      item.select(item.both(exists, item.isBelow(bin, bins)), bin, bins);
  if (span == bins)
    return key;
  Value isOwn =
      item.both(item.isBelow(key, bins), item.isBelow(key - firstBin, span));
  return item.select(isOwn, key - firstBin, span);
}

/// A thread takes a run, with its bins in shared memory. All threads together
/// bring the next few values of each run there, so that their reads coalesce.
void ScatterTile::takeRuns() {
  constexpr int64_t kMaxStaged = 2048, kPadding = 1024, kKeyBytes = 4;
  int64_t batch = op.getBatch(), pitch = bins | 1, bytes = getBytes(output, 1);
  int64_t room =
      (forsydeGpu.sharedBytes - kPadding) / batch - (pitch * (bytes + 1));
  auto steps = int64_t(llvm::bit_floor<uint64_t>(std::min(
      {room / (kKeyBytes + bytes) - 1, kMaxStaged / batch, kMinScatterRun})));
  Value own = item.share(output, batch * pitch);
  Value used = item.shareIntegers(8, batch * pitch);
  Value values = item.share(output, batch * (steps + 1));
  Value keys = item.shareIntegers(8 * kKeyBytes, batch * (steps + 1));

  item.spreadEach(batch * pitch, [&](const Index &place) {
    item.store(0, item.at(used, place));
  });
  item.forRange(0, run / steps, [&](const Index &stretch) {
    item.spread({batch, steps}, isShort(), [&](ArrayRef<Index> place) {
      Index wanted = (firstRun + place[0]) * run + stretch * steps + place[1];
      Index position = item.min(wanted, count - 1);
      Index slot = place[0] * (steps + 1) + place[1];
      Value exists =
          position == wanted ? item.getTrue() : item.isLess(wanted, count);
      item.store(loadKey(position, exists), item.at(keys, slot));
      item.copy(read(op.getValues(), position), item.at(values, slot));
    });
    item.spreadEach(batch, [&](const Index &thread) {
      item.forRange(0, steps, [&](const Index &step) {
        Index slot = thread * (steps + 1) + step;
        Index key = item.load(item.at(keys, slot), span + 1);
        Index bin = thread * pitch + key;
        item.ifLess(key, span, [&] {
          accumulate(item.at(own, bin), item.at(used, bin),
                     item.at(values, slot));
        });
      });
    });
  });
  item.spread({batch, bins}, /*unroll=*/false, [&](ArrayRef<Index> place) {
    Index set = firstRun + place[0], bin = place[0] * pitch + place[1];
    item.ifLess(set, op.getNumRuns(), [&] {
      item.copy(item.at(own, bin), getResult(0, set * bins + place[1]));
      item.copy(item.at(used, bin), getResult(1, set * bins + place[1]));
    });
  });
}

void ScatterTile::clearMarks() {
  if (op.getBase())
    return;
  item.spreadEach(span, [&](const Index &bin) {
    item.ifLess(firstBin + bin, bins, [&] {
      item.store(0, getResult(1, firstRun * bins + firstBin + bin));
    });
  });
}

/// The bins stay in global memory, and each has one thread as its owner. The
/// lists hold about so many `values`.
void ScatterTile::takeLists(Sorter &sorter, int64_t values,
                            function_ref<Index(const Index &)> getPosition) {
  Index set = op.getBase() ? firstBin : firstRun * bins + firstBin;
  item.spreadEach(sorter.owners, [&](const Index &owner) {
    Sorter::List list = sorter.getList(owner);
    int64_t usual = std::max<int64_t>(values / sorter.owners, 1);
    llvm::SaveAndRestore once(item.frequency,
                              item.frequency * double(values) /
                                  double(usual * sorter.owners));
    item.forAbout(usual, list.length, [&](const Index &number) {
      Index place =
          item.load(sorter.getEntry(list.start + number), SortOp::kStretch);
      Index bin = set + sorter.getKey(place);
      Value value = startFrom(read(op.getValues(), getPosition(place)));
      if (op.getBase())
        return accumulate(getResult(0, bin), value);
      Value total = getResult(0, bin);
      accumulate(total, getResult(1, bin), value);
    });
  });
}

/// Goes through all the values of the run, a stretch at a time.
void ScatterTile::sortByOwner() {
  constexpr int64_t kStretch = SortOp::kStretch;
  Sorter sorter(item, kStretch, span);
  Index size = item.min(run, Index(count) - firstRun * run);
  clearMarks();
  Index stretches = item.divide(size + (kStretch - 1), kStretch).quotient;
  item.forRange(0, stretches, [&](const Index &stretch) {
    sorter.sort(isShort(), [&](const Index &place) {
      Index wanted = stretch * kStretch + place;
      Index position = firstRun * run + item.min(wanted, size - 1);
      return loadKey(position, item.isLess(wanted, size));
    });
    takeLists(sorter, kStretch / op.getParts(), [&](const Index &place) {
      return firstRun * run + stretch * kStretch + place;
    });
  });
}

/// Takes only the values of the tile's own part, which the order lists for each
/// stretch. The lists of many stretches are joined, and cut into batches again:
///
///   lists      a b | | c d e | f        starts    0 2 2 5 6
///   batches    a b c d | e f
void ScatterTile::followOrder() {
  constexpr int64_t kStretch = SortOp::kStretch, kJoined = 128, kBatch = 2048;
  constexpr int64_t kAll = kJoined * kStretch;
  int64_t stretches = ceilDiv(run, kStretch);
  int64_t pitch = SortOp::getPitch(op.getParts());
  Sorter sorter(item, kBatch, span);
  Value firsts = item.shareIntegers(32, kJoined),
        lengths = item.shareIntegers(32, kJoined);
  Value starts = item.shareIntegers(32, kJoined + 1);
  Value positions = item.shareIntegers(32, kBatch);
  auto load = [&](Value array, const Index &index) {
    return item.load(item.at(array, index), kAll + 1);
  };
  auto loadOrder = [&](const Index &stretch, const Index &place) {
    Index row = firstRun * stretches + item.min(stretch, stretches - 1);
    return item.load(read(op.getOrder(), row * pitch + place), kStretch + 1);
  };

  clearMarks();
  item.forRange(
      0, llvm::divideCeilSigned(stretches, kJoined), [&](const Index &round) {
        item.spreadEach(kJoined, [&](const Index &own) {
          Index stretch = round * kJoined + own;
          item.store(loadOrder(stretch, part * 2 + kStretch),
                     item.at(firsts, own));
          Index length = loadOrder(stretch, part * 2 + kStretch + 1);
          length = item.select(item.isLess(stretch, stretches), length, 0);
          item.store(length, item.at(lengths, own));
        });
        item.spreadEach(kJoined + 1, [&](const Index &own) {
          Value sum = LocalOp::create(item, RefType::get(1, item.getI32Type()));
          item.store(0, sum);
          item.forRange(0, own, [&](const Index &other) {
            Index before = item.load(sum);
            item.store(before + load(lengths, other), sum);
          });
          item.copy(sum, item.at(starts, own));
        });

        Index total = load(starts, kJoined);
        auto getPosition = [&](const Index &place) {
          Index first = firstRun * run + round * kAll;
          return item.min(first + load(positions, place), count - 1);
        };
        // A binary search finds the list that has the value with that number.
        auto locate = [&](const Index &number) {
          Index own = 0;
          for (int64_t step = kJoined / 2; step > 0; step /= 2) {
            Value isBefore = item.isLess(number, load(starts, own + step));
            own = item.select(isBefore, own, own + step);
          }
          Index entry = load(firsts, own) + number;
          entry = entry - load(starts, own);
          return own * kStretch + loadOrder(round * kJoined + own, entry);
        };
        int64_t usual = std::min(stretches, kJoined) * kStretch / op.getParts();
        int64_t batches = llvm::divideCeilSigned(usual, kBatch);
        item.forAbout(batches,
                      item.divide(total + (kBatch - 1), kBatch).quotient,
                      [&](const Index &batch) {
                        sorter.sort(/*unroll=*/false, [&](const Index &place) {
                          Index wanted = batch * kBatch + place;
                          Index position = locate(item.min(wanted, total - 1));
                          item.store(position, item.at(positions, place));
                          position = getPosition(place);
                          return loadKey(position, item.isLess(wanted, total));
                        });
                        takeLists(sorter, usual / batches, getPosition);
                      });
      });
}
