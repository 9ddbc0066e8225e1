//===- Job.h - One run of the compiler ------------------------------*- C
//-*-===//

#ifndef FORSYDE_LIB_JIT_JOB_H
#define FORSYDE_LIB_JIT_JOB_H

#include "forsyde/Runtime/Types.h"

#include <stdbool.h>
#include <stddef.h>

/// How a call went. The compiler's first messages say the most, so a long text
/// loses its end.
typedef struct Outcome {
  forsyde_status status;
  char message[4096];
} Outcome;

/// Records a failure unless there is one already, and returns false.
__attribute__((format(printf, 3, 4))) bool
fail(Outcome *outcome, forsyde_status status, const char *format, ...);

/// Passes `memory` on, and records a failure if it is null.
void *require(Outcome *outcome, void *memory);

/// Memory from `malloc`, with a zero byte after its `size`.
typedef struct Bytes {
  char *data;
  size_t size;
} Bytes;

/// A command line, and a temporary folder for its files. Once `outcome` has a
/// failure, all but `endJob` do nothing.
typedef struct Job {
  Outcome *outcome;
  char *folder;
  char **arguments;
  size_t numArguments;
} Job;

void beginJob(Job *job, Outcome *outcome, const char *command);
/// Removes the folder.
void endJob(Job *job);

/// The argument lives as long as the job.
__attribute__((format(printf, 2, 3))) const char *
addArgument(Job *job, const char *format, ...);

void writeJobFile(Job *job, const char *name, Bytes contents);
Bytes readJobFile(Job *job, const char *name);

/// Runs the compiler with `-o` and a file of this name, and returns its path,
/// or null after a failure.
const char *runJob(Job *job, const char *output);

#endif // FORSYDE_LIB_JIT_JOB_H
