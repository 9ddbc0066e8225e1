//===- LaneCosts.h - Whether and how wide to vectorise ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_LLVMPASSES_LANECOSTS_H
#define FORSYDE_LIB_LLVMPASSES_LANECOSTS_H

#include "LaneAnalysis.h"
#include "LaneRuns.h"

namespace llvm {
class TargetTransformInfo;
} // namespace llvm

namespace forsyde {

/// A value usually takes this many hardware vectors. The operations on one
/// vector depend on each other, and a second vector hides their latency.
constexpr unsigned kVectorsPerValue = 2;

/// The cost rule of masked vectorisation. Scalar code pays for one arm of each
/// branch and the average length of each loop. Vector code pays for all arms,
/// for its slowest lane, and for the gathers and masks that it needs.
class LaneCosts {
public:
  LaneCosts(const LaneAnalysis &lanes, const llvm::TargetTransformInfo &target,
            llvm::ScalarEvolution &evolution)
      : runs(findRuns(lanes, evolution)), lanes(lanes), target(target),
        evolution(evolution) {}

  /// One vector loop over the items.
  struct Shape {
    /// The number of items that run side by side.
    unsigned width;
    /// Whether it also runs with fewer items than it has lanes.
    bool isMasked;
  };
  /// The vector loops to run. Each takes the items that the last has left.
  llvm::SmallVector<Shape, 2> chooseShapes() const;

  double getCost(llvm::Instruction &op) const;
  /// How often vector code repeats an inner loop.
  double getVectorTrips(llvm::Loop &loop) const;
  /// The cost of one item in the scalar loop.
  double getScalarCost() const;
  bool isProfitable(double vectorCostPerItem) const;

  /// The loads that need no gathers where no lane is masked off.
  const Runs runs;

private:
  unsigned getLanesPerVector() const;
  unsigned chooseVectorsPerValue() const;
  /// Whether all lanes take the same steps, and none gathers or scatters there.
  bool hasRegularSteps() const;
  double getTrips(llvm::Loop &loop) const;
  double getScalarTrips(llvm::Loop &loop) const;
  /// The instructions of inner loops that become vectors.
  llvm::SmallVector<llvm::Instruction *> getInnerVectorOps() const;

  const LaneAnalysis &lanes;
  const llvm::TargetTransformInfo &target;
  llvm::ScalarEvolution &evolution;
};

} // namespace forsyde

#endif // FORSYDE_LIB_LLVMPASSES_LANECOSTS_H
