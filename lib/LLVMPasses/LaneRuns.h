//===- LaneRuns.h - Accesses to a row for each lane -------------*- C++ -*-===//
//
// Where each item reads a record or a row of its own, one load needs a gather.
// But a *run* of loads of neighbouring elements can read 16 bytes for each lane
// and transpose those in registers:
//
//   lane 0: a0 b0 c0 d0            a0 a1 a2 a3
//   lane 1: a1 b1 c1 d1     ->     b0 b1 b2 b3
//   lane 2: a2 b2 c2 d2            c0 c1 c2 c3
//   lane 3: a3 b3 c3 d3            d0 d1 d2 d3
//
// A run of stores in an inner loop goes the other way. Where the lanes access
// consecutive pairs of 4-byte elements, 16 bytes serve two lanes.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_LLVMPASSES_LANERUNS_H
#define FORSYDE_LIB_LLVMPASSES_LANERUNS_H

#include "LaneAnalysis.h"

namespace llvm {
class IRBuilderBase;
class SCEV;
} // namespace llvm

namespace forsyde {

struct Run {
  bool stores() const { return llvm::isa<llvm::StoreInst>(accesses.front()); }
  /// Whether its lanes access consecutive pairs of 4-byte elements.
  bool isPair() const;
  /// Whether it also works where some lanes are masked off.
  bool takesMask() const { return stores() && isPair(); }

  /// Loads or stores of one block, in the order of their addresses.
  llvm::SmallVector<llvm::Instruction *, 4> accesses;
  /// The bytes from one lane's row to the next, which no item changes.
  const llvm::SCEV *stride = nullptr;
};
/// Each run, under the first of its loads or the last of its stores.
using Runs = llvm::DenseMap<llvm::Instruction *, Run>;

/// Marks for unrolling the inner loops of `items` that go along a row, so that
/// they will have runs. Returns whether there were any.
bool markRowLoops(llvm::Loop &items, llvm::ScalarEvolution &evolution);

Runs findRuns(const LaneAnalysis &lanes, llvm::ScalarEvolution &evolution);

/// Returns a vector for each load of `run`, given the start of each lane's row.
llvm::SmallVector<llvm::Value *> loadRun(llvm::IRBuilderBase &b, const Run &run,
                                         llvm::ArrayRef<llvm::Value *> rows);
/// Stores a vector for each store of `run`. All of `mask` must be set, unless
/// the run takes one.
void storeRun(llvm::IRBuilderBase &b, const Run &run,
              llvm::ArrayRef<llvm::Value *> rows,
              llvm::SmallVector<llvm::Value *> vectors, llvm::Value *mask);

} // namespace forsyde

#endif // FORSYDE_LIB_LLVMPASSES_LANERUNS_H
