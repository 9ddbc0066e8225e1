//===- Buffers.h - Memory on the host and on the device -----------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_BUFFERS_H
#define FORSYDE_LIB_RUNTIME_BUFFERS_H

#include "Bands.h"

typedef enum Side { OnHost, OnDevice, NumSides } Side;

/// A buffer's copies on the two sides. This is what swapping exchanges.
typedef struct Storage {
  /// The block's first token, in `owned` or in the caller's array.
  char *data[NumSides];
  void *owned[NumSides];
  int64_t capacity[NumSides];
  /// The side written last. The other lacks the bytes from `begin` to `end`, so
  /// kernels that alternate tick by tick move only the tokens in question.
  Side fresh;
  int64_t begin, end;
} Storage;

typedef struct Buffer {
  const ForSyDeBufferInfo *info;
  /// Whether the instance's steps touch it there.
  bool used[NumSides];
  /// Of an input or output: what is left of the caller's array in this call.
  char *argument;
  Side argumentSide;
  /// In a part of a call: what it reads or writes of the caller's array. There
  /// are no rows if that is everything.
  ForSyDeBand band;
  /// Whether the host's copy of an output is the runtime's own, since kernels
  /// write more than the band.
  bool isPrivate;
  Storage storage;
  /// Of a parameter: how often it has been set.
  int64_t version;
  /// In a profile: the copies to each side.
  forsyde_activity *copies;
} Buffer;

static inline bool isArgument(const Buffer *buffer) {
  return buffer->info->kind <= ForSyDeOutput;
}

static inline bool isPerTick(const Buffer *buffer) {
  return buffer->info->kind <= ForSyDeScratch;
}

/// Makes the buffer own at least `bytes` on a side. Growing loses its contents.
bool forsydeReserve(Device *device, Buffer *buffer, Side side, int64_t bytes);
void forsydeRelease(Device *device, Buffer *buffer, Side side);

/// Whether a side lacks bytes that the other has.
static inline bool isStale(const Buffer *buffer, Side side) {
  const Storage *storage = &buffer->storage;
  return storage->fresh != side && storage->begin != storage->end;
}

/// The copy that brings the stale side up to date.
Flow forsydeGetFlow(const Buffer *buffer);

/// Enqueues that copy, if this side is stale.
bool forsydeMigrate(Device *device, Buffer *buffer, Side side);

/// Notes that a side, which was up to date, has new tokens for these ticks.
void forsydeMarkWritten(Buffer *buffer, Side side, int64_t tickBegin,
                        int64_t tickEnd);
/// Notes that the host has replaced the token of a buffer that has just one.
void forsydeMarkReplaced(Buffer *buffer);
/// Notes that neither side holds anything worth copying.
void forsydeDiscard(Buffer *buffer);

/// Replaces the token by its initial value.
void forsydeInitialize(Buffer *buffer);

void forsydeSwapStorage(Buffer *first, Buffer *second);

#endif // FORSYDE_LIB_RUNTIME_BUFFERS_H
