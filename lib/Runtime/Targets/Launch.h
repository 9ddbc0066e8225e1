//===- Launch.h - Running a kernel on the side that it belongs to -*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_TARGETS_LAUNCH_H
#define FORSYDE_LIB_RUNTIME_TARGETS_LAUNCH_H

#include "Targets/Instance.h"

/// The position of the present program's kernel among those of the model.
static inline int32_t numberKernel(const Instance *instance, int32_t kernel) {
  const ForSyDeProgram *cpu = instance->core.model->cpu;
  return instance->core.program == cpu ? kernel : cpu->numKernels + kernel;
}

/// The kernel's row of the profile, or null if there is no profile.
forsyde_activity *forsydeGetActivity(Instance *instance, int32_t kernel,
                                     ForSyDeSide side);

/// Runs a kernel, whose buffers are in place, on a rectangle. `info` stands in
/// for its row of the program.
void forsydeLaunchAs(Instance *instance, int32_t kernel,
                     const ForSyDeKernel *info, ForSyDeRange range);

#endif // FORSYDE_LIB_RUNTIME_TARGETS_LAUNCH_H
