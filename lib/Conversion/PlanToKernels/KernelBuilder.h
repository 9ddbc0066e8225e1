//===- KernelBuilder.h - What the CPU and GPU lowerings share ---*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_KERNELBUILDER_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_KERNELBUILDER_H

#include "CodeBuilder.h"
#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "mlir/IR/IRMapping.h"

namespace forsyde {

/// The integers that follow a kernel's buffers: the ticks in the block, a
/// range of ticks and a range of lanes.
constexpr unsigned kNumRangeArguments = 5;

/// A pointer for each buffer, then the range.
llvm::SmallVector<mlir::Type> getKernelArgumentTypes(plan::KernelOp kernel);
/// What LLVM may assume of those arguments.
mlir::ArrayAttr getKernelArgumentAttrs(plan::KernelOp kernel);

/// Fills the function that a kernel becomes. This class lowers single items and
/// knows where the interior lies; a target arranges the items in loops or
/// threads.
class KernelBuilder : public CodeBuilder {
public:
  KernelBuilder(const KernelBuilder &) = delete;
  KernelBuilder &operator=(const KernelBuilder &) = delete;
  virtual ~KernelBuilder() = default;

protected:
  /// One lane at one tick.
  struct Item {
    /// `tick * lanes + lane`.
    Value index;
    Value tick;
    Value lane;
    /// If set, `lane` is `rowLane + column`, where `rowLane` starts a row.
    Value rowLane = {};
    Value column = {};
  };

  /// Consecutive items of one tick, or else the whole block, of which the main
  /// block serves one range.
  struct Row {
    /// Unset if the row is the whole block.
    Item first;
    Value end;
    /// The main block's range, which counts only if `hasMain`, and may be empty
    /// or reach beyond the row even so.
    Value hasMain;
    Value mainBegin;
    Value mainEnd;
  };

  /// Says where a piece lies, or returns null to leave it in its buffer.
  using PieceLocator =
      llvm::function_ref<Value(unsigned argument, int64_t shift)>;

  /// `entry` takes the kernel's argument types. Rows follow the innermost axis
  /// that has edges. If the items need their coordinates, rows get shorter, but
  /// not below `minRowLength`.
  KernelBuilder(plan::KernelOp kernel, mlir::Block &entry,
                int64_t minRowLength);

  /// The row that holds the item `index`.
  Row getRow(Value index);
  Item getItem(const Row &row, Value index);
  Item getItem(Value index);
  Item getItem(Value tick, Value lane);
  /// Whether the main block is valid for `item`.
  Value isMain(const Item &item);

  /// Lowers one of the kernel's regions for `item`.
  void emitItem(mlir::Block &block, const Item &item, PieceLocator locate = {});
  /// Calls `emit` with the main block if `isMain` holds, else with the general.
  void selectBlock(Value isMain, llvm::function_ref<void(mlir::Block &)> emit);

  /// Brings a lane's carries to where its items find them: private memory for
  /// those of at most `maxPrivateBytes`, and `next` for the others.
  void beginCarries(Value lane, int64_t maxPrivateBytes);
  /// Saves the private ones.
  void endCarries(Value lane);

  /// Memory that lasts as long as the function runs.
  virtual Value allocate(int64_t bytes, int64_t alignment);
  virtual void copy(Value source, Value target, plan::RefType type);
  virtual void zero(Value target, plan::RefType type);

  /// The pointer for a region's argument.
  Value getBuffer(unsigned argument);

  plan::KernelOp kernel;
  int64_t numLanes;
  Value ticks, tickBegin, tickEnd, laneBegin, laneEnd;

  /// What one call of `emitItem` works with.
  struct Scope {
    const Item &item;
    PieceLocator locate;
    mlir::IRMapping values;
  };

  // How a team works, which by default is a single thread.
  virtual Value allocateShared(plan::RefType type);
  virtual void emitSpread(plan::SpreadOp op, Scope &scope);
  virtual mlir::Region &choose(plan::EitherOp op) { return op.getAlone(); }
  void emitPoint(plan::SpreadOp op, Scope &scope, Value row, Value column);
  /// The threads among which accesses are atomic; null for all.
  virtual mlir::StringAttr getSyncScope() { return {}; }
  /// What a thread does while it waits for another.
  virtual void pause();
  /// Whether to load an extreme first, and update it only if the value wins.
  virtual bool looksFirst(plan::UpdateOp) { return true; }

private:
  void emitTeamOp(mlir::Operation &op, Scope &scope);
  Value loadAtomic(Value pointer, int64_t bytes);
  void publish(Value value, Value slot, plan::RefType type);
  void await(Value slot, Value value, plan::RefType type);
  void update(plan::UpdateOp op, Value value, Value target);

  void chooseRows(int64_t minRowLength);
  void emitOps(mlir::Block &block, Scope &scope);
  void emitOp(mlir::Operation &op, Scope &scope);
  void emitPlanOp(mlir::Operation &op, Scope &scope);
  Value foldCoordinate(mlir::Operation &op, Scope &scope);
  Value getLanePiece(Value buffer, Value lane, plan::RefType piece);
  /// Whether `item` keeps its distance from the edges of the first `numAxes`.
  Value isInside(const Item &item, unsigned numAxes);

  /// For each axis, ticks first, the items between two of its steps.
  llvm::SmallVector<int64_t> strides;
  /// The items in a row, or 0 if the whole block is one.
  int64_t rowLength = 0;
  /// The first axes, on which all of a row's items have the same position.
  unsigned numOuterAxes = 0;
  /// The items at each end of a row that lie outside the interior.
  int64_t rowBefore = 0;
  int64_t rowAfter = 0;
  /// The memory of each `plan.local`, shared by all copies of its item.
  llvm::DenseMap<mlir::Operation *, Value> locals;
  /// The private carries, by the argument number of `next`.
  llvm::DenseMap<unsigned, Value> carries;
};

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_KERNELBUILDER_H
