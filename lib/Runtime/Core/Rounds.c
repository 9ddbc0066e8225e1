//===- Rounds.c - The rounds of a program's loop --------------------------===//

#include "Core/Core.h"

/// Whether to go on after `round` rounds. Flags on the device are fetched ever
/// more rarely, which wastes at most a quarter of a long loop's launches.
static bool forsydeMayBeActive(forsyde_instance *instance, ForSyDeBuffer *flags,
                               int64_t round, int64_t tickBegin,
                               int64_t tickEnd) {
  const int64_t minRoundsPerLook = 8;
  if (flags->storage.newest == ForSyDeDevice) {
    if (round %
            forsydeMax(minRoundsPerLook, forsydeFloorPowerOfTwo(round) / 4) !=
        0)
      return true;
    if (!forsydeMigrate(instance, flags, ForSyDeHost) || !forsydeWait(instance))
      return false;
  }
  for (int64_t tick = tickBegin; tick < tickEnd; ++tick)
    if (flags->storage.data[ForSyDeHost][tick] & ForSyDeRunning)
      return true;
  return false;
}

FORSYDE_CORE bool forsydeBeginRound(forsyde_instance *instance, int64_t round,
                                    int32_t counter, int32_t active,
                                    int64_t tickBegin, int64_t tickEnd) {
  if (instance->error.status != FORSYDE_OK)
    return false;
  if (active >= 0 && instance->runsOverlap)
    tickBegin = instance->program->uses[active].firstTick;
  if (active >= 0 && round > 0 &&
      !forsydeMayBeActive(instance, &instance->buffers[active], round,
                          tickBegin, tickEnd))
    return false;
  if (counter >= 0) {
    ForSyDeBuffer *buffer = &instance->buffers[counter];
    *(int32_t *)buffer->storage.data[ForSyDeHost] = (int32_t)round;
    forsydeMarkReplaced(buffer);
  }
  return true;
}
