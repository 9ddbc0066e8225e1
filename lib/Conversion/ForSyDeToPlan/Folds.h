//===- Folds.h - What the nodes of folds share ------------------*- C++ -*-===//
//
// An associative reduceSY or prefixSY works on a tree. Its lowest level is the
// row, and each value of a higher level is the left fold of a run of the level
// below. The runs depend on sizes alone, so the bits are the same whichever
// nodes compute them, on any target. docs/numbers.md states the grouping.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_FOLDS_H
#define FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_FOLDS_H

#include "ItemBuilder.h"
#include "Nodes.h"

namespace forsyde::planner {

/// The length of a run on all levels but the lowest, whose runs are *groups*.
constexpr int64_t kRun = 32;
/// The groups in a tile, which is a subtree that one team takes.
constexpr int64_t kTileGroups = kRun * kRun;

/// Rows of `length` elements, each cut into runs, of which the last may be
/// short. A lane takes one run.
struct Runs {
  int64_t length, size;

  int64_t getPerRow() const { return llvm::divideCeilSigned(length, size); }
  bool isRagged() const { return length % size != 0; }

  struct Run {
    Index start, count;
  };
  Run get(ItemBuilder &item, const Index &lane) const {
    if (!isRagged())
      return {lane * size, size};
    auto [row, run] = item.divide(lane, getPerRow());
    return {row * length + run * size,
            item.min(size, Index(length) - run * size)};
  }
};

/// A node each of whose lanes applies a fold's function `steps` times.
class FoldNode : public Node {
protected:
  /// Gives one element of a run.
  using Element = llvm::function_ref<mlir::Value(const Index &step)>;

  /// A run to scan, and what lies before it in its row.
  struct Scan {
    Index count;
    Element source, target;
    /// Zero just for the row's first run, which has no `before`.
    Index position;
    llvm::function_ref<mlir::Value()> before;
    /// Whether a result takes in its own element.
    bool inclusive;
  };

  FoldNode(const Fold &fold, int64_t numLanes, int64_t steps);

  /// `total = f(total, value)`.
  void accumulate(ItemBuilder &item, mlir::Value total, mlir::Value value);
  /// A private copy of one element.
  mlir::Value startFrom(ItemBuilder &item, mlir::Value element);
  mlir::Value foldRun(ItemBuilder &item, const Index &count, Element source);
  /// The source may be the target.
  void scanRun(ItemBuilder &item, const Scan &scan);
  Refs finish(ItemBuilder &item, const Site &site, mlir::Value total);
  /// Whether the function is short enough to stand in the code many times.
  bool isShort() const;

private:
  void forLaterSteps(ItemBuilder &item, const Index &count,
                     IndexBuilder::LoopBody body);

  mlir::Region &region;
};

/// Rows whose lowest level has runs of `group` elements.
struct Tree {
  Signal &rows;
  int64_t length, group;

  Runs getTiles() const { return {length, group * kTileGroups}; }
  /// Whether it keeps a team busy, and fits its memory.
  bool suitsTiles(bool isPrefix) const;
};

/// The total of each tile.
Signal &appendTileTotals(Graph &graph, const Fold &fold, const Tree &tree);
/// The whole prefix, in one pass.
Signal &appendTilePrefix(Graph &graph, const Fold &fold, const Tree &tree);
/// A scatter whose function is `kind`.
Signal &appendUpdates(Graph &graph, const Fold &fold, plan::Update kind,
                      Signal &base, Signal &indices, Signal &values);

} // namespace forsyde::planner

#endif // FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_FOLDS_H
