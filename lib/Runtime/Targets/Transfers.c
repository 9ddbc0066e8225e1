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

ForSyDeBand forsydeGetBand(const forsyde_instance *core, ForSyDePart part,
                           int32_t index) {
  const ForSyDeBufferInfo *buffer = &core->model->buffers[index];
  ForSyDeRows rows = core->program->uses[index].rows;
  bool isInput = buffer->kind == ForSyDeInput;
  if (!part.isByLanes || rows.pieces == 0) {
    // What every part computes belongs to the first.
    bool hasAll = !part.isByLanes || isInput || part.index == 0;
    return (ForSyDeBand){buffer->tokenBytes, 0,
                         hasAll ? buffer->tokenBytes : 0};
  }
  Stretch pieces = getStretch(part, rows.pieces, isInput ? rows.halo : 0);
  return (ForSyDeBand){rows.pieces * rows.pieceBytes,
                       pieces.begin * rows.pieceBytes,
                       pieces.end * rows.pieceBytes};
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
  if (!flow.isUpload ||
      !(buffer->info->kind == ForSyDeCounter || buffer->info->isClock))
    return forsydeMove(device, flow);
  for (int64_t at = 0; at < flow.tokenBytes; at += sizeof(int32_t)) {
    int32_t word = 0;
    memcpy(&word, flow.host + at, sizeof(word));
    if (!forsydeStoreOnDevice(device, flow.device + at, word))
      return false;
  }
  return true;
}

bool forsydeTransfer(forsyde_instance *core, const ForSyDeBuffer *buffer) {
  Instance *instance = (Instance *)core;
  Device *device = &instance->device;
  int32_t index = (int32_t)(buffer - core->buffers);
  // Of the caller's arrays, a part moves only its own lanes.
  ForSyDeBand band = {0};
  if (instance->part.isByLanes && buffer->argument && !buffer->isPrivate)
    band = forsydeGetBand(core, instance->part, index);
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
