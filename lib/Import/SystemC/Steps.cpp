//===- Steps.cpp - What synchronous processes are made of -----------------===//

#include "Steps.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::systemc;
using llvm::formatv;

/// A longer delay is one shift register, rather than an op for each tick.
static constexpr int64_t kMaxChainedDelays = 256;

static SmallVector<Value> getValues(ArrayRef<Signal> signals) {
  return llvm::map_to_vector(signals,
                             [](const Signal &it) { return it.value; });
}

static SmallVector<Type> getTypes(ArrayRef<Signal> signals) {
  return llvm::map_to_vector(
      signals, [](const Signal &it) { return it.value.getType(); });
}

/// The first of the step's types that is not plain, if any.
static const TokenType *findObject(const Step &step) {
  for (const Signal &signal :
       llvm::concat<const Signal>(step.inputs, step.outputs))
    if (!signal.type->isPlain())
      return signal.type;
  return nullptr;
}

static bool isPlain(const Step &step) { return !findObject(step); }

/// Declares the names that a step's statements use for plain tokens.
static std::string bindTokens(const Step &step) {
  std::string code;
  for (size_t index : llvm::seq(step.inputs.size()))
    code += formatv("const auto &a{0} = *in{0};\n", index);
  for (size_t index : llvm::seq(step.outputs.size()))
    code += formatv("auto &r{0} = *out{0};\n", index);
  return code;
}

/// `token`, `count` times over. Zeros need no bytes.
static DenseElementsAttr repeat(Type type, ArrayRef<char> token,
                                int64_t count) {
  std::vector<char> bytes;
  if (llvm::any_of(token, [](char byte) { return byte != 0; }))
    for (; count != 0; --count)
      llvm::append_range(bytes, token);
  return getTokenAttr(cast<SignalType>(type), bytes);
}

/// The step on the elements of its arrays.
static Step getElementStep(Step step) {
  for (Signal &signal : llvm::concat<Signal>(step.inputs, step.outputs))
    signal.type = signal.type->parts[0];
  return step;
}

StepBuilder::StepBuilder(Frontend &frontend, const Network &network)
    : frontend(frontend), network(network), builder(network.loc.getContext()) {
  if (!network.processes.empty())
    byte = frontend.getType("char", network.processes.front());
  builder.setInsertionPointToEnd(&body);
}

Value StepBuilder::makeValue(Type type) {
  return body.addArgument(type, network.loc);
}

Signal StepBuilder::makeSignal(const TokenType *type) {
  Signal signal{
      type, {}, type->isPlain() ? "" : frontend.addVariable(type->name)};
  signal.value = makeValue(getTokens(signal).type->getSignal());
  return signal;
}

SmallVector<Tokens> StepBuilder::getTokens(ArrayRef<Signal> signals) const {
  return llvm::map_to_vector(signals,
                             [&](const Signal &it) { return getTokens(it); });
}

void StepBuilder::define(ArrayRef<Signal> signals, ValueRange values) {
  for (auto [signal, value] : llvm::zip_equal(signals, values))
    definitions[signal.value] = value;
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

const Adapter *StepBuilder::addProbe(const Step &step, bool mayPersist) {
  if (!step.callee || step.hasEffects)
    return nullptr;
  if (const TokenType *type = findObject(step)) {
    if (!step.outputs.empty() && remarked.insert(step.callee).second)
      emitRemark(step.callee->loc)
          << "function '" << step.callee->name
          << "' runs on the CPU, in order, because a '" << type->spelling
          << "' is more than its bytes";
    return nullptr;
  }
  std::string code = bindTokens(step);
  for (auto [index, output] : llvm::enumerate(step.outputs))
    if (mayPersist) {
      frontend.getDefault(output.type, *step.process);
      code += frontend.markUnwritten("out" + Twine(index), {output.type});
    }
  return frontend.addAdapter(*step.process, getTokens(step.inputs),
                             getTokens(step.outputs), code + step.statements,
                             step.callee);
}

void StepBuilder::buildGuarded(const Step &step, ValueRange alsoAfter) {
  std::string before, after;
  for (auto [index, input] : llvm::enumerate(step.inputs))
    before += formatv("const auto &a{0} = {1};\n", index,
                      input.type->isPlain() ? "*in" + std::to_string(index)
                                            : input.variable);
  for (auto [index, output] : llvm::enumerate(step.outputs)) {
    bool isKept = !output.type->isPlain();
    std::string variable =
        isKept ? output.variable : frontend.addVariable(output.type->name);
    before += formatv("auto &r{0} = {1};\n", index, variable);
    after += formatv("*out{0} = {1};\n", index, isKept ? "0" : variable);
  }
  SmallVector<Tokens> tokens = getTokens(step.inputs);
  SmallVector<Value> inputs = getValues(step.inputs);
  tokens.append(alsoAfter.size(), {byte});
  llvm::append_range(inputs, alsoAfter);

  const Process &process = *step.process;
  OpBuilder::InsertionGuard guard(builder);
  if (step.isUrgent)
    builder.setInsertionPointToStart(&body);
  auto map = MapOp::create(builder, process.loc, getTypes(step.outputs),
                           process.name, inputs);
  define(step.outputs, map.getResults());
  calls.emplace_back(
      map, frontend.addAdapter(process, tokens, getTokens(step.outputs),
                               frontend.guard(process, before + step.statements,
                                              numGuards++, step.isLate) +
                                   ";\n" + after));
}

/// With `lanes`, the step's types are those of one lane.
void StepBuilder::buildStep(const Step &step, const Adapter *probe,
                            int64_t lanes) {
  if (step.hasEffects || !isPlain(step) ||
      (probe && probe->purity == Purity::Effects))
    return buildGuarded(step);

  const Process &process = *step.process;
  std::string code = bindTokens(step);
  SmallVector<Tokens> tokens = getTokens(step.inputs);
  SmallVector<Value> inputs = getValues(step.inputs);
  for (auto [index, output] : llvm::enumerate(step.outputs)) {
    if (!probe || !probe->readsUnwritten)
      break;
    code += formatv("r{0} = *in{1};\n", index, inputs.size());
    tokens.push_back({output.type});
    Type type = output.value.getType();
    inputs.push_back(DelayOp::create(
        builder, process.loc, type, process.name, output.value,
        repeat(type, frontend.getDefault(output.type, process)->bytes,
               std::max<int64_t>(lanes, 1))));
  }
  Operation *map = nullptr;
  if (lanes == 0)
    map = MapOp::create(builder, process.loc, getTypes(step.outputs),
                        process.name, inputs);
  else
    map = ParallelMapOp::create(
        builder, process.loc, getTypes(step.outputs), process.name,
        ShapeRef{lanes}, inputs,
        builder.getArrayAttr(SmallVector<Attribute>(
            inputs.size(), LaneAccessAttr::get(builder.getContext()))));
  define(step.outputs, map->getResults());
  calls.emplace_back(map, frontend.addAdapter(process, tokens,
                                              getTokens(step.outputs),
                                              code + step.statements));
}

void StepBuilder::addStep(const Step &step) {
  const Adapter *probe = addProbe(step, /*mayPersist=*/true);
  pending.emplace_back([=] { buildStep(step, probe); });
}

void StepBuilder::addLanes(const Step &step) {
  Step lane = getElementStep(step);
  const Adapter *probe = addProbe(lane, /*mayPersist=*/true);
  int64_t lanes = step.inputs[0].type->length;
  pending.emplace_back([=] {
    if (probe && probe->purity != Purity::Effects && isPlain(step))
      return buildStep(lane, probe, lanes);
    Step loop = step;
    loop.statements =
        formatv("for (size_t i = 0; i != {0}; ++i)\n"
                "  [](const auto &a0, auto &r0) {{ {1} }(a0[i], r0[i]);",
                lanes, step.statements);
    buildGuarded(loop);
  });
}

void StepBuilder::addFold(const Step &step, const Constant *seed) {
  const Process &process = *step.process;
  const TokenType *type = step.inputs[0].type->parts[0];
  int64_t length = step.inputs[0].type->length;
  StringRef function = step.callee->expression;

  // A reduction passes one object as both the result and the accumulator.
  Step pair = step, loop = step;
  pair.inputs.assign(2, {type, {}, ""});
  pair.outputs.assign(1, {type, {}, ""});
  pair.statements = formatv(
      seed ? "{0}(r0, a0, a1);" : "r0 = a0;\n{0}(r0, r0, a1);", function);
  loop.statements = seed ? formatv("for (size_t i = 0; i != {0}; ++i)\n  "
                                   "{1}(r0[i], i ? r0[i - 1] : {2}, a0[i]);",
                                   length, function, seed->expression)
                               .str()
                         : formatv("r0 = a0[0];\nfor (size_t i = 1; i < {0}; "
                                   "++i)\n  {1}(r0, r0, a0[i]);",
                                   length, function)
                               .str();
  const Adapter *probe = addProbe(pair, /*mayPersist=*/seed != nullptr);
  if (seed && isPlain(step))
    frontend.getDefault(step.outputs[0].type, process);

  pending.emplace_back([=, &process] {
    if (!probe || probe->purity == Purity::Effects || probe->readsUnwritten ||
        type->size != 1 || !isPlain(step))
      return buildStep(loop, probe);
    Location loc = process.loc;
    Value input = step.inputs[0].value;
    Operation *fold = nullptr;
    if (!seed) {
      fold = ReduceOp::create(builder, loc, type->getSignal(), process.name,
                              length, input, probe->isAssociative);
      define(step.outputs, fold->getResults());
    } else {
      // The seed leads the row, and is dropped from the result.
      Value first =
          ConstantOp::create(builder, loc, type->getSignal(), process.name,
                             getTokenAttr(type->getSignal(), seed->bytes));
      Value row = ZipOp::create(builder, loc, type->getSignal(length + 1),
                                process.name, ValueRange{first, input});
      fold = PrefixOp::create(builder, loc, row.getType(), process.name,
                              length + 1, row, probe->isAssociative);
      define(step.outputs,
             UnzipOp::create(builder, loc,
                             TypeRange{first.getType(), input.getType()},
                             process.name, fold->getResult(0))
                 .getResult(1));
    }
    calls.emplace_back(fold,
                       frontend.addAdapter(process, getTokens(pair.inputs),
                                           getTokens(pair.outputs),
                                           bindTokens(pair) + pair.statements));
  });
}

//===----------------------------------------------------------------------===//
// Constants, delays and wires
//===----------------------------------------------------------------------===//

void StepBuilder::addConstant(const Process &process, const Constant *value,
                              const Signal &output) {
  if (!output.type->isPlain())
    return addStep({&process, {}, {output}, "r0 = " + value->expression + ";"});
  pending.emplace_back([=, &process] {
    Type type = output.value.getType();
    define(output, ConstantOp::create(builder, process.loc, type, process.name,
                                      repeat(type, value->bytes, 1))
                       .getResult());
  });
}

Value StepBuilder::buildDelay(const Process &process, Value input,
                              ArrayRef<char> token, int64_t ticks) {
  Location loc = process.loc;
  SignalType type = getSignalType(input);
  if (ticks <= kMaxChainedDelays) {
    DenseElementsAttr initial = repeat(type, token, 1);
    for (; ticks != 0; --ticks)
      input = DelayOp::create(builder, loc, type, process.name, input, initial);
    return input;
  }
  auto widen = [&](int64_t count) {
    return SignalType::get(count * type.getSize(), type.getElementType());
  };
  Value next = makeValue(widen(ticks));
  Value held = DelayOp::create(builder, loc, widen(ticks), process.name, next,
                               repeat(widen(ticks), token, ticks));
  auto pieces = UnzipOp::create(builder, loc, TypeRange{type, widen(ticks - 1)},
                                process.name, held);
  definitions[next] = ZipOp::create(builder, loc, widen(ticks), process.name,
                                    ValueRange{pieces.getResult(1), input});
  return pieces.getResult(0);
}

void StepBuilder::addDelay(const Process &process, const Signal &input,
                           const Constant *initial, int64_t ticks,
                           const Signal &output) {
  if (ticks == 0)
    return output.type->isPlain()
               ? addWiring(process, input, output)
               : addStep({&process, {input}, {output}, "r0 = a0;"});
  pending.emplace_back([=, &process] {
    if (output.type->isPlain())
      return define(output,
                    buildDelay(process, input.value, initial->bytes, ticks));
    std::string queue =
        frontend.addVariable("std::deque<" + output.type->name + ">",
                             Twine(ticks) + ", " + initial->expression);
    buildGuarded(
        {&process,
         {},
         {output},
         formatv("r0 = std::move({0}.front());\n{0}.pop_front();", queue)});
    Step push = {&process, {input}, {}, queue + ".push_back(a0);"};
    push.isLate = true;
    buildGuarded(push, output.value);
  });
}

void StepBuilder::addWiring(const Process &process, ArrayRef<Signal> inputs,
                            ArrayRef<Signal> outputs) {
  pending.emplace_back([this, &process, from = getValues(inputs),
                        to = llvm::to_vector(outputs)] {
    if (from.size() == 1 && to.size() != 1)
      define(to, UnzipOp::create(builder, process.loc, getTypes(to),
                                 process.name, from[0])
                     .getResults());
    else
      define(to, ZipOp::create(builder, process.loc, getTypes(to)[0],
                               process.name, from)
                     .getResult());
  });
}

OwningOpRef<ModuleOp> StepBuilder::finish(StringRef name,
                                          ArrayRef<Signal> inputs,
                                          ArrayRef<Signal> outputs) {
  if (failed(frontend.analyze()))
    return nullptr;
  for (const std::function<void()> &build : pending)
    build();
  OwningOpRef<ModuleOp> module = frontend.finish();
  Operation *top = module ? addNetwork(*module, network, name,
                                       getTokens(inputs), getTokens(outputs))
                          : nullptr;
  if (!top)
    return nullptr;
  for (auto [op, adapter] : calls)
    addCall(op, *adapter);
  OutputOp::create(builder, network.loc, getValues(outputs));

  Block &entry = top->getRegion(0).front();
  define(inputs, entry.getArguments());
  entry.getOperations().splice(entry.end(), body.getOperations());
  for (BlockArgument placeholder : body.getArguments())
    if (!placeholder.use_empty())
      placeholder.replaceAllUsesWith(definitions.at(placeholder));
  return module;
}
