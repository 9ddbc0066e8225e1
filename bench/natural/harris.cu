// A workgroup of 64 x 4 takes a tile of 64 x 32. The gradients stay in shared
// memory, and a thread sums their products for eight rows.

#include "../suite/kernels.cuh"

constexpr int kTileRows = 32, kTileColumns = 64, kRowsAThread = 8;

KERNEL harris(const float *__restrict__ x, float *__restrict__ y) {
  __shared__ float p[kTileRows + 4][kTileColumns + 4];
  __shared__ float gx[kTileRows + 2][kTileColumns + 2];
  __shared__ float gy[kTileRows + 2][kTileColumns + 2];
  int left = blockIdx.x * kTileColumns, top = blockIdx.y * kTileRows;
  loadTile(p, x, top - 2, left - 2, H, W);

  for (int t = threadInBlock(); t < (kTileRows + 2) * (kTileColumns + 2);
       t += kThreads) {
    int row = t / (kTileColumns + 2), column = t % (kTileColumns + 2);
    // Beyond the image, a gradient is that of the nearest pixel.
    int i = clampTo(H, top - 1 + row) - top + 1;
    int j = clampTo(W, left - 1 + column) - left + 1;
    gx[row][column] =
        (p[i][j + 2] - p[i][j] + 2 * (p[i + 1][j + 2] - p[i + 1][j]) +
         p[i + 2][j + 2] - p[i + 2][j]) *
        (1.f / 12);
    gy[row][column] =
        (p[i + 2][j] - p[i][j] + 2 * (p[i + 2][j + 1] - p[i][j + 1]) +
         p[i + 2][j + 2] - p[i][j + 2]) *
        (1.f / 12);
  }
  __syncthreads();

  int first = threadIdx.y * kRowsAThread;
  float xx[kRowsAThread + 2] = {}, xy[kRowsAThread + 2] = {},
                          yy[kRowsAThread + 2] = {};
#pragma unroll
  for (int i = 0; i < kRowsAThread + 2; ++i)
#pragma unroll
    for (int j = 0; j < 3; ++j) {
      float u = gx[first + i][threadIdx.x + j];
      float v = gy[first + i][threadIdx.x + j];
      xx[i] += u * u;
      xy[i] += u * v;
      yy[i] += v * v;
    }
#pragma unroll
  for (int i = 0; i < kRowsAThread; ++i) {
    float a = xx[i] + xx[i + 1] + xx[i + 2];
    float b = xy[i] + xy[i + 1] + xy[i + 2];
    float c = yy[i] + yy[i + 1] + yy[i + 2];
    y[(top + threadIdx.y * kRowsAThread + i) * W + left + threadIdx.x] =
        a * c - b * b - 0.04f * (a + c) * (a + c);
  }
}
