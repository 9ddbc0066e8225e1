// bilateral_grid: one launch fills the grid without atomics and blurs its
// levels. Another blurs across, in shared memory, and slices.

#include "../suite/kernels.cuh"

constexpr int kCells = N / 8, kLevels = 12;

/// Of five cells that lie `stride` apart, from `p` on.
__device__ inline float2 blur(const float2 *p, int stride) {
  float2 a = p[0], b = p[stride], c = p[2 * stride], d = p[3 * stride],
         e = p[4 * stride];
  return {a.x + e.x + 4 * (b.x + d.x) + 6 * c.x,
          a.y + e.y + 4 * (b.y + d.y) + 6 * c.y};
}

/// A workgroup takes 32 cells of a row, and a thread one column of pixels.
KERNEL splat(const float *__restrict__ x, float2 *__restrict__ grid) {
  __shared__ float2 own[kLevels][kThreads + 1], cells[32][kLevels + 4];
  float values[8];
#pragma unroll
  for (int r = 0; r < 8; ++r)
    values[r] =
        x[(blockIdx.y * 8 + r) * N + blockIdx.x * kThreads + threadIdx.x];
#pragma unroll
  for (int level = 0; level < kLevels; ++level)
    own[level][threadIdx.x] = {0, 0};
#pragma unroll
  for (int r = 0; r < 8; ++r) {
    float2 &bin = own[int(values[r] * 10 + 0.5f)][threadIdx.x];
    bin = {bin.x + values[r], bin.y + 1};
  }
  __syncthreads();

  for (int i = threadIdx.x; i < 32 * (kLevels + 4); i += kThreads) {
    int cell = i / (kLevels + 4), level = i % (kLevels + 4) - 2;
    float2 sum = {0, 0};
    if (level >= 0 && level < kLevels)
      for (int column = 0; column < 8; ++column) {
        float2 bin = own[level][cell * 8 + column];
        sum = {sum.x + bin.x, sum.y + bin.y};
      }
    cells[cell][level + 2] = sum;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 32 * kLevels; i += kThreads)
    grid[(blockIdx.y * kCells + blockIdx.x * 32) * kLevels + i] =
        blur(&cells[i / kLevels][i % kLevels], 1);
}

__device__ inline float2 mix(float2 a, float2 b, float share) {
  return {a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)};
}

/// A workgroup of 64 x 4 takes 64 x 64 pixels, which lie among 10 x 10 cells.
KERNEL slice(const float *__restrict__ x, const float2 *__restrict__ grid,
             float *__restrict__ y) {
  constexpr int kWide = 14 * kLevels, kNarrow = 10 * kLevels;
  __shared__ float2 cells[14 * kWide], across[14 * kNarrow];
  int top = blockIdx.y * 8 - 1, left = blockIdx.x * 8 - 1;
  int column = blockIdx.x * 64 + threadIdx.x,
      first = blockIdx.y * 64 + threadIdx.y * 16;
  float values[16];
#pragma unroll
  for (int r = 0; r < 16; ++r)
    values[r] = x[(first + r) * N + column];

#pragma unroll
  for (int base = 0; base < 14 * kWide; base += kThreads) {
    int i = base + threadInBlock();
    unsigned row = top - 2 + i / kWide, at = (left - 2) * kLevels + i % kWide;
    if (i < 14 * kWide)
      cells[i] = row < kCells && at < kCells * kLevels
                     ? grid[row * kCells * kLevels + at]
                     : float2{0, 0};
  }
  __syncthreads();
  for (int i = threadInBlock(); i < 14 * kNarrow; i += kThreads)
    across[i] = blur(cells + i / kNarrow * kWide + i % kNarrow, kLevels);
  __syncthreads();
  for (int i = threadInBlock(); i < 10 * kNarrow; i += kThreads)
    cells[i] = blur(across + i, kNarrow);
  __syncthreads();

  int ix = (column + 4) / 8 - 1;
  float fx = (column - 3.5f) / 8 - ix;
  int west = (clampTo(kCells, ix) - left) * kLevels,
      east = (clampTo(kCells, ix + 1) - left) * kLevels;
#pragma unroll
  for (int r = 0; r < 16; ++r) {
    int iy = (first + r + 4) / 8 - 1, iz = values[r] * 10;
    float fy = (first + r - 3.5f) / 8 - iy, fz = values[r] * 10 - iz;
    auto inRow = [&](int row) {
      const float2 *p = cells + (clampTo(kCells, row) - top) * kNarrow + iz;
      return mix(mix(p[west], p[west + 1], fz), mix(p[east], p[east + 1], fz),
                 fx);
    };
    float2 cell = mix(inRow(iy), inRow(iy + 1), fy);
    y[(first + r) * N + column] = cell.x / cell.y;
  }
}
