//===- PlanOps.cpp - The plan dialect -------------------------------------===//

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

#include "forsyde/Dialect/Plan/IR/PlanDialect.cpp.inc"
#include "forsyde/Dialect/Plan/IR/PlanEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "forsyde/Dialect/Plan/IR/PlanAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "forsyde/Dialect/Plan/IR/PlanTypes.cpp.inc"
#define GET_OP_CLASSES
#include "forsyde/Dialect/Plan/IR/PlanOps.cpp.inc"

void PlanDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "forsyde/Dialect/Plan/IR/PlanAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "forsyde/Dialect/Plan/IR/PlanTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "forsyde/Dialect/Plan/IR/PlanOps.cpp.inc"
      >();
}

/// The name's length keeps two models' symbols apart whatever follows it.
static std::string getModelSymbol(StringRef model, const Twine &what) {
  return ("forsyde_" + Twine(model.size()) + model + "_" + what).str();
}

std::string plan::getKernelSymbol(StringRef model, StringRef kernel) {
  return getModelSymbol(model, "kernel_" + kernel);
}

std::string plan::getPTXSymbol(StringRef model) {
  return getModelSymbol(model, "ptx");
}

std::string plan::getStaticsSymbol(StringRef model) {
  return getModelSymbol(model, "statics");
}

FailureOr<ProgramOp> plan::getProgram(ModuleOp module) {
  auto programs = module.getOps<ProgramOp>();
  if (!llvm::hasSingleElement(programs))
    return emitError(module.getLoc(), "expected exactly one 'plan.program'");
  return *programs.begin();
}

static LogicalResult verifyIdentifier(Operation *op, StringRef name) {
  if (name.empty() || llvm::isDigit(name.front()) ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    return op->emitOpError("name '") << name << "' is not a C identifier";
  return success();
}

static FailureOr<BufferOp> lookupBuffer(Operation *user,
                                        SymbolTableCollection &symbols,
                                        FlatSymbolRefAttr name,
                                        std::optional<BufferKind> kind = {}) {
  auto buffer = symbols.lookupNearestSymbolFrom<BufferOp>(user, name);
  if (!buffer)
    return user->emitOpError() << name << " is not a buffer";
  if (kind && buffer.getKind() != *kind)
    return user->emitOpError()
           << name << " is not a " << stringifyBufferKind(*kind) << " buffer";
  return buffer;
}

//===----------------------------------------------------------------------===//
// Declarations
//===----------------------------------------------------------------------===//

LogicalResult BufferOp::verify() {
  auto expect = [&](StringRef attribute,
                    std::initializer_list<BufferKind> kinds) -> LogicalResult {
    bool wanted = llvm::is_contained(kinds, getKind());
    if (wanted == (*this)->hasAttr(attribute))
      return success();
    return emitOpError("of kind ")
           << stringifyBufferKind(getKind())
           << (wanted ? " needs '" : " takes no '") << attribute << "'";
  };
  return success(
      succeeded(verifyIdentifier(*this, getSymName())) &&
      succeeded(expect("port", {BufferKind::Input, BufferKind::Output,
                                BufferKind::Parameter})) &&
      succeeded(expect("initial", {BufferKind::State, BufferKind::Constant,
                                   BufferKind::Parameter})) &&
      succeeded(expect("of", {BufferKind::Next})));
}

LogicalResult BufferOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (!getOf())
    return success();
  FailureOr<BufferOp> state =
      lookupBuffer(*this, symbols, getOfAttr(), BufferKind::State);
  if (failed(state))
    return failure();
  if (state->getType() != getType())
    return emitOpError("differs in type from its state");
  return success();
}

int64_t KernelOp::getNumLanes() { return llvm::product_of(getShape()); }

SmallVector<FlatSymbolRefAttr> KernelOp::getBuffers() {
  auto buffers = llvm::to_vector(getReads().getAsRange<FlatSymbolRefAttr>());
  llvm::append_range(buffers, getWrites().getAsRange<FlatSymbolRefAttr>());
  return buffers;
}

void KernelOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  SmallVector<StringRef> names = {"tick", "lane", "ticks"};
  for (FlatSymbolRefAttr buffer : getBuffers())
    names.push_back(buffer.getValue());
  for (auto [argument, name] : llvm::zip(region.getArguments(), names))
    setName(argument, name);
}

LogicalResult KernelOp::verifyRegions() {
  if (failed(verifyIdentifier(*this, getSymName())))
    return failure();
  if (getShape().empty() || *llvm::min_element(getShape()) < 1)
    return emitOpError("needs at least one lane on each axis");
  if (getDevice() && getSchedule() == Schedule::Serial)
    return emitOpError("cannot be serial on a device");
  if (getItemsPerThread() < 1)
    return emitOpError("needs at least one item a thread");
  if (getTeam() > 1 && getSchedule() != Schedule::Parallel)
    return emitOpError("with a team needs the schedule 'parallel'");

  if (getInterior().empty())
    return success();
  if (!llvm::equal(getInterior().getArgumentTypes(),
                   getGeneral().getArgumentTypes()))
    return emitOpError("has regions with different arguments");
  for (std::optional<ArrayRef<int64_t>> margins : {getBefore(), getAfter()})
    if (!margins || margins->size() != 1 + getShape().size())
      return emitOpError("with an interior needs 'before' and 'after' for the "
                         "ticks and each axis of lanes");
  return success();
}

LogicalResult KernelOp::verifySymbolUses(SymbolTableCollection &symbols) {
  SmallVector<Type> expected(FirstBuffer, IndexType::get(getContext()));
  DenseSet<Attribute> seen;
  for (auto [position, name] : llvm::enumerate(getBuffers())) {
    FailureOr<BufferOp> buffer = lookupBuffer(*this, symbols, name);
    if (failed(buffer))
      return failure();
    if (!seen.insert(name).second)
      return emitOpError("lists ") << name << " twice";
    if (position >= getReads().size() &&
        !llvm::is_contained(
            {BufferKind::Output, BufferKind::Scratch, BufferKind::Next},
            buffer->getKind()))
      return emitOpError("cannot write the ")
             << stringifyBufferKind(buffer->getKind()) << " buffer " << name;
    SignalType type = buffer->getType();
    expected.push_back(RefType::get(type.getSize(), type.getElementType()));
  }
  if (!llvm::equal(getGeneral().getArgumentTypes(), expected))
    return emitOpError("expects the arguments ") << expected;
  return success();
}

//===----------------------------------------------------------------------===//
// The host program
//===----------------------------------------------------------------------===//

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (!symbols.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr()))
    return emitOpError() << getKernelAttr() << " is not a kernel";
  return success();
}

LogicalResult RepeatOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (getCounter() && failed(lookupBuffer(*this, symbols, getCounterAttr(),
                                          BufferKind::Counter)))
    return failure();
  if (getActive() && failed(lookupBuffer(*this, symbols, getActiveAttr(),
                                         BufferKind::Scratch)))
    return failure();
  return success();
}

LogicalResult SwapOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<BufferOp> first =
      lookupBuffer(*this, symbols, getFirstAttr(), BufferKind::Scratch);
  FailureOr<BufferOp> second =
      lookupBuffer(*this, symbols, getSecondAttr(), BufferKind::Scratch);
  if (failed(first) || failed(second))
    return failure();
  if (first->getType() != second->getType())
    return emitOpError("needs buffers of one type");
  return success();
}

//===----------------------------------------------------------------------===//
// Inside a kernel
//===----------------------------------------------------------------------===//

static LogicalResult verifySameElements(Operation *op) {
  if (cast<RefType>(op->getOperand(0).getType()).getElementType() !=
      cast<RefType>(op->getResult(0).getType()).getElementType())
    return op->emitOpError("cannot change the element type");
  return success();
}

/// Verifies that the op's result is one lane's share of its first operand.
static LogicalResult verifyShare(Operation *op) {
  auto kernel = dyn_cast<KernelOp>(op->getParentOp());
  if (!kernel || !llvm::all_of(op->getOperands(), llvm::IsaPred<BlockArgument>))
    return op->emitOpError("must stand directly in a kernel, on its buffers");
  if (cast<RefType>(op->getResult(0).getType()).getSize() *
          kernel.getNumLanes() !=
      cast<RefType>(op->getOperand(0).getType()).getSize())
    return op->emitOpError("must give each lane an equal share of the token");
  return verifySameElements(op);
}

static LogicalResult verifyOneInteger(Operation *op, RefType type) {
  if (type.getSize() != 1 || !isa<IntegerType>(type.getElementType()))
    return op->emitOpError("needs a reference to one integer");
  return success();
}

LogicalResult PieceOp::verify() { return verifyShare(*this); }

LogicalResult SliceOp::verify() { return verifySameElements(*this); }

LogicalResult CarryOp::verify() {
  if (cast<KernelOp>((*this)->getParentOp()).getSchedule() != Schedule::Lanes)
    return emitOpError("needs a kernel with the schedule 'lanes'");
  return verifyShare(*this);
}

LogicalResult LoadOp::verify() {
  return verifyOneInteger(*this, getSource().getType());
}

LogicalResult StoreOp::verify() {
  return verifyOneInteger(*this, getTarget().getType());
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
// Teams
//===----------------------------------------------------------------------===//

LogicalResult SpreadOp::verify() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (!kernel || kernel.getTeam() < 2 || (*this)->getParentOfType<SpreadOp>())
    return emitOpError("needs a kernel's whole team");
  Type index = IndexType::get(getContext());
  if (!llvm::equal(getBody()->getArgumentTypes(), ArrayRef({index, index})))
    return emitOpError("expects a row and a column as its arguments");
  return success();
}

static LogicalResult verifySlot(Operation *op, RefType slot, RefType value) {
  auto kernel = op->getParentOfType<KernelOp>();
  if (!kernel || !kernel.getOrdered())
    return op->emitOpError("needs an 'ordered' kernel");
  if (!slot.getElementType().isInteger(64) ||
      slot.getSize() != llvm::divideCeilSigned(value.getBytes(), 4))
    return op->emitOpError("needs an i64 for every four bytes of the value");
  return success();
}

LogicalResult PublishOp::verify() {
  return verifySlot(*this, getSlot().getType(), getValue().getType());
}

LogicalResult AwaitOp::verify() {
  return verifySlot(*this, getSlot().getType(), getValue().getType());
}

LogicalResult UpdateOp::verify() {
  return verifyOneInteger(*this, getValue().getType());
}
