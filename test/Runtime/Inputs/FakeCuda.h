//===- FakeCuda.h - The controls of a CUDA driver for tests -------*- C -*-===//
//
// The fake is as strict as the real driver may be. Work runs only when someone
// waits for it, the host faults on device memory, and misuse ends the test.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_TEST_RUNTIME_FAKECUDA_H
#define FORSYDE_TEST_RUNTIME_FAKECUDA_H

#include "forsyde/Runtime/Library.h"

#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                                      \
  ((condition) ? (void)0                                                       \
               : ((void)fprintf(stderr, "%s:%d: expected %s\n", __FILE__,      \
                                __LINE__, #condition),                         \
                  abort()))

enum { FakeResidentThreads = 4096 };

typedef struct Fake {
  /// A launch calls the CPU function of this program's kernel.
  const ForSyDeProgram *program;
  bool skipsKernels;
  /// The other extreme: a kernel runs before any copy that it does not follow.
  bool launchesAtOnce;
  /// Whether someone else in the process has started CUDA.
  bool isRunning;
  bool cannotPin;

  int devices, capability, maxGrid, maxThreads, hasTimeLimit;
  /// The threads of any kernel that a multiprocessor has room for.
  int maxResident;
  int initResult, moduleResult;
  int64_t memory;
  /// The local memory that a thread of any kernel needs, and that which the
  /// context has for each of `FakeResidentThreads`.
  int localBytes, stackBytes;
  /// The launches from this one on, counted from 1, run out of memory.
  int64_t firstFullLaunch;
  /// Whether `fakeStream` is being captured in a graph, which nothing may join.
  bool isCapturing;
  double microsecondsPerItem;
  /// The call with this number, counted from 1 in `calls`, gives `failure`.
  int64_t failingCall;
  int failure;

  int64_t calls, allocations, launches, items, waits, bytesCopied, pinnedBytes;
  /// The most work that a stream has had before it.
  int64_t longestQueue;
  /// How many launches came before the last upload.
  int64_t launchesBeforeUpload;
  /// Memory, modules, streams, events and contexts that are yet to be freed.
  int64_t live;
  int blockSize;
  bool wasStarted;
  double longestLaunch;
} Fake;

extern Fake fake;
extern _Thread_local int fakeContextDepth;
extern char fakeStream, fakeForeignStream;

/// Restores a healthy card of two multiprocessors, and zeroes the counts.
void fakeReset(const ForSyDeProgram *program);
/// The caller's own device memory, a copy of `contents` if given.
void *fakeAllocate(int ordinal, const void *contents, int64_t bytes);
/// Reads it as it is now, without running what is enqueued.
void fakePeek(void *to, const void *from, int64_t bytes);
/// Makes host memory count as pinned, until the next reset.
void fakePin(void *memory, int64_t bytes);
void fakeFinish(void);

#endif // FORSYDE_TEST_RUNTIME_FAKECUDA_H
