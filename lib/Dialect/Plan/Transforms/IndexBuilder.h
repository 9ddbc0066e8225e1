//===- IndexBuilder.h - Building the code of a kernel -----------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_INDEXBUILDER_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_INDEXBUILDER_H

#include "forsyde/Dialect/Plan/IR/Index.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"

namespace forsyde::plan {

inline RefType getRefType(mlir::Value ref) {
  return llvm::cast<RefType>(ref.getType());
}

/// Erases the indices, views and locals that nothing uses.
void eraseDeadOps(mlir::Block &block);
/// What an op says of alignment holds only for its loop's present groups.
void forgetAlignment(mlir::Operation *op);

/// Builds indices, views and control flow. It builds no op where the ranges of
/// the indices decide the result, and equal indices only once.
class IndexBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Value = mlir::Value;
  using Body = llvm::function_ref<void()>;
  using LoopBody = llvm::function_ref<void(const Index &)>;
  struct Division {
    Index quotient, remainder;
  };

  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Value getValue(const Index &index);
  /// Rounds down, so the remainder is never negative. Where a dynamic size is
  /// involved, the index must not be either.
  Division divide(const Index &index, Extent divisor);
  /// The row-major coordinates of element `index` in an array of `shape`.
  Indices delinearize(Index index, ShapeRef shape);
  /// Moves whole tokens of `length` from the second index of a place in a
  /// stream to its first, which is the tick.
  void carryToTicks(Indices &place, Extent length);
  Index min(const Index &lhs, const Index &rhs);

  /// The coordinate that stands in for one that may lie beyond an edge.
  Index applyBorder(Border border, const Index &coordinate,
                    const Index &extent);
  Value isInside(const Index &coordinate, const Index &extent);
  Value isLess(const Index &lhs, const Index &rhs);
  /// Whether `0 <= index < bound`, where that is a matter of data.
  Value isBelow(const Index &index, Extent bound);
  Value both(Value lhs, Value rhs);
  Index select(Value condition, const Index &ifTrue, const Index &ifFalse);
  Value getTrue();

  /// `count` elements of `source`, which is rows of `shape`.
  ViewOp view(Value source, llvm::ArrayRef<Index> indices, ShapeRef shape,
              Extent count);
  Value slice(Value source, const Index &offset, Extent count);
  Value at(Value array, const Index &index) {
    return view(array, index, {}, 1);
  }
  void copy(Value source, Value target);

  void ifThen(Value condition, Body thenBody, Body elseBody = nullptr);
  /// The same for `lhs < rhs`.
  void ifLess(const Index &lhs, const Index &rhs, Body thenBody,
              Body elseBody = nullptr);
  /// A loop from `begin` up to, but without, `end`. A rare one is not unrolled,
  /// since the registers that this takes are lost to all threads of a GPU.
  void forRange(int64_t begin, const Index &end, LoopBody body,
                bool isRare = false);
  /// The same from 0, as straight-line code if `unroll`.
  void forEach(Extent end, bool unroll, LoopBody body);
  /// A loop up to `end` that takes `usual` trips on average.
  void forAbout(int64_t usual, const Index &end, LoopBody body);
  /// A loop from 0 that all items take alike.
  mlir::Operation *forTrips(int64_t trips, LoopBody body);
  /// Builds `body` at the start of `block`.
  void fill(mlir::Block &block, Body body);

  /// How often an item runs the code that is being built.
  double frequency = 1;

protected:
  template <typename T, typename... Key>
  using Cache = llvm::DenseMap<std::tuple<Key...>, std::pair<mlir::Block *, T>>;

  /// Returns what `build` gave for `key`, if that dominates the present code.
  template <typename Map, typename Build>
  auto memoize(Map &cache, const typename Map::key_type &key, Build build) {
    auto found = cache.find(key);
    if (found != cache.end() && encloses(found->second.first))
      return found->second.second;
    auto result = build();
    cache[key] = {getBlock(), result};
    return result;
  }

private:
  bool encloses(mlir::Block *outer);
  template <typename Op, typename... Arguments>
  Op createIndexed(llvm::ArrayRef<Index> indices, Arguments... arguments) {
    IndexMap sums(getContext(), indices);
    Op op = Op::create(*this, arguments..., sums.map, sums.operands);
    sums.addSymbols(op);
    return op;
  }

  Cache<Division, Index, Extent> divisions;
  Cache<Index, Index, Index> minima;
  Cache<Index, Border, Index, Index> borders;
};

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_INDEXBUILDER_H
