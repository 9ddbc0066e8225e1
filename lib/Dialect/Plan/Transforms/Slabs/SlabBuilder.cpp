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
// The tiles of a dynamic fold branch on the row's length, and on whether they
// are whole. Those tests are made once, around the loop and in its bounds.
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
        takesTicks(slab.cut.getNumRows() == 1 && !slab.isDynamic()) {}
  KernelOp build();

private:
  void createKernel();
  void createRoot();
  Indices createLoop(ShapeRef lanes, ShapeRef inner = {}, bool byAxes = false);
  Indices createLoopByRows(ShapeRef lanes, ShapeRef inner);
  Index getPlace(const Index &number, Extent count);

  void addLoad(BufferOp buffer, const SlabMemory::Home &home);
  void addPhase(ArrayRef<Slab::Member> members);
  void addTiles(KernelOp member);
  Value cloneUniform(Value value);
  void hoistBranches(KernelOp member, Operation *op);
  void addPath(Block &block, ForallOp inner, ValueRange item);
  void bind(KernelOp member, ArrayRef<Index> item);

  ViewOp viewHome(const SlabMemory::Home &home, ViewOp old);
  void redirect();

  const Slab &slab;
  const SlabMemory &memory;
  int64_t rows;
  /// Whether the rows are ticks, rather than parts of one.
  bool takesTicks;
  KernelOp kernel;
  Block *root = nullptr;
  /// Those of the loop that is being built. Only a dynamic slab knows its row.
  Index tick, row;
  /// The branches of a member that the loop keeps to, and the lanes of each row
  /// that they leave.
  DenseSet<Operation *> hoisted;
  std::optional<Index> firstLane, endLane;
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
  Shape shape = {kTicks};
  if (takesTicks) {
    root = createBlock(&ChunksOp::create(*this, shape, rows).getRegion(), {},
                       {getIndexType(), getIndexType()}, {getLoc(), getLoc()});
    return;
  }
  shape.push_back(ceilDiv(slab.cut.getNumRows(), rows));
  root = &ForallOp::create(*this, shape).getMainBlock();
}

/// Rows of a dynamic size get an axis, so that no item has to divide by it.
Indices SlabBuilder::createLoopByRows(ShapeRef lanes, ShapeRef inner) {
  Extent share = slab.cut.getShare(llvm::product_of(lanes));
  int64_t items = llvm::product_of(inner);
  Shape shape = {kTicks, slab.cut.getNumRows(), share};
  llvm::append_range(shape, inner);
  auto loop = ForallOp::create(*this, shape);
  Indices own = getCoordinates(*root);
  loop.setBox(ArrayRef<int64_t>{1, rows, share.getUsual() * items});
  setIndices(loop,
             {own[0], own[1] * rows, firstLane.value_or(0) * items, own[0] + 1,
              (own[1] + 1) * rows, endLane.value_or(share) * items});
  firstLane = endLane = std::nullopt;
  setInsertionPointToEnd(&loop.getMainBlock());

  Indices at = getCoordinates(*getBlock());
  tick = at[0];
  row = at[1];
  Indices item = {tick};
  item.append(delinearize(row * share + at[2], lanes));
  item.append(at.begin() + 3, at.end());
  return item;
}

/// Appends a loop over the slab's part of `lanes`, each with `inner` items,
/// goes into it, and returns their coordinates. The box is a stretch of items,
/// unless it is asked to have their axes and can.
Indices SlabBuilder::createLoop(ShapeRef lanes, ShapeRef inner, bool byAxes) {
  if (slab.isDynamic())
    return createLoopByRows(lanes, inner);
  int64_t share =
      slab.cut.getShare(llvm::product_of(lanes)) * llvm::product_of(inner);
  Shape shape = {kTicks};
  SmallVector<int64_t> box;
  llvm::append_range(shape, llvm::concat<const Extent>(lanes, inner));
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
  tick = getBlock()->getArgument(0);
  return getCoordinates(*getBlock());
}

/// The place in the slab of an element or a lane with that number in the block,
/// of which each tick has `count`.
Index SlabBuilder::getPlace(const Index &number, Extent count) {
  Indices own = getCoordinates(*root);
  Extent share = slab.cut.getShare(count);
  if (takesTicks)
    return number - own[0] * count;
  // The rows of the arrays have the usual size.
  return number - tick * count - row * (share - share.getUsual()) -
         own[1] * (rows * share.getUsual());
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// The same elements as a view of a buffer, in the slab's memory.
ViewOp SlabBuilder::viewHome(const SlabMemory::Home &home, ViewOp old) {
  Index place = getPlace(getOffset(old), getRefType(old.getSource()).getSize());
  Extent size = old.getType().getSize();
  if (home.gap == 0)
    return view(arrays[home.array], place, {}, size);
  auto [line, column] = divide(place, home.period);
  return view(arrays[home.array], {line, column}, {home.period + home.gap},
              size);
}

void SlabBuilder::addLoad(BufferOp buffer, const SlabMemory::Home &home) {
  Extent size = buffer.getType().getSize();
  Shape token = {size};
  if (home.gap != 0)
    token = {size / home.period, home.period};
  setInsertionPointToEnd(root);
  Indices item = createLoop(token);
  ViewOp source = view(arguments[buffer], item, token, 1);
  ViewOp target = viewHome(home, source);
  target.setFilled(true);
  copy(source, target);
}

/// Points the last loop's views at the slab's memory, where their buffer is.
void SlabBuilder::redirect() {
  // A division may be reused only by the views after it, so they go in order.
  root->back().walk([&](ViewOp old) {
    const auto *found = llvm::find_if(memory.homes, [&](const auto &entry) {
      return arguments.lookup(dyn_cast<BufferOp>(entry.first)) ==
             old.getSource();
    });
    if (found == memory.homes.end())
      return;
    setInsertionPoint(old);
    ViewOp moved = viewHome(found->second, old);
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
  setInsertionPointToEnd(root);
  // A GPU's threads find the interior of a window only along a box's own axes.
  Indices own = createLoop(
      first.getShape(), /*inner=*/{},
      slab.isOnDevice() && llvm::any_of(members, [](const Slab::Member &one) {
        return hasWindow(one.kernel);
      }));
  for (Slab::Member member : members) {
    Indices item = own;
    if (member.kernel.getShape() != first.getShape()) {
      Index lane = linearize(ArrayRef(item).drop_front(), first.getShape());
      item.truncate(1);
      item.append(member.kernel.getShape().size(), lane);
    }
    bind(member.kernel, item);
    for (Operation &op : member.kernel.getRoot()->getRegion(0).front())
      clone(op, mapping);
  }
  forwardResults(*getBlock());
  redirect();
}

static bool isInThen(scf::IfOp branch, Operation *op) {
  return branch.getThenRegion().isAncestor(op->getParentRegion());
}

/// Repeats a value that depends only on sizes, or else returns null.
Value SlabBuilder::cloneUniform(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() != 0 || !isMemoryEffectFree(op))
    return {};
  IRMapping operands;
  for (Value operand : op->getOperands()) {
    Value copy = cloneUniform(operand);
    if (!copy)
      return {};
    operands.map(operand, copy);
  }
  clone(*op, operands);
  return operands.lookup(value);
}

/// Goes into those branches around `op` that whole stretches of lanes take.
void SlabBuilder::hoistBranches(KernelOp member, Operation *op) {
  auto branch = op->getParentOfType<scf::IfOp>();
  if (!branch)
    return hoisted.clear();
  hoistBranches(member, branch);
  bool isThen = isInThen(branch, op);
  Value condition = cloneUniform(branch.getCondition());
  auto test = branch.getCondition().getDefiningOp<arith::CmpIOp>();
  Extent share = slab.cut.getShare(member.getNumLanes());
  if (!condition && test && test.getPredicate() == arith::CmpIPredicate::slt &&
      test.getLhs() == member.getRoot()->getRegion(0).getArguments().back() &&
      member.getShape().back() == share && !firstLane && !endLane) {
    if (Value bound = cloneUniform(test.getRhs())) {
      (isThen ? endLane : firstLane) = min(bound, share);
      condition = isLess(firstLane.value_or(0), endLane.value_or(share));
      isThen = true;
    }
  }
  if (!condition)
    return;
  hoisted.insert(branch);
  auto copy = scf::IfOp::create(*this, condition, /*withElseRegion=*/!isThen);
  setInsertionPointToStart(isThen ? copy.thenBlock() : copy.elseBlock());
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
  if (hoisted.contains(branch))
    return addPath(isInThen(branch, inner) ? *branch.thenBlock()
                                           : *branch.elseBlock(),
                   inner, item);
  Value condition = mapping.lookup(branch.getCondition());
  if (isInThen(branch, inner))
    return ifThen(condition,
                  [&] { addPath(*branch.thenBlock(), inner, item); });
  ifThen(condition, [] {}, [&] { addPath(*branch.elseBlock(), inner, item); });
}

void SlabBuilder::addTiles(KernelOp member) {
  auto tiles = cast<ForallOp>(member.getRoot());
  size_t rank = tiles.getShape().size();
  tiles.getMainBlock().walk([&](ForallOp inner) {
    setInsertionPointToEnd(root);
    if (slab.isDynamic())
      hoistBranches(member, inner);
    Indices item = createLoop(member.getShape(), inner.getShape());
    ArrayRef<Index> tile = ArrayRef(item).take_front(rank);
    bind(member, tile);
    Index place =
        getPlace(linearize(tile, tiles.getShape()), member.getNumLanes());
    for (SharedOp own : member.getOps<SharedOp>()) {
      int64_t size = own.getType().getSize();
      mapping.map(own.getResult(), view(arrays[memory.homes.lookup(own).array],
                                        {place, 0}, {size}, size)
                                       .getResult());
    }
    addPath(tiles.getMainBlock(), inner,
            getBlock()->getArguments().take_back(item.size() - rank));
    redirect();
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
