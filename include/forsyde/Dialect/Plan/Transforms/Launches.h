//===- Launches.h - What a program does with its kernels --------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_TRANSFORMS_LAUNCHES_H
#define FORSYDE_DIALECT_PLAN_TRANSFORMS_LAUNCHES_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace forsyde::plan {

/// A bound on any count, which keeps sums and products in range.
constexpr int64_t kMaxCount = int64_t{1} << 52;
int64_t multiplyCounts(int64_t lhs, int64_t rhs);

class Launches {
public:
  Launches(ProgramOp program, const mlir::SymbolTable &symbols);

  /// One buffer that stands for all those with which this one exchanges memory.
  mlir::StringAttr getLeader(mlir::StringAttr buffer) const {
    return partners.getLeaderValue(buffer);
  }
  /// All of those, and the buffer itself.
  auto getPartners(mlir::StringAttr buffer) const {
    return partners.members(buffer);
  }
  /// About how often the program launches the kernel on a tick.
  int64_t getRounds(KernelOp kernel) const { return rounds.lookup(kernel); }
  /// The ticks of each launch in a cycle; 0 outside any.
  int64_t getStep(KernelOp kernel) const { return steps.lookup(kernel); }
  bool takesOneTick(KernelOp kernel) const { return getStep(kernel) == 1; }

private:
  llvm::EquivalenceClasses<mlir::StringAttr> partners;
  llvm::DenseMap<mlir::Operation *, int64_t> rounds, steps;
};

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_TRANSFORMS_LAUNCHES_H
