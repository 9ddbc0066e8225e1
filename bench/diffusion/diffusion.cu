// 100 steps of a five-point stencil on 8192 x 8192 floats. The naive baseline
// takes one step a launch, and the tuned one four.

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

constexpr int kStepsAtOnce = 4;
constexpr int kWarpSize = 32, kWarpsPerBlock = 4;
/// What a warp writes. Its first and last threads hold only the border, of
/// which each step spoils one column.
constexpr int kStripRows = 128, kStripColumns = 4 * (kWarpSize - 2);
static_assert(kStepsAtOnce <= 4 && kSteps % kStepsAtOnce == 0);
static_assert(kSide % kStripRows == 0 && kSide % 4 == 0);

/// One step for a thread's four points, which start at `column`. The points to
/// their sides come from the neighbouring threads.
__device__ float4 flow(float4 here, float4 up, float4 down, int column) {
  constexpr unsigned kAllThreads = 0xffffffff;
  float left = __shfl_up_sync(kAllThreads, here.w, 1);
  float right = __shfl_down_sync(kAllThreads, here.x, 1);
  if (column == 0)
    left = here.x;
  if (column == kSide - 4)
    right = here.w;
  return {flow(here.x, up.x, down.x, left, here.y),
          flow(here.y, up.y, down.y, here.x, here.z),
          flow(here.z, up.z, down.z, here.y, here.w),
          flow(here.w, up.w, down.w, here.z, right)};
}

/// A warp walks down a strip of the plate. The steps form a pipeline in
/// registers: each keeps the last two rows that it got, and hands the next step
/// the row above the one that arrives.
__global__ void tuned(const float *__restrict__ from, float *__restrict__ to) {
  int strip = blockIdx.x * kWarpsPerBlock + threadIdx.y;
  int thread = threadIdx.x;
  int column = strip * kStripColumns + 4 * (thread - 1);
  int top = blockIdx.y * kStripRows;
  bool reads = column >= 0 && column < kSide;
  bool writes = reads && thread > 0 && thread < kWarpSize - 1;

  float4 older[kStepsAtOnce] = {}, newer[kStepsAtOnce] = {};
#pragma unroll 4
  for (int row = top - kStepsAtOnce; row < top + kStripRows + kStepsAtOnce;
       ++row) {
    float4 points = {};
    if (reads)
      points =
          *reinterpret_cast<const float4 *>(getPoint(from, row, 0) + column);
#pragma unroll
    for (int step = 0; step < kStepsAtOnce; ++step) {
      int middle = row - step - 1;
      float4 here = newer[step];
      float4 up = middle == 0 ? here : older[step];
      float4 down = middle == kSide - 1 ? here : points;
      older[step] = here;
      newer[step] = points;
      points = flow(here, up, down, column);
    }
    int finished = row - kStepsAtOnce;
    if (writes && finished >= top)
      *reinterpret_cast<float4 *>(to + finished * kSide + column) = points;
  }
}

int main() {
  const float *x = allocateNoise<float>(kPoints);
  float *spare = allocate<float>(kPoints);
  Benchmark<float> benchmark(kPoints * sizeof *x, kPoints);
  // The launches alternate so that the last writes `y`, and nothing is copied.
  auto iterate = [&](auto kernel, dim3 grid, dim3 block, int launches,
                     float *y) {
    const float *from = x;
    for (int left = launches; left > 0; --left) {
      float *to = left % 2 ? y : spare;
      kernel<<<grid, block, 0, benchmark.stream>>>(from, to);
      from = to;
    }
  };
  benchmark.naive([&](float *y) {
    iterate(naive, dim3(kSide / 32, kSide / 8), dim3(32, 8), kSteps, y);
  });
  benchmark.tuned([&](float *y) {
    constexpr int kColumns = kWarpsPerBlock * kStripColumns;
    iterate(tuned, dim3((kSide + kColumns - 1) / kColumns, kSide / kStripRows),
            dim3(kWarpSize, kWarpsPerBlock), kSteps / kStepsAtOnce, y);
  });

  diffusion_model *model = nullptr;
  CHECK_MODEL(diffusion, diffusion_create(&model, &benchmark.options));
  benchmark.compiled(diffusion_table(), model, [&](float *y) {
    CHECK_MODEL(diffusion, diffusion_run(model, 1, x, y));
  });
  diffusion_destroy(model);
}
