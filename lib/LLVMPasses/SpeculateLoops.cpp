//===- SpeculateLoops.cpp - Fewer exit tests in tight loops ---------------===//

#include "forsyde/LLVMPasses/SpeculateLoops.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Utils/LoopPeel.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace forsyde;

/// The iterations that run ahead, as one batch, between two exit tests.
constexpr unsigned kBatchSize = 8;
/// In a longer loop the branch hardly counts, but discarded iterations do.
constexpr size_t kMaxInstructions = 32;

/// Whether `inst` is harmless and quick, even in a discarded iteration.
static bool canRunAhead(const Instruction &inst) {
  if (isa<PHINode, BranchInst>(inst))
    return true;
  return isSafeToSpeculativelyExecute(&inst) && !inst.mayReadFromMemory() &&
         !inst.isIntDivRem() && inst.getOpcode() != Instruction::FDiv &&
         !match(&inst, m_Sqrt(m_Value()));
}

/// The successor of `block` that stays in `loop`, if there is just one.
static BasicBlock *getNext(const Loop &loop, BasicBlock *block) {
  auto inside = make_filter_range(
      successors(block), [&](BasicBlock *to) { return loop.contains(to); });
  return hasSingleElement(inside) ? *inside.begin() : nullptr;
}

/// LLVM unrolls the loops whose trip count is small, or known on entry.
static bool isWorthSpeculating(Loop *loop, ScalarEvolution &evolution) {
  size_t size = 0;
  for (BasicBlock *block : loop->blocks()) {
    if (!getNext(*loop, block) || !all_of(*block, canRunAhead) ||
        (block != loop->getHeader() && !block->phis().empty()))
      return false;
    size += block->size();
  }
  unsigned maxTrips = evolution.getSmallConstantMaxTripCount(loop);
  return size <= kMaxInstructions && !loop->hasNoExitBlocks() &&
         (maxTrips == 0 || maxTrips > 2 * kBatchSize) &&
         !evolution.hasLoopInvariantBackedgeTakenCount(loop);
}

namespace {
/// A condition, and the value that it has while the loop goes on.
struct Test {
  Value *condition;
  bool expected;
};
} // namespace

/// Splits `test` into tests that must all hold.
static void splitTests(Test test, SmallVectorImpl<Test> &tests) {
  auto [condition, expected] = test;
  Value *lhs = nullptr;
  Value *rhs = nullptr;
  if (expected ? match(condition, m_LogicalAnd(m_Value(lhs), m_Value(rhs)))
               : match(condition, m_LogicalOr(m_Value(lhs), m_Value(rhs)))) {
    splitTests({lhs, expected}, tests);
    splitTests({rhs, expected}, tests);
  } else {
    tests.push_back(test);
  }
}

/// Appends a batch of iterations of `loop`. They advance `state`, which has a
/// value for each phi. Returns whether the loop goes on after all of them.
static Value *emitBatch(IRBuilder<> &b, const Loop &loop, BasicBlock *latch,
                        MutableArrayRef<Value *> state) {
  BasicBlock *body = loop.getHeader();
  SmallVector<Instruction *> step;
  SmallVector<Test> tests;
  BasicBlock *block = body;
  do {
    auto *branch = cast<BranchInst>(block->getTerminator());
    append_range(step, make_pointer_range(make_range(block->getFirstNonPHIIt(),
                                                     branch->getIterator())));
    block = getNext(loop, block);
    if (branch->isConditional())
      splitTests({branch->getCondition(), branch->getSuccessor(0) == block},
                 tests);
  } while (block != body);
  // The results of each test are chained separately, so that LLVM can fold all
  // tests of a counter into one. A chain is a logical `and`, so once a test has
  // failed it ignores the poison that later iterations may compute.
  SmallVector<Value *> chains(tests.size(), b.getTrue());

  for (unsigned trip = 0; trip < kBatchSize; ++trip) {
    DenseMap<Value *, Value *> copies;
    auto get = [&](Value *value) { return copies.lookup_or(value, value); };
    for (auto [phi, value] : zip_equal(body->phis(), state))
      copies[&phi] = value;
    for (Instruction *inst : step) {
      Instruction *copy = b.Insert(inst->clone());
      copy->dropUBImplyingAttrsAndMetadata();
      for (Use &operand : copy->operands())
        operand = get(operand);
      copies[inst] = copy;
    }
    for (auto [test, chain] : zip_equal(tests, chains)) {
      Value *holds = get(test.condition);
      chain =
          b.CreateLogicalAnd(chain, test.expected ? holds : b.CreateNot(holds));
    }
    for (auto [phi, value] : zip_equal(body->phis(), state))
      value = get(phi.getIncomingValueForBlock(latch));
  }
  for (Value *&chain : chains)
    chain = b.CreateFreeze(chain);
  return b.CreateAnd(chains);
}

/// Puts a loop of batches before `loop`, which is left to repeat the batch that
/// overshot.
static void runAhead(const Loop &loop) {
  BasicBlock *preheader = loop.getLoopPreheader();
  BasicBlock *body = loop.getHeader();
  BasicBlock *latch = loop.getLoopLatch();
  auto createBlock = [&] {
    return BasicBlock::Create(body->getContext(), "ahead", body->getParent(),
                              body);
  };
  // A batch must keep its starting state in case it overshoots. With two
  // batches that take turns, that needs no copies between registers.
  std::array<BasicBlock *, 2> batches = {createBlock(), createBlock()};
  preheader->getTerminator()->replaceSuccessorWith(body, batches[0]);

  IRBuilder<> b(batches[0]);
  SmallVector<Value *> state;
  for (PHINode &phi : body->phis()) {
    PHINode *start = b.CreatePHI(phi.getType(), 2);
    start->addIncoming(phi.removeIncomingValue(preheader), preheader);
    state.push_back(start);
  }
  for (auto [turn, batch] : enumerate(batches)) {
    for (auto [phi, value] : zip_equal(body->phis(), state))
      phi.addIncoming(value, batch);
    b.SetInsertPoint(batch);
    b.CreateCondBr(emitBatch(b, loop, latch, state), batches[1 - turn], body);
  }
  for (auto [start, value] : zip_equal(batches[0]->phis(), state))
    start.addIncoming(value, batches[1]);
}

PreservedAnalyses SpeculateLoopsPass::run(Function &function,
                                          FunctionAnalysisManager &analyses) {
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  auto &assumptions = analyses.getResult<AssumptionAnalysis>(function);

  SmallVector<Loop *> chosen;
  for (Loop *loop : loops.getLoopsInPreorder())
    if (isWorthSpeculating(loop, evolution))
      chosen.push_back(loop);
  if (chosen.empty())
    return PreservedAnalyses::all();

  // Peeling lets a loop that ends early finish without a wasted batch.
  for (Loop *loop : chosen) {
    simplifyLoop(loop, &dominators, &loops, &evolution, &assumptions,
                 /*MSSAU=*/nullptr, /*PreserveLCSSA=*/false);
    formLCSSA(*loop, dominators, &loops, &evolution);
    ValueToValueMapTy copies;
    peelLoop(loop, kBatchSize, /*PeelLast=*/false, &loops, &evolution,
             dominators, &assumptions, /*PreserveLCSSA=*/false, copies);
  }
  for (Loop *loop : chosen)
    runAhead(*loop);
  analyses.invalidate(function, PreservedAnalyses::none());
  InstCombinePass().run(function, analyses);
  return PreservedAnalyses::none();
}

PreservedAnalyses
MarkSpeculativeLoopsPass::run(Function &function,
                              FunctionAnalysisManager &analyses) {
  auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  for (Loop *loop :
       analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
    if (hasUnrollTransformation(loop) == TM_Unspecified &&
        isWorthSpeculating(loop, evolution))
      loop->setLoopAlreadyUnrolled();
  return PreservedAnalyses::all();
}
