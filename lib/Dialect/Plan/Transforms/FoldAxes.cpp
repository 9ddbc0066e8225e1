//===- FoldAxes.cpp - Folds along the other axes of a token ---------------===//
//
// A model folds columns by transposing first. Here the maps before such a fold
// are given the axes of what they read, and the fold follows its own axis:
//
//   t[j, i] = f(x[i, j])                 t[i, j] = f(x[i, j])
//   y[j, :] = scan(t[j, :])              s[:, j] = scan(t[:, j])
//                                        y[j, i] = s[i, j]
//
// The last map only rearranges. So a reader that transposes back fuses with it,
// and reads `s` as it lies. Each row keeps its elements and its grouping.
//
//===----------------------------------------------------------------------===//

#include "Folds.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// A map that others read too is repeated only if it is this cheap.
constexpr double kMaxRepeatedWork = 64;
constexpr size_t kMaxMaps = 32;

/// The axes of a map's lanes, from the slowest in memory to the fastest.
using Order = SmallVector<int64_t>;

/// The order of an input that has a piece for each lane; empty for any other.
static Order getOrder(AccessAttr access) {
  AffineMap map = access.getMap();
  Order order;
  for (AffineExpr result : map.getResults().drop_front()) {
    auto dependsOn = [&](int64_t axis) {
      return result.isFunctionOfDim(1 + axis);
    };
    llvm::append_range(
        order, llvm::make_filter_range(llvm::seq<int64_t>(map.getNumDims() - 1),
                                       dependsOn));
  }
  return order.size() + 1 == map.getNumDims() && isPermutationVector(order)
             ? order
             : Order();
}

/// The access for lanes whose axes are those of the old ones in `order`.
static AccessAttr permute(AccessAttr access, ArrayRef<int64_t> order) {
  MLIRContext *context = access.getContext();
  SmallVector<AffineExpr> dimensions = {getAffineDimExpr(0, context)};
  for (int64_t axis : invertPermutationVector(order))
    dimensions.push_back(getAffineDimExpr(1 + axis, context));
  AffineMap map = access.getMap();
  return AccessAttr::get(context,
                         map.replaceDimsAndSymbols(dimensions, {},
                                                   map.getNumDims(),
                                                   map.getNumSymbols()),
                         access.getShape(), access.getWindow(),
                         access.getBorder(), access.getFill());
}

namespace {
/// The maps that lead to a fold lane by lane.
class Chain {
public:
  Chain(Stage fold, const CostModel &costs) : fold(fold), costs(costs) {}

  /// Finds the order in which all the large inputs lie, if there is one.
  Order collect(plan::MapOp last);
  /// Copies the maps with their axes in `order`, and returns the fold's input.
  Value reorder(ArrayRef<int64_t> order);
  void eraseUnused();

private:
  bool canJoin(plan::MapOp map, ShapeRef shape);

  Stage fold;
  const CostModel &costs;
  llvm::SetVector<Operation *> maps;
};
} // namespace

static bool isOwn(plan::MapOp map, size_t input) {
  return map.getAccess(input) ==
         AccessAttr::getOwn(map.getContext(), map.getShape());
}

bool Chain::canJoin(plan::MapOp map, ShapeRef shape) {
  return map && map->getBlock() == fold->getBlock() &&
         map.getShape() == shape && isFusible(map) && maps.size() < kMaxMaps &&
         (map->hasOneUse() ||
          costs.getCalls(map.getRegion()).work <= kMaxRepeatedWork);
}

Order Chain::collect(plan::MapOp last) {
  if (!canJoin(last, last.getShape()))
    return {};
  maps.insert(last);
  Order common;
  for (size_t next = 0; next < maps.size(); ++next) {
    auto map = cast<plan::MapOp>(maps[next]);
    for (auto [number, input] : llvm::enumerate(map.getInputs())) {
      auto producer = input.getDefiningOp<plan::MapOp>();
      if (isOwn(map, number) && canJoin(producer, map.getShape())) {
        maps.insert(producer);
        continue;
      }
      // What takes no memory is as good in any order.
      Order order = getOrder(map.getAccess(number));
      if (order.empty() ||
          isa_and_present<SplatOp, CoordinatesOp>(input.getDefiningOp()))
        continue;
      if (!common.empty() && common != order)
        return {};
      common = order;
    }
  }
  return common;
}

Value Chain::reorder(ArrayRef<int64_t> order) {
  SmallVector<Operation *> sorted = maps.takeVector();
  llvm::sort(sorted, [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  });
  maps.insert_range(sorted);
  OpBuilder b(fold);
  IRMapping copies;
  for (Operation *op : sorted) {
    auto map = cast<plan::MapOp>(op);
    auto copy = cast<plan::MapOp>(b.clone(*op));
    copy.setShape(applyPermutation(map.getShape(), order));
    SmallVector<Attribute> accesses;
    for (auto [number, input] : llvm::enumerate(map.getInputs())) {
      if (isOwn(map, number) && copies.contains(input)) {
        copy.setOperand(number, copies.lookup(input));
        accesses.push_back(AccessAttr::getOwn(b.getContext(), copy.getShape()));
      } else {
        accesses.push_back(permute(map.getAccess(number), order));
      }
    }
    copy.setAccessesAttr(b.getArrayAttr(accesses));
    copies.map(map.getResults(), copy.getResults());
  }
  return copies.lookup(fold->getOperand(0));
}

void Chain::eraseUnused() {
  for (Operation *map : llvm::reverse(maps))
    if (map->use_empty())
      map->erase();
}

/// Whether the map's one function only hands on a scalar, as the function of a
/// model's plain transposition does.
static bool onlyRearranges(plan::MapOp map) {
  Block &body = map.getRegion().front();
  auto call = cast_if_present<forsyde::CallOp>(getOnlyCall(map));
  if (!call || body.getNumArguments() != 1 ||
      !llvm::equal(call.getArguments(), body.getArguments()) ||
      !llvm::equal(map.getResultTypes(), map.getOperandTypes()))
    return false;
  auto function = SymbolTable::lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(
      map, call.getCalleeAttr());
  if (!function || function.isExternal() ||
      !llvm::hasNItems(function.front(), 3))
    return false;
  auto load = dyn_cast<LLVM::LoadOp>(function.front().front());
  auto store = dyn_cast<LLVM::StoreOp>(*std::next(function.front().begin()));
  return load && store && store.getValue() == load &&
         isa<LLVM::ReturnOp>(function.front().back()) &&
         load.getAddr() == function.getArgument(0) &&
         store.getAddr() == function.getArgument(1) &&
         load.getType().isIntOrFloat() &&
         load.getType().getIntOrFloatBitWidth() ==
             8 * getBytes(map.getResult(0), 1) &&
         map.getNumLanes() == getSize(map.getResult(0));
}

/// Gives the readers of a fold its result as an array of `shape` again, now
/// that the axes of that lie in `order`.
static void restoreOrder(Stage fold, ShapeRef shape, ArrayRef<int64_t> order) {
  Value result = fold->getResult(0);
  SmallVector<plan::MapOp> undoing;
  for (Operation *user : result.getUsers())
    if (auto map = dyn_cast<plan::MapOp>(user);
        map && map->getBlock() == fold->getBlock() && isFusible(map) &&
        onlyRearranges(map) && map.getAccess(0).getShape() == shape &&
        map.getShape().size() == shape.size() &&
        permute(map.getAccess(0), invertPermutationVector(order))
            .getMap()
            .isIdentity())
      undoing.push_back(map);

  ImplicitLocOpBuilder b(fold.getLoc(), fold.getContext());
  b.setInsertionPointAfter(fold);
  AccessAttr access = permute(
      AccessAttr::getOwn(b.getContext(), applyPermutation(shape, order)),
      invertPermutationVector(order));
  auto map = plan::MapOp::create(b, result.getType(), fold.getId(), shape,
                                 result, b.getArrayAttr(access));
  inheritPlacement(map, fold);
  result.replaceAllUsesExcept(map.getResult(0), map);
  Block *body = b.createBlock(
      &map.getRegion(), {}, getSignalType(result).getElementType(), b.getLoc());
  forsyde::YieldOp::create(b, body->getArguments());

  // A plain transposition back would only copy the result.
  for (plan::MapOp reader : undoing) {
    reader.getResult(0).replaceAllUsesWith(result);
    reader.erase();
  }
  if (map->use_empty())
    map.erase();
}

template <typename Op>
static void absorb(Op fold, const CostModel &costs) {
  auto last = fold.getInput().template getDefiningOp<plan::MapOp>();
  if (!last || fold.getInner() != 1 || fold.getLength() == 1 ||
      last.getNumLanes() != getSize(fold.getInput()) ||
      last.getShape().back() != fold.getLength())
    return;
  Chain chain(fold, costs);
  Order order = chain.collect(last);
  if (order.empty())
    return;
  Shape shape(last.getShape());
  auto axis = int64_t(shape.size()) - 1;
  size_t position = llvm::find(order, axis) - order.begin();
  Extent inner = llvm::product_of(
      llvm::drop_begin(applyPermutation(shape, order), position + 1));
  if (inner == 1)
    return;

  fold.getInputMutable().assign(chain.reorder(order));
  fold.setInner(inner);
  chain.eraseUnused();
  if (isa<plan::ReduceOp>(*fold)) {
    shape.pop_back();
    llvm::erase(order, axis);
  }
  if (!llvm::is_sorted(order))
    restoreOrder(fold, shape, order);
}

void plan::absorbTransposition(Stage fold, const CostModel &costs) {
  if (auto op = dyn_cast<plan::ReduceOp>(*fold))
    return absorb(op, costs);
  absorb(cast<ScanOp>(*fold), costs);
}
