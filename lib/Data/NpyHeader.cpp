//===- NpyHeader.cpp - What a .npy file says of its array -----------------===//

#include "NpyHeader.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

static constexpr llvm::StringLiteral kMagic = "\x93NUMPY";
static constexpr bool kIsHostBig =
    llvm::endianness::native == llvm::endianness::big;

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

namespace {
/// Parses the Python literals that NumPy writes. Methods return true if they
/// succeed.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : text(text) {}
  bool parse(NpyHeader &result);

  /// A type that stopped the parser, such as that of strings.
  StringRef unsupported;

private:
  bool accept(StringRef token) {
    text = text.ltrim();
    return text.consume_front(token);
  }
  bool parseList(StringRef close, llvm::function_ref<bool()> parseItem);
  bool parseString(StringRef &value);
  bool parseFieldName(StringRef &name);
  bool parseShape(Shape &shape, int64_t &bytes);
  bool parseType(NpyHeader &type, int depth);
  bool parseScalarType(NpyHeader &type);
  bool parseField(NpyHeader &record, int depth);

  StringRef text;
};
} // namespace

bool HeaderParser::parseList(StringRef close,
                             llvm::function_ref<bool()> parseItem) {
  while (!accept(close)) {
    if (!parseItem())
      return false;
    if (!accept(","))
      return accept(close);
  }
  return true;
}

bool HeaderParser::parseString(StringRef &value) {
  for (StringRef quote : {"'", "\""}) {
    if (accept(quote)) {
      size_t end = 0;
      while (end < text.size() && text[end] != quote[0])
        end += text[end] == '\\' ? 2 : 1;
      value = text.take_front(end);
      text = text.substr(end + 1);
      return true;
    }
  }
  return false;
}

/// Parses `name` or `(title, name)`.
bool HeaderParser::parseFieldName(StringRef &name) {
  if (!accept("("))
    return parseString(name);
  StringRef title;
  return parseString(title) && accept(",") && parseString(name) && accept(")");
}

/// Multiplies `bytes` by each size that is not zero.
bool HeaderParser::parseShape(Shape &shape, int64_t &bytes) {
  return accept("(") && parseList(")", [&] {
           int64_t &size = shape.emplace_back();
           if (text.consumeInteger(10, size) || size < 0)
             return false;
           accept("L"); // Python 2's long integers.
           return !llvm::MulOverflow(bytes, std::max<int64_t>(size, 1), bytes);
         });
}

bool HeaderParser::parseScalarType(NpyHeader &type) {
  StringRef code;
  if (!parseString(code))
    return false;
  StringRef rest = code.ltrim("<>|=");
  uint16_t bytes = 0;
  if (rest.empty() || !StringRef("biufcV").contains(rest[0]) ||
      rest.drop_front().getAsInteger(10, bytes) || bytes == 0) {
    unsupported = code;
    return false;
  }
  type.element.bytes = bytes;
  if (rest[0] == 'V') // Padding.
    return true;

  type.isComplex = rest[0] == 'c';
  Element number{rest[0] == 'b'   ? Element::Bool
                 : rest[0] == 'i' ? Element::Signed
                 : rest[0] == 'u' ? Element::Unsigned
                                  : Element::Float,
                 type.isComplex ? bytes / 2 : bytes,
                 {}};
  if (type.isComplex)
    type.element.fields = {{"re", number, 0, {}},
                           {"im", number, number.bytes, {}}};
  else
    type.element = number;
  if (code.starts_with(kIsHostBig ? "<" : ">"))
    for (const Scalar &scalar : getScalars(type.element))
      type.swaps.emplace_back(scalar.offset, number.bytes);
  return true;
}

/// Parses `(name, type)` or `(name, type, shape)`.
bool HeaderParser::parseField(NpyHeader &record, int depth) {
  // Bounds the memory that a damaged header can ask for.
  constexpr int64_t kMaxRecordBytes = 1 << 24;
  StringRef name;
  NpyHeader type;
  Shape shape;
  if (!accept("(") || !parseFieldName(name) || !accept(",") ||
      !parseType(type, depth + 1))
    return false;
  int64_t bytes = std::max<int64_t>(type.element.bytes, 1);
  int64_t offset = record.element.bytes;
  if ((accept(",") && !parseShape(shape, bytes)) || !accept(")") ||
      bytes > kMaxRecordBytes - offset)
    return false;

  for (int64_t i = 0, e = getNumElements(shape); i < e; ++i) {
    for (auto [start, size] : type.swaps)
      record.swaps.emplace_back(record.element.bytes + start, size);
    record.element.bytes += type.element.bytes;
  }
  if (!name.empty())
    record.element.fields.push_back({name.str(), type.element, offset, shape});
  return true;
}

bool HeaderParser::parseType(NpyHeader &type, int depth) {
  constexpr int kMaxDepth = 32;
  if (!accept("["))
    return parseScalarType(type);
  return depth < kMaxDepth &&
         parseList("]", [&] { return parseField(type, depth); });
}

bool HeaderParser::parse(NpyHeader &result) {
  llvm::SmallVector<StringRef> keys;
  int64_t bytes = 1;
  auto parseEntry = [&] {
    StringRef key;
    if (!parseString(key) || !accept(":") || llvm::is_contained(keys, key))
      return false;
    keys.push_back(key);
    if (key == "descr")
      return parseType(result, 0);
    if (key == "shape")
      return parseShape(result.shape, bytes);
    result.isFortran = accept("True");
    return key == "fortran_order" && (result.isFortran || accept("False"));
  };
  return accept("{") && parseList("}", parseEntry) && keys.size() == 3 &&
         !llvm::MulOverflow(bytes, result.element.bytes, bytes);
}

Expected<NpyHeader> forsyde::data::readNpyHeader(PortFile &file) {
  std::string start(std::min<int64_t>(file.getSize(), 12), '\0');
  if (Error error =
          file.read(0, start.data(), static_cast<int64_t>(start.size())))
    return error;
  if (!StringRef(start).starts_with(kMagic))
    return file.fail("this is not a .npy file, as numpy.save writes them");
  if (start.size() < 12)
    return file.fail("the file is truncated");
  int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3)
    return file.fail("version " + Twine(version) + " of .npy is not supported");

  int64_t offset = version == 1 ? 10 : 12;
  int64_t length = version == 1 ? llvm::support::endian::read16le(&start[8])
                                : llvm::support::endian::read32le(&start[8]);
  if (offset + length > file.getSize())
    return file.fail("the file is truncated");
  std::string text(length, '\0');
  if (Error error = file.read(offset, text.data(), length))
    return error;
  if (version < 3)
    text = convertLatin1ToUTF8(text);

  NpyHeader header;
  HeaderParser parser(text);
  if (!parser.parse(header)) {
    if (parser.unsupported.empty())
      return file.fail("the header of the .npy file is damaged");
    return file.fail("the file's type '" + parser.unsupported +
                     "' is not made of numbers");
  }
  header.dataOffset = offset + length;

  int64_t needed = getNumElements(header.shape) * header.element.bytes;
  int64_t present = file.getSize() - header.dataOffset;
  if (present != needed)
    return file.fail(Twine("the file is ") +
                     (present < needed ? "truncated" : "too long") +
                     ": shape " + toString(header.shape) + " takes " +
                     Twine(needed) + " bytes, but there are " + Twine(present));
  return header;
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

static std::string spellType(const Element &element) {
  if (element.kind != Element::Record || element.isComplex())
    return std::string(kIsHostBig ? "'>" : "'<") + "biufc"[element.kind] +
           llvm::itostr(element.bytes) + "'";

  std::string text = "[";
  int64_t end = 0;
  auto padTo = [&](int64_t offset) {
    if (offset > end)
      text += "('', '|V" + llvm::itostr(offset - end) + "'), ";
  };
  // A std::tuple keeps its items backwards.
  std::vector<Field> fields = element.fields;
  llvm::sort(fields, [](const Field &a, const Field &b) {
    return a.offset < b.offset;
  });
  for (const Field &field : fields) {
    padTo(field.offset);
    text += "('";
    // Python reads the same bytes, whatever a name holds.
    for (char c : field.name)
      text += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
    text += "', " + spellType(field.element) +
            (field.shape.empty() ? "" : ", " + toString(field.shape)) + "), ";
    end = field.offset + field.element.bytes * getNumElements(field.shape);
  }
  padTo(element.bytes);
  return text + "]";
}

std::string forsyde::data::spellNpyHeader(const Port &port, int64_t ticks,
                                          size_t minBytes) {
  Shape shape = port.shape;
  shape.insert(shape.begin(), ticks);
  std::string text = "{'descr': " + spellType(port.element) +
                     ", 'fortran_order': False, 'shape': " + toString(shape) +
                     ", }";
  // More programs read version 1, but only version 3 is UTF-8 and unbounded.
  bool isPlain = text.size() < 65000 && llvm::isASCII(text);
  std::string header = kMagic.str() + (isPlain ? '\1' : '\3') + '\0';
  size_t lengthBytes = isPlain ? 2 : 4;
  size_t start = header.size() + lengthBytes;
  text.resize(llvm::alignTo(std::max(start + text.size() + 1, minBytes), 64) -
                  start - 1,
              ' ');
  text += '\n';
  for (size_t i = 0; i < lengthBytes; ++i)
    header += static_cast<char>(text.size() >> (8 * i));
  return header + text;
}
