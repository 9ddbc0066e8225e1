//===- Bands.c - Copying a stretch of each row ----------------------------===//

#include "Cuda/Bands.h"

#include <string.h>

void forsydeCopyBand(char *to, const char *from, int64_t bytes,
                     ForSyDeBand band) {
  for (int64_t at = band.begin; at < bytes; at += band.rowBytes)
    memcpy(to + at, from + at, band.end - band.begin);
}

bool forsydeMoveBand(Device *device, Flow flow, ForSyDeBand band) {
  int64_t width = band.end - band.begin;
  int64_t rows = (flow.end - flow.begin) / band.rowBytes;
  int64_t first = flow.begin + band.begin;
  if (width == 0)
    return true;
  if (width == band.rowBytes)
    return forsydeMove(device, flow);
  // The driver takes no pitch beyond 31 bits.
  if (rows == 1 || width >= MinStagedBytes || band.rowBytes > INT32_MAX) {
    for (int64_t row = 0; row < rows; ++row) {
      flow.begin = first + (row * band.rowBytes);
      flow.end = flow.begin + width;
      if (!forsydeMove(device, flow))
        return false;
    }
    return true;
  }
  CudaRows onHost = {.memoryType = CudaHostMemory,
                     .host = flow.host + first,
                     .pitch = band.rowBytes};
  CudaRows onDevice = {.memoryType = CudaDeviceMemory,
                       .device = flow.device + first,
                       .pitch = band.rowBytes};
  CudaRowCopy copy = {flow.isUpload ? onHost : onDevice,
                      flow.isUpload ? onDevice : onHost, width, rows};
  device->busy = true;
  return CUDA_CALL(device, cuMemcpy2DAsync, &copy, device->stream);
}
