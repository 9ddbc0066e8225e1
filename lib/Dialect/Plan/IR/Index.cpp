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

bool Index::isDynamic() const {
  return !constant.isConstant() || llvm::any_of(terms, [](const Term &term) {
    return !term.second.isConstant();
  });
}

Extent Index::getFactor(Value value) const {
  for (auto [variable, factor] : terms)
    if (variable == value)
      return factor;
  return 0;
}

int64_t Index::getDivisor() const {
  int64_t divisor = constant.getDivisor();
  for (auto [variable, factor] : terms)
    divisor = std::gcd(divisor, factor.getDivisor());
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

Index Index::operator*(Extent factor) const {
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

/// Whether the map is linear in its dimensions and, unless they `mayScale`
/// those, in its symbols.
static bool isLinear(AffineMap map, bool mayScale) {
  bool result = true;
  for (AffineExpr sum : map.getResults())
    sum.walk([&](AffineExpr expr) {
      auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
      result &= !binary || expr.getKind() == AffineExprKind::Add ||
                (expr.getKind() == AffineExprKind::Mul &&
                 (mayScale ? binary.getRHS().isSymbolicOrConstant()
                           : isa<AffineConstantExpr>(binary.getRHS())));
    });
  return result;
}

bool plan::isLinear(AffineMap map) {
  return ::isLinear(map, /*mayScale=*/false);
}

static ShapeRef getSymbols(Indexed op) {
  if (op.getMapAttr().getValue().getNumSymbols() == 0)
    return {};
  auto symbols = op->getAttrOfType<ShapeAttr>(kSymbolsAttrName);
  return symbols ? symbols.getValue() : ShapeRef();
}

Indices plan::getIndices(Indexed op) {
  if (!op.getMapAttr())
    return {};
  Indices operands;
  for (OpOperand &operand : op.getMapOperandsMutable())
    operands.emplace_back(operand.get());
  auto symbols = llvm::to_vector_of<Index, 4>(getSymbols(op));
  return llvm::map_to_vector<4>(
      op.getMapAttr().getValue().getResults(),
      [&](AffineExpr expr) { return Index(expr, operands, symbols); });
}

IndexMap::IndexMap(MLIRContext *context, ArrayRef<Index> indices) {
  auto getPosition = [](auto &list, auto item) {
    size_t position = llvm::find(list, item) - list.begin();
    if (position == list.size())
      list.push_back(item);
    return position;
  };
  auto getExpr = [&](Extent extent) {
    return extent.isConstant()
               ? getAffineConstantExpr(extent, context)
               : getAffineSymbolExpr(getPosition(symbols, extent), context);
  };
  SmallVector<AffineExpr> results;
  for (const Index &index : indices) {
    AffineExpr sum = getAffineConstantExpr(0, context);
    for (auto [variable, factor] : index.getTerms())
      sum = sum + getAffineDimExpr(getPosition(operands, variable), context) *
                      getExpr(factor);
    results.push_back(sum + getExpr(index.getConstant()));
  }
  map = AffineMap::get(operands.size(), symbols.size(), results, context);
}

void IndexMap::addSymbols(Operation *op) const {
  if (symbols.empty())
    op->removeDiscardableAttr(kSymbolsAttrName);
  else
    op->setDiscardableAttr(kSymbolsAttrName,
                           ShapeAttr::get(op->getContext(), symbols));
}

void plan::setIndices(Indexed op, ArrayRef<Index> indices) {
  IndexMap sums(op.getContext(), indices);
  op.setMapAttr(AffineMapAttr::get(sums.map));
  op.getMapOperandsMutable().assign(sums.operands);
  sums.addSymbols(op);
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

Index plan::linearize(ArrayRef<Index> coordinates, ShapeRef shape) {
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

static Interval getRange(Extent extent) {
  if (extent.isConstant())
    return {extent, extent};
  return {extent.getLeast().value_or(-kMaxIndex),
          -(-extent).getLeast().value_or(-kMaxIndex)};
}

/// The coordinates of an axis.
static Interval getRangeWithin(Extent extent) {
  return {0, extent.isConstant() && extent != kTicks ? int64_t(extent) - 1
                                                     : kMaxIndex};
}

static Interval getRange(BlockArgument argument) {
  return TypeSwitch<Operation *, Interval>(argument.getOwner()->getParentOp())
      .Case([&](ForallOp op) -> Interval {
        return getRangeWithin(op.getShape()[argument.getArgNumber()]);
      })
      .Case([&](OperandOp op) -> Interval {
        Extent extent = op.getShape()[argument.getArgNumber()];
        if (extent != kTicks)
          return getRangeWithin(extent);
        Interval ticks = getIndices(op)[argument.getArgNumber()].getRange();
        return {op.isStream() ? -op.getDepth() : ticks.low, ticks.high};
      })
      .Case([](LazyOp op) { return getRangeWithin(op.getType().getSize()); })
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
        Extent divisor = operands[1].getConstant();
        if (value == op.getRemainder())
          return getRangeWithin(divisor);
        auto [low, high] = operands[0].getRange();
        if (!divisor.isConstant() ||
            (high >= kMaxIndex && operands[0].isDynamic()))
          return {0, high};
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
  Interval sum = ::getRange(constant);
  for (auto [variable, factor] : terms) {
    Interval range = ::getRange(variable);
    if (factor.isConstant())
      sum.add(range, factor);
    else if (range.low >= 0 && (factor.isAtLeast(0) || (-factor).isAtLeast(0)))
      sum.add({0, kMaxIndex}, factor.isAtLeast(0) ? 1 : -1);
    else
      sum.add(kAnything);
  }
  return sum;
}

static std::optional<Extent> getGreatest(Value value);

std::optional<Extent> Index::getGreatest() const {
  Extent sum = constant;
  for (auto [variable, factor] : terms) {
    std::optional<Extent> end;
    if (factor.isAtLeast(0))
      end = ::getGreatest(variable);
    else if (int64_t low = ::getRange(variable).low;
             (-factor).isAtLeast(0) && low > -kMaxIndex)
      end = low;
    if (!end)
      return std::nullopt;
    sum += *end * factor;
  }
  return sum;
}

static std::optional<Extent> getGreatest(Value value) {
  // Larger numbers only stand for the lack of a bound.
  constexpr int64_t kMaxBound = int64_t(1) << 41;
  if (int64_t high = ::getRange(value).high; high < kMaxBound)
    return high;
  std::optional<Index> end;
  Operation *op = value.getDefiningOp();
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Operation *owner = argument.getOwner()->getParentOp();
    if (auto loop = dyn_cast<scf::ForOp>(owner))
      end = loop.getUpperBound();
    else if (auto forall = dyn_cast<ForallOp>(owner);
             forall && forall.getShape()[argument.getArgNumber()] != kTicks)
      end = forall.getShape()[argument.getArgNumber()];
  } else if (isa<BorderOp>(op) ||
             (isa<DivideOp>(op) && value == op->getResult(1))) {
    end = getIndices(cast<Indexed>(op))[1];
  } else if (isa<DivideOp>(op)) {
    Indices operands = getIndices(cast<Indexed>(op));
    std::optional<Extent> most = operands[0].getGreatest();
    if (most && (*most + 1).isMultipleOf(operands[1].getConstant()))
      end = (*most + 1) / operands[1].getConstant();
  }
  return end ? (*end - 1).getGreatest() : std::nullopt;
}

bool Index::isLessThan(Extent bound) const {
  if (bound.isConstant() && !isDynamic())
    return getRange().high < bound;
  std::optional<Extent> most = getGreatest();
  return most && (bound - *most).isAtLeast(1);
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
  // Beyond a dynamic end, no number bounds how far the center is moved back.
  if (operands[1].isDynamic() && !center.isLessThan(operands[1].getConstant()))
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
  Neighborhood sum{0, ::getRange(index.getConstant())};
  auto add = [&](const Neighborhood &term, Extent factor) {
    sum.center = sum.center + term.center * factor;
    if (factor.isConstant())
      sum.distance.add(term.distance, factor);
    else if (term.distance.low != 0 || term.distance.high != 0)
      sum.distance.add(kAnything);
  };
  for (auto [variable, factor] : index.getTerms()) {
    std::optional<Neighborhood> term;
    Extent divisor = 1;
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
      if (factor.isMultipleOf(divisor))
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
  int64_t low = coordinate.getRange().low;
  // An extent that varies is the ticks, among which an item's own always is.
  return {low < 0, extent.isExtent()
                       ? !coordinate.isLessThan(extent.getConstant())
                       : getNeighborhood(coordinate).distance.high > 0};
}

LogicalResult plan::verifyIndexed(Operation *op) {
  auto indexed = cast<Indexed>(op);
  if (!indexed.getMapAttr())
    return success();
  AffineMap map = indexed.getMapAttr().getValue();
  if (map.getNumResults() == 0)
    return op->emitOpError("needs an index");
  if (!::isLinear(map, /*mayScale=*/true) ||
      map.getNumSymbols() != getSymbols(indexed).size() ||
      map.getNumDims() != indexed.getMapOperandsMutable().size())
    return op->emitOpError("needs sums of multiples of its operands");
  return success();
}
