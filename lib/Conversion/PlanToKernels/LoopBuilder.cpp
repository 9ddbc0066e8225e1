//===- LoopBuilder.cpp - What one CPU thread does -------------------------===//
//
// Each loop of the kernel runs row by row. A row has an inner loop for its
// interior, which has no tests and which LLVM vectorises, and one for its ends:
//
//   for each row:
//     general: the items before the margin
//     main:    the interior, if the row itself keeps its margins
//     general: the rest
//
//===----------------------------------------------------------------------===//

#include "LoopBuilder.h"

#include "KernelBuilder.h"
#include "forsyde/Dialect/Plan/IR/LoopHints.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "forsyde/Runtime/Machine.h"
#include "forsyde/Runtime/Program.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Shorter rows are not worth a loop of their own.
constexpr int64_t kMinRowLength = 16;
/// The most floats in a vector. In short rows, what those leave over counts.
constexpr int64_t kWidestVector = 16, kMaxShortRow = 128;
/// The lanes that go through the ticks together: enough to stream from memory,
/// and few enough for their state to stay in the cache.
constexpr int64_t kLanesAtOnce = 1024;
/// The largest carry of a single lane that may live in registers.
constexpr int64_t kMaxPrivateCarryBytes = 256;
/// Beyond this, the caller provides the memory of a kernel's tokens.
constexpr int64_t kMaxStackBytes = 32768;
/// The share of the items that may as well run one by one.
constexpr double kRareShare = 1.0 / 64;
/// The items whose records are fetched ahead together: whole vectors of them.
constexpr int64_t kPrefetchStretch = 32;

namespace {
class LoopBuilder : public KernelBuilder {
public:
  LoopBuilder(KernelOp kernel, Block &entry, bool prefetch)
      : KernelBuilder(kernel, entry), prefetch(prefetch) {}

  LargeMemory memory;

private:
  /// Rows that run together.
  struct Band {
    ForallOp op;
    size_t rowAxis;
    /// The coordinates that are known so far, of the first row.
    Indices outer = {};
    /// The axis on which a group has several rows, and how many run now: those
    /// of a group, or one. Null where groups have one.
    size_t axis = 0;
    Value rows = {};
  };

  void emitForall(ForallOp op) override;
  void emitChunks(ChunksOp op) override;
  void emitLanes(ForallOp op);
  void emitSegments(ForallOp op);
  void emitSideBySide(ForallOp op, Value segment, Value first, Value count);
  void emitBox(ForallOp op, const Bounds &bounds);
  void emitAxes(Band band, const Bounds &bounds);
  Value countRows(Band &band, size_t axis, Value fits);
  void emitRow(const Band &band, Value begin, Value end);
  void emitShortRow(const Band &band, Value begin, Value end);
  void emitItems(const Band &band, Block &block, Value begin, Value end);
  Indices getItem(const Band &band, Value column);

  Value allocate(int64_t bytes, int64_t alignment) override;
  Value allocateShared(RefType type) override;
  void pause() override;

  bool prefetch;
  int64_t stackBytes = 0;
};
} // namespace

//===----------------------------------------------------------------------===//
// Rows
//===----------------------------------------------------------------------===//

/// Whether `main` runs nearly all items, however few ticks a call has.
static bool areEdgesRare(ForallOp op) {
  double share = double(op.getBefore(0) + op.getAfter(0));
  for (size_t axis = 1; axis < op.getShape().size(); ++axis)
    share += double(op.getBefore(axis) + op.getAfter(axis)) /
             double(op.getShape()[axis].getUsual());
  return op.hasMain() && !op.getGroup() && share <= kRareShare;
}

Indices LoopBuilder::getItem(const Band &band, Value column) {
  Indices item = band.outer;
  item.append(delinearize(
      0, column, ForallOp(band.op).getShape().drop_front(band.rowAxis)));
  return item;
}

/// Runs a stretch of a row in one of the loop's regions.
void LoopBuilder::emitItems(const Band &band, Block &block, Value begin,
                            Value end) {
  ForallOp op = band.op;
  bool isMain = &block == &op.getMainBlock();
  auto emitLoop = [&](Value first, Value last) {
    emitFor(first, last, isMain ? op.getGroup(band.rowAxis) : 1,
            [&](Value column) { emitItem(block, getItem(band, column)); });
    // A loop is marked if its items may run side by side. No access joins the
    // group: items share their locals, which a vectoriser has to multiply.
    bool isOrdered =
        kernel.getSchedule() == Schedule::Serial ||
        (kernel.getSchedule() == Schedule::Lanes && band.rowAxis == 0);
    if (!isOrdered && (op.hasTicks() || op.getPatch()) &&
        !(op.isRoot() && kernel.isTiled()))
      setLoopHints(&*std::prev(getInsertionPoint()),
                   !isMain && areEdgesRare(op),
                   LLVM::AccessGroupAttr::get(context));
  };
  SmallVector<ViewOp> records;
  block.walk([&](ViewOp view) {
    if (prefetch && isMain && view.getPrefetch())
      records.push_back(view);
  });
  if (records.empty())
    return emitLoop(begin, end);

  constexpr unsigned kRead = 0, kSecondLevel = 2, kData = 1;
  emitFor(begin, end, kPrefetchStretch, [&](Value first) {
    Value last = min(add(first, kPrefetchStretch), end);
    Value after = min(add(last, kPrefetchStretch), end);
    Index start = linearize(getItem(band, last), op.getShape());
    for (ViewOp view : records) {
      int64_t bytes = cast<RefType>(view.getSource().getType()).getBytes() /
                      op.getStride(0);
      emitFor(evaluate(start * bytes), evaluate((start + after - last) * bytes),
              forsydeCpu.lineBytes, [&](Value offset) {
                LLVM::Prefetch::create(
                    *this, advance(get(view.getSource()), offset, 1), kRead,
                    kSecondLevel, kData);
              });
    }
    emitLoop(first, last);
  });
}

/// Runs the columns from `begin` to `end` of a band, in order.
void LoopBuilder::emitRow(const Band &band, Value begin, Value end) {
  ForallOp op = band.op;
  Block &general = op.getGeneral().front();
  if (!op.hasMain())
    return emitItems(band, general, begin, end);
  Value hasMain = isInterior(op, band.outer);
  if (band.rows)
    hasMain = both(hasMain, less(constant(1), band.rows));
  size_t axis = band.rowAxis;
  int64_t width = op.getGroup(axis);
  Extent step = op.getStride(axis);
  if (op.getBefore(axis) == 0 && op.getAfter(axis) == 0 && width == 1)
    return emitIf(
        hasMain, [&] { emitItems(band, op.getMainBlock(), begin, end); },
        [&] { emitItems(band, general, begin, end); });

  Value first = max(begin, constant(op.getBefore(axis) * step));
  if (width > 1) {
    Value latest =
        evaluate(linearize(getItem(band, first), op.getShape()) + (width - 1));
    first = sub(add(first, width - 1), rem(latest, width));
  }
  first = select(hasMain, min(first, end), end);
  Value last = evaluate((getExtent(op, axis) - op.getAfter(axis)) * step);
  last = max(min(last, end), first);
  last = sub(last, rem(sub(last, first), width));

  // The two ends share one copy of their code.
  emitFor(constant(0), constant(2), 1, [&](Value side) {
    Value isFirst = equal(side, constant(0));
    Value from = select(isFirst, begin, last), to = select(isFirst, first, end);
    if (!band.rows) {
      emitItems(band, general, from, to);
    } else {
      emitFor(constant(0), band.rows, 1, [&](Value row) {
        Band one = band;
        one.outer[band.axis] = one.outer[band.axis] + row;
        emitItems(one, general, from, to);
      });
    }
    emitIf(isFirst, [&] { emitItems(band, op.getMainBlock(), first, last); });
  });
  setLoopHints(&*std::prev(getInsertionPoint()), /*isRare=*/true, {});
}

/// Whether a tile has many rows of a few vectors each, which `main` takes
/// whole.
static bool hasShortRows(ForallOp op, size_t axis) {
  constexpr int64_t kMinRows = 16;
  Extent length = op.getStride(axis - 1);
  return op.getBox() && !op.getGroup() && op.getLastEdgeAxis() < axis &&
         length.isConstant() && length <= kMaxShortRow &&
         op.getBox()->back() >= kMinRows * length;
}

/// Given constant bounds, LLVM takes such a row in straight code, and its rest
/// in the widest vectors that fit.
void LoopBuilder::emitShortRow(const Band &band, Value begin, Value end) {
  ForallOp op = band.op;
  int64_t length = op.getStride(band.rowAxis - 1);
  int64_t whole = length - (length % kWidestVector);
  emitIf(
      both(isInterior(op, band.outer),
           equal(sub(end, begin), constant(length))),
      [&] {
        for (auto [first, last] :
             {std::pair(int64_t{0}, whole), {whole, length}})
          if (first < last)
            emitItems(band, op.getMainBlock(), constant(first), constant(last));
      },
      [&] { emitItems(band, op.getGeneral().front(), begin, end); });
}

//===----------------------------------------------------------------------===//
// Boxes
//===----------------------------------------------------------------------===//

/// Takes all the rows of a group on `axis` if the range `fits` them, and if
/// they lie in the interior. Returns how many it has taken.
Value LoopBuilder::countRows(Band &band, size_t axis, Value fits) {
  band.axis = axis;
  band.rows = select(both(fits, isInterior(band.op, band.outer)),
                     constant(band.op.getGroup(axis)), constant(1));
  return band.rows;
}

void LoopBuilder::emitAxes(Band band, const Bounds &bounds) {
  ForallOp op = band.op;
  size_t axis = band.outer.size();
  Value begin = bounds.begin[axis], end = bounds.end[axis];
  if (axis == band.rowAxis)
    return emitRow(band, begin, end);
  if (axis + 1 < bounds.begin.size()) {
    int64_t rows = op.getGroup(axis);
    auto emitStep = [&](Value coordinate) {
      band.outer.emplace_back(coordinate);
      Value taken =
          rows > 1 ? countRows(band, axis, atMost(add(coordinate, rows), end))
                   : constant(1);
      emitAxes(band, bounds);
      return add(coordinate, taken);
    };
    if (rows > 1)
      return emitWhile(begin, end, emitStep);
    return emitFor(begin, end, 1, emitStep);
  }

  // The last bounds count through several rows, and may start or end within
  // one.
  size_t last = band.rowAxis - 1;
  Extent length = op.getStride(last);
  int64_t rows = op.getGroup(last);
  emitWhile(begin, end, [&](Value first) {
    Value row = div(first, length), start = mul(row, length);
    band.outer.append(
        delinearize(0, row, op.getShape().slice(axis, band.rowAxis - axis)));
    Value taken = rows > 1
                      ? countRows(band, last,
                                  both(equal(first, start),
                                       atMost(add(start, rows * length), end)))
                      : constant(1);
    Value from = sub(first, start), to = min(sub(end, start), constant(length));
    if (hasShortRows(op, band.rowAxis))
      emitShortRow(band, from, to);
    else
      emitRow(band, from, to);
    return mul(add(row, taken), length);
  });
}

void LoopBuilder::emitBox(ForallOp op, const Bounds &bounds) {
  size_t rowAxis = chooseRowAxis(
      op, [](Extent length) { return length.getUsual() >= kMinRowLength; });
  if (std::optional<ArrayRef<int64_t>> group = op.getGroup())
    rowAxis = group->back() > 1 ? group->size() - 1
                                : std::max(rowAxis, group->size() - 1);
  emitAxes({op, std::max(rowAxis, bounds.begin.size() - 1)}, bounds);
}

/// Takes some lanes through all the ticks, with the lanes innermost.
void LoopBuilder::emitLanes(ForallOp op) {
  if (op.getShape().size() == 1) {
    beginCarries(constant(0), kMaxPrivateCarryBytes);
    emitBox(op, {{tickBegin}, {tickEnd}});
    return endCarries(constant(0));
  }
  CarriedLanes carried = countCarriedLanes();
  Extent atOnce =
      kernel.getSchedule() == Schedule::Lanes ? Extent(kLanesAtOnce) : numLanes;
  emitFor(laneBegin, laneEnd, atOnce, [&](Value first) {
    Value last = min(add(first, atOnce), laneEnd);
    emitFor(mul(first, carried.each),
            min(mul(last, carried.each), constant(carried.all)), 1,
            [&](Value lane) { beginCarries(lane, /*maxPrivateBytes=*/-1); });
    emitBox(op, {{tickBegin, first}, {tickEnd, last}});
  });
}

/// Takes all the lanes of a segment through `count` ticks, with their carries
/// in registers. The loop has no tests, since the runtime keeps to the
/// interior.
void LoopBuilder::emitSideBySide(ForallOp op, Value segment, Value first,
                                 Value count) {
  SmallVector<Carries> carriesOf;
  for (int64_t lane = 0; lane < numLanes; ++lane) {
    beginSegment(segment, constant(lane), /*isPrivate=*/true);
    carriesOf.push_back(carries);
  }
  bool takesMain = op.getLastEdgeAxis() == 0;
  emitFor(constant(0), count, takesMain ? op.getGroup(0) : 1, [&](Value step) {
    for (auto [lane, own] : llvm::enumerate(carriesOf)) {
      Indices item = delinearize(0, int64_t(lane), op.getShape());
      item.front() = add(first, step);
      carries = own;
      emitItem(takesMain ? op.getMainBlock() : op.getGeneral().front(), item);
    }
  });
  for (auto [lane, own] : llvm::enumerate(carriesOf)) {
    carries = own;
    endSegment(segment, constant(int64_t(lane)));
  }
}

/// A launch's ticks are segments here. Few lanes leave the vectors to those.
void LoopBuilder::emitSegments(ForallOp op) {
  // The bound changes nothing, but shows that no segment skips its loop.
  Value count = max(kernel.getWarmsUp() ? stretch.warmUp : stretch.length,
                    constant(ForSyDeTickGrain));
  auto forEachLane = [&](function_ref<void(Value)> body) {
    emitFor(constant(0), constant(numLanes), 1, body);
  };
  emitFor(tickBegin, tickEnd, 1, [&](Value segment) {
    Value first = add(getSegmentStart(segment), sub(stretch.length, count));
    if (kernel.getSegments() > 1)
      return emitSideBySide(op, segment, first, count);
    openSegment = segment;
    forEachLane(
        [&](Value lane) { beginSegment(segment, lane, /*isPrivate=*/false); });
    Bounds bounds = {{first}, {add(first, count)}};
    if (op.getShape().size() > 1) {
      bounds.begin.push_back(constant(0));
      bounds.end.push_back(constant(numLanes));
    }
    emitBox(op, bounds);
  });
  if (kernel.getSegments() > 1)
    setLoopHints(&*std::prev(getInsertionPoint()), /*isRare=*/false,
                 LLVM::AccessGroupAttr::get(context));
  emitFor(tickBegin, tickEnd, 1, [&](Value segment) {
    forEachLane([&](Value lane) { settleSegment(segment, lane); });
  });
  setLoopHints(&*std::prev(getInsertionPoint()), /*isRare=*/true, {});
}

void LoopBuilder::emitForall(ForallOp op) {
  if (!op.isRoot())
    emitBox(op, getBounds(op));
  else if (kernel.getSegments())
    emitSegments(op);
  else if (kernel.getSchedule() == Schedule::Parallel)
    emitBox(op, {{getBegin()}, {getEnd()}});
  else
    emitLanes(op);
}

void LoopBuilder::emitChunks(ChunksOp op) {
  int64_t size = op.getSize();
  emitFor(div(getBegin(), size), div(add(getEnd(), size - 1), size), 1,
          [&](Value number) { emitChunk(op, number); });
}

//===----------------------------------------------------------------------===//
// Memory and threads
//===----------------------------------------------------------------------===//

Value LoopBuilder::allocate(int64_t bytes, int64_t alignment) {
  // Scalars end up in registers, however many there are.
  constexpr int64_t kMaxScalarBytes = 16;
  Value local = KernelBuilder::allocate(bytes, alignment);
  if (bytes <= kMaxScalarBytes)
    return local;
  if (stackBytes + bytes <= kMaxStackBytes)
    stackBytes += bytes;
  else
    memory.locals.push_back(local.getDefiningOp<LLVM::AllocaOp>());
  return local;
}

Value LoopBuilder::allocateShared(RefType type) {
  // A fold's loops are not marked, so its few totals may pass for locals.
  auto isMarked = [](ForallOp op) {
    return WalkResult(failure(op.hasTicks()));
  };
  if (!kernel.getRoot()->getRegion(0).walk(isMarked).wasInterrupted())
    return allocate(type.getBytes(), type.getAlignment());
  Value array = KernelBuilder::allocate(
      type.getBytes(), std::max(forsydeCpu.lineBytes, type.getAlignment()));
  memory.shared.push_back(array.getDefiningOp<LLVM::AllocaOp>());
  return array;
}

/// The thread that is waited for may need this very core.
void LoopBuilder::pause() {
  constexpr StringLiteral kName = "sched_yield";
  auto module = kernel->getParentOfType<ModuleOp>();
  auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(kName);
  if (!function) {
    auto top = OpBuilder::atBlockBegin(module.getBody());
    function = LLVM::LLVMFuncOp::create(
        top, getLoc(), kName, LLVM::LLVMFunctionType::get(getI32Type(), {}));
  }
  LLVM::CallOp::create(*this, function, ValueRange());
}

LargeMemory forsyde::buildLoops(KernelOp kernel, Block &entry, bool prefetch) {
  LoopBuilder builder(kernel, entry, prefetch);
  builder.build();
  LLVM::ReturnOp::create(builder, ValueRange());
  return builder.memory;
}
