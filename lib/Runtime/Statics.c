//===- Statics.c - Each instance's own static variables -------------------===//

#include "Statics.h"

#include "Pointers.h"
#include "Process.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/// Lives as long as the program has instances, which the library's lock counts.
typedef struct ForSyDeShared {
  int64_t instances;
  pthread_mutex_t mutex;
  /// Whose values the variables have, if anyone's.
  Statics *owner;
  char initial[];
} ForSyDeShared;

static void gather(const ForSyDeProgram *program, char *image) {
  for (const ForSyDeStatic *it = program->statics; it->address; ++it) {
    memcpy(image, it->address, it->bytes);
    image += it->bytes;
  }
}

static void scatter(const ForSyDeProgram *program, const char *image) {
  for (const ForSyDeStatic *it = program->statics; it->address; ++it) {
    memcpy(it->address, image, it->bytes);
    image += it->bytes;
  }
}

static ForSyDeShared *retainShared(const ForSyDeProgram *program,
                                   int64_t bytes) {
  forsydeLockLibrary();
  ForSyDeShared *shared = *program->shared;
  if (!shared) {
    shared = *program->shared = calloc(1, sizeof(ForSyDeShared) + bytes);
    if (shared) {
      pthread_mutex_init(&shared->mutex, NULL);
      gather(program, shared->initial);
    }
  }
  if (shared)
    ++shared->instances;
  forsydeUnlockLibrary();
  return shared;
}

static void releaseShared(const ForSyDeProgram *program) {
  forsydeLockLibrary();
  ForSyDeShared *shared = *program->shared;
  if (--shared->instances == 0) {
    // The next instance finds the initial values in the variables again.
    scatter(program, shared->initial);
    pthread_mutex_destroy(&shared->mutex);
    free(shared);
    *program->shared = NULL;
  }
  forsydeUnlockLibrary();
}

bool forsydeCreateStatics(Statics *statics, const ForSyDeProgram *program,
                          Error *error) {
  for (const ForSyDeStatic *it = program->statics; it->address; ++it) {
    statics->bytes += it->bytes;
    if (it->isCourse)
      statics->course = it->address;
  }
  if (statics->bytes == 0)
    return true;
  statics->copy = malloc(statics->bytes);
  ForSyDeShared *shared =
      statics->copy ? retainShared(program, statics->bytes) : NULL;
  if (!shared)
    return forsydeFail(error, FORSYDE_OUT_OF_MEMORY, "out of host memory");
  memcpy(statics->copy, shared->initial, statics->bytes);
  statics->program = program;
  return true;
}

/// Frees what the variables own.
static void releaseObjects(Statics *statics) {
  if (!statics->course)
    return;
  forsydeLockStatics(statics);
  if (statics->course->release)
    statics->course->release();
  forsydeUnlockStatics(statics);
}

void forsydeDestroyStatics(Statics *statics) {
  if (statics->program) {
    releaseObjects(statics);
    ForSyDeShared *shared = *statics->program->shared;
    pthread_mutex_lock(&shared->mutex);
    if (shared->owner == statics)
      shared->owner = NULL;
    pthread_mutex_unlock(&shared->mutex);
    releaseShared(statics->program);
  }
  free(statics->copy);
}

void forsydeLockStatics(Statics *statics) {
  if (!statics->program)
    return;
  ForSyDeShared *shared = *statics->program->shared;
  pthread_mutex_lock(&shared->mutex);
  if (shared->owner == statics)
    return;
  if (shared->owner)
    gather(statics->program, shared->owner->copy);
  // A child that is forked just now must not take the mixture for anyone's.
  shared->owner = NULL;
  atomic_signal_fence(memory_order_seq_cst);
  scatter(statics->program, statics->copy);
  atomic_signal_fence(memory_order_seq_cst);
  shared->owner = statics;
}

void forsydeRecoverStatics(const ForSyDeProgram *program) {
  if (*program->shared)
    pthread_mutex_init(&(*program->shared)->mutex, NULL);
}

void forsydeUnlockStatics(Statics *statics) {
  if (statics->program)
    pthread_mutex_unlock(&(*statics->program->shared)->mutex);
}

void forsydeCheckCourse(const ForSyDeCourse *course, bool fellShort,
                        Error *error) {
  if (course->error[0])
    forsydeFail(error, FORSYDE_MODEL_ERROR, "%.*s", (int)sizeof(course->error),
                course->error);
  else if (fellShort)
    forsydeFail(error, FORSYDE_ENDED, "the model ended after %" PRId64 " %s",
                course->tick, course->tick == 1 ? "tick" : "ticks");
}

bool forsydeCheckStaticsArePlain(Statics *statics, Error *error) {
  if (!statics->course)
    return true;
  forsydeLockStatics(statics);
  bool ownsObjects = statics->course->release != NULL;
  forsydeUnlockStatics(statics);
  return !ownsObjects ||
         forsydeFail(error, FORSYDE_INVALID_ARGUMENT,
                     "the model's state holds C++ objects, which cannot be "
                     "saved or loaded");
}

void forsydeResetStatics(Statics *statics) {
  releaseObjects(statics);
  if (!statics->program)
    return;
  forsydeLockStatics(statics);
  scatter(statics->program, (*statics->program->shared)->initial);
  forsydeUnlockStatics(statics);
}

void forsydeSaveStatics(Statics *statics, char *image) {
  if (!statics->program)
    return;
  forsydeLockStatics(statics);
  gather(statics->program, image);
  forsydeUnlockStatics(statics);
  const char *initial = (*statics->program->shared)->initial;
  // Initial values lead to no allocation, and a course says when it owns any.
  bool mayReachHeap = statics->program->mayPointFromHeap && !statics->course &&
                      memcmp(image, initial, statics->bytes) != 0;
  bool isPortable = forsydeDetachImage(image, initial, statics->bytes);
  uint64_t library = isPortable && !mayReachHeap ? 0 : forsydeIdentifyLibrary();
  memcpy(image + statics->bytes, &library, sizeof(library));
}

bool forsydeLoadStatics(Statics *statics, const char *image, Error *error) {
  if (!statics->program)
    return true;
  uint64_t library = 0;
  memcpy(&library, image + statics->bytes, sizeof(library));
  if (library != 0 && library != forsydeIdentifyLibrary())
    return forsydeFail(
        error, FORSYDE_INVALID_ARGUMENT,
        "the state cannot move to another library, since a static variable "
        "may point into the old one; keep an index in place of the pointer, or "
        "specialise before the first tick or after a reset");
  forsydeLockStatics(statics);
  // While the instance has the variables, its copy is spare.
  memcpy(statics->copy, image, statics->bytes);
  forsydeAttachImage(statics->copy, (*statics->program->shared)->initial,
                     statics->bytes);
  scatter(statics->program, statics->copy);
  forsydeUnlockStatics(statics);
  return true;
}
