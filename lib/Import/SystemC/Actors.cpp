//===- Actors.cpp - One firing of each SDF actor, in C++ ------------------===//

#include "Actors.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde::systemc;
using llvm::formatv;

constexpr StringLiteral kHelpers = R"(
template <class... Arrays>
auto unpackToken(const std::tuple<Arrays...> &token) {
  return std::apply([](const auto &...arrays) {
    return std::make_tuple(toVector(arrays.data(), arrays.size())...);
  }, token);
}

template <class T, class Packed>
auto unpackTokens(const Packed *tokens, long count) {
  std::vector<T> result(count);
  for (long i = 0; i < count; ++i)
    result[i] = unpackToken(tokens[i]);
  return result;
}

// The 2016 branch of the library wraps the tuple of a zip in a class.
template <class T> auto getParts(T &token) -> decltype((token.t)) {
  return token.t;
}
template <class T, class = decltype(std::tuple_size<T>::value)>
T &getParts(T &token) { return token; }

template <class T> std::vector<T> takeTokens(std::deque<T> &queue, long count) {
  std::vector<T> result(count);
  for (long i = 0; i < count; ++i, queue.pop_front())
    result[i] = std::move(queue.front());
  return result;
}
)";

static bool isWire(const Process *process) {
  return process && (isDelay(*process) || process->kind == Kind::Fanout);
}

static bool isZip(const Process &process) {
  return process.kind == Kind::Zip || process.kind == Kind::ZipN;
}

SmallVector<Tokens> Actors::getTokens(ArrayRef<Port> ports) const {
  return llvm::map_to_vector(ports,
                             [&](const Port &port) { return getTokens(port); });
}

//===----------------------------------------------------------------------===//
// Channels
//===----------------------------------------------------------------------===//

LogicalResult Actors::pack(const Process &zip) {
  SmallVector<std::string> arrays;
  for (const Port &input : zip.inputs) {
    if (getChannel(input).form != Channel::Plain)
      return success();
    arrays.push_back(formatv("std::array<{0}, {1}>",
                             getChannel(input).type->name, input.rate));
  }
  SmallVector<const Port *> outputs = {&zip.outputs[0]};
  for (size_t i = 0; i < outputs.size(); ++i)
    for (const Port *reader : readers.lookup(outputs[i])) {
      // The vectors of an initial token may have any lengths.
      if (reader->process && isDelay(*reader->process))
        return success();
      if (isWire(reader->process))
        outputs.push_back(&reader->process->outputs[0]);
    }
  const TokenType *carrier =
      frontend.getType("std::tuple<" + llvm::join(arrays, ", ") + ">", zip);
  for (const Port *output : outputs)
    channels[output] = {Channel::Packed, channels[output].type, carrier};
  return success(carrier);
}

LogicalResult Actors::findChannels() {
  auto add = [&](const Port &port) {
    const TokenType *type = frontend.getType(port);
    if (!type || type->isPlain()) {
      channels[&port] = {Channel::Plain, type, type};
      return type != nullptr;
    }
    channels[&port] = {Channel::Queued, type,
                       frontend.getType("char", network.processes.front())};
    return true;
  };
  if (!llvm::all_of(network.inputs, add))
    return failure();
  for (const Process &process : network.processes) {
    if (!llvm::all_of(process.outputs, add))
      return failure();
    for (const Port &input : process.inputs)
      readers[input.source].push_back(&input);
  }
  for (const Process &process : network.processes)
    if (isZip(process) && failed(pack(process)))
      return failure();
  for (const Port &port :
       llvm::concat<const Port>(network.inputs, network.outputs))
    if (getChannel(port).form == Channel::Queued)
      return port.emitError()
             << "a caller cannot pass '" << getChannel(port).type->spelling
             << "', which has no fixed size; compile the network around this "
                "one, or use std::array";
  return success();
}

/// The queue starts with the tokens of the delays before it.
LogicalResult Actors::addQueue(const Port &input) {
  std::string type = formatv("std::deque<{0}>", getChannel(input).type->name);
  std::string start =
      formatv("start{0}_{1}", input.process->index, input.index);
  std::string code = formatv("inline {0} {1}() {{\n{0} queue;\n", type, start);
  const Port *writer = input.source;
  for (size_t steps = 0; isWire(writer->process); ++steps) {
    const Process &wire = *writer->process;
    if (steps == actors.size())
      return wire.emitError() << "a cycle of only delays cannot carry '"
                              << getChannel(input).type->spelling << "'";
    if (isDelay(wire))
      code += formatv("queue.insert(queue.end(), {0}ul, {1});\n", wire.count,
                      (*this)[wire].constant->expression);
    writer = wire.inputs[0].source;
  }
  frontend.declare(code + "return queue;\n}\n");
  queues[&input] = frontend.addVariable(type, start + "()");
  channels[writer].queues.push_back(queues[&input]);
  return success();
}

std::string Actors::readVector(const Port &input) {
  Channel::Form form = getChannel(input).form;
  if (form == Channel::Queued)
    return formatv("takeTokens({0}, {1})", queues.at(&input), input.rate);
  if (form == Channel::Plain)
    return formatv("toVector(in{0}, {1})", input.index, input.rate);
  return formatv("unpackTokens<{0}>(in{1}, {2})", getChannel(input).type->name,
                 input.index, input.rate);
}

std::string Actors::readToken(const Port &input) {
  Channel::Form form = getChannel(input).form;
  if (form == Channel::Queued)
    return readVector(input) + "[0]";
  if (form == Channel::Plain)
    return formatv("*in{0}", input.index);
  return formatv("{0}(unpackToken(*in{1}))", getChannel(input).type->name,
                 input.index);
}

std::string Actors::emitVector(const Port &output, const Twine &vector) {
  const Channel &channel = getChannel(output);
  if (channel.form != Channel::Queued)
    return formatv("fromVector({0}, out{1}, {2});\n", vector, output.index,
                   output.rate);
  std::string code =
      formatv("fromVector(std::vector<char>({0}.size()), out{1}, {2});\n",
              vector, output.index, output.rate);
  for (StringRef queue : channel.queues)
    code += formatv("for (const auto &each : {0})\n{1}.push_back(each);\n",
                    vector, queue);
  return code;
}

std::string Actors::emitToken(const Port &output, const Twine &token) {
  const Channel &channel = getChannel(output);
  if (channel.form != Channel::Queued)
    return formatv("*out{0} = {1};\n", output.index, token);
  std::string code = formatv("*out{0} = 0;\n", output.index);
  for (StringRef queue : channel.queues)
    code += formatv("{0}.push_back({1});\n", queue, token);
  return code;
}

//===----------------------------------------------------------------------===//
// Firings
//===----------------------------------------------------------------------===//

std::string Actors::writeComb(const Process &process, bool isProbe) {
  const Actor &actor = (*this)[process];
  bool hasTuples = process.kind == Kind::CombMN;
  SmallVector<std::string> types, initial, inputs;
  for (const Port &output : process.outputs) {
    types.push_back(formatv("std::vector<{0}>", getChannel(output).type->name));
    initial.push_back(formatv("{0}({1})", types.back(), output.rate));
  }
  for (const Port &input : process.inputs)
    inputs.push_back(readVector(input));

  // The library keeps one set of output vectors for all the firings.
  std::string type =
      hasTuples ? "std::tuple<" + llvm::join(types, ", ") + ">" : types[0];
  std::string arguments = llvm::join(initial, ", ");
  std::string code =
      actor.hasEffects
          ? "auto &result = " + frontend.addVariable(type, arguments) + ";\n"
          : formatv("auto result = {0}({1});\n", type, arguments).str();
  auto getResult = [&](const Port &output) -> std::string {
    return hasTuples ? formatv("std::get<{0}>(result)", output.index).str()
                     : "result";
  };
  for (const Port &output : process.outputs) {
    if (isProbe && !actor.needsOutputs)
      code += frontend.markUnwritten(getResult(output) + ".data()",
                                     getTokens(output)) +
              "\n";
    else if (!isProbe && actor.needsOutputs)
      code += formatv(
          "if (old{0})\nfor (long i = 0; i < {1}; ++i)\n{2}[i] = old{0}[i];\n",
          output.index, output.rate, getResult(output));
  }
  code += formatv(hasTuples ? "{0}(result, std::make_tuple({1}));\n"
                            : "{0}(result, {1});\n",
                  actor.callee->expression, llvm::join(inputs, ", "));
  for (const Port &output : process.outputs)
    code += emitVector(output, getResult(output));
  return code;
}

std::string Actors::writeAction(const Process &process, bool isProbe,
                                std::string &sequel) {
  const Actor &actor = (*this)[process];
  StringRef callee = actor.callee ? actor.callee->expression : StringRef();
  StringRef value = actor.constant ? actor.constant->expression : StringRef();
  const Port *input = process.inputs.data(), *output = process.outputs.data();
  auto getPath = [&] { return quote(process.getArgument("file_name")->value); };
  std::string code;
  switch (process.kind) {
  case Kind::Comb:
  case Kind::CombMN:
    return writeComb(process, isProbe);
  case Kind::Zip:
  case Kind::ZipN:
    if (getChannel(*output).form == Channel::Packed) {
      for (const Port &port : process.inputs)
        code += formatv("for (long i = 0; i < {1}; ++i)\n"
                        "std::get<{0}>(*out0)[i] = in{0}[i];\n",
                        port.index, port.rate);
      return code;
    }
    code = formatv("{0} token;\n", getChannel(*output).type->name);
    for (const Port &port : process.inputs)
      code += formatv("std::get<{0}>(getParts(token)) = {1};\n", port.index,
                      readVector(port));
    return code + emitToken(*output, "token");
  case Kind::Unzip:
  case Kind::UnzipN:
    code = "const auto token = " + readToken(*input) + ";\n";
    for (const Port &port : process.outputs)
      code += emitVector(port,
                         formatv("std::get<{0}>(getParts(token))", port.index));
    return code;
  case Kind::Fanout:
    return "*out0 = *in0;\n";
  case Kind::Constant:
    return emitToken(*output, value);
  case Kind::VSource:
    if (actor.constant->count == 0)
      return emitToken(*output, getChannel(*output).type->name + "()");
    return emitToken(*output, formatv("{0}[firing < {1} ? firing : {1}]", value,
                                      actor.constant->count - 1));
  case Kind::Source:
    // The library passes one object as both the result and the argument.
    if (actor.hasEffects) {
      std::string token =
          frontend.addVariable(getChannel(*output).type->name, value);
      sequel =
          formatv("auto &token = {0};\n{1}(token, token);\n", token, callee);
      return emitToken(*output, token);
    }
    code = isProbe
               ? "auto token = *in0;\n"
               : formatv("auto token = old0 ? *old0 : {0};\nif (old0)\n", value)
                     .str();
    return code + callee.str() + "(token, token);\n" +
           emitToken(*output, "token");
  case Kind::FileSource:
    return formatv("std::string line;\nreadLine({0}, {1}, line);\n"
                   "auto &token = {2};\n{3}(token, line);\n{4}",
                   frontend.addVariable("std::ifstream"), getPath(),
                   frontend.addVariable(getChannel(*output).type->name), callee,
                   emitToken(*output, "token"));
  case Kind::Sink:
    return formatv("{0}({1});\n", callee, readToken(*input));
  case Kind::FileSink:
    return formatv("auto &line = {0};\n{1}(line, {2});\n"
                   "writeLine({3}, {4}, line);\n",
                   frontend.addVariable("std::string"), callee,
                   readToken(*input), frontend.addVariable("std::ofstream"),
                   getPath());
  default:
    llvm_unreachable("a delay, or not an SDF constructor");
  }
}

std::string Actors::writeFiring(const Process &process, bool isProbe) {
  std::string sequel, action = writeAction(process, isProbe, sequel);
  if (!(*this)[process].hasEffects)
    return action;
  // Pure readers go on after the end of a stream. Its last tokens are safer for
  // them than zeros, which they might divide by.
  std::string before, after;
  for (const Port &output : process.outputs) {
    before += formatv("static char last{0}[sizeof *out{0} * {1}];\n",
                      output.index, output.rate);
    action += formatv("__builtin_memcpy(last{0}, out{0}, sizeof last{0});\n",
                      output.index);
    after +=
        formatv("__builtin_memcpy((void *)out{0}, last{0}, sizeof last{0});\n",
                output.index);
  }
  std::string code = formatv("{0}if (!({1})) {{\n{2}}\n", before,
                             frontend.guard(process, action), after);
  if (!sequel.empty())
    code +=
        frontend.guard(process, sequel, /*step=*/1, /*isLate=*/true) + ";\n";
  return code;
}

//===----------------------------------------------------------------------===//
// Analysis
//===----------------------------------------------------------------------===//

LogicalResult Actors::resolve(const Process &process) {
  Actor &actor = actors[process.index];
  auto isOneOf = [&](std::initializer_list<Kind> kinds) {
    return llvm::is_contained(kinds, process.kind);
  };
  if (isOneOf({Kind::Comb, Kind::CombMN, Kind::Source, Kind::FileSource,
               Kind::Sink, Kind::FileSink}) &&
      !(actor.callee = frontend.getCallee(process)))
    return failure();
  bool isList = process.kind == Kind::VSource;
  if ((isList || isDelay(process) || isOneOf({Kind::Constant, Kind::Source})) &&
      !(actor.constant =
            frontend.getConstant(process, isList ? "in_vec" : "init_val",
                                 getChannel(process.outputs[0]).type, isList)))
    return failure();

  if (isList)
    frontend.setLimit(process, actor.constant->count);
  else if (isOneOf({Kind::Constant, Kind::Source}) && process.count != 0)
    frontend.setLimit(process, process.count);

  actor.needsCount = isList;
  actor.hasEffects = process.outputs.empty() || isOneOf({Kind::FileSource});
  for (const Port &port :
       llvm::concat<const Port>(process.inputs, process.outputs))
    actor.hasEffects |=
        getChannel(port).form == Channel::Queued && !isWire(&process);
  if (actor.hasEffects || !actor.callee)
    return success();

  // Writing one element of a std::vector<bool> reads its neighbours.
  bool isSource = process.kind == Kind::Source;
  actor.needsOutputs =
      isSource || llvm::any_of(process.outputs, [&](const Port &port) {
        const TokenType *type = getChannel(port).type;
        return type->kind == TokenType::Number && type->element.isInteger(1);
      });
  actor.probe = frontend.addAdapter(
      process, getTokens(isSource ? process.outputs : process.inputs),
      getTokens(process.outputs), writeFiring(process, /*isProbe=*/true),
      actor.callee);
  return success(actor.probe);
}

LogicalResult Actors::analyze() {
  frontend.declare(kHelpers);
  if (failed(findChannels()))
    return failure();
  // A user can then bind all the missing functions at once.
  bool isResolved = true;
  for (const Process &process : network.processes)
    isResolved &= succeeded(resolve(process));
  if (!isResolved || failed(frontend.analyze()))
    return failure();

  for (auto [process, actor] : llvm::zip(network.processes, actors)) {
    if (const Adapter *probe = actor.probe) {
      actor.hasEffects = probe->purity == Purity::Effects || probe->mayStop;
      actor.needsOutputs =
          !actor.hasEffects && (actor.needsOutputs || probe->readsUnwritten);
    }
    for (const Port &input : process.inputs)
      if (getChannel(input).form == Channel::Queued && !isWire(&process) &&
          failed(addQueue(input)))
        return failure();
  }
  return success();
}
