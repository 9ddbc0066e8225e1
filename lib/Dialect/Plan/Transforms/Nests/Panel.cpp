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
/// elements. Rows start aligned for the loads of a patch, and each in another
/// bank of a GPU's shared memory. A CPU's vectors hold the same word of
/// neighbouring items, so there a record or a complex number is taken apart.
Panel::Layout Panel::getLayout(const NestTile &cut, int64_t phases) const {
  SmallVector<int64_t> box = getBox(cut);
  size_t row = getRowAxis();
  if (phases > 1)
    box = {llvm::divideCeilSigned(box.front(), phases), phases};
  RefType type = OperandOp(operands.front()).getTarget().getType();
  Layout layout{type.getElementType(), 1, phases,
                SmallVector<int64_t>(box.size(), 1)};
  int64_t bytes = getElementBytes(), &size = layout.size;
  bool followsRow = follows(cut.tile.size() - 1);
  if (int64_t word = type.getAlignment();
      cut.threads == 0 && followsRow && word < bytes && word <= 8) {
    layout.word = IntegerType::get(type.getContext(), 8 * word);
    layout.planes = std::exchange(bytes, word) / word;
  }
  bool isScalar = cut.patch.back() == 1 && followsRow;
  int64_t unit = cut.threads == 0 ? forsydeCpu.lineBytes
                 : isScalar       ? int64_t(sizeof(float))
                                  : forsydeGpu.vectorBytes;
  int64_t count = std::lcm(unit, bytes) / bytes;
  size = box[row];
  for (size_t axis = box.size(); axis-- > 0;) {
    if (axis == row || box[axis] == 1)
      continue;
    if (size == box[row])
      size = (llvm::divideCeilSigned(size, count) |
              (cut.threads != 0 || phases > 1)) *
             count;
    layout.strides[axis] = size;
    size = multiplyCounts(size, box[axis]);
  }
  // LLVM may round the last load up to a whole vector.
  size = int64_t(llvm::alignTo(
      size, layout.planes > 1
                ? count
                : std::lcm(forsydeGpu.vectorBytes, bytes) / bytes));
  return layout;
}

/// The items read the last of these. A CPU could not fill phases in vectors, so
/// it first gathers the elements in their order, and then deals them out.
SmallVector<Panel::Layout, 2> Panel::getLayouts(const NestTile &cut) const {
  Layout last = getLayout(cut, getPhases());
  if (cut.threads != 0 || last.phases == 1)
    return {last};
  Layout first = getLayout(cut, 1);
  // Dealing out reads whole columns.
  first.size =
      int64_t(llvm::alignTo(first.size + last.phases, forsydeCpu.lineBytes));
  return {first, last};
}

int64_t Panel::getBytes(const NestTile &cut) const {
  // Each is a variable of its own, with padding up to the next.
  int64_t bytes = 0;
  RefType type = OperandOp(operands.front()).getTarget().getType();
  for (const Layout &layout : getLayouts(cut))
    bytes += int64_t(
        llvm::alignTo(multiplyCounts(layout.size, type.getBytes()),
                      std::max(forsydeGpu.vectorBytes, type.getAlignment())));
  return bytes;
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
  if (operand.isStream())
    b.carryToTicks(indices, operand.getShape()[1]);
  buildElement(b, operand, indices, operand.getTarget());
  operand.erase();
}

/// The memory of a layout, for the tile whose panel starts at `lower`.
class Panel::Memory : public Layout {
public:
  Memory(IndexBuilder &b, const Layout &layout, ArrayRef<Index> lower)
      : Layout(layout), b(b), lower(lower) {
    auto kernel = b.getBlock()->getParent()->getParentOfType<KernelOp>();
    auto top = OpBuilder::atBlockBegin(kernel.getBody());
    words =
        SharedOp::create(top, b.getLoc(), RefType::get(planes * size, word));
  }

  void load(const Indices &place, Value element) const;
  /// Has `build` fill a reference with the element at `place`.
  void store(const Indices &place, RefType type,
             function_ref<void(Value)> build) const;
  /// Fills the phases with the first `count` elements of a plain layout.
  void dealOut(const Memory &plain, const Index &count) const;

private:
  Index getOffset(Indices place) const;
  ViewOp getWord(const Index &plane, const Index &offset, bool isFilled) const {
    ViewOp view = b.view(words, plane * size + offset, {}, 1);
    view.setFilled(isFilled);
    return view;
  }
  Value asWords(Value element) const {
    return CastOp::create(b, RefType::get(planes, word), element);
  }

  IndexBuilder &b;
  Indices lower;
  Value words;
};

Index Panel::Memory::getOffset(Indices place) const {
  for (auto [index, first] : llvm::zip_equal(place, lower))
    index = index - first;
  if (phases > 1) {
    auto [column, phase] = b.divide(place.front(), phases);
    place = {column, phase};
  }
  Index offset;
  for (auto [index, stride] : llvm::zip_equal(place, strides))
    offset = offset + index * stride;
  return offset;
}

void Panel::Memory::load(const Indices &place, Value element) const {
  Index offset = getOffset(place);
  if (planes > 1)
    element = asWords(element);
  for (int64_t plane = 0; plane < planes; ++plane)
    b.copy(getWord(plane, offset, /*isFilled=*/false),
           b.slice(element, plane, 1));
}

void Panel::Memory::store(const Indices &place, RefType type,
                          function_ref<void(Value)> build) const {
  Index offset = getOffset(place);
  if (planes == 1)
    return build(getWord(0, offset, /*isFilled=*/true));
  Value element = LocalOp::create(b, type);
  build(element);
  element = asWords(element);
  for (int64_t plane = 0; plane < planes; ++plane)
    b.copy(b.slice(element, plane, 1),
           getWord(plane, offset, /*isFilled=*/true));
}

/// An item moves neighbouring words, so that a vector's items can transpose
/// theirs in registers. Where `phases` does not divide, the last ones overlap.
void Panel::Memory::dealOut(const Memory &plain, const Index &count) const {
  constexpr int64_t kMaxWords = 16, kRunWords = 4;
  int64_t step = phases <= 2 * kRunWords ||
                         (phases <= kMaxWords && phases % kRunWords == 0)
                     ? phases
                     : kRunWords;
  SmallVector<int64_t> box = {planes, llvm::divideCeilSigned(phases, step),
                              strides.back()};
  auto forall = ForallOp::create(b, toShape(box));
  forall.setBox(ArrayRef(box));
  forall.setPatch(SmallVector<int64_t>(box.size(), 1));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(forall);
  setIndices(forall, {0, 0, 0, box[0], box[1],
                      b.divide(count + (phases - 1), phases).quotient});
  b.fill(forall.getMainBlock(), [&] {
    Indices own = getCoordinates(*b.getBlock());
    Index first = b.min(own[1] * step, phases - step);
    for (int64_t next = 0; next < step; ++next)
      b.copy(plain.getWord(own[0], own[2] * phases + first + next,
                           /*isFilled=*/false),
             getWord(own[0], own[2] + (first + next) * strides.back(),
                     /*isFilled=*/true));
  });
}

/// Adds a loop that takes the ticks of the block, or else the `depth` ticks
/// before it.
void Panel::addFill(IndexBuilder &b, const NestTile &cut, const Memory &memory,
                    ArrayRef<Index> within, int64_t depth) {
  OperandOp model = operands.front();
  SmallVector<int64_t> extents = shape, box = getBox(cut);
  Indices shift(shape.size()), bounds(within);
  if (depth != 0)
    shift.front() = extents.front() = depth;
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
    memory.store(flatten(own), model.getTarget().getType(),
                 [&](Value target) { buildElement(b, model, all, target); });
  });
  // A thread should have many loads in flight.
  constexpr int64_t kMaxLoads = 64;
  if (cut.threads != 0 && depth == 0 && model.getOps<CallOp>().empty() &&
      llvm::product_of(box) <= kMaxLoads * cut.threads) {
    forall.setUnroll(true);
    forall.getOrCreateMain();
  }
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
  SmallVector<Memory, 2> memories;
  for (const Layout &layout : getLayouts(cut))
    memories.emplace_back(b, layout, lower);

  Indices bounds(llvm::to_vector(llvm::concat<Index>(lower, upper)));
  addFill(b, cut, memories.front(), bounds, /*depth=*/0);
  int64_t depth = 0;
  for (OperandOp operand : operands)
    depth = std::max(depth, operand.getDepth());
  if (order.front() == 0 && depth > 0) {
    auto branch = scf::IfOp::create(b, b.isLess(lower.front(), 0));
    branch->setAttr(kLockstepAttrName, b.getUnitAttr());
    b.fill(*branch.thenBlock(),
           [&] { addFill(b, cut, memories.front(), bounds, depth); });
  }
  if (memories.size() > 1)
    memories.back().dealOut(memories.front(), upper.front() - lower.front());

  OpBuilder::InsertionGuard guard(b);
  for (OperandOp operand : operands) {
    b.setInsertionPoint(operand);
    memories.back().load(getPlace(operand), operand.getTarget());
    operand.erase();
  }
}
