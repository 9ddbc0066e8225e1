//===- Model.h - A GraphML model on its way to IR ---------------*- C++ -*-===//
//
// The importer fills one Model in four steps:
//
//   readModel     nodes, ports and edges, from the XML
//   elaborate     the values of keys; state machines become maps and delays
//   inferSignals  functions, and the type, size and shape of every port
//   buildNetwork  ops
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
  Border border = Border::Clamp;
  /// Of Window and History: the number of pieces that a lane reads.
  int64_t pieces = 1;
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

  Graph *body = nullptr;
  /// Of a loop: the out port that ends it, and the inner port that counts.
  Port *stop = nullptr;
  Port *iteration = nullptr;

  /// Of a delay too, if its initial value describes one lane.
  Shape lanes;
  int64_t count = 0;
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

  const c::Function *function = nullptr;
  mlir::DenseElementsAttr initialValue;
};

struct Graph {
  mlir::LocationAttr loc;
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
  /// Those of every graph, each in its order.
  std::vector<Process *> getProcesses() const;

  mlir::StringAttr file;
  /// As in ImportOptions.
  std::set<std::string> *filesRead = nullptr;
  XmlDocument document;
  Keys keys;
  Sizes sizes;
  /// The first is the outermost, and each comes after the one that holds it.
  std::deque<Graph> graphs;
  std::deque<Process> processes;
  std::deque<Port> ports;
};

mlir::LogicalResult readModel(llvm::StringRef contents, Model &model);
/// Needs every named size to have its value.
mlir::LogicalResult elaborate(Model &model);
mlir::LogicalResult inferSignals(Model &model, c::Frontend &frontend);
/// Adds the networks to the `module` of the functions.
mlir::LogicalResult buildNetwork(const Model &model, llvm::StringRef name,
                                 mlir::ModuleOp module);

} // namespace forsyde::graphml

#endif // FORSYDE_LIB_IMPORT_GRAPHML_MODEL_H
