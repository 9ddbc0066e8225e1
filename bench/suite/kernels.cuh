// What the CUDA rivals of the suites share. The harness writes sizes.h, with a
// macro for each size of the workload.

#pragma once

#include "sizes.h"

#define KERNEL extern "C" __global__ void

/// The size of a workgroup, unless a kernel says otherwise.
constexpr int kThreads = 256;

__device__ inline int threadInBlock() {
  return threadIdx.y * blockDim.x + threadIdx.x;
}

__device__ inline int clampTo(int size, int index) {
  return min(max(index, 0), size - 1);
}

/// Copies four floats that are aligned to 16 bytes.
__device__ inline void copy4(float *to, const float *from) {
  *reinterpret_cast<float4 *>(to) = *reinterpret_cast<const float4 *>(from);
}

/// Fills `tile` from (top, left) on, and repeats the image's edges.
template <int Rows, int Columns>
__device__ inline void loadTile(float (&tile)[Rows][Columns],
                                const float *image, int top, int left,
                                int height, int width) {
#pragma unroll
  for (int first = 0; first < Rows * Columns; first += kThreads) {
    int i = first + threadInBlock();
    int row = i / Columns, column = i % Columns;
    if (i < Rows * Columns)
      tile[row][column] = image[clampTo(height, top + row) * width +
                                clampTo(width, left + column)];
  }
  __syncthreads();
}

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};
struct Maximum {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

/// Gives each thread the fold of the whole workgroup's values.
template <typename Fold>
__device__ inline float foldBlock(float value, Fold fold) {
  __shared__ float warps[kThreads / 32];
  for (int distance = 16; distance != 0; distance /= 2)
    value = fold(value, __shfl_xor_sync(~0u, value, distance));
  __syncthreads();
  if (threadInBlock() % 32 == 0)
    warps[threadInBlock() / 32] = value;
  __syncthreads();
  value = warps[0];
  for (int warp = 1; warp < kThreads / 32; ++warp)
    value = fold(value, warps[warp]);
  return value;
}
