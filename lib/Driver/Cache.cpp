//===- Cache.cpp - Compiled models on disk --------------------------------===//

#include "Cache.h"

#include "Commands.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

using namespace llvm;
using namespace forsyde::driver;

static std::string getVariable(StringRef name) {
  return sys::Process::GetEnv(name).value_or("");
}

static std::string hash(StringRef text) {
  return toHex(BLAKE3::hash(arrayRefFromStringRef(text)), /*LowerCase=*/true);
}

/// Covers the name too, so that an entry under another's name is no hit.
static std::string getChecksum(StringRef path, StringRef contents) {
  return hash((sys::path::filename(path) + contents).str());
}

Expected<Cache> Cache::open() {
  Cache cache;
  std::string size = getVariable("FORSYDE_CACHE_SIZE");
  Expected<CachePruningPolicy> policy = parseCachePruningPolicy(
      "prune_interval=0s:prune_after=720h:cache_size_files=4096:"
      "cache_size_bytes=" +
      (size.empty() ? "1g" : size));
  if (!policy) {
    consumeError(policy.takeError());
    return refuse("FORSYDE_CACHE_SIZE must be a number of bytes, such as 500M, "
                  "not '" +
                  size + "'");
  }
  cache.policy = *policy;
  if (policy->MaxSizeBytes == 0)
    return cache;
  cache.folder = getVariable("FORSYDE_CACHE_DIR");
  if (SmallString<128> base; cache.folder.empty() &&
                             sys::path::cache_directory(base) &&
                             sys::path::is_absolute(base))
    cache.folder = (base + "/forsyde").str();
  return cache;
}

std::string Cache::getPath(StringRef key) const {
  // Pruning looks only at files with this prefix. It thus also finds the
  // temporary files of a process that was killed.
  return folder + "/llvmcache-" + hash(key);
}

std::optional<std::string> Cache::find(StringRef key) const {
  if (folder.empty())
    return std::nullopt;
  std::string path = getPath(key);
  int file = -1;
  if (sys::fs::openFileForRead(path, file))
    return std::nullopt;
  auto entry = MemoryBuffer::getOpenFile(file, path, /*FileSize=*/-1);
  // Pruning goes by this time, which most file systems seldom update.
  std::ignore = sys::fs::setLastAccessAndModificationTime(
      file, std::chrono::system_clock::now());
  std::ignore = sys::fs::closeFile(file);
  if (!entry)
    return std::nullopt;
  StringRef bytes = (*entry)->getBuffer();
  StringRef checksum = bytes.take_back(2 * LLVM_BLAKE3_OUT_LEN);
  StringRef contents = bytes.drop_back(checksum.size());
  if (checksum != getChecksum(path, contents))
    return std::nullopt;
  return contents.str();
}

void Cache::insert(StringRef key, StringRef contents) const {
  // Whoever may write an entry may run code as this user.
  if (folder.empty() ||
      sys::fs::create_directories(folder, /*IgnoreExisting=*/true,
                                  sys::fs::owner_all))
    return;
  std::string path = getPath(key);
  consumeError(writeToOutput(path, [&](raw_ostream &os) {
    os << contents << getChecksum(path, contents);
    os.flush();
    // A full disk would otherwise end the process when the stream closes.
    auto &file = static_cast<raw_fd_ostream &>(os);
    std::error_code error = file.error();
    file.clear_error();
    return errorCodeToError(error);
  }));
  pruneCache(folder, policy);
}
