// The sum of the squares of N numbers.

#include "reduce.h"

#include "../cpu/harness.h"

static reduce_model *model;
static const uint32_t *x;

static void runC(void *y) {
  uint32_t sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
  for (size_t i = 0; i < N; ++i)
    sum += x[i] * x[i];
  memcpy(y, &sum, sizeof sum);
}

static void runModel(void *y) {
  CHECK_MODEL(reduce, reduce_run(model, 1, x, y));
}

int main(void) {
  x = allocateBits(N);
  CHECK_MODEL(reduce, reduce_create(&model, NULL));
  compare(sizeof *x, runC, runModel, NULL);
  reduce_destroy(model);
}
