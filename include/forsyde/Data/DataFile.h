//===- DataFile.h - Signals in files ----------------------------*- C++ -*-===//
//
// Reads and writes the tokens of a port as .npy, .csv, PNG or PNM, by the
// file's extension. Both go a block of ticks at a time, so a file may be much
// larger than memory.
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

class Reader {
public:
  virtual ~Reader() = default;
  virtual int64_t getNumTicks() const = 0;
  /// Reads the next `ticks` tokens, of those that are left.
  virtual llvm::Error read(char *tokens, int64_t ticks) = 0;
  virtual llvm::Error skip(int64_t ticks) = 0;
  /// Lets later reads leave out whatever lies outside the band.
  virtual void narrow(const Band &) {}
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

/// Starts a file of `ticks` tokens, which appears when `files` is committed.
llvm::Expected<std::unique_ptr<Writer>> openWriter(llvm::StringRef path,
                                                   const Port &port,
                                                   int64_t ticks,
                                                   StagedFiles &files);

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
    Image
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

/// Whether the name ends in the extension of a data file.
bool isDataFile(llvm::StringRef path);

/// Prints a token's numbers with commas between them, as in a .csv file.
void printToken(llvm::raw_ostream &os, const Port &port, const char *token);

/// Parses a token from its numbers with commas between them.
llvm::Expected<std::vector<char>> parseToken(llvm::StringRef text,
                                             const Port &port);

} // namespace forsyde::data

#endif // FORSYDE_DATA_DATAFILE_H
