//===- Bools.cpp - The callers' bytes as values of `bool` -----------------===//

#include "Bools.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using llvm::formatv;

static bool containsBool(Type type) {
  auto record = dyn_cast<RecordType>(getElementTypeOrSelf(type));
  if (!record)
    return getElementTypeOrSelf(type).isInteger(1);
  return llvm::any_of(record.getFields(), [](FieldAttr field) {
    return containsBool(field.getFieldType());
  });
}

bool source::takesBools(plan::BufferOp buffer) {
  using plan::BufferKind;
  return (buffer.getKind() == BufferKind::Input ||
          buffer.getKind() == BufferKind::Parameter ||
          buffer.getKind() == BufferKind::Constant) &&
         containsBool(buffer.getType().getElementType());
}

/// `at` is the offset of a value of `type` in `data`.
static void printMends(Type type, const std::string &at, unsigned depth,
                       raw_ostream &os) {
  if (!containsBool(type))
    return;
  if (auto record = dyn_cast<RecordType>(type)) {
    for (FieldAttr field : record.getFields())
      printMends(field.getFieldType(),
                 formatv("{0} + {1}", at, field.getOffset()), depth, os);
  } else if (auto array = dyn_cast<ShapedType>(type)) {
    Type element = array.getElementType();
    os.indent(2 * depth) << formatv(
        "for (int64_t i{0} = 0; i{0} < {1}; ++i{0}) {{\n", depth,
        array.getNumElements());
    printMends(element,
               formatv("{0} + i{1} * {2}", at, depth, getElementBytes(element)),
               depth + 1, os);
    os.indent(2 * depth) << "}\n";
  } else {
    os.indent(2 * depth) << formatv("data[{0}] = data[{0}] != 0;\n", at);
  }
}

void source::printBoolCase(plan::BufferOp buffer, int position,
                           raw_ostream &os) {
  Type element = buffer.getType().getElementType();
  os << formatv("  case {0}:\n    for (int64_t at = first * {1}; at < bytes; "
                "at += step * {1}) {{\n",
                position, getElementBytes(element));
  printMends(element, "at", /*depth=*/3, os);
  os << "    }\n    break;\n";
}
