//===- Pieces.h - Calling a kernel so that it can be interrupted --*- C -*-===//
//
// Nothing stops a kernel's function once it is called. So under a watch it gets
// its range in pieces of about a millisecond. They start small and follow the
// clock, since a kernel's `cost` cannot see how long its loops run.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_PIECES_H
#define FORSYDE_LIB_RUNTIME_PIECES_H

#include "Range.h"
#include "Watch.h"
#include "forsyde/Runtime/Program.h"

/// How one thread cuts one kernel in the present call.
typedef struct Pace {
  Watch *watch;
  /// The items of the next piece; 0 before the first.
  int64_t items;
} Pace;

/// Runs the range on this thread. An interruption leaves out the rest, but not
/// the first piece, for which another thread may be waiting.
void forsydeCallKernel(const ForSyDeKernel *kernel, void *const *buffers,
                       Range range, Pace *pace);

#endif // FORSYDE_LIB_RUNTIME_PIECES_H
