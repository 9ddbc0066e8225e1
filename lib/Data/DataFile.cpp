//===- DataFile.cpp - Signals in files ------------------------------------===//

#include "forsyde/Data/DataFile.h"

#include "Formats.h"
#include "forsyde/Data/StagedFiles.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"

#include <unistd.h>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::Twine;

char FileError::ID;

void FileError::log(llvm::raw_ostream &os) const {
  os << location << ": " << problem;
}

std::error_code FileError::convertToErrorCode() const {
  return std::make_error_code(std::errc::io_error);
}

std::string forsyde::data::convertLatin1ToUTF8(StringRef text) {
  // Latin-1 is the first 256 code points.
  std::vector<llvm::UTF32> points(text.bytes_begin(), text.bytes_end());
  std::string result;
  llvm::convertUTF32ToUTF8String(points, result);
  return result;
}

//===----------------------------------------------------------------------===//
// PortFile
//===----------------------------------------------------------------------===//

Error PortFile::failToAccess(StringRef verb) const {
  return fail("cannot " + verb + " the file: " + llvm::sys::StrError());
}

Expected<PortFile> PortFile::open(StringRef path, StringRef description,
                                  bool mayBeEmpty) {
  PortFile result(path, description);
  llvm::sys::fs::file_status status;
  if (std::error_code error = llvm::sys::fs::status(path, status))
    return result.fail("cannot open the file: " + error.message());
  if (!llvm::sys::fs::is_regular_file(status))
    return result.fail("this is not a regular file");
  result.size = static_cast<int64_t>(status.getSize());
  if (result.size == 0 && !mayBeEmpty)
    return result.fail("the file is empty");
  result.file.reset(std::fopen(result.path.c_str(), "rb"));
  if (!result.file)
    return result.failToAccess("open");
  return result;
}

Expected<PortFile> PortFile::create(StringRef path, StringRef description,
                                    StagedFiles &files) {
  PortFile result(path, description);
  Expected<std::string> temporary = files.add(path);
  if (!temporary)
    return temporary.takeError();
  result.file.reset(std::fopen(temporary->c_str(), "wb"));
  if (!result.file)
    return result.failToAccess("write");
  return result;
}

Expected<PortFile> PortFile::join(StringRef path, StringRef description,
                                  const std::string &staged) {
  PortFile result(path, description);
  result.file.reset(std::fopen(staged.c_str(), "r+b"));
  if (!result.file)
    return result.failToAccess("share");
  return result;
}

Error PortFile::read(int64_t offset, char *bytes, int64_t count) {
  for (int64_t done = 0; done < count;) {
    ssize_t more = llvm::sys::RetryAfterSignal(
        -1, pread, fileno(get()), bytes + done, count - done, offset + done);
    if (more <= 0)
      return more < 0 ? failToAccess("read") : fail("the file is truncated");
    done += more;
  }
  return Error::success();
}

Error PortFile::write(int64_t offset, StringRef bytes) {
  while (!bytes.empty()) {
    ssize_t more = llvm::sys::RetryAfterSignal(
        -1, pwrite, fileno(get()), bytes.begin(), bytes.size(), offset);
    if (more < 0)
      return failToAccess("write");
    offset += more;
    bytes = bytes.drop_front(more);
  }
  return Error::success();
}

Error PortFile::write(StringRef bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), get()) != bytes.size())
    return failToAccess("write");
  return Error::success();
}

Error PortFile::close() {
  bool hasFailed = std::ferror(get());
  if (std::fclose(file.release()) != 0 || hasFailed)
    return failToAccess("write");
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Single tokens
//===----------------------------------------------------------------------===//

Expected<std::vector<char>> forsyde::data::readToken(StringRef path,
                                                     const Port &port) {
  Expected<FileShape> file =
      readShape(path, port.description, /*isOneToken=*/true);
  if (!file)
    return file.takeError();
  Port piece = port;
  // One element stands for all.
  if (file->kind == FileShape::Array && file->shape.empty() &&
      getNumElements(port.shape) > 1) {
    piece.shape.clear();
    Expected<std::vector<char>> token = readToken(path, piece);
    for (int64_t at = 0;
         token && int64_t(token->size()) < port.getTokenBytes();)
      token->push_back((*token)[at++]);
    return token;
  }
  int64_t numPieces = 1;
  if (file->kind == FileShape::Table && file->shape.size() == 2 &&
      !port.shape.empty()) {
    numPieces = port.shape.front();
    piece.shape.erase(piece.shape.begin());
    if (file->shape.front() != numPieces)
      return makeFileError(path, port.description + ": a token has shape " +
                                     toString(port.shape) +
                                     ", but the file has " +
                                     Twine(file->shape.front()) + " rows");
  }

  Expected<std::unique_ptr<Reader>> reader = openReader(path, piece);
  if (!reader)
    return reader.takeError();
  if (int64_t ticks = (*reader)->getNumTicks(); ticks != numPieces)
    return makeFileError(path, port.description + ": the file holds " +
                                   Twine(ticks) + " tokens instead of one");
  std::vector<char> token(port.getTokenBytes());
  if (Error error = (*reader)->read(token.data(), numPieces))
    return error;
  return token;
}
