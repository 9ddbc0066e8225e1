//===- Device.h - An instance's hold on a GPU ---------------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_CUDA_DEVICE_H
#define FORSYDE_LIB_RUNTIME_CUDA_DEVICE_H

#include "Cpu/Range.h"
#include "Cpu/Watch.h"
#include "Cuda/Cuda.h"
#include "forsyde/Runtime/Machine.h"

typedef struct DeviceKernel {
  void *function;
  /// The threads of a workgroup, where there are enough to fill the card.
  int64_t workgroup;
  /// Under a time limit, how many items one launch may take.
  int64_t quota;
} DeviceKernel;

typedef struct Device {
  Cuda cuda;
  /// Receives the failures of all the functions below.
  ForSyDeError *error;
  /// Of the present call.
  Watch *watch;
  int ordinal, handle;
  int multiprocessors, maxGrid;
  char name[128];

  /// The primary context; null until the device is open.
  void *context;
  /// Whether the context is pushed on the calling thread.
  bool entered;
  void *stream;
  bool ownsStream;
  /// Whether the stream may have work that has not finished.
  bool busy;
  /// An event that orders one stream after another; null until it is needed.
  void *handOver;

  /// Null until a call has much to copy.
  struct Staging *staging;
  bool triedStaging;

  void *module;
  /// One for each kernel of the GPU's program.
  DeviceKernel *kernels;
  /// Room for the parameters of any launch.
  void **parameters;
  int64_t launches;
  /// What a launch may take, or 0 for any time.
  int64_t limitMicroseconds;
  /// Whether to time every launch, and the sum of the times that were taken.
  bool timesAll;
  double seconds;
  void *start, *stop;
  /// The steps of the present call, and events that follow the last two batches
  /// of them. The events are null until they are needed.
  int64_t steps;
  void *batches[2];
} Device;

/// Calls a function of the driver, and gives whether it succeeded.
#define CUDA_CALL(device, function, ...)                                       \
  forsydeCheckResult(device, (device)->cuda.function(__VA_ARGS__), #function)
bool forsydeCheckResult(Device *device, int result, const char *function);

/// Fails unless the driver, which has been started, sees such a device.
bool forsydeCheckOrdinal(Device *device, int ordinal);

/// Opens and enters a device. After a failure too, it has to be closed.
bool forsydeOpenDevice(Device *device, int ordinal, void *stream);
/// Closes a device without kernels or staging. It may then be opened again.
void forsydeCloseDevice(Device *device);

/// Refuses the caller's stream while it is being captured in a CUDA graph. A
/// graph would replay the launches, but not the host's part in keeping state.
bool forsydeCheckNotCapturing(Device *device, void *stream);

/// Gives an open device another stream, or for null one of its own. That
/// follows the work on the present one.
bool forsydeSwitchStream(Device *device, void *stream);

/// Bracket all use of the device, and restore the caller's context. They do
/// nothing unless the device is open, and nor does waiting.
bool forsydeEnterDevice(Device *device);
bool forsydeLeaveDevice(Device *device);
bool forsydeWaitForDevice(Device *device);

bool forsydeAllocateOnDevice(Device *device, void **memory, int64_t bytes);
/// These only enqueue.
bool forsydeUpload(Device *device, void *to, const void *from, int64_t bytes);
bool forsydeDownload(Device *device, void *to, const void *from, int64_t bytes);
bool forsydeStoreOnDevice(Device *device, void *to, int32_t value);

/// Loads the PTX and chooses how to launch each `device` kernel.
bool forsydeLoadKernels(Device *device, const ForSyDeModel *model,
                        const forsyde_options *options);
/// Undoes that, or as much of it as succeeded.
void forsydeUnloadKernels(Device *device);
/// Enqueues a kernel on the items from `begin` up to `end` of a block of
/// `ticks`, in as many launches as the limits on grids and on time call for.
bool forsydeLaunchOnDevice(Device *device, const ForSyDeKernel *kernel,
                           DeviceKernel *loaded, void **buffers, int64_t ticks,
                           int64_t begin, int64_t end);
/// The same on a rectangle, for a kernel whose lanes take their ticks in order.
bool forsydeLaunchLanesOnDevice(Device *device, const ForSyDeKernel *kernel,
                                DeviceKernel *loaded, void **buffers,
                                ForSyDeRange range);
/// Follows a step's launches, and keeps the host only a few steps ahead. Then
/// an interrupted call has little to wait for.
bool forsydeThrottle(Device *device);

#endif // FORSYDE_LIB_RUNTIME_CUDA_DEVICE_H
