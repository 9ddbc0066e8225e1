//===- ScatterTile.h - A tile of a scatter ----------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SCATTERTILE_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SCATTERTILE_H

#include "FoldBuilder.h"
#include "Sorter.h"

namespace forsyde::plan {

/// Builds one lane of a scatter with a workgroup, in one of five ways.
class ScatterTile : FoldBuilder {
public:
  ScatterTile(ItemBuilder &item, ScatterOp op, const Site &site);

  // In ExactScatters.cpp.
  void updateDirectly(Update kind);
  void updateOwnBins(Update kind);
  // In OrderedScatters.cpp.
  void takeRuns();
  void sortByOwner();
  void followOrder();

private:
  /// Gets a value, its bin and the numbers of its thread's turn and of itself
  /// within that turn.
  using Visitor = llvm::function_ref<void(Value value, const Index &bin,
                                          const Index &turn, int64_t step)>;

  Value getResult(size_t number, const Index &index) {
    Value signal = op.getResult(number);
    return item.getResult(signal, Span::get(signal, index), /*filled=*/false);
  }

  Value readOperand(const Index &position);
  void forValues(int64_t perTurn, Visitor visit);
  int64_t countCopies();
  Index loadKey(const Index &position, Value exists);
  void clearMarks();
  void takeLists(Sorter &sorter, int64_t values,
                 llvm::function_ref<Index(const Index &place)> getPosition);

  ScatterOp op;
  Extent count, run, bins;
  /// The bins of a part.
  Extent span;
  /// The tile's first run, its part and its first bin.
  Index firstRun, part, firstBin;
};

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SCATTERTILE_H
