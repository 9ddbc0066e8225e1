//===- TripCounts.h - How often loops run -----------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_ANALYSIS_TRIPCOUNTS_H
#define FORSYDE_LIB_ANALYSIS_TRIPCOUNTS_H

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"

namespace forsyde::analysis {

/// The instruction that advances `phi`, if that is a counter of `loop`: an
/// integer that each trip combines with the same value, as in `i += n` or
/// `i *= 2`. Returns null otherwise.
llvm::BinaryOperator *getCounterStep(llvm::PHINode &phi,
                                     const llvm::Loop &loop);

/// The loops of one function. A trip is one run of a loop's body, and counts
/// are for each time that the loop is entered.
class TripCounts {
public:
  TripCounts(llvm::Function &function,
             const llvm::TargetLibraryInfoImpl &libraryFacts);

  const llvm::LoopInfo &getLoops() const { return loops; }

  /// The most times that `block` runs in `loop`, not counting the trips of
  /// inner loops. It is infinite if the loop has no bound.
  double getBound(const llvm::Loop &loop, const llvm::BasicBlock *block) const;

  /// The trip count of `loop`, unless it depends on data. One that depends on
  /// the counters of outer loops is known only after `fixOuterCounters`.
  std::optional<double> getCount(const llvm::Loop &loop) const;

  /// Finds the mean trip counts of loops that depend on outer counters, by
  /// replacing each such counter with its value halfway through its loop:
  ///
  ///   for (i = 0; i < 64; i++)          for (64 trips)
  ///     for (j = 0; j < i; j++)    ->     for (j = 0; j < 32; j++)
  ///
  /// This keeps the function's blocks, but spoils its instructions.
  void fixOuterCounters();

private:
  /// The block `test` leaves a loop after at most `backedges` whole trips.
  struct Bound {
    const llvm::BasicBlock *test;
    double backedges;
  };

  void findBound(const llvm::Loop &loop);
  void findCount(const llvm::Loop &loop);

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
  llvm::DenseMap<const llvm::Loop *, Bound> bounds;
  llvm::DenseMap<const llvm::Loop *, double> counts;
};

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_TRIPCOUNTS_H
