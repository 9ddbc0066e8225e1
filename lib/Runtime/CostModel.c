//===- CostModel.c - How long a call takes on each target -----------------===//
//
// A kernel takes as long as its work or its bytes, whichever is more. The rates
// need only be right within a factor of three: Choice.c corrects them by the
// clock. Work is in the units of a kernel's `cost`, and time in seconds.
//
//===----------------------------------------------------------------------===//

#include "forsyde/Runtime/CostModel.h"

#include <math.h>

static const struct {
  double scalarWork, vectorWork, threadBytes, bytes, launch, wakeTeam;
} cpuRates = {2e9, 16e9, 16e9, 120e9, 50e-9, 4e-6};

static const struct {
  double threadWork, work, bytes, launch, wait, load, start;
} gpuRates = {0.5e9, 20e12, 2e12, 3e-6, 5e-6, 10e-3, 0.4};

static const struct {
  double latency, threadBytes, bytes, wakeTeam;
} busRates = {6e-6, 8e9, 40e9, 100e-6};

/// The lanes that fill a CPU's vector.
enum { VectorLanes = 8 };

/// What a call asks of one kernel.
typedef struct Load {
  double launches, work, bytes;
  /// How many items of one launch are independent.
  double width;
} Load;

static Load getLoad(const ForSyDeKernel *kernel, int64_t ticks) {
  double rounds = (double)kernel->rounds;
  double lanes = fmax((double)kernel->lanes, 1);
  Load load = {.launches = rounds * (kernel->eachTick ? (double)ticks : 1),
               .work = rounds * (double)ticks * lanes * (double)kernel->cost,
               .width = kernel->schedule == ForSyDeSerial ? 1 : lanes};
  load.bytes = (rounds * (double)ticks * (double)kernel->tickBytes) +
               (load.launches * (double)kernel->launchBytes);
  if (kernel->schedule == ForSyDeParallel && !kernel->eachTick)
    load.width *= (double)ticks;
  return load;
}

static double estimateHostKernel(Load load, int32_t threads) {
  double rate =
      load.width < VectorLanes ? cpuRates.scalarWork : cpuRates.vectorWork;
  double alone = fmax(load.work / rate, load.bytes / cpuRates.threadBytes);
  double shared = fmax(alone / fmin(threads, ceil(load.width / VectorLanes)),
                       load.bytes / cpuRates.bytes);
  return (load.launches * cpuRates.launch) +
         fmin(alone, shared + (load.launches * cpuRates.wakeTeam));
}

static double estimateDeviceKernel(Load load, int64_t team) {
  double threads = load.width * fmax((double)team, 1);
  double rate = fmin(threads * gpuRates.threadWork, gpuRates.work);
  return (load.launches * gpuRates.launch) +
         fmax(load.work / rate, load.bytes / gpuRates.bytes);
}

/// Copies there and back.
static double estimateCrossing(double bytes, int32_t threads) {
  if (bytes == 0)
    return 0;
  double rate = fmin(threads * busRates.threadBytes, busRates.bytes);
  return (2 * busRates.latency) +
         fmin(bytes / busRates.threadBytes, busRates.wakeTeam + (bytes / rate));
}

double forsydeEstimateCpu(const ForSyDeProgram *program, ForSyDeCall call) {
  double seconds =
      estimateCrossing(call.deviceBytes * (double)call.ticks, call.threads);
  for (int32_t i = 0; i < program->numKernels; ++i)
    seconds += estimateHostKernel(getLoad(&program->kernels[i], call.ticks),
                                  call.threads);
  return seconds;
}

double forsydeEstimateGpu(const ForSyDeProgram *program, ForSyDeCall call) {
  double seconds =
      gpuRates.wait +
      estimateCrossing(call.hostBytes * (double)call.ticks, call.threads);
  for (int32_t i = 0; i < program->numKernels; ++i) {
    const ForSyDeKernel *kernel = &program->kernels[i];
    Load load = getLoad(kernel, call.ticks);
    if (kernel->entry)
      seconds += estimateDeviceKernel(load, kernel->team);
    else if (load.launches > 0)
      seconds += estimateHostKernel(load, call.threads) +
                 (load.launches *
                  estimateCrossing(load.bytes / load.launches, call.threads));
  }
  return seconds;
}

double forsydeEstimateStart(ForSyDeCall call, bool isCudaRunning) {
  // Who keeps data on the device will call again, and expects it to be used.
  if (call.deviceBytes > 0)
    return 0;
  return isCudaRunning ? gpuRates.load : gpuRates.start;
}
