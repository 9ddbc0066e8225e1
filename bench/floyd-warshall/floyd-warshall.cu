// The shortest distances between all pairs of 4,096 nodes, a launch a round.

#include "floyd_warshall.h"

#include "../harness.cuh"

constexpr int kNodes = 4096;
constexpr size_t kPairs = size_t{kNodes} * kNodes;

__global__ void fillLengths(float *lengths) {
  size_t pair = threadIndex();
  lengths[pair] = pair / kNodes == pair % kNodes ? 0 : noise(pair) * 0x1p-32f;
}

/// In place, since a round changes neither the row nor the column of `via`.
__global__ void naive(float *known, int via) {
  int from = blockIdx.y, to = threadIndex();
  float detour = known[from * kNodes + via] + known[via * kNodes + to];
  if (detour < known[from * kNodes + to])
    known[from * kNodes + to] = detour;
}

int main() {
  float *lengths = allocate<float>(kPairs);
  fillLengths<<<kPairs / kBlock, kBlock>>>(lengths);
  Benchmark<float> benchmark(kPairs * sizeof(float), kPairs);
  benchmark.runs = 5;
  benchmark.naive([&](float *known) {
    CHECK_CUDA(cudaMemcpyAsync(known, lengths, kPairs * sizeof(float),
                               cudaMemcpyDeviceToDevice, benchmark.stream));
    dim3 grid(kNodes / kBlock, kNodes);
    for (int via = 0; via < kNodes; ++via)
      naive<<<grid, kBlock, 0, benchmark.stream>>>(known, via);
  });

  floyd_warshall_model *model = nullptr;
  CHECK_MODEL(floyd_warshall,
              floyd_warshall_create(&model, &benchmark.options));
  benchmark.compiled(floyd_warshall_table(), model, [&](float *distances) {
    CHECK_MODEL(floyd_warshall,
                floyd_warshall_run(model, 1, lengths, distances));
  });
  floyd_warshall_destroy(model);
}
