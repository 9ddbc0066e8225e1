//===- Core.h - What every model needs of a runtime ---------------*- C -*-===//
//
// The core checks a call, keeps the buffers and the state, and runs the program
// block by block. It reaches a device only through a ForSyDeBackend.
//
// An emitted source file holds the text of this folder, except for this header.
// So the code is valid as C++ too, and all its names start with `forsyde`, to
// keep them apart from the model's. Each file calls only those listed before it
// here, and its functions are documented where they are defined.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_CORE_CORE_H
#define FORSYDE_LIB_RUNTIME_CORE_CORE_H

#include "Core/Instance.h"
#include "forsyde/Runtime/Library.h"

/// Marks a function that other files call. A source file makes it `static`.
#define FORSYDE_CORE

/// A source file returns its one model, so that its compiler can unroll the
/// loops of a call and fold the tables into them.
static inline const ForSyDeModel *
forsydeGetModel(const forsyde_instance *instance) {
  return instance->model;
}

// Error.c
__attribute__((format(printf, 3, 4))) bool forsydeFail(ForSyDeError *error,
                                                       forsyde_status status,
                                                       const char *format, ...);
void forsydeClearError(ForSyDeError *error);
bool forsydeFailForMemory(ForSyDeError *error);

// Process.c
void forsydeLockLibrary(void);
void forsydeUnlockLibrary(void);
bool forsydeHasInstances(void);
void forsydeRegister(forsyde_instance *instance);
void forsydeUnregister(forsyde_instance *instance);

// Buffers.c
void forsydeRelease(forsyde_instance *instance, ForSyDeBuffer *buffer,
                    ForSyDeSide side);
void forsydeReleaseAll(forsyde_instance *instance, ForSyDeSide side);
bool forsydeReserve(forsyde_instance *instance, ForSyDeBuffer *buffer,
                    ForSyDeSide side, int64_t bytes);
bool forsydeReserveLasting(forsyde_instance *instance);
void forsydeSelectProgram(forsyde_instance *instance, bool onGpu);
bool forsydeMigrate(forsyde_instance *instance, ForSyDeBuffer *buffer,
                    ForSyDeSide side);
bool forsydePublish(forsyde_instance *instance);
void forsydeMarkWritten(ForSyDeBuffer *buffer, ForSyDeSide side,
                        int64_t tickBegin, int64_t tickEnd);
void forsydeMarkReplaced(ForSyDeBuffer *buffer);
void forsydeInitialize(ForSyDeBuffer *buffer);

// Statics.c
void forsydeMoveStatics(const ForSyDeModel *model, char *image, bool toImage);
void forsydeLockStatics(forsyde_instance *instance);
void forsydeUnlockStatics(forsyde_instance *instance);
bool forsydeCreateStatics(forsyde_instance *instance);
void forsydeResetStatics(forsyde_instance *instance);
void forsydeDestroyStatics(forsyde_instance *instance);

// SavedStatics.c
bool forsydeCheckStaticsArePlain(forsyde_instance *instance);
void forsydeSaveStatics(forsyde_instance *instance, char *image);
bool forsydeLoadStatics(forsyde_instance *instance, const char *image);

// Steps.c
bool forsydeBeginLaunch(forsyde_instance *instance, const ForSyDeKernel *kernel,
                        ForSyDeSide side, int64_t tickBegin, int64_t tickEnd);
int64_t forsydeCountThreads(const ForSyDeKernel *kernel, ForSyDeRange range);
int forsydeChooseCarveout(const ForSyDeKernel *kernel, int64_t sharedBytes);

// Call.c
ForSyDeError *forsydeClearThreadError(void);
bool forsydeBeginCall(forsyde_instance *instance);
forsyde_status forsydeEndCall(forsyde_instance *instance);
bool forsydeCheckUsable(forsyde_instance *instance);
bool forsydeLocate(forsyde_instance *instance, const ForSyDeBufferInfo *port,
                   const void *pointer, ForSyDeSide *side);
bool forsydeBindArguments(forsyde_instance *instance, int64_t ticks,
                          void *const *arguments);
bool forsydeBeginRun(forsyde_instance *instance, int64_t ticks,
                     void *const *arguments);
forsyde_status forsydeEndRun(forsyde_instance *instance, int64_t ticks,
                             int64_t *done);

// Blocks.c
int64_t forsydeReserveBlock(forsyde_instance *instance, int64_t ticks);
int64_t forsydeRunBlocks(forsyde_instance *instance, int64_t ticks,
                         int64_t length);

// Instance.c
void forsydeSetBudgets(forsyde_instance *instance);
forsyde_status forsydeCreateInstance(const ForSyDeModel *model,
                                     const ForSyDeBackend *backend,
                                     forsyde_instance **result,
                                     const forsyde_options *options);

// State.c
bool forsydeMayRestore(forsyde_instance *instance, bool isReset);
void forsydeRestart(forsyde_instance *instance);
bool forsydeFetchState(forsyde_instance *instance);

#endif // FORSYDE_LIB_RUNTIME_CORE_CORE_H
