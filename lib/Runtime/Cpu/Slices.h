//===- Slices.h - Calling a kernel so that it can be interrupted --*- C -*-===//
//
// Nothing stops a kernel's function once it is called. So under a watch it gets
// its range in slices of about a millisecond. They start small and follow the
// clock, since a kernel's `cost` cannot see how long its loops run.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_CPU_SLICES_H
#define FORSYDE_LIB_RUNTIME_CPU_SLICES_H

#include "Cpu/Range.h"
#include "Cpu/Watch.h"
#include "forsyde/Runtime/Program.h"

/// How one thread cuts one kernel in the present call.
typedef struct Pace {
  Watch *watch;
  /// The items of the next slice; 0 before the first.
  int64_t items;
} Pace;

/// Runs the range on this thread. An interruption leaves out the rest, but not
/// the first slice, for which another thread may be waiting.
void forsydeCallKernel(const ForSyDeKernel *kernel, void *const *buffers,
                       ForSyDeRange range, Pace *pace);

#endif // FORSYDE_LIB_RUNTIME_CPU_SLICES_H
