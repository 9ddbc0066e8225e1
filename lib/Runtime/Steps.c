//===- Steps.c - The steps of a plan's program ----------------------------===//

#include "HostLaunch.h"
#include "Instance.h"
#include "Part.h"
#include "Profile.h"

/// The fewest rounds between two round trips to the device.
enum { RoundsPerLook = 8 };

/// Whether a buffer of a kernel with footprints can cross the bus as it runs.
static bool canFlow(const forsyde_instance *instance,
                    const ForSyDeKernel *kernel, int32_t operand) {
  const Buffer *buffer = &instance->buffers[kernel->buffers[operand]];
  if (operand < kernel->numReads)
    return isPerTick(buffer) && isStale(buffer, OnDevice);
  return kernel->footprints[operand].completes && buffer->argument &&
         buffer->argumentSide == OnHost;
}

/// A profile times each step by itself.
static bool shouldOverlap(const forsyde_instance *instance,
                          const ForSyDeKernel *kernel) {
  if (!instance->device.staging || !kernel->footprints || instance->profile ||
      instance->omission != OmitsNothing)
    return false;
  int64_t bytes = 0;
  for (int32_t i = 0; i < kernel->numBuffers && bytes < MinStagedBytes; ++i)
    if (canFlow(instance, kernel, i))
      bytes += instance->ticks *
               instance->buffers[kernel->buffers[i]].info->tokenBytes;
  return bytes >= MinStagedBytes;
}

/// Runs a kernel on the whole block, together with its copies.
static void launchOverlapped(forsyde_instance *instance, int32_t kernel) {
  const ForSyDeKernel *info = &instance->program->kernels[kernel];
  Device *device = &instance->device;
  int32_t numFlows = 0;
  for (int32_t i = 0; i < info->numBuffers; ++i) {
    Buffer *buffer = &instance->buffers[info->buffers[i]];
    bool flows = canFlow(instance, info, i);
    bool isWritten = i >= info->numReads;
    if ((isWritten || !flows) && !forsydeMigrate(device, buffer, OnDevice))
      return;
    if (isWritten)
      forsydeMarkWritten(buffer, OnDevice, 0, instance->ticks);
    instance->pointers[i] = buffer->storage.data[OnDevice];
    if (flows) {
      instance->flows[numFlows] = forsydeGetFlow(buffer);
      instance->flows[numFlows++].footprint = info->footprints[i];
      forsydeDiscard(buffer);
    }
  }
  Launch launch = {info, &device->kernels[kernel], instance->pointers,
                   instance->ticks};
  forsydeStage(device, instance->flows, numFlows, &launch);
}

static void launchRange(Side side, forsyde_instance *instance, int32_t kernel,
                        Range range) {
  const ForSyDeKernel *info = &instance->program->kernels[kernel];
  Device *device = &instance->device;
  if (side == OnHost) {
    instance->hasSideEffects |= info->schedule == ForSyDeSerial;
    forsydeLaunchOnHost(info, instance->pointers, range,
                        instance->options.threads,
                        &instance->paces[numberKernel(instance, kernel)]);
    if (device->watch)
      forsydeCheckWatch(device->watch, &instance->error);
    return;
  }
  if (info->schedule == ForSyDeLanes)
    forsydeLaunchLanesOnDevice(device, info, &device->kernels[kernel],
                               instance->pointers, range);
  else
    forsydeLaunchOnDevice(device, info, &device->kernels[kernel],
                          instance->pointers, range.ticks,
                          (range.tickBegin * info->lanes) + range.laneBegin,
                          ((range.tickEnd - 1) * info->lanes) + range.laneEnd);
  if (device->watch && instance->mustFinish)
    forsydeThrottle(device);
}

/// Runs a kernel, whose buffers are in place, on a rectangle.
static void launchOn(Side side, forsyde_instance *instance, int32_t kernel,
                     Range range) {
  const ForSyDeKernel *info = &instance->program->kernels[kernel];
  // A `parallel` kernel's items are consecutive.
  if (info->schedule == ForSyDeParallel &&
      range.laneEnd - range.laneBegin < info->lanes)
    for (; range.tickBegin + 1 < range.tickEnd &&
           instance->error.status == FORSYDE_OK;
         ++range.tickBegin)
      launchRange(side, instance, kernel,
                  (Range){range.ticks, range.tickBegin, range.tickBegin + 1,
                          range.laneBegin, range.laneEnd});
  launchRange(side, instance, kernel, range);
}

static void timeLaunchOn(Side side, forsyde_instance *instance, int32_t kernel,
                         Range range) {
  const ForSyDeKernel *info = &instance->program->kernels[kernel];
  const Device *device = &instance->device;
  int64_t launches = device->launches;
  double start = side == OnHost ? forsydeNow() : device->seconds;
  launchOn(side, instance, kernel, range);
  int64_t bytes =
      ((range.tickEnd - range.tickBegin) * info->tickBytes) + info->launchBytes;
  addActivity(
      &instance->profile[(numberKernel(instance, kernel) * NumSides) + side],
      side == OnHost ? 1 : device->launches - launches,
      getShare(bytes, range.laneEnd - range.laneBegin, info->lanes),
      (side == OnHost ? forsydeNow() : device->seconds) - start);
}

void forsydeLaunch(forsyde_instance *instance, int32_t kernel,
                   int64_t tickBegin, int64_t tickEnd) {
  const ForSyDeKernel *info = &instance->program->kernels[kernel];
  Range range = {instance->ticks, tickBegin, tickEnd, 0, info->lanes};
  if (instance->error.status != FORSYDE_OK || info->lanes == 0 ||
      (instance->omission != OmitsNothing &&
       !forsydeNarrowRange(instance, info, &range)))
    return;
  Device *device = &instance->device;
  Side side = instance->onGpu && info->isOnDevice ? OnDevice : OnHost;
  if (side == OnDevice && shouldOverlap(instance, info)) {
    launchOverlapped(instance, kernel);
    return;
  }
  for (int32_t i = 0; i < info->numBuffers; ++i) {
    // Written buffers migrate too, since a kernel may fill just a part.
    Buffer *buffer = &instance->buffers[info->buffers[i]];
    if (!forsydeMigrate(device, buffer, side))
      return;
    if (i >= info->numReads)
      forsydeMarkWritten(buffer, side, tickBegin, tickEnd);
    instance->pointers[i] = buffer->storage.data[side];
  }
  instance->pointers[info->numBuffers] = instance->locals;
  if (side == OnHost && !forsydeWaitForDevice(device))
    return;
  if (instance->profile)
    timeLaunchOn(side, instance, kernel, range);
  else
    launchOn(side, instance, kernel, range);
}

void forsydeSwap(forsyde_instance *instance, int32_t first, int32_t second) {
  forsydeSwapStorage(&instance->buffers[first], &instance->buffers[second]);
}

/// Whether to go on after `round` rounds. Flags on the device are fetched ever
/// more rarely, which wastes at most a quarter of a long loop's launches.
static bool mayBeActive(Device *device, Buffer *flags, int64_t round,
                        int64_t tickBegin, int64_t tickEnd) {
  if (flags->storage.fresh == OnDevice) {
    if (round % max(RoundsPerLook, floorPowerOfTwo(round) / 4) != 0)
      return true;
    if (!forsydeMigrate(device, flags, OnHost) || !forsydeWaitForDevice(device))
      return false;
  }
  for (int64_t tick = tickBegin; tick < tickEnd; ++tick)
    if (flags->storage.data[OnHost][tick])
      return true;
  return false;
}

bool forsydeBeginRound(forsyde_instance *instance, int64_t round,
                       int32_t counter, int32_t active, int64_t tickBegin,
                       int64_t tickEnd) {
  if (instance->error.status != FORSYDE_OK)
    return false;
  if (active >= 0 && instance->omission == OmitsPast)
    tickBegin = instance->program->uses[active].firstTick;
  if (active >= 0 && round > 0 &&
      !mayBeActive(&instance->device, &instance->buffers[active], round,
                   tickBegin, tickEnd))
    return false;
  if (counter >= 0) {
    Buffer *buffer = &instance->buffers[counter];
    *(int32_t *)buffer->storage.data[OnHost] = (int32_t)round;
    forsydeMarkReplaced(buffer);
  }
  return true;
}
