// N lanes, each of which folds its own 64 floats.

#include "records.h"

#include "../cpu/harness.h"

enum { Length = 64, Group = 8 };

static records_model *model;
static const float *x;

/// One fold is a chain of dependent steps, so a group of them run together.
static void runC(void *output) {
  float *y = output;
#pragma omp parallel for
  for (size_t first = 0; first < N; first += Group) {
    float sums[Group] = {0};
    for (int k = 0; k < Length; ++k)
      for (int lane = 0; lane < Group; ++lane)
        sums[lane] = sums[lane] * 0.5f + x[(first + lane) * Length + k];
    memcpy(y + first, sums, sizeof sums);
  }
}

static void runModel(void *y) {
  CHECK_MODEL(records, records_run(model, 1, x, y));
}

int main(void) {
  x = allocateNoise((size_t)N * Length);
  CHECK_MODEL(records, records_create(&model, NULL));
  compare(N * sizeof *x, runC, runModel, NULL);
  records_destroy(model);
}
