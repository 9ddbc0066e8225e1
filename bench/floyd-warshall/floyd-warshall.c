// The shortest distances between all pairs of N nodes.

#include "floyd_warshall.h"

#include "../cpu/harness.h"

#include <math.h>

static floyd_warshall_model *model;
static float lengths[N][N];

/// Works in place, since a round leaves its own row and column as they are.
static void runC(void *output) {
  float (*known)[N] = output;
#pragma omp parallel
  {
#pragma omp for
    for (int from = 0; from < N; ++from)
      memcpy(known[from], lengths[from], sizeof lengths[from]);
    for (int via = 0; via < N; ++via) {
#pragma omp for
      for (int from = 0; from < N; ++from) {
        if (from == via)
          continue;
        float first = known[from][via];
#pragma omp simd
        for (int to = 0; to < N; ++to) {
          float detour = first + known[via][to];
          known[from][to] = detour < known[from][to] ? detour : known[from][to];
        }
      }
    }
  }
}

static void runModel(void *distances) {
  CHECK_MODEL(floyd_warshall,
              floyd_warshall_run(model, 1, lengths[0], distances));
}

int main(void) {
  for (int from = 0; from < N; ++from) {
    for (int to = 0; to < N; ++to) {
      uint32_t bits = noise(from * N + to);
      lengths[from][to] = bits % 16 ? INFINITY : 1 + bits * 0x1p-24f;
    }
    lengths[from][from] = 0;
  }
  CHECK_MODEL(floyd_warshall, floyd_warshall_create(&model, NULL));
  compare(sizeof lengths, runC, runModel, NULL);
  floyd_warshall_destroy(model);
}
