//===- Choice.c - Which target is faster for a call -----------------------===//

#include "Targets/Choice.h"

#include "Cpu/ThreadPool.h"
#include "Targets/Instance.h"

#include <math.h>

enum {
  /// The calls that settle a record. The first only warms up.
  Trials = 4,
  /// After this many calls, the other side gets its last two trials again.
  RetrialAge = 256,
  /// The factor by which an estimate may be too high.
  Doubt = 3,
  /// How many calls that are too short for a GPU go by unweighed.
  ShortRepeats = 255,
};

/// No GPU call is as short as the first. In one as long as the second, warming
/// up hardly shows.
static const double shortSeconds = 3e-6, longSeconds = 20e-3;
static const double firstProbeSeconds = 250e-6;
/// Leaving a side moves the state, so the other has to be this much faster.
static const double switchingGain = 1.05;

static void weighCall(Instance *instance, ForSyDeCall call) {
  Choice *choice = &instance->choice;
  // A small job is spared even the reading of its quota.
  call.threads = 1;
  double cpu = forsydeEstimateCpu(instance->core.model->cpu, call);
  if (cpu > shortSeconds) {
    call.threads = forsydeCountPoolThreads(instance->core.options.threads);
    cpu = forsydeEstimateCpu(instance->core.model->cpu, call);
  }
  choice->call = call;
  choice->repeats = 0;
  choice->gain = 0;
  choice->estimates[ForSyDeHost] = cpu;
  choice->estimates[ForSyDeDevice] =
      forsydeEstimateGpu(instance->core.model->gpu, call);
  choice->pending = choice->records[call.deviceBytes > call.hostBytes]
                                   [__builtin_clzll(call.ticks)];
}

static double getExpectedSeconds(const Choice *choice, ForSyDeSide side) {
  float ratio = choice->pending[side].ratio;
  if (ratio == 0)
    ratio = choice->lastRatio[side];
  return choice->estimates[side] * (ratio == 0 ? 1 : ratio);
}

/// Gives a side the benefit of the doubt until it has been tried.
static double getHopedSeconds(const Instance *instance, ForSyDeSide side) {
  const Choice *choice = &instance->choice;
  bool isOpen = choice->pending[side].calls < Trials;
  return getExpectedSeconds(choice, side) / (isOpen ? Doubt : 1);
}

static bool isWorthStarting(Instance *instance) {
  Choice *choice = &instance->choice;
  if (getHopedSeconds(instance, ForSyDeDevice) >=
      getHopedSeconds(instance, ForSyDeHost))
    return false;
  bool isRunning = forsydeIsCudaRunning(&instance->device.cuda,
                                        instance->core.options.device);
  double gpu = isRunning ? getHopedSeconds(instance, ForSyDeDevice)
                         : getExpectedSeconds(choice, ForSyDeDevice);
  choice->gain = fmax(getExpectedSeconds(choice, ForSyDeHost) - gpu, 0);
  double calls =
      fmax((double)choice->ticksToCome / (double)choice->call.ticks, 1);
  return choice->gain > 0 && choice->lostSeconds + (choice->gain * calls) >=
                                 forsydeEstimateStart(choice->call, isRunning);
}

/// Shortens a call whose time on the CPU is still a guess.
static void planProbe(Choice *choice, const ForSyDeProgram *program) {
  if (choice->lastRatio[ForSyDeHost] != 0 ||
      choice->pending[ForSyDeHost].calls > 0)
    return;
  double share = ldexp(firstProbeSeconds, 2 * choice->numProbes) /
                 choice->estimates[ForSyDeHost];
  if (share > 0.25 || choice->ticks == 1)
    return;
  ForSyDeCall probe = choice->call;
  probe.ticks =
      forsydeFloorPowerOfTwo(max((int64_t)(share * (double)probe.ticks), 1));
  choice->ticks = probe.ticks;
  choice->estimates[ForSyDeHost] = forsydeEstimateCpu(program, probe);
  ++choice->numProbes;
}

ForSyDeSide forsydeChooseSide(Instance *instance, ForSyDeCall call) {
  Choice *choice = &instance->choice;
  if (choice->repeats > 0 && call.ticks == choice->call.ticks &&
      call.deviceBytes == choice->call.deviceBytes) {
    --choice->repeats;
    return ForSyDeHost;
  }
  weighCall(instance, call);
  if (!instance->hasGpu) {
    if (isWorthStarting(instance))
      return ForSyDeDevice;
    planProbe(choice, instance->core.model->cpu);
    return ForSyDeHost;
  }
  ForSyDeSide present = instance->core.onGpu ? ForSyDeDevice : ForSyDeHost;
  ForSyDeSide other = instance->core.onGpu ? ForSyDeHost : ForSyDeDevice;
  return switchingGain * getHopedSeconds(instance, other) <
                 getHopedSeconds(instance, present)
             ? other
             : present;
}

void forsydeRecordCall(Choice *choice, ForSyDeSide side, double seconds) {
  Record *record = &choice->pending[side];
  Record *other =
      &choice->pending[side == ForSyDeHost ? ForSyDeDevice : ForSyDeHost];
  choice->pending = NULL;
  double share = (double)choice->ticks / (double)choice->call.ticks;
  choice->lostSeconds += share * choice->gain;
  float ratio = (float)(seconds / choice->estimates[side]);
  if (seconds > longSeconds)
    choice->lastRatio[side] = ratio;
  if (choice->ticks < choice->call.ticks)
    return;
  if (record->calls == Trials) {
    // Follows a lasting change, and shrugs off one interrupted call.
    record->ratio += (fminf(ratio, 1.5F * record->ratio) - record->ratio) / 4;
    record->age = (record->age + 1) % RetrialAge;
    if (record->age == 0 && other->calls == Trials)
      other->calls -= 2;
  } else if (++record->calls > 1 || seconds > longSeconds) {
    record->ratio = record->ratio == 0 ? ratio : fminf(record->ratio, ratio);
  }
  if (side == ForSyDeHost && seconds < shortSeconds)
    choice->repeats = ShortRepeats;
}
