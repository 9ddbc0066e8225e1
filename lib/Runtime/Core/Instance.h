//===- Instance.h - One running copy of a model -------------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_CORE_INSTANCE_H
#define FORSYDE_LIB_RUNTIME_CORE_INSTANCE_H

#include "forsyde/Runtime/Program.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct ForSyDeError {
  forsyde_status status;
  char message[512];
} ForSyDeError;

typedef enum ForSyDeSide { ForSyDeHost, ForSyDeDevice } ForSyDeSide;

/// A buffer's copies on the two sides. This is what swapping exchanges.
typedef struct ForSyDeStorage {
  /// The block's first token, in `owned` or in the caller's array.
  char *data[2];
  void *owned[2];
  int64_t capacity[2];
  /// The side written last. The other lacks the bytes from `begin` to `end`, so
  /// kernels that alternate tick by tick move only the tokens in question.
  ForSyDeSide newest;
  int64_t begin, end;
} ForSyDeStorage;

typedef struct ForSyDeBuffer {
  const ForSyDeBufferInfo *info;
  /// Whether the present program touches it on each side.
  bool used[2];
  /// Of an input or output: what is left of the caller's array in this call.
  char *argument;
  ForSyDeSide argumentSide;
  /// Whether kernels work on a copy of that array, which the back end fills or
  /// delivers.
  bool isPrivate;
  ForSyDeStorage storage;
  /// Of a parameter: how often it has been set.
  int64_t version;
  /// Whether it has been resized, and gets its initial value at the next run
  /// unless it is set first.
  bool awaitsValue;
} ForSyDeBuffer;

/// An instance's own values of the model's static variables.
typedef struct ForSyDeStatics {
  int64_t bytes;
  /// Null if there are no variables.
  char *copy;
  /// Among the variables, if the model can end. Only use it under the lock.
  ForSyDeProgress *progress;
} ForSyDeStatics;

/// Lives as long as the model has instances, which the library's lock counts.
typedef struct ForSyDeShared {
  int64_t instances;
  pthread_mutex_t mutex;
  /// Whose values the variables have, if anyone's.
  ForSyDeStatics *owner;
  char *initial;
} ForSyDeShared;

/// What differs between a library and a source file. Like all of the runtime, a
/// function that fails records why, and returns false.
typedef struct ForSyDeBackend {
  /// The size of the back end's struct, which starts with a forsyde_instance.
  size_t instanceBytes;
  /// Gives a new instance its program. Even if that fails, it is stopped.
  bool (*start)(forsyde_instance *instance);
  void (*stop)(forsyde_instance *instance);
  /// Runs the program on the present block.
  void (*runBlock)(forsyde_instance *instance);
  /// Follows a change of the dynamic sizes.
  void (*adapt)(forsyde_instance *instance);
  /// Unless it is null, it may refuse a reset, or to save or load the state.
  bool (*mayRestore)(forsyde_instance *instance, bool isReset);

  /// The rest is null if there can be no device. This finds the side of the
  /// caller's memory for a port.
  bool (*locate)(forsyde_instance *instance, const ForSyDeBufferInfo *port,
                 const void *pointer, ForSyDeSide *side);
  /// The first two bracket each call, and restore the caller's context.
  bool (*enter)(forsyde_instance *instance);
  bool (*leave)(forsyde_instance *instance);
  bool (*wait)(forsyde_instance *instance);
  bool (*allocate)(forsyde_instance *instance, void **memory, int64_t bytes);
  void (*release)(forsyde_instance *instance, void *memory);
  /// These only enqueue. The first copies what a buffer's older side lacks.
  bool (*migrate)(forsyde_instance *instance, const ForSyDeBuffer *buffer);
  bool (*download)(forsyde_instance *instance, void *to, const void *from,
                   int64_t bytes);
} ForSyDeBackend;

struct forsyde_instance {
  const ForSyDeModel *model;
  /// The same, if the tables are its own for other than the usual sizes.
  ForSyDeModel *resized;
  const ForSyDeBackend *backend;
  /// The present target, and the program for it.
  bool onGpu;
  const ForSyDeProgram *program;
  forsyde_options options;
  /// Held for the length of each call.
  pthread_mutex_t mutex;
  ForSyDeError error;
  /// Whether a call that failed halfway has left the state unknown.
  bool needsReset;
  /// Its place in the list of all instances.
  forsyde_instance *next, **link;
  /// Whether a fork has left it unusable, for the reason in `error`.
  bool isAbandoned;
  /// Whether the back end holds a CUDA context. Until then there is nothing to
  /// copy, and calls do not note which side they have written.
  bool hasDevice;

  ForSyDeBuffer *buffers;
  /// Room for the buffers of any kernel, a stretch, the dynamic sizes and one
  /// more pointer.
  void **pointers;
  ForSyDeStatics statics;
  /// For each program, the most bytes that a block of several ticks may need.
  int64_t budgets[2];
  /// The ticks that the buffers have room for. Whoever changes what they need
  /// clears it.
  int64_t reservedTicks;
  /// The most ticks that a block may have, and those of the present one.
  int64_t maxTicks, ticks;
  /// Whether it has run a `serial` kernel, which cannot be undone or repeated.
  bool hasSideEffects;
  /// Whether the call is going to wait for the device before it returns.
  bool mustFinish;
  /// Whether the call runs an overlap, which only renews the state.
  bool runsOverlap;
};

/// A kernel's arguments after its buffers. A `parallel` kernel runs from the
/// first tick's `laneBegin` to the last tick's `laneEnd`; any other takes the
/// rectangle.
typedef struct ForSyDeRange {
  int64_t ticks, tickBegin, tickEnd, laneBegin, laneEnd;
} ForSyDeRange;

/// The most items or bytes in a call, so that sums of a few do not overflow.
static const int64_t forsydeMaxCount = INT64_MAX / 4;

static inline int64_t forsydeMin(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t forsydeMax(int64_t a, int64_t b) { return a > b ? a : b; }

/// The largest power of two that is at most `value`, which is positive.
static inline int64_t forsydeFloorPowerOfTwo(int64_t value) {
  return INT64_C(1) << (63 - __builtin_clzll((unsigned long long)value));
}

static inline bool forsydeIsPerTick(const ForSyDeBuffer *buffer) {
  return buffer->info->kind <= ForSyDeScratch;
}

/// Whether a side lacks bytes that the other has.
static inline bool forsydeIsOutdated(const ForSyDeBuffer *buffer,
                                     ForSyDeSide side) {
  const ForSyDeStorage *storage = &buffer->storage;
  return storage->newest != side && storage->begin != storage->end;
}

/// Notes that neither side holds anything worth copying.
static inline void forsydeDiscard(ForSyDeBuffer *buffer) {
  buffer->storage.begin = buffer->storage.end = 0;
}

static inline bool forsydeWait(forsyde_instance *instance) {
  return !instance->hasDevice || instance->backend->wait(instance);
}

#endif // FORSYDE_LIB_RUNTIME_CORE_INSTANCE_H
