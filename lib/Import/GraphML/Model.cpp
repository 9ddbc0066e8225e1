//===- Model.cpp - Processes and ports, before they are ops ---------------===//

#include "Model.h"
#include "Blocks.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

std::string Port::describe() const {
  return process->describe() + ", port '" + name + "'";
}

static InFlightDiagnostic nameBlocks(InFlightDiagnostic error,
                                     const Process &process) {
  noteBlocks(*error.getUnderlyingDiagnostic(), process.graph);
  return error;
}

InFlightDiagnostic Port::emitError() const {
  return nameBlocks(mlir::emitError(loc) << describe() << ": ", *process);
}

std::string Port::getOuterName() const {
  if (process->inputs.size() + process->outputs.size() == 1)
    return process->id;
  return process->id + "." + name;
}

InFlightDiagnostic Process::emitError() const {
  return nameBlocks(mlir::emitError(loc) << describe() << ": ", *this);
}

Process &Model::addProcess(Graph &graph, Kind kind, const Twine &id,
                           LocationAttr loc) {
  Process &process = processes.emplace_back();
  process.id = id.str();
  process.loc = loc;
  process.kind = kind;
  process.graph = &graph;
  graph.processes.push_back(&process);
  return process;
}

Port &Model::addPort(Process &process, bool isInput, const Twine &name,
                     LocationAttr loc) {
  Port &port = ports.emplace_back();
  port.name = name.str();
  port.loc = loc;
  port.process = &process;
  port.index = ports.size() - 1;
  port.isInput = isInput;
  if (isInput)
    process.inputs.push_back(&port);
  else
    process.outputs.push_back(&port);
  return port;
}

std::vector<Process *> Model::getProcesses() const {
  std::vector<Process *> all;
  for (const Graph &graph : graphs)
    if (graph.isElaborated)
      llvm::append_range(all, graph.processes);
  return all;
}

std::string graphml::findBeside(Location loc, StringRef name) {
  SmallString<128> path;
  if (!llvm::sys::path::is_absolute(name))
    path =
        llvm::sys::path::parent_path(cast<FileLineColLoc>(loc).getFilename());
  llvm::sys::path::append(path, name);
  return path.str().str();
}
