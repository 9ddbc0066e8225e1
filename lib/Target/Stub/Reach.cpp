//===- Reach.cpp - Where in a buffer a kernel's lanes go ------------------===//
//
// Plain integer ranges would say that some lane reads each element. So an index
// is bounded relative to the lane instead, which holds for every cut at once.
// The general region is the one to read, since it has the borders.
//
//===----------------------------------------------------------------------===//

#include "Reach.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;
using llvm::divideCeilSigned;
using llvm::divideFloorSigned;

namespace {
/// Both ends are included.
struct Interval {
  int64_t low, high;

  void add(Interval other, int64_t factor) {
    low += std::min(other.low * factor, other.high * factor);
    high += std::max(other.low * factor, other.high * factor);
  }
};

/// An index lies in `range`, and at lane l of n in `span * l / n + drift`.
struct Bound {
  int64_t span;
  Interval drift, range;

  static Bound get(Interval range) { return {0, range, range}; }

  /// The drift from another span.
  Interval getDrift(int64_t otherSpan) const {
    Interval result = drift;
    result.add({0, 1}, span - otherSpan);
    return result;
  }
};

/// A constant plus multiples of values that are no sums themselves.
struct Sum {
  explicit Sum(Value value) { add(value, 1); }
  void add(Value value, int64_t factor);

  int64_t constant = 0;
  llvm::SmallMapVector<Value, int64_t, 4> terms;
};

class Analysis {
public:
  explicit Analysis(plan::KernelOp kernel) : lanes(kernel.getNumLanes()) {
    bounds[kernel.getGeneral().getArgument(plan::KernelOp::Lane)] = {
        lanes, {0, 0}, {0, lanes - 1}};
  }
  std::optional<Reach> getReach(Value buffer);

private:
  std::optional<Reach> getReach(plan::SliceOp slice);
  std::optional<Bound> getBound(const Sum &sum);
  std::optional<Bound> getTermBound(Value term);
  std::optional<Bound> boundLoop(BlockArgument counter);
  std::optional<Bound> boundQuotient(arith::DivUIOp op);
  std::optional<Bound> boundMirror(arith::MinSIOp op);
  std::optional<Bound> boundChoice(Operation *op, bool isMax);

  int64_t lanes;
  DenseMap<Value, std::optional<Bound>> bounds;
};
} // namespace

void Sum::add(Value value, int64_t factor) {
  if (std::optional<int64_t> number = getConstantIntValue(value)) {
    constant += *number * factor;
    return;
  }
  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::AddIOp, arith::SubIOp>(op)) {
    add(op->getOperand(0), factor);
    return add(op->getOperand(1), isa<arith::AddIOp>(op) ? factor : -factor);
  }
  if (isa_and_present<arith::MulIOp>(op))
    if (std::optional<int64_t> number = getConstantIntValue(op->getOperand(1)))
      return add(op->getOperand(0), *number * factor);
  if ((terms[value] += factor) == 0)
    terms.erase(value);
}

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

std::optional<Bound> Analysis::getBound(const Sum &sum) {
  Bound total = Bound::get({sum.constant, sum.constant});
  for (auto [term, factor] : sum.terms) {
    std::optional<Bound> bound = getTermBound(term);
    if (!bound)
      return std::nullopt;
    total.span += bound->span * factor;
    total.drift.add(bound->drift, factor);
    total.range.add(bound->range, factor);
  }
  return total;
}

std::optional<Bound> Analysis::boundLoop(BlockArgument counter) {
  scf::ForOp loop = scf::getForInductionVarOwner(counter);
  if (!loop)
    return std::nullopt;
  std::optional<Bound> begin = getBound(Sum(loop.getLowerBound()));
  std::optional<Bound> end = getBound(Sum(loop.getUpperBound()));
  if (!begin || !end)
    return std::nullopt;
  return Bound::get({begin->range.low, end->range.high - 1});
}

std::optional<Bound> Analysis::boundQuotient(arith::DivUIOp op) {
  std::optional<Bound> bound = getBound(Sum(op.getLhs()));
  int64_t divisor = getConstantIntValue(op.getRhs()).value_or(0);
  if (!bound || divisor <= 0 || bound->range.low < 0)
    return std::nullopt;
  Interval range{bound->range.low / divisor, bound->range.high / divisor};
  if (bound->span == 0 || bound->span % divisor != 0)
    return Bound::get(range);
  return Bound{bound->span / divisor,
               {divideFloorSigned(bound->drift.low - divisor + 1, divisor),
                divideCeilSigned(bound->drift.high, divisor)},
               range};
}

/// `min(x % period, period - x % period)` is the distance from x to the nearest
/// multiple of the period. It moves no further than x does.
std::optional<Bound> Analysis::boundMirror(arith::MinSIOp op) {
  Sum both(op.getLhs());
  both.add(op.getRhs(), 1);
  int64_t period = both.constant;
  std::optional<Bound> x = getBound(Sum(op.getLhs()));
  if (!both.terms.empty() || !x || x->range.low < 0 || x->range.high > period ||
      period == 0)
    return std::nullopt;
  if (auto phase = op.getLhs().getDefiningOp<arith::RemUIOp>();
      phase && getConstantIntValue(phase.getRhs()) == period)
    x = getBound(Sum(phase.getLhs()));
  Interval range{0, period / 2};
  if (!x || x->span != range.high + 1)
    return Bound::get(range);
  int64_t shift =
      divideFloorSigned(x->drift.high + range.high, period) * period;
  int64_t distance = std::max(shift - x->drift.low, x->drift.high - shift);
  // The span itself reaches one past the turn.
  return Bound{x->span, {-distance - 2, distance}, range};
}

std::optional<Bound> Analysis::boundChoice(Operation *op, bool isMax) {
  std::optional<Bound> lhs = getBound(Sum(op->getOperand(0)));
  std::optional<Bound> rhs = getBound(Sum(op->getOperand(1)));
  if (!lhs || !rhs)
    return std::nullopt;
  auto choose = [&](Interval a, Interval b) {
    return isMax ? Interval{std::max(a.low, b.low), std::max(a.high, b.high)}
                 : Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
  };
  int64_t span = std::max(lhs->span, rhs->span);
  return Bound{span, choose(lhs->getDrift(span), rhs->getDrift(span)),
               choose(lhs->range, rhs->range)};
}

std::optional<Bound> Analysis::getTermBound(Value term) {
  if (auto known = bounds.find(term); known != bounds.end())
    return known->second;
  if (auto argument = dyn_cast<BlockArgument>(term))
    return boundLoop(argument);
  std::optional<Bound> bound =
      TypeSwitch<Operation *, std::optional<Bound>>(term.getDefiningOp())
          .Case([&](arith::DivUIOp op) { return boundQuotient(op); })
          .Case([&](arith::RemUIOp op) -> std::optional<Bound> {
            if (int64_t divisor = getConstantIntValue(op.getRhs()).value_or(0))
              return Bound::get({0, divisor - 1});
            return std::nullopt;
          })
          .Case([&](arith::MinSIOp op) {
            std::optional<Bound> mirror = boundMirror(op);
            return mirror ? mirror : boundChoice(op, /*isMax=*/false);
          })
          .Case([&](arith::MaxSIOp op) {
            return boundChoice(op, /*isMax=*/true);
          })
          .Default(std::nullopt);
  return bounds[term] = bound;
}

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

std::optional<Reach> Analysis::getReach(plan::SliceOp slice) {
  Sum offset(slice.getOffset());
  auto getSpan = [&](Value term) {
    std::optional<Bound> bound = getTermBound(term);
    return bound ? bound->span : 0;
  };
  int64_t rowSize = 0;
  for (auto [term, factor] : offset.terms)
    rowSize += getSpan(term) * factor;
  if (rowSize <= 0)
    return std::nullopt;
  // Ticks and ages only choose the row.
  offset.terms.remove_if([&](std::pair<Value, int64_t> term) {
    return term.second % rowSize == 0 && getSpan(term.first) == 0;
  });
  std::optional<Bound> bound = getBound(offset);
  if (!bound)
    return std::nullopt;
  int64_t row = divideFloorSigned(bound->range.low, rowSize) * rowSize;
  int64_t count = slice.getType().getSize();
  if (bound->range.high + count > row + rowSize)
    return std::nullopt;
  return Reach{rowSize, bound->drift.low - row,
               bound->drift.high - row + count};
}

std::optional<Reach> Analysis::getReach(Value buffer) {
  std::optional<Reach> all;
  for (Operation *user : buffer.getUsers()) {
    std::optional<Reach> one;
    auto piece = dyn_cast<plan::PieceOp>(user);
    if (auto slice = dyn_cast<plan::SliceOp>(user)) {
      one = getReach(slice);
    } else if (isa<plan::CarryOp>(user) || (piece && piece.getShift() == 0)) {
      int64_t size = cast<plan::RefType>(user->getResultTypes()[0]).getSize();
      one = Reach{lanes * size, 0, size};
    }
    if (!one || one->rowSize == 0 || (all && all->rowSize != one->rowSize) ||
        cast<plan::RefType>(buffer.getType()).getSize() % one->rowSize != 0)
      return std::nullopt;
    all = all ? Reach{one->rowSize, std::min(all->begin, one->begin),
                      std::max(all->end, one->end)}
              : one;
  }
  return all;
}

SmallVector<std::optional<Reach>> stub::getReaches(plan::KernelOp kernel) {
  Analysis analysis(kernel);
  return llvm::map_to_vector(
      kernel.getGeneral().getArguments().drop_front(
          plan::KernelOp::FirstBuffer),
      [&](Value buffer) { return analysis.getReach(buffer); });
}
