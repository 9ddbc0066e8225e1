// A 16-tap filter over TICKS ticks.

#include "fir.h"

#include "../cpu/harness.h"

enum { Taps = 16 };

static fir_model *model;
/// Has zeros before its start.
static const float *x;

static void runC(void *output) {
  float *y = output;
#pragma omp parallel for simd
  for (int64_t tick = 0; tick < TICKS; ++tick) {
    float sum = x[tick] * (1.0f / 2);
#pragma GCC unroll 16
    for (int k = 1; k < Taps; ++k)
      sum += x[tick - k] * (1.0f / (k + 2));
    y[tick] = sum;
  }
}

static void runModel(void *y) { CHECK_MODEL(fir, fir_run(model, TICKS, x, y)); }

int main(void) {
  float *padded = allocateNoise(Taps + TICKS);
  memset(padded, 0, Taps * sizeof *padded);
  x = padded + Taps;
  CHECK_MODEL(fir, fir_create(&model, NULL));
  compare(TICKS * sizeof *x, runC, runModel, NULL);
  fir_destroy(model);
}
