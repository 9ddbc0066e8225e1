//===- Target.c - Starting the GPU, and moving between targets ------------===//

#include "Targets/Instance.h"

/// A failure leaves the instance as it was.
static bool startGpu(Instance *instance) {
  const ForSyDeModel *model = instance->core.model;
  Device *device = &instance->device;
  bool wasOpen = instance->core.hasDevice;
  instance->hasGpu =
      forsydeAcquireDevice(instance) &&
      (!model->gpu ||
       forsydeLoadKernels(device, model, &instance->core.options)) &&
      forsydeReserveLasting(&instance->core);
  if (instance->hasGpu)
    return true;
  forsydeReleaseAll(&instance->core, ForSyDeDevice);
  if (wasOpen)
    forsydeUnloadKernels(device);
  else
    forsydeGiveUpDevice(instance);
  return false;
}

bool forsydeFallBackToCpu(Instance *instance) {
  forsyde_status status = instance->core.error.status;
  if (instance->core.options.target == FORSYDE_TARGET_GPU ||
      (status != FORSYDE_UNAVAILABLE && status != FORSYDE_OUT_OF_MEMORY))
    return false;
  instance->whyNotGpu = instance->core.error;
  forsydeClearError(&instance->core.error);
  instance->chooses = false;
  instance->choice.pending = NULL;
  forsydeSelectProgram(&instance->core, /*onGpu=*/false);
  return true;
}

static bool moveToGpu(Instance *instance) {
  if (!instance->hasGpu && !startGpu(instance))
    return forsydeFallBackToCpu(instance);
  forsydeSelectProgram(&instance->core, /*onGpu=*/true);
  return true;
}

static const char *findObstacle(const Instance *instance) {
  forsyde_target target = instance->core.options.target;
  if (target == FORSYDE_TARGET_CPU)
    return "the CPU was asked for";
  const ForSyDeModel *model = instance->core.model;
  if (model->isCpuOnly || (model->gpu && !*model->ptx))
    return "the model was compiled for the CPU only, and has no GPU code";
  return !model->gpu && target == FORSYDE_TARGET_AUTO
             ? "the model has no work for a GPU"
             : NULL;
}

bool forsydeChooseFirstTarget(Instance *instance) {
  const forsyde_options *options = &instance->core.options;
  // Without a driver, `forsyde run` and Python leave out the GPU code. Whoever
  // names devices is told the cause, and not that effect.
  if (options->target == FORSYDE_TARGET_AUTO && options->num_devices > 0 &&
      !forsydeLoadCuda(&instance->device.cuda, &instance->core.error))
    return forsydeFallBackToCpu(instance);
  const char *obstacle = findObstacle(instance);
  if (obstacle) {
    forsydeFail(&instance->core.error, FORSYDE_UNAVAILABLE, "%s", obstacle);
    return forsydeFallBackToCpu(instance);
  }
  instance->chooses = options->target == FORSYDE_TARGET_AUTO &&
                      !instance->core.model->wantsGpu &&
                      options->num_devices == 0;
  instance->choice.ticksToCome = options->expected_ticks;
  // Who has a stream has started CUDA, and does not want a call to wait for it.
  if (!instance->chooses || options->stream)
    return moveToGpu(instance);
  forsydeFail(&instance->whyNotGpu, FORSYDE_UNAVAILABLE,
              "the CPU is faster for the calls so far");
  forsydeSelectProgram(&instance->core, /*onGpu=*/false);
  return true;
}

bool forsydeChooseTarget(Instance *instance, int64_t ticks) {
  instance->choice.pending = NULL;
  instance->choice.ticks = ticks;
  if (!instance->chooses)
    return true;
  ForSyDeCall call = {.ticks = ticks};
  for (int32_t i = 0; i < instance->core.model->numArguments; ++i) {
    const ForSyDeBuffer *buffer = &instance->core.buffers[i];
    if (buffer->argument)
      *(buffer->argumentSide == ForSyDeHost ? &call.hostBytes
                                            : &call.deviceBytes) +=
          (double)buffer->info->tokenBytes;
  }
  // Only the GPU lets such a call return at once.
  bool onlyEnqueues = instance->core.options.stream && call.hostBytes == 0;
  ForSyDeSide side =
      onlyEnqueues ? ForSyDeDevice : forsydeChooseSide(instance, call);
  if ((side == ForSyDeDevice) == instance->core.onGpu)
    return true;
  if (side == ForSyDeDevice)
    return moveToGpu(instance);
  forsydeSelectProgram(&instance->core, /*onGpu=*/false);
  return true;
}
