//===- BatchDivisions.cpp - Exact divisions that overlap ------------------===//
//
// A square root counts as a division here.
//
//===----------------------------------------------------------------------===//

#include "forsyde/LLVMPasses/BatchDivisions.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace forsyde;

/// The operands of a batch stay in registers until its test.
constexpr unsigned kMaxDivisions = 16;
/// The steps that overlap, and the instructions that they may have together.
constexpr size_t kMaxSteps = 8;
constexpr size_t kMaxUnrolledSize = 384;
/// With operands between this and its reciprocal, no quotient or remainder
/// overflows or is subnormal.
constexpr double kLargest = 0x1p60;

static bool isSqrt(Value *value) { return match(value, m_Sqrt(m_Value())); }

static bool isDivision(Instruction &op) {
  return op.getType()->isFloatTy() &&
         (op.getOpcode() == Instruction::FDiv || isSqrt(&op) ||
          match(&op, m_Intrinsic<Intrinsic::nvvm_rsqrt_approx_f>()));
}

static bool isExactDivision(Instruction &op) {
  return isDivision(op) && !op.hasApproxFunc() &&
         (isa<BinaryOperator>(op) || isSqrt(&op));
}

/// Whether other instructions must not move across `op`.
static bool isBarrier(Instruction &op) {
  return op.mayHaveSideEffects() && !isAssumeLikeIntrinsic(&op);
}

//===----------------------------------------------------------------------===//
// The sequences
//===----------------------------------------------------------------------===//

namespace {
/// Builds divisions that are exact for moderate operands, and the test of that.
class QuickBuilder : public IRBuilder<> {
public:
  using IRBuilder<>::IRBuilder;

  Value *createSqrt(Value *x);
  Value *createDivision(Value *dividend, Value *divisor);
  /// Whether any operand so far was out of range.
  Value *createIsExtreme();

private:
  Value *getFloat(double value) { return ConstantFP::get(getFloatTy(), value); }
  /// Returns c - a * b, rounded once.
  Value *createResidual(Value *c, Value *a, Value *b) {
    return CreateFMA(CreateFNeg(a), b, c);
  }
  Value *createReciprocal(Value *x);
  void watch(Value *operand, bool mayBeNegative);

  Value *least = nullptr;
  Value *greatest = nullptr;
  /// The values that are in range if the test passes.
  SmallPtrSet<Value *, 16> moderate;
  DenseMap<Value *, Value *> reciprocals;
};
} // namespace

/// A NaN escapes the test, and gives a NaN either way.
void QuickBuilder::watch(Value *operand, bool mayBeNegative) {
  if (mayBeNegative && !moderate.insert(operand).second)
    return;
  Value *size = isa<ConstantFP>(operand) ? operand : CreateFreeze(operand);
  if (mayBeNegative)
    size = CreateUnaryIntrinsic(Intrinsic::fabs, size);
  least = least ? CreateMinNum(least, size) : size;
  greatest = greatest ? CreateMaxNum(greatest, size) : size;
}

Value *QuickBuilder::createIsExtreme() {
  return CreateOr(CreateFCmpULT(least, getFloat(1 / kLargest)),
                  CreateFCmpUGT(greatest, getFloat(kLargest)));
}

// One step of Newton's method takes the hardware's estimate of a root or of a
// reciprocal to the correctly rounded one. NVIDIA's assembler relies on that
// too, and a test tries every significand.

Value *QuickBuilder::createSqrt(Value *x) {
  watch(x, /*mayBeNegative=*/false);
  Value *inverse =
      CreateIntrinsic(getFloatTy(), Intrinsic::nvvm_rsqrt_approx_ftz_f, x);
  Value *root = CreateFMul(x, inverse);
  Value *residual = createResidual(x, root, root);
  root = CreateFMA(residual, CreateFMul(inverse, getFloat(0.5)), root);
  moderate.insert(root);
  return root;
}

Value *QuickBuilder::createReciprocal(Value *x) {
  Value *&result = reciprocals[x];
  if (!result) {
    watch(x, /*mayBeNegative=*/true);
    Value *guess =
        CreateIntrinsic(getFloatTy(), Intrinsic::nvvm_rcp_approx_ftz_f, x);
    result = CreateFMA(createResidual(getFloat(1), x, guess), guess, guess);
  }
  return result;
}

Value *QuickBuilder::createDivision(Value *dividend, Value *divisor) {
  Value *reciprocal = createReciprocal(divisor);
  if (match(dividend, m_FPOne()))
    return reciprocal;
  watch(dividend, /*mayBeNegative=*/true);
  // The first correction brings the quotient within one unit of the last place.
  // By Markstein's theorem, the second then rounds it correctly.
  Value *quotient = CreateFMul(dividend, reciprocal);
  for (int correction = 0; correction < 2; ++correction)
    quotient = CreateFMA(createResidual(dividend, divisor, quotient),
                         reciprocal, quotient);
  return quotient;
}

//===----------------------------------------------------------------------===//
// Batches
//===----------------------------------------------------------------------===//

namespace {
struct Batch {
  /// The divisions and what depends on them, up to the last division.
  SetVector<Instruction *> members;
  /// How many of the divisions wait for no other.
  unsigned numIndependent = 0;
};
} // namespace

static Batch collectBatch(Instruction &first) {
  Batch batch;
  unsigned numDivisions = 0;
  for (Instruction *op = &first;
       op && !isBarrier(*op) && numDivisions < kMaxDivisions;
       op = op->getNextNode()) {
    bool waits = any_of(op->operand_values(), [&](Value *operand) {
      return batch.members.contains(dyn_cast<Instruction>(operand));
    });
    if (waits && !isSafeToSpeculativelyExecuteWithVariableReplaced(op))
      break;
    if (isExactDivision(*op)) {
      ++numDivisions;
      batch.numIndependent += !waits;
    }
    if (waits || isExactDivision(*op))
      batch.members.insert(op);
  }
  while (!isExactDivision(*batch.members.back()))
    batch.members.pop_back();
  return batch;
}

/// Puts the quick form of a batch before its original, which then runs only for
/// extreme operands.
static void rewrite(const Batch &batch) {
  // Only what lies between two divisions is needed twice. The rest can wait.
  SmallVector<Instruction *> twice;
  SmallPtrSet<Value *, 32> needed;
  Instruction *last = batch.members.back();
  for (Instruction *op : reverse(batch.members)) {
    if (isExactDivision(*op) || needed.contains(op)) {
      twice.insert(twice.begin(), op);
      needed.insert_range(op->operand_values());
    } else {
      op->moveAfter(last);
    }
  }

  Instruction *rest = last->getNextNode();
  QuickBuilder b(rest);
  DenseMap<Value *, Value *> quick;
  auto get = [&](Value *value) { return quick.lookup_or(value, value); };
  for (Instruction *op : twice) {
    Value *result = nullptr;
    if (!isExactDivision(*op)) {
      Instruction *copy = b.Insert(op->clone());
      for (Use &operand : copy->operands())
        operand = get(operand);
      result = copy;
    } else if (isSqrt(op)) {
      result = b.createSqrt(get(op->getOperand(0)));
    } else {
      result = b.createDivision(get(op->getOperand(0)), get(op->getOperand(1)));
    }
    quick[op] = result;
  }

  BasicBlock *head = rest->getParent();
  Instruction *end = SplitBlockAndInsertIfThen(
      b.createIsExtreme(), rest, /*Unreachable=*/false,
      MDBuilder(b.getContext()).createUnlikelyBranchWeights());
  BasicBlock *slow = end->getParent();
  for (Instruction *op : twice)
    op->moveBefore(end->getIterator());
  b.SetInsertPoint(rest);
  for (Instruction *op : twice) {
    if (!op->isUsedOutsideOfBlock(slow))
      continue;
    PHINode *either = b.CreatePHI(op->getType(), 2);
    op->replaceUsesOutsideBlock(either, slow);
    either->addIncoming(quick.at(op), head);
    either->addIncoming(op, slow);
  }
}

/// Moves each division to the one block that needs it. Those of a thread's
/// items then meet before their store, even if a branch, such as that of
/// `expf`, lies between the items.
static void sinkDivisions(Function &function, const LoopInfo &loops) {
  for (BasicBlock *block : post_order(&function)) {
    for (Instruction &op : make_early_inc_range(reverse(*block))) {
      if (op.use_empty() ||
          !(isExactDivision(op) || isa<InsertElementInst>(op)))
        continue;
      BasicBlock *target = op.user_back()->getParent();
      auto isInTarget = [&](User *user) {
        return !isa<PHINode>(user) &&
               cast<Instruction>(user)->getParent() == target;
      };
      if (target != block && all_of(op.users(), isInTarget) &&
          loops.getLoopFor(target) == loops.getLoopFor(block))
        op.moveBefore(target->getFirstInsertionPt());
    }
  }
}

PreservedAnalyses BatchDivisionsPass::run(Function &function,
                                          FunctionAnalysisManager &analyses) {
  if (count_if(instructions(function), isExactDivision) < 2)
    return PreservedAnalyses::all();
  sinkDivisions(function, analyses.getResult<LoopAnalysis>(function));
  for (BasicBlock *block : to_vector(make_pointer_range(function))) {
    for (Instruction *op = &block->front(); op;) {
      if (!isExactDivision(*op)) {
        op = op->getNextNode();
        continue;
      }
      Batch batch = collectBatch(*op);
      op = batch.members.back()->getNextNode();
      if (batch.numIndependent > 1)
        rewrite(batch);
    }
  }
  return PreservedAnalyses::none();
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// The divisions of one step, or 0 if one of them waits for an earlier step.
static size_t countFreeDivisions(BasicBlock &body, ScalarEvolution &evolution) {
  SmallPtrSet<Value *, 32> carried;
  for (PHINode &phi : body.phis())
    if (!evolution.isSCEVable(phi.getType()) ||
        !isa<SCEVAddRecExpr>(evolution.getSCEV(&phi)))
      carried.insert(&phi);
  size_t count = 0;
  for (Instruction &op : make_range(body.getFirstNonPHIIt(), body.end())) {
    if (any_of(op.operand_values(),
               [&](Value *operand) { return carried.contains(operand); }))
      carried.insert(&op);
    if (isDivision(op) && carried.contains(&op))
      return 0;
    count += isDivision(op);
  }
  return count;
}

PreservedAnalyses
MarkDivisionLoopsPass::run(Function &function,
                           FunctionAnalysisManager &analyses) {
  auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  for (Loop *loop :
       analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    BasicBlock &body = *loop->getHeader();
    if (loop->getNumBlocks() != 1 || any_of(body, isBarrier) ||
        hasUnrollTransformation(loop) != TM_Unspecified ||
        !evolution.hasLoopInvariantBackedgeTakenCount(loop))
      continue;
    size_t divisions = countFreeDivisions(body, evolution);
    if (divisions == 0)
      continue;
    size_t steps = bit_floor(std::min({kMaxSteps, kMaxDivisions / divisions,
                                       kMaxUnrolledSize / body.size()}));
    if (steps > 1)
      addStringMetadataToLoop(loop, "llvm.loop.unroll.count", steps);
  }
  return PreservedAnalyses::all();
}
