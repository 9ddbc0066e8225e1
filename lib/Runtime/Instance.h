//===- Instance.h - One running copy of a model -------------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_INSTANCE_H
#define FORSYDE_LIB_RUNTIME_INSTANCE_H

#include "Buffers.h"
#include "Choice.h"
#include "Pieces.h"
#include "Statics.h"

#include <pthread.h>
#include <sys/queue.h>

/// What the present call leaves out.
typedef enum Omission {
  OmitsNothing,
  /// The lanes that its part does not need.
  OmitsLanes,
  /// All that depends on the state, since it runs an overlap to renew that.
  OmitsPast
} Omission;

struct forsyde_instance {
  const ForSyDeModel *model;
  /// The one for the present target.
  const ForSyDeProgram *program;
  forsyde_options options;
  /// Held for the length of each call.
  pthread_mutex_t mutex;
  Error error;
  /// Whether a call that failed halfway has left the state unknown.
  bool needsReset;
  LIST_ENTRY(forsyde_instance) siblings;
  /// Whether a fork has left it unusable, for the reason in `error`.
  bool isAbandoned;
  /// It has no `shouldStop` unless calls can be interrupted.
  Watch watch;

  /// Whether `device` kernels run there. An instance on the CPU opens the
  /// device too, once it is given memory that it has to copy from there.
  bool onGpu;
  /// Whether the kernels and the lasting buffers are there.
  bool hasGpu;
  /// Whether each call chooses its target.
  bool chooses;
  Error whyNotGpu;
  Device device;

  Buffer *buffers;
  Statics statics;
  /// On each target, the most bytes that a block of several ticks may need.
  int64_t budgets[NumSides];
  /// The length of the present block.
  int64_t ticks;
  /// Whether it has run a `serial` kernel, which cannot be undone or repeated.
  bool hasSideEffects;
  /// Whether the call is going to wait for the device before it returns.
  bool mustFinish;
  /// One for each kernel of the model.
  Pace *paces;
  /// Room for the buffers of any kernel, and for its locals on one thread.
  void **pointers;
  void *locals;
  Flow *flows;

  /// Null unless the options ask for it.
  forsyde_activity *profile;
  Choice choice;

  Omission omission;
  ForSyDePart part;
  /// The instances on the other `devices`; null unless calls are divided.
  struct Group *group;
  char division[512];
};

/// The position of the present program's kernel among those of the model.
static inline int32_t numberKernel(const forsyde_instance *instance,
                                   int32_t kernel) {
  const ForSyDeProgram *cpu = instance->model->cpu;
  return instance->program == cpu ? kernel : cpu->numKernels + kernel;
}

/// Bracket a call of the API. The second follows even if the first fails.
bool forsydeBeginCall(forsyde_instance *instance);
forsyde_status forsydeEndCall(forsyde_instance *instance);

/// The member of ForSyDePartTable.
void forsydeSetWatch(forsyde_instance *instance, bool (*shouldStop)(void));

/// Fails while the instance needs a reset.
bool forsydeCheckUsable(forsyde_instance *instance);

/// Checks the caller's memory for a port, and finds the side that it is on.
bool forsydeLocate(forsyde_instance *instance, const ForSyDeBufferInfo *port,
                   const void *pointer, Side *side);

/// Checks a call's arguments, and notes them in their buffers.
bool forsydeBindArguments(forsyde_instance *instance, int64_t ticks,
                          void *const *arguments);
/// Runs the call that is bound. Returns the number of ticks that ran.
int64_t forsydeRunBound(forsyde_instance *instance, int64_t ticks);

/// Brings the host's copy of the state up to date, and waits for the device.
bool forsydeFetchState(forsyde_instance *instance);

/// Give a new instance its target, and a call whose arguments are bound. That
/// holds for its first `choice.ticks`.
bool forsydeChooseFirstTarget(forsyde_instance *instance);
bool forsydeChooseTarget(forsyde_instance *instance, int64_t ticks);
/// After the GPU has proved unavailable or full: whether the instance may take
/// the CPU instead. If so, it does from now on, and the error is cleared.
bool forsydeFallBackToCpu(forsyde_instance *instance);

#endif // FORSYDE_LIB_RUNTIME_INSTANCE_H
