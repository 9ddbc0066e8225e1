//===- KernelBuilder.h - What the CPU and GPU lowerings share ---*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_KERNELBUILDER_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_KERNELBUILDER_H

#include "CodeBuilder.h"
#include "llvm/ADT/MapVector.h"

namespace forsyde {

/// The integers that follow a kernel's buffers: the ticks in the block, a
/// range of ticks and a range of lanes.
constexpr unsigned kNumRangeArguments = 5;

/// A pointer for each buffer, a ForSyDeStretch if the kernel runs segments, the
/// model's dynamic sizes, and then the range.
llvm::SmallVector<mlir::Type> getKernelArgumentTypes(plan::KernelOp kernel);
/// What LLVM may assume of those arguments.
mlir::ArrayAttr getKernelArgumentAttrs(plan::KernelOp kernel);

/// Fills the function that a kernel becomes. This class lowers the code of an
/// item, and a target arranges the items of each loop in loops or threads. Here
/// affine indices become arithmetic, and no decision is left to make.
class KernelBuilder : public CodeBuilder {
public:
  KernelBuilder(const KernelBuilder &) = delete;
  KernelBuilder &operator=(const KernelBuilder &) = delete;
  virtual ~KernelBuilder() = default;

  /// Appends the whole kernel to the function.
  void build();

protected:
  /// The coordinates of a loop's items on the axes of its box, of which the
  /// last counts through all that remain.
  struct Bounds {
    llvm::SmallVector<Value, 4> begin, end;
  };

  /// `entry` takes the kernel's argument types.
  KernelBuilder(plan::KernelOp kernel, mlir::Block &entry);

  virtual void emitForall(plan::ForallOp op) = 0;
  virtual void emitChunks(plan::ChunksOp op) = 0;
  /// Lowers a block whose arguments are `item`.
  void emitItem(mlir::Block &block, llvm::ArrayRef<Index> item);
  void bind(mlir::Block &block, llvm::ArrayRef<Index> item);
  /// Lowers the chunk with that number, as far as the launch covers it. If it
  /// has several tiles, `tile` is one of those.
  void emitChunk(plan::ChunksOp op, Value number, Value tile = {});

  /// What a value or an index of the kernel has become.
  Value get(Value value);
  Index lower(const Index &index);
  /// The numbers in the block of the launch's first item and the one after its
  /// last, if the schedule is `parallel`.
  Value getBegin() { return add(mul(tickBegin, numLanes), laneBegin); }
  Value getEnd() { return add(mul(add(tickEnd, -1), numLanes), laneEnd); }
  /// The items of an axis, with all later ones if `isLast`.
  Index getExtent(plan::ForallOp op, size_t axis, bool isLast = false);
  /// The part of the array that a loop in the root runs.
  Bounds getBounds(plan::ForallOp op);
  /// Whether a group keeps its margins on the axes that `first` has.
  Value isInterior(plan::ForallOp op, llvm::ArrayRef<Index> first);

  /// Brings a lane's carries to where its items find them: private memory for
  /// those of at most `maxPrivateBytes`, and `next` for the others.
  void beginCarries(Value lane, int64_t maxPrivateBytes);
  /// Saves the private ones.
  void endCarries(Value lane);
  /// The lanes that have carries: for `each` lane of the kernel, which may be a
  /// tile, and in `all`.
  struct CarriedLanes {
    int64_t each;
    Extent all;
  };
  CarriedLanes countCarriedLanes();

  // Segments; in Segments.cpp.
  Value getSegmentStart(Value segment);
  Value getFlag(Value segment, Value lane);
  /// Brings a lane's carries to where the items of a segment find them: private
  /// memory, or else the border where the segment ends.
  void beginSegment(Value segment, Value lane, bool isPrivate);
  /// Saves the private ones.
  void endSegment(Value segment, Value lane);
  /// Does what `plan.carry` has the first or the last segment do besides.
  void settleSegment(Value segment, Value lane);

  // Guards; in Guards.cpp.
  /// The byte of the guard at a tick, and whether that tick has items.
  Value loadGuard(Value tick);
  Value hasItems(Value tick);
  /// Builds `body` for each tick that has some of the items from `begin` to
  /// `end`, as if a launch without a guard covered just those.
  void emitGuardedTicks(Value begin, Value end,
                        llvm::function_ref<void()> body);

  /// Memory that lasts as long as the function runs.
  virtual Value allocate(int64_t bytes, int64_t alignment);
  virtual Value allocateShared(plan::RefType type) = 0;
  void copy(Value source, Value target, plan::RefType type);
  Value getBytes(plan::RefType type);
  virtual void emitWideCopy(plan::CopyOp op);
  void zero(Value target, plan::RefType type);
  /// The threads among which accesses are atomic; null for all.
  virtual mlir::StringAttr getSyncScope() { return {}; }
  /// What a thread does while it waits for another.
  virtual void pause() {}

  plan::KernelOp kernel;
  Extent numLanes;
  /// While it is set, only the threads for which it holds have an item. The
  /// others still take part in the loops within the item.
  Value hasItem;
  Value ticks, tickBegin, tickEnd, laneBegin, laneEnd;
  /// The guard's buffer, as long as it remains to be tested.
  Value guard;
  /// The members of a ForSyDeStretch, and the buffer of the segments' flags.
  struct {
    Value begin, end, length, warmUp;
  } stretch;
  Value pending;
  /// The segment whose carries lie at its border, while it is being built.
  Value openSegment;
  /// One carry for each `next` buffer, and its private memory if it has any.
  using Carries = llvm::MapVector<Value, std::pair<plan::CarryOp, Value>>;
  Carries carries;

private:
  void emitGuardedItem(plan::ForallOp root, mlir::Block &block,
                       llvm::ArrayRef<Index> item);
  void emitOps(mlir::Block &block);
  void emitOp(mlir::Operation &op);
  void cloneOp(mlir::Operation &op);
  bool emitIndexOp(mlir::Operation &op);
  Value emitBorder(plan::BorderOp op);
  Value emitView(plan::ViewOp view);
  void emitMemoryOp(mlir::Operation &op);
  Value getLanePiece(Value buffer, Value lane, plan::RefType piece) {
    return advance(get(buffer), lane, piece.getBytes());
  }

  // In Segments.cpp.
  Value getBorder(Value borders, Value border, Value lane, plan::RefType piece);
  Value getFirstState(plan::CarryOp carry, Value lane);

  // In Calls.cpp.
  void emitCall(plan::CallOp call);
  void emitLookups(plan::LazyOp op, Value pointer);
  Value emitElement(plan::LazyOp op, Value number);

  // In Atomics.cpp.
  Value loadAtomic(Value pointer, int64_t bytes);
  void publish(Value value, Value slot, plan::RefType type);
  void await(Value slot, Value value, plan::RefType type);
  void update(plan::UpdateOp op, Value value, Value target);

  /// What the kernel's indices and its other values have last become.
  llvm::DenseMap<Value, Index> indices;
  llvm::DenseMap<Value, Value> values;
  /// The memory of each `plan.local`, however often its region is lowered.
  llvm::DenseMap<mlir::Operation *, Value> locals;
};

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_KERNELBUILDER_H
