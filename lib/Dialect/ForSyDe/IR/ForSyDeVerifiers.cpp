//===- ForSyDeVerifiers.cpp - What makes a network valid ------------------===//
//
// Errors go to an op's location rather than through the op, which would print
// its whole body, and they name a process as its author did.
//
//===----------------------------------------------------------------------===//

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace forsyde;

/// Starts an error with its subject, such as `mapSY 'gain' `.
static InFlightDiagnostic complain(Operation *op) {
  InFlightDiagnostic error = emitError(op->getLoc());
  if (auto call = dyn_cast<CallOp>(op)) {
    error << "call of '" << call.getCallee() << "' ";
    if (StringRef id = getProcessId(op->getParentOp()); !id.empty())
      error << "in '" << id << "' ";
    return error;
  }
  auto network = dyn_cast<NetworkOp>(op);
  error << op->getName().stripDialect() << " '"
        << (network ? network.getName() : getProcessId(op)) << "' ";
  return error;
}

static std::string quantity(size_t count, StringRef noun) {
  return (Twine(count) + " " + noun + (count == 1 ? "" : "s")).str();
}

/// Checks a list of types that `op` has, each of which is a `noun`.
static LogicalResult verifyTypes(Operation *op, StringRef noun, TypeRange found,
                                 TypeRange expected) {
  if (found.size() != expected.size())
    return complain(op) << "has " << quantity(found.size(), noun)
                        << ", but needs " << expected.size();
  for (auto [index, type] : llvm::enumerate(found))
    if (type != expected[index])
      return complain(op) << "has " << type << " as " << noun << " " << index
                          << ", but needs " << expected[index];
  return success();
}

/// The product of `extents`, or -1 if one is negative. It saturates, so that a
/// product which overflows equals the size of no token.
static Extent countElements(ShapeRef extents) {
  int64_t count = 1;
  for (int64_t extent : getUsual(extents)) {
    if (extent < 0)
      return -1;
    if (llvm::MulOverflow(count, extent, count))
      return INT64_MAX;
  }
  return llvm::product_of(extents);
}

static bool isToken(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return isElementType(type);
  if (auto size = dyn_cast_if_present<ExtentAttr>(tensor.getEncoding()))
    return tensor.getShape() == ArrayRef(ShapedType::kDynamic) &&
           isElementType(tensor.getElementType()) &&
           !size.getValue().isConstant() && size.getValue().getUsual() >= 1 &&
           size.getValue().getUsual() <=
               kMaxTokenBytes / getElementBytes(tensor.getElementType());
  return tensor.getRank() == 1 && tensor.hasStaticShape() &&
         tensor.getDimSize(0) != 1 && !tensor.getEncoding() &&
         isElementType(tensor.getElementType()) &&
         tensor.getDimSize(0) <=
             kMaxTokenBytes / getElementBytes(tensor.getElementType());
}

static SmallVector<Type> getTokenTypes(ValueRange signals) {
  return llvm::map_to_vector(signals, [](Value signal) {
    return getSignalType(signal).getTokenType();
  });
}

static LogicalResult verifyPort(Operation *op, PortAttr port, SignalType type) {
  if (type.getSize() % port.getRate() != 0 ||
      (isa<ParameterOp>(op) && port.getRate() != 1))
    return complain(op) << "cannot give port '" << port.getName()
                        << "' the rate " << port.getRate();
  Extent size = type.getSize() / port.getRate();
  if (!port.getShape().empty() && countElements(port.getShape()) != size)
    return complain(op) << "gives port '" << port.getName() << "' the shape ["
                        << port.getShape() << "], but its tokens have " << size
                        << " elements";
  return success();
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

static LogicalResult reportCycle(ArrayRef<Operation *> cycle) {
  constexpr size_t kMaxNames = 12;
  InFlightDiagnostic error = complain(cycle.front());
  error << "is on a cycle without a delay: ";
  for (Operation *process : cycle.take_front(kMaxNames))
    error << getProcessId(process) << " -> ";
  if (cycle.size() > kMaxNames)
    error << "(" << cycle.size() - kMaxNames << " more) -> ";
  return error << getProcessId(cycle.front());
}

/// Searches depth first, against the flow and with a stack of its own, since
/// chains can be very long. An instance may hide a delay, so a cycle through
/// one is judged once it is flattened.
static LogicalResult verifyNoInstantCycle(Block &graph) {
  struct Visit {
    Operation *process;
    unsigned nextInput;
  };
  SmallVector<Visit> path;
  DenseMap<Operation *, bool> isOnPath;
  auto enter = [&](Operation *process) {
    if (!isa<DelayOp, InstanceOp>(process) &&
        isOnPath.try_emplace(process, true).second)
      path.push_back({process, 0});
  };

  for (Operation &root : graph) {
    enter(&root);
    while (!path.empty()) {
      auto &[process, nextInput] = path.back();
      if (nextInput == process->getNumOperands()) {
        isOnPath[path.pop_back_val().process] = false;
        continue;
      }
      Operation *producer = process->getOperand(nextInput++).getDefiningOp();
      if (!producer)
        continue;
      if (!isOnPath.lookup(producer)) {
        enter(producer);
        continue;
      }
      SmallVector<Operation *> cycle = {producer};
      while (path.back().process != producer)
        cycle.push_back(path.pop_back_val().process);
      return reportCycle(cycle);
    }
  }
  return success();
}

/// Checks the body of a network or a loop.
static LogicalResult verifyGraph(Operation *op, TypeRange outputs) {
  Block &graph = op->getRegion(0).front();
  for (Operation &process : graph)
    if (process.getDialect() != op->getDialect() ||
        isa<CallOp, NetworkOp, YieldOp>(process))
      return emitError(process.getLoc())
             << "'" << process.getName()
             << "' is not a process, so it cannot be part of a network";
  if (failed(verifyTypes(op, "output signal", graph.back().getOperandTypes(),
                         outputs)))
    return failure();
  return verifyNoInstantCycle(graph);
}

LogicalResult NetworkOp::verify() {
  auto verifySide = [&](TypeRange types, auto getAttr,
                        auto getPort) -> LogicalResult {
    llvm::StringSet<> names;
    for (auto [index, type] : llvm::enumerate(types)) {
      if (Attribute attr = getAttr(index); attr && !isa<PortAttr>(attr))
        return complain(*this) << "has " << attr << " for a #forsyde.port";
      PortAttr port = getPort(index);
      if (!isa<SignalType>(type))
        return complain(*this) << "has " << type << " at port '"
                               << port.getName() << "', but needs a signal";
      if (!names.insert(port.getName()).second)
        return complain(*this)
               << "has two ports named '" << port.getName() << "'";
      if (failed(verifyPort(*this, port, cast<SignalType>(type))))
        return failure();
    }
    return success();
  };
  StringRef key = ForSyDeDialect::kPortAttrName;
  if (failed(verifySide(
          getArgumentTypes(), [&](unsigned i) { return getArgAttr(i, key); },
          [&](unsigned i) { return getInputPort(i); })))
    return failure();
  return verifySide(
      getResultTypes(), [&](unsigned i) { return getResultAttr(i, key); },
      [&](unsigned i) { return getOutputPort(i); });
}

LogicalResult NetworkOp::verifyRegions() {
  llvm::StringSet<> names;
  WalkResult result = walk([&](ParameterOp parameter) -> WalkResult {
    if (!names.insert(parameter.getPort().getName()).second)
      return complain(parameter) << "is defined twice";
    return WalkResult::advance();
  });
  if (result.wasInterrupted())
    return failure();
  return verifyGraph(*this, getResultTypes());
}

// The parent compares the signals with its own results.
LogicalResult OutputOp::verify() { return success(); }

LogicalResult InstanceOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto network =
      symbols.lookupNearestSymbolFrom<NetworkOp>(*this, getNetworkAttr());
  if (!network)
    return complain(*this) << "refers to '" << getNetwork()
                           << "', which is not a network";
  if (failed(verifyTypes(*this, "input", getOperandTypes(),
                         network.getArgumentTypes())))
    return failure();
  return verifyTypes(*this, "output", getResultTypes(),
                     network.getResultTypes());
}

static bool isOneInteger(ValueRange signals, uint64_t index) {
  return index < signals.size() &&
         isa<IntegerType>(getSignalType(signals[index]).getTokenType());
}

LogicalResult IterateOp::verifyRegions() {
  if (int64_t count = getCount().getUsual(); count < 1 || count > INT32_MAX)
    return complain(*this) << "needs a count between 1 and " << INT32_MAX;

  auto numInputs = static_cast<int64_t>(getNumOperands());
  if (getFeeds().size() != getNumResults())
    return complain(*this) << "needs one entry in 'feeds' for each of its "
                           << quantity(getNumResults(), "output");
  DenseSet<int64_t> fed;
  for (auto [output, input] : llvm::enumerate(getFeeds())) {
    if (input == -1)
      continue;
    if (input < 0 || input >= numInputs)
      return complain(*this)
             << "feeds input " << input << ", which it does not have";
    if (!fed.insert(input).second)
      return complain(*this) << "feeds input " << input << " twice";
    if (getResultTypes()[output] != getOperandTypes()[input])
      return complain(*this)
             << "feeds " << getResultTypes()[output] << " to input " << input
             << ", which is " << getOperandTypes()[input];
  }
  if (std::optional<uint64_t> stop = getStop();
      stop && !isOneInteger(getResults(), *stop))
    return complain(*this) << "needs an output of one integer for 'stop'";
  if (std::optional<uint64_t> limit = getLimit();
      limit && !isOneInteger(getInputs(), *limit))
    return complain(*this) << "needs an input of one integer for 'limit'";

  for (Operation &process : getRegion().front()) {
    if (isa<DelayOp, AccumulateOp>(process) || hasHistory(&process))
      return complain(&process) << "reads earlier ticks, so it cannot be "
                                << "inside iterateSY '" << getId() << "'";
    if (isa<ActorOp>(process))
      return complain(&process) << "has rates, so it cannot be inside "
                                << "iterateSY '" << getId() << "'";
  }

  SmallVector<Type> arguments = {
      SignalType::get(1, IntegerType::get(getContext(), 32))};
  llvm::append_range(arguments, getOperandTypes());
  if (failed(verifyTypes(*this, "region argument",
                         getRegion().getArgumentTypes(), arguments)))
    return failure();
  return verifyGraph(*this, getResultTypes());
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

LogicalResult CallOp::verify() {
  for (TypeRange types :
       {TypeRange(getOperandTypes()), TypeRange(getResultTypes())})
    for (Type type : types)
      if (!isToken(type))
        return complain(*this) << "uses " << type << ", but a token is one "
                               << "element or a flat tensor of up to 1 TiB";
  return success();
}

/// Whether a `func.func` that has `formal` in its signature takes `token`.
static bool accepts(Type formal, Type token) {
  SignalType signal = getSignalOfToken(token);
  Type element = signal.getElementType();
  if (element.isUnsignedInteger())
    element =
        IntegerType::get(token.getContext(), element.getIntOrFloatBitWidth());
  if (!isa<RankedTensorType>(token))
    return formal == element;
  auto array = dyn_cast<MemRefType>(formal);
  return array && array.getElementType() == element &&
         countElements(toShape(array.getShape())) == signal.getSize() &&
         array.getLayout().isIdentity() && !array.getMemorySpace();
}

static LogicalResult verifyValueCallee(CallOp call, FunctionType type) {
  SmallVector<Type> arguments(call.getOperandTypes());
  SmallVector<Type> results;
  for (Type result : call.getResultTypes())
    (isa<RankedTensorType>(result) ? arguments : results).push_back(result);
  if (llvm::equal(type.getInputs(), arguments, accepts) &&
      llvm::equal(type.getResults(), results, accepts))
    return success();
  return complain(call) << "does not fit the function's type " << type
                        << "; scalars pass by value, arrays as static memrefs, "
                           "and array results as trailing memrefs";
}

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getCalleeAttr());
  if (!callee || isa<NetworkOp>(callee))
    return complain(*this) << "finds no function of that name";
  if (auto type = dyn_cast<FunctionType>(callee.getFunctionType()))
    return verifyValueCallee(*this, type);

  size_t count = getNumOperands() + getNumResults();
  if (callee.getNumArguments() != count || callee.getNumResults() != 0 ||
      !llvm::all_of(callee.getArgumentTypes(),
                    llvm::IsaPred<LLVM::LLVMPointerType>))
    return complain(*this) << "needs an llvm.func that takes "
                           << quantity(count, "pointer")
                           << " and returns nothing";
  return success();
}

/// Checks that a process's region is calls from `arguments` to `results`.
static LogicalResult verifyCalls(Operation *op, TypeRange arguments,
                                 TypeRange results) {
  Block &body = op->getRegion(0).front();
  for (Operation &inner : body)
    if (!isa<CallOp, YieldOp>(inner))
      return emitError(inner.getLoc())
             << "'" << inner.getName() << "' cannot be inside process '"
             << getProcessId(op) << "'; move it to a function and call that";
  if (failed(verifyTypes(op, "region argument", body.getArgumentTypes(),
                         arguments)))
    return failure();
  return verifyTypes(op, "yielded token", body.back().getOperandTypes(),
                     results);
}

//===----------------------------------------------------------------------===//
// Maps
//===----------------------------------------------------------------------===//

LogicalResult MapOp::verifyRegions() {
  return verifyCalls(*this, getTokenTypes(getInputs()),
                     getTokenTypes(getOutputs()));
}

static LogicalResult verifyLanes(Operation *op, ShapeRef lanes) {
  if (lanes.empty() || lanes.size() > 8)
    return complain(op) << "needs one to eight axes of lanes";
  if (countElements(lanes).getUsual() < 0)
    return complain(op) << "has a negative number of lanes";
  if (countElements(lanes) == INT64_MAX)
    return complain(op) << "has more lanes than 64 bits can count";
  return success();
}

/// Where there are no lanes, the signals are empty and only the region says how
/// large a piece would be: this is the size of its token `index`, if valid.
static Extent getDeclaredSize(TypeRange tokens, unsigned index) {
  if (index >= tokens.size() || !isToken(tokens[index]))
    return 1;
  return getSignalOfToken(tokens[index]).getSize();
}

/// The number of elements that one lane reads through a window.
static FailureOr<Extent> verifyWindow(ParallelMapOp op, unsigned index,
                                      WindowAccessAttr window) {
  auto error = [&] { return complain(op) << "reads input " << index << " "; };
  ShapeRef lanes = op.getLanes(), shape = window.getShape(lanes);
  if (window.getFirst().size() != lanes.size() ||
      window.getLast().size() != lanes.size() || shape.size() != lanes.size() ||
      window.getStride().size() != window.getShape().size())
    return error() << "through a window that does not have " << lanes.size()
                   << " axes, as the lanes do";
  SignalType type = getSignalType(op.getInputs()[index]);
  Extent pieces = countElements(shape);
  if (pieces.getUsual() < 0 || !type.getSize().isMultipleOf(pieces))
    return error() << "in " << pieces << " lanes, which do not divide its "
                   << type.getSize() << " elements";
  Shape extents;
  for (auto [axis, first, last] :
       llvm::enumerate(window.getFirst(), window.getLast())) {
    bool isSlice =
        first == last && first >= 0 && first < shape[axis].getUsual();
    if (first > last ||
        !(isSlice || (llvm::isInt<32>(first) && llvm::isInt<32>(last))))
      return error() << "through a window from " << first << " to " << last
                     << "; offsets must ascend and fit in 32 bits";
    extents.push_back(last - first + 1);
    int64_t stride = window.getStride(axis);
    if (op.getNumLanes() != 0 &&
        (!llvm::isInt<42>(stride) ||
         countElements({lanes[axis] - 1, std::abs(stride)}).getUsual() >=
             shape[axis].getUsual()))
      return error() << "with " << lanes[axis] << " lanes that lie " << stride
                     << " apart, along an axis of " << shape[axis];
  }
  if (op.getNumLanes() == 0)
    return getDeclaredSize(op.getRegion().getArgumentTypes(), index);

  if (window.getBorder() == Border::Past &&
      (window.getStride(0) < 0 ||
       !(shape[0] - ((lanes[0] - 1) * window.getStride(0)) -
         window.getLast()[0])
            .isAtLeast(1)))
    return error() << "through a window that reaches into later ticks";
  Extent piece = type.getSize() / pieces;
  if (!piece.isConstant() ||
      (window.getBorder() == Border::Past && !pieces.isConstant()))
    return error() << "through a window over pieces of " << piece
                   << " elements, in " << pieces
                   << " lanes, which needs a constant size";
  auto isFillOf = [&](Extent size) {
    return window.getFill().getType() ==
           getTokenAttr(SignalType::get(size, type.getElementType())).getType();
  };
  if (window.getFill() &&
      !(window.getBorder() == Border::Zero && isFillOf(1)) &&
      !(window.getBorder() == Border::Past && isFillOf(piece)))
    return error() << "with a fill, which must be one element for the border "
                      "'zero', or one piece for 'past'";
  extents.push_back(piece);
  return countElements(extents);
}

/// The number of elements that one lane reads from input `index`.
static FailureOr<Extent> verifyAccess(ParallelMapOp op, unsigned index) {
  auto error = [&] { return complain(op) << "reads input " << index << " "; };
  Attribute access = op.getAccesses()[index];
  ShapeRef lanes = op.getLanes();
  Extent size = getSignalType(op.getInputs()[index]).getSize();
  if (isa<WholeAccessAttr>(access))
    return size;
  if (auto window = dyn_cast<WindowAccessAttr>(access))
    return verifyWindow(op, index, window);

  if (auto map = dyn_cast<AxesAccessAttr>(access)) {
    if (map.getAxes().size() != map.getShape().size() ||
        countElements(map.getShape()) != size)
      return error() << "with axes [" << map.getAxes() << "] of ["
                     << map.getShape() << "], which do not describe its "
                     << size << " elements";
    Extent piece = 1;
    for (auto [axis, extent] : llvm::zip_equal(map.getAxes(), map.getShape())) {
      if (axis == -1)
        piece *= extent;
      else if (axis < 0 || axis >= static_cast<int64_t>(lanes.size()))
        return error() << "along lane axis " << axis
                       << ", which does not exist";
      else if (lanes[axis] != extent)
        return error() << "with " << lanes[axis] << " lanes along an axis of "
                       << extent << " elements";
    }
    return piece;
  }

  if (!size.isMultipleOf(op.getNumLanes()))
    return error() << "in " << op.getNumLanes()
                   << " lanes, which do not divide its " << size << " elements";
  Shape extents;
  if (auto history = dyn_cast<HistoryAccessAttr>(access)) {
    if (history.getTicks() < 1)
      return error() << "with a history of less than one tick";
    if (op.getNumLanes() != 0 && !(size / op.getNumLanes()).isConstant())
      return error() << "with a history of pieces of "
                     << size / op.getNumLanes()
                     << " elements, which needs a constant size";
    extents.push_back(history.getTicks());
  }
  if (op.getNumLanes() == 0)
    return getDeclaredSize(op.getRegion().getArgumentTypes(), index);
  extents.push_back(size / op.getNumLanes());
  return countElements(extents);
}

LogicalResult ParallelMapOp::verifyRegions() {
  if (failed(verifyLanes(*this, getLanes())))
    return failure();
  if (getAccesses().size() != getNumOperands())
    return complain(*this) << "needs one access for each of its "
                           << quantity(getNumOperands(), "input");

  SmallVector<Type> arguments;
  for (auto [index, input] : llvm::enumerate(getInputs())) {
    FailureOr<Extent> size = verifyAccess(*this, index);
    if (failed(size))
      return failure();
    auto piece = SignalType::getChecked(
        [&] { return complain(*this) << "reads too much at once: "; },
        getContext(), *size, getSignalType(input).getElementType());
    if (!piece)
      return failure();
    arguments.push_back(piece.getTokenType());
  }

  SmallVector<Type> results;
  for (auto [index, output] : llvm::enumerate(getOutputs())) {
    SignalType type = getSignalType(output);
    if (!type.getSize().isMultipleOf(getNumLanes()))
      return complain(*this)
             << "writes output " << index << " in " << getNumLanes()
             << " lanes, which do not divide its " << type.getSize()
             << " elements";
    Extent size = getNumLanes() == 0
                      ? getDeclaredSize(
                            getRegion().front().back().getOperandTypes(), index)
                      : type.getSize() / getNumLanes();
    results.push_back(
        SignalType::get(size, type.getElementType()).getTokenType());
  }
  return verifyCalls(*this, arguments, results);
}

LogicalResult ActorOp::verifyRegions() {
  auto getTypes = [&](StringRef name, ArrayRef<int64_t> counts,
                      ValueRange signals,
                      SmallVector<Type> &types) -> LogicalResult {
    types.clear();
    if (counts.size() != signals.size())
      return complain(*this) << "needs " << quantity(signals.size(), "number")
                             << " in '" << name << "'";
    for (auto [count, signal] : llvm::zip_equal(counts, signals)) {
      SignalType type = getSignalType(signal);
      if (count < 1 || count > INT32_MAX ||
          countElements({count, type.getTokenBytes()}).getUsual() >
              kMaxTokenBytes)
        return complain(*this) << "has " << count << " in '" << name
                               << "', but needs 1 to 2^31 - 1 tokens of at "
                                  "most 1 TiB together";
      types.push_back(
          SignalType::get(count * type.getSize(), type.getElementType())
              .getTokenType());
    }
    return success();
  };
  SmallVector<Type> arguments, results;
  if (failed(getTypes("consumes", getConsumes(), getInputs(), arguments)) ||
      failed(getTypes("history", getSeen(), getInputs(), arguments)) ||
      failed(getTypes("produces", getProduces(), getOutputs(), results)))
    return failure();
  return verifyCalls(*this, arguments, results);
}

//===----------------------------------------------------------------------===//
// Wiring, state and sources
//===----------------------------------------------------------------------===//

static LogicalResult verifyPieces(Operation *op, StringRef noun,
                                  ValueRange pieces, SignalType whole) {
  if (pieces.empty())
    return complain(op) << "needs at least one " << noun;
  Extent size;
  for (auto [index, piece] : llvm::enumerate(pieces)) {
    SignalType type = getSignalType(piece);
    if (type.getElementType() != whole.getElementType())
      return complain(op) << "has elements of " << type.getElementType()
                          << " at " << noun << " " << index << ", but needs "
                          << whole.getElementType();
    if (pieces.size() > 1 && !type.getSize().isConstant())
      return complain(op) << "has " << type.getSize() << " elements at " << noun
                          << " " << index << ", but needs a constant size";
    size += type.getSize();
  }
  if (size != whole.getSize())
    return complain(op) << "has " << size << " elements in its " << noun
                        << "s, but needs " << whole.getSize();
  return success();
}

LogicalResult ZipOp::verify() {
  return verifyPieces(*this, "input", getInputs(), getType());
}

LogicalResult UnzipOp::verify() {
  return verifyPieces(*this, "output", getOutputs(), getInput().getType());
}

static LogicalResult verifyToken(Operation *op, DenseElementsAttr value,
                                 SignalType signal) {
  Type expected = getTokenAttr(signal).getType();
  if (value.getType() != expected)
    return complain(op) << "has a value of " << Type(value.getType())
                        << ", but needs " << expected;
  return success();
}

LogicalResult DelayOp::verify() {
  if (getCount() > INT32_MAX ||
      countElements({int64_t(getCount()), getType().getTokenBytes()})
              .getUsual() > kMaxTokenBytes)
    return complain(*this) << "holds more than 2^31 - 1 tokens or 1 TiB";
  return verifyToken(*this, getInitial(), getOutput().getType());
}

LogicalResult ConstantOp::verify() {
  return verifyToken(*this, getValue(), getType());
}

LogicalResult ParameterOp::verify() {
  if (failed(verifyPort(*this, getPort(), getType())))
    return failure();
  return verifyToken(*this, getInitial(), getType());
}

LogicalResult IndexOp::verify() {
  if (failed(verifyLanes(*this, getLanes())))
    return failure();
  if (*llvm::max_element(getUsual(getLanes())) - 1 > INT32_MAX)
    return complain(*this) << "has coordinates that do not fit in i32";
  Type element = IntegerType::get(getContext(), 32);
  auto type = SignalType::getChecked(
      [&] { return complain(*this) << "has too many lanes: "; }, getContext(),
      countElements(getLanes()), element);
  if (!type)
    return failure();
  return verifyTypes(*this, "output", getResultTypes(),
                     SmallVector<Type>(getLanes().size(), type));
}

LogicalResult TickOp::verify() {
  return verifyTypes(*this, "output", (*this)->getResultTypes(),
                     SignalType::get(getType().getSize() == 0
                                         ? Extent(1)
                                         : getType().getSize(),
                                     IntegerType::get(getContext(), 64)));
}

//===----------------------------------------------------------------------===//
// Folds
//===----------------------------------------------------------------------===//

template <typename FoldOp>
static LogicalResult verifyRowFold(FoldOp op) {
  SignalType input = op.getInput().getType();
  Extent length = op.getLength();
  constexpr bool kReduces = std::is_same_v<FoldOp, ReduceOp>;
  if (kReduces && length == 0)
    return complain(op) << "has empty rows, which fold to no value";
  if (length.getUsual() < 0 ||
      !input.getSize().isMultipleOf(countElements({length, op.getInner()})))
    return complain(op) << "cannot cut " << input.getSize()
                        << " elements into rows of " << length;
  Type element = input.getElementType();
  Type output =
      kReduces ? SignalType::get(input.getSize() / length, element) : input;
  if (failed(verifyTypes(op, "output", op->getResultTypes(), output)))
    return failure();
  return verifyCalls(op, {element, element}, element);
}

LogicalResult ReduceOp::verifyRegions() { return verifyRowFold(*this); }

LogicalResult PrefixOp::verifyRegions() { return verifyRowFold(*this); }

LogicalResult AccumulateOp::verifyRegions() {
  Type element = getType().getElementType();
  return verifyCalls(*this, {element, element}, element);
}

LogicalResult ScatterOp::verifyRegions() {
  SignalType indices = getIndices().getType();
  Type element = getOutput().getType().getElementType();
  if (!isa<IntegerType>(indices.getElementType()))
    return complain(*this) << "has indices of " << indices.getElementType()
                           << ", but needs integers";
  SignalType values = getValues().getType();
  if (values.getSize() != indices.getSize() ||
      values.getElementType() != element)
    return complain(*this) << "has the values " << values << ", but needs one "
                           << element << " for each of its "
                           << indices.getSize() << " indices";
  return verifyCalls(*this, {element, element}, element);
}
