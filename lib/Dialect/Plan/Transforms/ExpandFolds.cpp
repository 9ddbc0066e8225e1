//===- ExpandFolds.cpp - Associative folds become trees of stages ---------===//

#include "Folds.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Machine.h"
#include "mlir/IR/IRMapping.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_EXPANDFOLDS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// A lane of a scatter has this many values, or `kValuesPerBin` for each bin if
/// that is more. The latter bounds the memory for the lanes' own bins. Both are
/// part of the grouping that docs/numbers.md states.
constexpr int64_t kScatterRun = 1024;
constexpr int64_t kValuesPerBin = 4;
constexpr int64_t kUpdatesPerThread = 16;

/// Leaves of two would spend a third of a tile's memory on their totals. Beyond
/// the size of a scalar, a tile has no room for leaves at all.
static int64_t getLeaf(Value rows) {
  int64_t bytes = getBytes(rows, 1);
  return bytes > 8 ? 1 : std::max<int64_t>(kLeafBytes / bytes, 4);
}

namespace {
/// Rows whose lowest level has runs of `leaf` elements.
struct Tree {
  /// The length of the lowest runs, unless each is a single element.
  int64_t getLowestRun() const { return leaf > 1 ? leaf : kRun; }
  int64_t getTile() const { return leaf * kTileLeaves; }

  Value rows;
  int64_t length, leaf;
};

/// Builds the stages that replace one fold, each with a copy of its region.
class Expander {
public:
  Expander(Stage fold, const ExpandFoldsOptions &options)
      : fold(fold), options(options), b(fold.getLoc(), fold) {}

  Value addTotals(const Tree &tree);
  Value addPrefix(const Tree &tree);
  Value addScatter(ScatterOp op, bool isExact);

private:
  template <typename Op, typename... Arguments>
  Op create(TypeRange results, Arguments &&...arguments) {
    Op op = Op::create(b, results, fold.getId(),
                       std::forward<Arguments>(arguments)...);
    inheritPlacement(op, fold);
    IRMapping mapping;
    for (Region &region : op->getRegions())
      fold->getRegion(0).cloneInto(&region, mapping);
    return op;
  }
  bool suitsTiles(const Tree &tree, int64_t copies);
  Tree addLevel(const Tree &tree, int64_t run, int64_t workgroup = 0);
  Value addScan(const Tree &tree, bool exclusive);

  Stage fold;
  const ExpandFoldsOptions &options;
  ImplicitLocOpBuilder b;
};
} // namespace

/// Whether a row keeps a workgroup busy, and `copies` of a tile's leaves fit
/// its memory beside the smaller levels.
bool Expander::suitsTiles(const Tree &tree, int64_t copies) {
  return tree.length >= options.workgroup * tree.leaf &&
         getBytes(tree.rows, copies * kTileLeaves) * 6 <=
             forsydeGpu.sharedBytes * 5 &&
         !Tuning(fold).asksFor("global");
}

/// Folds each run, and returns the tree above.
Tree Expander::addLevel(const Tree &tree, int64_t run, int64_t workgroup) {
  int64_t runs = llvm::divideCeilSigned(tree.length, run);
  auto op = create<ReduceOp>(
      getTypeOfSize(tree.rows, getSize(tree.rows) / tree.length * runs),
      tree.rows, tree.length, run, /*associative=*/false, workgroup);
  return {op.getResult(0), runs, 1};
}

Value Expander::addTotals(const Tree &tree) {
  if (tree.length <= kRun)
    return addLevel(tree, tree.length).rows;
  Tree above = suitsTiles(tree, 1)
                   ? addLevel(tree, tree.getTile(),
                              Tuning(fold).getWorkgroup(options.workgroup))
                   : addLevel(tree, tree.getLowestRun());
  return above.length == 1 ? above.rows : addTotals(above);
}

/// Goes up the tree and down again, with a stage for each step.
Value Expander::addScan(const Tree &tree, bool exclusive) {
  int64_t run = tree.length;
  Value earlier;
  if (tree.length > kRun) {
    run = tree.getLowestRun();
    earlier = addScan(addLevel(tree, run), /*exclusive=*/true);
  }
  return create<ScanOp>(tree.rows.getType(), tree.rows, earlier, tree.length,
                        run, /*associative=*/false, /*workgroup=*/0, exclusive)
      .getResult(0);
}

Value Expander::addPrefix(const Tree &tree) {
  if (!suitsTiles(tree, 2))
    return addScan(tree, /*exclusive=*/false);
  SmallVector<Type> types = {tree.rows.getType()};
  Value zeros;
  Slots slots(tree.rows, llvm::divideCeilSigned(tree.length, tree.getTile()));
  if (slots.perRow != 0) {
    auto type = SignalType::get(getSize(tree.rows) / tree.length *
                                    slots.perRow * slots.words,
                                b.getI64Type());
    types.push_back(type);
    zeros = create<ExtractOp>(
        type, create<SplatOp>(type, getTokenAttr(type)).getOutput());
  }
  return create<ScanOp>(types, tree.rows, zeros, tree.length, tree.getTile(),
                        /*associative=*/false,
                        Tuning(fold).getWorkgroup(options.scanWorkgroup))
      .getResult(0);
}

/// Returns null for a scatter that one lane had better do.
Value Expander::addScatter(ScatterOp op, bool isExact) {
  Value base = op.getBase(), indices = op.getIndices(), values = op.getValues();
  int64_t bins = getSize(base), count = getSize(values);
  if (isExact && bins > kMaxPrivateBins && count > kScatterRun)
    return create<ScatterOp>(
               base.getType(), indices, values,
               create<ExtractOp>(base.getType(), base).getOutput(),
               kUpdatesPerThread * options.workgroup, /*associative=*/false,
               Tuning(fold).getWorkgroup(options.workgroup))
        .getResult(0);

  int64_t run = std::max(kScatterRun, kValuesPerBin * bins);
  if (!op.getAssociative() || count <= run)
    return {};
  int64_t size = llvm::divideCeilSigned(count, run) * bins;
  auto parts =
      create<ScatterOp>(TypeRange{getTypeOfSize(base, size),
                                  SignalType::get(size, b.getI8Type())},
                        indices, values, Value(), run);
  return create<MergeOp>(base.getType(), base, parts.getResult(0),
                         parts.getResult(1))
      .getResult(0);
}

namespace {
struct ExpandFolds : plan::impl::ExpandFoldsBase<ExpandFolds> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(checkWorkgroup(getOperation(), workgroup)) ||
        failed(checkWorkgroup(getOperation(), scanWorkgroup)))
      return signalPassFailure();
    CostModel costs(getOperation());
    ExpandFoldsOptions options = {workgroup, scanWorkgroup};
    getOperation().walk([&](Stage fold) {
      if (!isa<ReduceOp, ScanOp, ScatterOp>(fold) || hasEffects(fold) ||
          getWorkgroup(fold) != 0 || getSize(fold->getOperand(0)) == 0)
        return;
      Expander expander(fold, options);
      Value rows = fold->getOperand(0), result;
      if (auto op = dyn_cast<ReduceOp>(*fold); op && op.getAssociative())
        result = expander.addTotals({rows, op.getLength(), getLeaf(rows)});
      else if (auto op = dyn_cast<ScanOp>(*fold); op && op.getAssociative())
        result = expander.addPrefix({rows, op.getLength(), getLeaf(rows)});
      else if (auto op = dyn_cast<ScatterOp>(*fold); op && op.getBase())
        result = expander.addScatter(
            op, costs.getUpdate(op.getRegion()).has_value());
      if (!result)
        return;
      fold->getResult(0).replaceAllUsesWith(result);
      fold.erase();
      ++numExpanded;
    });
  }
};
} // namespace
