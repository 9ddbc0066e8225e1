//===- Instance.c - An instance's life, parameters and state --------------===//

#include "Instance.h"

#include "Group.h"
#include "HostLaunch.h"
#include "Process.h"
#include "Profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/// The failure of this thread's last call that had no instance to keep it.
static _Thread_local Error threadError;

static forsyde_status refuseNull(const char *what) {
  forsydeClearError(&threadError);
  forsydeFail(&threadError, FORSYDE_INVALID_ARGUMENT, "%s is null", what);
  return FORSYDE_INVALID_ARGUMENT;
}

bool forsydeBeginCall(forsyde_instance *instance) {
  if (!instance) {
    refuseNull("the model");
    return false;
  }
  if (instance->isAbandoned)
    return false;
  pthread_mutex_lock(&instance->mutex);
  forsydeClearError(&instance->error);
  Device *device = &instance->device;
  return forsydeEnterDevice(device) &&
         (!device->context || device->ownsStream ||
          forsydeCheckNotCapturing(device, device->stream));
}

forsyde_status forsydeEndCall(forsyde_instance *instance) {
  if (!instance)
    return FORSYDE_INVALID_ARGUMENT;
  if (instance->isAbandoned)
    return instance->error.status;
  // Nothing may touch the caller's memory after a failed call has returned.
  if (instance->error.status == FORSYDE_DEVICE_ERROR)
    forsydeWaitForDevice(&instance->device);
  // Whatever the driver's reason, the call may have had its effect.
  if (!forsydeLeaveDevice(&instance->device))
    instance->error.status = FORSYDE_DEVICE_ERROR;
  forsyde_status status = instance->error.status;
  instance->needsReset |= status == FORSYDE_DEVICE_ERROR;
  pthread_mutex_unlock(&instance->mutex);
  return status;
}

void forsydeSetWatch(forsyde_instance *instance, bool (*shouldStop)(void)) {
  instance->watch.shouldStop = shouldStop;
  instance->device.watch = shouldStop ? &instance->watch : NULL;
}

bool forsydeCheckUsable(forsyde_instance *instance) {
  return !instance->needsReset ||
         forsydeFail(&instance->error, FORSYDE_DEVICE_ERROR,
                     "the model needs a reset, since the GPU failed in an "
                     "earlier call");
}

bool forsydeLocate(forsyde_instance *instance, const ForSyDeBufferInfo *port,
                   const void *pointer, Side *side) {
  Device *device = &instance->device;
  if (!pointer)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       "the pointer for '%s' is null", port->name);
  if ((uintptr_t)pointer % port->alignment != 0)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       "the pointer for '%s' is not aligned to the %d bytes "
                       "that its type needs",
                       port->name, port->alignment);
  int ordinal = 0;
  *side = forsydeIsDeviceMemory(&device->cuda, pointer, &ordinal) ? OnDevice
                                                                  : OnHost;
  if (*side == OnHost)
    return true;
  if (ordinal >= 0 && ordinal != instance->options.device)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       "the memory for '%s' is on CUDA device %d, but the "
                       "model's options name device %d",
                       port->name, ordinal, instance->options.device);
  if (device->context || forsydeOpenDevice(device, instance->options.device,
                                           instance->options.stream))
    return true;
  forsydeCloseDevice(device);
  return false;
}

/// Gives the device its copy of every buffer that outlasts a call, so that
/// `run` has nothing to wait for.
static bool publish(forsyde_instance *instance) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    Buffer *buffer = &instance->buffers[i];
    if (!isPerTick(buffer) && buffer->used[OnDevice] &&
        !forsydeMigrate(&instance->device, buffer, OnDevice))
      return false;
  }
  return forsydeWaitForDevice(&instance->device);
}

//===----------------------------------------------------------------------===//
// Creating and destroying
//===----------------------------------------------------------------------===//

static bool readOptions(forsyde_instance *instance,
                        const forsyde_options *given) {
  if (!given)
    return true;
  Error *error = &instance->error;
  // The first version ends here; fields that a caller lacks stay zero.
  if (given->size <
      offsetof(forsyde_options, launch_limit_us) + sizeof(int64_t))
    return forsydeFail(error, FORSYDE_INVALID_ARGUMENT,
                       "the options' size is not set; start from "
                       "FORSYDE_OPTIONS_INIT");
  forsyde_options *options = &instance->options;
  memcpy(options, given, min(given->size, sizeof(*options)));
  for (size_t i = sizeof(*options); i < given->size; ++i)
    if (((const char *)given)[i] != 0)
      return forsydeFail(error, FORSYDE_INVALID_ARGUMENT,
                         "the options set a field that is newer than the "
                         "model's library");
  if ((unsigned)options->target > FORSYDE_TARGET_GPU)
    return forsydeFail(error, FORSYDE_INVALID_ARGUMENT, "unknown target %d",
                       (int)options->target);
  if (options->device < 0 || options->threads < 0 ||
      options->launch_limit_us < 0 || options->expected_ticks < 0)
    return forsydeFail(error, FORSYDE_INVALID_ARGUMENT,
                       "the options device, threads, launch_limit_us and "
                       "expected_ticks cannot be negative");
  return forsydeReadDevices(options, error);
}

static bool createTables(forsyde_instance *instance) {
  const ForSyDeModel *model = instance->model;
  size_t room = model->numBuffers + 1;
  instance->buffers = calloc(room, sizeof(Buffer));
  instance->pointers = (void **)calloc(room, sizeof(void *));
  instance->flows = calloc(room, sizeof(Flow));
  instance->paces = calloc(countKernels(model) + 1, sizeof(Pace));
  if (instance->options.profile)
    instance->profile = forsydeCreateProfile(model);
  return (instance->buffers && instance->pointers && instance->flows &&
          instance->paces &&
          (instance->profile || !instance->options.profile)) ||
         forsydeFail(&instance->error, FORSYDE_OUT_OF_MEMORY,
                     "out of host memory");
}

static bool createLocals(forsyde_instance *instance) {
  int64_t bytes = 0;
  for (int32_t i = 0; i < countKernels(instance->model); ++i)
    bytes = max(bytes, getLocalBytes(getKernel(instance->model, i)));
  if (bytes == 0)
    return true;
  instance->locals = malloc(bytes);
  return instance->locals ||
         forsydeFail(&instance->error, FORSYDE_OUT_OF_MEMORY,
                     "out of host memory: no room for the %" PRId64
                     " bytes that a kernel works in",
                     bytes);
}

/// Allocates what the host needs whatever the number of ticks.
static bool createBuffers(forsyde_instance *instance) {
  const ForSyDeModel *model = instance->model;
  for (int32_t i = 0; i < model->numBuffers; ++i) {
    Buffer *buffer = &instance->buffers[i];
    const ForSyDeBufferInfo *info = buffer->info = &model->buffers[i];
    if (instance->profile)
      buffer->copies = &instance->profile[(countKernels(model) + i) * NumSides];
    if (isPerTick(buffer))
      continue;
    if (!forsydeReserve(&instance->device, buffer, OnHost, info->tokenBytes))
      return false;
    if (info->kind != ForSyDeNext)
      forsydeInitialize(buffer);
  }
  return true;
}

forsyde_status forsydeCreate(const ForSyDeModel *model,
                             forsyde_instance **result,
                             const forsyde_options *options) {
  if (!result)
    return refuseNull("the place for the model");
  forsydeClearError(&threadError);
  forsyde_instance *instance = *result = calloc(1, sizeof(forsyde_instance));
  if (!instance) {
    forsydeFail(&threadError, FORSYDE_OUT_OF_MEMORY, "out of host memory");
    return FORSYDE_OUT_OF_MEMORY;
  }
  instance->model = model;
  instance->device.error = &instance->error;
  pthread_mutex_init(&instance->mutex, NULL);
  forsydeRegister(instance);
  if (readOptions(instance, options) && createTables(instance) &&
      createLocals(instance) && createBuffers(instance) &&
      forsydeChooseFirstTarget(instance) && publish(instance) &&
      forsydeCreateGroup(instance) &&
      forsydeCreateStatics(&instance->statics, model, &instance->error) &&
      forsydeLeaveDevice(&instance->device))
    return FORSYDE_OK;
  threadError = instance->error;
  forsydeDestroy(instance);
  *result = NULL;
  return threadError.status;
}

void forsydeDestroy(forsyde_instance *instance) {
  // What an abandoned instance holds may be half changed, or the parent's.
  if (!instance || instance->isAbandoned)
    return;
  forsydeDestroyGroup(instance->group);
  Device *device = &instance->device;
  // Not a wait for the stream, which its owner may have destroyed by now.
  if (forsydeEnterDevice(device) && device->entered && device->busy)
    forsydeCheckResult(device, device->cuda.cuCtxSynchronize(),
                       "cuCtxSynchronize");
  device->busy = false;
  for (int32_t i = 0; instance->buffers && i < instance->model->numBuffers;
       ++i) {
    forsydeRelease(device, &instance->buffers[i], OnHost);
    forsydeRelease(device, &instance->buffers[i], OnDevice);
  }
  forsydeCloseDevice(device);
  forsydeDestroyStatics(&instance->statics);
  forsydeUnregister(instance);
  pthread_mutex_destroy(&instance->mutex);
  free(instance->buffers);
  free((void *)instance->pointers);
  free(instance->locals);
  free(instance->flows);
  free(instance->paces);
  free(instance->profile);
  free(instance);
}

forsyde_status forsydeUseStream(forsyde_instance *instance, void *stream) {
  if (forsydeBeginCall(instance) && stream != instance->options.stream) {
    Device *device = &instance->device;
    if (device->context) {
      forsydeSwitchStream(device, stream);
      stream = device->ownsStream ? NULL : device->stream;
    }
    instance->options.stream = stream;
  }
  return forsydeEndCall(instance);
}

//===----------------------------------------------------------------------===//
// Parameters and state
//===----------------------------------------------------------------------===//

static bool setParameter(forsyde_instance *instance, int32_t parameter,
                         const void *value) {
  Buffer *buffer = NULL;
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

  Device *device = &instance->device;
  Side side = OnHost;
  if (!forsydeLocate(instance, buffer->info, value, &side))
    return false;
  char *token = buffer->storage.data[OnHost];
  if ((side == OnDevice && !forsydeDownload(device, token, value, bytes)) ||
      !forsydeWaitForDevice(device))
    return false;
  if (side == OnHost)
    memcpy(token, value, bytes);
  forsydeMarkReplaced(buffer);
  ++buffer->version;
  return publish(instance);
}

forsyde_status forsydeSet(forsyde_instance *instance, int32_t parameter,
                          const void *value) {
  if (forsydeBeginCall(instance))
    setParameter(instance, parameter, value);
  return forsydeEndCall(instance);
}

static void reset(forsyde_instance *instance) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    Buffer *buffer = &instance->buffers[i];
    ForSyDeBufferKind kind = buffer->info->kind;
    if (kind == ForSyDeState)
      forsydeInitialize(buffer);
    else if (instance->needsReset &&
             (kind == ForSyDeParameter || kind == ForSyDeConstant))
      forsydeMarkReplaced(buffer);
  }
  forsydeResetStatics(&instance->statics);
  instance->needsReset = !publish(instance);
}

forsyde_status forsydeReset(forsyde_instance *instance) {
  if (forsydeBeginCall(instance) && forsydeWaitForDevice(&instance->device))
    reset(instance);
  return forsydeEndCall(instance);
}

static bool hasState(const ForSyDeBufferInfo *info) {
  return info->kind == ForSyDeState && info->tokenBytes > 0;
}

int64_t forsydeGetStateBytes(const forsyde_instance *instance) {
  int64_t bytes = getImageBytes(&instance->statics);
  for (int32_t i = 0; i < instance->model->numBuffers; ++i)
    if (hasState(&instance->model->buffers[i]))
      bytes += instance->model->buffers[i].tokenBytes;
  return bytes;
}

static bool checkImage(forsyde_instance *instance, const void *image,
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
         forsydeCheckStaticsArePlain(&instance->statics, &instance->error) &&
         forsydeWaitForDevice(&instance->device);
}

bool forsydeFetchState(forsyde_instance *instance) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i)
    if (hasState(instance->buffers[i].info) &&
        !forsydeMigrate(&instance->device, &instance->buffers[i], OnHost))
      return false;
  return forsydeWaitForDevice(&instance->device);
}

static void save(forsyde_instance *instance, char *image) {
  if (!forsydeFetchState(instance))
    return;
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    Buffer *buffer = &instance->buffers[i];
    if (!hasState(buffer->info))
      continue;
    memcpy(image, buffer->storage.data[OnHost], buffer->info->tokenBytes);
    image += buffer->info->tokenBytes;
  }
  forsydeSaveStatics(&instance->statics, image);
}

forsyde_status forsydeSave(forsyde_instance *instance, void *state,
                           int64_t bytes) {
  if (forsydeBeginCall(instance) && checkImage(instance, state, bytes) && state)
    save(instance, state);
  return forsydeEndCall(instance);
}

static void load(forsyde_instance *instance, const char *image) {
  // The variables come first, since they may be refused.
  Statics *statics = &instance->statics;
  if (!forsydeLoadStatics(statics,
                          image + forsydeGetStateBytes(instance) -
                              getImageBytes(statics),
                          &instance->error))
    return;
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    Buffer *buffer = &instance->buffers[i];
    if (!hasState(buffer->info))
      continue;
    memcpy(buffer->storage.data[OnHost], image, buffer->info->tokenBytes);
    forsydeMarkReplaced(buffer);
    image += buffer->info->tokenBytes;
  }
  publish(instance);
}

forsyde_status forsydeLoad(forsyde_instance *instance, const void *state,
                           int64_t bytes) {
  if (forsydeBeginCall(instance) && checkImage(instance, state, bytes) && state)
    load(instance, state);
  return forsydeEndCall(instance);
}

//===----------------------------------------------------------------------===//
// Questions
//===----------------------------------------------------------------------===//

const char *forsydeGetError(const forsyde_instance *instance) {
  return instance ? instance->error.message : threadError.message;
}

forsyde_target forsydeGetTarget(const forsyde_instance *instance) {
  return instance->onGpu ? FORSYDE_TARGET_GPU : FORSYDE_TARGET_CPU;
}

const char *forsydeGetDevice(const forsyde_instance *instance) {
  return instance->hasGpu ? instance->device.name : instance->whyNotGpu.message;
}

const char *forsydeGetDivision(const forsyde_instance *instance) {
  return instance->division;
}

int64_t forsydeGetLaunches(const forsyde_instance *instance) {
  return instance->device.launches;
}
