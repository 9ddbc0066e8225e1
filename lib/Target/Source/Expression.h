//===- Expression.h - Scalar ops as expressions of C ------------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_SOURCE_EXPRESSION_H
#define FORSYDE_LIB_TARGET_SOURCE_EXPRESSION_H

#include "forsyde/Import/C/RestateHelpers.h"
#include "mlir/IR/Operation.h"

#include <string>

namespace forsyde::source {

/// How loosely an expression holds together.
enum class Binding { Primary, Unary, Product, Sum, Comparison, And, Loose };

struct Expression {
  /// How its type in C relates to `spellType` of its value's.
  enum Form {
    Exact,
    /// A smaller type with the same value, as of a literal or `threadIdx.x`.
    Narrow,
    /// The unsigned type of the same width.
    Unsigned
  };

  /// The text, in parentheses if it binds more loosely than `limit`.
  std::string within(Binding limit) const {
    return binding > limit ? "(" + text + ")" : text;
  }

  std::string text;
  Binding binding = Binding::Primary;
  Form form = Exact;
};

/// The code that an expression is part of.
struct Setting {
  /// In a kernel, arithmetic on indices does not overflow, and no divisor is 0.
  bool isInKernel;
  /// Whether its compiler would fuse products with sums, against the model.
  bool mayFuse;
  c::Helpers &helpers;
};

/// The type of a variable that holds `type`; empty if C has none. Integers are
/// signed, and those of an odd width are kept sign-extended.
std::string spellType(mlir::Type type);
/// The type of a signal's scalar element, which may be unsigned.
std::string spellElement(mlir::Type element);

Expression makeLiteral(int64_t value);
/// An integer or a floating-point number, to the bit.
Expression makeLiteral(mlir::TypedAttr value);
Expression makeCast(llvm::StringRef type, const Expression &operand);
Expression makeBinary(const Expression &lhs, llvm::StringRef symbol,
                      const Expression &rhs);
Expression asSigned(const Expression &operand, mlir::Type type);

/// The results of an op of `arith` or `math`, or of its like in `llvm`; none
/// for another op.
llvm::SmallVector<Expression, 1>
translateScalarOp(mlir::Operation *op, llvm::ArrayRef<Expression> operands,
                  const Setting &setting);

} // namespace forsyde::source

#endif // FORSYDE_LIB_TARGET_SOURCE_EXPRESSION_H
