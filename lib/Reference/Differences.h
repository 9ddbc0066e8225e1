//===- Differences.h - The numbers in which two tokens differ ---*- C++ -*-===//

#ifndef FORSYDE_LIB_REFERENCE_DIFFERENCES_H
#define FORSYDE_LIB_REFERENCE_DIFFERENCES_H

#include "Monitor.h"

namespace forsyde::reference {

/// For messages: one number of an element, and all of them.
std::string print(const data::Scalar &scalar, const char *element);
std::string print(const Layout &layout, const char *element);

/// The numbers in which `actual` differs from `expected`, less those that a
/// trial has explained.
class Differences {
public:
  Differences(const Token &expected, const char *actual);

  bool empty() const { return open.empty(); }
  void clear() { open.clear(); }
  void explain(const char *trial);
  /// Makes the trials that follow count from `actual`.
  void swapSides() { std::swap(expected, actual); }

  /// Of the first difference.
  int64_t getElement() const { return open.front().element; }
  const data::Scalar &getScalar() const { return *open.front().scalar; }

private:
  struct Number {
    int64_t element;
    const data::Scalar *scalar;
  };

  const Layout *layout;
  const char *expected, *actual;
  std::vector<Number> open;
};

} // namespace forsyde::reference

#endif // FORSYDE_LIB_REFERENCE_DIFFERENCES_H
