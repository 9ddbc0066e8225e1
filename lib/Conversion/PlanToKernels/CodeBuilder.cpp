//===- CodeBuilder.cpp - Arithmetic, addresses and loops ------------------===//

#include "CodeBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace forsyde;

Value CodeBuilder::advance(Value pointer, Value index, Extent stride) {
  if (matchPattern(index, m_Zero()))
    return pointer;
  if (!stride.isConstant())
    return advance(pointer, mul(index, stride), 1);
  return LLVM::GEPOp::create(
      *this, pointer.getType(), LLVM::LLVMArrayType::get(getI8Type(), stride),
      pointer, ValueRange(castIndex(getI64Type(), index)),
      LLVM::GEPNoWrapFlags::inbounds);
}

Value CodeBuilder::advance(Value pointer, int64_t bytes) {
  if (bytes == 0)
    return pointer;
  return LLVM::GEPOp::create(*this, pointer.getType(), getI8Type(), pointer,
                             ValueRange(constant(getI64Type(), bytes)),
                             LLVM::GEPNoWrapFlags::inbounds);
}

Value CodeBuilder::load(Type type, Value pointer, int64_t alignment) {
  return LLVM::LoadOp::create(*this, type, pointer, alignment);
}

void CodeBuilder::store(Value value, Value pointer, int64_t alignment) {
  LLVM::StoreOp::create(*this, value, pointer, alignment);
}

void CodeBuilder::bindSizes(ShapeRef sizes, ValueRange arguments) {

  for (auto [size, argument] : llvm::zip_equal(sizes, arguments)) {
    // A GPU's kernel loses the argument's range. Known to be so small, sizes
    // are multiplied and divided in 32 bits.
    extents[size] =
        castIndex(getIndexType(),
                  both(argument, constant(getI32Type(), kMaxDynamicSize)));
    lastExtent = extents[size].getDefiningOp();
  }
}

Value CodeBuilder::constant(Extent value) {
  if (value.isConstant())
    return constant(getIndexType(), value);
  if (Value known = extents.lookup(value))
    return known;
  std::vector<Extent::Term> terms = value.getTerms();
  SmallVector<std::pair<Value, Value>> operands;
  for (const Extent::Term &term : terms)
    for (Extent::Atom atom : term.atoms)
      operands.emplace_back(
          atom.isSize() ? extents.at(atom) : constant(atom.getDividend()),
          atom.isSize() ? Value() : constant(atom.getDivisor()));

  InsertionGuard guard(*this);
  setInsertionPointAfter(lastExtent);
  Value sum = constant(value.getConstantTerm());
  const auto *next = operands.begin();
  for (const Extent::Term &term : terms) {
    Value product = constant(term.factor);
    for (const auto *end = next + term.atoms.size(); next != end; ++next)
      product = mul(product, next->second ? div(next->first, next->second)
                                          : next->first);
    sum = add(sum, product);
  }
  lastExtent = &*std::prev(getInsertionPoint());
  return extents[value] = sum;
}

Value CodeBuilder::constant(Type type, int64_t value) {
  IntegerAttr attr = getIntegerAttr(type, value);
  Value &result = constants[attr];
  if (!result) {
    auto b = OpBuilder::atBlockBegin(&entry);
    result = arith::ConstantOp::create(b, getLoc(), attr);
  }
  return result;
}

Value CodeBuilder::add(Value lhs, Value rhs) {
  if (matchPattern(lhs, m_Zero()) || matchPattern(rhs, m_Zero()))
    return matchPattern(lhs, m_Zero()) ? rhs : lhs;
  return createOrFold<arith::AddIOp>(lhs, rhs,
                                     arith::IntegerOverflowFlags::nsw);
}

Value CodeBuilder::sub(Value lhs, Value rhs) {
  return createOrFold<arith::SubIOp>(lhs, rhs,
                                     arith::IntegerOverflowFlags::nsw);
}

Value CodeBuilder::mul(Value lhs, Value rhs) {
  if (matchPattern(lhs, m_One()) || matchPattern(rhs, m_One()))
    return matchPattern(rhs, m_One()) ? lhs : rhs;
  return createOrFold<arith::MulIOp>(lhs, rhs,
                                     arith::IntegerOverflowFlags::nsw);
}

Value CodeBuilder::div(Value lhs, Value rhs) {
  return createOrFold<arith::DivUIOp>(lhs, rhs);
}

Value CodeBuilder::rem(Value lhs, Value rhs) {
  return createOrFold<arith::RemUIOp>(lhs, rhs);
}

std::pair<Value, Value> CodeBuilder::split(Value number, Extent divisor) {
  if (divisor.isConstant())
    return {div(number, divisor), rem(number, divisor)};
  auto yield = [&](Value result) { scf::YieldOp::create(*this, result); };
  Value quotient =
      scf::IfOp::create(
          *this, less(number, constant(divisor)),
          [&](OpBuilder &, Location) { yield(constant(0)); },
          [&](OpBuilder &, Location) { yield(div(number, divisor)); })
          .getResult(0);
  return {quotient, sub(number, mul(quotient, divisor))};
}

Value CodeBuilder::min(Value lhs, Value rhs) {
  return createOrFold<arith::MinSIOp>(lhs, rhs);
}

Value CodeBuilder::max(Value lhs, Value rhs) {
  return createOrFold<arith::MaxSIOp>(lhs, rhs);
}

Value CodeBuilder::equal(Value lhs, Value rhs) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, lhs, rhs);
}

Value CodeBuilder::less(Value lhs, Value rhs) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, lhs, rhs);
}

Value CodeBuilder::atMost(Value lhs, Value rhs) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sle, lhs, rhs);
}

Value CodeBuilder::both(Value lhs, Value rhs) {
  return createOrFold<arith::AndIOp>(lhs, rhs);
}

Value CodeBuilder::select(Value condition, Value ifTrue, Value ifFalse) {
  return createOrFold<arith::SelectOp>(condition, ifTrue, ifFalse);
}

Value CodeBuilder::evaluate(const Index &index) {
  Value sum = constant(0);
  for (bool isAdded : {true, false})
    for (auto [term, factor] : index.getTerms())
      if ((factor.getUsual() > 0) == isAdded)
        sum = isAdded ? add(sum, mul(term, factor))
                      : sub(sum, mul(term, -factor));
  return add(sum, index.getConstant());
}

/// Each coordinate is a difference of quotients. So the quotients cancel in the
/// address of a piece that lies in the same order, and are never computed.
plan::Indices CodeBuilder::delinearize(Index start, Index offset,
                                       ShapeRef shape) {
  Indices coordinates(shape.size());
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    Extent extent = shape[axis];
    auto divideMultiples = [&](const Index &index) {
      Extent number = index.getConstant();
      Index quotient = (number.isConstant() && extent.isConstant()) ||
                               number.isMultipleOf(extent)
                           ? number / extent
                           : Extent();
      for (auto [term, factor] : index.getTerms())
        if (factor.isMultipleOf(extent))
          quotient = quotient + Index(term) * (factor / extent);
      return quotient;
    };
    Index number = start + offset;
    if (Extent(start.getDivisor()).isMultipleOf(extent)) {
      start = divideMultiples(start) + divideMultiples(offset);
      offset = number - start * extent;
    } else {
      start = 0;
      offset = number;
    }
    offset = div(evaluate(offset), extent);
    coordinates[axis] = number - (start + offset) * extent;
  }
  coordinates.front() = start + offset;
  return coordinates;
}

Value CodeBuilder::castIndex(Type type, Value value) {
  return arith::IndexCastOp::create(*this, type, value);
}

void CodeBuilder::emitIf(Value condition, function_ref<void()> then,
                         function_ref<void()> otherwise) {
  if (matchPattern(condition, m_One()))
    return then();
  auto op = scf::IfOp::create(*this, condition, static_cast<bool>(otherwise));
  InsertionGuard guard(*this);
  setInsertionPoint(op.thenYield());
  then();
  if (otherwise) {
    setInsertionPoint(op.elseYield());
    otherwise();
  }
}

void CodeBuilder::emitFor(Value begin, Value end, Extent step,
                          function_ref<void(Value)> body) {
  auto op = scf::ForOp::create(*this, begin, end, constant(step));
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  body(op.getInductionVar());
}

void CodeBuilder::emitWhile(Value begin, Value end,
                            function_ref<Value(Value)> body) {
  Type type = begin.getType();
  auto op = scf::WhileOp::create(*this, TypeRange(type), ValueRange(begin));
  InsertionGuard guard(*this);
  Value index =
      createBlock(&op.getBefore(), {}, type, getLoc())->getArgument(0);
  scf::ConditionOp::create(*this, less(index, end), index);
  index = createBlock(&op.getAfter(), {}, type, getLoc())->getArgument(0);
  scf::YieldOp::create(*this, body(index));
}
