//===- ItemBuilder.h - The code of one lane at one tick ---------*- C++ -*-===//
//
// Code is built on demand: a root reads its inputs, and a read of a signal
// that is not stored evaluates its producer there and then. Equal demands are
// built once. Whatever `formKernels` chooses to store, the result is right.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_ITEMBUILDER_H
#define FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_ITEMBUILDER_H

#include "Graph.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace forsyde::planner {

/// The edges that an interior region does not test for.
struct Margins {
  /// The axes of the kernel's lanes. Empty until a window gives them.
  llvm::SmallVector<int64_t> shape;
  /// For the ticks, then for each axis.
  llvm::SmallVector<int64_t> before = {0}, after = {0};

  void setShape(llvm::ArrayRef<int64_t> axes);
  bool any() const;
};

class ItemBuilder : public IndexBuilder {
public:
  /// Told of each read, which is then not followed.
  using Observer = std::function<void(Signal &, const Span &)>;

  /// Builds into `block`, which gets the tick, the lane, the number of ticks
  /// and then each buffer that is used as its arguments.
  ItemBuilder(const Kernel &kernel, mlir::Location loc, mlir::Block &block,
              bool interior, Observer observer = nullptr);

  /// Builds all that the kernel does.
  void buildKernel();

  // Signals.

  mlir::Value read(Signal &signal, const Span &span);
  /// The same, but through the producer, even if the signal is stored.
  mlir::Value compute(Signal &signal, const Span &span);
  Refs evaluate(Node &node, const Site &site);
  /// Where a node puts elements of its output. Unless `filled` is false, it
  /// writes them all.
  mlir::Value getResult(Signal &output, const Index &offset, int64_t count,
                        bool filled = true);
  /// Where a node puts its piece of each output.
  Refs getResults(Node &node, const Site &site);
  /// Cuts a span into equal parts, and gives each one's place in it.
  void forEachPart(const Span &span, int64_t partSize, LoopBody body);

  // Memory.

  mlir::Value getBuffer(Buffer &buffer);
  mlir::Value allocate(const Signal &like, int64_t count);
  mlir::Value slice(mlir::Value ref, const Index &offset, int64_t count);
  void copy(mlir::Value source, mlir::Value target);
  void zero(mlir::Value target);
  mlir::Value load(mlir::Value source);
  void store(const Index &value, mlir::Value target);
  /// A reference to what `first` holds if `condition`, else `second`.
  mlir::Value choose(mlir::Value condition, mlir::Value first,
                     mlir::Value second);
  mlir::Value carry(Buffer &next, int64_t count);
  /// Builds the calls of a process's region.
  void call(mlir::Region &region, mlir::ValueRange arguments,
            mlir::ValueRange results);

  // Teams.

  /// The attributes of a `plan.spread`.
  struct Spread {
    std::array<int64_t, 2> box, patch = {1, 1};
    bool unroll = false;
    /// Whether each point takes consecutive elements of the buffers.
    bool wide = false;
  };
  using PointBody =
      llvm::function_ref<void(const Index &row, const Index &column)>;

  void spread(const Spread &how, PointBody body);
  /// Runs `body` on one thread of the team.
  void alone(Body body);
  /// Builds a `plan.either`. Only `together` counts as the item's work.
  void either(Body together, Body oneThread);
  mlir::Value share(const Signal &like, int64_t count);
  void publish(mlir::Value value, mlir::Value slot);
  void await(mlir::Value slot, mlir::Value value);
  void update(plan::Update kind, mlir::Value value, mlir::Value target,
              bool sparse);

  // Edges.

  bool isInterior() const { return interior; }
  /// The tick `back` before the item's, or the block's first if there is no
  /// such. So code that is built for an earlier tick is always safe to run.
  Index getTick(const Index &back);
  /// Narrows an interior to the ticks that have `back` before them in the
  /// block, or `ahead` after them.
  void keepAfterStart(const Index &back);
  void keepBeforeEnd(int64_t ahead);
  /// In an interior, the lane at `offsets` from `from` if margins can keep it
  /// within `shape`.
  std::optional<Index> getInteriorNeighbour(const Index &from,
                                            llvm::ArrayRef<Index> offsets,
                                            llvm::ArrayRef<int64_t> shape);

  const Kernel &kernel;
  Index tick, lane, ticks;
  Margins margins;
  /// The block's arguments for buffers.
  llvm::MapVector<Buffer *, mlir::Value> buffers;
  /// The nodes whose code it holds, readers first.
  llvm::SetVector<Node *> nodes;
  /// The operations that an item executes.
  double work = 0;

private:
  mlir::Value allocate(plan::RefType type);
  mlir::Value readHome(const Home &home, const Span &span);
  mlir::Value sliceHome(const Home &home, const Span &span);
  mlir::Value getBase(Buffer &buffer, const Index &offset);
  mlir::Value getPiece(Buffer &buffer, int64_t shift);

  mlir::Block &block;
  const bool interior;
  Observer observer;
  /// The wide spread that is being built, and the variables from outside it.
  plan::SpreadOp wideSpread;
  unsigned numUniform = 0;
  std::map<std::tuple<mlir::Operation *, Buffer *, Index>, mlir::Value> bases;
  Cache<std::tuple<Signal *, Index, Index, int64_t>, mlir::Value> spans;
  Cache<std::tuple<Node *, Index, Index>, Refs> sites;
  llvm::DenseMap<std::pair<Buffer *, int64_t>, mlir::Value> pieces;
  /// The lanes that the margins keep in bounds, and how far they lie from the
  /// item's own on each axis.
  std::map<Index, llvm::SmallVector<Index>> neighbours;
};

} // namespace forsyde::planner

#endif // FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_ITEMBUILDER_H
