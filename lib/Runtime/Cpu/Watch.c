//===- Watch.c - Letting the caller interrupt a call ----------------------===//

#include "Cpu/Watch.h"

#include <time.h>

/// Python has to take its global lock to answer, which may take 5 ms.
enum { MillisecondsPerQuestion = 200 };

double forsydeNow(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + ((double)time.tv_nsec * 1e-9);
}

static int64_t getMilliseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return (time.tv_sec * INT64_C(1000)) + (time.tv_nsec / 1000000);
}

void forsydeBeginWatch(Watch *watch) {
  watch->caller = pthread_self();
  watch->due = getMilliseconds() + MillisecondsPerQuestion;
  atomic_store_explicit(&watch->isInterrupted, false, memory_order_relaxed);
}

bool forsydeIsInterrupted(Watch *watch) {
  if (!watch)
    return false;
  if (atomic_load_explicit(&watch->isInterrupted, memory_order_relaxed))
    return true;
  if (!pthread_equal(pthread_self(), watch->caller) ||
      getMilliseconds() < watch->due)
    return false;
  bool stops = watch->shouldStop();
  watch->due = getMilliseconds() + MillisecondsPerQuestion;
  atomic_store_explicit(&watch->isInterrupted, stops, memory_order_relaxed);
  return stops;
}

bool forsydeCheckWatch(Watch *watch, ForSyDeError *error) {
  return !forsydeIsInterrupted(watch) ||
         forsydeFail(error, FORSYDE_DEVICE_ERROR, "the call was interrupted");
}
