//===- Cut.cpp - Signals and kernels, row by row --------------------------===//
//
// Intervals cannot show that the short last run of a fold stays in its row,
// since its length depends on its place. So what is known of a view's indices
// becomes a system of integer inequalities, together with the claim that the
// view leaves its row. The view stays if that system has no solution.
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

int64_t Cut::getShare(int64_t count) const {
  int64_t common = std::gcd(length, total), parts = total / common;
  if (count % parts == 0)
    return count / parts * (length / common);
  return count == getNumRows() ? 1 : 0;
}

bool Cut::keepsToRows(Value argument) const {
  auto kernel = cast<KernelOp>(argument.getParentBlock()->getParentOp());
  Indices item = getCoordinates(kernel.getRoot()->getRegion(0).front());
  Index lane = linearize(ArrayRef(item).drop_front(), kernel.getShape());
  int64_t token = getRefType(argument).getSize();
  int64_t lanes = getShare(kernel.getNumLanes()), elements = getShare(token);
  if (lanes == 0 || elements == 0)
    return false;

  return llvm::all_of(argument.getUsers(), [&](Operation *user) {
    auto view = dyn_cast<ViewOp>(user);
    if (!view)
      return false;
    Index first = getOffset(view) - item.front() * token;
    int64_t size = view.getType().getSize();
    // Most views keep to their own lane's piece, which is quickly seen.
    auto [low, high] = (first - lane * (elements / lanes)).getRange();
    if (elements % lanes == 0 && low >= 0 && high + size <= elements / lanes)
      return true;
    Facts facts(view);
    facts.add(lane, -lanes);
    facts.add(Index(lanes - 1) - lane, lanes);
    return facts.rulesOut(first * -1 - 1, elements) &&
           facts.rulesOut(first + (size - 1 - elements), -elements);
  });
}

SmallVector<Cut> plan::suggestCuts(KernelOp kernel) {
  SmallVector<Cut> cuts;
  int64_t rows = 1;
  for (int64_t extent : kernel.getShape())
    cuts.push_back({1, rows *= extent});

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
