// A workgroup of 128 takes a tile of samples through shared memory. A thread
// computes nine neighbouring outputs from a window that slides through its
// registers; the odd count keeps the threads in different banks.

#include "../suite/kernels.cuh"

constexpr int kGroup = 128, kRun = 9, kTile = kGroup * kRun;
constexpr int kTaps = (TAPS + kRun - 1) / kRun * kRun;

/// Reversed, with zeros in front.
__device__ const float reversed[kTaps] = WEIGHTS;

KERNEL filter(const float *__restrict__ x, float *__restrict__ y) {
  __shared__ float samples[kTile + kTaps], weights[kTaps];
  int first = blockIdx.x * kTile, thread = threadIdx.x;
  for (int i = thread; i < kTile + kTaps; i += kGroup) {
    int j = first + i - kTaps + 1;
    samples[i] = j >= 0 && j < SAMPLES ? x[j] : 0;
  }
  for (int i = thread; i < kTaps; i += kGroup)
    weights[i] = reversed[i];
  __syncthreads();

  float *own = samples + kRun * thread;
  float sums[kRun] = {}, window[2 * kRun];
#pragma unroll
  for (int j = 0; j < kRun; ++j)
    window[kRun + j] = own[j];
  for (int k = 0; k < kTaps; k += kRun) {
#pragma unroll
    for (int j = 0; j < kRun; ++j) {
      window[j] = window[kRun + j];
      window[kRun + j] = own[k + kRun + j];
    }
#pragma unroll
    for (int i = 0; i < kRun; ++i)
#pragma unroll
      for (int j = 0; j < kRun; ++j)
        sums[j] += weights[k + i] * window[i + j];
  }

  // Neighbouring threads must store neighbouring outputs.
  __syncthreads();
#pragma unroll
  for (int j = 0; j < kRun; ++j)
    own[j] = sums[j];
  __syncthreads();
  for (int i = thread; i < kTile && first + i < SAMPLES; i += kGroup)
    y[first + i] = samples[i];
}
