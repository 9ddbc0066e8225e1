//===- UnrollLoops.cpp - Several iterations of a loop in one round --------===//
//
// If a loop's body reads what it feeds back only through windows, a tile's
// result after a few iterations depends on the tile and a halo around it.
// Unrolling puts those iterations side by side, so that `plan-tile` can run
// them in one launch: temporal blocking. With 11 iterations, three at once:
//
//   x = loop 11 times: f(x)         x = f(f(x))
//                                   x = loop 2 times: f(f(f(x)))
//                                   x = f(f(f(x)))
//
// The first and the last stand outside the loop. So one reads the inputs where
// they are, and the other writes the results where they are needed.
//
//===----------------------------------------------------------------------===//

#include "Tiling.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Machine.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_UNROLLLOOPS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

namespace {
/// The body of a loop that is a stencil.
struct Stencil {
  static std::optional<Stencil> match(LoopOp loop);
  bool addMap(MapOp map);
  SmallVector<Value> unroll(OpBuilder &b, ValueRange carried,
                            int64_t iterations);

  LoopOp loop;
  /// The stages that are the same in each iteration, and the others, in order.
  SmallVector<Operation *> fixed = {};
  SmallVector<MapOp> maps = {};
  /// The signals that change from one iteration to the next, and the results
  /// among them.
  llvm::SetVector<Value> fields = {};
  SmallVector<Value> results = {};
  /// The ticks and the lanes of the windows, and the halo of one iteration.
  Shape shape = {};
  Halo halo = {};
  SmallVector<bool> wraps = {};
};
} // namespace

static Value lookThroughCopy(Value signal) {
  auto copy = signal.getDefiningOp<ExtractOp>();
  return copy && copy.isCopy() ? copy.getInput() : signal;
}

/// Whether each lane's window lies at a fixed distance from its own piece.
static bool slides(AccessAttr access, ShapeRef lanes) {
  AffineMap map = access.getMap();
  Indices origin(map.getNumDims()), next(map.getNumDims(), 1),
      step(map.getNumSymbols());
  return access.getShape() == lanes &&
         llvm::all_of(map.getResults(), [&](AffineExpr expr) {
           return Index(expr, next, step) - Index(expr, origin, step) == 1;
         });
}

bool Stencil::addMap(MapOp map) {
  Halo reach;
  for (auto [number, input] : llvm::enumerate(map.getInputs())) {
    AccessAttr access = map.getAccess(number);
    if (!fields.contains(input) || access.keepsToLane())
      continue;
    Shape axes = {kTicks};
    llvm::copy_if(map.getShape(), std::back_inserter(axes),
                  [](Extent extent) { return extent != 1; });
    if (!access.getBorder() || !slides(access, map.getShape()) ||
        (!shape.empty() && shape != axes))
      return false;
    shape = axes;
    wraps.push_back(access.getBorder() == Border::Wrap);
    Indices origin(access.getMap().getNumDims()),
        first(access.getWindow().size()), last;
    for (int64_t extent : access.getWindow())
      last.emplace_back(extent - 1);
    reach.resize(axes.size());
    Interval *next = reach.begin() + 1;
    for (auto [expr, extent] : llvm::zip_equal(
             access.getMap().getResults().drop_front(), map.getShape())) {
      int64_t radius =
          std::max<int64_t>(-Index(expr, origin, first).getConstant(),
                            Index(expr, origin, last).getConstant());
      if (extent != 1) {
        *next = next->join({-radius, radius});
        ++next;
      }
    }
  }
  halo.resize(shape.size());
  for (auto [all, own] : llvm::zip(halo, reach))
    all.add(own);
  maps.push_back(map);
  fields.insert_range(map.getResults());
  return !map.getSplit() && Tuning(map).empty() && !hasEffects(map);
}

std::optional<Stencil> Stencil::match(LoopOp loop) {
  if (loop.getStops() || !loop.getCount().isConstant() ||
      !loop.getRound().use_empty() || llvm::is_contained(loop.getFeeds(), -1) ||
      hasEffects(loop))
    return std::nullopt;
  Stencil stencil{loop};
  stencil.fields.insert_range(loop.getCarried());
  auto isField = [&](Value signal) { return stencil.fields.contains(signal); };
  Operation *yield = loop.getBody()->getTerminator();
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (llvm::is_contained(op.getUsers(), yield))
      continue;
    if (isa<LoopOp>(op))
      return std::nullopt;
    if (llvm::none_of(op.getOperands(), isField))
      stencil.fixed.push_back(&op);
    else if (auto map = dyn_cast<MapOp>(op); !map || !stencil.addMap(map))
      return std::nullopt;
  }
  for (Value yielded : yield->getOperands()) {
    stencil.results.push_back(lookThroughCopy(yielded));
    if (!isField(stencil.results.back()))
      return std::nullopt;
  }
  if (stencil.shape.empty() || !llvm::all_equal(stencil.wraps))
    return std::nullopt;
  Extent lanes = llvm::product_of(ArrayRef(stencil.shape).drop_front());
  if (llvm::any_of(stencil.maps,
                   [&](MapOp map) { return map.getNumLanes() != lanes; }) ||
      llvm::any_of(stencil.fields, [&](Value field) {
        return getSize(field) == 0 || !getSize(field).isMultipleOf(lanes) ||
               !(getSize(field) / lanes).isConstant();
      }))
    return std::nullopt;
  return stencil;
}

/// Builds some iterations on `carried`, and returns what they carry on.
SmallVector<Value> Stencil::unroll(OpBuilder &b, ValueRange carried,
                                   int64_t iterations) {
  SmallVector<Value> current(carried);
  while (iterations-- > 0) {
    IRMapping mapping;
    mapping.map(loop.getCarried(), current);
    for (MapOp map : maps)
      b.clone(*map, mapping);
    for (auto [result, fed] : llvm::zip_equal(results, loop.getFeeds())) {
      current[fed] = mapping.lookup(result);
      if (result.getDefiningOp())
        current[fed].getDefiningOp<MapOp>().setEndsIteration(true);
    }
  }
  return current;
}

namespace {
struct UnrollLoops : plan::impl::UnrollLoopsBase<UnrollLoops> {
  using Base::Base;

  void runOnOperation() override {
    CostModel costs(getOperation());
    getOperation().walk([&](LoopOp loop) {
      std::optional<Stencil> stencil = Stencil::match(loop);
      if (int64_t iterations = stencil ? chooseIterations(*stencil, costs) : 0;
          iterations > 0) {
        unroll(*stencil, iterations);
        ++numUnrolled;
      }
    });
  }

  int64_t chooseIterations(Stencil &stencil, const CostModel &costs);
  static void unroll(Stencil &stencil, int64_t iterations);
};
} // namespace

/// Weighs the trips through memory that more iterations save against their
/// halos. Returns 0 if the loop is best left as it is.
int64_t UnrollLoops::chooseIterations(Stencil &stencil,
                                      const CostModel &costs) {
  Extent lanes = stencil.maps.front().getNumLanes();
  auto getPiece = [&](Value field) {
    return RefType::get(getSize(field) / lanes,
                        getSignalType(field).getElementType());
  };
  double memory = 0, work = 0;
  for (Value result : stencil.results)
    memory += double(2 * byteWork * getPiece(result).getBytes());
  for (MapOp map : stencil.maps)
    work += costs.getCalls(map.getRegion()).work + kPassWork;

  double least = maxTimeRatio * std::max(memory, work);
  // Even without blocking, the iterations outside the loop save it two copies.
  // That shows if it is short, and if its fields do not fit a cache.
  constexpr int64_t kMaxShortCount = 32;
  bool copiesShow = stencil.loop.getCount() <= kMaxShortCount &&
                    work <= memory && lanes.getUsual() >= forsydeCpu.cacheBytes;
  int64_t best = maxIterations > 1 && copiesShow ? 1 : 0;
  Halo halo(stencil.halo.size());
  for (int64_t iterations = 2;
       iterations <= std::min<int64_t>(maxIterations, stencil.loop.getCount());
       ++iterations) {
    for (auto [all, one] : llvm::zip_equal(halo, stencil.halo))
      all.add(one);
    std::optional<Tile> tile = chooseStencilTile(
        stencil.shape, halo, llvm::map_to_vector(stencil.fields, getPiece),
        isOnDevice(stencil.maps.front()));
    if (!tile)
      break;
    double time = ((memory / double(iterations)) + work) *
                  tile->grow(halo, stencil.shape).getNumItems() /
                  tile->getNumItems();
    if (time < least)
      std::tie(least, best) = {time, iterations};
  }
  return best;
}

void UnrollLoops::unroll(Stencil &stencil, int64_t iterations) {
  LoopOp loop = stencil.loop;
  for (Operation *op : stencil.fixed)
    op->moveBefore(loop);
  auto copyAll = [&](OpBuilder &b, ArrayRef<Value> signals) {
    return llvm::map_to_vector(signals, [&](Value signal) -> Value {
      auto copy = ExtractOp::create(b, loop.getLoc(), loop.getId(), signal);
      inheritPlacement(copy, loop);
      return copy;
    });
  };
  OpBuilder b(loop);
  int64_t later = (loop.getCount() - 1) / iterations;
  // The copies into the old loop's buffers are left without a reader.
  auto current = llvm::map_to_vector(loop.getInits(), lookThroughCopy);
  current = stencil.unroll(b, current, loop.getCount() - (later * iterations));
  if (later > 1) {
    auto middle =
        LoopOp::create(b, loop.getLoc(), ValueRange(current).getTypes(),
                       loop.getId(), later - 1, copyAll(b, current),
                       llvm::to_vector(llvm::seq(int64_t(current.size()))));
    inheritPlacement(middle, loop);
    OpBuilder inside(loop.getContext());
    inside.createBlock(
        &middle.getRegion(), {}, loop.getBody()->getArgumentTypes(),
        SmallVector<Location>(1 + current.size(), loop.getLoc()));
    SmallVector<Value> yielded;
    for (Value next : stencil.unroll(inside, middle.getCarried(), iterations)) {
      bool passesOn = llvm::is_contained(middle.getCarried(), next) &&
                      !llvm::is_contained(yielded, next);
      yielded.push_back(passesOn ? next : copyAll(inside, next).front());
    }
    plan::YieldOp::create(inside, loop.getLoc(), yielded);
    current.assign(middle->result_begin(), middle->result_end());
  }
  if (later > 0)
    current = stencil.unroll(b, current, iterations);
  for (auto [result, fed] : llvm::zip_equal(loop.getResults(), loop.getFeeds()))
    result.replaceAllUsesWith(current[fed]);
  loop.erase();
}
