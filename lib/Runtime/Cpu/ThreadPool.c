//===- ThreadPool.c - Threads that help the caller ------------------------===//

#include "Cpu/ThreadPool.h"

#include "Cpu/Range.h"
#include "forsyde/Runtime/Processors.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
  MaxPoolThreads = 4096,
  /// Once pools have this many threads for each processor at work, further
  /// callers work alone.
  MaxThreadsPerProcessor = 4,
  CacheLineBytes = 64,
  /// The flags of `Pool.door`, whose other bits count the helpers inside.
  Open = 1 << 30,
  CallerSleeps = 1 << 29,
};

/// Waking a thread takes longer than a small kernel, so threads stay awake for
/// a while. After the first of these times, a helper gives way to any other
/// thread on its core, and the caller sleeps.
static const double spinSeconds = 100e-6, awakeSeconds = 2e-3;
/// A process may have many libraries, so helpers that go unused end.
static const struct timespec idleTime = {.tv_sec = 2};

typedef struct Helper {
  struct Pool *pool;
  pthread_t thread;
  bool isJoinable;
  atomic_bool isRunning;
} Helper;

typedef struct Pool {
  /// Counts the jobs that have been offered. Helpers wait for it to change.
  _Alignas(CacheLineBytes) atomic_uint offers;
  atomic_bool isClosing;
  /// A helper gets in only while the caller is in the body itself.
  _Alignas(CacheLineBytes) atomic_uint door;
  PoolBody *body;
  void *data;

  _Alignas(CacheLineBytes) atomic_int numSleeping;
  atomic_int numRunning;
  int size;
  struct Pool *next;
  Helper helpers[];
} Pool;

/// Under the library's lock. A pool serves one caller at a time.
static Pool *idlePools;
static int busyThreads;

//===----------------------------------------------------------------------===//
// The size
//===----------------------------------------------------------------------===//

static int requestedThreads, cpuQuota;

/// A thread's affinity may change, but asking takes too long for every kernel.
static _Thread_local struct {
  int count;
  time_t second;
} processors;

/// A forked child has none of the helpers.
static void forgetPools(void) {
  idlePools = NULL;
  busyThreads = processors.count = 0;
}

static void initialize(void) {
  pthread_atfork(NULL, NULL, forgetPools);
  // Any further numbers in the variable are for nested parallel regions.
  const char *request = getenv("OMP_NUM_THREADS");
  requestedThreads =
      request ? (int)min(max(strtol(request, NULL, 10), 0), MaxPoolThreads) : 0;
  cpuQuota = forsydeReadCpuQuota("");
}

static int countUsableProcessors(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  time_t second = time(NULL);
  if (processors.count == 0 || processors.second != second) {
    pthread_once(&once, initialize);
    processors.count = (int)min(forsydeCountProcessors(), cpuQuota);
    processors.second = second;
  }
  return processors.count;
}

int forsydeCountPoolThreads(int threads) {
  if (threads)
    return (int)min(threads, MaxPoolThreads);
  int usable = countUsableProcessors();
  return requestedThreads ? requestedThreads : usable;
}

//===----------------------------------------------------------------------===//
// Waiting
//===----------------------------------------------------------------------===//

/// Spins for about a microsecond. Returns whether the word has changed.
static bool spinWhile(const atomic_uint *word, unsigned value) {
  for (int i = 0; i < 64; ++i) {
    if (atomic_load(word) != value)
      return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
  }
  return false;
}

/// A signal may end the sleep early.
static void sleepWhile(atomic_uint *word, unsigned value,
                       const struct timespec *limit) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, limit);
}

static void wakeAll(atomic_uint *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

//===----------------------------------------------------------------------===//
// A helper
//===----------------------------------------------------------------------===//

/// Returns whether another job has been offered in time.
static bool awaitOffer(Pool *pool, unsigned seen) {
  double start = forsydeNow();
  for (double now; (now = forsydeNow()) < start + awakeSeconds;) {
    if (spinWhile(&pool->offers, seen))
      return true;
    if (now > start + spinSeconds)
      sched_yield();
  }
  ++pool->numSleeping;
  sleepWhile(&pool->offers, seen, &idleTime);
  --pool->numSleeping;
  return pool->offers != seen;
}

static void *help(void *data) {
  Helper *helper = data;
  Pool *pool = helper->pool;
  for (unsigned seen = pool->offers; !pool->isClosing; seen = pool->offers) {
    if (atomic_fetch_add(&pool->door, 1) & Open)
      pool->body(pool->data, (int)(helper - pool->helpers) + 1);
    if (atomic_fetch_sub(&pool->door, 1) == CallerSleeps + 1)
      wakeAll(&pool->door);
    if (!awaitOffer(pool, seen))
      break;
  }
  --pool->numRunning;
  helper->isRunning = false;
  return NULL;
}

//===----------------------------------------------------------------------===//
// The caller
//===----------------------------------------------------------------------===//

static void join(Helper *helper) {
  if (helper->isJoinable)
    pthread_join(helper->thread, NULL);
}

/// The job gets done with however few the system grants.
static void startHelpers(Pool *pool) {
  for (int i = 0; i < pool->size - 1; ++i) {
    Helper *helper = &pool->helpers[i];
    if (helper->isRunning)
      continue;
    join(helper);
    helper->pool = pool;
    helper->isRunning = true;
    helper->isJoinable =
        pthread_create(&helper->thread, NULL, help, helper) == 0;
    if (!helper->isJoinable) {
      helper->isRunning = false;
      return;
    }
    ++pool->numRunning;
  }
}

static void offer(Pool *pool) {
  ++pool->offers;
  if (pool->numSleeping > 0)
    wakeAll(&pool->offers);
}

/// The caller does not yield, since a stranger might then keep its core for
/// long after the helpers have finished.
static void awaitHelpers(Pool *pool, Watch *watch) {
  if ((pool->door &= ~Open) == 0)
    return;
  double end = forsydeNow() + spinSeconds;
  unsigned door = 0;
  while ((door = pool->door) != 0 && forsydeNow() < end)
    spinWhile(&pool->door, door);
  if (door == 0)
    return;
  while ((door = pool->door |= CallerSleeps) != CallerSleeps) {
    sleepWhile(&pool->door, door,
               &(struct timespec){.tv_nsec = WatchNanoseconds});
    forsydeIsInterrupted(watch);
  }
  pool->door &= ~CallerSleeps;
}

static Pool *createPool(int size) {
  size_t lines =
      divideCeil(sizeof(Pool) + (size * sizeof(Helper)), CacheLineBytes);
  void *memory = NULL;
  if (posix_memalign(&memory, CacheLineBytes, lines * CacheLineBytes))
    return NULL;
  Pool *pool = memset(memory, 0, lines * CacheLineBytes);
  pool->size = size;
  return pool;
}

/// Null if the caller has to work alone.
static Pool *borrowPool(int size) {
  int limit = MaxThreadsPerProcessor * countUsableProcessors();
  forsydeLockLibrary();
  Pool **link = &idlePools;
  while (*link && (*link)->size != size)
    link = &(*link)->next;
  Pool *pool = NULL;
  if (busyThreads < limit && (pool = *link))
    *link = pool->next;
  else if (busyThreads < limit)
    pool = createPool(size);
  if (pool)
    busyThreads += size;
  forsydeUnlockLibrary();
  return pool;
}

static void returnPool(Pool *pool) {
  forsydeLockLibrary();
  busyThreads -= pool->size;
  pool->next = idlePools;
  idlePools = pool;
  forsydeUnlockLibrary();
}

void forsydeRunOnPool(int size, PoolBody *body, void *data, Watch *watch) {
  Pool *pool = size > 1 ? borrowPool(size) : NULL;
  if (!pool) {
    body(data, 0);
    return;
  }
  pool->body = body;
  pool->data = data;
  pool->door |= Open;
  offer(pool);
  if (pool->numRunning < size - 1)
    startHelpers(pool);
  body(data, 0);
  awaitHelpers(pool, watch);
  returnPool(pool);
}

void forsydeEndIdlePools(void) {
  forsydeLockLibrary();
  Pool *pools = NULL;
  if (!forsydeHasInstances()) {
    pools = idlePools;
    forgetPools();
  }
  forsydeUnlockLibrary();
  for (Pool *pool; (pool = pools); free(pool)) {
    pools = pool->next;
    pool->isClosing = true;
    offer(pool);
    for (int i = 0; i < pool->size - 1; ++i)
      join(&pool->helpers[i]);
  }
}
