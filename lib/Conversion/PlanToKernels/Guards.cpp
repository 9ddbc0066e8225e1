//===- Guards.cpp - Leaving out the ticks at which a loop has stopped -----===//
//
// A guard is an attribute of its kernel, so the planner groups, promotes and
// tiles the kernel as if there were none. Only here does it become a test, of
// as many items at once as the target allows: a tick, a tile or a group.
//
//===----------------------------------------------------------------------===//

#include "KernelBuilder.h"

#include "forsyde/Runtime/Program.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

Value KernelBuilder::loadGuard(Value tick) {
  return load(getI8Type(), advance(guard, tick, 1), 1);
}

Value KernelBuilder::hasItems(Value tick) {
  Value bits = loadGuard(tick);
  if (kernel.getWhenStale())
    return equal(bits, constant(getI8Type(), ForSyDeOddRound));
  Value running = constant(getI8Type(), ForSyDeRunning);
  return equal(both(bits, running), running);
}

void KernelBuilder::emitGuardedTicks(Value begin, Value end,
                                     function_ref<void()> body) {
  Value first = div(begin, numLanes);
  emitFor(first, div(add(end, numLanes - 1), numLanes), 1, [&](Value tick) {
    emitIf(hasItems(tick), [&] {
      Value start = mul(tick, numLanes);
      llvm::SaveAndRestore tested(guard, Value());
      llvm::SaveAndRestore fromTick(tickBegin, tick);
      llvm::SaveAndRestore toTick(tickEnd, add(tick, 1));
      llvm::SaveAndRestore fromLane(laneBegin,
                                    max(sub(begin, start), constant(0)));
      llvm::SaveAndRestore toLane(laneEnd,
                                  min(sub(end, start), constant(numLanes)));
      body();
    });
  });
}

/// Runs an item, a tile or a group of the root. A group that lies in several
/// ticks falls apart unless all of them have items, and always if the number of
/// lanes is dynamic.
void KernelBuilder::emitGuardedItem(ForallOp root, Block &block,
                                    ArrayRef<Index> item) {
  auto emitAll = [&] {
    llvm::SaveAndRestore tested(guard, Value());
    emitItem(block, item);
  };
  Value all = hasItems(evaluate(item.front()));
  if (&block != &root.getMainBlock() || root.getGroup(0) == 1)
    return emitIf(all, emitAll);
  // A group is a stretch of items that divides a tick, or runs on through
  // ticks, or has a row in each of several ticks.
  bool hasRows = root.getGroup()->size() > 1;
  int64_t width = root.getGroup()->back();
  if (!hasRows && numLanes.isMultipleOf(width))
    return emitIf(all, emitAll);

  Value first = evaluate(linearize(item, root.getShape()));
  Extent last = width - 1 + ((hasRows ? root.getGroup(0) - 1 : 0) * numLanes);
  if (numLanes.isConstant()) {
    for (int64_t offset = last; offset > 0; offset -= numLanes)
      all = both(all, hasItems(div(add(first, offset), numLanes)));
  } else {
    all = both(all,
               equal(div(add(first, last), numLanes), evaluate(item.front())));
  }
  emitIf(all, emitAll, [&] {
    emitFor(constant(0), constant(root.getGroupSize()), 1, [&](Value number) {
      Value offset = add(mul(div(number, width), numLanes), rem(number, width));
      emitItem(root.getGeneral().front(),
               delinearize(0, add(first, offset), root.getShape()));
    });
  });
}
