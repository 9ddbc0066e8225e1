//===- FoldBuilder.h - What the code of all folds shares --------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_FOLDBUILDER_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_FOLDBUILDER_H

#include "../Folds.h"
#include "ItemBuilder.h"

namespace forsyde::plan {

/// Builds one lane of a fold, on one thread.
class FoldBuilder {
public:
  using Value = mlir::Value;

  FoldBuilder(ItemBuilder &item, Stage fold, const Site &site)
      : item(item), fold(fold), site(site), lane(site.lane.getNumber()),
        output(fold->getResult(0)) {}

  Refs build(ReduceOp op);
  Refs build(ScanOp op);
  Refs build(ScatterOp op);
  Refs build(MergeOp op);

protected:
  /// Gives one element of a run.
  using Element = llvm::function_ref<Value(const Index &step)>;

  /// A run to scan, and what lies before it in its row.
  struct Scan {
    Index count;
    Element source, target;
    /// Zero just for the row's first run, which has nothing `before` it.
    Index position;
    llvm::function_ref<Value()> before;
    /// Whether a result takes in its own element.
    bool inclusive;
  };

  Value read(Value signal, const Index &number) {
    return item.read(signal, Span::get(signal, number, 1, site.back));
  }
  Value read(Value signal, const Point &point) {
    return item.read(signal, {site.back, point, 1});
  }
  /// `total = f(total, value)`.
  void accumulate(Value total, Value value);
  /// The same for a total that holds a value only if it is marked as `used`.
  void accumulate(Value total, Value used, Value value);
  /// A private copy of one element.
  Value startFrom(Value element);
  Value foldRun(const Index &count, Element source);
  /// The source may be the target. Returns the total after the run.
  Value scanRun(const Scan &scan);
  /// Whether the function is short enough to stand in the code many times.
  bool isShort() const;

  ItemBuilder &item;
  Stage fold;
  const Site &site;
  Index lane;
  Value output;
  /// Runs of up to this length become straight-line code.
  int64_t maxUnrolledSteps = 0;

private:
  struct Run {
    Index start, count;
  };
  /// The lane's run, in rows of `length` that are cut into runs of `size`.
  Run getRun(Extent length, Extent size);
  /// The same among any rows, with the place of each of its elements.
  struct Places : Run {
    std::function<Point(const Index &step)> locate;
  };
  Places locateRun(const Rows &rows, Extent size);
  /// Folds a dynamic row by its tree, and scans it too if there is a `target`.
  /// In TreeLanes.cpp.
  Value walkTree(Extent length, int64_t leaf, Element source,
                 Element target = nullptr, bool inclusive = false);
  void forLaterSteps(const Index &count, IndexBuilder::LoopBody body);
};

// Each of these builds one lane of a fold with a workgroup.
void buildTreeTile(ItemBuilder &item, Stage fold, const Site &site);
void buildOrderedTile(ItemBuilder &item, Stage fold, const Site &site);
void buildScatterTile(ItemBuilder &item, ScatterOp op, const Site &site);
void buildSortTile(ItemBuilder &item, SortOp op, const Site &site);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_FOLDBUILDER_H
