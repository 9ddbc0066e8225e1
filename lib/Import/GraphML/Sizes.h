//===- Sizes.h - Named sizes and their expressions --------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_GRAPHML_SIZES_H
#define FORSYDE_LIB_IMPORT_GRAPHML_SIZES_H

#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "forsyde/Import/C/SourceText.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"
#include <optional>

namespace forsyde {
struct DataShape;
struct PortAxis;
} // namespace forsyde

namespace forsyde::graphml {

using Shape = llvm::SmallVector<int64_t, 3>;

/// The most elements of a token, and the most lanes.
constexpr int64_t kMaxElements = kMaxTokenBytes;

/// The product of `shape`, or kMaxElements + 1 if it is larger than that.
int64_t getNumElements(llvm::ArrayRef<int64_t> shape);

/// An integer expression over named sizes.
struct Expression {
  /// A number, a name or an operator. The operator `(` calls a function, `[`
  /// takes an axis of an input, `:` several, and `#` counts them.
  struct Term {
    llvm::StringRef spelling;
    int64_t number = 0;
    /// The name of that function or input.
    llvm::StringRef target = {};
  };

  /// In postfix order.
  llvm::SmallVector<Term, 1> terms;
  std::string spelling;
  mlir::LocationAttr loc;
};

/// An entry of a slice, as in NumPy.
struct Subscript {
  enum Kind : uint8_t { Range, Single, Ellipsis, NewAxis };

  Kind kind = Range;
  std::optional<int64_t> start, stop;
  int64_t step = 1;
};

/// The graph's `sizes`, and the evaluation of keys that may use them. Each
/// `subject` starts the messages about its text.
class Sizes {
public:
  struct Size {
    mlir::FileLineColLoc loc;
    std::optional<Expression> byDefault;
    std::optional<int64_t> value;
  };

  mlir::LogicalResult declare(const SourceText &text);
  /// Gives a block the sizes that it has `declared`, if that is not null. Each
  /// takes its value from `bindings`, its default or the `outer` size of its
  /// name. Other outer sizes stay in sight if it `inherits` them.
  mlir::LogicalResult enter(const Sizes &outer, bool inherits,
                            const SourceText *declared,
                            const SourceText *bindings,
                            llvm::StringRef subject);
  const llvm::MapVector<llvm::StringRef, Size> &getAll() const { return sizes; }

  /// The inputs whose shapes a block's list of `sizes` asks for.
  static llvm::SmallVector<llvm::StringRef> findInputs(llvm::StringRef text);
  /// Tells a block the shape of the signal that reaches its input `name`.
  void addInput(llvm::StringRef name, Shape shape) {
    inputs[name] = std::move(shape);
  }

  /// Returns false if there is no such size.
  bool bind(llvm::StringRef name, int64_t value);
  /// Asks that the port whose shape is `text` fit `data`.
  mlir::LogicalResult addData(const SourceText &text, const DataShape &data,
                              llvm::StringRef subject);
  /// Describes a shape that `addData` has accepted. Only before `solve`.
  std::vector<PortAxis> getAxes(const SourceText &text) const;
  /// Gives the remaining sizes their values from the data or their defaults.
  mlir::LogicalResult solve();

  /// A list of sizes, none negative, whose product is a valid size too.
  mlir::FailureOr<Shape> evaluateShape(const SourceText &text,
                                       llvm::StringRef subject) const;
  mlir::FailureOr<int64_t> evaluateSize(const SourceText &text,
                                        llvm::StringRef subject) const;
  /// A list of odd sizes or of `first:last`, as offsets.
  mlir::LogicalResult evaluateWindow(const SourceText &text,
                                     llvm::StringRef subject, Shape &first,
                                     Shape &last) const;
  mlir::FailureOr<llvm::SmallVector<Subscript>>
  evaluateSlice(const SourceText &text, llvm::StringRef subject) const;

private:
  /// Says that the product of `factors` is `value`.
  struct Equation {
    llvm::SmallVector<Expression, 1> factors;
    int64_t value;
    /// Names the port, its shape and the data's.
    std::string subject;
  };

  /// What an evaluation finds besides a value.
  struct Findings {
    std::string problem = "overflows or divides by zero";
    /// Those of the last slice of an input's shape.
    llvm::ArrayRef<int64_t> axes;
  };

  /// Takes the operands of `term` from the stack.
  std::optional<int64_t> readInput(const Expression::Term &term,
                                   llvm::SmallVectorImpl<int64_t> &stack,
                                   Findings &findings) const;
  /// None if a name is unbound, on overflow, or on division by zero.
  std::optional<int64_t> tryEvaluate(const Expression &expression,
                                     Findings &findings) const;
  std::optional<int64_t> tryEvaluate(const Expression &expression) const {
    Findings findings;
    return tryEvaluate(expression, findings);
  }
  mlir::FailureOr<int64_t> evaluate(const Expression &expression,
                                    llvm::StringRef subject) const;
  /// The names in the equation that have no value yet.
  llvm::SmallVector<llvm::StringRef>
  getUnknowns(const Equation &equation) const;
  /// Sets `progress` if the equation had just one unknown.
  mlir::LogicalResult solve(const Equation &equation, bool &progress);

  llvm::MapVector<llvm::StringRef, Size> sizes;
  llvm::StringMap<Shape> inputs;
  std::vector<Equation> equations;
  /// These settle only what those leave open.
  std::vector<Equation> guesses;
  /// Axes that data lacks, and axes whose length it leaves in doubt.
  std::vector<Equation> absent, doubtful;
};

} // namespace forsyde::graphml

#endif // FORSYDE_LIB_IMPORT_GRAPHML_SIZES_H
