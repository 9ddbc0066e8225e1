// A workgroup of 32 x 8 takes a tile of 128 x 32 through shared memory. A
// thread takes 4 x 4 pixels, and reads each row of their windows once.

#include "../suite/kernels.cuh"

constexpr int kSide = 15, kPatch = 4;
/// The points of a row that a patch needs, in whole vectors.
constexpr int kPoints = 20;

__constant__ float weights[kSide * kSide] = WEIGHTS;

KERNEL convolve(const float *__restrict__ x, float *__restrict__ y) {
  __shared__ __align__(16) float tile[32 + kSide - 1][128 - kPatch + kPoints];
  int left = blockIdx.x * 128, top = blockIdx.y * 32;
  loadTile(tile, x, top - kSide / 2, left - kSide / 2, H, W);

  unsigned row = threadIdx.y * kPatch, column = threadIdx.x * kPatch;
  __align__(16) float sums[kPatch][kPatch] = {}, points[kPoints];
#pragma unroll
  for (int r = 0; r < kSide + kPatch - 1; ++r) {
#pragma unroll
    for (int k = 0; k < kPoints; k += 4)
      copy4(points + k, &tile[row + r][column + k]);
#pragma unroll
    for (int i = 0; i < kPatch; ++i) {
      if (r < i || r - i >= kSide)
        continue;
#pragma unroll
      for (int k = 0; k < kSide; ++k)
#pragma unroll
        for (int j = 0; j < kPatch; ++j)
          sums[i][j] += weights[(r - i) * kSide + k] * points[k + j];
    }
  }
#pragma unroll
  for (int i = 0; i < kPatch; ++i)
    copy4(y + (top + row + i) * W + left + column, sums[i]);
}
