//===- ThreadBuilder.cpp - Which items a GPU thread takes -----------------===//

#include "ThreadBuilder.h"

#include "forsyde/Runtime/Machine.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The largest carry that a thread keeps to itself.
constexpr int64_t kMaxPrivateCarryBytes = 4096;

ThreadBuilder::ThreadBuilder(KernelOp kernel, Block &entry)
    : KernelBuilder(kernel, entry),
      thread(gpu::ThreadIdOp::create(*this, gpu::Dimension::x)) {}

/// A kernel that knows the round of its loop goes backwards in odd rounds. So
/// it starts on the data that the last round left in the cache.
Value ThreadBuilder::getWorkgroupNumber() {
  Value number = gpu::BlockIdOp::create(*this, gpu::Dimension::x);
  for (auto [name, buffer] :
       llvm::zip_equal(kernel.getBuffers(), kernel.getBufferArguments())) {
    if (kernel.getLookBack() ||
        SymbolTable::lookupNearestSymbolFrom<BufferOp>(kernel, name)
                .getKind() != BufferKind::Counter)
      continue;
    Value round = load(getI32Type(), get(buffer), 4);
    Value last = add(gpu::GridDimOp::create(*this, gpu::Dimension::x), -1);
    return select(arith::TruncIOp::create(*this, getI1Type(), round),
                  sub(last, number), number);
  }
  return number;
}

/// The thread's number in the grid.
Value ThreadBuilder::getThreadNumber() {
  Value workgroup = getWorkgroupNumber();
  Value size = gpu::BlockDimOp::create(*this, gpu::Dimension::x);
  return add(arith::MulIOp::create(*this, workgroup, size), thread);
}

/// Runs any one item of a loop without groups.
void ThreadBuilder::emitSingle(ForallOp op, ArrayRef<Index> item,
                               Value isAligned) {
  if (!op.hasMain())
    return emitItem(op.getGeneral().front(), item);
  Value isMain = both(isInterior(op, item), isAligned);
  if (int64_t slack = op.getSlack())
    isMain = both(isMain, less(evaluate(linearize(item, op.getShape()) + slack),
                               mul(ticks, numLanes)));
  emitIf(
      isMain, [&] { emitItem(op.getMainBlock(), item); },
      [&] { emitItem(op.getGeneral().front(), item); });
}

void ThreadBuilder::emitForall(ForallOp op) {
  if (!op.isRoot())
    return emitInTile(op);
  if (kernel.getSchedule() == Schedule::Lanes)
    return emitOrdered(op);
  if (op.getGroup())
    return emitGroups(op);
  Value number = add(getBegin(), kernel.isTiled() ? getWorkgroupNumber()
                                                  : getThreadNumber());
  auto emit = [&] {
    emitSingle(op, delinearize(0, number, op.getShape()),
               isAligned(op, Indices(op.getShape().size())));
  };
  // There are just as many workgroups as tiles.
  if (kernel.isTiled())
    return emit();
  emitIf(less(number, getEnd()), emit);
}

void ThreadBuilder::emitChunks(ChunksOp op) {
  emitChunk(op, add(div(getBegin(), op.getSize()), getWorkgroupNumber()));
}

//===----------------------------------------------------------------------===//
// Ticks in order
//===----------------------------------------------------------------------===//

/// Takes a lane through the ticks: in groups as far as `main` allows, and one
/// by one before and after.
void ThreadBuilder::emitLane(ForallOp op, Value lane) {
  Indices item = delinearize(0, lane, op.getShape());
  auto emitTick = [&](Block &block, Value tick) {
    item.front() = tick;
    emitItem(block, item);
  };
  Block &general = op.getGeneral().front();
  if (!op.hasMain())
    return emitFor(tickBegin, tickEnd, 1,
                   [&](Value tick) { emitTick(general, tick); });

  int64_t size = op.getGroup(0);
  Value first = min(max(tickBegin, constant(op.getBefore(0))), tickEnd);
  Value count = sub(min(tickEnd, add(ticks, -op.getAfter(0))), first);
  item.front() = first;
  count =
      select(both(isInterior(op, item), isAligned(op, Indices(item.size()))),
             max(count, constant(0)), constant(0));
  Value last = add(first, sub(count, rem(count, size)));
  // Warps wait for each other only if all their threads take the same groups.
  Value isInStep =
      kernel.getInStep()
          ? atMost(add(sub(lane, thread), kernel.getWorkgroup()), laneEnd)
          : Value();
  auto emitGroups = [&] {
    emitFor(first, last, size, [&](Value tick) {
      if (isInStep)
        emitIf(isInStep, [&] { gpu::BarrierOp::create(*this); });
      emitTick(op.getMainBlock(), tick);
    });
  };
  auto emitSingles = [&](Value begin, Value end) {
    emitFor(begin, end, 1, [&](Value tick) { emitTick(general, tick); });
  };
  if (op.getBefore(0) != 0)
    emitSingles(tickBegin, first);
  emitGroups();
  emitSingles(last, tickEnd);
}

/// A thread has one lane's carries, also if its workgroup shares a tile.
void ThreadBuilder::emitOrdered(ForallOp op) {
  if (!kernel.isTiled()) {
    Value lane = add(laneBegin, getThreadNumber());
    return emitIf(less(lane, laneEnd), [&] {
      beginCarries(lane, kMaxPrivateCarryBytes);
      emitLane(op, lane);
      endCarries(lane);
    });
  }
  auto [perTile, all] = countCarriedLanes();
  Value tile = add(laneBegin, getWorkgroupNumber());
  Value lane = add(mul(tile, perTile), thread);
  Value isLive = less(lane, constant(all));
  emitIf(isLive, [&] { beginCarries(lane, kMaxPrivateCarryBytes); });
  emitLane(op, tile);
  emitIf(isLive, [&] { endCarries(lane); });
}

//===----------------------------------------------------------------------===//
// Loops in a tile
//===----------------------------------------------------------------------===//

/// Deals the patches of a loop's box out to the workgroup, and gives `body`
/// each one's place in the box. Neighbouring threads take neighbouring patches.
void ThreadBuilder::emitPatches(ForallOp op, ArrayRef<int64_t> patch,
                                bool unroll,
                                function_ref<void(ArrayRef<Index>)> body) {
  SmallVector<int64_t> grid;
  for (auto [axis, extent] :
       llvm::enumerate(op.getBox().value_or(op.getShape())))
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
    place.append(delinearize(0, number, ArrayRef(grid).drop_front(skipped)));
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

/// The whole box runs in `main`, or else item by item with a test for each.
void ThreadBuilder::emitInTile(ForallOp op) {
  ArrayRef<int64_t> box = op.getBox().value_or(op.getShape());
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
  Bounds bounds = getBounds(op);
  Value aligned = isAligned(op, getItem(Indices(box.size())));
  // Edges may also cross the last axis of the box.
  bool isMixed = op.getLastEdgeAxis() > row;
  auto emitAny = [&](ArrayRef<Index> place) {
    Value exists = constant(getI1Type(), 1);
    for (size_t axis = 0; op.getBox() && axis <= row; ++axis) {
      Value position = evaluate(corner[axis] + place[axis]);
      exists = both(both(atMost(bounds.begin[axis], position),
                         less(position, bounds.end[axis])),
                    exists);
    }
    emitIf(exists, [&] {
      if (isMixed)
        return emitSingle(op, getItem(place), aligned);
      emitItem(op.getGeneral().front(), getItem(place));
    });
  };

  if (!op.hasMain() || isMixed) {
    emitPatches(op, {}, op.getUnroll(), emitAny);
  } else {
    Value isMain = aligned;
    for (size_t axis = 0; axis <= row; ++axis) {
      int64_t step = axis == row ? op.getStride(row) : 1;
      Value last = evaluate(corner[axis] + box[axis]);
      Value limit = evaluate((getExtent(op, axis) - op.getAfter(axis)) * step);
      isMain = both(both(atMost(constant(op.getBefore(axis) * step),
                                evaluate(corner[axis])),
                         atMost(last, min(bounds.end[axis], limit))),
                    isMain);
    }
    emitIf(
        isMain,
        [&] {
          emitPatches(op, op.getGroup().value_or(ArrayRef<int64_t>()),
                      op.getUnroll(), [&](ArrayRef<Index> place) {
                        emitItem(op.getMainBlock(), getItem(place));
                      });
        },
        [&] { emitPatches(op, {}, /*unroll=*/false, emitAny); });
  }
  // After a tile's last loop, no thread has anything left to wait for.
  if (op->getNextNode() || op->getParentOp() != kernel.getRoot() ||
      kernel.getSchedule() != Schedule::Parallel)
    gpu::BarrierOp::create(*this);
}
