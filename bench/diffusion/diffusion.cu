// 100 steps of a five-point stencil on 8192 x 8192 floats. Both baselines take
// one step a launch.

#include "diffusion.h"

#include "../harness.cuh"

constexpr int kSide = 8192, kSteps = 100;
constexpr size_t kPoints = size_t{kSide} * kSide;

__device__ const float *getPoint(const float *plate, int row, int column) {
  return plate + min(max(row, 0), kSide - 1) * kSide +
         min(max(column, 0), kSide - 1);
}

__device__ float flow(float here, float up, float down, float left,
                      float right) {
  return here + 0.2f * (up + down + left + right - 4.f * here);
}

__global__ void naive(const float *from, float *to) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  auto at = [&](int dy, int dx) {
    return *getPoint(from, row + dy, column + dx);
  };
  to[row * kSide + column] =
      flow(at(0, 0), at(-1, 0), at(1, 0), at(0, -1), at(0, 1));
}

/// Four points a thread, in 16-byte accesses.
__global__ void tuned(const float *__restrict__ from, float *__restrict__ to) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int column = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  auto at = [&](int dy) {
    return *reinterpret_cast<const float4 *>(getPoint(from, row + dy, column));
  };
  float4 here = at(0), up = at(-1), down = at(1);
  float left = *getPoint(from, row, column - 1);
  float right = *getPoint(from, row, column + 4);
  *reinterpret_cast<float4 *>(to + row * kSide + column) = {
      flow(here.x, up.x, down.x, left, here.y),
      flow(here.y, up.y, down.y, here.x, here.z),
      flow(here.z, up.z, down.z, here.y, here.w),
      flow(here.w, up.w, down.w, here.z, right)};
}

int main() {
  const float *x = allocateNoise<float>(kPoints);
  float *spare = allocate<float>(kPoints);
  Benchmark<float> benchmark(kPoints * sizeof *x, kPoints);
  // The steps alternate so that the last writes `y`, and nothing is copied.
  auto iterate = [&](auto kernel, int pointsPerThread, float *y) {
    dim3 block(32, 8), grid(kSide / pointsPerThread / block.x, kSide / block.y);
    const float *from = x;
    for (int left = kSteps; left > 0; --left) {
      float *to = left % 2 ? y : spare;
      kernel<<<grid, block, 0, benchmark.stream>>>(from, to);
      from = to;
    }
  };
  benchmark.naive([&](float *y) { iterate(naive, 1, y); });
  benchmark.tuned([&](float *y) { iterate(tuned, 4, y); });

  diffusion_model *model = nullptr;
  CHECK_MODEL(diffusion, diffusion_create(&model, &benchmark.options));
  benchmark.compiled(diffusion_table(), model, [&](float *y) {
    CHECK_MODEL(diffusion, diffusion_run(model, 1, x, y));
  });
  diffusion_destroy(model);
}
