//===- Formats.h - What the formats of data files share ---------*- C++ -*-===//

#ifndef FORSYDE_LIB_DATA_FORMATS_H
#define FORSYDE_LIB_DATA_FORMATS_H

#include "ByteStream.h"

#include <cstdio>

namespace forsyde::data {

struct Format {
  llvm::Expected<FileShape> (*readShape)(llvm::StringRef path,
                                         llvm::StringRef description,
                                         bool isOneToken);
  llvm::Expected<std::unique_ptr<Reader>> (*openReader)(llvm::StringRef path,
                                                        const Port &port);
  llvm::Expected<std::unique_ptr<Writer>> (*openWriter)(llvm::StringRef path,
                                                        const Port &port,
                                                        int64_t ticks,
                                                        StagedFiles &files);
};

extern const Format kNpyFormat;
extern const Format kCsvFormat;
extern const Format kImageFormat;

/// A format that is read once from start to end, and so may come from a pipe.
struct StreamFormat {
  llvm::Expected<std::unique_ptr<Source>> (*open)(ByteStream stream,
                                                  llvm::StringRef format);
  llvm::Expected<std::unique_ptr<Writer>> (*create)(
      const Destination &destination, const Port &port, StagedFiles &files);
};

extern const StreamFormat kRawFormat;
extern const StreamFormat kSigMFFormat;
extern const StreamFormat kSoundFormat;
extern const StreamFormat kY4mFormat;

struct SampleType;
/// For a stream of nothing but samples. `rate` is 0 if it is not known.
std::unique_ptr<Source> openSamples(ByteStream stream, const SampleType &type,
                                    double rate);

std::string convertLatin1ToUTF8(llvm::StringRef text);

/// An open file, whose errors name it and its port.
class PortFile {
public:
  /// Opens a regular file that is not empty, unless `mayBeEmpty`.
  static llvm::Expected<PortFile> open(llvm::StringRef path,
                                       llvm::StringRef description,
                                       bool mayBeEmpty = false);
  static llvm::Expected<PortFile>
  create(llvm::StringRef path, llvm::StringRef description, StagedFiles &files);
  /// Opens `staged`, which will become `path`, to write some of it.
  static llvm::Expected<PortFile> join(llvm::StringRef path,
                                       llvm::StringRef description,
                                       const std::string &staged);

  std::FILE *get() const { return file.get(); }
  const std::string &getPath() const { return path; }
  int64_t getSize() const { return size; }

  llvm::Error write(llvm::StringRef bytes);
  /// These two bypass the stream and its buffer, and touch no other byte.
  llvm::Error read(int64_t offset, char *bytes, int64_t count);
  llvm::Error write(int64_t offset, llvm::StringRef bytes);
  llvm::Error close();

  /// `position` is empty or `:line:column`.
  llvm::Error fail(const llvm::Twine &problem,
                   const llvm::Twine &position = "") const {
    return makeFileError(path + position, description + ": " + problem);
  }

private:
  PortFile(llvm::StringRef path, llvm::StringRef description)
      : path(path), description(description) {}
  llvm::Error failToAccess(llvm::StringRef verb) const;

  std::unique_ptr<std::FILE, int (*)(std::FILE *)> file{nullptr, std::fclose};
  std::string path;
  std::string description;
  int64_t size = 0;
};

} // namespace forsyde::data

#endif // FORSYDE_LIB_DATA_FORMATS_H
