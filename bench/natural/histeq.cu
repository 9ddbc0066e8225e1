// Each workgroup counts in shared memory. In a second launch, each builds the
// table of levels for itself. A thread moves 16 pixels at a time.

#include "../suite/kernels.cuh"

constexpr int kVectors = H * W / 16;

__device__ inline unsigned getByte(const unsigned words[4], int index) {
  return words[index / 4] >> index % 4 * 8 & 255;
}

KERNEL count(const uint4 *__restrict__ x, int *counts) {
  __shared__ int own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * kThreads + threadIdx.x; i < kVectors;
       i += gridDim.x * kThreads) {
    uint4 pixels = x[i];
    unsigned words[4] = {pixels.x, pixels.y, pixels.z, pixels.w};
#pragma unroll
    for (int j = 0; j < 16; ++j)
      atomicAdd(own + getByte(words, j), 1);
  }
  __syncthreads();
  atomicAdd(counts + threadIdx.x, own[threadIdx.x]);
}

KERNEL equalize(const uint4 *__restrict__ x, const int *counts,
                uint4 *__restrict__ y) {
  __shared__ int sums[256];
  __shared__ unsigned char levels[256];
  int bin = threadIdx.x, below = sums[bin] = counts[bin];
  for (int distance = 1; distance < 256; distance *= 2) {
    __syncthreads();
    if (bin >= distance)
      below += sums[bin - distance];
    __syncthreads();
    sums[bin] = below;
  }
  levels[bin] = below * (255.f / (H * W)) + 0.5f;
  __syncthreads();

  for (int i = blockIdx.x * kThreads + threadIdx.x; i < kVectors;
       i += gridDim.x * kThreads) {
    uint4 pixels = x[i];
    unsigned words[4] = {pixels.x, pixels.y, pixels.z, pixels.w}, out[4] = {};
#pragma unroll
    for (int j = 0; j < 16; ++j)
      out[j / 4] |= unsigned{levels[getByte(words, j)]} << j % 4 * 8;
    y[i] = make_uint4(out[0], out[1], out[2], out[3]);
  }
}
