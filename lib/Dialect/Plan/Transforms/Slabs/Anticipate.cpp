//===- Anticipate.cpp - The stages that a slab will keep ------------------===//
//
// A store costs next to nothing if its kernel and its readers end up in one
// slab. Three cases around a fold are sure enough of that:
//
//   e = exp(x); s = sum(e); y = e / s     `e` is stored if its rows fit a slab,
//                                         so that it is computed once.
//   s = sum(x); y = x / s                 `s` is stored even if rows are short,
//                                         so that not every lane repeats it.
//   v = f(u); d = |u - v|; m = max(d)     If `v` is an output, it is stored and
//                                         so is `d`. They then share a loop,
//                                         and the fold's tiles are the rows.
//
//===----------------------------------------------------------------------===//

#include "Anticipate.h"
#include "../Folds.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Runtime/Machine.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Less work is repeated sooner than it passes through a slab's memory.
constexpr double kMinWork = 16;
/// Each lane of a shorter row may as well fold the row for itself.
constexpr int64_t kMinLength = 5;
/// How many maps away from a fold these rules look.
constexpr unsigned kMaxDistance = 4;

static bool mayJoin(Operation *stage, Operation *other) {
  return stage->getBlock() == other->getBlock() && Tuning(stage).empty() &&
         !isSplit(stage) && !hasEffects(stage) &&
         isOnDevice(stage) == isOnDevice(other);
}

/// Whether each lane of a map reads just its own lane of a producer.
static bool readsOwnLane(OpOperand &use) {
  auto map = dyn_cast<MapOp>(use.getOwner());
  auto producer = use.get().getDefiningOp<MapOp>();
  if (!map || !producer || !mayJoin(map, producer) ||
      map.getNumLanes() != producer.getNumLanes())
    return false;
  auto access = cast<AccessAttr>(map.getAccesses()[use.getOperandNumber()]);
  return access.keepsToLane() && access.getNumPoints() == 1;
}

/// Whether the map's results reach a suitable fold, lane by lane.
static bool feeds(Operation *map, function_ref<bool(plan::ReduceOp)> suits,
                  unsigned distance) {
  return llvm::any_of(map->getUses(), [&](OpOperand &use) {
    if (auto fold = dyn_cast<plan::ReduceOp>(use.getOwner()))
      return mayJoin(fold, map) && suits(fold);
    return distance > 0 && readsOwnLane(use) &&
           feeds(use.getOwner(), suits, distance - 1);
  });
}

/// Whether the fold has tiles whose threads share each row.
static bool hasTrees(plan::ReduceOp fold) {
  return getWorkgroup(fold) != 0 && fold.getLeaf() != fold.getLength();
}

/// Whether a row, with those beside it, fits a slab next to the fold's own
/// memory, and has work for many threads.
static bool hasShortRows(plan::ReduceOp fold) {
  int64_t room =
      isOnDevice(fold) ? forsydeGpu.sharedBytes : forsydeCpu.cacheBytes;
  int64_t bytes =
      getBytes(fold.getInput(), fold.getLength() * fold.getInner()).getUsual();
  return (hasTrees(fold) || fold.getRun().getUsual() <= kRun) &&
         3 * bytes <= 2 * room;
}

/// Whether the fold has tiles that all start equally far apart.
static bool hasEvenTiles(plan::ReduceOp fold) {
  return hasTrees(fold) && fold.getInner() == 1 &&
         getSize(fold.getInput()).isConstant() &&
         (fold.getLength() % fold.getRun() == 0 ||
          fold.getLength() == getSize(fold.getInput()) || hasShortRows(fold));
}

static bool goesToMemory(Value signal) {
  return getDestination(signal) || isFedBack(signal) ||
         llvm::any_of(signal.getUsers(), [](Operation *user) {
           auto copy = dyn_cast<ExtractOp>(user);
           return copy && copy.isCopy() && getDestination(copy);
         });
}

/// Whether the map, or one from whose lanes it follows, has to be stored.
static bool followsStore(Operation *map, unsigned distance) {
  return llvm::any_of(map->getResults(), goesToMemory) ||
         (distance > 0 &&
          llvm::any_of(map->getOpOperands(), [&](OpOperand &use) {
            return readsOwnLane(use) &&
                   followsStore(use.get().getDefiningOp(), distance - 1);
          }));
}

/// Whether a stage is a fold of short rows that has an element for each lane of
/// `reader`, or follows from the totals of one.
static bool followsTotals(Stage stage, MapOp reader, unsigned distance) {
  if (!stage || !mayJoin(stage, reader))
    return false;
  if (auto fold = dyn_cast<plan::ReduceOp>(*stage))
    return getSize(fold.getInput()) == reader.getNumLanes() &&
           fold.getLength().getUsual() >= kMinLength && hasShortRows(fold);
  return isa<MapOp>(stage) && distance > 0 &&
         llvm::any_of(stage->getOperands(), [&](Value input) {
           auto producer = input.getDefiningOp<Stage>();
           return producer && producer.getNumLanes() == stage.getNumLanes() &&
                  followsTotals(producer, reader, distance - 1);
         });
}

bool plan::isForSlab(Stage stage, const CostModel &costs) {

  if (llvm::any_of(stage->getUsers(), [&](Operation *user) {
        auto reader = dyn_cast<MapOp>(user);
        return reader &&
               reader.getNumLanes().getUsual() >
                   stage.getNumLanes().getUsual() &&
               mayJoin(reader, stage) &&
               followsTotals(stage, reader, kMaxDistance);
      }))
    return true;
  if (!isa<MapOp>(stage) || !mayJoin(stage, stage))
    return false;
  if ((followsStore(stage, 0) && feeds(stage, hasEvenTiles, kMaxDistance)) ||
      (feeds(stage, hasEvenTiles, 0) && followsStore(stage, kMaxDistance)))
    return true;
  return !llvm::all_equal(stage->getUsers()) &&
         llvm::any_of(stage->getUses(), readsOwnLane) &&
         costs.get(stage).work >= kMinWork &&
         feeds(stage, hasShortRows, kMaxDistance);
}
