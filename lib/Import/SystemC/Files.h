//===- Files.h - Which of the user's files a model needs --------*- C++ -*-===//
//
// The XML names functions but no files, and a header may rely on those that
// were included before it. So each is reached as the user's build reaches it:
// from an outermost file.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_FILES_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_FILES_H

#include "llvm/ADT/StringSet.h"
#include <map>
#include <string>
#include <vector>

namespace forsyde::systemc {

/// A header or a source file.
struct File {
  std::string path;
  /// Whether it is a `.c`, `.cc`, `.cpp` or `.cxx` file.
  bool isSource = false;
  llvm::StringSet<> words;
  /// The names of the files that it includes, without their folders.
  std::vector<std::string> includes;
};

/// By name.
using Files = std::map<std::string, File>;

/// Adds the files in `folder`. As for an `#include`, the first of a name wins.
void addFiles(llvm::StringRef folder, Files &files);

/// The names of the `files` to include, so as to reach those that mention any
/// of `functions` or `others`. If none mentions a function, its process is
/// sought instead, which `functions` maps it to. Failing that, all are reached.
/// Of source files, only those with `sc_main` or a module's code take part.
std::vector<std::string>
chooseFiles(const Files &files, const llvm::StringMap<std::string> &functions,
            const llvm::StringSet<> &others);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_FILES_H
