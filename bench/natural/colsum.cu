// A thread sums 128 rows of one column, and adds that to the column's total.

#include "../suite/kernels.cuh"

constexpr int kRowsAThread = 128;

KERNEL sumColumns(const float *__restrict__ x, float *sums) {
  int column = blockIdx.x * kThreads + threadIdx.x;
  float sum = 0;
#pragma unroll 16
  for (int r = 0; r < kRowsAThread; ++r)
    sum += x[(blockIdx.y * kRowsAThread + r) * W + column];
  atomicAdd(sums + column, sum);
}
