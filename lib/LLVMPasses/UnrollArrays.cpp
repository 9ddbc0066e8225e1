//===- UnrollArrays.cpp - Unroll the loops that walk arrays ---------------===//

#include "forsyde/LLVMPasses/UnrollArrays.h"

#include "SmallArrays.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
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

/// The bytes by which `op` moves along an aligned row in each trip, or 0.
static uint64_t getRowStep(Instruction &op, const Loop &loop,
                           LoopStandardAnalysisResults &results) {
  Value *address = getLoadStorePointerOperand(&op);
  const auto *walk =
      address ? dyn_cast<SCEVAddRecExpr>(results.SE.getSCEV(address)) : nullptr;
  const auto *step = walk && walk->getLoop() == &loop
                         ? dyn_cast<SCEVConstant>(walk->getOperand(1))
                         : nullptr;
  while (step && results.AC.assumptionsFor(address).empty()) {
    if (auto *element = dyn_cast<GetElementPtrInst>(address))
      address = element->getPointerOperand();
    else if (auto *cursor = dyn_cast<PHINode>(address);
             cursor && cursor->getParent() == loop.getHeader())
      address = cursor->getIncomingValueForBlock(loop.getLoopPreheader());
    else
      return 0;
  }
  return step ? step->getAPInt().abs().getLimitedValue() : 0;
}

PreservedAnalyses MarkRowLoopsPass::run(Loop &loop, LoopAnalysisManager &,
                                        LoopStandardAnalysisResults &results,
                                        LPMUpdater &) {
  constexpr uint64_t kLineBytes = 128, kMaxTrips = 32, kMaxRowLoopSize = 1024;
  uint64_t trips = results.SE.getSmallConstantTripCount(&loop);
  if (trips == 0 || !loop.isInnermost() || !loop.isLoopSimplifyForm() ||
      hasUnrollTransformation(&loop) != TM_Unspecified)
    return PreservedAnalyses::all();

  uint64_t size = 0, count = 0;
  for (BasicBlock *block : loop.blocks()) {
    size += block->size();
    for (Instruction &op : *block)
      if (uint64_t step = getRowStep(op, loop, results))
        count = std::max(count, kLineBytes / step);
  }
  count = bit_floor(
      std::min({count, kMaxTrips, kMaxRowLoopSize / size, trips / 2}));
  if (count > 1)
    addStringMetadataToLoop(&loop, "llvm.loop.unroll.count", count);
  return PreservedAnalyses::all();
}
