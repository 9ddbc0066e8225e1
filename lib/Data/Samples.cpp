//===- Samples.cpp - Sound and radio samples as tokens --------------------===//

#include "Samples.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <array>
#include <cmath>
#include <cstring>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

/// Numbers are converted about so many at a time, which keeps them in the
/// cache.
constexpr int64_t kBatch = 1 << 15;

/// The numbers of a batch of whole samples.
static int64_t getBatch(const SampleType &type) {
  return llvm::divideCeilSigned(kBatch, type.getNumbers()) * type.getNumbers();
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

std::optional<SampleType> SampleType::parse(StringRef name) {
  llvm::SmallVector<StringRef> parts;
  if (!llvm::Regex("^([cr])([iu]8|[iu]16|[iuf]32|f64)(_le|_be)?$")
           .match(name, &parts))
    return std::nullopt;
  SampleType type;
  type.isComplex = parts[1] == "c";
  type.isBigEndian = parts[3] == "_be";
  type.number.kind = parts[2][0] == 'f'   ? Element::Float
                     : parts[2][0] == 'i' ? Element::Signed
                                          : Element::Unsigned;
  llvm::to_integer(parts[2].drop_front(), type.number.bytes);
  type.number.bytes /= 8;
  return type;
}

std::string SampleType::str() const {
  std::string name = isComplex ? "c" : "r";
  name += number.kind == Element::Float    ? 'f'
          : number.kind == Element::Signed ? 'i'
                                           : 'u';
  name += llvm::itostr(8 * number.bytes);
  if (number.bytes > 1)
    name += isBigEndian ? "_be" : "_le";
  return parse(name) ? name : "";
}

FileShape SampleType::getShape() const {
  Element pair{Element::Record,
               2 * number.bytes,
               {{"re", number, 0, {}}, {"im", number, number.bytes, {}}}};
  return {FileShape::Samples, {channels}, isComplex ? pair : number};
}

//===----------------------------------------------------------------------===//
// Scaling
//===----------------------------------------------------------------------===//

template <typename T>
constexpr double kFullScale = double(uint64_t{1} << ((8 * sizeof(T)) - 1));
/// The integer that stands for silence.
template <typename T>
constexpr double kZero = std::is_unsigned_v<T> ? kFullScale<T> : 0;

template <typename T>
static void decode(const char *from, double *to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, from + (i * sizeof(T)), sizeof(T));
    to[i] = double(value);
    if constexpr (std::is_integral_v<T>)
      to[i] = (to[i] - kZero<T>) / kFullScale<T>;
  }
}

template <typename T>
static void encode(const double *from, char *to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    double number = from[i];
    if constexpr (std::is_integral_v<T>)
      number = kZero<T> + quantize(number, kFullScale<T>);
    T value = T(number);
    std::memcpy(to + (i * sizeof(T)), &value, sizeof(T));
  }
}

/// Calls `use` with a value of the number's C type, if samples can have that.
template <typename Use>
static bool dispatch(const Element &number, Use use) {
  auto tryAs = [&](auto value, Element::Kind kind) {
    bool fits = number.kind == kind && number.bytes == sizeof(value);
    if (fits)
      use(value);
    return fits;
  };
  return tryAs(uint8_t(), Element::Unsigned) ||
         tryAs(uint16_t(), Element::Unsigned) ||
         tryAs(uint32_t(), Element::Unsigned) ||
         tryAs(int8_t(), Element::Signed) ||
         tryAs(int16_t(), Element::Signed) ||
         tryAs(int32_t(), Element::Signed) ||
         tryAs(_Float16(), Element::Float) || tryAs(float(), Element::Float) ||
         tryAs(double(), Element::Float);
}

/// Scales and rounds `count` numbers, and clips them to the range of `toType`.
static void convertNumbers(const char *from, const Element &fromType, char *to,
                           const Element &toType, int64_t count) {
  if (fromType.isSameScalar(toType)) {
    std::copy_n(from, count * toType.bytes, to);
    return;
  }
  std::array<double, 1024> numbers{};
  for (int64_t done = 0; done < count; done += numbers.size()) {
    int64_t size = std::min<int64_t>(count - done, numbers.size());
    dispatch(fromType, [&](auto value) {
      decode<decltype(value)>(from + (done * sizeof(value)), numbers.data(),
                              size);
    });
    dispatch(toType, [&](auto value) {
      encode<decltype(value)>(numbers.data(), to + (done * sizeof(value)),
                              size);
    });
  }
}

static void swapBytes(llvm::MutableArrayRef<char> bytes, int64_t size) {
  for (char *number = bytes.begin(); number != bytes.end(); number += size)
    std::reverse(number, number + size);
}

//===----------------------------------------------------------------------===//
// Tokens as samples
//===----------------------------------------------------------------------===//

/// The channels of a port, if a stream of so many is at hand. A lone axis that
/// is too long for channels holds consecutive samples.
static int64_t countChannels(const Port &port, int64_t likely) {
  if (port.element.kind == Element::Record && !port.element.isComplex())
    return int64_t(getScalars(port.element).size());
  if (port.shape.empty())
    return 1;
  int64_t last = port.shape.back();
  return port.shape.size() > 1 || last <= kMaxLoneChannels || last == likely
             ? last
             : 1;
}

static Expected<SampleType>
describePort(const Port &port, int64_t likely,
             llvm::function_ref<Error(const Twine &)> fail) {
  std::optional<Element> number = getUniformScalar(port.element);
  if (!number || !dispatch(*number, [](auto) {}))
    return fail("samples are floats or integers of up to 32 bits, but the "
                "port has " +
                port.element.str());
  if (port.getTokenBytes() == 0)
    return fail("the port's tokens are empty");
  return SampleType{*number, port.element.isComplex(), /*isBigEndian=*/false,
                    countChannels(port, likely)};
}

Expected<SampleType>
forsyde::data::getSampleType(const Destination &destination, const Port &port) {
  return describePort(port, destination.inputChannels,
                      [&](const Twine &problem) {
                        return makeFileError(destination.path,
                                             port.description + ": " + problem);
                      });
}

/// The samples in a token. A file's numbers may be wider than the port's.
static int64_t getTokenSamples(const Port &port, const SampleType &type) {
  return port.getTokenBytes() / getUniformScalar(port.element)->bytes /
         type.getNumbers();
}

int64_t forsyde::data::countSamples(const Port &port) {
  auto type = llvm::expectedToOptional(getSampleType({}, port));
  return type ? getTokenSamples(port, *type) : 1;
}

double forsyde::data::getSampleRate(const Destination &destination,
                                    const Port &port, const SampleType &type) {
  return destination.getRate(getTokenSamples(port, type));
}

Error forsyde::data::refuseNoRate(StringRef path, const Port &port) {
  return makeFileError(path, port.description +
                                 ": the format needs a rate, and no input has "
                                 "one; give --rate PORT=HZ for an input or for "
                                 "this output");
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

static std::string spellChannels(const SampleType &type) {
  return llvm::itostr(type.channels) + (type.isComplex ? " complex" : "") +
         (type.channels == 1 ? " channel" : " channels");
}

SampleReader::SampleReader(ByteStream bytes, SampleType type, double rate)
    : StreamReader(std::move(bytes)), type(std::move(type)), rate(rate) {
  if (!stream.isPipe())
    length = stream.getReadyBytes() / this->type.number.bytes;
}

Error SampleReader::adopt(const Port &port) {
  Expected<SampleType> own =
      describePort(port, type.channels,
                   [&](const Twine &problem) { return stream.fail(problem); });
  if (!own)
    return own.takeError();
  // Nothing in a bare stream of numbers tells its channels.
  if (type.channels == 0)
    type.channels = own->channels *
                    (own->isComplex && !type.isComplex ? 2 : 1) /
                    (type.isComplex && !own->isComplex ? 2 : 1);
  // I and Q may stand as two real channels, on either side.
  if (own->getNumbers() != type.getNumbers()) {
    type.channels = std::max<int64_t>(type.channels, 1);
    return stream.fail("the data has " + spellChannels(type) +
                       ", but a token of shape " + toString(port.shape) +
                       " has " + spellChannels(*own));
  }
  portNumber = own->number;
  tokenNumbers = port.getTokenBytes() / portNumber.bytes;
  return Error::success();
}

int64_t SampleReader::getNumTicks() const {
  return length ? *length / tokenNumbers : kUnknownLength;
}

Pace SampleReader::getPace() const {
  return {rate, tokenNumbers / type.getNumbers(), type.channels,
          /*isStream=*/true, stream.isPipe()};
}

int64_t SampleReader::getNumReady() const {
  return stream.isPipe()
             ? stream.getReadyBytes() / (tokenNumbers * type.number.bytes)
             : kUnknownLength;
}

std::optional<Element> SampleReader::stopScaling() {
  if (type.number.bytes > 2 ||
      !portNumber.isSameScalar({Element::Float, sizeof(float), {}}))
    return std::nullopt;
  return portNumber = type.number;
}

Expected<int64_t> SampleReader::readUpTo(char *tokens, int64_t ticks) {
  int64_t size = type.number.bytes, wanted = ticks * tokenNumbers;
  int64_t batch = getBatch(type);
  for (int64_t done = 0; done < wanted; done += batch) {
    int64_t count = std::min(wanted - done, batch) * size;
    char *to = tokens + (done * portNumber.bytes), *from = to;
    if (!type.number.isSameScalar(portNumber)) {
      scratch.resize(count);
      from = scratch.data();
    }
    Expected<int64_t> bytes = readBytes(from, count);
    if (!bytes)
      return bytes;
    if (type.isBigEndian)
      swapBytes({from, size_t(count)}, size);
    if (from != to)
      convertNumbers(from, type.number, to, portNumber, *bytes / size);
    if (*bytes == count)
      continue;
    int64_t all = (done * size) + *bytes, rest = all % (tokenNumbers * size);
    if (rest != 0 && flaw.empty())
      flaw = rest % (type.getNumbers() * size) != 0
                 ? "it ends within a sample"
                 : "it ends " + llvm::itostr(rest / size / type.getNumbers()) +
                       " of " + llvm::itostr(getPace().samples) +
                       " samples into another";
    return all / (tokenNumbers * size);
  }
  return ticks;
}

Error SampleReader::skip(int64_t ticks) {
  int64_t batch = llvm::divideCeilSigned(kBatch, tokenNumbers);
  std::vector<char> tokens(batch * tokenNumbers * portNumber.bytes);
  for (; ticks > 0; ticks -= batch)
    if (Error error = read(tokens.data(), std::min(ticks, batch)))
      return error;
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

SampleWriter::SampleWriter(ByteStream stream, const Port &port, SampleType type)
    : stream(std::move(stream)), type(std::move(type)),
      portNumber(getUniformScalar(port.element).value_or(Element())),
      tokenNumbers(port.getTokenBytes() / portNumber.bytes) {}

Error SampleWriter::write(const char *tokens, int64_t ticks) {
  int64_t count = ticks * tokenNumbers;
  int64_t batch = getBatch(type);
  for (int64_t done = 0; done < count; done += batch) {
    int64_t size = std::min(count - done, batch);
    scratch.resize(size * type.number.bytes);
    convertNumbers(tokens + (done * portNumber.bytes), portNumber,
                   scratch.data(), type.number, size);
    if (type.isBigEndian)
      swapBytes(scratch, type.number.bytes);
    if (Error error = writeBytes({scratch.data(), scratch.size()}))
      return error;
  }
  return Error::success();
}
