//===- InferSizes.cpp - The sizes and shapes of a model's tokens ----------===//
//
// Keys and functions state some sizes. Zips, unzips, reductions, views and
// scatters relate others, and are looked at again whenever one of their ports
// is settled. When nothing more follows, the defaults of docs/model-format.md
// are tried one at a time. The work is linear in the number of ports.
//
//===----------------------------------------------------------------------===//

#include "Inference.h"
#include "Views.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

namespace {

/// A zip or an unzip: the size of `whole` is the sum of those of `pieces`.
struct Junction {
  const Process *process;
  const Port *whole;
  ArrayRef<Port *> pieces;
  /// The number of ports that are still to be settled.
  size_t open;
};

class SizeInference {
public:
  SizeInference(Model &model, TokenReader &tokens,
                std::vector<Process *> processes)
      : tokens(tokens), processes(std::move(processes)), sizes(model) {}
  LogicalResult run();
  LogicalResult sketch();

private:
  bool isKnown(const Port &port) { return sizes[port].origin != nullptr; }
  /// Zero while it is unknown.
  int64_t getSize(const Port &port) { return sizes[port].value; }
  /// Null while it depends on a reduction or a view that is not worked out yet.
  const Shape *getShape(Port &port);

  void watchRelations();
  LogicalResult require(const Port &port, int64_t size);
  LogicalResult applyKeys(Process &process);
  LogicalResult applyOperand(Port &port, const c::Operand &operand);
  LogicalResult shareOut();

  LogicalResult solveJunction(const Junction &junction);
  LogicalResult solveReshaping(const Process &process);
  LogicalResult solveScatter(const Process &scatter);
  LogicalResult propagate(bool mayGuess = true);

  /// Settles the size, unless something else has.
  LogicalResult suggest(const Port &port, int64_t size);
  LogicalResult suggestFromValues();
  LogicalResult suggestFromFunctions();
  LogicalResult suggestScalars();
  LogicalResult solve();
  LogicalResult checkSettled();

  LogicalResult finishOperand(Port &port, const c::Operand &operand);
  LogicalResult finish(const Process &process);

  TokenReader &tokens;
  std::vector<Process *> processes;
  PortClasses<int64_t> sizes;

  std::deque<Junction> junctions;
  /// By class: the junctions, once for each port, the reductions and views that
  /// read, and the scatters.
  DenseMap<unsigned, SmallVector<Junction *, 1>> junctionsOf;
  DenseMap<unsigned, SmallVector<const Process *, 1>> reshapingsOf, scattersOf;
  std::deque<const Junction *> solvable;
  std::deque<const Process *> reshapings, scatters;
  /// The ports that have either one element for each lane, or one for all.
  std::vector<Port *> undecided;
  /// Junctions whose whole is known, to be cut evenly as a last resort.
  std::deque<const Junction *> divisible;
};

} // namespace

static std::string countElements(int64_t size) {
  return std::to_string(size) + (size == 1 ? " element" : " elements");
}

static bool isTooLarge(int64_t size, const Port &port) {
  return getNumElements({size, getElementBytes(port.element->type)}) >
         kMaxElements;
}

/// Whether the shape of its output follows from that of its input.
static bool isReshaping(const Process &process) {
  return process.kind == Kind::Reduce || isView(process);
}

/// Whether one token may serve all the lanes that read `port`.
static bool mayBroadcast(const Port &port) {
  return port.isInput && !port.isState && port.access.isDefault &&
         port.access.kind == Access::Lane && port.process->getNumLanes() != 1;
}

int64_t graphml::getNumPieces(const Port &port) {
  if (size_t rank = port.access.stride.size())
    return port.shape ? getNumElements(ArrayRef(*port.shape).take_front(rank))
                      : 1;
  if (port.access.kind == Access::Whole)
    return 1;
  if (port.access.kind != Access::Axes)
    return port.process->getNumLanes();
  Shape indexed;
  for (int64_t axis : port.access.axes)
    if (axis >= 0)
      indexed.push_back(port.process->lanes[axis]);
  return getNumElements(indexed);
}

//===----------------------------------------------------------------------===//
// Facts
//===----------------------------------------------------------------------===//

/// Says how the size of a port came about.
static std::string explain(const Port &port, int64_t size) {
  int64_t pieces = getNumPieces(port);
  if (port.process->kind != Kind::ParallelMap || pieces <= 1 || size % pieces)
    return countElements(size);
  return countElements(size) + " (" + std::to_string(pieces) + " lanes of " +
         std::to_string(size / pieces) + ")";
}

LogicalResult SizeInference::require(const Port &port, int64_t size) {
  if (isTooLarge(size, port))
    return port.emitError() << "the token is over the limit of 2^40 bytes";
  auto &known = sizes[port];
  if (known.origin && known.value == size)
    return success();
  if (known.origin == &port)
    return port.emitError()
           << "size mismatch: the port's shape has "
           << countElements(known.value) << ", but its process or "
           << "'array_size' needs " << explain(port, size);
  if (known.origin) {
    InFlightDiagnostic error = port.emitError()
                               << "size mismatch: this port has "
                               << explain(port, size) << ", but "
                               << known.origin->describe() << " has "
                               << explain(*known.origin, known.value);
    if (known.value == 1 && port.isInput && !port.process->lanes.empty())
      error << "; the access 'whole' gives every lane the same token";
    error.attachNote(known.origin->loc) << "the other port is here";
    return error;
  }

  known = {size, &port};
  unsigned index = sizes.getIndex(port);
  for (Junction *junction : junctionsOf.lookup(index)) {
    if (--junction->open <= 1)
      solvable.push_back(junction);
    if (sizes.getIndex(*junction->whole) == index)
      divisible.push_back(junction);
  }
  llvm::append_range(reshapings, reshapingsOf.lookup(index));
  llvm::append_range(scatters, scattersOf.lookup(index));
  return success();
}

void SizeInference::watchRelations() {
  for (const Process *process : processes) {
    if (process->kind == Kind::Scatter)
      for (const Port *port : llvm::drop_begin(process->inputs))
        scattersOf[sizes.getIndex(*port)].push_back(process);
    if (isReshaping(*process))
      reshapingsOf[sizes.getIndex(*process->inputs[0])].push_back(process);
    if (process->kind != Kind::Zip && process->kind != Kind::Unzip)
      continue;
    ArrayRef<Port *> whole = process->outputs;
    ArrayRef<Port *> pieces = process->inputs;
    if (process->kind == Kind::Unzip)
      std::swap(whole, pieces);
    junctions.push_back({process, whole[0], pieces, pieces.size() + 1});
    for (const Port *port : process->getPorts())
      junctionsOf[sizes.getIndex(*port)].push_back(&junctions.back());
  }
}

/// Whether `size` counts the numbers in the initial value of a struct, as the
/// `state_size` that Python writes for a list does.
static bool countsFields(const Port &state, int64_t size) {
  auto numCommas = state.process->initialText->str().count(',');
  return isa<RecordType>(state.element->type) &&
         size == static_cast<int64_t>(numCommas) + 1;
}

LogicalResult SizeInference::applyOperand(Port &port,
                                          const c::Operand &operand) {
  const Access &access = port.access;
  if (!operand.isPointer && access.pieces > 1 && !port.isInput)
    return port.emitError() << "the function gives " << access.pieces
                            << " tokens here, so make it void, with a trailing "
                               "pointer for them";
  if (!operand.isPointer && access.pieces > 1)
    return port.emitError()
           << "the function gets " << countElements(access.pieces)
           << " or more here, so parameter '" << operand.name
           << "' must be a pointer";
  // Elsewhere, f2cc's models may have any `array_size` on a value.
  if (int64_t size = port.arraySize.value_or(1);
      port.isState && !operand.isPointer && size != 1 &&
      !countsFields(port, size) && size != port.process->getNumLanes())
    return port.emitError()
           << "the state has " << countElements(size) << ", so parameter '"
           << operand.name << "' must be a pointer";
  std::optional<int64_t> piece = operand.isPointer ? port.arraySize : 1;
  if (!piece && access.kind == Access::Axes &&
      !llvm::is_contained(access.axes, -1))
    piece = 1;
  if (!piece || !access.stride.empty())
    return success();
  if (!operand.isPointer && mayBroadcast(port)) {
    undecided.push_back(&port);
    return success();
  }
  return require(port, getNumElements({getNumPieces(port), *piece}));
}

LogicalResult SizeInference::applyKeys(Process &process) {
  // f2cc reads the size of such a function's last array from the out port.
  if (process.kind == Kind::Map && process.inputs.size() > 1 &&
      process.outputs.size() == 1 && !process.function->outputs[0].isPointer &&
      !process.inputs.back()->arraySize && process.outputs[0]->arraySize > 1)
    process.inputs.back()->arraySize = process.outputs[0]->arraySize;

  for (Port *port : process.getPorts()) {
    if (port->shape && failed(require(*port, getNumElements(*port->shape))))
      return failure();
    if (!isMap(process) && port->arraySize &&
        failed(require(*port, *port->arraySize)))
      return failure();
    if ((process.kind == Kind::Index || process.kind == Kind::Tick) &&
        failed(require(*port, process.getNumLanes())))
      return failure();
  }
  for (const Port *port : {process.stop, process.iteration, process.limit})
    if (port && failed(require(*port, 1)))
      return failure();
  if (isMap(process))
    for (auto [port, operand] : getOperands(process))
      if (failed(applyOperand(*port, operand)))
        return failure();
  return success();
}

//===----------------------------------------------------------------------===//
// Relations
//===----------------------------------------------------------------------===//

const Shape *SizeInference::getShape(Port &port) {
  llvm::SmallSetVector<Port *, 4> path;
  Port *root = &port;
  while (!root->shape && root->source && path.insert(root))
    root = root->source;

  if (!root->shape) {
    const Process &process = *root->process;
    if (isReshaping(process))
      return nullptr;
    bool hasLanes =
        process.kind == Kind::ParallelMap || process.kind == Kind::Index;
    root->shape = hasLanes ? process.lanes : Shape();
    int64_t pieces = getNumElements(*root->shape);
    int64_t piece =
        pieces ? getSize(port) / pieces : root->arraySize.value_or(1);
    // Lanes that do not divide the token are reported at the end.
    if (piece * pieces != getSize(port))
      root->shape = {getSize(port)};
    else if (piece != 1)
      root->shape->push_back(piece);
  }
  for (Port *step : path) {
    step->shape = root->shape;
    step->isShapeStated = root->isShapeStated;
  }
  return &*root->shape;
}

/// Gives the pieces that are still open equal shares of the rest.
LogicalResult SizeInference::solveJunction(const Junction &junction) {
  int64_t sum = 0;
  SmallVector<const Port *> open;
  for (const Port *piece : junction.pieces) {
    sum = std::min(sum + getSize(*piece), kMaxElements + 1);
    if (!isKnown(*piece))
      open.push_back(piece);
  }
  auto [whole, origin] = sizes[*junction.whole];
  if (!origin)
    return open.empty() ? require(*junction.whole, sum) : success();

  int64_t rest = whole - sum;
  auto numOpen = static_cast<int64_t>(open.size());
  bool isEven = (rest > 0 || whole == 0) && rest >= 0 && numOpen > 0 &&
                rest % numOpen == 0;
  if (isEven || (open.empty() && rest == 0))
    return success(llvm::all_of(open, [&](const Port *piece) {
      return succeeded(require(*piece, rest / numOpen));
    }));

  InFlightDiagnostic error = junction.process->emitError() << "size mismatch: ";
  if (rest > 0 && !open.empty())
    error << "cannot cut " << countElements(rest) << " into " << numOpen
          << " equal pieces; give the ports an 'array_size'";
  else
    error << "the pieces add up to " << (open.empty() ? "" : "more than ")
          << countElements(sum) << ", but port '" << junction.whole->name
          << "' has " << whole;
  error.attachNote(origin->loc) << "the whole has its size from here";
  return error;
}

/// The axis of `shape` that a fold's rows follow. A scalar counts as a row.
static FailureOr<size_t> findAxis(const Process &fold, const Shape &shape) {
  auto rank = std::max<int64_t>(int64_t(shape.size()), 1);
  if (fold.axis >= -rank && fold.axis < rank)
    return size_t(llvm::mod(fold.axis, rank));
  return fold.emitError() << "there is no axis " << fold.axis
                          << " in the shape '"
                          << llvm::interleaved(shape, " ").str()
                          << "'; give the in port the 'shape' that you mean";
}

static FailureOr<Shape> getResultShape(const Process &process, Shape shape) {
  if (isView(process)) {
    FailureOr<View> view = getView(process, shape);
    if (failed(view))
      return failure();
    return view->shape;
  }
  FailureOr<size_t> axis = findAxis(process, shape);
  if (failed(axis))
    return failure();
  if (shape.empty())
    return shape;
  if (shape[*axis] == 0)
    return process.emitError() << "cannot reduce rows without elements";
  shape.erase(shape.begin() + *axis);
  return shape;
}

LogicalResult SizeInference::solveReshaping(const Process &process) {
  Port &input = *process.inputs[0];
  Port &output = *process.outputs[0];
  const Shape *shape = isKnown(input) ? getShape(input) : nullptr;
  if (!shape)
    return success();
  FailureOr<Shape> result = getResultShape(process, *shape);
  if (failed(result))
    return failure();
  if (!output.shape) {
    output.shape = *result;
    output.isShapeStated = isView(process);
    llvm::append_range(reshapings, reshapingsOf.lookup(sizes.getIndex(output)));
  }
  auto [size, origin] = sizes[output];
  if (!origin || size == getNumElements(*result))
    return require(output, getNumElements(*result));
  InFlightDiagnostic error = process.emitError() << "size mismatch: ";
  if (isView(process))
    error << (process.kind == Kind::Slice ? "slicing" : "repeating");
  else if (process.axis == -1)
    error << "reducing the last axis of";
  else
    error << "reducing axis " << process.axis << " of";
  error << " the shape '" << llvm::interleaved(*shape, " ").str() << "' gives "
        << countElements(getNumElements(*result)) << ", but "
        << origin->describe() << " has " << size
        << "; give the in port the 'shape' that you mean";
  error.attachNote(origin->loc) << "that port is here";
  return error;
}

/// There is a value for each index, or one for all.
LogicalResult SizeInference::solveScatter(const Process &scatter) {
  const Port &indices = *scatter.inputs[1], &values = *scatter.inputs[2];
  if (!isKnown(values))
    return require(values, getSize(indices));
  if (getSize(values) == 1)
    return success();
  return isKnown(indices) ? require(values, getSize(indices))
                          : require(indices, getSize(values));
}

LogicalResult SizeInference::propagate(bool mayGuess) {
  auto pop = [](auto &queue) {
    auto *front = queue.front();
    queue.pop_front();
    return front;
  };
  LogicalResult result = success();
  while (succeeded(result)) {
    if (!solvable.empty())
      result = solveJunction(*pop(solvable));
    else if (!reshapings.empty())
      result = solveReshaping(*pop(reshapings));
    else if (mayGuess && !scatters.empty())
      result = solveScatter(*pop(scatters));
    else if (mayGuess && !divisible.empty())
      result = solveJunction(*pop(divisible));
    else
      break;
  }
  return result;
}

/// The process that makes the tokens which reach `port`.
static const Process &findProducer(const Port &port) {
  llvm::SmallPtrSet<const Port *, 4> seen;
  const Port *root = &port;
  while (root->source && seen.insert(root).second)
    root = root->source;
  return *root->process;
}

/// A value goes to all lanes if the token is known to be just one. Otherwise
/// the token has one for each.
LogicalResult SizeInference::shareOut() {
  // No other size would fit a constant that lanes of several numbers read.
  DenseMap<unsigned, int64_t> lanesOf;
  for (const Port *port : undecided) {
    int64_t lanes = port->process->getNumLanes();
    if (lanesOf.try_emplace(sizes.getIndex(*port), lanes).first->second !=
            lanes &&
        !isKnown(*port) && findProducer(*port).inputs.empty() &&
        hasInitialValue(findProducer(*port)) && failed(require(*port, 1)))
      return failure();
  }
  // A reduction's size may follow from that of another port here.
  std::vector<Port *> first, last;
  for (Port *port : undecided)
    (isKnown(*port) || !isReshaping(findProducer(*port)) ? first : last)
        .push_back(port);
  for (Port *port : llvm::concat<Port *>(first, last)) {
    if (failed(propagate(/*mayGuess=*/false)))
      return failure();
    if (isKnown(*port) && getSize(*port) == 1)
      port->access.kind = Access::Whole;
    else if (failed(require(*port, port->process->getNumLanes())))
      return failure();
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Defaults
//===----------------------------------------------------------------------===//

LogicalResult SizeInference::suggest(const Port &port, int64_t size) {
  if (isKnown(port))
    return success();
  return success(succeeded(require(port, size)) && succeeded(propagate()));
}

LogicalResult SizeInference::suggestFromValues() {
  for (const Process *process : processes) {
    if (!hasInitialValue(*process) || isKnown(*process->outputs[0]))
      continue;
    FailureOr<std::optional<Shape>> shape = tokens.suggestShape(*process);
    if (failed(shape))
      return failure();
    if (!shape->has_value())
      continue;
    process->outputs[0]->shape = *shape;
    if (failed(suggest(*process->outputs[0], getNumElements(**shape))))
      return failure();
  }
  return success();
}

LogicalResult SizeInference::suggestFromFunctions() {
  auto maps = llvm::make_filter_range(
      processes, [](const Process *process) { return isMap(*process); });
  for (const Process *map : maps)
    for (auto [port, operand] : getOperands(*map))
      if (int64_t piece = operand.declaredSize / port->access.pieces;
          piece != 0 && port->access.stride.empty())
        if (failed(
                suggest(*port, getNumElements({getNumPieces(*port), piece}))))
          return failure();
  if (failed(suggestFromValues()))
    return failure();

  for (const Process *map : maps)
    for (const Port *port : map->getPorts()) {
      bool isOne = port->access.kind == Access::Window ||
                   port->access.kind == Access::History ||
                   (!port->isInput && map->outputs.size() > 1);
      if (isOne && port->access.stride.empty() &&
          failed(suggest(*port, map->getNumLanes())))
        return failure();
    }
  for (const Process *process : processes)
    if (process->kind == Kind::Scatter && isKnown(*process->inputs[2]) &&
        failed(suggest(*process->inputs[1], 1)))
      return failure();
  return success();
}

LogicalResult SizeInference::suggestScalars() {
  // Guessing for these could let a function run off the end of its token.
  DenseSet<unsigned> unsafe;
  for (const Junction &junction : junctions)
    if (junction.pieces.size() > 1)
      unsafe.insert(sizes.getIndex(*junction.whole));
  for (const Process *process : processes)
    if (process->function || isView(*process))
      for (const Port *port : process->getPorts())
        unsafe.insert(sizes.getIndex(*port));
  for (const Process *process : processes)
    for (const Port *port : process->getPorts())
      if (!unsafe.contains(sizes.getIndex(*port)) && failed(suggest(*port, 1)))
        return failure();
  return success();
}

LogicalResult SizeInference::checkSettled() {
  // The error goes to a function's port first, where the size is best known.
  for (bool hasFunction : {true, false})
    for (const Process *process : processes)
      for (const Port *port : process->getPorts())
        if (!isKnown(*port) && (process->function || !hasFunction))
          return port->emitError()
                 << "nothing settles the size of this signal; give the port "
                    "an 'array_size' or a 'shape'";
  return success();
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

LogicalResult SizeInference::finishOperand(Port &port,
                                           const c::Operand &operand) {
  if (mayBroadcast(port) && !port.arraySize && port.size != 0 &&
      port.size == (operand.isOpenEnded ? 1 : operand.declaredSize))
    port.access.kind = Access::Whole;
  if (!port.access.stride.empty() && failed(checkStrides(port, operand)))
    return failure();
  int64_t pieces = getNumPieces(port);
  // Without lanes there are no calls, and any piece will do.
  int64_t piece = pieces              ? port.size / pieces
                  : operand.isPointer ? port.arraySize.value_or(1)
                                      : 1;
  if (piece * pieces != port.size) {
    InFlightDiagnostic error = port.emitError()
                               << "size mismatch: cannot cut "
                               << countElements(port.size) << " evenly among "
                               << pieces << " lanes";
    error.attachNote(sizes[port].origin->loc) << "the size comes from here";
    return error;
  }
  port.callSize = getNumElements({piece, port.access.pieces});
  if (isTooLarge(port.callSize, port))
    return port.emitError() << "a lane's piece is over the limit of 2^40 bytes";
  return checkShapes(port, operand);
}

LogicalResult SizeInference::finish(const Process &process) {
  if (process.kind == Kind::Prefix)
    return findAxis(process, *process.inputs[0]->shape);
  if (isMap(process))
    for (auto [port, operand] : getOperands(process))
      if (failed(finishOperand(*port, operand)))
        return failure();
  return success();
}

LogicalResult SizeInference::solve() {
  watchRelations();
  for (Process *process : processes)
    if (failed(applyKeys(*process)))
      return failure();
  return failure(failed(shareOut()) || failed(propagate()) ||
                 failed(suggestFromFunctions()) || failed(suggestScalars()));
}

LogicalResult SizeInference::sketch() {
  if (failed(solve()))
    return failure();
  for (const Process *process : processes)
    for (Port *port : process->getPorts())
      if (!isKnown(*port) || !getShape(*port))
        port->shape.reset();
  return success();
}

LogicalResult SizeInference::run() {
  if (failed(solve()) || failed(checkSettled()))
    return failure();
  for (const Process *process : processes)
    for (Port *port : process->getPorts()) {
      port->size = getSize(*port);
      // Only reductions that feed themselves are left without a shape.
      if (!getShape(*port))
        port->shape = {port->size};
    }
  return success(llvm::all_of(processes, [&](Process *process) {
    return succeeded(finish(*process));
  }));
}

LogicalResult graphml::inferSizes(Model &model, TokenReader &tokens) {
  return SizeInference(model, tokens, model.getProcesses()).run();
}

LogicalResult graphml::sketchShapes(Model &model, TokenReader &tokens,
                                    std::vector<Process *> processes) {
  return SizeInference(model, tokens, std::move(processes)).sketch();
}
