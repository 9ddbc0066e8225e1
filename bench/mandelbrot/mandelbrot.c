// N x N points of the Mandelbrot set, at most 1,000 steps each.

#include "mandelbrot.h"

#include "../cpu/harness.h"

/// From mandelbrot.ispc, if that was compiled.
__attribute__((weak)) void escapeRow(int row, int *steps);

static mandelbrot_model *model;

static void runC(void *output) {
  int *result = output;
#pragma omp parallel for schedule(dynamic)
  for (int row = 0; row < N; ++row) {
    for (int column = 0; column < N; ++column) {
      float re = -2.0f + 3.0f * column / N, im = -1.5f + 3.0f * row / N;
      float x = 0, y = 0;
      int steps = 0;
      for (; steps < 1000 && x * x + y * y <= 4.0f; ++steps) {
        float next = x * x - y * y + re;
        y = 2.0f * x * y + im;
        x = next;
      }
      result[row * N + column] = steps;
    }
  }
}

static void runISPC(void *steps) {
#pragma omp parallel for schedule(dynamic)
  for (int row = 0; row < N; ++row)
    escapeRow(row, (int *)steps + row * N);
}

static void runModel(void *steps) {
  CHECK_MODEL(mandelbrot, mandelbrot_run(model, 1, steps));
}

int main(void) {
  CHECK_MODEL(mandelbrot, mandelbrot_create(&model, NULL));
  compare(sizeof(int) * N * N, runC, runModel, escapeRow ? runISPC : NULL);
  mandelbrot_destroy(model);
}
