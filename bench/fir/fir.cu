// A 16-tap filter over 2^28 ticks.

#include "fir.h"

#include "../harness.cuh"

constexpr int64_t kTicks = (int64_t{1} << 28) - SHORTFALL;
constexpr int kTaps = 16;

/// `past(k)` is the input of k ticks ago.
template <typename Past>
__device__ float filter(Past past) {
  float sum = past(0) * (1.0f / 2);
#pragma unroll
  for (int k = 1; k < kTaps; ++k)
    sum += past(k) * (1.0f / (k + 2));
  return sum;
}

__global__ void naive(const float *x, float *y) {
  int64_t tick = threadIndex();
  if (tick < kTicks)
    y[tick] = filter([&](int k) { return tick >= k ? x[tick - k] : 0.0f; });
}

/// Four outputs from five 16-byte loads.
__global__ void tuned(const float4 *__restrict__ x, float4 *__restrict__ y) {
  constexpr int kEarlier = kTaps / 4;
  int64_t group = threadIndex();
  float4 vectors[kEarlier + 1];
#pragma unroll
  for (int i = 0; i <= kEarlier; ++i)
    vectors[i] = group + i >= kEarlier ? x[group + i - kEarlier] : float4{};
  const float *now = &vectors[kEarlier].x;
  auto output = [&](int i) {
    return filter([&](int k) { return now[i - k]; });
  };
  y[group] = make_float4(output(0), output(1), output(2), output(3));
}

int main() {
  const float *x = allocateNoise<float>(kTicks);
  Benchmark<float> benchmark(kTicks * sizeof *x, kTicks);
  benchmark.naive([&](float *y) {
    naive<<<countBlocks(kTicks), kBlock, 0, benchmark.stream>>>(x, y);
  });
  benchmark.tuned([&](float *y) {
    tuned<<<kTicks / 4 / kBlock, kBlock, 0, benchmark.stream>>>(
        reinterpret_cast<const float4 *>(x), reinterpret_cast<float4 *>(y));
  });

  fir_model *model = nullptr;
  CHECK_MODEL(fir, fir_create(&model, &benchmark.options));
  benchmark.compiled(fir_table(), model, [&](float *y) {
    CHECK_MODEL(fir, fir_run(model, kTicks, x, y));
  });
  fir_destroy(model);
}
