//===- Machine.cpp - Runs a network a process at a time -------------------===//
//
// Each op is computed as its description in ForSyDeOps.td reads.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

#include "forsyde/Import/DataElement.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cstring>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::reference;

template <typename T>
static long double read(const char *address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

long double reference::readScalar(const data::Scalar &scalar,
                                  const char *element) {
  const char *at = element + scalar.offset;
  int64_t bytes = scalar.element.bytes;
  if (scalar.element.kind == data::Element::Float)
    return bytes == 4   ? read<float>(at)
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

std::array<int64_t, 3> reference::getCoordinates(ArrayRef<int64_t> shape,
                                                 int64_t lane) {
  std::array<int64_t, 3> coordinates = {};
  for (size_t axis = shape.size(); axis-- != 0; lane /= shape[axis])
    coordinates.at(axis) = lane % shape[axis];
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
      position(position) {
  top = build(getTopNetwork(module)->getBody().front(), "");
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
  return &signals.emplace_back(
      Signal{allocate(getSignalType(value)), producer});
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
        process.past.push_back(allocate(op.getType()).data);
        fill(process.past.front(), op.getInitial());
      })
      .Case([&](AccumulateOp op) {
        process.past = {allocate(op.getType()).data,
                        allocate(op.getType()).data};
      })
      .Case([&](IndexOp op) {
        for (auto [axis, output] : llvm::enumerate(process.outputs))
          for (int64_t lane = 0; lane != output->size; ++lane)
            reinterpret_cast<int32_t *>(output->data)[lane] =
                static_cast<int32_t>(
                    getCoordinates(op.getLanes(), lane).at(axis));
      })
      .Case([&](ParallelMapOp op) {
        process.shape = op.getLanes();
        process.numLanes = op.getNumLanes();
        for (auto [input, access] :
             llvm::zip_equal(op.getInputs(), op.getAccesses())) {
          auto history = dyn_cast<HistoryAccessAttr>(access);
          process.past.push_back(
              history ? allocate(getSignalType(input), history.getTicks()).data
                      : nullptr);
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

static void gatherWindow(WindowAccessAttr window, ArrayRef<int64_t> shape,
                         int64_t lane, const char *from, int64_t piece,
                         char *to) {
  ArrayRef<int64_t> first = window.getFirst();
  SmallVector<int64_t, 3> sizes;
  for (auto [low, high] : llvm::zip_equal(first, window.getLast()))
    sizes.push_back(high - low + 1);
  std::array<int64_t, 3> centre = getCoordinates(shape, lane);
  for (int64_t point = 0, end = window.getNumPoints(); point != end; ++point) {
    std::array<int64_t, 3> offset = getCoordinates(sizes, point);
    int64_t neighbour = 0;
    bool isZero = false;
    for (size_t axis = 0; axis != shape.size(); ++axis) {
      int64_t at = applyBorder(window.getBorder(),
                               centre.at(axis) + first[axis] + offset.at(axis),
                               shape[axis]);
      isZero |= at < 0;
      neighbour = neighbour * shape[axis] + at;
    }
    if (isZero)
      std::memset(to + point * piece, 0, piece);
    else
      std::memcpy(to + point * piece, from + neighbour * piece, piece);
  }
}

static void gatherAxes(AxesAccessAttr access, ArrayRef<int64_t> shape,
                       int64_t lane, const char *from, const Token &to) {
  std::array<int64_t, 3> coordinates = getCoordinates(shape, lane);
  ArrayRef<int64_t> axes = access.getAxes();
  ArrayRef<int64_t> extents = access.getShape();
  int64_t bytes = to.layout->bytes;
  for (int64_t element = 0; element != to.size; ++element) {
    int64_t index = 0;
    int64_t stride = 1;
    int64_t rest = element;
    for (size_t axis = axes.size(); axis-- != 0; stride *= extents[axis]) {
      if (axes[axis] >= 0) {
        index += coordinates.at(axes[axis]) * stride;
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
    gatherWindow(window, map.shape, lane, from.data, piece, to.data);
  } else if (auto axes = dyn_cast<AxesAccessAttr>(access)) {
    gatherAxes(axes, map.shape, lane, from.data, to);
  } else {
    // The past is a ring, in which the oldest token follows the present one.
    int64_t depth = cast<HistoryAccessAttr>(access).getTicks();
    for (int64_t age = 0; age != depth; ++age) {
      int64_t slot = (position.tick + 1 + age) % depth;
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
    int64_t slot = position.tick % cast<HistoryAccessAttr>(access).getTicks();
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
// Folds
//===----------------------------------------------------------------------===//

LogicalResult Machine::apply(Process &fold, const char *left, const char *right,
                             char *result) {
  Body &body = fold.body;
  std::memcpy(body.tokens[0].data, left, body.tokens[0].getBytes());
  std::memcpy(body.tokens[1].data, right, body.tokens[1].getBytes());
  if (failed(runBody(body)))
    return failure();
  copyToken(body.getResult(0), result);
  return success();
}

LogicalResult Machine::runRows(Process &fold, int64_t length, bool keepsAll) {
  const Signal &input = *fold.inputs.front();
  int64_t bytes = input.layout->bytes;
  const char *total = nullptr;
  for (int64_t k = 0; k != input.size; ++k) {
    position.lane = k;
    const char *element = input.data + k * bytes;
    char *next = fold.outputs[0]->data + (keepsAll ? k : k / length) * bytes;
    if (k % length == 0)
      std::memcpy(next, element, bytes);
    else if (failed(apply(fold, total, element, next)))
      return failure();
    total = next;
  }
  return success();
}

LogicalResult Machine::runOverTicks(Process &fold) {
  constexpr int64_t kSampledTicks = 256, kSampledElements = 8;
  const Signal &input = *fold.inputs.front();
  int64_t bytes = input.layout->bytes;
  bool hasRuns =
      cast<AccumulateOp>(fold.op).getAssociative() && !fold.hasEffects;
  int64_t run = hasRuns ? AccumulateOp::kRun : INT64_MAX;
  if (position.tick == 0)
    fold.samples.assign(std::min(input.size, kSampledElements), {});
  for (int64_t k = 0; k != input.size; ++k) {
    position.lane = k;
    const char *element = input.data + k * bytes;
    char *earlier = fold.past[0] + k * bytes, *own = fold.past[1] + k * bytes;
    char *output = fold.outputs[0]->data + k * bytes;
    if (k < kSampledElements && position.tick < kSampledTicks)
      llvm::append_range(fold.samples[k], ArrayRef(element, bytes));
    if (position.tick % run == 0) {
      std::memcpy(own, element, bytes);
    } else if (failed(apply(fold, own, element, own))) {
      return failure();
    }
    if (position.tick < run)
      std::memcpy(output, own, bytes);
    else if (failed(apply(fold, earlier, own, output)))
      return failure();
    if (position.tick % run == run - 1)
      std::memcpy(earlier, output, bytes);
  }
  return success();
}

/// The element of the output that value `k` goes to, or -1.
static int64_t getBin(const Process &scatter, int64_t k) {
  const Signal &indices = *scatter.inputs[1];
  long double index = readScalar(indices.layout->scalars.front(),
                                 indices.data + k * indices.layout->bytes);
  bool isInside = index >= 0 && index < scatter.outputs.front()->size;
  return isInside ? static_cast<int64_t>(index) : -1;
}

LogicalResult Machine::runScatter(Process &scatter) {
  const Signal &values = *scatter.inputs[2];
  char *output = scatter.outputs.front()->data;
  int64_t bytes = values.layout->bytes;
  copyToken(*scatter.inputs[0], output);
  for (int64_t k = 0; k != values.size; ++k) {
    position.lane = k;
    int64_t bin = getBin(scatter, k);
    if (bin >= 0 &&
        failed(apply(scatter, output + bin * bytes, values.data + k * bytes,
                     output + bin * bytes)))
      return failure();
  }
  return success();
}

std::vector<Row> Machine::getRows(const Process &fold) {
  if (isa<AccumulateOp>(fold.op))
    return fold.samples;
  const Signal &first = *fold.inputs.front();
  int64_t bytes = first.layout->bytes;
  auto length = fold.op->getAttrOfType<IntegerAttr>("length");
  int64_t step = (length ? length.getInt() : 1) * bytes;
  std::vector<Row> rows;
  for (int64_t at = 0; at != first.getBytes(); at += step)
    rows.emplace_back(first.data + at, first.data + at + step);
  if (!isa<ScatterOp>(fold.op))
    return rows;
  const Signal &values = *fold.inputs[2];
  for (int64_t k = 0; k != values.size; ++k)
    if (int64_t bin = getBin(fold, k); bin >= 0)
      llvm::append_range(rows[bin], ArrayRef(values.data + k * bytes, bytes));
  return rows;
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

  int64_t outer = position.iteration;
  for (uint64_t iteration = 0; iteration != op.getCount(); ++iteration) {
    position.iteration = static_cast<int64_t>(iteration);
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
      .Case<MapOp, ParallelMapOp>([&](auto) { return runMap(process); })
      .Case<ReduceOp, PrefixOp>([&](auto op) {
        return runRows(process, static_cast<int64_t>(op.getLength()),
                       isa<PrefixOp>(process.op));
      })
      .Case([&](AccumulateOp) { return runOverTicks(process); })
      .Case([&](TickOp) {
        std::memcpy(process.outputs.front()->data, &position.tick,
                    sizeof(position.tick));
        return success();
      })
      .Case([&](ScatterOp) { return runScatter(process); })
      .Case([&](IterateOp) { return runLoop(process, observer.getInner()); })
      .Case([&](DelayOp) {
        Signal &output = *process.outputs.front();
        std::memcpy(output.data, process.past.front(), output.getBytes());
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

LogicalResult Machine::runGraph(Graph &graph, Observer &observer) {
  if (failed(observer.start(graph)))
    return failure();
  for (Process *process : graph.processes) {
    position.process = process->number;
    position.lane = -1;
    if (failed(runProcess(*process, observer)))
      return failure();
    position.lane = -1;
    if (failed(observer.finish(*process)))
      return failure();
  }
  for (Process *process : graph.processes)
    if (isa<DelayOp>(process->op))
      copyToken(*process->inputs.front(), process->past.front());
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
