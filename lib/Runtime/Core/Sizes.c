//===- Sizes.c - Changing the dynamic sizes -------------------------------===//
//
// A stub's tables hold for the usual sizes. An instance that is resized gets a
// copy of them, which the stub's `measure` fills in. So the rest of the runtime
// only ever sees a model of fixed sizes.
//
//===----------------------------------------------------------------------===//

#include "Core.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/// Copies an array to `*next`, and moves that on.
static void *forsydeAppend(char **next, const void *array, size_t bytes) {
  void *copy = *next;
  if (bytes != 0)
    memcpy(copy, array, bytes);
  *next += bytes;
  return copy;
}

/// Returns the tables for `sizes` in one allocation, or null.
static ForSyDeModel *forsydeMeasure(const ForSyDeModel *old,
                                    const int64_t *sizes, ForSyDeError *error) {
  const ForSyDeProgram *programs[] = {old->cpu, old->gpu};
  size_t bytes = sizeof(ForSyDeModel) + (old->numSizes * sizeof(int64_t)) +
                 (old->numBuffers * sizeof(ForSyDeBufferInfo));
  for (int i = 0; i < 2; ++i)
    if (programs[i])
      bytes += sizeof(ForSyDeProgram) +
               (programs[i]->numKernels * sizeof(ForSyDeKernel));
  char *next = (char *)malloc(bytes);
  if (!next) {
    forsydeFailForMemory(error);
    return NULL;
  }

  ForSyDeModel *model = (ForSyDeModel *)forsydeAppend(&next, old, sizeof(*old));
  model->sizes =
      (int64_t *)forsydeAppend(&next, sizes, old->numSizes * sizeof(int64_t));
  ForSyDeBufferInfo *buffers = (ForSyDeBufferInfo *)forsydeAppend(
      &next, old->buffers, old->numBuffers * sizeof(ForSyDeBufferInfo));
  model->buffers = buffers;
  ForSyDeKernel *kernels[] = {NULL, NULL};
  for (int i = 0; i < 2; ++i) {
    if (!programs[i])
      continue;
    ForSyDeProgram *program = (ForSyDeProgram *)forsydeAppend(
        &next, programs[i], sizeof(ForSyDeProgram));
    program->kernels = kernels[i] = (ForSyDeKernel *)forsydeAppend(
        &next, program->kernels, program->numKernels * sizeof(ForSyDeKernel));
    *(i == 0 ? &model->cpu : &model->gpu) = program;
  }

  const char *objection = old->measure(sizes, buffers, kernels[0], kernels[1]);
  if (!objection)
    return model;
  forsydeFail(error, FORSYDE_INVALID_ARGUMENT, "the sizes do not fit: %s",
              objection);
  free(model);
  return NULL;
}

/// Gives each buffer that outlasts a call room for its token in `model`. All
/// new memory is allocated before any old is given up, so a failure changes
/// nothing.
static bool forsydeGrow(forsyde_instance *instance, const ForSyDeModel *model) {
  ForSyDeBuffer *spares =
      (ForSyDeBuffer *)calloc(model->numBuffers + 1, sizeof(ForSyDeBuffer));
  if (!spares)
    return forsydeFailForMemory(&instance->error);
  bool hasRoom = true;
  for (int32_t i = 0; i < model->numBuffers; ++i)
    for (int side = ForSyDeHost; side <= ForSyDeDevice; ++side) {
      const ForSyDeBuffer *buffer = &instance->buffers[i];
      int64_t capacity = buffer->storage.capacity[side];
      spares[i].info = &model->buffers[i];
      if (!forsydeIsPerTick(buffer) && capacity > 0 &&
          capacity < model->buffers[i].tokenBytes)
        hasRoom =
            hasRoom && forsydeReserve(instance, &spares[i], (ForSyDeSide)side,
                                      model->buffers[i].tokenBytes);
    }

  for (int32_t i = 0; i < model->numBuffers; ++i)
    for (int side = ForSyDeHost; side <= ForSyDeDevice; ++side) {
      ForSyDeStorage *storage = &instance->buffers[i].storage;
      const ForSyDeStorage *spare = &spares[i].storage;
      if (!spare->owned[side])
        continue;
      forsydeRelease(instance, hasRoom ? &instance->buffers[i] : &spares[i],
                     (ForSyDeSide)side);
      if (hasRoom) {
        storage->owned[side] = storage->data[side] = spare->data[side];
        storage->capacity[side] = spare->capacity[side];
      }
    }
  free(spares);
  return hasRoom;
}

static bool forsydeCheckSizes(forsyde_instance *instance,
                              const int64_t *sizes) {
  const ForSyDeModel *model = instance->model;
  if (model->numSizes == 0 || !sizes)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       model->numSizes == 0
                           ? "the model has no dynamic sizes"
                           : "the pointer for the sizes is null");
  for (int32_t i = 0; i < model->numSizes; ++i)
    if (sizes[i] < 1 || sizes[i] > INT32_MAX)
      return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                         "the size '%s' must be from 1 to %d, not %" PRId64,
                         model->sizeNames[i], INT32_MAX, sizes[i]);
  return true;
}

FORSYDE_CORE forsyde_status forsydeResize(forsyde_instance *instance,
                                          const int64_t *sizes) {
  if (!forsydeBeginCall(instance) || !forsydeCheckSizes(instance, sizes) ||
      !forsydeMayRestore(instance, /*isReset=*/true))
    return forsydeEndCall(instance);
  ForSyDeModel *model =
      forsydeMeasure(instance->model, sizes, &instance->error);
  if (!model || !forsydeGrow(instance, model)) {
    free(model);
    return forsydeEndCall(instance);
  }

  for (int32_t i = 0; i < model->numBuffers; ++i) {
    ForSyDeBuffer *buffer = &instance->buffers[i];
    int64_t oldBytes = buffer->info->tokenBytes;
    buffer->info = &model->buffers[i];
    if (buffer->info->tokenBytes == oldBytes)
      continue;
    forsydeDiscard(buffer);
    buffer->awaitsValue = buffer->info->kind == ForSyDeParameter ||
                          buffer->info->kind == ForSyDeConstant;
  }
  free(instance->resized);
  instance->model = instance->resized = model;
  forsydeSetBudgets(instance);
  forsydeSelectProgram(instance, instance->onGpu);
  instance->backend->adapt(instance);
  // The device gets its copies with the first kernel that needs them.
  forsydeRestart(instance);
  instance->needsReset = false;
  return forsydeEndCall(instance);
}

FORSYDE_CORE const int64_t *forsydeGetSizes(const forsyde_instance *instance) {
  return instance->model->sizes;
}
