//===- ByteStream.cpp - A file or a pipe, from start to end ---------------===//

#include "ByteStream.h"

#include "forsyde/Data/StagedFiles.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

using namespace forsyde::data;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using llvm::sys::RetryAfterSignal;

bool forsyde::data::isPipe(StringRef path) {
  llvm::sys::fs::file_status status;
  return path == "-" || (!llvm::sys::fs::status(path, status) &&
                         llvm::sys::fs::is_other(status));
}

ByteStream::ByteStream(ByteStream &&other) noexcept
    : name(std::move(other.name)), description(std::move(other.description)),
      descriptor(std::exchange(other.descriptor, -1)), pipe(other.pipe),
      hasWriter(other.hasWriter) {}

ByteStream::~ByteStream() {
  if (descriptor >= 0)
    ::close(descriptor);
}

Error ByteStream::failToAccess(StringRef verb) const {
  return fail("cannot " + verb + " the file: " + llvm::sys::StrError());
}

/// What gathers in a pipe while a block runs becomes the next block, and
/// Linux's usual 64 KiB would keep those small.
void ByteStream::widenPipe() const {
  constexpr int kBytes = 1 << 20;
  fcntl(descriptor, F_SETPIPE_SZ, kBytes);
}

Expected<ByteStream> ByteStream::open(StringRef path, StringRef description) {
  ByteStream stream(path == "-" ? "<stdin>" : path, description);
  stream.descriptor = path == "-" ? dup(STDIN_FILENO)
                                  : ::open(path.str().c_str(),
                                           O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status = {};
  if (stream.descriptor < 0 || fstat(stream.descriptor, &status) != 0)
    return stream.failToAccess("open");
  if (S_ISDIR(status.st_mode))
    return stream.fail("this is a folder");
  if (isatty(stream.descriptor))
    return stream.fail("this is a terminal; give it a pipe or a file");
  stream.pipe = !S_ISREG(status.st_mode);
  stream.widenPipe();
  return stream;
}

Expected<ByteStream> ByteStream::create(StringRef path, StringRef description,
                                        StagedFiles &files) {
  ByteStream stream(path == "-" ? "<stdout>" : path, description);
  stream.pipe = data::isPipe(path);
  Expected<std::string> target = stream.pipe ? path.str() : files.add(path);
  if (!target)
    return target.takeError();
  stream.descriptor = path == "-"
                          ? takeStandardOutput()
                          : ::open(target->c_str(), O_WRONLY | O_CLOEXEC);
  if (stream.descriptor < 0)
    return stream.failToAccess("write");
  return stream;
}

int64_t ByteStream::getReadyBytes() const {
  struct stat status = {};
  if (!pipe && fstat(descriptor, &status) == 0)
    return status.st_size - lseek(descriptor, 0, SEEK_CUR);
  // A device that cannot say, such as /dev/zero, is taken to be always ready.
  int bytes = 0;
  return ioctl(descriptor, FIONREAD, &bytes) == 0 ? bytes : INT32_MAX;
}

static void await(int descriptor, short event) {
  pollfd wish = {descriptor, event, 0};
  RetryAfterSignal(-1, poll, &wish, 1, -1);
}

void ByteStream::awaitWriter() {
  if (std::exchange(hasWriter, true))
    return;
  await(descriptor, POLLIN);
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) & ~O_NONBLOCK);
}

Expected<int64_t> ByteStream::read(char *bytes, int64_t count) {
  awaitWriter();
  int64_t done = 0;
  while (done < count) {
    ssize_t more =
        RetryAfterSignal(-1, ::read, descriptor, bytes + done, count - done);
    if (more < 0)
      return failToAccess("read");
    if (more == 0)
      break;
    done += more;
  }
  return done;
}

Error ByteStream::write(StringRef bytes) {
  while (!bytes.empty()) {
    ssize_t more =
        RetryAfterSignal(-1, ::write, descriptor, bytes.begin(), bytes.size());
    if (more < 0 && errno == EAGAIN) {
      await(descriptor, POLLOUT);
      continue;
    }
    if (more < 0)
      return errno == EPIPE ? llvm::make_error<ClosedPipe>()
                            : failToAccess("write");
    bytes = bytes.drop_front(more);
  }
  return Error::success();
}

Error ByteStream::rewrite(StringRef header) {
  return lseek(descriptor, 0, SEEK_SET) == 0 ? write(header)
                                             : failToAccess("write");
}

Error ByteStream::close() {
  return ::close(std::exchange(descriptor, -1)) == 0 ? Error::success()
                                                     : failToAccess("write");
}

Error StreamReader::read(char *tokens, int64_t ticks) {
  Expected<int64_t> count = readUpTo(tokens, ticks);
  if (!count)
    return count.takeError();
  return *count == ticks ? Error::success()
                         : stream.fail("the data ends too soon");
}

namespace {
class StreamSource : public Source {
public:
  explicit StreamSource(std::unique_ptr<StreamReader> reader)
      : reader(std::move(reader)) {}

  Expected<FileShape> getShape() override { return reader->getShape(); }
  Expected<std::unique_ptr<Reader>> openReader(const Port &port) override {
    if (Error error = reader->adopt(port))
      return error;
    return std::move(reader);
  }

private:
  std::unique_ptr<StreamReader> reader;
};
} // namespace

std::unique_ptr<Source>
forsyde::data::makeSource(std::unique_ptr<StreamReader> reader) {
  return std::make_unique<StreamSource>(std::move(reader));
}
