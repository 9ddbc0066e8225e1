//===- Y4m.cpp - Uncompressed video, a frame a tick -----------------------===//
//
// A YUV4MPEG2 stream is one line of tags, and then for each frame a line that
// starts with FRAME and the planes Y, Cb and Cr. Colours follow ITU-R BT.601.
//
//===----------------------------------------------------------------------===//

#include "ImageCodecs.h"
#include "Samples.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

constexpr llvm::StringLiteral kMagic = "YUV4MPEG2", kFrame = "FRAME\n";
/// The shares of red and blue in luma.
constexpr double kRed = 0.299, kBlue = 0.114, kGreen = 1 - kRed - kBlue;
/// Studio range has luma from 16 to 235, and chroma from 16 to 240.
constexpr double kLumaScale = 219. / 255, kChromaScale = 224. / 255;

/// Weights are multiples of 2^-16.
static constexpr int32_t fix(double weight) {
  return int32_t((weight * 65536) + (weight < 0 ? -0.5 : 0.5));
}
static uint8_t roundToByte(int32_t sum) {
  return std::clamp((sum + 32768) >> 16, 0, 255);
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

namespace {
class Y4mReader : public StreamReader {
public:
  using StreamReader::StreamReader;

  Error readHeader();
  FileShape getShape() const override { return image.getShape(); }
  Error adopt(const Port &port) override;
  int64_t getNumTicks() const override { return numTicks; }
  Pace getPace() const override {
    return {rate, 1, 1, /*isStream=*/true, stream.isPipe()};
  }
  int64_t getNumReady() const override {
    return stream.isPipe() ? countFrames() : kUnknownLength;
  }
  Expected<int64_t> readUpTo(char *tokens, int64_t ticks) override;
  Error skip(int64_t ticks) override { return read(nullptr, ticks); }

private:
  /// Up to the end of the stream, or with the line's end.
  Expected<std::string> readLine();
  Error setColors(StringRef name);
  int64_t getChromaColumns() const {
    return (image.columns + shiftX) >> shiftX;
  }
  int64_t getChromaBytes() const {
    return isMono ? 0 : getChromaColumns() * ((image.rows + shiftY) >> shiftY);
  }
  int64_t getFrameBytes() const {
    return (image.rows * image.columns) + (2 * getChromaBytes());
  }
  int64_t countFrames() const {
    return stream.getReadyBytes() / (getFrameBytes() + int64_t(kFrame.size()));
  }
  void decode();

  Image image;
  double rate = 0;
  /// Whether chroma has half the columns, and half the rows.
  int shiftX = 1, shiftY = 1;
  bool isMono = false;
  std::optional<bool> isFullRange;
  int64_t numTicks = kUnknownLength, tokenBytes = 0;
  Image layout;
  std::vector<uint8_t> planes;
};
} // namespace

Expected<std::string> Y4mReader::readLine() {
  constexpr size_t kMaxBytes = 1024;
  std::string line;
  for (char c = 0; c != '\n' && line.size() < kMaxBytes; line += c) {
    Expected<int64_t> count = stream.read(&c, 1);
    if (!count)
      return count.takeError();
    if (*count == 0)
      break;
  }
  return line;
}

Error Y4mReader::setColors(StringRef name) {
  if (name == "mono")
    isMono = true;
  else if (name == "422" || name == "444")
    std::tie(shiftX, shiftY) = std::pair(int(name == "422"), 0);
  else if (!llvm::is_contained({"420", "420jpeg", "420mpeg2", "420paldv"},
                               name))
    return stream.fail("the colour space '" + name +
                       "' is not 8-bit mono, 420, 422 or 444; give ffmpeg "
                       "-pix_fmt yuv420p");
  return Error::success();
}

Error Y4mReader::readHeader() {
  constexpr int64_t kMaxSide = 1 << 15;
  Expected<std::string> line = readLine();
  if (!line)
    return line.takeError();
  StringRef tags = *line;
  if (!tags.consume_front(kMagic) || !tags.consume_back("\n"))
    return stream.fail(line->empty()
                           ? "there is no data"
                           : "the data does not start with a line of "
                             "YUV4MPEG2; give ffmpeg -f yuv4mpegpipe");
  for (StringRef tag : llvm::split(tags, ' ')) {
    uint32_t frames = 0, seconds = 0;
    if (tag.consume_front("W"))
      llvm::to_integer(tag, image.columns, 10);
    else if (tag.consume_front("H"))
      llvm::to_integer(tag, image.rows, 10);
    else if (tag.consume_front("XCOLORRANGE="))
      isFullRange = tag == "FULL";
    else if (tag.consume_front("F") &&
             llvm::to_integer(tag.split(':').first, frames, 10) &&
             llvm::to_integer(tag.split(':').second, seconds, 10) && seconds)
      rate = double(frames) / seconds;
    else if (tag.consume_front("C"))
      if (Error error = setColors(tag))
        return error;
  }
  if (std::min(image.rows, image.columns) < 1 ||
      std::max(image.rows, image.columns) > kMaxSide)
    return stream.fail("the header needs a width and a height from 1 to " +
                       Twine(kMaxSide));
  image.channels = isMono ? 1 : 3;
  if (!stream.isPipe())
    numTicks = countFrames();
  return Error::success();
}

Error Y4mReader::adopt(const Port &port) {
  if (Error error = getLayout(stream.getName(), port).moveInto(layout))
    return error;
  tokenBytes = port.getTokenBytes();
  // A grey port gets the luma as it is.
  if (layout.channels == 1 || layout.channels == 2)
    image.channels = 1;
  return checkImage(stream.getName(), port, layout, image);
}

/// Each pixel takes the chroma of the block that it lies in.
void Y4mReader::decode() {
  bool isFull = isFullRange.value_or(isMono);
  double chroma = isFull ? 2 : 2 / kChromaScale;
  int32_t luma = fix(isFull ? 1 : 1 / kLumaScale), black = isFull ? 0 : 16;
  int32_t red = fix(chroma * (1 - kRed)), blue = fix(chroma * (1 - kBlue));
  int32_t lessRed = fix(chroma * (1 - kRed) * kRed / kGreen);
  int32_t lessBlue = fix(chroma * (1 - kBlue) * kBlue / kGreen);
  image.samples.resize(image.rows * image.columns * image.channels);
  uint16_t *to = image.samples.data();
  int64_t columns = image.columns, chromaBytes = getChromaBytes();
  for (int64_t row = 0; row < image.rows; ++row) {
    const uint8_t *y = &planes[row * columns];
    if (image.channels == 1) {
      for (int64_t x = 0; x < columns; ++x)
        *to++ = roundToByte(luma * (y[x] - black));
      continue;
    }
    const uint8_t *cb = &planes[(image.rows * columns) +
                                ((row >> shiftY) * getChromaColumns())];
    for (int64_t x = 0; x < columns; ++x) {
      int32_t grey = luma * (y[x] - black), u = cb[x >> shiftX] - 128;
      int32_t v = cb[chromaBytes + (x >> shiftX)] - 128;
      *to++ = roundToByte(grey + (red * v));
      *to++ = roundToByte(grey - (lessBlue * u) - (lessRed * v));
      *to++ = roundToByte(grey + (blue * u));
    }
  }
}

Expected<int64_t> Y4mReader::readUpTo(char *tokens, int64_t ticks) {
  for (int64_t tick = 0; tick < ticks; ++tick) {
    Expected<std::string> line = readLine();
    if (!line)
      return line.takeError();
    if (line->empty())
      return tick;
    StringRef word = kFrame.drop_back();
    if (!word.starts_with(StringRef(*line).take_front(word.size()))) {
      flaw = "what follows does not start with FRAME";
      return tick;
    }
    planes.resize(getFrameBytes());
    Expected<int64_t> count =
        stream.read(reinterpret_cast<char *>(planes.data()), getFrameBytes());
    if (!count)
      return count;
    if (*count < getFrameBytes()) {
      flaw = "it ends within a frame";
      return tick;
    }
    if (!tokens)
      continue;
    decode();
    storeImage(image, layout, tokens + (tick * tokenBytes));
  }
  return ticks;
}

static Expected<std::unique_ptr<Source>> openY4m(ByteStream stream,
                                                 StringRef /*format*/) {
  auto reader = std::make_unique<Y4mReader>(std::move(stream));
  if (Error error = reader->readHeader())
    return error;
  return makeSource(std::move(reader));
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

namespace {
class Y4mWriter : public Writer {
public:
  Y4mWriter(ByteStream stream, const Image &layout)
      : stream(std::move(stream)), pixels(layout.rows * layout.columns),
        channels(layout.channels) {}

  Error write(const char *tokens, int64_t ticks) override;
  Error finish() override { return stream.close(); }

private:
  ByteStream stream;
  int64_t pixels, channels;
  std::string frame;
};
} // namespace

static void encode(const uint8_t *rgb, int64_t pixels, uint8_t *planes) {
  constexpr double kU = kChromaScale / (2 * (1 - kBlue));
  constexpr double kV = kChromaScale / (2 * (1 - kRed));
  for (int64_t i = 0; i < pixels; ++i, rgb += 3) {
    auto weigh = [&](double offset, double red, double green, double blue) {
      return roundToByte(fix(offset) + (fix(red) * rgb[0]) +
                         (fix(green) * rgb[1]) + (fix(blue) * rgb[2]));
    };
    planes[i] =
        weigh(16, kLumaScale * kRed, kLumaScale * kGreen, kLumaScale * kBlue);
    planes[pixels + i] = weigh(128, -kU * kRed, -kU * kGreen, kU * (1 - kBlue));
    planes[(2 * pixels) + i] =
        weigh(128, kV * (1 - kRed), -kV * kGreen, -kV * kBlue);
  }
}

Error Y4mWriter::write(const char *tokens, int64_t ticks) {
  int64_t bytes = pixels * channels;
  frame = kFrame;
  frame.resize(kFrame.size() + bytes);
  char *planes = &frame[kFrame.size()];
  for (int64_t tick = 0; tick < ticks; ++tick, tokens += bytes) {
    if (channels == 1)
      std::copy_n(tokens, bytes, planes);
    else
      encode(reinterpret_cast<const uint8_t *>(tokens), pixels,
             reinterpret_cast<uint8_t *>(planes));
    if (Error error = stream.write(frame))
      return error;
  }
  return Error::success();
}

/// The rate as a fraction with the least denominator, as in 30000:1001.
static std::string spellRate(double rate) {
  constexpr int64_t kMaxSeconds = 100000;
  int64_t seconds = 1;
  auto getFrames = [&] { return rate * double(seconds); };
  while (seconds < kMaxSeconds &&
         std::abs(getFrames() - std::round(getFrames())) > 1e-12 * getFrames())
    ++seconds;
  return llvm::formatv("{0}:{1}", std::llround(getFrames()), seconds);
}

static Expected<std::unique_ptr<Writer>>
createY4m(const Destination &destination, const Port &port,
          StagedFiles &files) {
  Expected<Image> layout = getLayout(destination.path, port);
  if (!layout)
    return layout.takeError();
  if (layout->rows == 0 || layout->columns == 0 || layout->white != 255 ||
      layout->channels % 2 == 0)
    return makeFileError(destination.path,
                         port.description +
                             ": a frame is grey or RGB of uint8, but a token "
                             "has shape " +
                             toString(port.shape) + " of " +
                             port.element.str());
  double rate = destination.getRate(/*perToken=*/1);
  if (rate == 0)
    return refuseNoRate(destination.path, port);
  Expected<ByteStream> stream =
      ByteStream::create(destination.path, port.description, files);
  if (!stream)
    return stream.takeError();
  if (Error error = stream->writeHeader(
          llvm::formatv("{0} W{1} H{2} F{3} Ip A0:0 {4}\n", kMagic,
                        layout->columns, layout->rows, spellRate(rate),
                        layout->channels == 1 ? "Cmono XCOLORRANGE=FULL"
                                              : "C444 XCOLORRANGE=LIMITED")
              .str()))
    return error;
  return std::make_unique<Y4mWriter>(std::move(*stream), *layout);
}

const StreamFormat forsyde::data::kY4mFormat = {openY4m, createY4m};
