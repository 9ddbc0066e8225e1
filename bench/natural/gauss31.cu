// A workgroup of 320 takes a tile of 128 x 32. It filters the columns from
// registers into shared memory, and then the rows.

#include "../suite/kernels.cuh"

constexpr int kRadius = 15, kTaps = 2 * kRadius + 1;
constexpr int kTileRows = 32, kTileColumns = 128, kRowsAThread = 16;
/// The tile's width with its halo, in whole vectors.
constexpr int kSpan = (kTileColumns + 2 * kRadius + 3) / 4 * 4;

__constant__ float weights[kTaps] = WEIGHTS;

__device__ inline float weigh(const float *points) {
  float sum = 0;
#pragma unroll
  for (int k = 0; k < kTaps; ++k)
    sum += weights[k] * points[k];
  return sum;
}

KERNEL blur(const float *__restrict__ x, float *__restrict__ y) {
  __shared__ __align__(16) float down[kTileRows][kSpan];
  int left = blockIdx.x * kTileColumns, top = blockIdx.y * kTileRows;

  for (int t = threadInBlock(); t < kTileRows / kRowsAThread * kSpan;
       t += blockDim.x) {
    int i = t / kSpan * kRowsAThread, j = t % kSpan;
    int column = clampTo(W, left - kRadius + j);
    float points[kRowsAThread + 2 * kRadius];
#pragma unroll
    for (int r = 0; r < kRowsAThread + 2 * kRadius; ++r)
      points[r] = x[clampTo(H, top + i - kRadius + r) * W + column];
#pragma unroll
    for (int r = 0; r < kRowsAThread; ++r)
      down[i + r][j] = weigh(points + r);
  }
  __syncthreads();

  constexpr int kVectors = kTileColumns / 4, kPoints = kSpan - kTileColumns + 4;
  for (int t = threadInBlock(); t < kTileRows * kVectors; t += blockDim.x) {
    int i = t / kVectors, j = t % kVectors * 4;
    __align__(16) float points[kPoints], sums[4];
#pragma unroll
    for (int k = 0; k < kPoints; k += 4)
      copy4(points + k, &down[i][j + k]);
#pragma unroll
    for (int k = 0; k < 4; ++k)
      sums[k] = weigh(points + k);
    copy4(y + ((top + i) * W + left + j), sums);
  }
}
