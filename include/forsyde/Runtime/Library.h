/*===- Library.h - The functions that a stub calls ----------------*- C -*-===*/

#ifndef FORSYDE_RUNTIME_LIBRARY_H
#define FORSYDE_RUNTIME_LIBRARY_H

#include "forsyde/Runtime/Program.h"

/* The steps of `runBlock`. After a failure they do nothing. */
void forsydeLaunch(forsyde_instance *instance, int32_t kernel,
                   int64_t tickBegin, int64_t tickEnd);
/* The same for all the ticks of the block, in segments where that pays. */
void forsydeLaunchSegments(forsyde_instance *instance, int32_t kernel);
void forsydeSwap(forsyde_instance *instance, int32_t first, int32_t second);
/* Whether a `plan.repeat` goes on. `counter` and `active` are -1 if absent. */
bool forsydeBeginRound(forsyde_instance *instance, int64_t round,
                       int32_t counter, int32_t active, int64_t tickBegin,
                       int64_t tickEnd);

/* The members of `forsyde_table`. */
forsyde_status forsydeCreate(const ForSyDeModel *model,
                             forsyde_instance **result,
                             const forsyde_options *options);
forsyde_status forsydeRun(forsyde_instance *instance, int64_t ticks,
                          void *const *arguments, int64_t *done);
forsyde_status forsydeSet(forsyde_instance *instance, int32_t parameter,
                          const void *value);
forsyde_status forsydeReset(forsyde_instance *instance);
const char *forsydeGetError(const forsyde_instance *instance);
void forsydeDestroy(forsyde_instance *instance);
int64_t forsydeGetStateBytes(const forsyde_instance *instance);
forsyde_status forsydeSave(forsyde_instance *instance, void *state,
                           int64_t bytes);
forsyde_status forsydeLoad(forsyde_instance *instance, const void *state,
                           int64_t bytes);
forsyde_target forsydeGetTarget(const forsyde_instance *instance);
const char *forsydeGetDevice(const forsyde_instance *instance);
int64_t forsydeGetLaunches(const forsyde_instance *instance);
const forsyde_activity *forsydeGetProfile(const forsyde_instance *instance,
                                          int32_t index);
forsyde_status forsydeUseStream(forsyde_instance *instance, void *stream);
const char *forsydeGetDivision(const forsyde_instance *instance);
extern const struct ForSyDePartTable forsydePartTable;
forsyde_status forsydeResize(forsyde_instance *instance, const int64_t *sizes);
const int64_t *forsydeGetSizes(const forsyde_instance *instance);

#endif /* FORSYDE_RUNTIME_LIBRARY_H */
