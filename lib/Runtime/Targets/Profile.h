//===- Profile.h - The time of each kernel and copy ---------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_TARGETS_PROFILE_H
#define FORSYDE_LIB_RUNTIME_TARGETS_PROFILE_H

#include "forsyde/Runtime/Program.h"

/// An activity for each side of each kernel, and then of each buffer. Null if
/// memory has run out; otherwise for `free`.
forsyde_activity *forsydeCreateProfile(const ForSyDeModel *model);

/// Adds one profile's figures to another's, and clears them.
void forsydeMoveProfile(const ForSyDeModel *model, forsyde_activity *to,
                        forsyde_activity *from);

static inline void addActivity(forsyde_activity *activity, int64_t count,
                               int64_t bytes, double seconds) {
  activity->count += count;
  activity->bytes += bytes;
  activity->seconds += seconds;
}

#endif // FORSYDE_LIB_RUNTIME_TARGETS_PROFILE_H
