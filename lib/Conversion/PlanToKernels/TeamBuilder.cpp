//===- TeamBuilder.cpp - Items that are whole tiles -----------------------===//
//
// KernelBuilder lowers the ops of PlanTeamOps.td for a team of one, which is
// what a CPU has. TeamBuilder deals the points out to a block of GPU threads.
//
//===----------------------------------------------------------------------===//

#include "TeamBuilder.h"

#include "KernelBuilder.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

constexpr unsigned kSharedAddressSpace = 3;
/// A word of a slot has this many bytes of the value, and a mark above them.
constexpr int64_t kPayloadBytes = 4;
constexpr int64_t kWordBytes = 8;
constexpr int64_t kMark = int64_t(1) << (8 * kPayloadBytes);

//===----------------------------------------------------------------------===//
// Any target
//===----------------------------------------------------------------------===//

void KernelBuilder::emitTeamOp(Operation &op, Scope &scope) {
  auto get = [&](Value value) { return scope.values.lookup(value); };
  TypeSwitch<Operation *>(&op)
      .Case([&](SharedOp shared) {
        Value &memory = locals[shared];
        if (!memory)
          memory = allocateShared(shared.getType());
        scope.values.map(shared.getResult(), memory);
      })
      .Case([&](SpreadOp spread) { emitSpread(spread, scope); })
      .Case([&](EitherOp op) { emitOps(choose(op).front(), scope); })
      .Case([&](PublishOp op) {
        publish(get(op.getValue()), get(op.getSlot()), op.getValue().getType());
      })
      .Case([&](AwaitOp op) {
        await(get(op.getSlot()), get(op.getValue()), op.getValue().getType());
      })
      .Case([&](UpdateOp op) {
        update(op, get(op.getValue()), get(op.getTarget()));
      })
      .DefaultUnreachable("not an op of a kernel");
}

Value KernelBuilder::allocateShared(RefType type) {
  return allocate(type.getBytes(), type.getAlignment());
}

void KernelBuilder::emitPoint(SpreadOp op, Scope &scope, Value row,
                              Value column) {
  scope.values.map(op.getBody()->getArguments(), ValueRange{row, column});
  emitOps(*op.getBody(), scope);
}

void KernelBuilder::emitSpread(SpreadOp op, Scope &scope) {
  emitFor(constant(0), constant(op.getBox()[0]), 1, [&](Value row) {
    emitFor(constant(0), constant(op.getBox()[1]), 1,
            [&](Value column) { emitPoint(op, scope, row, column); });
  });
}

Value KernelBuilder::loadAtomic(Value pointer, int64_t bytes) {
  auto op =
      LLVM::LoadOp::create(*this, getIntegerType(8 * bytes), pointer, bytes);
  op.setOrdering(LLVM::AtomicOrdering::monotonic);
  op.setSyncscopeAttr(getSyncScope());
  return op;
}

void KernelBuilder::publish(Value value, Value slot, RefType type) {
  int64_t words = llvm::divideCeilSigned(type.getBytes(), kPayloadBytes);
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
  int64_t words = llvm::divideCeilSigned(type.getBytes(), kPayloadBytes);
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

/// The thread that is waited for may need this very core.
void KernelBuilder::pause() {
  constexpr StringLiteral kName = "sched_yield";
  auto module = kernel->getParentOfType<ModuleOp>();
  auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(kName);
  if (!function) {
    auto top = OpBuilder::atBlockBegin(module.getBody());
    function = LLVM::LLVMFuncOp::create(
        top, getLoc(), kName, LLVM::LLVMFunctionType::get(getI32Type(), {}));
  }
  LLVM::CallOp::create(*this, function, ValueRange());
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
    if (!looksFirst(op))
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

//===----------------------------------------------------------------------===//
// A block of threads
//===----------------------------------------------------------------------===//

namespace {
class TeamBuilder : public KernelBuilder {
public:
  TeamBuilder(KernelOp kernel, Block &entry)
      : KernelBuilder(kernel, entry, /*minRowLength=*/1),
        team(static_cast<int64_t>(kernel.getTeam())),
        thread(gpu::ThreadIdOp::create(*this, gpu::Dimension::x)) {}

  void build() {
    Item item = getItem(add(getItem(tickBegin, laneBegin).index,
                            gpu::BlockIdOp::create(*this, gpu::Dimension::x)));
    selectBlock(isMain(item), [&](Block &block) { emitItem(block, item); });
  }

private:
  Value allocateShared(RefType type) override;
  void emitSpread(SpreadOp op, Scope &scope) override;
  Region &choose(EitherOp op) override { return op.getTogether(); }
  StringAttr getSyncScope() override { return getStringAttr("device"); }
  void pause() override {}
  /// Unlike a CPU, a GPU does an atomic update as fast as a load, as long as
  /// threads seldom meet at one address.
  bool looksFirst(UpdateOp op) override { return !op.getSparse(); }

  void emitPatches(SpreadOp op, Scope &scope, bool unroll);
  void emitSteps(Value first, int64_t count, int64_t end, int64_t maxFirst,
                 function_ref<void(Value)> body, int64_t step = 0);

  int64_t team;
  Value thread;
  /// The block's variables. Only one of the kernel's regions runs, so the two
  /// use the same.
  DenseMap<std::pair<size_t, Type>, Value> variables;
  Block *lastBlock = nullptr;
  size_t numInUse = 0;
};
} // namespace

/// Each is a variable of its own, so that LLVM knows that they do not overlap.
Value TeamBuilder::allocateShared(RefType type) {
  if (std::exchange(lastBlock, getBlock()) != getBlock())
    numInUse = 0;
  Value &variable = variables[{numInUse++, type}];
  if (!variable) {
    auto function = cast<gpu::GPUFuncOp>(entry.getParentOp());
    OpBuilder top(function);
    auto global = LLVM::GlobalOp::create(
        top, getLoc(), LLVM::LLVMArrayType::get(getI8Type(), type.getBytes()),
        /*isConstant=*/false, LLVM::Linkage::Internal,
        ("_" + function.getName() + "_tile" + Twine(variables.size())).str(),
        Attribute(), std::max(kVectorBytes, type.getAlignment()),
        kSharedAddressSpace);
    InsertionGuard guard(*this);
    setInsertionPointAfterValue(thread);
    variable =
        LLVM::AddrSpaceCastOp::create(*this, getType<LLVM::LLVMPointerType>(),
                                      LLVM::AddressOfOp::create(*this, global));
  }
  return variable;
}

/// Calls `body` with `count` numbers from `first` on, as long as they are below
/// `end`. The tests nest, so each step can reuse the loads of those before it.
void TeamBuilder::emitSteps(Value first, int64_t count, int64_t end,
                            int64_t maxFirst, function_ref<void(Value)> body,
                            int64_t step) {
  if (step == count)
    return;
  Value index = add(first, step);
  auto emitRest = [&] {
    body(index);
    emitSteps(first, count, end, maxFirst, body, step + 1);
  };
  if (maxFirst + step < end)
    emitRest();
  else
    emitIf(less(index, constant(end)), emitRest);
}

/// Neighbouring threads take neighbouring patches, and a warp keeps to one row
/// of them.
void TeamBuilder::emitPatches(SpreadOp op, Scope &scope, bool unroll) {
  int64_t rows = op.getBox()[0], columns = op.getBox()[1];
  int64_t height = unroll ? op.getPatch()[0] : 1;
  int64_t width = unroll ? op.getPatch()[1] : 1;
  int64_t down = llvm::divideCeilSigned(rows, height);
  int64_t across = llvm::divideCeilSigned(columns, width);
  if (down > 1)
    across = llvm::divideCeilSigned(across, kWarpSize) * kWarpSize;
  auto emitPatch = [&](Value patch, int64_t lower = 0) {
    Value top =
        down > 1 ? mul(add(div(patch, across), lower), height) : constant(0);
    Value left = mul(down > 1 ? rem(patch, across) : patch, width);
    emitSteps(left, width, columns, (across - 1) * width, [&](Value column) {
      emitSteps(top, height, rows, (down - 1) * height,
                [&](Value row) { emitPoint(op, scope, row, column); });
    });
  };

  int64_t patches = down * across;
  if (!unroll && patches > team)
    return emitFor(thread, constant(patches), team, emitPatch);
  for (int64_t first = 0; first < patches; first += team) {
    // Whole rows stay apart, so that addresses differ by constants.
    auto emit = [&] { emitPatch(add(thread, first % across), first / across); };
    if (first + team <= patches)
      emit();
    else
      emitIf(less(thread, constant(patches - first)), emit);
  }
}

/// Where the alignment is known, LLVM joins neighbouring accesses into vectors.
void TeamBuilder::emitSpread(SpreadOp op, Scope &scope) {
  auto pointers = llvm::map_to_vector(
      op.getAligned(), [&](Value ref) { return scope.values.lookup(ref); });
  if (pointers.empty()) {
    emitPatches(op, scope, op.getUnroll());
  } else {
    Value none = constant(getI64Type(), 0), bits = none;
    for (Value pointer : pointers)
      bits = createOrFold<arith::OrIOp>(
          LLVM::PtrToIntOp::create(*this, getI64Type(), pointer), bits);
    emitIf(
        equal(both(bits, constant(getI64Type(), kVectorBytes - 1)), none),
        [&] {
          for (Value pointer : pointers)
            LLVM::AssumeOp::create(*this, constant(getI1Type(), 1),
                                   LLVM::AssumeAlignTag(), pointer,
                                   constant(getI64Type(), kVectorBytes));
          emitPatches(op, scope, op.getUnroll());
        },
        [&] { emitPatches(op, scope, /*unroll=*/false); });
  }
  gpu::BarrierOp::create(*this);
}

void forsyde::buildTeam(KernelOp kernel, Block &entry) {
  TeamBuilder(kernel, entry).build();
}
