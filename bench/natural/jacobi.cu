// One launch a sweep, of workgroups of 32 x 8. A thread takes 4 x 4 points.
// The test for convergence stays on the device: once a sweep's largest change
// is small, the later ones only copy.

#include "../suite/kernels.cuh"

KERNEL relax(int sweep, float *changes, const float *__restrict__ u,
             float *__restrict__ v) {
  bool isDone = sweep != 0 && changes[sweep - 1] < 1e-6f;
  int x = (blockIdx.x * 32 + threadIdx.x) * 4;
  int top = blockIdx.y * 32 + threadIdx.y * 4;
  float change = 0;
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    int y = top + r, i = y * W + x;
    __align__(16) float above[4] = {}, here[4], below[4] = {}, next[4];
    copy4(here, u + i);
    if (y != 0)
      copy4(above, u + i - W);
    if (y + 1 < H)
      copy4(below, u + i + W);
    float left = x != 0 ? u[i - 1] : 0, right = x + 4 < W ? u[i + 4] : 0;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      float sum = above[j] + (j != 0 ? here[j - 1] : left) +
                  (j != 3 ? here[j + 1] : right) + below[j];
      next[j] = isDone ? here[j] : 0.25f * sum;
      change = fmaxf(change, fabsf(next[j] - here[j]));
    }
    copy4(v + i, next);
  }
  change = foldBlock(change, Maximum());
  // Floats that are not negative are ordered as their bits are.
  if (threadInBlock() == 0)
    atomicMax(reinterpret_cast<int *>(changes + sweep), __float_as_int(change));
}
