//===- Statics.c - Each instance's own static variables -------------------===//
//
// A model's functions find their variables at fixed addresses. Instances take
// turns to have their values there; the others' wait in copies.
//
//===----------------------------------------------------------------------===//

#include "Core/Core.h"

/// In a source file, the compiler does not know that these bytes are the
/// variables. The barriers also order the copies for a forked child.
FORSYDE_CORE void forsydeMoveStatics(const ForSyDeModel *model, char *image,
                                     bool toImage) {
  __asm__ volatile("" ::: "memory");
  for (const ForSyDeStatic *it = model->statics; it->address; ++it) {
    memcpy(toImage ? image : it->address, toImage ? it->address : image,
           it->bytes);
    image += it->bytes;
  }
  __asm__ volatile("" ::: "memory");
}

/// Puts this instance's values in place, and keeps others out until unlocked.
FORSYDE_CORE void forsydeLockStatics(forsyde_instance *instance) {
  if (!instance->statics.copy)
    return;
  ForSyDeShared *shared = *instance->model->shared;
  pthread_mutex_lock(&shared->mutex);
  if (shared->owner == &instance->statics)
    return;
  if (shared->owner)
    forsydeMoveStatics(instance->model, shared->owner->copy, /*toImage=*/true);
  // A child that is forked just now must not take the mixture for anyone's.
  shared->owner = NULL;
  forsydeMoveStatics(instance->model, instance->statics.copy,
                     /*toImage=*/false);
  shared->owner = &instance->statics;
}

FORSYDE_CORE void forsydeUnlockStatics(forsyde_instance *instance) {
  if (instance->statics.copy)
    pthread_mutex_unlock(&(*instance->model->shared)->mutex);
}

static ForSyDeShared *forsydeRetainShared(const ForSyDeModel *model,
                                          int64_t bytes) {
  forsydeLockLibrary();
  ForSyDeShared *shared = *model->shared;
  if (!shared) {
    shared = (ForSyDeShared *)calloc(1, sizeof(ForSyDeShared) + bytes);
    if (shared) {
      pthread_mutex_init(&shared->mutex, NULL);
      shared->initial = (char *)(shared + 1);
      forsydeMoveStatics(model, shared->initial, /*toImage=*/true);
      *model->shared = shared;
    }
  }
  if (shared)
    ++shared->instances;
  forsydeUnlockLibrary();
  return shared;
}

FORSYDE_CORE bool forsydeCreateStatics(forsyde_instance *instance) {
  ForSyDeStatics *statics = &instance->statics;
  for (const ForSyDeStatic *it = instance->model->statics; it->address; ++it) {
    statics->bytes += it->bytes;
    if (it->isProgress)
      statics->progress = (ForSyDeProgress *)it->address;
  }
  if (statics->bytes == 0)
    return true;
  char *copy = (char *)malloc(statics->bytes);
  ForSyDeShared *shared =
      copy ? forsydeRetainShared(instance->model, statics->bytes) : NULL;
  if (!shared) {
    free(copy);
    return forsydeFailForMemory(&instance->error);
  }
  statics->copy = (char *)memcpy(copy, shared->initial, statics->bytes);
  return true;
}

/// Frees what the variables own, and gives them their initial values.
FORSYDE_CORE void forsydeResetStatics(forsyde_instance *instance) {
  const ForSyDeProgress *progress = instance->statics.progress;
  if (!instance->statics.copy)
    return;
  forsydeLockStatics(instance);
  if (progress && progress->release)
    progress->release();
  forsydeMoveStatics(instance->model, (*instance->model->shared)->initial,
                     /*toImage=*/false);
  forsydeUnlockStatics(instance);
}

FORSYDE_CORE void forsydeDestroyStatics(forsyde_instance *instance) {
  if (!instance->statics.copy)
    return;
  if (instance->statics.progress)
    forsydeResetStatics(instance);
  ForSyDeShared *shared = *instance->model->shared;
  pthread_mutex_lock(&shared->mutex);
  if (shared->owner == &instance->statics)
    shared->owner = NULL;
  pthread_mutex_unlock(&shared->mutex);
  free(instance->statics.copy);

  forsydeLockLibrary();
  if (--shared->instances == 0) {
    // The next instance finds the initial values in the variables again.
    forsydeMoveStatics(instance->model, shared->initial, /*toImage=*/false);
    pthread_mutex_destroy(&shared->mutex);
    free(shared);
    *instance->model->shared = NULL;
  }
  forsydeUnlockLibrary();
}
