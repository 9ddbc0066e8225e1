// atax: a workgroup keeps a row in its registers for both products, so the
// matrix is read once.

#include "../suite/kernels.cuh"

constexpr int kValues = N / kThreads;

KERNEL __launch_bounds__(kThreads, 2)
    atax(const float *__restrict__ a, const float *__restrict__ x, float *y) {
  auto load = [](float *values, const float *line) {
#pragma unroll
    for (int j = 0; j < kValues; j += 4)
      copy4(values + j, line + j * kThreads + threadIdx.x * 4);
  };
  __align__(16) float vector[kValues], row[kValues], sums[kValues] = {};
  load(vector, x);
  for (int i = blockIdx.x; i < N; i += gridDim.x) {
    load(row, a + i * N);
    float dot = 0;
#pragma unroll
    for (int j = 0; j < kValues; ++j)
      dot += row[j] * vector[j];
    dot = foldBlock(dot, Sum());
#pragma unroll
    for (int j = 0; j < kValues; ++j)
      sums[j] += dot * row[j];
  }
#pragma unroll
  for (int j = 0; j < kValues; ++j)
    atomicAdd(y + j / 4 * 4 * kThreads + threadIdx.x * 4 + j % 4, sums[j]);
}
