//===- PromoteToRegisters.cpp - A group's pieces in whole vectors ---------===//

#include "IndexBuilder.h"
#include "Promote.h"
#include "Tiling.h"
#include "forsyde/Runtime/Machine.h"
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// A longer span would not stay in registers.
constexpr int64_t kMaxSpanBytes = 512;

namespace {
/// What is known of the address of a footprint's base in every group of a loop.
struct Alignment {
  Alignment(ForallOp forall, const Footprint &footprint);

  /// It lies `offset` bytes after a multiple of `width`, provided that it does
  /// in the first group.
  int64_t width = forsydeGpu.vectorBytes, offset = 0;
  /// Whether the buffer has a piece for each item, in their order. Then a
  /// vector that sticks out lies in the pieces of other items.
  bool isDense = false;
  /// Distances in bytes that are taken to be multiples of the width.
  Shape pitches;
};
} // namespace

/// Whether the groups of a loop's box fill the last axis from end to end.
static bool hasWholeRows(ForallOp forall) {
  ShapeRef shape = forall.getShape();
  return forall.getBox() && forall.getBox()->size() == shape.size() &&
         forall.getBox()->back() == shape.back() &&
         getIndices(forall)[shape.size() - 1] == 0 &&
         shape.back() % forall.getGroup(shape.size() - 1) == 0;
}

Alignment::Alignment(ForallOp forall, const Footprint &footprint) {
  Block &block = forall.getMainBlock();
  Indices item = getCoordinates(block), bounds = getIndices(forall);
  auto note = [&](Extent elements) {
    Extent bytes = footprint.getBytes(elements);
    width = std::gcd(width, bytes.getConstantTerm());
    if (!bytes.isConstant())
      pitches.push_back(bytes - bytes.getConstantTerm());
  };
  // A root's groups start at multiples of their width through the whole block.
  bool isOrdered =
      forall.isRoot() &&
      forall->getParentOfType<KernelOp>().getSchedule() == Schedule::Lanes;
  size_t row = forall.isRoot()  ? 0
               : bounds.empty() ? item.size() - 1
                                : (bounds.size() / 2) - 1;
  // If it takes its ticks in order, that holds only where it has one lane.
  note(footprint.step * ((isOrdered && item.size() > 1) || !forall.getGroup()
                             ? 1
                             : forall.getGroup()->back()));
  Index rest = footprint.base -
               linearize(ArrayRef(item).drop_front(row), forall.getShape()) *
                   footprint.step;
  // In a box of whole rows, such a vector lies in the same row.
  isDense = forall.isRoot()
                ? !isOrdered && rest.isExtent()
                : hasWholeRows(forall) &&
                      isa<BlockArgument>(footprint.buffer) &&
                      footprint.base ==
                          linearize(item, forall.getShape()) * footprint.step;
  // Rows away by a dynamic distance, no slack keeps such a vector within the
  // buffer. Tokens of whole vectors do.
  if (isDense && forall.isRoot() && rest != 0)
    note(getRefType(footprint.buffer).getSize());
  Index origin = bounds.empty() ? rest : rest + bounds[row] * footprint.step;
  for (size_t axis = 0; axis < item.size(); ++axis) {
    Extent factor = rest.getFactor(block.getArgument(axis));
    origin = origin - item[axis] * factor;
    if (axis < row && !bounds.empty())
      origin = origin + bounds[axis] * factor;
    if (axis >= row || bounds.empty() || (*forall.getBox())[axis] > 1)
      note(axis < row ? factor * forall.getGroup(axis) : factor);
  }
  offset = footprint.getBytes(origin.getConstant().getConstantTerm());

  // Where the first group of a box lies depends on its tile. Ticks and chunks
  // are left to the test at run time, since most of those will pass. A nest
  // that fails it loses too much, so there only chunks are.
  for (auto [variable, factor] : origin.getTerms()) {
    auto argument = dyn_cast<BlockArgument>(variable);
    Operation *owner = argument ? argument.getOwner()->getParentOp() : nullptr;
    if (!bounds.empty() &&
        (forall.getPatch() ? !isa_and_present<ChunksOp>(owner)
                           : isa_and_present<ForallOp>(owner) &&
                                 argument.getArgNumber() != 0))
      note(factor);
  }
}

/// The last op of `block` that uses `ref`, or anything derived from it.
static Operation *findLastUse(Value ref, Block &block, Operation *last) {
  for (Operation *user : ref.getUsers()) {
    Operation *top = block.findAncestorOpInBlock(*user);
    last = last->isBeforeInBlock(top) ? top : last;
    for (Value derived : user->getResults())
      if (isa<RefType>(derived.getType()))
        last = findLastUse(derived, block, last);
  }
  return last;
}

/// Moves a span to a local just before its first use, or else `early`, and back
/// just after its last.
static void moveToLocal(Block &block, const Footprint &footprint,
                        const Footprint::Span &span, int64_t width,
                        int64_t phase, Operation *early) {
  Operation *first = &block.back(), *last = &block.front();
  for (ViewOp view : span.views) {
    Operation *top = block.findAncestorOpInBlock(*view);
    first = top->isBeforeInBlock(first) ? top : first;
    last = findLastUse(view, block, last);
  }
  IndexBuilder b(block.getParentOp()->getLoc(), early ? early : first);
  // The view that starts the span keeps its axes.
  ViewOp lowest = span.views.front();
  Indices indices = {footprint.base + span.begin};
  Shape shape;
  // The view may stand in a loop of one trip, and use its counter.
  auto isInSight = [&](Value value) {
    return isa<BlockArgument>(value) &&
           value.getParentRegion()->isAncestor(block.getParent());
  };
  if (getOffset(lowest) == indices.front() &&
      llvm::all_of(lowest.getMapOperands(), isInSight)) {
    indices = getIndices(lowest);
    shape.assign(lowest.getShape());
  } else if (!lowest.getShape().empty()) {
    Extent size = llvm::product_of(lowest.getShape());
    Index token = getIndices(lowest).front().substitute(
        [&](Value value) { return isInSight(value) ? Index(value) : Index(); });
    indices = {token, indices.front() - token * size};
    shape = {size};
  }
  ViewOp far = b.view(footprint.buffer, indices, shape, span.end - span.begin);
  Value local = LocalOp::create(b, far.getType(), width, phase);
  far.setFilled(footprint.isWritten);
  if (footprint.isWritten)
    b.setInsertionPointAfter(last);
  CopyOp::create(b, footprint.isWritten ? local : far,
                 footprint.isWritten ? far : local, /*wide=*/true);
  for (ViewOp view : span.views) {
    Index offset = getOffset(view) - footprint.base - span.begin;
    view.getSourceMutable().assign(local);
    view.setShape({});
    setIndices(view, offset);
  }
}

unsigned plan::promoteToRegisters(ForallOp forall) {
  struct Move {
    size_t footprint, span;
    int64_t width, phase;
  };
  // A lane's loads for its next ticks pay even if they are not wide.
  bool loadsEarly =
      forall.getGroup(0) > 1 && forall.isRoot() &&
      forall->getParentOfType<KernelOp>().getSchedule() == Schedule::Lanes;
  int64_t items =
      loadsEarly || !forall.getGroup() ? 1 : forall.getGroup()->back();
  SmallVector<Move> moves;
  int64_t slack = 0;
  llvm::SetVector<Extent> pitches;
  if (ShapeAttr earlier = forall.getPitchesAttr())
    pitches.insert_range(earlier.getValue());
  for (auto [number, one] :
       llvm::enumerate(Footprints(forall.getMainBlock()))) {
    bool isEarly = loadsEarly && !one.isWritten;
    if (one.getBytes(items * one.step) > kMaxThreadBytes ||
        (loadsEarly &&
         one.base.getFactor(forall.getMainBlock().getArgument(0)) == 0))
      continue;
    Alignment alignment(forall, one);
    for (auto [position, span] : llvm::enumerate(one.merge())) {
      int64_t begin = one.getBytes(span.begin) + alignment.offset;
      int64_t bytes = one.getBytes(span.end - span.begin);
      int64_t width =
          std::min<int64_t>(alignment.width, llvm::bit_floor<uint64_t>(bytes));
      // A load of a power of two of bytes reads nothing beside its span.
      auto isExact = [&](int64_t edge) {
        return llvm::popcount(uint64_t(llvm::mod(edge, width))) <= 1;
      };
      if (!alignment.isDense &&
          !(forall.isRoot() && !one.isWritten && !loadsEarly &&
            isExact(-begin) && isExact(begin + bytes)))
        width = std::gcd(alignment.width, std::gcd(begin, bytes));
      if ((width <= getRefType(one.buffer).getAlignment() && !isEarly) ||
          bytes > kMaxSpanBytes || ViewOp(span.views.front()).use_empty() ||
          llvm::any_of(
              ViewOp(span.views.front())->getUsers(), [](Operation *user) {
                return isa<CopyOp>(user) && cast<CopyOp>(user).getWide();
              }))
        continue;
      moves.push_back({number, position, width, llvm::mod(begin, width)});
      for (Extent pitch : alignment.pitches)
        if (!pitch.isMultipleOf(width))
          pitches.insert(pitch * (forsydeGpu.vectorBytes / width));
      // Of a dense buffer, this counts whole vectors even where only a part is
      // loaded, since LLVM may round such a load up.
      if (int64_t excess = llvm::mod(-(begin + bytes), width);
          excess && !one.isWritten && alignment.isDense)
        slack = std::max(
            slack, llvm::divideCeilSigned(begin + bytes + excess,
                                          int64_t(one.getBytes(one.step))) -
                       items);
    }
  }
  if (moves.empty())
    return 0;

  Block &main = forall.getOrCreateMain();
  Footprints footprints(main);
  Operation *early = loadsEarly ? &main.front() : nullptr;
  size_t merged = footprints.size();
  SmallVector<Footprint::Span> spans;
  for (const Move &move : moves) {
    const Footprint &one = footprints[move.footprint];
    if (std::exchange(merged, move.footprint) != move.footprint)
      spans = one.merge();
    moveToLocal(main, one, spans[move.span], move.width, move.phase,
                one.isWritten ? nullptr : early);
  }
  if (!pitches.empty())
    forall.setPitchesAttr(
        ShapeAttr::get(forall.getContext(), pitches.getArrayRef()));
  forall.setSlack(std::max(forall.getSlack(), slack));
  eraseDeadOps(main);
  return moves.size();
}

unsigned plan::alignLongPieces(ForallOp forall, const CostModel &costs) {
  // The function is compiled once more, for buffers that are not aligned.
  constexpr double kMaxCode = 512;
  auto findViews = [&] {
    SmallVector<ViewOp> views;
    Block &block = forall.getMainBlock();
    for (const Footprint &one : Footprints(block)) {
      Alignment alignment(forall, one);
      if (one.getBytes(one.step) % forsydeGpu.vectorBytes != 0 ||
          alignment.width != forsydeGpu.vectorBytes ||
          !alignment.pitches.empty())
        continue;
      for (const Footprint::Span &span : one.spans)
        if (ViewOp view = span.views.front();
            view->getBlock() == &block && !view.getAligned() &&
            view.getType().getBytes() > kMaxSpanBytes &&
            (one.getBytes(span.begin) + alignment.offset) % alignment.width ==
                0)
          views.push_back(view);
    }
    return views;
  };
  if (findViews().empty() || costs.getCode(forall.getMainBlock()) > kMaxCode)
    return 0;
  forall.getOrCreateMain();
  SmallVector<ViewOp> views = findViews();
  for (ViewOp view : views)
    view.setAligned(true);
  return views.size();
}
