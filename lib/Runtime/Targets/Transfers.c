//===- Transfers.c - An instance's memory on its device -------------------===//

#include "Targets/Instance.h"
#include "Targets/Profile.h"

void forsydeGiveUpDevice(Instance *instance) {
  forsydeUnloadKernels(&instance->device);
  forsydeReleaseStaging(&instance->device);
  forsydeCloseDevice(&instance->device);
  instance->core.hasDevice = false;
}

bool forsydeAcquireDevice(Instance *instance) {
  forsyde_instance *core = &instance->core;
  if (core->hasDevice ||
      forsydeOpenDevice(&instance->device, core->options.device,
                        core->options.stream))
    return core->hasDevice = true;
  forsydeGiveUpDevice(instance);
  return false;
}

bool forsydeFindSide(forsyde_instance *core, const ForSyDeBufferInfo *port,
                     const void *pointer, ForSyDeSide *side) {
  Instance *instance = (Instance *)core;
  int ordinal = 0;
  if (!forsydeIsDeviceMemory(&instance->device.cuda, pointer, &ordinal))
    return true;
  *side = ForSyDeDevice;
  if (ordinal >= 0 && ordinal != core->options.device)
    return forsydeFail(&core->error, FORSYDE_INVALID_ARGUMENT,
                       "the memory for '%s' is on CUDA device %d, but the "
                       "model's options name device %d",
                       port->name, ordinal, core->options.device);
  return forsydeAcquireDevice(instance);
}

Flow forsydeGetFlow(const ForSyDeBuffer *buffer) {
  const ForSyDeStorage *storage = &buffer->storage;
  return (Flow){.isUpload = storage->newest == ForSyDeHost,
                .host = storage->data[ForSyDeHost],
                .device = storage->data[ForSyDeDevice],
                .begin = storage->begin,
                .end = storage->end,
                .tokenBytes = buffer->info->tokenBytes};
}

static bool copyAcross(Device *device, const ForSyDeBuffer *buffer,
                       ForSyDeBand band) {
  Flow flow = forsydeGetFlow(buffer);
  if (band.rowBytes != 0)
    return forsydeMoveBand(device, flow, band);
  // By value: a copy could wait for the stream, or see a later round.
  if (buffer->info->kind == ForSyDeCounter && flow.isUpload)
    return forsydeStoreOnDevice(device, flow.device,
                                *(const int32_t *)flow.host);
  return forsydeMove(device, flow);
}

bool forsydeTransfer(forsyde_instance *core, const ForSyDeBuffer *buffer) {
  Instance *instance = (Instance *)core;
  Device *device = &instance->device;
  int64_t index = buffer - core->buffers;
  ForSyDeBand band =
      buffer->isPrivate ? (ForSyDeBand){0} : instance->bands[index];
  if (!instance->profile)
    return copyAcross(device, buffer, band);

  if (!forsydeWaitForDevice(device))
    return false;
  double start = forsydeNow();
  if (!copyAcross(device, buffer, band) || !forsydeWaitForDevice(device))
    return false;
  int64_t bytes = buffer->storage.end - buffer->storage.begin;
  if (band.rowBytes != 0)
    bytes = bytes / band.rowBytes * (band.end - band.begin);
  forsyde_activity *copies =
      &instance->profile[(countKernels(core->model) + index) * NumSides];
  addActivity(&copies[buffer->storage.newest == ForSyDeHost], 1, bytes,
              forsydeNow() - start);
  return true;
}
