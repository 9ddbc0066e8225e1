// N biquad filters, each with its own coefficients, over TICKS ticks.

#include "bank.h"

#include "../cpu/harness.h"

enum { Tile = 1024 };

static bank_model *model;
static const float *x;
static float coefficients[N][5];

/// A tile of filters goes through all ticks, with each coefficient and each
/// part of the state in an array of its own.
static void runC(void *output) {
  float *y = output;
#pragma omp parallel for
  for (size_t begin = 0; begin < N; begin += Tile) {
    float c[5][Tile], first[Tile] = {0}, second[Tile] = {0};
    for (int lane = 0; lane < Tile; ++lane)
      for (int k = 0; k < 5; ++k)
        c[k][lane] = coefficients[begin + lane][k];
    for (size_t at = begin; at < (size_t)TICKS * N; at += N) {
#pragma omp simd
      for (int lane = 0; lane < Tile; ++lane) {
        float in = x[at + lane];
        float out = c[0][lane] * in + first[lane];
        first[lane] = c[1][lane] * in - c[3][lane] * out + second[lane];
        second[lane] = c[2][lane] * in - c[4][lane] * out;
        y[at + lane] = out;
      }
    }
  }
}

static void runModel(void *y) {
  CHECK_MODEL(bank, bank_run(model, TICKS, x, y));
}

int main(void) {
  // Stable low-pass filters, all slightly different.
  for (size_t lane = 0; lane < N; ++lane) {
    float detune = noise(lane) * 0x1p-36f;
    float design[] = {0.2f + detune, 0.4f, 0.2f - detune, -0.5f + detune, 0.3f};
    memcpy(coefficients[lane], design, sizeof design);
  }
  x = allocateNoise((size_t)TICKS * N);
  CHECK_MODEL(bank, bank_create(&model, NULL));
  CHECK_MODEL(bank, bank_set_coefficients(model, coefficients[0]));
  compare((size_t)TICKS * N * sizeof *x, runC, runModel, NULL);
  bank_destroy(model);
}
