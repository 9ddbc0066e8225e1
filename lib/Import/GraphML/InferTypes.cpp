//===- InferTypes.cpp - The functions and element types of a model --------===//

#include "Inference.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

static LogicalResult checkFold(const Process &fold) {
  const c::Function &function = *fold.function;
  Type type = function.outputs[0].element->type;
  for (const c::Operand &input : function.inputs)
    if (input.element->type != type || input.declaredSize > 1)
      return emitError(function.loc)
             << fold.describe() << ": the function of a fold has the form "
             << "'T f(T, T)', with one type throughout";
  return success();
}

static LogicalResult compileFunctions(const Model &model,
                                      c::Frontend &frontend) {
  for (const auto &[name, size] : model.sizes.getAll())
    if (failed(frontend.addConstant(name, *size.value, size.loc)))
      return failure();
  if (const SourceText *prelude = model.keys.lookup("c_prelude"))
    if (failed(frontend.addPrelude(*prelude)))
      return failure();

  // Headers stay visible once included. A text that asks for none comes first,
  // so that it is free to use their names.
  std::vector<Process *> plain;
  std::vector<Process *> including;
  for (Process *process : model.getProcesses())
    if (const SourceText *text = process->functionText)
      (text->str().contains("include") ? including : plain).push_back(process);
  for (Process *process : llvm::concat<Process *>(plain, including)) {
    bool isFold = !isMap(*process);
    process->function = frontend.addFunction(
        *process->functionText, isFold ? 2 : process->inputs.size(),
        process->outputs.size(), process->describe());
    if (!process->function || (isFold && failed(checkFold(*process))))
      return failure();
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

namespace {

class TypeInference {
public:
  TypeInference(Model &model, c::Frontend &frontend)
      : model(model), frontend(frontend), types(model) {}
  LogicalResult run(TokenReader &tokens);

private:
  /// A null `element` stands for an error that is already reported.
  LogicalResult require(const Port &port, const c::Element *element);
  LogicalResult applyProcess(const Process &process);

  Model &model;
  c::Frontend &frontend;
  PortClasses<const c::Element *> types;
};

} // namespace

LogicalResult TypeInference::require(const Port &port,
                                     const c::Element *element) {
  if (!element)
    return failure();
  auto &known = types[port];
  if (!known.origin)
    known = {element, &port};
  if (known.value->type == element->type)
    return success();

  InFlightDiagnostic error = port.emitError() << "type mismatch: ";
  if (known.origin == &port)
    return error << "the key 'type' says '" << known.value->spelling
                 << "', but the process needs '" << element->spelling << "'";
  error << "this port has '" << element->spelling << "', but "
        << known.origin->describe() << " has '" << known.value->spelling << "'";
  if (element->spelling == known.value->spelling)
    error << " of another definition";
  error.attachNote(known.origin->loc) << "the other port is here";
  return error;
}

LogicalResult TypeInference::applyProcess(const Process &process) {
  SmallVector<std::pair<const Port *, const c::Element *>> facts;
  for (const Port *port : process.getPorts())
    if (const SourceText *text = port->keys.lookup("type"))
      if (failed(require(*port, frontend.parseType(*text, port->describe()))))
        return failure();

  if (isMap(process)) {
    for (auto [port, operand] : getOperands(process))
      facts.emplace_back(port, operand.element);
  } else if (process.function) {
    for (const Port *port : process.getPorts())
      if (process.kind != Kind::Scatter || port != process.inputs[1])
        facts.emplace_back(port, process.function->outputs[0].element);
  } else if (process.kind == Kind::Index) {
    for (const Port *port : process.outputs)
      facts.emplace_back(port, frontend.getBuiltinType("int"));
  } else if (process.iteration) {
    facts.emplace_back(process.iteration, frontend.getBuiltinType("int"));
  }
  return success(llvm::all_of(facts, [&](auto fact) {
    return succeeded(require(*fact.first, fact.second));
  }));
}

static LogicalResult checkInteger(const Port &port, StringRef role) {
  if (port.element->type.isInteger())
    return success();
  return port.emitError() << role << " must be of an integer type, not '"
                          << port.element->spelling << "'";
}

LogicalResult TypeInference::run(TokenReader &tokens) {
  std::vector<Process *> processes = model.getProcesses();
  for (const Process *process : processes)
    if (process->kind == Kind::Zip || process->kind == Kind::Unzip)
      for (const Port *port : process->getPorts())
        types.join(*process->inputs[0], *port);
  for (const Process *process : processes)
    if (failed(applyProcess(*process)))
      return failure();

  for (const Process *process : processes) {
    if (!hasInitialValue(*process) || types[*process->outputs[0]].origin)
      continue;
    FailureOr<const c::Element *> element = tokens.suggestElement(*process);
    if (failed(element))
      return failure();
    if (*element)
      types[*process->outputs[0]] = {*element, process->outputs[0]};
  }

  for (const Process *process : processes) {
    for (Port *port : process->getPorts()) {
      port->element = types[*port].value;
      if (!port->element)
        return port->emitError() << "no function settles the type of this "
                                    "signal; give the port a 'type'";
    }
    if (process->kind == Kind::Scatter &&
        failed(checkInteger(*process->inputs[1], "the indices")))
      return failure();
    if (process->stop && failed(checkInteger(*process->stop, "'stop'")))
      return failure();
  }
  return success();
}

LogicalResult graphml::inferSignals(Model &model, c::Frontend &frontend) {
  for (Process &process : model.processes)
    if (llvm::is_contained(
            {Kind::Delay, Kind::Copy, Kind::Prefix, Kind::Scatter},
            process.kind))
      for (Port *output : process.outputs)
        output->source = process.inputs[0];

  TokenReader tokens(model, frontend);
  if (failed(compileFunctions(model, frontend)) ||
      failed(TypeInference(model, frontend).run(tokens)) ||
      failed(inferSizes(model, tokens)))
    return failure();
  for (Process &process : model.processes) {
    if (!hasInitialValue(process))
      continue;
    FailureOr<DenseElementsAttr> value = tokens.read(process);
    if (failed(value))
      return failure();
    process.initialValue = *value;
  }
  return success();
}
