//===- Npy.cpp - NumPy's array files --------------------------------------===//
//
// A file is a magic string, a version, a Python dictionary that gives the type,
// order and shape of an array, and then the array's memory.
//
//===----------------------------------------------------------------------===//

#include "Formats.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cstring>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

static constexpr llvm::StringLiteral kMagic = "\x93NUMPY";
static constexpr bool kIsHostBig =
    llvm::endianness::native == llvm::endianness::big;

//===----------------------------------------------------------------------===//
// The header
//===----------------------------------------------------------------------===//

namespace {
struct Header {
  /// A complex number is a record of `re` and `im`.
  Element element;
  bool isComplex = false;
  /// The offset and size of each number whose bytes are in reverse order.
  std::vector<std::pair<int64_t, int64_t>> swaps;
  bool isFortran = false;
  Shape shape;
  int64_t dataOffset = 0;
};

/// Parses the Python literals that NumPy writes. Methods return true if they
/// succeed.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : text(text) {}
  bool parse(Header &result);

  /// A type that stopped the parser, such as that of strings.
  StringRef unsupported;

private:
  bool accept(StringRef token) {
    text = text.ltrim();
    return text.consume_front(token);
  }
  bool parseList(StringRef close, llvm::function_ref<bool()> parseItem);
  bool parseString(StringRef &value);
  bool parseShape(Shape &shape, int64_t &bytes);
  bool parseType(Header &type, int depth);
  bool parseScalarType(Header &type);
  bool parseField(Header &record, int depth);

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
      std::tie(value, text) = text.split(quote);
      return true;
    }
  }
  return false;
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

bool HeaderParser::parseScalarType(Header &type) {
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
bool HeaderParser::parseField(Header &record, int depth) {
  // Bounds the memory that a damaged header can ask for.
  constexpr int64_t kMaxRecordBytes = 1 << 24;
  StringRef name;
  Header type;
  Shape shape;
  if (!accept("(") || !parseString(name) || !accept(",") ||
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

bool HeaderParser::parseType(Header &type, int depth) {
  constexpr int kMaxDepth = 32;
  if (!accept("["))
    return parseScalarType(type);
  return depth < kMaxDepth &&
         parseList("]", [&] { return parseField(type, depth); });
}

bool HeaderParser::parse(Header &result) {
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

static Expected<Header> readHeader(PortFile &file) {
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

  Header header;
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

static Expected<FileShape> readNpyShape(StringRef path, StringRef description,
                                        bool /*isOneToken*/) {
  Expected<PortFile> file = PortFile::open(path, description);
  if (!file)
    return file.takeError();
  Expected<Header> header = readHeader(*file);
  if (!header)
    return header.takeError();
  return FileShape{FileShape::Array, header->shape, header->element};
}

/// Visits the stretches of the band within `bytes` of tokens.
static Error
forEachStretch(const Band &band, int64_t bytes,
               llvm::function_ref<Error(int64_t begin, int64_t count)> visit) {
  if (band.end - band.begin == band.rowBytes)
    return visit(0, bytes);
  for (int64_t row = 0; row < bytes; row += band.rowBytes)
    if (Error error = visit(row + band.begin, band.end - band.begin))
      return error;
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

namespace {
/// Bytes that go from an element of the file to one of the port.
struct Move {
  int64_t from, to, bytes;
};

class NpyReader : public Reader {
public:
  NpyReader(PortFile file, Header header)
      : file(std::move(file)), header(std::move(header)) {}

  Error bind(const Port &port);
  int64_t getNumTicks() const override { return numTicks; }
  Error read(char *tokens, int64_t ticks) override;
  Error skip(int64_t ticks) override {
    nextTick += ticks;
    return Error::success();
  }
  void narrow(const Band &wanted) override { band = wanted; }

private:
  bool bindShape(const Shape &shape, bool isFlat);
  bool bindFields(const Element &element);
  /// Converts `count` consecutive elements of the file from `index` on.
  Error convert(int64_t index, int64_t count, char *to, int64_t stride);

  PortFile file;
  Header header;
  /// The file's axes, without that of ticks.
  Shape tokenShape;
  std::vector<Move> moves;
  int64_t elementBytes = 0;
  int64_t numTicks = 0;
  int64_t nextTick = 0;
  Band band;
  /// The elements from `windowStart` on, so that small reads stay cheap.
  std::vector<char> window;
  int64_t windowStart = 0;
};
} // namespace

static Shape squeeze(Shape shape) {
  llvm::erase(shape, 1);
  return shape;
}

bool NpyReader::bindShape(const Shape &shape, bool isFlat) {
  if (!header.shape.empty() && header.shape != shape) {
    numTicks = header.shape[0];
    tokenShape.assign(header.shape.begin() + 1, header.shape.end());
    // Two different shapes of one size are more likely a mistake than not.
    if (getNumElements(tokenShape) == getNumElements(shape) &&
        (isFlat || tokenShape.size() == 1 ||
         squeeze(tokenShape) == squeeze(shape)))
      return true;
  }
  numTicks = 1;
  tokenShape = header.shape;
  return squeeze(tokenShape) == squeeze(shape);
}

/// Pairs the numbers of two elements by name, whatever their layouts.
bool NpyReader::bindFields(const Element &element) {
  std::vector<Scalar> from = getScalars(header.element);
  std::vector<Scalar> to = getScalars(element);
  if (from.size() != to.size())
    return false;
  if (!header.isComplex)
    for (std::vector<Scalar> *scalars : {&from, &to})
      llvm::sort(*scalars, [](const Scalar &a, const Scalar &b) {
        return a.path < b.path;
      });
  for (auto [source, target] : llvm::zip(from, to)) {
    if (!source.element.isSameScalar(target.element) ||
        (!header.isComplex && source.path != target.path))
      return false;
    moves.push_back({source.offset, target.offset, target.element.bytes});
  }
  elementBytes = element.bytes;
  return true;
}

Error NpyReader::bind(const Port &port) {
  Element element = port.element;
  Shape shape = port.shape;
  if (element.kind == Element::Record &&
      header.element.kind != Element::Record) {
    if (std::optional<Element> scalar = getUniformScalar(element)) {
      shape.push_back(element.bytes / scalar->bytes);
      element = *scalar;
    }
  }
  if (!bindFields(element))
    return file.fail("the port takes " + element.str() +
                     ", but the file holds " + header.element.str());
  if (!bindShape(shape, /*isFlat=*/shape.size() <= 1))
    return file.fail("a token has shape " + toString(shape) +
                     ", but the file has shape " + toString(header.shape) +
                     ", which is neither one token nor a first axis of them");
  return Error::success();
}

Error NpyReader::convert(int64_t index, int64_t count, char *to,
                         int64_t stride) {
  constexpr int64_t kWindowBytes = 1 << 16;
  int64_t bytes = header.element.bytes;
  for (int64_t end = index + count; index < end; ++index, to += stride) {
    int64_t offset = (index - windowStart) * bytes;
    if (offset < 0 || offset >= static_cast<int64_t>(window.size())) {
      int64_t size = bytes * std::min(getNumElements(header.shape) - index,
                                      kWindowBytes / bytes + 1);
      window.resize(size);
      windowStart = index;
      offset = 0;
      if (Error error =
              file.read(header.dataOffset + index * bytes, window.data(), size))
        return error;
      for (int64_t at = 0; at < size; at += bytes)
        for (auto [start, length] : header.swaps)
          std::reverse(&window[at + start], &window[at + start] + length);
    }
    for (const Move &move : moves)
      std::memcpy(to + move.to, &window[offset + move.from], move.bytes);
  }
  return Error::success();
}

Error NpyReader::read(char *tokens, int64_t ticks) {
  int64_t size = getNumElements(tokenShape);
  int64_t first = std::exchange(nextTick, nextTick + ticks);
  if (!header.isFortran) {
    bool isVerbatim =
        header.swaps.empty() && header.element.bytes == elementBytes &&
        llvm::all_of(moves, [](Move move) { return move.from == move.to; });
    int64_t start = first * size * elementBytes;
    return forEachStretch(
        band, ticks * size * elementBytes, [&](int64_t begin, int64_t count) {
          if (isVerbatim)
            return file.read(header.dataOffset + start + begin, tokens + begin,
                             count);
          return convert((start + begin) / elementBytes, count / elementBytes,
                         tokens + begin, elementBytes);
        });
  }

  // The first axis varies fastest, so each element's ticks lie together.
  for (int64_t stored = 0; stored < size; ++stored) {
    int64_t rest = stored;
    int64_t element = 0;
    for (int64_t axis : tokenShape) {
      element = element * axis + rest % axis;
      rest /= axis;
    }
    if (Error error =
            convert(stored * numTicks + first, ticks,
                    tokens + element * elementBytes, size * elementBytes))
      return error;
  }
  return Error::success();
}

static Expected<std::unique_ptr<Reader>> openNpyReader(StringRef path,
                                                       const Port &port) {
  Expected<PortFile> file = PortFile::open(path, port.description);
  if (!file)
    return file.takeError();
  Expected<Header> header = readHeader(*file);
  if (!header)
    return header.takeError();
  auto reader =
      std::make_unique<NpyReader>(std::move(*file), std::move(*header));
  if (Error error = reader->bind(port))
    return error;
  return reader;
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

namespace {
class NpyWriter : public Writer {
public:
  NpyWriter(PortFile file, int64_t tokenBytes)
      : file(std::move(file)), tokenBytes(tokenBytes) {}

  Error write(const char *tokens, int64_t ticks) override {
    return file.write(StringRef(tokens, ticks * tokenBytes));
  }
  Error finish() override { return file.close(); }

private:
  PortFile file;
  int64_t tokenBytes;
};

class SharedWriter : public Writer {
public:
  SharedWriter(PortFile file, std::string header, int64_t tokenBytes,
               const Share &share)
      : file(std::move(file)), header(std::move(header)),
        tokenBytes(tokenBytes), share(share),
        offset(static_cast<int64_t>(this->header.size()) +
               share.firstTick * tokenBytes) {}

  Error write(const char *tokens, int64_t ticks) override {
    int64_t start = std::exchange(offset, offset + ticks * tokenBytes);
    return forEachStretch(
        share.band, ticks * tokenBytes, [&](int64_t begin, int64_t count) {
          return file.write(start + begin, StringRef(tokens + begin, count));
        });
  }
  Error finish() override {
    if (share.writesHeader)
      if (Error error = file.write(0, header))
        return error;
    return file.close();
  }

private:
  PortFile file;
  std::string header;
  int64_t tokenBytes;
  Share share;
  /// Of the next token.
  int64_t offset;
};
} // namespace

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

static std::string spellHeader(const Port &port, int64_t ticks) {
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
  text.resize(llvm::alignTo(start + text.size() + 1, 64) - start - 1, ' ');
  text += '\n';
  for (size_t i = 0; i < lengthBytes; ++i)
    header += static_cast<char>(text.size() >> (8 * i));
  return header + text;
}

static Expected<std::unique_ptr<Writer>> openNpyWriter(StringRef path,
                                                       const Port &port,
                                                       int64_t ticks,
                                                       StagedFiles &files) {
  Expected<PortFile> file = PortFile::create(path, port.description, files);
  if (!file)
    return file.takeError();
  if (Error error = file->write(spellHeader(port, ticks)))
    return error;
  return std::make_unique<NpyWriter>(std::move(*file), port.getTokenBytes());
}

Expected<std::unique_ptr<Writer>>
forsyde::data::openSharedWriter(StringRef path, const Port &port, int64_t ticks,
                                const Share &share) {
  Expected<PortFile> file =
      PortFile::join(path, port.description, share.staged);
  if (!file)
    return file.takeError();
  return std::make_unique<SharedWriter>(
      std::move(*file), spellHeader(port, ticks), port.getTokenBytes(), share);
}

const Format forsyde::data::kNpyFormat = {readNpyShape, openNpyReader,
                                          openNpyWriter};
