//===- Slab.h - The kernels that can share a slab ---------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_SLAB_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_SLAB_H

#include "../TileChain.h"
#include "Cut.h"

namespace forsyde::plan {

/// Kernels that may run one after another on each row of a cut, since no row
/// needs what they compute for another.
class Slab {
public:
  struct Member {
    LaunchOp launch;
    KernelOp kernel;
    /// Its usual lanes in a row, and the work of each.
    int64_t share;
    double work;
    /// Counts the barriers between members. Those of one phase pass their
    /// results on within each lane, so they share a loop.
    unsigned phase;
  };
  /// What the members do with a buffer.
  struct Use {
    /// What stands for it in each of their kernels.
    llvm::SmallVector<mlir::Value, 2> arguments = {};
    unsigned firstPhase = 0, lastPhase = 0;
    /// Whether any of them writes it, and whether the first does.
    bool isWritten = false, startsWritten = false;
    /// Whether each row keeps to its own part.
    bool keepsToRows = true;
    /// Whether it only passes results from one member to another.
    bool isInner = false;
  };

  Slab(Cut cut, const mlir::SymbolTable &symbols, const TileChain::Users &users,
       const CostModel &costs)
      : cut(cut), symbols(&symbols), users(&users), costs(&costs) {}

  /// Whether the kernel could be a member of any slab.
  static bool admits(KernelOp kernel, const CostModel &costs);
  /// Whether two kernels run on the same target, and on the same ticks.
  static bool runsAlike(KernelOp lhs, KernelOp rhs);
  /// Makes the next launch of the program a member, if that is legal.
  bool tryToAdd(LaunchOp launch);
  /// Whether the kernel may as well run before all members.
  bool isIndependent(KernelOp kernel) const;

  bool isOnDevice() const {
    return KernelOp(members.front().kernel).getDevice();
  }
  /// Whether any member is. The slab then has room for rows of the usual size.
  bool isDynamic() const;

  /// 1 at the dynamic sizes for which its rows have room, and otherwise 0.
  Extent getCondition() const;
  /// The fast memory that a slab can count on.
  int64_t getCapacity() const;
  /// The bytes of a row, or 0 for a buffer that all ticks share.
  double getRowBytes(BufferOp buffer) const;

  Cut cut;
  llvm::SmallVector<Member> members;
  llvm::MapVector<BufferOp, Use> uses;

private:
  BufferOp getBuffer(mlir::FlatSymbolRefAttr name) const {
    return symbols->lookup<BufferOp>(name.getAttr());
  }
  bool sharesLastLoop(KernelOp kernel) const;

  const mlir::SymbolTable *symbols;
  const TileChain::Users *users;
  const CostModel *costs;
};

/// Whether `op` holds a test for an edge of the lanes, as a window does.
bool hasWindow(mlir::Operation *op);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_SLAB_H
