//===- Recurrences.cpp - How each number of a state goes on ---------------===//

#include "Recurrences.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace forsyde;
using namespace forsyde::analysis;

APInt Recurrence::getIdentity(unsigned bits) const {
  switch (op) {
  case RecurKind::Mul:
    return {bits, 1};
  case RecurKind::And:
  case RecurKind::UMin:
    return APInt::getAllOnes(bits);
  case RecurKind::SMin:
    return APInt::getSignedMaxValue(bits);
  case RecurKind::SMax:
    return APInt::getSignedMinValue(bits);
  default:
    return APInt::getZero(bits);
  }
}

Value *Recurrence::combine(IRBuilderBase &b, Value *lhs, Value *rhs) const {
  if (kind == Kind::Replaced)
    return rhs;
  if (RecurrenceDescriptor::isMinMaxRecurrenceKind(op))
    return createMinMaxOp(b, op, lhs, rhs);
  return b.CreateBinOp(
      Instruction::BinaryOps(RecurrenceDescriptor::getOpcode(op)), lhs, rhs);
}

//===----------------------------------------------------------------------===//
// Dependences
//===----------------------------------------------------------------------===//

namespace {
/// The arguments that each value depends on, through data or through branches.
class Dependences {
public:
  Dependences(Function &function, unsigned numStates);

  SmallBitVector get(Value *value) const {
    return arguments.lookup_or(value, SmallBitVector(states.size()));
  }
  bool isOnState(Value *value) const { return get(value).anyCommon(states); }
  /// The tests that decide which value a phi takes.
  SmallVector<Value *> getTests(PHINode &phi) const;

private:
  DominatorTree dominators;
  SmallBitVector states;
  DenseMap<Value *, SmallBitVector> arguments;
};
} // namespace

SmallVector<Value *> Dependences::getTests(PHINode &phi) const {
  BasicBlock *fork = dominators.getNode(phi.getParent())->getIDom()->getBlock();
  SmallSetVector<BasicBlock *, 8> between(from_range, phi.blocks());
  SmallVector<Value *> tests;
  for (size_t next = 0; next < between.size(); ++next) {
    if (Instruction *end = between[next]->getTerminator();
        end->getNumSuccessors() > 1)
      tests.push_back(end->getOperand(0));
    if (between[next] != fork)
      between.insert_range(predecessors(between[next]));
  }
  return tests;
}

Dependences::Dependences(Function &function, unsigned numStates)
    : dominators(function), states(function.arg_size()) {
  states.set(0, numStates);
  for (Argument &argument : function.args())
    arguments[&argument] = get(&argument).set(argument.getArgNo());
  for (bool hasGrown = true; std::exchange(hasGrown, false);) {
    for (Instruction &op : instructions(function)) {
      // A variable that is still in memory may hold anything.
      SmallBitVector all = isa<AllocaInst>(op) ? states : get(&op);
      for (Value *operand : op.operands())
        all |= get(operand);
      if (auto *phi = dyn_cast<PHINode>(&op))
        for (Value *test : getTests(*phi))
          all |= get(test);
      hasGrown |= all != get(&op);
      arguments[&op] = all;
    }
  }
}

//===----------------------------------------------------------------------===//
// Folds
//===----------------------------------------------------------------------===//

static std::optional<RecurKind> getOperation(Instruction &op) {
  if (auto *choice = dyn_cast<MinMaxIntrinsic>(&op)) {
    if (choice->isSigned())
      return choice->isMin() ? RecurKind::SMin : RecurKind::SMax;
    return choice->isMin() ? RecurKind::UMin : RecurKind::UMax;
  }
  switch (op.getOpcode()) {
  case Instruction::Add:
  case Instruction::Sub:
    return RecurKind::Add;
  case Instruction::Mul:
    return RecurKind::Mul;
  case Instruction::And:
    return RecurKind::And;
  case Instruction::Or:
    return RecurKind::Or;
  case Instruction::Xor:
    return RecurKind::Xor;
  default:
    return std::nullopt;
  }
}

/// The one operation by which `own` becomes `next`, on whichever path and
/// however often. Its other operands and the paths must not follow the state.
static std::optional<RecurKind> matchFold(Value *next, Argument &own,
                                          const Dependences &dependences) {
  auto isOnState = [&](Value *value) { return dependences.isOnState(value); };
  std::optional<RecurKind> kind;
  bool changesWidth = false;
  SmallSetVector<Value *, 8> chain;
  chain.insert(next);
  for (size_t at = 0; at < chain.size(); ++at) {
    if (chain[at] == &own)
      continue;
    auto *op = dyn_cast<Instruction>(chain[at]);
    if (!op || !op->getType()->isIntegerTy() ||
        op->getType()->getIntegerBitWidth() <
            own.getType()->getIntegerBitWidth())
      return std::nullopt;
    if (auto *phi = dyn_cast<PHINode>(op)) {
      if (any_of(dependences.getTests(*phi), isOnState))
        return std::nullopt;
      chain.insert_range(phi->incoming_values());
    } else if (isa<SelectInst>(op) && !isOnState(op->getOperand(0))) {
      chain.insert_range(drop_begin(op->operands()));
    } else if (isa<SExtInst, TruncInst, ZExtInst>(op)) {
      changesWidth = true;
      chain.insert(op->getOperand(0));
    } else {
      std::optional<RecurKind> found = getOperation(*op);
      if (!found || (kind && kind != found))
        return std::nullopt;
      kind = found;
      unsigned side = op->isCommutative() && isOnState(op->getOperand(1));
      if (isOnState(op->getOperand(1 - side)))
        return std::nullopt;
      chain.insert(op->getOperand(side));
    }
  }
  // The low bits of the other operations do not depend on the high ones.
  if (kind && changesWidth &&
      RecurrenceDescriptor::isMinMaxRecurrenceKind(*kind))
    return std::nullopt;
  return kind;
}

//===----------------------------------------------------------------------===//
// Counters that start over
//
// These are spelled with `%`, with a mask, or with a test that resets or
// subtracts. So instead of matching each, this evaluates the code on two ranges
// of the old value: that which does not wrap, and that which does.
//===----------------------------------------------------------------------===//

namespace {
/// Evaluates code for all the values of `own` from `low` to `high` at once.
/// Every number is taken to be unsigned.
struct Evaluator {
  /// `offset`, plus `own` if it `varies`.
  struct Sum {
    bool varies;
    int64_t offset;
  };

  std::pair<int64_t, int64_t> getRange(Sum sum) const {
    return {sum.offset + (sum.varies ? low : 0),
            sum.offset + (sum.varies ? high : 0)};
  }
  /// Gives nothing unless all the sum's values fit their type.
  std::optional<Sum> evaluate(Value *value, unsigned depth = 0) const;
  ConstantInt *getConstant(Value *value, unsigned depth) const;
  std::optional<Sum> apply(Instruction &op, Sum lhs, const APInt &rhs) const;
  std::optional<Sum> apply(Instruction &op, unsigned depth) const;
  /// The remainder, if all the sum's values have the same quotient.
  std::optional<Sum> reduce(Sum sum, int64_t divisor) const;

  Argument &own;
  int64_t low, high;
};
} // namespace

constexpr unsigned kMaxDepth = 8;
/// Sums of a few such numbers fit in 64 bits.
constexpr unsigned kMaxBits = 60;

std::optional<Evaluator::Sum> Evaluator::reduce(Sum sum,
                                                int64_t divisor) const {
  auto [least, most] = getRange(sum);
  if (divisor == 0 ||
      divideFloorSigned(least, divisor) != divideFloorSigned(most, divisor))
    return std::nullopt;
  return Sum{sum.varies, sum.offset - least + mod(least, divisor)};
}

std::optional<Evaluator::Sum> Evaluator::apply(Instruction &op, Sum lhs,
                                               const APInt &rhs) const {
  auto [least, most] = getRange(lhs);
  unsigned bits = rhs.getBitWidth();
  if (auto *test = dyn_cast<ICmpInst>(&op)) {
    auto range =
        ConstantRange::getNonEmpty(APInt(bits, least), APInt(bits, most) + 1);
    for (bool holds : {false, true})
      if (range.icmp(holds ? test->getPredicate() : test->getInversePredicate(),
                     rhs))
        return Sum{false, holds};
    return std::nullopt;
  }
  if (op.getOpcode() == Instruction::Add && rhs.isSignedIntN(kMaxBits))
    return Sum{lhs.varies, lhs.offset + rhs.getSExtValue()};
  bool isMask = op.getOpcode() == Instruction::And && rhs.isMask();
  bool isRemainder = op.getOpcode() == Instruction::URem ||
                     (op.getOpcode() == Instruction::SRem &&
                      isIntN(bits, most) && !rhs.isNegative());
  if ((isMask || isRemainder) && rhs.isIntN(kMaxBits))
    return reduce(lhs, int64_t(rhs.getZExtValue()) + isMask);
  return std::nullopt;
}

/// A constant, or the one of two that the whole range selects.
ConstantInt *Evaluator::getConstant(Value *value, unsigned depth) const {
  if (auto *select = dyn_cast<SelectInst>(value))
    if (std::optional<Sum> test = evaluate(select->getCondition(), depth + 1))
      value = select->getOperand(test->offset ? 1 : 2);
  return dyn_cast<ConstantInt>(value);
}

std::optional<Evaluator::Sum> Evaluator::apply(Instruction &op,
                                               unsigned depth) const {
  unsigned side = op.isCommutative() && isa<SelectInst>(op.getOperand(0));
  Value *operand = op.getOperand(side);
  std::optional<Sum> first = evaluate(operand, depth + 1);
  if (!first || isa<TruncInst, ZExtInst>(op))
    return first;
  if (isa<SExtInst>(op))
    return isIntN(operand->getType()->getIntegerBitWidth(),
                  getRange(*first).second)
               ? first
               : std::nullopt;
  if (isa<SelectInst>(op))
    return evaluate(op.getOperand(first->offset ? 1 : 2), depth + 1);
  ConstantInt *second = getConstant(op.getOperand(1 - side), depth);
  return second ? apply(op, *first, second->getValue()) : std::nullopt;
}

std::optional<Evaluator::Sum> Evaluator::evaluate(Value *value,
                                                  unsigned depth) const {
  if (!value->getType()->isIntegerTy())
    return std::nullopt;
  auto *op = dyn_cast<Instruction>(value);
  std::optional<Sum> result;
  if (value == &own) {
    result = {true, 0};
  } else if (ConstantInt *constant = getConstant(value, depth)) {
    result = {false, int64_t(constant->getLimitedValue(INT64_MAX))};
  } else if (depth < kMaxDepth &&
             isa_and_present<BinaryOperator, ICmpInst, SelectInst, SExtInst,
                             TruncInst, ZExtInst>(op)) {
    result = apply(*op, depth);
  }
  if (!result)
    return result;
  unsigned bits = value->getType()->getIntegerBitWidth();
  if (bits <= kMaxBits)
    result = reduce(*result, int64_t(1) << bits);
  if (!result)
    return result;
  auto [least, most] = getRange(*result);
  // A truth value has to be the same for the whole range.
  if (bits == 1)
    return least == most ? std::optional(Sum{false, least}) : std::nullopt;
  return least >= 0 && isUIntN(kMaxBits, most) ? result : std::nullopt;
}

/// Whether `next` is `own + offset` for all of `own` from `low` to `high`.
static bool adds(Value *next, Argument &own, int64_t low, int64_t high,
                 int64_t offset) {
  Evaluator evaluator{own, low, high};
  std::optional<Evaluator::Sum> sum = evaluator.evaluate(next);
  return sum &&
         evaluator.getRange(*sum) == std::pair(low + offset, high + offset);
}

static void matchModular(Value *next, Argument &own, Recurrence &recurrence) {
  constexpr size_t kMaxValues = 24;
  std::optional<Evaluator::Sum> first = Evaluator{own, 0, 0}.evaluate(next);
  if (!first || first->offset == 0)
    return;
  int64_t step = first->offset;
  // The modulus is near one of the code's constants. A larger one than 32 bits
  // hold would make the closed form overflow.
  SmallSetVector<Value *, 8> values;
  values.insert(next);
  for (size_t at = 0; at < std::min(values.size(), kMaxValues); ++at) {
    if (auto *op = dyn_cast<Instruction>(values[at]))
      values.insert_range(op->operands());
    auto *constant = dyn_cast<ConstantInt>(values[at]);
    if (!constant || !constant->getValue().isIntN(kMaxBits))
      continue;
    auto near = int64_t(constant->getZExtValue());
    for (int64_t modulus : {near, near + 1, near + step, near + step + 1})
      if (step < modulus && (modulus <= UINT32_MAX || isPowerOf2_64(modulus)) &&
          isUIntN(own.getType()->getIntegerBitWidth(), modulus - 1) &&
          adds(next, own, 0, modulus - step - 1, step) &&
          adds(next, own, modulus - step, modulus - 1, step - modulus)) {
        recurrence.kind = Recurrence::Kind::Modular;
        recurrence.step = step;
        recurrence.modulus = modulus;
      }
  }
}

SmallVector<Recurrence> analysis::findRecurrences(CallInst &next) {
  Function &function = *next.getFunction();
  Dependences dependences(function, next.arg_size());
  SmallVector<Recurrence> recurrences;
  for (auto [own, value] : zip(function.args(), next.args())) {
    Recurrence &recurrence = recurrences.emplace_back();
    recurrence.arguments = dependences.get(value);
    if (value == &own) {
      recurrence.kind = Recurrence::Kind::Held;
    } else if (!dependences.isOnState(value)) {
      recurrence.kind = Recurrence::Kind::Replaced;
    } else if (std::optional<RecurKind> op =
                   matchFold(value, own, dependences)) {
      recurrence.kind = Recurrence::Kind::Folded;
      recurrence.op = *op;
    } else {
      matchModular(value, own, recurrence);
    }
  }
  return recurrences;
}
