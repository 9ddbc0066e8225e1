// LANES lanes, each of which folds its own LENGTH values of type ELEMENT.

#include "shapes.h"

#include "../harness.cuh"

constexpr size_t kLanes = LANES;

__global__ void naive(const ELEMENT *x, ELEMENT *y) {
  if (threadIndex() >= kLanes)
    return;
  ELEMENT sum = 1;
  for (int k = 0; k < LENGTH; ++k)
    sum = sum * 3 + x[threadIndex() * LENGTH + k];
  y[threadIndex()] = sum;
}

int main() {
  const ELEMENT *x = allocateNoise<ELEMENT>(kLanes * LENGTH);
  Benchmark<ELEMENT> benchmark(kLanes * LENGTH * sizeof *x, kLanes);
  benchmark.naive([&](ELEMENT *y) {
    naive<<<countBlocks(kLanes), kBlock, 0, benchmark.stream>>>(x, y);
  });

  shapes_model *model = nullptr;
  CHECK_MODEL(shapes, shapes_create(&model, &benchmark.options));
  benchmark.compiled(shapes_table(), model, [&](ELEMENT *y) {
    CHECK_MODEL(shapes, shapes_run(model, 1, x, y));
  });
  shapes_destroy(model);
}
