//===- Sound.cpp - WAV and FLAC -------------------------------------------===//
//
// libsndfile is under the LGPL, so it is loaded when a file needs it. It cannot
// write WAV to a pipe, so that one header is spelt here.
//
//===----------------------------------------------------------------------===//

#include "Formats.h"
#include "Samples.h"
#include "forsyde/Support/SharedLibrary.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

#include <cmath>
#include <cstring>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

//===----------------------------------------------------------------------===//
// The library
//===----------------------------------------------------------------------===//

namespace {
/// The parts of <sndfile.h> that are used here.
struct Library {
  struct Info {
    int64_t frames;
    int rate, channels, format, sections, isSeekable;
  };
  static constexpr int kRead = 0x10, kWrite = 0x20;
  static constexpr int kGetLog = 0x1001, kWriteHeader = 0x1060;
  static constexpr int kWav = 0x10000, kWavEx = 0x130000, kFlac = 0x170000;
  static constexpr int kPcm16 = 2, kPcm24 = 3, kPcm32 = 4, kPcmU8 = 5,
                       kFloat = 6, kDouble = 7, kMuLaw = 0x10, kALaw = 0x11;
  static constexpr int kEncodingMask = 0xFFFF, kContainerMask = 0xFFF0000;

  void *(*open)(int descriptor, int mode, Info *info, int closesDescriptor);
  int (*close)(void *file);
  int64_t (*read)(void *file, double *numbers, int64_t count);
  int64_t (*write)(void *file, const int32_t *numbers, int64_t count);
  int (*command)(void *file, int command, void *data, int size);
  int (*getError)(void *file);
  const char *(*describeError)(void *file);

  bool load();
};

using Handle = std::unique_ptr<void, int (*)(void *)>;
} // namespace

static Library sndfile;

bool Library::load() {
  forsyde::SharedLibrary find("libsndfile.so.1");
  return find(open, "sf_open_fd") && find(close, "sf_close") &&
         find(read, "sf_read_double") && find(write, "sf_write_int") &&
         find(command, "sf_command") && find(getError, "sf_error") &&
         find(describeError, "sf_strerror");
}

static Expected<Handle> openHandle(const ByteStream &stream, int mode,
                                   Library::Info &info) {
  if (!sndfile.load())
    return stream.fail("sound files need libsndfile; install the package "
                       "libsndfile1, or libsndfile on other systems than "
                       "Debian and Ubuntu");
  Handle file(sndfile.open(stream.getDescriptor(), mode, &info, 0),
              sndfile.close);
  if (!file)
    return stream.fail(Twine("cannot ") +
                       (mode == Library::kRead ? "read" : "write") +
                       " the file as sound: " + sndfile.describeError(nullptr));
  return file;
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

static const Element kDouble = {Element::Float, sizeof(double), {}};

namespace {
/// What a header says of its length. The library corrects that silently, and
/// tells the rest only in its log.
struct Length {
  Length(void *file, const ByteStream &stream);

  /// Whether its writer did not know it: in a pipe, or having crashed.
  bool isOpen = false;
  bool isTruncated = false;
};

class SoundReader : public SampleReader {
public:
  SoundReader(ByteStream bytes, Handle handle, const Library::Info &info,
              Length stated);

private:
  Expected<int64_t> readBytes(char *bytes, int64_t count) override;

  Handle file;
  Length stated;
  /// The samples that the header promises and that are yet to come.
  int64_t promised;
  bool hasEnded = false;
  std::vector<double> numbers;
};

/// Reads bare samples of 24 bits as those of 32.
class PackedReader : public SampleReader {
public:
  PackedReader(ByteStream bytes, const SampleType &type, double rate)
      : SampleReader(std::move(bytes), type, rate) {
    if (length)
      length = stream.getReadyBytes() / 3;
  }

private:
  Expected<int64_t> readBytes(char *bytes, int64_t count) override {
    packed.resize(count / 4 * 3);
    Expected<int64_t> done = stream.read(packed.data(), int64_t(packed.size()));
    if (!done)
      return done;
    std::fill_n(bytes, count, 0);
    for (int64_t i = 0; i < *done / 3; ++i)
      std::copy_n(&packed[3 * i], 3, bytes + (4 * i) + 1);
    return (*done / 3 * 4) + (*done % 3);
  }

  std::vector<char> packed;
};
} // namespace

Length::Length(void *file, const ByteStream &stream) {
  std::string log(1 << 14, '\0');
  log.resize(
      sndfile.command(file, Library::kGetLog, log.data(), int(log.size())));
  llvm::SmallVector<StringRef> parts;
  uint64_t bytes = 0;
  // Programs put about 2^31 or 2^32 for a length that they do not know. Little
  // but notes can follow an empty recording.
  constexpr int64_t kMaxNoteBytes = 4096;
  if (llvm::Regex("\ndata : ([0-9]+)[ \n]").match(log, &parts) &&
      llvm::to_integer(parts[1], bytes))
    isOpen = (bytes >= 0x7FFF0000 && bytes <= 0x80000000) ||
             bytes >= 0xFFFFFFF0 ||
             (bytes == 0 &&
              (stream.isPipe() || stream.getReadyBytes() > kMaxNoteBytes));
  isTruncated = !isOpen && llvm::Regex("\n(data|riff) : [0-9]+ \\(should be|"
                                       "does not match value from 'ds64'")
                               .match(log);
}

SoundReader::SoundReader(ByteStream bytes, Handle handle,
                         const Library::Info &info, Length stated)
    : SampleReader(std::move(bytes), {kDouble, false, false, info.channels},
                   info.rate),
      file(std::move(handle)), stated(stated), promised(info.frames) {
  this->stated.isOpen |= promised == INT64_MAX;
  length.reset();
  if (!stream.isPipe() && promised < INT64_MAX / info.channels)
    length = promised * info.channels;
}

Expected<int64_t> SoundReader::readBytes(char *bytes, int64_t count) {
  if (hasEnded)
    return 0;
  int64_t wanted = count / kDouble.bytes;
  numbers.resize(wanted);
  int64_t done =
      std::max<int64_t>(sndfile.read(file.get(), numbers.data(), wanted), 0);
  std::memcpy(bytes, numbers.data(), done * sizeof(double));
  promised -= done / type.channels;
  hasEnded = done < wanted;
  if (sndfile.getError(file.get()) != 0)
    flaw = std::string("it is damaged: ") + sndfile.describeError(file.get());
  else if (hasEnded && (stated.isTruncated || (promised > 0 && !stated.isOpen)))
    flaw = "it is truncated";
  else if (hasEnded && promised == 0 && stated.isOpen &&
           stream.getReadyBytes() > 1)
    flaw = "its header allows no more";
  return done * sizeof(double);
}

/// The type of an encoding that needs no decoder. 24 bits count as 32.
static std::optional<SampleType> getPlainType(const Library::Info &info) {
  static constexpr std::pair<int, StringRef> kNames[] = {
      {Library::kPcmU8, "ru8"},  {Library::kPcm16, "ri16"},
      {Library::kPcm24, "ri32"}, {Library::kPcm32, "ri32"},
      {Library::kFloat, "rf32"}, {Library::kDouble, "rf64"}};
  for (auto [encoding, name] : kNames)
    if (info.format == (Library::kWav | encoding) ||
        info.format == (Library::kWavEx | encoding))
      return SampleType::parse(name);
  return std::nullopt;
}

static Expected<std::unique_ptr<Source>> openSound(ByteStream stream,
                                                   StringRef /*format*/) {
  stream.awaitWriter();
  Library::Info info = {};
  Expected<Handle> file = openHandle(stream, Library::kRead, info);
  if (!file)
    return file.takeError();
  std::optional<SampleType> plain = getPlainType(info);
  int encoding = info.format & Library::kEncodingMask;
  // The library reads other kinds wrongly if it cannot seek.
  if (stream.isPipe() && !plain &&
      !((info.format & Library::kContainerMask) == Library::kWav &&
        (encoding == Library::kMuLaw || encoding == Library::kALaw)))
    return stream.fail("only plain, uncompressed WAV can come through a pipe; "
                       "name the file, or convert it");
  Length stated(file->get(), stream);
  if (!plain || !stated.isOpen)
    return makeSource(std::make_unique<SoundReader>(
        std::move(stream), std::move(*file), info, stated));

  // The library would stop at the stated length. It has left the stream at the
  // first sample.
  plain->channels = info.channels;
  if (encoding == Library::kPcm24)
    return makeSource(
        std::make_unique<PackedReader>(std::move(stream), *plain, info.rate));
  return openSamples(std::move(stream), *plain, info.rate);
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

namespace {
class WavWriter : public SampleWriter {
public:
  WavWriter(ByteStream bytes, const Port &port, SampleType type, int rate)
      : SampleWriter(std::move(bytes), port, std::move(type)), rate(rate) {}

  Error start() { return stream.writeHeader(spellHeader()); }
  Error finish() override;

private:
  Error writeBytes(StringRef bytes) override {
    size += bytes.size();
    return stream.write(bytes);
  }
  std::string spellHeader() const;

  int rate;
  uint64_t size = 0;
};

class FlacWriter : public SampleWriter {
public:
  FlacWriter(ByteStream bytes, const Port &port, int64_t channels,
             Handle handle, int bits)
      : SampleWriter(std::move(bytes), port, {kDouble, false, false, channels}),
        file(std::move(handle)), bits(bits) {}

  Error finish() override {
    return sndfile.close(file.release()) == 0
               ? stream.close()
               : stream.fail("cannot write the file");
  }

private:
  Error writeBytes(StringRef bytes) override;

  Handle file;
  int bits;
};
} // namespace

/// A file keeps room for the chunk that makes it RF64, should it pass 4 GiB. In
/// a pipe the lengths are the largest that there are.
std::string WavWriter::spellHeader() const {
  constexpr uint32_t kRoomBytes = 28, kOtherBytes = 56;
  bool isFloat = type.number.kind == Element::Float;
  uint32_t formatBytes = isFloat ? 18 : 16;
  uint64_t total = kOtherBytes + formatBytes + llvm::alignTo(size, 2);
  bool isLong = total >= UINT32_MAX, isOpen = isLong || stream.isPipe();
  auto sampleBytes = uint16_t(type.getNumbers() * type.number.bytes);
  std::string header;
  llvm::raw_string_ostream os(header);
  llvm::support::endian::Writer out(os, llvm::endianness::little);
  os << (isLong && !stream.isPipe() ? "RF64" : "RIFF");
  out.write<uint32_t>(isOpen ? UINT32_MAX : total);
  os << "WAVE";
  if (!stream.isPipe()) {
    os << (isLong ? "ds64" : "JUNK");
    out.write(kRoomBytes);
    for (uint64_t field : {total, size, size / sampleBytes})
      out.write(isLong ? field : 0);
    out.write<uint32_t>(0);
  }
  os << "fmt ";
  out.write(formatBytes);
  out.write<uint16_t>(isFloat ? 3 : 1);
  out.write<uint16_t>(type.getNumbers());
  out.write<uint32_t>(rate);
  out.write<uint32_t>(uint32_t(rate) * sampleBytes);
  out.write(sampleBytes);
  out.write<uint16_t>(8 * type.number.bytes);
  os.write_zeros(formatBytes - 16) << "data";
  out.write<uint32_t>(isOpen ? UINT32_MAX : size);
  return header;
}

Error WavWriter::finish() {
  if (stream.isPipe())
    return stream.close();
  if (Error error = stream.write(std::string(size % 2, '\0')))
    return error;
  if (Error error = stream.rewrite(spellHeader()))
    return error;
  return stream.close();
}

/// The library would cut off the low bits, and wrap what is out of range.
Error FlacWriter::writeBytes(StringRef bytes) {
  std::vector<int32_t> integers(bytes.size() / sizeof(double));
  double scale = std::ldexp(1, bits - 1);
  for (auto [i, integer] : llvm::enumerate(integers)) {
    double number = 0;
    std::memcpy(&number, bytes.begin() + (i * sizeof(double)), sizeof(double));
    integer = int32_t(quantize(number, scale)) * (1 << (32 - bits));
  }
  auto count = int64_t(integers.size());
  if (sndfile.write(file.get(), integers.data(), count) == count)
    return Error::success();
  return stream.fail(Twine("cannot write the file: ") +
                     sndfile.describeError(file.get()));
}

/// The nearest type that WAV has.
static Element getWavNumber(Element number) {
  if (number.kind == Element::Float)
    number.bytes = std::max<int64_t>(number.bytes, sizeof(float));
  else
    number.kind = number.bytes == 1 ? Element::Unsigned : Element::Signed;
  return number;
}

static Expected<std::unique_ptr<Writer>>
createSound(const Destination &destination, const Port &port,
            StagedFiles &files) {
  Expected<SampleType> type = getSampleType(destination, port);
  if (!type)
    return type.takeError();
  double rate = getSampleRate(destination, port, *type);
  if (rate == 0)
    return refuseNoRate(destination.path, port);
  Expected<ByteStream> stream =
      ByteStream::create(destination.path, port.description, files);
  if (!stream)
    return stream.takeError();
  if (rate > INT32_MAX || std::abs(rate - std::round(rate)) > 1e-9 * rate)
    return stream->fail("a sound file has a whole number of samples a second, "
                        "but the model gives " +
                        llvm::formatv("{0:f3}", rate) +
                        "; give --rate for this output");
  if (type->getNumbers() > (destination.format == "wav" ? 1024 : 8))
    return stream->fail("the format " + destination.format + " cannot have " +
                        Twine(type->getNumbers()) + " channels");

  if (destination.format == "wav") {
    type->number = getWavNumber(type->number);
    auto writer = std::make_unique<WavWriter>(std::move(*stream), port, *type,
                                              int(std::round(rate)));
    if (Error error = writer->start())
      return error;
    return writer;
  }
  if (stream->isPipe())
    return stream->fail("FLAC cannot go to a pipe; use wav");
  bool isNarrow =
      type->number.kind != Element::Float && type->number.bytes <= 2;
  Library::Info info = {};
  info.rate = int(std::round(rate));
  info.channels = int(type->getNumbers());
  info.format = Library::kFlac | (isNarrow ? Library::kPcm16 : Library::kPcm24);
  Expected<Handle> file = openHandle(*stream, Library::kWrite, info);
  if (!file)
    return file.takeError();
  // Without samples, the library would leave the file empty.
  sndfile.command(file->get(), Library::kWriteHeader, nullptr, 0);
  return std::make_unique<FlacWriter>(std::move(*stream), port, info.channels,
                                      std::move(*file), isNarrow ? 16 : 24);
}

const StreamFormat forsyde::data::kSoundFormat = {openSound, createSound};
