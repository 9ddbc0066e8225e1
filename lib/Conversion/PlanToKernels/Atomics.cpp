//===- Atomics.cpp - How tiles talk to each other -------------------------===//

#include "KernelBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// A word of a slot has this many bytes of the value, and a mark above them.
constexpr int64_t kPayloadBytes = 4;
constexpr int64_t kWordBytes = 8;
constexpr int64_t kMark = int64_t(1) << (8 * kPayloadBytes);

Value KernelBuilder::loadAtomic(Value pointer, int64_t bytes) {
  auto op =
      LLVM::LoadOp::create(*this, getIntegerType(8 * bytes), pointer, bytes);
  op.setOrdering(LLVM::AtomicOrdering::monotonic);
  op.setSyncscopeAttr(getSyncScope());
  return op;
}

void KernelBuilder::publish(Value value, Value slot, RefType type) {
  int64_t words = ceilDiv(type.getBytes(), kPayloadBytes);
  Value payload = allocate(words * kPayloadBytes,
                           std::max(kPayloadBytes, type.getAlignment()));
  store(constant(getI32Type(), 0),
        advance(payload, (words - 1) * kPayloadBytes), kPayloadBytes);
  copy(value, payload, type);
  for (int64_t i = 0; i < words; ++i) {
    Value word = arith::ExtUIOp::create(
        *this, getI64Type(),
        load(getI32Type(), advance(payload, i * kPayloadBytes), kPayloadBytes));
    word = arith::OrIOp::create(*this, word, constant(getI64Type(), kMark));
    auto op = LLVM::StoreOp::create(*this, word, advance(slot, i * kWordBytes),
                                    kWordBytes);
    op.setOrdering(LLVM::AtomicOrdering::monotonic);
    op.setSyncscopeAttr(getSyncScope());
  }
}

void KernelBuilder::await(Value slot, Value value, RefType type) {
  int64_t words = ceilDiv(type.getBytes(), kPayloadBytes);
  Value payload = allocate(words * kPayloadBytes,
                           std::max(kPayloadBytes, type.getAlignment()));
  // The words are fetched together, since each trip to them takes long.
  auto spin = scf::WhileOp::create(*this, TypeRange(), ValueRange());
  createBlock(&spin.getBefore());
  Value marks = constant(getI64Type(), kMark);
  for (int64_t i = 0; i < words; ++i) {
    Value word = loadAtomic(advance(slot, i * kWordBytes), kWordBytes);
    store(arith::TruncIOp::create(*this, getI32Type(), word),
          advance(payload, i * kPayloadBytes), kPayloadBytes);
    marks = both(word, marks);
  }
  scf::ConditionOp::create(*this, equal(marks, constant(getI64Type(), 0)),
                           ValueRange());
  createBlock(&spin.getAfter());
  pause();
  scf::YieldOp::create(*this);
  setInsertionPointAfter(spin);
  copy(payload, value, type);
}

void KernelBuilder::update(UpdateOp op, Value value, Value target) {
  using LLVM::AtomicBinOp;
  using Predicate = arith::CmpIPredicate;
  int64_t bytes = op.getValue().getType().getBytes();
  Value operand = load(getIntegerType(8 * bytes), value, bytes);
  auto apply = [&](AtomicBinOp operation) {
    LLVM::AtomicRMWOp::create(*this, operation, target, operand,
                              LLVM::AtomicOrdering::monotonic)
        .setSyncscopeAttr(getSyncScope());
  };
  auto applyIf = [&](Predicate wins, AtomicBinOp operation) {
    if (op.getSparse())
      return apply(operation);
    Value present = loadAtomic(target, bytes);
    emitIf(arith::CmpIOp::create(*this, wins, operand, present),
           [&] { apply(operation); });
  };
  switch (op.getKind()) {
  case Update::Add:
    return apply(AtomicBinOp::add);
  case Update::And:
    return apply(AtomicBinOp::_and);
  case Update::Or:
    return apply(AtomicBinOp::_or);
  case Update::Xor:
    return apply(AtomicBinOp::_xor);
  case Update::Min:
    return applyIf(Predicate::slt, AtomicBinOp::min);
  case Update::Max:
    return applyIf(Predicate::sgt, AtomicBinOp::max);
  case Update::UMin:
    return applyIf(Predicate::ult, AtomicBinOp::umin);
  case Update::UMax:
    return applyIf(Predicate::ugt, AtomicBinOp::umax);
  }
}
