//===- LaneRuns.cpp - Loads that read a row for each lane -----------------===//

#include "LaneRuns.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <map>

using namespace llvm;
using namespace forsyde;

/// Shuffles are cheapest within this part of a vector.
constexpr int64_t kRunBytes = 16;

/// The bytes that `op` loads, or 0 if it cannot be part of a run. Those read
/// what no store changes, so they may move.
static int64_t getElementBytes(Instruction &op) {
  auto *load = dyn_cast<LoadInst>(&op);
  if (!load)
    return 0;
  auto *buffer =
      dyn_cast<Argument>(getUnderlyingObject(load->getPointerOperand()));
  int64_t bytes = op.getType()->getScalarSizeInBits() / 8;
  return buffer && buffer->hasNoAliasAttr() && buffer->onlyReadsMemory() &&
                 (bytes == 4 || bytes == 8)
             ? bytes
             : 0;
}

/// What `value` grows by in each iteration of `loop`, or 0 if that is unknown.
static int64_t getStep(const SCEV *value, const Loop &loop,
                       ScalarEvolution &evolution) {
  const auto *series = dyn_cast<SCEVAddRecExpr>(value);
  if (!series)
    return 0;
  if (series->getLoop() != &loop)
    return getStep(series->getStart(), loop, evolution);
  const auto *step =
      dyn_cast<SCEVConstant>(series->getStepRecurrence(evolution));
  return step ? step->getAPInt().getSExtValue() : 0;
}

/// Whether `loop` carries a number whose operations must keep their order. Any
/// other loop is better vectorised along its row, which LLVM does.
static bool isOrdered(Loop &loop) {
  return any_of(loop.getHeader()->phis(), [&](PHINode &phi) {
    auto *next = dyn_cast<FPMathOperator>(
        phi.getIncomingValueForBlock(loop.getLoopLatch()));
    return next && !next->hasAllowReassoc();
  });
}

bool forsyde::markRowLoops(Loop &items, ScalarEvolution &evolution) {
  bool hasMarked = false;
  for (Loop *loop : items.getLoopsInPreorder()) {
    if (loop == &items || loop->getNumBlocks() != 1 || !isOrdered(*loop) ||
        hasUnrollTransformation(loop) != TM_Unspecified ||
        !evolution.hasLoopInvariantBackedgeTakenCount(loop))
      continue;
    for (Instruction &op : *loop->getHeader()) {
      int64_t bytes = getElementBytes(op);
      if (!bytes)
        continue;
      const SCEV *address = evolution.getSCEV(op.getOperand(0));
      if (getStep(address, *loop, evolution) != bytes ||
          getStep(address, items, evolution) < kRunBytes)
        continue;
      addStringMetadataToLoop(loop, "llvm.loop.unroll.count",
                              kRunBytes / bytes);
      hasMarked = true;
    }
  }
  return hasMarked;
}

/// Finds the runs among `loads`, which are keyed by their offsets.
static void addRuns(const std::map<int64_t, LoadInst *> &loads, Runs &runs) {
  Run run;
  int64_t end = 0;
  for (auto [offset, load] : loads) {
    if (!run.empty() && (offset != end || load->getType() != run[0]->getType()))
      run.clear();
    run.push_back(load);
    int64_t bytes = getElementBytes(*load);
    end = offset + bytes;
    if (static_cast<int64_t>(run.size()) * bytes != kRunBytes)
      continue;
    LoadInst *first = *min_element(
        run, [](LoadInst *a, LoadInst *b) { return a->comesBefore(b); });
    runs[first] = std::exchange(run, {});
  }
}

Runs forsyde::findRuns(const LaneAnalysis &lanes, ScalarEvolution &evolution) {
  Runs runs;
  for (BasicBlock *block : lanes.blocks) {
    // The loads whose addresses differ by constants from one of theirs.
    SmallVector<std::pair<const SCEV *, std::map<int64_t, LoadInst *>>> rows;
    for (Instruction &op : *block) {
      if (!getElementBytes(op) ||
          lanes.getStride(op.getOperand(0)).value_or(0) < kRunBytes)
        continue;
      const SCEV *address = evolution.getSCEV(op.getOperand(0));
      std::optional<APInt> offset;
      auto *row = find_if(rows, [&](auto &known) {
        offset = evolution.computeConstantDifference(address, known.first);
        return offset.has_value();
      });
      if (row == rows.end())
        rows.push_back({address, {{0, cast<LoadInst>(&op)}}});
      else
        row->second.emplace(offset->getSExtValue(), cast<LoadInst>(&op));
    }
    for (auto &loads : make_second_range(rows))
      addRuns(loads, runs);
  }
  return runs;
}

SmallVector<Value *> forsyde::emitRun(IRBuilderBase &b, const Run &run,
                                      Value *address, uint64_t stride,
                                      unsigned width) {
  // Vector k holds the elements of the lanes k, k + length, and so on.
  auto length = static_cast<unsigned>(run.size());
  Type *type = FixedVectorType::get(run[0]->getType(), length);
  SmallVector<Value *> vectors;
  for (unsigned first = 0; first < length; ++first) {
    SmallVector<Value *> parts;
    for (unsigned lane = first; lane < width; lane += length)
      parts.push_back(b.CreateAlignedLoad(
          type, b.CreatePtrAdd(address, b.getInt64(lane * stride)),
          commonAlignment(run[0]->getAlign(), stride)));
    vectors.push_back(parts.size() == 1 ? parts[0]
                                        : concatenateVectors(b, parts));
  }

  // Interleaving the halves, log2(length) times, transposes each square.
  std::array<SmallVector<int>, 2> halves;
  for (auto [half, mask] : enumerate(halves))
    for (unsigned i = 0; i < width; ++i)
      mask.push_back(static_cast<int>(i / length * length + half * length / 2 +
                                      i % length / 2 + i % 2 * width));
  for (unsigned round = 1; round < length; round *= 2) {
    SmallVector<Value *> next;
    for (unsigned k = 0; k < length / 2; ++k)
      for (ArrayRef<int> mask : halves)
        next.push_back(
            b.CreateShuffleVector(vectors[k], vectors[k + length / 2], mask));
    vectors = std::move(next);
  }
  return vectors;
}
