//===- FakeOpenMP.c - A libgomp that ThreadSanitizer sees through ---------===//

#include <pthread.h>

enum { TeamSize = 3 };

typedef struct Region {
  void (*body)(void *);
  void *data;
  int number;
} Region;

static _Thread_local int threadNumber;

static void *enter(void *argument) {
  const Region *region = argument;
  threadNumber = region->number;
  region->body(region->data);
  return NULL;
}

// NOLINTBEGIN(readability-identifier-naming)
int omp_get_max_threads(void) { return TeamSize; }
int omp_get_thread_num(void) { return threadNumber; }

void GOMP_parallel(void (*body)(void *), void *data, unsigned size,
                   unsigned flags) {
  Region regions[TeamSize];
  pthread_t threads[TeamSize];
  for (int i = 1; i < TeamSize; ++i) {
    regions[i] = (Region){body, data, i};
    pthread_create(&threads[i], NULL, enter, &regions[i]);
  }
  body(data);
  for (int i = 1; i < TeamSize; ++i)
    pthread_join(threads[i], NULL);
}
// NOLINTEND(readability-identifier-naming)
