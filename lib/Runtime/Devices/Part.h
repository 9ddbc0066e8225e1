//===- Part.h - An instance's share of a call ---------------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_DEVICES_PART_H
#define FORSYDE_LIB_RUNTIME_DEVICES_PART_H

#include "Targets/Instance.h"

/// Divides `ticks` among at most `count` parts, and gives one of them.
ForSyDePart forsydeGetPart(const Instance *instance, int64_t ticks,
                           int32_t index, int32_t count);

/// Set the instance's `division`.
void forsydeExplainPart(Instance *instance, ForSyDePart part);
void forsydeExplainUndivided(Instance *instance, const char *reason);

/// Within a call, runs `ticks` of a part or, if `runsOverlap`, of its overlap.
/// Their tokens follow the first `skipped` of each argument. Returns the number
/// that ran.
int64_t forsydeRunPart(Instance *instance, ForSyDePart part, bool runsOverlap,
                       int64_t ticks, void *const *arguments, int64_t skipped);

#endif // FORSYDE_LIB_RUNTIME_DEVICES_PART_H
