//===- LaneRuns.cpp - Accesses to a row for each lane ---------------------===//

#include "LaneRuns.h"

#include "llvm/Analysis/AliasAnalysis.h"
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
/// Where each lane reads a pair, such as a complex float, two lanes share them.
constexpr int64_t kPairBytes = kRunBytes / 2;

bool Run::isPair() const {
  const auto *bytes = dyn_cast<SCEVConstant>(stride);
  return bytes && bytes->getAPInt() == kPairBytes && accesses.size() == 2 &&
         getLoadStoreType(accesses[0])->getScalarSizeInBits() / 8 ==
             kPairBytes / 2;
}

static const Argument *getBuffer(Instruction &op) {
  Value *pointer = getLoadStorePointerOperand(&op);
  const auto *buffer =
      pointer ? dyn_cast<Argument>(getUnderlyingObject(pointer)) : nullptr;
  return buffer && buffer->hasNoAliasAttr() ? buffer : nullptr;
}

/// Whether `op` may use memory of `buffer`.
static bool mayTouch(Instruction &op, const Argument *buffer) {
  Value *pointer = getLoadStorePointerOperand(&op);
  return pointer ? getBuffer(op) == buffer ||
                       !isIdentifiedObject(getUnderlyingObject(pointer))
                 : op.mayReadOrWriteMemory() && !LaneAnalysis::isHint(op);
}

/// The bytes that `op` accesses, or 0 if it cannot be part of a run. The loads
/// of a run read what no store of their block changes, so they may move.
static int64_t getElementBytes(Instruction &op) {
  const Argument *buffer = getBuffer(op);
  auto mayChange = [&](Instruction &other) {
    return other.mayWriteToMemory() && mayTouch(other, buffer);
  };
  if (!buffer || (isa<LoadInst>(op) && !buffer->onlyReadsMemory() &&
                  any_of(reverse(*op.getParent()), mayChange)))
    return 0;
  int64_t bytes = getLoadStoreType(&op)->getScalarSizeInBits() / 8;
  return bytes == 2 || bytes == 4 || bytes == 8 ? bytes : 0;
}

/// What `value` grows by in each iteration of `loop`, or null if unknown.
static const SCEV *getStep(const SCEV *value, const Loop &loop,
                           ScalarEvolution &evolution) {
  const auto *series = dyn_cast<SCEVAddRecExpr>(value);
  if (!series || !series->isAffine())
    return nullptr;
  const SCEV *step = series->getStepRecurrence(evolution);
  if (!evolution.isLoopInvariant(step, &loop))
    return nullptr;
  return series->getLoop() == &loop
             ? step
             : getStep(series->getStart(), loop, evolution);
}

/// The same, or 0 if that is no constant.
static int64_t getConstantStep(const SCEV *value, const Loop &loop,
                               ScalarEvolution &evolution) {
  const auto *step =
      dyn_cast_if_present<SCEVConstant>(getStep(value, loop, evolution));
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
      if (bytes < 4 || !isa<LoadInst>(op))
        continue;
      const SCEV *address = evolution.getSCEV(op.getOperand(0));
      if (getConstantStep(address, *loop, evolution) != bytes ||
          getConstantStep(address, items, evolution) < kRunBytes)
        continue;
      addStringMetadataToLoop(loop, "llvm.loop.unroll.count",
                              kRunBytes / bytes);
      hasMarked = true;
    }
  }
  return hasMarked;
}

namespace {
/// The accesses of a block whose addresses differ by constants from `address`.
struct Row {
  const SCEV *address, *stride;
  std::multimap<int64_t, Instruction *> accesses;
};
} // namespace

static void addRuns(const Row &row, Runs &runs) {
  Run run{{}, row.stride};
  int64_t end = 0;
  for (auto [offset, op] : row.accesses) {
    // A second load of the same place stays by itself.
    if (!run.accesses.empty() && offset < end)
      continue;
    if (!run.accesses.empty() &&
        (offset != end ||
         getLoadStoreType(op) != getLoadStoreType(run.accesses.front())))
      run.accesses.clear();
    run.accesses.push_back(op);
    int64_t bytes = getElementBytes(*op);
    end = offset + bytes;
    if (static_cast<int64_t>(run.accesses.size()) * bytes != kRunBytes &&
        !run.isPair())
      continue;
    auto [first, last] = std::minmax_element(
        run.accesses.begin(), run.accesses.end(),
        [](Instruction *a, Instruction *b) { return a->comesBefore(b); });
    runs[run.stores() ? *last : *first] = run;
    run.accesses.clear();
  }
}

/// Whether the stores of `row` may wait for each other: they overlap nothing
/// else that their block does.
static bool canPostpone(const Row &row, BasicBlock &block) {
  Instruction &first = *row.accesses.begin()->second;
  int64_t end = INT64_MIN;
  for (auto [offset, op] : row.accesses)
    if (offset < std::exchange(end, offset + getElementBytes(*op)))
      return false;
  auto isNear = [&](Instruction &op) { return mayTouch(op, getBuffer(first)); };
  return count_if(block, isNear) == static_cast<ptrdiff_t>(row.accesses.size());
}

/// The stride of an access that may be part of a run, or else null.
static const SCEV *getRowStride(const LaneAnalysis &lanes, Instruction &op,
                                ScalarEvolution &evolution) {
  int64_t bytes = getElementBytes(op);
  if (!bytes)
    return nullptr;
  Value *pointer = getLoadStorePointerOperand(&op);
  if (LaneAnalysis::Stride stride = lanes.getStride(pointer))
    return (*stride >= kRunBytes && bytes >= 4 && isa<LoadInst>(op)) ||
                   (*stride == kPairBytes && bytes == 4)
               ? evolution.getConstant(APInt(64, *stride))
               : nullptr;
  // Rows whose distance is known only at run time are the segments of a stream.
  // Only in a counted loop are all lanes at the same place of theirs.
  for (Loop *loop = lanes.loops.getLoopFor(op.getParent());
       loop != &lanes.items; loop = loop->getParentLoop())
    if (!lanes.isCounted(*loop))
      return nullptr;
  const SCEV *address = evolution.getSCEV(pointer);
  bool followsOtherLoop = SCEVExprContains(address, [&](const SCEV *part) {
    const auto *series = dyn_cast<SCEVAddRecExpr>(part);
    return series && !series->getLoop()->contains(&op);
  });
  return followsOtherLoop ? nullptr : getStep(address, lanes.items, evolution);
}

Runs forsyde::findRuns(const LaneAnalysis &lanes, ScalarEvolution &evolution) {
  Runs runs;
  for (BasicBlock *block : lanes.blocks) {
    SmallVector<Row> rows;
    for (Instruction &op : *block) {
      const SCEV *stride = getRowStride(lanes, op, evolution);
      if (!stride)
        continue;
      const SCEV *address = evolution.getSCEV(getLoadStorePointerOperand(&op));
      const SCEVConstant *offset = nullptr;
      Row *row = find_if(rows, [&](const Row &known) {
        if (known.stride == stride)
          offset = dyn_cast<SCEVConstant>(
              evolution.getMinusSCEV(address, known.address));
        return offset != nullptr;
      });
      if (row == rows.end())
        rows.push_back({address, stride, {{0, &op}}});
      else
        row->accesses.emplace(offset->getAPInt().getSExtValue(), &op);
    }
    for (const Row &row : rows)
      if (isa<LoadInst>(row.accesses.begin()->second) ||
          canPostpone(row, *block))
        addRuns(row, runs);
  }
  return runs;
}

/// Transposes each square of as many elements as there are vectors, by
/// interleaving halves.
static SmallVector<Value *>
transpose(IRBuilderBase &b, SmallVector<Value *> vectors, unsigned width) {
  auto length = static_cast<unsigned>(vectors.size());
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

/// What a later lane's address is known to have in common with the first one's.
static Align getAlignment(const Run &run) {
  Instruction &first = *run.accesses.front();
  return commonAlignment(getLoadStoreAlignment(&first), getElementBytes(first));
}

static SmallVector<Value *> loadPairs(IRBuilderBase &b, const Run &run,
                                      ArrayRef<Value *> rows) {
  // Of each four lanes, the first vector holds two and the second the others.
  Type *type = FixedVectorType::get(run.accesses.front()->getType(), 4);
  auto load = [&](size_t first) {
    SmallVector<Value *> parts;
    for (size_t lane = first; lane < rows.size(); lane += 4)
      parts.push_back(b.CreateAlignedLoad(type, rows[lane], getAlignment(run)));
    return parts.size() == 1 ? parts[0] : concatenateVectors(b, parts);
  };
  Value *low = load(0), *high = load(2);
  auto take = [&](size_t field) {
    SmallVector<int> mask;
    for (size_t i = 0; i < rows.size(); ++i)
      mask.push_back(static_cast<int>(i / 4 * 4 + i % 2 * 2 + field +
                                      i / 2 % 2 * rows.size()));
    return b.CreateShuffleVector(low, high, mask);
  };
  return {take(0), take(1)};
}

SmallVector<Value *> forsyde::loadRun(IRBuilderBase &b, const Run &run,
                                      ArrayRef<Value *> rows) {
  if (run.isPair())
    return loadPairs(b, run, rows);
  // Vector k holds the elements of the lanes k, k + length, and so on.
  size_t length = run.accesses.size();
  Type *type = FixedVectorType::get(run.accesses.front()->getType(), length);
  SmallVector<Value *> vectors;
  for (size_t first = 0; first < length; ++first) {
    SmallVector<Value *> parts;
    for (size_t lane = first; lane < rows.size(); lane += length)
      parts.push_back(b.CreateAlignedLoad(type, rows[lane], getAlignment(run)));
    vectors.push_back(parts.size() == 1 ? parts[0]
                                        : concatenateVectors(b, parts));
  }
  return transpose(b, std::move(vectors), rows.size());
}

void forsyde::storeRun(IRBuilderBase &b, const Run &run, ArrayRef<Value *> rows,
                       SmallVector<Value *> vectors, Value *mask) {
  if (run.isPair()) {
    auto width = static_cast<unsigned>(rows.size());
    b.CreateMaskedStore(
        b.CreateShuffleVector(vectors[0], vectors[1],
                              createInterleaveMask(width, 2)),
        rows.front(), getAlignment(run),
        b.CreateShuffleVector(mask, createReplicatedMask(2, width)));
    return;
  }
  size_t length = run.accesses.size();
  vectors = transpose(b, std::move(vectors), rows.size());
  for (auto [lane, row] : enumerate(rows))
    b.CreateAlignedStore(
        b.CreateShuffleVector(
            vectors[lane % length],
            createSequentialMask(lane / length * length, length, 0)),
        row, getAlignment(run));
}
