//===- Port.h - The tokens that a data file must hold -----------*- C++ -*-===//

#ifndef FORSYDE_DATA_PORT_H
#define FORSYDE_DATA_PORT_H

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace forsyde::data {

using Shape = std::vector<int64_t>;

int64_t getNumElements(const Shape &shape);
/// Spells a shape as NumPy does: `(480, 640)`.
std::string toString(const Shape &shape);

struct Field;

/// The layout of an element in memory.
struct Element {
  enum Kind : uint8_t { Bool, Signed, Unsigned, Float, Record };

  Kind kind = Record;
  /// The distance between two elements, padding included.
  int64_t bytes = 0;
  std::vector<Field> fields;

  bool isSameScalar(const Element &other) const {
    return kind != Record && kind == other.kind && bytes == other.bytes;
  }
  /// A complex number is a record of just `re` and `im`.
  bool isComplex() const;
  /// Spells the element with NumPy's names: `uint8`, `{x: float32, ...}`.
  std::string str() const;
};

struct Field {
  std::string name;
  Element element;
  int64_t offset = 0;
  /// Empty unless the field is an array.
  Shape shape;
};

/// One number inside an element.
struct Scalar {
  /// How C would reach it from the element: `at.x`, `taps[2]`.
  std::string path;
  Element element;
  int64_t offset = 0;
};

/// The numbers of an element in order of declaration, with arrays unrolled.
std::vector<Scalar> getScalars(const Element &element);

/// The one type of all the numbers of an element, if they lie back to back.
/// Such a record, a pixel or a point, may be stored as a last axis.
std::optional<Element> getUniformScalar(const Element &element);

/// An input, an output, a parameter or a constant.
struct Port {
  /// What messages call it: `input 'image'`.
  std::string description;
  Element element;
  /// The axes of one token: none for a scalar.
  Shape shape;

  int64_t getTokenBytes() const {
    return getNumElements(shape) * element.bytes;
  }
};

/// The bytes from `begin` up to `end` of each row, where a token is whole rows.
struct Band {
  int64_t rowBytes = 0, begin = 0, end = 0;
};

} // namespace forsyde::data

#endif // FORSYDE_DATA_PORT_H
