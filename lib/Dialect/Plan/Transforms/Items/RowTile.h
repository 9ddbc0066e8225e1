//===- RowTile.h - Where a tile of a reduce or a scan lies ------*- C++ -*-===//
//
// A tile is the same run of some neighbouring rows. Those follow each other in
// memory or, as the columns of a matrix do, lie side by side. Either way,
// neighbouring threads get the elements that are neighbours in memory.
//
//   inner = 1:  a a a a b b b b c c c c      inner = 5:  a b c . .
//                                                        a b c . .
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_ROWTILE_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_ROWTILE_H

#include "FoldBuilder.h"

namespace forsyde::plan {

/// Rows are numbered within the tile, and elements within its run.
class RowTile : public FoldBuilder {
public:
  template <typename Op>
  RowTile(ItemBuilder &item, Op op, const Site &site)
      : FoldBuilder(item, op, site), rows(Rows::get(op)), size(op.getRun()),
        leaf(op.getLeaf() ? op.getLeaf() : size / kTileLeaves),
        batch(op.getBatch()), tilesPerRow(ceilDiv(rows.length, size)) {
    findPlace();
  }

protected:
  /// Shared memory with `pitch` elements for each row.
  struct Array {
    Value memory;
    int64_t pitch = 0;
  };

  /// Calls `body` for each size that a tile may have, with its count of
  /// elements in a row. The loops below can only be built there.
  void withCount(llvm::function_ref<void(const Index &)> body);
  /// A loop over `count` places in each row, which the threads share.
  void spread(const Index &count, bool unroll,
              llvm::function_ref<void(const Index &row, const Index &at)> body);
  void forRows(IndexBuilder::LoopBody body);

  /// The place of an element in the input, and in a scan's result.
  Point locate(const Index &row, const Index &at);
  /// The place of a row's run in a signal with an element for each run.
  Point locateTotal(const Index &row);

  /// Room for `count` elements of each row. If it `isSkewed`, the rows start in
  /// different banks.
  Array share(int64_t count, bool isSkewed = false);
  ViewOp view(const Array &array, const Index &row, const Index &at);

  Rows rows;
  /// The attributes `run`, `leaf` and `batch`.
  int64_t size, leaf, batch;
  Extent tilesPerRow;
  /// The tile's number along its rows, and the first row's other coordinates.
  Index number, firstOuter, firstInner;

private:
  void findPlace();
  Point getPoint(Extent length, const Index &row, const Index &at);

  Index batchNumber;
  /// The rows of the tile whose code is being built.
  int64_t width = 1;
};

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_ROWTILE_H
