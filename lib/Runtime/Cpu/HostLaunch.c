//===- HostLaunch.c - Spreading a kernel over threads ---------------------===//

#include "Cpu/HostLaunch.h"

#include "Cpu/ThreadPool.h"

#include <fenv.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
  /// The operations that outweigh waking a pool, and handing out a chunk.
  PoolOperations = 1 << 17,
  ChunkOperations = 1 << 14,
  /// Chunks of cheap items are multiples of this, so that they fill vectors
  /// and threads do not share cache lines.
  Granule = 32,
  /// Costlier items gain less from a warm cache than from an even load.
  MaxCheapOperations = 512,
  MaxShares = 64,
  CacheLineBytes = 64,
};

/// A stretch of chunks that one thread begins with. From launch to launch that
/// thread meets the same data, which its cache may still hold.
typedef struct Share {
  _Alignas(CacheLineBytes) _Atomic int64_t next;
  int64_t end;
} Share;

/// Work that threads take in chunks: of items for a `parallel` kernel, and of
/// lanes for a `lanes` kernel.
typedef struct Job {
  const ForSyDeKernel *kernel;
  void *const *buffers;
  ForSyDeRange range;
  /// The first item or lane, and how many a thread takes at once.
  int64_t begin, chunk;
  int numShares;
  Share *shares;
  /// What each thread starts from.
  Pace pace;
} Job;

static void takeChunks(const Job *job, void *const *buffers, Share *share,
                       Pace *pace) {
  // Looking first spares the cache line of a share that is used up.
  while (atomic_load_explicit(&share->next, memory_order_relaxed) <
             share->end &&
         !forsydeIsInterrupted(pace->watch)) {
    int64_t begin = atomic_fetch_add_explicit(&share->next, job->chunk,
                                              memory_order_relaxed);
    if (begin >= share->end)
      break;
    int64_t end = min(begin + job->chunk, share->end);
    begin = max(begin, job->begin);
    ForSyDeRange range = job->range;
    if (job->kernel->schedule == ForSyDeParallel) {
      range = getFlatRange(range.ticks, job->kernel->lanes, begin, end);
    } else {
      range.laneBegin = begin;
      range.laneEnd = end;
    }
    forsydeCallKernel(job->kernel, buffers, range, pace);
  }
}

/// The buffers and new locals, in one allocation. Null if there is no room.
static void **addLocals(const Job *job) {
  int32_t count = job->kernel->numBuffers;
  void **buffers = (void **)malloc(((count + 1) * sizeof(void *)) +
                                   getLocalBytes(job->kernel));
  if (!buffers)
    return NULL;
  memcpy((void *)buffers, (const void *)job->buffers, count * sizeof(void *));
  buffers[count] = (void *)(buffers + count + 1);
  return buffers;
}

/// Takes the thread's own share, then helps with the others.
static void takeShares(void *data, int own) {
  const Job *job = data;
  void **withLocals = NULL;
  if (own != 0 && getLocalBytes(job->kernel) > 0) {
    withLocals = addLocals(job);
    // The first thread has its memory, and will take what the others leave.
    if (!withLocals)
      return;
  }
  // A helper begins in the mode of the thread that started it.
  fesetmode(FE_DFL_MODE);
  Pace pace = job->pace;
  for (int i = 0; i < job->numShares; ++i)
    takeChunks(job, withLocals ? withLocals : job->buffers,
               &job->shares[(own + i) % job->numShares], &pace);
  free((void *)withLocals);
}

/// Runs the kernel on a pool, unless there is too little to share.
static bool runOnPool(const ForSyDeKernel *kernel, void *const *buffers,
                      ForSyDeRange range, int threads, Pace pace) {
  int64_t lanes = range.laneEnd - range.laneBegin;
  int64_t items = (range.tickEnd - range.tickBegin) * lanes;
  int64_t cost = max(kernel->cost, 1);
  double operations = (double)items * (double)cost;
  if (kernel->schedule == ForSyDeSerial || threads == 1 ||
      operations < PoolOperations)
    return false;
  int size = forsydeCountPoolThreads(threads);
  if (size == 1 || operations < (double)size * ChunkOperations)
    return false;

  // Many chunks even out uneven items. Lanes are cut less finely, since each
  // chunk strides through all the ticks.
  bool isFlat = kernel->schedule == ForSyDeParallel;
  int64_t begin =
      range.laneBegin + (isFlat ? range.tickBegin * kernel->lanes : 0);
  // Chunks start at multiples of the kernel's `items`, even before the range.
  int64_t first = alignDown(begin, kernel->items);
  int64_t count = begin - first + (isFlat ? items : lanes);
  int64_t chunk = isFlat ? max(count / (size * 16), ChunkOperations / cost)
                         : divideCeil(count, size * 2);
  bool fillsVectors = !kernel->isTiled &&
                      (chunk >= Granule || cost * Granule < ChunkOperations);
  // An item that waits must find all earlier ones taken up.
  chunk = kernel->hasLookBack
              ? 1
              : alignUp(max(chunk, 1), fillsVectors ? Granule : 1);
  chunk = alignUp(chunk, kernel->items);
  if (chunk >= count)
    return false;
  int numShares = kernel->hasLookBack || cost > MaxCheapOperations
                      ? 1
                      : min(size, MaxShares);
  Share shares[MaxShares];
  int64_t chunks = divideCeil(count, chunk);
  for (int i = 0; i < numShares; ++i) {
    atomic_init(&shares[i].next, first + chunks * i / numShares * chunk);
    shares[i].end = first + min(chunks * (i + 1) / numShares * chunk, count);
  }
  Job job = {kernel, buffers, range, begin, chunk, numShares, shares, pace};
  forsydeRunOnPool(size, takeShares, &job, pace.watch);
  return true;
}

void forsydeLaunchOnHost(const ForSyDeKernel *kernel, void *const *buffers,
                         ForSyDeRange range, int threads, Pace *pace) {
  if (!runOnPool(kernel, buffers, range, threads, *pace))
    forsydeCallKernel(kernel, buffers, range, pace);
}
