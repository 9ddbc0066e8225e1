//===- Instance.h - An instance that can run on either target -----*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_TARGETS_INSTANCE_H
#define FORSYDE_LIB_RUNTIME_TARGETS_INSTANCE_H

#include "Cpu/Slices.h"
#include "Cuda/Bands.h"
#include "Targets/Choice.h"
#include "Targets/Forecast.h"

struct Instance {
  forsyde_instance core;
  /// It has no `shouldStop` unless calls can be interrupted.
  Watch watch;

  /// Whether the kernels and the lasting buffers are on the device. Without
  /// them it may be open too, to copy the caller's memory from there.
  bool hasGpu;
  /// Whether each call chooses its target.
  bool chooses;
  ForSyDeError whyNotGpu;
  Device device;
  Choice choice;

  /// One of each for each kernel of the model.
  Pace *paces;
  Forecast *forecasts;
  /// The `ticksToCome` of each `Feedback`.
  int64_t ticksAfterTrial;
  /// Room for the locals of any kernel on one thread, and for its flows.
  void *locals;
  Flow *flows;
  /// Null unless the options ask for it.
  forsyde_activity *profile;

  /// What the present call runs; all zero unless it has been divided.
  ForSyDePart part;
  /// An instance for each of the `devices`, starting with this one. Null unless
  /// calls are divided.
  Instance **members;
  char division[512];
};

/// A model's kernels are those of its CPU program, and then the others.
static inline int32_t countKernels(const ForSyDeModel *model) {
  return model->cpu->numKernels + (model->gpu ? model->gpu->numKernels : 0);
}

static inline const ForSyDeKernel *getKernel(const ForSyDeModel *model,
                                             int32_t number) {
  int32_t first = model->cpu->numKernels;
  return number < first ? &model->cpu->kernels[number]
                        : &model->gpu->kernels[number - first];
}

typedef struct Stretch {
  int64_t begin, end;
} Stretch;

/// A part's own of `count` lanes or pieces, with a halo.
static inline Stretch getStretch(ForSyDePart part, int64_t count,
                                 int64_t halo) {
  return (Stretch){
      max(getShare(count, part.index, part.count) - halo, 0),
      min(getShare(count, part.index + 1, part.count) + halo, count)};
}

/// Opens the device, unless it is open. A failure leaves it closed.
bool forsydeAcquireDevice(Instance *instance);
/// Closes it, once it holds no buffer.
void forsydeGiveUpDevice(Instance *instance);

/// What a part reads of an input, or owns of any other buffer.
ForSyDeBand forsydeGetBand(const forsyde_instance *core, ForSyDePart part,
                           int32_t index);
/// The copy that brings a buffer's older side up to date.
Flow forsydeGetFlow(const ForSyDeBuffer *buffer);
/// The members `locate` and `migrate` of the back end.
bool forsydeFindSide(forsyde_instance *core, const ForSyDeBufferInfo *port,
                     const void *pointer, ForSyDeSide *side);
bool forsydeTransfer(forsyde_instance *core, const ForSyDeBuffer *buffer);

/// Runs the call that is bound. Returns the number of ticks that ran.
int64_t forsydeRunBound(Instance *instance, int64_t ticks);

/// Give a new instance its target, and a call whose arguments are bound. That
/// holds for its first `choice.ticks`.
bool forsydeChooseFirstTarget(Instance *instance);
bool forsydeChooseTarget(Instance *instance, int64_t ticks);
/// After the GPU has proved unavailable or full: whether the instance may take
/// the CPU instead. If so, it does from now on, and the error is cleared.
bool forsydeFallBackToCpu(Instance *instance);

#endif // FORSYDE_LIB_RUNTIME_TARGETS_INSTANCE_H
