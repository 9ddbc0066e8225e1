//===- Statics.c - Each instance's own static variables -------------------===//

#include "Statics.h"

#include "Pointers.h"
#include "Process.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/// Lives as long as the model has instances, which the library's lock counts.
typedef struct ForSyDeShared {
  int64_t instances;
  pthread_mutex_t mutex;
  /// Whose values the variables have, if anyone's.
  Statics *owner;
  char initial[];
} ForSyDeShared;

static void gather(const ForSyDeModel *model, char *image) {
  for (const ForSyDeStatic *it = model->statics; it->address; ++it) {
    memcpy(image, it->address, it->bytes);
    image += it->bytes;
  }
}

static void scatter(const ForSyDeModel *model, const char *image) {
  for (const ForSyDeStatic *it = model->statics; it->address; ++it) {
    memcpy(it->address, image, it->bytes);
    image += it->bytes;
  }
}

static ForSyDeShared *retainShared(const ForSyDeModel *model, int64_t bytes) {
  forsydeLockLibrary();
  ForSyDeShared *shared = *model->shared;
  if (!shared) {
    shared = *model->shared = calloc(1, sizeof(ForSyDeShared) + bytes);
    if (shared) {
      pthread_mutex_init(&shared->mutex, NULL);
      gather(model, shared->initial);
    }
  }
  if (shared)
    ++shared->instances;
  forsydeUnlockLibrary();
  return shared;
}

static void releaseShared(const ForSyDeModel *model) {
  forsydeLockLibrary();
  ForSyDeShared *shared = *model->shared;
  if (--shared->instances == 0) {
    // The next instance finds the initial values in the variables again.
    scatter(model, shared->initial);
    pthread_mutex_destroy(&shared->mutex);
    free(shared);
    *model->shared = NULL;
  }
  forsydeUnlockLibrary();
}

bool forsydeCreateStatics(Statics *statics, const ForSyDeModel *model,
                          Error *error) {
  for (const ForSyDeStatic *it = model->statics; it->address; ++it) {
    statics->bytes += it->bytes;
    if (it->isCourse)
      statics->course = it->address;
  }
  if (statics->bytes == 0)
    return true;
  statics->copy = malloc(statics->bytes);
  ForSyDeShared *shared =
      statics->copy ? retainShared(model, statics->bytes) : NULL;
  if (!shared)
    return forsydeFail(error, FORSYDE_OUT_OF_MEMORY, "out of host memory");
  memcpy(statics->copy, shared->initial, statics->bytes);
  statics->model = model;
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
  if (statics->model) {
    releaseObjects(statics);
    ForSyDeShared *shared = *statics->model->shared;
    pthread_mutex_lock(&shared->mutex);
    if (shared->owner == statics)
      shared->owner = NULL;
    pthread_mutex_unlock(&shared->mutex);
    releaseShared(statics->model);
  }
  free(statics->copy);
}

void forsydeLockStatics(Statics *statics) {
  if (!statics->model)
    return;
  ForSyDeShared *shared = *statics->model->shared;
  pthread_mutex_lock(&shared->mutex);
  if (shared->owner == statics)
    return;
  if (shared->owner)
    gather(statics->model, shared->owner->copy);
  // A child that is forked just now must not take the mixture for anyone's.
  shared->owner = NULL;
  atomic_signal_fence(memory_order_seq_cst);
  scatter(statics->model, statics->copy);
  atomic_signal_fence(memory_order_seq_cst);
  shared->owner = statics;
}

void forsydeRecoverStatics(const ForSyDeModel *model) {
  if (*model->shared)
    pthread_mutex_init(&(*model->shared)->mutex, NULL);
}

void forsydeUnlockStatics(Statics *statics) {
  if (statics->model)
    pthread_mutex_unlock(&(*statics->model->shared)->mutex);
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
  if (!statics->model)
    return;
  forsydeLockStatics(statics);
  scatter(statics->model, (*statics->model->shared)->initial);
  forsydeUnlockStatics(statics);
}

void forsydeSaveStatics(Statics *statics, char *image) {
  if (!statics->model)
    return;
  forsydeLockStatics(statics);
  gather(statics->model, image);
  forsydeUnlockStatics(statics);
  const char *initial = (*statics->model->shared)->initial;
  // Initial values lead to no allocation, and a course says when it owns any.
  bool mayReachHeap = statics->model->mayPointFromHeap && !statics->course &&
                      memcmp(image, initial, statics->bytes) != 0;
  bool isPortable = forsydeDetachImage(image, initial, statics->bytes);
  uint64_t library = isPortable && !mayReachHeap ? 0 : forsydeIdentifyLibrary();
  memcpy(image + statics->bytes, &library, sizeof(library));
}

bool forsydeLoadStatics(Statics *statics, const char *image, Error *error) {
  if (!statics->model)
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
  forsydeAttachImage(statics->copy, (*statics->model->shared)->initial,
                     statics->bytes);
  scatter(statics->model, statics->copy);
  forsydeUnlockStatics(statics);
  return true;
}
