//===- Builder.cpp - The ops of a model -----------------------------------===//

#include "Model.h"
#include "Views.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Import/GraphML/ImportGraphML.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

std::string forsyde::toIdentifier(StringRef text) {
  std::string name;
  for (char c : text)
    if (llvm::isAlnum(c) || c == '_')
      name += c;
    else if (!name.empty() && name.back() != '_')
      name += '_';
  if (name.empty() || llvm::isDigit(name.front()))
    return name.empty() ? "model" : "model_" + name;
  return name;
}

static SmallVector<Type> getTypes(ArrayRef<Port *> ports) {
  return llvm::map_to_vector(
      ports, [](const Port *port) -> Type { return port->getType(); });
}

/// The types of the tokens that one call of a map's function reads or writes.
static SmallVector<Type> getCallTypes(ArrayRef<Port *> ports) {
  return llvm::map_to_vector(ports, [](const Port *port) {
    return SignalType::get(port->callSize, port->element->type).getTokenType();
  });
}

static PortAttr getPortAttr(const Port &port) {
  // A scalar and a row need no shape.
  ShapeRef shape = *port.shape;
  return PortAttr::get(port.loc.getContext(), port.getOuterName(),
                       shape.size() > 1 ? shape : ShapeRef(),
                       port.element->cType);
}

static Attribute getAccessAttr(const Port *port) {
  MLIRContext *context = port->loc.getContext();
  const Access &access = port->access;
  switch (access.kind) {
  case Access::Lane:
    return LaneAccessAttr::get(context);
  case Access::Axes:
    return AxesAccessAttr::get(context, access.axes, *port->shape);
  case Access::Whole:
    return WholeAccessAttr::get(context);
  case Access::Window:
    return WindowAccessAttr::get(
        context, access.first, access.last, access.border, access.stride,
        ArrayRef(*port->shape).take_front(access.stride.size()), access.fill);
  case Access::History:
    return HistoryAccessAttr::get(context, access.pieces);
  }
  llvm_unreachable("unknown access");
}

namespace {

class NetworkBuilder {
public:
  NetworkBuilder(const Model &model, ModuleOp module)
      : builder(module.getContext()), symbols(module),
        signals(model.ports.size()) {}

  NetworkOp buildNetwork(const Graph &graph, StringRef name);
  SymbolTable &getSymbols() { return symbols; }

private:
  /// Adds the graph's inputs as arguments of `body`, and its processes as ops.
  void buildBody(const Graph &graph, Block &body);
  Operation *buildProcess(const Process &process, ValueRange inputs);
  Operation *buildMap(const Process &process, ValueRange inputs);
  Operation *buildActor(const Process &process, ValueRange inputs);
  template <typename Op>
  Operation *buildRowFold(const Process &process, Value input);
  Operation *buildScatter(const Process &process, ValueRange inputs);
  Operation *buildLoop(const Process &process, ValueRange inputs);
  /// Fills the region of `op` with a call of the process's function.
  Operation *addCall(Operation *op, const Process &process);

  /// The signals that reach `ports`. In a cycle, some are placeholders.
  SmallVector<Value> getSignals(ArrayRef<Port *> ports);
  void define(const Port &port, Value signal);

  OpBuilder builder;
  SymbolTable symbols;
  /// By the index of an out port.
  std::vector<Value> signals;
  /// Its arguments stand for signals that are not defined yet.
  Block placeholders;
};

} // namespace

SmallVector<Value> NetworkBuilder::getSignals(ArrayRef<Port *> ports) {
  return llvm::map_to_vector(ports, [&](const Port *port) {
    Value &signal = signals[port->source->index];
    if (!signal)
      signal = placeholders.addArgument(port->getType(), port->loc);
    return signal;
  });
}

void NetworkBuilder::define(const Port &port, Value signal) {
  if (Value placeholder = std::exchange(signals[port.index], signal))
    placeholder.replaceAllUsesWith(signal);
}

Operation *NetworkBuilder::addCall(Operation *op, const Process &process) {
  SmallVector<Type> arguments;
  SmallVector<Type> results;
  if (isa<ActorOp, MapOp, ParallelMapOp>(op)) {
    arguments = getCallTypes(process.inputs);
    results = getCallTypes(process.outputs);
  } else {
    results = {process.outputs[0]->element->type};
    arguments.assign(2, results[0]);
  }
  OpBuilder::InsertionGuard guard(builder);
  const c::Function &function = *process.function;
  Block *body =
      builder.createBlock(&op->getRegion(0), {}, arguments,
                          SmallVector<Location>(arguments.size(), process.loc));
  auto call = CallOp::create(builder, process.loc, results, function.symbol,
                             body->getArguments(), function.purity);
  YieldOp::create(builder, process.loc, call.getResults());
  return op;
}

Operation *NetworkBuilder::buildMap(const Process &process, ValueRange inputs) {
  SmallVector<Type> types = getTypes(process.outputs);
  SmallVector<Attribute> accesses =
      llvm::map_to_vector(process.inputs, getAccessAttr);
  if (process.lanes.empty() &&
      llvm::all_of(accesses, llvm::IsaPred<LaneAccessAttr>))
    return addCall(
        MapOp::create(builder, process.loc, types, process.id, inputs),
        process);
  return addCall(
      ParallelMapOp::create(builder, process.loc, types, process.id,
                            process.lanes.empty() ? Shape{1} : process.lanes,
                            inputs, builder.getArrayAttr(accesses)),
      process);
}

Operation *NetworkBuilder::buildActor(const Process &process,
                                      ValueRange inputs) {
  auto getRates = [](ArrayRef<Port *> ports) {
    return llvm::map_to_vector(ports, std::mem_fn(&Port::rate));
  };
  auto seen = llvm::map_to_vector(
      process.inputs, [](const Port *port) { return port->access.pieces; });
  SmallVector<int64_t> taken = getRates(process.inputs);
  return addCall(
      ActorOp::create(builder, process.loc, getTypes(process.outputs),
                      process.id, inputs, taken, getRates(process.outputs),
                      seen == taken ? nullptr
                                    : builder.getDenseI64ArrayAttr(seen)),
      process);
}

template <typename Op>
Operation *NetworkBuilder::buildRowFold(const Process &process, Value input) {
  Shape shape = *process.inputs[0]->shape;
  shape.resize(std::max<size_t>(shape.size(), 1), 1);
  int64_t axis = llvm::mod(process.axis, int64_t(shape.size()));
  Extent inner = getNumElements(ArrayRef(shape).drop_front(axis + 1));
  return addCall(Op::create(builder, process.loc, process.outputs[0]->getType(),
                            process.id, shape[axis], input,
                            process.isAssociative,
                            inner == 0 ? Extent(1) : inner),
                 process);
}

Operation *NetworkBuilder::buildScatter(const Process &process,
                                        ValueRange inputs) {
  Value values = inputs[2];
  if (Extent count = process.inputs[1]->size;
      count != process.inputs[2]->size) {
    values =
        createRearrangement(builder, process.loc, process.id + ".values", count,
                            values, builder.getAttr<WholeAccessAttr>(), 1);
    values.getDefiningOp()->setDiscardableAttrs(process.overrides);
  }
  return addCall(ScatterOp::create(builder, process.loc,
                                   process.outputs[0]->getType(), process.id,
                                   inputs[0], inputs[1], values,
                                   process.isAssociative),
                 process);
}

Operation *NetworkBuilder::buildLoop(const Process &process,
                                     ValueRange inputs) {
  DenseMap<const Port *, int64_t> positions;
  for (ArrayRef<Port *> ports : {ArrayRef(process.inputs), //
                                 ArrayRef(process.outputs)})
    for (auto [position, port] : llvm::enumerate(ports))
      positions[port] = static_cast<int64_t>(position);
  SmallVector<int64_t> feeds;
  for (const Port *output : process.outputs)
    feeds.push_back(output->feeds ? positions[output->feeds] : -1);

  auto loop = IterateOp::create(
      builder, process.loc, getTypes(process.outputs), process.id,
      process.count, inputs, feeds,
      process.stop ? builder.getI64IntegerAttr(positions[process.stop])
                   : nullptr,
      process.limit ? builder.getI64IntegerAttr(positions[process.limit])
                    : nullptr);
  Value iteration = loop.getRegion().emplaceBlock().addArgument(
      SignalType::get(1, builder.getI32Type()), process.loc);
  if (process.iteration)
    define(*process.iteration, iteration);
  buildBody(*process.body, loop.getRegion().front());
  if (process.limit && !process.limit->inner)
    loop.getRegion().addArgument(process.limit->getType(), process.loc);
  return loop;
}

Operation *NetworkBuilder::buildProcess(const Process &process,
                                        ValueRange inputs) {
  Location loc = process.loc;
  StringRef id = process.id;
  SmallVector<Type> types = getTypes(process.outputs);
  switch (process.kind) {
  case Kind::Map:
  case Kind::ParallelMap:
    return buildMap(process, inputs);
  case Kind::Actor:
    return buildActor(process, inputs);
  case Kind::Slice:
  case Kind::Repeat: {
    FailureOr<View> view = getView(process, *process.inputs[0]->shape);
    return createRearrangement(builder, loc, id, view->lanes, inputs[0],
                               view->access, 1)
        .getDefiningOp();
  }
  // As an op, a copy can be named in a cycle. Canonicalization removes it.
  case Kind::Copy:
  case Kind::Zip:
    return ZipOp::create(builder, loc, types[0], id, inputs);
  case Kind::Unzip:
    return UnzipOp::create(builder, loc, types, id, inputs[0]);
  case Kind::Delay:
    return DelayOp::create(builder, loc, types[0], id, inputs[0],
                           process.initialValue, process.count);
  case Kind::Constant:
    return ConstantOp::create(builder, loc, types[0], id, process.initialValue);
  case Kind::Parameter:
    return ParameterOp::create(builder, loc, types[0],
                               getPortAttr(*process.outputs[0]),
                               process.initialValue);
  case Kind::Index:
    return IndexOp::create(builder, loc, types, id, process.lanes);
  case Kind::Tick:
    return TickOp::create(builder, loc, types[0], id);
  case Kind::Reduce:
    return buildRowFold<ReduceOp>(process, inputs[0]);
  case Kind::Prefix:
    if (process.isOverTicks)
      return addCall(AccumulateOp::create(builder, loc, types[0], id, inputs[0],
                                          process.isAssociative),
                     process);
    return buildRowFold<PrefixOp>(process, inputs[0]);
  case Kind::Scatter:
    return buildScatter(process, inputs);
  case Kind::Composite: {
    NetworkOp network = buildNetwork(*process.body, toIdentifier(id));
    network.setPrivate();
    return InstanceOp::create(builder, loc, types, id, network.getSymName(),
                              inputs);
  }
  case Kind::Iterate:
    return buildLoop(process, inputs);
  default:
    llvm_unreachable("not a process of the dialect");
  }
}

void NetworkBuilder::buildBody(const Graph &graph, Block &body) {
  for (const Port *input : graph.inputs)
    define(*input, body.addArgument(input->getType(), input->process->loc));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&body);
  for (const Process *process : graph.processes) {
    if (process->kind == Kind::InPort || process->kind == Kind::OutPort)
      continue;
    Operation *op = buildProcess(*process, getSignals(process->inputs));
    op->setDiscardableAttrs(process->overrides);
    for (auto [index, output] : llvm::enumerate(process->outputs))
      define(*output, op->getResult(process->kind == Kind::Copy ? 0 : index));
  }
  OutputOp::create(builder, graph.loc, getSignals(graph.outputs));
}

NetworkOp NetworkBuilder::buildNetwork(const Graph &graph, StringRef name) {
  auto getPortAttrs = [&](ArrayRef<Port *> ports) {
    return builder.getArrayAttr(
        llvm::map_to_vector(ports, [&](const Port *port) -> Attribute {
          return builder.getDictionaryAttr(builder.getNamedAttr(
              ForSyDeDialect::kPortAttrName, getPortAttr(*port)));
        }));
  };
  OpBuilder detached(builder.getContext());
  auto network = NetworkOp::create(
      detached, graph.loc, name,
      builder.getFunctionType(getTypes(graph.inputs), getTypes(graph.outputs)),
      /*sym_visibility=*/nullptr, getPortAttrs(graph.inputs),
      getPortAttrs(graph.outputs));
  symbols.insert(network);
  buildBody(graph, network.getBody().emplaceBlock());
  return network;
}

LogicalResult graphml::buildNetwork(const Model &model, StringRef name,
                                    ModuleOp module) {
  const Graph &graph = model.graphs.front();
  NetworkBuilder builder(model, module);
  if (builder.getSymbols().lookup(name))
    return emitError(graph.loc)
           << "the model cannot be named '" << name << "', like a library "
           << "function that it uses; choose another name with --name";
  builder.buildNetwork(graph, name);
  return success();
}
