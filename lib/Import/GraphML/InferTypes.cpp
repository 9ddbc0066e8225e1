//===- InferTypes.cpp - The functions and element types of a model --------===//

#include "Blocks.h"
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
  for (const c::Operand &operand :
       llvm::concat<const c::Operand>(function.inputs, function.outputs))
    if (operand.element->type != type ||
        getNumElements(operand.declaredShape) > 1)
      return emitError(function.loc)
             << fold.describe() << ": the function of a fold has the form "
             << "'T f(T, T)', with one type throughout";
  return success();
}

/// What a port is named for: `gain` of `gain_in`, and otherwise its whole name.
static StringRef getStem(const Port &port) {
  auto [stem, last] = StringRef(port.name).rsplit('_');
  return last.rtrim("0123456789") == (port.isInput ? "in" : "out") ? stem
                                                                   : port.name;
}

/// Ports bind to parameters by position. Finds a port that is named after
/// another parameter than the one that it binds to.
static LogicalResult checkNames(ArrayRef<Port *> ports,
                                ArrayRef<c::Operand> operands) {
  for (auto [port, bound] : llvm::zip(ports, operands)) {
    auto isNamesake = [&, port = port](const c::Operand &operand) {
      return getStem(*port).equals_insensitive(operand.name) ||
             port->name == operand.name;
    };
    const c::Operand *namesake = llvm::find_if(operands, isNamesake);
    if (port->isState || namesake == operands.end() || isNamesake(bound))
      continue;
    std::string problem = port->describe() + ": the port binds to parameter '" +
                          bound.name + "', not to '" + namesake->name + "'";
    if (port->isImplied)
      return emitError(port->loc)
             << problem << ", since ports that only edges name count in the "
             << "order of their names; name them "
             << (port->isInput ? "'in1', 'in2'" : "'out1', 'out2'")
             << " and so on, in the order of the parameters";
    // The node has stated an order, which is f2cc's. A bare `in2` says nothing.
    if (getStem(*port) != port->name)
      emitWarning(port->loc)
          << problem << ", since ports count in the order of their declaration";
  }
  return success();
}

static LogicalResult compilePrelude(const Scope &scope, c::Frontend &frontend) {
  for (const auto &[name, size] : scope.sizes.getAll())
    if (failed(frontend.addConstant(name, *size.value, size.loc)))
      return failure();
  const SourceText *prelude = scope.keys.lookup("c_prelude");
  return prelude ? frontend.addPrelude(*prelude) : success();
}

/// Takes the functions that are not compiled yet.
static LogicalResult compileFunctions(const Model &model,
                                      c::Frontend &frontend) {
  // Headers stay visible once included. A text that asks for none comes first,
  // so that it is free to use their names, and then a block's, which must not
  // get the model's. <tgmath.h> changes what the calls of later texts mean, so
  // it comes last.
  std::vector<Process *> plain, inBlocks, including, generic;
  for (Process *process : model.getProcesses()) {
    if (!process->functionText || process->function)
      continue;
    const c::Block *block = process->graph->getBlock();
    auto mentions = [&](StringRef word) {
      return process->functionText->str().contains(word) ||
             (block && block->prelude && block->prelude->str().contains(word));
    };
    (!mentions("include")   ? plain
     : mentions("tgmath.h") ? generic
     : block                ? inBlocks
                            : including)
        .push_back(process);
  }
  llvm::append_range(including, generic);
  if (failed(frontend.planHeaders(llvm::map_to_vector(
          llvm::make_filter_range(
              including,
              [](Process *process) { return !process->graph->getBlock(); }),
          [](Process *process) { return process->functionText; }))))
    return failure();

  for (Process *process : llvm::concat<Process *>(plain, inBlocks, including)) {
    bool folds = isFold(process->kind);
    BlockNotes notes(*process->graph);
    frontend.enter(process->graph->getBlock());
    const c::Function *function = frontend.addFunction(
        *process->functionText, folds ? 2 : process->inputs.size(),
        process->outputs.size(), process->describe());
    process->function = function;
    if (!function || (folds && failed(checkFold(*process))))
      return failure();
    if (!folds && (failed(checkNames(process->inputs, function->inputs)) ||
                   failed(checkNames(process->outputs, function->outputs))))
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
  /// Sets the `element` of each port, to null if nothing settles it.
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
  frontend.enter(process.graph->getBlock());
  for (const Port *port : process.getPorts()) {
    if (const SourceText *text = port->keys.lookup("type")) {
      BlockNotes notes(*process.graph);
      if (failed(require(*port, frontend.parseType(*text, port->describe()))))
        return failure();
    }
    // A block has been made for this type.
    if (port->element)
      facts.emplace_back(port, port->element);
  }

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
  } else if (process.kind == Kind::Tick) {
    facts.emplace_back(process.outputs[0], frontend.getBuiltinType("long"));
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
    if (process->kind == Kind::Zip || process->kind == Kind::Unzip ||
        isView(*process))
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

  for (const Process *process : processes)
    if (const Port *limit = process->limit; limit && !types[*limit].origin)
      types[*limit] = {frontend.getBuiltinType("int"), limit};

  for (const Process *process : processes)
    for (Port *port : process->getPorts())
      port->element = types[*port].value;
  return success();
}

static LogicalResult checkTypes(const Model &model) {
  for (const Process *process : model.getProcesses()) {
    for (const Port *port : process->getPorts())
      if (!port->element)
        return port->emitError() << "no function settles the type of this "
                                    "signal; give the port a 'type'";
    if (process->kind == Kind::Scatter &&
        failed(checkInteger(*process->inputs[1], "the indices")))
      return failure();
    if (process->stop && failed(checkInteger(*process->stop, "'stop'")))
      return failure();
    if (process->limit && failed(checkInteger(*process->limit, "the count")))
      return failure();
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Rounds
//===----------------------------------------------------------------------===//

static LogicalResult inferTypes(Model &model, c::Frontend &frontend,
                                TokenReader &tokens) {
  for (Process *process : model.getProcesses())
    if (llvm::is_contained(
            {Kind::Delay, Kind::Copy, Kind::Prefix, Kind::Scatter},
            process->kind))
      for (Port *output : process->outputs)
        output->source = process->inputs[0];
  return failure(failed(compileFunctions(model, frontend)) ||
                 failed(TypeInference(model, frontend).run(tokens)));
}

/// Enters the next blocks, with what the model before them says of their
/// inputs. Only those facts are kept, and the last round checks them.
static LogicalResult enterNextBlocks(Model &model, c::Frontend &frontend,
                                     TokenReader &tokens, const Front &front) {
  const std::deque<Port> before = model.ports;
  if (failed(inferTypes(model, frontend, tokens)))
    return failure();
  SmallVector<Arrivals> arrivals;
  for (const Process *node : front.nodes) {
    arrivals.emplace_back();
    for (const Port *port : node->inputs)
      arrivals.back()[port].element = port->element;
  }
  // To count the numbers of a list, any type will do.
  for (Port &port : model.ports)
    if (!port.element)
      port.element = frontend.getBuiltinType("double _Complex");
  if (failed(sketchShapes(model, tokens, front.settled)))
    return failure();
  for (auto [node, known] : llvm::zip_equal(front.nodes, arrivals))
    for (const Port *port : node->inputs)
      known[port].shape = port->shape;

  llvm::copy(before, model.ports.begin());
  for (auto [node, known] : llvm::zip_equal(front.nodes, arrivals))
    if (failed(enterBody(*node, known)))
      return failure();
  return elaborate(model);
}

LogicalResult graphml::inferSignals(Model &model, c::Frontend &frontend) {
  TokenReader tokens(model, frontend);
  if (failed(compilePrelude(model.scopes.front(), frontend)))
    return failure();
  for (Front front; !(front = findFront(model)).nodes.empty();)
    if (failed(enterNextBlocks(model, frontend, tokens, front)))
      return failure();
  if (failed(inferTypes(model, frontend, tokens)) ||
      failed(checkTypes(model)) || failed(inferSizes(model, tokens)))
    return failure();
  for (Process &process : model.processes) {
    if (!process.graph->isElaborated)
      continue;
    for (Port *input : process.inputs)
      if (input->access.fillText && failed(tokens.readFill(*input)))
        return failure();
    if (!hasInitialValue(process))
      continue;
    FailureOr<DenseElementsAttr> value = tokens.read(process);
    if (failed(value))
      return failure();
    process.initialValue = *value;
  }
  return success();
}
