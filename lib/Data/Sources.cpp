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

static std::string getExtension(StringRef path) {
  std::string extension = llvm::sys::path::extension(path).substr(1).lower();
  // The names that HackRF's tools, SoapySDR and GNU Radio use.
  return llvm::StringSwitch<std::string>(extension)
      .Case("cs8", "ci8")
      .Case("cs16", "ci16")
      .Case("cfile", "cf32")
      .Default(extension);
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
  return findFormat(getExtension(path)) != nullptr;
}

bool forsyde::data::isFormat(StringRef name) {
  const StreamFormat *format = findStreamFormat(name);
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
                (getExtension(path) == "sigmf"
                     ? "unpack this archive with tar, and name its .sigmf-meta"
                     : "the name tells no format; end it in .npy, .csv, .png, "
                       ".jpg, .wav or the like, or give --format PORT=FORMAT"));
}

Expected<FileShape> forsyde::data::readShape(StringRef path,
                                             StringRef description,
                                             bool isOneToken) {
  if (const Format *format = findFormat(getExtension(path)))
    return format->readShape(path, description, isOneToken);
  return refuseFormat(path, description);
}

Expected<std::unique_ptr<Reader>> forsyde::data::openReader(StringRef path,
                                                            const Port &port) {
  if (const Format *format = findFormat(getExtension(path)))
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
} // namespace

/// Saves all of a pipe in a temporary file, for a reader that has to seek.
static Expected<std::string> spool(StringRef path, StringRef format,
                                   StringRef description, StagedFiles &files) {
  Expected<ByteStream> pipe = ByteStream::open(path, description);
  if (!pipe)
    return pipe.takeError();
  Expected<std::string> copy = files.addScratch(format);
  if (!copy)
    return copy;
  std::error_code problem;
  llvm::raw_fd_ostream os(*copy, problem);
  std::vector<char> bytes(1 << 16);
  for (int64_t count = 1; count != 0 && !problem; problem = os.error()) {
    if (Error error =
            pipe->read(bytes.data(), int64_t(bytes.size())).moveInto(count))
      return error;
    os.write(bytes.data(), count).flush();
  }
  os.clear_error();
  if (problem)
    return pipe->fail("cannot copy the data to " + *copy + ": " +
                      problem.message());
  return copy;
}

Expected<std::unique_ptr<Source>>
forsyde::data::openSource(StringRef path, StringRef format,
                          StringRef description, StagedFiles &files) {
  std::string name = format.empty() ? getExtension(path) : format.str();
  const Format *whole = findFormat(name);
  const StreamFormat *stream = findStreamFormat(name);
  if (!whole && !stream)
    return refuseStream(path, description);
  std::string file = path.str();
  if (isPipe(path) && (whole || name == "flac"))
    if (Error error = spool(path, name, description, files).moveInto(file))
      return error;
  if (stream)
    return stream->open(file, name, description);
  return std::make_unique<FileSource>(*whole, file, description);
}

Expected<std::unique_ptr<Writer>>
forsyde::data::openWriter(Destination destination, const Port &port,
                          StagedFiles &files) {
  StringRef path = destination.path;
  if (destination.format.empty())
    destination.format = getExtension(path);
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
