//===- ItemBuilder.h - The code of one lane at one tick ---------*- C++ -*-===//
//
// Code is built on demand: a kernel runs its stages, they read their inputs,
// and a read of a signal that is not stored computes its producer there and
// then. Equal demands are built once. Whatever is stored, the result is right.
//
//   y = f(window(m)); m = g(x)
//     m stored:  y[i] = f(m[i-1], m[i], m[i+1])
//     m fused:   y[i] = f(g(x[i-1]), g(x[i]), g(x[i+1]))
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_ITEMBUILDER_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_ITEMBUILDER_H

#include "../IndexBuilder.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace forsyde::plan {

/// A place in an array. Axes of one element are left out.
struct Point {
  Point() = default;
  Point(ShapeRef axes, llvm::ArrayRef<Index> place);

  Index getNumber() const { return linearize(coordinates, shape); }
  /// The first of `count` elements that stand in this one's place.
  Point split(Extent count) const;
  /// The element so many further along the last axis.
  Point operator+(const Index &distance) const;

  Shape shape;
  Indices coordinates;
};

/// One lane of a stage, `back` ticks before the item's own.
struct Site {
  Index back;
  Point lane;
};

/// `count` consecutive elements of a token, `back` ticks before the item's.
struct Span {
  /// The piece of `signal` that belongs to a site.
  static Span getPiece(mlir::Value signal, const Site &site) {
    Extent count = getSize(signal) / llvm::product_of(site.lane.shape);
    return {site.back, site.lane.split(count), count};
  }
  /// Elements of `signal` from the one numbered `first`.
  static Span get(mlir::Value signal, const Index &first, Extent count = 1,
                  const Index &back = 0) {
    return {back, Point(getSize(signal), first), count};
  }

  Index back;
  Point first;
  Extent count;
};

using Refs = llvm::SmallVector<mlir::Value, 2>;

class ItemBuilder : public IndexBuilder {
public:
  /// Told of each read, which is then not followed.
  using Observer = std::function<void(Value signal, const Span &)>;

  /// Starts a kernel, outside any module, whose lanes form `shape`.
  ItemBuilder(mlir::Location loc, ShapeRef shape, Symbols &symbols,
              const CostModel &costs, Observer observer = nullptr);

  /// Gives the kernel a loop's `guard`, unless that is null.
  void guard(Value guard);
  /// Builds the item's own lane of a stage.
  void run(mlir::Operation *stage) { evaluate(stage, {0, lane}); }
  /// Lists the kernel's buffers and gives it up.
  KernelOp finish();

  // Signals.

  Value read(Value signal, const Span &span);
  /// The same, but through the producer, even if the signal is stored.
  Value compute(Value signal, const Span &span);
  /// Builds one lane of a stage, and returns its piece of each result.
  Refs evaluate(mlir::Operation *stage, const Site &site);
  /// Cuts a span into equal parts that each lie in one piece of `pieceSize`.
  /// `body` gets each part's place in the span, its lane, its place in that
  /// lane's piece, and its size.
  void forEachPart(const Span &span, int64_t pieceSize,
                   llvm::function_ref<void(const Index &at, const Point &lane,
                                           const Index &within, int64_t count)>
                       body);
  /// Where a stage puts elements of its result. Unless `filled` is false, it
  /// writes them all.
  Value getResult(Value signal, const Span &span, bool filled = true);
  /// Where a stage puts its piece of each result.
  Refs getResults(Stage stage, const Site &site);
  /// Makes `piece` the lane's piece of a stage's one result.
  Refs setResult(Stage stage, const Site &site, Value piece);

  // Memory.

  /// The kernel's argument for a buffer.
  Value getBuffer(mlir::Attribute name, bool isWritten = false);
  Value allocate(Value like, Extent count);
  Value share(Value like, int64_t count);
  Value shareIntegers(unsigned bits, int64_t count);
  Index load(Value source, int64_t limit = 0);
  void store(const Index &value, Value target);
  /// Builds the calls of a stage's region. An argument that is null is read
  /// element by element, as the map's `site` sees it.
  void call(mlir::Region &region, mlir::ValueRange arguments,
            mlir::ValueRange results, const Site *site = nullptr);
  /// Builds a loop over `shape` that the threads of a workgroup share.
  void spread(ShapeRef shape, bool unroll,
              llvm::function_ref<void(llvm::ArrayRef<Index>)> body);
  /// The same for one axis. If `count` varies, the threads beyond it idle.
  void spreadEach(const Index &count, LoopBody body);

  const CostModel &costs;
  mlir::OwningOpRef<KernelOp> kernel;
  ForallOp root;
  Index tick, ticks;
  Point lane;
  /// The stages whose code it holds, readers first.
  llvm::SetVector<mlir::Operation *> stages;
  /// The carry for each `next` buffer of its feedback.
  llvm::SmallVector<std::pair<mlir::Attribute, CarryOp>> carries;
  /// Whether it writes nothing but its carries.
  bool onlyAdvancesState = false;

private:
  // In Maps.cpp.
  Refs evaluateMap(MapOp op, const Site &site);
  Refs evaluateCoordinates(CoordinatesOp op, const Site &site);
  Refs evaluateTick(TickOp op, const Site &site);
  Refs evaluateGather(GatherOp op, const Site &site);
  Refs evaluateGuard(GuardOp op);
  Indices reshape(const Point &point, ShapeRef shape);
  Value readInput(MapOp op, size_t number, const Site &site);
  static Indices apply(AccessAttr access, llvm::ArrayRef<Index> own,
                       llvm::ArrayRef<Index> step);
  Indices carry(AccessAttr access, Indices place);
  void copyOrFill(Value isInside, Value source, Value target,
                  AccessAttr access);
  Point locate(AccessAttr access, llvm::ArrayRef<Index> place, Value *isInside);
  Value readPoint(Value signal, AccessAttr access, const Site &site,
                  llvm::ArrayRef<Index> applied, Value *isInside = nullptr);
  Value viewWindow(Value signal, AccessAttr access, const Site &site,
                   llvm::ArrayRef<Index> own, Value &isInside);

  // In Nests.cpp.
  class NestInliner;
  bool isReadByElement(mlir::BlockArgument token);
  void inlineNest(mlir::Operation *call, mlir::ValueRange refs,
                  const Site &site);
  void readOperand(MapOp op, size_t number, const Site &site,
                   const Index &element, Value target);
  Value readLazily(MapOp op, size_t number, const Site &site, RefType type);

  // In Wires.cpp.
  Value readExtract(ExtractOp op, const Span &span);
  Value readConcat(ConcatOp op, const Span &span);
  Value readRepeated(llvm::StringRef name, mlir::DenseElementsAttr value,
                     RefType type);
  Value viewRing(DelayLineOp line, const Index &tick, const Span &span,
                 bool isWritten);
  Value readPast(DelayLineOp line, const Span &span, const Index &age);
  Refs saveLine(DelayLineOp line, const Site &site);
  Refs evaluateFeedback(FeedbackOp op, const Site &site);
  Refs evaluateAccumulation(AccumulateOp op, const Site &site);

  Index loadScalar(Value signal) {
    return load(read(signal, Span::get(signal, 0)));
  }
  Value readLanes(Value signal, const Span &span);
  Value allocate(RefType type);
  ViewOp viewBuffer(Value buffer, const Index &row, const Point &first,
                    Extent count);
  ViewOp viewHome(HomeAttr home, Value signal, const Span &span,
                  bool isWritten = false);
  /// The tick `back` before the item's, or the block's first if there is no
  /// such. So code that is built for an earlier tick is always safe to run.
  Index getTick(const Index &back) {
    return applyBorder(Border::Clamp, tick - back, ticks);
  }

  Symbols &symbols;
  Observer observer;
  /// The kernel's argument for each buffer, and whether it is written.
  llvm::MapVector<mlir::Attribute, std::pair<Value, bool>> buffers;
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Type>, mlir::Attribute>
      repeated;
  /// The copies of the states of feedback, as of the start of the tick.
  llvm::DenseMap<Value, Value> states;
  Cache<Value, Value, Index, Index, Extent> spans;
  Cache<Refs, mlir::Operation *, Index, Index> sites;
};

/// Builds one lane of a fold, and returns its piece of each result.
Refs buildFold(ItemBuilder &item, Stage fold, const Site &site);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_ITEMBUILDER_H
