//===- Image.cpp - Images as tokens, a file a tick ------------------------===//

#include "ImageCodecs.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <array>
#include <cstring>
#include <set>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

namespace {
/// The names of a port's files: one name, or a pattern with `%d` or `%04d`.
class FileNames {
public:
  explicit FileNames(StringRef path) : prefix(path) {
    llvm::SmallVector<StringRef> parts;
    isSequence =
        llvm::Regex("^(.*)%(0[0-9]{1,2})?d([^/]*)$").match(path, &parts);
    if (!isSequence)
      return;
    prefix = parts[1];
    suffix = parts[3];
    llvm::to_integer(parts[2], width, 10);
  }

  std::string operator[](int64_t tick) const {
    if (!isSequence)
      return prefix;
    std::string number = llvm::itostr(first + tick);
    number.insert(0, width - std::min(width, number.size()), '0');
    return prefix + number + suffix;
  }

  /// Counts the files to read. A sequence starts at 0 or 1, and has no gap. A
  /// missing first file counts, so that opening it fails.
  Expected<int64_t> findFiles(StringRef description);
  /// The numbers of the sequence's files that exist.
  std::set<int64_t> listNumbers() const;

  bool isSequence = false;

private:
  std::string prefix, suffix;
  size_t width = 0;
  int64_t first = 0;
};

class ImageReader : public Reader {
public:
  ImageReader(FileNames names, int64_t numTicks, Port port, Image layout)
      : names(std::move(names)), port(std::move(port)),
        layout(std::move(layout)), numTicks(numTicks) {}

  /// Reads a tick's file, if its size suits the port.
  Expected<Image> load(int64_t tick, bool withSamples);
  int64_t getNumTicks() const override { return numTicks; }
  Pace getPace() const override { return {0, /*samples=*/1}; }
  Error read(char *tokens, int64_t ticks) override;
  Error skip(int64_t ticks) override {
    nextTick += ticks;
    return Error::success();
  }

private:
  FileNames names;
  Port port;
  Image layout;
  int64_t numTicks;
  int64_t nextTick = 0;
};

class ImageWriter : public Writer {
public:
  ImageWriter(StringRef path, Port port, Image layout, StagedFiles &files)
      : names(path), port(std::move(port)), image(std::move(layout)),
        files(files) {}

  Error write(const char *tokens, int64_t ticks) override;
  Error finish() override { return checkLength(nextTick); }
  /// Refuses a number of images that the name cannot stand for.
  Error checkLength(int64_t ticks) const;

private:
  FileNames names;
  Port port;
  Image image;
  StagedFiles &files;
  int64_t nextTick = 0;
};
} // namespace

std::set<int64_t> FileNames::listNumbers() const {
  std::set<int64_t> numbers;
  if (!isSequence)
    return numbers;
  size_t slash = prefix.rfind('/');
  std::string folder =
      slash == std::string::npos ? "" : prefix.substr(0, slash + 1);
  // A folder that is missing is reported when its first file is opened.
  std::error_code error;
  for (llvm::sys::fs::directory_iterator entry(folder + ".", error), end;
       !error && entry != end; entry.increment(error)) {
    std::string path = folder + llvm::sys::path::filename(entry->path()).str();
    StringRef digits = path;
    int64_t number = 0;
    if (digits.consume_front(prefix) && digits.consume_back(suffix) &&
        !digits.getAsInteger(10, number) && number >= 0 &&
        (*this)[number - first] == path)
      numbers.insert(number);
  }
  return numbers;
}

Expected<int64_t> FileNames::findFiles(StringRef description) {
  using llvm::sys::fs::exists;
  if (isSequence && !exists((*this)[0]) && exists((*this)[1]))
    first = 1;
  int64_t count = 0;
  while (isSequence && exists((*this)[count]))
    ++count;
  std::set<int64_t> numbers = listNumbers();
  if (auto later = numbers.upper_bound(first + count); later != numbers.end())
    return makeFileError((*this)[count],
                         description + ": this frame is missing, but " +
                             (*this)[*later - first] +
                             " follows; number the frames from 0 or 1 without "
                             "a gap, or move the later ones away");
  return std::max<int64_t>(count, 1);
}

static bool isPng(StringRef path) { return path.ends_with_insensitive(".png"); }

static bool isJpeg(StringRef path) {
  return path.ends_with_insensitive(".jpg") ||
         path.ends_with_insensitive(".jpeg");
}

static Error encodeImage(PortFile &file, const Image &image) {
  if (isJpeg(file.getPath()))
    return encodeJpeg(file, image);
  return (isPng(file.getPath()) ? encodePng : encodePnm)(file, image);
}

static Expected<Image> decodeImage(PortFile &file, bool withSamples) {
  if (isJpeg(file.getPath()))
    return decodeJpeg(file, withSamples);
  return (isPng(file.getPath()) ? decodePng : decodePnm)(file, withSamples);
}

/// Whether a file of this name can hold an image with so many channels.
static bool canEncode(StringRef path, int64_t channels) {
  std::string extension = llvm::sys::path::extension(path).lower();
  return extension == ".png" || extension == ".pam" ||
         (channels % 2 == 1 && isJpeg(path)) ||
         (channels == 1 && (extension == ".pnm" || extension == ".pgm")) ||
         (channels == 3 && (extension == ".pnm" || extension == ".ppm"));
}

Error forsyde::data::refuseFrames(const PortFile &file) {
  return file.fail("the file holds several images; save each as a file of its "
                   "own, and put %d in the name for their numbers");
}

Expected<Image> forsyde::data::getLayout(StringRef path, const Port &port) {
  auto fail = [&](const Twine &problem) {
    return makeFileError(path, port.description + ": " + problem);
  };
  std::optional<Element> sample = getUniformScalar(port.element);
  if (!sample || sample->kind != Element::Unsigned || sample->bytes > 2)
    return fail("an image holds uint8 or uint16, but the port has " +
                port.element.str());

  Image layout;
  layout.white = sample->bytes == 1 ? 255 : 65535;
  Shape shape = port.shape;
  if (port.element.kind == Element::Record)
    layout.channels = port.element.bytes / sample->bytes;
  else if (shape.size() == 2)
    layout.channels = 1;
  else if (shape.size() == 3) {
    layout.channels = shape.back();
    shape.pop_back();
  }
  if (shape.size() > 2 || layout.channels > 4)
    return fail("an image has rows, columns and up to four channels, but a "
                "token has shape " +
                toString(port.shape) + " of " + port.element.str());
  if (shape.size() == 2) {
    layout.rows = shape[0];
    layout.columns = shape[1];
  }
  return layout;
}

static Expected<FileShape> readImageShape(StringRef path, StringRef description,
                                          bool /*isOneToken*/) {
  FileNames names(path);
  if (Error error = names.findFiles(description).takeError())
    return error;
  Expected<PortFile> file = PortFile::open(names[0], description);
  if (!file)
    return file.takeError();
  Expected<Image> image = decodeImage(*file, /*withSamples=*/false);
  if (!image)
    return image.takeError();
  return image->getShape();
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

Expected<Image> ImageReader::load(int64_t tick, bool withSamples) {
  Expected<PortFile> file = PortFile::open(names[tick], port.description);
  if (!file)
    return file.takeError();
  Expected<Image> image = decodeImage(*file, withSamples);
  if (!image)
    return image;
  if (Error error = checkImage(file->getPath(), port, layout, *image))
    return error;
  return image;
}

Error forsyde::data::checkImage(StringRef path, const Port &port,
                                const Image &layout, const Image &image) {
  auto fail = [&](const Twine &problem) {
    return makeFileError(path, port.description + ": " + problem);
  };
  if (layout.channels && !image.foreignType.empty())
    return fail("TUPLTYPE " + image.foreignType + " with DEPTH " +
                Twine(image.channels) +
                " is neither grey nor RGB, with or without alpha; "
                "convert the image to one of those");
  Shape shape = {image.rows, image.columns};
  if (!layout.channels)
    shape.push_back(image.channels);
  if (layout.rows ? shape == Shape{layout.rows, layout.columns}
                  : getNumElements(shape) == getNumElements(port.shape))
    return Error::success();
  return fail("a token has shape " + toString(port.shape) +
              ", but the image has " + Twine(image.rows) + " rows and " +
              Twine(image.columns) + " columns of " + Twine(image.channels) +
              "-channel pixels");
}

/// Stores an image with the given channels, in samples of type T.
template <typename T>
static void convert(const Image &image, int64_t channels, char *token) {
  constexpr uint32_t kWhite = std::numeric_limits<T>::max();
  auto scale = [&](uint32_t value) {
    return image.white == kWhite
               ? value
               : (value * kWhite + image.white / 2) / image.white;
  };
  auto store = [&](uint32_t value) {
    T sample = value;
    std::memcpy(token, &sample, sizeof(T));
    token += sizeof(T);
  };
  int64_t step = image.channels >= 3 ? 1 : 0;
  for (size_t i = 0; i < image.samples.size(); i += image.channels) {
    const uint16_t *pixel = &image.samples[i];
    std::array rgb = {scale(pixel[0]), scale(pixel[step]),
                      scale(pixel[2 * step])};
    // Grey is ITU-R BT.601 luma, with weights that sum to 2^16.
    if (channels <= 2)
      store((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16);
    else
      llvm::for_each(rgb, store);
    if (channels % 2 == 0)
      store(image.channels % 2 == 0 ? scale(pixel[image.channels - 1])
                                    : kWhite);
  }
}

void forsyde::data::storeImage(const Image &image, const Image &layout,
                               char *token) {
  int64_t channels = layout.channels ? layout.channels : image.channels;
  if (layout.white != 255)
    convert<uint16_t>(image, channels, token);
  else if (image.white != 255 || channels != image.channels)
    convert<uint8_t>(image, channels, token);
  else
    llvm::copy(image.samples, token);
}

Error ImageReader::read(char *tokens, int64_t ticks) {
  for (int64_t tick = 0; tick < ticks; ++tick) {
    Expected<Image> image = load(nextTick++, /*withSamples=*/true);
    if (!image)
      return image.takeError();
    storeImage(*image, layout, tokens + (tick * port.getTokenBytes()));
  }
  return Error::success();
}

static Expected<std::unique_ptr<Reader>> openImageReader(StringRef path,
                                                         const Port &port) {
  Expected<Image> layout = getLayout(path, port);
  if (!layout)
    return layout.takeError();
  FileNames names(path);
  Expected<int64_t> numTicks = names.findFiles(port.description);
  if (!numTicks)
    return numTicks.takeError();
  auto reader = std::make_unique<ImageReader>(std::move(names), *numTicks, port,
                                              std::move(*layout));
  for (int64_t tick = 0; tick < reader->getNumTicks(); ++tick)
    if (Error error = reader->load(tick, /*withSamples=*/false).takeError())
      return error;
  return reader;
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

Error ImageWriter::checkLength(int64_t ticks) const {
  if (ticks != 1 && !names.isSequence)
    return makeFileError(names[0], port.description +
                                       ": an image holds one tick, but there "
                                       "are " +
                                       Twine(ticks) +
                                       "; put %d in the name for a sequence");
  std::set<int64_t> numbers = names.listNumbers();
  auto leftover = numbers.lower_bound(ticks);
  if (leftover == numbers.end())
    return Error::success();
  return makeFileError(names[*leftover],
                       port.description +
                           ": this older file would pass for a frame of the "
                           "new sequence, which has only " +
                           Twine(ticks) +
                           "; remove the older frames, or choose another name");
}

Error ImageWriter::write(const char *tokens, int64_t ticks) {
  if (nextTick + ticks > 1 && !names.isSequence)
    return checkLength(nextTick + ticks);
  int64_t bytes = port.getTokenBytes();
  for (int64_t tick = 0; tick < ticks; ++tick, tokens += bytes) {
    if (image.white == 255) {
      llvm::ArrayRef samples =
          llvm::arrayRefFromStringRef({tokens, size_t(bytes)});
      image.samples.assign(samples.begin(), samples.end());
    } else {
      image.samples.resize(bytes / 2);
      std::memcpy(image.samples.data(), tokens, bytes);
    }
    Expected<PortFile> file =
        PortFile::create(names[nextTick++], port.description, files);
    if (!file)
      return file.takeError();
    if (Error error = encodeImage(*file, image))
      return error;
  }
  return Error::success();
}

static Expected<std::unique_ptr<Writer>> openImageWriter(StringRef path,
                                                         const Port &port,
                                                         int64_t ticks,
                                                         StagedFiles &files) {
  auto fail = [&](const Twine &problem) {
    return makeFileError(path, port.description + ": " + problem);
  };
  Expected<Image> layout = getLayout(path, port);
  if (!layout)
    return layout.takeError();
  if (layout->rows == 0 || layout->columns == 0)
    return fail("an image needs rows and columns, but a token has shape " +
                toString(port.shape));
  if (!canEncode(path, layout->channels))
    return fail("a " + llvm::sys::path::extension(path) + " file cannot hold " +
                Twine(layout->channels) + "-channel pixels; use .png or .pam");
  auto writer =
      std::make_unique<ImageWriter>(path, port, std::move(*layout), files);
  if (ticks != kUnknownLength)
    if (Error error = writer->checkLength(ticks))
      return error;
  return writer;
}

const Format forsyde::data::kImageFormat = {readImageShape, openImageReader,
                                            openImageWriter};
