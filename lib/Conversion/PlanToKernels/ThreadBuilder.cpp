//===- ThreadBuilder.cpp - Which items a GPU thread takes -----------------===//

#include "ThreadBuilder.h"

#include "forsyde/Runtime/Machine.h"
#include "forsyde/Runtime/Program.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The largest carry that a thread keeps to itself.
constexpr int64_t kMaxPrivateCarryBytes = 4096;

ThreadBuilder::ThreadBuilder(KernelOp kernel, Block &entry, bool splitVectors)
    : KernelBuilder(kernel, entry),
      thread(gpu::ThreadIdOp::create(*this, gpu::Dimension::x)),
      splitVectors(splitVectors) {}

/// Whether the round of the kernel's loop is odd; null if it cannot tell.
Value ThreadBuilder::isOddRound() {
  if (guard) {
    Value odd = constant(getI8Type(), ForSyDeOddRound);
    return equal(both(loadGuard(tickBegin), odd), odd);
  }
  for (auto [name, buffer] :
       llvm::zip_equal(kernel.getBuffers(), kernel.getBufferArguments()))
    if (SymbolTable::lookupNearestSymbolFrom<BufferOp>(kernel, name)
            .getKind() == BufferKind::Counter)
      return arith::TruncIOp::create(*this, getI1Type(),
                                     load(getI32Type(), get(buffer), 4));
  return {};
}

/// A kernel that knows the round of its loop goes backwards in odd rounds. So
/// it starts on the data that the last round left in the cache.
Value ThreadBuilder::getWorkgroupNumber() {
  Value number = gpu::BlockIdOp::create(*this, gpu::Dimension::x);
  Value isOdd = kernel.getLookBack() ? Value() : isOddRound();
  if (!isOdd)
    return number;
  Value last = add(gpu::GridDimOp::create(*this, gpu::Dimension::x), -1);
  return select(isOdd, sub(last, number), number);
}

/// The thread's number in the grid.
Value ThreadBuilder::getThreadNumber() {
  Value workgroup = getWorkgroupNumber();
  Value size = gpu::BlockDimOp::create(*this, gpu::Dimension::x);
  return add(arith::MulIOp::create(*this, workgroup, size), thread);
}

Value ThreadBuilder::countThreads() {
  return arith::MulIOp::create(
      *this, gpu::GridDimOp::create(*this, gpu::Dimension::x),
      gpu::BlockDimOp::create(*this, gpu::Dimension::x));
}

Value ThreadBuilder::vote(Value threads, Value yes) {
  return LLVM::CallIntrinsicOp::create(
             *this, getI32Type(), getStringAttr("llvm.nvvm.vote.ballot.sync"),
             ValueRange{threads, yes})
      .getResult(0);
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
  if (kernel.getSegments())
    return emitSegment(op);
  if (kernel.getSchedule() == Schedule::Lanes)
    return emitOrdered(op);
  if (op.getGroup())
    return emitGroups(op);
  Value number = add(getBegin(), kernel.isTiled() ? getWorkgroupNumber()
                                                  : getThreadNumber());
  auto emit = [&] {
    Indices item;
    if (kernel.isTiled() && !numLanes.isConstant()) {
      auto [tick, lane] = split(number, numLanes);
      item = delinearize(0, lane, kernel.getShape());
      item.insert(item.begin(), tick);
    } else {
      item = delinearize(0, number, op.getShape());
    }
    emitSingle(op, item, isAligned(op, Indices(op.getShape().size())));
  };
  // There are just as many workgroups as tiles.
  if (kernel.isTiled())
    return emit();
  emitIf(less(number, getEnd()), emit);
}

void ThreadBuilder::emitChunks(ChunksOp op) {
  Value workgroup = getWorkgroupNumber(), tile = rem(workgroup, op.getTiles());
  Value number =
      add(div(getBegin(), op.getSize()), div(workgroup, op.getTiles()));
  if (!guard)
    return emitChunk(op, number, tile);
  Value first = mul(number, op.getSize());
  Value begin = max(first, getBegin());
  emitGuardedTicks(begin, min(add(first, op.getSize()), getEnd()), [&] {
    emitChunk(op, number, tile);
    // The next tick uses the same shared memory.
    gpu::BarrierOp::create(*this);
  });
}

//===----------------------------------------------------------------------===//
// Ticks in order
//===----------------------------------------------------------------------===//

/// All segments have the same number of groups, except near a block's ends.
ThreadBuilder::Pairs
ThreadBuilder::findPairs(Value running, Value ticksInGroups, int64_t size) {
  Value usual =
      add(stretch.length, select(equal(rem(stretch.begin, size), constant(0)),
                                 constant(0), constant(-size)));
  Value threads = vote(running, equal(ticksInGroups, usual));
  Type i32 = getI32Type();
  Value inWarp =
      arith::IndexCastOp::create(*this, i32, rem(thread, forsydeGpu.warpSize));
  Value pair = arith::ShLIOp::create(*this, constant(i32, 3),
                                     both(inWarp, constant(i32, -2)));
  Value isPaired = equal(both(threads, pair), pair);
  return {vote(running, isPaired), isPaired};
}

/// Takes a lane through the ticks: in groups as far as `main` allows, and one
/// by one before and after. `running` are the threads of the warp that have a
/// segment, if this one has.
void ThreadBuilder::emitLane(ForallOp op, Value lane, Value running) {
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
  Value first = max(tickBegin, constant(op.getBefore(0)));
  // The ticks of a single lane lie side by side, and are moved in vectors.
  bool isAlone = op.getShape().size() == 1;
  if (isAlone)
    first = mul(div(add(first, size - 1), size), size);
  first = min(first, tickEnd);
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
  if (op.getBefore(0) != 0 || isAlone)
    emitSingles(tickBegin, first);
  if (running && isAlone)
    pairs = findPairs(running, sub(last, first), size);
  emitGroups();
  pairs.reset();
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

/// A thread takes one lane through one segment.
void ThreadBuilder::emitSegment(ForallOp op) {
  Value number = add(getBegin(), getThreadNumber());
  Value exists = less(number, getEnd()), isPending = exists;
  number = min(number, add(getEnd(), -1));
  Value segment = div(number, numLanes), lane = rem(number, numLanes);
  Value first = getSegmentStart(segment);
  Value last = min(add(first, stretch.length), stretch.end);
  if (kernel.getWarmsUp())
    first = max(first, sub(last, stretch.warmUp));
  else if (pending)
    isPending = both(exists, equal(load(getI8Type(), getFlag(segment, lane), 1),
                                   constant(getI8Type(), 1)));
  Value running;
  if (!kernel.getWarmsUp() && numLanes == 1)
    running = vote(constant(getI32Type(), -1), isPending);
  emitIf(isPending, [&] {
    llvm::SaveAndRestore fromTick(tickBegin, first);
    llvm::SaveAndRestore toTick(tickEnd, last);
    beginSegment(segment, lane, /*isPrivate=*/true);
    emitLane(op, lane, running);
    endSegment(segment, lane);
  });
  emitIf(exists, [&] { settleSegment(segment, lane); });
}
