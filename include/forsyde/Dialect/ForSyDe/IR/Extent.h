//===- Extent.h - Counts that may depend on dynamic sizes -------*- C++ -*-===//
//
// A dynamic size is known only when the model runs. The compiler knows its name
// and its *usual* value, for which it makes its choices. The code that it makes
// is right for any value from 1 to kMaxDynamicSize.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_DIALECT_FORSYDE_IR_EXTENT_H
#define FORSYDE_DIALECT_FORSYDE_IR_EXTENT_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/DialectImplementation.h"

namespace forsyde {

/// Functions see a dynamic size as an `int`.
constexpr int64_t kMaxDynamicSize = INT32_MAX;

/// A polynomial in dynamic sizes and in quotients of extents, which mostly is
/// just a number. Its form is canonical, so `==` says that two extents are
/// equal whatever the sizes are.
///
/// An extent converts to `int64_t` only if it is constant. So code that does
/// not expect a dynamic one stops, and never takes it for its usual value.
class Extent {
public:
  class Atom;
  struct Term;

  Extent(int64_t number = 0) : number(number) {}
  static Extent getSize(mlir::StringAttr name, int64_t usual);

  bool isConstant() const { return !terms; }
  operator int64_t() const {
    if (terms)
      reportNotConstant();
    return number;
  }
  explicit operator bool() const = delete;

  /// Its value at the usual sizes. It serves choices that change no result.
  int64_t getUsual() const { return terms ? computeUsual() : number; }
  /// A bound on it from below, if it has one.
  std::optional<int64_t> getLeast() const;
  bool isAtLeast(int64_t bound) const {
    std::optional<int64_t> least = getLeast();
    return least && *least >= bound;
  }
  /// The largest number known to divide it; 0 for zero.
  int64_t getDivisor() const;
  bool isMultipleOf(Extent divisor) const;

  int64_t getConstantTerm() const { return number; }
  /// All terms but that one.
  std::vector<Term> getTerms() const;

  /// As C would spell it, with `spell` giving the text for each size. By
  /// default that is its name.
  std::string str(llvm::function_ref<std::string(Atom)> spell = nullptr) const;

  /// As the IR spells it.
  std::string strWithUsual() const;

  friend Extent operator+(Extent lhs, Extent rhs) {
    return lhs.terms || rhs.terms ? add(lhs, rhs)
                                  : Extent(lhs.number + rhs.number);
  }
  friend Extent operator*(Extent lhs, Extent rhs) {
    return lhs.terms || rhs.terms ? multiply(lhs, rhs)
                                  : Extent(lhs.number * rhs.number);
  }
  /// As in C. A dynamic dividend must not become negative.
  friend Extent operator/(Extent lhs, Extent rhs) {
    return lhs.terms || rhs.terms ? divide(lhs, rhs)
                                  : Extent(lhs.number / rhs.number);
  }
  friend Extent operator-(Extent lhs, Extent rhs) { return lhs + -rhs; }
  friend Extent operator%(Extent lhs, Extent rhs) {
    return lhs - (lhs / rhs * rhs);
  }
  Extent operator-() const { return *this * Extent(-1); }
  friend bool operator==(Extent lhs, Extent rhs) {
    return lhs.number == rhs.number && lhs.terms == rhs.terms;
  }
  friend bool operator!=(Extent lhs, Extent rhs) { return !(lhs == rhs); }
  friend llvm::hash_code hash_value(Extent extent) {
    return llvm::hash_combine(extent.number, extent.terms);
  }

  Extent &operator+=(Extent other) { return *this = *this + other; }
  Extent &operator-=(Extent other) { return *this = *this - other; }
  Extent &operator*=(Extent other) { return *this = *this * other; }
  Extent &operator/=(Extent other) { return *this = *this / other; }

private:
  explicit Extent(std::vector<Term> unsorted);
  static Extent add(Extent lhs, Extent rhs);
  static Extent multiply(Extent lhs, Extent rhs);
  static Extent divide(Extent lhs, Extent rhs);
  static std::optional<Extent> divideExactly(Extent lhs, Extent rhs);
  std::vector<Term> getAllTerms() const;
  int64_t computeUsual() const;
  [[noreturn]] void reportNotConstant() const;

  int64_t number = 0;
  /// For each term its factor and then its atoms, or null if there is none.
  mlir::ArrayAttr terms;
};

/// A dynamic size, or a quotient that is not known to be exact.
class Extent::Atom {
public:
  bool isSize() const { return parts.size() == 2; }
  /// A size's name. Atoms are ordered by this text.
  llvm::StringRef getName() const;
  int64_t getUsual() const;
  operator Extent() const;
  Extent getDividend() const { return getOperand(2); }
  Extent getDivisor() const { return getOperand(3); }

  bool operator==(Atom other) const { return parts == other.parts; }
  bool operator<(Atom other) const { return getName() < other.getName(); }

private:
  friend class Extent;
  explicit Atom(mlir::ArrayAttr parts) : parts(parts) {}
  Extent getOperand(unsigned position) const;

  mlir::ArrayAttr parts;
};

/// A multiple of a product.
struct Extent::Term {
  int64_t factor;
  llvm::SmallVector<Atom, 3> atoms;
};

// Without these, an operation with a number could also be C's own.
#define FORSYDE_EXTENT_OPERATOR(op)                                            \
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>    \
  auto operator op(Extent lhs, T rhs) {                                        \
    return lhs op Extent(int64_t(rhs));                                        \
  }                                                                            \
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>    \
  auto operator op(T lhs, Extent rhs) {                                        \
    return Extent(int64_t(lhs)) op rhs;                                        \
  }
FORSYDE_EXTENT_OPERATOR(+)
FORSYDE_EXTENT_OPERATOR(-)
FORSYDE_EXTENT_OPERATOR(*)
FORSYDE_EXTENT_OPERATOR(/)
FORSYDE_EXTENT_OPERATOR(%)
FORSYDE_EXTENT_OPERATOR(==)
FORSYDE_EXTENT_OPERATOR(!=)
#undef FORSYDE_EXTENT_OPERATOR

/// Rounds up. Neither is negative.
inline Extent ceilDiv(Extent dividend, Extent divisor) {
  return dividend.isMultipleOf(divisor) ? dividend / divisor
                                        : (dividend + divisor - 1) / divisor;
}

using Shape = llvm::SmallVector<Extent, 4>;
using ShapeRef = llvm::ArrayRef<Extent>;

inline bool isConstant(ShapeRef shape) {
  return llvm::all_of(shape, std::mem_fn(&Extent::isConstant));
}
inline Shape toShape(llvm::ArrayRef<int64_t> numbers) {
  return {numbers.begin(), numbers.end()};
}
/// The extents must be constant.
inline llvm::SmallVector<int64_t> toNumbers(ShapeRef shape) {
  return {shape.begin(), shape.end()};
}
inline llvm::SmallVector<int64_t> getUsual(ShapeRef shape) {
  return llvm::map_to_vector(shape, std::mem_fn(&Extent::getUsual));
}

/// In the IR, each size stands with its usual value: `3 * H:1080 * W:1920`.
mlir::ParseResult parseExtent(mlir::AsmParser &parser, Extent &extent);
mlir::AsmPrinter &operator<<(mlir::AsmPrinter &printer, Extent extent);
llvm::raw_ostream &operator<<(llvm::raw_ostream &os, Extent extent);
mlir::Diagnostic &operator<<(mlir::Diagnostic &diagnostic, Extent extent);

} // namespace forsyde

template <>
struct mlir::FieldParser<forsyde::Extent> {
  static FailureOr<forsyde::Extent> parse(AsmParser &parser) {
    forsyde::Extent extent;
    if (forsyde::parseExtent(parser, extent))
      return failure();
    return extent;
  }
};

template <>
struct llvm::DenseMapInfo<forsyde::Extent> {
  using Extent = forsyde::Extent;
  static Extent getEmptyKey() { return DenseMapInfo<int64_t>::getEmptyKey(); }
  static Extent getTombstoneKey() {
    return DenseMapInfo<int64_t>::getTombstoneKey();
  }
  static unsigned getHashValue(Extent extent) { return hash_value(extent); }
  static bool isEqual(Extent lhs, Extent rhs) { return lhs == rhs; }
};

#endif // FORSYDE_DIALECT_FORSYDE_IR_EXTENT_H
