//===- Statics.h - Each instance's own static variables -----------*- C -*-===//
//
// A model's functions find their variables at fixed addresses. Instances take
// turns to have their values there; the others' wait in copies.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_STATICS_H
#define FORSYDE_LIB_RUNTIME_STATICS_H

#include "Error.h"
#include "Range.h"
#include "forsyde/Runtime/Program.h"

typedef struct Statics {
  /// Null if there are no variables, and then the functions below do nothing.
  const ForSyDeModel *model;
  int64_t bytes;
  char *copy;
  /// Among the variables, if the model can end. Only use it under the lock.
  ForSyDeCourse *course;
} Statics;

bool forsydeCreateStatics(Statics *statics, const ForSyDeModel *model,
                          Error *error);
void forsydeDestroyStatics(Statics *statics);

/// Puts this instance's values in place, and keeps others out until unlocked.
void forsydeLockStatics(Statics *statics);
void forsydeUnlockStatics(Statics *statics);

static inline int64_t getTicksLeft(const Statics *statics) {
  const ForSyDeCourse *course = statics->course;
  return course ? max(course->end - course->tick, 0) : INT64_MAX;
}

/// After a block: how many of its ticks came before the model's end.
static inline int64_t advanceCourse(Statics *statics, int64_t ticks) {
  ticks = min(ticks, getTicksLeft(statics));
  if (statics->course)
    statics->course->tick += ticks;
  return ticks;
}

/// Fails if a function has, or if a call `fellShort` of its ticks.
void forsydeCheckCourse(const ForSyDeCourse *course, bool fellShort,
                        Error *error);

/// In a forked child: frees the lock, which another thread may have held.
void forsydeRecoverStatics(const ForSyDeModel *model);

/// An image has the variables, and then names the library that they point into.
static inline int64_t getImageBytes(const Statics *statics) {
  return statics->bytes ? statics->bytes + (int64_t)sizeof(uint64_t) : 0;
}

/// These take the lock themselves. An image is of use only if the variables are
/// plain. One that points into another library is refused.
bool forsydeCheckStaticsArePlain(Statics *statics, Error *error);
void forsydeResetStatics(Statics *statics);
void forsydeSaveStatics(Statics *statics, char *image);
bool forsydeLoadStatics(Statics *statics, const char *image, Error *error);

#endif // FORSYDE_LIB_RUNTIME_STATICS_H
