//===- FakeCuda.c - A CUDA driver that runs kernels on the host -----------===//

#define _GNU_SOURCE 1
#include "FakeCuda.h"

#include "Cpu/Range.h"
#include "Cuda/Cuda.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
  UnknownError = 999,
  MaxRegions = 128,
  MaxBuffers = 16,
  MaxStreams = 32,
  MaxWork = 1024
};

Fake fake;
char fakeStream, fakeForeignStream;
_Thread_local int fakeContextDepth;
static char primaryContext;
static double now;

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static void unlock(const int *guard) { pthread_mutex_unlock(&mutex); }

/// Keeps other threads out until the function returns.
#define LOCK()                                                                 \
  __attribute__((cleanup(unlock), unused)) int guard =                         \
      pthread_mutex_lock(&mutex)
#define MAY_FAIL()                                                             \
  LOCK();                                                                      \
  if (++fake.calls == fake.failingCall)                                        \
  return fake.failure
#define MAY_FAIL_IN_CONTEXT()                                                  \
  EXPECT(fakeContextDepth > 0);                                                \
  MAY_FAIL()

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

typedef struct Region {
  char *start;
  int64_t bytes;
  int ordinal;
} Region;

static Region regions[MaxRegions], pinned[MaxRegions];

static Region *findIn(Region *all, const void *pointer, int64_t bytes) {
  const char *start = pointer;
  for (Region *it = all; it != all + MaxRegions; ++it)
    if (it->start && it->start <= start &&
        start + bytes <= it->start + it->bytes)
      return it;
  return NULL;
}

static Region *findRegion(const void *pointer, int64_t bytes) {
  return findIn(regions, pointer, bytes);
}

void fakePin(void *memory, int64_t bytes) {
  LOCK();
  Region *region = pinned;
  while (region->start)
    EXPECT(++region != pinned + MaxRegions);
  *region = (Region){memory, bytes};
}

static void protect(int access) {
  for (Region *it = regions; it != regions + MaxRegions; ++it)
    if (it->start)
      EXPECT(mprotect(it->start, it->bytes, access) == 0);
}

void fakePeek(void *to, const void *from, int64_t bytes) {
  LOCK();
  protect(PROT_READ | PROT_WRITE);
  memcpy(to, from, bytes);
  protect(PROT_NONE);
}

void *fakeAllocate(int ordinal, const void *contents, int64_t bytes) {
  LOCK();
  Region *region = regions;
  while (region->start)
    EXPECT(++region != regions + MaxRegions);
  // The extra byte keeps a neighbour from starting where this one ends.
  char *start = mmap(NULL, bytes + 1, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  EXPECT(start != MAP_FAILED);
  *region = (Region){start, bytes, ordinal};
  if (contents)
    fakePeek(start, contents, bytes);
  return start;
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

/// The point at which a stream has done that much work.
typedef struct Event {
  struct Stream *stream;
  size_t position;
  double time;
} Event;

/// A launch, a wait, or else a copy; from `value` if it has no source.
typedef struct Work {
  const ForSyDeKernel *kernel;
  void *buffers[MaxBuffers];
  ForSyDeRange range;
  Event after;
  void *to;
  const void *from;
  size_t bytes;
  /// Further rows, each `pitch` after the last.
  size_t moreRows, pitch;
  unsigned value;
} Work;

typedef struct Stream {
  bool exists;
  size_t done, enqueued;
  Work queue[MaxWork];
} Stream;

/// The first is `fakeStream`.
static Stream streams[MaxStreams];

static Stream *getStream(void *handle) {
  EXPECT(handle != &fakeStream || !fake.isCapturing);
  if (handle == &fakeStream)
    return streams;
  EXPECT(((Stream *)handle)->exists);
  return handle;
}

static void runUntil(Stream *stream, size_t position) {
  while (stream->done < position) {
    const Work *it = &stream->queue[stream->done++ % MaxWork];
    ForSyDeRange range = it->range;
    if (it->after.stream)
      runUntil(it->after.stream, it->after.position);
    else if (fake.skipsKernels)
      continue;
    else if (it->kernel)
      it->kernel->function(it->buffers, range.ticks, range.tickBegin,
                           range.tickEnd, range.laneBegin, range.laneEnd);
    else if (!it->from)
      memcpy(it->to, &it->value, it->bytes);
    else
      for (size_t row = 0; row <= it->moreRows; ++row)
        memcpy((char *)it->to + (row * it->pitch),
               (const char *)it->from + (row * it->pitch), it->bytes);
  }
}

static void finish(Stream *stream) {
  if (stream->done == stream->enqueued)
    return;
  if (!fake.skipsKernels)
    protect(PROT_READ | PROT_WRITE);
  runUntil(stream, stream->enqueued);
  protect(PROT_NONE);
}

void fakeFinish(void) {
  LOCK();
  for (int i = 0; i < MaxStreams; ++i)
    finish(&streams[i]);
}

static int enqueue(void *handle, Work work) {
  Stream *stream = getStream(handle);
  if (stream->enqueued - stream->done == MaxWork)
    finish(stream);
  stream->queue[stream->enqueued++ % MaxWork] = work;
  fake.longestQueue =
      max(fake.longestQueue, (int64_t)(stream->enqueued - stream->done));
  if (work.kernel && fake.launchesAtOnce)
    finish(stream);
  return CudaSuccess;
}

/// Whether no enqueued work names `memory`.
static bool isIdle(const Region *memory) {
  for (const Stream *it = streams; it != streams + MaxStreams; ++it)
    for (size_t i = it->done; i < it->enqueued; ++i) {
      const Work *work = &it->queue[i % MaxWork];
      if (findRegion(work->to, 1) == memory ||
          findRegion(work->from, 1) == memory)
        return false;
      for (int k = 0; k < MaxBuffers; ++k)
        if (findRegion(work->buffers[k], 1) == memory)
          return false;
    }
  return true;
}

void fakeReset(const ForSyDeProgram *program) {
  for (int i = 0; i < MaxStreams; ++i)
    streams[i].done = streams[i].enqueued;
  memset(pinned, 0, sizeof(pinned));
  fake = (Fake){.program = program,
                .devices = 1,
                .capability = 90,
                .maxGrid = INT32_MAX,
                .maxThreads = 1024,
                .maxResident = 1024,
                .memory = INT64_MAX,
                .stackBytes = 1024,
                .firstFullLaunch = INT64_MAX,
                .failure = UnknownError};
}

//===----------------------------------------------------------------------===//
// The driver's API
//===----------------------------------------------------------------------===//

int cuInit(unsigned flags) {
  MAY_FAIL();
  fake.wasStarted = true;
  return fake.initResult;
}

int cuGetErrorString(int result, const char **text) {
  *text = "the fake's reason";
  return CudaSuccess;
}

int cuDeviceGetCount(int *count) {
  MAY_FAIL();
  *count = fake.devices;
  return CudaSuccess;
}

int cuDeviceGet(int *device, int ordinal) {
  MAY_FAIL();
  *device = ordinal;
  return CudaSuccess;
}

int cuDeviceGetName(char *name, int length, int device) {
  MAY_FAIL();
  (void)snprintf(name, length, "Fake %d", device);
  return CudaSuccess;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  MAY_FAIL();
  const int values[] = {[CudaMaxGrid] = fake.maxGrid,
                        [CudaMultiprocessors] = 2,
                        [CudaHasTimeLimit] = fake.hasTimeLimit,
                        [CudaMajor] = fake.capability / 10,
                        [CudaMinor] = fake.capability % 10};
  *value = values[attribute];
  return CudaSuccess;
}

static int make(void **handle, void *value) {
  ++fake.live;
  *handle = value;
  return CudaSuccess;
}

static int unmake(void) {
  LOCK();
  --fake.live;
  return CudaSuccess;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  MAY_FAIL();
  return make(context, &primaryContext);
}

int cuDevicePrimaryCtxRelease_v2(int device) { return unmake(); }

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
  LOCK();
  *active = fake.isRunning;
  return CudaSuccess;
}

int cuCtxPushCurrent_v2(void *context) {
  MAY_FAIL();
  EXPECT(context == &primaryContext);
  ++fakeContextDepth;
  return CudaSuccess;
}

int cuCtxPopCurrent_v2(void **context) {
  EXPECT(fakeContextDepth-- > 0);
  MAY_FAIL();
  return CudaSuccess;
}

int cuCtxSynchronize(void) {
  fakeFinish();
  return CudaSuccess;
}

int cuCtxGetLimit(size_t *value, int limit) {
  MAY_FAIL_IN_CONTEXT();
  EXPECT(limit == CudaStackSize);
  *value = fake.stackBytes;
  return CudaSuccess;
}

static int resizeStacks(int64_t bytes) {
  int64_t more = (bytes - fake.stackBytes) * FakeResidentThreads;
  if (more > fake.memory)
    return CudaOutOfMemory;
  fake.memory -= more;
  fake.stackBytes = (int)bytes;
  return CudaSuccess;
}

int cuCtxSetLimit(int limit, size_t value) {
  MAY_FAIL_IN_CONTEXT();
  EXPECT(limit == CudaStackSize);
  return resizeStacks((int64_t)value);
}

int cuStreamCreate(void **stream, unsigned flags) {
  MAY_FAIL_IN_CONTEXT();
  Stream *spare = streams + 1;
  while (spare->exists)
    EXPECT(++spare != streams + MaxStreams);
  spare->exists = true;
  return make(stream, spare);
}

int cuStreamDestroy_v2(Stream *stream) {
  LOCK();
  EXPECT(stream->exists && stream->done == stream->enqueued);
  stream->exists = false;
  return unmake();
}

int cuStreamGetCtx(void *stream, void **context) {
  MAY_FAIL_IN_CONTEXT();
  *context = stream == &fakeStream ? &primaryContext : stream;
  return CudaSuccess;
}

int cuStreamIsCapturing(void *stream, int *status) {
  MAY_FAIL_IN_CONTEXT();
  *status = stream == &fakeStream && fake.isCapturing;
  return CudaSuccess;
}

int cuStreamSynchronize(void *stream) {
  MAY_FAIL_IN_CONTEXT();
  ++fake.waits;
  finish(getStream(stream));
  return CudaSuccess;
}

int cuStreamWaitEvent(void *stream, const Event *event, unsigned flags) {
  MAY_FAIL_IN_CONTEXT();
  EXPECT(event->stream);
  return enqueue(stream, (Work){.after = *event});
}

int cuEventCreate(void **event, unsigned flags) {
  MAY_FAIL_IN_CONTEXT();
  return make(event, calloc(1, sizeof(Event)));
}

int cuEventDestroy_v2(void *event) {
  free(event);
  return unmake();
}

int cuEventRecord(Event *event, void *stream) {
  MAY_FAIL_IN_CONTEXT();
  *event = (Event){getStream(stream), getStream(stream)->enqueued, now};
  return CudaSuccess;
}

int cuEventSynchronize(const Event *event) {
  MAY_FAIL_IN_CONTEXT();
  protect(PROT_READ | PROT_WRITE);
  runUntil(event->stream, event->position);
  protect(PROT_NONE);
  return CudaSuccess;
}

int cuEventElapsedTime(float *milliseconds, const Event *start,
                       const Event *end) {
  MAY_FAIL_IN_CONTEXT();
  EXPECT(end->stream->done >= end->position);
  *milliseconds = (float)((end->time - start->time) / 1000);
  return CudaSuccess;
}

int cuModuleLoadDataEx(void **module, const void *image, unsigned numOptions,
                       const int *options, void **values) {
  MAY_FAIL_IN_CONTEXT();
  EXPECT(numOptions == 2 && options[0] == CudaErrorLog);
  if (fake.moduleResult == CudaSuccess)
    return make(module, (void *)image);
  (void)snprintf(values[0], (size_t)values[1], "the compiler's log");
  return fake.moduleResult;
}

int cuModuleUnload(void *module) { return unmake(); }

int cuModuleGetFunction(const ForSyDeKernel **function, void *module,
                        const char *name) {
  MAY_FAIL_IN_CONTEXT();
  for (*function = fake.program->kernels;; ++*function)
    if ((*function)->entry && strcmp((*function)->entry, name) == 0)
      return CudaSuccess;
}

int cuFuncGetAttribute(int *value, int attribute, void *function) {
  MAY_FAIL_IN_CONTEXT();
  *value = attribute == CudaLocalBytes   ? fake.localBytes
           : attribute == CudaMaxThreads ? fake.maxThreads
                                         : 0;
  return CudaSuccess;
}

int cuFuncSetAttribute(void *function, int attribute, int value) {
  MAY_FAIL_IN_CONTEXT();
  return CudaSuccess;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *function,
                                                int threads, size_t shared) {
  MAY_FAIL_IN_CONTEXT();
  *blocks = (int)min(16, fake.maxResident / threads);
  return CudaSuccess;
}

int cuLaunchKernel(const ForSyDeKernel *kernel, unsigned grid, unsigned gridY,
                   unsigned gridZ, unsigned block, unsigned blockY,
                   unsigned blockZ, unsigned shared, void *stream,
                   void **parameters, void **extra) {
  MAY_FAIL_IN_CONTEXT();
  if (fake.launches + 1 >= fake.firstFullLaunch ||
      (fake.localBytes > fake.stackBytes &&
       resizeStacks(fake.localBytes) != CudaSuccess))
    return CudaOutOfMemory;
  Work work = {.kernel = kernel};
  for (int i = 0; i < kernel->numBuffers; ++i) {
    work.buffers[i] = *(void **)*parameters++;
    EXPECT(findRegion(work.buffers[i], 1));
  }
  int64_t **numbers = (int64_t **)parameters;
  ForSyDeRange range = work.range = (ForSyDeRange){
      *numbers[0], *numbers[1], *numbers[2], *numbers[3], *numbers[4]};
  EXPECT(range.tickEnd <= range.ticks && range.laneEnd <= kernel->lanes);

  int64_t threads = range.laneEnd - range.laneBegin;
  int64_t items = threads * (range.tickEnd - range.tickBegin);
  if (kernel->schedule == ForSyDeParallel) {
    int64_t begin = (range.tickBegin * kernel->lanes) + range.laneBegin;
    items = ((range.tickEnd - 1) * kernel->lanes) + range.laneEnd - begin;
    threads = divideCeil(items + (begin % kernel->items), kernel->items);
  }
  threads *= kernel->isTiled ? kernel->workgroup : 1;
  EXPECT(!kernel->workgroup || block == kernel->workgroup);
  EXPECT(items > 0 && grid == divideCeil(threads, block));
  EXPECT(grid <= (unsigned)fake.maxGrid &&
         gridY * gridZ * blockY * blockZ == 1);
  EXPECT(block % 32 == 0 && block <= (unsigned)fake.maxThreads);
  EXPECT(shared == 0);

  double duration = (double)items * fake.microsecondsPerItem;
  now += duration;
  if (duration > fake.longestLaunch)
    fake.longestLaunch = duration;
  ++fake.launches;
  fake.items += items;
  fake.blockSize = (int)block;
  return enqueue(stream, work);
}

int cuPointerGetAttributes(unsigned count, const int *attributes, int **values,
                           const void *pointer) {
  LOCK();
  Region *region = findRegion(pointer, 1);
  for (unsigned i = 0; i < count; ++i)
    *values[i] = attributes[i] == CudaMemoryType && findIn(pinned, pointer, 1)
                     ? CudaHostMemory
                     : 0;
  for (unsigned i = 0; region && i < count; ++i) {
    if (attributes[i] == CudaMemoryType)
      *values[i] = CudaDeviceMemory;
    else if (attributes[i] == CudaDeviceOrdinal)
      *values[i] = region->ordinal;
  }
  return CudaSuccess;
}

int cuMemAlloc_v2(void **memory, int64_t bytes) {
  MAY_FAIL_IN_CONTEXT();
  EXPECT(bytes > 0);
  ++fake.allocations;
  if (bytes > fake.memory)
    return CudaOutOfMemory;
  fake.memory -= bytes;
  return make(memory, fakeAllocate(0, NULL, bytes));
}

int cuMemFree_v2(void *memory) {
  LOCK();
  Region *region = findRegion(memory, 1);
  EXPECT(fakeContextDepth > 0);
  EXPECT(region && region->start == memory && isIdle(region));
  munmap(memory, region->bytes + 1);
  fake.memory += region->bytes;
  region->start = NULL;
  return unmake();
}

int cuMemHostAlloc(void **memory, int64_t bytes, unsigned flags) {
  MAY_FAIL_IN_CONTEXT();
  ++fake.allocations;
  if (fake.cannotPin)
    return CudaOutOfMemory;
  make(memory, malloc(bytes));
  fakePin(*memory, bytes);
  return CudaSuccess;
}

int cuMemFreeHost(void *memory) {
  LOCK();
  findIn(pinned, memory, 1)->start = NULL;
  free(memory);
  return unmake();
}

static void countCopy(const void *onHost, int64_t bytes) {
  fake.bytesCopied += bytes;
  if (findIn(pinned, onHost, bytes))
    fake.pinnedBytes += bytes;
}

int cuMemcpyHtoDAsync_v2(void *to, const void *from, int64_t bytes,
                         void *stream) {
  MAY_FAIL_IN_CONTEXT();
  EXPECT(findRegion(to, bytes) && from && !findRegion(from, 1));
  countCopy(from, bytes);
  fake.launchesBeforeUpload = fake.launches;
  return enqueue(stream, (Work){.to = to, .from = from, .bytes = bytes});
}

int cuMemcpyDtoHAsync_v2(void *to, const void *from, int64_t bytes,
                         void *stream) {
  MAY_FAIL_IN_CONTEXT();
  EXPECT(findRegion(from, bytes) && to && !findRegion(to, 1));
  countCopy(to, bytes);
  return enqueue(stream, (Work){.to = to, .from = from, .bytes = bytes});
}

int cuMemcpy2DAsync_v2(const CudaRowCopy *copy, void *stream) {
  MAY_FAIL_IN_CONTEXT();
  bool isUpload = copy->from.memoryType == CudaHostMemory;
  CudaRows host = isUpload ? copy->from : copy->to;
  CudaRows device = isUpload ? copy->to : copy->from;
  EXPECT(host.memoryType == CudaHostMemory && !findRegion(host.host, 1));
  EXPECT(device.memoryType == CudaDeviceMemory && host.pitch == device.pitch);
  EXPECT(copy->width > 0 && copy->width <= host.pitch && copy->height > 0);
  EXPECT(findRegion(device.device,
                    ((copy->height - 1) * host.pitch) + copy->width));
  fake.bytesCopied += (int64_t)(copy->width * copy->height);
  return enqueue(stream, (Work){.to = isUpload ? device.device : host.host,
                                .from = isUpload ? host.host : device.device,
                                .bytes = copy->width,
                                .moreRows = copy->height - 1,
                                .pitch = host.pitch});
}

int cuMemsetD32Async(void *to, unsigned value, size_t count, void *stream) {
  MAY_FAIL_IN_CONTEXT();
  EXPECT(count == 1 && findRegion(to, 4));
  return enqueue(stream, (Work){.to = to, .value = value, .bytes = 4});
}
