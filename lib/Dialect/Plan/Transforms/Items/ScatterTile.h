//===- ScatterTile.h - A tile of a scatter ----------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SCATTERTILE_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SCATTERTILE_H

#include "FoldBuilder.h"

namespace forsyde::plan {

/// Builds one lane of a scatter with a workgroup, in one of four ways.
class ScatterTile : FoldBuilder {
public:
  ScatterTile(ItemBuilder &item, ScatterOp op, const Site &site);

  // In ExactScatters.cpp.
  void updateDirectly(Update kind);
  void updateOwnBins(Update kind);
  // In OrderedScatters.cpp.
  void takeRuns();
  void sortByOwner();

private:
  /// Gets a value, its bin and the numbers of its thread's turn and of itself
  /// within that turn.
  using Visitor = llvm::function_ref<void(Value value, const Index &bin,
                                          const Index &turn, int64_t step)>;

  void spread(int64_t count, IndexBuilder::LoopBody body, bool unroll = false) {
    item.spread(count, unroll, [&](llvm::ArrayRef<Index> at) { body(at[0]); });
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

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SCATTERTILE_H
