//===- Segments.c - Running a feedback in parallel over time --------------===//
//
// A block is taken stretch by stretch, each either in order or in segments.
// After each, the `next` buffers hold the true state, so the two ways may
// alternate freely. Forecast.c chooses between them.
//
//===----------------------------------------------------------------------===//

#include "Targets/Segments.h"

#include "Cpu/ThreadPool.h"
#include "Targets/Launch.h"
#include "forsyde/Runtime/CostModel.h"
#include "forsyde/Runtime/Machine.h"

#include <math.h>

enum {
  /// Fewer ticks than these never pay for segments, nor for reading the clock.
  MinTicks = 1024,
  /// A block of so many has room for a probe.
  MinTrialTicks = 16384,
};

typedef struct Job {
  Instance *instance;
  /// The position of the kernel that takes its ticks in order.
  int32_t kernel;
  Feedback feedback;
  /// Where the segments run.
  ForSyDeSide side;
} Job;

static bool hasFailed(const Job *job) {
  return job->instance->core.error.status != FORSYDE_OK;
}

/// Null unless there is a profile.
static forsyde_activity *getActivity(const Job *job) {
  return forsydeGetActivity(job->instance, job->kernel + ForSyDeRun, job->side);
}

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

/// Prepares or runs the segments from `first` up to `last`.
static void launchSegments(const Job *job, int32_t kernel,
                           ForSyDeStretch stretch, int64_t first,
                           int64_t last) {
  forsyde_instance *core = &job->instance->core;
  ForSyDeKernel info = job->feedback.kernels[kernel];
  // No tick counts as written until it has been verified.
  if (!forsydeBeginLaunch(core, &info, job->side, stretch.begin, stretch.begin))
    return;
  memcpy((void *)&core->pointers[info.numBuffers], &stretch, sizeof(stretch));
  info.numBuffers += ForSyDeStretchWords;
  int64_t ticks = kernel == ForSyDePrepare ? stretch.warmUp : stretch.length;
  info.tickBytes *= ticks;
  if (job->side == ForSyDeHost) {
    info.cost *= ticks * info.lanes;
    info.lanes = 1;
    // Slices were sized for segments of another length.
    job->instance->paces[numberKernel(job->instance, job->kernel + kernel)]
        .items = 0;
  }
  forsydeLaunchAs(job->instance, job->kernel + kernel, &info,
                  (ForSyDeRange){core->ticks, first, last, 0, info.lanes});
}

/// A scan's link is one tick, and a check has one for each inner border.
static void launchLink(const Job *job, int64_t count) {
  const ForSyDeKernel *info = &job->feedback.kernels[ForSyDeLink];
  bool guesses = job->feedback.kernels->segments.guesses;
  if (forsydeBeginLaunch(&job->instance->core, info, job->side, 0, 0))
    forsydeLaunchAs(
        job->instance, job->kernel + ForSyDeLink, info,
        (ForSyDeRange){count, guesses, guesses ? count : 1, 0, info->lanes});
}

static void markWritten(const Job *job, int64_t begin, int64_t end) {
  forsyde_instance *core = &job->instance->core;
  const ForSyDeKernel *run = &job->feedback.kernels[ForSyDeRun];
  for (int32_t i = run->numReads; core->hasDevice && i < run->numBuffers; ++i)
    forsydeMarkWritten(&core->buffers[run->buffers[i]], job->side, begin, end);
}

//===----------------------------------------------------------------------===//
// In segments
//===----------------------------------------------------------------------===//

/// The segments that started from a wrong state lie from `first` up to `last`.
typedef struct Wrong {
  int64_t count, first, last;
} Wrong;

static Wrong verify(const Job *job, int64_t count) {
  forsyde_instance *core = &job->instance->core;
  const ForSyDeKernel *inOrder = job->feedback.kernels;
  ForSyDeBuffer *pending = &core->buffers[inOrder->segments.pending];
  int64_t lanes = inOrder->lanes;
  Wrong wrong = {0};
  launchLink(job, count);
  pending->storage.end = min(pending->storage.end, count * lanes);
  if (hasFailed(job) || !forsydeMigrate(core, pending, ForSyDeHost) ||
      !forsydeWait(core))
    return wrong;
  const char *flags = pending->storage.data[ForSyDeHost];
  for (int64_t next = 1; next < count; next = wrong.last) {
    const char *flag =
        memchr(flags + (next * lanes), 1, (count - next) * lanes);
    if (!flag)
      break;
    wrong.last = ((flag - flags) / lanes) + 1;
    if (wrong.count++ == 0)
      wrong.first = wrong.last - 1;
  }
  return wrong;
}

/// Runs wrong segments again, until there are none or it is no longer worth it.
static void repair(const Job *job, ForSyDeStretch stretch, Outcome *outcome) {
  int64_t count = countSegments(stretch);
  int64_t batch = job->feedback.kernels[ForSyDeRun].items;
  for (int64_t round = 0;; ++round) {
    Wrong wrong = verify(job, count);
    if (round == 0)
      outcome->wrong = wrong.count;
    if (wrong.count == 0)
      return;
    // A device runs only the wrong ones, and a host only whole vectors quickly.
    int64_t first = wrong.first, last = wrong.last;
    if (last - first > 2) {
      first = alignDown(first, batch);
      last = min(alignUp(last, batch), count);
    }
    double cost = forsydeGetSegmentCost(
        job->feedback, ForSyDeRun, stretch,
        job->side == ForSyDeDevice ? wrong.count : last - first);
    bool goesOn = forsydeIsWorthRepairing(job->feedback, stretch, round,
                                          wrong.count, outcome->cost + cost);
    if (getActivity(job))
      getActivity(job)->repairs += goesOn ? wrong.count : 1;
    if (goesOn) {
      launchSegments(job, ForSyDeRun, stretch, first, last);
      outcome->cost += cost;
      continue;
    }
    // The first wrong one has its true entry by now, and ends the stretch.
    outcome->kept = min(outcome->kept, (wrong.first + 1) * stretch.length);
    outcome->cost +=
        forsydeGetSegmentCost(job->feedback, ForSyDeRun, stretch, 1);
    stretch.end = stretch.begin + outcome->kept;
    launchSegments(job, ForSyDeRun, stretch, wrong.first, wrong.first + 1);
    return;
  }
}

/// Returns the tick up to which the results are right.
static int64_t runStretch(const Job *job, ForSyDeStretch stretch) {
  int64_t count = countSegments(stretch), ticks = stretch.end - stretch.begin;
  bool guesses = job->feedback.kernels->segments.guesses;
  Outcome outcome = {
      .kept = ticks,
      .cost =
          forsydeGetSegmentCost(job->feedback, ForSyDePrepare, stretch, count) +
          forsydeGetSegmentCost(job->feedback, ForSyDeRun, stretch, count)};
  double start = forsydeNow();
  launchSegments(job, ForSyDePrepare, stretch, 0, count);
  if (!guesses)
    launchLink(job, count);
  launchSegments(job, ForSyDeRun, stretch, 0, count);
  if (guesses)
    repair(job, stretch, &outcome);
  // Only the clock knows whether LLVM has vectorised the segments. The bound
  // is for a thread that had to wait for a processor.
  if (job->side == ForSyDeHost && job->feedback.forecast->tickSeconds > 0)
    outcome.cost =
        fmin((forsydeNow() - start) / job->feedback.forecast->tickSeconds,
             outcome.cost + (double)ticks);
  forsydeRecordStretch(job->feedback, stretch, outcome);
  markWritten(job, stretch.begin, stretch.begin + outcome.kept);
  return stretch.begin + outcome.kept;
}

//===----------------------------------------------------------------------===//
// In order
//===----------------------------------------------------------------------===//

/// Whether a block is too short to be worth moving its data to the host.
static bool staysOnDevice(const Job *job) {
  const forsyde_instance *core = &job->instance->core;
  const ForSyDeKernel *inOrder = job->feedback.kernels;
  if (inOrder->isOnDevice || job->side == ForSyDeHost)
    return false;
  bool isThere = false;
  for (int32_t i = 0; i < inOrder->numBuffers; ++i) {
    const ForSyDeBuffer *buffer = &core->buffers[inOrder->buffers[i]];
    if (forsydeIsPerTick(buffer))
      isThere |= buffer->argument ? buffer->argumentSide == ForSyDeDevice
                                  : forsydeIsOutdated(buffer, ForSyDeHost);
  }
  const double roundTrip = 4 * (forsydeBus.latency + forsydeGpu.waitTime);
  return isThere &&
         forsydeEstimateSegments(&inOrder[ForSyDeRun], 1, core->ticks, 1) <
             forsydeEstimateKernel(inOrder, core->ticks, 1) + roundTrip;
}

static void runInOrder(const Job *job, int64_t begin, int64_t end) {
  forsyde_instance *core = &job->instance->core;
  if (end - begin == core->ticks && staysOnDevice(job)) {
    ForSyDeStretch all = {0, end, alignUp(end, ForSyDeTickGrain), 0};
    launchSegments(job, ForSyDePrepare, all, 0, 1);
    launchSegments(job, ForSyDeRun, all, 0, 1);
    markWritten(job, 0, end);
    return;
  }
  bool isTimed = job->side == ForSyDeHost && end - begin >= MinTicks;
  double start = isTimed ? forsydeNow() : 0;
  forsydeLaunch(core, job->kernel, begin, end);
  if (isTimed)
    job->feedback.forecast->tickSeconds =
        fmax(forsydeNow() - start, 1e-9) / (double)(end - begin);
}

/// The first tick from `tick` on at which a stretch of segments may start.
static int64_t findStart(const Job *job, int64_t tick) {
  const ForSyDeSegments *segments = &job->feedback.kernels->segments;
  const Forecast *forecast = job->feedback.forecast;
  int64_t start = tick + forecast->rest;
  if (job->side == ForSyDeHost) {
    start = max(start, segments->margin);
    if (forecast->tickSeconds == 0 && !segments->forced[0])
      start = max(start, tick + MinTicks);
  }
  if (segments->period == 0)
    return start;
  // The very first run has no earlier total, and so goes in order.
  const ForSyDeBuffer *clock = &job->instance->core.buffers[segments->clock];
  int64_t first = *(const int64_t *)clock->storage.data[ForSyDeHost];
  return alignUp(max(first + start, 1), segments->period) - first;
}

void forsydeLaunchSegments(forsyde_instance *core, int32_t kernel) {
  Instance *instance = (Instance *)core;
  const ForSyDeKernel *kernels = &core->program->kernels[kernel];
  Forecast *forecast = &instance->forecasts[numberKernel(instance, kernel)];
  Job job = {instance,
             kernel,
             {kernels, 1, forecast, instance->ticksAfterTrial},
             core->onGpu && kernels[ForSyDeRun].isOnDevice ? ForSyDeDevice
                                                           : ForSyDeHost};
  if (instance->part.isByLanes) {
    forsydeLaunch(core, kernel, 0, core->ticks);
    return;
  }
  if (core->ticks < MinTicks && !kernels->segments.forced[0]) {
    runInOrder(&job, 0, core->ticks);
    return;
  }

  job.feedback.threads = forsydeCountPoolThreads(core->options.threads);
  int64_t end =
      core->ticks - (job.side == ForSyDeHost ? kernels->segments.margin : 0);
  for (int64_t tick = 0; tick < core->ticks && !hasFailed(&job);) {
    int64_t start = findStart(&job, tick);
    bool wasResting = forecast->rest > 0;
    ForSyDeStretch stretch;
    bool hasStretch = start < end && !wasResting &&
                      forsydeChooseStretch(job.feedback, start, end, &stretch);
    if (!hasStretch)
      start = forecast->rest > 0 ? min(tick + forecast->rest, core->ticks)
                                 : core->ticks;
    bool rests = forecast->rest > 0;
    if (start > tick)
      runInOrder(&job, tick, start);
    forecast->rest = max(forecast->rest - (start - tick), 0);
    tick = hasStretch ? runStretch(&job, stretch) : start;
    if (kernels->segments.guesses && !wasResting &&
        (rests || forecast->rest > 0) && getActivity(&job))
      ++getActivity(&job)->fallbacks;
  }
}

int64_t forsydeGetTrialTicks(const Instance *instance) {
  const forsyde_instance *core = &instance->core;
  int64_t bytes = 0;
  for (int32_t k = 0; k < core->program->numKernels; ++k) {
    const ForSyDeKernel *kernel = &core->program->kernels[k];
    if (kernel->segments.guesses && !kernel->segments.forced[0] &&
        !kernel->isOnDevice && kernel[ForSyDeRun].isOnDevice &&
        !instance->forecasts[numberKernel(instance, k)].isProven)
      bytes += kernel->tickBytes;
  }
  if (bytes == 0 || instance->part.isByLanes)
    return INT64_MAX;
  return forsydeFloorPowerOfTwo(
      max(core->budgets[ForSyDeHost] / bytes, MinTrialTicks));
}
