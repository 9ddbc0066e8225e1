//===- TripCounts.cpp - How often loops run -------------------------------===//

#include "TripCounts.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/ConstantFold.h"

#include <cmath>

using namespace llvm;
using namespace forsyde;
using namespace forsyde::analysis;

/// A bound this high only says that a counter fits its type.
static constexpr double kMeaninglessBound = 1 << 28;

BinaryOperator *analysis::getCounterStep(PHINode &phi, const Loop &loop) {
  BasicBlock *latch = loop.getLoopLatch();
  if (!latch || !phi.getType()->isIntegerTy())
    return nullptr;
  auto *step = dyn_cast<BinaryOperator>(phi.getIncomingValueForBlock(latch));
  if (!step)
    return nullptr;
  unsigned own = step->isCommutative() && step->getOperand(1) == &phi;
  return step->getOperand(own) == &phi &&
                 loop.isLoopInvariant(step->getOperand(1 - own))
             ? step
             : nullptr;
}

static std::optional<double> getNumber(const SCEV *expression) {
  if (const auto *constant = dyn_cast<SCEVConstant>(expression))
    return double(constant->getAPInt().getLimitedValue());
  return std::nullopt;
}

/// The blocks that may leave `loop`, other than for a failed assertion.
static SmallVector<BasicBlock *> getTests(const Loop &loop) {
  SmallVector<BasicBlock *> tests;
  loop.getExitingBlocks(tests);
  erase_if(tests, [&](BasicBlock *test) {
    return all_of(successors(test), [&](BasicBlock *next) {
      return loop.contains(next) || next->isEHPad() ||
             isa<UnreachableInst>(next->getTerminator());
    });
  });
  return tests;
}

TripCounts::TripCounts(Function &function,
                       const TargetLibraryInfoImpl &libraryFacts)
    : dominators(function), loops(dominators), library(libraryFacts),
      assumptions(function),
      evolution(function, library, assumptions, dominators, loops) {
  // LLVM will move out of a loop what does not change in it.
  for (Loop *loop : loops.getLoopsInPreorder())
    for (BasicBlock *block : loop->blocks())
      for (Instruction &op : make_early_inc_range(*block))
        if (bool moved = false; loop->hasLoopInvariantOperands(&op))
          loop->makeLoopInvariant(&op, moved);

  for (Loop *loop : loops.getLoopsInPreorder()) {
    findCount(*loop);
    findBound(*loop);
  }
}

void TripCounts::findBound(const Loop &loop) {
  for (BasicBlock *test : getTests(loop)) {
    std::optional<double> backedges = getNumber(
        evolution.getExitCount(&loop, test, ScalarEvolution::ConstantMaximum));
    if (!backedges || (*backedges >= kMeaninglessBound && !getCount(loop)))
      continue;
    Bound bound{test, *backedges};
    Bound &lowest = bounds.try_emplace(&loop, bound).first->second;
    if (bound.backedges < lowest.backedges)
      lowest = bound;
  }
}

void TripCounts::findCount(const Loop &loop) {
  double count = INFINITY;
  for (BasicBlock *test : getTests(loop)) {
    std::optional<double> backedges =
        getNumber(evolution.getExitCount(&loop, test));
    if (!backedges)
      return;
    // A test at the end of the body lets the last trip finish.
    count = std::min(count, *backedges + loop.isLoopLatch(test));
  }
  if (std::isfinite(count))
    counts[&loop] = count;
}

double TripCounts::getBound(const Loop &loop, const BasicBlock *block) const {
  auto found = bounds.find(&loop);
  if (found == bounds.end())
    return INFINITY;
  auto [test, backedges] = found->second;
  return backedges + !dominators.properlyDominates(test, block);
}

std::optional<double> TripCounts::getCount(const Loop &loop) const {
  auto found = counts.find(&loop);
  return found == counts.end() ? std::nullopt : std::optional(found->second);
}

/// The value of `phi` after `trips` trips, if it is a counter of `loop` with a
/// constant start and step.
static Constant *getValueAfter(PHINode &phi, const Loop &loop, uint64_t trips) {
  BinaryOperator *step = getCounterStep(phi, loop);
  BasicBlock *preheader = loop.getLoopPreheader();
  if (!step || !preheader)
    return nullptr;
  auto *start = dyn_cast<ConstantInt>(phi.getIncomingValueForBlock(preheader));
  auto *amount =
      dyn_cast<ConstantInt>(step->getOperand(step->getOperand(0) == &phi));
  if (!start || !amount)
    return nullptr;
  if (step->getOpcode() == Instruction::Add)
    return ConstantInt::get(phi.getType(),
                            start->getValue() + amount->getValue() * trips);
  // A counter that is scaled runs out of bits after so many trips.
  if (trips > start->getBitWidth())
    return nullptr;
  Constant *value = start;
  for (uint64_t trip = 0; value && trip != trips; ++trip)
    value = ConstantFoldBinaryInstruction(step->getOpcode(), value, amount);
  return value;
}

void TripCounts::fixOuterCounters() {
  auto isUncounted = [&](const Loop *loop) { return !getCount(*loop); };
  // Outer loops come first, since their counters may start the inner ones.
  for (Loop *loop : loops.getLoopsInPreorder()) {
    if (isUncounted(loop) && !loop->isOutermost())
      findCount(*loop);
    std::optional<double> count = getCount(*loop);
    if (!count || none_of(loop->getLoopsInPreorder(), isUncounted))
      continue;
    evolution.forgetLoop(loop);
    // Replacing one counter may delete another.
    SmallVector<std::pair<WeakVH, Constant *>> counters;
    for (PHINode &phi : loop->getHeader()->phis())
      if (Constant *middle = getValueAfter(phi, *loop, uint64_t(*count / 2)))
        counters.emplace_back(&phi, middle);
    for (auto &[phi, middle] : counters)
      if (phi)
        replaceAndRecursivelySimplify(cast<Instruction>(phi), middle);
  }
}
