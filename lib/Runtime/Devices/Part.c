//===- Part.c - An instance's share of a call -----------------------------===//

#include "Devices/Part.h"

//===----------------------------------------------------------------------===//
// Dividing
//===----------------------------------------------------------------------===//

/// Ticks are the better cut, since their data lies together. But few of them
/// come out uneven, and an overlap is work done twice.
static bool prefersLanes(const ForSyDePartition *partition, int64_t ticks,
                         int32_t count) {
  int64_t even = ticks / count;
  int64_t excess = (ticks % count != 0) + partition->overlap;
  return partition->byLanes && (!partition->byTicks || excess > even / 8);
}

ForSyDePart forsydeGetPart(const Instance *instance, int64_t ticks,
                           int32_t index, int32_t count) {
  const ForSyDePartition *partition = &instance->core.program->partition;
  if (count > 1 && prefersLanes(partition, ticks, count))
    return (ForSyDePart){index, count, 0, ticks, .isByLanes = true};
  // The first part holds the overlap of the second.
  int64_t most = partition->byTicks ? ticks / max(partition->overlap, 1) : 1;
  count = (int32_t)max(min(count, most), 1);
  return (ForSyDePart){index,
                       count,
                       getShare(ticks, min(index, count), count),
                       getShare(ticks, min(index + 1, count), count),
                       index > 0 && index < count ? partition->overlap : 0,
                       false};
}

void forsydeExplainUndivided(Instance *instance, const char *reason) {
  (void)snprintf(instance->division, sizeof(instance->division),
                 "not divided, since %.480s", reason);
}

void forsydeExplainPart(Instance *instance, ForSyDePart part) {
  const ForSyDePartition *partition = &instance->core.program->partition;
  char *text = instance->division;
  size_t room = sizeof(instance->division);
  const char *byTicks =
      partition->byTicks ? "there are too few ticks" : partition->whyNotByTicks;
  if (part.count > 1)
    (void)snprintf(text, room, "divided by %s into %d parts",
                   part.isByLanes ? "lanes" : "ticks", part.count);
  else if (strcmp(byTicks, partition->whyNotByLanes) == 0)
    forsydeExplainUndivided(instance, byTicks);
  else
    (void)snprintf(text, room, "not divided, since %s, and %s", byTicks,
                   partition->whyNotByLanes);
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

static void setPart(Instance *instance, ForSyDePart part, bool runsOverlap) {
  forsyde_instance *core = &instance->core;
  instance->part = part;
  core->runsOverlap = runsOverlap;
  core->reservedTicks = 0;
  for (int32_t i = 0; i < core->model->numArguments; ++i) {
    ForSyDeBuffer *buffer = &core->buffers[i];
    buffer->isPrivate = (runsOverlap || part.isByLanes) &&
                        buffer->info->kind == ForSyDeOutput &&
                        buffer->used[ForSyDeHost];
  }
}

int64_t forsydeRunPart(Instance *instance, ForSyDePart part, bool runsOverlap,
                       int64_t ticks, void *const *arguments, int64_t skipped) {
  forsyde_instance *core = &instance->core;
  int64_t done = 0;
  setPart(instance, part, runsOverlap);
  if (ticks > 0 && forsydeBindArguments(core, ticks, arguments)) {
    for (int32_t i = 0; i < core->model->numArguments; ++i)
      if (core->buffers[i].argument)
        core->buffers[i].argument +=
            skipped * core->buffers[i].info->tokenBytes;
    done = forsydeRunBound(instance, ticks);
  }
  setPart(instance, (ForSyDePart){0}, /*runsOverlap=*/false);
  return done;
}

//===----------------------------------------------------------------------===//
// The table
//===----------------------------------------------------------------------===//

static ForSyDePart divide(forsyde_instance *instance, int64_t ticks,
                          int32_t index, int32_t count) {
  ForSyDePart part = forsydeGetPart((Instance *)instance, ticks, index, count);
  if (count > 1)
    forsydeExplainPart((Instance *)instance, part);
  return part;
}

static forsyde_status prime(forsyde_instance *instance, ForSyDePart part,
                            void *const *arguments) {
  if (forsydeBeginCall(instance) && forsydeCheckUsable(instance))
    forsydeRunPart((Instance *)instance, part, /*runsOverlap=*/true,
                   part.overlap, arguments, 0);
  return forsydeEndCall(instance);
}

static forsyde_status run(forsyde_instance *instance, ForSyDePart part,
                          int64_t ticks, void *const *arguments,
                          int64_t *done) {
  ticks = forsydeBeginCall(instance) && forsydeCheckUsable(instance)
              ? forsydeRunPart((Instance *)instance, part,
                               /*runsOverlap=*/false, ticks, arguments, 0)
              : 0;
  return forsydeEndRun(instance, ticks, done);
}

static void setWatch(forsyde_instance *core, bool (*shouldStop)(void)) {
  Instance *instance = (Instance *)core;
  instance->watch.shouldStop = shouldStop;
  instance->device.watch = shouldStop ? &instance->watch : NULL;
}

const ForSyDePartTable forsydePartTable = {divide, forsydeGetBand, prime, run,
                                           setWatch};
