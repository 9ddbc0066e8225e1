//===- InferSizes.cpp - The sizes and shapes of a model's tokens ----------===//
//
// Keys and functions state some sizes. Zips, unzips and reductions relate
// others, and are looked at again whenever one of their ports is settled. When
// nothing more follows, the defaults of docs/model-format.md are tried one at a
// time. The work is linear in the number of ports.
//
//===----------------------------------------------------------------------===//

#include "Inference.h"
#include "llvm/ADT/SetVector.h"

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
  SizeInference(Model &model, TokenReader &tokens)
      : tokens(tokens), processes(model.getProcesses()), sizes(model) {}
  LogicalResult run();

private:
  bool isKnown(const Port &port) { return sizes[port].origin != nullptr; }
  /// Zero while it is unknown.
  int64_t getSize(const Port &port) { return sizes[port].value; }
  /// Null while it depends on a reduction that is not worked out yet.
  const Shape *getShape(Port &port);

  void watchRelations();
  LogicalResult require(const Port &port, int64_t size);
  LogicalResult applyKeys(Process &process);
  LogicalResult applyOperand(const Port &port, const c::Operand &operand);

  LogicalResult solveJunction(const Junction &junction);
  LogicalResult solveReduction(const Process &reduce);
  LogicalResult propagate();

  /// Settles the size, unless something else has.
  LogicalResult suggest(const Port &port, int64_t size);
  LogicalResult suggestFromValues();
  LogicalResult suggestFromFunctions();
  LogicalResult suggestScalars();

  LogicalResult finishOperand(Port &port, const c::Operand &operand);
  LogicalResult finish(const Process &process);

  TokenReader &tokens;
  std::vector<Process *> processes;
  PortClasses<int64_t> sizes;

  std::deque<Junction> junctions;
  /// By class: the junctions, once for each port, and the reductions that read.
  DenseMap<unsigned, SmallVector<Junction *, 1>> junctionsOf;
  DenseMap<unsigned, SmallVector<const Process *, 1>> reductionsOf;
  std::deque<const Junction *> solvable;
  std::deque<const Process *> reductions;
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

int64_t graphml::getNumPieces(const Port &port) {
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
  llvm::append_range(reductions, reductionsOf.lookup(index));
  return success();
}

void SizeInference::watchRelations() {
  for (const Process *process : processes)
    if (process->kind == Kind::Scatter)
      sizes.join(*process->inputs[1], *process->inputs[2]);

  for (const Process *process : processes) {
    if (process->kind == Kind::Reduce)
      reductionsOf[sizes.getIndex(*process->inputs[0])].push_back(process);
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

LogicalResult SizeInference::applyOperand(const Port &port,
                                          const c::Operand &operand) {
  const Access &access = port.access;
  if (!operand.isPointer && access.pieces > 1)
    return port.emitError()
           << "the function gets " << countElements(access.pieces)
           << " or more here, so parameter '" << operand.name
           << "' must be a pointer";
  // Elsewhere, f2cc's models may have any `array_size` on a value.
  if (int64_t size = port.arraySize.value_or(1);
      port.isState && !operand.isPointer && size != 1 &&
      !countsFields(port, size))
    return port.emitError()
           << "the state has " << countElements(size) << ", so parameter '"
           << operand.name << "' must be a pointer";
  std::optional<int64_t> piece = operand.isPointer ? port.arraySize : 1;
  if (!piece && access.kind == Access::Axes &&
      !llvm::is_contained(access.axes, -1))
    piece = 1;
  if (!piece)
    return success();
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
  for (const Port *port : {process.stop, process.iteration})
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
    if (process.kind == Kind::Reduce)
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

LogicalResult SizeInference::solveReduction(const Process &reduce) {
  Port &input = *reduce.inputs[0];
  Port &output = *reduce.outputs[0];
  const Shape *shape = isKnown(input) ? getShape(input) : nullptr;
  if (!shape)
    return success();
  if (!shape->empty() && shape->back() == 0)
    return reduce.emitError() << "cannot reduce rows without elements";
  ArrayRef<int64_t> rows = ArrayRef(*shape).drop_back(shape->empty() ? 0 : 1);
  if (!output.shape) {
    output.shape = Shape(rows);
    llvm::append_range(reductions, reductionsOf.lookup(sizes.getIndex(output)));
  }
  auto [size, origin] = sizes[output];
  if (!origin || size == getNumElements(rows))
    return require(output, getNumElements(rows));
  InFlightDiagnostic error = reduce.emitError();
  error << "size mismatch: reducing the last axis of the shape '";
  llvm::interleave(*shape, error, " ");
  error << "' gives " << countElements(getNumElements(rows)) << ", but "
        << origin->describe() << " has " << size
        << "; give the in port the 'shape' that you mean";
  error.attachNote(origin->loc) << "that port is here";
  return error;
}

LogicalResult SizeInference::propagate() {
  auto pop = [](auto &queue) {
    auto *front = queue.front();
    queue.pop_front();
    return front;
  };
  LogicalResult result = success();
  while (succeeded(result)) {
    if (!solvable.empty())
      result = solveJunction(*pop(solvable));
    else if (!reductions.empty())
      result = solveReduction(*pop(reductions));
    else if (!divisible.empty())
      result = solveJunction(*pop(divisible));
    else
      break;
  }
  return result;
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
      if (int64_t piece = operand.declaredSize / port->access.pieces)
        if (failed(
                suggest(*port, getNumElements({getNumPieces(*port), piece}))))
          return failure();
  if (failed(suggestFromValues()))
    return failure();

  for (const Process *map : maps)
    for (const Port *port : map->getPorts()) {
      bool isOne = port->isInput ? port->access.kind == Access::Window ||
                                       port->access.kind == Access::History
                                 : map->outputs.size() > 1;
      if (isOne && failed(suggest(*port, map->getNumLanes())))
        return failure();
    }
  return success();
}

LogicalResult SizeInference::suggestScalars() {
  // Guessing for these could let a function run off the end of its token.
  DenseSet<unsigned> unsafe;
  for (const Junction &junction : junctions)
    if (junction.pieces.size() > 1)
      unsafe.insert(sizes.getIndex(*junction.whole));
  for (const Process *process : processes)
    if (process->function)
      for (const Port *port : process->getPorts())
        unsafe.insert(sizes.getIndex(*port));
  for (const Process *process : processes)
    for (const Port *port : process->getPorts())
      if (!unsafe.contains(sizes.getIndex(*port)) && failed(suggest(*port, 1)))
        return failure();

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
  if (isMap(process))
    for (auto [port, operand] : getOperands(process))
      if (failed(finishOperand(*port, operand)))
        return failure();
  return success();
}

LogicalResult SizeInference::run() {
  watchRelations();
  for (Process *process : processes)
    if (failed(applyKeys(*process)))
      return failure();
  if (failed(propagate()) || failed(suggestFromFunctions()) ||
      failed(suggestScalars()))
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
  return SizeInference(model, tokens).run();
}
