//===- Part.c - An instance's share of a call -----------------------------===//

#include "Devices/Part.h"

//===----------------------------------------------------------------------===//
// Dividing
//===----------------------------------------------------------------------===//

const ForSyDePartition *forsydeGetPartition(const Instance *instance) {
  static const char reason[] = "the model can end by itself";
  static const ForSyDePartition closed = {.whyNotByTicks = reason,
                                          .whyNotByLanes = reason};
  const ForSyDePartition *partition = &instance->core.program->partition;
  for (const ForSyDeStatic *it = instance->core.model->statics; it->address;
       ++it)
    if (it->isProgress && (partition->byTicks || partition->byLanes))
      return &closed;
  return partition;
}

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
  const ForSyDePartition *partition = forsydeGetPartition(instance);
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
  const ForSyDePartition *partition = forsydeGetPartition(instance);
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

ForSyDeBand forsydeGetBand(const Instance *instance, int32_t index,
                           ForSyDePart part) {
  const ForSyDeBufferInfo *buffer = &instance->core.model->buffers[index];
  ForSyDeRows rows = instance->core.program->uses[index].rows;
  bool isInput = buffer->kind == ForSyDeInput;
  if (!part.isByLanes || rows.pieces == 0) {
    // What every part computes belongs to the first.
    bool hasAll = !part.isByLanes || isInput || part.index == 0;
    return (ForSyDeBand){buffer->tokenBytes, 0,
                         hasAll ? buffer->tokenBytes : 0};
  }
  Stretch pieces = getStretch(part, rows.pieces, isInput ? rows.halo : 0);
  return (ForSyDeBand){rows.pieces * rows.pieceBytes,
                       pieces.begin * rows.pieceBytes,
                       pieces.end * rows.pieceBytes};
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

static void setOmission(Instance *instance, Omission omission) {
  instance->omission = omission;
  instance->core.reservedTicks = 0;
  instance->core.isPriming = omission == OmitsPast;
  for (int32_t i = 0; i < instance->core.model->numBuffers; ++i) {
    ForSyDeBuffer *buffer = &instance->core.buffers[i];
    instance->bands[i] =
        omission == OmitsLanes && buffer->info->kind <= ForSyDeOutput
            ? forsydeGetBand(instance, i, instance->part)
            : (ForSyDeBand){0};
    buffer->isPrivate = omission != OmitsNothing &&
                        buffer->info->kind == ForSyDeOutput &&
                        buffer->used[ForSyDeHost];
  }
}

static int64_t runOmitting(Instance *instance, Omission omission, int64_t ticks,
                           void *const *arguments) {
  setOmission(instance, omission);
  int64_t done =
      ticks > 0 && forsydeBindArguments(&instance->core, ticks, arguments)
          ? forsydeRunBound(instance, ticks)
          : 0;
  setOmission(instance, OmitsNothing);
  return done;
}

bool forsydePrime(Instance *instance, ForSyDePart part,
                  void *const *arguments) {
  runOmitting(instance, OmitsPast, part.overlap, arguments);
  return instance->core.error.status == FORSYDE_OK;
}

int64_t forsydeRunPart(Instance *instance, ForSyDePart part, int64_t ticks,
                       void *const *arguments) {
  instance->part = part;
  return runOmitting(instance, part.isByLanes ? OmitsLanes : OmitsNothing,
                     ticks, arguments);
}

int32_t forsydeFindArgument(const ForSyDeModel *model, int32_t position) {
  for (ForSyDeBufferKind kind = ForSyDeInput; kind <= ForSyDeOutput; ++kind)
    for (int32_t i = 0; i < model->numBuffers; ++i)
      if (model->buffers[i].kind == kind && position-- == 0)
        return i;
  return -1;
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

static ForSyDeBand getBand(const forsyde_instance *instance, ForSyDePart part,
                           int32_t argument) {
  return forsydeGetBand((const Instance *)instance,
                        forsydeFindArgument(instance->model, argument), part);
}

static forsyde_status prime(forsyde_instance *instance, ForSyDePart part,
                            void *const *arguments) {
  if (forsydeBeginCall(instance) && forsydeCheckUsable(instance))
    forsydePrime((Instance *)instance, part, arguments);
  return forsydeEndCall(instance);
}

static forsyde_status run(forsyde_instance *instance, ForSyDePart part,
                          int64_t ticks, void *const *arguments,
                          int64_t *done) {
  ticks = forsydeBeginCall(instance) && forsydeCheckUsable(instance)
              ? forsydeRunPart((Instance *)instance, part, ticks, arguments)
              : 0;
  return forsydeEndRun(instance, ticks, done);
}

const ForSyDePartTable forsydePartTable = {divide, getBand, prime, run,
                                           forsydeSetWatch};
