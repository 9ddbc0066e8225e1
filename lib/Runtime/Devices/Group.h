//===- Group.h - Dividing calls among several devices -------------*- C -*-===//
//
// The caller's instance leads. It runs the first part of each call, and between
// calls it has the whole state. Each further device has an instance, which
// keeps nothing that matters from one call to the next. The thread pool runs
// the parts side by side.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_DEVICES_GROUP_H
#define FORSYDE_LIB_RUNTIME_DEVICES_GROUP_H

#include "Targets/Instance.h"

/// Gives an instance with several `devices` a group, if calls can be divided.
bool forsydeCreateGroup(Instance *leader);
void forsydeDestroyGroup(Instance *leader);

/// Runs the call that is bound. Returns the number of ticks that ran.
int64_t forsydeRunOnGroup(Instance *leader, int64_t ticks,
                          void *const *arguments);

#endif // FORSYDE_LIB_RUNTIME_DEVICES_GROUP_H
