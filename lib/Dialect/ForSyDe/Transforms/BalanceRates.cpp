//===- BalanceRates.cpp - How often each process fires --------------------===//

#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Rates.h"
#include "mlir/IR/Builders.h"
#include "mlir/Pass/PassManager.h"

namespace forsyde {
#define GEN_PASS_DEF_BALANCERATESPASS
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using dataflow::Channel;

static constexpr StringLiteral kFirings = ForSyDeDialect::kFiringsAttrName;

dataflow::Graph forsyde::getDataflowGraph(NetworkOp network) {
  dataflow::Graph graph;
  Block &body = network.getBody().front();
  DenseMap<Value, Channel::End> starts;
  // An end has a number only if its process has several on that side.
  auto getEnd = [&](unsigned actor, int64_t rate, StringRef side = "",
                    size_t index = 0, size_t count = 1) {
    std::string name = graph.actors[actor].name;
    if (count > 1)
      name += ("." + side + Twine(index + 1)).str();
    return Channel::End{actor, rate, name, graph.actors[actor].loc};
  };
  auto add = [&](StringRef name, Location loc, bool isStateless = false) {
    graph.actors.push_back({name.str(), loc, isStateless});
    return unsigned(graph.actors.size() - 1);
  };
  for (Operation &process : body.without_terminator()) {
    unsigned actor =
        add(getProcessId(&process), process.getLoc(), isStateless(&process));
    for (auto [index, result] : llvm::enumerate(process.getResults()))
      starts[result] = getEnd(actor, getProduced(&process, index), "out", index,
                              process.getNumResults());
  }
  for (BlockArgument input : body.getArguments())
    starts[input] =
        getEnd(add(network.getInputPort(input.getArgNumber()).getName(),
                   input.getLoc()),
               1);

  for (auto [actor, process] : llvm::enumerate(body.without_terminator()))
    for (auto [index, input] : llvm::enumerate(process.getOperands()))
      graph.channels.push_back({starts[input],
                                getEnd(actor, getConsumed(&process, index),
                                       "in", index, process.getNumOperands()),
                                getInitialTokens(&process)});
  for (auto [index, output] : llvm::enumerate(body.back().getOperands()))
    graph.channels.push_back(
        {starts[output],
         getEnd(add(network.getOutputPort(index).getName(), output.getLoc()),
                1)});
  return graph;
}

/// Each signal will carry the tokens of a whole period.
static LogicalResult checkSizes(const dataflow::Graph &graph, Block &body) {
  auto check = [&](unsigned actor, Value signal,
                   int64_t rate) -> LogicalResult {
    const dataflow::Actor &owner = graph.actors[actor];
    if (Extent size = getSignalType(signal).getSize(); !size.isConstant())
      return emitError(owner.loc)
             << "process '" << owner.name << "' has tokens of " << size
             << " elements, but a network with rates needs constant sizes";
    int64_t bytes = std::max<int64_t>(getSignalType(signal).getTokenBytes(), 1);
    if (owner.firings <= kMaxTokenBytes / bytes / rate)
      return success();
    return emitError(owner.loc) << "process '" << owner.name
                                << "': the tokens of a period need more than "
                                   "1 TiB";
  };
  unsigned actor = 0;
  for (Operation &process : body.without_terminator()) {
    for (auto [index, input] : llvm::enumerate(process.getOperands()))
      if (failed(check(actor, input, getConsumed(&process, index))))
        return failure();
    for (auto [index, output] : llvm::enumerate(process.getResults()))
      if (failed(check(actor, output, getProduced(&process, index))))
        return failure();
    ++actor;
  }
  return success();
}

namespace {
struct BalanceRates : forsyde::impl::BalanceRatesPassBase<BalanceRates> {
  void runOnOperation() override {
    if (!isDataflow(getOperation()))
      return markAllAnalysesPreserved();
    FailureOr<NetworkOp> network = getTopNetwork(getOperation());
    if (failed(network) || failed(balance(*network)))
      signalPassFailure();
  }

  static LogicalResult balance(NetworkOp network) {
    Block &body = network.getBody().front();
    if (auto instances = body.getOps<InstanceOp>(); !instances.empty())
      return (*instances.begin()).emitOpError("must be flattened first");
    dataflow::Graph graph = getDataflowGraph(network);
    if (failed(dataflow::balance(graph)) ||
        failed(dataflow::findClusters(graph)) ||
        failed(checkSizes(graph, body)))
      return failure();

    const dataflow::Actor *actor = graph.actors.data();
    auto getNext = [&]() -> Attribute {
      const dataflow::Actor &own = *actor++;
      return own.isConstant ? Attribute()
                            : Builder(network).getI64IntegerAttr(own.firings);
    };
    for (Operation &process : body.without_terminator()) {
      process.removeAttr(kFirings);
      if (Attribute firings = getNext())
        process.setAttr(kFirings, firings);
    }
    for (unsigned index = 0; index != network.getNumArguments(); ++index)
      network.setArgAttr(index, kFirings, getNext());
    for (unsigned index = 0; index != network.getNumResults(); ++index)
      network.setResultAttr(index, kFirings, getNext());
    return success();
  }
};
} // namespace

/// A port of a scheduled network has several tokens at each tick.
static Ports::Port getPort(PortAttr port, Type type, IntegerAttr firings) {
  auto signal = cast<SignalType>(type);
  return {PortAttr::get(port.getContext(), port.getName(), port.getShape(),
                        port.getCType(),
                        port.getRate() * (firings ? firings.getInt() : 1)),
          SignalType::get(signal.getSize() / port.getRate(),
                          signal.getElementType())};
}

FailureOr<Ports> forsyde::getPorts(ModuleOp module) {
  OwningOpRef<ModuleOp> copy;
  if (isDataflow(module)) {
    copy = module = module.clone();
    PassManager pm(module.getContext());
    pm.addPass(createFlattenInstancesPass());
    pm.addPass(createBalanceRatesPass());
    if (failed(pm.run(module)))
      return failure();
  }
  FailureOr<NetworkOp> network = getTopNetwork(module);
  if (failed(network))
    return failure();
  Ports ports;
  for (auto [i, type] : llvm::enumerate(network->getArgumentTypes()))
    ports.inputs.push_back(getPort(
        network->getInputPort(i), type,
        copy ? network->getArgAttrOfType<IntegerAttr>(i, kFirings) : nullptr));
  for (auto [i, type] : llvm::enumerate(network->getResultTypes()))
    ports.outputs.push_back(
        getPort(network->getOutputPort(i), type,
                copy ? network->getResultAttrOfType<IntegerAttr>(i, kFirings)
                     : nullptr));
  return ports;
}
