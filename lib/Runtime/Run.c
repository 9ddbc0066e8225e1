//===- Run.c - Running a call's ticks, block by block ---------------------===//

#include "Group.h"
#include "Instance.h"
#include "Profile.h"

#include <fenv.h>
#include <inttypes.h>

/// The most items or bytes in a call, so that sums of a few do not overflow.
static const int64_t maxCount = INT64_MAX / 4;
/// After an interruption, a block's program still counts through its ticks.
enum { MaxWatchedTicks = 1 << 24 };

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

static bool bindArgument(forsyde_instance *instance, Buffer *buffer,
                         void *pointer, int64_t ticks) {
  const ForSyDeBufferInfo *info = buffer->info;
  buffer->argument = NULL;
  buffer->argumentSide = OnHost;
  if (info->tokenBytes == 0 ||
      (info->kind == ForSyDeOutput && instance->omission == OmitsPast))
    return true;
  if (ticks > maxCount / info->tokenBytes)
    return forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                       "%" PRId64 " ticks of '%s' do not fit any memory", ticks,
                       info->name);
  buffer->argument = pointer;
  return forsydeLocate(instance, info, pointer, &buffer->argumentSide);
}

static bool bindArguments(forsyde_instance *instance, int64_t ticks,
                          void *const *arguments) {
  int32_t position = 0;
  for (ForSyDeBufferKind kind = ForSyDeInput; kind <= ForSyDeOutput; ++kind)
    for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
      Buffer *buffer = &instance->buffers[i];
      if (buffer->info->kind == kind &&
          !bindArgument(instance, buffer,
                        arguments ? arguments[position++] : NULL, ticks))
        return false;
    }
  return true;
}

/// Host and device memory share one address space.
static bool overlap(const Buffer *first, const Buffer *second, int64_t ticks) {
  uintptr_t a = (uintptr_t)first->argument;
  uintptr_t b = (uintptr_t)second->argument;
  return a && b && a < b + (ticks * second->info->tokenBytes) &&
         b < a + (ticks * first->info->tokenBytes);
}

static bool checkOverlap(forsyde_instance *instance, int64_t ticks) {
  const Buffer *begin = instance->buffers;
  const Buffer *end = begin + instance->model->numBuffers;
  for (const Buffer *output = begin; output != end; ++output) {
    if (output->info->kind != ForSyDeOutput)
      continue;
    for (const Buffer *other = begin; other != end; ++other)
      if (other != output && overlap(output, other, ticks))
        return forsydeFail(
            &instance->error, FORSYDE_INVALID_ARGUMENT,
            "the output '%s' overlaps the %s '%s'", output->info->name,
            other->info->kind == ForSyDeInput ? "input" : "output",
            other->info->name);
  }
  return true;
}

bool forsydeBindArguments(forsyde_instance *instance, int64_t ticks,
                          void *const *arguments) {
  return bindArguments(instance, ticks, arguments) &&
         checkOverlap(instance, ticks);
}

/// Whether the caller reads or reuses an argument as soon as `run` returns.
static bool mustFinish(const forsyde_instance *instance) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i)
    if (instance->buffers[i].argument &&
        instance->buffers[i].argumentSide == OnHost)
      return true;
  return instance->device.ownsStream;
}

//===----------------------------------------------------------------------===//
// The memory of a block
//===----------------------------------------------------------------------===//

/// Whether the runtime has to provide a token for each tick on that side.
static bool needsMemory(const Buffer *buffer, Side side) {
  return isPerTick(buffer) && buffer->used[side] &&
         (!isArgument(buffer) || buffer->argumentSide != side ||
          buffer->isPrivate);
}

static int64_t getBytesPerTick(const forsyde_instance *instance) {
  int64_t bytes = 0;
  for (int32_t i = 0; i < instance->model->numBuffers; ++i)
    for (Side side = OnHost; side < NumSides; ++side)
      if (needsMemory(&instance->buffers[i], side))
        bytes =
            min(bytes + min(instance->buffers[i].info->tokenBytes, maxCount),
                maxCount);
  return bytes;
}

/// Whether the buffer's tokens are on both sides in the course of a block.
static bool crossesBus(const Buffer *buffer) {
  return isPerTick(buffer) &&
         (buffer->argument
              ? buffer->used[buffer->argumentSide == OnHost ? OnDevice : OnHost]
              : buffer->used[OnHost] && buffer->used[OnDevice]);
}

static bool reserveTicks(forsyde_instance *instance, int64_t ticks) {
  int64_t crossing = 0;
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    Buffer *buffer = &instance->buffers[i];
    for (Side side = OnHost; side < NumSides; ++side)
      if (needsMemory(buffer, side) &&
          !forsydeReserve(&instance->device, buffer, side,
                          ticks * buffer->info->tokenBytes))
        return false;
    if (crossesBus(buffer))
      crossing += ticks * buffer->info->tokenBytes;
  }
  return crossing < MinStagedBytes ||
         forsydeReserveStaging(&instance->device, instance->options.threads);
}

static void releaseTicks(forsyde_instance *instance) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i)
    for (Side side = OnHost; side < NumSides; ++side)
      if (isPerTick(&instance->buffers[i]))
        forsydeRelease(&instance->device, &instance->buffers[i], side);
}

/// Allocates all that the call needs. Returns the length of its blocks, or 0.
/// Lengths are powers of two: blocks then keep the alignment of the caller's
/// arrays, and calls of varying length seldom allocate.
static int64_t reserveBlock(forsyde_instance *instance, int64_t ticks) {
  // An overlap has to be one block, since the next would read its state.
  if (instance->omission == OmitsPast)
    return reserveTicks(instance, ticks) ? ticks : 0;
  int64_t lanes = 1;
  for (int32_t i = 0; i < instance->program->numKernels; ++i)
    lanes = max(lanes, instance->program->kernels[i].lanes);
  int64_t bytes = getBytesPerTick(instance);
  int64_t *budget = &instance->budgets[instance->onGpu ? OnDevice : OnHost];
  int64_t limit = min(maxCount / lanes, bytes ? *budget / bytes : maxCount);
  if (instance->device.watch)
    limit = min(limit, MaxWatchedTicks);
  int64_t length =
      floorPowerOfTwo(max(min(limit, (2 * min(ticks, maxCount)) - 1), 1));
  if (reserveTicks(instance, length))
    return length;

  // Memory kept from other calls may be in the way; then try shorter blocks.
  for (; instance->error.status == FORSYDE_OUT_OF_MEMORY; length /= 2) {
    releaseTicks(instance);
    if (length == 0)
      break;
    forsydeClearError(&instance->error);
    if (reserveTicks(instance, length)) {
      *budget = min(*budget, length * bytes);
      return length;
    }
  }
  return 0;
}

//===----------------------------------------------------------------------===//
// Blocks
//===----------------------------------------------------------------------===//

static void beginBlock(forsyde_instance *instance, int64_t first,
                       int64_t ticks) {
  instance->ticks = ticks;
  instance->hasSideEffects = false;
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    Buffer *buffer = &instance->buffers[i];
    if (isPerTick(buffer) || buffer->info->kind == ForSyDeNext)
      forsydeDiscard(buffer);
    if (!buffer->argument || buffer->isPrivate)
      continue;
    buffer->storage.data[buffer->argumentSide] =
        buffer->argument + (first * buffer->info->tokenBytes);
    if (buffer->info->kind == ForSyDeInput)
      forsydeMarkWritten(buffer, buffer->argumentSide, 0, ticks);
  }
}

static bool deliver(forsyde_instance *instance, Buffer *output, int64_t first) {
  Device *device = &instance->device;
  if (!output->argument)
    return true;
  if (!forsydeMigrate(device, output, output->argumentSide))
    return false;
  if (!output->isPrivate)
    return true;
  if (!forsydeWaitForDevice(device))
    return false;
  int64_t bytes = output->info->tokenBytes;
  forsydeCopyBand(output->argument + (first * bytes),
                  output->storage.data[OnHost], instance->ticks * bytes,
                  output->band);
  return true;
}

static bool endBlock(forsyde_instance *instance, int64_t first) {
  for (int32_t i = 0; i < instance->model->numBuffers; ++i) {
    Buffer *buffer = &instance->buffers[i];
    if (buffer->info->kind == ForSyDeNext) {
      forsydeSwapStorage(buffer, &instance->buffers[buffer->info->state]);
      forsydeDiscard(buffer);
    } else if (buffer->info->kind == ForSyDeOutput &&
               !deliver(instance, buffer, first)) {
      return false;
    }
  }
  return true;
}

/// Returns the number of ticks that ran.
static int64_t runBlocks(forsyde_instance *instance, int64_t ticks,
                         int64_t length) {
  // Results must not depend on the caller's rounding or flushing to zero.
  femode_t mode;
  fegetmode(&mode);
  fesetmode(FE_DFL_MODE);
  Statics *statics = &instance->statics;
  forsydeLockStatics(statics);
  int64_t done = 0;
  // Kernels leave the state alone, which changes only at the end of a block.
  bool isUntouched = false;
  instance->mustFinish = mustFinish(instance);
  while (done < ticks && getTicksLeft(statics) > 0) {
    beginBlock(instance, done,
               min(min(length, ticks - done), getTicksLeft(statics)));
    instance->program->runBlock(instance, instance->ticks);
    isUntouched = instance->error.status == FORSYDE_OUT_OF_MEMORY &&
                  !instance->hasSideEffects;
    if (instance->error.status != FORSYDE_OK || !endBlock(instance, done))
      break;
    done += advanceCourse(statics, instance->ticks);
  }
  fesetmode(&mode);

  if ((instance->mustFinish || isUntouched) &&
      !forsydeWaitForDevice(&instance->device))
    isUntouched = false;
  // Whatever the driver's reason, by now the state may have changed.
  if (instance->error.status != FORSYDE_OK)
    instance->error.status =
        isUntouched ? FORSYDE_OUT_OF_MEMORY : FORSYDE_DEVICE_ERROR;
  else if (statics->course)
    forsydeCheckCourse(statics->course, done < ticks, &instance->error);
  forsydeUnlockStatics(statics);
  return done;
}

/// Chooses a target and runs as many ticks as that choice holds for.
static int64_t runStretch(forsyde_instance *instance, int64_t ticks) {
  if (!forsydeChooseTarget(instance, ticks))
    return 0;
  int64_t length = reserveBlock(instance, ticks);
  if (!length && instance->onGpu && forsydeFallBackToCpu(instance))
    length = reserveBlock(instance, ticks);
  if (!length)
    return 0;
  Choice *choice = &instance->choice;
  double start = choice->pending ? forsydeNow() : 0;
  int64_t done = runBlocks(instance, choice->ticks, length);
  // A launch has run out of memory. The next stretch repeats its block.
  if (instance->error.status == FORSYDE_OUT_OF_MEMORY && instance->onGpu)
    forsydeFallBackToCpu(instance);
  if (choice->pending && done == choice->ticks)
    forsydeRecordCall(choice, instance->onGpu ? OnDevice : OnHost,
                      forsydeNow() - start);
  choice->ticksToCome = max(choice->ticksToCome - done, 0);
  return done;
}

int64_t forsydeRunBound(forsyde_instance *instance, int64_t ticks) {
  instance->device.steps = 0;
  for (int32_t i = 0; i < countKernels(instance->model); ++i)
    instance->paces[i] = (Pace){.watch = instance->device.watch};
  int64_t done = 0;
  while (done < ticks && instance->error.status == FORSYDE_OK) {
    int64_t stretch = runStretch(instance, ticks - done);
    for (int32_t i = 0; i < instance->model->numBuffers; ++i)
      if (instance->buffers[i].argument)
        instance->buffers[i].argument +=
            stretch * instance->buffers[i].info->tokenBytes;
    done += stretch;
  }
  // The statuses before this one promise that nothing has changed.
  forsyde_status status = instance->error.status;
  if (done > 0 && status != FORSYDE_OK && status < FORSYDE_DEVICE_ERROR)
    instance->error.status = FORSYDE_DEVICE_ERROR;
  return done;
}

static int64_t run(forsyde_instance *instance, int64_t ticks,
                   void *const *arguments) {
  if (ticks < 0)
    forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                "cannot run %" PRId64 " ticks", ticks);
  if (ticks <= 0 || !forsydeBindArguments(instance, ticks, arguments))
    return 0;
  if (instance->watch.shouldStop)
    forsydeBeginWatch(&instance->watch);
  return instance->group ? forsydeRunOnGroup(instance, ticks, arguments)
                         : forsydeRunBound(instance, ticks);
}

forsyde_status forsydeRun(forsyde_instance *instance, int64_t ticks,
                          void *const *arguments, int64_t *done) {
  int64_t ran = forsydeBeginCall(instance) && forsydeCheckUsable(instance)
                    ? run(instance, ticks, arguments)
                    : 0;
  if (done)
    *done = ran;
  return forsydeEndCall(instance);
}
