//===- Isolation.cpp - Work that may crash --------------------------------===//

#include "Isolation.h"

#include "Commands.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

using namespace forsyde::driver;
using llvm::Error;
using llvm::Expected;
using llvm::Twine;

SharedMemory::~SharedMemory() {
  for (llvm::MutableArrayRef<char> mapping : mappings)
    munmap(mapping.data(), mapping.size());
}

Expected<char *> SharedMemory::allocate(int64_t count, int64_t bytes) {
  // A model may have more signals than a process may have mappings.
  constexpr size_t kLeastMapping = 1 << 20;
  size_t size = llvm::alignTo(
      llvm::checkedMul(count, bytes).value_or(INT64_MAX) + size_t{1}, 256);
  if (size > spare.size()) {
    size_t wanted = std::max(size, kLeastMapping);
    void *mapping = mmap(nullptr, wanted, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
      return llvm::createStringError(
          "out of memory for " + Twine(count) + " tokens of " + Twine(bytes) +
          " bytes; check fewer ticks, or smaller sizes");
    spare = mappings.emplace_back(static_cast<char *>(mapping), wanted);
  }
  return std::exchange(spare, spare.drop_front(size)).data();
}

namespace {
/// What a child leaves for its parent.
struct Note {
  enum Kind : uint8_t { Unfinished, Done, Reported, Failed };

  Kind kind;
  std::array<char, 4096> message;
};
} // namespace

[[noreturn]] static void beChild(llvm::function_ref<Error()> work,
                                 std::chrono::seconds limit, int output,
                                 Note &note) {
  // A crash is the parent's to report, and the temporary files are its own.
  llvm::sys::unregisterHandlers();
  llvm::sys::Process::PreventCoreFiles();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  alarm(limit.count());
  dup2(output, STDOUT_FILENO);
  dup2(memfd_create("empty", 0), STDIN_FILENO);

  Note::Kind kind = Note::Done;
  llvm::handleAllErrors(
      work(), [&](const ReportedError &) { kind = Note::Reported; },
      [&](const llvm::ErrorInfoBase &error) {
        kind = Note::Failed;
        error.message().copy(note.message.data(), note.message.size() - 1);
      });
  std::fflush(nullptr);
  note.kind = kind;
  _exit(0);
}

static std::string describeAccident(int status) {
  if (WIFEXITED(status))
    return "ends the program with status " +
           std::to_string(WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM)
    return "does not finish";
  return "crashes (" + std::string(strsignal(WTERMSIG(status))) + ")";
}

Expected<Outcome> forsyde::driver::isolate(llvm::function_ref<Error()> work,
                                           std::chrono::seconds limit) {
  SharedMemory memory;
  Expected<char *> shared = memory.allocate(1, sizeof(Note));
  if (!shared)
    return shared.takeError();
  Note &note = *new (*shared) Note{};
  int output = memfd_create("printed", MFD_CLOEXEC);
  llvm::scope_exit closeOutput([&] { close(output); });

  pid_t child = output < 0 ? -1 : fork();
  if (child == 0)
    beChild(work, limit, output, note);
  int status = 0;
  if (child < 0 ||
      llvm::sys::RetryAfterSignal(-1, waitpid, child, &status, 0) < 0)
    return llvm::createStringError("cannot start a process: " +
                                   llvm::sys::StrError());
  if (note.kind == Note::Reported)
    return llvm::make_error<ReportedError>();
  if (note.kind == Note::Failed)
    return llvm::createStringError(Twine(note.message.data()));
  if (note.kind == Note::Unfinished)
    return Outcome{describeAccident(status), ""};

  llvm::SmallVector<char> printed;
  lseek(output, 0, SEEK_SET);
  if (Error error = llvm::sys::fs::readNativeFileToEOF(output, printed))
    return error;
  return Outcome{"", {printed.begin(), printed.end()}};
}
