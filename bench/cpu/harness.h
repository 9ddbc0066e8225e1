// Times and checks one workload on the CPU. Each workload is a program that
// prints one JSON object for cpu.py, which also defines its sizes.

#ifndef FORSYDE_BENCH_CPU_HARNESS_H
#define FORSYDE_BENCH_CPU_HARNESS_H

#include <omp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline _Noreturn void fail(const char *what, const char *why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(1);
}

/// Checks a call of the API of the model NAME, whose instance is `model`.
#define CHECK_MODEL(NAME, call)                                                \
  do {                                                                         \
    if ((call) != FORSYDE_OK)                                                  \
      fail(#call, NAME##_error(model));                                        \
  } while (0)

/// 32 well-mixed bits for each index.
static inline uint32_t noise(uint64_t index) {
  uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  return bits >> 32;
}

/// Memory that lasts until the program ends, first touched by all threads.
static inline void *allocate(size_t bytes, int filling) {
  enum { Page = 4096 };
  size_t pages = bytes / Page + 1;
  char *data = aligned_alloc(Page, pages * Page);
  if (!data)
    fail("allocate", "out of memory");
#pragma omp parallel for
  for (size_t page = 0; page < pages; ++page)
    memset(data + page * Page, filling, Page);
  return data;
}

static inline uint32_t *allocateBits(size_t count) {
  uint32_t *data = allocate(count * sizeof *data, 0);
#pragma omp parallel for
  for (size_t i = 0; i < count; ++i)
    data[i] = noise(i);
  return data;
}

/// Numbers from -1 to 1.
static inline float *allocateNoise(size_t count) {
  float *data = allocate(count * sizeof *data, 0);
#pragma omp parallel for
  for (size_t i = 0; i < count; ++i)
    data[i] = (int32_t)noise(i) * 0x1p-31f;
  return data;
}

/// Fills the output of a workload.
typedef void Version(void *output);

static inline int compareTimes(const void *a, const void *b) {
  double difference = *(const double *)a - *(const double *)b;
  return (difference > 0) - (difference < 0);
}

/// Checks that the first run of each version gives the bits that C gives, and
/// prints their median times. They take turns, so that all meet the same noise.
/// `ispc` may be null.
static inline void compare(size_t outputBytes, Version *c, Version *forsyde,
                           Version *ispc) {
  enum { MinRuns = 3, MaxRuns = 21 };
  const double budgetSeconds = 1;
  Version *versions[] = {c, forsyde, ispc};
  const char *names[] = {"c", "forsyde", "ispc"};
  int count = ispc ? 3 : 2;

  void *expected = allocate(outputBytes, 0x55);
  void *actual = NULL;
  c(expected);
  for (int i = 1; i < count; ++i) {
    actual = allocate(outputBytes, 0xaa);
    versions[i](actual);
    if (memcmp(expected, actual, outputBytes) != 0)
      fail(names[i], "the output differs from that of C");
  }

  double times[3][MaxRuns];
  double end = omp_get_wtime() + budgetSeconds;
  int runs = 0;
  for (; runs < MinRuns || (runs < MaxRuns && omp_get_wtime() < end); ++runs) {
    for (int i = 0; i < count; ++i) {
      // OpenMP's idle threads would spin on the cores that the model's need. An
      // untimed run then gives each version its threads awake.
      omp_pause_resource_all(omp_pause_soft);
      versions[i](actual);
      double start = omp_get_wtime();
      versions[i](actual);
      times[i][runs] = omp_get_wtime() - start;
    }
  }
  printf("{\"threads\": %d", omp_get_max_threads());
  for (int i = 0; i < count; ++i) {
    qsort(times[i], runs, sizeof(double), compareTimes);
    printf(", \"%s_ms\": %.9g", names[i], 1e3 * times[i][runs / 2]);
  }
  puts("}");
}

#endif // FORSYDE_BENCH_CPU_HARNESS_H
