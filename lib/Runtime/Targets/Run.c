//===- Run.c - Running a call on the targets that suit it -----------------===//

#include "Targets/Instance.h"
#include "Targets/Segments.h"

/// Whether the buffer's tokens are on both sides during a block.
static bool crossesBus(const ForSyDeBuffer *buffer) {
  return forsydeIsPerTick(buffer) &&
         (buffer->argument
              ? buffer->used[buffer->argumentSide == ForSyDeHost]
              : buffer->used[ForSyDeHost] && buffer->used[ForSyDeDevice]);
}

/// As the core's, with pinned memory if there is much to copy.
static int64_t reserveBlock(Instance *instance, int64_t ticks) {
  forsyde_instance *core = &instance->core;
  int64_t length = forsydeReserveBlock(core, ticks);
  int64_t crossing = 0;
  for (int32_t i = 0; core->hasDevice && i < core->model->numBuffers; ++i)
    if (crossesBus(&core->buffers[i]))
      crossing += length * core->buffers[i].info->tokenBytes;
  return crossing < MinStagedBytes ||
                 forsydeReserveStaging(&instance->device, core->options.threads)
             ? length
             : 0;
}

/// As the core's, with shorter blocks for a feedback that is on trial.
static int64_t runBlocks(Instance *instance, int64_t ticks, int64_t length) {
  int64_t done = 0;
  while (done < ticks && instance->core.error.status == FORSYDE_OK) {
    int64_t share = min(ticks - done, forsydeGetTrialTicks(instance));
    instance->ticksAfterTrial = ticks - done - share;
    done += forsydeRunBlocks(&instance->core, share, length);
  }
  return done;
}

/// Chooses a target and runs as many ticks as that choice holds for.
static int64_t runOnOneTarget(Instance *instance, int64_t ticks) {
  if (!forsydeChooseTarget(instance, ticks))
    return 0;
  int64_t length = reserveBlock(instance, ticks);
  if (!length && instance->core.onGpu && forsydeFallBackToCpu(instance))
    length = reserveBlock(instance, ticks);
  if (!length)
    return 0;
  Choice *choice = &instance->choice;
  double start = choice->pending ? forsydeNow() : 0;
  int64_t done = runBlocks(instance, choice->ticks, length);
  // A launch has run out of memory. The next target repeats its block.
  if (instance->core.error.status == FORSYDE_OUT_OF_MEMORY &&
      instance->core.onGpu)
    forsydeFallBackToCpu(instance);
  if (choice->pending && done == choice->ticks)
    forsydeRecordCall(choice,
                      instance->core.onGpu ? ForSyDeDevice : ForSyDeHost,
                      forsydeNow() - start);
  choice->ticksToCome = max(choice->ticksToCome - done, 0);
  return done;
}

int64_t forsydeRunBound(Instance *instance, int64_t ticks) {
  instance->device.steps = 0;
  // After an interruption, a block's program still counts through its ticks.
  instance->core.maxTicks = instance->device.watch ? 1 << 24 : INT64_MAX;
  for (int32_t i = 0; i < countKernels(instance->core.model); ++i)
    instance->paces[i] = (Pace){.watch = instance->device.watch};
  int64_t done = 0;
  while (done < ticks && instance->core.error.status == FORSYDE_OK)
    done += runOnOneTarget(instance, ticks - done);
  return done;
}
