//===- LaneCosts.cpp - Whether and how wide to vectorise ------------------===//

#include "LaneCosts.h"
#include "forsyde/LLVMPasses/ColdCalls.h"
#include "llvm/Analysis/IVDescriptors.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetTransformInfo.h"

#include <cmath>

using namespace llvm;
using namespace forsyde;

/// The trip count to assume of a loop whose length is unknown.
constexpr unsigned kUsualTrips = 32;
/// How much longer than the average lane the slowest stays in a loop.
constexpr double kSlowestLane = 1.5;
/// The margin by which vector code must win, since the costs are guesses.
constexpr double kMinGain = 1.25;
/// A processor starts two additions a cycle and each takes four, so more
/// vectors for one sum gain nothing.
constexpr unsigned kMaxVectorsPerValue = 8;
/// A step with more vector instructions for each value that it carries keeps
/// the processor busy while that value is awaited.
constexpr size_t kMaxOpsPerCarried = 6;

// LLVM's tables count throughput, in units of a simple instruction. An item's
// own operations mostly wait for each other, so these latencies count too.
constexpr double kFloatCost = 4;
constexpr double kDivisionCost = 32;
/// What mispredictions cost at a scalar branch that depends on the item: one
/// that chooses between arms, and one that leaves a loop.
constexpr double kBranchCost = 8;
constexpr double kExitCost = 2;

SmallVector<Instruction *> LaneCosts::getInnerVectorOps() const {
  SmallVector<Instruction *> ops;
  for (Loop *loop : lanes.items)
    for (BasicBlock *block : loop->blocks())
      for (Instruction &op : *block)
        if (!lanes.getStride(&op))
          ops.push_back(&op);
  return ops;
}

unsigned LaneCosts::getLanesPerVector() const {
  // Only phis and floating-point values decide. Other wide integers are mostly
  // indices, which LLVM narrows again for a gather.
  unsigned bits = 32;
  for (Instruction *op : getInnerVectorOps())
    if (isa<PHINode>(op) || op->getType()->isFloatingPointTy())
      bits = std::max(bits, op->getType()->getScalarSizeInBits());
  return target.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector) /
         bits;
}

bool LaneCosts::hasRegularSteps() const {
  auto isCounted = [&](Loop *loop) { return lanes.isCounted(*loop); };
  auto isRegular = [&](Instruction *op) {
    return !isa<LoadInst, StoreInst>(op) || lanes.isDense(*op);
  };
  return all_of(drop_begin(lanes.items.getLoopsInPreorder()), isCounted) &&
         all_of(getInnerVectorOps(), isRegular);
}

unsigned LaneCosts::chooseVectorsPerValue() const {
  auto isVector = [&](Instruction &op) { return !lanes.getStride(&op); };
  size_t carried = 0;
  for (Loop *loop : lanes.items.getLoopsInPreorder())
    carried = std::max<size_t>(carried,
                               count_if(loop->getHeader()->phis(), isVector));
  // A guarded call has no form for the widest vectors.
  auto hasGuardedCall = [](BasicBlock *block) {
    return any_of(*block, [](Instruction &op) {
      return getGuardedVariant(op, /*width=*/1);
    });
  };
  if (carried == 0 || !hasRegularSteps() || !lanes.locals.empty() ||
      any_of(lanes.blocks, hasGuardedCall))
    return kVectorsPerValue;

  // The carried values should fill half of the registers, but leave a quarter.
  unsigned registers = target.getNumberOfRegisters(
      target.getRegisterClassForType(/*Vector=*/true));
  bool isLight = count_if(getInnerVectorOps(), std::not_fn(IsaPred<PHINode>)) <=
                 static_cast<ptrdiff_t>(kMaxOpsPerCarried * carried);
  unsigned limit = isLight ? kMaxVectorsPerValue : kVectorsPerValue;
  if (unsigned items = evolution.getSmallConstantMaxTripCount(&lanes.items))
    limit = std::min(limit, items / getLanesPerVector());
  unsigned vectors = 1;
  while (2 * vectors <= limit && carried * vectors < registers / 2 &&
         2 * carried * vectors <= registers * 3 / 4)
    vectors *= 2;
  return vectors;
}

SmallVector<LaneCosts::Shape, 2> LaneCosts::chooseShapes() const {
  unsigned vectors = chooseVectorsPerValue();
  unsigned width = vectors * getLanesPerVector();
  bool takesMasks =
      all_of(make_second_range(runs), std::mem_fn(&Run::takesMask));
  // Masks cost little, unless they are on the accesses of an inner loop.
  if (vectors <= kVectorsPerValue && takesMasks &&
      none_of(getInnerVectorOps(), IsaPred<LoadInst, StoreInst>))
    return {{width, /*isMasked=*/true}};
  if (!hasRegularSteps() || !takesMasks)
    return {{width, /*isMasked=*/false}};
  unsigned tail = std::clamp(vectors / 2, 1u, kVectorsPerValue);
  return {{width, /*isMasked=*/false},
          {tail * getLanesPerVector(), /*isMasked=*/true}};
}

double LaneCosts::getCost(Instruction &op) const {
  InstructionCost cost =
      target.getInstructionCost(&op, TargetTransformInfo::TCK_RecipThroughput);
  if (!cost.isValid())
    return HUGE_VAL;
  double latency = 0;
  if (op.getOpcode() == Instruction::FDiv ||
      (op.isIntDivRem() && !isa<Constant>(op.getOperand(1))))
    latency = kDivisionCost;
  else if (op.isBinaryOp() && op.getType()->isFPOrFPVectorTy())
    latency = kFloatCost;
  return std::max<double>(cost.getValue(), latency);
}

double LaneCosts::getTrips(Loop &loop) const {
  if (unsigned trips = evolution.getSmallConstantTripCount(&loop))
    return trips;
  unsigned limit = evolution.getSmallConstantMaxTripCount(&loop);
  return limit ? std::min(limit, kUsualTrips) : kUsualTrips;
}

double LaneCosts::getVectorTrips(Loop &loop) const {
  return getTrips(loop) * (lanes.isCounted(loop) ? 1 : kSlowestLane);
}

double LaneCosts::getScalarTrips(Loop &loop) const {
  auto isNoObstacle = [&](PHINode &phi) {
    RecurrenceDescriptor reduction;
    return (evolution.isSCEVable(phi.getType()) &&
            isa<SCEVAddRecExpr>(evolution.getSCEV(&phi))) ||
           (RecurrenceDescriptor::isReductionPHI(&phi, &loop, reduction) &&
            !reduction.hasExactFPMath());
  };
  double trips = getTrips(loop);
  if (!loop.isInnermost() || !loop.getExitingBlock() ||
      !evolution.hasLoopInvariantBackedgeTakenCount(&loop) ||
      !all_of(loop.getHeader()->phis(), isNoObstacle))
    return trips;
  // LLVM can vectorise such a loop by itself, and then needs no gathers.
  return std::max(trips / getLanesPerVector(), 1.0);
}

double LaneCosts::getScalarCost() const {
  DenseMap<BasicBlock *, double> frequencies;
  double cost = 0;
  for (BasicBlock *block : lanes.blocks) {
    Loop *loop = lanes.loops.getLoopFor(block);
    auto countArms = [&](BasicBlock *from) {
      return count_if(successors(from),
                      [&](BasicBlock *to) { return loop->contains(to); });
    };
    double often = 1;
    if (loop != &lanes.items || block != loop->getHeader()) {
      BasicBlock *fork = lanes.getFork(block);
      often = frequencies[fork];
      // Arms are equally likely, but a loop is seldom skipped.
      if (block == loop->getHeader())
        often *= getScalarTrips(*loop);
      else if (!lanes.isJoin(block) && none_of(*loop, [&](Loop *inner) {
                 return inner->getLoopPreheader() == block;
               }))
        often /= countArms(fork);
    }
    frequencies[block] = often;
    for (Instruction &op : *block)
      cost += often * getCost(op);
    if (!lanes.isUniform(block->getTerminator()))
      cost += often * (countArms(block) > 1 ? kBranchCost : kExitCost);
  }
  return cost;
}

bool LaneCosts::isProfitable(double vectorCostPerItem) const {
  return vectorCostPerItem * kMinGain <= getScalarCost();
}
