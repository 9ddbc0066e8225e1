//===- StagedFiles.h - Outputs that appear together or never ----*- C++ -*-===//

#ifndef FORSYDE_DATA_STAGEDFILES_H
#define FORSYDE_DATA_STAGEDFILES_H

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Error.h"

#include <mutex>
#include <string>
#include <vector>

namespace forsyde::data {

/// A descriptor of standard output for data alone. Whatever else is printed
/// there from now on, as by a model's functions, goes to standard error.
int takeStandardOutput();

/// The files that a command writes. Each has a temporary name until `commit`,
/// and is removed if the object is destroyed or a signal ends the process.
class StagedFiles {
public:
  StagedFiles() = default;
  StagedFiles(const StagedFiles &) = delete;
  StagedFiles &operator=(const StagedFiles &) = delete;
  ~StagedFiles();

  /// Creates an empty file that will become `path`, and returns its name.
  /// Several threads may call this.
  llvm::Expected<std::string> add(llvm::StringRef path);
  /// Likewise, with its contents.
  llvm::Error add(llvm::StringRef path, llvm::StringRef contents);
  /// Creates a file that is never committed, and returns its name.
  llvm::Expected<std::string> addScratch(llvm::StringRef extension,
                                         llvm::StringRef contents = {});
  /// Helps another process to leave nothing of a file that it has staged.
  void adopt(llvm::StringRef temporary);

  llvm::Error commit();

private:
  struct Output {
    std::string temporary;
    std::string path;
    /// A device or a pipe, which is written to instead of being replaced.
    bool isSpecial;
    /// Unless it is negative, the file goes there instead.
    int descriptor = -1;
  };
  std::mutex mutex;
  std::vector<Output> outputs;
  llvm::StringSet<> paths;
  std::vector<std::string> temporaries;
};

} // namespace forsyde::data

#endif // FORSYDE_DATA_STAGEDFILES_H
