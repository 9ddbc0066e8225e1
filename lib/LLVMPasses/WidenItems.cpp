//===- WidenItems.cpp - Which loops over items to vectorise here ----------===//

#include "forsyde/LLVMPasses/WidenItems.h"
#include "Widener.h"
#include "forsyde/LLVMPasses/Passes.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;
using namespace forsyde;

/// LLVM's vectoriser transposes records of up to this many elements itself. It
/// takes those of eight too, but only four to a vector.
constexpr uint64_t kMaxInterleaved = 7;

static SmallVector<Loop *> findItemLoops(const LoopInfo &loops) {
  return filter_to_vector(loops.getLoopsInPreorder(), [](Loop *loop) {
    return findOptionMDForLoop(loop, "llvm.loop.parallel_accesses");
  });
}

/// Whether LLVM's vectoriser would do as well.
static bool suitsLLVM(const LaneAnalysis &lanes, const Runs &runs) {
  return lanes.items.isInnermost() &&
         all_of(make_first_range(runs), [&](Instruction *access) {
           return lanes.getStride(getLoadStorePointerOperand(access))
                      .value_or(UINT64_MAX) <=
                  kMaxInterleaved *
                      getLoadStoreType(access)->getScalarSizeInBits() / 8;
         });
}

PreservedAnalyses WidenItemsPass::run(Function &function,
                                      FunctionAnalysisManager &analyses) {
  if (all_of(findItemLoops(analyses.getResult<LoopAnalysis>(function)),
             std::mem_fn(&Loop::isInnermost)))
    return PreservedAnalyses::all();

  // Short loops are unrolled, which frees their arrays and may leave the items
  // to LLVM's vectoriser. GVN must wait: it carries loads from item to item.
  runPasses(function, analyses,
            "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
            "lower-constant-intrinsics,"
            "simplifycfg,loop-mssa(loop-rotate,licm),simplifycfg,"
            "instcombine<no-verify-fixpoint>,"
            "loop(loop-idiom,indvars,loop-deletion),"
            "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound>,"
            "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
            "simplifycfg,loop-simplify,lcssa");
  bool hasRowLoops = false;
  for (Loop *items : findItemLoops(analyses.getResult<LoopAnalysis>(function)))
    hasRowLoops |= markRowLoops(
        *items, analyses.getResult<ScalarEvolutionAnalysis>(function));
  if (hasRowLoops)
    runPasses(function, analyses,
              "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound>,"
              "simplifycfg,loop-simplify,lcssa");

  for (BasicBlock *header :
       map_to_vector(findItemLoops(analyses.getResult<LoopAnalysis>(function)),
                     [](Loop *items) { return items->getHeader(); })) {
    LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    auto &target = analyses.getResult<TargetIRAnalysis>(function);
    std::optional<LaneAnalysis> lanes = LaneAnalysis::analyze(
        *loops.getLoopFor(header), loops,
        analyses.getResult<DominatorTreeAnalysis>(function), evolution);
    if (!lanes)
      continue;
    LaneCosts costs(*lanes, target, evolution);
    if (!suitsLLVM(*lanes, costs.runs) &&
        addVectorLoops(*lanes, costs, evolution))
      analyses.invalidate(function, PreservedAnalyses::none());
  }
  return PreservedAnalyses::none();
}
