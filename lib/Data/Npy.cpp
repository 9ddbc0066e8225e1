//===- Npy.cpp - NumPy's array files --------------------------------------===//
//
// The rules by which an array fits a port are those of python/forsyde/_port.py,
// and test/Integration/Python/test_array_rules.py holds both to one table.
//
//===----------------------------------------------------------------------===//

#include "NpyHeader.h"
#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <cstring>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

static Expected<FileShape> readNpyShape(StringRef path, StringRef description,
                                        bool /*isOneToken*/) {
  Expected<PortFile> file = PortFile::open(path, description);
  if (!file)
    return file.takeError();
  Expected<NpyHeader> header = readNpyHeader(*file);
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
  NpyReader(PortFile file, NpyHeader header)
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
  bool bindFields(const Element &element);
  /// Converts `count` consecutive elements of the file from `index` on.
  Error convert(int64_t index, int64_t count, char *to, int64_t stride);

  PortFile file;
  NpyHeader header;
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

/// How many tokens an array holds, if it fits. Axes of length 1 do not matter,
/// and after an axis of ticks either side may be one flat row. Any other two
/// shapes of one size are more likely a mistake than not.
static std::optional<int64_t> countTicks(const Shape &array,
                                         const Shape &token) {
  if (squeeze(array) == squeeze(token))
    return 1;
  if (array.empty())
    return std::nullopt;
  Shape rest(array.begin() + 1, array.end());
  bool isFlat = rest.size() == 1 || token.size() == 1;
  if (isFlat ? getNumElements(rest) == getNumElements(token)
             : squeeze(rest) == squeeze(token))
    return array[0];
  return std::nullopt;
}

/// Whether the fields of the same name are arrays of the same shape.
static bool haveSameShapes(const Element &a, const Element &b) {
  return llvm::all_of(a.fields, [&](const Field &field) {
    return llvm::all_of(b.fields, [&](const Field &other) {
      return field.name != other.name ||
             (field.shape == other.shape &&
              haveSameShapes(field.element, other.element));
    });
  });
}

/// Pairs the numbers of two elements by name, whatever their layouts.
bool NpyReader::bindFields(const Element &element) {
  std::vector<Scalar> from = getScalars(header.element);
  std::vector<Scalar> to = getScalars(element);
  if (from.size() != to.size() || !haveSameShapes(header.element, element))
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

/// The type of a plain array that holds a struct along its last axis: that of
/// the struct's numbers, or else bytes.
static Element getPlainElement(const Element &record) {
  return getUniformScalar(record).value_or(Element{Element::Unsigned, 1, {}});
}

/// Says how NumPy would make an array of type `given` fit.
static std::string suggestConversion(const Element &given,
                                     const Element &wanted) {
  std::optional<Element> number = getUniformScalar(wanted);
  if (wanted.isComplex() && (given.isComplex() || given.fields.empty()))
    return "; convert it with astype('complex" +
           std::to_string(8 * wanted.bytes) + "')";
  if (!given.fields.empty() || !number)
    return "; convert it with astype, to fields of the port's names and types";
  return "; convert it with astype('" + number->str() + "')";
}

Error NpyReader::bind(const Port &port) {
  bool isPlain = port.element.kind == Element::Record &&
                 header.element.kind != Element::Record;
  Element element = isPlain ? getPlainElement(port.element) : port.element;
  if (!bindFields(element))
    return file.fail("the port takes " + port.element.str() +
                     ", but the file holds " + header.element.str() +
                     suggestConversion(header.element, port.element));

  Shape shape = port.shape;
  if (isPlain)
    shape.push_back(port.element.bytes / element.bytes);
  llvm::ArrayRef<int64_t> axes = header.shape;
  std::optional<int64_t> ticks =
      isPlain && !axes.empty() && axes.back() == shape.back()
          ? countTicks(axes.drop_back(), port.shape)
          : countTicks(axes, shape);
  if (!ticks)
    return file.fail("a token has shape " + toString(shape) +
                     ", but the file has shape " + toString(header.shape) +
                     ", which is neither one token nor a first axis of them");
  numTicks = *ticks;
  tokenShape = axes.drop_front(numTicks == 1 ? 0 : 1);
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
  Expected<NpyHeader> header = readNpyHeader(*file);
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
/// The header counts the tokens, and is put right once they are all there.
class NpyWriter : public Writer {
public:
  NpyWriter(PortFile file, Port port, size_t headerBytes)
      : file(std::move(file)), port(std::move(port)), headerBytes(headerBytes) {
  }

  Error write(const char *tokens, int64_t ticks) override {
    numTicks += ticks;
    return file.write(StringRef(tokens, ticks * port.getTokenBytes()));
  }
  Error finish() override {
    std::fflush(file.get());
    if (Error error =
            file.write(0, spellNpyHeader(port, numTicks, headerBytes)))
      return error;
    return file.close();
  }

private:
  PortFile file;
  Port port;
  size_t headerBytes;
  int64_t numTicks = 0;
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

static Expected<std::unique_ptr<Writer>> openNpyWriter(StringRef path,
                                                       const Port &port,
                                                       int64_t ticks,
                                                       StagedFiles &files) {
  Expected<PortFile> file = PortFile::create(path, port.description, files);
  if (!file)
    return file.takeError();
  std::string header = spellNpyHeader(port, ticks);
  if (Error error = file->write(header))
    return error;
  return std::make_unique<NpyWriter>(std::move(*file), port, header.size());
}

Expected<std::unique_ptr<Writer>>
forsyde::data::openSharedWriter(StringRef path, const Port &port, int64_t ticks,
                                const Share &share) {
  Expected<PortFile> file =
      PortFile::join(path, port.description, share.staged);
  if (!file)
    return file.takeError();
  return std::make_unique<SharedWriter>(std::move(*file),
                                        spellNpyHeader(port, ticks),
                                        port.getTokenBytes(), share);
}

const Format forsyde::data::kNpyFormat = {readNpyShape, openNpyReader,
                                          openNpyWriter};
