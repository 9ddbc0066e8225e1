//===- Summary.cpp - The work and the reads of a function -----------------===//

#include "Summary.h"
#include "TripCounts.h"
#include "forsyde/Math/Functions.h"
#include "forsyde/Runtime/Machine.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

#include <cmath>

using namespace llvm;
using namespace forsyde;
using namespace forsyde::analysis;

static constexpr double kUnbounded = INFINITY;

/// The bytes that `op` copies or sets.
static double getLength(const MemIntrinsic &op) {
  const auto *length = dyn_cast<ConstantInt>(op.getLength());
  return length ? double(length->getLimitedValue()) : kUnbounded;
}

namespace {
/// Summarizes one function.
class FunctionSummarizer {
public:
  FunctionSummarizer(Function &function, TripCounts *trips,
                     const Summarizer &callees, const Guesses &guesses)
      : function(function), trips(trips), callees(callees), guesses(guesses),
        blocks(&function),
        isIrreducible(trips && containsIrreducibleCFG<const BasicBlock *>(
                                   blocks, trips->getLoops())) {}

  Summary run();

private:
  const Loop *getLoop(const BasicBlock *block) const {
    return trips ? trips->getLoops().getLoopFor(block) : nullptr;
  }

  double getBytesRead(const Use &pointer) const;
  double getRepeats(const Use &pointer) const;
  double getReads(const Argument &argument) const;

  bool followsCounters(Instruction &op);
  Summary getCallCost(const CallBase &call) const;
  Summary getCost(Instruction &op);
  double estimateTrips(const Loop &loop);
  double getLongestPath(const Loop *loop);

  Function &function;
  /// Null if the function is a single block.
  TripCounts *trips;
  const Summarizer &callees;
  const Guesses &guesses;
  /// Each comes after its predecessors, except along a loop's back edge.
  ReversePostOrderTraversal<Function *> blocks;
  /// Whether a `goto` enters a cycle in its middle, which makes it no `Loop`.
  bool isIrreducible;

  Summary summary;
  /// The loops' counters, and what is computed from them for free.
  SmallPtrSet<const Value *, 16> counters;
  DenseMap<const BasicBlock *, double> blockWork;
  /// The blocks directly in each loop, and the headers of its inner loops, in
  /// the order of `blocks`. The null loop stands for the function.
  DenseMap<const Loop *, SmallVector<const BasicBlock *>> members;
};
} // namespace

//===----------------------------------------------------------------------===//
// Reads
//===----------------------------------------------------------------------===//

/// The bytes that one run of an instruction reads through its operand
/// `pointer`. There is no bound if the pointer escapes.
double FunctionSummarizer::getBytesRead(const Use &pointer) const {
  const User *op = pointer.getUser();
  if (isa<LoadInst>(op))
    return double(function.getDataLayout()
                      .getTypeStoreSize(op->getType())
                      .getKnownMinValue());
  if (isa<StoreInst>(op))
    return pointer.getOperandNo() == StoreInst::getPointerOperandIndex()
               ? 0
               : kUnbounded;
  if (isa<ICmpInst>(op))
    return 0;
  const auto *call = dyn_cast<CallBase>(op);
  if (!call)
    return kUnbounded;
  if (const auto *copy = dyn_cast<MemIntrinsic>(call))
    return &pointer == &copy->getRawDestUse() ? 0 : getLength(*copy);
  // The math library takes pointers only for further results.
  if (call->isDroppable() || getCalledMathFunction(*call))
    return 0;
  const Summary *callee = callees.lookup(call->getCalledFunction());
  return callee && pointer.getOperandNo() < callee->reads.size()
             ? callee->reads[pointer.getOperandNo()]
             : kUnbounded;
}

/// The most times that the user of `pointer` runs. A loop in which a load keeps
/// its address does not count.
double FunctionSummarizer::getRepeats(const Use &pointer) const {
  const auto *op = cast<Instruction>(pointer.getUser());
  double repeats =
      isIrreducible && !op->getParent()->isEntryBlock() ? kUnbounded : 1;
  for (const Loop *loop = getLoop(op->getParent()); loop;
       loop = loop->getParentLoop())
    if (!isa<LoadInst>(op) || !loop->isLoopInvariant(pointer))
      repeats *= std::max(trips->getBound(*loop, op->getParent()), 1.0);
  return repeats;
}

double FunctionSummarizer::getReads(const Argument &argument) const {
  if (!argument.getType()->isPointerTy())
    return 0;
  double total = 0;
  // The list grows while it is read.
  SmallSetVector<const Value *, 8> pointers;
  pointers.insert(&argument);
  for (size_t next = 0; next != pointers.size(); ++next) {
    for (const Use &use : pointers[next]->uses()) {
      if (isa<GetElementPtrInst, PHINode, SelectInst>(use.getUser()))
        pointers.insert(use.getUser());
      else if (double bytes = getBytesRead(use); bytes != 0)
        total += bytes * getRepeats(use);
    }
  }
  return total;
}

//===----------------------------------------------------------------------===//
// Work
//===----------------------------------------------------------------------===//

/// Whether `op` is a loop's counter, its test, or a subscript such as
/// `i * 8 + j`. Unrolling and strength reduction leave next to nothing of them.
/// Must see an instruction after its operands.
bool FunctionSummarizer::followsCounters(Instruction &op) {
  const Loop *loop = getLoop(op.getParent());
  if (!loop)
    return false;
  if (auto *phi = dyn_cast<PHINode>(&op)) {
    BinaryOperator *step = op.getParent() == loop->getHeader()
                               ? getCounterStep(*phi, *loop)
                               : nullptr;
    return step && step->getOpcode() == Instruction::Add;
  }
  bool isTest = isa<ICmpInst>(op) && any_of(op.users(), [&](User *user) {
                  auto *branch = dyn_cast<BranchInst>(user);
                  return branch && loop->contains(branch) &&
                         loop->isLoopExiting(branch->getParent());
                });
  bool isSubscript =
      is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul,
                    Instruction::Shl, Instruction::Or},
                   op.getOpcode()) ||
      isa<SExtInst, TruncInst, ZExtInst>(op);
  return (isTest || isSubscript) &&
         all_of(op.operand_values(), [&](Value *operand) {
           return counters.contains(operand) || loop->isLoopInvariant(operand);
         });
}

static Summary getFixedCost(double operations) {
  return {operations, operations, /*isOpen=*/false, /*reads=*/{}};
}

Summary FunctionSummarizer::getCallCost(const CallBase &call) const {
  const Function *callee = call.getCalledFunction();
  if (const Summary *known = callees.lookup(callee))
    return *known;
  if (const MathFunction *math = getCalledMathFunction(call))
    return getFixedCost(math->work);
  if (const auto *copy = dyn_cast<MemIntrinsic>(&call)) {
    double moves =
        std::floor(getLength(*copy) / double(forsydeGpu.vectorBytes));
    bool isOpen = moves == kUnbounded;
    return {isOpen ? guesses.trips : moves, /*code=*/1, isOpen, /*reads=*/{}};
  }
  if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&call))
    return getFixedCost(intrinsic->isAssumeLikeIntrinsic() ? 0 : 1);

  Summary cost = getFixedCost(guesses.callWork);
  // A callee with a body and no summary is recursive, to an unknown depth.
  cost.isOpen = callee && !callee->isDeclaration();
  return cost;
}

Summary FunctionSummarizer::getCost(Instruction &op) {
  if (followsCounters(op)) {
    counters.insert(&op);
    return {};
  }
  if (auto *call = dyn_cast<CallBase>(&op))
    return getCallCost(*call);
  if (op.getOpcode() == Instruction::FRem)
    return getFixedCost(lookupMathFunction("fmod")->work);
  // Inlining turns these into registers, or they are free.
  bool isFree = op.isTerminator() ||
                isa<AllocaInst, BitCastInst, ExtractValueInst, FreezeInst,
                    GetElementPtrInst, InsertValueInst, LoadInst, PHINode,
                    SExtInst, StoreInst, TruncInst, ZExtInst>(op);
  return getFixedCost(isFree ? 0 : 1);
}

double FunctionSummarizer::estimateTrips(const Loop &loop) {
  if (std::optional<double> count = trips->getCount(loop))
    return *count;
  summary.isOpen = true;
  BasicBlock *latch = loop.getLoopLatch();
  double bound = latch ? trips->getBound(loop, latch) : kUnbounded;
  // A bound is often a last resort, far above the usual count.
  double guess = bound == kUnbounded
                     ? guesses.trips
                     : std::min({bound, std::sqrt(bound * guesses.trips),
                                 guesses.maxTrips});
  // Nested guesses would multiply their errors: four loops would make a million
  // trips. Taking roots keeps the product below the square of one guess.
  for (const Loop *outer = loop.getParentLoop(); outer;
       outer = outer->getParentLoop())
    if (!trips->getCount(*outer))
      guess = std::sqrt(guess);
  return std::round(guess);
}

/// The work on the longest path through one trip of `loop`, or through the
/// function if that is null. An inner loop is one step of such a path.
double FunctionSummarizer::getLongestPath(const Loop *loop) {
  DenseMap<const BasicBlock *, double> workBefore;
  double longest = 0;
  for (const BasicBlock *block : members.at(loop)) {
    double work = workBefore.lookup(block);
    SmallVector<BasicBlock *> next;
    if (const Loop *inner = getLoop(block); inner != loop) {
      // Even a loop that only moves data takes time.
      work += std::max(estimateTrips(*inner), 1.0) *
              std::max(getLongestPath(inner), 1.0);
      inner->getExitBlocks(next);
    } else {
      work += blockWork.lookup(block);
      append_range(next, successors(const_cast<BasicBlock *>(block)));
    }
    for (const BasicBlock *successor : next)
      workBefore[successor] = std::max(workBefore.lookup(successor), work);
    longest = std::max(longest, work);
  }
  return longest;
}

Summary FunctionSummarizer::run() {
  for (const Argument &argument : function.args())
    summary.reads.push_back(getReads(argument));

  for (BasicBlock *block : blocks) {
    const Loop *loop = getLoop(block);
    members[loop].push_back(block);
    if (loop && loop->getHeader() == block)
      members[loop->getParentLoop()].push_back(block);
    // A failed assertion is no part of a function's usual work.
    bool isFailure = isa<UnreachableInst>(block->getTerminator());
    for (Instruction &op : *block) {
      Summary cost = getCost(op);
      blockWork[block] += isFailure ? 0 : cost.work;
      summary.code += cost.code;
      summary.isOpen |= cost.isOpen;
    }
  }

  // Nothing may look at the instructions after this.
  if (trips)
    trips->fixOuterCounters();
  summary.work = getLongestPath(nullptr);
  if (isIrreducible) {
    summary.work *= std::max(guesses.trips, 1.0);
    summary.isOpen = true;
  }
  return summary;
}

//===----------------------------------------------------------------------===//
// Summarizer
//===----------------------------------------------------------------------===//

Summarizer::Summarizer(const Module &module, Guesses guesses)
    : libraryFacts(module.getTargetTriple()), guesses(guesses) {}

void Summarizer::add(Function &function) {
  std::optional<TripCounts> trips;
  if (function.size() > 1)
    trips.emplace(function, libraryFacts);
  Summary summary =
      FunctionSummarizer(function, trips ? &*trips : nullptr, *this, guesses)
          .run();
  summaries[&function] = std::move(summary);
}

const Summary *Summarizer::lookup(const Function *function) const {
  auto found = summaries.find(function);
  return found == summaries.end() ? nullptr : &found->second;
}
