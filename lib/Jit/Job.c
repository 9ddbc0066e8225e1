//===- Job.c - One run of the compiler ------------------------------------===//

#include "Job.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool fail(Outcome *outcome, forsyde_status status, const char *format, ...) {
  if (outcome->status != FORSYDE_OK)
    return false;
  outcome->status = status;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(outcome->message, sizeof outcome->message, format, arguments);
  va_end(arguments);
  return false;
}

void *require(Outcome *outcome, void *memory) {
  if (!memory)
    fail(outcome, FORSYDE_OUT_OF_MEMORY, "out of host memory");
  return memory;
}

static bool hasFailed(const Job *job) {
  return job->outcome->status != FORSYDE_OK;
}

/// The folder of this library, which has `bin` beside it.
static char libraryFolder[PATH_MAX];

/// At once, since the path may be relative to a working directory that changes.
__attribute__((constructor)) static void findInstallation(void) {
  Dl_info info;
  if (dladdr(libraryFolder, &info) && realpath(info.dli_fname, libraryFolder))
    *strrchr(libraryFolder, '/') = '\0';
}

void beginJob(Job *job, Outcome *outcome, const char *command) {
  *job = (Job){.outcome = outcome};
  addArgument(job, "%s/../bin/forsyde", libraryFolder);
  addArgument(job, "%s", command);
  if (hasFailed(job))
    return;
  const char *parent = getenv("TMPDIR");
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s/forsyde-XXXXXX",
           parent && *parent ? parent : P_tmpdir);
  if (!mkdtemp(folder))
    fail(outcome, FORSYDE_UNAVAILABLE, "cannot make the folder %s: %m", folder);
  else if (!(job->folder = require(outcome, realpath(folder, NULL))))
    rmdir(folder);
}

static int removeFile(const char *path, const struct stat *status, int kind,
                      struct FTW *position) {
  remove(path);
  return 0;
}

void endJob(Job *job) {
  if (job->folder)
    nftw(job->folder, removeFile, 1, FTW_DEPTH | FTW_PHYS);
  free(job->folder);
  for (size_t i = 0; i < job->numArguments; ++i)
    free(job->arguments[i]);
  free((void *)job->arguments);
}

const char *addArgument(Job *job, const char *format, ...) {
  if (hasFailed(job))
    return NULL;
  char **grown =
      require(job->outcome, reallocarray((void *)job->arguments,
                                         job->numArguments + 2, sizeof *grown));
  if (!grown)
    return NULL;
  job->arguments = grown;
  char *text = NULL;
  va_list values;
  va_start(values, format);
  int length = vasprintf(&text, format, values);
  va_end(values);
  if (length < 0)
    return require(job->outcome, NULL);
  grown[job->numArguments++] = text;
  grown[job->numArguments] = NULL;
  return text;
}

static FILE *openJobFile(Job *job, const char *name, const char *mode) {
  if (hasFailed(job))
    return NULL;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", job->folder, name);
  FILE *file = fopen(path, mode);
  if (!file)
    fail(job->outcome, FORSYDE_UNAVAILABLE, "cannot open %s: %m", path);
  return file;
}

void writeJobFile(Job *job, const char *name, Bytes contents) {
  FILE *file = openJobFile(job, name, "we");
  if (!file)
    return;
  size_t written = fwrite(contents.data, 1, contents.size, file);
  if (fclose(file) != 0 || written != contents.size)
    fail(job->outcome, FORSYDE_UNAVAILABLE, "cannot write to %s: %m",
         job->folder);
}

Bytes readJobFile(Job *job, const char *name) {
  Bytes contents = {0};
  FILE *file = openJobFile(job, name, "re");
  if (!file)
    return contents;
  struct stat status;
  bool isRead = fstat(fileno(file), &status) == 0;
  if (isRead) {
    contents.size = status.st_size;
    contents.data = require(job->outcome, calloc(contents.size + 1, 1));
    isRead = contents.data &&
             fread(contents.data, 1, contents.size, file) == contents.size;
  }
  if (!isRead)
    fail(job->outcome, FORSYDE_UNAVAILABLE, "cannot read from %s: %m",
         job->folder);
  fclose(file);
  return contents;
}

/// Runs the job to its end with all that it prints going to `log`, and returns
/// an error number if it cannot start.
static int spawn(const Job *job, int log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  // The compiler waits for the linker, even if its caller ignores children.
  sigset_t defaults;
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGCHLD);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  int error = posix_spawn(&child, job->arguments[0], &files, &attributes,
                          job->arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0)
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
  return error;
}

const char *runJob(Job *job, const char *output) {
  addArgument(job, "-o");
  const char *path = addArgument(job, "%s/%s", job->folder, output);
  FILE *log = openJobFile(job, "log", "we");
  if (!log)
    return NULL;
  int error = spawn(job, fileno(log));
  fclose(log);
  if (error != 0) {
    fail(job->outcome, FORSYDE_UNAVAILABLE, "cannot run the compiler %s: %s",
         job->arguments[0], strerror(error));
    return NULL;
  }
  // A handler of the caller's may have taken the exit status. But the output
  // appears only after a success.
  if (access(path, F_OK) == 0)
    return path;
  Bytes text = readJobFile(job, "log");
  if (text.data && text.size > 0)
    fail(job->outcome, FORSYDE_INVALID_ARGUMENT, "%.*s",
         (int)text.size - (text.data[text.size - 1] == '\n'), text.data);
  fail(job->outcome, FORSYDE_UNAVAILABLE, "the compiler ended without a word");
  free(text.data);
  return NULL;
}
