// A workgroup keeps a row in its registers, so the row is read only once.

#include "../suite/kernels.cuh"

constexpr int kValues = W / kThreads;

KERNEL softmax(const float *__restrict__ x, float *__restrict__ y) {
  int first = blockIdx.x * W + threadIdx.x * 4;
  __align__(16) float values[kValues];
#pragma unroll
  for (int j = 0; j < kValues; j += 4)
    copy4(values + j, x + first + j * kThreads);

  float top = values[0];
#pragma unroll
  for (int j = 1; j < kValues; ++j)
    top = fmaxf(top, values[j]);
  top = foldBlock(top, Maximum());

  float sum = 0;
#pragma unroll
  for (int j = 0; j < kValues; ++j) {
    values[j] = expf(values[j] - top);
    sum += values[j];
  }
  float scale = 1 / foldBlock(sum, Sum());

#pragma unroll
  for (int j = 0; j < kValues; ++j)
    values[j] *= scale;
#pragma unroll
  for (int j = 0; j < kValues; j += 4)
    copy4(y + first + j * kThreads, values + j);
}
