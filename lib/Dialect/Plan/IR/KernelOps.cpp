//===- KernelOps.cpp - Loops, indices and memory --------------------------===//

#include "forsyde/Dialect/Plan/IR/Index.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

void ForallOp::build(OpBuilder &builder, OperationState &state,
                     ShapeRef shape) {
  state.getOrAddProperties<Properties>().setShape(
      builder.getAttr<ShapeAttr>(shape));
  state.addRegion()->emplaceBlock().addArguments(
      SmallVector<Type>(shape.size(), builder.getIndexType()),
      SmallVector<Location>(shape.size(), state.location));
  state.addRegion();
}

Block &ForallOp::getOrCreateMain() {
  IRMapping mapping;
  if (!hasMain())
    getGeneral().cloneInto(&getMain(), mapping);
  return getMain().front();
}

void ForallOp::dropMain() {
  getMain().dropAllReferences();
  getMain().getBlocks().clear();
  removeBeforeAttr();
  removeAfterAttr();
  removeGroupAttr();
  removePitchesAttr();
  setSlack(0);
}

size_t ForallOp::getLastEdgeAxis() {
  size_t axis = getShape().size() - 1;
  while (axis > 0 && getBefore(axis) == 0 && getAfter(axis) == 0)
    --axis;
  return axis;
}

void ForallOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  constexpr StringRef kNames[] = {"tick", "i", "j", "k"};
  for (auto [argument, name] : llvm::zip(
           region.getArguments(), ArrayRef(kNames).drop_front(!hasTicks())))
    setName(argument, name);
}

static bool arePositive(ShapeRef shape) {
  return llvm::all_of(shape, [](Extent axis) { return axis.getUsual() > 0; });
}

static bool takesIndices(Region &region, size_t count) {
  return region.getNumArguments() == count &&
         llvm::all_of(region.getArgumentTypes(), llvm::IsaPred<IndexType>);
}

/// A root's group is a stretch of a row, in one or more neighbouring rows. If
/// its lanes take their ticks in order, it is a stretch of one lane's ticks.
static LogicalResult verifyGroup(ForallOp op) {
  ArrayRef<int64_t> group = *op.getGroup();
  if (group.size() > op.getShape().size() ||
      group.size() <= op.getLastEdgeAxis())
    return op.emitOpError("needs a 'group' that reaches its last axis with "
                          "edges, and no further than its shape");
  if (op.getBox() && op.getBox()->size() != group.size())
    return op.emitOpError("needs a 'group' of as many axes as its 'box'");
  Schedule schedule = op->getParentOfType<KernelOp>().getSchedule();
  int64_t legal = llvm::product_of(group.take_back(2));
  if (op.isRoot() && schedule == Schedule::Lanes)
    legal = group.front();
  else if (schedule == Schedule::Serial)
    legal = group.back();
  if (op.getGroupSize() != legal)
    return op.emitOpError("has a 'group' on axes that its schedule forbids");
  return success();
}

LogicalResult ForallOp::verifyRegions() {
  size_t rank = getShape().size();
  if (rank == 0 || !arePositive(getShape().drop_front(hasTicks())))
    return emitOpError("needs at least one item on each axis");
  auto outer = (*this)->getParentOfType<ForallOp>();
  if (!(*this)->getParentOfType<KernelOp>() ||
      (outer && !outer.isRoot() &&
       !(outer.getBox() && outer.getMain().isAncestor(&getGeneral()))))
    return emitOpError("must be the root of a kernel, or lie in the root or in "
                       "the 'main' region of a loop with a 'box'");
  if (isRoot() ? !hasTicks() || getBox() : hasTicks() && !getBox())
    return emitOpError("must run over all ticks just if it is the root");
  if (getBox() && (getBox()->size() > rank ||
                   getIndices(*this).size() != 2 * getBox()->size()))
    return emitOpError("needs two bounds for each axis of its 'box'");
  if (!takesIndices(getGeneral(), rank) ||
      (hasMain() && !takesIndices(getMain(), rank)))
    return emitOpError("expects an index for each axis as its arguments");
  for (std::optional<ArrayRef<int64_t>> margins : {getBefore(), getAfter()})
    if (margins && margins->size() != rank)
      return emitOpError("needs 'before' and 'after' for each axis");
  if (!hasMain() && (getBefore() || getAfter() || getGroup()))
    return emitOpError("has margins or a 'group', but no 'main' region");
  return getGroup() ? verifyGroup(*this) : success();
}

LogicalResult ChunksOp::verify() {
  if (getShape().empty() || getShape().front() != kTicks ||
      !arePositive(getShape().drop_front()))
    return emitOpError("needs ticks by lanes, and at least one item a chunk");
  if (cast<KernelOp>((*this)->getParentOp()).getSchedule() !=
      Schedule::Parallel)
    return emitOpError("needs a kernel with the schedule 'parallel'");
  if (getTiles() > 1 && !cast<KernelOp>((*this)->getParentOp()).getDevice())
    return emitOpError("has several 'tiles' only on a GPU");
  if (!takesIndices(getRegion(), getTiles() > 1 ? 3 : 2) ||
      getOps<ForallOp>().empty())
    return emitOpError(
        "expects two indices, a third if it has several 'tiles', and loops");
  return success();
}

//===----------------------------------------------------------------------===//
// Loops within functions
//===----------------------------------------------------------------------===//

LogicalResult NestOp::verifyRegions() {
  auto check = [&](Operation *op) -> WalkResult {
    if (auto loop = dyn_cast<scf::ForOp>(op);
        loop && Index(loop.getLowerBound()) == 0 &&
        Index(loop.getStep()) == 1 && Index(loop.getUpperBound()).isConstant())
      return success();
    if (isa<ViewOp, LoadOp>(op) && isa<BlockArgument>(op->getOperand(0)))
      return success();
    if (isa<arith::ConstantIndexOp, scf::YieldOp, LocalOp, CallOp>(op))
      return success();
    return op->emitOpError("is no counted loop, local, call or view of an "
                           "argument, and so cannot stand in a nest");
  };
  return failure(getRegion().walk(check).wasInterrupted());
}

bool OperandOp::isStream() {
  return getShape().size() > 1 && getShape().front() == kTicks &&
         getIndices(*this)[1].getRange().low < 0;
}

int64_t OperandOp::getDepth() {
  Indices indices = getIndices(*this);
  int64_t first = indices.front().getRange().low;
  if (isStream())
    first += llvm::divideFloorSigned(indices[1].getRange().low,
                                     int64_t(getShape()[1]));
  return std::max<int64_t>(-first, 0);
}

LogicalResult OperandOp::verify() {
  Block &body = *getBody();
  if (getMap().getNumResults() != getShape().size() ||
      body.getNumArguments() != getShape().size() + 1 ||
      !llvm::all_of(TypeRange(getCoordinates()), llvm::IsaPred<IndexType>) ||
      body.getArguments().back().getType() != getTarget().getType())
    return emitOpError("needs an index for each axis, and a region that takes "
                       "as many and then the target");
  return success();
}

LogicalResult LazyOp::verify() {
  Type element = RefType::get(1, getType().getElementType());
  if (!llvm::equal(getBody()->getArgumentTypes(),
                   ArrayRef<Type>{IndexType::get(getContext()), element}))
    return emitOpError("needs a region that takes an index and one element");
  auto isInput = [](OpOperand &use) {
    auto call = dyn_cast<CallOp>(use.getOwner());
    return call && use.getOperandNumber() < call.getInputs().size();
  };
  if (!llvm::all_of((*this)->getUses(), isInput))
    return emitOpError("can only be an input of a call");
  return success();
}

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

/// Verifies that an op has an index and then an extent or a divisor.
static LogicalResult verifyPair(Indexed op, bool mayVary) {
  Indices indices = getIndices(op);
  if (indices.size() != 2 ||
      !(indices[1].isExtent() ? indices[1].getConstant().getUsual() >= 1
                              : mayVary && indices[1].getRange().low >= 1))
    return op.emitOpError("needs an index and a positive ")
           << (mayVary ? "extent" : "constant");
  return success();
}

LogicalResult DivideOp::verify() { return verifyPair(*this, false); }

LogicalResult BorderOp::verify() {
  return verifyPair(*this, getKind() == Border::Clamp);
}

LogicalResult InsideOp::verify() { return verifyPair(*this, true); }

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

LogicalResult ViewOp::verify() {
  if (getMap().getNumResults() != getShape().size() + 1)
    return emitOpError("needs an index for the row and for each of its axes");
  return success();
}

LogicalResult CarryOp::verify() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (!kernel || kernel.getSchedule() == Schedule::Parallel)
    return emitOpError("needs a kernel that takes its ticks in order");
  if (bool(getInto()) != (kernel.getSegments() != 0) ||
      (!kernel.getWarmsUp() && bool(getFrom()) != bool(getInto())))
    return emitOpError("needs 'from' and 'into' just if it runs segments");
  if (!isa<BlockArgument>(getState()) || !isa<BlockArgument>(getNext()) ||
      getMap().getNumResults() != 1)
    return emitOpError("needs two of its kernel's buffers, and a lane");
  return success();
}

LocalOp CopyOp::getLocal() {
  auto local = getSource().getDefiningOp<LocalOp>();
  return local ? local : getTarget().getDefiningOp<LocalOp>();
}

ViewOp CopyOp::getView() {
  auto view = getSource().getDefiningOp<ViewOp>();
  return view ? view : getTarget().getDefiningOp<ViewOp>();
}

LogicalResult CopyOp::verify() {
  if (!getWide())
    return success();
  auto forall = dyn_cast<ForallOp>((*this)->getParentOp());
  if (!forall || (*this)->getParentRegion() != &forall.getMain() ||
      !getView() || !getLocal() || !llvm::isPowerOf2_64(getLocal().getWidth()))
    return emitOpError("is wide only in a 'main' region, between a view and a "
                       "local with a 'width'");
  return success();
}

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getCalleeAttr());
  if (!callee || callee.getNumArguments() != getNumOperands())
    return emitOpError() << getCalleeAttr()
                         << " is not a function of as many pointers";
  return success();
}

//===----------------------------------------------------------------------===//
// Between tiles
//===----------------------------------------------------------------------===//

static LogicalResult verifySlot(Operation *op, TypedValue<RefType> slot,
                                RefType value) {
  auto kernel = op->getParentOfType<KernelOp>();
  if (!kernel || !kernel.getLookBack())
    return op->emitOpError("needs a 'look_back' kernel");
  if (!slot.getType().getElementType().isInteger(64) ||
      slot.getType().getSize() != ceilDiv(value.getBytes(), 4))
    return op->emitOpError("needs an i64 for every four bytes of the value");
  auto view = slot.getDefiningOp<ViewOp>();
  if (!isa<BlockArgument>(view ? view.getSource() : slot))
    return op->emitOpError("needs its slot in a buffer, which all tiles see");
  return success();
}

LogicalResult PublishOp::verify() {
  return verifySlot(*this, getSlot(), getValue().getType());
}

LogicalResult AwaitOp::verify() {
  return verifySlot(*this, getSlot(), getValue().getType());
}
