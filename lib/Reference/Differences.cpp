//===- Differences.cpp - The numbers in which two tokens differ -----------===//

#include "Differences.h"
#include "Machine.h"
#include "forsyde/Data/DataFile.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <cstring>

using namespace forsyde;
using namespace forsyde::reference;

static bool isSame(const data::Scalar &scalar, const char *a, const char *b) {
  return std::memcmp(a + scalar.offset, b + scalar.offset,
                     getValueBytes(scalar)) == 0 ||
         (std::isnan(readScalar(scalar, a)) &&
          std::isnan(readScalar(scalar, b)));
}

std::string reference::print(const data::Scalar &scalar, const char *element) {
  std::string text;
  llvm::raw_string_ostream os(text);
  data::printToken(os, {"", scalar.element, {}}, element + scalar.offset);
  return text;
}

std::string reference::print(const Layout &layout, const char *element) {
  auto numbers = llvm::map_range(layout.scalars, [&](const auto &scalar) {
    return print(scalar, element);
  });
  std::string text = llvm::join(llvm::to_vector(numbers), ", ");
  return layout.scalars.size() == 1 ? text : "{" + text + "}";
}

Differences::Differences(const Token &expected, const char *actual)
    : layout(expected.layout), expected(expected.data), actual(actual) {
  if (std::memcmp(expected.data, actual, expected.getBytes()) == 0)
    return;
  for (int64_t i = 0; i != expected.size; ++i) {
    int64_t at = i * expected.layout->bytes;
    for (const data::Scalar &scalar : expected.layout->scalars)
      if (!isSame(scalar, expected.data + at, actual + at))
        open.push_back({i, &scalar});
  }
}

void Differences::explain(const char *trial) {
  llvm::erase_if(open, [&](const Number &number) {
    const data::Scalar &scalar = *number.scalar;
    int64_t at = number.element * layout->bytes;
    if (isSame(scalar, expected + at, trial + at))
      return false;
    long double centre = readScalar(scalar, expected + at);
    long double reach = std::abs(readScalar(scalar, trial + at) - centre);
    return !std::isfinite(reach) ||
           std::abs(readScalar(scalar, actual + at) - centre) <= 2 * reach;
  });
}
