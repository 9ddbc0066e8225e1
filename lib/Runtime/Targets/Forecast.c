//===- Forecast.c - Whether and how to run feedback in segments -----------===//

#include "Targets/Forecast.h"

#include "Cpu/Range.h"
#include "forsyde/Runtime/CostModel.h"
#include "forsyde/Runtime/Machine.h"

#include <math.h>

enum {
  FirstWarmUp = 256,
  ProbeSegments = 32,
  /// Probes may lose one part in so many of the time in order.
  Thrift = 32,
  /// Most feedback is stable, so the very first probe may take more.
  FirstThrift = 8,
  /// Each further rest is twice as long for its debt, up to so many times.
  MaxDoublings = 4,
  /// The stretches without a repair after which a shorter warm-up gets a try.
  Patience = 16,
  /// A segment's operations, which bound the time of a launch.
  MaxOperations = 1 << 22,
  /// On the host, longer segments than these gain nothing, and risk more.
  HostTicks = 16384,
  WarmUpsPerHostSegment = 32,
  /// Repairs may take so many times as long as the stretch itself.
  MaxRepairShare = 8,
  /// A forced stretch has few segments, so that a short test has several.
  ForcedSegments = 40,
};

/// The share of the time in order that segments may take.
static const double maxShare = 0.7;

/// The estimate for a tick in order. Beyond the few operations that wait for
/// each other, a core overlaps those of a tick. That matters only beside a GPU.
static double estimateTick(Feedback feedback) {
  const int64_t ticks = 1 << 20;
  const double chainSeconds = 3 / forsydeCpu.scalarWorkRate;
  const ForSyDeKernel *inOrder = feedback.kernels;
  double seconds =
      forsydeEstimateKernel(inOrder, ticks, feedback.threads) / (double)ticks;
  if (inOrder->isOnDevice == inOrder[ForSyDeRun].isOnDevice)
    return seconds;
  return fmax(seconds / 4, fmin(seconds, chainSeconds));
}

double forsydeGetSegmentCost(Feedback feedback, int32_t kernel,
                             ForSyDeStretch stretch, int64_t count) {
  const ForSyDeKernel *info = &feedback.kernels[kernel];
  double seconds = forsydeEstimateSegments(
      info, count, kernel == ForSyDePrepare ? stretch.warmUp : stretch.length,
      feedback.threads);
  // A link follows each, and the host has to see its flags.
  if (info->isOnDevice && kernel == ForSyDeRun)
    seconds += forsydeGpu.launchTime + forsydeGpu.waitTime + forsydeBus.latency;
  return seconds / estimateTick(feedback);
}

static double getCost(Feedback feedback, ForSyDeStretch stretch) {
  int64_t count = countSegments(stretch);
  return forsydeGetSegmentCost(feedback, ForSyDePrepare, stretch, count) +
         forsydeGetSegmentCost(feedback, ForSyDeRun, stretch, count);
}

/// Up to `count` segments of about `length`, in whole batches on the host.
static ForSyDeStretch cut(Feedback feedback, int64_t begin, int64_t end,
                          int64_t count, int64_t length, int64_t warmUp) {
  const ForSyDeKernel *run = &feedback.kernels[ForSyDeRun];
  const ForSyDeSegments *segments = &feedback.kernels->segments;
  if (segments->period) {
    length = segments->period;
  } else if (!segments->forced[0]) {
    // At an odd multiple, the segments do not compete for the sets of a cache.
    int64_t grains = run->isOnDevice ? divideCeil(length, ForSyDeTickGrain)
                                     : (length / ForSyDeTickGrain) - 1;
    length = (max(grains, divideCeil(warmUp, ForSyDeTickGrain)) | 1) *
             ForSyDeTickGrain;
  }
  count = min(count, segments->capacity);
  if (!run->isOnDevice)
    count = alignDown(min(count, (end - begin) / length),
                      segments->forced[0] ? 1 : run->items);
  return (ForSyDeStretch){begin, min(begin + (count * length), end), length,
                          segments->guesses ? min(warmUp, length) : length};
}

/// Enough segments to fill the machine, as far as each can be longer than its
/// warm-up.
static ForSyDeStretch cutEvenly(Feedback feedback, int64_t begin, int64_t end) {
  const ForSyDeKernel *run = &feedback.kernels[ForSyDeRun];
  int64_t warmUp = feedback.forecast->warmUp, ticks = end - begin;
  int64_t count = feedback.kernels->segments.capacity;
  int64_t longest = MaxOperations / max(run->cost, 1);
  if (!run->isOnDevice) {
    longest = max(HostTicks, WarmUpsPerHostSegment * warmUp);
    if (!feedback.kernels->segments.period)
      count = max(min(ticks / (2 * warmUp) / run->items, feedback.threads), 1) *
              run->items;
  }
  int64_t length = run->isOnDevice ? divideCeil(ticks, count) : ticks / count;
  return cut(feedback, begin, end, count, min(length, longest), warmUp);
}

static void startRest(Forecast *forecast) {
  double debt = ldexp(forecast->debt, min(forecast->rests++, MaxDoublings));
  forecast->rest = forecast->lastRest = (int64_t)(Thrift * debt) + 1;
  forecast->debt = 0;
  forecast->warmUp = FirstWarmUp;
  forecast->isProven = false;
}

bool forsydeChooseStretch(Feedback feedback, int64_t begin, int64_t end,
                          ForSyDeStretch *stretch) {
  const ForSyDeSegments *segments = &feedback.kernels->segments;
  Forecast *forecast = feedback.forecast;
  if (segments->forced[0]) {
    *stretch = cut(feedback, begin, end, ForcedSegments, segments->forced[0],
                   segments->forced[1]);
    return countSegments(*stretch) > 1;
  }
  forecast->warmUp = max(forecast->warmUp, FirstWarmUp);
  bool probes = segments->guesses && !forecast->isProven;
  int64_t horizon = end + (probes ? feedback.ticksToCome : 0);
  *stretch = cutEvenly(feedback, begin, horizon);
  bool pays =
      countSegments(*stretch) > 1 &&
      forecast->warmUp * feedback.kernels[ForSyDeRun].cost <= MaxOperations &&
      getCost(feedback, *stretch) < maxShare * (double)(stretch->end - begin);
  double risk = 0;
  if (pays && probes) {
    *stretch = cut(feedback, begin, min(stretch->end, end), ProbeSegments,
                   forecast->warmUp, forecast->warmUp);
    // The next block may have room for a probe that this one lacks.
    pays = countSegments(*stretch) > 1;
    if (!pays && begin > 0 && horizon > end)
      return false;
    risk = getCost(feedback, *stretch);
  }
  int thrift = forecast->setbacks == 0 ? FirstThrift : Thrift;
  if (pays && thrift * (forecast->debt + risk) <=
                  (double)(horizon - begin + forecast->lastRest))
    return true;
  if (forecast->debt > 0 && (pays || !forecast->isProven))
    startRest(forecast);
  else if (pays)
    // Many short calls earn a probe as a long one does.
    forecast->lastRest += end - begin;
  return false;
}

bool forsydeIsWorthRepairing(Feedback feedback, ForSyDeStretch stretch,
                             int64_t rounds, int64_t wrong, double cost) {
  const int64_t *forced = feedback.kernels->segments.forced;
  if (forced[0])
    return rounds < forced[2];
  // So many failures call for a longer warm-up instead.
  if (wrong > 1 && 2 * wrong > countSegments(stretch))
    return false;
  return cost <= fmin(maxShare * (double)(stretch.end - stretch.begin),
                      MaxRepairShare * getCost(feedback, stretch));
}

void forsydeRecordStretch(Feedback feedback, ForSyDeStretch stretch,
                          Outcome outcome) {
  Forecast *forecast = feedback.forecast;
  int64_t ticks = stretch.end - stretch.begin, count = countSegments(stretch);
  bool isFinished = outcome.kept == ticks;
  if (feedback.kernels->segments.forced[0]) {
    forecast->rest = isFinished ? 0 : stretch.length + 1;
    return;
  }
  // Gains pay for later setbacks, but only for a few.
  forecast->debt = fmax(forecast->debt + outcome.cost - (double)outcome.kept,
                        fmin(forecast->debt, -2 * (double)ticks));
  if (forecast->isProven && forecast->debt < 0)
    forecast->rests = 0;
  forecast->isProven = isFinished;

  // A few wrong segments in a stretch that was given up are more likely due to
  // a pause in the input. The next stretch then guesses the state within it.
  if (outcome.wrong > (isFinished ? count / 1024 : count / 8)) {
    forecast->warmUp *= isFinished ? 2 : 4;
    forecast->cleanStretches = 0;
    ++forecast->setbacks;
  } else if (outcome.wrong == 0 &&
             ++forecast->cleanStretches >=
                 Patience << min(forecast->setbacks, 2 * MaxDoublings)) {
    forecast->warmUp = alignDown(forecast->warmUp * 3 / 4, ForSyDeTickGrain);
    forecast->cleanStretches = 0;
  }
}
