//===- Process.c - What a library's instances share, and fork -------------===//

#include "Process.h"

#include "Instance.h"
#include "Team.h"

static pthread_mutex_t libraryMutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, forsyde_instance) instances;

void forsydeLockLibrary(void) { pthread_mutex_lock(&libraryMutex); }
void forsydeUnlockLibrary(void) { pthread_mutex_unlock(&libraryMutex); }

/// Null if the child can go on with the instance.
static const char *findReasonToAbandon(forsyde_instance *instance) {
  if (instance->device.context)
    return "was using CUDA, which does not survive that";
  if (pthread_mutex_trylock(&instance->mutex) != 0)
    return "was in the middle of a call";
  pthread_mutex_unlock(&instance->mutex);
  return NULL;
}

static void recoverInChild(void) {
  forsydeForgetTeams();
  forsyde_instance *next = LIST_FIRST(&instances);
  for (forsyde_instance *instance; (instance = next);) {
    next = LIST_NEXT(instance, siblings);
    forsydeRecoverStatics(instance->model);
    const char *reason = findReasonToAbandon(instance);
    if (!reason)
      continue;
    LIST_REMOVE(instance, siblings);
    instance->isAbandoned = true;
    forsydeClearError(&instance->error);
    forsydeFail(&instance->error, FORSYDE_UNAVAILABLE,
                "this process was forked while the instance %s; make a new "
                "instance here, or start the process without fork",
                reason);
  }
  forsydeUnlockLibrary();
}

/// The C library drops the handlers when this one is unloaded.
static void installHandlers(void) {
  pthread_atfork(forsydeLockLibrary, forsydeUnlockLibrary, recoverInChild);
}

void forsydeRegister(forsyde_instance *instance) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, installHandlers);
  forsydeLockLibrary();
  LIST_INSERT_HEAD(&instances, instance, siblings);
  forsydeUnlockLibrary();
}

void forsydeUnregister(forsyde_instance *instance) {
  forsydeLockLibrary();
  LIST_REMOVE(instance, siblings);
  struct Team *teams = LIST_EMPTY(&instances) ? forsydeForgetTeams() : NULL;
  forsydeUnlockLibrary();
  forsydeDestroyTeams(teams);
}
