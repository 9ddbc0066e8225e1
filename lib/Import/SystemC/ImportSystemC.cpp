//===- ImportSystemC.cpp - Read a ForSyDe-SystemC model -------------------===//

#include "forsyde/Import/SystemC/ImportSystemC.h"
#include "Report.h"
#include "SDF.h"
#include "SY.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Import/GraphML/ImportGraphML.h"
#include "forsyde/Import/Xml.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::systemc;

static SmallVector<Type> getSignals(ArrayRef<Tokens> list) {
  return llvm::map_to_vector(list, [](Tokens tokens) -> Type {
    return tokens.type->getSignal(tokens.count);
  });
}

static ArrayAttr getPortAttrs(Builder &builder, ArrayRef<Port> ports,
                              ArrayRef<Tokens> list) {
  SmallVector<Attribute> attributes;
  for (auto [port, tokens] : llvm::zip_equal(ports, list)) {
    auto shape = tokens.type->shape;
    if (tokens.count != 1)
      shape.insert(shape.begin(), tokens.count);
    // A scalar and a row need no shape.
    if (shape.size() == 1)
      shape.clear();
    attributes.push_back(builder.getDictionaryAttr(builder.getNamedAttr(
        ForSyDeDialect::kPortAttrName,
        PortAttr::get(builder.getContext(), port.name, toShape(shape),
                      tokens.type->cType))));
  }
  return builder.getArrayAttr(attributes);
}

Operation *systemc::addNetwork(ModuleOp module, const Network &network,
                               StringRef name, ArrayRef<Tokens> inputs,
                               ArrayRef<Tokens> outputs) {
  // Only a library's function keeps a name that the network has.
  if (module.lookupSymbol(name)) {
    emitError(network.loc) << "a library function is named '" << name
                           << "', so the model needs another --name";
    return nullptr;
  }
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto op = NetworkOp::create(
      builder, network.loc, name,
      builder.getFunctionType(getSignals(inputs), getSignals(outputs)),
      /*sym_visibility=*/nullptr, getPortAttrs(builder, network.inputs, inputs),
      getPortAttrs(builder, network.outputs, outputs));
  Block &body = op.getBody().emplaceBlock();
  for (auto [port, type] :
       llvm::zip_equal(network.inputs, op.getArgumentTypes()))
    body.addArgument(type, port.loc);
  return op;
}

void systemc::addCall(Operation *process, const Adapter &adapter) {
  auto getTokenTypes = [](ArrayRef<Tokens> list) {
    return llvm::map_to_vector(getSignals(list), [](Type signal) {
      return cast<SignalType>(signal).getTokenType();
    });
  };
  Location loc = process->getLoc();
  OpBuilder builder(process->getContext());
  Block *body = builder.createBlock(
      &process->getRegion(0), {}, getTokenTypes(adapter.inputs),
      SmallVector<Location>(adapter.inputs.size(), loc));
  YieldOp::create(builder, loc,
                  CallOp::create(builder, loc, getTokenTypes(adapter.outputs),
                                 adapter.symbol, body->getArguments(),
                                 adapter.purity)
                      .getResults());
}

static OwningOpRef<ModuleOp> build(const Network &network,
                                   const SystemCOptions &options) {
  Lessons lessons;
  std::vector<Diagnostic> messages;
  OwningOpRef<ModuleOp> module;
  do {
    messages.clear();
    ScopedDiagnosticHandler keep(
        network.loc.getContext(),
        [&](Diagnostic &message) { messages.push_back(std::move(message)); });
    if (auto frontend = Frontend::create(network, options, lessons))
      module = (network.moc == MoC::SY ? buildSY : buildSDF)(network, *frontend,
                                                             options.name);
  } while (std::exchange(lessons.mustRetry, false));
  report(std::move(messages), lessons.log);
  return module;
}

OwningOpRef<ModuleOp> forsyde::importSystemC(llvm::SourceMgr &sourceMgr,
                                             MLIRContext *context,
                                             SystemCOptions options) {
  context->loadDialect<ForSyDeDialect>();
  const llvm::MemoryBuffer *buffer =
      sourceMgr.getMemoryBuffer(sourceMgr.getMainFileID());
  StringRef file = buffer->getBufferIdentifier();
  if (options.name.empty())
    options.name = toIdentifier(llvm::sys::path::stem(file));
  Network network;
  if (failed(readNetwork(buffer->getBuffer(), StringAttr::get(context, file),
                         network, options.hasSwappedRates)))
    return nullptr;
  if (options.filesRead)
    options.filesRead->insert(network.files.begin(), network.files.end());

  OwningOpRef<ModuleOp> module = build(network, options);
  if (!module)
    return nullptr;
  (*module)->setLoc(network.loc);
  (*module)->setAttr(
      ForSyDeDialect::kVersionAttrName,
      Builder(context).getI64IntegerAttr(ForSyDeDialect::kFormatVersion));
  return succeeded(verify(*module)) ? std::move(module) : nullptr;
}

bool forsyde::isSystemCModel(llvm::SourceMgr &sourceMgr, MLIRContext *context) {
  const llvm::MemoryBuffer *buffer =
      sourceMgr.getMemoryBuffer(sourceMgr.getMainFileID());
  StringRef file = buffer->getBufferIdentifier();
  if (file.ends_with_insensitive(".graphml"))
    return false;
  // Whichever reader follows says what is wrong with the file.
  ScopedDiagnosticHandler quiet(context,
                                [](Diagnostic &) { return success(); });
  XmlDocument document;
  (void)parseXml(buffer->getBuffer(), StringAttr::get(context, file), document);
  return !document.empty() && document.front().name == "process_network";
}

static std::map<std::string, std::string>
getBindings(ArrayRef<std::string> arguments) {
  std::map<std::string, std::string> bindings;
  for (StringRef argument : arguments)
    bindings[argument.split('=').first.str()] = argument.split('=').second;
  return bindings;
}

void forsyde::registerImportSystemCTranslation() {
  namespace cl = llvm::cl;
  static cl::list<std::string> includeDirs(
      "I", cl::Prefix, cl::value_desc("DIR"),
      cl::desc("For --import-systemc: a folder of the model's headers"));
  static cl::list<std::string> macros(
      "D", cl::Prefix, cl::value_desc("MACRO"),
      cl::desc("For --import-systemc: define a macro"));
  static cl::list<std::string> functions(
      "bind", cl::value_desc("PROCESS=FUNCTION"),
      cl::desc("For --import-systemc: the function of a process"));
  static cl::list<std::string> initialValues(
      "initial", cl::value_desc("PROCESS=VALUE"),
      cl::desc("For --import-systemc: the initial value of a process"));
  static cl::list<std::string> equalComponents(
      "equal-instances", cl::value_desc("COMPONENT"),
      cl::desc("For --import-systemc: its instances were built alike"));
  static const TranslateToMLIRRegistration registration(
      "import-systemc", "Import ForSyDe-SystemC's XML and its C++ functions",
      [](llvm::SourceMgr &sourceMgr,
         MLIRContext *context) -> OwningOpRef<Operation *> {
        SystemCOptions options;
        options.includeDirs = includeDirs;
        options.macros = macros;
        options.functions = getBindings(functions);
        options.initialValues = getBindings(initialValues);
        options.equalComponents.insert(equalComponents.begin(),
                                       equalComponents.end());
        return importSystemC(sourceMgr, context, options)
            .release()
            .getOperation();
      });
}
