//===- Stages.cpp - What passes ask of stages, and note on them -----------===//

#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "llvm/ADT/TypeSwitch.h"
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

int64_t plan::getWorkgroup(Operation *stage) {
  return TypeSwitch<Operation *, int64_t>(stage)
      .Case<plan::ReduceOp, ScanOp, plan::ScatterOp, SortOp>(
          [](auto fold) { return fold.getWorkgroup(); })
      .Default(int64_t{0});
}

bool plan::hasEffects(Operation *op) {
  return getPurity(op) == Purity::Effects;
}

bool plan::isOnDevice(Operation *stage) {
  return stage->getParentOfType<ProgramOp>().getTarget() == Target::GPU &&
         !stage->hasAttr(kHostAttrName);
}

Operation *plan::getOnlyCall(plan::MapOp map) {
  Block &body = map.getRegion().front();
  Operation &call = body.front();
  bool isAll = call.getNextNode() == body.getTerminator() &&
               llvm::equal(call.getResults(), body.back().getOperands());
  return isAll ? &call : nullptr;
}

bool plan::hasNest(Operation *stage) {
  auto map = dyn_cast_if_present<plan::MapOp>(stage);
  return map && llvm::any_of(map.getOps(), [](Operation &op) {
           return op.hasAttr(kNestAttrName);
         });
}

bool plan::isInvariant(Value signal) {
  // The bound keeps a long chain of maps from taking quadratic time.
  constexpr size_t kMaxSignals = 64;
  SetVector<Value> signals;
  signals.insert(signal);
  for (size_t next = 0; next < signals.size(); ++next) {
    Operation *producer = signals[next].getDefiningOp();
    if (auto source = dyn_cast_if_present<SourceOp>(producer)) {
      if (SymbolTable::lookupNearestSymbolFrom<BufferOp>(source,
                                                         source.getBufferAttr())
              .isPerTick())
        return false;
      continue;
    }
    if (!isa_and_present<ConcatOp, CoordinatesOp, ExtractOp, plan::MapOp,
                         SplatOp>(producer) ||
        hasEffects(producer) || next == kMaxSignals)
      return false;
    signals.insert_range(producer->getOperands());
  }
  return true;
}

bool plan::isDynamic(Operation *op) {
  auto check = [](Operation *inner) -> WalkResult {
    auto isFixed = [](Type type) {
      auto signal = dyn_cast<SignalType>(type);
      return !signal || signal.getSize().isConstant();
    };
    return success(llvm::all_of(inner->getOperandTypes(), isFixed) &&
                   llvm::all_of(inner->getResultTypes(), isFixed));
  };
  return !getDynamicSizes(op).empty() && op->walk(check).wasInterrupted();
}

bool plan::isSplit(Operation *stage) {
  auto map = dyn_cast<plan::MapOp>(stage);
  return map && map.getSplit();
}

bool plan::isFusible(Operation *stage) {
  // A dynamic row may be too long for its readers to repeat.
  if (auto fold = dyn_cast<plan::ReduceOp>(stage);
      fold && !fold.getRun().isConstant())
    return false;
  return isa<Stage>(stage) &&
         !isa<ScanOp, plan::ScatterOp, SortOp, GuardOp>(stage) &&
         getWorkgroup(stage) == 0 && !isSplit(stage) && !hasEffects(stage);
}

bool plan::fitsThread(Value result) {
  Extent lanes = result.getDefiningOp<Stage>().getNumLanes();
  return isSmallPiece(getBytes(result, getSize(result) / lanes));
}

int64_t plan::getGrain(Value signal) {
  // A delay line in a cycle may lead back to the signal itself.
  constexpr int kMaxWires = 64;
  int64_t grain = 0;
  for (int count = 0; count < kMaxWires && getSize(signal) != 0; ++count) {
    auto stage = lookThroughCycle(signal).getDefiningOp<Stage>();
    if (!stage || !isFusible(stage))
      break;
    if (!isa<ExtractOp, DelayLineOp>(stage)) {
      grain =
          std::gcd(grain, (getSize(signal) / stage.getNumLanes()).getDivisor());
      return getBytes(signal, grain) <= kMaxPieceBytes ? grain : 1;
    }
    if (auto extract = dyn_cast<ExtractOp>(*stage))
      grain = std::gcd(std::gcd(grain, extract.getOffset()),
                       getSize(signal).getDivisor());
    signal = stage->getOperand(0);
  }
  return 1;
}

//===----------------------------------------------------------------------===//
// Where signals are stored
//===----------------------------------------------------------------------===//

static Operation *getYield(Operation *op) {
  return op->getRegion(0).front().getTerminator();
}

Value plan::lookThroughCycle(Value signal) {
  auto cycle = signal.getDefiningOp<CycleOp>();
  return cycle ? getYield(cycle)->getOperand(
                     cast<OpResult>(signal).getResultNumber())
               : signal;
}

bool plan::isFedBack(Value signal) {
  Block *block = signal.getParentBlock();
  return isa<CycleOp>(block->getParentOp()) &&
         llvm::any_of(signal.getUsers(), [&](Operation *user) {
           return isa<DelayLineOp>(user) && user->getBlock() == block;
         });
}

Value plan::getTiedResult(OpOperand &operand) {
  Operation *op = operand.getOwner();
  // These are the slots for look-back, and the base that tiles update.
  bool isTied =
      isa<ScanOp>(op)
          ? operand.getOperandNumber() == 1 && op->getNumResults() == 2
          : operand.getOperandNumber() == 2 && op->getNumResults() == 1 &&
                getWorkgroup(op) != 0;
  return isTied ? op->getResults().back() : Value();
}

OpOperand *plan::getDestination(Value signal) {
  for (OpOperand &use : signal.getUses()) {
    Operation *user = use.getOwner();
    Operation *left = isa<plan::YieldOp>(user) ? user->getParentOp() : nullptr;
    if (isa_and_present<CycleOp>(left))
      if (OpOperand *outer =
              getDestination(left->getResult(use.getOperandNumber())))
        return outer;
    if (isa<SinkOp, LoopOp>(user) || isa_and_present<LoopOp>(left) ||
        getTiedResult(use) ||
        (isa<ConcatOp>(user) && user->hasAttr(kStoredAttrName)))
      return &use;
  }
  return nullptr;
}

/// The position of a stage's result among those that it stores.
static std::optional<size_t> findStored(OpResult result) {
  auto attribute =
      result.getOwner()->getAttrOfType<DenseI64ArrayAttr>(kStoredAttrName);
  ArrayRef<int64_t> stored = attribute ? attribute : ArrayRef<int64_t>();
  const int64_t *found = llvm::find(stored, result.getResultNumber());
  return found == stored.end() ? std::nullopt
                               : std::optional(found - stored.begin());
}

bool plan::isStored(Value signal) {
  signal = lookThroughCycle(signal);
  if (isa<BlockArgument>(signal))
    return isa<LoopOp>(signal.getParentBlock()->getParentOp());
  return !signal.getDefiningOp<Stage>() || findStored(cast<OpResult>(signal));
}

HomeAttr plan::getHome(Value signal) {
  signal = lookThroughCycle(signal);
  if (!isStored(signal))
    return {};
  auto get = [](Operation *op, size_t position) {
    auto homes = op->getAttrOfType<ArrayAttr>(kHomesAttrName);
    return homes ? cast<HomeAttr>(homes[position]) : HomeAttr();
  };
  if (auto argument = dyn_cast<BlockArgument>(signal))
    return get(argument.getOwner()->getParentOp(), argument.getArgNumber());
  auto result = cast<OpResult>(signal);
  if (auto source = dyn_cast<SourceOp>(result.getOwner()))
    return HomeAttr::get(signal.getContext(), source.getBufferAttr(), 0);
  auto loop = dyn_cast<LoopOp>(result.getOwner());
  if (!loop)
    return get(result.getOwner(), *findStored(result));
  // The last swap leaves a result where the next round would have read it.
  unsigned number = result.getResultNumber();
  if (loop.getFeeds()[number] >= 0)
    return getHome(loop.getCarried()[loop.getFeeds()[number]]);
  return get(loop, loop.getBody()->getNumArguments() + number);
}

//===----------------------------------------------------------------------===//
// Loops and overrides
//===----------------------------------------------------------------------===//

Value plan::getEnclosingGuard(Operation *op) {
  while ((op = op->getParentOfType<LoopOp>()))
    if (auto loop = cast<LoopOp>(op); loop.getStops())
      return loop.getCarried().back();
  return {};
}

bool plan::isPlacedOn(Operation *op, StringRef target) {
  auto placement = op->getAttrOfType<StringAttr>(kPlacementAttrName);
  return placement && placement == target;
}

void plan::inheritPlacement(Operation *op, Operation *like) {
  for (StringRef name :
       {kPlacementAttrName, kBlockAttrName, kMemoryAttrName, kHostAttrName})
    if (Attribute value = like->getDiscardableAttr(name))
      op->setDiscardableAttr(name, value);
}
