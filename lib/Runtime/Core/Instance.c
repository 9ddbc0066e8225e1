//===- Instance.c - An instance's life ------------------------------------===//

#include "Core/Core.h"

static bool forsydeReadOptions(forsyde_instance *instance,
                               const forsyde_options *given) {
  if (!given)
    return true;
  ForSyDeError *error = &instance->error;
  // The first version ends here; fields that a caller lacks stay zero.
  if (given->size <
      offsetof(forsyde_options, launch_limit_us) + sizeof(int64_t))
    return forsydeFail(error, FORSYDE_INVALID_ARGUMENT,
                       "the options' size is not set; start from "
                       "FORSYDE_OPTIONS_INIT");
  forsyde_options *options = &instance->options;
  memcpy(options, given, forsydeMin(given->size, sizeof(*options)));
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
  if (options->num_devices == 0)
    return true;
  const int maxDevices = 1024;
  if (options->num_devices < 0 || options->num_devices > maxDevices ||
      !options->devices)
    return forsydeFail(error, FORSYDE_INVALID_ARGUMENT,
                       "the option devices must point to num_devices "
                       "ordinals, from 1 to %d of them",
                       maxDevices);
  for (int64_t i = 0; i < options->num_devices; ++i)
    if (options->devices[i] < 0)
      return forsydeFail(error, FORSYDE_INVALID_ARGUMENT,
                         "there is no CUDA device %d", options->devices[i]);
  options->device = options->devices[0];
  return true;
}

/// Allocates what the host needs whatever the number of ticks.
static bool forsydeCreateBuffers(forsyde_instance *instance) {
  const ForSyDeModel *model = instance->model;
  size_t room = model->numBuffers + ForSyDeStretchWords + model->numSizes + 1;
  instance->buffers = (ForSyDeBuffer *)calloc(room, sizeof(ForSyDeBuffer));
  instance->pointers = (void **)calloc(room, sizeof(void *));
  if (!instance->buffers || !instance->pointers)
    return forsydeFailForMemory(&instance->error);
  for (int32_t i = 0; i < model->numBuffers; ++i) {
    ForSyDeBuffer *buffer = &instance->buffers[i];
    const ForSyDeBufferInfo *info = buffer->info = &model->buffers[i];
    if (forsydeIsPerTick(buffer))
      continue;
    if (!forsydeReserve(instance, buffer, ForSyDeHost, info->tokenBytes))
      return false;
    if (info->kind != ForSyDeNext && info->kind != ForSyDeWork)
      forsydeInitialize(buffer);
  }
  return true;
}

FORSYDE_CORE void forsydeDestroy(forsyde_instance *instance) {
  // What an abandoned instance holds may be half changed, or the parent's.
  if (!instance || instance->isAbandoned)
    return;
  forsydeDestroyStatics(instance);
  forsydeUnregister(instance);
  instance->backend->stop(instance);
  forsydeReleaseAll(instance, ForSyDeHost);
  pthread_mutex_destroy(&instance->mutex);
  free(instance->resized);
  free(instance->buffers);
  free((void *)instance->pointers);
  free(instance);
}

/// The bytes that a block may take. A program that runs tick by tick copies its
/// fields to the state after each block, so large ones get more room.
static int64_t forsydeGetBudget(const ForSyDeModel *model,
                                const ForSyDeProgram *program, int64_t least) {
  const int64_t statesPerBlock = 16, most = 16 * least;
  bool hasCycle = false;
  for (int32_t i = 0; program && i < program->numKernels; ++i)
    hasCycle |= program->kernels[i].step != 0;
  int64_t bytes = 0;
  for (int32_t i = 0; hasCycle && i < model->numBuffers; ++i)
    if (model->buffers[i].kind == ForSyDeState)
      bytes += forsydeMin(model->buffers[i].tokenBytes, most);
  return forsydeMax(least, forsydeMin(statesPerBlock * bytes, most));
}

/// On the CPU about what caches hold, and on the GPU enough that launches cost
/// nothing.
FORSYDE_CORE void forsydeSetBudgets(forsyde_instance *instance) {
  const ForSyDeModel *model = instance->model;
  instance->budgets[ForSyDeHost] =
      forsydeGetBudget(model, model->cpu, 16 << 20);
  instance->budgets[ForSyDeDevice] =
      forsydeGetBudget(model, model->gpu, 256 << 20);
}

FORSYDE_CORE forsyde_status forsydeCreateInstance(
    const ForSyDeModel *model, const ForSyDeBackend *backend,
    forsyde_instance **result, const forsyde_options *options) {
  ForSyDeError *error = forsydeClearThreadError();
  if (!result) {
    forsydeFail(error, FORSYDE_INVALID_ARGUMENT,
                "the place for the model is null");
    return FORSYDE_INVALID_ARGUMENT;
  }
  forsyde_instance *instance = *result =
      (forsyde_instance *)calloc(1, backend->instanceBytes);
  if (!instance) {
    forsydeFailForMemory(error);
    return FORSYDE_OUT_OF_MEMORY;
  }
  instance->model = model;
  instance->backend = backend;
  forsydeSetBudgets(instance);
  instance->maxTicks = INT64_MAX;
  pthread_mutex_init(&instance->mutex, NULL);
  forsydeRegister(instance);
  if (forsydeReadOptions(instance, options) && forsydeCreateBuffers(instance) &&
      backend->start(instance) && forsydePublish(instance) &&
      forsydeCreateStatics(instance) &&
      (!instance->hasDevice || backend->leave(instance)))
    return FORSYDE_OK;
  *error = instance->error;
  forsydeDestroy(instance);
  *result = NULL;
  return error->status;
}
