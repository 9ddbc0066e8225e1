//===- Reader.cpp - From a hierarchy of XML files to one network ----------===//

#include "Constructors.h"
#include "Schedule.h"
#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::systemc;

std::string Port::describe() const {
  return (process ? process->describe() + ", port '" : "port '") + name + "'";
}

std::string Port::getPath() const {
  return process ? process->name + "." + name : name;
}

InFlightDiagnostic Port::emitError() const {
  return mlir::emitError(loc) << describe() << ": ";
}

InFlightDiagnostic Process::emitError() const {
  return mlir::emitError(loc) << describe() << ": ";
}

const Argument *Process::getArgument(StringRef key) const {
  for (const Argument &argument : arguments)
    if (argument.name == key)
      return &argument;
  return nullptr;
}

namespace {

/// One file.
struct Component {
  XmlDocument document;
  /// With those of all the levels below. None until they have been read.
  std::optional<int64_t> numProcesses;
  int64_t depth = 0;
};

/// The ports of leaves that the ports of a leaf or composite stand for.
struct Interface {
  llvm::StringMap<Port *> &getSide(bool isInput) {
    return isInput ? inputs : outputs;
  }

  LocationAttr loc;
  llvm::StringMap<Port *> inputs, outputs;
};

/// The processes of one instance of a network.
using Scope = llvm::StringMap<Interface>;

class Reader {
public:
  Reader(StringAttr file, Network &network) : file(file), network(network) {}
  LogicalResult read(StringRef contents, std::optional<bool> hasSwappedRates);

private:
  /// Parses a file, and all those below it.
  LogicalResult load(StringRef contents, StringRef path, Component &component,
                     int64_t level);
  FailureOr<const Component *> loadComponent(const XmlElement &composite,
                                             int64_t level);

  LogicalResult instantiate(const XmlElement &root, const std::string &prefix,
                            Interface &interface);
  LogicalResult addLeaf(const XmlElement &leaf, const std::string &name,
                        Interface &interface);
  LogicalResult addComposite(const XmlElement &composite,
                             const std::string &name, Interface &interface);
  LogicalResult addSignal(const XmlElement &signal, Scope &scope);
  LogicalResult addOuterPorts(const XmlElement &root, Interface &interface);
  LogicalResult connect(const Port &source, Port &target, Location loc);
  LogicalResult settleRates(std::optional<bool> isSwapped);

  StringAttr file;
  Network &network;
  llvm::StringMap<Component> components;
  DenseMap<const Port *, Location> connections;
  /// What the leaves that cannot be misread say about their exporter.
  bool sawSwappedRates = false, sawPlainRates = false;
  SmallVector<Process *> doubtful;
};

} // namespace

static bool isProcess(const XmlElement &element) {
  return element.name == "leaf_process" || element.name == "composite_process";
}

//===----------------------------------------------------------------------===//
// Files
//===----------------------------------------------------------------------===//

FailureOr<const Component *> Reader::loadComponent(const XmlElement &composite,
                                                   int64_t level) {
  FailureOr<StringRef> name = requireAttribute(composite, "component_name");
  if (failed(name))
    return failure();
  auto complain = [&] {
    return emitError(composite.loc) << "component '" << *name << "' ";
  };
  if (name->contains('/'))
    return complain() << "must be a name, not a path";
  auto [entry, isNew] = components.try_emplace(*name);
  Component &component = entry->second;
  if (!isNew && !component.numProcesses)
    return complain() << "contains itself; the exporter writes instances whose "
                         "names differ only in their last digits to one file";
  if (level + component.depth >= kMaxInstanceDepth)
    return complain() << "is nested more than " << kMaxInstanceDepth << " deep";
  if (!isNew)
    return &component;

  SmallString<128> path = llvm::sys::path::parent_path(file.getValue());
  llvm::sys::path::append(path, *name + ".xml");
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return complain() << "needs the file '" << path.str().str()
                      << "': " << buffer.getError().message();
  if (failed(load((*buffer)->getBuffer(), path, component, level + 1)))
    return failure();
  return &component;
}

LogicalResult Reader::load(StringRef contents, StringRef path,
                           Component &component, int64_t level) {
  network.files.push_back(path.str());
  if (failed(parseXml(protectValues(contents),
                      StringAttr::get(file.getContext(), path),
                      component.document)))
    return failure();
  const XmlElement &root = component.document.front();
  if (root.name != "process_network")
    return emitError(root.loc)
           << (root.name == "forsyde_types"
                   ? "this file only lists types; give that of a network"
                   : "the root element must be 'process_network', not '" +
                         root.name + "'");

  int64_t numProcesses = 0;
  for (const XmlElement *child : root.children) {
    if (!isProcess(*child) && child->name != "port" && child->name != "signal")
      return emitError(child->loc)
             << "a network holds 'port', 'signal', 'leaf_process' and "
                "'composite_process', not '"
             << child->name << "'";
    numProcesses += isProcess(*child);
    if (child->name == "composite_process") {
      FailureOr<const Component *> inner = loadComponent(*child, level);
      if (failed(inner))
        return failure();
      numProcesses += *(*inner)->numProcesses;
      component.depth = std::max(component.depth, (*inner)->depth + 1);
    }
    if (numProcesses > kMaxFlatProcesses)
      return emitError(child->loc)
             << "the model has more than " << kMaxFlatProcesses << " processes";
  }
  component.numProcesses = numProcesses;
  return success();
}

//===----------------------------------------------------------------------===//
// Instances
//===----------------------------------------------------------------------===//

static LogicalResult addPort(Interface &interface, const Port &named,
                             Port &leafPort) {
  if (interface.getSide(named.isInput).insert({named.name, &leafPort}).second)
    return success();
  return named.emitError() << "another port has the same name";
}

/// The port that two attributes of `element` name.
static FailureOr<Port *> findPort(Scope &scope, const XmlElement &element,
                                  StringRef processKey, StringRef portKey,
                                  bool isInput) {
  FailureOr<StringRef> process, name;
  if (failed(process = requireAttribute(element, processKey)) ||
      failed(name = requireAttribute(element, portKey)))
    return failure();
  auto found = scope.find(*process);
  if (found == scope.end())
    return emitError(element.loc) << "'" << processKey << "' is '" << *process
                                  << "', but the network has no such process";
  if (Port *port = found->second.getSide(isInput).lookup(*name))
    return port;
  InFlightDiagnostic error = emitError(element.loc);
  error << "process '" << *process << "' has no " << (isInput ? "in" : "out")
        << " port '" << *name << "'";
  error.attachNote(found->second.loc) << "the process is here";
  return error;
}

static LogicalResult checkTypes(const Port &one, const Port &other,
                                Location loc) {
  // f2cc's types are free text, and their sizes are what counts.
  bool hasSizes = one.bytes && other.bytes;
  if (hasSizes ? one.bytes == other.bytes : one.type == other.type)
    return success();
  auto describe = [&](const Port &port) {
    return port.describe() + " carries " +
           (hasSizes ? std::to_string(*port.bytes) + " bytes"
                     : "'" + port.type + "'");
  };
  InFlightDiagnostic error = emitError(loc);
  error << describe(one) << ", but " << describe(other);
  if (cast<FileLineColLoc>(one.loc).getFilename() !=
      cast<FileLineColLoc>(other.loc).getFilename())
    error.attachNote(other.loc)
        << "the exporter writes instances whose names differ only in their "
           "last digits to one file";
  return error;
}

LogicalResult Reader::connect(const Port &source, Port &target, Location loc) {
  auto [first, isNew] = connections.try_emplace(&target, loc);
  if (!isNew) {
    InFlightDiagnostic error = emitError(loc);
    error << target.describe() << " has a second writer";
    error.attachNote(first->second) << "the first is here";
    return error;
  }
  target.source = &source;
  return checkTypes(source, target, loc);
}

LogicalResult Reader::addSignal(const XmlElement &signal, Scope &scope) {
  FailureOr<Port *> source, target;
  if (failed(source = findPort(scope, signal, "source", "source_port",
                               /*isInput=*/false)) ||
      failed(target = findPort(scope, signal, "target", "target_port",
                               /*isInput=*/true)))
    return failure();
  return connect(**source, **target, signal.loc);
}

LogicalResult Reader::addLeaf(const XmlElement &leaf, const std::string &name,
                              Interface &interface) {
  Process &process = network.processes.emplace_back();
  process.name = name;
  process.loc = leaf.loc;
  process.index = network.processes.size() - 1;
  FailureOr<LeafFacts> facts = readLeaf(leaf, process);
  if (failed(facts))
    return failure();

  if (process.index == 0) {
    network.moc = facts->moc;
    network.isF2cc = facts->isF2cc;
    network.isBefore2022 = facts->isBefore2022;
  }
  std::string first = network.processes.front().describe();
  if (facts->moc != network.moc)
    return process.emitError()
           << "SY and SDF cannot be mixed, and " << first << " is "
           << (network.moc == MoC::SY ? "SY" : "SDF");
  if (facts->isF2cc != network.isF2cc)
    return process.emitError()
           << "either every constructor has a 'cost', as for f2cc, or none "
              "has, and "
           << first << (network.isF2cc ? " has one" : " has none");
  sawSwappedRates |= facts->hasSwappedRates == true;
  sawPlainRates |= facts->hasSwappedRates == false;
  if (facts->hasDoubtfulRates)
    doubtful.push_back(&process);

  // f2cc's fanout has a port for each reader.
  bool isFanout = process.kind == Kind::Fanout;
  for (Port &port : llvm::concat<Port>(process.inputs, process.outputs))
    if (failed(addPort(interface, port,
                       isFanout && !port.isInput ? process.outputs[0] : port)))
      return failure();
  if (isFanout)
    process.outputs.resize(1);
  return success();
}

LogicalResult Reader::addComposite(const XmlElement &composite,
                                   const std::string &name,
                                   Interface &interface) {
  StringRef component = composite.getAttribute("component_name")->trim();
  const XmlElement &root = components.at(component).document.front();
  size_t begin = network.processes.size();
  if (failed(instantiate(root, name + ".", interface)))
    return failure();
  network.instances.push_back(
      {name, component.str(), composite.loc, begin, network.processes.size()});
  // f2cc does not look at these.
  if (network.isF2cc)
    return success();
  for (const XmlElement *element : composite.select("port")) {
    Port port;
    if (failed(readPort(*element, port)))
      return failure();
    const Port *inner = interface.getSide(port.isInput).lookup(port.name);
    if (!inner) {
      InFlightDiagnostic error = emitError(port.loc);
      error << "process '" << name << "': component '" << component
            << "' has no " << (port.isInput ? "in" : "out") << " port '"
            << port.name << "'";
      error.attachNote(root.loc) << "the component is here";
      return error;
    }
    if (failed(checkTypes(port, *inner, port.loc)))
      return failure();
  }
  return success();
}

LogicalResult Reader::instantiate(const XmlElement &root,
                                  const std::string &prefix,
                                  Interface &interface) {
  Scope scope;
  for (const XmlElement *child : root.children) {
    if (!isProcess(*child))
      continue;
    FailureOr<StringRef> name = requireAttribute(*child, "name");
    if (failed(name))
      return failure();
    auto [entry, isNew] = scope.try_emplace(*name);
    Interface &inner = entry->second;
    if (!isNew) {
      InFlightDiagnostic error = emitError(child->loc);
      error << "a second process is named '" << *name << "'";
      error.attachNote(inner.loc) << "the first is here";
      return error;
    }
    inner.loc = child->loc;
    if (failed(child->name == "leaf_process"
                   ? addLeaf(*child, prefix + name->str(), inner)
                   : addComposite(*child, prefix + name->str(), inner)))
      return failure();
  }
  for (const XmlElement *signal : root.select("signal"))
    if (failed(addSignal(*signal, scope)))
      return failure();
  for (const XmlElement *element : root.select("port")) {
    Port port;
    FailureOr<Port *> bound;
    if (failed(readPort(*element, port)) ||
        failed(bound = findPort(scope, *element, "bound_process", "bound_port",
                                port.isInput)) ||
        failed(checkTypes(port, **bound, port.loc)) ||
        failed(addPort(interface, port, **bound)))
      return failure();
  }
  return success();
}

LogicalResult Reader::addOuterPorts(const XmlElement &root,
                                    Interface &interface) {
  for (const XmlElement *element : root.select("port")) {
    Port port;
    if (failed(readPort(*element, port)))
      return failure();
    std::vector<Port> &side = port.isInput ? network.inputs : network.outputs;
    port.index = side.size();
    if (!port.isInput)
      port.source = interface.outputs.at(port.name);
    side.push_back(port);
  }
  for (const Port &port : network.inputs)
    if (failed(connect(port, *interface.inputs.at(port.name), port.loc)))
      return failure();
  return success();
}

//===----------------------------------------------------------------------===//
// The whole
//===----------------------------------------------------------------------===//

/// From July 2022 on, ForSyDe-SystemC exports the two lists of rates of a
/// `combMN` under each other's names. Its successor does not.
LogicalResult Reader::settleRates(std::optional<bool> isSwapped) {
  auto swapRates = [&] {
    for (Process *process : doubtful)
      for (auto [in, out] : llvm::zip_equal(process->inputs, process->outputs))
        std::swap(in.rate, out.rate);
  };
  if (!isSwapped && sawSwappedRates != sawPlainRates)
    isSwapped = sawSwappedRates;
  if (doubtful.empty() || isSwapped) {
    if (isSwapped == true)
      swapRates();
    return success();
  }

  bool fitsAsWritten = isConsistent(network);
  swapRates();
  bool fitsSwapped = isConsistent(network);
  const Process &first = *doubtful.front();
  if (fitsAsWritten && fitsSwapped)
    return first.emitError()
           << "ForSyDe-SystemC of 2022 and 2023 exports 'itoks' and 'otoks' "
              "swapped, and the rates balance either way; if this process "
              "reads "
           << first.getArgument("itoks")->value << ", give --set "
           << kRatesSetting << "=written, and otherwise --set " << kRatesSetting
           << "=swapped";
  if (!fitsSwapped)
    swapRates();
  if (fitsAsWritten || fitsSwapped)
    emitWarning(first.loc) << first.describe()
                           << ": taking 'itoks' and 'otoks' as "
                           << (fitsSwapped ? "swapped" : "written")
                           << ", since the rates balance only that way";
  return success();
}

LogicalResult Reader::read(StringRef contents,
                           std::optional<bool> hasSwappedRates) {
  Component top;
  if (failed(load(contents, file.getValue(), top, /*level=*/0)))
    return failure();
  const XmlElement &root = top.document.front();
  network.name = root.getAttribute("name").value_or("").trim();
  network.loc = root.loc;
  Interface interface;
  if (failed(instantiate(root, "", interface)) ||
      failed(addOuterPorts(root, interface)))
    return failure();
  if (network.processes.empty())
    return emitError(root.loc, "the network has no processes");
  for (const Process &process : network.processes)
    for (const Port &input : process.inputs)
      if (!input.source)
        return input.emitError() << "no signal writes it";
  if (failed(settleRates(hasSwappedRates)))
    return failure();
  return computeSchedule(network);
}

LogicalResult systemc::readNetwork(StringRef contents, StringAttr file,
                                   Network &network,
                                   std::optional<bool> hasSwappedRates) {
  return Reader(file, network).read(contents, hasSwappedRates);
}
