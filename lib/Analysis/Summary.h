//===- Summary.h - The work and the reads of a function ---------*- C++ -*-===//

#ifndef FORSYDE_LIB_ANALYSIS_SUMMARY_H
#define FORSYDE_LIB_ANALYSIS_SUMMARY_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Analysis/TargetLibraryInfo.h"

namespace forsyde::analysis {

/// What to assume where the code does not tell; see the options of the pass.
struct Guesses {
  double trips;
  double maxTrips;
  double callWork;
};

/// The figures of `#plan.summary`, in a type that does not overflow.
struct Summary {
  double work = 0;
  double code = 0;
  bool isOpen = false;
  /// Bytes for each argument, or infinity where no bound is known.
  llvm::SmallVector<double, 4> reads;
};

/// Summarizes the functions of one module.
class Summarizer {
public:
  Summarizer(const llvm::Module &module, Guesses guesses);

  /// Summarizes `function`, which must have been simplified, and may spoil its
  /// body. A call of a function that was not added before counts as recursion.
  void add(llvm::Function &function);

  /// Returns null if `function` has not been added.
  const Summary *lookup(const llvm::Function *function) const;

private:
  llvm::TargetLibraryInfoImpl libraryFacts;
  Guesses guesses;
  llvm::DenseMap<const llvm::Function *, Summary> summaries;
};

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_SUMMARY_H
