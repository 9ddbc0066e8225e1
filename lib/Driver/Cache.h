//===- Cache.h - Compiled models on disk ------------------------*- C++ -*-===//
//
// An entry is one file, which appears whole or not at all and ends in a
// checksum. So processes need no lock, and a damaged entry is just a miss.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DRIVER_CACHE_H
#define FORSYDE_LIB_DRIVER_CACHE_H

#include "llvm/Support/CachePruning.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>

namespace forsyde::driver {

/// Trouble with the disk only ever costs a compilation, so it is not reported.
class Cache {
public:
  /// The cache that the environment describes.
  static llvm::Expected<Cache> open();

  /// A `key` is any text that determines the contents.
  std::optional<std::string> find(llvm::StringRef key) const;
  /// Also evicts the entries that have gone unused the longest.
  void insert(llvm::StringRef key, llvm::StringRef contents) const;

private:
  std::string getPath(llvm::StringRef key) const;

  /// Empty if nothing is to be cached.
  std::string folder;
  llvm::CachePruningPolicy policy;
};

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_CACHE_H
