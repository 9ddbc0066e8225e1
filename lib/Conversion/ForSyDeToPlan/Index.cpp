//===- Index.cpp - Index arithmetic inside a kernel -----------------------===//

#include "Index.h"
#include "forsyde/Dialect/Plan/IR/LoopHints.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"
#include <numeric>

using namespace mlir;
using namespace forsyde::planner;

int64_t Index::getDivisor() const {
  int64_t divisor = std::abs(constant);
  for (auto [variable, factor] : terms)
    divisor = std::gcd(divisor, factor);
  return divisor;
}

Index Index::getTermsBefore(unsigned count) const {
  Index part;
  part.terms.insert(terms.begin(), terms.lower_bound(count));
  return part;
}

Index Index::operator+(const Index &other) const {
  Index sum = *this;
  sum.constant += other.constant;
  for (auto [variable, factor] : other.terms)
    if ((sum.terms[variable] += factor) == 0)
      sum.terms.erase(variable);
  return sum;
}

Index Index::operator*(int64_t factor) const {
  if (factor == 0)
    return 0;
  Index product = *this;
  product.constant *= factor;
  for (auto &term : product.terms)
    term.second *= factor;
  return product;
}

IndexBuilder::IndexBuilder(Location loc, Block &block)
    : builder(loc, loc.getContext()), openBlocks{&block} {
  builder.setInsertionPointToEnd(&block);
}

Index IndexBuilder::getVariable(Value value, Range range) {
  if (range.low == range.high)
    return range.low;
  Index index;
  index.terms[variables.size()] = 1;
  variables.emplace_back(value, range);
  return index;
}

/// Saturates, since ticks are as good as unbounded.
static int64_t addProduct(int64_t sum, int64_t bound, int64_t factor) {
  auto get = [](int64_t value) { return APInt(64, value, /*isSigned=*/true); };
  return get(bound).smul_sat(get(factor)).sadd_sat(get(sum)).getSExtValue();
}

IndexBuilder::Range IndexBuilder::getRange(const Index &index) const {
  Range sum{index.constant, index.constant};
  for (auto [variable, factor] : index.terms) {
    auto [low, high] = variables[variable].second;
    sum.low = addProduct(sum.low, factor > 0 ? low : high, factor);
    sum.high = addProduct(sum.high, factor > 0 ? high : low, factor);
  }
  return sum;
}

Value IndexBuilder::getValue(const Index &index) {
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, value);
  };
  Value sum;
  auto add = [&](Value term) {
    sum = sum ? arith::AddIOp::create(builder, sum, term) : term;
  };
  for (auto [variable, factor] : index.terms) {
    Value term = variables[variable].first;
    add(factor == 1 ? term
                    : arith::MulIOp::create(builder, term, constant(factor)));
  }
  if (!sum || index.constant != 0)
    add(constant(index.constant));
  return sum;
}

IndexBuilder::Division IndexBuilder::divide(const Index &index,
                                            int64_t divisor) {
  Index quotient;
  for (auto [variable, factor] : index.terms)
    if (factor % divisor == 0)
      quotient.terms[variable] = factor / divisor;
  // What is left must not be negative, since unsigned division is cheaper.
  quotient.constant = llvm::divideFloorSigned(
      getRange(index - quotient * divisor).low, divisor);
  Index rest = index - quotient * divisor;
  Range range = getRange(rest);
  if (range.high < divisor)
    return {quotient, rest};

  Division division = memoize(divisions, {rest, divisor}, [&] {
    Value lhs = getValue(rest), rhs = getValue(divisor);
    return Division{getVariable(arith::DivUIOp::create(builder, lhs, rhs),
                                {0, range.high / divisor}),
                    getVariable(arith::RemUIOp::create(builder, lhs, rhs),
                                {0, divisor - 1})};
  });
  return {quotient + division.quotient, division.remainder};
}

SmallVector<Index> IndexBuilder::getCoordinates(Index index,
                                                ArrayRef<int64_t> shape) {
  SmallVector<Index> coordinates(shape.size());
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    Division division = divide(index, shape[axis]);
    coordinates[axis] = division.remainder;
    index = division.quotient;
  }
  coordinates.front() = index;
  return coordinates;
}

Index IndexBuilder::min(const Index &lhs, const Index &rhs) {
  Range a = getRange(lhs), b = getRange(rhs);
  if (a.high <= b.low || b.high <= a.low)
    return a.high <= b.low ? lhs : rhs;
  return memoize(minima, {lhs, rhs}, [&] {
    Value left = getValue(lhs);
    return getVariable(arith::MinSIOp::create(builder, left, getValue(rhs)),
                       {std::min(a.low, b.low), std::min(a.high, b.high)});
  });
}

Index IndexBuilder::max(const Index &lhs, const Index &rhs) {
  Range a = getRange(lhs), b = getRange(rhs);
  if (a.high <= b.low || b.high <= a.low)
    return a.high <= b.low ? rhs : lhs;
  return memoize(maxima, {lhs, rhs}, [&] {
    Value left = getValue(lhs);
    return getVariable(arith::MaxSIOp::create(builder, left, getValue(rhs)),
                       {std::max(a.low, b.low), std::max(a.high, b.high)});
  });
}

Value IndexBuilder::isLess(const Index &lhs, const Index &rhs) {
  Value left = getValue(lhs);
  return builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, left,
                                             getValue(rhs));
}

Value IndexBuilder::isBelow(Value value, int64_t bound) {
  return builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, value,
                                             getValue(bound));
}

Value IndexBuilder::both(Value lhs, Value rhs) {
  return builder.createOrFold<arith::AndIOp>(lhs, rhs);
}

void IndexBuilder::fill(Block &block, Body body) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&block);
  openBlocks.push_back(&block);
  body();
  openBlocks.pop_back();
}

void IndexBuilder::ifThen(Value condition, Body thenBody, Body elseBody) {
  if (matchPattern(condition, m_One()))
    return thenBody();
  auto op = scf::IfOp::create(builder, condition, bool(elseBody));
  fill(*op.thenBlock(), thenBody);
  if (elseBody)
    fill(*op.elseBlock(), elseBody);
}

void IndexBuilder::ifLess(const Index &lhs, const Index &rhs, Body thenBody,
                          Body elseBody) {
  auto [low, high] = getRange(lhs - rhs);
  if (high < 0)
    thenBody();
  else if (low < 0)
    ifThen(isLess(lhs, rhs), thenBody, elseBody);
  else if (elseBody)
    elseBody();
}

void IndexBuilder::forRange(int64_t begin, const Index &end, LoopBody body,
                            bool isRare) {
  int64_t limit = getRange(end).high;
  if (limit <= begin)
    return;
  Value lower = getValue(begin), upper = getValue(end);
  auto loop = scf::ForOp::create(builder, lower, upper, getValue(1));
  if (isRare)
    plan::setLoopHints(loop, isRare, /*parallelAccesses=*/{});
  llvm::SaveAndRestore often(frequency, frequency * double(limit - begin));
  fill(*loop.getBody(),
       [&] { body(getVariable(loop.getInductionVar(), {begin, limit - 1})); });
}

void IndexBuilder::forEach(int64_t end, bool unroll, LoopBody body) {
  if (!unroll)
    return forRange(0, end, body);
  for (int64_t index = 0; index < end; ++index)
    body(index);
}
