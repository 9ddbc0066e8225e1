//===- Stages.h - What passes ask of stages, and note on them ---*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_STAGES_H
#define FORSYDE_DIALECT_PLAN_IR_STAGES_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde::plan {

/// From `plan-place`: why the stage stays on the CPU, as a string.
constexpr llvm::StringLiteral kHostAttrName = "plan.host";
/// From `forsyde-expose-loops`: the `plan.nest` that stands in for a call, and
/// why a map has none although it reads much.
constexpr llvm::StringLiteral kNestAttrName = "plan.nest";
constexpr llvm::StringLiteral kWhyUntiledAttrName = "plan.why_untiled";
/// Marks an `scf.for` or `scf.if` of a kernel that all items take alike, so
/// that a group can take it together.
constexpr llvm::StringLiteral kLockstepAttrName = "plan.lockstep";
/// The usual trips of an `scf.for` of a kernel whose bound says little of them.
constexpr llvm::StringLiteral kTripsAttrName = "plan.trips";
/// From `plan-fuse`: a StepAttr on each loop, and on each stage that a kernel
/// runs for all its lanes. Any other stage is computed where it is read.
constexpr llvm::StringLiteral kStepAttrName = "plan.step";
/// From `plan-fuse`: the numbers of the results that go to memory, and why they
/// do although other stages read them.
constexpr llvm::StringLiteral kStoredAttrName = "plan.stored";
constexpr llvm::StringLiteral kWhyStoredAttrName = "plan.why_stored";
/// From `plan-assign-buffers`: a HomeAttr for each stored result. On a loop,
/// one for each argument of its region and then for each signal that it yields.
constexpr llvm::StringLiteral kHomesAttrName = "plan.homes";

/// Reasons for the CPU that only follow from another stage's.
constexpr llvm::StringRef kFollowsData = "it only moves what the CPU computed";
constexpr llvm::StringRef kFollowsLoop =
    "it takes turns with a process that runs there";

/// The most that one read may hold in an item's private memory.
constexpr int64_t kMaxPieceBytes = 1024;

inline bool isSmallPiece(Extent bytes) {
  return bytes.isConstant() && bytes <= kMaxPieceBytes;
}

inline Extent getSize(mlir::Value signal) {
  return getSignalType(signal).getSize();
}
/// The bytes of `count` of the signal's elements.
inline Extent getBytes(mlir::Value signal, Extent count) {
  return count * getElementBytes(getSignalType(signal).getElementType());
}
inline SignalType getTypeOfSize(mlir::Value signal, Extent size) {
  return SignalType::get(size, getSignalType(signal).getElementType());
}

/// Whether the stage only says where elements are. Storing one is a copy.
inline bool isWire(mlir::Operation *op) {
  return llvm::isa<ExtractOp, ConcatOp, SplatOp, DelayLineOp>(op);
}
/// The threads that take each lane of a fold together, or 0.
int64_t getWorkgroup(mlir::Operation *stage);
/// Whether a function that `op` calls has effects.
bool hasEffects(mlir::Operation *op);
/// The stage's `plan.host`, or null.
inline mlir::StringAttr getWhyHost(mlir::Operation *stage) {
  return stage->getAttrOfType<mlir::StringAttr>(kHostAttrName);
}
/// The `forsyde.call` that is all of a map's body, or null.
mlir::Operation *getOnlyCall(MapOp map);
/// Whether the stage calls a function whose loops are exposed.
bool hasNest(mlir::Operation *stage);
/// Whether the signal is known to be the same at all the ticks of a block.
bool isInvariant(mlir::Value signal);
/// Whether the size of any signal that `op` reads or writes is dynamic.
bool isDynamic(mlir::Operation *op);

/// Whether the stage shares its kernel with no other process.
bool isSplit(mlir::Operation *stage);
/// Whether the stage is part of a program for the GPU, and runs there.
bool isOnDevice(mlir::Operation *stage);
/// Whether a reader could compute the stage's lanes one by one.
bool isFusible(mlir::Operation *stage);
/// Whether a thread could hold a lane's piece of a stage's result.
bool fitsThread(mlir::Value result);
/// The elements that a lane takes when it copies the signal: the producer's own
/// piece where the two could then fuse.
int64_t getGrain(mlir::Value signal);

/// The signal itself, from inside the cycle that it may come out of.
mlir::Value lookThroughCycle(mlir::Value signal);
/// Whether later ticks read the signal from inside its own cycle.
bool isFedBack(mlir::Value signal);
/// The result that a stage computes in the place of this operand, or null.
mlir::Value getTiedResult(mlir::OpOperand &operand);
/// The use that says where the signal has to be stored, or null.
mlir::OpOperand *getDestination(mlir::Value signal);
bool isStored(mlir::Value signal);
/// Null for a signal that is not stored.
HomeAttr getHome(mlir::Value signal);

/// The guard of the innermost loop around `op` that stops, or null.
mlir::Value getEnclosingGuard(mlir::Operation *op);
/// The guard of the kernel that stores the stage, or null. A guard itself has
/// to be written at all ticks.
inline mlir::Value getKernelGuard(mlir::Operation *stage) {
  return llvm::isa<GuardOp>(stage) ? mlir::Value() : getEnclosingGuard(stage);
}

/// Whether the model's `placement` for an op is `target`.
bool isPlacedOn(mlir::Operation *op, llvm::StringRef target);
/// Gives `op` the overrides and the place of `like`.
void inheritPlacement(mlir::Operation *op, mlir::Operation *like);

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_IR_STAGES_H
