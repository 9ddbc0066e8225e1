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
  /// `total = f(total, value)`.
  void accumulate(Value total, Value value);
  /// A private copy of one element.
  Value startFrom(Value element);
  Value foldRun(const Index &count, Element source);
  /// The source may be the target.
  void scanRun(const Scan &scan);
  /// Whether the function is short enough to stand in the code many times.
  bool isShort() const;

  ItemBuilder &item;
  Stage fold;
  const Site &site;
  Index lane;
  Value output;

private:
  struct Run {
    Index start, count;
  };
  /// The lane's run, in rows of `length` that are cut into runs of `size`.
  Run getRun(int64_t length, int64_t size);
  void forLaterSteps(const Index &count, IndexBuilder::LoopBody body);
};

/// Builds one lane of a fold with a workgroup.
void buildTile(ItemBuilder &item, Stage fold, const Site &site);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_FOLDBUILDER_H
