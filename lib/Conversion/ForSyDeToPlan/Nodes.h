//===- Nodes.h - What a kernel can compute ----------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_NODES_H
#define FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_NODES_H

#include "Graph.h"

namespace forsyde::planner {

/// The region of a process, with what a run of it needs.
struct Function {
  mlir::Region *region;
  Cost cost;
  Purity purity;
};

//===----------------------------------------------------------------------===//
// Wires
//===----------------------------------------------------------------------===//

/// Has one output, whose elements are found elsewhere. Storing it is a copy.
class WireNode : public Node {
public:
  Refs evaluate(ItemBuilder &item, const Site &site) override;
  static bool classof(const Node *node) { return node->kind >= Kind::Wire; }

protected:
  /// Takes its lanes and target from `like`, if given.
  WireNode(Kind kind, Graph &graph, Origin origin, SignalType type,
           const Signal *like, int64_t offset = 0);
};

/// Consecutive elements of another signal.
class SliceNode : public WireNode {
public:
  SliceNode(Graph &graph, Origin origin, Signal &source, int64_t offset,
            int64_t size, Kind kind = Kind::Wire);
  mlir::Value read(ItemBuilder &item, Signal &, const Span &span) override;

  Signal &source;
  const int64_t offset;
};

/// Puts a signal in a given place. It vanishes if the signal's producer can
/// write there itself.
class CopyNode : public SliceNode {
public:
  CopyNode(Graph &graph, Origin origin, Signal &source, Home target);
  static bool classof(const Node *node) { return node->kind == Kind::Copy; }
};

/// Signals back to back. Unless it is stored, it is read at constant offsets.
class ConcatNode : public WireNode {
public:
  ConcatNode(Graph &graph, Origin origin, SignalType type,
             llvm::ArrayRef<Signal *> parts);
  mlir::Value read(ItemBuilder &item, Signal &, const Span &span) override;
  static bool classof(const Node *node) { return node->kind == Kind::Concat; }

  /// Each part that is not empty, by its offset.
  std::map<int64_t, Signal *> parts;
};

/// A constant whose elements are all equal. It takes only as much memory as
/// is read at once.
class SplatNode : public WireNode {
public:
  SplatNode(Graph &graph, Origin origin, SignalType type,
            mlir::DenseElementsAttr value);
  mlir::Value read(ItemBuilder &item, Signal &, const Span &span) override;

private:
  Graph &graph;
  mlir::DenseElementsAttr value;
  llvm::DenseMap<int64_t, Buffer *> buffersBySize;
};

//===----------------------------------------------------------------------===//
// Time
//===----------------------------------------------------------------------===//

/// The past of a signal, for a chain of delays or a history.
///
/// Within a block, the past is the signal itself at an earlier tick, so ticks
/// stay independent. Before the block, it is a state of `depth` tokens, oldest
/// first. With a depth of 2 and a block of `a b c`:
///
///     state: y z    block: a b c    next: b c
///
/// Evaluating this node writes `next`; a block of just `a` makes it `z a`.
class LineNode : public Node {
public:
  LineNode(Graph &, Origin origin) : Node(Kind::Line, std::move(origin)) {}
  /// Makes the state, once the depth is final.
  void finish(Graph &graph);
  /// A span of the source as it was `age` ticks earlier.
  mlir::Value readPast(ItemBuilder &item, const Span &span, const Index &age);
  Refs evaluate(ItemBuilder &item, const Site &site) override;
  static bool classof(const Node *node) { return node->kind == Kind::Line; }

  Signal *source = nullptr;
  int64_t depth = 0;
  /// Of each delay, the youngest first. A history has none, and starts at 0.
  llvm::SmallVector<mlir::DenseElementsAttr> initials;
  /// The last kernel that was seen to read the state.
  const Kernel *reader = nullptr;

private:
  Buffer *next = nullptr;
};

/// The output of one more delay at the end of a line.
class TapNode : public WireNode {
public:
  TapNode(Graph &graph, Origin origin, LineNode &line, SignalType type,
          mlir::DenseElementsAttr initial);
  mlir::Value read(ItemBuilder &item, Signal &, const Span &span) override;
  static bool classof(const Node *node) { return node->kind == Kind::Tap; }

  LineNode &line;
  const int64_t age;
};

/// A delay inside a FeedbackNode.
class CarryNode : public Node {
public:
  CarryNode(Graph &graph, Origin origin, SignalType type, int64_t lanes,
            mlir::DenseElementsAttr initial);
  /// Returns a copy of the state, then the state itself.
  Refs evaluate(ItemBuilder &item, const Site &site) override;

  Signal *source = nullptr;

private:
  Buffer &next;
};

/// A cycle in which each lane depends only on its own past. Its kernel takes
/// ticks in order, and evaluates it once for each.
class FeedbackNode : public Node {
public:
  /// `members` are in order within a tick.
  FeedbackNode(Graph &graph, Origin origin, llvm::ArrayRef<CarryNode *> carries,
               llvm::ArrayRef<Node *> members);
  /// Adds an output that shows a signal of the cycle to the outside.
  Signal &expose(Graph &graph, Signal &inner);
  Refs evaluate(ItemBuilder &item, const Site &site) override;
  static bool classof(const Node *node) { return node->kind == Kind::Feedback; }

private:
  llvm::SmallVector<CarryNode *> carries;
  llvm::SmallVector<Node *> members;
  llvm::SmallVector<Signal *> exposed;
};

/// The end of an iterateSY. Its outputs are what `body` leaves in memory.
class LoopNode : public Node {
public:
  LoopNode(Graph &, Origin origin, Scope &body)
      : Node(Kind::Loop, std::move(origin)), body(body) {
    fusible = false;
  }
  Refs evaluate(ItemBuilder &, const Site &) override {
    llvm_unreachable("a loop is no part of a kernel");
  }
  static bool classof(const Node *node) { return node->kind == Kind::Loop; }

  Scope &body;
};

/// Writes a loop's guard: set unless the enclosing loop or, if it is given,
/// `stop` says otherwise.
class GuardNode : public Node {
public:
  GuardNode(Graph &graph, Origin origin, const Scope &loop, Signal *stop);
  Refs evaluate(ItemBuilder &item, const Site &site) override;

private:
  Signal *outer, *stop;
};

//===----------------------------------------------------------------------===//
// Maps and folds
//===----------------------------------------------------------------------===//

struct MapInput {
  Signal *signal;
  mlir::Attribute access;
};

/// mapSY and parallelmapSY. Making one appends what its accesses need.
class MapNode : public Node {
public:
  /// Copies the piece of the lane at some offsets to a target.
  using CopyPoint =
      llvm::function_ref<void(llvm::ArrayRef<Index>, mlir::Value)>;

  MapNode(Graph &graph, Origin origin, const Function &function,
          llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<MapInput> inputs,
          mlir::TypeRange results);
  Refs evaluate(ItemBuilder &item, const Site &site) override;
  /// What the function gets of the input `number`.
  mlir::Value readInput(ItemBuilder &item, const Site &site, size_t number);
  /// The same for a window whose points `copyPoint` finds.
  mlir::Value readWindow(ItemBuilder &item, size_t number, CopyPoint copyPoint);

private:
  struct Input : MapInput {
    /// The elements that the function gets.
    int64_t count;
    LineNode *history;
  };

  Index getAxesOffset(ItemBuilder &item, const Index &lane,
                      AxesAccessAttr access);
  void copyNeighbour(ItemBuilder &item, const Site &site, Signal &signal,
                     llvm::ArrayRef<Index> offsets, Border border,
                     mlir::Value target);
  mlir::Value readHistory(ItemBuilder &item, const Site &site,
                          const Input &input);

  mlir::Region &region;
  llvm::SmallVector<int64_t> shape;
  llvm::SmallVector<Input> inputs;
};

/// The coordinate that stands in for one that may lie outside `[0, extent)`.
Index applyBorder(ItemBuilder &item, const Index &coordinate, int64_t extent,
                  Border border);
Node &appendIndex(Graph &graph, const Node::Origin &origin,
                  llvm::ArrayRef<int64_t> shape);
/// Equal slices of `source` that start at `offsets`, back to back.
Signal &appendGather(Graph &graph, const Node::Origin &origin, Signal &source,
                     llvm::ArrayRef<int64_t> offsets, int64_t sliceSize);

struct Fold {
  Node::Origin origin;
  Function function;
  /// Whether it may regroup.
  bool associative;
  /// What the function is, if its result cannot depend on the order at all.
  std::optional<plan::Update> update;
};

Signal &appendReduce(Graph &graph, const Fold &fold, Signal &rows,
                     int64_t length);
Signal &appendPrefix(Graph &graph, const Fold &fold, Signal &rows,
                     int64_t length);
Signal &appendScatter(Graph &graph, const Fold &fold, Signal &base,
                      Signal &indices, Signal &values);

} // namespace forsyde::planner

#endif // FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_NODES_H
