//===- Sources.cpp - The choice of a format -------------------------------===//

#include "Formats.h"
#include "Samples.h"
#include "forsyde/Data/StagedFiles.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

#include <unistd.h>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

char ClosedPipe::ID;

std::string forsyde::data::getFormat(StringRef path, StringRef format) {
  std::string name = format.empty()
                         ? llvm::sys::path::extension(path).substr(1).lower()
                         : format.str();
  // The names that HackRF's tools, SoapySDR and GNU Radio use.
  return llvm::StringSwitch<std::string>(name)
      .Case("cs8", "ci8")
      .Case("cs16", "ci16")
      .Case("cfile", "cf32")
      .Default(name);
}

static const Format *findFormat(StringRef name) {
  return llvm::StringSwitch<const Format *>(name)
      .Case("npy", &kNpyFormat)
      .Case("csv", &kCsvFormat)
      .Cases({"png", "jpg", "jpeg", "pnm", "pbm", "pgm", "ppm", "pam"},
             &kImageFormat)
      .Default(nullptr);
}

static const StreamFormat *findStreamFormat(StringRef name) {
  return llvm::StringSwitch<const StreamFormat *>(name)
      .Case("raw", &kRawFormat)
      .Cases({"wav", "flac"}, &kSoundFormat)
      .Cases({"sigmf-data", "sigmf-meta"}, &kSigMFFormat)
      .Case("y4m", &kY4mFormat)
      .Default(SampleType::parse(name) ? &kRawFormat : nullptr);
}

bool forsyde::data::isDataFile(StringRef path) {
  return findFormat(getFormat(path, "")) != nullptr;
}

bool forsyde::data::isFormat(StringRef name) {
  const StreamFormat *format = findStreamFormat(getFormat("", name));
  return name == "npy" || name == "csv" || (format && format != &kSigMFFormat);
}

static Error refuseFormat(StringRef path, StringRef description) {
  return makeFileError(path, description +
                                 ": the name of a data file must end in .npy, "
                                 ".csv, .png, .jpg, .pnm, .pbm, .pgm, .ppm or "
                                 ".pam");
}

static Error refuseStream(StringRef path, StringRef description) {
  return makeFileError(
      path, description + ": " +
                (getFormat(path, "") == "sigmf"
                     ? "unpack this archive with tar, and name its .sigmf-meta"
                     : "the name tells no format; end it in .npy, .csv, .png, "
                       ".jpg, .wav or the like, or give --format PORT=FORMAT"));
}

Expected<FileShape> forsyde::data::readShape(StringRef path,
                                             StringRef description,
                                             bool isOneToken) {
  if (const Format *format = findFormat(getFormat(path, "")))
    return format->readShape(path, description, isOneToken);
  return refuseFormat(path, description);
}

Expected<std::unique_ptr<Reader>> forsyde::data::openReader(StringRef path,
                                                            const Port &port) {
  if (const Format *format = findFormat(getFormat(path, "")))
    return format->openReader(path, port);
  return refuseFormat(path, port.description);
}

namespace {
class FileSource : public Source {
public:
  FileSource(const Format &format, StringRef path, StringRef description)
      : format(format), path(path), description(description) {}

  Expected<FileShape> getShape() override {
    return format.readShape(path, description, /*isOneToken=*/false);
  }
  Expected<std::unique_ptr<Reader>> openReader(const Port &port) override {
    return format.openReader(path, port);
  }

private:
  const Format &format;
  std::string path, description;
};

/// Reads nothing until it is asked, so that all the inputs can be opened first.
class StreamSource : public Source {
public:
  StreamSource(ByteStream stream, std::string format, StagedFiles &files)
      : stream(std::move(stream)), format(std::move(format)), files(files) {}

  Expected<FileShape> getShape() override {
    if (Error error = start())
      return error;
    return source->getShape();
  }
  Expected<std::unique_ptr<Reader>> openReader(const Port &port) override {
    if (Error error = start())
      return error;
    return source->openReader(port);
  }

private:
  Error start();
  Expected<std::string> spool();

  ByteStream stream;
  std::string format;
  StagedFiles &files;
  std::unique_ptr<Source> source;
};
} // namespace

/// Saves all of a pipe in a temporary file, for a reader that has to seek.
Expected<std::string> StreamSource::spool() {
  Expected<std::string> copy = files.addScratch(format);
  if (!copy)
    return copy;
  std::error_code problem;
  llvm::raw_fd_ostream os(*copy, problem);
  std::vector<char> bytes(1 << 16);
  for (int64_t count = 1; count != 0 && !problem; problem = os.error()) {
    if (Error error =
            stream.read(bytes.data(), int64_t(bytes.size())).moveInto(count))
      return error;
    os.write(bytes.data(), count).flush();
  }
  os.clear_error();
  if (problem)
    return stream.fail("cannot copy the data to " + *copy + ": " +
                       problem.message());
  return copy;
}

Error StreamSource::start() {
  if (source)
    return Error::success();
  if (!findFormat(format) && !(format == "flac" && stream.isPipe()))
    return findStreamFormat(format)
        ->open(std::move(stream), format)
        .moveInto(source);
  Expected<std::string> copy = spool();
  if (!copy)
    return copy.takeError();
  return openSource(*copy, format, stream.getDescription(), files)
      .moveInto(source);
}

Expected<std::unique_ptr<Source>>
forsyde::data::openSource(StringRef path, StringRef format,
                          StringRef description, StagedFiles &files) {
  std::string name = getFormat(path, format);
  const Format *whole = findFormat(name);
  const StreamFormat *stream = findStreamFormat(name);
  if (!whole && !stream)
    return refuseStream(path, description);
  if (whole && !isPipe(path))
    return std::make_unique<FileSource>(*whole, path, description);
  Expected<ByteStream> bytes = ByteStream::open(path, description);
  if (!bytes)
    return bytes.takeError();
  return std::make_unique<StreamSource>(std::move(*bytes), name, files);
}

Expected<std::unique_ptr<Writer>>
forsyde::data::openWriter(Destination destination, const Port &port,
                          StagedFiles &files) {
  StringRef path = destination.path;
  destination.format = getFormat(path, destination.format);
  const Format *whole = findFormat(destination.format);
  const StreamFormat *stream = findStreamFormat(destination.format);
  if (!whole && !stream)
    return refuseStream(path, port.description);
  if (path == "-" && whole != &kCsvFormat && isatty(STDOUT_FILENO))
    return makeFileError("<stdout>", port.description +
                                         ": this is a terminal; give it a pipe "
                                         "or a file");
  return stream ? stream->create(destination, port, files)
                : whole->openWriter(path, port, destination.ticks, files);
}
