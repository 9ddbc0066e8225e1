//===- Model.cpp - A model on its way through the compiler ----------------===//

#include "Model.h"

#include "DataShapes.h"
#include "Tracer.h"
#include "forsyde/Data/DataFile.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Rates.h"
#include "forsyde/Explain/Explain.h"
#include "forsyde/Import/DataElement.h"
#include "forsyde/Import/GraphML/ImportGraphML.h"
#include "forsyde/Import/SystemC/ImportSystemC.h"
#include "forsyde/Pipelines/Lowering.h"
#include "forsyde/Pipelines/Planning.h"
#include "forsyde/Pipelines/Registration.h"
#include "forsyde/Target/Object/Object.h"
#include "forsyde/Target/PTX/PTX.h"
#include "forsyde/Target/Source/Source.h"
#include "forsyde/Target/Stub/Stub.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::driver;
using llvm::Error;
using llvm::Expected;

static Error reported() { return llvm::make_error<ReportedError>(); }

/// Verifies only the result. Most passes cost less than the verifier does.
static LogicalResult runPipeline(PassManager &pm, ModuleOp module) {
  pm.enableVerifier(false);
  return failed(pm.run(module)) ? failure() : verify(module);
}

struct Model::Compiler {
  explicit Compiler(const ModelOptions &options)
      : tracer(context, options.printsIR, options.printsTimes) {
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    context.printOpOnDiagnostic(false);
  }

  /// Runs a pipeline and then LLVM on a copy of the plan. `target` names these
  /// steps in the report of times.
  Expected<std::string>
  lower(StringRef target,
        void (*buildPipeline)(OpPassManager &, const LoweringOptions &),
        bool fastMath,
        function_ref<FailureOr<std::string>(ModuleOp)> translate) {
    OwningOpRef<ModuleOp> copy = module->clone();
    PassManager pm(&context);
    buildPipeline(pm, {fastMath});
    if (failed(tracer.time(("Lower for the " + target).str(),
                           [&] { return runPipeline(pm, *copy); })))
      return reported();
    FailureOr<std::string> result = tracer.time(
        ("LLVM for the " + target).str(), [&] { return translate(*copy); });
    if (failed(result))
      return reported();
    return std::move(*result);
  }

  Expected<std::string>
  print(function_ref<LogicalResult(ModuleOp, raw_ostream &)> translate) {
    std::string text;
    llvm::raw_string_ostream os(text);
    if (failed(tracer.time("Print source",
                           [&] { return translate(*module, os); })))
      return reported();
    return text;
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  Tracer tracer;
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler diagnostics{sources, &context};
  OwningOpRef<ModuleOp> module;
  /// How the module came from GraphML, if it did.
  std::optional<ImportOptions> import;
};

Model::Model(const ModelOptions &options)
    : options(options), compiler(std::make_unique<Compiler>(options)) {}

Model::~Model() = default;

//===----------------------------------------------------------------------===//
// Loading
//===----------------------------------------------------------------------===//

static std::string describe(StringRef kind, StringRef name) {
  return (kind + " '" + name + "'").str();
}

static Error checkInputs(const Bindings &files,
                         const std::vector<std::string> &names, bool needsAll) {
  if (Error error = checkNames(files, names, "input"))
    return error;
  for (const std::string &name : names)
    if (needsAll && !files.count(name))
      return refuse(describe("input", name) + " needs a file: -i " + name +
                    "=FILE");
  return Error::success();
}

Error Model::openSources(const Bindings &files) {
  for (const auto &[name, path] : files) {
    auto format = options.formats.find(name);
    if (!sources.count(name))
      if (Error error =
              data::openSource(
                  path, format == options.formats.end() ? "" : format->second,
                  describe("input", name), copiesOfPipes)
                  .moveInto(sources[name]))
        return error;
  }
  return Error::success();
}

Error Model::loadGraphML(const Bindings *inputFiles, bool needsAll) {
  FailureOr<ModelOutline> outline =
      readGraphMLOutline(compiler->sources, &compiler->context);
  if (failed(outline))
    return reported();
  sizes = outline->sizes;
  // A misspelt size would otherwise be reported as one without a value.
  std::vector<std::string> names = sizes;
  llvm::append_range(names, outline->parameters);
  if (Error error = checkNames(options.settings, names, "size or parameter"))
    return error;

  ImportOptions &import = compiler->import.emplace();
  DataShapes shapes(import);
  import.name = options.name;
  import.dynamic = options.dynamic;
  import.includeDirs = options.includeDirs;
  import.macros = options.macros;
  import.filesRead = options.filesRead;
  for (const auto &[name, value] : options.settings) {
    if (llvm::is_contained(sizes, name)) {
      if (StringRef(value).getAsInteger(10, import.sizes[name]))
        return refuse(describe("size", name) + " must be an integer, not '" +
                      value + "'");
    } else if (data::isDataFile(value)) {
      if (Error error =
              shapes.add(name,
                         data::readShape(value, describe("parameter", name),
                                         /*isOneToken=*/true),
                         /*isOneToken=*/true))
        return error;
    }
  }
  if (inputFiles) {
    if (Error error = checkInputs(*inputFiles, outline->inputs, needsAll))
      return error;
    if (Error error = openSources(*inputFiles))
      return error;
    for (const auto &[name, source] : sources) {
      if (Error error =
              shapes.add(name, source->getShape(), /*isOneToken=*/false))
        return error;
    }
  }
  auto importOnce = [&] {
    compiler->module =
        importGraphML(compiler->sources, &compiler->context, import);
    return compiler->module ? findPorts() : reported();
  };
  if (Error error = importOnce())
    return error;

  // Only the compiled C tells which ports carry records, and it needs sizes.
  bool hasChanged = false;
  for (const NamedPort &port : llvm::concat<NamedPort>(inputs, parameterPorts))
    hasChanged |= shapes.countRecords(port);
  if (hasChanged && !sizes.empty())
    if (Error error = importOnce())
      return error;
  return succeeded(shapes.checkTicks(*compiler->module)) ? Error::success()
                                                         : reported();
}

Error Model::loadSystemC() {
  SystemCOptions import = {options.name,          options.includeDirs,
                           options.macros,        options.functions,
                           options.initialValues, std::nullopt,
                           options.filesRead};
  if (auto rates = options.settings.find(kRatesSetting.str());
      rates != options.settings.end()) {
    if (rates->second != "swapped" && rates->second != "written")
      return refuse(kRatesSetting + " must be 'swapped' or 'written', not '" +
                    rates->second + "'");
    import.hasSwappedRates = rates->second == "swapped";
    sizes = {rates->first};
  }
  for (const auto &[name, value] : options.settings) {
    StringRef component = name;
    if (!component.consume_back(kInstancesSetting))
      continue;
    if (value != "equal")
      return refuse(Twine(name) + " must be 'equal', not '" + value + "'");
    import.equalComponents.emplace(component);
    sizes.insert(sizes.end(), name);
  }
  compiler->module =
      importSystemC(compiler->sources, &compiler->context, import);
  return compiler->module ? findPorts() : reported();
}

static bool isMLIR(StringRef path, const llvm::SourceMgr &sources) {
  return path.ends_with_insensitive(".mlir") ||
         isBytecode(*sources.getMemoryBuffer(sources.getMainFileID()));
}

Error Model::loadMLIR() {
  compiler->module =
      parseSourceFile<ModuleOp>(compiler->sources, &compiler->context);
  if (!compiler->module)
    return reported();
  FailureOr<NetworkOp> network = getTopNetwork(*compiler->module);
  if (failed(network))
    return reported();
  if (network->getName() == options.name)
    return findPorts();
  SymbolTable symbols(*compiler->module);
  Operation *other = symbols.lookup(options.name);
  if ((other && failed(symbols.renameToUnique(other, {}))) ||
      failed(symbols.rename(*network, options.name)))
    return llvm::createStringError("cannot name the model " + options.name);
  return findPorts();
}

static NamedPort getPort(StringRef kind, PortAttr port, Type type) {
  auto signal = cast<SignalType>(type);
  data::Shape shape = ArrayRef(getUsual(port.getShape()));
  if (shape.empty() && signal.getSize() != 1)
    shape = {signal.getSize().getUsual()};
  return {{describe(kind, port.getName()),
           getDataElement(signal.getElementType()), shape},
          port.getName().str(),
          port.getRate()};
}

Error Model::findPorts() {
  FailureOr<NetworkOp> network = getTopNetwork(*compiler->module);
  if (failed(network))
    return reported();
  FailureOr<Ports> ports = getPorts(*compiler->module);
  if (failed(ports))
    return reported();
  inputs = outputs = parameterPorts = {};
  for (auto [port, type] : ports->inputs)
    inputs.push_back(getPort("input", port, type));
  for (auto [port, type] : ports->outputs)
    outputs.push_back(getPort("output", port, type));
  for (auto op : network->getOps<ParameterOp>())
    parameterPorts.push_back(getPort("parameter", op.getPort(), op.getType()));
  return Error::success();
}

Error Model::readParameters() {
  std::vector<std::string> names = sizes;
  for (const NamedPort &port : parameterPorts) {
    names.push_back(port.name);
    auto setting = options.settings.find(port.name);
    if (setting == options.settings.end())
      continue;
    StringRef value = setting->second;
    Expected<std::vector<char>> token = data::isDataFile(value)
                                            ? data::readToken(value, port)
                                            : data::parseToken(value, port);
    if (!token)
      return token.takeError();
    parameters[port.name] = std::move(*token);
  }
  return checkNames(options.settings, names, "size or parameter");
}

Error Model::load(const Bindings *inputFiles, bool needsAll) {
  auto buffer = llvm::MemoryBuffer::getFile(options.path);
  if (!buffer)
    return data::makeFileError(options.path, "cannot open the model: " +
                                                 buffer.getError().message());
  compiler->sources.AddNewSourceBuffer(std::move(*buffer), {});
  bool isSystemC = isSystemCModel(compiler->sources, &compiler->context);
  if (!isSystemC &&
      !(options.functions.empty() && options.initialValues.empty()))
    return refuse(
        "--bind and --initial are only for the XML of ForSyDe-SystemC");
  if (!options.dynamic.empty() &&
      (isSystemC || isMLIR(options.path, compiler->sources)))
    return refuse("--dynamic is only for the named sizes of GraphML");
  if (Error error = isMLIR(options.path, compiler->sources) ? loadMLIR()
                    : isSystemC ? loadSystemC()
                                : loadGraphML(inputFiles, needsAll))
    return error;
  if (Error error = readParameters())
    return error;
  if (Error error = specialize(*this))
    return error;
  return inputFiles ? checkInputs(*inputFiles, getNames(inputs), needsAll)
                    : Error::success();
}

Error Model::reloadPlain() {
  if (!compiler->import)
    return getDynamicSizes(*compiler->module).empty()
               ? Error::success()
               : refuse("the reference needs constant sizes, so check the "
                        "GraphML that this model was saved from");
  // The user has seen the warnings and remarks.
  ScopedDiagnosticHandler quiet(&compiler->context, [](Diagnostic &diagnostic) {
    return success(diagnostic.getSeverity() != DiagnosticSeverity::Error);
  });
  compiler->import->isPlain = true;
  compiler->module =
      importGraphML(compiler->sources, &compiler->context, *compiler->import);
  return compiler->module ? Error::success() : reported();
}

bool Model::isCXX() const {
  return (*compiler->module)->hasAttr(kLanguageAttrName);
}

std::optional<int64_t> Model::getLength() const {
  auto ticks = (*compiler->module)->getAttrOfType<IntegerAttr>(kTicksAttrName);
  return ticks ? std::optional<int64_t>(
                     ticks.getValue().getLimitedValue(INT64_MAX))
               : std::nullopt;
}

Error forsyde::driver::setDefault(ParameterOp parameter, ArrayRef<char> token) {
  size_t period = parameter.getType().getTokenBytes().getDivisor();
  period = std::min(period, token.size());
  if (token.drop_front(period) != token.drop_back(period))
    return refuse(describe("parameter", parameter.getPort().getName()) +
                  " has a dynamic size, so only a value that repeats can be "
                  "compiled in; set it when the model runs");
  parameter.setInitialAttr(
      getTokenAttr(parameter.getType(), token.take_front(period)));
  return Error::success();
}

Error Model::adoptParameters() {
  SmallVector<ParameterOp> all;
  compiler->module->walk([&](ParameterOp op) { all.push_back(op); });
  for (ParameterOp op : all)
    if (auto token = parameters.find(op.getPort().getName().str());
        token != parameters.end())
      if (Error error = setDefault(op, token->second))
        return error;
  return Error::success();
}

std::vector<std::string>
forsyde::driver::getNames(const std::vector<NamedPort> &ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const NamedPort &port : ports)
    names.push_back(port.name);
  return names;
}

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

Tracer &Model::getTracer() { return compiler->tracer; }

ModuleOp Model::getModule() const { return *compiler->module; }

void Model::setModule(OwningOpRef<ModuleOp> module) {
  compiler->module = std::move(module);
}

std::string Model::emitMLIR() {
  ModuleOp module = *compiler->module;
  module->setAttr(
      ForSyDeDialect::kVersionAttrName,
      Builder(module).getI64IntegerAttr(ForSyDeDialect::kFormatVersion));
  std::string text;
  llvm::raw_string_ostream os(text);
  module.print(os);
  return text;
}

Expected<Explanation> Model::explain() {
  PassManager pm(&compiler->context);
  if (Error error = buildPlanner(pm))
    return error;
  FailureOr<Explanation> explanation = forsyde::explain(
      *compiler->module, pm, options.target == FORSYDE_TARGET_CPU);
  if (failed(explanation))
    return reported();
  return std::move(*explanation);
}

Error Model::buildPlanner(PassManager &pm, bool forSource) {
  buildPlanningPipeline(
      pm, {/*gpu=*/options.target != FORSYDE_TARGET_CPU, forSource});
  std::string why;
  auto note = [&](const Twine &message) {
    why = StringRef(message.str()).trim();
    return failure();
  };
  for (const std::string &setting : options.passOptions)
    if (failed(setPassOptions(pm, setting, note)))
      return refuse("--pass-option=" + setting + ": " +
                    (why.empty() ? "the value is not valid" : why));
  return Error::success();
}

Error Model::plan(bool forSource) {
  PassManager pm(&compiler->context);
  if (Error error = buildPlanner(pm, forSource))
    return error;
  LogicalResult result = compiler->tracer.time(
      "Plan", [&] { return runPipeline(pm, *compiler->module); });
  return succeeded(result) ? Error::success() : reported();
}

Expected<std::string> Model::emitPTX() {
  return compiler->lower("GPU", buildPlanToNVVMPipeline, options.fastMath,
                         translateToPTX);
}

Expected<std::string> Model::emitLLVM(StringRef ptx) {
  return compiler->lower(
      "CPU", buildPlanToLLVMPipeline, options.fastMath, [&](ModuleOp module) {
        return translateToLLVMIR(module, {options.name, ptx});
      });
}

Expected<std::string> Model::emitObject(StringRef ptx, bool tuneForHost) {
  return compiler->lower(
      "CPU", buildPlanToLLVMPipeline, options.fastMath, [&](ModuleOp module) {
        return translateToObject(module, {options.name, ptx, tuneForHost});
      });
}

Expected<std::string> Model::emitStub() {
  return compiler->print(translateToStub);
}

Expected<std::string> Model::emitSource(bool asCUDA, llvm::StringRef path) {
  SourceOptions source = {asCUDA ? SourceLanguage::CUDA : SourceLanguage::C,
                          /*executeModel=*/false,
                          options.fastMath,
                          options.includeDirs,
                          /*macros=*/{},
                          path.str()};
  // The importer has put them in the prelude, but a saved model may lack them.
  if (isMLIR(options.path, compiler->sources))
    source.macros = options.macros;
  return compiler->print([&](ModuleOp plan, raw_ostream &os) {
    return translateToSource(plan, source, os);
  });
}

Expected<std::string> Model::emitHeader() {
  return compiler->print(translateToHeader);
}
