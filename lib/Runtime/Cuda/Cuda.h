//===- Cuda.h - The part of the CUDA driver API that we use -------*- C -*-===//
//
// Declared here and loaded at run time, so that a model builds without the
// toolkit and runs without the driver. Handles and device addresses are plain
// pointers, which is the same to a 64-bit ABI.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_CUDA_CUDA_H
#define FORSYDE_LIB_RUNTIME_CUDA_CUDA_H

#include "Core/Core.h"

#include <stddef.h>

/// Our name, the name in cuda.h, and the value.
#define FORSYDE_CUDA_CONSTANTS(X)                                              \
  X(CudaSuccess, CUDA_SUCCESS, 0)                                              \
  X(CudaOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                              \
  X(CudaNoJitCompiler, CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)                 \
  X(CudaUnsupportedPtx, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)               \
  X(CudaImplicitCapture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)              \
  X(CudaNotCapturing, CU_STREAM_CAPTURE_STATUS_NONE, 0)                        \
  X(CudaStackSize, CU_LIMIT_STACK_SIZE, 0)                                     \
  X(CudaMaxGrid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                        \
  X(CudaMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)         \
  X(CudaHasTimeLimit, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, 17)             \
  X(CudaMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)               \
  X(CudaMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)               \
  X(CudaMaxThreads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                \
  X(CudaSharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                   \
  X(CudaCarveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 9)       \
  X(CudaLocalBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                     \
  X(CudaMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                       \
  X(CudaIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                         \
  X(CudaDeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                 \
  X(CudaHostMemory, CU_MEMORYTYPE_HOST, 1)                                     \
  X(CudaNonBlocking, CU_STREAM_NON_BLOCKING, 1)                                \
  X(CudaNoTiming, CU_EVENT_DISABLE_TIMING, 2)                                  \
  X(CudaDeviceMemory, CU_MEMORYTYPE_DEVICE, 2)                                 \
  X(CudaErrorLog, CU_JIT_ERROR_LOG_BUFFER, 5)                                  \
  X(CudaErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)

/// One end of a CUDA_MEMCPY2D.
typedef struct CudaRows {
  size_t x, y;
  int memoryType;
  void *host, *device, *array;
  size_t pitch;
} CudaRows;

/// A CUDA_MEMCPY2D.
typedef struct CudaRowCopy {
  CudaRows from, to;
  size_t width, height;
} CudaRowCopy;

/// The name, the suffix of the symbol with these parameters, and those.
#define FORSYDE_CUDA_FUNCTIONS(X)                                              \
  X(cuInit, "", unsigned flags)                                                \
  X(cuGetErrorString, "", int result, const char **text)                       \
  X(cuDeviceGetCount, "", int *count)                                          \
  X(cuDeviceGet, "", int *device, int ordinal)                                 \
  X(cuDeviceGetName, "", char *name, int length, int device)                   \
  X(cuDeviceGetAttribute, "", int *value, int attribute, int device)           \
  X(cuDevicePrimaryCtxRetain, "", void **context, int device)                  \
  X(cuDevicePrimaryCtxRelease, "_v2", int device)                              \
  X(cuDevicePrimaryCtxGetState, "", int device, unsigned *flags, int *active)  \
  X(cuCtxPushCurrent, "_v2", void *context)                                    \
  X(cuCtxPopCurrent, "_v2", void **context)                                    \
  X(cuCtxSynchronize, "", void)                                                \
  X(cuCtxGetLimit, "", size_t *value, int limit)                               \
  X(cuCtxSetLimit, "", int limit, size_t value)                                \
  X(cuStreamCreate, "", void **stream, unsigned flags)                         \
  X(cuStreamDestroy, "_v2", void *stream)                                      \
  X(cuStreamGetCtx, "", void *stream, void **context)                          \
  X(cuStreamIsCapturing, "", void *stream, int *status)                        \
  X(cuStreamSynchronize, "", void *stream)                                     \
  X(cuStreamWaitEvent, "", void *stream, void *event, unsigned flags)          \
  X(cuEventCreate, "", void **event, unsigned flags)                           \
  X(cuEventDestroy, "_v2", void *event)                                        \
  X(cuEventRecord, "", void *event, void *stream)                              \
  X(cuEventSynchronize, "", void *event)                                       \
  X(cuEventElapsedTime, "", float *milliseconds, void *start, void *end)       \
  X(cuModuleLoadDataEx, "", void **module, const void *image,                  \
    unsigned numOptions, int *options, void **values)                          \
  X(cuModuleUnload, "", void *module)                                          \
  X(cuModuleGetFunction, "", void **function, void *module, const char *name)  \
  X(cuFuncGetAttribute, "", int *value, int attribute, void *function)         \
  X(cuFuncSetAttribute, "", void *function, int attribute, int value)          \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, "", int *blocks,              \
    void *function, int threads, size_t sharedBytes)                           \
  X(cuLaunchKernel, "", void *function, unsigned gridX, unsigned gridY,        \
    unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,         \
    unsigned sharedBytes, void *stream, void **parameters, void **extra)       \
  X(cuPointerGetAttributes, "", unsigned count, int *attributes,               \
    void **values, const void *pointer)                                        \
  X(cuMemAlloc, "_v2", void **memory, size_t bytes)                            \
  X(cuMemFree, "_v2", void *memory)                                            \
  X(cuMemHostAlloc, "", void **memory, size_t bytes, unsigned flags)           \
  X(cuMemFreeHost, "", void *memory)                                           \
  X(cuMemcpyHtoDAsync, "_v2", void *to, const void *from, size_t bytes,        \
    void *stream)                                                              \
  X(cuMemcpyDtoHAsync, "_v2", void *to, const void *from, size_t bytes,        \
    void *stream)                                                              \
  X(cuMemcpy2DAsync, "_v2", const CudaRowCopy *copy, void *stream)             \
  X(cuMemsetD32Async, "", void *to, unsigned value, size_t count, void *stream)

enum {
#define DECLARE(name, original, value) name = (value),
  FORSYDE_CUDA_CONSTANTS(DECLARE)
#undef DECLARE
};

typedef struct Cuda {
#define DECLARE(name, suffix, ...) int (*(name))(__VA_ARGS__);
  FORSYDE_CUDA_FUNCTIONS(DECLARE)
#undef DECLARE
  bool loaded;
  /// How many libraries the process had loaded when the driver was not one.
  unsigned long long librariesSeen;
} Cuda;

/// Loads the driver, which then stays in the process.
bool forsydeLoadCuda(Cuda *cuda, ForSyDeError *error);

/// Whether `pointer` is device memory and, if so, the ordinal of its device, or
/// -1 for managed memory. Never brings the driver into a process: without it
/// there is no device memory.
bool forsydeIsDeviceMemory(Cuda *cuda, const void *pointer, int *ordinal);

/// Whether `pointer` is host memory that a GPU can reach by itself.
bool forsydeIsPinnedMemory(const Cuda *cuda, const void *pointer);

/// Whether the process has started CUDA on that device, as far as `cuda` knows.
bool forsydeIsCudaRunning(const Cuda *cuda, int ordinal);

/// The driver's words for a result.
const char *forsydeDescribeResult(const Cuda *cuda, int result);

#endif // FORSYDE_LIB_RUNTIME_CUDA_CUDA_H
