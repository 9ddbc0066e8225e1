//===- LoopNest.h - A function as counted loops and their parts -*- C++ -*-===//
//
// The loops that always run, a constant number of times, cut a function into
// *parts*. Each becomes a function of its own. What one part hands to another
// goes through a variable, and a part gets just the elements that it reads:
//
//   s = 0;                           part0(&s);
//   for (k = 0; k < 64; k++)   ->    for 64 trips k:
//     s += x[63 - k];                  part1(&x[63 - k], &s);
//   *y = s;                          part2(y, &s);
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_ANALYSIS_LOOPNEST_H
#define FORSYDE_LIB_ANALYSIS_LOOPNEST_H

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"

namespace forsyde::analysis {

class LoopNest {
public:
  /// Consecutive elements of an input. The first is `offset` plus a multiple of
  /// the counter of each loop around the read, the outermost first.
  struct Read {
    unsigned input;
    int64_t offset, count;
    llvm::SmallVector<int64_t, 2> strides;
    /// The bytes from the first element to where the instruction reads.
    int64_t within;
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

  /// `function` has to be simplified, with its loops rotated.
  explicit LoopNest(llvm::Function &function);

  /// Has an input of `size` elements read element by element, and returns how
  /// many reads a call makes of it. Does nothing if that is impossible.
  std::optional<int64_t> addInput(unsigned input, int64_t size,
                                  int64_t elementBytes);

  /// Cuts the function into its parts, and so destroys it.
  std::vector<Node> split();

private:
  void findCountedLoops(llvm::Loop *outer, llvm::BasicBlock *end);
  std::optional<Read> match(llvm::Use &pointer, llvm::Argument &input,
                            int64_t size, int64_t elementBytes);
  llvm::SmallVector<llvm::Loop *> getCountedLoops(llvm::BasicBlock *block);
  void detachReads();
  void demoteValues();
  std::vector<Node> splitFrom(llvm::BasicBlock *start);
  void outline(llvm::ArrayRef<llvm::BasicBlock *> blocks, Node &part);

  llvm::Function &function;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl libraryFacts;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
  /// Whether the function is plain enough to be cut.
  bool isPlain = false;
  llvm::MapVector<llvm::Loop *, int64_t> trips;
  /// The reads by their pointers, and then by the variables that stand for
  /// those until the parts get their arguments.
  llvm::MapVector<llvm::Use *, Read> reads;
  llvm::DenseMap<llvm::Value *, Read> placeholders;
  /// The blocks of each part, by its first.
  llvm::DenseMap<llvm::BasicBlock *, llvm::SmallVector<llvm::BasicBlock *>>
      parts;
};

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_LOOPNEST_H
