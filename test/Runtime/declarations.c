// Our own declarations of the driver's API agree with NVIDIA's.
// REQUIRES: cuda-headers
// RUN: %cc -I %{source}/include -I %{source}/lib/Runtime -I %{cuda-include} \
// RUN:   %s -o %t
// RUN: %t

#include "Cuda/Cuda.h"
#include "Inputs/FakeCuda.h"

#include <cuda.h>
#include <string.h>

// CUDA 13 names a second version, which older drivers lack. The first remains.
#undef cuEventElapsedTime

#define STRING(text) #text
#define CHECK_CONSTANT(name, original, value) EXPECT((original) == (value));
#define CHECK_SYMBOL(name, suffix, ...)                                        \
  EXPECT(strcmp(STRING(name), #name suffix) == 0);
#define CHECK_MEMBER(name, original)                                           \
  EXPECT(offsetof(CudaRowCopy, name) == offsetof(CUDA_MEMCPY2D, original));

int main(void) {
  FORSYDE_CUDA_CONSTANTS(CHECK_CONSTANT)
  FORSYDE_CUDA_FUNCTIONS(CHECK_SYMBOL)
  EXPECT(sizeof(CUdeviceptr) == sizeof(void *));
  EXPECT(sizeof(CudaRowCopy) == sizeof(CUDA_MEMCPY2D));
  CHECK_MEMBER(from.memoryType, srcMemoryType)
  CHECK_MEMBER(from.host, srcHost)
  CHECK_MEMBER(from.device, srcDevice)
  CHECK_MEMBER(from.pitch, srcPitch)
  CHECK_MEMBER(to.memoryType, dstMemoryType)
  CHECK_MEMBER(width, WidthInBytes)
  CHECK_MEMBER(height, Height)
}
