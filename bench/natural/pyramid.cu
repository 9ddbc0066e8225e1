// Two launches a level, of workgroups of 32 x 8. One halves all three images,
// and the other enlarges and blends. Images are squares of side n.

#include "../suite/kernels.cuh"

__device__ inline int mirror(int n, int i) {
  return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i;
}

__device__ inline float weigh(float a, float b, float c, float d, float e) {
  return a + e + 4 * (b + d) + 6 * c;
}

/// A thread computes four rows of one column, and z selects the image.
KERNEL down(int n, const float *a, const float *b, const float *m,
            float *__restrict__ halves) {
  const float *image = blockIdx.z == 0 ? a : blockIdx.z == 1 ? b : m;
  int x = blockIdx.x * 32 + threadIdx.x;
  int top = blockIdx.y * 32 + threadIdx.y * 4;
  float across[11];
#pragma unroll
  for (int r = 0; r < 11; ++r) {
    const float *row = image + mirror(n, 2 * top + r - 2) * n;
    across[r] = weigh(row[mirror(n, 2 * x - 2)], row[mirror(n, 2 * x - 1)],
                      row[2 * x], row[2 * x + 1], row[mirror(n, 2 * x + 2)]);
  }
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    const float *p = across + 2 * r;
    halves[(blockIdx.z * n / 2 + top + r) * (n / 2) + x] =
        weigh(p[0], p[1], p[2], p[3], p[4]) * (1.f / 256);
  }
}

KERNEL mix(const float *a, const float *b, const float *m, float *y) {
  int i = blockIdx.x * kThreads + threadIdx.x;
  y[i] = m[i] * a[i] + (1 - m[i]) * b[i];
}

/// The two rows of two pixels that pixel (y, x) becomes.
__device__ inline void enlarge(const float *image, int n, int y, int x,
                               float2 rows[2]) {
  float even[3], odd[3];
#pragma unroll
  for (int r = 0; r < 3; ++r) {
    const float *row = image + min(abs(y + r - 1), n - 1) * n;
    float before = row[abs(x - 1)], here = row[x],
          after = row[min(x + 1, n - 1)];
    even[r] = before + 6 * here + after;
    odd[r] = 4 * (here + after);
  }
  rows[0] = {(even[0] + 6 * even[1] + even[2]) / 64,
             (odd[0] + 6 * odd[1] + odd[2]) / 64};
  rows[1] = {(even[1] + even[2]) / 16, (odd[1] + odd[2]) / 16};
}

/// A thread takes one pixel of the smaller level, whose side is n.
KERNEL blend(int n, const float2 *a, const float2 *b, const float2 *m,
             const float *halves, const float *low, float2 *__restrict__ out) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  float2 lowA[2], lowB[2], base[2];
  enlarge(halves, n, y, x, lowA);
  enlarge(halves + n * n, n, y, x, lowB);
  enlarge(low, n, y, x, base);
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    int i = (2 * y + r) * n + x;
    float2 p = a[i], q = b[i], w = m[i];
    out[i] = {
        base[r].x + w.x * (p.x - lowA[r].x) + (1 - w.x) * (q.x - lowB[r].x),
        base[r].y + w.y * (p.y - lowA[r].y) + (1 - w.y) * (q.y - lowB[r].y)};
  }
}
