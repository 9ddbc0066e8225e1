//===- Library.c - The calls in which a library differs from the core -----===//
//
// The runtime's folders build on each other in this order:
//
//   Core      arguments, buffers, state and blocks; emitted source holds it too
//   Cpu       the thread pool, and kernels on it
//   Cuda      the driver, launches and copies
//   Targets   the core's back end, which chooses between those two
//   Devices   calls that are divided among devices or ranks
//
//===----------------------------------------------------------------------===//

#include "Devices/Group.h"

forsyde_status forsydeCreate(const ForSyDeModel *model,
                             forsyde_instance **result,
                             const forsyde_options *options) {
  forsyde_status status =
      forsydeCreateInstance(model, &forsydeBackend, result, options);
  if (status != FORSYDE_OK || (*result)->options.num_devices <= 1)
    return status;
  Instance *leader = (Instance *)*result;
  if (forsydeBeginCall(*result))
    forsydeCreateGroup(leader);
  if (forsydeEndCall(*result) == FORSYDE_OK)
    return FORSYDE_OK;
  forsydeDestroyGroup(leader);
  return forsydeAbortCreate(result);
}

void forsydeDestroy(forsyde_instance *instance) {
  if (instance && !instance->isAbandoned)
    forsydeDestroyGroup((Instance *)instance);
  forsydeDestroyInstance(instance);
}

forsyde_status forsydeRun(forsyde_instance *instance, int64_t ticks,
                          void *const *arguments, int64_t *done) {
  if (!forsydeBeginRun(instance, ticks, arguments))
    return forsydeEndRun(instance, 0, done);
  Instance *leader = (Instance *)instance;
  if (leader->watch.shouldStop)
    forsydeBeginWatch(&leader->watch);
  ticks = leader->members ? forsydeRunOnGroup(leader, ticks, arguments)
                          : forsydeRunBound(leader, ticks);
  return forsydeEndRun(instance, ticks, done);
}

forsyde_status forsydeUseStream(forsyde_instance *instance, void *stream) {
  if (!forsydeBeginCall(instance) || stream == instance->options.stream)
    return forsydeEndCall(instance);
  Device *device = &((Instance *)instance)->device;
  if (instance->hasDevice) {
    bool ownedStream = device->ownsStream;
    forsydeSwitchStream(device, stream);
    stream = device->ownsStream ? NULL : device->stream;
    // The copiers' streams are of the same kind as the device's.
    if (ownedStream != device->ownsStream) {
      forsydeReleaseStaging(device);
      device->triedStaging = false;
    }
  }
  instance->options.stream = stream;
  return forsydeEndCall(instance);
}

const char *forsydeGetDevice(const forsyde_instance *instance) {
  const Instance *it = (const Instance *)instance;
  return it->hasGpu ? it->device.name : it->whyNotGpu.message;
}

const char *forsydeGetDivision(const forsyde_instance *instance) {
  return ((const Instance *)instance)->division;
}

int64_t forsydeGetLaunches(const forsyde_instance *instance) {
  return ((const Instance *)instance)->device.launches;
}
