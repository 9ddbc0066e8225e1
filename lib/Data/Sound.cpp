//===- Sound.cpp - WAV and FLAC -------------------------------------------===//
//
// libsndfile is under the LGPL, so it is loaded when a file needs it. It cannot
// write WAV to a pipe, so that one header is spelt here.
//
//===----------------------------------------------------------------------===//

#include "Formats.h"
#include "Samples.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

#include <cmath>
#include <cstring>
#include <dlfcn.h>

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
  static constexpr int kRead = 0x10, kWrite = 0x20, kGetLog = 0x1001;
  static constexpr int kFlac = 0x170000, kPcm16 = 2, kPcm24 = 3;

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
  void *library = dlopen("libsndfile.so.1", RTLD_NOW);
  auto find = [&](auto &member, const char *name) {
    member = reinterpret_cast<std::remove_reference_t<decltype(member)>>(
        dlsym(library, name));
    return member != nullptr;
  };
  return library && find(open, "sf_open_fd") && find(close, "sf_close") &&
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
/// Who writes WAV to a pipe gives at least this length, for want of the truth.
constexpr uint64_t kOpenEndedBytes = 0x7FFF0000;

namespace {
class SoundReader : public SampleReader {
public:
  SoundReader(ByteStream bytes, Handle handle, const Library::Info &info);

private:
  Expected<int64_t> readBytes(char *bytes, int64_t count) override;

  Handle file;
  /// The samples that the header promises and that are yet to come.
  int64_t promised;
  bool isOpenEnded = false, isShort = false;
  std::vector<double> numbers;
};
} // namespace

SoundReader::SoundReader(ByteStream bytes, Handle handle,
                         const Library::Info &info)
    : SampleReader(std::move(bytes), {kDouble, false, false, info.channels},
                   info.rate),
      file(std::move(handle)), promised(info.frames) {
  // The library shortens a truncated file's length, and says so only in its
  // log.
  std::string log(1 << 14, '\0');
  log.resize(sndfile.command(file.get(), Library::kGetLog, log.data(),
                             int(log.size())));
  llvm::SmallVector<StringRef> parts;
  uint64_t declared = 0;
  if (llvm::Regex("\ndata : ([0-9]+)( \\(should be)?").match(log, &parts))
    llvm::to_integer(parts[1], declared);
  isOpenEnded = declared >= kOpenEndedBytes || promised == INT64_MAX;
  isShort = !isOpenEnded && !parts.empty() && !parts[2].empty();
  if (!stream.isPipe() && promised < INT64_MAX / info.channels)
    length = promised * info.channels;
}

Expected<int64_t> SoundReader::readBytes(char *bytes, int64_t count) {
  numbers.resize(count / sizeof(double));
  int64_t done =
      sndfile.read(file.get(), numbers.data(), int64_t(numbers.size()));
  std::memcpy(bytes, numbers.data(), done * sizeof(double));
  promised -= done / type.channels;
  if (sndfile.getError(file.get()) != 0)
    flaw = std::string("it is damaged: ") + sndfile.describeError(file.get());
  else if (done == int64_t(numbers.size()) || !flaw.empty())
    return done * sizeof(double);
  else if (isShort || (promised > 0 && !isOpenEnded))
    flaw = "it is truncated";
  else if (promised == 0 && isOpenEnded && stream.isPipe())
    flaw = "its header allows no more; pipe a longer stream as raw samples";
  return done * sizeof(double);
}

static Expected<std::unique_ptr<Source>>
openSound(StringRef path, StringRef /*format*/, StringRef description) {
  Expected<ByteStream> stream = ByteStream::open(path, description);
  if (!stream)
    return stream.takeError();
  Library::Info info = {};
  Expected<Handle> file = openHandle(*stream, Library::kRead, info);
  if (!file)
    return file.takeError();
  return makeSource(std::make_unique<SoundReader>(std::move(*stream),
                                                  std::move(*file), info));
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
  constexpr uint32_t kRoomBytes = 28, kFormatBytes = 16, kOtherBytes = 72;
  uint64_t total = kOtherBytes + llvm::alignTo(size, 2);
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
  out.write(kFormatBytes);
  out.write<uint16_t>(type.number.kind == Element::Float ? 3 : 1);
  out.write<uint16_t>(type.getNumbers());
  out.write<uint32_t>(rate);
  out.write<uint32_t>(uint32_t(rate) * sampleBytes);
  out.write(sampleBytes);
  out.write<uint16_t>(8 * type.number.bytes);
  os << "data";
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
    number = std::isnan(number) ? 0 : std::rint(number * scale);
    integer =
        int32_t(std::clamp(number, -scale, scale - 1)) * (1 << (32 - bits));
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
  constexpr int64_t kMaxChannels = 1024;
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
  if (type->getNumbers() > kMaxChannels)
    return stream->fail("a sound file cannot have " +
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
  return std::make_unique<FlacWriter>(std::move(*stream), port, info.channels,
                                      std::move(*file), isNarrow ? 16 : 24);
}

const StreamFormat forsyde::data::kSoundFormat = {openSound, createSound};
