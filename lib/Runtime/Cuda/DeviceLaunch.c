//===- DeviceLaunch.c - Loading and launching GPU kernels -----------------===//

#include "Cuda/Device.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
  /// The arguments of a kernel that follow its buffers.
  RangeParameters = 5,
  /// Our limit on a card with a watchdog, which allows two seconds or more.
  WatchdogMicroseconds = 500000,
  /// Assumed until a kernel has been timed; far below any card's speed.
  OperationsPerMicrosecond = 5000,
  /// The steps between two events of a throttled call.
  BatchSteps = 16,
};

//===----------------------------------------------------------------------===//
// Loading
//===----------------------------------------------------------------------===//

static bool loadModule(Device *device, const char *ptx) {
  char log[320] = "";
  int options[] = {CudaErrorLog, CudaErrorLogBytes};
  void *values[] = {log, (void *)(sizeof(log) - 1)};
  void *module = NULL;
  int result =
      device->cuda.cuModuleLoadDataEx(&module, ptx, 2, options, values);
  const char *reason = forsydeDescribeResult(&device->cuda, result);
  switch (result) {
  case CudaSuccess:
    device->module = module;
    return true;
  case CudaUnsupportedPtx:
    return forsydeFail(device->error, FORSYDE_UNAVAILABLE,
                       "the CUDA driver is too old for the model's PTX: %s",
                       reason);
  case CudaNoJitCompiler:
    return forsydeFail(device->error, FORSYDE_UNAVAILABLE,
                       "the CUDA driver cannot compile PTX: %s", reason);
  default:
    return forsydeFail(device->error,
                       result == CudaOutOfMemory ? FORSYDE_OUT_OF_MEMORY
                                                 : FORSYDE_DEVICE_ERROR,
                       "cannot load the model's PTX: %s%s%s", reason,
                       log[0] ? "\n" : "", log);
  }
}

/// Takes the size that keeps most threads resident. Of equals, a middling one
/// is best: a large one holds its place until its slowest warp ends.
static bool chooseWorkgroup(Device *device, const ForSyDeKernel *kernel,
                            DeviceKernel *loaded) {
  static const int sizes[] = {256, 128, 512, 64, 32};
  int maxThreads = 0;
  if (!CUDA_CALL(device, cuFuncGetAttribute, &maxThreads, CudaMaxThreads,
                 loaded->function))
    return false;
  if (kernel->workgroup) {
    loaded->workgroup = kernel->workgroup;
    return kernel->workgroup <= maxThreads ||
           forsydeFail(device->error, FORSYDE_UNAVAILABLE,
                       "the kernel '%s' does not fit %s in blocks of %" PRId64
                       " threads",
                       kernel->name, device->name, kernel->workgroup);
  }
  int mostResident = 0;
  for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); ++i) {
    if (sizes[i] > maxThreads)
      continue;
    int blocks = 0;
    if (!CUDA_CALL(device, cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks,
                   loaded->function, sizes[i], 0))
      return false;
    if (blocks * sizes[i] > mostResident) {
      mostResident = blocks * sizes[i];
      loaded->workgroup = sizes[i];
    }
  }
  return mostResident > 0 || forsydeFail(device->error, FORSYDE_UNAVAILABLE,
                                         "the kernel '%s' does not fit %s",
                                         kernel->name, device->name);
}

/// The driver keeps a kernel's local memory for every thread that the card can
/// hold, which may be gigabytes. It would find that out only at the launch,
/// when other kernels of the call may have had their effect.
static bool reserveLocalMemory(Device *device, const ForSyDeKernel *kernel,
                               const DeviceKernel *loaded) {
  int bytes = 0;
  size_t reserved = 0;
  if (!CUDA_CALL(device, cuFuncGetAttribute, &bytes, CudaLocalBytes,
                 loaded->function) ||
      !CUDA_CALL(device, cuCtxGetLimit, &reserved, CudaStackSize))
    return false;
  if ((size_t)bytes <= reserved)
    return true;
  int result = device->cuda.cuCtxSetLimit(CudaStackSize, bytes);
  if (result != CudaOutOfMemory)
    return forsydeCheckResult(device, result, "cuCtxSetLimit");
  return forsydeFail(device->error, FORSYDE_OUT_OF_MEMORY,
                     "out of device memory: %s has no room for the %d bytes of "
                     "local memory that each thread of the kernel '%s' needs",
                     device->name, bytes, kernel->name);
}

static bool divideCache(Device *device, const ForSyDeKernel *kernel,
                        const DeviceKernel *loaded) {
  int bytes = 0;
  return CUDA_CALL(device, cuFuncGetAttribute, &bytes, CudaSharedBytes,
                   loaded->function) &&
         CUDA_CALL(device, cuFuncSetAttribute, loaded->function, CudaCarveout,
                   forsydeChooseCarveout(kernel, bytes));
}

/// How many threads of a workgroup take items of their own.
static int64_t getWidth(const ForSyDeKernel *kernel, int64_t threads) {
  return kernel->isTiled ? 1 : threads;
}

/// Keeps a quota above one workgroup a multiprocessor: less is no quicker.
static void setQuota(const Device *device, const ForSyDeKernel *kernel,
                     DeviceKernel *loaded, double items) {
  int64_t width =
      divideCeil(device->multiprocessors, 1 + kernel->moreWorkgroups) *
      getWidth(kernel, loaded->workgroup);
  int64_t least = kernel->schedule == ForSyDeParallel
                      ? width * kernel->items
                      : min(width, kernel->lanes);
  loaded->quota = items < 0x1p62 ? max((int64_t)items, least) : INT64_MAX;
}

static bool setTimeLimit(Device *device, int64_t limitMicroseconds) {
  int hasWatchdog = 0;
  if (!CUDA_CALL(device, cuDeviceGetAttribute, &hasWatchdog, CudaHasTimeLimit,
                 device->handle))
    return false;
  if (limitMicroseconds == 0 && hasWatchdog)
    limitMicroseconds = WatchdogMicroseconds;
  device->limitMicroseconds = limitMicroseconds;
  return (limitMicroseconds == 0 && !device->timesAll) ||
         (CUDA_CALL(device, cuEventCreate, &device->start, 0) &&
          CUDA_CALL(device, cuEventCreate, &device->stop, 0));
}

bool forsydeLoadKernels(Device *device, const ForSyDeModel *model,
                        const forsyde_options *options) {
  const ForSyDeProgram *program = model->gpu;
  device->timesAll = options->profile != 0;
  device->kernels = calloc(program->numKernels, sizeof(DeviceKernel));
  device->parameters = (void **)calloc(model->numBuffers + ForSyDeStretchWords +
                                           model->numSizes + RangeParameters,
                                       sizeof(void *));
  if (!device->kernels || !device->parameters)
    return forsydeFailForMemory(device->error);
  if (!loadModule(device, model->ptx) ||
      !setTimeLimit(device, options->launch_limit_us))
    return false;

  double operations =
      (double)device->limitMicroseconds * OperationsPerMicrosecond;
  for (int32_t i = 0; i < program->numKernels; ++i) {
    const ForSyDeKernel *kernel = &program->kernels[i];
    DeviceKernel *loaded = &device->kernels[i];
    if (!kernel->isOnDevice)
      continue;
    if (!CUDA_CALL(device, cuModuleGetFunction, &loaded->function,
                   device->module, kernel->entry) ||
        !chooseWorkgroup(device, kernel, loaded) ||
        !divideCache(device, kernel, loaded) ||
        !reserveLocalMemory(device, kernel, loaded))
      return false;
    loaded->quota = INT64_MAX;
    if (device->limitMicroseconds)
      setQuota(device, kernel, loaded,
               operations / (double)max(kernel->cost, 1));
  }
  return true;
}

void forsydeUnloadKernels(Device *device) {
  if (device->module)
    CUDA_CALL(device, cuModuleUnload, device->module);
  if (device->start)
    CUDA_CALL(device, cuEventDestroy, device->start);
  if (device->stop)
    CUDA_CALL(device, cuEventDestroy, device->stop);
  for (int i = 0; i < 2; ++i) {
    if (device->batches[i])
      CUDA_CALL(device, cuEventDestroy, device->batches[i]);
    device->batches[i] = NULL;
  }
  free(device->kernels);
  free((void *)device->parameters);
  device->module = device->start = device->stop = NULL;
  device->kernels = NULL;
  device->parameters = NULL;
}

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

/// The items from `begin` up to `end` of a block of `ticks`. They are counted
/// through the `lanes` lanes that start at `firstLane`.
typedef struct Items {
  int64_t ticks, firstLane, lanes, begin, end;
} Items;

/// Where the first launch on the items ends.
static int64_t cutLaunch(const Device *device, const ForSyDeKernel *kernel,
                         const DeviceKernel *loaded, Items items) {
  int64_t begin = items.begin;
  int64_t end = items.end;
  int64_t maxWidth = max(device->maxGrid / (1 + kernel->moreWorkgroups), 1) *
                     getWidth(kernel, loaded->workgroup);
  // Whole warps, which is what the kernels' wide accesses need.
  int64_t warp = getWidth(kernel, forsydeGpu.warpSize);
  if (kernel->schedule == ForSyDeParallel) {
    int64_t perWarp = kernel->items * warp;
    int64_t first = alignDown(begin, perWarp);
    int64_t warps = min(maxWidth / warp, loaded->quota / perWarp);
    return first + min(end - first, warps * perWarp);
  }
  // Whole ticks if one fits, so that all lanes run side by side.
  int64_t lanes = items.lanes;
  int64_t lane = begin % lanes;
  int64_t maxLanes = min(maxWidth, loaded->quota);
  if (lane == 0 && lanes <= min(maxLanes, end - begin))
    return begin + alignDown(min(end - begin, loaded->quota), lanes);
  return begin +
         min(min(lanes - lane, end - begin), max(alignDown(maxLanes, warp), 1));
}

static bool launchItems(Device *device, const ForSyDeKernel *kernel,
                        const DeviceKernel *loaded, void **buffers,
                        Items items) {
  ForSyDeRange range =
      getFlatRange(items.ticks, items.lanes, items.begin, items.end);
  range.laneBegin += items.firstLane;
  range.laneEnd += items.firstLane;
  int64_t threads = forsydeCountThreads(kernel, range);
  // Few threads spread over the multiprocessors only in small workgroups.
  int64_t workgroup = loaded->workgroup;
  while (!kernel->workgroup && workgroup > forsydeGpu.warpSize &&
         threads < 4 * workgroup * device->multiprocessors &&
         divideCeil(threads, workgroup / 2) <= device->maxGrid)
    workgroup /= 2;

  void **parameter = device->parameters;
  for (int32_t i = 0; i < kernel->numBuffers; ++i)
    *parameter++ = (void *)&buffers[i];
  *parameter++ = &range.ticks;
  *parameter++ = &range.tickBegin;
  *parameter++ = &range.tickEnd;
  *parameter++ = &range.laneBegin;
  *parameter = &range.laneEnd;
  device->busy = true;
  ++device->launches;
  return CUDA_CALL(device, cuLaunchKernel, loaded->function,
                   divideCeil(threads, workgroup), 1, 1, workgroup, 1, 1, 0,
                   device->stream, device->parameters, NULL);
}

/// Waits for the launch since the event `start`, and gives its time.
static bool timeLaunch(Device *device, double *seconds) {
  float milliseconds = 0;
  if (!CUDA_CALL(device, cuEventRecord, device->stop, device->stream) ||
      !forsydeWaitForDevice(device) ||
      !CUDA_CALL(device, cuEventElapsedTime, &milliseconds, device->start,
                 device->stop))
    return false;
  *seconds = milliseconds / 1e3;
  device->seconds += *seconds;
  return true;
}

/// Learns from a launch of `items`. Later items may be costlier, so the quota
/// aims at a quarter of the limit and at most doubles.
static void adaptQuota(const Device *device, const ForSyDeKernel *kernel,
                       DeviceKernel *loaded, int64_t items, double seconds) {
  double share = seconds * 1e6 / (double)device->limitMicroseconds;
  double fitting = (double)items * (share < 0.125 ? 2 : 0.25 / share);
  // A short last slice that was quick says nothing against the quota.
  if (share > 0.25 || fitting > (double)loaded->quota)
    setQuota(device, kernel, loaded, fitting);
}

static bool launchInSlices(Device *device, const ForSyDeKernel *kernel,
                           DeviceKernel *loaded, void **buffers, Items items) {
  // Timing costs a round trip, which work within the quota is spared.
  bool adapts = items.end - items.begin > loaded->quota;
  bool timed = adapts || device->timesAll;
  while (items.begin < items.end) {
    Items slice = items;
    slice.end = cutLaunch(device, kernel, loaded, items);
    double seconds = 0;
    if (!forsydeCheckWatch(device->watch, device->error) ||
        (timed &&
         !CUDA_CALL(device, cuEventRecord, device->start, device->stream)) ||
        !launchItems(device, kernel, loaded, buffers, slice) ||
        (timed && !timeLaunch(device, &seconds)))
      return false;
    if (adapts)
      adaptQuota(device, kernel, loaded, slice.end - slice.begin, seconds);
    items.begin = slice.end;
  }
  return true;
}

bool forsydeLaunchOnDevice(Device *device, const ForSyDeKernel *kernel,
                           DeviceKernel *loaded, void **buffers, int64_t ticks,
                           int64_t begin, int64_t end) {
  return launchInSlices(device, kernel, loaded, buffers,
                        (Items){ticks, 0, kernel->lanes, begin, end});
}

bool forsydeLaunchLanesOnDevice(Device *device, const ForSyDeKernel *kernel,
                                DeviceKernel *loaded, void **buffers,
                                ForSyDeRange range) {
  int64_t lanes = range.laneEnd - range.laneBegin;
  return launchInSlices(device, kernel, loaded, buffers,
                        (Items){range.ticks, range.laneBegin, lanes,
                                range.tickBegin * lanes,
                                range.tickEnd * lanes});
}

bool forsydeThrottle(Device *device) {
  if (++device->steps % BatchSteps != 0)
    return true;
  // The device still has a batch to run when the wait for the older one ends.
  int64_t batch = device->steps / BatchSteps;
  void **newer = &device->batches[batch % 2];
  void *older = device->batches[1 - (batch % 2)];
  return (*newer || CUDA_CALL(device, cuEventCreate, newer, CudaNoTiming)) &&
         CUDA_CALL(device, cuEventRecord, *newer, device->stream) &&
         (batch == 1 || CUDA_CALL(device, cuEventSynchronize, older));
}
