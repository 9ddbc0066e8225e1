//===- Interface.cpp - A model as its callers see it ----------------------===//

#include "Interface.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;
namespace json = llvm::json;

//===----------------------------------------------------------------------===//
// Text in C
//===----------------------------------------------------------------------===//

std::string stub::quote(StringRef bytes) {
  std::string literal = "\"";
  for (unsigned char byte : bytes) {
    if (byte == '"' || byte == '\\') {
      literal += {'\\', static_cast<char>(byte)};
    } else if (llvm::isPrint(static_cast<char>(byte)) && byte != '*' &&
               byte != '?') {
      literal += static_cast<char>(byte);
    } else {
      // Those two could end a comment or start a trigraph.
      literal += {'\\', llvm::hexdigit(byte >> 6),
                  llvm::hexdigit((byte >> 3) & 7), llvm::hexdigit(byte & 7)};
    }
  }
  return literal + '"';
}

static bool isKeyword(StringRef word) {
  static constexpr llvm::StringLiteral keywords[] = {
#define KEYWORD(name, flags) #name,
#define CXX_KEYWORD_OPERATOR(name, token) #name,
#include "clang/Basic/TokenKinds.def"
  };
  return llvm::is_contained(keywords, word);
}

static bool isIdentifierCharacter(char c) {
  return llvm::isAlnum(c) || c == '_';
}

std::string Identifiers::claim(const Twine &text) {
  std::string stem;
  for (char c : text.str()) {
    if (isIdentifierCharacter(c))
      stem += c;
    else if (!StringRef(stem).ends_with("_"))
      stem += '_';
  }
  if (stem.empty() || llvm::isDigit(stem.front()))
    stem.insert(0, "_");
  if (isKeyword(stem))
    stem += '_';
  std::string identifier = stem;
  for (unsigned suffix = 2; !taken.insert(identifier).second; ++suffix)
    identifier = (stem + "_" + Twine(suffix)).str();
  return identifier;
}

//===----------------------------------------------------------------------===//
// Ports and their names
//===----------------------------------------------------------------------===//

std::string Interface::spell(Type element) const {
  if (auto record = dyn_cast<RecordType>(element))
    return records.lookup(record);
  if (element.isInteger(1))
    return "bool";
  if (auto integer = dyn_cast<IntegerType>(element))
    return llvm::formatv("{0}int{1}_t", integer.isUnsigned() ? "u" : "",
                         integer.getWidth());
  if (element.isF16())
    return "_Float16";
  if (element.isF32())
    return "float";
  return element.isF64() ? "double" : "long double";
}

static void nameRecords(Interface &interface, Identifiers &identifiers,
                        Type element) {
  auto record = dyn_cast<RecordType>(element);
  if (!record || interface.records.contains(record))
    return;
  for (FieldAttr field : record.getFields())
    nameRecords(interface, identifiers,
                getElementTypeOrSelf(field.getFieldType()));
  StringRef name = record.getName().getValue();
  if (!name.consume_front("struct "))
    name.consume_front("union ");
  interface.records[record] = identifiers.claim(
      interface.name + "_" + (name.empty() ? "record" : name));
}

/// Where ids differ only in what C cannot spell, one that it can spell keeps
/// its name.
static void namePorts(MutableArrayRef<Port> ports, const Twine &prefix,
                      Identifiers &identifiers) {
  for (bool isExact : {true, false})
    for (Port &port : ports)
      if (llvm::all_of(port.id, isIdentifierCharacter) == isExact)
        port.identifier = identifiers.claim(prefix + port.id);
}

static Port getPort(plan::BufferOp buffer) {
  PortAttr attribute = buffer.getPortAttr();
  Port port;
  port.id = attribute.getName();
  port.rate = attribute.getRate();
  port.type = SignalType::get(buffer.getType().getSize() / port.rate,
                              buffer.getType().getElementType());
  port.shape.assign(attribute.getShape());
  if (port.shape.empty() && port.type.getSize() != 1)
    port.shape.push_back(port.type.getSize());
  if (attribute.getCType() && !port.type.getElementType().isInteger(1))
    port.element = attribute.getCType().str();
  return port;
}

FailureOr<Interface> Interface::get(ModuleOp module) {
  Interface interface;
  for (auto program : module.getOps<plan::ProgramOp>()) {
    plan::ProgramOp &slot = program.getTarget() == plan::Target::CPU
                                ? interface.cpu
                                : interface.gpu;
    if (slot)
      return program.emitOpError("is the second for its target");
    slot = program;
  }
  if (!interface.cpu)
    return emitError(module.getLoc(), "expected a 'plan.program' on the CPU");
  interface.sizes = getDynamicSizes(module);
  interface.name = interface.cpu.getModel().str();
  if (interface.name == "forsyde")
    return emitError(interface.cpu.getLoc())
           << "a model cannot be named 'forsyde', which starts the names that "
              "all models share; choose another with --name";

  for (auto buffer : module.getOps<plan::BufferOp>()) {
    if (buffer.getKind() == plan::BufferKind::Input)
      interface.inputs.push_back(getPort(buffer));
    else if (buffer.getKind() == plan::BufferKind::Output)
      interface.outputs.push_back(getPort(buffer));
    else if (buffer.getKind() == plan::BufferKind::Parameter)
      interface.parameters.push_back(getPort(buffer));
  }

  Identifiers identifiers;
  for (StringRef fixed :
       {"model", "create", "run", "reset", "error", "destroy", "table"})
    identifiers.claim(interface.name + "_" + fixed);
  if (!interface.sizes.empty())
    identifiers.claim(interface.name + "_resize");
  namePorts(interface.parameters, interface.name + "_set_", identifiers);
  for (Port &port : llvm::concat<Port>(interface.inputs, interface.outputs,
                                       interface.parameters)) {
    nameRecords(interface, identifiers, port.type.getElementType());
    if (port.element.empty())
      port.element = interface.spell(port.type.getElementType());
  }
  interface.globalNames = identifiers.taken;
  // The prefixes keep ids such as `errno` apart from the caller's macros.
  namePorts(interface.inputs, "in_", identifiers);
  namePorts(interface.outputs, "out_", identifiers);
  return interface;
}

//===----------------------------------------------------------------------===//
// JSON
//===----------------------------------------------------------------------===//

static std::string toUTF8(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

/// An element, or an array in a record, as NumPy describes it.
static json::Value describe(Type type) {
  if (auto array = dyn_cast<RankedTensorType>(type))
    return json::Array{describe(array.getElementType()),
                       json::Array(array.getShape())};
  if (auto record = dyn_cast<RecordType>(type)) {
    json::Array names, formats, offsets;
    for (FieldAttr field : record.getFields()) {
      if (field.getName().empty())
        continue;
      names.push_back(toUTF8(field.getName()));
      formats.push_back(describe(field.getFieldType()));
      offsets.push_back(field.getOffset());
    }
    return json::Object{{"names", std::move(names)},
                        {"formats", std::move(formats)},
                        {"offsets", std::move(offsets)},
                        {"itemsize", record.getBytes()}};
  }
  char kind = 'f';
  if (type.isInteger(1))
    kind = 'b';
  else if (type.isInteger())
    kind = type.isUnsignedInteger() ? 'u' : 'i';
  int64_t bytes = getElementBytes(type);
  return llvm::formatv("{0}{1}{2}", bytes == 1 ? '|' : '<', kind, bytes).str();
}

static json::Array describe(ArrayRef<Port> ports) {
  json::Array array;
  for (const Port &port : ports) {
    array.push_back(json::Object{
        {"name", toUTF8(port.id)},
        {"dtype", describe(port.type.getElementType())},
        {"shape", json::Array(getUsual(port.shape))},
        {"bytes", port.type.getTokenBytes().getUsual()},
        {"alignment", getElementAlignment(port.type.getElementType())}});
    if (!isConstant(port.shape))
      array.back().getAsObject()->try_emplace(
          "axes", json::Array(llvm::map_range(
                      port.shape, [](Extent axis) { return axis.str(); })));
    if (port.rate != 1)
      array.back().getAsObject()->try_emplace("rate", port.rate);
  }
  return array;
}

std::string Interface::toJSON() const {
  json::Object ports{{"name", name},
                     {"inputs", describe(inputs)},
                     {"outputs", describe(outputs)},
                     {"parameters", describe(parameters)}};
  json::Array dynamic;
  for (Extent size : sizes)
    dynamic.push_back(
        json::Object{{"name", size.str()}, {"usual", size.getUsual()}});
  if (!dynamic.empty())
    ports["sizes"] = std::move(dynamic);
  return llvm::formatv("{0}", json::Value(std::move(ports)));
}
