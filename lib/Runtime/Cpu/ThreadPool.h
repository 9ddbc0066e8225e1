//===- ThreadPool.h - Threads that help the caller ----------------*- C -*-===//
//
// The threads are our own, since OpenMP's do not suit a library. They hang in a
// forked child, and a region waits for each of them, however long it goes
// without a processor. Here the caller offers work, begins it at once, and
// waits only for the helpers that have taken some.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_CPU_THREADPOOL_H
#define FORSYDE_LIB_RUNTIME_CPU_THREADPOOL_H

#include "Cpu/Watch.h"

/// `threads` or, if that is 0, OMP_NUM_THREADS or as many as can run at once.
int forsydeCountPoolThreads(int threads);

/// Takes parts of the work until none is left. `number` is the thread's place
/// in the pool, and 0 for the caller.
typedef void PoolBody(void *data, int number);

/// Calls `body` on this thread, and on those of `size - 1` helpers that come in
/// time. Returns when they have all left it.
void forsydeRunOnPool(int size, PoolBody *body, void *data, Watch *watch);

/// Ends all helpers if the library has no instance, so that it can be unloaded.
void forsydeEndIdlePools(void);

#endif // FORSYDE_LIB_RUNTIME_CPU_THREADPOOL_H
