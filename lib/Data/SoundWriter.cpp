//===- SoundWriter.cpp - Writing WAV and FLAC -----------------------------===//
//
// libsndfile cannot write WAV to a pipe, so that one header is spelt here.
//
//===----------------------------------------------------------------------===//

#include "Sound.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <cstring>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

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
             SoundHandle handle, int bits)
      : SampleWriter(std::move(bytes), port,
                     {kSoundNumber, false, false, channels}),
        file(std::move(handle)), bits(bits) {}

  Error finish() override {
    return sndfile.close(file.release()) == 0
               ? stream.close()
               : stream.fail("cannot write the file");
  }

private:
  Error writeBytes(StringRef bytes) override;

  SoundHandle file;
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

Expected<std::unique_ptr<Writer>>
forsyde::data::createSound(const Destination &destination, const Port &port,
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
  SoundLibrary::Info info = {};
  info.rate = int(std::round(rate));
  info.channels = int(type->getNumbers());
  info.format = SoundLibrary::kFlac |
                (isNarrow ? SoundLibrary::kPcm16 : SoundLibrary::kPcm24);
  Expected<SoundHandle> file =
      openSoundHandle(*stream, SoundLibrary::kWrite, info);
  if (!file)
    return file.takeError();
  // Without samples, the library would leave the file empty.
  sndfile.command(file->get(), SoundLibrary::kWriteHeader, nullptr, 0);
  return std::make_unique<FlacWriter>(std::move(*stream), port, info.channels,
                                      std::move(*file), isNarrow ? 16 : 24);
}
