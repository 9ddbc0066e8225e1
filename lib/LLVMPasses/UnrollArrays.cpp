//===- UnrollArrays.cpp - Keep private arrays in registers ----------------===//

#include "forsyde/LLVMPasses/UnrollArrays.h"

#include "SmallArrays.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace forsyde;

/// The most instructions that a loop may have once it is unrolled, and that a
/// function may have if more of its loops are to be unrolled.
constexpr uint64_t kMaxLoopSize = 4096;
constexpr uint64_t kMaxFunctionSize = 8192;

/// Whether `address` lies in a small private array, at an offset that depends
/// only on loop counters, including that of `loop`.
static bool walksArray(const Loop &loop, Value *address) {
  const AllocaInst *array = getSmallArray(address);
  if (!array)
    return false;
  SetVector<Value *> sources;
  sources.insert(address);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] == array || isa<Constant>(sources[i]))
      continue;
    auto *op = dyn_cast<Instruction>(sources[i]);
    if (!op || op->mayReadFromMemory() || isa<CallInst>(op))
      return false;
    sources.insert_range(op->operand_values());
  }
  return any_of(loop.getHeader()->phis(),
                [&](PHINode &counter) { return sources.contains(&counter); });
}

PreservedAnalyses MarkArrayLoopsPass::run(Loop &loop, LoopAnalysisManager &,
                                          LoopStandardAnalysisResults &results,
                                          LPMUpdater &) {
  uint64_t trips = results.SE.getSmallConstantTripCount(&loop);
  if (trips == 0 || hasUnrollTransformation(&loop) != TM_Unspecified)
    return PreservedAnalyses::all();

  auto isWalk = [&](Instruction &op) {
    Value *address = getLoadStorePointerOperand(&op);
    return address && walksArray(loop, address);
  };
  uint64_t size = 0;
  for (BasicBlock *block : loop.blocks())
    size += trips * block->size();
  if (size <= kMaxLoopSize &&
      any_of(loop.blocks(),
             [&](BasicBlock *block) { return any_of(*block, isWalk); }) &&
      loop.getHeader()->getParent()->getInstructionCount() <= kMaxFunctionSize)
    addStringMetadataToLoop(&loop, "llvm.loop.unroll.full", 1);
  return PreservedAnalyses::all();
}
