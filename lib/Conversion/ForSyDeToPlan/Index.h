//===- Index.h - Index arithmetic inside a kernel ---------------*- C++ -*-===//
//
// The planner has to know when two reads are the same, and when a read is the
// item's own piece. So it computes on linear forms, which compare exactly, and
// builds `arith` ops only when it needs a value.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_INDEX_H
#define FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_INDEX_H

#include "mlir/IR/Builders.h"
#include <map>

namespace forsyde::planner {

/// A constant plus multiples of variables, which an IndexBuilder numbers.
class Index {
public:
  Index(int64_t constant = 0) : constant(constant) {}

  bool isConstant() const { return terms.empty(); }
  int64_t getConstant() const { return constant; }
  /// The largest number known to divide this index; 0 for zero.
  int64_t getDivisor() const;

  /// The terms whose variables are among the first `count`.
  Index getTermsBefore(unsigned count) const;

  Index operator+(const Index &other) const;
  Index operator-(const Index &other) const { return *this + other * -1; }
  Index operator*(int64_t factor) const;
  bool operator==(const Index &other) const {
    return constant == other.constant && terms == other.terms;
  }
  /// An arbitrary order, for maps.
  bool operator<(const Index &other) const {
    return std::tie(constant, terms) < std::tie(other.constant, other.terms);
  }

private:
  friend class IndexBuilder;
  int64_t constant;
  /// Each variable with its non-zero factor.
  std::map<unsigned, int64_t> terms;
};

/// Builds index arithmetic and control flow at the end of a block.
class IndexBuilder {
public:
  using Body = llvm::function_ref<void()>;
  using LoopBody = llvm::function_ref<void(const Index &)>;
  /// Both ends are included.
  struct Range {
    int64_t low, high;
  };
  struct Division {
    Index quotient, remainder;
  };

  IndexBuilder(mlir::Location loc, mlir::Block &block);

  /// Names a value that is known to lie in `range`.
  Index getVariable(mlir::Value value, Range range);
  Range getRange(const Index &index) const;
  mlir::Value getValue(const Index &index);

  /// Rounds down, so the remainder is never negative.
  Division divide(const Index &index, int64_t divisor);
  /// The row-major coordinates of element `index` in an array of `shape`.
  llvm::SmallVector<Index> getCoordinates(Index index,
                                          llvm::ArrayRef<int64_t> shape);
  Index min(const Index &lhs, const Index &rhs);
  Index max(const Index &lhs, const Index &rhs);

  mlir::Value isLess(const Index &lhs, const Index &rhs);
  /// Whether `0 <= value < bound`.
  mlir::Value isBelow(mlir::Value value, int64_t bound);
  mlir::Value both(mlir::Value lhs, mlir::Value rhs);

  void ifThen(mlir::Value condition, Body thenBody, Body elseBody = nullptr);
  /// The same for `lhs < rhs`, without a branch if the ranges decide it.
  void ifLess(const Index &lhs, const Index &rhs, Body thenBody,
              Body elseBody = nullptr);
  /// A loop from `begin` up to, but without, `end`. A rare one is not unrolled,
  /// since the registers that this takes are lost to all threads of a GPU.
  void forRange(int64_t begin, const Index &end, LoopBody body,
                bool isRare = false);
  /// The same from 0, as straight-line code if `unroll`.
  void forEach(int64_t end, bool unroll, LoopBody body);

  /// How often an item runs the code that is being built.
  double frequency = 1;

protected:
  template <typename Key, typename T>
  using Cache = std::map<Key, std::pair<mlir::Block *, T>>;

  /// Returns what `build` gave for `key`, if that dominates the present code.
  template <typename Key, typename T, typename Build>
  T memoize(Cache<Key, T> &cache, const Key &key, Build build) {
    auto found = cache.find(key);
    if (found != cache.end() &&
        llvm::is_contained(openBlocks, found->second.first))
      return found->second.second;
    T result = build();
    cache[key] = {openBlocks.back(), result};
    return result;
  }

  void fill(mlir::Block &block, Body body);
  unsigned getNumVariables() const { return variables.size(); }

  mlir::ImplicitLocOpBuilder builder;

private:
  llvm::SmallVector<mlir::Block *> openBlocks;
  llvm::SmallVector<std::pair<mlir::Value, Range>> variables;
  Cache<std::pair<Index, int64_t>, Division> divisions;
  Cache<std::pair<Index, Index>, Index> minima, maxima;
};

} // namespace forsyde::planner

#endif // FORSYDE_LIB_CONVERSION_FORSYDETOPLAN_INDEX_H
