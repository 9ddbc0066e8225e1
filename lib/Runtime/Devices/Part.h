//===- Part.h - An instance's share of a call ---------------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_DEVICES_PART_H
#define FORSYDE_LIB_RUNTIME_DEVICES_PART_H

#include "Targets/Instance.h"

/// That of the present program, unless each part would count ticks towards an
/// end.
const ForSyDePartition *forsydeGetPartition(const Instance *instance);

/// Divides `ticks` among at most `count` parts, and gives one of them.
ForSyDePart forsydeGetPart(const Instance *instance, int64_t ticks,
                           int32_t index, int32_t count);

/// Set the instance's `division`.
void forsydeExplainPart(Instance *instance, ForSyDePart part);
void forsydeExplainUndivided(Instance *instance, const char *reason);

/// What a part reads of an input, or owns of any other buffer.
ForSyDeBand forsydeGetBand(const Instance *instance, int32_t index,
                           ForSyDePart part);

/// Within a call, these do what the members of ForSyDePartTable do.
bool forsydePrime(Instance *instance, ForSyDePart part, void *const *arguments);
int64_t forsydeRunPart(Instance *instance, ForSyDePart part, int64_t ticks,
                       void *const *arguments);

/// The buffer of the argument at that position, or -1 after the last.
int32_t forsydeFindArgument(const ForSyDeModel *model, int32_t position);

#endif // FORSYDE_LIB_RUNTIME_DEVICES_PART_H
