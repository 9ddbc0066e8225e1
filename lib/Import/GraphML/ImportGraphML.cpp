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

static LogicalResult bindSizes(Model &model, const ImportOptions &options) {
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
  return model.getSizes().solve();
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
  if (failed(read(sourceMgr, context, model)) ||
      failed(bindSizes(model, options)) || failed(elaborate(model)))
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
