//===- Index.cpp - Affine indices, and their bounds -----------------------===//

#include "forsyde/Dialect/Plan/IR/Index.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

//===----------------------------------------------------------------------===//
// Sums
//===----------------------------------------------------------------------===//

Index::Index(Value value) : constant(0) {
  APInt number;
  auto op = value.getDefiningOp<plan::IndexOp>();
  if (op && op.getMap().getNumResults() == 1)
    *this = getIndices(op).front();
  else if (matchPattern(value, m_ConstantInt(&number)))
    constant = number.getSExtValue();
  else
    terms.emplace_back(value, 1);
}

Index::Index(AffineExpr expr, ArrayRef<Index> dimensions,
             ArrayRef<Index> symbols)
    : constant(0) {
  if (auto number = dyn_cast<AffineConstantExpr>(expr)) {
    constant = number.getValue();
  } else if (auto dimension = dyn_cast<AffineDimExpr>(expr)) {
    *this = dimensions[dimension.getPosition()];
  } else if (auto symbol = dyn_cast<AffineSymbolExpr>(expr)) {
    *this = symbols[symbol.getPosition()];
  } else {
    auto binary = cast<AffineBinaryOpExpr>(expr);
    Index lhs(binary.getLHS(), dimensions, symbols);
    Index rhs(binary.getRHS(), dimensions, symbols);
    *this =
        expr.getKind() == AffineExprKind::Add ? lhs + rhs : lhs * rhs.constant;
  }
}

int64_t Index::getFactor(Value value) const {
  for (auto [variable, factor] : terms)
    if (variable == value)
      return factor;
  return 0;
}

int64_t Index::getDivisor() const {
  int64_t divisor = std::abs(constant);
  for (auto [variable, factor] : terms)
    divisor = std::gcd(divisor, factor);
  return divisor;
}

Index Index::substitute(function_ref<Index(Value)> replace) const {
  Index sum = constant;
  for (auto [variable, factor] : terms)
    sum = sum + replace(variable) * factor;
  return sum;
}

Index Index::operator+(const Index &other) const {
  Index sum = *this;
  sum.constant += other.constant;
  for (const Term &term : other.terms) {
    auto *same = llvm::find_if(
        sum.terms, [&](const Term &own) { return own.first == term.first; });
    if (same == sum.terms.end())
      sum.terms.push_back(term);
    else if ((same->second += term.second) == 0)
      sum.terms.erase(same);
  }
  return sum;
}

Index Index::operator*(int64_t factor) const {
  if (factor == 0)
    return 0;
  Index product = *this;
  product.constant *= factor;
  for (Term &term : product.terms)
    term.second *= factor;
  return product;
}

bool Index::operator==(const Index &other) const {
  return constant == other.constant && terms.size() == other.terms.size() &&
         llvm::all_of(terms, [&](const Term &term) {
           return other.getFactor(term.first) == term.second;
         });
}

unsigned llvm::DenseMapInfo<Index>::getHashValue(const Index &index) {
  // A sum, so that the order of the terms does not count.
  size_t sum = 0;
  for (auto [variable, factor] : index.getTerms())
    sum += hash_combine(variable, factor);
  return hash_combine(sum, index.getConstant());
}

//===----------------------------------------------------------------------===//
// The indices of ops
//===----------------------------------------------------------------------===//

bool plan::isLinear(AffineMap map) {
  bool result = true;
  for (AffineExpr sum : map.getResults())
    sum.walk([&](AffineExpr expr) {
      auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
      result &= !binary || expr.getKind() == AffineExprKind::Add ||
                (expr.getKind() == AffineExprKind::Mul &&
                 isa<AffineConstantExpr>(binary.getRHS()));
    });
  return result;
}

Indices plan::getIndices(Indexed op) {
  if (!op.getMapAttr())
    return {};
  Indices operands;
  for (OpOperand &operand : op.getMapOperandsMutable())
    operands.emplace_back(operand.get());
  return llvm::map_to_vector<4>(
      op.getMapAttr().getValue().getResults(),
      [&](AffineExpr expr) { return Index(expr, operands); });
}

std::pair<AffineMap, SmallVector<Value>>
plan::getMapAndOperands(MLIRContext *context, ArrayRef<Index> indices) {
  SmallVector<Value> operands;
  SmallVector<AffineExpr> results;
  for (const Index &index : indices) {
    AffineExpr sum = getAffineConstantExpr(0, context);
    for (auto [variable, factor] : index.getTerms()) {
      size_t position = llvm::find(operands, variable) - operands.begin();
      if (position == operands.size())
        operands.push_back(variable);
      sum = sum + getAffineDimExpr(position, context) * factor;
    }
    results.push_back(sum + index.getConstant());
  }
  return {AffineMap::get(operands.size(), 0, results, context), operands};
}

void plan::setIndices(Indexed op, ArrayRef<Index> indices) {
  auto [map, operands] = getMapAndOperands(op.getContext(), indices);
  op.setMapAttr(AffineMapAttr::get(map));
  op.getMapOperandsMutable().assign(operands);
}

bool plan::holdsForall(Operation *op) {
  auto isOther = [&](ForallOp forall) {
    return WalkResult(success(forall == op));
  };
  return op->walk(isOther).wasInterrupted();
}

Indices plan::getCoordinates(Block &block) {
  return llvm::to_vector_of<Index, 4>(ValueRange(block.getArguments()));
}

Index plan::linearize(ArrayRef<Index> coordinates, ArrayRef<int64_t> shape) {
  if (coordinates.empty())
    return 0;
  Index number = coordinates.front();
  for (auto [coordinate, extent] : llvm::zip_equal(
           coordinates.drop_front(), shape.take_back(coordinates.size() - 1)))
    number = number * extent + coordinate;

  // A quotient and its remainder may add up to their dividend again.
  for (auto [variable, factor] : number.getTerms()) {
    auto division = variable.getDefiningOp<DivideOp>();
    if (!division || variable != division.getRemainder())
      continue;
    Indices operands = getIndices(division);
    Index parts = Index(division.getQuotient()) * operands[1].getConstant() +
                  Index(variable);
    if ((number - parts * factor).getFactor(division.getQuotient()) == 0)
      return linearize(number + (operands[0] - parts) * factor, {});
  }
  return number;
}

Index plan::getOffset(ViewOp view) {
  return linearize(getIndices(view), view.getShape());
}

//===----------------------------------------------------------------------===//
// Bounds
//===----------------------------------------------------------------------===//

void Interval::add(Interval other, int64_t factor) {
  auto addProduct = [&](int64_t &sum, int64_t bound) {
    auto get = [](int64_t value) {
      return APInt(64, value, /*isSigned=*/true);
    };
    int64_t exact =
        get(bound).smul_sat(get(factor)).sadd_sat(get(sum)).getSExtValue();
    sum = std::clamp(exact, -2 * kMaxIndex, 2 * kMaxIndex);
  };
  addProduct(low, factor > 0 ? other.low : other.high);
  addProduct(high, factor > 0 ? other.high : other.low);
}

constexpr Interval kAnything = {-kMaxIndex, kMaxIndex};

static Interval getRange(BlockArgument argument) {
  return TypeSwitch<Operation *, Interval>(argument.getOwner()->getParentOp())
      .Case([&](ForallOp op) -> Interval {
        int64_t extent = op.getShape()[argument.getArgNumber()];
        return {0, ShapedType::isDynamic(extent) ? kMaxIndex : extent - 1};
      })
      .Case([&](OperandOp op) -> Interval {
        int64_t extent = op.getShape()[argument.getArgNumber()];
        if (!ShapedType::isDynamic(extent))
          return {0, extent - 1};
        Interval ticks = getIndices(op)[argument.getArgNumber()].getRange();
        return {op.isStream() ? -op.getDepth() : ticks.low, ticks.high};
      })
      .Case([](LazyOp op) { return Interval{0, op.getType().getSize() - 1}; })
      .Case([&](ChunksOp op) {
        return Interval{0, argument.getArgNumber() < 2 ? kMaxIndex
                                                       : op.getTiles() - 1};
      })
      .Case([](KernelOp) { return Interval{1, kMaxIndex}; })
      .Case([](scf::ForOp op) -> Interval {
        return {Index(op.getLowerBound()).getRange().low,
                Index(op.getUpperBound()).getRange().high - 1};
      })
      .Default(kAnything);
}

static Interval getRange(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return getRange(argument);
  return TypeSwitch<Operation *, Interval>(value.getDefiningOp())
      .Case([](plan::IndexOp op) {
        Interval least = {kMaxIndex, kMaxIndex};
        for (const Index &index : getIndices(op)) {
          auto [low, high] = index.getRange();
          least = {std::min(least.low, low), std::min(least.high, high)};
        }
        return least;
      })
      .Case([&](DivideOp op) -> Interval {
        Indices operands = getIndices(op);
        int64_t divisor = operands[1].getConstant();
        if (value == op.getRemainder())
          return {0, divisor - 1};
        auto [low, high] = operands[0].getRange();
        return {std::max<int64_t>(low, 0) / divisor, high / divisor};
      })
      .Case([](BorderOp op) -> Interval {
        return {0, getIndices(op)[1].getRange().high - 1};
      })
      .Case([](LoadOp op) {
        return op.getLimit() ? Interval{0, op.getLimit() - 1} : kAnything;
      })
      .Default(kAnything);
}

Interval Index::getRange() const {
  Interval sum{constant, constant};
  for (auto [variable, factor] : terms)
    sum.add(::getRange(variable), factor);
  return sum;
}

/// A border moves a coordinate no further from a center that lies between the
/// edges than it was, except for `wrap`. A panel's center may lie beyond the
/// end.
static std::optional<Neighborhood> lookThrough(BorderOp op) {
  Indices operands = getIndices(op);
  auto [center, distance] = getNeighborhood(operands[0]);
  auto [low, high] = center.getRange();
  if (op.getKind() == Border::Wrap || low < 0)
    return std::nullopt;
  int64_t excess =
      operands[1].isConstant()
          ? std::max<int64_t>(high + 1 - operands[1].getConstant(), 0)
          : 0;
  Interval other = op.getKind() == Border::Mirror
                       ? Interval{-distance.high - (2 * excess), -distance.low}
                       : Interval{-excess, 0};
  return Neighborhood{center, distance.join(other)};
}

Neighborhood plan::getNeighborhood(const Index &index) {
  Neighborhood sum{0, {index.getConstant(), index.getConstant()}};
  auto add = [&](const Neighborhood &term, int64_t factor) {
    sum.center = sum.center + term.center * factor;
    sum.distance.add(term.distance, factor);
  };
  for (auto [variable, factor] : index.getTerms()) {
    std::optional<Neighborhood> term;
    int64_t divisor = 1;
    if (isa<BlockArgument>(variable)) {
      Operation *owner = variable.getParentBlock()->getParentOp();
      if (isa<ForallOp, ChunksOp, OperandOp>(owner))
        term = {variable, {0, 0}};
    } else if (auto border = variable.getDefiningOp<BorderOp>()) {
      term = lookThrough(border);
    } else if (auto division = variable.getDefiningOp<DivideOp>();
               division && variable == division.getQuotient()) {
      // The quotient times the divisor is the dividend less the remainder.
      Indices operands = getIndices(division);
      divisor = operands[1].getConstant();
      if (factor % divisor == 0)
        term = getNeighborhood(operands[0] - division.getRemainder());
    }
    if (term)
      add(*term, factor / divisor);
    else
      add({0, ::getRange(variable)}, factor);
  }
  return sum;
}

Overrun plan::getOverrun(const Index &coordinate, const Index &extent) {
  auto [low, high] = coordinate.getRange();
  // An extent that varies is the ticks, among which an item's own always is.
  return {low < 0, extent.isConstant()
                       ? high >= extent.getConstant()
                       : getNeighborhood(coordinate).distance.high > 0};
}

LogicalResult plan::verifyIndexed(Operation *op) {
  auto indexed = cast<Indexed>(op);
  if (!indexed.getMapAttr())
    return success();
  AffineMap map = indexed.getMapAttr().getValue();
  if (map.getNumResults() == 0)
    return op->emitOpError("needs an index");
  if (!isLinear(map) || map.getNumSymbols() != 0 ||
      map.getNumDims() != indexed.getMapOperandsMutable().size())
    return op->emitOpError("needs sums of multiples of its operands");
  return success();
}
