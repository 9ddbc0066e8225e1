//===- Reach.cpp - Where in a buffer a kernel goes ------------------------===//
//
// Only `general` regions are read, since a group touches what its items would.
//
//===----------------------------------------------------------------------===//

#include "forsyde/Dialect/Plan/Transforms/Reach.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

static bool isInMain(Operation *op) {
  for (; !isa<KernelOp>(op); op = op->getParentOp())
    if (auto forall = dyn_cast<ForallOp>(op->getParentOp());
        forall && op->getParentRegion() == &forall.getMain())
      return true;
  return false;
}

static Index divideExactly(const Index &index, int64_t divisor) {
  Index quotient = index.getConstant() / divisor;
  for (auto [variable, factor] : index.getTerms())
    quotient = quotient + Index(variable) * (factor / divisor);
  return quotient;
}

/// The least or the greatest value of an index over the box of a loop, in terms
/// of the values outside. What does not follow the box is left in.
static Index getExtreme(const Index &index, ForallOp forall, bool isGreatest) {
  Indices bounds = getIndices(forall);
  Indices item = getCoordinates(forall.getGeneral().front());
  size_t rank = bounds.size() / 2;
  Index extreme = index;
  auto getFactor = [&](size_t axis) {
    return index.getFactor(forall.getGeneral().getArgument(axis));
  };
  for (size_t axis = 0; axis < rank; ++axis) {
    // The box's last entry counts through the remaining axes. If it has whole
    // rows, an index that stays the same along each counts those instead.
    Index begin = bounds[axis], end = bounds[rank + axis];
    size_t last = axis + 1 < rank ? axis : item.size() - 1;
    for (; last > axis && getFactor(last) == 0; --last) {
      int64_t length = forall.getShape()[last];
      if (std::gcd(begin.getDivisor(), end.getDivisor()) % length != 0)
        break;
      begin = divideExactly(begin, length);
      end = divideExactly(end, length);
    }
    Index number = linearize(ArrayRef(item).slice(axis, last + 1 - axis),
                             forall.getShape().take_front(last + 1));
    Index bound = (getFactor(last) > 0) == isGreatest ? end - 1 : begin;
    extreme = extreme + (bound - number) * getFactor(last);
  }
  return extreme;
}

/// A token may hold several rows with a piece for each lane, as a zip's does.
static std::optional<Reach> getOwnPiece(ForallOp root, ViewOp view) {
  Indices item = getCoordinates(root.getGeneral().front());
  Indices indices = getIndices(view);
  item.front() = indices.front() = 0;
  Index offset = linearize(indices, view.getShape());
  int64_t step = offset.getFactor(root.getGeneral().getArguments().back());
  int64_t row = step * root.getStride(0), count = view.getType().getSize();
  offset = offset - linearize(item, root.getShape()) * step;
  if (step <= 0 || llvm::product_of(view.getShape()) % row != 0 ||
      !offset.isConstant() || offset.getConstant() % row + count > step)
    return std::nullopt;
  int64_t bytes = getElementBytes(view.getType().getElementType());
  return Reach{row * bytes, 0, step * bytes};
}

static std::optional<Reach> getReach(KernelOp kernel, ViewOp view) {
  int64_t size = llvm::product_of(view.getShape()),
          lanes = kernel.getNumLanes();
  int64_t common = std::gcd(size, lanes), scale = lanes / common;
  auto forall = view->getParentOfType<ForallOp>();
  if (!forall || size > kMaxIndex / 4 / scale)
    return std::nullopt;
  if (std::optional<Reach> own =
          forall.isRoot() ? getOwnPiece(forall, view) : std::nullopt)
    return own;
  // Lanes are compared by their numbers in the block, so the view is taken to
  // be in the item's own tick.
  Block &root = kernel.getRoot()->getRegion(0).front();
  Indices indices = getIndices(view);
  indices.front() =
      (forall.hasTicks() ? forall.getGeneral().front() : root).getArgument(0);
  Neighborhood near =
      getNeighborhood(linearize(indices, view.getShape()) * scale);
  bool hasChunks = isa<ChunksOp>(kernel.getRoot());
  auto getDrift = [&](bool isGreatest) {
    Index item = !hasChunks ? linearize(getCoordinates(root), kernel.getShape())
                 : isGreatest ? Index(root.getArgument(1)) - 1
                              : root.getArgument(0);
    Interval drift =
        (getExtreme(near.center, forall, isGreatest) - item * (size / common))
            .getRange();
    drift.add(near.distance);
    return drift;
  };
  int64_t begin = llvm::divideFloorSigned(getDrift(false).low, scale);
  int64_t end = llvm::divideCeilSigned(getDrift(true).high, scale) +
                view.getType().getSize();
  int64_t bytes = getElementBytes(view.getType().getElementType());
  if (begin <= -size || end > size)
    return std::nullopt;
  return Reach{size * bytes, begin * bytes, end * bytes};
}

static void addUses(KernelOp kernel, Value ref,
                    SmallVector<BufferUse, 2> &uses) {
  for (OpOperand &operand : ref.getUses()) {
    Operation *user = operand.getOwner();
    if (isInMain(user))
      continue;
    if (isa<CastOp>(user)) {
      addUses(kernel, user->getResult(0), uses);
      continue;
    }
    BufferUse use{false, std::nullopt};
    if (kernel.isDynamic()) {
      use.isWritten = isWritten(ref, *kernel.getBody());
    } else if (auto view = dyn_cast<ViewOp>(user)) {
      use = {isWritten(view, *kernel.getBody()), getReach(kernel, view)};
    } else if (auto carry = dyn_cast<CarryOp>(user)) {
      // A tile has the state of several lanes, and the last one may be short.
      auto forall = carry->getParentOfType<ForallOp>();
      int64_t bytes = carry.getState().getType().getBytes();
      int64_t share = carry.getType().getBytes() *
                      (forall.isRoot() ? 1 : forall.getBox()->back());
      use = {operand.getOperandNumber() == 1,
             Reach{bytes, 0, (share * (kernel.getNumLanes() + 1)) - bytes}};
    }
    auto *same = llvm::find_if(uses, [&](const BufferUse &other) {
      return other.isWritten == use.isWritten;
    });
    if (same == uses.end())
      uses.push_back(use);
    else if (!use.reach || !same->reach ||
             use.reach->rowBytes != same->reach->rowBytes)
      same->reach.reset();
    else
      same->reach = {use.reach->rowBytes,
                     std::min(use.reach->begin, same->reach->begin),
                     std::max(use.reach->end, same->reach->end)};
  }
}

SmallVector<BufferUse, 2> plan::getUses(KernelOp kernel, Value argument) {
  SmallVector<BufferUse, 2> uses;
  addUses(kernel, argument, uses);
  return uses;
}

TickReach plan::getTickReach(KernelOp kernel) {
  TickReach reach;
  kernel.walk([&](Indexed test) {
    if (!isa<BorderOp, InsideOp>(test) || isInMain(test) ||
        getIndices(test)[1].isExtent())
      return;
    auto [center, distance] = getNeighborhood(getIndices(test)[0]);
    // A lane's own coordinate may choose the tick too.
    for (auto [variable, factor] : center.getTerms())
      if (Interval range = Index(variable).getRange();
          range.high < kMaxIndex / 2)
        distance.add(range, factor);
    // A producer in a chunk starts some ticks before the chunk does.
    auto forall = test->getParentOfType<ForallOp>();
    if (isa<ChunksOp>(kernel.getRoot()))
      distance.low += llvm::divideFloorSigned(
          int64_t(getIndices(forall)[0].getConstant()),
          forall.getBox()->size() == 1 ? int64_t(forall.getStride(0)) : 1);
    reach = {std::max(reach.back, -distance.low),
             std::max(reach.saved, distance.high)};
  });
  return reach;
}
