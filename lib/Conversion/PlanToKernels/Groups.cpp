//===- Groups.cpp - The groups of a parallel root on a GPU ----------------===//
//
// The interior is cut into *bands*: as many rows as a group has. Each band is
// cut into groups whose first item is aligned, and a thread takes one. The
// band's threads share the items beside the groups (+), and all threads
// share those outside the bands (.), one by one. So edges hold no warp up for
// long, and accesses to buffers that are not aligned still coalesce.
//
//     . . . . . . . . . . . .
//     + + 0 0 0 0 1 1 1 1 + +
//     + + 0 0 0 0 1 1 1 1 + +
//     + + 2 2 2 2 3 3 3 3 + +
//     + + 2 2 2 2 3 3 3 3 + +
//     . . . . . . . . . . . .
//
// Where the whole block is one row, each group is a band by itself.
//
//===----------------------------------------------------------------------===//

#include "ThreadBuilder.h"
#include "mlir/IR/Matchers.h"

#include "forsyde/Runtime/Machine.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Numbers the bands of a block, as if the ticks had no margins.
class ThreadBuilder::Bands {
public:
  Bands(ThreadBuilder &b, ForallOp op);

  /// The first item of a band.
  Value getStart(Value band);
  /// That item's coordinates on the axes before the rows.
  Indices getCorner(Value band);
  /// The number of bands that start before an item.
  Value countBefore(Value item, size_t axis = 0);
  /// The number of bands before the item that is the `gap`th outside all bands.
  Value countSkipped(Value gap, size_t axis = 0);

  /// The items of a tick that lie outside all bands.
  Extent getGaps() const { return axes[0].length - (axes[0].bands * size); }
  /// Whether there are any bands, and groups in them.
  Value exist();

  /// The items of a band, and of each of its `rows`.
  Extent size, length;
  int64_t rows, width;
  /// The margins of a row, a bound on its first aligned column, and its groups.
  Extent left, right, latest, groups;
  /// Rows start at multiples of this.
  int64_t grain;

private:
  /// One of the axes before the rows. Its interior has `count` steps of
  /// `length` items and `bands` bands each, after `lead` items. Only the first
  /// has no end.
  struct Axis {
    Extent lead, length, count, bands;
  };

  ThreadBuilder &b;
  ForallOp op;
  SmallVector<Axis> axes;
};

ThreadBuilder::Bands::Bands(ThreadBuilder &b, ForallOp op) : b(b), op(op) {
  size_t row = op.getGroup()->size() - 1;
  axes = {{0, op.getGroup(0) * (row == 0 ? Extent(1) : op.getStride(0)), 0, 1}};
  for (size_t axis = 1; axis < row; ++axis) {
    Extent interior =
        op.getShape()[axis] - op.getBefore(axis) - op.getAfter(axis);
    Extent count = interior / op.getGroup(axis);

    for (Axis &outer : axes)
      outer.bands *= count;
    axes.push_back({op.getBefore(axis) * op.getStride(axis),
                    op.getGroup(axis) * op.getStride(axis), count, 1});
  }
  size = axes.back().length;
  width = op.getGroup(row);
  rows = op.getGroupSize() / width;
  length = size / rows;
  left = row == 0 ? Extent() : op.getBefore(row) * op.getStride(row);
  right = row == 0 ? Extent() : op.getAfter(row) * op.getStride(row);
  // The rows of a group have fixed phases, so dynamic ones have to be aligned.
  grain = rows > 1 && !length.isConstant()
              ? width
              : std::gcd(length.getDivisor(), width);
  latest = (ceilDiv(left, grain) * grain) + width - grain;
  groups = (length - right - latest) / width;
}

Value ThreadBuilder::Bands::exist() {
  Value all =
      b.both(b.atMost(b.constant(right + latest + width), b.constant(length)),
             b.equal(b.rem(b.constant(length),
                           Extent(length.isMultipleOf(grain) ? 1 : grain)),
                     b.constant(0)));
  for (size_t axis = 1; axis < axes.size(); ++axis)
    all =
        b.both(all, b.atMost(b.constant(op.getBefore(axis) + op.getAfter(axis) +
                                        op.getGroup(axis)),
                             b.constant(op.getShape()[axis])));
  return all;
}

Value ThreadBuilder::Bands::getStart(Value band) {
  Value start = b.constant(0);
  for (const Axis &axis : axes) {
    auto [step, rest] = b.split(band, axis.bands);
    start = b.add(b.add(start, b.mul(step, axis.length)), axis.lead);
    band = rest;
  }
  return start;
}

Indices ThreadBuilder::Bands::getCorner(Value band) {
  Indices corner;
  for (auto [number, axis] : llvm::enumerate(axes)) {
    auto [step, rest] = b.split(band, axis.bands);
    corner.push_back(Index(step) * op.getGroup(number) +
                     (number > 0 ? op.getBefore(number) : 0));
    band = rest;
  }
  return corner;
}

Value ThreadBuilder::Bands::countBefore(Value item, size_t number) {
  const Axis &axis = axes[number];
  Value inside = item;
  if (number > 0)
    inside = b.min(b.max(b.add(item, -axis.lead), b.constant(0)),
                   b.constant(axis.count * axis.length));
  if (number + 1 == axes.size())
    return b.split(b.add(inside, axis.length - 1), axis.length).first;
  auto [step, rest] = b.split(inside, axis.length);
  return b.add(b.mul(step, axis.bands), countBefore(rest, number + 1));
}

Value ThreadBuilder::Bands::countSkipped(Value gap, size_t number) {
  const Axis &axis = axes[number];
  Value inside = b.add(gap, -axis.lead);
  Value count =
      b.constant(number > 0 ? axis.count * axis.bands : Extent(kMaxIndex));
  if (Extent gaps = axis.length - (axis.bands * size); gaps != 0)
    count = b.min(count, b.add(b.mul(b.div(inside, gaps), axis.bands),
                               countSkipped(b.rem(inside, gaps), number + 1)));
  return b.select(b.less(inside, b.constant(0)), b.constant(0), count);
}

/// Renumbers the threads of a stencil that reaches into other planes, so that
/// neighbouring warps take the same rows of neighbouring planes. A workgroup
/// then finds most of those in its own cache. For two planes of three warps:
///
///     0 1 2 | 3 4 5   become   0 2 4 | 1 3 5
Value ThreadBuilder::stackPlanes(ForallOp op, Value number) {
  constexpr int64_t kPlanes = 4;
  size_t row = op.getGroup()->size() - 1;
  if (row < 3 || !isConstant(op.getShape()) ||
      op.getBefore(row - 2) + op.getAfter(row - 2) == 0)
    return number;
  int64_t rows =
      op.getShape()[row - 1] - op.getBefore(row - 1) - op.getAfter(row - 1);
  int64_t size = forsydeGpu.warpSize;
  int64_t warps = (rows / op.getGroup(row - 1)) *
                  (op.getStride(row - 1) / op.getGroup(row)) / size;
  if (warps < 2)
    return number;
  int64_t stack = kPlanes * warps * size;
  Value within = rem(number, stack), first = sub(number, within);
  Value warp = div(within, size);
  Value moved = add(mul(rem(warp, kPlanes), warps), div(warp, kPlanes));
  // The grid may end within its last stack, which then stays as it is.
  return select(atMost(add(first, stack), countThreads()),
                add(add(first, mul(moved, size)), rem(number, size)), number);
}

/// Shares out `count` items one by one, among all threads. `getItem` gets them
/// counted from the launch's first.
void ThreadBuilder::emitRest(ForallOp op, Value number, Value count,
                             function_ref<Value(Value)> getItem) {
  Value begin = getBegin(), threads = countThreads();
  emitWhile(number, count, [&](Value index) {
    emitItem(op.getGeneral().front(),
             delinearize(0, getItem(add(begin, index)), op.getShape()));
    return add(index, threads);
  });
}

void ThreadBuilder::emitGroups(ForallOp op) {
  Bands bands(*this, op);
  Value number = stackPlanes(op, getThreadNumber()), exist = bands.exist();
  auto emitSingles = [&] {
    emitRest(op, number, sub(getEnd(), getBegin()),
             [](Value item) { return item; });
  };
  if (matchPattern(exist, m_Zero()))
    return emitSingles();
  emitIf(exist, [&] { emitBands(op, bands, number); }, emitSingles);
}

void ThreadBuilder::emitBands(ForallOp op, Bands &bands, Value number) {
  size_t row = op.getGroup()->size() - 1;
  int64_t width = bands.width, rows = bands.rows, grain = bands.grain;
  Extent length = bands.length, left = bands.left, latest = bands.latest,
         groups = bands.groups;
  auto getFirstColumn = [&](Value start) {
    Value last = add(start, left + width - 1);
    return grain == width ? constant(latest)
                          : sub(sub(last, rem(last, width)), start);
  };
  auto emitAt = [&](Block &block, Value item) {
    emitItem(block, delinearize(0, item, op.getShape()));
  };
  Value begin = getBegin(), end = getEnd();

  // The bands that lie wholly in the launch and in the interior's ticks, and
  // whose last vectors lie in their buffers.
  Value reserve =
      max(constant(op.getAfter(0) * numLanes),
          constant(op.getSlack() - ((rows - 1) * length) - bands.right));
  Value low = max(begin, constant(op.getBefore(0) * numLanes));
  Value high = min(end, sub(mul(ticks, numLanes), reserve));
  Value firstBand = bands.countBefore(low);
  Value aligned = isAligned(op, Indices(op.getShape().size()));

  // Threads are counted as if edges had groups too, so that warps stay aligned.
  Extent slots = length / width;
  Value band =
      add(row == 0 ? div(begin, width) : firstBand, div(number, slots));
  Value slot = rem(number, slots), start = bands.getStart(band);
  Value group =
      sub(slot, min(constant(latest / width), constant(slots - groups)));
  Value hasBand = both(
      aligned, both(atMost(low, start), atMost(add(start, bands.size), high)));
  Value hasGroup = both(
      hasBand, both(atMost(constant(0), group), less(group, constant(groups))));
  auto emitGroup = [&] {
    if (rows > 1 && grain != width) {
      // Only the threads that pass the guard may take part in the exchange.
      if (guard)
        hasGroup =
            both(hasGroup, hasItems(min(div(start, numLanes), add(ticks, -1))));
      Value inWarp = rem(thread, forsydeGpu.warpSize);
      neighbours = {vote(constant(getI32Type(), -1), hasGroup),
                    both(less(constant(0), inWarp), less(constant(0), group)),
                    both(less(inWarp, constant(forsydeGpu.warpSize - 1)),
                         less(group, constant(groups - 1)))};
    }
    emitIf(hasGroup, [&] {
      if (rows == 1)
        return emitAt(op.getMainBlock(), add(add(start, getFirstColumn(start)),
                                             mul(group, width)));
      // Given so, the coordinates show LLVM whether they are even or odd.
      Indices item = bands.getCorner(band);
      item.append(delinearize(getFirstColumn(start), Index(group) * width,
                              op.getShape().drop_front(row)));
      emitItem(op.getMainBlock(), item);
    });
    neighbours.reset();
  };
  // What the edges need would hold registers that a group of several rows
  // lacks. A single row is so short that the test for edges would hold up its
  // loads.
  if (rows == 1)
    emitGroup();

  if (Extent beside = length - (groups * width); beside != 0)
    emitFor(slot, select(hasBand, constant(rows * beside), constant(0)), slots,
            [&](Value index) {
              Value column = rem(index, beside);
              column = select(less(column, getFirstColumn(start)), column,
                              add(column, groups * width));
              emitAt(op.getGeneral().front(),
                     add(add(start, mul(div(index, beside), length)), column));
            });

  // A single row leaves items only at its ends, so few threads need look.
  Value hasRest = constant(getI1Type(), 1);
  if (row == 0)
    hasRest = select(
        aligned,
        less(number, add(reserve, (op.getBefore(0) * numLanes) + (2 * width))),
        hasRest);
  // Elsewhere, counting them exactly would cost every thread dynamic divisions.
  else if (!numLanes.isConstant())
    hasRest = select(
        aligned,
        less(number, add(add(reserve, mul(add(sub(tickEnd, tickBegin), 1),
                                          bands.getGaps())),
                         (op.getBefore(0) * numLanes) + (2 * bands.size))),
        hasRest);
  emitIf(hasRest, [&] {
    Value endBand =
        bands.countBefore(max(add(high, 1 - bands.size), constant(0)));
    Value count =
        select(aligned, max(sub(endBand, firstBand), constant(0)), constant(0));
    emitRest(op, number, sub(sub(end, begin), mul(count, bands.size)),
             [&](Value item) {
               Value skipped =
                   bands.countSkipped(sub(item, mul(firstBand, bands.size)));
               return select(less(item, bands.getStart(firstBand)), item,
                             add(item, mul(min(sub(skipped, firstBand), count),
                                           bands.size)));
             });
  });
  if (rows > 1)
    emitGroup();
}
