//===- Blocks.c - Running a call's ticks, block by block ------------------===//

#include "Core/Core.h"

/// Sets the processor's rounding and flushing to zero, and returns what they
/// were. <fenv.h> would make a source file need the math library.
#ifdef __x86_64__
static const uint64_t forsydePlainMode = 0x037f00001f80;
static uint64_t forsydeSwapMode(uint64_t mode) {
  const uint32_t exceptions = 0x3f;
  uint32_t sse = 0;
  uint16_t x87 = 0;
  __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87) : : "memory");
  uint32_t newSse = ((uint32_t)mode & ~exceptions) | (sse & exceptions);
  uint16_t newX87 = (uint16_t)(mode >> 32);
  if (newSse != sse || newX87 != x87)
    __asm__ volatile("ldmxcsr %0; fldcw %1"
                     :
                     : "m"(newSse), "m"(newX87)
                     : "memory");
  return ((uint64_t)x87 << 32) | sse;
}
#elif defined(__aarch64__)
static const uint64_t forsydePlainMode = 0;
static uint64_t forsydeSwapMode(uint64_t mode) {
  uint64_t old = 0;
  __asm__ volatile("mrs %0, fpcr; msr fpcr, %1"
                   : "=&r"(old)
                   : "r"(mode)
                   : "memory");
  return old;
}
#else
#include <fenv.h>
static const uint64_t forsydePlainMode = FE_TONEAREST;
static uint64_t forsydeSwapMode(uint64_t mode) {
  int old = fegetround();
  fesetround((int)mode);
  return (uint64_t)old;
}
#endif

/// The bytes that the runtime has to provide for each tick on that side.
static int64_t forsydeGetTickBytes(const ForSyDeBuffer *buffer,
                                   ForSyDeSide side) {
  bool isCallers =
      buffer->argument && buffer->argumentSide == side && !buffer->isPrivate;
  return forsydeIsPerTick(buffer) && buffer->used[side] && !isCallers
             ? forsydeMin(buffer->info->tokenBytes, forsydeMaxCount)
             : 0;
}

static bool forsydeReserveTicks(forsyde_instance *instance, int64_t ticks) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i)
    for (int side = ForSyDeHost; side <= ForSyDeDevice; ++side) {
      ForSyDeBuffer *buffer = &instance->buffers[i];
      int64_t bytes = forsydeGetTickBytes(buffer, (ForSyDeSide)side);
      if (bytes > 0 &&
          !forsydeReserve(instance, buffer, (ForSyDeSide)side, ticks * bytes))
        return false;
    }
  instance->reservedTicks = ticks;
  return true;
}

/// Allocates all that the call needs. Returns the length of its blocks, or 0.
/// Where there are several, it is a power of two: they then keep the alignment
/// of the caller's arrays, and calls of varying length seldom allocate.
FORSYDE_CORE int64_t forsydeReserveBlock(forsyde_instance *instance,
                                         int64_t ticks) {
  if (ticks <= forsydeMin(instance->reservedTicks, instance->maxTicks))
    return ticks;
  // An overlap has to be one block, since the next would read its state.
  if (instance->runsOverlap)
    return forsydeReserveTicks(instance, ticks) ? ticks : 0;
  ForSyDeBuffer *begin = instance->buffers;
  ForSyDeBuffer *end = begin + instance->model->numBuffers;
  int64_t lanes = 1;
  for (int32_t i = 0; i < instance->program->numKernels; ++i)
    lanes = forsydeMax(lanes, instance->program->kernels[i].lanes);
  int64_t bytes = 0;
  for (const ForSyDeBuffer *it = begin; it != end; ++it)
    bytes = forsydeMin(bytes + forsydeGetTickBytes(it, ForSyDeHost) +
                           forsydeGetTickBytes(it, ForSyDeDevice),
                       forsydeMaxCount);
  int64_t *budget =
      &instance->budgets[instance->program == instance->model->gpu];
  int64_t limit = forsydeMin(forsydeMaxCount / lanes, instance->maxTicks);
  for (const ForSyDeBuffer *it = begin; it != end; ++it)
    if (it->info->isRecurrent)
      limit = forsydeMin(limit, ForSyDeMaxRecurrentTicks);
  limit = forsydeMin(limit, bytes ? *budget / bytes : limit);
  limit = forsydeMin(limit, (2 * forsydeMin(ticks, limit)) - 1);
  int64_t length = forsydeFloorPowerOfTwo(forsydeMax(limit, 1));
  if (forsydeReserveTicks(instance, length))
    return length;

  // Memory kept from other calls may be in the way; then try shorter blocks.
  for (; instance->error.status == FORSYDE_OUT_OF_MEMORY; length /= 2) {
    for (ForSyDeBuffer *it = begin; it != end; ++it)
      if (forsydeIsPerTick(it)) {
        forsydeRelease(instance, it, ForSyDeHost);
        forsydeRelease(instance, it, ForSyDeDevice);
      }
    if (length == 0)
      break;
    forsydeClearError(&instance->error);
    if (forsydeReserveTicks(instance, length)) {
      *budget = forsydeMin(*budget, length * bytes);
      return length;
    }
  }
  return 0;
}

static void forsydeBeginBlock(forsyde_instance *instance, int64_t ticks) {
  const ForSyDeModel *model = forsydeGetModel(instance);
  instance->ticks = ticks;
  instance->hasSideEffects = false;
  for (int32_t i = 0; i < model->numArguments; ++i) {
    ForSyDeBuffer *buffer = &instance->buffers[i];
    if (buffer->argument && !buffer->isPrivate)
      buffer->storage.data[buffer->argumentSide] = buffer->argument;
  }
  // The caller may read or reuse host memory as soon as `run` returns.
  instance->mustFinish = !instance->options.stream;
  for (int32_t i = 0; instance->hasDevice && i < model->numBuffers; ++i) {
    ForSyDeBuffer *buffer = &instance->buffers[i];
    if (forsydeIsPerTick(buffer) || buffer->info->kind == ForSyDeNext ||
        buffer->info->kind == ForSyDeWork)
      forsydeDiscard(buffer);
    instance->mustFinish |=
        buffer->argument && buffer->argumentSide == ForSyDeHost;
    if (buffer->argument && !buffer->isPrivate &&
        buffer->info->kind == ForSyDeInput)
      forsydeMarkWritten(buffer, buffer->argumentSide, 0, ticks);
  }
}

static bool forsydeEndBlock(forsyde_instance *instance) {
  const ForSyDeModel *model = forsydeGetModel(instance);
  for (int32_t i = 0; i < model->numBuffers; ++i) {
    const ForSyDeBufferInfo *info = &model->buffers[i];
    ForSyDeBuffer *buffer = &instance->buffers[i];
    if (info->kind == ForSyDeNext) {
      forsydeSwap(instance, i, info->state);
      forsydeDiscard(buffer);
    } else if (info->isClock) {
      *(int64_t *)buffer->storage.data[ForSyDeHost] += instance->ticks;
      forsydeMarkReplaced(buffer);
    } else if (i < model->numArguments && buffer->argument) {
      if (info->kind == ForSyDeOutput &&
          !forsydeMigrate(instance, buffer, buffer->argumentSide))
        return false;
      buffer->argument += instance->ticks * info->tokenBytes;
    }
  }
  return true;
}

/// How many of the next `ticks` come before the model's end.
static int64_t forsydeGetTicksLeft(const ForSyDeProgress *progress,
                                   int64_t ticks) {
  return progress
             ? forsydeMin(forsydeMax(progress->end - progress->tick, 0), ticks)
             : ticks;
}

/// Runs the next ticks of the call that is bound, in blocks of `length`.
/// Returns how many ran.
FORSYDE_CORE int64_t forsydeRunBlocks(forsyde_instance *instance, int64_t ticks,
                                      int64_t length) {
  ForSyDeError *error = &instance->error;
  ForSyDeProgress *progress = instance->statics.progress;
  // Results must not depend on the caller's rounding or flushing to zero.
  uint64_t mode = forsydeSwapMode(forsydePlainMode);
  forsydeLockStatics(instance);
  int64_t done = 0;
  // Without side effects, the state changes only at the end of a block.
  bool isUntouched = false;
  while (forsydeGetTicksLeft(progress, ticks - done) > 0) {
    forsydeBeginBlock(
        instance,
        forsydeGetTicksLeft(progress, forsydeMin(length, ticks - done)));
    instance->backend->runBlock(instance);
    isUntouched =
        error->status == FORSYDE_OUT_OF_MEMORY && !instance->hasSideEffects;
    if (error->status != FORSYDE_OK || !forsydeEndBlock(instance))
      break;
    int64_t valid = forsydeGetTicksLeft(progress, instance->ticks);
    done += valid;
    if (progress)
      progress->tick += valid;
  }
  forsydeSwapMode(mode);

  if ((instance->mustFinish || isUntouched) && !forsydeWait(instance))
    isUntouched = false;
  // Whatever the driver's reason, by now the state may have changed.
  if (error->status != FORSYDE_OK)
    error->status = isUntouched ? FORSYDE_OUT_OF_MEMORY : FORSYDE_DEVICE_ERROR;
  else if (progress && progress->error[0])
    forsydeFail(error, FORSYDE_MODEL_ERROR, "%.*s",
                (int)sizeof(progress->error), progress->error);
  else if (progress && done < ticks)
    forsydeFail(error, FORSYDE_ENDED, "the model ended after %" PRId64 " %s",
                progress->tick, progress->tick == 1 ? "tick" : "ticks");
  forsydeUnlockStatics(instance);
  return done;
}
