//===- TreeLanes.cpp - One thread takes the whole tree of a row -----------===//
//
// The height of the tree of Folds.h follows from the row's length, so stages
// cannot spell it out for a dynamic row. A thread then goes through the leaves
// in order, and keeps the total of the open run on each level. A run that is
// complete becomes the next value of the level above, like a counter's carry.
//
//===----------------------------------------------------------------------===//

#include "FoldBuilder.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Enough for the largest token. Above a tree's top, each level has one value,
/// and only hands that on.
constexpr size_t kLevels = 8;

Value FoldBuilder::walkTree(Extent length, int64_t leaf, Element source,
                            Element target, bool inclusive) {
  // For each level, the open run and, in a scan, all before its next value.
  SmallVector<Value> totals, earlier;
  for (size_t level = 0; level < kLevels; ++level) {
    totals.push_back(item.allocate(output, 1));
    earlier.push_back(target ? item.allocate(output, 1) : Value());
  }
  auto takeLeaf = [&](const Index &number, int64_t size) {
    Index first = number * size, count = item.min(size, Index(length) - first);
    auto read = [&](const Index &step) { return source(first + step); };
    if (target)
      scanRun({count, read,
               [&](const Index &step) { return target(first + step); }, number,
               [&] { return earlier.front(); }, inclusive});
    return foldRun(count, read);
  };
  auto add = [&](Value total, const Index &position, Value value) {
    item.ifLess(
        0, position, [&] { accumulate(total, value); },
        [&] { item.copy(value, total); });
  };

  Extent leaves = ceilDiv(length, leaf);
  std::function<void(size_t, const Index &, const Index &, Value)> carry =
      [&](size_t level, const Index &position, const Index &left, Value value) {
        IndexBuilder::Division run = item.divide(position, kRun);
        add(totals[level], run.remainder, value);
        auto goUp = [&] {
          if (level + 1 < kLevels)
            carry(level + 1, run.quotient, left, totals[level]);
        };
        auto stay = [&] {
          if (!target)
            return;
          add(earlier[level], position, value);
          for (Value below : ArrayRef(earlier).take_front(level))
            item.copy(earlier[level], below);
        };
        item.ifLess(item.min(Index(kRun - 1) - run.remainder, left), 1, goUp,
                    stay);
      };
  item.ifLess(
      kRun, length,
      [&] {
        item.forRange(0, leaves, [&](const Index &number) {
          carry(0, number, Index(leaves - 1) - number, takeLeaf(number, leaf));
        });
      },
      // A row that is no longer than a run is the top level itself.
      [&] { item.copy(takeLeaf(0, kRun), totals.back()); });
  return totals.back();
}
