//===- Staging.c - Large copies, overlapped with a kernel -----------------===//

#include "Cuda/Staging.h"

#include "Cpu/ThreadPool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
  /// More threads than this only compete for the memory's bandwidth.
  MaxCopiers = 16,
  /// What one thread moves at a time. The largest still stays in its cache.
  MinChunkBytes = 128 << 10,
  MaxChunkBytes = 2 << 20,
  MaxSlices = 64,
};

typedef struct Staging {
  int threads, numCopiers;
  /// A chunk of pinned memory and a stream for each copier.
  char *pinned;
  void *streams[MaxCopiers];
  /// Events that follow each slice's launch.
  void *launched[MaxSlices];
} Staging;

//===----------------------------------------------------------------------===//
// Resources
//===----------------------------------------------------------------------===//

static bool fillStaging(Device *device, Staging *staging) {
  // They follow the default stream if our own does; it may be the caller's.
  unsigned flags = device->ownsStream ? 0 : CudaNonBlocking;
  for (int i = 0; i < staging->numCopiers; ++i)
    if (!CUDA_CALL(device, cuStreamCreate, &staging->streams[i], flags))
      return false;
  for (int i = 0; i < MaxSlices; ++i)
    if (!CUDA_CALL(device, cuEventCreate, &staging->launched[i], CudaNoTiming))
      return false;
  return CUDA_CALL(device, cuMemHostAlloc, (void **)&staging->pinned,
                   (size_t)staging->numCopiers * MaxChunkBytes, 0);
}

bool forsydeReserveStaging(Device *device, int threads) {
  if (device->triedStaging)
    return true;
  int size = forsydeCountPoolThreads(threads);
  Staging *staging = size > 1 ? calloc(1, sizeof(Staging)) : NULL;
  device->staging = staging;
  if (staging) {
    staging->threads = threads;
    staging->numCopiers = (int)min(size, MaxCopiers);
    if (!fillStaging(device, staging))
      forsydeReleaseStaging(device);
  }
  if (device->error->status == FORSYDE_OUT_OF_MEMORY)
    forsydeClearError(device->error);
  device->triedStaging = device->error->status == FORSYDE_OK;
  return device->triedStaging;
}

void forsydeReleaseStaging(Device *device) {
  Staging *staging = device->staging;
  if (!staging)
    return;
  for (int i = 0; i < MaxCopiers && staging->streams[i]; ++i)
    CUDA_CALL(device, cuStreamDestroy, staging->streams[i]);
  for (int i = 0; i < MaxSlices && staging->launched[i]; ++i)
    CUDA_CALL(device, cuEventDestroy, staging->launched[i]);
  if (staging->pinned)
    CUDA_CALL(device, cuMemFreeHost, staging->pinned);
  free(staging);
  device->staging = NULL;
}

//===----------------------------------------------------------------------===//
// The order of the work
//===----------------------------------------------------------------------===//

/// The copiers take chunks in steps: step s has the uploads of slice s and the
/// downloads of slice s - lag. A download waits for its slice's launch, which
/// waits only for uploads that were taken earlier, and they wait for nothing.
typedef struct Pipeline {
  Device *device;
  const Launch *launch;
  Flow *flows;
  int32_t numFlows;
  int64_t items, sliceItems, numSlices, lag, chunkBytes;

  /// Guards the members below, the flows' `begin`, and `*device`.
  pthread_mutex_t mutex;
  pthread_cond_t progress;
  int copiers;
  int64_t step, numLaunched;
  /// The uploads that have been taken and have not yet arrived.
  int32_t underWay[MaxSlices];
} Pipeline;

typedef struct Chunk {
  const Flow *flow;
  int64_t slice, offset, bytes;
} Chunk;

static void cutSlices(Pipeline *pipeline, int64_t bytes) {
  int64_t copiers = pipeline->device->staging->numCopiers;
  pipeline->chunkBytes =
      min(forsydeFloorPowerOfTwo(max(bytes / (2 * copiers), MinChunkBytes)),
          MaxChunkBytes);
  pipeline->numSlices = pipeline->lag = 1;
  if (!pipeline->launch)
    return;

  const ForSyDeKernel *kernel = pipeline->launch->kernel;
  int64_t items = pipeline->items = pipeline->launch->ticks * kernel->lanes;
  // Copiers take turns to launch, so many short slices would hold them up.
  int64_t slices = bytes / (4 * pipeline->chunkBytes);
  int64_t wanted = divideCeil(items, max(min(slices, MaxSlices), 1));
  // A slice has at least the threads that the multiprocessors can hold.
  int64_t unit = kernel->isTiled ? 1 : forsydeGpu.residentThreads;
  int64_t wave = pipeline->device->multiprocessors * forsydeGpu.residentThreads;
  if (kernel->isTiled)
    wave =
        wave / kernel->workgroup / (1 + kernel->moreWorkgroups) * kernel->items;
  if (kernel->schedule == ForSyDeParallel) {
    wanted = max(wanted, wave);
    unit *= kernel->items;
  } else {
    wanted = max(wanted, min(wave, kernel->lanes));
    unit = wanted < kernel->lanes ? unit : kernel->lanes;
  }
  pipeline->sliceItems = alignUp(wanted, unit);
  pipeline->numSlices = divideCeil(items, pipeline->sliceItems);
  // By then the copiers have had a chunk each, and the launch is behind them.
  pipeline->lag +=
      divideCeil(copiers * pipeline->chunkBytes * pipeline->numSlices, bytes);
}

/// How far an upload has to come before a slice can run, or how far a download
/// can go after it has.
static int64_t getReach(const Pipeline *pipeline, const Flow *flow,
                        int64_t slice) {
  if (slice < 0)
    return 0;
  if (slice + 1 >= pipeline->numSlices)
    return flow->end;
  int64_t items = (slice + 1) * pipeline->sliceItems;
  int64_t lanes = pipeline->launch->kernel->lanes;
  int64_t lane = items % lanes;
  int64_t token = flow->tokenBytes;
  // All this is within one token, so nothing overflows.
  ForSyDeFootprint footprint = flow->footprint;
  int64_t reach = 0;
  if (flow->isUpload && lane > 0) {
    int64_t rest = getShare(token, lanes - lane, lanes);
    reach = token - (footprint.isKnown ? max(rest - footprint.ahead, 0) : 0);
  } else if (footprint.isKnown) {
    reach = max(getShare(token, lane, lanes) - footprint.behind, 0);
  }
  return min(flow->end, (items / lanes * token) + reach);
}

static bool takeChunk(Pipeline *pipeline, Chunk *chunk) {
  for (; pipeline->step < pipeline->numSlices + pipeline->lag;
       ++pipeline->step) {
    for (int32_t i = 0; i < pipeline->numFlows; ++i) {
      Flow *flow = &pipeline->flows[i];
      int64_t slice = pipeline->step - (flow->isUpload ? 0 : pipeline->lag);
      int64_t left = getReach(pipeline, flow, slice) - flow->begin;
      if (left <= 0)
        continue;
      *chunk =
          (Chunk){flow, slice, flow->begin, min(left, pipeline->chunkBytes)};
      flow->begin += chunk->bytes;
      if (flow->isUpload)
        ++pipeline->underWay[slice];
      return true;
    }
  }
  return false;
}

static bool hasFailed(const Pipeline *pipeline) {
  return pipeline->device->error->status != FORSYDE_OK;
}

/// Launches, in order, the slices whose input has arrived.
static void launchSlices(Pipeline *pipeline) {
  Device *device = pipeline->device;
  const Launch *launch = pipeline->launch;
  while (!hasFailed(pipeline) &&
         pipeline->numLaunched < min(pipeline->step, pipeline->numSlices) &&
         pipeline->underWay[pipeline->numLaunched] == 0) {
    int64_t slice = pipeline->numLaunched++;
    int64_t begin = slice * pipeline->sliceItems;
    if (launch && forsydeLaunchOnDevice(
                      device, launch->kernel, launch->loaded, launch->buffers,
                      launch->ticks, begin,
                      min(begin + pipeline->sliceItems, pipeline->items)))
      CUDA_CALL(device, cuEventRecord, device->staging->launched[slice],
                device->stream);
    pthread_cond_broadcast(&pipeline->progress);
  }
}

//===----------------------------------------------------------------------===//
// The copiers
//===----------------------------------------------------------------------===//

/// `copier` is a view of the device with a stream and an error of its own.
static bool moveChunk(Device *copier, char *pinned, Chunk chunk, void *after) {
  const Flow *flow = chunk.flow;
  char *host = flow->host + chunk.offset;
  char *device = flow->device + chunk.offset;
  char *via = flow->isPinned ? host : pinned;
  if (flow->isUpload) {
    if (via != host)
      memcpy(via, host, chunk.bytes);
    return forsydeUpload(copier, device, via, chunk.bytes) &&
           forsydeWaitForDevice(copier);
  }
  if ((after &&
       !CUDA_CALL(copier, cuStreamWaitEvent, copier->stream, after, 0)) ||
      !forsydeDownload(copier, via, device, chunk.bytes) ||
      !forsydeWaitForDevice(copier))
    return false;
  if (via != host)
    memcpy(host, via, chunk.bytes);
  return true;
}

/// Holds the mutex, except while it copies or waits.
static void moveChunks(Pipeline *pipeline, Device *copier, char *pinned) {
  Chunk chunk;
  while (!hasFailed(pipeline) && takeChunk(pipeline, &chunk)) {
    launchSlices(pipeline);
    while (!chunk.flow->isUpload && !hasFailed(pipeline) &&
           pipeline->numLaunched <= chunk.slice)
      pthread_cond_wait(&pipeline->progress, &pipeline->mutex);
    if (hasFailed(pipeline))
      return;
    pthread_mutex_unlock(&pipeline->mutex);
    bool moved = moveChunk(
        copier, pinned, chunk,
        pipeline->launch ? copier->staging->launched[chunk.slice] : NULL);
    pthread_mutex_lock(&pipeline->mutex);
    if (!moved)
      return;
    if (chunk.flow->isUpload)
      --pipeline->underWay[chunk.slice];
  }
  launchSlices(pipeline);
}

static void runCopier(void *data, int place) {
  Pipeline *pipeline = data;
  pthread_mutex_lock(&pipeline->mutex);
  const Staging *staging = pipeline->device->staging;
  int number = pipeline->copiers++;
  if (number < staging->numCopiers) {
    ForSyDeError error = {.status = FORSYDE_OK};
    Device copier = *pipeline->device;
    copier.error = &error;
    copier.stream = staging->streams[number];
    copier.ownsStream = true;
    copier.entered = copier.busy = false;
    if (forsydeEnterDevice(&copier))
      moveChunks(pipeline, &copier,
                 staging->pinned + ((int64_t)number * MaxChunkBytes));
    // Only after a failure can the stream still have a copy.
    forsydeWaitForDevice(&copier);
    forsydeLeaveDevice(&copier);
    if (error.status != FORSYDE_OK)
      forsydeFail(pipeline->device->error, error.status, "%s", error.message);
    pthread_cond_broadcast(&pipeline->progress);
  }
  pthread_mutex_unlock(&pipeline->mutex);
}

bool forsydeStage(Device *device, Flow *flows, int32_t numFlows,
                  const Launch *launch) {
  if (!forsydeWaitForDevice(device))
    return false;
  int64_t bytes = 0;
  for (Flow *flow = flows; flow != flows + numFlows; ++flow) {
    bytes += flow->end - flow->begin;
    flow->isPinned =
        forsydeIsPinnedMemory(&device->cuda, flow->host + flow->begin) &&
        forsydeIsPinnedMemory(&device->cuda, flow->host + flow->end - 1);
  }
  Pipeline pipeline = {.device = device,
                       .launch = launch,
                       .flows = flows,
                       .numFlows = numFlows,
                       .mutex = PTHREAD_MUTEX_INITIALIZER,
                       .progress = PTHREAD_COND_INITIALIZER};
  cutSlices(&pipeline, bytes);
  forsydeRunOnPool(forsydeCountPoolThreads(device->staging->threads), runCopier,
                   &pipeline, device->watch);
  pthread_cond_destroy(&pipeline.progress);
  pthread_mutex_destroy(&pipeline.mutex);
  return !hasFailed(&pipeline);
}

bool forsydeMove(Device *device, Flow flow) {
  int64_t bytes = flow.end - flow.begin;
  char *onHost = flow.host + flow.begin;
  char *onDevice = flow.device + flow.begin;
  if (device->staging && bytes >= MinStagedBytes)
    return forsydeStage(device, &flow, 1, NULL);
  return flow.isUpload ? forsydeUpload(device, onDevice, onHost, bytes)
                       : forsydeDownload(device, onHost, onDevice, bytes);
}
