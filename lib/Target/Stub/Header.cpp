//===- Header.cpp - The header that declares a model's C API --------------===//

#include "Interface.h"

#include "forsyde/Target/Stub/Stub.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;
using llvm::formatv;

static constexpr llvm::StringLiteral kSharedTypes =
#include "Types.h.inc"
    ;

static std::string spellAxes(ShapeRef shape) {
  std::string axes;
  for (Extent extent : shape)
    axes += "[" + extent.str() + "]";
  return axes;
}

//===----------------------------------------------------------------------===//
// Records
//===----------------------------------------------------------------------===//

namespace {
struct Member {
  std::string name, declaration;
  int64_t offset, bytes, alignment;
};
} // namespace

/// The named fields, by offset.
static SmallVector<Member> getMembers(const Interface &interface,
                                      RecordType record, Identifiers &names) {
  SmallVector<Member> members;
  for (FieldAttr field : record.getFields()) {
    Type element = getElementTypeOrSelf(field.getFieldType());
    ArrayRef<int64_t> shape;
    if (auto array = dyn_cast<RankedTensorType>(field.getFieldType()))
      shape = array.getShape();
    int64_t bytes = getElementBytes(element) * llvm::product_of(shape);
    if (field.getName().empty() || bytes == 0)
      continue;
    std::string name = names.claim(field.getName());
    auto *place = llvm::partition_point(members, [&](const Member &member) {
      return member.offset <= field.getOffset();
    });
    members.insert(place,
                   {name,
                    formatv("{0} {1}{2};", interface.spell(element), name,
                            spellAxes(toShape(shape))),
                    field.getOffset(), bytes, getElementAlignment(element)});
  }
  return members;
}

/// Writes a struct with the record's layout, and checks that make a compiler
/// confirm it. Padding is spelled out only where C would not leave it, so that
/// an ordinary struct reads, and is initialised, like the user's own.
static void printRecord(const Interface &interface, RecordType record,
                        StringRef name, raw_ostream &os) {
  Identifiers names;
  SmallVector<Member> members = getMembers(interface, record, names);
  bool isPacked = llvm::any_of(members, [&](const Member &member) {
    return member.alignment > record.getAlignment() ||
           member.offset % member.alignment != 0;
  });
  bool isAlignedByMember = llvm::any_of(members, [&](const Member &member) {
    return member.alignment == record.getAlignment();
  });
  StringRef packed = isPacked ? "__attribute__((packed)) " : "";
  os << "typedef struct " << packed;
  if (isPacked || !isAlignedByMember)
    os << formatv("__attribute__((aligned({0}))) ", record.getAlignment());
  os << name << " {\n";

  int64_t end = 0;
  auto padTo = [&](int64_t offset, int64_t alignment) {
    if (llvm::alignTo(end, isPacked ? 1 : alignment) !=
        static_cast<uint64_t>(offset))
      os << formatv("  unsigned char {0}[{1}];\n", names.claim("padding"),
                    offset - end);
  };
  std::string checks;
  for (ArrayRef<Member> rest = members; !rest.empty();) {
    // Fields at one offset form a union. One that starts inside another is
    // left out; its bytes are there all the same.
    int64_t offset = rest.front().offset;
    ArrayRef<Member> group = rest.take_while(
        [&](const Member &member) { return member.offset == offset; });
    rest = rest.drop_front(group.size());
    if (offset < end)
      continue;
    int64_t bytes = 0, alignment = 1;
    for (const Member &member : group) {
      bytes = std::max(bytes, member.bytes);
      alignment = std::max(alignment, member.alignment);
    }
    padTo(offset, alignment);
    end = offset +
          static_cast<int64_t>(llvm::alignTo(bytes, isPacked ? 1 : alignment));
    bool isUnion = group.size() > 1;
    if (isUnion)
      os << "  union " << packed << "{\n";
    for (const Member &member : group) {
      os.indent(isUnion ? 4 : 2) << member.declaration << "\n";
      checks += formatv(" &&\n              offsetof({0}, {1}) == {2}", name,
                        member.name, offset);
    }
    if (isUnion)
      os << "  };\n";
  }
  padTo(record.getBytes(), record.getAlignment());
  os << "} " << name << ";\n"
     << formatv(
            "static_assert(sizeof({0}) == {1} && __alignof__({0}) == {2}{3},"
            "\n              \"{0} must be laid out as in the model\");\n\n",
            name, record.getBytes(), record.getAlignment(), checks);
}

void stub::printRecords(const Interface &interface, raw_ostream &os) {
  for (const auto &[record, name] : interface.records)
    printRecord(interface, record, name, os);
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

static std::string describeToken(const Port &port) {
  return formatv("/* {0}: {1}{2} */", quote(port.id), port.element,
                 spellAxes(port.shape));
}

static void printRun(const Interface &interface, raw_ostream &os) {
  auto ports = llvm::concat<const Port>(interface.inputs, interface.outputs);
  bool hasRates =
      llvm::any_of(ports, [](const Port &port) { return port.rate != 1; });
  if (hasRates) {
    os << "/* A tick is a period, in which each port has so many tokens. */\n";
    for (const Port &port : ports)
      os << formatv("#define {0}_{1}_RATE {2}\n", interface.name,
                    port.identifier, port.rate);
    os << "\n";
  }
  os << "/* Each array has `ticks` " << (hasRates ? "periods" : "tokens")
     << " back to back, in host or device memory. */\n"
     << formatv("forsyde_status {0}_run(\n    {0}_model *model, int64_t ticks",
                interface.name);
  auto printArguments = [&](ArrayRef<Port> ports, StringRef qualifier) {
    for (const Port &port : ports)
      os << formatv(",\n    {0}{1} *{2} {3}", qualifier, port.element,
                    port.identifier, describeToken(port));
  };
  printArguments(interface.inputs, "const ");
  printArguments(interface.outputs, "");
  os << ");\n\n";
}

static void printResize(const Interface &interface, raw_ostream &os) {
  os << "/* Changes the sizes and resets the state. A parameter whose size "
        "changes goes\n"
        "   back to its default. */\n"
     << formatv("forsyde_status {0}_resize(\n    {0}_model *model",
                interface.name);
  for (Extent size : interface.sizes)
    os << formatv(",\n    int64_t size_{0} /* at first {1} */", size.str(),
                  size.getUsual());
  os << ");\n\n";
}

void stub::printTypes(const Interface &interface, raw_ostream &os) {
  if (!interface.records.empty())
    os << "#include <assert.h>\n";
  os << "#include <stdbool.h>\n#include <stddef.h>\n"
     << kSharedTypes.drop_until([](char c) { return c == '\n'; }).drop_front()
     << "\n";
  printRecords(interface, os);
}

void stub::printHeader(const Interface &interface, raw_ostream &os) {
  StringRef name = interface.name;
  os << formatv("/* The C API of the model {0}. Generated by forsyde. */\n\n"
                "#ifndef FORSYDE_MODEL_{0}_H\n#define FORSYDE_MODEL_{0}_H\n\n",
                name);
  printTypes(interface, os);
  os << "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n";

  os << formatv(R"(typedef struct {0}_model {0}_model;

/* `options` may be null. After a failure, *model is null. */
forsyde_status {0}_create({0}_model **model, const forsyde_options *options);

)",
                name);
  if (!interface.sizes.empty())
    printResize(interface, os);
  printRun(interface, os);
  for (const Port &port : interface.parameters)
    os << "/* Copies the value, which then survives a reset. */\n"
       << formatv("forsyde_status {0}(\n    {1}_model *model, const {2} *value "
                  "{3});\n\n",
                  port.identifier, name, port.element, describeToken(port));
  os << formatv(R"(/* Goes back to before the first tick. */
forsyde_status {0}_reset({0}_model *model);

/* Why the last call failed; given null, why this thread's create failed. */
const char *{0}_error(const {0}_model *model);

void {0}_destroy({0}_model *model);

const forsyde_table *{0}_table(void);

)",
                name)
     << "#ifdef __cplusplus\n}\n#endif\n\n"
     << formatv("#endif /* FORSYDE_MODEL_{0}_H */\n", name);
}

LogicalResult forsyde::translateToHeader(ModuleOp plan, raw_ostream &os) {
  FailureOr<Interface> interface = Interface::get(plan);
  if (failed(interface))
    return failure();
  printHeader(*interface, os);
  return success();
}
