//===- SlabBuilder.cpp - The kernel that takes slabs ----------------------===//
//
// The root of each member becomes a loop over the slab's part of its lanes. A
// member that has tiles itself, as a fold does, changes places with its inner
// loops, so that all its tiles in the slab go through each of those together:
//
//   forall t:                        forall t in the slab, i:
//     forall i: s[i] = f(x[t][i])      s[t][i] = f(x[t][i])
//     forall 1: y[t] = g(s)          forall t in the slab, 1:
//                                      y[t] = g(s[t])
//
//===----------------------------------------------------------------------===//

#include "SlabBuilder.h"
#include "../IndexBuilder.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

namespace {
class SlabBuilder : IndexBuilder {
public:
  SlabBuilder(const Slab &slab, const SlabMemory &memory, int64_t rows)
      : IndexBuilder(KernelOp(slab.members.back().kernel).getLoc(),
                     slab.members.back().kernel),
        slab(slab), memory(memory), rows(rows),
        takesTicks(slab.cut.getNumRows() == 1) {}
  KernelOp build();

private:
  void createKernel();
  void createRoot();
  ForallOp createLoop(ArrayRef<int64_t> lanes, int64_t share, bool byAxes);
  Index getPlace(const Index &tick, const Index &number, int64_t count);

  void addLoad(BufferOp buffer, const SlabMemory::Home &home);
  void addPhase(ArrayRef<Slab::Member> members);
  void addTiles(KernelOp member);
  void addPath(Block &block, ForallOp inner, ValueRange item);
  void bind(KernelOp member, ArrayRef<Index> item);

  ViewOp viewHome(const SlabMemory::Home &home, const Index &tick, ViewOp old);
  void redirect(ForallOp loop);

  const Slab &slab;
  const SlabMemory &memory;
  int64_t rows;
  /// Whether the rows are ticks, rather than parts of one.
  bool takesTicks;
  KernelOp kernel;
  Block *root = nullptr;
  SmallVector<Value> arrays;
  DenseMap<BufferOp, Value> arguments;
  /// From the values of the members to those of the new kernel.
  IRMapping mapping;
};
} // namespace

//===----------------------------------------------------------------------===//
// The frame
//===----------------------------------------------------------------------===//

/// The inner buffers get arguments too, until their views are redirected.
void SlabBuilder::createKernel() {
  kernel = cloneWithoutRegions(KernelOp(slab.members.back().kernel));
  Block *body = createBlock(&kernel.getRegion(), {}, getIndexType(), getLoc());
  SmallVector<Attribute> reads, writes;
  for (bool isWritten : {false, true}) {
    for (auto [buffer, use] : slab.uses) {
      if (use.isWritten != isWritten)
        continue;
      Value argument =
          body->addArgument(use.arguments.front().getType(), getLoc());
      arguments[buffer] = argument;
      for (Value old : use.arguments)
        mapping.map(old, argument);
      if (!use.isInner)
        (isWritten ? writes : reads).push_back(SymbolRefAttr::get(buffer));
    }
  }
  kernel.setReadsAttr(getArrayAttr(reads));
  kernel.setWritesAttr(getArrayAttr(writes));

  SmallVector<Location> locations;
  for (Slab::Member member : slab.members) {
    locations.push_back(member.kernel.getLoc());
    mapping.map(member.kernel.getTicks(), kernel.getTicks());
    if (isPlacedOn(member.kernel, "gpu"))
      kernel->setAttr(kPlacementAttrName, getStringAttr("gpu"));
  }
  kernel->setLoc(getFusedLoc(locations));
}

void SlabBuilder::createRoot() {
  for (RefType row : memory.arrays)
    arrays.push_back(SharedOp::create(
        *this, RefType::get(rows * row.getSize(), row.getElementType())));
  SmallVector<int64_t> shape = {ShapedType::kDynamic};
  if (takesTicks) {
    root = createBlock(&ChunksOp::create(*this, shape, rows).getRegion(), {},
                       {getIndexType(), getIndexType()}, {getLoc(), getLoc()});
    return;
  }
  shape.push_back(llvm::divideCeilSigned(slab.cut.getNumRows(), rows));
  root = &ForallOp::create(*this, shape).getMainBlock();
}

/// Appends a loop over the slab's part of `lanes`, and goes into it. The box is
/// a stretch of items, unless it is asked to have their axes and can.
ForallOp SlabBuilder::createLoop(ArrayRef<int64_t> lanes, int64_t share,
                                 bool byAxes) {
  SmallVector<int64_t> shape = {ShapedType::kDynamic}, box;
  llvm::append_range(shape, lanes);
  setInsertionPointToEnd(root);
  auto loop = ForallOp::create(*this, shape);
  Indices own = getCoordinates(*root), begin, end;
  auto addAxis = [&](int64_t extent, const Index &first, const Index &last) {
    box.push_back(extent);
    begin.push_back(first);
    end.push_back(last);
  };

  int64_t stride = loop.getStride(takesTicks ? 0 : 1);
  byAxes &= rows * share % stride == 0;
  int64_t extent = rows * share / (byAxes ? stride : 1);
  if (takesTicks) {
    addAxis(extent, own[0] * (extent / rows), own[1] * (extent / rows));
  } else {
    addAxis(1, own[0], own[0] + 1);
    addAxis(extent, own[1] * extent, (own[1] + 1) * extent);
  }
  while (byAxes && box.size() < shape.size())
    addAxis(shape[box.size()], 0, shape[box.size()]);
  loop.setBox(ArrayRef(box));
  begin.append(end);
  setIndices(loop, begin);
  setInsertionPointToEnd(&loop.getMainBlock());
  return loop;
}

/// The place in the slab of an element or a lane with that number in the block,
/// of which each tick has `count`.
Index SlabBuilder::getPlace(const Index &tick, const Index &number,
                            int64_t count) {
  Indices own = getCoordinates(*root);
  if (takesTicks)
    return number - own[0] * count;
  return number - tick * count - own[1] * (rows * slab.cut.getShare(count));
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// The same elements as a view of a buffer, in the slab's memory.
ViewOp SlabBuilder::viewHome(const SlabMemory::Home &home, const Index &tick,
                             ViewOp old) {
  Index place =
      getPlace(tick, getOffset(old), getRefType(old.getSource()).getSize());
  int64_t size = old.getType().getSize();
  if (home.gap == 0)
    return view(arrays[home.array], place, {}, size);
  auto [line, column] = divide(place, home.period);
  return view(arrays[home.array], {line, column}, home.period + home.gap, size);
}

void SlabBuilder::addLoad(BufferOp buffer, const SlabMemory::Home &home) {
  int64_t size = buffer.getType().getSize();
  SmallVector<int64_t> token = {size};
  if (home.gap != 0)
    token = {size / home.period, home.period};
  createLoop(token, slab.cut.getShare(size), /*byAxes=*/false);
  Indices item = getCoordinates(*getBlock());
  ViewOp source = view(arguments[buffer], item, token, 1);
  ViewOp target = viewHome(home, item.front(), source);
  target.setFilled(true);
  copy(source, target);
}

/// Points the views in a loop at the slab's memory, where their buffer is.
void SlabBuilder::redirect(ForallOp loop) {
  Value tick = loop.getGeneral().getArgument(0);
  // A division may be reused only by the views after it, so they go in order.
  loop.walk([&](ViewOp old) {
    const auto *found = llvm::find_if(memory.homes, [&](const auto &entry) {
      return arguments.lookup(dyn_cast<BufferOp>(entry.first)) ==
             old.getSource();
    });
    if (found == memory.homes.end())
      return;
    setInsertionPoint(old);
    ViewOp moved = viewHome(found->second, tick, old);
    Value replacement = moved;
    // The results of a call must not overlap its arguments.
    if (found->second.overwrites && old.getFilled()) {
      replacement = LocalOp::create(*this, old.getType());
      Block *block = old->getBlock();
      setInsertionPoint(block, block->without_terminator().end());
      copy(replacement, moved);
    }
    moved.setFilled(old.getFilled());
    old.replaceAllUsesWith(replacement);
    old.erase();
  });
}

//===----------------------------------------------------------------------===//
// The members
//===----------------------------------------------------------------------===//

void SlabBuilder::bind(KernelOp member, ArrayRef<Index> item) {
  for (auto [argument, coordinate] :
       llvm::zip_equal(member.getRoot()->getRegion(0).getArguments(), item))
    mapping.map(argument, getValue(coordinate));
}

/// Lets an item read its results through the views that it has filled. So later
/// passes see that it touches nothing else of those buffers.
static void forwardResults(Block &block) {
  SmallVector<ViewOp> filled;
  for (ViewOp view : block.getOps<ViewOp>()) {
    auto *same = llvm::find_if(filled, [&](ViewOp earlier) {
      return earlier.getSource() == view.getSource() &&
             earlier.getType() == view.getType() &&
             getOffset(earlier) == getOffset(view);
    });
    if (same != filled.end())
      view.replaceAllUsesWith(same->getResult());
    else if (view.getFilled())
      filled.push_back(view);
  }
}

void SlabBuilder::addPhase(ArrayRef<Slab::Member> members) {
  KernelOp first = members.front().kernel;
  if (first.isTiled())
    return addTiles(first);
  // A GPU's threads find the interior of a window only along a box's own axes.
  ForallOp loop = createLoop(
      first.getShape(), members.front().share,
      slab.isOnDevice() && llvm::any_of(members, [](const Slab::Member &one) {
        return hasWindow(one.kernel);
      }));
  for (Slab::Member member : members) {
    Indices item = getCoordinates(*getBlock());
    if (member.kernel.getShape() != first.getShape()) {
      Index lane = linearize(ArrayRef(item).drop_front(), first.getShape());
      item.truncate(1);
      item.append(member.kernel.getShape().size(), lane);
    }
    bind(member.kernel, item);
    for (Operation &op : member.kernel.getRoot()->getRegion(0).front())
      clone(op, mapping);
  }
  forwardResults(loop.getMainBlock());
  redirect(loop);
}

/// Repeats what leads to an inner loop of a tile, and then one item of that.
void SlabBuilder::addPath(Block &block, ForallOp inner, ValueRange item) {
  Operation *holder = block.findAncestorOpInBlock(*inner);
  for (Operation &op : llvm::make_range(block.begin(), holder->getIterator()))
    if (op.getNumRegions() == 0)
      clone(op, mapping);
  if (holder == inner) {
    mapping.map(inner.getGeneral().getArguments(), item);
    for (Operation &op : inner.getMainBlock())
      clone(op, mapping);
    return;
  }
  auto branch = cast<scf::IfOp>(holder);
  Value condition = mapping.lookup(branch.getCondition());
  if (branch.getThenRegion().isAncestor(inner->getParentRegion()))
    return ifThen(condition,
                  [&] { addPath(*branch.thenBlock(), inner, item); });
  ifThen(condition, [] {}, [&] { addPath(*branch.elseBlock(), inner, item); });
}

void SlabBuilder::addTiles(KernelOp member) {
  auto tiles = cast<ForallOp>(member.getRoot());
  size_t rank = tiles.getShape().size();
  tiles.getMainBlock().walk([&](ForallOp inner) {
    SmallVector<int64_t> lanes(member.getShape());
    llvm::append_range(lanes, inner.getShape());
    ForallOp loop = createLoop(lanes,
                               slab.cut.getShare(member.getNumLanes()) *
                                   llvm::product_of(inner.getShape()),
                               /*byAxes=*/false);
    Indices tile = getCoordinates(*getBlock());
    tile.truncate(rank);
    bind(member, tile);
    Index place = getPlace(tile.front(), linearize(tile, tiles.getShape()),
                           member.getNumLanes());
    for (SharedOp own : member.getOps<SharedOp>()) {
      int64_t size = own.getType().getSize();
      mapping.map(own.getResult(), view(arrays[memory.homes.lookup(own).array],
                                        {place, 0}, size, size)
                                       .getResult());
    }
    addPath(tiles.getMainBlock(), inner,
            loop.getGeneral().getArguments().drop_front(rank));
    redirect(loop);
  });
}

KernelOp SlabBuilder::build() {
  createKernel();
  createRoot();
  for (ArrayRef<Slab::Member> rest = slab.members; !rest.empty();) {
    unsigned phase = rest.front().phase;
    for (const auto &[op, home] : memory.homes)
      if (auto buffer = dyn_cast<BufferOp>(op);
          home.isLoaded && slab.uses.lookup(buffer).firstPhase == phase)
        addLoad(buffer, home);
    ArrayRef<Slab::Member> members = rest.take_while(
        [&](const Slab::Member &member) { return member.phase == phase; });
    setLoc(KernelOp(members.back().kernel).getLoc());
    addPhase(members);
    rest = rest.drop_front(members.size());
  }

  eraseDeadOps(*kernel.getBody());
  for (const auto &[buffer, use] : slab.uses)
    if (use.isInner)
      kernel.getBody()->eraseArgument(
          cast<BlockArgument>(arguments[buffer]).getArgNumber());
  return kernel;
}

KernelOp plan::buildSlabKernel(const Slab &slab, const SlabMemory &memory,
                               int64_t rows) {
  return SlabBuilder(slab, memory, rows).build();
}
