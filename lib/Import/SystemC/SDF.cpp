//===- SDF.cpp - The actors of a dataflow network as ops ------------------===//

#include "SDF.h"
#include "Actors.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "mlir/IR/Builders.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::systemc;
using llvm::formatv;

namespace {

class GraphBuilder {
public:
  GraphBuilder(const Network &network, Frontend &frontend)
      : network(network), frontend(frontend), actors(network, frontend),
        builder(network.loc.getContext()) {}
  OwningOpRef<ModuleOp> build(StringRef name);

private:
  /// The tokens that pass `port` in a period.
  Tokens getPeriod(const Port &port) const {
    return actors.getTokens(port, port.process->firings);
  }
  SignalType getType(const Port &port) const {
    return actors.getChannel(port).carrier->getSignal();
  }
  LogicalResult checkSizes() const;
  const Adapter *addAdapter(const Process &process);
  Operation *buildActor(const Process &process, const Adapter &adapter);
  Operation *buildWire(const Process &process);
  /// Has each firing take `taken` tokens and hand them on as `given` ones.
  Value regroup(const Port &port, Value signal, int64_t taken, int64_t given);

  const Network &network;
  Frontend &frontend;
  Actors actors;
  OpBuilder builder;
};

} // namespace

LogicalResult GraphBuilder::checkSizes() const {
  for (const Process &process : network.processes)
    for (const Port &port :
         llvm::concat<const Port>(process.inputs, process.outputs)) {
      int64_t count = getPeriod(port).count + process.getInitialTokens();
      if (count >
          kMaxTokenBytes / std::max<int64_t>(getType(port).getTokenBytes(), 1))
        return port.emitError()
               << "its " << count << " tokens of a period need more than 1 TiB";
    }
  return success();
}

/// After the process's inputs, it may take the outputs of the firing before,
/// and then the number of the firing.
const Adapter *GraphBuilder::addAdapter(const Process &process) {
  const Actor &actor = actors[process];
  SmallVector<Tokens> inputs = actors.getTokens(process.inputs);
  std::string code;
  if (actor.needsOutputs)
    for (const Port &output : process.outputs) {
      code += formatv("const auto *old{0} = firing ? in{1} : nullptr;\n",
                      output.index, inputs.size());
      inputs.push_back(actors.getTokens(output));
    }
  if (actor.needsOutputs || actor.needsCount) {
    code.insert(0, formatv("long firing = *in{0};\n", inputs.size()));
    inputs.push_back({frontend.getType("long", process)});
  }
  return frontend.addAdapter(process, inputs, actors.getTokens(process.outputs),
                             code + actors.writeFiring(process));
}

// The next two functions leave out the process's own inputs, which may be still
// to come.

Operation *GraphBuilder::buildActor(const Process &process,
                                    const Adapter &adapter) {
  auto getRates = [](ArrayRef<Tokens> list) {
    return llvm::map_to_vector(list, std::mem_fn(&Tokens::count));
  };
  SmallVector<Type> types;
  for (const Port &output : process.outputs)
    types.push_back(getType(output));
  auto op = ActorOp::create(builder, process.loc, types, process.name,
                            ValueRange(), getRates(adapter.inputs),
                            getRates(adapter.outputs), /*history=*/nullptr);
  addCall(op, adapter);
  const Actor &actor = actors[process];
  if (actor.needsOutputs)
    for (auto [output, signal] : llvm::zip(process.outputs, op.getOutputs()))
      op.getInputsMutable().append(
          DelayOp::create(builder, process.loc, signal.getType(),
                          output.getPath(), signal,
                          getTokenAttr(getType(output)), output.rate)
              .getOutput());
  if (actor.needsOutputs || actor.needsCount)
    op.getInputsMutable().append(
        TickOp::create(builder, process.loc,
                       SignalType::get(1, builder.getI64Type()),
                       process.name + ".firing")
            .getOutput());
  return op;
}

Operation *GraphBuilder::buildWire(const Process &process) {
  const Port &output = process.outputs[0];
  SignalType type = getType(output);
  if (process.getInitialTokens() == 0)
    return ZipOp::create(builder, process.loc, type, process.name,
                         ValueRange());
  bool isPlain = actors.getChannel(output).form == Channel::Plain;
  OperationState state(process.loc, DelayOp::getOperationName());
  state.addTypes(type);
  auto &properties = state.getOrAddProperties<DelayOp::Properties>();
  properties.setId(builder.getStringAttr(process.name));
  properties.setInitial(
      isPlain ? getTokenAttr(type, actors[process].constant->bytes)
              : getTokenAttr(type));
  properties.setCount(builder.getI64IntegerAttr(process.count));
  return builder.create(state);
}

Value GraphBuilder::regroup(const Port &port, Value signal, int64_t taken,
                            int64_t given) {
  if (taken == given)
    return signal;
  SignalType type = getSignalType(signal);
  auto all = SignalType::get(taken * type.getSize(), type.getElementType());
  auto op = ActorOp::create(
      builder, port.loc,
      SignalType::get(all.getSize() / given, type.getElementType()), port.name,
      signal, ArrayRef(taken), ArrayRef(given), /*history=*/nullptr);
  OpBuilder inside(builder.getContext());
  Block *body =
      inside.createBlock(&op.getRegion(), {}, all.getTokenType(), op.getLoc());
  YieldOp::create(inside, port.loc, body->getArguments());
  return op.getResult(0);
}

OwningOpRef<ModuleOp> GraphBuilder::build(StringRef name) {
  if (failed(actors.analyze()) || failed(checkSizes()))
    return nullptr;
  // In the order of the flow, which becomes that of the effects.
  SmallVector<std::pair<const Process *, const Adapter *>> adapters;
  for (const Cluster &cluster : network.clusters)
    for (const Process *process : cluster.processes)
      adapters.emplace_back(process,
                            isDelay(*process) || process->kind == Kind::Fanout
                                ? nullptr
                                : addAdapter(*process));
  OwningOpRef<ModuleOp> module = frontend.finish();
  if (!module)
    return nullptr;

  // A port of the network has a whole period as one token.
  SmallVector<Tokens> inputs(network.inputs.size()), outputs;
  for (const Process &process : network.processes)
    for (const Port &input : process.inputs)
      if (!input.source->process)
        inputs[input.source->index] = getPeriod(input);
  for (const Port &output : network.outputs)
    outputs.push_back(getPeriod(*output.source));
  Operation *op = addNetwork(*module, network, name, inputs, outputs);
  if (!op)
    return nullptr;

  Block &body = op->getRegion(0).front();
  builder.setInsertionPointToEnd(&body);
  DenseMap<const Port *, Value> signals;
  for (auto [port, argument, tokens] :
       llvm::zip(network.inputs, body.getArguments(), inputs))
    signals[&port] = regroup(port, argument, 1, tokens.count);
  SmallVector<Operation *> ops;
  for (auto [process, adapter] : adapters) {
    ops.push_back(adapter ? buildActor(*process, *adapter)
                          : buildWire(*process));
    for (auto [port, signal] :
         llvm::zip(process->outputs, ops.back()->getResults()))
      signals[&port] = signal;
  }
  for (auto [process, own] : llvm::zip(llvm::make_first_range(adapters), ops))
    own->insertOperands(
        0, llvm::map_to_vector(process->inputs, [&](const Port &input) {
          return signals.at(input.source);
        }));
  SmallVector<Value> results;
  for (auto [port, tokens] : llvm::zip(network.outputs, outputs))
    results.push_back(regroup(port, signals.at(port.source), tokens.count, 1));
  OutputOp::create(builder, network.loc, results);
  return module;
}

OwningOpRef<ModuleOp> systemc::buildSDF(const Network &network,
                                        Frontend &frontend, StringRef name) {
  return GraphBuilder(network, frontend).build(name);
}
