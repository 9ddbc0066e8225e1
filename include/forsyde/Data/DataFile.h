//===- DataFile.h - Signals in files ----------------------------*- C++ -*-===//
//
// Reads and writes the tokens of a port as arrays, tables, images, sound, radio
// samples or video. Both go a block of ticks at a time, so a file may be much
// larger than memory, and a pipe endless. The path `-` is standard input or
// output.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_DATA_DATAFILE_H
#define FORSYDE_DATA_DATAFILE_H

#include "forsyde/Data/Port.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace forsyde::data {

class StagedFiles;

/// A fault of one file. Its message reads `location: problem`.
struct FileError : llvm::ErrorInfo<FileError> {
  FileError(const llvm::Twine &location, const llvm::Twine &problem)
      : location(location.str()), problem(problem.str()) {}

  void log(llvm::raw_ostream &os) const override;
  std::error_code convertToErrorCode() const override;

  /// `file` or `file:line:column`.
  std::string location;
  std::string problem;
  static char ID; // NOLINT(readability-identifier-naming)
};

inline llvm::Error makeFileError(const llvm::Twine &location,
                                 const llvm::Twine &problem) {
  return llvm::make_error<FileError>(location, problem);
}

/// Nobody reads an output any more.
struct ClosedPipe : llvm::ErrorInfo<ClosedPipe, llvm::StringError> {
  ClosedPipe() : ErrorInfo(std::make_error_code(std::errc::broken_pipe)) {}
  static char ID; // NOLINT(readability-identifier-naming)
};

constexpr int64_t kUnknownLength = INT64_MAX;
/// A token's only axis counts channels if it is no longer than this.
constexpr int64_t kMaxLoneChannels = 8;

/// How a reader's tokens lie in time.
struct Pace {
  /// The samples or frames of a second, or 0 if the data does not tell.
  double rate = 0;
  /// Those of a token; 0 if the format knows of neither.
  int64_t samples = 0;
  int64_t channels = 1;
  /// Whether only reading it to its end shows its length for certain.
  bool isStream = false;
  /// Whether reading may have to wait for another program.
  bool isLive = false;
};

/// The samples of a token, if it is taken for sound.
int64_t countSamples(const Port &port);

class Reader {
public:
  virtual ~Reader() = default;
  /// Of a stream, at most so many, which may be `kUnknownLength`.
  virtual int64_t getNumTicks() const = 0;
  virtual Pace getPace() const { return {}; }
  /// At least so many tokens can be read without waiting.
  virtual int64_t getNumReady() const { return kUnknownLength; }
  /// Like `read`, but a stream may end sooner. Returns how many there were.
  virtual llvm::Expected<int64_t> readUpTo(char *tokens, int64_t ticks) {
    if (llvm::Error error = read(tokens, ticks))
      return error;
    return ticks;
  }
  /// Once a stream has ended, what was wrong with its end, if anything.
  virtual std::string getFlaw() const { return {}; }
  /// Reads the next `ticks` tokens, of those that are left.
  virtual llvm::Error read(char *tokens, int64_t ticks) = 0;
  virtual llvm::Error skip(int64_t ticks) = 0;
  /// Lets later reads leave out whatever lies outside the band.
  virtual void narrow(const Band &) {}
  /// If it makes floats of integers that they hold exactly, has later reads
  /// give those integers instead, and returns their type.
  virtual std::optional<Element> stopScaling() { return std::nullopt; }
};

class Writer {
public:
  virtual ~Writer() = default;
  virtual llvm::Error write(const char *tokens, int64_t ticks) = 0;
  /// Follows the last token.
  virtual llvm::Error finish() = 0;
};

/// Opens a file and checks that its type and shape suit `port`.
llvm::Expected<std::unique_ptr<Reader>> openReader(llvm::StringRef path,
                                                   const Port &port);

struct Destination {
  std::string path;
  /// Empty for that of the path's extension.
  std::string format;
  /// At most so many tokens, which may be `kUnknownLength`.
  int64_t ticks = 0;
  /// The tokens of a second as the inputs imply them, and the samples or frames
  /// as the user states them. Each is 0 if it is not known.
  double tokenRate = 0, sampleRate = 0;
  /// The most that an input has.
  int64_t inputChannels = 1;

  /// The samples or frames of a second, or 0 if nothing tells.
  double getRate(int64_t perToken) const {
    return sampleRate > 0 ? sampleRate : tokenRate * double(perToken);
  }
};

/// Starts a file, which appears when `files` is committed, or a pipe.
llvm::Expected<std::unique_ptr<Writer>>
openWriter(Destination destination, const Port &port, StagedFiles &files);

/// One process's part of a .npy file that several write.
struct Share {
  /// The staged file, which exists.
  std::string staged;
  int64_t firstTick;
  Band band;
  /// One does, in `finish`. Until then the file is no valid array.
  bool writesHeader;
};

/// The writer takes whole tokens, and touches only its share of the file.
llvm::Expected<std::unique_ptr<Writer>> openSharedWriter(llvm::StringRef path,
                                                         const Port &port,
                                                         int64_t ticks,
                                                         const Share &share);

/// The image in memory of the only token of a file. A table may give it as one
/// row, or as a row for each index of its first axis.
llvm::Expected<std::vector<char>> readToken(llvm::StringRef path,
                                            const Port &port);

/// The axes that a file has before any port is known.
struct FileShape {
  enum Kind : uint8_t {
    /// The axes of the array, of which the first may be ticks.
    Array,
    /// The numbers in a row; of one token, also its rows if it has several.
    Table,
    /// Rows, columns and channels.
    Image,
    /// The channels of sound or radio; 0 if the file does not tell.
    Samples
  };
  Kind kind = Array;
  Shape shape;
  /// The element of an array. A complex number is a record of `re` and `im`.
  Element element;
  /// Whether a table's last column may be empty and so not counted: its first
  /// row ends in a separator, and it has no header.
  bool mayLackColumn = false;
};

/// `description` is that of the port which the file is meant for.
llvm::Expected<FileShape> readShape(llvm::StringRef path,
                                    llvm::StringRef description,
                                    bool isOneToken = false);

/// The data for an input, opened before its port is known.
class Source {
public:
  virtual ~Source() = default;
  virtual llvm::Expected<FileShape> getShape() = 0;
  /// Only once, and last.
  virtual llvm::Expected<std::unique_ptr<Reader>>
  openReader(const Port &port) = 0;
};

/// `format` is empty for that of the extension. `files` may get a copy of a
/// pipe.
llvm::Expected<std::unique_ptr<Source>> openSource(llvm::StringRef path,
                                                   llvm::StringRef format,
                                                   llvm::StringRef description,
                                                   StagedFiles &files);

/// The name of `format`, or of that of the extension if it is empty.
std::string getFormat(llvm::StringRef path, llvm::StringRef format);
/// Whether a user may give this as a port's format.
bool isFormat(llvm::StringRef name);

/// Whether the name ends in the extension of an array, a table or an image.
bool isDataFile(llvm::StringRef path);

/// Prints a token's numbers with commas between them, as in a .csv file.
void printToken(llvm::raw_ostream &os, const Port &port, const char *token);

/// Parses a token from its numbers with commas between them.
llvm::Expected<std::vector<char>> parseToken(llvm::StringRef text,
                                             const Port &port);

} // namespace forsyde::data

#endif // FORSYDE_DATA_DATAFILE_H
