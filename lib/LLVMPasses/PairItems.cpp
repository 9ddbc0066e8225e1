//===- PairItems.cpp - Even and odd items together ------------------------===//

#include "forsyde/LLVMPasses/PairItems.h"

#include "forsyde/LLVMPasses/Passes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace forsyde;

/// The body is copied three times, and in a longer one a gather hardly counts.
constexpr size_t kMaxInstructions = 256;

/// Whether an address in `loop` depends on half of a value that counts items.
static bool readsAtHalf(const Loop &loop, PHINode &counter) {
  SetVector<Value *> sources;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &op : *block)
      if (auto *load = dyn_cast<LoadInst>(&op))
        sources.insert(load->getPointerOperand());
  auto whole = m_TruncOrSelf(m_Specific(&counter));
  for (size_t i = 0; i < sources.size(); ++i) {
    auto *op = dyn_cast<Instruction>(sources[i]);
    if (!op || !loop.contains(op))
      continue;
    if (match(op, m_Shr(whole, m_One())) ||
        match(op, m_SDiv(whole, m_SpecificInt(2))))
      return true;
    sources.insert_range(op->operand_values());
  }
  return false;
}

static bool isWorthPairing(Loop &loop, ScalarEvolution &evolution) {
  if (!loop.isInnermost() ||
      !findOptionMDForLoop(&loop, "llvm.loop.parallel_accesses") ||
      hasVectorizeTransformation(&loop) == TM_Disable ||
      !hasSingleElement(loop.getHeader()->phis()))
    return false;
  size_t size = 0;
  for (BasicBlock *block : loop.blocks())
    size += block->size();
  PHINode &counter = *loop.getHeader()->phis().begin();
  if (size > kMaxInstructions || !counter.getType()->isIntegerTy(64))
    return false;
  const auto *series = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(&counter));
  return series && series->getStepRecurrence(evolution)->isOne() &&
         readsAtHalf(loop, counter);
}

/// Whether `loop` ends only at its latch, after a known number of items, and
/// leaves no values behind.
static bool isPlain(Loop &loop, ScalarEvolution &evolution) {
  return loop.isLoopSimplifyForm() &&
         loop.getExitingBlock() == loop.getLoopLatch() && loop.getExitBlock() &&
         loop.getExitBlock()->phis().empty() &&
         evolution.hasLoopInvariantBackedgeTakenCount(&loop) &&
         evolution.getBackedgeTakenCount(&loop)->getType()->isIntegerTy(64);
}

/// Appends a copy of the body of `loop` for one item.
static void emitItem(IRBuilder<> &b, const Loop &loop, Value *item) {
  BasicBlock *header = loop.getHeader();
  ValueToValueMapTy copies;
  SmallVector<BasicBlock *> blocks;
  for (BasicBlock *block : loop.blocks()) {
    blocks.push_back(CloneBasicBlock(block, copies, "", header->getParent()));
    copies[block] = blocks.back();
  }
  copies[&header->front()] = item;
  blocks.front()->front().eraseFromParent();
  remapInstructionsInBlocks(blocks, copies);
  // What one item's tokens promise about each other does not cover the next's.
  SmallVector<MDNode *> scopes;
  identifyNoAliasScopesToClone(blocks, scopes);
  cloneAndAdaptNoAliasScopes(scopes, blocks, b.getContext(), "item");

  b.CreateBr(blocks.front());
  auto *latch = cast<BasicBlock>(copies[loop.getLoopLatch()]);
  latch->getTerminator()->eraseFromParent();
  b.SetInsertPoint(latch);
}

static void pair(Loop &loop, ScalarEvolution &evolution) {
  BasicBlock *header = loop.getHeader();
  BasicBlock *preheader = loop.getLoopPreheader();
  BasicBlock *latch = loop.getLoopLatch();
  BasicBlock *exit = loop.getExitBlock();
  auto &counter = cast<PHINode>(header->front());
  auto createBlock = [&] {
    return BasicBlock::Create(header->getContext(), "pairs",
                              header->getParent(), header);
  };
  BasicBlock *odd = createBlock();
  BasicBlock *test = createBlock();
  BasicBlock *body = createBlock();
  BasicBlock *rest = createBlock();

  Value *repeats =
      SCEVExpander(evolution, "items")
          .expandCodeFor(evolution.getBackedgeTakenCount(&loop),
                         counter.getType(), preheader->getTerminator());
  preheader->getTerminator()->eraseFromParent();
  IRBuilder<> b(preheader);
  Value *first = counter.getIncomingValueForBlock(preheader);
  Value *one = b.getInt64(1);
  Value *end = b.CreateAdd(b.CreateAdd(first, repeats), one);
  Value *firstPair = b.CreateAShr(b.CreateAdd(first, one), one);
  Value *endPair = b.CreateAShr(end, one);
  b.CreateCondBr(b.CreateTrunc(first, b.getInt1Ty()), odd, test);

  b.SetInsertPoint(odd);
  emitItem(b, loop, first);
  BasicBlock *afterOdd = b.GetInsertBlock();
  b.CreateBr(test);

  b.SetInsertPoint(test);
  PHINode *number = b.CreatePHI(counter.getType(), 3);
  number->addIncoming(firstPair, preheader);
  number->addIncoming(firstPair, afterOdd);
  Value *even = b.CreateShl(number, one, "", /*HasNUW=*/false, /*HasNSW=*/true);
  b.CreateCondBr(b.CreateICmpSLT(number, endPair), body, rest);

  b.SetInsertPoint(body);
  emitItem(b, loop, even);
  emitItem(b, loop, b.CreateOr(even, one));
  number->addIncoming(b.CreateNSWAdd(number, one), b.GetInsertBlock());
  b.CreateBr(test);

  b.SetInsertPoint(rest);
  b.CreateCondBr(b.CreateICmpSLT(even, end), header, exit);
  counter.setIncomingValueForBlock(preheader, even);
  counter.replaceIncomingBlockWith(preheader, rest);
  // The old loop is left with one item at most.
  header->removePredecessor(latch);
  latch->getTerminator()->eraseFromParent();
  BranchInst::Create(exit, latch);
}

PreservedAnalyses PairItemsPass::run(Function &function,
                                     FunctionAnalysisManager &analyses) {
  SmallVector<BasicBlock *> headers;
  for (Loop *loop :
       analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
    if (isWorthPairing(*loop,
                       analyses.getResult<ScalarEvolutionAnalysis>(function)))
      headers.push_back(loop->getHeader());
  if (headers.empty())
    return PreservedAnalyses::all();

  for (BasicBlock *header : headers) {
    runPasses(function, analyses, "loop-simplify,lcssa");
    Loop &loop = *analyses.getResult<LoopAnalysis>(function).getLoopFor(header);
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    if (!isPlain(loop, evolution))
      continue;
    pair(loop, evolution);
    analyses.invalidate(function, PreservedAnalyses::none());
  }
  runPasses(function, analyses,
            "simplifycfg,loop-mssa(loop-rotate),correlated-propagation,"
            "instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>,"
            "loop-mssa(licm)");
  return PreservedAnalyses::none();
}
