//===- SoundReader.cpp - Reading WAV and FLAC -----------------------------===//

#include "Sound.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <cstring>

using namespace forsyde::data;
using llvm::Expected;
using llvm::StringRef;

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
  SoundReader(ByteStream bytes, SoundHandle handle,
              const SoundLibrary::Info &info, Length stated);

private:
  Expected<int64_t> readBytes(char *bytes, int64_t count) override;

  SoundHandle file;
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
  log.resize(sndfile.command(file, SoundLibrary::kGetLog, log.data(),
                             int(log.size())));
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

SoundReader::SoundReader(ByteStream bytes, SoundHandle handle,
                         const SoundLibrary::Info &info, Length stated)
    : SampleReader(std::move(bytes),
                   {kSoundNumber, false, false, info.channels}, info.rate),
      file(std::move(handle)), stated(stated), promised(info.frames) {
  this->stated.isOpen |= promised == INT64_MAX;
  length.reset();
  if (!stream.isPipe() && promised < INT64_MAX / info.channels)
    length = promised * info.channels;
}

Expected<int64_t> SoundReader::readBytes(char *bytes, int64_t count) {
  if (hasEnded)
    return 0;
  int64_t wanted = count / kSoundNumber.bytes;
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
static std::optional<SampleType> getPlainType(const SoundLibrary::Info &info) {
  static constexpr std::pair<int, StringRef> kNames[] = {
      {SoundLibrary::kPcmU8, "ru8"},  {SoundLibrary::kPcm16, "ri16"},
      {SoundLibrary::kPcm24, "ri32"}, {SoundLibrary::kPcm32, "ri32"},
      {SoundLibrary::kFloat, "rf32"}, {SoundLibrary::kDouble, "rf64"}};
  for (auto [encoding, name] : kNames)
    if (info.format == (SoundLibrary::kWav | encoding) ||
        info.format == (SoundLibrary::kWavEx | encoding))
      return SampleType::parse(name);
  return std::nullopt;
}

Expected<std::unique_ptr<Source>>
forsyde::data::openSound(ByteStream stream, StringRef /*format*/) {
  stream.awaitWriter();
  SoundLibrary::Info info = {};
  Expected<SoundHandle> file =
      openSoundHandle(stream, SoundLibrary::kRead, info);
  if (!file)
    return file.takeError();
  std::optional<SampleType> plain = getPlainType(info);
  int encoding = info.format & SoundLibrary::kEncodingMask;
  // The library reads other kinds wrongly if it cannot seek.
  if (stream.isPipe() && !plain &&
      !((info.format & SoundLibrary::kContainerMask) == SoundLibrary::kWav &&
        (encoding == SoundLibrary::kMuLaw || encoding == SoundLibrary::kALaw)))
    return stream.fail("only plain, uncompressed WAV can come through a pipe; "
                       "name the file, or convert it");
  Length stated(file->get(), stream);
  if (!plain || !stated.isOpen)
    return makeSource(std::make_unique<SoundReader>(
        std::move(stream), std::move(*file), info, stated));

  // The library would stop at the stated length. It has left the stream at the
  // first sample.
  plain->channels = info.channels;
  if (encoding == SoundLibrary::kPcm24)
    return makeSource(
        std::make_unique<PackedReader>(std::move(stream), *plain, info.rate));
  return openSamples(std::move(stream), *plain, info.rate);
}
