//===- Steps.c - The steps of a plan's program ----------------------------===//

#include "Core/Core.h"

/// Brings a kernel's buffers to its side, and puts them in `pointers`. Returns
/// whether to launch it.
FORSYDE_CORE bool forsydeBeginLaunch(forsyde_instance *instance,
                                     const ForSyDeKernel *kernel,
                                     ForSyDeSide side, int64_t tickBegin,
                                     int64_t tickEnd) {
  if (instance->error.status != FORSYDE_OK)
    return false;
  for (int32_t i = 0; instance->hasDevice && i < kernel->numBuffers; ++i) {
    // Written buffers migrate too, since a kernel may fill just a part.
    ForSyDeBuffer *buffer = &instance->buffers[kernel->buffers[i]];
    if (!forsydeMigrate(instance, buffer, side))
      return false;
    if (i >= kernel->numReads)
      forsydeMarkWritten(buffer, side, tickBegin, tickEnd);
  }
  for (int32_t i = 0; i < kernel->numBuffers; ++i)
    instance->pointers[i] =
        instance->buffers[kernel->buffers[i]].storage.data[side];
  if (side == ForSyDeHost && !forsydeWait(instance))
    return false;
  // A ring is a state that is written in place.
  const ForSyDeBuffer *last =
      kernel->numBuffers > kernel->numReads
          ? &instance->buffers[kernel->buffers[kernel->numBuffers - 1]]
          : NULL;
  instance->hasSideEffects |= kernel->schedule == ForSyDeSerial ||
                              (last && last->info->kind == ForSyDeState);
  return true;
}

/// The threads that a GPU needs for a range.
FORSYDE_CORE int64_t forsydeCountThreads(const ForSyDeKernel *kernel,
                                         ForSyDeRange range) {
  int64_t first = (range.tickBegin * kernel->lanes) + range.laneBegin;
  int64_t last = ((range.tickEnd - 1) * kernel->lanes) + range.laneEnd - 1;
  int64_t count = kernel->schedule == ForSyDeParallel
                      ? (last / kernel->items) - (first / kernel->items) + 1
                      : range.laneEnd - range.laneBegin;
  return kernel->isTiled
             ? count * kernel->workgroup * (1 + kernel->moreWorkgroups)
             : count;
}

/// The percentage of a GPU's first cache that serves as shared memory, or -1
/// for the driver's choice. That may leave too little for the loads in flight.
/// Only tiles that wait for each other gain more from their number.
FORSYDE_CORE int forsydeChooseCarveout(const ForSyDeKernel *kernel,
                                       int64_t sharedBytes) {
  return sharedBytes > 96 * kernel->workgroup && !kernel->hasLookBack ? 72 : -1;
}

FORSYDE_CORE void forsydeSwap(forsyde_instance *instance, int32_t first,
                              int32_t second) {
  ForSyDeStorage storage = instance->buffers[first].storage;
  instance->buffers[first].storage = instance->buffers[second].storage;
  instance->buffers[second].storage = storage;
}
