//===- Machine.cpp - Runs a network a process at a time -------------------===//
//
// Each op is computed as its description in ForSyDeOps.td reads.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

#include "forsyde/Import/DataElement.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cstring>
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::reference;

template <typename T>
static T read(const char *address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

long double reference::readScalar(const data::Scalar &scalar,
                                  const char *element) {
  const char *at = element + scalar.offset;
  int64_t bytes = scalar.element.bytes;
  if (scalar.element.kind == data::Element::Float)
    return bytes == 2   ? float(read<_Float16>(at))
           : bytes == 4 ? read<float>(at)
           : bytes == 8 ? read<double>(at)
                        : read<long double>(at);
  uint64_t bits = 0;
  std::memcpy(&bits, at, bytes);
  if (scalar.element.kind == data::Element::Signed)
    return llvm::SignExtend64(bits, 8 * bytes);
  return scalar.element.kind == data::Element::Bool ? bits != 0 : bits;
}

static void copyToken(const Token &from, char *to) {
  std::memcpy(to, from.data, from.getBytes());
}

static void fillToken(char *token, int64_t bytes, DenseElementsAttr value) {
  SmallVector<char> image = getTokenImage(value);
  for (int64_t at = 0; at < bytes; at += static_cast<int64_t>(image.size()))
    llvm::copy(image, token + at);
}

Coordinates reference::getCoordinates(ShapeRef shape, int64_t lane) {
  Coordinates coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- != 0; lane /= shape[axis])
    coordinates[axis] = lane % shape[axis];
  return coordinates;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

/// One use of a network, or a graph's own block.
struct Machine::Scope {
  /// Follows `value` through the ports of instances.
  Signal *resolve(Value value) {
    Scope *scope = this;
    while (!scope->signals.contains(value)) {
      if (auto argument = dyn_cast<BlockArgument>(value)) {
        value = scope->instance->getOperand(argument.getArgNumber());
        scope = scope->parent;
      } else {
        scope = scope->children[value.getDefiningOp()].get();
        value = scope->block->back().getOperand(
            cast<OpResult>(value).getResultNumber());
      }
    }
    return scope->signals[value];
  }

  Block *block = nullptr;
  Scope *parent = nullptr;
  Operation *instance = nullptr;
  DenseMap<Value, Signal *> signals;
  DenseMap<Operation *, std::unique_ptr<Scope>> children;
};

Machine::Machine(ModuleOp module, Functions functions, Monitor &monitor,
                 Position &position)
    : symbols(module), functions(std::move(functions)), monitor(monitor),
      position(position), hasRates(isDataflow(module)) {
  top = build(getTopNetwork(module)->getBody().front(), "");
  if (hasRates)
    addQueues();
}

Token Machine::allocate(SignalType type, int64_t copies) {
  std::unique_ptr<Layout> &layout = layouts[type.getElementType()];
  if (!layout)
    layout = std::make_unique<Layout>(getDataElement(type.getElementType()));
  size_t bytes = copies * type.getTokenBytes() + 1;
  void *data = memory.Allocate(
      bytes, std::max<size_t>(getElementAlignment(type.getElementType()), 16));
  std::memset(data, 0, bytes);
  return {static_cast<char *>(data), type.getSize(), layout.get()};
}

Signal *Machine::addSignal(Value value, Process *producer) {
  SignalType type = getSignalType(value);
  int64_t tokens =
      producer
          ? getProduced(producer->op, cast<OpResult>(value).getResultNumber())
          : 1;
  return &signals.emplace_back(Signal{
      allocate(SignalType::get(tokens * type.getSize(), type.getElementType())),
      producer});
}

void Machine::addProcesses(Scope &scope, const std::string &prefix,
                           Graph &graph,
                           std::vector<std::pair<Process *, Scope *>> &added) {
  for (Operation &op : scope.block->without_terminator()) {
    std::string name = prefix + getProcessId(&op).str();
    if (auto instance = dyn_cast<InstanceOp>(op)) {
      auto inner = std::make_unique<Scope>();
      inner->block =
          &symbols.lookup(instance.getNetwork())->getRegion(0).front();
      inner->parent = &scope;
      inner->instance = instance;
      addProcesses(*inner, name + ".", graph, added);
      scope.children[instance] = std::move(inner);
      continue;
    }
    Process &process = processes.emplace_back();
    process.op = &op;
    process.name = name;
    process.number = static_cast<int64_t>(processes.size()) - 1;
    process.firstSignal = graph.signals.size();
    for (Value result : op.getResults())
      process.outputs.push_back(scope.signals[result] =
                                    addSignal(result, &process));
    llvm::append_range(graph.signals, process.outputs);
    added.emplace_back(&process, &scope);
    prepare(process, prefix);
  }
}

/// Appends to `order` the producers of `root` that it lacks, then `root`.
static void schedule(Process *root, DenseSet<Process *> &seen,
                     std::vector<Process *> &order) {
  if (!seen.insert(root).second)
    return;
  SmallVector<std::pair<Process *, size_t>> path = {{root, 0}};
  while (!path.empty()) {
    auto &[process, next] = path.back();
    if (next == process->inputs.size() || isa<DelayOp>(process->op)) {
      order.push_back(process);
      path.pop_back();
    } else if (Process *producer = process->inputs[next++]->producer;
               producer && seen.insert(producer).second) {
      path.emplace_back(producer, 0);
    }
  }
}

Graph Machine::build(Block &block, const std::string &prefix) {
  Graph graph;
  Scope scope;
  scope.block = &block;
  for (Value argument : block.getArguments())
    graph.inputs.push_back(scope.signals[argument] =
                               addSignal(argument, nullptr));
  std::vector<std::pair<Process *, Scope *>> added;
  addProcesses(scope, prefix, graph, added);

  for (auto [process, home] : added)
    for (Value operand : process->op->getOperands())
      process->inputs.push_back(home->resolve(operand));
  for (Value operand : block.back().getOperands())
    graph.outputs.push_back(scope.resolve(operand));
  DenseSet<Process *> seen;
  for (Process *process : llvm::make_first_range(added))
    schedule(process, seen, graph.processes);
  return graph;
}

Body Machine::buildBody(Block &block) {
  Body body;
  DenseMap<Value, unsigned> indices;
  auto define = [&](Value value) {
    indices[value] = body.tokens.size();
    body.tokens.push_back(allocate(getSignalOfToken(value.getType())));
  };
  llvm::for_each(block.getArguments(), define);
  for (Operation &op : block.without_terminator()) {
    llvm::for_each(op.getResults(), define);
    Body::Call call{functions.calls.at(&op), {}, op.getNumOperands()};
    for (Value value : op.getOperands())
      call.tokens.push_back(indices.at(value));
    for (Value value : op.getResults())
      call.tokens.push_back(indices.at(value));
    body.calls.push_back(std::move(call));
  }
  for (Value value : block.back().getOperands())
    body.results.push_back(indices.at(value));
  return body;
}

/// The ticks whose tokens an access keeps, the present one among them.
static int64_t getDepth(Attribute access, ShapeRef lanes) {
  if (auto history = dyn_cast<HistoryAccessAttr>(access))
    return history.getTicks();
  auto window = dyn_cast<WindowAccessAttr>(access);
  if (!window || window.getBorder() != Border::Past)
    return 0;
  return 2 + (std::abs(window.getFirst()[0]) /
              std::max<int64_t>(window.getShape(lanes)[0], 1));
}

/// Gives a process its state, and a source the token that it always has.
void Machine::prepare(Process &process, const std::string &prefix) {
  Operation *op = process.op;
  if (auto loop = dyn_cast<IterateOp>(op)) {
    process.loop =
        std::make_unique<Graph>(build(loop.getRegion().front(), prefix));
    process.hasEffects =
        llvm::any_of(process.loop->processes,
                     [](const Process *inner) { return inner->hasEffects; });
  } else if (op->getNumRegions() != 0) {
    process.body = buildBody(op->getRegion(0).front());
    process.hasEffects = getPurity(op) == Purity::Effects;
  }

  auto fill = [&](char *token, DenseElementsAttr value) {
    fillToken(token, process.outputs.front()->getBytes(), value);
  };
  TypeSwitch<Operation *>(op)
      .Case(
          [&](ConstantOp op) { fill(process.outputs[0]->data, op.getValue()); })
      .Case([&](ParameterOp op) {
        fill(process.outputs[0]->data, op.getInitial());
      })
      .Case([&](DelayOp op) {
        process.queues.emplace_back().tokenBytes = op.getType().getTokenBytes();
      })
      .Case([&](AccumulateOp op) {
        process.past = {allocate(op.getType()).data,
                        allocate(op.getType()).data};
      })
      .Case([&](IndexOp op) {
        for (auto [axis, output] : llvm::enumerate(process.outputs))
          for (int64_t lane = 0; lane != output->size; ++lane)
            reinterpret_cast<int32_t *>(output->data)[lane] =
                static_cast<int32_t>(getCoordinates(op.getLanes(), lane)[axis]);
      })
      .Case([&](ParallelMapOp op) {
        process.shape = op.getLanes();
        process.numLanes = op.getNumLanes();
        for (auto [input, access] :
             llvm::zip_equal(op.getInputs(), op.getAccesses())) {
          int64_t depth = getDepth(access, op.getLanes());
          process.past.push_back(
              depth ? allocate(getSignalType(input), depth).data : nullptr);
        }
      });
}

//===----------------------------------------------------------------------===//
// Maps
//===----------------------------------------------------------------------===//

/// The coordinate that stands in for `at` on an axis, or -1 for zeros.
static int64_t applyBorder(Border border, int64_t at, int64_t extent) {
  if (at >= 0 && at < extent)
    return at;
  switch (border) {
  case Border::Clamp:
  case Border::Past:
    return at < 0 ? 0 : extent - 1;
  case Border::Zero:
    return -1;
  case Border::Wrap:
    return llvm::mod(at, extent);
  case Border::Mirror:
    int64_t period = std::max<int64_t>(2 * (extent - 1), 1);
    int64_t phase = llvm::mod(at, period);
    return phase < extent ? phase : period - phase;
  }
  llvm_unreachable("unknown border");
}

static void gatherWindow(WindowAccessAttr window, const Process &map,
                         unsigned input, int64_t lane, char *to) {
  const Signal &from = *map.inputs[input];
  ArrayRef<int64_t> first = window.getFirst();
  auto shape = toNumbers(window.getShape(map.shape));
  int64_t piece = from.getBytes() / llvm::product_of(shape);
  Coordinates sizes, own = getCoordinates(map.shape, lane);
  for (auto [low, high] : llvm::zip_equal(first, window.getLast()))
    sizes.push_back(high - low + 1);
  for (int64_t point = 0, end = window.getNumPoints(); point != end; ++point) {
    Coordinates offset = getCoordinates(toShape(sizes), point);
    const char *token = from.data;
    int64_t neighbour = 0;
    bool isFilled = false;
    for (size_t axis = 0; axis != shape.size(); ++axis) {
      int64_t at =
          (own[axis] * window.getStride(axis)) + first[axis] + offset[axis];
      if (axis == 0 && window.getBorder() == Border::Past) {
        int64_t tick = map.fired + llvm::divideFloorSigned(at, shape[0]);
        token =
            map.past[input] +
            (llvm::mod(tick, getDepth(window, map.shape)) * from.getBytes());
        at = tick < 0 ? -1 : llvm::mod(at, shape[0]);
      } else {
        at = applyBorder(window.getBorder(), at, shape[axis]);
      }
      isFilled |= at < 0;
      neighbour = (neighbour * shape[axis]) + at;
    }
    char *target = to + (point * piece);
    if (!isFilled)
      std::memcpy(target, token + (neighbour * piece), piece);
    else if (window.getFill())
      fillToken(target, piece, window.getFill());
    else
      std::memset(target, 0, piece);
  }
}

static void gatherAxes(AxesAccessAttr access, ShapeRef shape, int64_t lane,
                       const char *from, const Token &to) {
  Coordinates coordinates = getCoordinates(shape, lane);
  ArrayRef<int64_t> axes = access.getAxes();
  ShapeRef extents = access.getShape();
  int64_t bytes = to.layout->bytes;
  for (int64_t element = 0; element != to.size; ++element) {
    int64_t index = 0;
    int64_t stride = 1;
    int64_t rest = element;
    for (size_t axis = axes.size(); axis-- != 0; stride *= extents[axis]) {
      if (axes[axis] >= 0) {
        index += coordinates[axes[axis]] * stride;
      } else {
        index += rest % extents[axis] * stride;
        rest /= extents[axis];
      }
    }
    std::memcpy(to.data + element * bytes, from + index * bytes, bytes);
  }
}

void Machine::gather(Process &map, unsigned input, int64_t lane) {
  const Signal &from = *map.inputs[input];
  Token &to = map.body.tokens[input];
  auto op = dyn_cast<ParallelMapOp>(map.op);
  Attribute access = op ? op.getAccesses()[input] : Attribute();
  int64_t piece = from.getBytes() / map.numLanes;
  if (!access || isa<WholeAccessAttr>(access)) {
    to.data = from.data;
  } else if (isa<LaneAccessAttr>(access)) {
    std::memcpy(to.data, from.data + lane * piece, piece);
  } else if (auto window = dyn_cast<WindowAccessAttr>(access)) {
    gatherWindow(window, map, input, lane, to.data);
  } else if (auto axes = dyn_cast<AxesAccessAttr>(access)) {
    gatherAxes(axes, map.shape, lane, from.data, to);
  } else {
    // The past is a ring, in which the oldest token follows the present one.
    int64_t depth = cast<HistoryAccessAttr>(access).getTicks();
    for (int64_t age = 0; age != depth; ++age) {
      int64_t slot = (map.fired + 1 + age) % depth;
      std::memcpy(to.data + age * piece,
                  map.past[input] + slot * from.getBytes() + lane * piece,
                  piece);
    }
  }
}

LogicalResult Machine::runBody(Body &body) {
  SmallVector<Token, 8> tokens;
  for (const Body::Call &call : body.calls) {
    tokens.clear();
    for (unsigned index : call.tokens)
      tokens.push_back(body.tokens[index]);
    fault = monitor.call(call.compiled.entry, call.compiled.site, tokens,
                         call.numInputs);
    if (fault)
      return failure();
  }
  return success();
}

LogicalResult Machine::runLane(Process &map, int64_t lane) {
  position.lane = map.shape.empty() ? -1 : lane;
  for (unsigned input = 0; input != map.inputs.size(); ++input)
    gather(map, input, lane);
  return runBody(map.body);
}

LogicalResult Machine::runMap(Process &map) {
  for (auto [i, ring] : llvm::enumerate(map.past)) {
    if (!ring)
      continue;
    Attribute access = cast<ParallelMapOp>(map.op).getAccesses()[i];
    int64_t slot = map.fired % getDepth(access, map.shape);
    copyToken(*map.inputs[i], ring + slot * map.inputs[i]->getBytes());
  }
  for (int64_t lane = 0; lane != map.numLanes; ++lane) {
    if (failed(runLane(map, lane)))
      return failure();
    for (size_t i = 0; i != map.outputs.size(); ++i) {
      const Token &result = map.body.getResult(i);
      copyToken(result, map.outputs[i]->data + lane * result.getBytes());
    }
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

LogicalResult Machine::runLoop(Process &loop, Observer &inner) {
  auto op = cast<IterateOp>(loop.op);
  Graph &body = *loop.loop;
  for (auto [input, argument] :
       llvm::zip_equal(loop.inputs, llvm::drop_begin(body.inputs)))
    copyToken(*input, argument->data);

  auto count = static_cast<long double>(op.getCount());
  if (std::optional<uint64_t> limit = op.getLimit()) {
    const Signal &number = *loop.inputs[*limit];
    count = std::min(count,
                     readScalar(number.layout->scalars.front(), number.data));
    for (auto [input, output] : llvm::zip_equal(op.getFeeds(), loop.outputs))
      if (input >= 0)
        copyToken(*loop.inputs[input], output->data);
      else
        std::memset(output->data, 0, output->getBytes());
  }

  int64_t outer = position.iteration;
  for (int64_t iteration = 0; iteration < count; ++iteration) {
    position.iteration = iteration;
    *reinterpret_cast<int32_t *>(body.inputs.front()->data) =
        static_cast<int32_t>(iteration);
    if (failed(runGraph(body, inner)))
      return failure();
    for (auto [result, output] : llvm::zip_equal(body.outputs, loop.outputs))
      copyToken(*result, output->data);
    for (auto [input, output] : llvm::zip_equal(op.getFeeds(), loop.outputs))
      if (input >= 0)
        copyToken(*output, body.inputs[input + 1]->data);
    if (std::optional<uint64_t> stop = op.getStop()) {
      const Signal &flag = *loop.outputs[*stop];
      if (readScalar(flag.layout->scalars.front(), flag.data) != 0)
        break;
    }
  }
  position.process = loop.number;
  position.iteration = outer;
  return success();
}

LogicalResult Machine::runProcess(Process &process, Observer &observer) {
  return TypeSwitch<Operation *, LogicalResult>(process.op)
      .Case<ActorOp, MapOp, ParallelMapOp>(
          [&](auto) { return runMap(process); })
      .Case<ReduceOp, PrefixOp>([&](auto) { return runRows(process); })
      .Case([&](AccumulateOp) { return runOverTicks(process); })
      .Case([&](TickOp) {
        Signal &output = *process.outputs.front();
        std::iota(reinterpret_cast<int64_t *>(output.data),
                  reinterpret_cast<int64_t *>(output.data) + output.size,
                  process.fired * output.size);
        return success();
      })
      .Case([&](ScatterOp) { return runScatter(process); })
      .Case([&](IterateOp) { return runLoop(process, observer.getInner()); })
      .Case([&](DelayOp op) {
        Signal &output = *process.outputs.front();
        if (process.fired < getInitialTokens(op))
          fillToken(output.data, output.getBytes(), op.getInitial());
        else
          process.queues.front().pop(output.data);
        return success();
      })
      .Case([&](ZipOp) {
        char *next = process.outputs.front()->data;
        for (const Signal *input : process.inputs)
          next = std::copy_n(input->data, input->getBytes(), next);
        return success();
      })
      .Case([&](UnzipOp) {
        const char *next = process.inputs.front()->data;
        for (const Signal *output : process.outputs) {
          std::memcpy(output->data, next, output->getBytes());
          next += output->getBytes();
        }
        return success();
      })
      .Case<ConstantOp, ParameterOp, IndexOp>([](auto) { return success(); })
      .DefaultUnreachable("unknown process");
}

LogicalResult Machine::fire(Process &process, Observer &observer) {
  position.process = process.number;
  position.lane = -1;
  if (process.firings != 1)
    position.firing = process.fired % process.firings;
  if (failed(runProcess(process, observer)))
    return failure();
  position.lane = -1;
  if (failed(observer.finish(process)))
    return failure();
  if (process.firings != 1)
    position.firing = -1;
  ++process.fired;
  return success();
}

LogicalResult Machine::runGraph(Graph &graph, Observer &observer) {
  if (failed(observer.start(graph)))
    return failure();
  for (Process *process : graph.processes)
    if (failed(fire(*process, observer)))
      return failure();
  for (Process *process : graph.processes)
    if (isa<DelayOp>(process->op))
      process->queues.front().push(process->inputs.front()->data, 1);
  return success();
}

LogicalResult Machine::run(int64_t ticks, Streams inputs, Streams outputs,
                           Observer &observer) {
  position = {};
  fault = monitor.call(functions.setUp, 0, {}, 0);
  if (fault)
    return failure();
  for (int64_t tick = 0; tick != ticks; ++tick) {
    position.tick = tick;
    if (hasRates) {
      if (failed(runPeriod(inputs, outputs, observer)))
        return failure();
      continue;
    }
    for (auto [signal, stream] : llvm::zip_equal(top.inputs, inputs))
      std::copy_n(stream + tick * signal->getBytes(), signal->getBytes(),
                  signal->data);
    if (failed(runGraph(top, observer)))
      return failure();
    for (auto [signal, stream] : llvm::zip_equal(top.outputs, outputs))
      copyToken(*signal, stream + tick * signal->getBytes());
  }
  return success();
}
