// Breadth-first search from node 0, given a list of E edges between N nodes.

#include "bfs.h"

#include "../cpu/harness.h"

static bfs_model *model;
static bfs_Edge *edges;

/// In each round, the edges that leave the present level reach the next.
static void runC(void *output) {
  int *hops = output;
#pragma omp parallel for
  for (int node = 0; node < N; ++node)
    hops[node] = node == 0 ? 0 : -1;
  for (int level = 0, grew = 1; grew; ++level) {
    grew = 0;
#pragma omp parallel for reduction(| : grew)
    for (size_t i = 0; i < E; ++i) {
      int *tail = &hops[edges[i].tail], *head = &hops[edges[i].head];
      if (__atomic_load_n(tail, __ATOMIC_RELAXED) == level &&
          __atomic_load_n(head, __ATOMIC_RELAXED) < 0) {
        __atomic_store_n(head, level + 1, __ATOMIC_RELAXED);
        grew = 1;
      }
    }
  }
}

static void runModel(void *hops) {
  bool settled;
  CHECK_MODEL(bfs, bfs_run(model, 1, edges, hops, &settled));
}

int main(void) {
  edges = allocate(E * sizeof *edges, 0);
#pragma omp parallel for
  for (size_t i = 0; i < E; ++i)
    edges[i] = (bfs_Edge){noise(2 * i) % N, noise(2 * i + 1) % N};
  CHECK_MODEL(bfs, bfs_create(&model, NULL));
  compare(N * sizeof(int), runC, runModel, NULL);
  bfs_destroy(model);
}
