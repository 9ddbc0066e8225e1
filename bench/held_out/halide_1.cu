// iir_blur: the filter is linear, so a line is cut into runs that threads keep
// in registers. A scan then gives each run the state with which it begins.

#include "../suite/kernels.cuh"

constexpr float kKeep = 0.9f, kTake = 0.1f;

/// Filters in one direction. `run` counts the runs in that direction, and
/// `ends` has a place for each, `Stride` apart.
template <int Length, int Stride, bool IsBackward>
__device__ inline void filterLine(float (&values)[Length], int run,
                                  float *ends) {
  auto at = [&](int i) -> float & {
    return values[IsBackward ? Length - 1 - i : i];
  };
  float state = run == 0 ? at(0) : 0, decay = 1;
#pragma unroll
  for (int i = 0; i < Length; ++i) {
    at(i) = state = kKeep * state + kTake * at(i);
    decay *= kKeep;
  }
  // A state decays to nothing within 256 steps, so the scan is short.
  __syncthreads();
  ends[run * Stride] = state;
  __syncthreads();
  float before = 0;
  for (int earlier = max(run - 256 / Length, 0); earlier < run; ++earlier)
    before = decay * before + ends[earlier * Stride];
#pragma unroll
  for (int i = 0; i < Length; ++i) {
    before *= kKeep;
    at(i) += before;
  }
}

template <int Length, int Stride>
__device__ inline void smoothLine(float (&values)[Length], int run,
                                  float *ends) {
  filterLine<Length, Stride, false>(values, run, ends);
  filterLine<Length, Stride, true>(values, N / Length - 1 - run, ends);
}

/// A workgroup takes eight columns, which fill a sector.
KERNEL __launch_bounds__(N / 4)
    smoothColumns(const float *__restrict__ x, float *__restrict__ y) {
  __shared__ float ends[N / 32][8];
  int first = threadIdx.y * 32 * N + blockIdx.x * 8 + threadIdx.x;
  float values[32];
#pragma unroll
  for (int i = 0; i < 32; ++i)
    values[i] = x[first + i * N];
  smoothLine<32, 8>(values, threadIdx.y, &ends[0][threadIdx.x]);
#pragma unroll
  for (int i = 0; i < 32; ++i)
    y[first + i * N] = values[i];
}

/// A workgroup takes one row, in place.
KERNEL smoothRows(float *y) {
  constexpr int kRuns = N / 16;
  __shared__ float runs[kRuns][17], ends[kRuns];
  float *row = y + blockIdx.x * N;
  float values[16];
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    int j = i * kRuns + threadIdx.x;
    runs[j / 16][j % 16] = row[j];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 16; ++i)
    values[i] = runs[threadIdx.x][i];
  smoothLine<16, 1>(values, threadIdx.x, ends);
#pragma unroll
  for (int i = 0; i < 16; ++i)
    runs[threadIdx.x][i] = values[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    int j = i * kRuns + threadIdx.x;
    row[j] = runs[j / 16][j % 16];
  }
}
