//===- Cut.cpp - Signals and kernels, row by row --------------------------===//
//
// Intervals cannot show that the short last run of a fold stays in its row,
// since its length depends on its place. So what is known of a view's indices
// becomes a system of integer inequalities, together with the claim that the
// view leaves its row. The view stays if that system has no solution.
//
// With dynamic sizes the system would not be linear, and symmetry takes its
// place. If all rows have a view at the same offset, that cannot lie before the
// first row nor after the last, so it lies within each.
//
//===----------------------------------------------------------------------===//

#include "Cut.h"
#include "../IndexBuilder.h"
#include "mlir/Analysis/Presburger/IntegerRelation.h"
#include "llvm/ADT/SetVector.h"
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

namespace {
/// What is known of the indices where an op runs, and of its lane's row.
class Facts {
public:
  explicit Facts(Operation *op);

  /// Notes that `index + factor * row` is not negative.
  void add(const Index &index, int64_t factor = 0);
  bool rulesOut(const Index &index, int64_t factor) const;

private:
  void define(Value value);

  llvm::SetVector<Value> variables;
  SmallVector<std::pair<Index, int64_t>> inequalities;
};
} // namespace

Facts::Facts(Operation *op) {
  for (; !isa<KernelOp>(op); op = op->getParentOp()) {
    auto branch = dyn_cast<scf::IfOp>(op->getParentOp());
    auto test =
        branch ? branch.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
    if (!test || test.getPredicate() != arith::CmpIPredicate::slt)
      continue;
    Index excess = Index(test.getLhs()) - test.getRhs();
    add(op->getBlock() == branch.thenBlock() ? excess * -1 - 1 : excess);
  }
}

void Facts::add(const Index &index, int64_t factor) {
  inequalities.emplace_back(index, factor);
  for (Value value : llvm::make_first_range(index.getTerms()))
    if (variables.insert(value))
      define(value);
}

void Facts::define(Value value) {
  Index self = value;
  auto [low, high] = self.getRange();
  add(self - low);
  add(Index(high) - self);
  if (scf::ForOp loop = scf::getForInductionVarOwner(value)) {
    add(Index(loop.getUpperBound()) - self - 1);
  } else if (auto least = value.getDefiningOp<plan::IndexOp>()) {
    for (const Index &bound : getIndices(least))
      add(bound - self);
  } else if (auto division = value.getDefiningOp<DivideOp>()) {
    Indices operands = getIndices(division);
    Index error = operands[0] - division.getRemainder() -
                  Index(division.getQuotient()) * operands[1].getConstant();
    add(error);
    add(error * -1);
  }
}

bool Facts::rulesOut(const Index &index, int64_t factor) const {
  Facts all = *this;
  all.add(index, factor);
  presburger::IntegerPolyhedron solutions(
      presburger::PresburgerSpace::getSetSpace(all.variables.size() + 1));
  for (const auto &[sum, rows] : all.inequalities) {
    SmallVector<int64_t> factors;
    for (Value variable : all.variables)
      factors.push_back(sum.getFactor(variable));
    factors.append({rows, sum.getConstant()});
    solutions.addInequality(factors);
  }
  return solutions.isIntegerEmpty();
}

/// Whether the value is the same in all rows, which the `varying` ones number.
static bool isAlike(Value value, ValueRange varying) {
  if (llvm::is_contained(varying, value))
    return false;
  Operation *op = value.getDefiningOp();
  if (!op)
    return isa<ForallOp, scf::ForOp>(value.getParentBlock()->getParentOp());
  return op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
         llvm::all_of(op->getOperands(),
                      [&](Value one) { return isAlike(one, varying); });
}

/// Whether all of the `rows` have the view, equally far from their start.
static bool isInEachRow(ViewOp view, Extent rows, Extent elements) {
  auto kernel = view->getParentOfType<KernelOp>();
  ValueRange item = kernel.getRoot()->getRegion(0).getArguments();
  ShapeRef axes = kernel.getShape();
  while (!axes.empty() && llvm::product_of(axes) != rows)
    axes = axes.drop_back();
  if (llvm::product_of(axes) != rows ||
      getIndices(view).front() != item.front())
    return false;
  item = item.take_front(1 + axes.size());
  Index row = linearize(llvm::to_vector_of<Index>(item.drop_front()), axes);
  Index offset =
      getOffset(view) - (Index(item.front()) * rows + row) * elements;
  SmallVector<Value> inputs(llvm::make_first_range(offset.getTerms()));
  for (Operation *op = view->getParentOp(); op != kernel.getRoot();
       op = op->getParentOp())
    llvm::append_range(inputs, op->getOperands());
  return llvm::all_of(inputs, [&](Value one) { return isAlike(one, item); });
}

Extent Cut::getShare(Extent count) const {
  if (!count.isConstant() || !total.isConstant())
    return length == 1 && count.isMultipleOf(total) ? count / total : Extent();
  int64_t common = std::gcd(length, int64_t(total)), parts = total / common;
  if (count % parts == 0)
    return count / parts * (length / common);
  return int64_t(count == getNumRows());
}

bool Cut::keepsToRows(Value argument) const {
  auto kernel = cast<KernelOp>(argument.getParentBlock()->getParentOp());
  Indices item = getCoordinates(kernel.getRoot()->getRegion(0).front());
  Index lane = linearize(ArrayRef(item).drop_front(), kernel.getShape());
  Extent token = getRefType(argument).getSize();
  Extent lanes = getShare(kernel.getNumLanes()), elements = getShare(token);
  if (lanes == 0 || elements == 0)
    return false;

  return llvm::all_of(argument.getUsers(), [&](Operation *user) {
    auto view = dyn_cast<ViewOp>(user);
    if (!view)
      return false;
    Index first = getOffset(view) - item.front() * token;
    Extent size = view.getType().getSize();
    // Most views keep to their own lane's piece, which is quickly seen.
    if (elements.isMultipleOf(lanes)) {
      Index within = first - lane * (elements / lanes);
      if (within.getRange().low >= 0 &&
          within.isLessThan(elements / lanes - size + 1))
        return true;
    }
    if (kernel.isDynamic() || first.isDynamic())
      return length == 1 && isInEachRow(view, total, elements);
    Facts facts(view);
    facts.add(lane, -int64_t(lanes));
    facts.add(Index(lanes - 1) - lane, lanes);
    return facts.rulesOut(first * -1 - 1, elements) &&
           facts.rulesOut(first + (size - 1 - elements), -elements);
  });
}

void plan::exposeRows(KernelOp kernel) {
  auto root = dyn_cast<ForallOp>(kernel.getRoot());
  if (!root || !kernel.isDynamic() || kernel.getShape().size() != 1 ||
      kernel.getSchedule() != Schedule::Parallel || root.hasMain())
    return;
  Block &body = root.getMainBlock();
  Value lane = body.getArguments().back();
  for (DivideOp division : body.getOps<DivideOp>()) {
    Indices operands = getIndices(division);
    Extent share = operands[1].getConstant(), lanes = kernel.getNumLanes();
    if (operands[0] != lane || !lanes.isMultipleOf(share))
      continue;
    root.setShape(Shape{kTicks, lanes / share, share});
    Value column = body.addArgument(lane.getType(), lane.getLoc());
    auto b = IndexBuilder(root.getLoc(), root.getContext());
    b.setInsertionPointToStart(&body);
    Value flat = b.getValue(Index(lane) * share + column);
    lane.replaceAllUsesExcept(flat, flat.getDefiningOp());
    division->replaceAllUsesWith(ValueRange{lane, column});
    division.erase();
    body.walk([](Indexed op) {
      if (op.getMapAttr())
        setIndices(op, getIndices(op));
    });
    return eraseDeadOps(body);
  }
}

SmallVector<Cut> plan::suggestCuts(KernelOp kernel) {
  SmallVector<Cut> cuts;
  Extent rows = 1;
  for (Extent extent : kernel.getShape())
    cuts.push_back({1, rows *= extent});
  if (kernel.isDynamic())
    return cuts;

  // The tiles of a fold need not divide its input.
  Value lane = kernel.getRoot()->getRegion(0).getArguments().back();
  kernel.walk([&](ViewOp view) {
    Cut cut{getOffset(view).getFactor(lane),
            getRefType(view.getSource()).getSize()};
    if (cut.length > 0 && cut.total % cut.length != 0 &&
        cut.getNumRows() == rows)
      cuts.push_back(cut);
  });
  return cuts;
}
