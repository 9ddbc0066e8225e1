//===- CsvRows.h - The cells of a table in text -----------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DATA_CSVROWS_H
#define FORSYDE_LIB_DATA_CSVROWS_H

#include "Formats.h"
#include "llvm/Support/MemoryBuffer.h"

namespace forsyde::data {

struct Cell {
  /// Without its quotation marks and the white space around it.
  llvm::StringRef text;
  /// Where it starts in the file's text.
  const char *start;
};

/// The rows of numbers in a file: not empty rows, comments, a title or the
/// header.
class CsvRows {
public:
  static llvm::Expected<CsvRows> open(llvm::StringRef path,
                                      llvm::StringRef description);

  void rewind();
  /// Fills `row`, or leaves it empty at the end of the file.
  llvm::Error next();
  llvm::Error fail(const char *at, const llvm::Twine &problem) const;
  char getSeparator() const { return separator; }

  std::vector<Cell> row;
  std::vector<Cell> header;
  /// Whether empty cells were dropped from the end of `row`.
  bool endsInSeparator = false;

private:
  explicit CsvRows(PortFile file) : file(std::move(file)) {}
  void findSeparator();
  llvm::Error scanCell();
  llvm::Error scanRow();
  llvm::Error skipTitle();
  void readHeaderFrom(llvm::StringRef comment);

  PortFile file;
  std::unique_ptr<llvm::MemoryBuffer> buffer;
  /// All the text, and the part that is not yet scanned.
  llvm::StringRef text, rest;
  char separator = ',';
  bool isFirstRow = true;
};

} // namespace forsyde::data

#endif // FORSYDE_LIB_DATA_CSVROWS_H
