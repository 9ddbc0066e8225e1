// Six maps over 2^28 floats.

#include "chain.h"

#include "../harness.cuh"

constexpr size_t kCount = (size_t{1} << 28) - SHORTFALL;

__device__ float applyAll(float x) {
  float shifted = x * 1.5f + 0.25f;
  return fabsf(fminf(shifted * shifted, 2.0f) - 1.0f);
}

__global__ void naive(const float *x, float *y) {
  if (threadIndex() < kCount)
    y[threadIndex()] = applyAll(x[threadIndex()]);
}

/// Moves 16 bytes in each access.
__global__ void tuned(const float4 *__restrict__ x, float4 *__restrict__ y) {
  float4 four = x[threadIndex()];
  y[threadIndex()] = make_float4(applyAll(four.x), applyAll(four.y),
                                 applyAll(four.z), applyAll(four.w));
}

int main() {
  const float *x = allocateNoise<float>(kCount);
  Benchmark<float> benchmark(kCount * sizeof *x, kCount);
  benchmark.naive([&](float *y) {
    naive<<<countBlocks(kCount), kBlock, 0, benchmark.stream>>>(x, y);
  });
  benchmark.tuned([&](float *y) {
    tuned<<<kCount / 4 / kBlock, kBlock, 0, benchmark.stream>>>(
        reinterpret_cast<const float4 *>(x), reinterpret_cast<float4 *>(y));
  });

  chain_model *model = nullptr;
  CHECK_MODEL(chain, chain_create(&model, &benchmark.options));
  benchmark.compiled(chain_table(), model, [&](float *y) {
    CHECK_MODEL(chain, chain_run(model, 1, x, y));
  });
  chain_destroy(model);
}
