//===- Panel.cpp - What a tile's items read of one array ------------------===//

#include "Panel.h"
#include "../TileChain.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/Transforms/Launches.h"
#include "forsyde/Runtime/Machine.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

//===----------------------------------------------------------------------===//
// Finding panels
//===----------------------------------------------------------------------===//

/// The axes that an operand's code looks at, in their order in memory.
static SmallVector<unsigned> orderAxes(OperandOp operand) {
  if (operand.isStream())
    return llvm::to_vector(llvm::seq<unsigned>(operand.getShape().size()));
  SmallVector<unsigned> order;
  SmallVector<int64_t> strides(operand.getShape().size());
  for (BlockArgument coordinate : operand.getCoordinates())
    if (!coordinate.use_empty())
      order.push_back(coordinate.getArgNumber());
  operand.walk([&](ViewOp view) {
    Index center = getNeighborhood(unwrap(getOffset(view))).center;
    for (unsigned axis : order)
      strides[axis] = std::max<int64_t>(
          strides[axis], center.getFactor(operand.getCoordinates()[axis]));
  });
  strides.front() = kMaxIndex;
  if (llvm::all_of(order, [&](unsigned axis) { return strides[axis] != 0; }))
    llvm::sort(order, [&](unsigned lhs, unsigned rhs) {
      return std::pair(-strides[lhs], lhs) < std::pair(-strides[rhs], rhs);
    });
  return order;
}

Panel::Panel(OperandOp operand, Block &block, size_t rank, bool isSliced)
    : operands{operand}, order(orderAxes(operand)) {
  for (unsigned axis : order)
    shape.push_back(operand.getShape()[axis]);
  auto forall = cast<ForallOp>(block.getParentOp());
  size_t count = operand.isStream() ? 1 : order.size();
  while (count > 1 && llvm::product_of(ArrayRef(shape).drop_front(count - 1)) <=
                          kMaxWholeItems * forall.getStride(rank - 1))
    --count;
  axes.resize(count);

  Indices item = getCoordinates(block);
  Index column =
      linearize(ArrayRef(item).drop_front(rank - 1), forall.getShape());
  auto outermost = dyn_cast<scf::ForOp>(block.findAncestorOpInBlock(*operand));
  Indices place = getPlace(operand);
  for (auto [axis, index] : llvm::zip_equal(axes, place)) {
    for (size_t own = 0; own < rank; ++own) {
      bool isRow = own + 1 == rank;
      axis.factors.push_back(
          std::max<int64_t>(index.getFactor(isRow ? block.getArguments().back()
                                                  : block.getArgument(own)),
                            0));
      index = index - (isRow ? column : item[own]) * axis.factors.back();
    }
    if (isSliced && outermost) {
      axis.perTrip = index.getFactor(outermost.getInductionVar());
      index = index - Index(outermost.getInductionVar()) * axis.perTrip;
      loop = axis.perTrip != 0 ? outermost : loop;
    }
    axis.rest = index.getRange();
  }
}

/// Operands of one array share a panel if they move alike and are close.
bool Panel::tryToJoin(const Panel &other) {
  OperandOp own = operands.front(), added = other.operands.front();
  auto isAlike = [](const Axis &lhs, const Axis &rhs) {
    auto [low, high] = lhs.rest.join(rhs.rest);
    int64_t apart = lhs.rest.high - lhs.rest.low + rhs.rest.high - rhs.rest.low;
    return lhs.factors == rhs.factors && lhs.perTrip == rhs.perTrip &&
           high - low <= apart + forsydeGpu.warpSize;
  };
  if (loop != other.loop || own.getShape() != added.getShape() ||
      order != other.order || !llvm::equal(axes, other.axes, isAlike) ||
      !OperationEquivalence::isRegionEquivalentTo(
          &own.getRegion(), &added.getRegion(),
          OperationEquivalence::IgnoreLocations))
    return false;
  operands.push_back(added);
  for (auto [axis, more] : llvm::zip_equal(axes, other.axes))
    axis.rest = axis.rest.join(more.rest);
  return true;
}

std::vector<Panel> Panel::findAll(Block &block, size_t rank, bool isSliced) {
  std::vector<Panel> panels;
  block.walk([&](OperandOp operand) {
    // Its code has to be able to leave the item.
    bool isClosed = true;
    visitUsedValuesDefinedAbove(operand->getRegions(), [&](OpOperand *use) {
      isClosed &= isa<KernelOp>(use->get().getParentBlock()->getParentOp());
    });
    if (!isClosed || orderAxes(operand).empty())
      return;
    Panel own(operand, block, rank, isSliced);
    if (llvm::none_of(panels, [&](Panel &old) { return old.tryToJoin(own); }))
      panels.push_back(own);
  });
  // What no loop reads is read too seldom to be worth gathering.
  llvm::erase_if(panels, [](const Panel &panel) {
    return llvm::none_of(panel.operands, [](OperandOp operand) {
      return operand->getParentOp()->hasAttr(kLockstepAttrName);
    });
  });
  return panels;
}

//===----------------------------------------------------------------------===//
// Their shapes
//===----------------------------------------------------------------------===//

Indices Panel::flatten(ArrayRef<Index> coordinates) const {
  Indices place(coordinates.take_front(axes.size() - 1));
  place.push_back(
      linearize(coordinates.drop_front(axes.size() - 1), toShape(shape)));
  return place;
}

Indices Panel::getPlace(OperandOp operand) const {
  Indices all = getIndices(operand);
  return flatten(
      llvm::map_to_vector(order, [&](unsigned axis) { return all[axis]; }));
}

bool Panel::follows(size_t axis) const {
  return llvm::any_of(axes, [&](const Axis &own) { return own.factors[axis]; });
}

/// The axis on which neighbouring threads differ, or else the last.
size_t Panel::getRowAxis() const {
  const Axis *found =
      llvm::find_if(axes, [](const Axis &axis) { return axis.factors.back(); });
  return found == axes.end() ? axes.size() - 1 : found - axes.begin();
}

bool Panel::readsHistory() const {
  return llvm::any_of(operands,
                      [](OperandOp one) { return one.getDepth() > 0; });
}

Value Panel::getPlainSource() const {
  Block &body = *OperandOp(operands.front()).getBody();
  auto copy = dyn_cast<CopyOp>(body.back());
  auto view = copy ? copy.getSource().getDefiningOp<ViewOp>() : ViewOp();
  if (!view || !body.getOps<BorderOp>().empty() ||
      !isa<BlockArgument>(view.getSource()))
    return {};
  return view.getSource();
}

/// What one item reads on an axis, relative to its place and a slice's start.
Interval Panel::getReach(const Axis &axis, const NestTile &cut) const {
  Interval reach = axis.rest;
  if (loop)
    reach.add({0, std::min(cut.slice, getTrips(loop)) - 1}, axis.perTrip);
  return reach;
}

SmallVector<int64_t> Panel::getBox(const NestTile &cut) const {
  return llvm::map_to_vector(axes, [&](const Axis &axis) {
    Interval reach = getReach(axis, cut);
    for (auto [factor, extent] : llvm::zip_equal(axis.factors, cut.tile))
      reach.add({0, extent - 1}, factor);
    return std::min(reach.high - reach.low + 1, kMaxCount);
  });
}

/// Items that read a stream at a stride of n find it dealt out to n rows, as
/// in a polyphase filter.
int64_t Panel::getPhases() const {
  return OperandOp(operands.front()).isStream()
             ? std::max<int64_t>(axes.front().factors.back(), 1)
             : 1;
}

/// The row's axis comes last, so that neighbouring items read neighbouring
/// elements. Rows start aligned for the loads of a patch, and on a GPU each in
/// another bank of shared memory.
SmallVector<int64_t> Panel::getStrides(const NestTile &cut,
                                       int64_t &size) const {
  SmallVector<int64_t> box = getBox(cut);
  size_t row = getRowAxis();
  if (int64_t phases = getPhases(); phases > 1)
    box = {llvm::divideCeilSigned(box.front(), phases), phases};
  SmallVector<int64_t> strides(box.size(), 1);
  int64_t bytes = getElementBytes();
  bool isScalar = cut.patch.back() == 1 && follows(cut.tile.size() - 1);
  int64_t unit = cut.threads == 0 ? forsydeCpu.lineBytes
                 : isScalar       ? int64_t(sizeof(float))
                                  : forsydeGpu.vectorBytes;
  int64_t count = std::lcm(unit, bytes) / bytes;
  size = box[row];
  for (size_t axis = box.size(); axis-- > 0;) {
    if (axis == row || box[axis] == 1)
      continue;
    if (size == box[row])
      size = (llvm::divideCeilSigned(size, count) | (cut.threads != 0)) * count;
    strides[axis] = size;
    size = multiplyCounts(size, box[axis]);
  }
  // LLVM may round the last load up to a whole vector.
  size = int64_t(
      llvm::alignTo(size, std::lcm(forsydeGpu.vectorBytes, bytes) / bytes));
  return strides;
}

int64_t Panel::getBytes(const NestTile &cut) const {
  int64_t size = 0;
  getStrides(cut, size);
  // Each panel is a variable of its own, with padding up to the next.
  RefType type = OperandOp(operands.front()).getTarget().getType();
  return int64_t(
      llvm::alignTo(multiplyCounts(size, type.getBytes()),
                    std::max(forsydeGpu.vectorBytes, type.getAlignment())));
}

//===----------------------------------------------------------------------===//
// Gathering
//===----------------------------------------------------------------------===//

static void buildElement(IndexBuilder &b, OperandOp operand,
                         ArrayRef<Index> coordinates, Value target) {
  IRMapping mapping;
  for (auto [argument, index] :
       llvm::zip_equal(operand.getCoordinates(), coordinates))
    mapping.map(argument, b.getValue(index));
  mapping.map(operand.getBody()->getArguments().back(), target);
  for (Operation &op : *operand.getBody()) {
    Operation *clone = b.clone(op, mapping);
    clone->walk([](Indexed copy) { setIndices(copy, getIndices(copy)); });
    // With the coordinates known, a division may fold.
    if (auto division = dyn_cast<DivideOp>(clone)) {
      Indices operands = getIndices(division);
      auto [quotient, remainder] =
          b.divide(operands[0], operands[1].getConstant());
      mapping.map(op.getResult(0), b.getValue(quotient));
      mapping.map(op.getResult(1), b.getValue(remainder));
    }
  }
}

void plan::dissolve(OperandOp operand) {
  IndexBuilder b(operand.getLoc(), operand);
  Indices indices = getIndices(operand);
  if (operand.isStream()) {
    auto [ticks, within] = b.divide(indices[1], operand.getShape()[1]);
    indices[0] = indices[0] + ticks;
    indices[1] = within;
  }
  buildElement(b, operand, indices, operand.getTarget());
  operand.erase();
}

void Panel::gather(IndexBuilder &b, const NestTile &cut, ArrayRef<Index> begin,
                   ArrayRef<Index> end, const Index &firstTrip) {
  Indices lower, upper;
  for (const Axis &axis : axes) {
    Interval reach = getReach(axis, cut);
    lower.push_back(firstTrip * axis.perTrip + reach.low);
    upper.push_back(firstTrip * axis.perTrip + reach.high + 1);
    for (auto [factor, first, after] :
         llvm::zip_equal(axis.factors, begin, end)) {
      lower.back() = lower.back() + first * factor;
      upper.back() = upper.back() + (after - 1) * factor;
    }
  }
  int64_t size = 0;
  SmallVector<int64_t> strides = getStrides(cut, size), box = getBox(cut);
  OperandOp model = operands.front();
  auto top =
      OpBuilder::atBlockBegin(model->getParentOfType<KernelOp>().getBody());
  Value memory = SharedOp::create(
      top, b.getLoc(),
      RefType::get(size, model.getTarget().getType().getElementType()));
  int64_t phases = getPhases();
  auto getElement = [&](Indices place) {
    for (auto [index, first] : llvm::zip_equal(place, lower))
      index = index - first;
    if (phases > 1) {
      auto [column, phase] = b.divide(place.front(), phases);
      place = {column, phase};
    }
    Index offset;
    for (auto [index, stride] : llvm::zip_equal(place, strides))
      offset = offset + index * stride;
    return b.view(memory, offset, {}, 1);
  };

  // A loop takes the ticks of the block, or else the `depth` ticks before it.
  auto addLoop = [&](int64_t depth) {
    SmallVector<int64_t> extents = shape;
    Indices shift(shape.size());
    if (depth != 0)
      shift.front() = extents.front() = depth;
    Indices bounds(llvm::to_vector(llvm::concat<Index>(lower, upper)));
    for (size_t side : {size_t{0}, axes.size()})
      bounds[side] = bounds[side] + flatten(shift).front();
    auto forall = ForallOp::create(b, toShape(extents));
    forall.setBox(ArrayRef(box));
    forall.setPatch(SmallVector<int64_t>(box.size(), 1));
    setIndices(forall, bounds);
    b.fill(forall.getMainBlock(), [&] {
      Indices own = getCoordinates(*b.getBlock());
      own.front() = own.front() - depth;
      Indices all(model.getShape().size());
      for (auto [axis, coordinate] : llvm::zip_equal(order, own))
        all[axis] = coordinate;
      ViewOp target = getElement(flatten(own));
      target.setFilled(true);
      buildElement(b, model, all, target);
    });
    // A thread should have many loads in flight.
    constexpr int64_t kMaxLoads = 64;
    if (cut.threads != 0 && depth == 0 && model.getOps<CallOp>().empty() &&
        llvm::product_of(box) <= kMaxLoads * cut.threads) {
      forall.setUnroll(true);
      forall.getOrCreateMain();
    }
  };
  addLoop(0);
  int64_t depth = 0;
  for (OperandOp operand : operands)
    depth = std::max(depth, operand.getDepth());
  if (order.front() == 0 && depth > 0) {
    auto branch = scf::IfOp::create(b, b.isLess(lower.front(), 0));
    branch->setAttr(kLockstepAttrName, b.getUnitAttr());
    b.fill(*branch.thenBlock(), [&] { addLoop(depth); });
  }

  OpBuilder::InsertionGuard guard(b);
  for (OperandOp operand : operands) {
    b.setInsertionPoint(operand);
    b.copy(getElement(getPlace(operand)), operand.getTarget());
    operand.erase();
  }
}
