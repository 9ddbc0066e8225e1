// Prints the nanoseconds that an element takes in the model, on one thread,
// and with the C library. The arrays fit the second-level cache.

#include "function.h"
#include "work.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { Count = 1 << 14, Calls = 64, Runs = 21 };

static REAL x[Count], ours[Count], theirs[Count];
static function_model *model;

static void runModel(void) {
  if (function_run(model, Count, x, ours) != FORSYDE_OK)
    abort();
}

__attribute__((noinline)) static void runLibrary(void) {
  for (int i = 0; i < Count; ++i)
    theirs[i] = work(x[i]);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static double measure(void (*run)(void)) {
  double start = now();
  for (int i = 0; i < Calls; ++i)
    run();
  return (now() - start) / Calls / Count;
}

int main(void) {
  // In order, so that the C library's branches are easy to predict.
  for (int i = 0; i < Count; ++i)
    x[i] = 0.01 + 6.0 * i / Count;
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.threads = 1;
  if (function_create(&model, &options) != FORSYDE_OK)
    abort();
  double ourTime = INFINITY, theirTime = INFINITY;
  for (int i = 0; i < Runs; ++i) {
    ourTime = fmin(ourTime, measure(runModel));
    theirTime = fmin(theirTime, measure(runLibrary));
  }
  for (int i = 0; i < Count; ++i)
    if (!(fabs(ours[i] - theirs[i]) <= 1e-6 * fabs(theirs[i])))
      return fputs("error: the results differ\n", stderr), 1;
  printf("%g %g\n", ourTime, theirTime);
  function_destroy(model);
}
