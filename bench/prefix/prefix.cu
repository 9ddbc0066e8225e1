// The running sums of the squares of 2^28 integers. They wrap, so every
// grouping gives the same bits.

#include "prefix.h"

#include "../harness.cuh"

#include <cub/device/device_scan.cuh>
#include <thrust/iterator/transform_iterator.h>

constexpr size_t kCount = size_t{1} << 28;

struct Square {
  __host__ __device__ uint32_t operator()(uint32_t x) const { return x * x; }
};

__global__ void square(const uint32_t *x, uint32_t *y) {
  y[threadIndex()] = Square()(x[threadIndex()]);
}

/// Scans each block's part in place, and notes its total.
__global__ void scanBlocks(uint32_t *data, uint32_t *totals) {
  __shared__ uint32_t sums[kBlock];
  uint32_t sum = data[threadIndex()];
  for (unsigned reach = 1; reach < blockDim.x; reach *= 2) {
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= reach)
      sum += sums[threadIdx.x - reach];
    __syncthreads();
  }
  data[threadIndex()] = sum;
  if (threadIdx.x == blockDim.x - 1)
    totals[blockIdx.x] = sum;
}

__global__ void addTotals(uint32_t *data, const uint32_t *totals) {
  if (blockIdx.x > 0)
    data[threadIndex()] += totals[blockIdx.x - 1];
}

/// The textbook's recursive scan, for a power of two.
void scan(uint32_t *data, size_t count, uint32_t *spare, cudaStream_t stream) {
  size_t threads = std::min<size_t>(count, kBlock), blocks = count / threads;
  scanBlocks<<<blocks, threads, 0, stream>>>(data, spare);
  if (blocks == 1)
    return;
  scan(spare, blocks, spare + blocks, stream);
  addTotals<<<blocks, threads, 0, stream>>>(data, spare);
}

int main() {
  const auto *x = reinterpret_cast<uint32_t *>(allocateNoise<float>(kCount));
  auto *spare = allocate<uint32_t>(2 * kCount / kBlock);
  Benchmark<uint32_t> benchmark(kCount * sizeof *x, kCount);
  benchmark.naive([&](uint32_t *y) {
    square<<<kCount / kBlock, kBlock, 0, benchmark.stream>>>(x, y);
    scan(y, kCount, spare, benchmark.stream);
  });

  // Without scratch memory, CUB only says how much it needs.
  char *scratch = nullptr;
  size_t bytes = 0;
  auto runCub = [&](uint32_t *y) {
    CHECK_CUDA(cub::DeviceScan::InclusiveSum(
        scratch, bytes, thrust::make_transform_iterator(x, Square()), y,
        int{kCount}, benchmark.stream));
  };
  runCub(nullptr);
  scratch = allocate<char>(bytes);
  benchmark.tuned(runCub);

  prefix_model *model = nullptr;
  CHECK_MODEL(prefix, prefix_create(&model, &benchmark.options));
  benchmark.compiled(prefix_table(), model, [&](uint32_t *y) {
    CHECK_MODEL(prefix, prefix_run(model, 1, x, y));
  });
  prefix_destroy(model);
}
