//===- Team.c - OpenMP's threads ------------------------------------------===//
//
// OpenMP is called through libgomp's ABI rather than by pragmas. That ABI does
// not depend on which compilers build the runtime and link the model, and the
// library can be kept loaded: its idle threads would crash if it left with the
// model's.
//
//===----------------------------------------------------------------------===//

#include "Team.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

static struct {
  void (*parallel)(void (*body)(void *), void *data, unsigned threads,
                   unsigned flags);
  int (*getMaxThreads)(void);
  int (*getThreadNumber)(void);
  pid_t process;
} openMP;

static void loadOpenMP(void) {
  void *library = dlopen("libgomp.so.1", RTLD_NOW | RTLD_NODELETE);
  if (!library)
    return;
  *(void **)&openMP.parallel = dlsym(library, "GOMP_parallel");
  *(void **)&openMP.getMaxThreads = dlsym(library, "omp_get_max_threads");
  *(void **)&openMP.getThreadNumber = dlsym(library, "omp_get_thread_num");
  openMP.process = getpid();
}

int forsydeGetTeamSize(int threads) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, loadOpenMP);
  // After a fork, libgomp would wait for threads that stayed in the parent.
  if (openMP.process != getpid())
    return 1;
  return threads ? threads : openMP.getMaxThreads();
}

int forsydeGetThreadNumber(void) { return openMP.getThreadNumber(); }

void forsydeRunOnTeam(int size, void (*body)(void *), void *data) {
  if (size == 1)
    body(data);
  else
    openMP.parallel(body, data, size, 0);
}
