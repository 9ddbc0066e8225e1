//===- HostLaunch.h - Running a kernel on the CPU -----------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_CPU_HOSTLAUNCH_H
#define FORSYDE_LIB_RUNTIME_CPU_HOSTLAUNCH_H

#include "Cpu/Slices.h"

static inline int64_t getLocalBytes(const ForSyDeKernel *kernel) {
  return kernel->localBytes ? *kernel->localBytes : 0;
}

/// Runs a kernel on a range of whole ticks, or on a rectangle. Where threads
/// pay, it uses `threads` of them or, if that is 0, the default number.
/// The buffers are followed by the calling thread's memory for locals.
void forsydeLaunchOnHost(const ForSyDeKernel *kernel, void *const *buffers,
                         ForSyDeRange range, int threads, Pace *pace);

#endif // FORSYDE_LIB_RUNTIME_CPU_HOSTLAUNCH_H
