//===- State.c - Parameters and state -------------------------------------===//

#include "Core/Core.h"

static bool forsydeSetParameter(forsyde_instance *instance, int32_t parameter,
                                const void *value) {
  ForSyDeBuffer *buffer = NULL;
  for (int32_t i = 0, seen = 0; i < instance->model->numBuffers; ++i)
    if (instance->model->buffers[i].kind == ForSyDeParameter &&
        seen++ == parameter)
      buffer = &instance->buffers[i];
  if (!buffer)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       "the model has no parameter number %d", parameter);
  int64_t bytes = buffer->info->tokenBytes;
  if (bytes == 0)
    return true;

  ForSyDeSide side = ForSyDeHost;
  if (!forsydeLocate(instance, buffer->info, value, &side))
    return false;
  char *token = buffer->storage.data[ForSyDeHost];
  if ((side == ForSyDeDevice &&
       !instance->backend->download(instance, token, value, bytes)) ||
      !forsydeWait(instance))
    return false;
  if (side == ForSyDeHost)
    memcpy(token, value, bytes);
  forsydeMarkReplaced(buffer);
  ++buffer->version;
  buffer->awaitsValue = false;
  return forsydePublish(instance);
}

FORSYDE_CORE forsyde_status forsydeSet(forsyde_instance *instance,
                                       int32_t parameter, const void *value) {
  if (forsydeBeginCall(instance))
    forsydeSetParameter(instance, parameter, value);
  return forsydeEndCall(instance);
}

/// Asks the back end, and waits for the device.
FORSYDE_CORE bool forsydeMayRestore(forsyde_instance *instance, bool isReset) {
  const ForSyDeBackend *backend = instance->backend;
  return (!backend->mayRestore || backend->mayRestore(instance, isReset)) &&
         forsydeWait(instance);
}

/// Takes the host's copy of the state back to before the first tick.
FORSYDE_CORE void forsydeRestart(forsyde_instance *instance) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    ForSyDeBuffer *buffer = &instance->buffers[i];
    ForSyDeBufferKind kind = buffer->info->kind;
    if (kind == ForSyDeState)
      forsydeInitialize(buffer);
    else if (instance->needsReset &&
             (kind == ForSyDeParameter || kind == ForSyDeConstant))
      forsydeMarkReplaced(buffer);
  }
  forsydeResetStatics(instance);
}

FORSYDE_CORE forsyde_status forsydeReset(forsyde_instance *instance) {
  if (!forsydeBeginCall(instance) ||
      !forsydeMayRestore(instance, /*isReset=*/true))
    return forsydeEndCall(instance);
  forsydeRestart(instance);
  instance->needsReset = !forsydePublish(instance);
  return forsydeEndCall(instance);
}

/// An image has the state buffers, and then the static variables.
static int64_t forsydeGetStaticsOffset(const ForSyDeModel *model) {
  int64_t bytes = 0;
  for (int32_t i = 0; i < model->numBuffers; ++i)
    if (model->buffers[i].kind == ForSyDeState)
      bytes += model->buffers[i].tokenBytes;
  return bytes;
}

FORSYDE_CORE int64_t forsydeGetStateBytes(const forsyde_instance *instance) {
  // The variables are followed by the identity of a library.
  int64_t bytes = instance->statics.bytes;
  return forsydeGetStaticsOffset(instance->model) + (bytes ? bytes + 8 : 0);
}

/// Returns whether there is anything to save or load.
static bool forsydeCheckImage(forsyde_instance *instance, const void *image,
                              int64_t bytes) {
  int64_t expected = forsydeGetStateBytes(instance);
  if (bytes != expected)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       "the model's state has %" PRId64 " bytes, not %" PRId64,
                       expected, bytes);
  if (!image && bytes > 0)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       "the pointer for the state is null");
  return forsydeCheckUsable(instance) &&
         forsydeCheckStaticsArePlain(instance) &&
         forsydeMayRestore(instance, /*isReset=*/false) && image;
}

/// Brings the host's copy of the state up to date, and waits for the device.
FORSYDE_CORE bool forsydeFetchState(forsyde_instance *instance) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i)
    if (instance->model->buffers[i].kind == ForSyDeState &&
        !forsydeMigrate(instance, &instance->buffers[i], ForSyDeHost))
      return false;
  return forsydeWait(instance);
}

FORSYDE_CORE forsyde_status forsydeSave(forsyde_instance *instance, void *state,
                                        int64_t bytes) {
  char *image = (char *)state;
  if (!forsydeBeginCall(instance) ||
      !forsydeCheckImage(instance, image, bytes) ||
      !forsydeFetchState(instance))
    return forsydeEndCall(instance);
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    const ForSyDeBuffer *buffer = &instance->buffers[i];
    if (buffer->info->kind != ForSyDeState || buffer->info->tokenBytes == 0)
      continue;
    memcpy(image, buffer->storage.data[ForSyDeHost], buffer->info->tokenBytes);
    image += buffer->info->tokenBytes;
  }
  forsydeSaveStatics(instance, image);
  return forsydeEndCall(instance);
}

FORSYDE_CORE forsyde_status forsydeLoad(forsyde_instance *instance,
                                        const void *state, int64_t bytes) {
  const char *image = (const char *)state;
  // The variables come first, since they may be refused.
  if (!forsydeBeginCall(instance) ||
      !forsydeCheckImage(instance, image, bytes) ||
      !forsydeLoadStatics(instance,
                          image + forsydeGetStaticsOffset(instance->model)))
    return forsydeEndCall(instance);
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    ForSyDeBuffer *buffer = &instance->buffers[i];
    if (buffer->info->kind != ForSyDeState || buffer->info->tokenBytes == 0)
      continue;
    memcpy(buffer->storage.data[ForSyDeHost], image, buffer->info->tokenBytes);
    forsydeMarkReplaced(buffer);
    image += buffer->info->tokenBytes;
  }
  forsydePublish(instance);
  return forsydeEndCall(instance);
}
