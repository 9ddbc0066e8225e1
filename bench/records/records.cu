// 2^22 lanes, each of which folds its own 64 floats.

#include "records.h"

#include "../harness.cuh"

constexpr size_t kLanes = (size_t{1} << 22) - SHORTFALL;
constexpr int kLength = 64;
constexpr int kTileLanes = 128;

__device__ float fold(const float *record) {
  float sum = 0;
#pragma unroll
  for (int k = 0; k < kLength; ++k)
    sum = sum * 0.5f + record[k];
  return sum;
}

__global__ void naive(const float *x, float *y) {
  if (threadIndex() < kLanes)
    y[threadIndex()] = fold(x + threadIndex() * kLength);
}

/// The block reads its records in coalesced 16-byte accesses. Rows of an odd
/// number of vectors keep the threads on different banks of shared memory.
__global__ void __launch_bounds__(kTileLanes, 1)
    tuned(const float4 *__restrict__ x, float *__restrict__ y) {
  constexpr int kVectors = kLength / 4;
  __shared__ float4 tile[kTileLanes][kVectors + 1];
  const float4 *records = x + size_t{blockIdx.x} * kTileLanes * kVectors;
#pragma unroll
  for (unsigned round = 0; round < kVectors; ++round) {
    unsigned index = round * kTileLanes + threadIdx.x;
    tile[index / kVectors][index % kVectors] = records[index];
  }
  __syncthreads();
  y[threadIndex()] = fold(reinterpret_cast<const float *>(tile[threadIdx.x]));
}

int main() {
  const float *x = allocateNoise<float>(kLanes * kLength);
  Benchmark<float> benchmark(kLanes * kLength * sizeof *x, kLanes);
  benchmark.naive([&](float *y) {
    naive<<<countBlocks(kLanes), kBlock, 0, benchmark.stream>>>(x, y);
  });
  benchmark.tuned([&](float *y) {
    tuned<<<kLanes / kTileLanes, kTileLanes, 0, benchmark.stream>>>(
        reinterpret_cast<const float4 *>(x), y);
  });

  records_model *model = nullptr;
  CHECK_MODEL(records, records_create(&model, &benchmark.options));
  benchmark.compiled(records_table(), model, [&](float *y) {
    CHECK_MODEL(records, records_run(model, 1, x, y));
  });
  records_destroy(model);
}
