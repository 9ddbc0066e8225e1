// STEPS rounds of a five-point stencil over H x W floats.

#include "diffusion.h"

#include "../cpu/harness.h"

static diffusion_model *model;
static const float *x;
static float *spare;

static inline float flow(float here, float up, float down, float left,
                         float right) {
  return here + 0.2f * (up + down + left + right - 4.f * here);
}

static void step(const float *restrict from, float *restrict to) {
#pragma omp for
  for (size_t row = 0; row < H; ++row) {
    const float *p = from + row * W;
    const float *up = row > 0 ? p - W : p, *down = row < H - 1 ? p + W : p;
    float *q = to + row * W;
    q[0] = flow(p[0], up[0], down[0], p[0], p[1]);
#pragma omp simd
    for (int i = 1; i < W - 1; ++i)
      q[i] = flow(p[i], up[i], down[i], p[i - 1], p[i + 1]);
    q[W - 1] = flow(p[W - 1], up[W - 1], down[W - 1], p[W - 2], p[W - 1]);
  }
}

static void runC(void *y) {
  float *planes[] = {spare, y};
#pragma omp parallel
  for (int left = STEPS; left > 0; --left)
    step(left == STEPS ? x : planes[(left + 1) % 2], planes[left % 2]);
}

static void runModel(void *y) {
  CHECK_MODEL(diffusion, diffusion_run(model, 1, x, y));
}

int main(void) {
  size_t count = (size_t)H * W;
  x = allocateNoise(count);
  spare = allocate(count * sizeof *x, 0);
  CHECK_MODEL(diffusion, diffusion_create(&model, NULL));
  compare(count * sizeof *x, runC, runModel, NULL);
  diffusion_destroy(model);
}
