//===- ThreadBuilder.cpp - Which items a GPU thread takes -----------------===//

#include "ThreadBuilder.h"

#include "WarpBuilder.h"
#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The largest carry that a thread keeps to itself.
constexpr int64_t kMaxPrivateCarryBytes = 4096;

static int64_t getMinRowLength(KernelOp kernel) {
  if (kernel.getStripRows() > 1)
    return kernel.getShape().back();
  // A thread that straddles two rows is slow, so rows should span a few warps.
  return 4 * kWarpSize * static_cast<int64_t>(kernel.getItemsPerThread());
}

namespace {
class ThreadBuilder : public WarpBuilder {
public:
  ThreadBuilder(KernelOp kernel, Block &entry, const ThreadPosition &position)
      : WarpBuilder(kernel, entry, position, getMinRowLength(kernel)) {}

  void buildParallel();
  void buildLanes();
  void buildStagedLanes();

protected:
  void emitSingle(const Item &item);

private:
  void emitGroup(Value first, function_ref<Item(Value index)> getItemAt);
  void emitLeftovers(Value slowThreads, Value warpFirst, Value begin,
                     Value end);
  void emitTicks(Value tick, Value lane, int64_t batch);
  Value keepsInStep(Value lane);
};
} // namespace

/// Runs any one item, straight on the buffers.
void ThreadBuilder::emitSingle(const Item &item) {
  selectBlock(isMain(item), [&](Block &block) { emitItem(block, item); });
}

//===----------------------------------------------------------------------===//
// Independent items
//===----------------------------------------------------------------------===//

void ThreadBuilder::buildParallel() {
  Value begin = getItem(tickBegin, laneBegin).index;
  Value end = getItem(add(tickEnd, -1), laneEnd).index;
  Value first = mul(add(div(begin, numItems), position.inGrid), numItems);
  Value warpFirst = sub(first, mul(inWarp, numItems));
  auto emitOwnItem = [&] {
    emitIf(less(first, end), [&] { emitSingle(getItem(first)); });
  };

  planWindows();
  planTiles(warpFirst);
  if (numItems == 1 && windows.empty() && tiles.empty())
    return emitOwnItem();

  Row row = getRow(first);
  Value fastBegin = begin;
  Value fastEnd = end;
  if (!kernel.getInterior().empty())
    fastBegin = max(begin, row.mainBegin);
  if (int64_t overhang = getOverhang())
    fastEnd = min(fastEnd, add(mul(ticks, numLanes), -overhang));
  if (!kernel.getInterior().empty() || row.first.index)
    fastEnd = min(fastEnd, row.mainEnd);
  Value isInRange =
      both(atMost(fastBegin, first), atMost(add(first, numItems), fastEnd));
  Value isFast = both(both(isInRange, row.hasMain), isAligned());
  if (!tiles.empty())
    isFast = holdsInWarp(isFast);
  auto emitFast = [&] {
    emitGroup(first, [&](Value index) { return getItem(row, index); });
  };
  if (numItems == 1)
    return emitIf(isFast, emitFast, emitOwnItem);

  Value slowThreads =
      arith::XOrIOp::create(*this, ballot(isFast), constant(getI32Type(), -1));
  emitIf(isFast, emitFast);
  emitLeftovers(slowThreads, warpFirst, begin, end);
}

/// Runs all of a thread's items in the main block, on windows and tiles.
/// With tiles, the whole warp must get here.
void ThreadBuilder::emitGroup(Value first,
                              function_ref<Item(Value index)> getItemAt) {
  auto move = [&](bool isWritten) {
    for (const Window &window : windows)
      if (window.footprint->isWritten == isWritten)
        moveWindow(window, first);
    for (const Tile &tile : tiles)
      if (tile.footprint->isWritten == isWritten)
        moveTile(tile);
  };
  move(/*isWritten=*/false);
  for (int64_t item = 0; item < numItems; ++item)
    emitItem(getMainBlock(kernel), getItemAt(add(first, item)),
             [&](unsigned argument, int64_t shift) {
               return locate(argument, shift, item);
             });
  move(/*isWritten=*/true);
}

/// Deals the items of the threads in the mask `slowThreads` out to the whole
/// warp. A thread on an edge then holds its warp up for one item rather than
/// for all of its own, and accesses to unaligned buffers still coalesce.
void ThreadBuilder::emitLeftovers(Value slowThreads, Value warpFirst,
                                  Value begin, Value end) {
  Value none = constant(getI32Type(), 0);
  Value count = select(equal(slowThreads, none), constant(0),
                       constant(kWarpSize * numItems));
  emitFor(inWarp, count, kWarpSize, [&](Value offset) {
    Value owner = castIndex(getI32Type(), div(offset, numItems));
    Value isSlow = arith::TruncIOp::create(
        *this, getI1Type(), arith::ShRUIOp::create(*this, slowThreads, owner));
    Value index = add(warpFirst, offset);
    emitIf(both(isSlow, both(atMost(begin, index), less(index, end))),
           [&] { emitSingle(getItem(index)); });
  });
}

//===----------------------------------------------------------------------===//
// A thread for each lane
//===----------------------------------------------------------------------===//

/// Whether the block's warps wait for each other before each batch, or null if
/// they never do. All its threads must then take the same batches.
Value ThreadBuilder::keepsInStep(Value lane) {
  auto threads = kernel->getAttrOfType<IntegerAttr>(kBlockAttrName);
  if (!threads || !sharesSectors(kernel))
    return {};
  if (!kernel.getInterior().empty() &&
      (llvm::sum_of(kernel.getBefore()->drop_front()) != 0 ||
       llvm::sum_of(kernel.getAfter()->drop_front()) != 0))
    return {};
  return atMost(add(sub(lane, position.inBlock), threads.getInt()), laneEnd);
}

void ThreadBuilder::buildLanes() {
  Value lane = add(laneBegin, position.inGrid);
  emitIf(less(lane, laneEnd), [&] {
    beginCarries(lane, kMaxPrivateCarryBytes);
    Value inStep = keepsInStep(lane);
    Value mainEnd = tickEnd;
    if (!kernel.getInterior().empty())
      mainEnd = min(tickEnd, add(ticks, -kernel.getAfterAttr()[0]));
    emitWhile(tickBegin, tickEnd, [&](Value tick) {
      // As many long batches as the main block allows, short ones, and a tick.
      for (int64_t batch : {numItems, numItems / 8}) {
        if (batch <= 1)
          continue;
        Value count =
            select(both(less(tick, tickEnd), isMain(getItem(tick, lane))),
                   sub(mainEnd, tick), constant(0));
        Value last = add(tick, sub(count, rem(count, batch)));
        emitFor(tick, last, batch, [&](Value first) {
          if (inStep)
            emitIf(inStep, [&] { gpu::BarrierOp::create(*this); });
          emitTicks(first, lane, batch);
        });
        tick = last;
      }
      emitIf(less(tick, tickEnd), [&] { emitSingle(getItem(tick, lane)); });
      return add(tick, 1);
    });
    endCarries(lane);
  });
}

/// The warp takes each tick together, so threads beyond the last lane stay too.
void ThreadBuilder::buildStagedLanes() {
  Value lane = add(laneBegin, position.inGrid);
  Value isLive = less(lane, laneEnd);
  emitIf(isLive, [&] { beginCarries(lane, kMaxPrivateCarryBytes); });
  emitFor(tickBegin, tickEnd, 1, [&](Value tick) {
    Item item = getItem(tick, lane);
    planWindows();
    planTiles(sub(item.index, inWarp));
    Value isFast = both(both(isLive, isMain(item)), isAligned());
    emitIf(
        holdsInWarp(isFast),
        [&] {
          emitGroup(item.index, [&](Value) { return item; });
          // The next tick overwrites the tiles.
          synchronizeWarp();
        },
        [&] { emitIf(isLive, [&] { emitSingle(item); }); });
  });
  emitIf(isLive, [&] { endCarries(lane); });
}

/// Runs a batch of ticks in the main block, after issuing all of their loads.
void ThreadBuilder::emitTicks(Value tick, Value lane, int64_t batch) {
  Value first = getItem(tick, lane).index;
  DenseMap<std::pair<unsigned, int64_t>, Value> copies;
  for (const Footprint &footprint : footprints) {
    if (footprint.isWritten || !footprint.fitsThread(1))
      continue;
    RefType type = footprint.piece;
    Value pieces =
        advance(getBuffer(footprint.argument), first, type.getBytes());
    for (int64_t step = 0; step < batch; ++step) {
      for (int64_t shift : footprint.shifts) {
        int64_t distance = step * numLanes + shift;
        Value &memory = copies[{footprint.argument, distance}];
        if (memory)
          continue;
        memory = allocate(type.getBytes(), type.getAlignment());
        copy(advance(pieces, distance * type.getBytes()), memory, type);
      }
    }
  }
  for (int64_t step = 0; step < batch; ++step)
    emitItem(getMainBlock(kernel),
             {add(first, step * numLanes), add(tick, step), lane},
             [&](unsigned argument, int64_t shift) {
               return copies.lookup({argument, step * numLanes + shift});
             });
}

//===----------------------------------------------------------------------===//
// Strips
//===----------------------------------------------------------------------===//

namespace {
/// Builds a stencil whose threads each take a strip: `numItems` columns of
/// `numRows` rows. All that the rows share is then loaded and computed once.
///
/// The last two axes form planes. Their interiors are cut into bands of
/// `numRows` rows, and those into strips whose first item is aligned. The rest,
/// beside the strips and between the bands, is dealt out to all the threads.
///
///     . . . . . . . . . . . .
///     . . 0 0 0 0 1 1 1 1 . .
///     . . 0 0 0 0 1 1 1 1 . .
///     . . 2 2 2 2 3 3 3 3 . .
///     . . 2 2 2 2 3 3 3 3 . .
///     . . . . . . . . . . . .
class StripBuilder : public ThreadBuilder {
public:
  StripBuilder(KernelOp kernel, Block &entry, const ThreadPosition &position);
  void build();

private:
  Value countBandsBefore(Value row);
  Value getBandStart(Value band);
  Value getFirstColumn(Value bandStart);
  void emitStrip(Value first, const Neighbours &neighbours);
  void deal(Value count, function_ref<void(Value)> body);

  int64_t numRows, height, width;
  /// The interior's distances from the edges of a plane.
  int64_t top, left, right;
  int64_t bandsInPlane, stripsInBand;
  Value begin, end;
};
} // namespace

StripBuilder::StripBuilder(KernelOp kernel, Block &entry,
                           const ThreadPosition &position)
    : ThreadBuilder(kernel, entry, position),
      numRows(static_cast<int64_t>(kernel.getStripRows())),
      height(kernel.getShape().drop_back().back()),
      width(kernel.getShape().back()),
      top(kernel.getBefore()->drop_back().back()),
      left(kernel.getBefore()->back()), right(kernel.getAfter()->back()),
      bandsInPlane((height - top - kernel.getAfter()->drop_back().back()) /
                   numRows),
      begin(getItem(tickBegin, laneBegin).index),
      end(getItem(add(tickEnd, -1), laneEnd).index) {
  // Rows start at multiples of `step`, which bounds the first aligned column.
  int64_t step = std::gcd(width, numItems);
  int64_t latest = llvm::alignTo(left, step) + numItems - step;
  stripsInBand = (width - right - latest) / numItems;

  for (Footprint &footprint : footprints)
    footprint.repeat(numRows, width);
  planWindows();
}

/// The number of bands that start before `row`, counted through all planes.
Value StripBuilder::countBandsBefore(Value row) {
  Value inPlane =
      div(max(add(rem(row, height), numRows - 1 - top), constant(0)), numRows);
  return add(mul(div(row, height), bandsInPlane),
             min(inPlane, constant(bandsInPlane)));
}

/// The first item of a band's first row.
Value StripBuilder::getBandStart(Value band) {
  Value row = add(mul(div(band, bandsInPlane), height),
                  mul(rem(band, bandsInPlane), numRows));
  return mul(add(row, top), width);
}

Value StripBuilder::getFirstColumn(Value bandStart) {
  Value latest = add(bandStart, left + numItems - 1);
  return sub(sub(latest, rem(latest, numItems)), bandStart);
}

/// Shares `count` pieces of work out among the launch's threads.
void StripBuilder::deal(Value count, function_ref<void(Value)> body) {
  int64_t items = numRows * numItems;
  Value threads = sub(div(add(end, items - 1), items), div(begin, items));
  emitWhile(select(less(position.inGrid, threads), position.inGrid, count),
            count, [&](Value index) {
              body(index);
              return add(index, threads);
            });
}

void StripBuilder::build() {
  // The bands that lie wholly in the launch's range and in the interior's
  // ticks, and whose last vectors lie in their buffers.
  Value low = max(begin, constant(kernel.getBefore()->front() * numLanes));
  int64_t reserve = std::max(kernel.getAfter()->front() * numLanes,
                             getOverhang() - ((numRows - 1) * width) - right);
  Value high = min(end, add(mul(ticks, numLanes), -reserve));
  Value firstBand = countBandsBefore(div(add(low, width - 1), width));
  Value endBand = countBandsBefore(
      div(max(add(high, (1 - numRows) * width), constant(0)), width));
  Value bands = select(isAligned(), max(sub(endBand, firstBand), constant(0)),
                       constant(0));

  Value hasStrip = less(position.inGrid, mul(bands, stripsInBand));
  Value strip = rem(position.inGrid, stripsInBand);
  Neighbours neighbours{
      width % numItems == 0 ? Value() : ballot(hasStrip),
      both(less(constant(0), inWarp), less(constant(0), strip)),
      both(less(inWarp, constant(kWarpSize - 1)),
           less(strip, constant(stripsInBand - 1)))};
  emitIf(hasStrip, [&] {
    Value start =
        getBandStart(add(firstBand, div(position.inGrid, stripsInBand)));
    emitStrip(add(add(start, getFirstColumn(start)), mul(strip, numItems)),
              neighbours);
  });

  int64_t covered = stripsInBand * numItems;
  if (int64_t beside = width - covered)
    deal(mul(bands, numRows * beside), [&](Value index) {
      Value row = div(index, beside);
      Value start = getBandStart(add(firstBand, div(row, numRows)));
      Value column = rem(index, beside);
      column = select(less(column, getFirstColumn(start)), column,
                      add(column, covered));
      Value rowStart = add(start, mul(rem(row, numRows), width));
      emitItem(kernel.getGeneral().front(), getItem(add(rowStart, column)));
    });

  int64_t bandItems = numRows * width;
  deal(sub(sub(end, begin), mul(bands, bandItems)), [&](Value index) {
    // Skip the rest of the first plane's bands, and those of one more plane for
    // each whole gap between two planes' bands.
    Value item = add(begin, index);
    Value beyond = sub(item, getBandStart(firstBand));
    Value gaps = div(max(beyond, constant(0)),
                     (height * width) - (bandsInPlane * bandItems));
    Value skipped = min(bands, sub(mul(add(gaps, 1), bandsInPlane),
                                   rem(firstBand, bandsInPlane)));
    emitSingle(getItem(select(less(beyond, constant(0)), item,
                              add(item, mul(skipped, bandItems)))));
  });
}

/// Goes down the rows. Each loads the windows that no earlier one needed.
void StripBuilder::emitStrip(Value first, const Neighbours &neighbours) {
  SmallVector<Footprint> ofRow = getFootprints(kernel);
  SmallVector<bool> isMoved(windows.size());
  for (int64_t offset = 0; offset < numRows * width; offset += width) {
    auto move = [&](bool isWritten) {
      for (auto [window, done] : llvm::zip_equal(windows, isMoved)) {
        const Footprint &footprint =
            ofRow[window.footprint - footprints.data()];
        int64_t reach = offset + footprint.shifts.back() + numItems;
        if (done || footprint.isWritten != isWritten ||
            window.span.begin >= reach * footprint.piece.getBytes())
          continue;
        done = true;
        if (isWritten)
          storeWindow(window, first, neighbours);
        else
          moveWindow(window, first);
      }
    };
    move(/*isWritten=*/false);
    Row row = getRow(add(first, offset));
    for (int64_t item = offset; item < offset + numItems; ++item)
      emitItem(getMainBlock(kernel), getItem(row, add(first, item)),
               [&](unsigned argument, int64_t shift) {
                 return locate(argument, shift, item);
               });
    move(/*isWritten=*/true);
  }
}

//===----------------------------------------------------------------------===//
// The thread
//===----------------------------------------------------------------------===//

void forsyde::buildThread(KernelOp kernel, Block &entry,
                          const ThreadPosition &position) {
  if (kernel.getStripRows() > 1)
    StripBuilder(kernel, entry, position).build();
  else if (kernel.getSchedule() == Schedule::Parallel)
    ThreadBuilder(kernel, entry, position).buildParallel();
  else if (kernel.getStaged())
    ThreadBuilder(kernel, entry, position).buildStagedLanes();
  else
    ThreadBuilder(kernel, entry, position).buildLanes();
}
