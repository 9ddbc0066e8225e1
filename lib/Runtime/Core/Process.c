//===- Process.c - What a library's instances share, and fork -------------===//
//
// A forked child has only the thread that forked, and cannot use the CUDA
// contexts of its parent. The handlers here put the child's copy of the runtime
// in order, so that no call waits for a thread that stayed behind.
//
//===----------------------------------------------------------------------===//

#include "Core/Core.h"

static pthread_mutex_t forsydeLibraryMutex = PTHREAD_MUTEX_INITIALIZER;
static forsyde_instance *forsydeInstances;

/// Guards all that belongs to the library rather than to one instance. No fork
/// happens while it is held, so hold it briefly.
FORSYDE_CORE void forsydeLockLibrary(void) {
  pthread_mutex_lock(&forsydeLibraryMutex);
}

FORSYDE_CORE void forsydeUnlockLibrary(void) {
  pthread_mutex_unlock(&forsydeLibraryMutex);
}

/// Needs the lock.
FORSYDE_CORE bool forsydeHasInstances(void) { return forsydeInstances != NULL; }

static void forsydeUnlink(forsyde_instance *instance) {
  *instance->link = instance->next;
  if (instance->next)
    instance->next->link = instance->link;
}

static void forsydeRecoverInChild(void) {
  for (forsyde_instance *it = forsydeInstances; it; it = it->next) {
    if (*it->model->shared)
      pthread_mutex_init(&(*it->model->shared)->mutex, NULL);
    if (!it->hasDevice && pthread_mutex_trylock(&it->mutex) == 0) {
      pthread_mutex_unlock(&it->mutex);
      continue;
    }
    forsydeUnlink(it);
    it->isAbandoned = true;
    forsydeClearError(&it->error);
    forsydeFail(&it->error, FORSYDE_UNAVAILABLE,
                "this process was forked while the instance was %s; make a new "
                "instance here, or start the process without fork",
                it->hasDevice ? "using CUDA, which does not survive that"
                              : "in the middle of a call");
  }
  forsydeUnlockLibrary();
}

/// The C library drops the handlers when this one is unloaded.
static void forsydeInstallHandlers(void) {
  pthread_atfork(forsydeLockLibrary, forsydeUnlockLibrary,
                 forsydeRecoverInChild);
}

FORSYDE_CORE void forsydeRegister(forsyde_instance *instance) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, forsydeInstallHandlers);
  forsydeLockLibrary();
  instance->link = &forsydeInstances;
  instance->next = forsydeInstances;
  if (instance->next)
    instance->next->link = &instance->next;
  forsydeInstances = instance;
  forsydeUnlockLibrary();
}

FORSYDE_CORE void forsydeUnregister(forsyde_instance *instance) {
  forsydeLockLibrary();
  forsydeUnlink(instance);
  forsydeUnlockLibrary();
}
