//===- Segments.h - Kernels that run feedback in parallel -------*- C++ -*-===//
//
// A feedback's ticks are cut into segments, and each needs the state that the
// one before it ends in. A stable filter forgets its past, so a short warm-up
// from any state gives the very bits of that state, nearly always:
//
//   ticks     |------ 0 ------|------ 1 ------|------ 2 ------|
//   prepare   s          s -> a          s -> b
//   run       s ------------> a'              b ------------> c'
//                             a ------------> b'
//   link                    a = a'?         b = b'?
//
// Segment 0 starts from the true state `s`. If all the borders agree, then by
// induction every segment has had its true state. One whose border does not
// runs again from the other value. A scan has no need to guess: its `prepare`
// finds each segment's total, and its `link` folds those.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SEGMENTS_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SEGMENTS_H

#include "ItemBuilder.h"

namespace forsyde::plan {

/// Builds the items of the kernels that `#plan.segments` names.
class SegmentBuilder {
public:
  /// Whether a step with these stages has such kernels on that target.
  static bool applies(llvm::ArrayRef<mlir::Operation *> roots, bool isDevice);

  /// Adds the buffers for the step whose ticks `inOrder` takes in order.
  SegmentBuilder(llvm::ArrayRef<mlir::Operation *> roots, KernelOp inOrder,
                 Symbols &symbols, const CostModel &costs);

  // Each of these takes a new item with the step's lanes.
  void buildPrepare(ItemBuilder &item);
  void buildLink(ItemBuilder &item);
  void buildRun(ItemBuilder &item);

  SegmentsAttr getAttribute(KernelOp prepare, KernelOp link, KernelOp run);
  /// Whether `inOrder` had better run on the CPU.
  bool isNarrow() const;

private:
  /// One state of a feedback, and its values at the borders.
  struct State {
    FeedbackOp feedback;
    size_t number;
    mlir::Value signal;
    mlir::FlatSymbolRefAttr entries = {}, exits = {};
  };

  int64_t getPiece(const State &state) const {
    return getSize(state.signal) / lanes;
  }
  mlir::Value viewBorder(ItemBuilder &item, mlir::Value borders,
                         const State &state, const Index &border) const;
  void buildComparison(ItemBuilder &item);
  void buildScan(ItemBuilder &item, const State &state, const State &total);

  llvm::ArrayRef<mlir::Operation *> roots;
  llvm::SmallVector<FeedbackOp> feedbacks;
  llvm::MapVector<mlir::Attribute, State> states;
  bool isDevice;
  int64_t lanes, capacity, sideBySide = 1;
  /// Null for a scan.
  mlir::FlatSymbolRefAttr pending;
  /// Null unless the feedback is a fold over ticks.
  AccumulateOp fold;
};

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SEGMENTS_H
