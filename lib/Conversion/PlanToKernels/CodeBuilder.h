//===- CodeBuilder.h - Arithmetic, addresses and loops ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_CODEBUILDER_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_CODEBUILDER_H

#include "forsyde/Dialect/Plan/IR/Index.h"
#include "mlir/IR/Builders.h"

namespace forsyde {

/// Appends `arith`, `scf` and pointer ops to a function, in few words.
class CodeBuilder : public mlir::ImplicitLocOpBuilder {
protected:
  using Value = mlir::Value;
  using Index = plan::Index;
  using Indices = plan::Indices;

  CodeBuilder(mlir::Location loc, mlir::Block &entry)
      : ImplicitLocOpBuilder(loc, &entry, entry.end()), entry(entry) {}

  /// `pointer + index * stride`, in bytes.
  Value advance(Value pointer, Value index, Extent stride);
  Value advance(Value pointer, int64_t bytes);
  Value load(mlir::Type type, Value pointer, int64_t alignment);
  void store(Value value, Value pointer, int64_t alignment);

  // Arithmetic on indices, which never overflows. Operands of a division are
  // not negative.
  Value constant(Extent value);
  Value constant(mlir::Type type, int64_t value);
  Value add(Value lhs, Value rhs);
  Value add(Value lhs, Extent rhs) { return add(lhs, constant(rhs)); }
  Value sub(Value lhs, Value rhs);
  Value mul(Value lhs, Value rhs);
  Value mul(Value lhs, Extent rhs) { return mul(lhs, constant(rhs)); }
  Value div(Value lhs, Value rhs);
  Value div(Value lhs, Extent rhs) { return div(lhs, constant(rhs)); }
  Value rem(Value lhs, Value rhs);
  Value rem(Value lhs, Extent rhs) { return rem(lhs, constant(rhs)); }
  /// The quotient and the remainder of a number that is often less than the
  /// divisor, as in a first tick. That is spared a dynamic division.
  std::pair<Value, Value> split(Value number, Extent divisor);
  Value min(Value lhs, Value rhs);
  Value max(Value lhs, Value rhs);
  Value equal(Value lhs, Value rhs);
  Value less(Value lhs, Value rhs);
  Value atMost(Value lhs, Value rhs);
  Value both(Value lhs, Value rhs);
  Value select(Value condition, Value ifTrue, Value ifFalse);
  /// Sums stay symbolic until here, so that their terms can cancel.
  Value evaluate(const Index &index);
  /// The row-major coordinates of element `start + offset` in an array of
  /// `shape`. That sum is not negative, and neither is any term of `offset`.
  Indices delinearize(Index start, Index offset, ShapeRef shape);
  Value castIndex(mlir::Type type, Value value);

  void emitIf(Value condition, llvm::function_ref<void()> then,
              llvm::function_ref<void()> otherwise = {});
  void emitFor(Value begin, Value end, Extent step,
               llvm::function_ref<void(Value)> body);
  /// `for (i = begin; i < end; i = body(i))`.
  void emitWhile(Value begin, Value end, llvm::function_ref<Value(Value)> body);

  /// Gives the dynamic sizes their values, which are integer arguments.
  void bindSizes(ShapeRef sizes, mlir::ValueRange arguments);

  mlir::Block &entry;

private:
  /// Each stands once, at the start of `entry`.
  llvm::DenseMap<mlir::Attribute, Value> constants;
  /// So does each dynamic extent, after those and up to `lastExtent`.
  llvm::DenseMap<Extent, Value> extents;
  mlir::Operation *lastExtent = nullptr;
};

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_CODEBUILDER_H
