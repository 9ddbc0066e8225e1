// The transpose of 8192 x 8192 floats.

#include "transpose.h"

#include "../harness.cuh"

constexpr int kSide = 8192 - SHORTFALL;
constexpr size_t kCount = size_t{kSide} * kSide;

__global__ void naive(const float *x, float *y) {
  if (threadIndex() < kCount)
    y[threadIndex()] = x[threadIndex() % kSide * kSide + threadIndex() / kSide];
}

constexpr int kTile = 64, kRows = 4;

/// A tile passes through padded shared memory, so both sides coalesce.
__global__ void tuned(const float *__restrict__ x, float *__restrict__ y) {
  __shared__ float tile[kTile][kTile + 1];
  int left = blockIdx.x * kTile, top = blockIdx.y * kTile;
#pragma unroll
  for (int step = 0; step < kTile; step += kRows) {
    int row = step + threadIdx.y;
    tile[row][threadIdx.x] = x[(top + row) * kSide + left + threadIdx.x];
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < kTile; step += kRows) {
    int row = step + threadIdx.y;
    y[(left + row) * kSide + top + threadIdx.x] = tile[threadIdx.x][row];
  }
}

int main() {
  const float *x = allocateNoise<float>(kCount);
  Benchmark<float> benchmark(kCount * sizeof(float), kCount);
  benchmark.naive([&](float *y) {
    naive<<<countBlocks(kCount), kBlock, 0, benchmark.stream>>>(x, y);
  });
  benchmark.tuned([&](float *y) {
    tuned<<<dim3(kSide / kTile, kSide / kTile), dim3(kTile, kRows), 0,
            benchmark.stream>>>(x, y);
  });

  transpose_model *model = nullptr;
  CHECK_MODEL(transpose, transpose_create(&model, &benchmark.options));
  benchmark.compiled(transpose_table(), model, [&](float *y) {
    CHECK_MODEL(transpose, transpose_run(model, 1, x, y));
  });
  transpose_destroy(model);
}
