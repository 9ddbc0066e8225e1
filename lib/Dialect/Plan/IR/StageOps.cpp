//===- StageOps.cpp - Operations on whole signals -------------------------===//

#include "forsyde/Dialect/Plan/IR/Index.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

AccessAttr AccessAttr::getOwn(MLIRContext *context, ShapeRef lanes) {
  return get(context,
             AffineMap::getMultiDimIdentityMap(1 + lanes.size(), context),
             lanes, {}, std::nullopt, {});
}

bool AccessAttr::keepsToLane() const {
  return !getBorder() && getMap().getResults().drop_front() ==
                             AffineMap::getMultiDimIdentityMap(
                                 getMap().getNumDims(), getContext())
                                 .getResults()
                                 .drop_front();
}

LogicalResult AccessAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 AffineMap map, ShapeRef shape,
                                 ArrayRef<int64_t> window,
                                 std::optional<Border> border,
                                 DenseElementsAttr) {
  if (border == Border::Past && shape.empty())
    return emitError() << "the border 'past' needs an axis";
  if (llvm::product_of(shape).getUsual() < 1 || !isLinear(map) ||
      map.getNumDims() == 0 || map.getNumSymbols() != window.size() ||
      map.getNumResults() != 1 + shape.size())
    return emitError() << "an access needs a linear map from the tick, the "
                          "lane and the window to the tick and the shape";
  AffineExpr shift = map.getResult(0) - getAffineDimExpr(0, map.getContext());
  if (!simplifyAffineExpr(shift, map.getNumDims(), map.getNumSymbols())
           .isSymbolicOrConstant())
    return emitError() << "an access needs ticks at fixed distances";
  return success();
}

//===----------------------------------------------------------------------===//
// Lanes
//===----------------------------------------------------------------------===//

/// The runs of a reduce or a scan, if those of `batch` rows count as one.
template <typename Op>
static Extent countRuns(Op op, int64_t batch) {
  Extent inner = op.getInner();
  Extent outer = getSize(op.getInput()) / op.getLength() / inner;
  Extent &batched = inner == 1 ? outer : inner;
  batched = ceilDiv(batched, batch);
  return outer * ceilDiv(op.getLength(), op.getRun()) * inner;
}

Extent MapOp::getNumLanes() { return llvm::product_of(getShape()); }
Extent CoordinatesOp::getNumLanes() { return llvm::product_of(getShape()); }
Extent GatherOp::getNumLanes() { return getSize(getTable()); }
Extent ConcatOp::getNumLanes() { return getType().getSize(); }
Extent SplatOp::getNumLanes() { return getType().getSize(); }
Extent FeedbackOp::getNumLanes() { return getLanes(); }
Extent GuardOp::getNumLanes() { return 1; }
Extent TickOp::getNumLanes() { return getType().getSize(); }
Extent AccumulateOp::getNumLanes() { return getSize(getInput()); }

Extent ExtractOp::getNumLanes() {
  Extent size = getType().getSize();
  return size / std::gcd(std::gcd(getGrain(getInput()), getOffset()),
                         size.getDivisor());
}

Extent DelayLineOp::getNumLanes() {
  return getType().getSize() / getGrain(getInput());
}

Extent ReduceOp::getNumLanes() { return countRuns(*this, getBatch()); }
Extent ScanOp::getNumLanes() { return countRuns(*this, getBatch()); }

Extent SortOp::getNumLanes() {
  return ceilDiv(getSize(getIndices()), getRun()) * ceilDiv(getRun(), kStretch);
}

Extent ScatterOp::getNumRuns() {
  return ceilDiv(getSize(getValues()), getRun());
}

Extent ScatterOp::getNumBins() {
  return getSize(getResult(0)) / (getBase() ? Extent(1) : getNumRuns());
}

Extent ScatterOp::getNumLanes() {
  return ceilDiv(getNumRuns(), getBatch()) * getParts();
}

Extent MergeOp::getNumLanes() {
  if (getBase())
    return getSize(getBase());
  int64_t sets = getSize(getBins()) / getInner();
  return ceilDiv(sets, getRun()) * getInner();
}

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

LogicalResult PlanDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  Attribute value = attribute.getValue();
  auto homes = dyn_cast<ArrayAttr>(value);
  auto stored = dyn_cast<DenseI64ArrayAttr>(value);
  auto isResult = [&](int64_t number) {
    return number >= 0 && number < op->getNumResults();
  };
  if (llvm::StringSwitch<bool>(attribute.getName())
          .Cases({kHostAttrName, kWhyStoredAttrName, kWhyUntiledAttrName},
                 isa<StringAttr>(value))
          .Case(kNestAttrName, isa<FlatSymbolRefAttr>(value))
          .Case(kSymbolsAttrName, isa<ShapeAttr>(value))
          .Case(kLockstepAttrName, isa<UnitAttr>(value))
          .Case(kTripsAttrName, isa<IntegerAttr>(value))
          .Case(kStepAttrName, isa<StepAttr>(value))
          .Case(kStoredAttrName,
                stored && isa<Stage>(op) &&
                    llvm::all_of(stored.asArrayRef(), isResult))
          .Case(kHomesAttrName,
                homes && llvm::all_of(homes, llvm::IsaPred<HomeAttr>))
          .Case(SummaryAttr::kName, isa<SummaryAttr>(value))
          .Default(false))
    return success();
  return op->emitOpError("cannot take ")
         << value << " as " << attribute.getName();
}

LogicalResult plan::verifyStage(Operation *op) {
  auto stored = op->getAttrOfType<DenseI64ArrayAttr>(kStoredAttrName);
  auto homes = op->getAttrOfType<ArrayAttr>(kHomesAttrName);
  if (homes && (!stored || int64_t(homes.size()) != stored.size()))
    return op->emitOpError("needs a home for each stored result");
  if (stored && !op->hasAttr(kStepAttrName) && !isa<ConcatOp>(op))
    return op->emitOpError("stores results, but runs in no step");
  return success();
}

static LogicalResult expect(Operation *op, bool holds, const Twine &what) {
  return holds ? success() : op->emitOpError("needs ") << what;
}

/// Verifies that a signal can be read as it was `age` ticks ago.
static LogicalResult verifyAge(Operation *op, Value signal, int64_t age) {
  auto line = signal.getDefiningOp<DelayLineOp>();
  if (!line)
    return op->emitOpError("reads the past of a signal that is no delay line");
  return expect(op, age >= 0 && age <= line.getDepth(),
                "a tick that its delay line holds");
}

LogicalResult MapOp::verify() {
  Block &body = getRegion().front();
  if (getAccesses().size() != getNumOperands() ||
      body.getNumArguments() != getNumOperands())
    return emitOpError("needs an access and an argument for each input");
  for (auto [number, input] : llvm::enumerate(getInputs())) {
    AccessAttr access = getAccess(number);
    AffineMap map = access.getMap();
    Extent token =
        getSignalOfToken(body.getArgument(number).getType()).getSize();
    if (map.getNumDims() != 1 + getShape().size() ||
        (access.keepsToLane() && access.getShape() != getShape()) ||
        token * llvm::product_of(access.getShape()) !=
            getSize(input) * access.getNumPoints())
      return emitOpError("has an access that does not fit input ") << number;
    auto getOldest = [&](unsigned result) {
      return Index(map.getResult(result), Indices(map.getNumDims()),
                   Indices(map.getNumSymbols()))
          .getConstant();
    };
    if (map.getResult(0) != getAffineDimExpr(0, getContext()) &&
        failed(verifyAge(*this, input, -getOldest(0))))
      return failure();
    if (access.getBorder() == Border::Past &&
        failed(verifyAge(
            *this, input,
            -llvm::divideFloorSigned(std::min<int64_t>(getOldest(1), 0),
                                     int64_t(access.getShape()[0])))))
      return failure();
  }
  auto isPiece = [&](Type token, Value output) {
    return getSignalOfToken(token).getSize() * getNumLanes() == getSize(output);
  };
  return expect(
      *this,
      getNumLanes() != 0 && body.mightHaveTerminator() &&
          llvm::equal(body.back().getOperandTypes(), getOutputs(), isPiece),
      "an equal piece of each result for each lane");
}

LogicalResult CoordinatesOp::verify() {
  auto type =
      SignalType::get(getNumLanes(), IntegerType::get(getContext(), 32));
  return expect(
      *this,
      llvm::equal(getResultTypes(), SmallVector<Type>(getShape().size(), type)),
      "an i32 for each lane on each axis");
}

LogicalResult TickOp::verify() {
  auto type = SignalType::get(1, IntegerType::get(getContext(), 64));
  return expect(*this,
                getType().getElementType() == type.getElementType() &&
                    (!getFirst() || getFirst().getType() == type),
                "signals of i64");
}

LogicalResult GatherOp::verify() {
  return expect(*this,
                getNumLanes() > 0 && getType().getSize() % getNumLanes() == 0,
                "an equal piece for each entry of its table");
}

LogicalResult ExtractOp::verify() {
  if (getAge() != 0 && failed(verifyAge(*this, getInput(), getAge())))
    return failure();
  return expect(
      *this,

      (getSize(getInput()) - getType().getSize()).isAtLeast(getOffset()),
      "elements that lie within its input");
}

LogicalResult ConcatOp::verify() {
  return expect(*this,
                llvm::sum_of(llvm::map_range(getInputs(), getSize)) ==
                    getType().getSize(),
                "a result as long as its inputs together");
}

template <typename Op>
static bool hasWholeRows(Op op) {
  return getSize(op.getInput()) % (op.getLength() * op.getInner()) == 0;
}

template <typename Op>
static LogicalResult verifyTiles(Op op) {
  return expect(op,
                op.getWorkgroup() ||
                    (op.getBatch() == 1 &&
                     (op.getLeaf() == 0 || !op.getRun().isConstant())),
                "a workgroup for its 'batch' or 'leaf'");
}

LogicalResult ReduceOp::verify() {
  if (!hasWholeRows(*this) || getNumResults() != 1 ||
      getResult(0).getType() != getTypeOfSize(getInput(), countRuns(*this, 1)))
    return emitOpError("needs whole rows, and an element for each run");
  return verifyTiles(*this);
}

LogicalResult ScanOp::verify() {
  bool mayLookBack =
      getWorkgroup() && getEarlier() && getInner() == 1 && getBatch() == 1;
  if (!hasWholeRows(*this) || getNumResults() < 1 ||
      getNumResults() > 1U + mayLookBack ||
      getResult(0).getType() != getInput().getType())
    return emitOpError("needs whole rows, and a result like them");
  if (failed(verifyTiles(*this)))
    return failure();
  return expect(*this,
                bool(getEarlier()) == (ceilDiv(getLength(), getRun()) != 1),
                "a second input just if its rows have several runs");
}

LogicalResult SortOp::verify() {
  return expect(*this,
                getParts() <= kMaxParts &&
                    getType() ==
                        SignalType::get(getNumLanes() * getPitch(),
                                        IntegerType::get(getContext(), 16)),
                "at most 128 parts, and a piece of i16 for each stretch");
}

LogicalResult ScatterOp::verify() {
  if (getOrder() && (!getWorkgroup() || getBatch() != 1))
    return emitOpError("has an order only if each tile takes one run");
  if ((getBatch() != 1 && (!getWorkgroup() || getBase() || getParts() != 1)) ||
      (getParts() != 1 && (!getWorkgroup() || getDirect())))
    return emitOpError("needs tiles with bins of their own for either a "
                       "'batch' or 'parts'");
  return expect(*this,
                getSize(getIndices()) == getSize(getValues()) &&
                    getNumResults() == (getBase() ? 1 : 2) &&
                    (getWorkgroup() || !getBase() || getNumLanes() == 1),
                "an index for each value, and a base just for one run or for "
                "workgroups");
}

LogicalResult MergeOp::verify() {
  int64_t bins = getBase() ? int64_t(getNumLanes()) : getInner();
  return expect(*this,
                bins > 0 && getSize(getBins()) % bins == 0 &&
                    getNumResults() == (getBase() ? 1 : 2) &&
                    getSize(getUsed()) == getSize(getBins()),
                "whole sets of bins, and a mark for each bin");
}

LogicalResult GuardOp::verify() {
  return expect(
      *this, getType() == SignalType::get(1, IntegerType::get(getContext(), 8)),
      "one byte as its result");
}

LogicalResult AccumulateOp::verify() {
  size_t count = getRun() ? 2 : 1;
  SmallVector<Type> types(count + 1, getInput().getType());
  return expect(
      *this,
      llvm::equal(getResultTypes(), types) &&
          llvm::equal(getStates().getTypes(), ArrayRef(types).drop_back()),
      "one state, or two with runs, and results like its input");
}

/// Verifies that a region yields `first` and then `second`.
static LogicalResult verifyYield(Operation *op, TypeRange first,
                                 TypeRange second) {
  SmallVector<Type> expected(first);
  llvm::append_range(expected, second);
  auto yield = dyn_cast<plan::YieldOp>(op->getRegion(0).front().back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), expected))
    return op->emitOpError("must yield ") << expected;
  return success();
}

LogicalResult FeedbackOp::verifyRegions() {
  if (getNext().size() != getBody()->getNumArguments())
    return emitOpError("needs an argument for each state");
  for (Operation &member : getBody()->without_terminator())
    if (!isa<MapOp, AccumulateOp>(member) ||
        cast<Stage>(member).getNumLanes() != getLanes())
      return member.emitOpError("must be a map on the lanes of its feedback");
  for (ArrayAttr names : {getCombineAttr(), getIdentitiesAttr()})
    if (bool(names) != bool(getCombine()) ||
        (names && names.size() != getNext().size()))
      return emitOpError("needs 'combine' and 'identities' for all its states, "
                         "or for none");
  return verifyYield(*this, getBody()->getArgumentTypes(), getResultTypes());
}

LogicalResult CycleOp::verifyRegions() {
  for (Operation &op : *getBody())
    for (Value input : op.getOperands())
      if (Operation *producer = input.getDefiningOp();
          !isa<DelayLineOp>(op) && input.getParentBlock() == getBody() &&
          !producer->isBeforeInBlock(&op))
        return op.emitOpError("must stand after what it reads");
  return verifyYield(*this, getResultTypes(), {});
}

LogicalResult LoopOp::verifyRegions() {
  if (getBody()->getNumArguments() == 0 ||
      !llvm::equal(ValueRange(getCarried()).getTypes(), getInits().getTypes()))
    return emitOpError("expects the round and its operands as arguments");
  if (getFeeds().size() != getNumResults())
    return emitOpError("needs 'feeds' for each result");
  if (getStops() && (getInits().empty() || getFeeds().empty() ||
                     getFeeds().back() + 1 != int64_t(getInits().size())))
    return emitOpError("needs a guard as its last signal and result");
  for (auto [fed, type] : llvm::zip(getFeeds(), getResultTypes()))
    if (fed >= int64_t(getInits().size()) ||
        (fed >= 0 && getInits()[fed].getType() != type))
      return emitOpError("feeds a result to no signal of its type");
  return verifyYield(*this, getResultTypes(), {});
}
