// Breadth-first search from node 0 of a random graph, given as a list of 2^25
// edges between 2^22 nodes.

#include "bfs.h"

#include "../harness.cuh"

constexpr int kNodes = 1 << 22, kEdges = 1 << 25;

__global__ void fillEdges(int2 *edges) {
  edges[threadIndex()] = make_int2(noise(2 * threadIndex()) % kNodes,
                                   noise(2 * threadIndex() + 1) % kNodes);
}

/// A thread an edge: those that leave the present level reach the next.
__global__ void naive(const int2 *edges, int *hops, int level, int *grew) {
  int2 edge = edges[threadIndex()];
  if (hops[edge.x] == level && hops[edge.y] < 0) {
    hops[edge.y] = level + 1;
    *grew = 1;
  }
}

int main() {
  int2 *edges = allocate<int2>(kEdges);
  fillEdges<<<kEdges / kBlock, kBlock>>>(edges);
  int *grew = allocate<int>(1);
  bool *settled = allocate<bool>(1);
  Benchmark<int> benchmark(kEdges * sizeof(int2), kNodes);
  cudaStream_t stream = benchmark.stream;
  benchmark.naive([&](int *hops) {
    CHECK_CUDA(cudaMemsetAsync(hops, -1, kNodes * sizeof(int), stream));
    CHECK_CUDA(cudaMemsetAsync(hops, 0, sizeof(int), stream));
    for (int level = 0, goesOn = 1; goesOn; ++level) {
      CHECK_CUDA(cudaMemsetAsync(grew, 0, sizeof(int), stream));
      naive<<<kEdges / kBlock, kBlock, 0, stream>>>(edges, hops, level, grew);
      CHECK_CUDA(cudaMemcpyAsync(&goesOn, grew, sizeof(int),
                                 cudaMemcpyDeviceToHost, stream));
      CHECK_CUDA(cudaStreamSynchronize(stream));
    }
  });

  bfs_model *model = nullptr;
  CHECK_MODEL(bfs, bfs_create(&model, &benchmark.options));
  benchmark.compiled(bfs_table(), model, [&](int *hops) {
    const auto *list = reinterpret_cast<const bfs_Edge *>(edges);
    CHECK_MODEL(bfs, bfs_run(model, 1, list, hops, settled));
  });
  bfs_destroy(model);
}
