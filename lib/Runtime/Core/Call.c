//===- Call.c - The start and the end of a call, and its arguments --------===//

#include "Core/Core.h"

/// The failure of this thread's last call that had no instance to keep it.
static __thread ForSyDeError forsydeThreadError;

/// Returns that failure, after clearing it.
FORSYDE_CORE ForSyDeError *forsydeClearThreadError(void) {
  forsydeClearError(&forsydeThreadError);
  return &forsydeThreadError;
}

FORSYDE_CORE const char *forsydeGetError(const forsyde_instance *instance) {
  return instance ? instance->error.message : forsydeThreadError.message;
}

FORSYDE_CORE forsyde_target forsydeGetTarget(const forsyde_instance *instance) {
  return instance->onGpu ? FORSYDE_TARGET_GPU : FORSYDE_TARGET_CPU;
}

/// Starts a call of the API. It has to be ended even if this fails.
FORSYDE_CORE bool forsydeBeginCall(forsyde_instance *instance) {
  if (!instance) {
    forsydeFail(forsydeClearThreadError(), FORSYDE_INVALID_ARGUMENT,
                "the model is null");
    return false;
  }
  if (instance->isAbandoned)
    return false;
  pthread_mutex_lock(&instance->mutex);
  forsydeClearError(&instance->error);
  return !instance->hasDevice || instance->backend->enter(instance);
}

FORSYDE_CORE forsyde_status forsydeEndCall(forsyde_instance *instance) {
  if (!instance)
    return FORSYDE_INVALID_ARGUMENT;
  if (instance->isAbandoned)
    return instance->error.status;
  // Nothing may touch the caller's memory after a failed call has returned.
  if (instance->error.status == FORSYDE_DEVICE_ERROR)
    forsydeWait(instance);
  // Whatever the driver's reason, the call may have had its effect.
  if (instance->hasDevice && !instance->backend->leave(instance))
    instance->error.status = FORSYDE_DEVICE_ERROR;
  forsyde_status status = instance->error.status;
  instance->needsReset |= status == FORSYDE_DEVICE_ERROR;
  pthread_mutex_unlock(&instance->mutex);
  return status;
}

/// Fails while the instance needs a reset.
FORSYDE_CORE bool forsydeCheckUsable(forsyde_instance *instance) {
  return !instance->needsReset ||
         forsydeFail(&instance->error, FORSYDE_DEVICE_ERROR,
                     "the model needs a reset, since the GPU failed in an "
                     "earlier call");
}

/// Checks the caller's memory for a port, and finds the side that it is on.
FORSYDE_CORE bool forsydeLocate(forsyde_instance *instance,
                                const ForSyDeBufferInfo *port,
                                const void *pointer, ForSyDeSide *side) {
  if (!pointer)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       "the pointer for '%s' is null", port->name);
  if (((uintptr_t)pointer & (port->alignment - 1)) != 0)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       "the pointer for '%s' is not aligned to the %d bytes "
                       "that its type needs",
                       port->name, port->alignment);
  *side = ForSyDeHost;
  return !instance->backend->locate ||
         instance->backend->locate(instance, port, pointer, side);
}

static bool forsydeBindArgument(forsyde_instance *instance, int32_t index,
                                void *pointer, int64_t ticks) {
  const ForSyDeBufferInfo *info = &forsydeGetModel(instance)->buffers[index];
  ForSyDeBuffer *buffer = &instance->buffers[index];
  buffer->argument = NULL;
  if (info->tokenBytes == 0 ||
      (info->kind == ForSyDeOutput && instance->runsOverlap))
    return true;
  int64_t bytes = 0;
  if (__builtin_mul_overflow(ticks, info->tokenBytes, &bytes) ||
      bytes > forsydeMaxCount)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       "%" PRId64 " ticks of '%s' do not fit any memory", ticks,
                       info->name);
  buffer->argument = (char *)pointer;
  ForSyDeSide last = buffer->argumentSide;
  bool isFound = forsydeLocate(instance, info, pointer, &buffer->argumentSide);
  if (buffer->argumentSide != last)
    instance->reservedTicks = 0;
  return isFound;
}

/// Checks a call's arguments, and notes them in their buffers.
FORSYDE_CORE bool forsydeBindArguments(forsyde_instance *instance,
                                       int64_t ticks, void *const *arguments) {
  const ForSyDeBufferInfo *infos = forsydeGetModel(instance)->buffers;
  int32_t count = forsydeGetModel(instance)->numArguments;
  for (int32_t i = 0; i < count; ++i)
    if (!forsydeBindArgument(instance, i, arguments ? arguments[i] : NULL,
                             ticks))
      return false;
  // Host and device memory share one address space.
  for (int32_t i = 0; i < count; ++i)
    for (int32_t j = 0; j < count && infos[i].kind == ForSyDeOutput; ++j) {
      uintptr_t a = (uintptr_t)instance->buffers[i].argument;
      uintptr_t b = (uintptr_t)instance->buffers[j].argument;
      if (i != j && a && b && a < b + (ticks * infos[j].tokenBytes) &&
          b < a + (ticks * infos[i].tokenBytes))
        return forsydeFail(
            &instance->error, FORSYDE_INVALID_ARGUMENT,
            "the output '%s' overlaps the %s '%s'", infos[i].name,
            infos[j].kind == ForSyDeInput ? "input" : "output", infos[j].name);
    }
  return true;
}

/// Starts a call of `run`. Returns whether it has ticks to run.
FORSYDE_CORE bool forsydeBeginRun(forsyde_instance *instance, int64_t ticks,
                                  void *const *arguments) {
  for (int32_t i = 0;
       instance && instance->resized && i < instance->model->numBuffers; ++i)
    if (instance->buffers[i].awaitsValue)
      forsydeInitialize(&instance->buffers[i]);
  if (!forsydeBeginCall(instance) || !forsydeCheckUsable(instance))
    return false;
  if (ticks < 0)
    forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                "cannot run %" PRId64 " ticks", ticks);
  return ticks > 0 && forsydeBindArguments(instance, ticks, arguments);
}

/// Ends it, after `ticks` have run.
FORSYDE_CORE forsyde_status forsydeEndRun(forsyde_instance *instance,
                                          int64_t ticks, int64_t *done) {
  if (done)
    *done = ticks;
  // The statuses before this one promise that nothing has changed.
  if (ticks > 0 && instance->error.status != FORSYDE_OK &&
      instance->error.status < FORSYDE_DEVICE_ERROR)
    instance->error.status = FORSYDE_DEVICE_ERROR;
  return forsydeEndCall(instance);
}
