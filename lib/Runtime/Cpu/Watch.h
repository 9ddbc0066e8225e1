//===- Watch.h - Letting the caller interrupt a call --------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_CPU_WATCH_H
#define FORSYDE_LIB_RUNTIME_CPU_WATCH_H

#include "Core/Core.h"

#include <pthread.h>
#include <stdatomic.h>

/// Seconds since some moment, on a clock that never jumps.
double forsydeNow(void);

/// Waits end this often, to look at the watch.
enum { WatchNanoseconds = 100 * 1000 * 1000 };

/// All threads that work for a call share its watch. Where nobody can interrupt
/// the call, pointers to it are null.
typedef struct Watch {
  bool (*shouldStop)(void);
  /// Only the caller's own thread asks, and not before the time is due.
  pthread_t caller;
  int64_t due;
  atomic_bool isInterrupted;
} Watch;

void forsydeBeginWatch(Watch *watch);

/// Whether to leave the rest of the work undone. It takes a few nanoseconds.
bool forsydeIsInterrupted(Watch *watch);

/// Fails once the call is interrupted.
bool forsydeCheckWatch(Watch *watch, ForSyDeError *error);

#endif // FORSYDE_LIB_RUNTIME_CPU_WATCH_H
