//===- LaneRuns.h - Loads that read a row for each lane ---------*- C++ -*-===//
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
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_LLVMPASSES_LANERUNS_H
#define FORSYDE_LIB_LLVMPASSES_LANERUNS_H

#include "LaneAnalysis.h"

namespace llvm {
class IRBuilderBase;
} // namespace llvm

namespace forsyde {

/// Loads of one block, in the order of their addresses.
using Run = llvm::SmallVector<llvm::LoadInst *, 4>;
/// Each run, under the load of it that comes first in the block.
using Runs = llvm::DenseMap<llvm::Instruction *, Run>;

/// Marks for unrolling the inner loops of `items` that go along a row, so that
/// they will have runs. Returns whether there were any.
bool markRowLoops(llvm::Loop &items, llvm::ScalarEvolution &evolution);

Runs findRuns(const LaneAnalysis &lanes, llvm::ScalarEvolution &evolution);

/// Returns a vector of `width` lanes for each load of `run`. The first lane's
/// elements begin at `address`, and each further lane's `stride` bytes later.
llvm::SmallVector<llvm::Value *> emitRun(llvm::IRBuilderBase &b, const Run &run,
                                         llvm::Value *address, uint64_t stride,
                                         unsigned width);

} // namespace forsyde

#endif // FORSYDE_LIB_LLVMPASSES_LANERUNS_H
