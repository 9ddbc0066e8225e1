//===- Costs.cpp - What stages and kernels take ---------------------------===//

#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/Plan/IR/Index.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Runtime/Machine.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

constexpr double kReadCost = 2;
/// A read whose neighbours in the lanes lie far from it in memory.
constexpr double kStridedReadCost = 32;

CostModel::CostModel(ModuleOp module) {
  for (auto function : module.getOps<FunctionOpInterface>())
    if (auto summary = function->getAttrOfType<SummaryAttr>(SummaryAttr::kName))
      summaries[function.getNameAttr()] = summary;
}

/// A function without a summary, as in a test, counts as one operation.
SummaryAttr CostModel::getSummary(FlatSymbolRefAttr callee) const {
  if (SummaryAttr summary = summaries.lookup(callee.getAttr()))
    return summary;
  MLIRContext *context = callee.getContext();
  return SummaryAttr::get(context, /*work=*/1, /*code=*/1, /*open=*/false,
                          DenseI64ArrayAttr::get(context, {}), std::nullopt,
                          /*total=*/false);
}

//===----------------------------------------------------------------------===//
// Stages
//===----------------------------------------------------------------------===//

Cost CostModel::getCalls(Region &region) const {
  Cost total;
  for (auto call : region.getOps<forsyde::CallOp>()) {
    SummaryAttr summary = getSummary(call.getCalleeAttr());
    total.work += double(summary.getWork());
    total.code += double(summary.getCode());
  }
  return total;
}

int64_t CostModel::getBytes(Region &region) const {
  auto getTokenBytes = [](Value token) {
    return getSignalOfToken(token.getType()).getTokenBytes().getUsual();
  };
  int64_t bytes = 0;
  for (auto call : region.getOps<forsyde::CallOp>()) {
    ArrayRef<int64_t> reads = getSummary(call.getCalleeAttr()).getReads();
    for (auto [number, token] : llvm::enumerate(call.getArguments()))
      bytes += number < reads.size() && reads[number] >= 0
                   ? std::min(reads[number], getTokenBytes(token))
                   : getTokenBytes(token);
    bytes += llvm::sum_of(llvm::map_range(call.getResults(), getTokenBytes));
  }
  return bytes;
}

std::optional<Update> CostModel::getUpdate(Region &region) const {
  Block &body = region.front();
  auto call = dyn_cast<forsyde::CallOp>(body.front());
  Type token = body.getArgument(0).getType();
  if (!call || call->getNextNode() != body.getTerminator() ||
      !llvm::equal(call.getArguments(), body.getArguments()) ||
      !llvm::equal(call.getResults(), body.getTerminator()->getOperands()) ||
      !token.isInteger())
    return std::nullopt;
  SummaryAttr summary = getSummary(call.getCalleeAttr());
  if (!summary.getUpdate() || summary.getReads()[0] != getElementBytes(token))
    return std::nullopt;
  return summary.getUpdate();
}

bool CostModel::isTotal(Operation *stage) const {
  auto check = [&](forsyde::CallOp call) -> WalkResult {
    return success(getSummary(call.getCalleeAttr()).getTotal());
  };
  return !stage->walk(check).wasInterrupted();
}

/// Whether another axis of lanes than the last one runs along memory.
static bool isStrided(AccessAttr access) {
  AffineMap map = access.getMap();
  return llvm::any_of(map.getResults().drop_back(), [&](AffineExpr result) {
    return result.isFunctionOfDim(map.getNumDims() - 1);
  });
}

Cost CostModel::get(Operation *stage) const {
  if (isa<GatherOp>(stage))
    return {2 * kReadCost, 2 * kReadCost};
  if (stage->getNumRegions() == 0 || isa<FeedbackOp>(stage))
    return {};
  Cost cost = getCalls(stage->getRegion(0));
  cost.work *= double(
      TypeSwitch<Operation *, int64_t>(stage)
          .Case<plan::ReduceOp, ScanOp>([](auto fold) {
            return std::min(fold.getRun().getUsual(),
                            fold.getLength().getUsual());
          })
          .Case([](plan::ScatterOp fold) { return fold.getRun().getUsual(); })
          .Case([](MergeOp fold) {
            return getSize(fold.getBins()) / fold.getNumLanes();
          })
          .Default(int64_t{1}));
  if (auto map = dyn_cast<plan::MapOp>(stage))
    for (auto [input, access] : llvm::zip_equal(
             map.getInputs(), map.getAccesses().getAsRange<AccessAttr>())) {
      // A lane knows its coordinates without reading anything.
      if (input.getDefiningOp<CoordinatesOp>())
        continue;
      int64_t points = access.getNumPoints();
      cost.work += (kReadCost * double(points)) +
                   (isStrided(access) ? kStridedReadCost : 0);
      cost.code += kReadCost * double(std::min(points, kMaxUnrolledPoints));
    }
  return cost;
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// Whether nearly all items pass the test.
static bool testsEdges(Value condition) {
  Operation *op = condition.getDefiningOp();
  return isa<InsideOp>(op) || (op->getNumOperands() == 2 &&
                               op->getOperand(0).getType().isInteger(1) &&
                               llvm::all_of(op->getOperands(), testsEdges));
}

double CostModel::getWork(Block &block) const {
  auto getOwnWork = [&](Operation &op) {
    return TypeSwitch<Operation *, double>(&op)
        .Case([&](plan::CallOp call) { return getWork(call); })
        .Case([](ViewOp view) {
          return !view.getFilled() &&
                 !view.getSource().getDefiningOp<LocalOp>();
        })
        .Case([](CopyOp copy) {
          return double(copy.getSource().getType().getBytes().getUsual()) /
                 double(forsydeGpu.vectorBytes);
        })
        .Case([&](scf::IfOp branch) {
          double work = getWork(*branch.thenBlock());
          return branch.elseBlock() && !testsEdges(branch.getCondition())
                     ? std::max(work, getWork(*branch.elseBlock()))
                     : work;
        })
        .Case([&](scf::ForOp loop) {
          auto [low, high] = Index(loop.getInductionVar()).getRange();
          auto usual = loop->getAttrOfType<IntegerAttr>(kTripsAttrName);
          return double(usual ? usual.getInt() : high - low + 1) *
                 getWork(*loop.getBody());
        })
        .Case([&](ForallOp forall) {
          return double(llvm::product_of(forall.getBoxOrShape())) *
                 getWork(forall.getGeneral().front());
        })
        .Default(0.0);
  };
  return llvm::sum_of(llvm::map_range(block, getOwnWork));
}

double CostModel::getWork(plan::CallOp call) const {
  return double(getSummary(call.getCalleeAttr()).getWork());
}

double CostModel::getCode(Block &block) const {
  double code = 0;
  block.walk([&](plan::CallOp call) {
    code += double(getSummary(call.getCalleeAttr()).getCode());
  });
  return code;
}

int64_t CostModel::getWork(KernelOp kernel) const {
  double work = getWork(kernel.getRoot()->getRegion(0).front());
  // The items of a stencil's group may share their producers.
  if (auto root = dyn_cast<ForallOp>(kernel.getRoot());
      root && root.getGroup() && root.getLastEdgeAxis() > 1)
    work = std::min(work,
                    getWork(root.getMainBlock()) / double(root.getGroupSize()));
  if (auto chunks = dyn_cast<ChunksOp>(kernel.getRoot()))
    work *= double(chunks.getTiles()) / double(chunks.getSize());
  return int64_t(std::clamp(work, 1.0, 1e12));
}

bool CostModel::hasOpenLoop(Operation *op) const {
  auto check = [&](Operation *inner) -> WalkResult {
    if (auto call = dyn_cast<plan::CallOp>(inner))
      return failure(getSummary(call.getCalleeAttr()).getOpen());
    // A loop that only an item at an edge enters does not count.
    auto loop = dyn_cast<scf::ForOp>(inner);
    return failure(loop && !loop.getStaticTripCount() &&
                   !loop->hasAttr("loop_annotation"));
  };
  return op->walk(check).wasInterrupted();
}
