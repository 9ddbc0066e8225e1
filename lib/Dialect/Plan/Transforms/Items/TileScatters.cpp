//===- TileScatters.cpp - Scatters in which a workgroup takes a tile ------===//
//
// Where the function is an exact update, values may reach a bin in any order.
// Any other function must get them in theirs, and there are two ways to keep
// that: a thread takes a whole run, or it owns some bins throughout the run.
//
//===----------------------------------------------------------------------===//

#include "FoldBuilder.h"
#include "forsyde/Runtime/Machine.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

namespace {
class ScatterTile : FoldBuilder {
public:
  ScatterTile(ItemBuilder &item, ScatterOp op, const Site &site);

  void updateDirectly(Update kind);
  void updateOwnBins(Update kind);
  void takeRuns();
  void sortByOwner();

private:
  /// Gets a value, its bin and the numbers of its thread's turn and of itself
  /// within that turn.
  using Visitor = function_ref<void(Value value, const Index &bin,
                                    const Index &turn, int64_t step)>;

  void spread(int64_t count, IndexBuilder::LoopBody body, bool unroll = false) {
    item.spread(count, unroll, [&](ArrayRef<Index> at) { body(at[0]); });
  }
  Value at(Value array, const Index &index) {
    return item.view(array, index, {}, 1);
  }
  Value getResult(size_t number, const Index &index) {
    Value signal = op.getResult(number);
    return item.getResult(signal, Span::get(signal, index), /*filled=*/false);
  }
  Value shareIntegers(unsigned bits, int64_t count);
  Index select(Value condition, const Index &ifTrue, const Index &ifFalse);

  Value readOperand(const Index &position);
  void forValues(int64_t perTurn, Visitor visit);
  int64_t countCopies();
  Index loadKey(const Index &position, Value exists);

  ScatterOp op;
  int64_t count, run, bins;
  /// The bins of a part.
  int64_t span;
  /// The tile's first run and its first bin.
  Index firstRun, firstBin;
};
} // namespace

ScatterTile::ScatterTile(ItemBuilder &item, ScatterOp op, const Site &site)
    : FoldBuilder(item, op, site), op(op), count(getSize(op.getValues())),
      run(op.getRun()), bins(op.getNumBins()),
      span(llvm::divideCeilSigned(bins, op.getParts())) {
  maxUnrolledSteps = kLeafBytes;
  // The parts of a run are neighbours, and so share its values in the cache.
  auto [number, part] = item.divide(lane, op.getParts());
  firstRun = number * op.getBatch();
  firstBin = part * span;
  // The base has to be in the result's place first.
  if (op.getBase())
    read(op.getBase(), 0);
}

Value ScatterTile::shareIntegers(unsigned bits, int64_t count) {
  OpBuilder::InsertionGuard guard(item);
  item.setInsertionPoint(item.root);
  return SharedOp::create(item, RefType::get(count, item.getIntegerType(bits)));
}

Index ScatterTile::select(Value condition, const Index &ifTrue,
                          const Index &ifFalse) {
  Value first = item.getValue(ifTrue);
  return item.createOrFold<arith::SelectOp>(condition, first,
                                            item.getValue(ifFalse));
}

//===----------------------------------------------------------------------===//
// Exact updates
//===----------------------------------------------------------------------===//

/// The value that changes no other, as `plan.load` would give it.
static int64_t getIdentity(Update kind, Type type) {
  unsigned bits = type.getIntOrFloatBitWidth();
  APInt identity = APInt::getZero(bits);
  if (kind == Update::And || kind == Update::UMin)
    identity = APInt::getAllOnes(bits);
  else if (kind == Update::Min)
    identity = APInt::getSignedMaxValue(bits);
  else if (kind == Update::Max)
    identity = APInt::getSignedMinValue(bits);
  return type.isUnsignedInteger() ? int64_t(identity.getZExtValue())
                                  : identity.getSExtValue();
}

/// A constant stands in the code, since processors count fastest by a known
/// one.
Value ScatterTile::readOperand(const Index &position) {
  auto splat = op.getValues().getDefiningOp<SplatOp>();
  if (!splat)
    return read(op.getValues(), position);
  Value value = item.allocate(output, 1);
  item.store(splat.getValue().getSplatValue<APInt>().getSExtValue(), value);
  return value;
}

/// Visits the run's values that have a bin. A thread takes `perTurn` at once.
void ScatterTile::forValues(int64_t perTurn, Visitor visit) {
  auto take = [&](int64_t first, const Index &turn, int64_t steps) {
    for (int64_t step = 0; step < steps; ++step) {
      Index position = firstRun * run + first + turn * steps + step;
      Index bin = item.load(read(op.getIndices(), position));
      Value value = readOperand(position);
      item.ifThen(item.isBelow(bin, bins),
                  [&] { visit(value, bin, turn, step); });
    }
  };
  auto build = [&](int64_t size, int64_t howMany) {
    llvm::SaveAndRestore share(item.frequency, item.frequency *
                                                   double(howMany) /
                                                   double(op.getNumRuns()));
    int64_t rest = size % perTurn;
    if (size > rest)
      spread(size / perTurn,
             [&](const Index &turn) { take(0, turn, perTurn); });
    if (rest != 0)
      spread(rest, [&](const Index &turn) { take(size - rest, turn, 1); });
  };
  item.ifLess(
      firstRun, count / run, [&] { build(run, count / run); },
      [&] { build(count % run, 1); });
}

void ScatterTile::updateDirectly(Update kind) {
  // Of this many values in a random order, a fifth set a new extreme.
  constexpr int64_t kMaxSparseValuesPerBin = 16;
  // Unlike a CPU, a GPU does an atomic update as fast as a load, as long as
  // threads seldom meet at one address.
  bool isSparse = isOnDevice(op) && count <= kMaxSparseValuesPerBin * bins;
  forValues(1, [&](Value value, const Index &bin, const Index &, int64_t) {
    UpdateOp::create(item, kind, value, getResult(0, bin), isSparse);
  });
}

/// Updates of one address wait for each other. With copies of the bins, those
/// of a warp's threads, or those that follow each other on a CPU, seldom do.
int64_t ScatterTile::countCopies() {
  constexpr int64_t kMaxHostCopies = 4, kMaxBytes = 32768, kValuesPerCopy = 4;
  int64_t copies = isOnDevice(op) ? forsydeGpu.warpSize : kMaxHostCopies;
  while (copies > 1 && (getBytes(output, span * copies) > kMaxBytes ||
                        span * copies * kValuesPerCopy > std::min(run, count)))
    copies /= 2;
  return copies;
}

/// Folds the run into bins of the tile's own, and those into the base.
void ScatterTile::updateOwnBins(Update kind) {
  bool isDevice = isOnDevice(op);
  int64_t copies = countCopies();
  int64_t identity = getIdentity(kind, getSignalType(output).getElementType());
  Value own = item.share(output, span * copies);
  spread(span * copies,
         [&](const Index &place) { item.store(identity, at(own, place)); });

  // A GPU's thread takes a vector of indices, or two of values if that is less.
  int64_t perTurn = copies;
  if (isDevice)
    perTurn = forsydeGpu.vectorBytes / getBytes(op.getIndices(), 1);
  if (isDevice && !op.getValues().getDefiningOp<SplatOp>())
    perTurn =
        std::min(perTurn, 2 * forsydeGpu.vectorBytes / getBytes(output, 1));
  forValues(perTurn, [&](Value value, const Index &bin, const Index &turn,
                         int64_t step) {
    Index local = bin - firstBin;
    item.ifThen(span == bins ? item.getTrue() : item.isBelow(local, span), [&] {
      Index copy = item.divide(isDevice ? turn : step, copies).remainder;
      Value total = at(own, local * copies + copy);
      if (isDevice)
        UpdateOp::create(item, kind, value, total, /*sparse=*/true);
      else
        accumulate(total, value);
    });
  });

  // A bin that does not exist has got no value.
  spread(span, [&](const Index &bin) {
    // Neighbouring threads start at different copies, and so in other banks.
    Value total = foldRun(copies, [&](const Index &step) {
      Index copy = item.divide(isDevice ? bin + step : step, copies).remainder;
      return at(own, bin * copies + copy);
    });
    Value sum = item.getValue(item.load(total));
    Value changes = arith::CmpIOp::create(item, arith::CmpIPredicate::ne, sum,
                                          item.getValue(identity));
    item.ifThen(changes, [&] {
      UpdateOp::create(item, kind, total, getResult(0, firstBin + bin));
    });
  });
}

//===----------------------------------------------------------------------===//
// Functions that need their order
//===----------------------------------------------------------------------===//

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

void plan::buildScatterTile(ItemBuilder &item, ScatterOp op, const Site &site) {
  ScatterTile tile(item, op, site);
  std::optional<Update> kind = item.costs.getUpdate(op.getRegion());
  if (kind && op.getBase())
    return op.getDirect() ? tile.updateDirectly(*kind)
                          : tile.updateOwnBins(*kind);
  if (op.getBatch() > 1)
    return tile.takeRuns();
  tile.sortByOwner();
}
