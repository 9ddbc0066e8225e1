//===- Buffers.c - Memory on the host and on the device -------------------===//

#include "Buffers.h"

#include "Profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/// What kernels may assume of the runtime's memory; the driver gives as much.
enum { Alignment = 256 };

bool forsydeReserve(Device *device, Buffer *buffer, Side side, int64_t bytes) {
  Storage *storage = &buffer->storage;
  if (bytes > storage->capacity[side]) {
    forsydeRelease(device, buffer, side);
    if (side == OnDevice) {
      // A kernel may load the whole aligned vector around the bytes it needs.
      int64_t padded = alignUp(bytes, forsydeGpu.vectorBytes);
      if (!forsydeAllocateOnDevice(device, &storage->owned[side], padded))
        return false;
    } else if (posix_memalign(&storage->owned[side],
                              max(Alignment, buffer->info->alignment), bytes)) {
      return forsydeFail(
          device->error, FORSYDE_OUT_OF_MEMORY,
          "out of host memory: no room for %" PRId64 " more bytes", bytes);
    }
    storage->capacity[side] = bytes;
  }
  storage->data[side] = storage->owned[side];
  return device->error->status == FORSYDE_OK;
}

void forsydeRelease(Device *device, Buffer *buffer, Side side) {
  Storage *storage = &buffer->storage;
  if (!storage->owned[side])
    return;
  // An earlier call may only have enqueued its work on this memory.
  forsydeWaitForDevice(device);
  if (side == OnDevice)
    CUDA_CALL(device, cuMemFree, storage->owned[side]);
  else
    free(storage->owned[side]);
  storage->owned[side] = storage->data[side] = NULL;
  storage->capacity[side] = 0;
}

Flow forsydeGetFlow(const Buffer *buffer) {
  const Storage *storage = &buffer->storage;
  return (Flow){.isUpload = storage->fresh == OnHost,
                .host = storage->data[OnHost],
                .device = storage->data[OnDevice],
                .begin = storage->begin,
                .end = storage->end,
                .tokenBytes = buffer->info->tokenBytes};
}

static bool movesBand(const Buffer *buffer) {
  return buffer->band.rowBytes != 0 && !buffer->isPrivate;
}

static bool copyAcross(Device *device, const Buffer *buffer) {
  Flow flow = forsydeGetFlow(buffer);
  if (movesBand(buffer))
    return forsydeMoveBand(device, flow, buffer->band);
  // By value: a copy could wait for the stream, or see a later round.
  if (buffer->info->kind == ForSyDeCounter && flow.isUpload)
    return forsydeStoreOnDevice(device, flow.device,
                                *(const int32_t *)flow.host);
  return forsydeMove(device, flow);
}

static bool timeCopy(Device *device, const Buffer *buffer, Side side) {
  if (!forsydeWaitForDevice(device))
    return false;
  double start = forsydeNow();
  if (!copyAcross(device, buffer) || !forsydeWaitForDevice(device))
    return false;
  int64_t bytes = buffer->storage.end - buffer->storage.begin;
  ForSyDeBand band = buffer->band;
  if (movesBand(buffer))
    bytes = bytes / band.rowBytes * (band.end - band.begin);
  addActivity(&buffer->copies[side], 1, bytes, forsydeNow() - start);
  return true;
}

bool forsydeMigrate(Device *device, Buffer *buffer, Side side) {
  if (!isStale(buffer, side))
    return true;
  if (!(buffer->copies ? timeCopy(device, buffer, side)
                       : copyAcross(device, buffer)))
    return false;
  forsydeDiscard(buffer);
  return true;
}

void forsydeMarkWritten(Buffer *buffer, Side side, int64_t tickBegin,
                        int64_t tickEnd) {
  Storage *storage = &buffer->storage;
  int64_t bytes = buffer->info->tokenBytes;
  int64_t begin = isPerTick(buffer) ? tickBegin * bytes : 0;
  int64_t end = isPerTick(buffer) ? tickEnd * bytes : bytes;
  bool wasEmpty = storage->begin == storage->end;
  storage->begin = wasEmpty ? begin : min(storage->begin, begin);
  storage->end = wasEmpty ? end : max(storage->end, end);
  storage->fresh = side;
}

void forsydeMarkReplaced(Buffer *buffer) {
  forsydeMarkWritten(buffer, OnHost, 0, 1);
}

void forsydeDiscard(Buffer *buffer) {
  buffer->storage.begin = buffer->storage.end = 0;
}

void forsydeInitialize(Buffer *buffer) {
  const ForSyDeBufferInfo *info = buffer->info;
  char *token = buffer->storage.data[OnHost];
  if (info->tokenBytes == 0)
    return;
  if (info->initialBytes == 0) {
    memset(token, 0, info->tokenBytes);
  } else {
    memcpy(token, info->initial, info->initialBytes);
    for (int64_t done = info->initialBytes; done < info->tokenBytes; done *= 2)
      memcpy(token + done, token, min(done, info->tokenBytes - done));
  }
  forsydeMarkReplaced(buffer);
}

void forsydeSwapStorage(Buffer *first, Buffer *second) {
  Storage storage = first->storage;
  first->storage = second->storage;
  second->storage = storage;
}
