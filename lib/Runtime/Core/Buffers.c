//===- Buffers.c - Memory on the host and on the device -------------------===//

#include "Core/Core.h"

FORSYDE_CORE void forsydeRelease(forsyde_instance *instance,
                                 ForSyDeBuffer *buffer, ForSyDeSide side) {
  ForSyDeStorage *storage = &buffer->storage;
  if (!storage->owned[side])
    return;
  instance->reservedTicks = 0;
  // An earlier call may only have enqueued its work on this memory.
  forsydeWait(instance);
  if (side == ForSyDeDevice)
    instance->backend->release(instance, storage->owned[side]);
  else
    free(storage->owned[side]);
  storage->owned[side] = storage->data[side] = NULL;
  storage->capacity[side] = 0;
}

FORSYDE_CORE void forsydeReleaseAll(forsyde_instance *instance,
                                    ForSyDeSide side) {
  for (int32_t i = 0; instance->buffers && i < instance->model->numBuffers; ++i)
    forsydeRelease(instance, &instance->buffers[i], side);
}

/// Makes the buffer own at least `bytes` on a side. Growing loses its contents.
FORSYDE_CORE bool forsydeReserve(forsyde_instance *instance,
                                 ForSyDeBuffer *buffer, ForSyDeSide side,
                                 int64_t bytes) {
  // Kernels may assume this alignment, which the driver gives too.
  int64_t alignment = forsydeMax(256, buffer->info->alignment);
  ForSyDeStorage *storage = &buffer->storage;
  if (bytes > storage->capacity[side]) {
    forsydeRelease(instance, buffer, side);
    if (side == ForSyDeDevice) {
      if (!instance->backend->allocate(instance, &storage->owned[side], bytes))
        return false;
    } else if (posix_memalign(&storage->owned[side], alignment, bytes)) {
      return forsydeFail(
          &instance->error, FORSYDE_OUT_OF_MEMORY,
          "out of host memory: no room for %" PRId64 " more bytes", bytes);
    }
    storage->capacity[side] = bytes;
  }
  storage->data[side] = (char *)storage->owned[side];
  return instance->error.status == FORSYDE_OK;
}

/// The state follows by itself, when a kernel needs it.
FORSYDE_CORE void forsydeSelectProgram(forsyde_instance *instance, bool onGpu) {
  const ForSyDeModel *model = instance->model;
  const ForSyDeProgram *program = instance->program =
      onGpu && model->gpu ? model->gpu : model->cpu;
  instance->onGpu = onGpu;
  instance->reservedTicks = 0;
  for (int32_t i = 0; i < model->numBuffers; ++i) {
    instance->buffers[i].used[ForSyDeHost] = program->uses[i].onHost;
    instance->buffers[i].used[ForSyDeDevice] = program->uses[i].onDevice;
  }
}

/// Enqueues the copy that brings a side up to date, if it needs one.
FORSYDE_CORE bool forsydeMigrate(forsyde_instance *instance,
                                 ForSyDeBuffer *buffer, ForSyDeSide side) {
  if (!forsydeIsOutdated(buffer, side))
    return true;
  if (!instance->backend->migrate(instance, buffer))
    return false;
  forsydeDiscard(buffer);
  return true;
}

/// Gives the device its copy of every buffer that outlasts a call, so that
/// `run` has nothing to wait for.
FORSYDE_CORE bool forsydePublish(forsyde_instance *instance) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    ForSyDeBuffer *buffer = &instance->buffers[i];
    if (!forsydeIsPerTick(buffer) && buffer->used[ForSyDeDevice] &&
        !forsydeMigrate(instance, buffer, ForSyDeDevice))
      return false;
  }
  return forsydeWait(instance);
}

/// Notes that a side, which was up to date, has new tokens for these ticks.
FORSYDE_CORE void forsydeMarkWritten(ForSyDeBuffer *buffer, ForSyDeSide side,
                                     int64_t tickBegin, int64_t tickEnd) {
  ForSyDeStorage *storage = &buffer->storage;
  int64_t bytes = buffer->info->tokenBytes;
  int64_t begin = forsydeIsPerTick(buffer) ? tickBegin * bytes : 0;
  int64_t end = forsydeIsPerTick(buffer) ? tickEnd * bytes : bytes;
  bool wasEmpty = storage->begin == storage->end;
  storage->begin = wasEmpty ? begin : forsydeMin(storage->begin, begin);
  storage->end = wasEmpty ? end : forsydeMax(storage->end, end);
  storage->newest = side;
}

/// Notes that the host has replaced the token of a buffer that has just one.
FORSYDE_CORE void forsydeMarkReplaced(ForSyDeBuffer *buffer) {
  forsydeMarkWritten(buffer, ForSyDeHost, 0, 1);
}

/// Allocates on the device what does not depend on the number of ticks.
FORSYDE_CORE bool forsydeReserveLasting(forsyde_instance *instance) {
  const ForSyDeModel *model = instance->model;
  for (int32_t i = 0; model->gpu && i < model->numBuffers; ++i) {
    ForSyDeBuffer *buffer = &instance->buffers[i];
    if (forsydeIsPerTick(buffer) || !model->gpu->uses[i].onDevice)
      continue;
    // Calls without a device have not noted that they wrote it.
    if (buffer->info->kind == ForSyDeState)
      forsydeMarkReplaced(buffer);
    if (!forsydeReserve(instance, buffer, ForSyDeDevice,
                        buffer->info->tokenBytes))
      return false;
  }
  return true;
}

/// Replaces the token by its initial value.
FORSYDE_CORE void forsydeInitialize(ForSyDeBuffer *buffer) {
  const ForSyDeBufferInfo *info = buffer->info;
  char *token = buffer->storage.data[ForSyDeHost];
  buffer->awaitsValue = false;
  if (info->tokenBytes == 0)
    return;
  if (info->initialBytes == 0) {
    memset(token, 0, info->tokenBytes);
  } else {
    memcpy(token, info->initial, info->initialBytes);
    for (int64_t done = info->initialBytes; done < info->tokenBytes; done *= 2)
      memcpy(token + done, token, forsydeMin(done, info->tokenBytes - done));
  }
  forsydeMarkReplaced(buffer);
}
