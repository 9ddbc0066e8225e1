//===- Tokens.cpp - Initial values ----------------------------------------===//

#include "Tokens.h"
#include "Inference.h"
#include "forsyde/Data/DataFile.h"
#include "forsyde/Import/DataElement.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

/// A value whose elements differ is held in the IR and in the library.
static constexpr int64_t kMaxValueBytes = int64_t{1} << 30;

data::Element forsyde::getDataElement(Type type) {
  data::Element element;
  element.bytes = getElementBytes(type);
  if (isa<FloatType>(type))
    element.kind = data::Element::Float;
  else if (type.isInteger(1))
    element.kind = data::Element::Bool;
  else if (type.isInteger())
    element.kind = type.isUnsignedInteger() ? data::Element::Unsigned
                                            : data::Element::Signed;
  else
    for (FieldAttr field : cast<RecordType>(type).getFields()) {
      auto array = dyn_cast<RankedTensorType>(field.getFieldType());
      element.fields.push_back(
          {field.getName().str(),
           getDataElement(array ? array.getElementType()
                                : field.getFieldType()),
           field.getOffset(), array ? array.getShape().vec() : data::Shape()});
    }
  return element;
}

static std::string describe(const Process &process) {
  return process.describe() + ", key 'initial_value'";
}

static InFlightDiagnostic emitError(const Process &process) {
  return emitError(process.initialText->getLoc()) << describe(process) << ": ";
}

template <typename T>
static FailureOr<T> report(llvm::Expected<T> result, const Process &process) {
  if (result)
    return std::move(*result);
  return emitError(process) << llvm::toString(result.takeError());
}

/// The file that the value names, if any.
static std::optional<std::string> getPath(const Process &process) {
  StringRef text = process.initialText ? process.initialText->trimmed() : "";
  if (!text.consume_front("@"))
    return std::nullopt;
  return findBeside(process.initialText->getLoc(), text.ltrim());
}

/// Empty unless C has a builtin type for the element.
static std::string spellInC(const data::Element &element) {
  std::string integer = "int" + std::to_string(8 * element.bytes) + "_t";
  switch (element.kind) {
  case data::Element::Bool:
    return "_Bool";
  case data::Element::Signed:
    return integer;
  case data::Element::Unsigned:
    return "u" + integer;
  case data::Element::Float:
    return element.bytes == sizeof(_Float16)      ? "_Float16"
           : element.bytes == sizeof(float)       ? "float"
           : element.bytes == sizeof(double)      ? "double"
           : element.bytes == sizeof(long double) ? "long double"
                                                  : "";
  case data::Element::Record: {
    std::string part =
        element.isComplex() ? spellInC(element.fields[0].element) : "";
    return part.empty() ? part : part + " _Complex";
  }
  }
  llvm_unreachable("unknown kind of element");
}

std::string graphml::spellNumber(const c::Element &element) {
  auto record = dyn_cast<RecordType>(element.type);
  if (record && !record.getName().getValue().starts_with("complex_"))
    return "";
  return element.cType ? element.cType.str()
                       : spellInC(getDataElement(element.type));
}

FailureOr<const c::Element *>
TokenReader::suggestElement(const Process &process) {
  const c::Element *none = nullptr;
  std::optional<std::string> path = getPath(process);
  if (!path)
    return none;
  auto file = report(data::readShape(*path, process.describe()), process);
  if (failed(file))
    return failure();
  if (file->kind != data::FileShape::Array)
    return none;
  std::string type = spellInC(file->element);
  return type.empty() ? none : frontend.getBuiltinType(type);
}

static int64_t countOpeningBraces(StringRef text) {
  return text.take_while([](char c) { return c == '{' || llvm::isSpace(c); })
      .count('{');
}

/// `{1, 2}` is one struct and `{{1, 2}}` a list of one: a list opens more
/// braces than lead to a struct's first number.
static bool isListOf(RecordType record, StringRef text) {
  int64_t depth = 0;
  for (; record && !record.getFields().empty(); ++depth) {
    Type first = record.getFields().front().getFieldType();
    if (auto array = dyn_cast<RankedTensorType>(first)) {
      depth += array.getRank();
      first = array.getElementType();
    }
    record = dyn_cast<RecordType>(first);
  }
  return countOpeningBraces(text) > depth;
}

FailureOr<std::optional<Shape>>
TokenReader::suggestShape(const Process &process) {
  std::optional<Shape> shape;
  const c::Element &element = *process.outputs[0]->element;
  auto record = dyn_cast<RecordType>(element.type);
  if (std::optional<std::string> path = getPath(process)) {
    auto file = report(data::readShape(*path, process.describe()), process);
    if (failed(file))
      return failure();
    if (file->kind != data::FileShape::Array)
      return shape;
    shape.emplace(file->shape.begin(), file->shape.end());
    // A struct's fields may be the file's last axis.
    if (record && file->element.kind != data::Element::Record &&
        !shape->empty())
      shape->pop_back();

    return shape;
  }
  if (!process.initialText || process.kind == Kind::Delay)
    return shape;

  if (record && !isListOf(record, process.initialText->trimmed())) {
    // With more braces than one, it may be a list that leaves some out.
    if (countOpeningBraces(process.initialText->trimmed()) == 1)
      shape.emplace();
    return shape;
  }
  frontend.enter(process.graph->getBlock());
  const c::Initializer *value = frontend.evaluate(
      *process.initialText, element, /*isArray=*/true, {}, describe(process));
  if (!value)
    return failure();
  if (value->length > 0)
    shape = Shape{*value->length};
  return shape;
}

FailureOr<DenseElementsAttr> TokenReader::readC(const Process &process) {
  const Port &port = *process.outputs[0];
  SignalType type = port.getType();
  int64_t size = port.size / process.getNumLanes();
  auto record = dyn_cast<RecordType>(port.element->type);
  bool isArray =
      size > 1 || (record ? isListOf(record, process.initialText->trimmed())
                          : port.size > 1);
  frontend.enter(process.graph->getBlock());
  const c::Initializer *value =
      frontend.evaluate(*process.initialText, *port.element, isArray,
                        process.rowShape, describe(process));
  if (!value)
    return failure();
  // A list that is too long for one lane's state may hold those of all.
  if (value->length == port.size && size != port.size) {
    if (failed(checkInitialShape(process, size)))
      return failure();
    size = port.size;
  }
  if (value->length > size) {
    InFlightDiagnostic error = emitError(process);
    error << "the list has " << *value->length << " elements, but ";
    if (size == port.size)
      return error << "the token has " << size;
    return error << "a lane's state has " << size << ", and all have "
                 << port.size;
  }
  if (llvm::all_of(value->bytes, [](char byte) { return byte == 0; }))
    return getTokenAttr(type);
  Type element = type.getElementType();
  if (!value->length && !isa<RecordType>(element))
    return getTokenAttr(SignalType::get(1, element), value->bytes)
        .resizeSplat(RankedTensorType::get({port.size}, element));

  if (type.getTokenBytes() > kMaxValueBytes)
    return emitError(process)
           << "a token of over 1 GiB can only start as zero or as one number";
  std::vector<char> bytes(type.getTokenBytes());
  size_t period = getElementBytes(element) * (value->length ? size : 1);
  for (size_t offset = 0; offset < bytes.size(); offset += period)
    llvm::copy(value->bytes, &bytes[offset]);
  return getTokenAttr(type, bytes);
}

FailureOr<DenseElementsAttr> TokenReader::read(const Process &process) {
  const Port &port = *process.outputs[0];
  if (!process.initialText || port.size == 0)
    return getTokenAttr(port.getType());
  std::optional<std::string> path = getPath(process);
  if (!path)
    return readC(process);
  if (model.filesRead)
    model.filesRead->insert(*path);
  data::Port wanted{process.describe(), getDataElement(port.element->type),
                    data::Shape(port.shape->begin(), port.shape->end())};
  auto bytes = report(data::readToken(*path, wanted), process);
  if (failed(bytes))
    return failure();
  return getTokenAttr(port.getType(), *bytes);
}

LogicalResult TokenReader::readFill(Port &port) {
  frontend.enter(port.process->graph->getBlock());
  const c::Initializer *value =
      frontend.evaluate(*port.access.fillText, *port.element, /*isArray=*/false,
                        {}, port.describe() + ", key 'border'");
  if (value && llvm::any_of(value->bytes, [](char byte) { return byte != 0; }))
    port.access.fill =
        getTokenAttr(SignalType::get(1, port.element->type), value->bytes);
  return success(value != nullptr);
}
