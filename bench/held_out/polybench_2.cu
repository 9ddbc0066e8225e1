// fdtd_2d: a launch runs four steps. A workgroup of 32 x 8 keeps 128 x 64
// points of all three fields in its registers, of which a halo of four goes
// stale.

#include "../suite/kernels.cuh"

constexpr int kSteps = 4, kRows = 8, kWarps = 8;

KERNEL __launch_bounds__(kThreads, 2)
    advance(int firstStep, const float *__restrict__ oldEx,
            const float *__restrict__ oldEy, const float *__restrict__ oldHz,
            float *__restrict__ newEx, float *__restrict__ newEy,
            float *__restrict__ newHz) {
  // The rows that a warp shows to the one below it, and to the one above.
  __shared__ __align__(16) float lastHz[kWarps][128], firstEy[kWarps][128];
  int lane = threadIdx.x, warp = threadIdx.y;
  int left = blockIdx.x * (128 - 2 * kSteps) - kSteps + lane * 4;
  int top = blockIdx.y * (kWarps * kRows - 2 * kSteps) - kSteps + warp * kRows;
  auto isInside = [&](int r) {
    return unsigned(top + r) < N && unsigned(left) < N;
  };

  __align__(16) float ex[kRows][4] = {}, ey[kRows][4] = {}, hz[kRows][4] = {},
                      beyond[4];
#pragma unroll
  for (int r = 0; r < kRows; ++r)
    if (isInside(r)) {
      copy4(ex[r], oldEx + (top + r) * N + left);
      copy4(ey[r], oldEy + (top + r) * N + left);
      copy4(hz[r], oldHz + (top + r) * N + left);
    }

#pragma unroll 1
  for (int step = firstStep; step < firstStep + kSteps; ++step) {
    copy4(&lastHz[warp][lane * 4], hz[kRows - 1]);
    __syncthreads();
    copy4(beyond, &lastHz[max(warp - 1, 0)][lane * 4]);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      float west = __shfl_up_sync(~0u, hz[r][3], 1);
      west = left == 0 ? hz[r][0] : west;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        float north = r == 0 ? beyond[j] : hz[r - 1][j];
        ey[r][j] = top + r == 0 ? step : ey[r][j] - 0.5f * (hz[r][j] - north);
        ex[r][j] -= 0.5f * (hz[r][j] - (j == 0 ? west : hz[r][j - 1]));
      }
    }

    copy4(&firstEy[warp][lane * 4], ey[0]);
    __syncthreads();
    copy4(beyond, &firstEy[min(warp + 1, kWarps - 1)][lane * 4]);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      float east = __shfl_down_sync(~0u, ex[r][0], 1);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        float south = r == kRows - 1 ? beyond[j] : ey[r + 1][j];
        if (top + r != N - 1 && (j != 3 || left != N - 4))
          hz[r][j] -= 0.7f * ((j == 3 ? east : ex[r][j + 1]) - ex[r][j] +
                              south - ey[r][j]);
      }
    }
  }

#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    int row = warp * kRows + r;
    if (isInside(r) && lane != 0 && lane != 31 && row >= kSteps &&
        row < kWarps * kRows - kSteps) {
      copy4(newEx + (top + r) * N + left, ex[r]);
      copy4(newEy + (top + r) * N + left, ey[r]);
      copy4(newHz + (top + r) * N + left, hz[r]);
    }
  }
}
