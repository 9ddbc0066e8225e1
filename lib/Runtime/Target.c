//===- Target.c - Starting the GPU, and moving between targets ------------===//

#include "Instance.h"

/// A block's memory: on the CPU about what caches hold, on the GPU enough that
/// launches cost nothing.
enum { CpuBudget = 16 << 20, GpuBudget = 256 << 20 };

/// State follows by itself, when a kernel needs it.
static void moveTo(forsyde_instance *instance, Side side) {
  const ForSyDeModel *model = instance->model;
  instance->onGpu = side == OnDevice;
  instance->program = instance->onGpu && model->gpu ? model->gpu : model->cpu;
  for (int32_t i = 0; i < model->numBuffers; ++i) {
    instance->buffers[i].used[OnHost] = instance->program->uses[i].onHost;
    instance->buffers[i].used[OnDevice] = instance->program->uses[i].onDevice;
  }
}

/// Allocates what does not depend on the number of ticks.
static bool reserveLasting(forsyde_instance *instance) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    Buffer *buffer = &instance->buffers[i];
    if (!isPerTick(buffer) && instance->model->gpu->uses[i].onDevice &&
        !forsydeReserve(&instance->device, buffer, OnDevice,
                        buffer->info->tokenBytes))
      return false;
  }
  return true;
}

/// A failure leaves the instance as it was.
static bool startGpu(forsyde_instance *instance) {
  const ForSyDeModel *model = instance->model;
  const forsyde_options *options = &instance->options;
  Device *device = &instance->device;
  bool wasOpen = device->context != NULL;
  instance->hasGpu =
      (wasOpen ||
       forsydeOpenDevice(device, options->device, options->stream)) &&
      (!model->gpu || (forsydeLoadKernels(device, model, options) &&
                       reserveLasting(instance)));
  if (instance->hasGpu)
    return true;
  for (int32_t i = 0; i < model->numBuffers; ++i)
    forsydeRelease(device, &instance->buffers[i], OnDevice);
  if (wasOpen)
    forsydeUnloadKernels(device);
  else
    forsydeCloseDevice(device);
  return false;
}

bool forsydeFallBackToCpu(forsyde_instance *instance) {
  forsyde_status status = instance->error.status;
  if (instance->options.target == FORSYDE_TARGET_GPU ||
      (status != FORSYDE_UNAVAILABLE && status != FORSYDE_OUT_OF_MEMORY))
    return false;
  instance->whyNotGpu = instance->error;
  forsydeClearError(&instance->error);
  instance->chooses = false;
  instance->choice.pending = NULL;
  moveTo(instance, OnHost);
  return true;
}

static bool moveToGpu(forsyde_instance *instance) {
  if (!instance->hasGpu && !startGpu(instance))
    return forsydeFallBackToCpu(instance);
  moveTo(instance, OnDevice);
  return true;
}

static const char *findObstacle(const forsyde_instance *instance) {
  forsyde_target target = instance->options.target;
  if (target == FORSYDE_TARGET_CPU)
    return "the CPU was asked for";
  const ForSyDeModel *model = instance->model;
  if (model->isCpuOnly || (model->gpu && !*model->ptx))
    return "the model was compiled for the CPU only, and has no GPU code";
  return !model->gpu && target == FORSYDE_TARGET_AUTO
             ? "the model has no work for a GPU"
             : NULL;
}

bool forsydeChooseFirstTarget(forsyde_instance *instance) {
  const forsyde_options *options = &instance->options;
  instance->budgets[OnHost] = CpuBudget;
  instance->budgets[OnDevice] = GpuBudget;
  // Without a driver, `forsyde run` and Python leave out the GPU code. Whoever
  // names devices is told the cause, and not that effect.
  if (options->target == FORSYDE_TARGET_AUTO && options->num_devices > 0 &&
      !forsydeLoadCuda(&instance->device.cuda, &instance->error))
    return forsydeFallBackToCpu(instance);
  const char *obstacle = findObstacle(instance);
  if (obstacle) {
    forsydeFail(&instance->error, FORSYDE_UNAVAILABLE, "%s", obstacle);
    return forsydeFallBackToCpu(instance);
  }
  instance->chooses = options->target == FORSYDE_TARGET_AUTO &&
                      !instance->model->wantsGpu && options->num_devices == 0;
  instance->choice.ticksToCome = options->expected_ticks;
  // Who has a stream has started CUDA, and does not want a call to wait for it.
  if (!instance->chooses || options->stream)
    return moveToGpu(instance);
  forsydeFail(&instance->whyNotGpu, FORSYDE_UNAVAILABLE,
              "the CPU is faster for the calls so far");
  moveTo(instance, OnHost);
  return true;
}

bool forsydeChooseTarget(forsyde_instance *instance, int64_t ticks) {
  instance->choice.pending = NULL;
  instance->choice.ticks = ticks;
  if (!instance->chooses)
    return true;
  ForSyDeCall call = {.ticks = ticks};
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    const Buffer *buffer = &instance->buffers[i];
    if (buffer->argument)
      *(buffer->argumentSide == OnHost ? &call.hostBytes : &call.deviceBytes) +=
          (double)buffer->info->tokenBytes;
  }
  // Only the GPU lets such a call return at once.
  bool onlyEnqueues = instance->options.stream && call.hostBytes == 0;
  Side side = onlyEnqueues ? OnDevice : forsydeChooseSide(instance, call);
  if ((side == OnDevice) == instance->onGpu)
    return true;
  if (side == OnDevice)
    return moveToGpu(instance);
  moveTo(instance, OnHost);
  return true;
}
