// A workgroup of 64 x 4 turns a tile of 64 x 64 in shared memory.

#include "../suite/kernels.cuh"

constexpr int kTile = 64, kRowsAtOnce = 4;

KERNEL transpose(const float *__restrict__ x, float *__restrict__ y) {
  // The spare column spreads a column's elements over the banks.
  __shared__ float tile[kTile][kTile + 1];
  int left = blockIdx.x * kTile, top = blockIdx.y * kTile;
#pragma unroll
  for (int r = 0; r < kTile; r += kRowsAtOnce)
    tile[r + threadIdx.y][threadIdx.x] =
        x[(top + r + threadIdx.y) * W + left + threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int r = 0; r < kTile; r += kRowsAtOnce)
    y[(left + r + threadIdx.y) * H + top + threadIdx.x] =
        tile[threadIdx.x][r + threadIdx.y];
}
