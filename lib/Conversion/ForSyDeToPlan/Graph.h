//===- Graph.h - The network as the planner sees it -------------*- C++ -*-===//
//
// Planning has three steps. `buildGraph` turns processes into nodes, settling
// how time runs and how folds are tiled. `formKernels` decides which signals
// are stored; a kernel computes all others where it reads them. `emitPlan`
// writes the result in the plan dialect.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_GRAPH_H
#define FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_GRAPH_H

#include "Index.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include <deque>
#include <numeric>

namespace forsyde::planner {

class ItemBuilder;
class Node;
struct Scope;

/// The most that one read may hold in an item's private memory.
constexpr int64_t kMaxPieceBytes = 1024;
/// With fewer threads than this, a GPU is slower than one CPU core.
constexpr int64_t kMinDeviceLanes = 64;

/// Where something runs.
struct Placement {
  /// Why it stays on the CPU; empty if it goes to a GPU.
  llvm::StringRef whyHost;
  /// Reasons that only follow from another node's.
  static constexpr llvm::StringLiteral kFollowsData =
      "it only moves what the CPU computed";
  static constexpr llvm::StringLiteral kFollowsLoop =
      "it takes turns with a process that runs there";

  bool isDevice() const { return whyHost.empty(); }
  /// The first reason stands.
  void keepOnHost(llvm::StringRef why) {
    if (isDevice())
      whyHost = why;
  }
};

/// A future `plan.buffer`.
struct Buffer {
  std::string name;
  plan::BufferKind kind;
  SignalType type;
  mlir::Location loc;
  PortAttr port = {};
  mlir::DenseElementsAttr initial = {};
  /// Of a `next` buffer: its state.
  Buffer *state = nullptr;
  /// Whether a loop reuses it, so that what was put there does not last.
  bool overwritten = false;

  bool isPerTick() const { return kind <= plan::BufferKind::Scratch; }
};

/// Where a signal is stored: from `offset` on in each token of `buffer`.
struct Home {
  Buffer *buffer = nullptr;
  int64_t offset = 0;

  explicit operator bool() const { return buffer; }
};

struct Signal {
  SignalType type;
  /// None for what the caller or the runtime provides.
  Node *producer = nullptr;
  Home home = {};
  /// Later ticks read it from inside its own cycle, so it needs a home.
  bool fedBack = false;
  /// It stays inside a FeedbackNode, and never gets a home.
  bool internal = false;

  int64_t getSize() const { return type.getSize(); }
  SignalType getTypeOfSize(int64_t size) const {
    return SignalType::get(size, type.getElementType());
  }
  int64_t getBytes(int64_t count) const {
    return count * getElementBytes(type.getElementType());
  }
  /// The elements that a lane takes when it copies the signal: the producer's
  /// own piece where the two could then fuse.
  int64_t getGrain() const;
  /// The place for something that only moves the signal.
  Placement getPlacement() const;
};

/// A kernel or a scope, in the order of the host program.
struct Step {
  Scope *parent = nullptr;
  /// Counts down to 0 at the parent's end. Steps of a level are independent.
  int64_t level = 0;

  /// The level of the step of `scope` that is or holds this one.
  std::optional<int64_t> getLevelIn(const Scope *scope) const;
};

/// The program, or a loop in it.
struct Scope : Step {
  enum class Kind : uint8_t { Program, EachTick, Repeat };
  Kind kind = Kind::Program;
  /// A byte that is zero at the ticks whose loop has stopped.
  Signal *guard = nullptr;

  // Of a Repeat only.
  int64_t count = 1;
  Buffer *counter = nullptr;
  Buffer *active = nullptr;
  llvm::SmallVector<std::pair<Buffer *, Buffer *>> swaps;
};

/// The GPU threads that work on one lane, which is a tile if they are several.
struct Team {
  int64_t size = 1;
  /// Whether a lane waits for earlier ones.
  bool ordered = false;
  /// The iterations of a loop that it runs on its tile.
  int64_t rounds = 1;
};

struct Kernel : Step, Placement {
  int64_t lanes = 1;
  plan::Schedule schedule = plan::Schedule::Parallel;
  Signal *guard = nullptr;
  /// The nodes whose results it stores.
  llvm::SmallVector<Node *> roots;
  /// The FeedbackNodes that it computes for its roots, downstream first.
  llvm::SmallVector<Node *> feedback;
  Team team;

  /// Whether it writes a buffer that it uses.
  bool writes(const Buffer &buffer) const;
};

/// Rough counts of operations.
struct Cost {
  /// Executed, for one lane.
  double work = 0;
  /// In the program text.
  double code = 0;

  Cost &operator+=(const Cost &other) {
    work += other.work;
    code += other.code;
    return *this;
  }
};

/// One lane of a node, `back` ticks before the item's own.
struct Site {
  Index back, lane;
};

/// `count` consecutive elements of a token, `back` ticks before the item's.
struct Span {
  Index back, offset;
  int64_t count;

  /// The size of the largest equal parts that each lie within one piece.
  int64_t getPartSize(int64_t pieceSize) const {
    return std::gcd(std::gcd(count, pieceSize), offset.getDivisor());
  }
};

using Refs = llvm::SmallVector<mlir::Value, 2>;

/// Something that a kernel can compute, lane by lane.
class Node : public Placement {
public:
  enum class Kind : uint8_t {
    Compute,
    Feedback,
    Line,
    Loop,
    // Wires, which only say where elements are.
    Wire,
    Tap,
    Copy,
    Concat
  };

  /// What a node takes over from its process.
  struct Origin {
    std::string name;
    mlir::Location loc;
    Scope *scope;
    /// Those of Overrides.h, if there are any.
    mlir::DictionaryAttr overrides = {};

    bool isPlacedOn(llvm::StringRef target) const {
      auto placement =
          overrides ? overrides.getAs<mlir::StringAttr>(kPlacementAttrName)
                    : nullptr;
      return placement && placement == target;
    }
  };

  Node(Kind kind, Origin origin) : kind(kind), origin(std::move(origin)) {}
  Node(const Node &) = delete;
  Node &operator=(const Node &) = delete;
  virtual ~Node() = default;

  /// Builds one lane, and returns its piece of each output.
  virtual Refs evaluate(ItemBuilder &item, const Site &site) = 0;
  /// Builds a span of an output that is not stored. By default this evaluates
  /// the lanes that the span touches.
  virtual mlir::Value read(ItemBuilder &item, Signal &output, const Span &span);

  Signal &getOutput() const { return *outputs.front(); }
  int64_t getPieceSize(const Signal &output) const {
    return output.getSize() / lanes;
  }

  const Kind kind;
  Origin origin;
  llvm::SmallVector<Signal *, 1> outputs;
  int64_t lanes = 1;
  /// A node with a team is not fusible, and is its kernel's only root.
  Team team;
  Cost cost;
  Purity purity = Purity::Portable;
  /// Why its result is stored although other nodes read it.
  llvm::StringRef whyStored;
  /// Whether its readers may compute it.
  bool fusible = true;
  /// It shares its kernel with no other process.
  bool split = false;
  /// It runs even if no kernel reads its outputs.
  bool pinned = false;
  /// Whether it skips the ticks that its scope's guard rules out.
  bool guarded = true;
};

/// Owns all of the above.
struct Graph {
  Graph() : program(scopes.emplace_back()) {}

  Buffer &addBuffer(const Node::Origin &origin, plan::BufferKind kind,
                    SignalType type, mlir::DenseElementsAttr initial = {}) {
    return buffers.emplace_back(
        Buffer{origin.name, kind, type, origin.loc, {}, initial});
  }
  /// Adds a `state` buffer, and returns its `next` buffer.
  Buffer &addState(const Node::Origin &origin, SignalType type,
                   mlir::DenseElementsAttr initial) {
    Buffer &state = addBuffer(origin, plan::BufferKind::State, type, initial);
    Buffer &next = addBuffer(origin, plan::BufferKind::Next, type);
    state.name += "_state";
    next.name += "_next";
    next.state = &state;
    return next;
  }
  /// Adds a signal, as the next output of `producer` if there is one.
  Signal &addSignal(SignalType type, Node *producer, Home home = {}) {
    Signal &signal = signals.emplace_back(Signal{type, producer, home});
    if (producer)
      producer->outputs.push_back(&signal);
    return signal;
  }
  Signal &addSignal(Buffer &buffer, Node *producer = nullptr) {
    return addSignal(buffer.type, producer, {&buffer});
  }

  /// Makes a node that has no place in `order`.
  template <typename T, typename... Arguments>
  T &create(Arguments &&...arguments) {
    auto node =
        std::make_unique<T>(*this, std::forward<Arguments>(arguments)...);
    return static_cast<T &>(*nodes.emplace_back(std::move(node)));
  }
  template <typename T, typename... Arguments>
  T &append(Arguments &&...arguments) {
    T &node = create<T>(std::forward<Arguments>(arguments)...);
    order.push_back(&node);
    return node;
  }

  std::deque<Buffer> buffers;
  std::deque<Signal> signals;
  std::deque<Scope> scopes;
  std::deque<Kernel> kernels;
  std::vector<std::unique_ptr<Node>> nodes;
  /// Producers before their readers, except across a delay in a cycle. The
  /// nodes of a scope stand together.
  std::vector<Node *> order;
  Scope &program;
};

void buildGraph(NetworkOp network, Graph &graph);
void formKernels(Graph &graph);
/// Puts the plan in the network's place. Fails if an override cannot hold.
mlir::LogicalResult emitPlan(Graph &graph, NetworkOp network);

} // namespace forsyde::planner

#endif // FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_GRAPH_H
