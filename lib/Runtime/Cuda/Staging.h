//===- Staging.h - Large copies, overlapped with a kernel ---------*- C -*-===//
//
// A GPU reads only pinned memory, and the driver fills its own on one thread,
// at a fraction of the bus's speed. Here a pool does it. Given a kernel as
// well, the pool launches it in slices, each as soon as its input has arrived,
// and fetches the output of one slice while it sends the input of later ones.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_CUDA_STAGING_H
#define FORSYDE_LIB_RUNTIME_CUDA_STAGING_H

#include "Cuda/Device.h"

/// Fewer bytes than this are not worth a pool.
enum { MinStagedBytes = 1 << 20 };

/// The bytes from `begin` up to `end` of a buffer, which are to cross the bus.
typedef struct Flow {
  bool isUpload;
  char *host, *device;
  int64_t begin, end;
  /// With a kernel: the size of a tick, and how the items touch it.
  int64_t tokenBytes;
  ForSyDeFootprint footprint;
  /// For the pool's own use.
  bool isPinned;
} Flow;

/// A kernel on all items of a block.
typedef struct Launch {
  const ForSyDeKernel *kernel;
  DeviceKernel *loaded;
  void **buffers;
  int64_t ticks;
} Launch;

/// Sets `device->staging`, unless there is just one thread or too little
/// memory. The driver then copies by itself.
bool forsydeReserveStaging(Device *device, int threads);
void forsydeReleaseStaging(Device *device);

/// Moves the flows after all earlier work, and waits for them. `launch`, unless
/// null, is enqueued between the uploads and the downloads.
bool forsydeStage(Device *device, Flow *flows, int32_t numFlows,
                  const Launch *launch);

/// Enqueues one flow or, if it is large, stages it.
bool forsydeMove(Device *device, Flow flow);

#endif // FORSYDE_LIB_RUNTIME_CUDA_STAGING_H
