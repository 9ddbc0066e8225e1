//===- Index.h - Affine indices, and their bounds ---------------*- C++ -*-===//
//
// An op of a kernel holds its indices as an affine map of its operands. Passes
// work on one result of such a map at a time, with the operands filled in: an
// Index. Two indices are equal just if they are the same sum.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_DIALECT_PLAN_IR_INDEX_H
#define FORSYDE_DIALECT_PLAN_IR_INDEX_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

namespace forsyde::plan {

/// More than any block has ticks or items, yet safe to add to.
constexpr int64_t kMaxIndex = int64_t(1) << 60;

/// Both ends are included.
struct Interval {
  int64_t low = 0, high = 0;

  /// Adds a multiple of `other`, and saturates.
  void add(Interval other, int64_t factor = 1);
  /// The least interval that holds both.
  Interval join(Interval other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
};

/// An extent plus multiples of values. Neither that extent nor a factor varies
/// within a launch, so it is still called the constant.
class Index {
public:
  using Term = std::pair<mlir::Value, Extent>;

  Index(int64_t constant = 0) : constant(constant) {}
  Index(Extent constant) : constant(constant) {}
  /// Looks through constants and through `plan.index`.
  Index(mlir::Value value);
  /// Gives the dimensions and then the symbols of `expr`, which must be linear.
  Index(mlir::AffineExpr expr, llvm::ArrayRef<Index> dimensions,
        llvm::ArrayRef<Index> symbols = {});

  /// Whether it is one number at all items and all sizes.
  bool isConstant() const { return terms.empty() && constant.isConstant(); }
  /// Whether it is the same at all items and in all blocks.
  bool isExtent() const { return terms.empty(); }
  /// Whether a dynamic size stands in the sum.
  bool isDynamic() const;
  Extent getConstant() const { return constant; }
  llvm::ArrayRef<Term> getTerms() const { return terms; }
  Extent getFactor(mlir::Value value) const;
  /// The largest number known to divide this index; 0 for zero.
  int64_t getDivisor() const;
  /// What the definitions of its values allow.
  Interval getRange() const;
  /// Whether those show that it is less than `bound`, whatever the sizes are.
  bool isLessThan(Extent bound) const;
  /// A bound from above, if they give one. It may be dynamic.
  std::optional<Extent> getGreatest() const;
  /// The sum with each value replaced by what `replace` gives for it.
  Index substitute(llvm::function_ref<Index(mlir::Value)> replace) const;

  Index operator+(const Index &other) const;
  Index operator-(const Index &other) const { return *this + other * -1; }
  Index operator*(Extent factor) const;
  bool operator==(const Index &other) const;
  bool operator!=(const Index &other) const { return !(*this == other); }

private:
  Extent constant;
  /// No factor is zero. The order is that in which the values came in.
  llvm::SmallVector<Term, 3> terms;
};

using Indices = llvm::SmallVector<Index, 4>;

/// Whether each result is a sum of multiples, with no division.
bool isLinear(mlir::AffineMap map);
Indices getIndices(Indexed op);
/// The map of some indices, and the operands and symbols that it then needs.
struct IndexMap {
  IndexMap(mlir::MLIRContext *context, llvm::ArrayRef<Index> indices);
  /// Gives the symbols to an op that has the rest.
  void addSymbols(mlir::Operation *op) const;

  mlir::AffineMap map;
  llvm::SmallVector<mlir::Value> operands;
  Shape symbols;
};
void setIndices(Indexed op, llvm::ArrayRef<Index> indices);
/// Whether a `plan.forall` lies within `op`.
bool holdsForall(mlir::Operation *op);

/// The coordinates of the item that a block of a `plan.forall` runs.
Indices getCoordinates(mlir::Block &block);

/// The row-major number of an element. The first extent is not needed, and so
/// may be left out.
Index linearize(llvm::ArrayRef<Index> coordinates, ShapeRef shape);
/// The elements from the start of a view's source to its own.
Index getOffset(ViewOp view);

/// An index lies within `distance` of `center`.
struct Neighborhood {
  Index center;
  Interval distance;
};

/// Bounds an index relative to the coordinates of `plan.forall`s and to the
/// arguments of `plan.chunks`; the center has no other values, and no constant.
/// Looks through borders and divisions: `clamp(j - 1)` lies within `[-1, 0]`
/// of `j`.
Neighborhood getNeighborhood(const Index &index);

/// The edges of an axis that a coordinate may lie beyond.
struct Overrun {
  bool start, end;
};
Overrun getOverrun(const Index &coordinate, const Index &extent);

} // namespace forsyde::plan

template <>
struct llvm::DenseMapInfo<forsyde::plan::Index> {
  using Index = forsyde::plan::Index;
  static Index getEmptyKey() { return DenseMapInfo<int64_t>::getEmptyKey(); }
  static Index getTombstoneKey() {
    return DenseMapInfo<int64_t>::getTombstoneKey();
  }
  static unsigned getHashValue(const Index &index);
  static bool isEqual(const Index &lhs, const Index &rhs) { return lhs == rhs; }
};

#endif // FORSYDE_DIALECT_PLAN_IR_INDEX_H
