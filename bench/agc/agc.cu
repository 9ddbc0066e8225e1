// Automatic gain control on 4,096 channels of 8,192 complex samples. The model
// calls cabsf. These kernels take a plain square root, which has the same bits
// unless the squares overflow or underflow.

#include "agc.h"

#include "../harness.cuh"

constexpr int kLanes = 4096;
constexpr int kTicks = 8192;

__device__ float2 step(float &gain, float2 x) {
  float2 y = {gain * x.x, gain * x.y};
  gain += 0.01f * (1 - sqrtf(y.x * y.x + y.y * y.y));
  return y;
}

__global__ void naive(const float2 *x, float2 *y) {
  float gain = 1;
  for (int at = threadIndex(); at < kTicks * kLanes; at += kLanes)
    y[at] = step(gain, x[at]);
}

/// A warp a block, so that every multiprocessor works, and 16 loads in flight.
__global__ void tuned(const float2 *__restrict__ x, float2 *__restrict__ y) {
  constexpr int kBatch = 16;
  float gain = 1;
  for (int at = threadIndex(); at < kTicks * kLanes; at += kBatch * kLanes) {
    float2 batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i)
      batch[i] = x[at + i * kLanes];
#pragma unroll
    for (int i = 0; i < kBatch; ++i)
      y[at + i * kLanes] = step(gain, batch[i]);
  }
}

int main() {
  constexpr size_t kCount = size_t{kTicks} * kLanes;
  const auto *x = reinterpret_cast<float2 *>(allocateNoise<float>(2 * kCount));

  Benchmark<float2> benchmark(kCount * sizeof *x, kCount);
  benchmark.naive([&](float2 *y) {
    naive<<<countBlocks(kLanes), kBlock, 0, benchmark.stream>>>(x, y);
  });
  benchmark.tuned([&](float2 *y) {
    tuned<<<kLanes / 32, 32, 0, benchmark.stream>>>(x, y);
  });

  agc_model *model = nullptr;
  CHECK_MODEL(agc, agc_create(&model, &benchmark.options));
  benchmark.compiled(agc_table(), model, [&](float2 *y) {
    void *arguments[] = {const_cast<float2 *>(x), y};
    int64_t done;
    CHECK_MODEL(agc,
                agc_table()->run(reinterpret_cast<forsyde_instance *>(model),
                                 kTicks, arguments, &done));
  });
  agc_destroy(model);
}
