//===- PromoteToShared.cpp - A tile's pieces in shared memory -------------===//

#include "IndexBuilder.h"
#include "Promote.h"
#include "Tiling.h"
#include "forsyde/Runtime/Machine.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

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
  Shape shape;
  SmallVector<int64_t> extents;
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
      Extent stride = staging.footprint.base.getFactor(
          forall.getGeneral().getArgument(axis));
      int64_t steps = within.getConstant().getUsual() / stride.getUsual();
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

unsigned plan::promoteToShared(ForallOp forall, const CostModel &costs) {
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
