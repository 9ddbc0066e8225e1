//===- PlanOps.cpp - The plan dialect -------------------------------------===//

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Parses `[%i - 1, %j]` or, with symbols, `map affine_map<...>(%i, %j)`.
static ParseResult
parseIndices(OpAsmParser &parser, AffineMapAttr &map,
             SmallVectorImpl<OpAsmParser::UnresolvedOperand> &operands) {
  if (succeeded(parser.parseOptionalKeyword("map")))
    return failure(
        parser.parseAttribute(map) ||
        parser.parseOperandList(operands, AsmParser::Delimiter::Paren));
  NamedAttrList unused;
  return parser.parseAffineMapOfSSAIds(operands, map, "map", unused);
}

static void printIndices(OpAsmPrinter &printer, Operation *, AffineMapAttr map,
                         ValueRange operands) {
  if (map.getValue().getNumSymbols() != 0) {
    printer << " map " << map << '(' << operands << ')';
    return;
  }
  printer << '[';
  printer.printAffineMapOfSSAIds(map, operands);
  printer << ']';
}

/// Parses `?x480x640` or, with dynamic extents, `ticks_by [H:480, W:640]`.
/// Without ticks, those start with `only`.
static ParseResult parseAxes(OpAsmParser &parser, Attribute &shape) {
  SmallVector<int64_t> numbers;
  if (succeeded(parser.parseOptionalKeyword("ticks_by")))
    numbers.push_back(kTicks);
  else if (failed(parser.parseOptionalKeyword("only"))) {
    if (parser.parseDimensionList(numbers, /*allowDynamic=*/true,
                                  /*withTrailingX=*/false))
      return failure();
    shape = ShapeAttr::get(parser.getContext(), toShape(numbers));
    return success();
  }
  if (parseShape(parser, shape))
    return failure();
  Shape axes = toShape(numbers);
  llvm::append_range(axes, getShape(shape));
  shape = ShapeAttr::get(parser.getContext(), axes);
  return success();
}

static void printAxes(OpAsmPrinter &printer, Operation *op, Attribute shape) {
  ShapeRef axes = getShape(shape);
  if (isConstant(axes))
    return printer.printDimensionList(toNumbers(axes));
  bool hasTicks = axes.front() == kTicks;
  printer << (hasTicks ? "ticks_by " : "only ");
  printShape(printer, op,
             ShapeAttr::get(op->getContext(), axes.drop_front(hasTicks)));
}

#include "forsyde/Dialect/Plan/IR/PlanDialect.cpp.inc"
#include "forsyde/Dialect/Plan/IR/PlanEnums.cpp.inc"
#include "forsyde/Dialect/Plan/IR/PlanInterfaces.cpp.inc"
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

ProgramOp plan::getProgram(ModuleOp module, Target target) {
  for (ProgramOp program : module.getOps<ProgramOp>())
    if (program.getTarget() == target)
      return program;
  return {};
}

FailureOr<ProgramOp> plan::getProgram(ModuleOp module) {
  for (Target target : {Target::GPU, Target::CPU})
    if (ProgramOp program = getProgram(module, target))
      return program;
  return emitError(module.getLoc(), "expected a 'plan.program'");
}

SmallVector<KernelOp> plan::getKernels(Operation *steps,
                                       const SymbolTable &symbols) {
  SmallVector<KernelOp> kernels;
  steps->walk([&](LaunchOp launch) {
    kernels.push_back(symbols.lookup<KernelOp>(launch.getKernel()));
  });
  return kernels;
}

static LogicalResult verifyIdentifier(Operation *op, StringRef name) {
  if (name.empty() || llvm::isDigit(name.front()) ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    return op->emitOpError("name '") << name << "' is not a C identifier";
  return success();
}

/// Reports an error unless `name` is a buffer, of any kind and type given.
static FailureOr<BufferOp> lookupBuffer(Operation *user,
                                        SymbolTableCollection &symbols,
                                        FlatSymbolRefAttr name,
                                        std::optional<BufferKind> kind = {},
                                        Type type = {}) {
  auto buffer = symbols.lookupNearestSymbolFrom<BufferOp>(user, name);
  if (!buffer)
    return user->emitOpError() << name << " is not a buffer";
  if (kind && buffer.getKind() != *kind)
    return user->emitOpError()
           << name << " is not a " << stringifyBufferKind(*kind) << " buffer";
  if (type && buffer.getType() != type)
    return user->emitOpError("needs a buffer of ") << type;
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
      (getKind() == BufferKind::Work ||
       succeeded(expect("of", {BufferKind::Next}))) &&
      (!getClock() || succeeded(expect("clock", {BufferKind::State}))) &&
      (!getRing() || succeeded(expect("ring", {BufferKind::State}))));
}

LogicalResult BufferOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (!getOf())
    return success();
  return lookupBuffer(*this, symbols, getOfAttr(),
                      getKind() == BufferKind::Next ? BufferKind::State
                                                    : BufferKind::Constant,
                      getType());
}

ShapeRef KernelOp::getShape() {
  auto chunks = dyn_cast<ChunksOp>(getRoot());
  return (chunks ? chunks.getShape() : cast<ForallOp>(getRoot()).getShape())
      .drop_front();
}

bool KernelOp::isTiled() {
  return getRoot()
      ->getRegion(0)
      .walk([](ForallOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

bool KernelOp::isDynamic() {
  return !isConstant(getShape()) ||
         llvm::any_of(getBufferArguments(), [](Value buffer) {
           return !cast<RefType>(buffer.getType()).getSize().isConstant();
         });
}

int64_t KernelOp::getItemsAtOnce() {
  auto chunks = dyn_cast<ChunksOp>(getRoot());
  return chunks ? chunks.getSize() : cast<ForallOp>(getRoot()).getGroupSize();
}

SmallVector<FlatSymbolRefAttr> KernelOp::getBuffers() {
  auto buffers = llvm::to_vector(getReads().getAsRange<FlatSymbolRefAttr>());
  llvm::append_range(buffers, getWrites().getAsRange<FlatSymbolRefAttr>());
  return buffers;
}

void KernelOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  SmallVector<StringRef> names = {"ticks"};
  for (FlatSymbolRefAttr buffer : getBuffers())
    names.push_back(buffer.getValue());
  for (auto [argument, name] : llvm::zip(region.getArguments(), names))
    setName(argument, name);
}

LogicalResult KernelOp::verifyRegions() {
  if (failed(verifyIdentifier(*this, getSymName())))
    return failure();
  if (getDevice() && getSchedule() == Schedule::Serial)
    return emitOpError("cannot be serial on a device");
  if (getGuard() ? !llvm::is_contained(getReads(), getGuardAttr())
                 : getWhenStale())
    return emitOpError("needs a 'guard' that is one of its 'reads'");
  if (getGuard() && getSchedule() == Schedule::Lanes)
    return emitOpError("with the schedule 'lanes' can leave out no tick");
  if (getSegments() ? getSchedule() != Schedule::Lanes
                    : getWarmsUp() || getPending())
    return emitOpError("needs the schedule 'lanes' for 'segments', and those "
                       "for 'warms_up' or 'pending'");
  if (getPending() && !llvm::is_contained(getBuffers(), getPendingAttr()))
    return emitOpError("needs 'pending' to be one of its buffers");
  auto isLoop = llvm::IsaPred<ForallOp, ChunksOp>;
  if (llvm::count_if(*getBody(), isLoop) != 1 || !isLoop(getRoot()))
    return emitOpError("must end in its one 'plan.forall' or 'plan.chunks'");
  if (isTiled() && getDevice() && getWorkgroup() < 1)
    return emitOpError("with tiles on a device needs a 'workgroup'");
  if (isTiled() && getSegments())
    return emitOpError("with tiles can have no 'segments'");
  if (isTiled() && (getSchedule() == Schedule::Serial ||
                    (getItemsAtOnce() > 1 && isa<ForallOp>(getRoot()))))
    return emitOpError("with tiles can be neither serial nor grouped");
  return success();
}

LogicalResult KernelOp::verifySymbolUses(SymbolTableCollection &symbols) {
  SmallVector<Type> expected = {IndexType::get(getContext())};
  DenseSet<Attribute> seen;
  for (auto [position, name] : llvm::enumerate(getBuffers())) {
    FailureOr<BufferOp> buffer = lookupBuffer(*this, symbols, name);
    if (failed(buffer))
      return failure();
    if (!seen.insert(name).second)
      return emitOpError("lists ") << name << " twice";
    if (position >= getReads().size() && !buffer->getRing() &&
        !llvm::is_contained({BufferKind::Output, BufferKind::Scratch,
                             BufferKind::Next, BufferKind::Work},
                            buffer->getKind()))
      return emitOpError("cannot write the ")
             << stringifyBufferKind(buffer->getKind()) << " buffer " << name;
    expected.push_back(RefType::get(buffer->getType()));
  }
  if (!llvm::equal(getBody()->getArgumentTypes(), expected))
    return emitOpError("expects the arguments ") << expected;
  return success();
}

//===----------------------------------------------------------------------===//
// The host program
//===----------------------------------------------------------------------===//

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  SmallVector<FlatSymbolRefAttr> kernels = {getKernelAttr()};
  SegmentsAttr segments = getSegmentsAttr();
  if (segments)
    llvm::append_range(kernels, segments.getKernels());
  for (FlatSymbolRefAttr kernel : kernels)
    if (!symbols.lookupNearestSymbolFrom<KernelOp>(*this, kernel))
      return emitOpError() << kernel << " is not a kernel";
  if (segments && !isa<ProgramOp>((*this)->getParentOp()))
    return emitOpError("can run segments only directly in a program");
  if (!segments || !segments.getPending())
    return success();
  return lookupBuffer(*this, symbols, segments.getPending(), BufferKind::Work);
}

LogicalResult RepeatOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (getCounter() && failed(lookupBuffer(*this, symbols, getCounterAttr(),
                                          BufferKind::Counter)))
    return failure();
  if (!getActive())
    return success();
  return lookupBuffer(*this, symbols, getActiveAttr(), BufferKind::Scratch);
}

LogicalResult SwapOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<BufferOp> first =
      lookupBuffer(*this, symbols, getFirstAttr(), BufferKind::Scratch);
  if (failed(first))
    return failure();
  return lookupBuffer(*this, symbols, getSecondAttr(), BufferKind::Scratch,
                      first->getType());
}

//===----------------------------------------------------------------------===//
// The buffers of stages
//===----------------------------------------------------------------------===//

LogicalResult SourceOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return lookupBuffer(*this, symbols, getBufferAttr(), {}, getType());
}

LogicalResult SinkOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return lookupBuffer(*this, symbols, getBufferAttr(), BufferKind::Output,
                      getInput().getType());
}

LogicalResult DelayLineOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (getClock() &&
      failed(lookupBuffer(*this, symbols, getClockAttr(), BufferKind::State)))
    return failure();
  return lookupBuffer(*this, symbols, getNextAttr(),
                      getClock() ? BufferKind::State : BufferKind::Next,
                      SignalType::get(getDepth() * getType().getSize(),
                                      getType().getElementType()));
}

LogicalResult FeedbackOp::verifySymbolUses(SymbolTableCollection &symbols) {
  for (auto [next, state] : llvm::zip(getNext().getAsRange<FlatSymbolRefAttr>(),
                                      getBody()->getArguments())) {
    FailureOr<BufferOp> buffer =
        lookupBuffer(*this, symbols, next, {}, state.getType());
    if (failed(buffer))
      return failure();
    if (!buffer->getOf())
      return emitOpError() << next << " is not a next buffer";
  }
  return success();
}
