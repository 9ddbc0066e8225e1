//===- LoopNest.h - A function as counted loops and their parts -*- C++ -*-===//
//
// The counted loops cut a function into *parts*. Each becomes a function of its
// own. What one part hands to another goes through a variable, and a part gets
// just the elements that it reads:
//
//   s = 0;                           part0(&s);
//   for (k = 0; k < 64; k++)   ->    for 64 trips k:
//     s += x[63 - k];                  part1(&x[63 - k], &s);
//   *y = s;                          part2(y, &s);
//
// A loop that a branch may skip or leave early still takes all its trips. One
// more variable then names the block at which the function goes on, and a part
// that does not hold that block does nothing.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_ANALYSIS_LOOPNEST_H
#define FORSYDE_LIB_ANALYSIS_LOOPNEST_H

#include "Lookups.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include <map>

namespace forsyde::analysis {

class LoopNest {
public:
  /// Consecutive elements of an input. The first is `offset` plus a multiple of
  /// the counter of each loop around the read, the outermost first, and of each
  /// input in `coordinates`.
  struct Read {
    unsigned input;
    int64_t offset, count;
    llvm::SmallVector<int64_t, 2> strides;
    /// The bytes from the first element to where the instruction reads.
    int64_t within;
    llvm::SmallVector<std::pair<unsigned, int64_t>, 2> coordinates = {};
  };

  /// A loop with its body, or else a part. A part's function takes a pointer
  /// for each of its reads, and then `pointers`: arguments of the old function
  /// in their order, followed by variables.
  struct Node {
    int64_t trips = 0;
    std::vector<Node> body;
    llvm::Function *function = nullptr;
    llvm::SmallVector<Read> reads;
    llvm::SmallVector<llvm::Value *> pointers;
  };

  /// `function` has to be simplified, with its loops rotated. Unless idle trips
  /// are allowed, only those loops count that always run to their end.
  LoopNest(llvm::Function &function, bool allowIdleTrips);

  /// Says that an input is an `int` less than `extent`, and so may stand in a
  /// subscript. That has to come before `function` is simplified.
  static void markCoordinate(llvm::Argument &input, int64_t extent);

  /// Has an input of `size` elements read element by element, and returns how
  /// many reads a call makes of it. Does nothing if that is impossible.
  std::optional<int64_t> addInput(unsigned input, int64_t size,
                                  int64_t elementBytes, bool allowLookups);
  /// The numbers of the inputs that have lookups.
  llvm::SmallVector<int64_t> getLookedUpInputs() const;

  /// Cuts the function into its parts, and so destroys it.
  std::vector<Node> split();

private:
  struct Part {
    llvm::SmallVector<llvm::BasicBlock *> blocks;
    /// The blocks that other parts, or earlier trips, branch to.
    llvm::SetVector<llvm::BasicBlock *> entries;
  };
  /// The body of a loop or of the function: a part before each inner loop, and
  /// one after the last.
  struct Body {
    llvm::SmallVector<llvm::Loop *> loops;
    std::vector<Part> parts = {Part()};
  };

  void findCountedLoops(llvm::Loop *outer, llvm::BasicBlock *end,
                        bool allowIdleTrips);
  std::optional<Read> match(llvm::Use &pointer, llvm::Argument &input,
                            int64_t size, int64_t elementBytes);
  llvm::SmallVector<llvm::Loop *> getCountedLoops(llvm::BasicBlock *block);
  void detachReads();
  void findParts();
  void demoteValues();
  void connect(Part &part);
  void outline(llvm::ArrayRef<llvm::BasicBlock *> blocks, Node &part);
  std::vector<Node> split(llvm::Loop *loop);

  llvm::Function &function;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl libraryFacts;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
  /// Whether the function is plain enough to be cut.
  bool isPlain = false;
  /// The arguments that a variable may point into. Any part may reach them that
  /// way, so all take them, and the planner sees how long they are in use.
  llvm::SmallPtrSet<llvm::Value *, 4> captured;
  /// The most trips of each counted loop, and the exits of those loops that
  /// take them all once they start.
  llvm::MapVector<llvm::Loop *, int64_t> trips;
  llvm::DenseMap<llvm::Loop *, llvm::BasicBlock *> exits;
  /// The loops that may have idle trips.
  llvm::SmallPtrSet<llvm::Loop *, 4> uncertain;
  /// The reads by their pointers, and then by the variables that stand for
  /// those until the parts get their arguments.
  llvm::MapVector<llvm::Use *, Read> reads;
  llvm::DenseMap<llvm::Value *, Read> placeholders;
  std::vector<Lookups> lookups;
  std::map<llvm::Loop *, Body> bodies;
  /// The part of each block: its loop, and its position in that loop's body.
  llvm::DenseMap<llvm::BasicBlock *, std::pair<llvm::Loop *, size_t>> places;
  /// The variable that says where the function goes on, if it needs one, and
  /// what it holds for each entry of a part.
  llvm::AllocaInst *nextBlock = nullptr;
  llvm::DenseMap<llvm::BasicBlock *, uint32_t> labels;
};

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_LOOPNEST_H
