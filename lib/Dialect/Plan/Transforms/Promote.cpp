//===- Promote.cpp - Working on copies in faster memory -------------------===//
//
// The users' functions take pointers, so every promotion has one form: move the
// pieces to a better place, run the items there, and move the results back.
//
//   y[i]     = f(x[i],     x[i + 1])     r[0..3) = x[i..i + 3)   a wide load
//   y[i + 1] = f(x[i + 1], x[i + 2])     w[0] = f(r[0], r[1])
//                                        w[1] = f(r[1], r[2])
//                                        y[i..i + 2) = w[0..2)   a wide store
//
// Above, that place is a local, which LLVM turns into registers once it has
// inlined the functions. For a tile it is shared memory, and the move is a loop
// of its own, in which neighbouring threads take neighbouring words.
//
//===----------------------------------------------------------------------===//

#include "IndexBuilder.h"
#include "Tiling.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Machine.h"
#include <numeric>

namespace forsyde::plan {
#define GEN_PASS_DEF_PROMOTE
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

//===----------------------------------------------------------------------===//
// Shared memory
//===----------------------------------------------------------------------===//

namespace {
/// Passes one buffer of a loop over a tile through shared memory. There it
/// keeps the buffer's order, with a gap between the pieces of neighbouring
/// threads. It is counted in words, since elements may be records of any size.
class Stager : IndexBuilder {
public:
  Stager(ForallOp forall, const Staging &staging);
  int64_t getBytes() const { return size * word; }
  void run();

private:
  Index locate(ArrayRef<Index> item, const Index &within);
  Value asWords(Value ref);
  void addCopyLoop(Value memory);

  ForallOp forall;
  const Staging &staging;
  Value buffer;
  ArrayRef<int64_t> box;
  Indices bounds;
  /// The bytes of a word, and the words of a piece and of the whole memory.
  int64_t word, piece, size;
  /// The words from one step to the next on each axis of the box.
  SmallVector<int64_t> strides;
};
} // namespace

Stager::Stager(ForallOp forall, const Staging &staging)
    : IndexBuilder(forall.getLoc(), forall), forall(forall), staging(staging),
      buffer(staging.footprint.buffer), box(*forall.getBox()),
      bounds(getIndices(forall)),
      word(std::min<int64_t>(getRefType(buffer).getAlignment(), 8)),
      piece(staging.footprint.getBytes(staging.layout.piece) / word),
      size(piece), strides(box.size()) {
  for (unsigned axis : llvm::reverse(staging.layout.axes)) {
    if (axis >= box.size())
      continue;
    if (axis + 1 == box.size())
      size = llvm::divideCeilSigned(staging.getPitch(size / piece), word);
    strides[axis] = size;
    size *= box[axis];
  }
}

/// The word of shared memory that holds one of an item's words.
Index Stager::locate(ArrayRef<Index> item, const Index &within) {
  size_t row = box.size() - 1;
  Index place = within;
  for (size_t axis = 0; axis <= row; ++axis)
    place = place + (linearize(axis < row ? item[axis] : item.drop_front(row),
                               forall.getShape()) -
                     bounds[axis]) *
                        strides[axis];
  return place;
}

Value Stager::asWords(Value ref) {
  RefType type = getRefType(ref);
  if (getElementBytes(type.getElementType()) == word)
    return ref;
  return CastOp::create(
      *this, RefType::get(type.getBytes() / word, getIntegerType(8 * word)),
      ref);
}

/// Adds a loop over the same tile, in the buffer's order and word by word.
void Stager::addCopyLoop(Value memory) {
  Value words;
  {
    InsertionGuard guard(*this);
    setInsertionPointAfterValue(memory);
    words = asWords(buffer);
  }
  SmallVector<int64_t> shape, extents;
  Indices lower, upper;
  for (unsigned axis : staging.layout.axes) {
    shape.push_back(forall.getShape()[axis]);
    if (axis < box.size()) {
      extents.push_back(box[axis]);
      lower.push_back(bounds[axis]);
      upper.push_back(bounds[box.size() + axis]);
    }
  }
  if (piece > 1)
    shape.push_back(piece);
  extents.back() *= piece;
  lower.back() = lower.back() * piece;
  upper.back() = upper.back() * piece;
  lower.append(upper);
  auto loop = ForallOp::create(*this, shape);
  loop.setBox(ArrayRef(extents));
  setIndices(loop, lower);

  fill(loop.getMainBlock(), [&] {
    Indices own = getCoordinates(*getBlock());
    Indices item(staging.layout.axes.size());
    for (auto [axis, coordinate] : llvm::zip_first(staging.layout.axes, own))
      item[axis] = coordinate;
    ViewOp source = view(words, own, ArrayRef(shape).drop_front(), 1);
    ViewOp target =
        view(memory, locate(item, piece > 1 ? own.back() : 0), {}, 1);
    if (staging.footprint.isWritten)
      std::swap(source, target);
    target.setFilled(true);
    copy(source, target);
  });
}

void Stager::run() {
  RefType type = getRefType(buffer);
  int64_t wordsPerElement = getElementBytes(type.getElementType()) / word;
  setInsertionPoint(forall->getParentOfType<KernelOp>().getRoot());
  Value memory = SharedOp::create(
      *this,
      RefType::get(size, wordsPerElement == 1 ? type.getElementType()
                                              : getIntegerType(8 * word)));
  forall.walk([&](ViewOp old) {
    if (old.getSource() != buffer)
      return;
    Block *block = old->getBlock();
    while (block->getParentOp() != forall)
      block = block->getParentOp()->getBlock();
    // In a group, a view may belong to another item than the first.
    Indices item = getCoordinates(*block);
    Index within = getOffset(old);
    for (auto [coordinate, argument] :
         llvm::zip_equal(item, forall.getGeneral().getArguments()))
      within = within - coordinate * staging.footprint.base.getFactor(argument);
    for (unsigned axis : staging.layout.axes) {
      int64_t stride = staging.footprint.base.getFactor(
          forall.getGeneral().getArgument(axis));
      int64_t steps = within.getConstant() / stride;
      item[axis] = item[axis] + steps;
      within = within - steps * stride;
    }
    setInsertionPoint(old);
    ViewOp words = view(memory, locate(item, within * wordsPerElement), {},
                        old.getType().getSize() * wordsPerElement);
    words.setFilled(old.getFilled());
    old.replaceAllUsesWith(wordsPerElement == 1
                               ? words.getResult()
                               : CastOp::create(*this, old.getType(), words));
    old.erase();
  });
  setInsertionPoint(forall);
  if (staging.footprint.isWritten)
    setInsertionPointAfter(forall);
  addCopyLoop(memory);
}

/// Returns the number of buffers that it has staged.
static unsigned promoteToShared(ForallOp forall, const CostModel &costs) {
  auto kernel = forall->getParentOfType<KernelOp>();
  bool hasWideCopies = false;
  forall.walk([&](CopyOp copy) { hasWideCopies |= copy.getWide(); });
  // A wide copy spans several pieces, which a gap would part.
  if (!forall.getBox() || hasWideCopies)
    return 0;
  int64_t left = forsydeGpu.sharedBytes;
  auto reserve = [&](int64_t bytes, int64_t alignment) {
    alignment = std::max(alignment, forsydeGpu.vectorBytes);
    return llvm::divideCeilSigned(bytes, alignment) * alignment;
  };
  for (SharedOp memory : kernel.getOps<SharedOp>())
    left -=
        reserve(memory.getType().getBytes(), memory.getType().getAlignment());

  unsigned count = 0;
  for (const Staging &staging :
       findStagings(forall, costs.getWork(forall.getGeneral().front()))) {
    // A CPU's caches serve any piece well, but not the columns of a large
    // array, whose elements may all compete for one set.
    if (staging.layout.isTransposed()
            ? forall.getBox()->size() != forall.getShape().size()
            : !kernel.getDevice())
      continue;
    Stager stager(forall, staging);
    if (int64_t bytes = reserve(stager.getBytes(), 1); bytes <= left) {
      left -= bytes;
      stager.run();
      ++count;
    }
  }
  return count;
}

//===----------------------------------------------------------------------===//
// Registers
//===----------------------------------------------------------------------===//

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
};
} // namespace

/// Whether the groups of a loop's box fill the last axis from end to end.
static bool hasWholeRows(ForallOp forall) {
  ArrayRef<int64_t> shape = forall.getShape();
  return forall.getBox() && forall.getBox()->size() == shape.size() &&
         forall.getBox()->back() == shape.back() &&
         getIndices(forall)[shape.size() - 1] == 0 &&
         shape.back() % forall.getGroup(shape.size() - 1) == 0;
}

Alignment::Alignment(ForallOp forall, const Footprint &footprint) {
  Block &block = forall.getMainBlock();
  Indices item = getCoordinates(block), bounds = getIndices(forall);
  auto note = [&](int64_t elements) {
    width = std::gcd(width, footprint.getBytes(elements));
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
                ? !isOrdered && rest == 0
                : hasWholeRows(forall) &&
                      isa<BlockArgument>(footprint.buffer) &&
                      footprint.base ==
                          linearize(item, forall.getShape()) * footprint.step;
  Index origin = bounds.empty() ? rest : rest + bounds[row] * footprint.step;
  for (size_t axis = 0; axis < item.size(); ++axis) {
    int64_t factor = rest.getFactor(block.getArgument(axis));
    origin = origin - item[axis] * factor;
    if (axis < row && !bounds.empty())
      origin = origin + bounds[axis] * factor;
    if (axis >= row || bounds.empty() || (*forall.getBox())[axis] > 1)
      note(axis < row ? factor * forall.getGroup(axis) : factor);
  }
  offset = footprint.getBytes(origin.getConstant());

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
  ArrayRef<int64_t> shape;
  // The view may stand in a loop of one trip, and use its counter.
  auto isInSight = [&](Value value) {
    return isa<BlockArgument>(value) &&
           value.getParentRegion()->isAncestor(block.getParent());
  };
  if (getOffset(lowest) == indices.front() &&
      llvm::all_of(lowest.getMapOperands(), isInSight)) {
    indices = getIndices(lowest);
    shape = lowest.getShape();
  } else if (!lowest.getShape().empty()) {
    int64_t size = llvm::product_of(lowest.getShape());
    Index token = getIndices(lowest).front().substitute(
        [&](Value value) { return isInSight(value) ? Index(value) : Index(); });
    indices = {token, indices.front() - token * size};
    shape = b.getDenseI64ArrayAttr(size);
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

/// Returns the number of spans that it has promoted.
static unsigned promoteToRegisters(ForallOp forall) {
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
      // Of a dense buffer, this counts whole vectors even where only a part is
      // loaded, since LLVM may round such a load up.
      if (int64_t excess = llvm::mod(-(begin + bytes), width);
          excess && !one.isWritten && alignment.isDense)
        slack = std::max(slack, llvm::divideCeilSigned(begin + bytes + excess,
                                                       one.getBytes(one.step)) -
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
  forall.setSlack(std::max(forall.getSlack(), slack));
  eraseDeadOps(main);
  return moves.size();
}

/// A piece that is too long for registers stays where it is, and its function
/// runs along it. Told that it is aligned, LLVM still moves it in vectors.
static unsigned alignLongPieces(ForallOp forall, const CostModel &costs) {
  // The function is compiled once more, for buffers that are not aligned.
  constexpr double kMaxCode = 512;
  auto findViews = [&] {
    SmallVector<ViewOp> views;
    Block &block = forall.getMainBlock();
    for (const Footprint &one : Footprints(block)) {
      Alignment alignment(forall, one);
      if (one.getBytes(one.step) % forsydeGpu.vectorBytes != 0 ||
          alignment.width != forsydeGpu.vectorBytes)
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

//===----------------------------------------------------------------------===//
// Caches
//===----------------------------------------------------------------------===//

/// Marks the inputs of which an item reads whole cache lines. Items that run
/// side by side touch those in an order that a CPU cannot foresee.
static unsigned prefetchRecords(ForallOp forall, const CostModel &costs) {
  // The processor finds its own way through a longer record.
  constexpr int64_t kMaxRecordBytes = 512;
  // An item with more bytes than this to an operation skips most of them.
  constexpr double kMaxBytesPerOperation = 8;
  Block &block = forall.getMainBlock();
  unsigned count = 0;
  for (const Footprint &one : Footprints(block)) {
    std::optional<Layout> layout = Layout::get(block, one.base);
    int64_t bytes = one.getBytes(one.step);
    if (!one.isWritten && layout && !layout->isTransposed() &&
        bytes >= forsydeCpu.lineBytes && bytes <= kMaxRecordBytes &&
        costs.getWork(block) * kMaxBytesPerOperation >= double(bytes)) {
      ViewOp(one.spans.front().views.front()).setPrefetch(true);
      ++count;
    }
  }
  return count;
}

namespace {
struct Promote : plan::impl::PromoteBase<Promote> {
  using Base::Base;

  void runOnOperation() override {
    CostModel costs(getOperation());
    SymbolTable symbols(getOperation());
    constantBytes = 0;
    embedded.clear();
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      SmallVector<ForallOp> loops;
      kernel.walk([&](ForallOp forall) {
        if (!forall.isRoot() || !kernel.isTiled())
          loops.push_back(forall);
      });
      for (ForallOp forall : loops)
        if (to == PromoteTo::Shared &&
            (kernel.getDevice() || !forall.isRoot())) {
          numShared += promoteToShared(forall, costs);
        } else if (kernel.getDevice()) {
          numRegisters += promoteToRegisters(forall);
          numRegisters += alignLongPieces(forall, costs);
        } else if (to == PromoteTo::Shared &&
                   kernel.getSchedule() == Schedule::Parallel) {
          numPrefetched += prefetchRecords(forall, costs);
        }
      if (kernel.getDevice() && Tuning(kernel).asksFor("constant"))
        embedConstants(kernel, symbols);
    }
  }

  /// Hands out the constant memory that all the kernels share.
  void embedConstants(KernelOp kernel, const SymbolTable &symbols) {
    SmallVector<Attribute> names;
    for (FlatSymbolRefAttr name : kernel.getBuffers()) {
      auto buffer = symbols.lookup<BufferOp>(name.getAttr());
      SignalType type = buffer.getType();
      auto bytes =
          int64_t(llvm::alignTo(type.getTokenBytes(), forsydeGpu.vectorBytes));
      if (buffer.getKind() == BufferKind::Constant && bytes != 0 &&
          getElementAlignment(type.getElementType()) <=
              forsydeGpu.vectorBytes &&
          constantBytes + bytes <= forsydeGpu.constantBytes &&
          embedded.insert(name).second)
        constantBytes += bytes;
      if (embedded.contains(name))
        names.push_back(name);
    }
    if (!names.empty())
      kernel.setEmbeddedAttr(ArrayAttr::get(&getContext(), names));
  }

  DenseSet<Attribute> embedded;
  int64_t constantBytes = 0;
};
} // namespace
