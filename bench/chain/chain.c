// Six maps over N floats.

#include "chain.h"

#include "../cpu/harness.h"

#include <math.h>

static chain_model *model;
static const float *x;

static void runC(void *output) {
  float *y = output;
#pragma omp parallel for simd
  for (size_t i = 0; i < N; ++i) {
    float shifted = x[i] * 1.5f + 0.25f;
    float square = shifted * shifted;
    // Unlike fminf, this vectorises, and it too gives 2 for a NaN.
    y[i] = fabsf((square < 2.0f ? square : 2.0f) - 1.0f);
  }
}

static void runModel(void *y) { CHECK_MODEL(chain, chain_run(model, 1, x, y)); }

int main(void) {
  x = allocateNoise(N);
  CHECK_MODEL(chain, chain_create(&model, NULL));
  compare(N * sizeof *x, runC, runModel, NULL);
  chain_destroy(model);
}
