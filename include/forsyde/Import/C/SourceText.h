//===- SourceText.h - Text embedded in a model file -------------*- C++ -*-===//

#ifndef FORSYDE_IMPORT_C_SOURCETEXT_H
#define FORSYDE_IMPORT_C_SOURCETEXT_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"
#include "llvm/ADT/STLExtras.h"
#include <string>
#include <vector>

namespace forsyde {

/// Text that knows where each of its characters was written, however the file
/// that holds it escapes or interrupts it.
class SourceText {
public:
  /// `origin` stands for the text as a whole.
  explicit SourceText(mlir::FileLineColLoc origin) : origin(origin) {}

  /// Adds characters that follow each other on one line of the file.
  void append(llvm::StringRef characters, unsigned line, unsigned column) {
    runs.push_back({text.size(), line, column});
    text += characters;
  }

  /// Adds a text of the same file, on a line of its own.
  void append(const SourceText &other) {
    text += text.empty() ? "" : "\n";
    for (const Run &run : other.runs)
      runs.push_back({text.size() + run.offset, run.line, run.column});
    text += other.text;
  }

  llvm::StringRef str() const { return text; }
  llvm::StringRef trimmed() const { return str().trim(); }

  mlir::Location locate(size_t offset) const {
    if (runs.empty())
      return origin;
    const Run &run = *std::prev(llvm::partition_point(
        runs, [&](const Run &run) { return run.offset <= offset; }));
    return mlir::FileLineColLoc::get(origin.getFilename(), run.line,
                                     run.column + (offset - run.offset));
  }
  /// The start of `part`, which must point into this text.
  mlir::Location locate(llvm::StringRef part) const {
    return locate(part.data() - text.data());
  }
  /// The first character that is not white space.
  mlir::Location getLoc() const {
    return trimmed().empty() ? origin : locate(trimmed());
  }

private:
  struct Run {
    size_t offset;
    unsigned line;
    unsigned column;
  };

  mlir::FileLineColLoc origin;
  std::string text;
  std::vector<Run> runs;
};

} // namespace forsyde

#endif // FORSYDE_IMPORT_C_SOURCETEXT_H
