//===- Total.cpp - Functions that no argument can make fail ---------------===//
//
// Division is defined for all values, so only three things can go wrong: an
// access out of bounds, a loop without end, and a call of unknown code.
//
//===----------------------------------------------------------------------===//

#include "Total.h"
#include "forsyde/Math/Functions.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LazyValueInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace forsyde;

/// The most trips of a loop, with those of the loops around it.
constexpr uint64_t kMaxTrips = 1 << 16;
/// How far to look into a subscript or an address.
constexpr unsigned kMaxDepth = 6;

namespace {
/// Bounds integers by their loops, and by the branches that lead to their use.
class Ranges {
public:
  explicit Ranges(Function &function)
      : dominators(function), loops(dominators),
        libraryFacts(function.getParent()->getTargetTriple()),
        library(libraryFacts), assumptions(function),
        evolution(function, library, assumptions, dominators, loops),
        branches(&assumptions, &function.getDataLayout()) {}

  ConstantRange get(Value *value, Instruction &user, unsigned depth = 0);
  bool areLoopsShort(Function &function);

private:
  DominatorTree dominators;
  LoopInfo loops;
  TargetLibraryInfoImpl libraryFacts;
  TargetLibraryInfo library;
  AssumptionCache assumptions;
  ScalarEvolution evolution;
  LazyValueInfo branches;
};

class Checker {
public:
  Checker(Function &function, ArrayRef<int64_t> bytes)
      : function(function), bytes(bytes) {}
  bool run(const Instruction *ignored);

private:
  Ranges &getRanges() { return ranges ? *ranges : ranges.emplace(function); }
  std::optional<uint64_t> getSize(Value *object) const;
  bool isInBounds(Value *pointer, ConstantRange offsets, uint64_t length,
                  Instruction &user, unsigned depth);
  bool isInBounds(Value *pointer, uint64_t length, Instruction &user) {
    return isInBounds(pointer, APInt(64, 0), length, user, 0);
  }
  bool hasCase(SwitchInst &choice, Value *value, unsigned depth);
  bool isSafe(CallBase &call);
  bool isSafe(Instruction &op);

  Function &function;
  ArrayRef<int64_t> bytes;
  /// Most functions need none, and a large model has thousands.
  std::optional<Ranges> ranges;
};
} // namespace

ConstantRange Ranges::get(Value *value, Instruction &user, unsigned depth) {
  ConstantRange range =
      evolution.getSignedRange(evolution.getSCEV(value))
          .intersectWith(
              branches.getConstantRange(value, &user, /*UndefAllowed=*/false),
              ConstantRange::Signed);
  // Neither analysis can combine its facts with the other's, as in `2 * j + 1`.
  auto getOperand = [&](unsigned number) {
    return get(cast<User>(value)->getOperand(number), user, depth + 1);
  };
  if (depth == kMaxDepth)
    return range;
  if (auto *op = dyn_cast<BinaryOperator>(value))
    return range.intersectWith(
        getOperand(0).binaryOp(op->getOpcode(), getOperand(1)),
        ConstantRange::Signed);
  if (isa<SExtInst, TruncInst, ZExtInst>(value))
    return range.intersectWith(
        getOperand(0).castOp(cast<CastInst>(value)->getOpcode(),
                             range.getBitWidth()),
        ConstantRange::Signed);
  return range;
}

bool Ranges::areLoopsShort(Function &function) {
  ReversePostOrderTraversal<Function *> blocks(&function);
  if (containsIrreducibleCFG<const BasicBlock *>(blocks, loops))
    return false;
  DenseMap<Loop *, uint64_t> trips = {{nullptr, 1}};
  for (Loop *loop : loops.getLoopsInPreorder()) {
    uint64_t all = trips.lookup(loop->getParentLoop()) *
                   evolution.getSmallConstantMaxTripCount(loop);
    if (all == 0 || all > kMaxTrips)
      return false;
    trips[loop] = all;
  }
  return true;
}

std::optional<uint64_t> Checker::getSize(Value *object) const {
  const DataLayout &layout = function.getDataLayout();
  if (auto *argument = dyn_cast<Argument>(object))
    return bytes[argument->getArgNo()];
  if (auto *table = dyn_cast<GlobalVariable>(object))
    return layout.getTypeAllocSize(table->getValueType());
  if (auto *variable = dyn_cast<AllocaInst>(object))
    return variable->getAllocationSize(layout);
  return std::nullopt;
}

/// Whether `length` bytes exist at each of the `offsets` from `pointer`.
bool Checker::isInBounds(Value *pointer, ConstantRange offsets, uint64_t length,
                         Instruction &user, unsigned depth) {
  if (std::optional<uint64_t> size = getSize(pointer))
    return length <= *size && offsets.getUnsignedMax().ule(*size - length);
  auto check = [&](Value *base) {
    return depth < kMaxDepth &&
           isInBounds(base, offsets, length, user, depth + 1);
  };
  if (auto *choice = dyn_cast<SelectInst>(pointer))
    return check(choice->getTrueValue()) && check(choice->getFalseValue());
  auto *step = dyn_cast<GEPOperator>(pointer);
  SmallMapVector<Value *, APInt, 4> scales;
  APInt constant(64, 0);
  if (!step ||
      !step->collectOffset(function.getDataLayout(), 64, scales, constant))
    return false;
  offsets = offsets.add(constant);
  for (auto &[index, scale] : scales)
    offsets = offsets.add(
        getRanges().get(index, user).sextOrTrunc(64).multiply(scale));
  return check(step->getPointerOperand());
}

/// Whether `choice` has a case for everything that `value` may be.
bool Checker::hasCase(SwitchInst &choice, Value *value, unsigned depth) {
  auto check = [&](Value *one) {
    return depth < kMaxDepth && hasCase(choice, one, depth + 1);
  };
  if (auto *phi = dyn_cast<PHINode>(value);
      phi && all_of(phi->incoming_values(), check))
    return true;
  ConstantRange range = getRanges().get(value, choice);
  return !range.isSizeLargerThan(count_if(choice.cases(), [&](auto one) {
    return range.contains(one.getCaseValue()->getValue());
  }));
}

bool Checker::isSafe(CallBase &call) {
  if (auto *fill = dyn_cast<MemIntrinsic>(&call)) {
    auto *length = dyn_cast<ConstantInt>(fill->getLength());
    auto *copy = dyn_cast<MemTransferInst>(fill);
    return length &&
           isInBounds(fill->getRawDest(), length->getZExtValue(), call) &&
           (!copy ||
            isInBounds(copy->getRawSource(), length->getZExtValue(), call));
  }
  // The math library takes pointers only for further results.
  if (getCalledMathFunction(call))
    return all_of(call.args(), [](Value *argument) {
      return !argument->getType()->isPointerTy() || isa<AllocaInst>(argument);
    });
  // An assumption is what remains of code that claimed to be unreachable.
  auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
  return intrinsic && !isa<AssumeInst>(intrinsic) &&
         (intrinsic->isAssumeLikeIntrinsic() ||
          (intrinsic->doesNotAccessMemory() && intrinsic->willReturn()));
}

bool Checker::isSafe(Instruction &op) {
  if (auto *call = dyn_cast<CallBase>(&op))
    return isSafe(*call);
  if (Value *pointer = getLoadStorePointerOperand(&op))
    return isInBounds(
        pointer,
        function.getDataLayout().getTypeStoreSize(getLoadStoreType(&op)), op);
  if (auto *variable = dyn_cast<AllocaInst>(&op))
    return variable->isStaticAlloca();
  // That is the default of a `switch` with every case, or by which Clang leaves
  // a scope.
  if (isa<UnreachableInst>(op))
    return all_of(op.getParent()->uses(),
                  [&](Use &use) {
                    auto *choice = dyn_cast<SwitchInst>(use.getUser());
                    return choice && use.getOperandNo() == 1 &&
                           hasCase(*choice, choice->getCondition(), 0);
                  }) &&
           !op.getParent()->isEntryBlock();
  return !isa<IndirectBrInst>(op) && !op.mayReadOrWriteMemory();
}

bool Checker::run(const Instruction *ignored) {
  return all_of(
             instructions(function),
             [&](Instruction &op) { return &op == ignored || isSafe(op); }) &&
         (function.size() == 1 || getRanges().areLoopsShort(function));
}

bool analysis::isTotal(Function &function, ArrayRef<int64_t> bytes,
                       const Instruction *ignored) {
  return function.arg_size() == bytes.size() &&
         Checker(function, bytes).run(ignored);
}
