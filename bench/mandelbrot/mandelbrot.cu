// 4096 x 4096 points of the Mandelbrot set, at most 1,000 steps each.

#include "mandelbrot.h"

#include "../harness.cuh"

constexpr int kSide = 4096 - SHORTFALL;
constexpr size_t kCount = size_t{kSide} * kSide;
constexpr int kMaxSteps = 1000;

struct Orbit {
  /// Starts at this thread's point.
  __device__ Orbit()
      : re(-2.0f + 3.0f * static_cast<int>(threadIndex() % kSide) / kSide),
        im(-1.5f + 3.0f * static_cast<int>(threadIndex() / kSide) / kSide) {}

  __device__ bool isBounded() const { return x * x + y * y <= 4.0f; }

  __device__ void step() {
    float next = x * x - y * y + re;
    y = 2.0f * x * y + im;
    x = next;
    ++steps;
  }

  __device__ int finish() {
    while (steps < kMaxSteps && isBounded())
      step();
    return steps;
  }

  float re, im;
  float x = 0, y = 0;
  int steps = 0;
};

__global__ void naive(int *steps) {
  if (threadIndex() < kCount)
    steps[threadIndex()] = Orbit().finish();
}

/// Branches once in eight steps, and repeats the eight in which it escaped.
__global__ void tuned(int *steps) {
  constexpr int kStride = 8;
  Orbit orbit;
  while (orbit.steps + kStride <= kMaxSteps) {
    Orbit ahead = orbit;
    bool isBounded = true;
#pragma unroll
    for (int i = 0; i < kStride; ++i) {
      isBounded &= ahead.isBounded();
      ahead.step();
    }
    if (!isBounded)
      break;
    orbit = ahead;
  }
  steps[threadIndex()] = orbit.finish();
}

int main() {
  Benchmark<int> benchmark(/*inputBytes=*/0, kCount);
  benchmark.naive([&](int *steps) {
    naive<<<countBlocks(kCount), kBlock, 0, benchmark.stream>>>(steps);
  });
  benchmark.tuned([&](int *steps) {
    tuned<<<kCount / 128, 128, 0, benchmark.stream>>>(steps);
  });

  mandelbrot_model *model = nullptr;
  CHECK_MODEL(mandelbrot, mandelbrot_create(&model, &benchmark.options));
  benchmark.compiled(mandelbrot_table(), model, [&](int *steps) {
    CHECK_MODEL(mandelbrot, mandelbrot_run(model, 1, steps));
  });
  mandelbrot_destroy(model);
}
