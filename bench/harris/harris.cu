// Harris's corner response of 8192 x 8192 floats.

#include "harris.h"

#include "../harness.cuh"

constexpr int kSide = 8192 - SHORTFALL;
constexpr size_t kPixels = size_t{kSide} * kSide;

__device__ int clampToImage(int position) {
  return min(max(position, 0), kSide - 1);
}

/// In both functions, `at(dy, dx)` is a neighbour.
template <typename At>
__device__ float2 getGradient(At at) {
  float across = at(-1, 1) - at(-1, -1) + 2 * (at(0, 1) - at(0, -1)) +
                 at(1, 1) - at(1, -1);
  float down = at(1, -1) - at(-1, -1) + 2 * (at(1, 0) - at(-1, 0)) + at(1, 1) -
               at(-1, 1);
  return {across * (1.f / 12), down * (1.f / 12)};
}

template <typename At>
__device__ float getResponse(At at) {
  float a = 0, b = 0, c = 0;
#pragma unroll
  for (int point = 0; point < 9; ++point) {
    float2 gradient = at(point / 3 - 1, point % 3 - 1);
    a += gradient.x * gradient.x;
    b += gradient.x * gradient.y;
    c += gradient.y * gradient.y;
  }
  return a * c - b * b - 0.04f * (a + c) * (a + c);
}

/// The neighbours of the thread's pixel.
template <typename T>
__device__ auto around(const T *image) {
  int row = threadIndex() / kSide, column = threadIndex() % kSide;
  return [=](int dy, int dx) {
    return image[clampToImage(row + dy) * kSide + clampToImage(column + dx)];
  };
}

__global__ void naiveGradients(const float *x, float2 *gradients) {
  if (threadIndex() < kPixels)
    gradients[threadIndex()] = getGradient(around(x));
}

__global__ void naiveResponses(const float2 *gradients, float *y) {
  if (threadIndex() < kPixels)
    y[threadIndex()] = getResponse(around(gradients));
}

constexpr int kWidth = 64, kHeight = 32, kRows = 8;

/// One kernel. A tile and its gradients lie in shared memory, and a thread
/// walks down a column, so that its pixels share their products.
__global__ void tuned(const float *__restrict__ x, float *__restrict__ y) {
  __shared__ float pixels[kHeight + 4][kWidth + 4];
  __shared__ float2 gradients[kHeight + 2][kWidth + 2];
  int left = blockIdx.x * kWidth, top = blockIdx.y * kHeight;
  int thread = threadIdx.y * kWidth + threadIdx.x;
#pragma unroll
  for (int first = 0; first < sizeof pixels / sizeof(float); first += kBlock) {
    int row = (first + thread) / (kWidth + 4),
        column = (first + thread) % (kWidth + 4);
    if (row < kHeight + 4)
      pixels[row][column] = x[clampToImage(top + row - 2) * kSide +
                              clampToImage(left + column - 2)];
  }
  __syncthreads();
  for (int point = thread; point < sizeof gradients / sizeof(float2);
       point += kBlock) {
    int row = point / (kWidth + 2), column = point % (kWidth + 2);
    int i = clampToImage(top + row - 1) - top + 2;
    int j = clampToImage(left + column - 1) - left + 2;
    gradients[row][column] =
        getGradient([&](int dy, int dx) { return pixels[i + dy][j + dx]; });
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < kRows; ++step) {
    int row = threadIdx.y * kRows + step;
    y[(top + row) * kSide + left + threadIdx.x] =
        getResponse([&](int dy, int dx) {
          return gradients[row + 1 + dy][threadIdx.x + 1 + dx];
        });
  }
}

int main() {
  const float *x = allocateNoise<float>(kPixels);
  float2 *gradients = allocate<float2>(kPixels);
  Benchmark<float> benchmark(kPixels * sizeof(float), kPixels);
  benchmark.naive([&](float *y) {
    naiveGradients<<<countBlocks(kPixels), kBlock, 0, benchmark.stream>>>(
        x, gradients);
    naiveResponses<<<countBlocks(kPixels), kBlock, 0, benchmark.stream>>>(
        gradients, y);
  });
  benchmark.tuned([&](float *y) {
    tuned<<<dim3(kSide / kWidth, kSide / kHeight),
            dim3(kWidth, kHeight / kRows), 0, benchmark.stream>>>(x, y);
  });

  harris_model *model = nullptr;
  CHECK_MODEL(harris, harris_create(&model, &benchmark.options));
  benchmark.compiled(harris_table(), model, [&](float *y) {
    CHECK_MODEL(harris, harris_run(model, 1, x, y));
  });
  harris_destroy(model);
}
