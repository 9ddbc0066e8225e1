//===- Launch.c - Running a kernel on the side that it belongs to ---------===//

#include "Targets/Launch.h"

#include "Cpu/HostLaunch.h"
#include "Targets/Profile.h"

/// Takes what the present call omits from a kernel's range. Returns whether
/// anything is left.
static bool narrowRange(const Instance *instance, const ForSyDeKernel *kernel,
                        ForSyDeRange *range) {
  if (instance->core.runsOverlap) {
    range->tickBegin = max(range->tickBegin, kernel->firstTick);
  } else if (instance->part.isByLanes && kernel->isDivided) {
    Stretch lanes = getStretch(instance->part, kernel->lanes, kernel->halo);
    range->laneBegin = lanes.begin;
    range->laneEnd = lanes.end;
  }
  return range->tickBegin < range->tickEnd && range->laneBegin < range->laneEnd;
}

/// Whether a buffer of a kernel with footprints can cross the bus as it runs.
static bool canFlow(const Instance *instance, const ForSyDeKernel *kernel,
                    int32_t operand) {
  const ForSyDeBuffer *buffer =
      &instance->core.buffers[kernel->buffers[operand]];
  if (operand < kernel->numReads)
    return forsydeIsPerTick(buffer) && forsydeIsOutdated(buffer, ForSyDeDevice);
  return kernel->footprints[operand].completes && buffer->argument &&
         buffer->argumentSide == ForSyDeHost;
}

/// A profile times each step by itself.
static bool shouldOverlap(const Instance *instance,
                          const ForSyDeKernel *kernel) {
  if (!instance->device.staging || !kernel->footprints || instance->profile ||
      instance->core.runsOverlap || instance->part.isByLanes)
    return false;
  int64_t bytes = 0;
  for (int32_t i = 0; i < kernel->numBuffers && bytes < MinStagedBytes; ++i)
    if (canFlow(instance, kernel, i))
      bytes += instance->core.ticks *
               instance->core.buffers[kernel->buffers[i]].info->tokenBytes;
  return bytes >= MinStagedBytes;
}

/// Puts the dynamic sizes after the kernel's `pointers`, and returns a kernel
/// that counts them among those.
static ForSyDeKernel addSizes(Instance *instance, const ForSyDeKernel *kernel) {
  const ForSyDeModel *model = instance->core.model;
  ForSyDeKernel longer = *kernel;
  for (int32_t i = 0; i < model->numSizes; ++i)
    memcpy((void *)&instance->core.pointers[longer.numBuffers++],
           &model->sizes[i], sizeof(int64_t));
  return longer;
}

/// Runs a kernel on the whole block, together with its copies.
static void launchOverlapped(Instance *instance, int32_t kernel) {
  const ForSyDeKernel *info = &instance->core.program->kernels[kernel];
  Device *device = &instance->device;
  int32_t numFlows = 0;
  for (int32_t i = 0; i < info->numBuffers; ++i) {
    ForSyDeBuffer *buffer = &instance->core.buffers[info->buffers[i]];
    bool flows = canFlow(instance, info, i);
    bool isWritten = i >= info->numReads;
    if ((isWritten || !flows) &&
        !forsydeMigrate(&instance->core, buffer, ForSyDeDevice))
      return;
    if (isWritten)
      forsydeMarkWritten(buffer, ForSyDeDevice, 0, instance->core.ticks);
    instance->core.pointers[i] = buffer->storage.data[ForSyDeDevice];
    if (flows) {
      instance->flows[numFlows] = forsydeGetFlow(buffer);
      instance->flows[numFlows++].footprint = info->footprints[i];
      forsydeDiscard(buffer);
    }
  }
  ForSyDeKernel sized = addSizes(instance, info);
  Launch launch = {&sized, &device->kernels[kernel], instance->core.pointers,
                   instance->core.ticks};
  forsydeStage(device, instance->flows, numFlows, &launch);
}

static ForSyDeSide getSide(const Instance *instance,
                           const ForSyDeKernel *kernel) {
  return instance->core.onGpu && kernel->isOnDevice ? ForSyDeDevice
                                                    : ForSyDeHost;
}

static void launchRange(Instance *instance, int32_t kernel,
                        const ForSyDeKernel *info, ForSyDeRange range) {
  Device *device = &instance->device;
  if (getSide(instance, info) == ForSyDeHost) {
    forsydeLaunchOnHost(info, instance->core.pointers, range,
                        instance->core.options.threads,
                        &instance->paces[numberKernel(instance, kernel)]);
    if (device->watch)
      forsydeCheckWatch(device->watch, &instance->core.error);
    return;
  }
  if (info->schedule == ForSyDeLanes)
    forsydeLaunchLanesOnDevice(device, info, &device->kernels[kernel],
                               instance->core.pointers, range);
  else
    forsydeLaunchOnDevice(device, info, &device->kernels[kernel],
                          instance->core.pointers, range.ticks,
                          (range.tickBegin * info->lanes) + range.laneBegin,
                          ((range.tickEnd - 1) * info->lanes) + range.laneEnd);
  if (device->watch && instance->core.mustFinish)
    forsydeThrottle(device);
}

static void launchRectangle(Instance *instance, int32_t kernel,
                            const ForSyDeKernel *info, ForSyDeRange range) {
  // A `parallel` kernel's items are consecutive.
  if (info->schedule == ForSyDeParallel &&
      range.laneEnd - range.laneBegin < info->lanes)
    for (; range.tickBegin + 1 < range.tickEnd &&
           instance->core.error.status == FORSYDE_OK;
         ++range.tickBegin)
      launchRange(instance, kernel, info,
                  (ForSyDeRange){range.ticks, range.tickBegin,
                                 range.tickBegin + 1, range.laneBegin,
                                 range.laneEnd});
  launchRange(instance, kernel, info, range);
}

forsyde_activity *forsydeGetActivity(Instance *instance, int32_t kernel,
                                     ForSyDeSide side) {
  int32_t row = (numberKernel(instance, kernel) * NumSides) + side;
  return instance->profile ? &instance->profile[row] : NULL;
}

void forsydeLaunchAs(Instance *instance, int32_t kernel,
                     const ForSyDeKernel *info, ForSyDeRange range) {
  ForSyDeKernel sized = addSizes(instance, info);
  info = &sized;
  instance->core.pointers[info->numBuffers] = instance->locals;
  if (!instance->profile) {
    launchRectangle(instance, kernel, info, range);
    return;
  }
  ForSyDeSide side = getSide(instance, info);
  const Device *device = &instance->device;
  int64_t launches = device->launches;
  double start = side == ForSyDeHost ? forsydeNow() : device->seconds;
  launchRectangle(instance, kernel, info, range);
  int64_t bytes =
      ((range.tickEnd - range.tickBegin) * info->tickBytes) + info->launchBytes;
  addActivity(forsydeGetActivity(instance, kernel, side),
              side == ForSyDeHost ? 1 : device->launches - launches,
              getShare(bytes, range.laneEnd - range.laneBegin, info->lanes),
              (side == ForSyDeHost ? forsydeNow() : device->seconds) - start);
}

void forsydeLaunch(forsyde_instance *core, int32_t kernel, int64_t tickBegin,
                   int64_t tickEnd) {
  Instance *instance = (Instance *)core;
  const ForSyDeKernel *info = &core->program->kernels[kernel];
  ForSyDeRange range = {core->ticks, tickBegin, tickEnd, 0, info->lanes};
  if (core->error.status != FORSYDE_OK || info->rounds == 0 ||
      !narrowRange(instance, info, &range))
    return;
  ForSyDeSide side = getSide(instance, info);
  // Where segments take some of the ticks, no launch may take the whole block.
  bool isAlone =
      info->segments.capacity == 0 || tickEnd - tickBegin == core->ticks;
  if (side == ForSyDeDevice && isAlone && shouldOverlap(instance, info))
    launchOverlapped(instance, kernel);
  else if (forsydeBeginLaunch(core, info, side, tickBegin, tickEnd))
    forsydeLaunchAs(instance, kernel, info, range);
}
