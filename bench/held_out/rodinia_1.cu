// srad: one launch a round. The conductances stay in shared memory, and the
// launch also sums what the next round needs.

#include "../suite/kernels.cuh"

__device__ inline void addMoments(float sum, float squares, double *sums) {
  sum = foldBlock(sum, Sum());
  squares = foldBlock(squares, Sum());
  if (threadInBlock() == 0) {
    atomicAdd(sums, double{sum});
    atomicAdd(sums + 1, double{squares});
  }
}

KERNEL measure(const float4 *__restrict__ x, double *sums) {
  float sum = 0, squares = 0;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    float4 v = x[(blockIdx.x * 16 + i) * kThreads + threadIdx.x];
    sum += v.x + v.y + v.z + v.w;
    squares += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
  }
  addMoments(sum, squares, sums);
}

/// A workgroup of 64 x 4 takes a tile of 64 x 32.
KERNEL diffuse(int round, double *sums, const float *__restrict__ x,
               float *__restrict__ y) {
  __shared__ float p[35][67], c[33][65];
  int left = blockIdx.x * 64, top = blockIdx.y * 32;
  float total = sums[2 * round], energy = sums[2 * round + 1];
  float q0 = energy * (N * N) / (total * total) - 1;
  loadTile(p, x, top - 1, left - 1, N, N);

  for (int t = threadInBlock(); t < 33 * 65; t += kThreads) {
    int i = t / 65, k = t % 65;
    float j = p[i + 1][k + 1];
    float n = p[i][k + 1] - j, s = p[i + 2][k + 1] - j, w = p[i + 1][k] - j,
          e = p[i + 1][k + 2] - j;
    // The model's divisions, over one denominator.
    float quarter = 0.25f * (n + s + w + e),
          scale = (j + quarter) * (j + quarter);
    float spread = 0.5f * (n * n + s * s + w * w + e * e) - quarter * quarter;
    c[i][k] = __saturatef(
        __fdividef(q0 * (1 + q0) * scale, q0 * q0 * scale + spread));
  }
  __syncthreads();

  float sum = 0, squares = 0;
#pragma unroll
  for (int r = 0; r < 8; ++r) {
    int i = threadIdx.y * 8 + r, k = threadIdx.x;
    float j = p[i + 1][k + 1];
    j += 0.125f * (c[i][k] * (p[i][k + 1] - j + p[i + 1][k] - j) +
                   c[i + 1][k] * (p[i + 2][k + 1] - j) +
                   c[i][k + 1] * (p[i + 1][k + 2] - j));
    y[(top + i) * N + left + k] = j;
    sum += j;
    squares += j * j;
  }
  addMoments(sum, squares, sums + 2 * round + 2);
}
