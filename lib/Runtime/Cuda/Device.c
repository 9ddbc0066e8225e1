//===- Device.c - A GPU's context, stream and memory ----------------------===//

#include "Cuda/Device.h"

bool forsydeCheckResult(Device *device, int result, const char *function) {
  return result == CudaSuccess ||
         forsydeFail(device->error,
                     result == CudaOutOfMemory ? FORSYDE_OUT_OF_MEMORY
                                               : FORSYDE_DEVICE_ERROR,
                     "%s failed: %s (CUDA error %d)", function,
                     forsydeDescribeResult(&device->cuda, result), result);
}

static bool getAttribute(Device *device, int attribute, int *value) {
  return CUDA_CALL(device, cuDeviceGetAttribute, value, attribute,
                   device->handle);
}

bool forsydeCheckOrdinal(Device *device, int ordinal) {
  int count = 0;
  if (!CUDA_CALL(device, cuDeviceGetCount, &count))
    return false;
  if (count == 0)
    return forsydeFail(device->error, FORSYDE_UNAVAILABLE,
                       "there is no GPU: the CUDA driver sees none");
  return ordinal < count ||
         forsydeFail(device->error, FORSYDE_INVALID_ARGUMENT,
                     "there is no CUDA device %d; the last is %d", ordinal,
                     count - 1);
}

static bool findDevice(Device *device, int ordinal) {
  if (!forsydeLoadCuda(&device->cuda, device->error))
    return false;
  int result = device->cuda.cuInit(0);
  if (result != CudaSuccess)
    return forsydeFail(device->error, FORSYDE_UNAVAILABLE,
                       "there is no GPU: %s",
                       forsydeDescribeResult(&device->cuda, result));
  device->ordinal = ordinal;
  return forsydeCheckOrdinal(device, ordinal) &&
         CUDA_CALL(device, cuDeviceGet, &device->handle, ordinal);
}

static bool inspectDevice(Device *device) {
  int major = 0;
  int minor = 0;
  if (!CUDA_CALL(device, cuDeviceGetName, device->name, sizeof(device->name),
                 device->handle) ||
      !getAttribute(device, CudaMajor, &major) ||
      !getAttribute(device, CudaMinor, &minor))
    return false;
  if ((major * 10) + minor < 75)
    return forsydeFail(device->error, FORSYDE_UNAVAILABLE,
                       "the GPU is too old: %s is sm_%d%d, and models need "
                       "sm_75 or later",
                       device->name, major, minor);
  return getAttribute(device, CudaMultiprocessors, &device->multiprocessors) &&
         getAttribute(device, CudaMaxGrid, &device->maxGrid);
}

static bool retainContext(Device *device) {
  void *context = NULL;
  int result = device->cuda.cuDevicePrimaryCtxRetain(&context, device->handle);
  // Another process may have the device to itself, for example.
  if (result != CudaSuccess)
    return forsydeFail(device->error,
                       result == CudaOutOfMemory ? FORSYDE_OUT_OF_MEMORY
                                                 : FORSYDE_UNAVAILABLE,
                       "cannot use %s: %s", device->name,
                       forsydeDescribeResult(&device->cuda, result));
  device->context = context;
  return true;
}

bool forsydeCheckNotCapturing(Device *device, void *stream) {
  int status = CudaNotCapturing;
  int result = device->cuda.cuStreamIsCapturing(stream, &status);
  // The default stream gives an error if a stream that it follows is captured.
  if (result != CudaImplicitCapture && status == CudaNotCapturing)
    return forsydeCheckResult(device, result, "cuStreamIsCapturing");
  return forsydeFail(device->error, FORSYDE_INVALID_ARGUMENT,
                     "a model cannot be captured in a CUDA graph; call it "
                     "before or after the capture");
}

/// A failure leaves the present stream.
static bool chooseStream(Device *device, void *stream) {
  void *context = device->context;
  void *chosen = stream;
  // With no flags, ours follows what the caller puts on the default stream.
  if (!(stream ? CUDA_CALL(device, cuStreamGetCtx, stream, &context)
               : CUDA_CALL(device, cuStreamCreate, &chosen, 0)))
    return false;
  if (context != device->context)
    return forsydeFail(device->error, FORSYDE_INVALID_ARGUMENT,
                       "the stream does not belong to the primary context of "
                       "CUDA device %d",
                       device->ordinal);
  device->stream = chosen;
  device->ownsStream = !stream;
  device->busy |= stream != NULL;
  return true;
}

bool forsydeSwitchStream(Device *device, void *stream) {
  void *old = device->stream;
  bool ownedOld = device->ownsStream;
  bool wasBusy = device->busy;
  if (stream && !forsydeCheckNotCapturing(device, stream))
    return false;
  if (wasBusy && !device->handOver &&
      !CUDA_CALL(device, cuEventCreate, &device->handOver, CudaNoTiming))
    return false;
  if ((wasBusy && !CUDA_CALL(device, cuEventRecord, device->handOver, old)) ||
      !chooseStream(device, stream))
    return false;
  if (ownedOld)
    CUDA_CALL(device, cuStreamDestroy, old);
  return !wasBusy || CUDA_CALL(device, cuStreamWaitEvent, device->stream,
                               device->handOver, 0);
}

bool forsydeOpenDevice(Device *device, int ordinal, void *stream) {
  return findDevice(device, ordinal) && inspectDevice(device) &&
         retainContext(device) && forsydeEnterDevice(device) &&
         (!stream || forsydeCheckNotCapturing(device, stream)) &&
         chooseStream(device, stream);
}

void forsydeCloseDevice(Device *device) {
  if (device->handOver)
    CUDA_CALL(device, cuEventDestroy, device->handOver);
  if (device->ownsStream)
    CUDA_CALL(device, cuStreamDestroy, device->stream);
  forsydeLeaveDevice(device);
  if (device->context)
    CUDA_CALL(device, cuDevicePrimaryCtxRelease, device->handle);
  *device = (Device){
      .cuda = device->cuda, .error = device->error, .watch = device->watch};
}

bool forsydeEnterDevice(Device *device) {
  if (!device->context || device->entered)
    return true;
  // The caller may have put work of its own on its stream.
  device->busy |= device->stream && !device->ownsStream;
  device->entered = CUDA_CALL(device, cuCtxPushCurrent, device->context);
  return device->entered;
}

bool forsydeLeaveDevice(Device *device) {
  if (!device->entered)
    return true;
  device->entered = false;
  void *context = NULL;
  return CUDA_CALL(device, cuCtxPopCurrent, &context);
}

bool forsydeWaitForDevice(Device *device) {
  if (!device->busy || !device->entered)
    return true;
  device->busy = !CUDA_CALL(device, cuStreamSynchronize, device->stream);
  return !device->busy;
}

bool forsydeAllocateOnDevice(Device *device, void **memory, int64_t bytes) {
  void *allocated = NULL;
  int result = device->cuda.cuMemAlloc(&allocated, bytes);
  if (result == CudaOutOfMemory)
    return forsydeFail(device->error, FORSYDE_OUT_OF_MEMORY,
                       "out of device memory: %s has no room for %" PRId64
                       " more bytes",
                       device->name, bytes);
  if (!forsydeCheckResult(device, result, "cuMemAlloc"))
    return false;
  *memory = allocated;
  return true;
}

bool forsydeUpload(Device *device, void *to, const void *from, int64_t bytes) {
  device->busy = true;
  return CUDA_CALL(device, cuMemcpyHtoDAsync, to, from, bytes, device->stream);
}

bool forsydeDownload(Device *device, void *to, const void *from,
                     int64_t bytes) {
  device->busy = true;
  return CUDA_CALL(device, cuMemcpyDtoHAsync, to, from, bytes, device->stream);
}

bool forsydeStoreOnDevice(Device *device, void *to, int32_t value) {
  device->busy = true;
  return CUDA_CALL(device, cuMemsetD32Async, to, value, 1, device->stream);
}
