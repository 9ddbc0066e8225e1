//===- LaneAnalysis.h - How the items of a loop differ ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_LLVMPASSES_LANEANALYSIS_H
#define FORSYDE_LIB_LLVMPASSES_LANEANALYSIS_H

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

#include <optional>

namespace llvm {
class DominatorTree;
class ScalarEvolution;
} // namespace llvm

namespace forsyde {

/// The block where the paths to `block` part. It is the nearest dominator whose
/// innermost loop also contains `block`.
llvm::BasicBlock *getFork(llvm::BasicBlock *block, const llvm::LoopInfo &loops,
                          const llvm::DominatorTree &dominators);
/// Whether every path through the fork of `block` goes on to `block` before
/// their loop repeats or ends.
bool isJoin(llvm::BasicBlock *block, const llvm::LoopInfo &loops,
            const llvm::DominatorTree &dominators);

/// Describes a loop over independent items as it would run with consecutive
/// items side by side, in the lanes of vectors. All lanes start each iteration
/// of an inner loop together. The main result is the stride of each value,
/// which says how the value can be held:
///
///   for (i = 0; i < N; ++i)     // i has stride 1
///     for (k = 0; k < K; ++k)   // k has stride 0: it is uniform, one scalar
///       s += w[k]               // a uniform address: one scalar load
///          * x[i + k]           // an address of stride 4: one vector load
///          * y[i * K + k];      // an address of stride 4 * K: a gather
///                               // s has no stride, and needs a vector
///
/// The loops must be rotated, simplified and in LCSSA form.
class LaneAnalysis {
public:
  /// What a value grows by from one lane to the next, where that is a constant.
  /// It wraps as the value does, and holds only among lanes that compute it.
  using Stride = std::optional<uint64_t>;

  /// Returns nothing if the items cannot run side by side.
  static std::optional<LaneAnalysis> analyze(llvm::Loop &items,
                                             llvm::LoopInfo &loops,
                                             llvm::DominatorTree &dominators,
                                             llvm::ScalarEvolution &evolution);

  Stride getStride(llvm::Value *value) const;
  bool isUniform(llvm::Value *value) const { return getStride(value) == 0; }
  /// Whether the lanes of a load or store access consecutive elements.
  bool isDense(llvm::Instruction &access) const;
  /// Whether all lanes that enter an inner loop leave it together, at its end.
  bool isCounted(const llvm::Loop &loop) const;
  llvm::BasicBlock *getFork(llvm::BasicBlock *block) const {
    return forsyde::getFork(block, loops, dominators);
  }
  /// Whether `block` shares the mask of its fork.
  bool isJoin(llvm::BasicBlock *block) const {
    return forsyde::isJoin(block, loops, dominators);
  }
  /// The array of `locals` that `address` points into, or null.
  llvm::AllocaInst *getLocal(llvm::Value *address) const {
    return localOf.lookup(address);
  }
  /// Whether `op` only informs the optimiser.
  static bool isHint(const llvm::Instruction &op);

  llvm::Loop &items;
  llvm::LoopInfo &loops;
  /// The blocks of `items` in reverse post-order.
  llvm::SmallVector<llvm::BasicBlock *> blocks;
  /// The arrays of which each lane needs its own, and their elements' bytes.
  llvm::MapVector<llvm::AllocaInst *, uint64_t> locals;

private:
  LaneAnalysis(llvm::Loop &items, llvm::LoopInfo &loops,
               llvm::DominatorTree &dominators);

  bool findInductions(llvm::ScalarEvolution &evolution);
  bool findLocals();
  bool addLocal(llvm::AllocaInst &array);
  void propagateStrides();
  Stride computeStride(llvm::Instruction &op) const;
  Stride computeStride(llvm::PHINode &phi) const;
  Stride computeAddressStride(llvm::GetElementPtrInst &address) const;
  bool hasUniformBranch(llvm::BasicBlock *block) const;
  bool canWiden(llvm::Instruction &op) const;

  llvm::DominatorTree &dominators;
  const llvm::DataLayout &layout;
  llvm::DenseMap<llvm::Value *, Stride> strides;
  llvm::DenseMap<llvm::Value *, llvm::AllocaInst *> localOf;
};

/// Whether `object` is one of the kernel's buffers. The arguments after those
/// hold large local variables, which all items use in turn.
bool isBuffer(const llvm::Value *object);

} // namespace forsyde

#endif // FORSYDE_LIB_LLVMPASSES_LANEANALYSIS_H
