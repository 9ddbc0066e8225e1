//===- ThreadBuilder.h - What one GPU thread does ---------------*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_THREADBUILDER_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_THREADBUILDER_H

#include "KernelBuilder.h"

namespace forsyde {

/// Fills a function of a GPU module, which runs on a grid of whole warps.
class ThreadBuilder : public KernelBuilder {
public:
  ThreadBuilder(plan::KernelOp kernel, mlir::Block &entry, bool splitVectors);

private:
  /// The threads that run the same code, and whether the groups just before and
  /// after this thread's belong to the ones next to it.
  struct Neighbours {
    Value threads, hasPrevious, hasNext;
  };

  /// The threads whose even and odd neighbours take as many groups of ticks as
  /// they do, and whether this is one of them.
  struct Pairs {
    Value threads, isPaired;
  };

  // Roots; in ThreadBuilder.cpp.
  void emitForall(plan::ForallOp op) override;
  void emitChunks(plan::ChunksOp op) override;
  void emitSingle(plan::ForallOp op, llvm::ArrayRef<Index> item,
                  Value isAligned);
  void emitLane(plan::ForallOp op, Value lane, Value running = {});
  Pairs findPairs(Value running, Value ticksInGroups, int64_t size);
  void emitOrdered(plan::ForallOp op);
  void emitSegment(plan::ForallOp op);
  Value isOddRound();
  Value getWorkgroupNumber();
  Value getThreadNumber();
  Value countThreads();
  /// Those of the warp's `threads`, which must all come here, that say yes.
  Value vote(Value threads, Value yes);

  // The loops of a tile; in Patches.cpp.
  using Body = llvm::function_ref<void(llvm::ArrayRef<Index>)>;
  void emitInTile(plan::ForallOp op);
  void emitPatches(plan::ForallOp op, llvm::ArrayRef<int64_t> patch,
                   bool unroll, Body body);
  void emitFrame(llvm::ArrayRef<int64_t> box, const Bounds &outer,
                 const Bounds &inner, Body body);
  void keepLastLoopRolled();
  Value holds(const Bounds &bounds, size_t axis, Value at);
  Bounds unlessWhole(Value isWhole, llvm::ArrayRef<int64_t> box,
                     llvm::function_ref<Bounds()> find);

  // The groups of a parallel root; in Groups.cpp.
  class Bands;
  Value stackPlanes(plan::ForallOp op, Value number);
  void emitGroups(plan::ForallOp op);
  void emitBands(plan::ForallOp op, Bands &bands, Value number);
  void emitRest(plan::ForallOp op, Value number, Value count,
                llvm::function_ref<Value(Value)> getItem);

  // Memory; in Vectors.cpp.
  /// Whether the wide copies are aligned in the group that starts at `first`,
  /// and so in all.
  Value isAligned(plan::ForallOp op, llvm::ArrayRef<Index> first);
  void emitWideCopy(plan::CopyOp op) override;
  void moveVector(plan::CopyOp op, int64_t at, int64_t bytes);
  void storeInPairs(plan::CopyOp op);
  Value allocateShared(plan::RefType type) override;
  mlir::StringAttr getSyncScope() override { return getStringAttr("device"); }

  /// The thread's number in its workgroup.
  Value thread;
  /// Set while a region is lowered whose stores may be unaligned.
  std::optional<Neighbours> neighbours;
  /// Set while the groups of a segment of one lane are lowered.
  std::optional<Pairs> pairs;
  unsigned numShared = 0;
  bool splitVectors;
};

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_THREADBUILDER_H
