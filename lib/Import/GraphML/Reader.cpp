//===- Reader.cpp - Nodes, ports and edges --------------------------------===//

#include "Blocks.h"
#include "Vocabulary.h"
#include "forsyde/Support/Installation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SaveAndRestore.h"
#include <map>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

static constexpr unsigned kMaxNesting = 64;

namespace {

struct Edge {
  /// The port that it names at its target, or else at its source.
  std::optional<StringRef> getPort(bool isInput) const;

  const XmlElement *element;
  bool isDirected;
  Keys keys;
};

/// The edges that enter and leave a node.
struct Incidence {
  SmallVector<const Edge *, 1> in, out;
};

class Reader {
public:
  explicit Reader(Model &model)
      : model(model), declarations(model.documents.front().front()) {}
  LogicalResult read();

private:
  using Nodes = llvm::StringMap<Process *>;

  /// Puts the values of the block's options in the place of their names.
  LogicalResult readKeys(const XmlElement &element, const Graph &graph,
                         Keys &keys);
  LogicalResult readGraph(const XmlElement &element, Graph &graph,
                          unsigned depth);
  FailureOr<Process *> readNode(const XmlElement &element, Graph &graph,
                                const llvm::StringMap<Incidence> &incidence,
                                unsigned depth);
  LogicalResult implyPorts(Process &process, ArrayRef<const Edge *> edges,
                           bool isInput);
  LogicalResult readPorts(const XmlElement &element, Process &process);
  LogicalResult readBody(const XmlElement &element, Process &process,
                         const Graph &outer, unsigned depth);
  FailureOr<const XmlElement *> findGraph(const XmlElement &root);
  FailureOr<const XmlElement *> openBlock(const Process &process,
                                          const SourceText &name);
  LogicalResult bindUnlistedPorts(Process &process, bool addsAll);
  LogicalResult readFeeds(Process &process);
  FailureOr<Port *> readEnd(const Edge &edge, const Nodes &nodes, bool isInput);
  LogicalResult readEdges(ArrayRef<Edge> edges, const Graph &graph,
                          const Nodes &nodes);

  Model &model;
  KeyDeclarations declarations;
  DenseMap<std::pair<const Process *, StringRef>, Port *> portsByName;
};

} // namespace

/// Whether a port's name makes it an in port or an out port.
static std::optional<bool> isInputName(StringRef name) {
  StringRef word = name.substr(name.rfind('_') + 1).rtrim("0123456789");
  if (word != "in" && word != "out")
    return std::nullopt;
  return word == "in";
}

static StringRef getEndName(bool isInput) {
  return isInput ? "target" : "source";
}

static StringRef getPortKey(bool isInput) {
  return isInput ? "targetport" : "sourceport";
}

/// The `attribute` of a graph or an edge, or else what it inherits.
static bool isDirected(const XmlElement &element, StringRef attribute,
                       bool inherited) {
  std::string value =
      element.getAttribute(attribute).value_or("").trim().lower();
  if (value.empty())
    return inherited;
  return value == "directed" || value == "true" || value == "1" ||
         value == "yes";
}

std::optional<StringRef> Edge::getPort(bool isInput) const {
  StringRef key = getPortKey(isInput);
  if (std::optional<StringRef> name = element->getAttribute(key))
    return name;
  if (const SourceText *name = keys.lookup(key))
    return name->trimmed();
  return std::nullopt;
}

LogicalResult Reader::readKeys(const XmlElement &element, const Graph &graph,
                               Keys &keys) {
  if (failed(declarations.read(element, keys)))
    return failure();
  for (Key &key : keys.entries)
    key.text = resolve(graph.scope->options, key.text);
  return success();
}

/// NetworkX, Gephi and yEd write no `port` elements. A node without any has
/// those that its edges name, in the order of the names.
LogicalResult Reader::implyPorts(Process &process, ArrayRef<const Edge *> edges,
                                 bool isInput) {
  auto byName = [](StringRef a, StringRef b) {
    return a.compare_numeric(b) < 0;
  };
  // The first edge of each port locates it.
  std::map<StringRef, const Edge *, decltype(byName)> ends(byName);
  for (const Edge *edge : edges) {
    if (!edge->isDirected)
      return emitError(edge->element->loc)
             << process.describe() << ": the node declares no ports, so its "
             << "edges need a direction; save the graph as a directed one, "
             << "with edgedefault=\"directed\" and no edge's 'directed' false";
    if (std::optional<StringRef> name = edge->getPort(isInput))
      ends.try_emplace(*name, edge);
  }
  if (ends.empty() && !edges.empty()) {
    if (edges.size() > 1 && (isInput || process.kind == Kind::Unzip))
      return process.emitError()
             << "the order of the node's " << edges.size()
             << (isInput ? " inputs" : " outputs") << " is not known; give "
             << "each edge a '" << getEndName(isInput) << "port', such as "
             << (isInput ? "'in1' and 'in2'" : "'out1' and 'out2'");
    ends[isInput ? "in" : "out"] = edges.front();
  }

  for (auto [name, edge] : ends) {
    Port &port = model.addPort(process, isInput, name, edge->element->loc);
    if (!portsByName.try_emplace({&process, port.name}, &port).second)
      return port.emitError() << "edges both enter and leave this port";
    port.isImplied = true;
  }
  return success();
}

LogicalResult Reader::readPorts(const XmlElement &element, Process &process) {
  llvm::StringMap<Port *> innerPorts;
  if (process.body)
    for (Port *port :
         llvm::concat<Port *>(process.body->inputs, process.body->outputs))
      innerPorts[port->getOuterName()] = port;

  for (const XmlElement *child : element.select("port")) {
    auto emitError = [&] {
      return mlir::emitError(child->loc) << process.describe() << ": ";
    };
    StringRef name = child->getAttribute("name").value_or("");
    if (name.empty())
      return emitError() << "a port needs a 'name'";
    Port *inner = innerPorts.lookup(name);
    bool isLimit = process.kind == Kind::Iterate && name == "count" &&
                   !process.keys.lookup("count") && !(inner && inner->isInput);
    if (process.body && !inner && !isLimit)
      return emitError() << "port '" << name << "' is not named after an "
                         << "InPort or OutPort of the nested graph";
    std::optional<bool> isInput = isLimit ? true
                                  : inner ? !inner->isInput
                                          : isInputName(name);
    if (!isInput)
      return emitError() << "the name of port '" << name
                         << "' gives no direction; end it in 'in' or 'out', "
                            "as in 'in', 'out2' or 'left_in'";

    Port &port = model.addPort(process, *isInput, name, child->loc);
    if (failed(readKeys(*child, *process.graph, port.keys)))
      return failure();
    port.inner = inner;
    if (isLimit)
      process.limit = &port;
    if (!portsByName.try_emplace({&process, port.name}, &port).second)
      return emitError() << "two ports are named '" << name << "'";
  }
  return success();
}

/// Deals with the inner ports that the node has no port for.
LogicalResult Reader::bindUnlistedPorts(Process &process, bool addsAll) {
  bool isLoop = process.kind == Kind::Iterate;
  for (Port *inner :
       llvm::concat<Port *>(process.body->inputs, process.body->outputs)) {
    std::string name = inner->getOuterName();
    Port *port = portsByName.lookup({&process, name});
    if (isLoop && !inner->isInput && name == "iteration") {
      if (port)
        return port->emitError() << "the loop counts its iterations itself; "
                                    "remove this port";
      process.iteration = inner;
      continue;
    }
    if (!port && addsAll) {
      port = &model.addPort(process, !inner->isInput, name, process.loc);
      port->inner = inner;
      portsByName[{&process, port->name}] = port;
    }
    bool isStop = isLoop && inner->isInput && name == "stop";
    bool feeds = inner->isInput && inner->process->keys.lookup("feeds");
    if (!port && !isStop && !feeds)
      return process.emitError()
             << "no port is named '" << name << "', for that "
             << (inner->isInput ? "OutPort" : "InPort")
             << " of the nested graph";
    if (!port) {
      port = &model.addPort(process, /*isInput=*/false, name, inner->loc);
      port->inner = inner;
    }
    if (isStop)
      process.stop = port;
  }
  return success();
}

LogicalResult Reader::readFeeds(Process &process) {
  DenseSet<const Port *> fed;
  for (Port *port : process.outputs) {
    const Process &inner = *port->inner->process;
    const SourceText *text = inner.keys.lookup("feeds");
    if (!text)
      continue;
    auto emitError = [&] {
      return mlir::emitError(text->getLoc()) << inner.describe() << ": ";
    };
    port->feeds = portsByName.lookup({&process, text->trimmed()});
    if (!port->feeds || !port->feeds->isInput)
      return emitError() << "'feeds' names '" << text->trimmed()
                         << "', which is not an input of loop '" << process.id
                         << "'";
    if (!fed.insert(port->feeds).second)
      return emitError() << "another output feeds '" << text->trimmed()
                         << "' too";
  }
  return success();
}

/// The model of a file.
FailureOr<const XmlElement *> Reader::findGraph(const XmlElement &root) {
  if (root.name != "graphml")
    return emitError(root.loc)
           << "expected the element 'graphml', not '" << root.name << "'";
  const XmlElement *graph = root.selectFirst("graph");
  if (!graph)
    return emitError(root.loc, "the file has no 'graph'");
  declarations = KeyDeclarations(root);
  Keys none;
  if (failed(declarations.checkLanguage(*graph)) ||
      failed(declarations.read(root, none)))
    return failure();
  return graph;
}

FailureOr<const XmlElement *> Reader::openBlock(const Process &process,
                                                const SourceText &name) {
  std::string path = findBeside(name.getLoc(), name.trimmed());
  if (std::string installed = getBlocksDir() + "/" + name.trimmed().str();
      !llvm::sys::fs::exists(path) && llvm::sys::fs::is_regular_file(installed))
    path = installed;
  auto refuse = [&] {
    return emitError(name.getLoc()) << process.describe() << ": ";
  };
  for (const Process *user = &process; user; user = user->graph->parent)
    if (llvm::sys::fs::equivalent(
            path, cast<FileLineColLoc>(user->loc).getFilename().getValue()))
      return refuse() << "'" << path << "' would contain itself";
  if (int64_t(model.processes.size()) > kMaxFlatProcesses)
    return refuse() << "the model has more than " << kMaxFlatProcesses
                    << " processes";
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return refuse() << "cannot open '" << path
                    << "': " << buffer.getError().message();
  model.blockFiles.insert(path);
  XmlDocument &document = model.documents.emplace_back();
  if (failed(parseXml((*buffer)->getBuffer(),
                      StringAttr::get(model.file.getContext(), path),
                      document)))
    return failure();
  return findGraph(document.front());
}

LogicalResult Reader::readBody(const XmlElement &element, Process &process,
                               const Graph &outer, unsigned depth) {
  const XmlElement *nested = element.selectFirst("graph");
  const SourceText *file = nested ? nullptr : process.keys.lookup("file");
  if (!nested && !file)
    return process.emitError()
           << "the nested 'graph' is missing, and no key 'file' names another";
  if (depth == kMaxNesting)
    return process.emitError()
           << "graphs are nested over " << kMaxNesting << " deep";
  Graph &body = model.graphs.emplace_back();
  body.parent = &process;
  body.loop = process.kind == Kind::Iterate ? &process : outer.loop;
  body.scope = outer.scope;
  process.body = &body;
  {
    llvm::SaveAndRestore ownKeys(declarations);
    Keys keys;
    if ((file && !(nested = openBlock(process, *file).value_or(nullptr))) ||
        failed(declarations.read(*nested, keys)))
      return failure();
    // A default is meant for the outermost graph of its file.
    llvm::erase_if(keys.entries,
                   [&](const Key &key) { return key.isDefault && !file; });
    const Key *sizes = process.keys.find("sizes");
    if (file || !keys.entries.empty() || (sizes && !sizes->isDefault)) {
      body.scope =
          &model.scopes.emplace_back(Scope{outer.scope, keys, file != nullptr});
      if (failed(readSettings(model, process)))
        return failure();
    }
    if (failed(readGraph(*nested, body, depth + 1)))
      return failure();
  }
  if (failed(readPorts(element, process)) ||
      failed(
          bindUnlistedPorts(process, file && !element.selectFirst("port"))) ||
      failed(readFeeds(process)))
    return failure();

  // A count that the graph does not read comes after its inputs.
  if (process.limit && !process.limit->inner) {
    llvm::erase(process.inputs, process.limit);
    process.inputs.push_back(process.limit);
  }
  // From here on, the graph's ports are in the order of the node's.
  body.inputs.clear();
  body.outputs.clear();
  for (Port *port : process.inputs) {
    if (!port->inner)
      break;
    port->inner->source = port;
    body.inputs.push_back(port->inner);
  }
  for (Port *port : process.outputs) {
    port->source = port->inner;
    body.outputs.push_back(port->inner);
  }
  return success();
}

FailureOr<Process *>
Reader::readNode(const XmlElement &element, Graph &graph,
                 const llvm::StringMap<Incidence> &incidence, unsigned depth) {
  StringRef id = element.getAttribute("id").value_or("");
  if (id.empty())
    return emitError(element.loc, "a node needs an 'id'");
  Process &process = model.addProcess(graph, Kind::Map, id, element.loc);
  if (failed(readKeys(element, graph, process.keys)))
    return failure();
  if (const SourceText *local = process.keys.lookup("local_id"))
    process.id = local->str().str();
  FailureOr<const ProcessType *> found = findType(process);
  if (failed(found))
    return failure();
  const ProcessType &type = **found;
  process.kind = type.kind;

  if (type.kind == Kind::Parameter && graph.parent)
    return process.emitError() << "a Parameter belongs to the outermost "
                                  "graph; pass it in through a port";
  bool isNested = type.kind == Kind::Composite || type.kind == Kind::Iterate;
  for (auto [index, nested] : llvm::enumerate(element.select("graph")))
    if ((!isNested || index > 0) && nested->selectFirst("node"))
      return emitError(nested->loc)
             << process.describe() << ": this graph would not run; only a "
             << "Composite or an iterateSY holds a graph, and only one";
  if (failed(isNested ? readBody(element, process, graph, depth)
                      : readPorts(element, process)))
    return failure();
  if (!isNested && !element.selectFirst("port")) {
    Incidence edges = incidence.lookup(id);
    if (failed(implyPorts(process, edges.in, /*isInput=*/true)) ||
        failed(implyPorts(process, edges.out, /*isInput=*/false)))
      return failure();
  }
  if (failed(type.checkPorts(process)))
    return failure();
  return &process;
}

FailureOr<Port *> Reader::readEnd(const Edge &edge, const Nodes &nodes,
                                  bool isInput) {
  StringRef end = getEndName(isInput);
  Location loc = edge.element->loc;
  StringRef direction = isInput ? "in" : "out";
  std::optional<StringRef> id = edge.element->getAttribute(end);
  if (!id)
    return emitError(loc) << "an edge needs a '" << end << "'";
  Process *process = nodes.lookup(*id);
  if (!process)
    return emitError(loc) << "the edge's " << end << " '" << *id
                          << "' is not a node of this graph";

  auto emitError = [&] {
    return mlir::emitError(loc) << process->describe() << ": ";
  };
  std::optional<StringRef> name = edge.getPort(isInput);
  const Key *key = edge.keys.find(getPortKey(isInput));
  if (key && !key->isDefault && key->text->trimmed() != name)
    return emitError() << "the edge has two values for '" << key->name
                       << "', as an attribute and as data; remove one";
  if (!name) {
    ArrayRef<Port *> ports =
        isInput ? ArrayRef(process->inputs) : ArrayRef(process->outputs);
    // A loop's `stop` and `feeds` outputs need not be among the node's ports.
    ports = ports.take_while([&](Port *port) {
      return portsByName.contains({process, port->name});
    });
    if (ports.size() == 1)
      return ports.front();
    return emitError() << "the edge needs a '" << end << "port', as the node "
                       << "has " << ports.size() << " " << direction
                       << " ports";
  }
  Port *port = portsByName.lookup({process, *name});
  if (!port)
    return emitError() << "there is no port '" << *name << "'";
  if (port->isInput != isInput)
    return emitError() << "the edge's " << end << " '" << *name
                       << "' is not an " << direction << " port";
  return port;
}

/// Hands the keys of an edge to its ports.
static LogicalResult applyKeys(const Edge &edge, Port &from, Port &to) {
  for (const Key &key : edge.keys.entries) {
    if (key.name == "sourceport" || key.name == "targetport")
      continue;
    if (key.name == "produces") {
      from.keys.add(key);
      continue;
    }
    // These describe the signal, and the others how it is read.
    bool isOfSource = key.name == "type" || key.name == "shape" ||
                      (key.name == "array_size" && from.isImplied &&
                       from.process->kind == Kind::InPort);
    bool isTaken = isOfSource && from.keys.add(key);
    if (to.keys.add(key) || isTaken)
      continue;
    InFlightDiagnostic error = emitError(key.text->getLoc())
                               << to.describe()
                               << ": the edge and the port give the key '"
                               << key.name << "' different values; remove one";
    error.attachNote(to.keys.lookup(key.name)->getLoc())
        << "the port's value is here";
    return error;
  }
  return success();
}

LogicalResult Reader::readEdges(ArrayRef<Edge> edges, const Graph &graph,
                                const Nodes &nodes) {
  DenseSet<const Port *> connected;
  for (const Edge &edge : edges) {
    FailureOr<Port *> from = readEnd(edge, nodes, /*isInput=*/false);
    FailureOr<Port *> to =
        succeeded(from) ? readEnd(edge, nodes, /*isInput=*/true) : from;
    if (failed(to))
      return failure();
    if ((*to)->source)
      return emitError(edge.element->loc)
             << (*to)->describe() << ": an in port takes one edge, and "
             << (*to)->source->describe() << " leads here already";
    (*to)->source = *from;
    if (failed(applyKeys(edge, **from, **to)))
      return failure();
    connected.insert_range(std::array{*from, *to});
  }

  bool allConnected = true;
  for (const Process *process : graph.processes)
    for (const Port *port : process->getPorts())
      if (!connected.contains(port) && process->kind != Kind::Index &&
          portsByName.contains({process, port->name})) {
        port->emitError() << "the port is not connected";
        allConnected = false;
      }
  return success(allConnected);
}

static LogicalResult addNode(llvm::StringMap<Process *> &nodes, StringRef id,
                             Process &process) {
  auto [first, isNew] = nodes.try_emplace(id, &process);
  if (isNew)
    return success();
  InFlightDiagnostic error = process.emitError() << "two nodes have this id";
  error.attachNote(first->second->loc) << "the first is here";
  return error;
}

LogicalResult Reader::readGraph(const XmlElement &element, Graph &graph,
                                unsigned depth) {
  graph.loc = element.loc;
  if (const XmlElement *hyperedge = element.selectFirst("hyperedge"))
    return emitError(hyperedge->loc, "write a hyperedge as several edges");
  bool byDefault = isDirected(element, "edgedefault", /*inherited=*/true) &&
                   isDirected(element, "directed", /*inherited=*/true);
  std::vector<Edge> edges;
  for (const XmlElement *edge : element.select("edge")) {
    edges.push_back({edge, isDirected(*edge, "directed", byDefault), {}});
    if (failed(readKeys(*edge, graph, edges.back().keys)))
      return failure();
  }
  llvm::StringMap<Incidence> incidence;
  for (const Edge &edge : edges) {
    if (auto source = edge.element->getAttribute("source"))
      incidence[*source].out.push_back(&edge);
    if (auto target = edge.element->getAttribute("target"))
      incidence[*target].in.push_back(&edge);
  }

  // Edges know a node by its `id`, and all else by its `local_id` if it has
  // one.
  Nodes nodes, byLocalId;
  for (const XmlElement *node : element.select("node")) {
    FailureOr<Process *> process = readNode(*node, graph, incidence, depth);
    if (failed(process) ||
        failed(addNode(nodes, *node->getAttribute("id"), **process)) ||
        failed(addNode(byLocalId, (*process)->id, **process)))
      return failure();
  }
  if (failed(readEdges(edges, graph, nodes)))
    return failure();
  for (Process *process : graph.processes)
    if (failed(checkKeys(*process, graph, model.getSizes())))
      return failure();

  // f2cc's order of arguments.
  std::vector<Process *> byId = graph.processes;
  llvm::sort(byId, [](Process *a, Process *b) { return a->id < b->id; });
  for (const Process *process : byId) {
    if (process->kind == Kind::InPort)
      llvm::append_range(graph.inputs, process->outputs);
    if (process->kind == Kind::OutPort)
      llvm::append_range(graph.outputs, process->inputs);
  }
  return success();
}

LogicalResult Reader::read() {
  const XmlElement *graph =
      findGraph(model.documents.front().front()).value_or(nullptr);
  Scope &scope = model.scopes.emplace_back();
  if (!graph || failed(declarations.read(*graph, scope.keys)))
    return failure();
  if (const SourceText *sizes = scope.keys.lookup("sizes"))
    if (failed(scope.sizes.declare(*sizes)))
      return failure();
  Graph &outermost = model.graphs.emplace_back();
  outermost.scope = &scope;
  outermost.isEntered = true;
  readDefaultOptions(model);
  if (failed(readGraph(*graph, outermost, /*depth=*/0)))
    return failure();

  // A function without outputs is there for its side effects.
  if (llvm::none_of(model.graphs.front().processes, [](Process *process) {
        return process->outputs.empty() && !process->inputs.empty();
      }))
    return emitError(graph->loc, "the model has no output; add an OutPort");
  return success();
}

LogicalResult graphml::readModel(StringRef contents, Model &model) {
  if (failed(parseXml(contents, model.file, model.documents.emplace_back())))
    return failure();
  return Reader(model).read();
}
