//===- Unwritten.cpp - Whether a function overwrites its outputs ----------===//
//
// The simulator keeps a process's output between firings, so a function that
// skips a write, or reads before it writes, has state. This follows each byte
// that may still be unwritten through the control flow. Writes only clear
// bytes, so back edges add nothing; a loop's writes count once the loop has
// ended.
//
//===----------------------------------------------------------------------===//

#include "Code.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

/// The most pieces that are visited for one instruction.
static constexpr int64_t kMaxPieces = 1 << 26;

namespace {

/// The bytes that an instruction touches over all rounds of its loops.
struct Footprint {
  struct Axis {
    const Loop *loop;
    int64_t step, rounds;
  };
  void forEachPiece(int64_t limit,
                    function_ref<void(int64_t, int64_t)> visit) const;

  /// From the first marked byte.
  int64_t offset = 0;
  int64_t bytes = 0;
  /// Innermost first.
  SmallVector<Axis, 2> axes;
};

struct Access {
  Instruction *op;
  const SCEV *address;
  bool isWrite;
  /// None if it is not known.
  std::optional<Footprint> footprint;
};

class Analysis {
public:
  explicit Analysis(Function &function)
      : function(function), facts(function.getParent()->getTargetTriple()),
        library(facts), assumptions(function), dominators(function),
        loops(dominators),
        evolution(function, library, assumptions, dominators, loops) {}

  bool readsUnwritten(CallBase *mark, const BitVector &mask);

private:
  /// Fails if a pointer into the marked object escapes.
  bool findAccesses(CallBase *mark);
  void addAccess(Use &pointer, bool isWrite, std::optional<int64_t> bytes,
                 CallBase *mark);
  /// The block after which all of a write in loops is done, if that is certain.
  BasicBlock *getCompletion(const Access &write) const;
  bool isUnwritten(const Access &read, const BitVector &unwritten) const;

  Function &function;
  TargetLibraryInfoImpl facts;
  TargetLibraryInfo library;
  AssumptionCache assumptions;
  DominatorTree dominators;
  LoopInfo loops;
  ScalarEvolution evolution;
  std::vector<Access> accesses;
};

} // namespace

void Footprint::forEachPiece(int64_t limit,
                             function_ref<void(int64_t, int64_t)> visit) const {
  if (axes.empty()) {
    int64_t begin = std::clamp<int64_t>(offset, 0, limit);
    return visit(begin, std::clamp(offset + bytes, begin, limit));
  }
  Footprint inner = *this;
  Axis axis = inner.axes.pop_back_val();
  if (inner.axes.empty() && axis.step == bytes) {
    inner.bytes *= axis.rounds;
    return inner.forEachPiece(limit, visit);
  }
  for (int64_t round = 0; round != axis.rounds;
       ++round, inner.offset += axis.step)
    inner.forEachPiece(limit, visit);
}

void Analysis::addAccess(Use &pointer, bool isWrite,
                         std::optional<int64_t> bytes, CallBase *mark) {
  Access &access =
      accesses.emplace_back(Access{cast<Instruction>(pointer.getUser()),
                                   evolution.getSCEV(pointer),
                                   isWrite,
                                   {}});
  const SCEV *offset = evolution.getMinusSCEV(
      access.address, evolution.getSCEV(mark->getArgOperand(0)));
  Footprint footprint;
  int64_t pieces = 1;
  while (const auto *sequence = dyn_cast<SCEVAddRecExpr>(offset)) {
    const Loop *loop = sequence->getLoop();
    const auto *step =
        dyn_cast<SCEVConstant>(sequence->getStepRecurrence(evolution));
    int64_t rounds = isWrite ? evolution.getSmallConstantTripCount(loop)
                             : evolution.getSmallConstantMaxTripCount(loop);
    if (!step || rounds == 0 || (pieces *= rounds) > kMaxPieces ||
        !step->getAPInt().isSignedIntN(32) || !loop->contains(access.op))
      return;
    footprint.axes.push_back({loop, step->getAPInt().getSExtValue(), rounds});
    offset = sequence->getStart();
  }
  const auto *start = dyn_cast<SCEVConstant>(offset);
  if (!start || !bytes || !start->getAPInt().isSignedIntN(40) ||
      !isUInt<32>(*bytes))
    return;
  footprint.offset = start->getAPInt().getSExtValue();
  footprint.bytes = *bytes;
  access.footprint = footprint;
}

bool Analysis::findAccesses(CallBase *mark) {
  accesses.clear();
  SetVector<Value *> pointers;
  pointers.insert(getUnderlyingObject(mark->getArgOperand(0)));
  if (!isIdentifiedFunctionLocal(pointers[0]))
    return false;
  for (size_t next = 0; next != pointers.size(); ++next)
    for (Use &use : pointers[next]->uses()) {
      auto *op = cast<Instruction>(use.getUser());
      auto *call = dyn_cast<CallBase>(op);
      if (isa<GetElementPtrInst, PHINode, SelectInst>(op)) {
        pointers.insert(op);
      } else if (isa<LoadInst>(op) ||
                 (isa<StoreInst>(op) &&
                  use.getOperandNo() == StoreInst::getPointerOperandIndex())) {
        addAccess(
            use, isa<StoreInst>(op),
            function.getDataLayout().getTypeStoreSize(getLoadStoreType(op)),
            mark);
      } else if (auto *copy = dyn_cast<MemIntrinsic>(op)) {
        auto *length = dyn_cast<ConstantInt>(copy->getLength());
        addAccess(use, use.getOperandNo() == 0,
                  length ? std::optional(length->getSExtValue()) : std::nullopt,
                  mark);
      } else if (isa<ICmpInst, PtrToIntInst, LifetimeIntrinsic>(op) ||
                 (call && is_contained({"forsyde_unwritten", "_ZdlPv"},
                                       call->getCalledOperand()->getName()))) {
        continue;
      } else if (call && call->isDataOperand(&use) &&
                 call->doesNotCapture(call->getDataOperandNo(&use))) {
        addAccess(use, /*isWrite=*/false, std::nullopt, mark);
      } else {
        return false;
      }
    }
  return true;
}

BasicBlock *Analysis::getCompletion(const Access &write) const {
  BasicBlock *latch = nullptr;
  for (const Footprint::Axis &axis : write.footprint->axes) {
    latch = axis.loop->getLoopLatch();
    if (!latch || latch != axis.loop->getExitingBlock() ||
        !dominators.dominates(write.op->getParent(), latch))
      return nullptr;
  }
  return latch;
}

bool Analysis::isUnwritten(const Access &read,
                           const BitVector &unwritten) const {
  if (!read.footprint)
    return unwritten.any();
  if (any_of(accesses, [&](const Access &write) {
        return write.isWrite && write.address == read.address &&
               write.footprint && !write.footprint->axes.empty() &&
               write.footprint->bytes >= read.footprint->bytes &&
               dominators.dominates(write.op, read.op);
      }))
    return false;
  bool isFound = false;
  read.footprint->forEachPiece(
      unwritten.size(), [&](int64_t begin, int64_t end) {
        isFound |= unwritten.find_first_in(begin, end) >= 0;
      });
  return isFound;
}

bool Analysis::readsUnwritten(CallBase *mark, const BitVector &mask) {
  if (loops.getLoopFor(mark->getParent()) || !findAccesses(mark))
    return true;
  bool isOutput = isa<Argument>(getUnderlyingObject(mark->getArgOperand(0)));
  DenseMap<Instruction *, SmallVector<const Access *, 1>> reads, writes;
  for (const Access &access : accesses) {
    if (!access.isWrite)
      reads[access.op].push_back(&access);
    else if (access.footprint && access.footprint->axes.empty())
      writes[access.op].push_back(&access);
    else if (BasicBlock *latch =
                 access.footprint ? getCompletion(access) : nullptr)
      writes[latch->getTerminator()].push_back(&access);
  }

  DenseMap<BasicBlock *, BitVector> unwrittenAtStart;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
    BitVector unwritten = std::move(unwrittenAtStart[block]);
    unwritten.resize(mask.size());
    for (Instruction &op : *block) {
      if (&op == mark)
        unwritten = mask;
      if (any_of(reads.lookup(&op),
                 [&](const Access *read) {
                   return isUnwritten(*read, unwritten);
                 }) ||
          (isOutput && isa<ReturnInst>(op) && unwritten.any()))
        return true;
      for (const Access *write : writes.lookup(&op))
        write->footprint->forEachPiece(
            unwritten.size(),
            [&](int64_t begin, int64_t end) { unwritten.reset(begin, end); });
    }
    for (BasicBlock *next : successors(block)) {
      // A jump into the middle of a loop would bring bytes that were not seen.
      if (unwrittenAtStart.contains(next) && unwrittenAtStart[next].empty() &&
          !dominators.dominates(next, block))
        return true;
      if (!dominators.dominates(next, block))
        unwrittenAtStart[next] |= unwritten;
    }
    unwrittenAtStart[block].clear();
  }
  return false;
}

bool forsyde::systemc::readsUnwritten(Function &probe,
                                      ArrayRef<BitVector> masks) {
  Function *marker = probe.getParent()->getFunction("forsyde_unwritten");
  if (!marker)
    return false;
  Analysis analysis(probe);
  SetVector<GlobalValue *> reached = getReached(&probe);
  return any_of(marker->users(), [&](User *user) {
    auto *mark = cast<CallBase>(user);
    auto *number = dyn_cast<ConstantInt>(mark->getArgOperand(1));
    if (mark->getFunction() != &probe)
      return reached.contains(mark->getFunction());
    return !number ||
           analysis.readsUnwritten(mark, masks[number->getZExtValue()]);
  });
}
