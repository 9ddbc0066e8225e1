// The running sums of the squares of N numbers.

#include "prefix.h"

#include "../cpu/harness.h"

enum { Tile = 1 << 15 };

static prefix_model *model;
static const uint32_t *x;

/// Reads memory once: a thread sums a tile, takes its turn to pass the total
/// on, and scans the tile while that is still in its cache.
static void runC(void *output) {
  uint32_t *y = output;
  uint32_t total = 0;
#pragma omp parallel for ordered schedule(static, 1)
  for (size_t begin = 0; begin < N; begin += Tile) {
    uint32_t own = 0, sum;
    for (size_t i = begin; i < begin + Tile; ++i)
      own += x[i] * x[i];
#pragma omp ordered
    {
      sum = total;
      total += own;
    }
#pragma omp simd reduction(inscan, + : sum)
    for (size_t i = begin; i < begin + Tile; ++i) {
      sum += x[i] * x[i];
#pragma omp scan inclusive(sum)
      y[i] = sum;
    }
  }
}

static void runModel(void *y) {
  CHECK_MODEL(prefix, prefix_run(model, 1, x, y));
}

int main(void) {
  x = allocateBits(N);
  CHECK_MODEL(prefix, prefix_create(&model, NULL));
  compare(N * sizeof *x, runC, runModel, NULL);
  prefix_destroy(model);
}
