//===- Process.h - What a library's instances share, and fork -----*- C -*-===//
//
// A forked child has only the thread that forked, and cannot use the CUDA
// contexts of its parent. The handlers here put the child's copy of the runtime
// in order, so that no call waits for a thread that stayed behind.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_PROCESS_H
#define FORSYDE_LIB_RUNTIME_PROCESS_H

#include "forsyde/Runtime/Types.h"

/// Guards all that belongs to the library rather than to one instance. No fork
/// happens while it is held, so hold it briefly.
void forsydeLockLibrary(void);
void forsydeUnlockLibrary(void);

/// Bracket an instance's life. The library's threads end with its last
/// instance, so that it can be unloaded.
void forsydeRegister(forsyde_instance *instance);
void forsydeUnregister(forsyde_instance *instance);

#endif // FORSYDE_LIB_RUNTIME_PROCESS_H
