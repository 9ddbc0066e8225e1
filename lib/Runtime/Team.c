//===- Team.c - Threads that help the caller ------------------------------===//

#include "Team.h"

#include "Process.h"
#include "Profile.h"
#include "Range.h"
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
  MaxTeamSize = 4096,
  /// Once teams have this many threads for each processor at work, further
  /// callers work alone.
  MaxThreadsPerProcessor = 4,
  CacheLineBytes = 64,
  /// The flags of `Team.door`, whose other bits count the helpers inside.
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
  struct Team *team;
  pthread_t thread;
  bool isJoinable;
  atomic_bool isRunning;
} Helper;

typedef struct Team {
  /// Counts the jobs that have been offered. Helpers wait for it to change.
  _Alignas(CacheLineBytes) atomic_uint offers;
  atomic_bool isClosing;
  /// A helper gets in only while the caller is in the body itself.
  _Alignas(CacheLineBytes) atomic_uint door;
  TeamBody *body;
  void *data;

  _Alignas(CacheLineBytes) atomic_int numSleeping;
  atomic_int numRunning;
  int size;
  struct Team *next;
  Helper helpers[];
} Team;

/// Under the library's lock. A team serves one caller at a time.
static Team *idleTeams;
static int busyThreads;

//===----------------------------------------------------------------------===//
// The size
//===----------------------------------------------------------------------===//

static int requestedThreads, cpuQuota;

static void readLimits(void) {
  // Any further numbers in the variable are for nested parallel regions.
  const char *request = getenv("OMP_NUM_THREADS");
  requestedThreads =
      request ? (int)min(max(strtol(request, NULL, 10), 0), MaxTeamSize) : 0;
  cpuQuota = forsydeReadCpuQuota("");
}

/// A thread's affinity may change, but asking takes too long for every kernel.
static _Thread_local struct {
  int count;
  time_t second;
} processors;

static int countUsableProcessors(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  time_t second = time(NULL);
  if (processors.count == 0 || processors.second != second) {
    pthread_once(&once, readLimits);
    processors.count = (int)min(forsydeCountProcessors(), cpuQuota);
    processors.second = second;
  }
  return processors.count;
}

int forsydeGetTeamSize(int threads) {
  if (threads)
    return (int)min(threads, MaxTeamSize);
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
static bool awaitOffer(Team *team, unsigned seen) {
  double start = forsydeNow();
  for (double now; (now = forsydeNow()) < start + awakeSeconds;) {
    if (spinWhile(&team->offers, seen))
      return true;
    if (now > start + spinSeconds)
      sched_yield();
  }
  ++team->numSleeping;
  sleepWhile(&team->offers, seen, &idleTime);
  --team->numSleeping;
  return team->offers != seen;
}

static void *help(void *data) {
  Helper *helper = data;
  Team *team = helper->team;
  for (unsigned seen = team->offers; !team->isClosing; seen = team->offers) {
    if (atomic_fetch_add(&team->door, 1) & Open)
      team->body(team->data, (int)(helper - team->helpers) + 1);
    if (atomic_fetch_sub(&team->door, 1) == CallerSleeps + 1)
      wakeAll(&team->door);
    if (!awaitOffer(team, seen))
      break;
  }
  --team->numRunning;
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
static void startHelpers(Team *team) {
  for (int i = 0; i < team->size - 1; ++i) {
    Helper *helper = &team->helpers[i];
    if (helper->isRunning)
      continue;
    join(helper);
    helper->team = team;
    helper->isRunning = true;
    helper->isJoinable =
        pthread_create(&helper->thread, NULL, help, helper) == 0;
    if (!helper->isJoinable) {
      helper->isRunning = false;
      return;
    }
    ++team->numRunning;
  }
}

static void offer(Team *team) {
  ++team->offers;
  if (team->numSleeping > 0)
    wakeAll(&team->offers);
}

/// The caller does not yield, since a stranger might then keep its core for
/// long after the helpers have finished.
static void awaitHelpers(Team *team, Watch *watch) {
  if ((team->door &= ~Open) == 0)
    return;
  double end = forsydeNow() + spinSeconds;
  unsigned door = 0;
  while ((door = team->door) != 0 && forsydeNow() < end)
    spinWhile(&team->door, door);
  if (door == 0)
    return;
  while ((door = team->door |= CallerSleeps) != CallerSleeps) {
    sleepWhile(&team->door, door,
               &(struct timespec){.tv_nsec = WatchNanoseconds});
    forsydeIsInterrupted(watch);
  }
  team->door &= ~CallerSleeps;
}

static Team *createTeam(int size) {
  size_t lines =
      divideCeil(sizeof(Team) + (size * sizeof(Helper)), CacheLineBytes);
  void *memory = NULL;
  if (posix_memalign(&memory, CacheLineBytes, lines * CacheLineBytes))
    return NULL;
  Team *team = memset(memory, 0, lines * CacheLineBytes);
  team->size = size;
  return team;
}

/// Null if the caller has to work alone.
static Team *borrowTeam(int size) {
  int limit = MaxThreadsPerProcessor * countUsableProcessors();
  forsydeLockLibrary();
  Team **link = &idleTeams;
  while (*link && (*link)->size != size)
    link = &(*link)->next;
  Team *team = NULL;
  if (busyThreads < limit && (team = *link))
    *link = team->next;
  else if (busyThreads < limit)
    team = createTeam(size);
  if (team)
    busyThreads += size;
  forsydeUnlockLibrary();
  return team;
}

static void returnTeam(Team *team) {
  forsydeLockLibrary();
  busyThreads -= team->size;
  team->next = idleTeams;
  idleTeams = team;
  forsydeUnlockLibrary();
}

void forsydeRunOnTeam(int size, TeamBody *body, void *data, Watch *watch) {
  Team *team = size > 1 ? borrowTeam(size) : NULL;
  if (!team) {
    body(data, 0);
    return;
  }
  team->body = body;
  team->data = data;
  team->door |= Open;
  offer(team);
  if (team->numRunning < size - 1)
    startHelpers(team);
  body(data, 0);
  awaitHelpers(team, watch);
  returnTeam(team);
}

Team *forsydeForgetTeams(void) {
  Team *teams = idleTeams;
  idleTeams = NULL;
  busyThreads = processors.count = 0;
  return teams;
}

void forsydeDestroyTeams(Team *teams) {
  for (Team *team; (team = teams); free(team)) {
    teams = team->next;
    team->isClosing = true;
    offer(team);
    for (int i = 0; i < team->size - 1; ++i)
      join(&team->helpers[i]);
  }
}
