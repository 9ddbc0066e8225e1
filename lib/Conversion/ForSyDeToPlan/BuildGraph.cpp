//===- BuildGraph.cpp - From processes to nodes ---------------------------===//
//
// Takes the network's components in order. One without a cycle needs nothing
// special, since a delay only reads an earlier tick. A cycle of independent
// lanes becomes a FeedbackNode. Any other runs tick by tick in its own scope.
//
//===----------------------------------------------------------------------===//

#include "Analysis.h"
#include "Nodes.h"
#include "Sweeps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::planner;
using plan::BufferKind;

/// With few lanes, a lane that does more than this is faster on the CPU.
constexpr double kMaxNarrowWork = 1 << 16;
/// A tick that does less than this is over on the CPU before a launch starts.
constexpr double kMinTickWork = 1 << 13;
/// A zip of more slices than this for each unzip looks them up in a table.
constexpr size_t kMaxListedSlices = 16;

/// A process's own, and those of the loops around it that it lacks.
static DictionaryAttr getOverrides(Operation *process) {
  auto loop = dyn_cast<IterateOp>(process->getParentOp());
  NamedAttrList overrides(loop ? getOverrides(loop) : nullptr);
  for (NamedAttribute attribute : process->getDiscardableAttrs())
    overrides.set(attribute.getName(), attribute.getValue());
  return overrides.getDictionary(process->getContext());
}

namespace {
class GraphBuilder {
public:
  explicit GraphBuilder(Graph &graph) : graph(graph), scope(&graph.program) {}
  void build(NetworkOp network);

private:
  using Signals = SmallVector<Signal *>;

  void addBody(Block &body);
  void addFeedback(const Component &component, int64_t lanes);
  void addEachTick(const Component &component);
  void addProcess(Operation *process);
  void addZip(ZipOp op);
  void addDelay(DelayOp op);
  void addIterate(IterateOp op);
  void addSweeps(IterateOp op, const Stencil &stencil, Signals inputs);
  Signals addLoop(IterateOp op, int64_t count, Signals inputs,
                  function_ref<Signals(const Signals &)> addRound);
  void addFold(Operation *process, bool associative,
               function_ref<Signal &(const Fold &)> append);
  MapNode &createMap(Operation *process);
  Scope &enterScope(Scope::Kind kind);
  void shareTarget(size_t firstNode, Placement placement);

  Node::Origin getOrigin(Operation *process) {
    return {getProcessId(process).str(), process->getLoc(), scope,
            getOverrides(process)};
  }
  Function getFunction(Operation *process) {
    Region &region = process->getRegion(0);
    return {&region, costs.get(region), getPurity(process)};
  }
  Signal &get(Value value) { return *signals.at(value); }
  Signals getAll(ValueRange values) {
    return llvm::map_to_vector(values, [&](Value one) { return &get(one); });
  }
  void bindInputs(IterateOp op, const Signals &inputs) {
    for (auto [argument, input] :
         llvm::zip_equal(op.getRegion().getArguments().drop_front(), inputs))
      signals[argument] = input;
  }
  void define(Operation *process, ArrayRef<Signal *> outputs) {
    for (auto [result, output] :
         llvm::zip_equal(process->getResults(), outputs))
      signals[result] = output;
  }
  /// The nodes from number `first` on.
  ArrayRef<Node *> getNodes(size_t first) {
    return ArrayRef(graph.order).drop_front(first);
  }

  Graph &graph;
  Scope *scope;
  CostModel costs;
  DenseMap<Value, Signal *> signals;
  /// Lines whose source comes later in their cycle.
  SmallVector<std::pair<LineNode *, Value>> openLines;
};
} // namespace

void GraphBuilder::build(NetworkOp network) {
  auto addPort = [&](PortAttr port, BufferKind kind, Value value) -> Buffer & {
    Buffer &buffer =
        graph.addBuffer({port.getName().str(), network.getLoc(), scope}, kind,
                        getSignalType(value));
    buffer.port = port;
    return buffer;
  };
  Block &body = network.getBody().front();
  for (BlockArgument input : body.getArguments())
    signals[input] = &graph.addSignal(addPort(
        network.getInputPort(input.getArgNumber()), BufferKind::Input, input));
  SmallVector<Buffer *> outputs;
  for (OpOperand &output : body.getTerminator()->getOpOperands())
    outputs.push_back(&addPort(network.getOutputPort(output.getOperandNumber()),
                               BufferKind::Output, output.get()));

  addBody(body);
  for (auto [value, buffer] :
       llvm::zip_equal(body.getTerminator()->getOperands(), outputs))
    graph
        .append<CopyNode>(Node::Origin{buffer->name, network.getLoc(), scope},
                          get(value), Home{buffer})
        .pinned = true;
  for (Node *node : graph.order)
    if (auto *line = dyn_cast<LineNode>(node))
      line->finish(graph);
}

void GraphBuilder::addBody(Block &body) {
  for (const Component &component : findComponents(body)) {
    if (!component.cyclic)
      addProcess(component.processes.front());
    else if (std::optional<int64_t> lanes = getIndependentLanes(component))
      addFeedback(component, *lanes);
    else
      addEachTick(component);
  }
}

//===----------------------------------------------------------------------===//
// Single processes
//===----------------------------------------------------------------------===//

/// Sends a node to the CPU if its function needs that, or if a few GPU threads
/// would each have `work` to do that is long.
static void chooseTarget(Node &node, double work, StringRef whyNarrow) {
  if (node.purity == Purity::Effects) {
    node.keepOnHost("a function has side effects or static variables");
    node.pinned = true;
    node.fusible = false;
  } else if (node.purity == Purity::Host) {
    node.keepOnHost("a function needs something that a GPU lacks");
  } else if (node.origin.isPlacedOn("cpu")) {
    node.keepOnHost("the model's placement says so");
  } else if (node.lanes < kMinDeviceLanes && work > kMaxNarrowWork &&
             !node.origin.isPlacedOn("gpu")) {
    node.keepOnHost(whyNarrow);
  }
}

MapNode &GraphBuilder::createMap(Operation *process) {
  auto wide = dyn_cast<ParallelMapOp>(process);
  SmallVector<MapInput> inputs;
  for (auto [number, input] : llvm::enumerate(process->getOperands()))
    inputs.push_back(
        {&get(input), wide ? wide.getAccesses()[number]
                           : LaneAccessAttr::get(process->getContext())});
  SmallVector<int64_t> shape = {1};
  if (wide)
    shape.assign(wide.getLanes());
  Function function = getFunction(process);
  auto &map = graph.create<MapNode>(getOrigin(process), function, shape, inputs,
                                    process->getResultTypes());
  map.split = wide ? wide.getSplit() : cast<MapOp>(process).getSplit();
  map.fusible = !map.split;

  // The cost model cannot see that a function walks through a long token.
  double work = map.cost.work;
  Block &body = function.region->front();
  for (TypeRange tokens : {TypeRange(body.getArgumentTypes()),
                           TypeRange(body.getTerminator()->getOperandTypes())})
    for (Type token : tokens)
      work += double(getSignalOfToken(token).getSize());
  chooseTarget(map, work, "it has few lanes, each with much to do");
  define(process, map.outputs);
  return map;
}

void GraphBuilder::addFold(Operation *process, bool associative,
                           function_ref<Signal &(const Fold &)> append) {
  Function function = getFunction(process);
  associative &= function.purity != Purity::Effects;
  size_t first = graph.order.size();
  define(process, &append({getOrigin(process), function, associative,
                           matchUpdate(*function.region)}));
  // The narrow end of a tree is too short to be worth a round trip.
  for (Node *node : getNodes(first))
    chooseTarget(*node, associative ? 0 : node->cost.work,
                 "a fold that is not 'associative' takes a long row in order");
}

void GraphBuilder::addProcess(Operation *process) {
  Node::Origin origin = getOrigin(process);
  TypeSwitch<Operation *>(process)
      .Case<MapOp, ParallelMapOp>(
          [&](Operation *op) { graph.order.push_back(&createMap(op)); })
      .Case([&](ZipOp op) { addZip(op); })
      .Case([&](UnzipOp op) {
        int64_t offset = 0;
        for (Value output : op.getOutputs()) {
          int64_t size = getSignalType(output).getSize();
          signals[output] =
              &graph.append<SliceNode>(origin, get(op.getInput()), offset, size)
                   .getOutput();
          offset += size;
        }
      })
      .Case([&](DelayOp op) { addDelay(op); })
      .Case([&](ConstantOp op) {
        SignalType type = getSignalType(op);
        if (op.getValue().isSplat())
          define(op,
                 graph.append<SplatNode>(origin, type, op.getValue()).outputs);
        else
          define(op, &graph.addSignal(graph.addBuffer(
                         origin, BufferKind::Constant, type, op.getValue())));
      })
      .Case([&](ParameterOp op) {
        Buffer &buffer = graph.addBuffer(origin, BufferKind::Parameter,
                                         getSignalType(op), op.getInitial());
        buffer.port = op.getPort();
        define(op, &graph.addSignal(buffer));
      })
      .Case([&](IndexOp op) {
        Node &index = appendIndex(graph, origin, op.getLanes());
        chooseTarget(index, /*work=*/0, "");
        define(op, index.outputs);
      })
      .Case([&](ReduceOp op) {
        addFold(op, op.getAssociative(), [&](const Fold &fold) -> Signal & {
          return appendReduce(graph, fold, get(op.getInput()),
                              op.getLengthAttr().getInt());
        });
      })
      .Case([&](PrefixOp op) {
        addFold(op, op.getAssociative(), [&](const Fold &fold) -> Signal & {
          return appendPrefix(graph, fold, get(op.getInput()),
                              op.getLengthAttr().getInt());
        });
      })
      .Case([&](ScatterOp op) {
        addFold(op, op.getAssociative(), [&](const Fold &fold) -> Signal & {
          return appendScatter(graph, fold, get(op.getBase()),
                               get(op.getIndices()), get(op.getValues()));
        });
      })
      .Case([&](IterateOp op) { addIterate(op); })
      .DefaultUnreachable("not a process of a flat network");
}

void GraphBuilder::addZip(ZipOp op) {
  Node::Origin origin = getOrigin(op);
  Signals parts = getAll(op.getInputs());
  // Permuted or interleaved lanes would otherwise take a copy each. They are
  // looked up in the tokens that they were cut from, laid back to back.
  llvm::MapVector<Signal *, int64_t> starts;
  SmallVector<int64_t> offsets;
  int64_t size = 0;
  for (auto [input, part] : llvm::zip_equal(op.getInputs(), parts)) {
    if (!input.getDefiningOp<UnzipOp>() || part->type != parts[0]->type)
      break;
    auto *slice = static_cast<SliceNode *>(part->producer);
    if (starts.try_emplace(&slice->source, size).second)
      size += slice->source.getSize();
    offsets.push_back(starts[&slice->source] + slice->offset);
  }
  if (offsets.size() < parts.size() ||
      parts.size() <= kMaxListedSlices * starts.size() ||
      parts[0]->getSize() == 0)
    return define(
        op, graph.append<ConcatNode>(origin, getSignalType(op), parts).outputs);

  Signal *source = starts.front().first;
  if (starts.size() > 1)
    source = &graph
                  .append<ConcatNode>(origin, source->getTypeOfSize(size),
                                      Signals(starts.keys()))
                  .getOutput();
  define(op,
         &appendGather(graph, origin, *source, offsets, parts[0]->getSize()));
}

void GraphBuilder::addDelay(DelayOp op) {
  Signal *source = signals.lookup(op.getInput());
  auto *tap = dyn_cast_if_present<TapNode>(source ? source->producer : nullptr);
  LineNode *line = nullptr;
  if (tap && tap->age == tap->line.depth && tap->origin.scope == scope) {
    line = &tap->line;
  } else {
    line = &graph.append<LineNode>(getOrigin(op));
    line->source = source;
    if (!source)
      openLines.emplace_back(line, op.getInput());
  }
  define(op, graph
                 .append<TapNode>(getOrigin(op), *line, getSignalType(op),
                                  op.getInitial())
                 .outputs);
}

//===----------------------------------------------------------------------===//
// Cycles and loops
//===----------------------------------------------------------------------===//

/// The one place for nodes that run together, unless they are too `narrow`.
static Placement placeTogether(ArrayRef<Node *> nodes, bool narrow) {
  Placement placement;
  for (Node *node : nodes) {
    if (!isa<WireNode>(node))
      placement.keepOnHost(node->whyHost);
    narrow &= !node->origin.isPlacedOn("gpu");
  }
  if (narrow)
    placement.keepOnHost("its feedback is too narrow for a GPU");
  return placement;
}

void GraphBuilder::addFeedback(const Component &component, int64_t lanes) {
  SmallVector<CarryNode *> carries;
  SmallVector<Value> sources;
  SmallVector<Node *> members;
  for (Operation *process : component.processes) {
    if (auto delay = dyn_cast<DelayOp>(process)) {
      carries.push_back(&graph.create<CarryNode>(
          getOrigin(delay), getSignalType(delay), lanes, delay.getInitial()));
      sources.push_back(delay.getInput());
      members.push_back(carries.back());
      define(delay, carries.back()->outputs);
    } else {
      members.push_back(&createMap(process));
    }
  }
  for (auto [carry, source] : llvm::zip_equal(carries, sources))
    carry->source = &get(source);

  // The members share a kernel, so the cycle has the overrides of them all.
  Node::Origin origin = members.back()->origin;
  NamedAttrList overrides;
  for (Node *member : members)
    for (NamedAttribute attribute : member->origin.overrides)
      overrides.set(attribute.getName(), attribute.getValue());
  origin.overrides = overrides.getDictionary(origin.loc.getContext());
  auto &cycle = graph.append<FeedbackNode>(origin, carries, members);
  cycle.keepOnHost(placeTogether(members, lanes < kMinDeviceLanes).whyHost);
  for (CarryNode *carry : carries)
    carry->keepOnHost(cycle.whyHost);
  DenseSet<Operation *> inside(llvm::from_range, component.processes);
  for (Operation *process : component.processes)
    for (Value result : process->getResults())
      if (!llvm::all_of(result.getUsers(),
                        [&](Operation *user) { return inside.contains(user); }))
        signals[result] = &cycle.expose(graph, get(result));
}

Scope &GraphBuilder::enterScope(Scope::Kind kind) {
  Scope &inner = graph.scopes.emplace_back();
  inner.kind = kind;
  inner.parent = scope;
  inner.guard = scope->guard;
  scope = &inner;
  return inner;
}

/// All the kernels of a loop share a target, so that its data stays there.
void GraphBuilder::shareTarget(size_t firstNode, Placement placement) {
  ArrayRef<Node *> nodes = getNodes(firstNode);
  auto hasOwnReason = [](Node *node) {
    return !isa<WireNode>(node) && !node->isDevice();
  };
  if (llvm::any_of(nodes, hasOwnReason))
    placement.whyHost = Placement::kFollowsLoop;
  for (Node *node : nodes)
    if (!hasOwnReason(node))
      node->whyHost = placement.whyHost;
}

void GraphBuilder::addEachTick(const Component &component) {
  Scope &loop = enterScope(Scope::Kind::EachTick);
  // The last level is for saving the state.
  loop.level = 1;
  size_t first = graph.order.size();

  // Delays come first, each chain from its head, so that it makes one line.
  for (Operation *process : component.processes) {
    llvm::SetVector<DelayOp> chain;
    auto delay = dyn_cast<DelayOp>(process);
    while (delay && !signals.contains(delay) && chain.insert(delay))
      delay = delay.getInput().getDefiningOp<DelayOp>();
    for (DelayOp link : llvm::reverse(chain))
      addDelay(link);
  }
  for (Operation *process : component.processes)
    if (!isa<DelayOp>(process))
      addProcess(process);
  for (auto [line, source] : std::exchange(openLines, {}))
    line->source = &get(source);

  double work = 0;
  int64_t width = 0;
  for (Node *node : getNodes(first)) {
    if (auto *line = dyn_cast<LineNode>(node)) {
      Node *producer = line->source->producer;
      line->source->fedBack |= producer && producer->origin.scope == &loop;
    } else if (!isa<WireNode>(node)) {
      work += double(node->lanes) * node->cost.work;
      width = std::max(width, node->lanes * node->team.size);
    }
  }
  shareTarget(first, placeTogether(getNodes(first), width < kMinDeviceLanes ||
                                                        work < kMinTickWork));
  scope = loop.parent;
}

void GraphBuilder::addIterate(IterateOp op) {
  Signals inputs = getAll(op.getInputs());
  if (std::optional<Stencil> stencil = Stencil::match(op, costs))
    return addSweeps(op, *stencil, inputs);
  Block &body = op.getRegion().front();
  define(op, addLoop(op, op.getCountAttr().getInt(), inputs,
                     [&](const Signals &current) {
                       bindInputs(op, current);
                       addBody(body);
                       return getAll(body.getTerminator()->getOperands());
                     }));
}

/// The first and the last sweep stand outside the loop. So one reads the inputs
/// where they are, and the other writes the results where they are needed.
void GraphBuilder::addSweeps(IterateOp op, const Stencil &stencil,
                             Signals inputs) {
  bindInputs(op, inputs);
  for (Operation *process : stencil.fixed)
    addProcess(process);
  SmallVector<MapNode *> maps;
  for (const Stencil::Stage &stage : stencil.stages)
    maps.push_back(&createMap(stage.op));
  Placement placement =
      placeTogether(SmallVector<Node *>(maps.begin(), maps.end()),
                    /*narrow=*/false);
  auto addSweep = [&](const Signals &current, int64_t rounds) {
    Node &sweep =
        appendSweep(graph, getOrigin(op), stencil, maps, current, rounds);
    sweep.keepOnHost(placement.whyHost);
    return Signals(sweep.outputs.begin(), sweep.outputs.end());
  };
  auto addFullSweep = [&](const Signals &current) {
    return addSweep(current, stencil.rounds);
  };
  Signals results;
  auto feed = [&]() -> const Signals & {
    for (auto [result, input] : llvm::zip_equal(results, op.getFeeds()))
      inputs[input] = result;
    return inputs;
  };

  int64_t count = op.getCountAttr().getInt();
  int64_t later = (count - 1) / stencil.rounds;
  results = addSweep(inputs, count - later * stencil.rounds);
  if (later > 1)
    results = addLoop(op, later - 1, feed(), addFullSweep);
  if (later > 0)
    results = addFullSweep(feed());
  define(op, results);
}

/// A counted loop writes each value that it feeds back to a second buffer, and
/// swaps the two. A loop that can stop ends sooner for some ticks than for
/// others, so it leaves its results in place and copies them back instead.
GraphBuilder::Signals
GraphBuilder::addLoop(IterateOp op, int64_t count, Signals inputs,
                      function_ref<Signals(const Signals &)> addRound) {
  Block &body = op.getRegion().front();
  Node::Origin outer = getOrigin(op);
  Scope &loop = enterScope(Scope::Kind::Repeat);
  Node::Origin inner = getOrigin(op);
  loop.count = count;
  auto addScratch = [&](SignalType type, StringRef role) {
    Buffer &buffer = graph.addBuffer(inner, BufferKind::Scratch, type);
    buffer.name += role;
    return &buffer;
  };

  if (Value iteration = body.getArgument(0); !iteration.use_empty()) {
    loop.counter =
        &graph.addBuffer(inner, BufferKind::Counter, getSignalType(iteration));
    loop.counter->name += "_iteration";
    signals[iteration] = &graph.addSignal(*loop.counter);
  }
  SmallVector<Buffer *> current;
  for (auto [number, signal] : llvm::enumerate(inputs)) {
    current.push_back(nullptr);
    if (llvm::is_contained(op.getFeeds(), int64_t(number))) {
      current.back() = addScratch(signal->type, "_current");
      current.back()->overwritten = true;
      signal = &graph.append<CopyNode>(outer, *signal, Home{current.back()})
                    .getOutput();
    }
  }
  if (op.getStop()) {
    loop.active = addScratch(
        SignalType::get(1, IntegerType::get(op.getContext(), 8)), "_active");
    loop.guard = &graph.append<GuardNode>(outer, loop, nullptr).getOutput();
  }

  size_t first = graph.order.size();
  Signals outputs = addRound(inputs);
  auto addCopy = [&](Signal &source, Buffer *target) -> Node & {
    Node &copy = graph.append<CopyNode>(inner, source, Home{target});
    copy.pinned = true;
    return copy;
  };
  SmallVector<Buffer *> results;
  for (auto [output, feeds] : llvm::zip_equal(outputs, op.getFeeds())) {
    results.push_back(addScratch(output->type, "_result"));
    addCopy(*output, results.back());
    if (feeds >= 0 && loop.active) {
      addCopy(graph.addSignal(*results.back()), current[feeds]).guarded = false;
    } else if (feeds >= 0) {
      loop.swaps.emplace_back(current[feeds], results.back());
      results.back() = current[feeds];
    }
  }
  if (std::optional<uint64_t> stop = op.getStop())
    graph.append<GuardNode>(inner, loop, &graph.addSignal(*results[*stop]));

  auto &end = graph.append<LoopNode>(outer, loop);
  end.purity = getPurity(op);
  shareTarget(first, placeTogether(getNodes(first), /*narrow=*/false));
  scope = loop.parent;
  for (auto [output, buffer] : llvm::zip_equal(outputs, results)) {
    output = &graph.addSignal(*buffer, &end);
    // Tick by tick, the next tick's swaps would take this result along.
    if (scope->kind == Scope::Kind::EachTick)
      output = &graph
                    .append<CopyNode>(outer, *output,
                                      Home{addScratch(output->type, "")})
                    .getOutput();
  }
  return outputs;
}

void planner::buildGraph(NetworkOp network, Graph &graph) {
  GraphBuilder(graph).build(network);
}
