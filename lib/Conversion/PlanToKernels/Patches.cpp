//===- Patches.cpp - The loops of a tile on a GPU -------------------------===//
//
// The box of a loop is cut into *patches*, each the size of the loop's group,
// and a thread runs `main` on one. In a tile at an edge, some patches have
// items that do not exist (blank) or that are not in the interior. What is left
// of those patches is the *frame* (+), which all threads share item by item.
//
//     |   + + + + + + + |
//     |   + 0 0 1 1 2 2 |
//     |   + 0 0 1 1 2 2 |
//     |   + 3 3 4 4 5 5 |
//     |   + 3 3 4 4 5 5 |
//
//===----------------------------------------------------------------------===//

#include "ThreadBuilder.h"
#include "llvm/Support/SaveAndRestore.h"

#include "forsyde/Runtime/Machine.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Deals the patches of a loop's box out to the workgroup, and gives `body`
/// each one's place in the box. Neighbouring threads take neighbouring patches.
void ThreadBuilder::emitPatches(ForallOp op, ArrayRef<int64_t> patch,
                                bool unroll, Body body) {
  SmallVector<int64_t> grid;
  for (auto [axis, extent] : llvm::enumerate(op.getBoxOrShape()))
    grid.push_back(patch.empty() ? extent
                                 : llvm::divideCeilSigned(extent, patch[axis]));
  // A warp keeps to one row of patches if that leaves few of its threads idle.
  int64_t across = grid.back();
  int64_t whole = across + llvm::mod(-across, forsydeGpu.warpSize);
  if (llvm::product_of(grid) > across && 4 * whole <= 5 * across)
    grid.back() = whole;

  auto emitPatch = [&](const Index &number) {
    // The leading axes of one patch need no division.
    size_t skipped = 0;
    while (skipped + 1 < grid.size() && grid[skipped] == 1)
      ++skipped;
    Indices place(skipped);
    place.append(
        delinearize(0, number, toShape(ArrayRef(grid).drop_front(skipped))));
    Value column = grid.back() > across ? evaluate(place.back()) : Value();
    for (auto [offset, size] : llvm::zip(place, patch))
      offset = offset * size;
    if (!column)
      return body(place);
    emitIf(less(column, constant(across)), [&] { body(place); });
  };
  int64_t count = llvm::product_of(grid), threads = kernel.getWorkgroup();
  if (!unroll && count > threads)
    return emitFor(thread, constant(count), threads, emitPatch);
  for (int64_t first = 0; first < count; first += threads) {
    auto emit = [&] { emitPatch(Index(thread) + first); };
    if (first + threads <= count)
      emit();
    else
      emitIf(less(thread, constant(count - first)), emit);
  }
}

/// Deals out the places of `box` that are in `outer` but not in `inner`. Each
/// axis adds the two slabs beside `inner`, less what earlier axes have taken.
void ThreadBuilder::emitFrame(ArrayRef<int64_t> box, const Bounds &outer,
                              const Bounds &inner, Body body) {
  SmallVector<Value> starts = {constant(0)};
  for (auto [axis, extent] : llvm::enumerate(box)) {
    Value thickness = sub(sub(outer.end[axis], outer.begin[axis]),
                          sub(inner.end[axis], inner.begin[axis]));
    starts.push_back(
        add(starts.back(), mul(thickness, llvm::product_of(box) / extent)));
  }
  emitFor(thread, starts.back(), kernel.getWorkgroup(), [&](Value number) {
    SmallVector<Value> place(box.size(), constant(0));
    Value isNew = constant(getI1Type(), 0);
    for (size_t axis = 0; axis < box.size(); ++axis) {
      Value isHere = atMost(starts[axis], number), isIn = isHere;
      Value rest = max(sub(number, starts[axis]), constant(0));
      for (size_t other = box.size(); other-- > 0;) {
        if (other == axis)
          continue;
        Value at = rem(rest, box[other]);
        rest = div(rest, box[other]);
        isIn = both(isIn, holds(other < axis ? inner : outer, other, at));
        place[other] = select(isHere, at, place[other]);
      }
      Value at = add(outer.begin[axis], rest);
      at = select(less(at, inner.begin[axis]), at,
                  add(at, sub(inner.end[axis], inner.begin[axis])));
      place[axis] = select(isHere, at, place[axis]);
      isNew = select(isHere, isIn, isNew);
    }
    emitIf(isNew, [&] { body(Indices(place.begin(), place.end())); });
  });
  keepLastLoopRolled();
}

/// The driver would unroll a loop of the edges, at the cost of registers that
/// every tile pays for.
void ThreadBuilder::keepLastLoopRolled() {
  auto never = LLVM::LoopUnrollAttr::get(context, getBoolAttr(true), {}, {}, {},
                                         {}, {}, {});
  std::prev(getInsertionPoint())
      ->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, never, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
}

Value ThreadBuilder::holds(const Bounds &bounds, size_t axis, Value at) {
  return both(atMost(bounds.begin[axis], at), less(at, bounds.end[axis]));
}

/// What `find` gives, or all of the box without calling it if `isWhole`.
ThreadBuilder::Bounds ThreadBuilder::unlessWhole(Value isWhole,
                                                 ArrayRef<int64_t> box,
                                                 function_ref<Bounds()> find) {
  auto test = scf::IfOp::create(
      *this, isWhole,
      [&](OpBuilder &, Location) {
        SmallVector<Value> all(box.size(), constant(0));
        for (int64_t extent : box)
          all.push_back(constant(extent));
        scf::YieldOp::create(*this, all);
      },
      [&](OpBuilder &, Location) {
        Bounds part = find();
        part.begin.append(part.end);
        scf::YieldOp::create(*this, part.begin);
      });
  return {test.getResults().take_front(box.size()),
          test.getResults().drop_front(box.size())};
}

/// Whether, on one axis, the box lies in the loop's interior in every tile.
static bool isAlwaysWhole(ForallOp op, size_t axis) {
  Indices bounds = getIndices(op);
  if (!op.getPatch() || bounds.empty())
    return false;
  size_t rank = bounds.size() / 2;
  const Index &begin = bounds[axis], &end = bounds[rank + axis];
  if (end - begin != (*op.getBox())[axis] || op.getBefore(axis) != 0 ||
      op.getAfter(axis) != 0)
    return false;
  if (op.getShape()[axis] == kTicks) {
    auto root = dyn_cast<ForallOp>(op->getParentOfType<KernelOp>().getRoot());
    return root && rank > 1 && end - begin == 1 &&
           begin == Index(root.getGeneral().getArgument(0));
  }
  return begin.getRange().low >= 0 &&
         end.isLessThan(1 +
                        (op.getShape()[axis] *
                         (axis + 1 < rank ? Extent(1) : op.getStride(axis))));
}

/// Whether the next loop only fills another panel, so that its loads need not
/// wait for those of `op`.
static bool precedesOtherPanel(ForallOp op) {
  auto next = dyn_cast_if_present<ForallOp>(op->getNextNode());
  if (!op.getPatch() || !next || !next.getPatch())
    return false;
  auto checkView = [](ViewOp view) {
    return WalkResult(success(view.getFilled() ||
                              !view.getSource().getDefiningOp<SharedOp>()));
  };
  return !next.walk(checkView).wasInterrupted() && !holdsForall(next);
}

void ThreadBuilder::emitInTile(ForallOp op) {
  SmallVector<int64_t> box = op.getBoxOrShape();
  size_t row = box.size() - 1;
  Indices corner(box.size());
  for (auto [first, bound] : llvm::zip(corner, getIndices(op)))
    first = lower(bound);
  auto getItem = [&](ArrayRef<Index> place) {
    Indices item;
    for (size_t axis = 0; axis < row; ++axis)
      item.push_back(corner[axis] + place[axis]);
    item.append(
        delinearize(corner[row], place[row], op.getShape().drop_front(row)));
    return item;
  };
  Value aligned = isAligned(op, getItem(Indices(box.size())));

  // The items of each axis that `main` may take.
  Bounds bounds = getBounds(op), interior = bounds;
  Value isWhole = aligned;
  for (auto [axis, extent] : llvm::enumerate(box)) {
    Extent step = axis == row ? op.getStride(row) : Extent(1);
    Value first = evaluate(corner[axis]);
    Value &low = interior.begin[axis], &high = interior.end[axis];
    if (int64_t before = op.getBefore(axis))
      low = max(low, constant(before * step));
    if (int64_t after = op.getAfter(axis))
      high = min(high, evaluate((getExtent(op, axis) - after) * step));
    if (!isAlwaysWhole(op, axis))
      isWhole = both(
          isWhole, both(atMost(low, first), atMost(add(first, extent), high)));
  }
  // The places of the box that have an item, and those in whole patches of the
  // interior. They take long to work out, so each branch that needs them does.
  auto findPlaces = [&] {
    Bounds outer, inner;
    for (auto [axis, extent] : llvm::enumerate(box)) {
      int64_t patch = op.getGroup(axis);
      Value first = evaluate(corner[axis]), size = constant(extent);
      auto getPlace = [&](Value at) {
        return min(max(sub(at, first), constant(0)), size);
      };
      outer.begin.push_back(getPlace(bounds.begin[axis]));
      outer.end.push_back(max(getPlace(bounds.end[axis]), outer.begin[axis]));
      Value low =
          min(mul(div(add(getPlace(interior.begin[axis]), patch - 1), patch),
                  patch),
              outer.end[axis]);
      Value high = getPlace(interior.end[axis]);
      high = select(equal(high, size), size, mul(div(high, patch), patch));
      inner.begin.push_back(low);
      inner.end.push_back(select(aligned, max(high, low), low));
    }
    return std::pair(outer, inner);
  };
  auto isIn = [&](const Bounds &part, ArrayRef<Index> place) {
    Value all = constant(getI1Type(), 1);
    for (auto [axis, at] : llvm::enumerate(place))
      all = both(all, holds(part, axis, evaluate(at)));
    return all;
  };

  ArrayRef<int64_t> patch = op.getGroup().value_or(ArrayRef<int64_t>());
  auto emitMain = [&](ArrayRef<Index> place) {
    emitItem(op.getMainBlock(), getItem(place));
  };
  auto emitEdge = [&] {
    auto [outer, inner] = findPlaces();
    emitFrame(box, outer, inner, [&](ArrayRef<Index> place) {
      emitItem(op.getGeneral().front(), getItem(place));
    });
  };
  // The items may still be reading what the first loop within them refills.
  if (op->getParentOp() != kernel.getRoot() &&
      op == *op->getBlock()->getOps<ForallOp>().begin() &&
      op->getParentOfType<ForallOp>() != kernel.getRoot())
    gpu::BarrierOp::create(*this);
  auto emitBarrier = [&] {
    // After a tile's last loop, no thread has anything left to wait for.
    if (!precedesOtherPanel(op) &&
        (op->getNextNode() || op->getParentOp() != kernel.getRoot() ||
         kernel.getSchedule() != Schedule::Parallel))
      gpu::BarrierOp::create(*this);
  };
  bool hasCarries = !op.getGeneral().getOps<CarryOp>().empty();
  if (holdsForall(op)) {
    Bounds inner = findPlaces().second;
    SmallVector<int64_t> grid;
    for (auto [axis, extent] : llvm::enumerate(box))
      grid.push_back(llvm::divideCeilSigned(extent, op.getGroup(axis)));
    emitFor(constant(0), constant(llvm::product_of(grid)),
            kernel.getWorkgroup(), [&](Value first) {
              Value number = add(first, thread);
              Indices place = delinearize(0, number, toShape(grid));
              for (auto [axis, offset] : llvm::enumerate(place))
                offset = offset * op.getGroup(axis);
              // Places beyond the last patch lie outside the box.
              llvm::SaveAndRestore some(hasItem, isIn(inner, place));
              emitMain(place);
            });
    emitIf(equal(isWhole, constant(getI1Type(), 0)), emitEdge);
  } else if (!op.hasMain() || op.getLastEdgeAxis() > (hasCarries ? 0 : row)) {
    // Edges that cross the last axis of the box need a test for each item. So
    // does a lane with a carry, which has to stay with its thread.
    Bounds outer = findPlaces().first;
    emitPatches(op, {}, op.getUnroll(), [&](ArrayRef<Index> place) {
      emitIf(op.getBox() ? isIn(outer, place) : constant(getI1Type(), 1),
             [&] { emitSingle(op, getItem(place), aligned); });
    });
  } else if (op.getUnroll() && llvm::product_of(box) >
                                   kernel.getWorkgroup() * op.getGroupSize()) {
    // Tests between a thread's patches would keep their loads apart. Even the
    // test of its last one would, unless that branch has a barrier of its own.
    return emitIf(
        isWhole,
        [&] {
          emitPatches(op, patch, /*unroll=*/true, emitMain);
          emitBarrier();
        },
        [&] {
          Bounds inner = findPlaces().second;
          emitPatches(op, patch, /*unroll=*/false, [&](ArrayRef<Index> place) {
            emitIf(isIn(inner, place), [&] { emitMain(place); });
          });
          keepLastLoopRolled();
          emitEdge();
          emitBarrier();
        });
  } else {
    // With dynamic sizes, even once for a tile is too often.
    Bounds inner =
        isConstant(op.getShape())
            ? findPlaces().second
            : unlessWhole(isWhole, box, [&] { return findPlaces().second; });
    emitPatches(op, patch, op.getUnroll(), [&](ArrayRef<Index> place) {
      auto test = scf::IfOp::create(
          *this, isWhole,
          [&](OpBuilder &b, Location loc) {
            scf::YieldOp::create(b, loc, isWhole);
          },
          [&](OpBuilder &, Location) {
            scf::YieldOp::create(*this, isIn(inner, place));
          });
      emitIf(test.getResult(0), [&] { emitMain(place); });
    });
    emitIf(equal(isWhole, constant(getI1Type(), 0)), emitEdge);
  }
  emitBarrier();
}
