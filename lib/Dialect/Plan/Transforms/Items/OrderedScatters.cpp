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
  Index key = select(item.both(exists, item.isBelow(bin, bins)), bin, bins);
  if (span == bins)
    return key;
  Value isOwn =
      item.both(item.isBelow(key, bins), item.isBelow(key - firstBin, span));
  return select(isOwn, key - firstBin, span);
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
  Value used = shareIntegers(8, batch * pitch);
  Value values = item.share(output, batch * (steps + 1));
  Value keys = shareIntegers(8 * kKeyBytes, batch * (steps + 1));

  spread(batch * pitch,
         [&](const Index &place) { item.store(0, at(used, place)); });
  item.forRange(0, run / steps, [&](const Index &stretch) {
    item.spread({batch, steps}, isShort(), [&](ArrayRef<Index> place) {
      Index wanted = (firstRun + place[0]) * run + stretch * steps + place[1];
      Index position = item.min(wanted, count - 1);
      Index slot = place[0] * (steps + 1) + place[1];
      Value exists =
          position == wanted ? item.getTrue() : item.isLess(wanted, count);
      item.store(loadKey(position, exists), at(keys, slot));
      item.copy(read(op.getValues(), position), at(values, slot));
    });
    spread(batch, [&](const Index &thread) {
      item.forRange(0, steps, [&](const Index &step) {
        Index slot = thread * (steps + 1) + step;
        Index key = item.load(at(keys, slot), span + 1);
        Index bin = thread * pitch + key;
        item.ifLess(key, span, [&] {
          accumulate(at(own, bin), at(used, bin), at(values, slot));
        });
      });
    });
  });
  item.spread({batch, bins}, /*unroll=*/false, [&](ArrayRef<Index> place) {
    Index set = firstRun + place[0], bin = place[0] * pitch + place[1];
    item.ifLess(set, op.getNumRuns(), [&] {
      item.copy(at(own, bin), getResult(0, set * bins + place[1]));
      item.copy(at(used, bin), getResult(1, set * bins + place[1]));
    });
  });
}

/// The bins stay in global memory, and each has one thread as its owner. A
/// stretch of the run is sorted by owner, stably, and each then takes its list.
/// With segments of three, and one owner for the even bins and one for the odd:
///
///   bins          4 7 2   5 6 3      a thread counts a segment
///   counts        2   1   1   2      for each segment and owner
///   places        0   3   2   4      sums, first along segments
///   lists         4 2 6   7 5 3      a thread places a segment
void ScatterTile::sortByOwner() {
  constexpr int64_t kSegments = 64, kSegment = 64, kMaxOwners = 128;
  constexpr int64_t kStretch = kSegments * kSegment;
  // The padding puts the segments in different banks.
  int64_t owners = std::min(span, kMaxOwners), pitch = owners + 2;
  Value keys = shareIntegers(32, kSegments * (kSegment + 1));
  Value counts = shareIntegers(16, kSegments * pitch);
  Value sizes = shareIntegers(16, owners), lists = shareIntegers(16, kStretch);
  Index set = op.getBase() ? firstBin : firstRun * bins + firstBin;
  Index size = item.min(run, Index(count) - firstRun * run);

  auto load = [&](Value ref) { return item.load(ref, kStretch + 1); };
  // Returns the sum as it was.
  auto add = [&](const Index &amount, Value sum) {
    Index old = load(sum);
    item.store(old + amount, sum);
    return old;
  };
  auto getKey = [&](const Index &segment, const Index &step) {
    return at(keys, segment * (kSegment + 1) + step);
  };
  // Counts each segment's values, and shows `visit` each count as it was.
  auto tally = [&](function_ref<void(const Index &, const Index &)> visit) {
    spread(kSegments, [&](const Index &segment) {
      item.forRange(0, kSegment, [&](const Index &step) {
        Index key = item.load(getKey(segment, step), span + 1);
        item.ifLess(key, span, [&] {
          Value counter =
              at(counts, segment * pitch + item.divide(key, owners).remainder);
          Index old = add(1, counter);
          if (visit)
            visit(segment * kSegment + step, old);
        });
      });
    });
  };
  auto findPlaces = [&] {
    spread(owners, [&](const Index &owner) {
      Value sum = LocalOp::create(item, RefType::get(1, item.getI16Type()));
      item.store(0, sum);
      item.forRange(0, kSegments, [&](const Index &segment) {
        add(load(at(counts, segment * pitch + owner)), sum);
      });
      item.copy(sum, at(sizes, owner));
    });
    spread(owners, [&](const Index &owner) {
      Value sum = LocalOp::create(item, RefType::get(1, item.getI16Type()));
      item.store(0, sum);
      item.forRange(0, owner, [&](const Index &other) {
        add(load(at(sizes, other)), sum);
      });
      item.forRange(0, kSegments, [&](const Index &segment) {
        Value counter = at(counts, segment * pitch + owner);
        item.store(add(load(counter), sum), counter);
      });
    });
  };
  auto takeList = [&](const Index &first, const Index &owner) {
    // The last segment has left its place at the end of the list.
    Index length = load(at(sizes, owner));
    Index start = load(at(counts, owner + (kSegments - 1) * pitch)) - length;
    // Each value is in only one list of one part.
    llvm::SaveAndRestore once(item.frequency,
                              item.frequency / double(owners * op.getParts()));
    item.forRange(0, length, [&](const Index &number) {
      Index place = item.load(at(lists, start + number), kStretch);
      auto [segment, step] = item.divide(place, kSegment);
      Index bin = set + item.load(getKey(segment, step), span);
      Value value = startFrom(read(op.getValues(), first + place));
      if (op.getBase())
        return accumulate(getResult(0, bin), value);
      Value total = getResult(0, bin);
      accumulate(total, getResult(1, bin), value);
    });
  };

  if (!op.getBase())
    spread(span, [&](const Index &bin) {
      item.ifLess(firstBin + bin, bins,
                  [&] { item.store(0, getResult(1, set + bin)); });
    });
  Index stretches = item.divide(size + (kStretch - 1), kStretch).quotient;
  item.forRange(0, stretches, [&](const Index &stretch) {
    item.spread({kSegments, kSegment}, isShort(), [&](ArrayRef<Index> place) {
      Index wanted = stretch * kStretch + place[0] * kSegment + place[1];
      Index position = firstRun * run + item.min(wanted, size - 1);
      Index key = loadKey(position, item.isLess(wanted, size));
      item.store(key, getKey(place[0], place[1]));
    });
    spread(kSegments * pitch,
           [&](const Index &place) { item.store(0, at(counts, place)); });
    tally(nullptr);
    findPlaces();
    tally([&](const Index &number, const Index &place) {
      item.store(number, at(lists, place));
    });
    spread(owners, [&](const Index &owner) {
      takeList(firstRun * run + stretch * kStretch, owner);
    });
  });
}
