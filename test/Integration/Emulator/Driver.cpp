//===- Driver.cpp - A libcuda.so.1 that interprets PTX --------------------===//
//
// It has the functions that the runtime calls, for one device. Each does its
// work before it returns, so streams and events have nothing to order.
//
//===----------------------------------------------------------------------===//

#include "Cuda/Cuda.h"
#include "Program.h"

#include <cstdio>
#include <cstring>
#include <mutex>

using namespace emulator;

extern "C" {
#define DECLARE(name, suffix, ...)                                             \
  [[gnu::visibility("default")]] int name(__VA_ARGS__) __asm__(#name suffix);
FORSYDE_CUDA_FUNCTIONS(DECLARE)
#undef DECLARE
}

constexpr int kNotFound = 500;
constexpr size_t kMaxAllocation = size_t(4) << 30;
/// Events tell the time by the work done, so that a run can be repeated.
constexpr double kStepsPerMillisecond = 1e8;

static std::mutex mutex;
using Lock = std::lock_guard<std::mutex>;
static uint64_t steps;
static int numContextUsers;
static size_t stackBytes = 1024;

static uint64_t toAddress(const void *pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

static uint8_t *locateOnDevice(const void *pointer, size_t bytes) {
  return locate(getDeviceRegions(), toAddress(pointer), bytes);
}

template <typename T, typename Value>
static int give(T *result, Value value) {
  *result = value;
  return CudaSuccess;
}

//===----------------------------------------------------------------------===//
// The device and its context
//===----------------------------------------------------------------------===//

int cuInit(unsigned) { return CudaSuccess; }
int cuDeviceGetCount(int *count) { return give(count, 1); }
int cuDeviceGet(int *device, int ordinal) { return give(device, ordinal); }

int cuGetErrorString(int result, const char **text) {
  return give(text, result == CudaOutOfMemory ? "out of memory" : "not found");
}

int cuDeviceGetName(char *name, int length, int) {
  snprintf(name, length, "Emulated GPU");
  return CudaSuccess;
}

int cuDeviceGetAttribute(int *value, int attribute, int) {
  switch (attribute) {
  case CudaMaxGrid:
    return give(value, INT32_MAX);
  case CudaMultiprocessors:
    // With so few, models of a modest size get blocks of every size.
    return give(value, 4);
  case CudaHasTimeLimit:
    return give(value, 0);
  case CudaMajor:
    return give(value, 7);
  case CudaMinor:
    return give(value, 5);
  default:
    fail("unknown attribute %d of a device", attribute);
  }
}

int cuDevicePrimaryCtxRetain(void **context, int) {
  Lock lock(mutex);
  ++numContextUsers;
  return give(context, &numContextUsers);
}

int cuDevicePrimaryCtxRelease(int) {
  Lock lock(mutex);
  --numContextUsers;
  return CudaSuccess;
}

int cuDevicePrimaryCtxGetState(int, unsigned *flags, int *active) {
  Lock lock(mutex);
  *flags = 0;
  return give(active, numContextUsers > 0);
}

int cuCtxPushCurrent(void *) { return CudaSuccess; }
int cuCtxPopCurrent(void **context) { return give(context, &numContextUsers); }
int cuCtxSynchronize() { return CudaSuccess; }

int cuCtxGetLimit(size_t *value, int) {
  Lock lock(mutex);
  return give(value, stackBytes);
}

int cuCtxSetLimit(int, size_t value) {
  Lock lock(mutex);
  return give(&stackBytes, value);
}

//===----------------------------------------------------------------------===//
// Streams and events
//===----------------------------------------------------------------------===//

int cuStreamCreate(void **stream, unsigned) { return give(stream, new char); }
int cuStreamSynchronize(void *) { return CudaSuccess; }
int cuStreamWaitEvent(void *, void *, unsigned) { return CudaSuccess; }

int cuStreamDestroy(void *stream) {
  delete static_cast<char *>(stream);
  return CudaSuccess;
}

int cuStreamGetCtx(void *, void **context) {
  return give(context, &numContextUsers);
}

int cuStreamIsCapturing(void *, int *status) {
  return give(status, CudaNotCapturing);
}

int cuEventCreate(void **event, unsigned) { return give(event, new double()); }
int cuEventSynchronize(void *) { return CudaSuccess; }

int cuEventDestroy(void *event) {
  delete static_cast<double *>(event);
  return CudaSuccess;
}

int cuEventRecord(void *event, void *) {
  Lock lock(mutex);
  return give(static_cast<double *>(event), steps / kStepsPerMillisecond);
}

int cuEventElapsedTime(float *milliseconds, void *start, void *end) {
  return give(milliseconds,
              *static_cast<double *>(end) - *static_cast<double *>(start));
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

int cuModuleLoadDataEx(void **module, const void *image, unsigned, int *,
                       void **) {
  Lock lock(mutex);
  return give(module, parse(static_cast<const char *>(image)).release());
}

int cuModuleUnload(void *handle) {
  Lock lock(mutex);
  std::unique_ptr<Module> module(static_cast<Module *>(handle));
  for (uint64_t address : module->allocations)
    release(address);
  return CudaSuccess;
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
  auto &functions = static_cast<Module *>(module)->functions;
  auto found = functions.find(name);
  return found == functions.end() ? kNotFound : give(function, &found->second);
}

int cuFuncGetAttribute(int *value, int attribute, void *handle) {
  const auto *function = static_cast<const Function *>(handle);
  if (attribute == CudaSharedBytes)
    return give(value, 0); // It decides only how the cache is divided.
  if (attribute != CudaMaxThreads && attribute != CudaLocalBytes)
    fail("unknown attribute %d of a function", attribute);
  return give(value, attribute == CudaMaxThreads ? function->maxThreads
                                                 : function->localBytes);
}

int cuFuncSetAttribute(void *, int, int) { return CudaSuccess; }

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *,
                                                int threads,
                                                size_t sharedBytes) {
  return give(blocks,
              std::min<size_t>(1024 / threads, (64 << 10) / (sharedBytes + 1)));
}

int cuLaunchKernel(void *function, unsigned gridX, unsigned gridY,
                   unsigned gridZ, unsigned blockX, unsigned blockY,
                   unsigned blockZ, unsigned sharedBytes, void *,
                   void **parameters, void **) {
  Lock lock(mutex);
  steps += launch(*static_cast<Function *>(function), {gridX, gridY, gridZ},
                  {blockX, blockY, blockZ}, sharedBytes, parameters);
  return CudaSuccess;
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

int cuPointerGetAttributes(unsigned count, int *attributes, void **values,
                           const void *pointer) {
  bool isOnDevice = getSpace(toAddress(pointer)) == Space::Global;
  for (unsigned i = 0; i < count; ++i)
    *static_cast<int *>(values[i]) =
        attributes[i] == CudaMemoryType && isOnDevice ? CudaDeviceMemory : 0;
  return CudaSuccess;
}

int cuMemAlloc(void **memory, size_t bytes) {
  Lock lock(mutex);
  if (bytes > kMaxAllocation)
    return CudaOutOfMemory;
  return give(memory,
              reinterpret_cast<void *>(allocate(Space::Global, bytes, 256)));
}

int cuMemFree(void *memory) {
  Lock lock(mutex);
  release(toAddress(memory));
  return CudaSuccess;
}

int cuMemHostAlloc(void **memory, size_t bytes, unsigned) {
  return give(memory, new char[bytes]);
}

int cuMemFreeHost(void *memory) {
  delete[] static_cast<char *>(memory);
  return CudaSuccess;
}

int cuMemcpyHtoDAsync(void *to, const void *from, size_t bytes, void *) {
  Lock lock(mutex);
  memcpy(locateOnDevice(to, bytes), from, bytes);
  return CudaSuccess;
}

int cuMemcpyDtoHAsync(void *to, const void *from, size_t bytes, void *) {
  Lock lock(mutex);
  memcpy(to, locateOnDevice(from, bytes), bytes);
  return CudaSuccess;
}

static void *locateRow(const CudaRows &rows, size_t row, size_t width) {
  bool isOnHost = rows.memoryType == CudaHostMemory;
  char *start = static_cast<char *>(isOnHost ? rows.host : rows.device) +
                (rows.y + row) * rows.pitch + rows.x;
  return isOnHost ? static_cast<void *>(start) : locateOnDevice(start, width);
}

int cuMemcpy2DAsync(const CudaRowCopy *copy, void *) {
  Lock lock(mutex);
  for (size_t row = 0; row < copy->height; ++row)
    memcpy(locateRow(copy->to, row, copy->width),
           locateRow(copy->from, row, copy->width), copy->width);
  return CudaSuccess;
}

int cuMemsetD32Async(void *to, unsigned value, size_t count, void *) {
  Lock lock(mutex);
  uint8_t *bytes = locateOnDevice(to, count * sizeof(value));
  for (size_t i = 0; i < count; ++i)
    memcpy(bytes + i * sizeof(value), &value, sizeof(value));
  return CudaSuccess;
}
