//===- ImportGraphML.cpp - Read a GraphML model ---------------------------===//

#include "forsyde/Import/GraphML/ImportGraphML.h"
#include "Model.h"
#include "forsyde/Support/Installation.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

static LogicalResult read(llvm::SourceMgr &sourceMgr, MLIRContext *context,
                          Model &model) {
  const llvm::MemoryBuffer *buffer =
      sourceMgr.getMemoryBuffer(sourceMgr.getMainFileID());
  model.file = StringAttr::get(context, buffer->getBufferIdentifier());
  return readModel(buffer->getBuffer(), model);
}

static SmallVector<Port *> getParameters(const Model &model) {
  SmallVector<Port *> ports;
  for (const Process *process : model.graphs.front().processes)
    if (process->kind == Kind::Parameter)
      ports.push_back(process->outputs[0]);
  return ports;
}

/// The names of the dynamic sizes, in the order of their declaration.
static FailureOr<SmallVector<StringRef>>
findDynamic(Model &model, const ImportOptions &options) {
  const Graph &graph = model.graphs.front();
  const SourceText *key = graph.scope->keys.lookup("dynamic_sizes");
  SmallVector<StringRef> wanted(options.dynamic.begin(), options.dynamic.end());
  if (key)
    llvm::SplitString(key->str(), wanted, " \t\n\r,");
  for (auto [number, name] : llvm::enumerate(wanted))
    if (!model.getSizes().getAll().contains(name))
      return emitError(number < options.dynamic.size() ? Location(graph.loc)
                                                       : key->locate(name))
             << "the model has no size '" << name << "' that could be dynamic";
  return llvm::filter_to_vector(
      llvm::make_first_range(model.getSizes().getAll()),
      [&](StringRef name) { return llvm::is_contained(wanted, name); });
}

static LogicalResult bindSizes(Model &model, const ImportOptions &options,
                               ArrayRef<StringRef> dynamic) {
  const Graph &graph = model.graphs.front();
  for (const auto &[name, value] : options.sizes)
    if (!model.getSizes().bind(name, value))
      return emitError(graph.loc) << "the model has no size '" << name << "'";

  SmallVector<Port *> ports = getParameters(model);
  for (const Port *port : ports)
    if (model.getSizes().getAll().contains(port->process->id))
      return port->process->emitError()
             << "a size has the same name, so --set could mean either";
  ports.insert(ports.begin(), graph.inputs.begin(), graph.inputs.end());
  for (const Port *port : ports) {
    auto data = options.dataShapes.find(port->getOuterName());
    const SourceText *shape = port->keys.lookup("shape");
    if (!shape)
      shape = port->keys.lookup("array_size");
    if (!shape || data == options.dataShapes.end())
      continue;
    if (failed(
            model.getSizes().addData(*shape, data->second, port->describe())))
      return failure();
    if (options.portAxes)
      (*options.portAxes)[data->first()] = model.getSizes().getAxes(*shape);
  }
  if (failed(model.getSizes().solve(dynamic)))
    return failure();
  return dynamic.empty() || options.isPlain ? success()
                                            : model.getSizes().open(dynamic);
}

FailureOr<ModelOutline> forsyde::readGraphMLOutline(llvm::SourceMgr &sourceMgr,
                                                    MLIRContext *context) {
  // The import will give the same warnings.
  ScopedDiagnosticHandler dropWarnings(context, [](Diagnostic &diagnostic) {
    return success(diagnostic.getSeverity() == DiagnosticSeverity::Warning);
  });
  Model model;
  if (failed(read(sourceMgr, context, model)))
    return failure();
  ModelOutline outline;
  for (const auto &[name, size] : model.getSizes().getAll())
    outline.sizes.push_back(name.str());
  for (const Port *port : getParameters(model))
    outline.parameters.push_back(port->getOuterName());
  for (const Port *port : model.graphs.front().inputs)
    outline.inputs.push_back(port->getOuterName());
  for (const Port *port : model.graphs.front().outputs)
    outline.outputs.push_back(port->getOuterName());
  return outline;
}

OwningOpRef<ModuleOp> forsyde::importGraphML(llvm::SourceMgr &sourceMgr,
                                             MLIRContext *context,
                                             const ImportOptions &options) {
  context->loadDialect<ForSyDeDialect>();
  Model model;
  if (failed(read(sourceMgr, context, model)))
    return nullptr;
  FailureOr<SmallVector<StringRef>> dynamic = findDynamic(model, options);
  if (failed(dynamic) || failed(bindSizes(model, options, *dynamic)) ||
      failed(elaborate(model)))
    return nullptr;

  model.filesRead = options.filesRead;
  if (model.filesRead)
    model.filesRead->insert(model.blockFiles.begin(), model.blockFiles.end());
  std::unique_ptr<c::Frontend> frontend = c::Frontend::create(
      {model.file,
       options.resourceDir.empty() ? getClangResourceDir()
                                   : options.resourceDir,
       options.includeDirs, options.macros, options.filesRead});
  if (!frontend || failed(inferSignals(model, *frontend)))
    return nullptr;
  std::string name =
      options.name.empty()
          ? toIdentifier(llvm::sys::path::stem(model.file.getValue()))
          : options.name;
  OwningOpRef<ModuleOp> module = frontend->finish(name, options.isPlain);
  if (!module || failed(buildNetwork(model, name, *module)))
    return nullptr;

  // Source that is emitted from a saved model must read its functions alike.
  std::string prelude;
  for (StringRef macro : options.macros)
    prelude += ("#define " + macro.split('=').first + " " +
                (macro.contains('=') ? macro.split('=').second : "1")
                    .split('\n')
                    .first +
                "\n")
                   .str();
  if (auto text =
          (*module)->getAttrOfType<StringAttr>(ForSyDeDialect::kSourceAttrName))
    (*module)->setAttr(ForSyDeDialect::kSourceAttrName,
                       StringAttr::get(context, prelude + text.str()));
  if (!dynamic->empty() && !options.isPlain) {
    auto sizes = llvm::map_to_vector(*dynamic, [&](StringRef name) {
      return *model.getSizes().getAll().lookup(name).value;
    });
    (*module)->setAttr(ForSyDeDialect::kDynamicAttrName,
                       ShapeAttr::get(context, sizes));
  }
  (*module)->setLoc(model.graphs.front().loc);
  (*module)->setAttr(
      ForSyDeDialect::kVersionAttrName,
      Builder(context).getI64IntegerAttr(ForSyDeDialect::kFormatVersion));
  if (failed(verify(*module)))
    return nullptr;
  return module;
}

void forsyde::registerImportGraphMLTranslation() {
  static const TranslateToMLIRRegistration registration(
      "import-graphml", "Import a GraphML model and its C functions",
      [](llvm::SourceMgr &sourceMgr,
         MLIRContext *context) -> OwningOpRef<Operation *> {
        return importGraphML(sourceMgr, context).release().getOperation();
      });
}
