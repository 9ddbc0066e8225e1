//===- SY.cpp - The synchronous constructors in the dialect ---------------===//
//
// In the simulator every token may be absent. Here a signal carries bare values
// if its writer's constructor never makes an absent one, and each reader gets
// the form that it asks for.
//
//===----------------------------------------------------------------------===//

#include "SY.h"
#include "Steps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::systemc;
using llvm::formatv;

namespace {
class SYBuilder {
public:
  SYBuilder(const Network &network, Frontend &frontend)
      : network(network), frontend(frontend), steps(frontend, network) {}

  OwningOpRef<ModuleOp> build(StringRef name);

private:
  /// Whether the signal that `writer` writes carries `abst_ext`s.
  bool mayBeAbsent(const Port &writer) const;
  const TokenType *getType(const Port &port, bool isOptional);
  LogicalResult addSignals();
  /// The signal at `input`, in the form that its process asks for.
  FailureOr<Signal> read(const Port &input);

  /// These take a step that has the process's signals.
  LogicalResult addProcess(Step step);
  LogicalResult addComb(Step step);
  LogicalResult addDataParallel(Step step);
  LogicalResult addMachine(Step step);
  LogicalResult addZip(Step step);
  LogicalResult addUnzip(Step step);
  LogicalResult addSource(Step step);
  LogicalResult addList(Step step);
  LogicalResult addFile(Step step);
  void addGroup(Step step);

  const Network &network;
  Frontend &frontend;
  StepBuilder steps;
  /// By the port that writes them.
  DenseMap<const Port *, Signal> signals;
  /// The inputs of the network that a plain process reads.
  DenseSet<const Port *> optionalInputs;
};
} // namespace

/// `a0, a1, ...`
static std::string listInputs(const Step &step, const char *format = "a{0}") {
  return llvm::join(llvm::map_range(llvm::seq(step.inputs.size()),
                                    [&](size_t index) {
                                      return formatv(format, index).str();
                                    }),
                    ", ");
}

static std::string getTuple(ArrayRef<Signal> signals) {
  return "std::tuple<" +
         llvm::join(
             llvm::map_range(signals,
                             [](const Signal &it) { return it.type->name; }),
             ", ") +
         ">";
}

//===----------------------------------------------------------------------===//
// Signals
//===----------------------------------------------------------------------===//

static const Port &skipFanouts(const Port &writer) {
  const Port *port = &writer;
  while (port->process && port->process->kind == Kind::Fanout)
    port = port->process->inputs[0].source;
  return *port;
}

bool SYBuilder::mayBeAbsent(const Port &writer) const {
  const Port &origin = skipFanouts(writer);
  const Process *process = origin.process;
  if (network.isF2cc || !process)
    return optionalInputs.contains(&origin);
  if (llvm::is_contained({Kind::Fill, Kind::Hold, Kind::ZipN}, process->kind))
    return false;
  return !process->isStrict || process->kind == Kind::Group;
}

const TokenType *SYBuilder::getType(const Port &port, bool isOptional) {
  const TokenType *payload = frontend.getType(port);
  if (!payload || !isOptional)
    return payload;
  return frontend.getType("ForSyDe::abst_ext<" + payload->name + ">",
                          port.process ? *port.process
                                       : network.processes.front());
}

LogicalResult SYBuilder::addSignals() {
  SmallVector<const Port *> writers(llvm::make_pointer_range(network.inputs));
  for (const Process &process : network.processes) {
    if (!process.isStrict && process.kind != Kind::Fanout && !network.isF2cc)
      for (const Port &input : process.inputs)
        optionalInputs.insert(&skipFanouts(*input.source));
    if (process.kind != Kind::Fanout)
      llvm::append_range(writers, llvm::make_pointer_range(process.outputs));
  }
  for (const Port *writer : writers) {
    const TokenType *type = getType(*writer, mayBeAbsent(*writer));
    if (!type)
      return failure();
    signals[writer] = steps.makeSignal(type);
  }
  return success();
}

FailureOr<Signal> SYBuilder::read(const Port &input) {
  const Process &process = *input.process;
  Signal signal = signals.at(&skipFanouts(*input.source));
  bool wantsOptional = !process.isStrict && !network.isF2cc;
  const TokenType *type = getType(input, wantsOptional);
  if (!type)
    return failure();
  if (mayBeAbsent(*input.source) == wantsOptional) {
    if (type != signal.type &&
        !(type->isPlain() && type->getSignal() == signal.value.getType()))
      return input.emitError()
             << "it takes '" << type->spelling << "', but gets '"
             << signal.type->spelling << "'";
    signal.type = type;
    return signal;
  }

  Signal converted = steps.makeSignal(type);
  steps.addStep({&process,
                 {signal},
                 {converted},
                 wantsOptional ? "r0 = a0;" : "r0 = forsyde_payload(a0);"});
  if (wantsOptional)
    return converted;
  // The test is a step of its own, so that the process stays pure.
  const TokenType *flag = frontend.getType("bool", process);
  if (!flag)
    return failure();
  Signal isAbsent = steps.makeSignal(flag);
  steps.addStep({&process, {signal}, {isAbsent}, "r0 = a0.is_absent();"});
  Step check = {&process,
                {isAbsent},
                {},
                "if (a0) refuseAbsent(" + quote(input.name) + ");"};
  check.hasEffects = check.isLate = check.isUrgent = true;
  steps.addStep(check);
  return converted;
}

//===----------------------------------------------------------------------===//
// Processes with functions
//===----------------------------------------------------------------------===//

LogicalResult SYBuilder::addComb(Step step) {
  const Process &process = *step.process;
  std::string arguments = listInputs(step);
  if (process.kind == Kind::CombX)
    arguments =
        formatv("std::array<{0}, {1}>{{{{{2}}}", step.inputs[0].type->name,
                step.inputs.size(), arguments);
  else if (process.kind == Kind::CombN || process.kind == Kind::CombMN)
    arguments = getTuple(step.inputs) + "(" + arguments + ")";

  StringRef function = step.callee->expression;
  step.statements = formatv("{0}(r0, {1});", function, arguments);
  if (network.isF2cc) {
    // f2cc knows no absent values, but its functions are written for them.
    step.statements =
        formatv("ForSyDe::abst_ext result(r0);\n{0}(result, {1});\nr0 = "
                "forsyde_payload(result);",
                function, listInputs(step, "ForSyDe::abst_ext(a{0})"));
  } else if (process.kind == Kind::Sink) {
    step.statements = formatv("{0}(a0);", function);
  } else if (process.kind == Kind::CombMN && step.outputs.empty()) {
    step.statements = "std::tuple<> r0;\n" + step.statements;
  } else if (process.kind == Kind::CombMN) {
    const TokenType *tuple = frontend.getType(getTuple(step.outputs), process);
    if (!tuple)
      return failure();
    Step unzip = {&process, {steps.makeSignal(tuple)}, step.outputs, ""};
    for (size_t index : llvm::seq(step.outputs.size()))
      unzip.statements += formatv("r{0} = std::get<{0}>(a0);\n", index);
    step.outputs = unzip.inputs;
    steps.addStep(step);
    step = unzip;
  }
  steps.addStep(step);
  return success();
}

LogicalResult SYBuilder::addDataParallel(Step step) {
  const Process &process = *step.process;
  const TokenType *input = step.inputs[0].type, *output = step.outputs[0].type;
  if (input->kind != TokenType::Array || input->length == 0)
    return process.inputs[0].emitError()
           << "it must carry a std::array that is not empty";
  if (process.kind == Kind::DpMap
          ? output->kind != TokenType::Array || output->length != input->length
          : output != (process.kind == Kind::DpScan ? input : input->parts[0]))
    return process.outputs[0].emitError()
           << "'" << process.constructor << "' cannot make '"
           << output->spelling << "' of '" << input->spelling << "'";
  if (process.kind == Kind::DpMap) {
    step.statements = step.callee->expression + "(r0, a0);";
    steps.addLanes(step);
    return success();
  }
  const Constant *seed = nullptr;
  if (process.kind == Kind::DpScan &&
      !(seed = frontend.getConstant(process, "init_res", input->parts[0])))
    return failure();
  steps.addFold(step, seed);
  return success();
}

LogicalResult SYBuilder::addMachine(Step step) {
  const Process &process = *step.process;
  const Callee *advance = frontend.getCallee(process, "_ns_func");
  const Callee *decode = frontend.getCallee(process, "_od_func");
  if (!advance || !decode)
    return failure();
  // The XML does not record the type of the state.
  const TokenType *type = frontend.getType(
      "Parameter<0, decltype(" + advance->expression + ")>", process);
  const Constant *initial =
      type ? frontend.getConstant(process, "init_st", type) : nullptr;
  if (!initial)
    return failure();
  Signal state = steps.makeSignal(type), next = steps.makeSignal(type);
  bool isMoore = process.kind == Kind::Moore;
  Step first = {&process,
                {state, step.inputs[0]},
                step.outputs,
                decode->expression + (isMoore ? "(r0, a0);" : "(r0, a0, a1);"),
                decode};
  Step second = {&process,
                 first.inputs,
                 {next},
                 advance->expression + "(r0, a0, a1);",
                 advance};
  second.isLate = true;
  if (isMoore)
    first.inputs.pop_back();
  else if (process.isStrict)
    std::swap(first, second);
  steps.addStep(first);
  steps.addStep(second);
  steps.addDelay(process, next, initial, 1, state);
  return success();
}

//===----------------------------------------------------------------------===//
// Tuples, arrays and groups
//===----------------------------------------------------------------------===//

/// Whether the bytes of `whole` are those of `pieces` in a row.
static bool isConcatenation(const Signal &whole, ArrayRef<Signal> pieces) {
  int64_t size = 0;
  for (const Signal &piece : pieces) {
    if (!piece.type->isPlain() || piece.type->element != whole.type->element)
      return false;
    size += piece.type->size;
  }
  return size == whole.type->size;
}

LogicalResult SYBuilder::addZip(Step step) {
  const Process &process = *step.process;
  if (process.kind == Kind::ZipX &&
      isConcatenation(step.outputs[0], step.inputs)) {
    steps.addWiring(process, step.inputs, step.outputs);
    return success();
  }
  const TokenType *payload = frontend.getType(process.outputs[0]);
  step.statements = formatv(process.kind == Kind::ZipX ? "r0 = {0}{{{{{1}}};"
                                                       : "r0 = {0}({1});",
                            payload->name, listInputs(step));
  if (mayBeAbsent(process.outputs[0]))
    step.statements +=
        formatv("\nif (areAbsent({0}))\n  r0.set_abst();", listInputs(step));
  steps.addStep(step);
  return success();
}

LogicalResult SYBuilder::addUnzip(Step step) {
  const Process &process = *step.process;
  if (process.kind == Kind::UnzipX &&
      isConcatenation(step.inputs[0], step.outputs)) {
    steps.addWiring(process, step.inputs, step.outputs);
    return success();
  }
  // The items of an absent token are absent too.
  for (size_t index : llvm::seq(step.outputs.size()))
    step.statements += formatv("r{0} = std::get<{0}>({1});\n", index,
                               process.isStrict ? "a0" : "forsyde_payload(a0)");
  steps.addStep(step);
  return success();
}

void SYBuilder::addGroup(Step step) {
  step.statements = formatv(
      "auto &group = {0};\ngroup.push_back(a0);\nr0.set_abst();\n"
      "if (group.size() == {1})\n  r0 = std::exchange(group, {{});",
      frontend.addVariable("std::vector<" + step.inputs[0].type->name + ">"),
      step.process->count);
  steps.addStep(step);
}

//===----------------------------------------------------------------------===//
// Sources and sinks
//===----------------------------------------------------------------------===//

LogicalResult SYBuilder::addSource(Step step) {
  const Process &process = *step.process;
  Signal output = step.outputs[0];
  const Constant *initial =
      frontend.getConstant(process, "init_val", output.type);
  if (!initial)
    return failure();
  if (process.count != 0)
    frontend.setLimit(process, process.count);
  if (process.kind == Kind::Constant) {
    steps.addConstant(process, initial, output);
    return success();
  }
  // The simulator passes one object as both arguments.
  step.inputs = {output};
  step.outputs = {steps.makeSignal(output.type)};
  step.statements = "r0 = a0;\n" + step.callee->expression + "(r0, r0);";
  step.isLate = true;
  steps.addStep(step);
  steps.addDelay(process, step.outputs[0], initial, 1, output);
  return success();
}

LogicalResult SYBuilder::addList(Step step) {
  const Process &process = *step.process;
  const Constant *list = frontend.getConstant(
      process, "in_vec", step.outputs[0].type, /*isList=*/true);
  const TokenType *type = list ? frontend.getType("int64_t", process) : nullptr;
  const Constant *zero = type ? frontend.getDefault(type, process) : nullptr;
  if (!zero)
    return failure();
  frontend.setLimit(process, list->count);
  Signal index = steps.makeSignal(type), next = steps.makeSignal(type);
  steps.addStep({&process,
                 {index},
                 {next},
                 formatv("r0 = a0 + (a0 + 1 < {0});", list->count)});
  steps.addDelay(process, next, zero, 1, index);
  step.inputs = {index};
  step.statements = "r0 = " + list->expression + "[a0];";
  steps.addStep(step);
  return success();
}

LogicalResult SYBuilder::addFile(Step step) {
  bool isSource = step.process->kind == Kind::FileSource;
  std::string file =
      frontend.addVariable(isSource ? "std::ifstream" : "std::ofstream");
  step.statements =
      formatv(isSource ? "readLine({0}, {1}, {2});\n{3}(r0, {2});"
                       : "{3}({2}, a0);\nwriteLine({0}, {1}, {2});",
              file, quote(step.process->getArgument("file_name")->value),
              frontend.addVariable("std::string"), step.callee->expression);
  step.hasEffects = true;
  steps.addStep(step);
  return success();
}

//===----------------------------------------------------------------------===//
// The network
//===----------------------------------------------------------------------===//

LogicalResult SYBuilder::addProcess(Step step) {
  const Process &process = *step.process;
  if (process.getArgument("_func") &&
      !(step.callee = frontend.getCallee(process)))
    return failure();
  switch (process.kind) {
  case Kind::Comb:
  case Kind::CombX:
  case Kind::CombN:
  case Kind::CombMN:
  case Kind::Sink:
    return addComb(step);
  case Kind::DpMap:
  case Kind::DpReduce:
  case Kind::DpScan:
    return addDataParallel(step);
  case Kind::Moore:
  case Kind::Mealy:
    return addMachine(step);
  case Kind::Zip:
  case Kind::ZipX:
  case Kind::ZipN:
    return addZip(step);
  case Kind::Unzip:
  case Kind::UnzipX:
  case Kind::UnzipN:
    return addUnzip(step);
  case Kind::Constant:
  case Kind::Source:
    return addSource(step);
  case Kind::VSource:
    return addList(step);
  case Kind::FileSource:
  case Kind::FileSink:
    return addFile(step);
  case Kind::Group:
    addGroup(step);
    return success();
  default:
    break;
  }

  Signal output = step.outputs[0];
  bool isDelay = process.kind == Kind::Delay || process.kind == Kind::DelayN;
  const Constant *value = frontend.getConstant(
      process, isDelay ? "init_val" : "def_val", output.type);
  if (!value)
    return failure();
  if (isDelay) {
    steps.addDelay(process, step.inputs[0], value, process.count, output);
    return success();
  }
  Signal other = steps.makeSignal(output.type);
  if (process.kind == Kind::Hold)
    steps.addDelay(process, output, value, 1, other);
  else
    steps.addConstant(process, value, other);
  step.inputs.push_back(other);
  step.statements = "r0 = a0.is_present() ? forsyde_payload(a0) : a1;";
  steps.addStep(step);
  return success();
}

OwningOpRef<ModuleOp> SYBuilder::build(StringRef name) {
  if (failed(addSignals()))
    return nullptr;
  // Each function that needs binding is reported at once.
  bool hasFailed = false;
  for (const Process &process : network.processes) {
    if (process.kind == Kind::Fanout)
      continue;
    Step step = {&process, {}, {}, ""};
    for (const Port &input : process.inputs) {
      FailureOr<Signal> signal = read(input);
      if (failed(signal))
        return nullptr;
      step.inputs.push_back(*signal);
    }
    for (const Port &output : process.outputs)
      step.outputs.push_back(signals.at(&output));
    hasFailed |= failed(addProcess(step));
  }

  SmallVector<Signal> inputs, outputs;
  for (const Port &port :
       llvm::concat<const Port>(network.inputs, network.outputs)) {
    Signal signal = signals.at(&skipFanouts(port.source ? *port.source : port));
    (port.source ? outputs : inputs).push_back(signal);
    if (signal.type->isPlain())
      continue;
    port.emitError() << "a port of the network cannot carry '"
                     << signal.type->spelling
                     << "', which is more than its bytes";
    return nullptr;
  }
  return hasFailed ? nullptr : steps.finish(name, inputs, outputs);
}

OwningOpRef<ModuleOp> systemc::buildSY(const Network &network,
                                       Frontend &frontend, StringRef name) {
  return SYBuilder(network, frontend).build(name);
}
