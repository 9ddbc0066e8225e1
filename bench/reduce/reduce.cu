// The sum of the squares of 2^28 integers. They wrap, so every grouping gives
// the same bits.

#include "reduce.h"

#include "../harness.cuh"

#include <cub/device/device_reduce.cuh>

constexpr size_t kCount = size_t{1} << 28;

struct Square {
  __device__ uint32_t operator()(uint32_t x) const { return x * x; }
};

/// A tree in shared memory for each block, then an atomic addition.
__global__ void naive(const uint32_t *x, uint32_t *sum) {
  __shared__ uint32_t sums[kBlock];
  sums[threadIdx.x] = Square()(x[threadIndex()]);
  for (unsigned half = kBlock / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0)
    atomicAdd(sum, sums[0]);
}

int main() {
  const auto *x = reinterpret_cast<uint32_t *>(allocateNoise<float>(kCount));
  Benchmark<uint32_t> benchmark(kCount * sizeof *x, 1);
  benchmark.naive([&](uint32_t *sum) {
    CHECK_CUDA(cudaMemsetAsync(sum, 0, sizeof *sum, benchmark.stream));
    naive<<<kCount / kBlock, kBlock, 0, benchmark.stream>>>(x, sum);
  });

  // Without scratch memory, CUB only says how much it needs.
  char *scratch = nullptr;
  size_t bytes = 0;
  auto runCub = [&](uint32_t *sum) {
    CHECK_CUDA(cub::DeviceReduce::TransformReduce(
        scratch, bytes, x, sum, int{kCount}, cuda::std::plus<>(), Square(), 0U,
        benchmark.stream));
  };
  runCub(nullptr);
  scratch = allocate<char>(bytes);
  benchmark.tuned(runCub);

  reduce_model *model = nullptr;
  CHECK_MODEL(reduce, reduce_create(&model, &benchmark.options));
  benchmark.compiled(reduce_table(), model, [&](uint32_t *sum) {
    CHECK_MODEL(reduce, reduce_run(model, 1, x, sum));
  });
  reduce_destroy(model);
}
