//===- CostModel.c - How long a call takes on each target -----------------===//
//
// A kernel takes as long as its work or its bytes, whichever is more. The rates
// need only be right within a factor of three: Choice.c corrects them by the
// clock. Work is in the units of a kernel's `cost`, and time in seconds.
//
//===----------------------------------------------------------------------===//

#include "forsyde/Runtime/CostModel.h"

#include "forsyde/Runtime/Machine.h"

#include <math.h>

/// What a call asks of one kernel.
typedef struct Load {
  double launches, work, bytes;
  /// How many items of one launch are independent, or groups of them if the
  /// kernel is tiled.
  double width;
} Load;

static Load getLoad(const ForSyDeKernel *kernel, int64_t ticks) {
  double rounds = (double)kernel->rounds;
  double lanes = fmax((double)kernel->lanes, 1);
  double atOnce =
      (double)(kernel->step && kernel->step < ticks ? kernel->step : ticks);
  Load load = {.launches = rounds * (ticks ? ceil((double)ticks / atOnce) : 1),
               .work = rounds * (double)ticks * lanes * (double)kernel->cost,
               .width = kernel->schedule == ForSyDeSerial ? 1 : lanes};
  load.bytes = (rounds * (double)ticks * (double)kernel->tickBytes) +
               (load.launches * (double)kernel->launchBytes);
  if (kernel->schedule == ForSyDeParallel)
    load.width *= atOnce;
  if (kernel->isTiled)
    load.width = ceil(load.width / (double)kernel->items) *
                 (double)(1 + kernel->moreWorkgroups);
  return load;
}

static double estimateHostKernel(const ForSyDeKernel *kernel, Load load,
                                 int32_t threads) {
  // A tile fills vectors by itself.
  double vectors = kernel->isTiled
                       ? load.width
                       : load.width / (double)forsydeCpu.vectorLanes;
  double rate =
      vectors < 1 ? forsydeCpu.scalarWorkRate : forsydeCpu.vectorWorkRate;
  double alone = fmax(load.work / rate, load.bytes / forsydeCpu.threadByteRate);
  double shared = fmax(alone / fmin(threads, ceil(vectors)),
                       load.bytes / forsydeCpu.byteRate);
  return (load.launches * forsydeCpu.launchTime) +
         fmin(alone, shared + (load.launches * forsydeCpu.wakeTime));
}

/// A thread has only so many loads in flight, so few threads wait for memory
/// however little they move.
static double estimateWaiting(const ForSyDeKernel *kernel, Load load,
                              double threads) {
  // A lane loads for several ticks ahead.
  double depth = kernel->schedule == ForSyDeLanes ? 4 : 1;
  double share = threads * depth / (double)forsydeGpu.busyThreads;
  // The bytes count all of a token that is read at unknown places.
  double bytes = fmin(load.bytes, load.work * (double)forsydeGpu.vectorBytes);
  return bytes / (share * forsydeGpu.byteRate);
}

static double estimateDeviceKernel(const ForSyDeKernel *kernel, Load load) {
  double threads =
      load.width * (kernel->isTiled ? (double)kernel->workgroup : 1);
  double rate = fmin(threads * forsydeGpu.threadWorkRate, forsydeGpu.workRate);
  double moving = fmax(load.bytes / forsydeGpu.byteRate,
                       estimateWaiting(kernel, load, threads));
  return (load.launches * forsydeGpu.launchTime) +
         fmax(load.work / rate, moving);
}

/// Copies there and back.
static double estimateCrossing(double bytes, int32_t threads) {
  if (bytes == 0)
    return 0;
  double rate = fmin(threads * forsydeBus.threadByteRate, forsydeBus.byteRate);
  return (2 * forsydeBus.latency) + fmin(bytes / forsydeBus.threadByteRate,
                                         forsydeBus.wakeTime + (bytes / rate));
}

double forsydeEstimateKernel(const ForSyDeKernel *kernel, int64_t ticks,
                             int32_t threads) {
  Load load = getLoad(kernel, ticks);
  return kernel->isOnDevice ? estimateDeviceKernel(kernel, load)
                            : estimateHostKernel(kernel, load, threads);
}

double forsydeEstimateSegments(const ForSyDeKernel *kernel, int64_t count,
                               int64_t ticks, int32_t threads) {
  // Each segment is as many further lanes that take their ticks in order.
  ForSyDeKernel lanes = {.schedule = ForSyDeLanes,
                         .lanes = count * kernel->lanes,
                         .isOnDevice = kernel->isOnDevice,
                         .cost = kernel->cost,
                         .tickBytes = count * kernel->tickBytes,
                         .rounds = 1};
  if (kernel->isOnDevice)
    return forsydeEstimateKernel(&lanes, ticks, threads);
  // A thread takes whole batches, and only a batch or the lanes fill vectors.
  double batches = ceil((double)count / (double)kernel->items);
  int64_t abreast = kernel->lanes * (count < kernel->items ? 1 : kernel->items);
  Load load = getLoad(&lanes, ticks);
  if (abreast < forsydeCpu.vectorLanes)
    load.work *= forsydeCpu.vectorWorkRate / forsydeCpu.scalarWorkRate;
  load.width = batches * (double)forsydeCpu.vectorLanes;
  return estimateHostKernel(&lanes, load, threads);
}

/// For a kernel of a program, if a typical guess turns out right. It is
/// infinite if the kernel has no segments.
static double estimateInSegments(const ForSyDeKernel *kernel,
                                 ForSyDeCall call) {
  const int64_t warmUp = 1024;
  if (kernel->segments.capacity == 0 || call.ticks < 2 * warmUp)
    return INFINITY;
  const ForSyDeKernel *prepare = &kernel[ForSyDePrepare];
  const ForSyDeKernel *run = &kernel[ForSyDeRun];
  int64_t count = (int64_t)fmin((double)call.ticks / warmUp,
                                (double)kernel->segments.capacity);
  int64_t length = call.ticks / count;
  return forsydeEstimateSegments(prepare, count,
                                 kernel->segments.guesses ? warmUp : length,
                                 call.threads) +
         forsydeEstimateSegments(run, count, length, call.threads);
}

double forsydeEstimateCpu(const ForSyDeProgram *program, ForSyDeCall call) {
  double seconds =
      estimateCrossing(call.deviceBytes * (double)call.ticks, call.threads);
  for (int32_t i = 0; i < program->numKernels; ++i) {
    const ForSyDeKernel *kernel = &program->kernels[i];
    Load load = getLoad(kernel, call.ticks);
    seconds += fmin(estimateHostKernel(kernel, load, call.threads),
                    estimateInSegments(kernel, call));
  }
  return seconds;
}

double forsydeEstimateGpu(const ForSyDeProgram *program, ForSyDeCall call) {
  double seconds =
      forsydeGpu.waitTime +
      estimateCrossing(call.hostBytes * (double)call.ticks, call.threads);
  for (int32_t i = 0; i < program->numKernels; ++i) {
    const ForSyDeKernel *kernel = &program->kernels[i];
    Load load = getLoad(kernel, call.ticks);
    if (load.launches == 0)
      continue;
    double crossing =
        load.launches *
        estimateCrossing(load.bytes / load.launches, call.threads);
    double inOrder = forsydeEstimateKernel(kernel, call.ticks, call.threads);
    double inSegments = estimateInSegments(kernel, call);
    if (!kernel->isOnDevice)
      inOrder += crossing;
    if (isfinite(inSegments) && !kernel[ForSyDeRun].isOnDevice)
      inSegments += crossing;
    seconds += fmin(inOrder, inSegments);
  }
  return seconds;
}

double forsydeEstimateStart(ForSyDeCall call, bool isCudaRunning) {
  // Who keeps data on the device will call again, and expects it to be used.
  if (call.deviceBytes > 0)
    return 0;
  return isCudaRunning ? forsydeGpu.loadTime : forsydeGpu.startTime;
}
