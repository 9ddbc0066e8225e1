//===- SDF.cpp - Synchronous dataflow in the synchronous dialect ----------===//
//
// Neither the ops nor the generated code grow with the rates.
//
//===----------------------------------------------------------------------===//

#include "SDF.h"
#include "Actors.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "forsyde/Dialect/ForSyDe/IR/Period.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::systemc;
using llvm::formatv;

/// A delay costs an op or a copy for each period that it spans. Beyond this
/// many, it is a ring buffer on the CPU.
constexpr int64_t kMaxDelayedPeriods = 64;

static bool isRing(const Process &process) {
  return isDelay(process) &&
         process.count > kMaxDelayedPeriods * process.firings;
}

/// The tokens that pass `port` in a period.
static Tokens getPeriod(const Actors &actors, const Port &port) {
  return actors.getTokens(port, port.process->firings);
}

/// The initial value of a signal of so many of the delay's tokens.
static DenseElementsAttr getInitial(const Actors &actors, const Process &delay,
                                    int64_t count) {
  const Channel &channel = actors.getChannel(delay.outputs[0]);
  SignalType one = channel.carrier->getSignal();
  DenseElementsAttr zero = getTokenAttr(channel.carrier->getSignal(count));
  if (channel.form != Channel::Plain)
    return zero;
  std::vector<char> token = actors[delay].constant->bytes, all;
  if (DenseElementsAttr value = getTokenAttr(one, token); value.isSplat())
    return value.resizeSplat(zero.getType());
  token.resize(one.getTokenBytes());
  for (int64_t i = 0; i < count; ++i)
    llvm::append_range(all, token);
  return getTokenAttr(channel.carrier->getSignal(count), all);
}

//===----------------------------------------------------------------------===//
// Sequential clusters
//===----------------------------------------------------------------------===//

namespace {

/// What a sequential cluster keeps from one period to the next.
struct State {
  std::string name;
  Tokens tokens;
  /// Without it, the state starts as zero.
  const Process *delay = nullptr;
};

/// What computes one cluster: an adapter for a lane or for a whole period.
struct Unit {
  const Adapter *adapter = nullptr;
  bool isSequential = false;
  /// The adapter's operands, each followed by the states.
  SmallVector<const Port *> inputs, outputs;
  SmallVector<State> states;
};

/// Writes the looped schedule of a cluster. Each output holds the tokens of the
/// whole period, so it also serves as the buffer of the channels inside.
class LoopWriter {
public:
  LoopWriter(const Cluster &cluster, Actors &actors, Frontend &frontend)
      : cluster(cluster), actors(actors), frontend(frontend) {}
  Unit write();

private:
  /// Returns the pointers to its present and its next value.
  std::pair<std::string, std::string> addState(const State &state);
  /// An expression for the number of periods so far.
  std::string getTick();
  /// A statement for the firing that `counter` numbers within the period.
  std::string writeFiring(const Process &process, StringRef counter);
  std::string writeDelay(const Process &delay, StringRef counter);
  /// A condition for the process to be able to fire.
  std::string writeReadiness(const Process &process);

  const Cluster &cluster;
  Actors &actors;
  Frontend &frontend;
  Unit unit;
  /// By the port that writes.
  DenseMap<const Port *, std::string> buffers;
  DenseMap<const Process *, std::string> counters;
  std::string tick, prologue, epilogue;
};

} // namespace

std::pair<std::string, std::string> LoopWriter::addState(const State &state) {
  size_t number = unit.states.size();
  unit.states.push_back(state);
  return {formatv("in{0}", unit.inputs.size() + number),
          formatv("out{0}", unit.outputs.size() + number)};
}

std::string LoopWriter::getTick() {
  if (tick.empty()) {
    const Process &first = *cluster.processes.front();
    auto [now, next] =
        addState({first.name + ".periods", {frontend.getType("long", first)}});
    tick = now + "[0]";
    epilogue += formatv("*{0} = {1} + 1;\n", next, tick);
  }
  return tick;
}

std::string LoopWriter::writeDelay(const Process &delay, StringRef counter) {
  const std::string &input = buffers.at(delay.inputs[0].source);
  std::string token =
      formatv("{0}[{1}]", buffers.at(&delay.outputs[0]), counter);
  const Channel &channel = actors.getChannel(delay.outputs[0]);
  if (delay.count == 0)
    return formatv("{0} = {1}[{2}];\n", token, input, counter);
  if (!isRing(delay)) {
    auto [line, next] =
        addState({delay.name, {channel.carrier, delay.count}, &delay});
    auto getToken = [&, line = line](StringRef index) -> std::string {
      return formatv("{0} < {1} ? {2}[{0}] : {3}[{0} - {1}]", index,
                     delay.count, line, input);
    };
    epilogue += formatv(
        "for (long i = {0}; i < {1}; ++i)\n{2}[i - {0}] = {3};\n",
        delay.firings, delay.firings + delay.count, next, getToken("i"));
    return token + " = " + getToken(counter) + ";\n";
  }

  std::string ring = formatv("ring{0}", delay.index);
  std::string first = formatv("{0} * {1}", getTick(), delay.firings);
  prologue += formatv("alignas({0}) static char {1}Bytes[sizeof({0}) * {2}];\n"
                      "{0} *{1} = ({0} *){1}Bytes;\n",
                      channel.carrier->name, ring, delay.count);
  epilogue += formatv("for (long i = 0; i < {0}; ++i)\n"
                      "{1}[({2} + i) % {3}] = {4}[i];\n",
                      delay.firings, ring, first, delay.count, input);
  return formatv(
      "{0} = {1} + {2} < {3} ? {4} : {5}[({1} + {2}) % {3}];\n", token, first,
      counter, delay.count,
      channel.form == Channel::Plain ? actors[delay].constant->expression : "0",
      ring);
}

std::string LoopWriter::writeFiring(const Process &process, StringRef counter) {
  if (isDelay(process))
    return writeDelay(process, counter);
  SmallVector<std::string> parameters, arguments;
  auto pass = [&](const Port &port, StringRef name, std::string argument) {
    parameters.push_back(
        formatv("{0}{1} *{2}{3}", name == "out" ? "" : "const ",
                actors.getChannel(port).carrier->name, name, port.index));
    arguments.push_back(std::move(argument));
  };
  auto locate = [&](const Port &port) -> std::string {
    return formatv("{0} + {1} * {2}",
                   buffers.at(port.source ? port.source : &port), counter,
                   port.rate);
  };
  for (const Port &input : process.inputs)
    pass(input, "in", locate(input));
  for (const Port &output : process.outputs) {
    pass(output, "out", locate(output));
    if (!actors[process].needsOutputs)
      continue;
    auto [last, next] = addState({output.getPath(), actors.getTokens(output)});
    pass(output, "old",
         formatv("{0} ? {1} - {2} : {3} ? {4} : nullptr", counter,
                 locate(output), output.rate, getTick(), last));
    epilogue += formatv(
        "for (long i = 0; i < {0}; ++i)\n{1}[i] = {2}[{3} + i];\n", output.rate,
        next, buffers.at(&output), (process.firings - 1) * output.rate);
  }
  if (actors[process].needsCount) {
    parameters.push_back("long firing");
    arguments.push_back(
        formatv("{0} * {1} + {2}", getTick(), process.firings, counter));
  }
  frontend.declare(formatv("static inline void fire{0}({1}) {{\n{2}}\n",
                           process.index, llvm::join(parameters, ", "),
                           actors.writeFiring(process)));
  return formatv("fire{0}({1});\n", process.index, llvm::join(arguments, ", "));
}

std::string LoopWriter::writeReadiness(const Process &process) {
  const std::string &counter = counters.at(&process);
  std::string condition = formatv("{0} < {1}", counter, process.firings);
  for (const Port &input : process.inputs)
    if (auto writer = counters.find(input.source->process);
        writer != counters.end())
      condition += formatv(" && {0} + {1} * {2} >= ({3} + 1) * {4}",
                           process.getInitialTokens(), writer->second,
                           input.source->rate, counter, input.rate);
  return condition;
}

Unit LoopWriter::write() {
  unit.isSequential = true;
  SmallVector<Tokens> inputs, outputs;
  for (const Process *process : cluster.processes) {
    counters[process] = formatv("fired{0}", process->index);
    prologue += "long " + counters[process] + " = 0;\n";
    for (const Port &output : process->outputs) {
      buffers[&output] = formatv("out{0}", outputs.size());
      unit.outputs.push_back(&output);
      outputs.push_back(getPeriod(actors, output));
    }
  }
  for (const Process *process : cluster.processes)
    for (const Port &input : process->inputs)
      if (buffers.try_emplace(input.source, formatv("in{0}", inputs.size()))
              .second) {
        unit.inputs.push_back(&input);
        inputs.push_back(getPeriod(actors, input));
      }

  // Where processes must take turns within a period of the cluster, a table of
  // the turns could be as long as the rates are large. Token counts decide.
  std::string loop =
      cluster.isSinglePass
          ? formatv("for (long period = 0; period < {0}; ++period) {{\n",
                    cluster.periods)
                .str()
          : "for (bool isActive = true; isActive;) {\nisActive = false;\n";
  for (const Process *process : cluster.processes) {
    const std::string &counter = counters.at(process);
    loop += cluster.isSinglePass
                ? formatv("for (long turn = 0; turn < {0}; ++turn, ++{1})\n",
                          process->firings / cluster.periods, counter)
                      .str()
                : formatv("for (; {0}; ++{1}, isActive = true)\n",
                          writeReadiness(*process), counter)
                      .str();
    loop += writeFiring(*process, counter);
  }
  for (const State &state : unit.states) {
    inputs.push_back(state.tokens);
    outputs.push_back(state.tokens);
  }
  unit.adapter =
      frontend.addAdapter(*cluster.processes.front(), inputs, outputs,
                          prologue + loop + "}\n" + epilogue);
  return unit;
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

namespace {

class PeriodBuilder {
public:
  PeriodBuilder(const Network &network, Frontend &frontend)
      : network(network), frontend(frontend), actors(network, frontend),
        builder(network.loc.getContext()) {}
  OwningOpRef<ModuleOp> build(StringRef name);

private:
  LogicalResult checkSizes();
  Unit addUnit(const Cluster &cluster);
  void buildUnit(const Cluster &cluster, const Unit &unit);
  /// Shifts a stream by the delay's tokens, without feedback.
  Value buildDelay(const Process &delay, Value input);
  /// See kPeriodAttrName.
  DictionaryAttr describe(ArrayRef<Unit> units);

  const Network &network;
  Frontend &frontend;
  Actors actors;
  OpBuilder builder;
  /// By the port that writes.
  DenseMap<const Port *, Value> signals;
};

} // namespace

/// The names of the actors of a cluster, as canonicalization would join them.
static std::string getName(const Cluster &cluster) {
  auto names = llvm::to_vector(
      llvm::make_filter_range(cluster.processes, [](const Process *process) {
        return !isDelay(*process) && process->kind != Kind::Fanout;
      }));
  if (names.size() < 2)
    return (names.empty() ? cluster.processes.front() : names.front())->name;
  return names.front()->name + ".." + names.back()->name;
}

LogicalResult PeriodBuilder::checkSizes() {
  for (const Process &process : network.processes)
    for (const Port &port :
         llvm::concat<const Port>(process.inputs, process.outputs)) {
      auto [type, count] = getPeriod(actors, port);
      if (count + process.getInitialTokens() >
          kMaxTokenBytes /
              std::max<int64_t>(type->getSignal().getTokenBytes(), 1))
        return port.emitError() << "its " << count + process.getInitialTokens()
                                << " tokens of a period need more than 1 TiB";
    }
  return success();
}

Unit PeriodBuilder::addUnit(const Cluster &cluster) {
  const Process &process = *cluster.processes.front();
  if (cluster.isCyclic || isRing(process) || actors[process].needsOutputs ||
      actors[process].needsCount)
    return LoopWriter(cluster, actors, frontend).write();
  Unit unit;
  llvm::append_range(unit.inputs, llvm::make_pointer_range(process.inputs));
  llvm::append_range(unit.outputs, llvm::make_pointer_range(process.outputs));
  if (!isDelay(process) && process.kind != Kind::Fanout)
    unit.adapter = frontend.addAdapter(
        process, actors.getTokens(process.inputs),
        actors.getTokens(process.outputs), actors.writeFiring(process));
  return unit;
}

Value PeriodBuilder::buildDelay(const Process &delay, Value input) {
  const TokenType *type = actors.getChannel(delay.outputs[0]).carrier;
  auto hold = [&](Value signal, int64_t count) -> Value {
    return DelayOp::create(builder, delay.loc, signal.getType(), delay.name,
                           signal, getInitial(actors, delay, count));
  };
  for (int64_t i = 0; i < delay.count / delay.firings; ++i)
    input = hold(input, delay.firings);
  int64_t rest = delay.count % delay.firings;
  if (rest == 0)
    return input;
  auto pieces = UnzipOp::create(
      builder, delay.loc,
      TypeRange{type->getSignal(delay.firings - rest), type->getSignal(rest)},
      delay.name, input);
  return ZipOp::create(
      builder, delay.loc, input.getType(), delay.name,
      ValueRange{hold(pieces.getResult(1), rest), pieces.getResult(0)});
}

void PeriodBuilder::buildUnit(const Cluster &cluster, const Unit &unit) {
  const Process &first = *cluster.processes.front();
  SmallVector<Value> inputs = llvm::map_to_vector(
      unit.inputs, [&](const Port *port) { return signals.at(port->source); });
  if (!unit.adapter) {
    signals[unit.outputs[0]] =
        isDelay(first) ? buildDelay(first, inputs[0]) : inputs[0];
    return;
  }

  SmallVector<Type> types;
  for (const Port *output : unit.outputs) {
    auto [type, count] = getPeriod(actors, *output);
    types.push_back(type->getSignal(count));
  }
  for (const State &state : unit.states)
    types.push_back(state.tokens.type->getSignal(state.tokens.count));
  std::string name = getName(cluster);
  Operation *op;
  if (unit.isSequential || first.firings == 1)
    op = MapOp::create(builder, first.loc, types, name, inputs);
  else
    op = ParallelMapOp::create(
        builder, first.loc, types, name, ArrayRef(first.firings), inputs,
        builder.getArrayAttr(SmallVector<Attribute>(
            inputs.size(), builder.getAttr<LaneAccessAttr>())));
  for (auto [output, result] : llvm::zip(unit.outputs, op->getResults()))
    signals[output] = result;
  for (auto [state, next] :
       llvm::zip(unit.states, op->getResults().take_back(unit.states.size()))) {
    auto delay = DelayOp::create(
        builder, state.delay ? state.delay->loc : first.loc, next.getType(),
        state.name, next,
        state.delay ? getInitial(actors, *state.delay, state.tokens.count)
                    : getTokenAttr(getSignalType(next)));
    op->insertOperands(op->getNumOperands(), delay.getResult());
  }
  addCall(op, *unit.adapter);
}

static StringRef getManner(const Cluster &cluster, const Unit &unit,
                           const Actor &actor) {
  const Process &process = *cluster.processes.front();
  if (cluster.isCyclic)
    return "in order, on a cycle";
  if (isRing(process))
    return "in order, through a ring buffer";
  if (actor.hasEffects)
    return "in order, since it has effects";
  if (!unit.isSequential)
    return unit.adapter ? "as lanes" : "as wiring";
  return process.inputs.empty() ? "in order"
                                : "in order, since an output may persist";
}

DictionaryAttr PeriodBuilder::describe(ArrayRef<Unit> units) {
  SmallVector<Attribute> firings, cycles, channels;
  auto text = [&](StringRef key, const Twine &value) {
    return builder.getNamedAttr(key, builder.getStringAttr(value));
  };
  auto number = [&](StringRef key, int64_t value) {
    return builder.getNamedAttr(key, builder.getI64IntegerAttr(value));
  };
  auto addChannel = [&](const Port &input, Tokens tokens) {
    bool isQueued = actors.getChannel(input).form == Channel::Queued;
    channels.push_back(builder.getDictionaryAttr(
        {text("name", input.source->getPath() + " -> " + input.getPath()),
         number("tokens", tokens.count),
         number("initial",
                input.process ? input.process->getInitialTokens() : 0),
         number("bytes",
                isQueued ? 0 : tokens.type->getSignal().getTokenBytes())}));
  };
  for (auto [cluster, unit] : llvm::zip(network.clusters, units)) {
    SmallVector<std::string> turns;
    for (const Process *process : cluster.processes) {
      firings.push_back(builder.getDictionaryAttr(
          {text("name", process->name), number("firings", process->firings),
           text("manner", getManner(cluster, unit, actors[*process]))}));
      turns.push_back(formatv("{0} {1}", process->firings / cluster.periods,
                              process->name));
      for (const Port &input : process->inputs)
        addChannel(input, getPeriod(actors, input));
    }
    if (cluster.isCyclic)
      cycles.push_back(builder.getDictionaryAttr(text(
          "schedule",
          formatv("{0} x ({1}){2}", cluster.periods, llvm::join(turns, ", "),
                  cluster.isSinglePass ? "" : ", in turns as tokens allow"))));
  }
  for (const Port &output : network.outputs)
    addChannel(output, getPeriod(actors, *output.source));
  return builder.getDictionaryAttr(
      {{"actors", builder.getArrayAttr(firings)},
       {"cycles", builder.getArrayAttr(cycles)},
       {"channels", builder.getArrayAttr(channels)}});
}

OwningOpRef<ModuleOp> PeriodBuilder::build(StringRef name) {
  if (failed(actors.analyze()) || failed(checkSizes()))
    return nullptr;
  std::vector<Unit> units;
  units.reserve(network.clusters.size());
  for (const Cluster &cluster : network.clusters)
    units.push_back(addUnit(cluster));
  OwningOpRef<ModuleOp> module = frontend.finish();
  if (!module)
    return nullptr;

  SmallVector<Tokens> inputs(network.inputs.size()), outputs;
  for (const Process &process : network.processes)
    for (const Port &input : process.inputs)
      if (!input.source->process)
        inputs[input.source->index] = getPeriod(actors, input);
  for (const Port &output : network.outputs)
    outputs.push_back(getPeriod(actors, *output.source));
  Operation *op = addNetwork(*module, network, name, inputs, outputs);
  if (!op)
    return nullptr;
  op->setAttr(kPeriodAttrName, describe(units));

  Block &body = op->getRegion(0).front();
  for (auto [input, argument] : llvm::zip(network.inputs, body.getArguments()))
    signals[&input] = argument;
  builder.setInsertionPointToEnd(&body);
  for (auto [cluster, unit] : llvm::zip(network.clusters, units))
    buildUnit(cluster, unit);
  OutputOp::create(builder, network.loc,
                   llvm::map_to_vector(network.outputs, [&](const Port &port) {
                     return signals.at(port.source);
                   }));
  return module;
}

OwningOpRef<ModuleOp> systemc::buildSDF(const Network &network,
                                        Frontend &frontend, StringRef name) {
  return PeriodBuilder(network, frontend).build(name);
}
