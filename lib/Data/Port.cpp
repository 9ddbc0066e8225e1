//===- Port.cpp - The tokens that a data file must hold -------------------===//

#include "forsyde/Data/Port.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <functional>
#include <numeric>

using namespace forsyde::data;

int64_t forsyde::data::getNumElements(const Shape &shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1},
                         std::multiplies<>());
}

std::string forsyde::data::toString(const Shape &shape) {
  return "(" + llvm::join(llvm::map_range(shape, llvm::itostr), ", ") +
         (shape.size() == 1 ? ",)" : ")");
}

bool Element::isComplex() const {
  auto isPart = [&](const Field &field, llvm::StringRef name, int64_t offset) {
    return field.name == name && field.offset == offset &&
           field.shape.empty() && field.element.kind == Float &&
           2 * field.element.bytes == bytes;
  };
  return fields.size() == 2 && isPart(fields[0], "re", 0) &&
         isPart(fields[1], "im", bytes / 2);
}

std::string Element::str() const {
  std::string bits = std::to_string(bytes * 8);
  switch (kind) {
  case Bool:
    return "bool";
  case Signed:
    return "int" + bits;
  case Unsigned:
    return "uint" + bits;
  case Float:
    return "float" + bits;
  case Record:
    break;
  }
  auto spell = [](const Field &field) {
    return field.name + ": " + field.element.str() +
           (field.shape.empty() ? "" : " " + toString(field.shape));
  };
  return "{" + llvm::join(llvm::map_range(fields, spell), ", ") + "}";
}

static void collectScalars(const Element &element, const std::string &path,
                           int64_t offset, std::vector<Scalar> &scalars) {
  if (element.kind != Element::Record)
    scalars.push_back({path, element, offset});
  for (const Field &field : element.fields) {
    std::string name = path.empty() ? field.name : path + "." + field.name;
    for (int64_t i = 0, e = getNumElements(field.shape); i < e; ++i)
      collectScalars(field.element,
                     field.shape.empty() ? name
                                         : name + "[" + llvm::itostr(i) + "]",
                     offset + field.offset + i * field.element.bytes, scalars);
  }
}

std::vector<Scalar> forsyde::data::getScalars(const Element &element) {
  std::vector<Scalar> scalars;
  collectScalars(element, "", 0, scalars);
  return scalars;
}

std::optional<Element> forsyde::data::getUniformScalar(const Element &element) {
  std::vector<Scalar> scalars = getScalars(element);
  int64_t end = 0;
  for (const Scalar &scalar : scalars) {
    if (scalar.offset != end ||
        !scalar.element.isSameScalar(scalars[0].element))
      return std::nullopt;
    end += scalar.element.bytes;
  }
  if (scalars.empty() || end != element.bytes)
    return std::nullopt;
  return scalars[0].element;
}
