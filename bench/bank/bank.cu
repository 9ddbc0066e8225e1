// 65,536 biquad filters, each with its own coefficients, over 4,096 ticks.

#include "bank.h"

#include "../harness.cuh"

#include <vector>

constexpr size_t kLanes = 65536 - SHORTFALL;
constexpr int kTicks = 4096 - SHORTFALL;

struct Coefficients {
  float b0, b1, b2, a1, a2;
};

struct Filter {
  __device__ float step(const Coefficients &c, float x) {
    float y = c.b0 * x + first;
    first = c.b1 * x - c.a1 * y + second;
    second = c.b2 * x - c.a2 * y;
    return y;
  }

  float first = 0, second = 0;
};

/// One launch a tick, with the state in memory.
__global__ void naive(const Coefficients *c, Filter *filters, const float *x,
                      float *y) {
  size_t lane = threadIndex();
  if (lane < kLanes)
    y[lane] = filters[lane].step(c[lane], x[lane]);
}

/// One launch, with the state in registers and 32 loads in flight.
__global__ void __launch_bounds__(128, 1)
    tuned(const Coefficients *__restrict__ c, const float *__restrict__ x,
          float *__restrict__ y) {
  constexpr int kBatch = 32;
  size_t lane = threadIndex();
  Coefficients own = c[lane];
  Filter filter;
  for (size_t at = lane; at < kTicks * kLanes; at += kBatch * kLanes) {
    float batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i)
      batch[i] = x[at + i * kLanes];
#pragma unroll
    for (int i = 0; i < kBatch; ++i)
      y[at + i * kLanes] = filter.step(own, batch[i]);
  }
}

int main() {
  // Stable low-pass filters, all slightly different.
  std::vector<Coefficients> designs;
  for (size_t lane = 0; lane < kLanes; ++lane) {
    float detune = noise(lane) * 0x1p-36f;
    designs.push_back(
        {0.2f + detune, 0.4f, 0.2f - detune, -0.5f + detune, 0.3f});
  }
  auto *c = allocate<Coefficients>(kLanes);
  CHECK_CUDA(cudaMemcpy(c, designs.data(), kLanes * sizeof *c,
                        cudaMemcpyHostToDevice));
  auto *filters = allocate<Filter>(kLanes);
  const float *x = allocateNoise<float>(kTicks * kLanes);

  Benchmark<float> benchmark(kTicks * kLanes * sizeof *x, kTicks * kLanes);
  benchmark.naive([&](float *y) {
    CHECK_CUDA(cudaMemsetAsync(filters, 0, kLanes * sizeof *filters,
                               benchmark.stream));
    for (size_t tick = 0; tick < kTicks; ++tick)
      naive<<<countBlocks(kLanes), kBlock, 0, benchmark.stream>>>(
          c, filters, x + tick * kLanes, y + tick * kLanes);
  });
  benchmark.tuned([&](float *y) {
    tuned<<<kLanes / 128, 128, 0, benchmark.stream>>>(c, x, y);
  });

  bank_model *model = nullptr;
  CHECK_MODEL(bank, bank_create(&model, &benchmark.options));
  CHECK_MODEL(bank, bank_set_coefficients(model, &designs.front().b0));
  benchmark.compiled(bank_table(), model, [&](float *y) {
    CHECK_MODEL(bank, bank_run(model, kTicks, x, y));
  });
  bank_destroy(model);
}
