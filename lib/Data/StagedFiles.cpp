//===- StagedFiles.cpp - Outputs that appear together or never ------------===//

#include "forsyde/Data/StagedFiles.h"

#include "forsyde/Data/DataFile.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

#include <filesystem>
#include <unistd.h>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

static Error failToWrite(StringRef path, std::error_code error) {
  if (!error)
    return Error::success();
  return makeFileError(path, "cannot write the file: " + error.message());
}

static std::error_code writeFile(StringRef path, StringRef contents) {
  std::error_code error;
  llvm::raw_fd_ostream os(path, error);
  if (error)
    return error;
  os << contents;
  os.close();
  error = os.error();
  os.clear_error();
  return error;
}

/// The file that writing to `path` would reach, whether or not it exists yet.
static std::string followLinks(StringRef path, std::error_code &error) {
  namespace stdfs = std::filesystem;
  constexpr int kMaxLinks = 40; // As in Linux.
  stdfs::path target = stdfs::absolute(path.str(), error);
  for (int links = 0; !error; ++links) {
    // This stops at a link that leads to no file.
    target = stdfs::weakly_canonical(target, error);
    if (error || !fs::is_symlink_file(target.string()))
      break;
    target = target.parent_path() / stdfs::read_symlink(target, error);
    if (links == kMaxLinks)
      error = std::make_error_code(std::errc::too_many_symbolic_link_levels);
  }
  return target;
}

int forsyde::data::takeStandardOutput() {
  int descriptor = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return descriptor;
}

StagedFiles::~StagedFiles() {
  for (const std::string &temporary : temporaries)
    std::ignore = fs::remove(temporary);
}

void StagedFiles::adopt(StringRef temporary) {
  llvm::sys::RemoveFileOnSignal(temporary);
  temporaries.emplace_back(temporary);
}

Expected<std::string> StagedFiles::addScratch(StringRef extension,
                                              StringRef contents) {
  llvm::SmallString<128> name;
  if (auto error = fs::createTemporaryFile("forsyde", extension, name))
    return failToWrite(name, error);
  adopt(name);
  if (Error error = failToWrite(name, writeFile(name, contents)))
    return error;
  return temporaries.back();
}

Expected<std::string> StagedFiles::add(StringRef path) {
  std::scoped_lock lock(mutex);
  fs::file_status status;
  bool exists = path != "-" && !fs::status(path, status);
  if (exists && fs::is_directory(status))
    return failToWrite(path, std::make_error_code(std::errc::is_a_directory));
  if (path == "-" || (exists && !fs::is_regular_file(status))) {
    Expected<std::string> temporary = addScratch("out");
    if (temporary)
      outputs.push_back({*temporary, path.str(), /*isSpecial=*/true,
                         path == "-" ? takeStandardOutput() : -1});
    return temporary;
  }
  if (exists)
    if (Error error =
            failToWrite(path, fs::access(path, fs::AccessMode::Write)))
      return error;

  // A symbolic link stays, and the file behind it is replaced.
  std::error_code error;
  std::string target = followLinks(path, error);
  if (error)
    return failToWrite(path, error);
  if (!paths.insert(target).second)
    return makeFileError(path, "two outputs would go to this one file");

  // Renaming is atomic only within a file system, so stay beside the target.
  llvm::SmallString<128> name;
  do {
    fs::createUniquePath("/.forsyde-%%%%%%%%%%%%", name,
                         /*MakeAbsolute=*/false);
    name = (llvm::sys::path::parent_path(target) + name).str();
  } while (fs::exists(name));
  adopt(name);
  error = writeFile(name, "");
  if (!error && exists)
    error = fs::setPermissions(name, status.permissions());
  if (error)
    return failToWrite(path, error);
  outputs.push_back({temporaries.back(), target, /*isSpecial=*/false});
  return temporaries.back();
}

Error StagedFiles::add(StringRef path, StringRef contents) {
  Expected<std::string> temporary = add(path);
  if (!temporary)
    return temporary.takeError();
  return failToWrite(path, writeFile(*temporary, contents));
}

Error StagedFiles::commit() {
  // Devices first: they may refuse, and then no file has been replaced yet.
  // But the reader of a pipe may leave when it has seen enough.
  for (const Output &output : outputs)
    if (output.isSpecial)
      if (auto error = output.descriptor >= 0
                           ? fs::copy_file(output.temporary, output.descriptor)
                           : fs::copy_file(output.temporary, output.path);
          error && error != std::errc::broken_pipe)
        return failToWrite(output.path, error);
  for (const Output &output : outputs)
    if (!output.isSpecial)
      if (auto error = fs::rename(output.temporary, output.path))
        return failToWrite(output.path, error);
  outputs.clear();
  return Error::success();
}
