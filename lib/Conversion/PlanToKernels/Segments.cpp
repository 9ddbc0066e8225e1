//===- Segments.cpp - The ticks and the states of a segment ---------------===//
//
// A kernel with `segments` is planned as if each lane took all ticks in order.
// Only here does a lane get a segment's ticks, and that segment's states.
//
//===----------------------------------------------------------------------===//

#include "KernelBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

Value KernelBuilder::getSegmentStart(Value segment) {
  return add(stretch.begin,
             arith::MulIOp::create(*this, segment, stretch.length));
}

Value KernelBuilder::getBorder(Value borders, Value border, Value lane,
                               RefType piece) {
  return getLanePiece(borders, add(mul(border, numLanes), lane), piece);
}

Value KernelBuilder::getFlag(Value segment, Value lane) {
  return advance(pending, add(mul(segment, numLanes), lane), 1);
}

/// The lane's state before the first segment.
Value KernelBuilder::getFirstState(CarryOp carry, Value lane) {
  Value isFirst = equal(stretch.begin, constant(0));
  Value state = getLanePiece(carry.getState(), lane, carry.getType());
  return select(isFirst, state,
                getLanePiece(carry.getNext(), lane, carry.getType()));
}

void KernelBuilder::beginSegment(Value segment, Value lane, bool isPrivate) {
  for (auto &[carry, memory] : llvm::make_second_range(carries)) {
    RefType type = carry.getType();
    Value start;
    if (!kernel.getWarmsUp())
      start = getBorder(carry.getFrom(), segment, lane, type);
    else
      start =
          carry.getFrom() ? get(carry.getFrom()) : getFirstState(carry, lane);
    memory =
        isPrivate ? allocate(type.getBytes(), type.getAlignment()) : Value();
    copy(start,
         isPrivate ? memory
                   : getBorder(carry.getInto(), add(segment, 1), lane, type),
         type);
  }
}

void KernelBuilder::endSegment(Value segment, Value lane) {
  for (auto &[carry, memory] : llvm::make_second_range(carries))
    copy(memory,
         getBorder(carry.getInto(), add(segment, 1), lane, carry.getType()),
         carry.getType());
}

void KernelBuilder::settleSegment(Value segment, Value lane) {
  if (kernel.getWarmsUp() && pending)
    store(constant(getI8Type(), 1), getFlag(segment, lane), 1);
  Value isAtEnd = kernel.getWarmsUp()
                      ? equal(segment, constant(0))
                      : atMost(stretch.end, getSegmentStart(add(segment, 1)));
  emitIf(isAtEnd, [&] {
    for (auto &[carry, memory] : llvm::make_second_range(carries)) {
      RefType type = carry.getType();
      Value border =
          getBorder(carry.getInto(), add(segment, kernel.getWarmsUp() ? 0 : 1),
                    lane, type);
      if (kernel.getWarmsUp())
        copy(getFirstState(carry, lane), border, type);
      else
        copy(border, getLanePiece(carry.getNext(), lane, type), type);
    }
  });
}
