//===- RowTile.cpp - Where a tile of a reduce or a scan lies --------------===//

#include "RowTile.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

void RowTile::findPlace() {
  // Leaves are straight-line code, so that they stay in registers. A CPU needs
  // that of whole runs to take columns in vectors.
  maxUnrolledSteps = rows.inner > 1 ? kRun : kLeafBytes;
  auto [rest, strip] = item.divide(lane, ceilDiv(rows.inner, batch));
  auto [outer, along] = item.divide(rest, tilesPerRow);
  number = along;
  batchNumber = rows.inner == 1 ? outer : strip;
  firstOuter = outer * (rows.inner == 1 ? batch : 1);
  firstInner = strip * batch;
}

void RowTile::withCount(function_ref<void(const Index &)> body) {
  // Of the parts of `total`, only the last may be short.
  auto split = [&](const Index &which, Extent total, int64_t part,
                   function_ref<void(const Index &)> inner) {
    Extent whole = total / part;
    auto build = [&](const Index &count, int64_t howMany) {
      llvm::SaveAndRestore share(item.frequency,
                                 item.frequency * double(howMany) /
                                     double(ceilDiv(total, part).getUsual()));
      inner(count);
    };
    if (total.isMultipleOf(part))
      return build(part, whole.getUsual());
    item.ifLess(
        which, whole, [&] { build(part, whole.getUsual()); },
        [&] {
          build(item.divide(total, part).remainder,
                total.getUsual() % part != 0);
        });
  };
  split(batchNumber, rows.inner == 1 ? rows.getOuter() : rows.inner, batch,
        [&](const Index &count) {
          width = count.getConstant();
          split(number, rows.length, size, body);
        });
}

void RowTile::spread(const Index &places, bool unroll,
                     function_ref<void(const Index &, const Index &)> body) {
  int64_t count = places.getRange().high;
  auto visit = [&](const Index &row, const Index &at) {
    item.ifLess(at, places, [&] { body(row, at); });
  };
  if (width == 1 || count == 1)
    return item.spread({width * count}, unroll, [&](ArrayRef<Index> at) {
      visit(width == 1 ? 0 : at[0], count == 1 ? 0 : at[0]);
    });
  if (rows.inner == 1)
    return item.spread({width, count}, unroll,
                       [&](ArrayRef<Index> at) { visit(at[0], at[1]); });
  item.spread({count, width}, unroll,
              [&](ArrayRef<Index> at) { visit(at[1], at[0]); });
}

void RowTile::forRows(IndexBuilder::LoopBody body) {
  spread(1, /*unroll=*/false,
         [&](const Index &row, const Index &) { body(row); });
}

/// Several rows, or dynamic ones, keep their axes, so that a fused map need not
/// find them again.
Point RowTile::getPoint(Extent length, const Index &row, const Index &at) {
  Extent outer = rows.getOuter();
  if (rows.inner > 1)
    return {{outer, length, rows.inner}, {firstOuter, at, firstInner + row}};
  if (batch > 1 || !length.isConstant())
    return {{outer, length}, {firstOuter + row, at}};
  return {outer * length, firstOuter * length + at};
}

Point RowTile::locate(const Index &row, const Index &at) {
  return getPoint(rows.length, row, number * size + at);
}

Point RowTile::locateTotal(const Index &row) {
  return batch == 1 ? site.lane : getPoint(tilesPerRow, row, number);
}

RowTile::Array RowTile::share(int64_t count, bool isSkewed) {
  if (isSkewed && batch > 1 && rows.inner == 1)
    count |= 1;
  return {item.share(output, batch * count), count};
}

ViewOp RowTile::view(const Array &array, const Index &row, const Index &at) {
  return item.view(array.memory,
                   rows.inner == 1 ? row * array.pitch + at : at * batch + row,
                   {}, 1);
}
