//===- Model.h - A GraphML model on its way to IR ---------------*- C++ -*-===//
//
// The importer fills one Model in four steps:
//
//   readModel     nodes, ports and edges, from the XML
//   elaborate     the values of keys; state machines become maps and delays
//   inferSignals  functions, and the type, size and shape of every port
//   buildNetwork  ops
//
// A block that asks for the types or shapes of its inputs waits until
// inferSignals has found those, and is elaborated then.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_GRAPHML_MODEL_H
#define FORSYDE_LIB_IMPORT_GRAPHML_MODEL_H

#include "Sizes.h"
#include "forsyde/Import/C/Frontend.h"
#include "forsyde/Import/Xml.h"
#include "mlir/IR/Diagnostics.h"
#include <deque>

namespace forsyde::graphml {

struct Graph;
struct Process;

struct Key {
  llvm::StringRef name;
  const SourceText *text;
  /// Whether it has the value of its declaration's `default`, which is meant
  /// only for the elements that have a use for the key.
  bool isDefault;
};

/// The `data` of a graph, node, port or edge that is not empty.
struct Keys {
  const Key *find(llvm::StringRef name) const {
    for (const Key &key : entries)
      if (key.name == name)
        return &key;
    return nullptr;
  }
  const SourceText *lookup(llvm::StringRef name) const {
    const Key *key = find(name);
    return key ? key->text : nullptr;
  }
  /// Gives `key` the place of a default. Returns false if its name already has
  /// another value that is no default either.
  bool add(const Key &key);

  llvm::SmallVector<Key, 2> entries;
};

/// What one lane reads of an in port's token.
struct Access {
  enum Kind : uint8_t { Lane, Axes, Whole, Window, History };

  Kind kind = Lane;
  /// Of Axes: a lane axis or -1 for each axis of the token.
  Shape axes;
  /// Of Window: the offsets on each lane axis.
  Shape first, last;
  /// Of Window: empty unless the lanes lie apart in the token's own shape.
  Shape stride;
  Border border = Border::Clamp;
  /// What lies beyond a border that is a value.
  const SourceText *fillText = nullptr;
  mlir::DenseElementsAttr fill;
  /// Of Window and History: the number of pieces that a lane reads. An actor's
  /// tokens of one firing, on any port, count as a history.
  int64_t pieces = 1;
  /// Whether no key has chosen it, so that one value may serve all lanes.
  bool isDefault = true;
};

struct Port {
  /// As in "process 'blur', port 'in'".
  std::string describe() const;
  mlir::InFlightDiagnostic emitError() const;
  /// What callers, or the node that holds the graph, call a port of an InPort
  /// or OutPort.
  std::string getOuterName() const;
  SignalType getType() const { return SignalType::get(size, element->type); }

  std::string name;
  mlir::LocationAttr loc;
  Process *process = nullptr;
  /// The position among all the ports of the model.
  unsigned index = 0;
  bool isInput = false;
  /// Whether edges name it, and no `port` element declares it.
  bool isImplied = false;
  /// Whether it carries the state of a state machine.
  bool isState = false;
  Keys keys;

  /// The port whose tokens this one carries unchanged, if any: the far end of
  /// an edge, the other side of a nested graph, or a delay's input.
  Port *source = nullptr;
  /// Of a node with a nested graph: the port of the InPort or OutPort there.
  Port *inner = nullptr;
  /// Of a loop's out port: the in port whose next value it gives.
  Port *feeds = nullptr;

  std::optional<int64_t> arraySize;
  Access access;
  /// Of an actor: the tokens that a firing takes or gives.
  int64_t rate = 1;
  /// At first only if the file gives it; in the end always.
  std::optional<Shape> shape;
  /// Whether the shape comes from a `shape` key, here or upstream.
  bool isShapeStated = false;
  const c::Element *element = nullptr;
  int64_t size = 0;
  /// The number of elements that one call of the function reads or writes.
  int64_t callSize = 0;
};

enum class Kind : uint8_t {
  InPort,
  OutPort,
  Map,
  ParallelMap,
  Actor,
  Slice,
  Repeat,
  Zip,
  Unzip,
  Copy,
  Delay,
  Constant,
  Parameter,
  Index,
  Tick,
  Reduce,
  Prefix,
  Scatter,
  Composite,
  Iterate,
  // None of these is left after elaboration.
  DelayN,
  DelaySDF,
  Scanl,
  Scanld,
  Moore,
  Mealy,
  Source,
};

inline bool isMachine(Kind kind) {
  return llvm::is_contained(
      {Kind::Scanl, Kind::Scanld, Kind::Moore, Kind::Mealy, Kind::Source},
      kind);
}

inline bool isFold(Kind kind) {
  return llvm::is_contained({Kind::Reduce, Kind::Prefix, Kind::Scatter}, kind);
}

struct Process {
  /// As in "process 'blur'".
  std::string describe() const { return "process '" + id + "'"; }
  mlir::InFlightDiagnostic emitError() const;
  auto getPorts() const { return llvm::concat<Port *const>(inputs, outputs); }
  int64_t getNumLanes() const { return getNumElements(lanes); }

  std::string id;
  mlir::LocationAttr loc;
  Kind kind = Kind::Map;
  Keys keys;
  llvm::SmallVector<Port *, 2> inputs;
  llvm::SmallVector<Port *, 1> outputs;

  /// The graph that it is in, and the one that it holds.
  Graph *graph = nullptr, *body = nullptr;
  /// Of a loop: the out port that ends it, and the inner port that counts.
  Port *stop = nullptr;
  Port *iteration = nullptr;
  /// Of a loop: the in port that gives its count, if no key does.
  Port *limit = nullptr;

  /// Of a delay too, if its initial value describes one lane.
  Shape lanes;
  int64_t count = 1;
  llvm::SmallVector<Subscript> subscripts;
  Shape repeats;
  /// Of a fold along rows. A negative one counts from the last.
  int64_t axis = -1;
  std::optional<int64_t> stateSize;
  bool isAssociative = false;
  /// Of a prefix: whether it runs over the ticks, and not along a row.
  bool isOverTicks = false;
  /// Those of Overrides.h, its own or else those of the node around it.
  mlir::DictionaryAttr overrides;
  const SourceText *functionText = nullptr;
  /// Null stands for zero.
  const SourceText *initialText = nullptr;
  /// The axes that the initial value may put in braces.
  Shape rowShape;
  /// The axes that a machine's list of initial values is meant to have.
  std::optional<Shape> initialShape;

  const c::Function *function = nullptr;
  mlir::DenseElementsAttr initialValue;
};

/// The values of a block's `types` or `options`, by name.
using Settings = llvm::MapVector<llvm::StringRef, const SourceText *>;

/// The sizes and the prelude of the model, or of a block that has its own.
struct Scope {
  const Scope *outer = nullptr;
  /// Those of the graph.
  Keys keys;
  bool isOfFile = false;
  Sizes sizes = {};
  c::Block block = {};
  Settings options = {};
  /// Each is C, or the name of an input.
  Settings types = {};
};

struct Graph {
  /// What the C front end has to know; null outside any block.
  const c::Block *getBlock() const {
    return scope->outer ? &scope->block : nullptr;
  }

  mlir::LocationAttr loc;
  Scope *scope = nullptr;
  /// Whether its sizes and types have their values.
  bool isEntered = false;
  bool isElaborated = false;
  /// The node that holds the graph, and the nearest loop around it.
  Process *parent = nullptr;
  Process *loop = nullptr;
  /// After elaboration, in topological order but for cycles.
  std::vector<Process *> processes;
  /// The ports of the InPorts and OutPorts, in the order of the network's.
  llvm::SmallVector<Port *> inputs;
  llvm::SmallVector<Port *> outputs;
};

struct Model {
  Process &addProcess(Graph &graph, Kind kind, const llvm::Twine &id,
                      mlir::LocationAttr loc);
  Port &addPort(Process &process, bool isInput, const llvm::Twine &name,
                mlir::LocationAttr loc);
  /// Those of every graph that is elaborated, each in its order.
  std::vector<Process *> getProcesses() const;
  Sizes &getSizes() { return scopes.front().sizes; }

  mlir::StringAttr file;
  /// As in ImportOptions.
  std::set<std::string> *filesRead = nullptr;
  /// The model's own comes first, and then one for each use of another file.
  std::deque<XmlDocument> documents;
  /// The paths of those other files.
  std::set<std::string> blockFiles;
  std::deque<Scope> scopes;
  /// The values of settings.
  std::deque<SourceText> texts;
  /// The first is the outermost, and each comes after the one that holds it.
  std::deque<Graph> graphs;
  std::deque<Process> processes;
  std::deque<Port> ports;
};

/// The path of the file that `name` means, if it is written at `loc`.
std::string findBeside(mlir::Location loc, llvm::StringRef name);

mlir::LogicalResult readModel(llvm::StringRef contents, Model &model);
/// Takes the graphs that do not wait for their inputs, and have not had their
/// turn. Needs every named size of the model to have its value.
mlir::LogicalResult elaborate(Model &model);
mlir::LogicalResult inferSignals(Model &model, c::Frontend &frontend);
/// Adds the networks to the `module` of the functions.
mlir::LogicalResult buildNetwork(const Model &model, llvm::StringRef name,
                                 mlir::ModuleOp module);

} // namespace forsyde::graphml

#endif // FORSYDE_LIB_IMPORT_GRAPHML_MODEL_H
