// Ends a benchmark at its first error.

#ifndef FORSYDE_BENCH_CHECK_CUH
#define FORSYDE_BENCH_CHECK_CUH

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

[[noreturn]] inline void fail(const char *what, const char *why) {
  std::fprintf(stderr, "%s: %s\n", what, why);
  std::exit(1);
}

#define CHECK_CUDA(call)                                                       \
  do {                                                                         \
    if (cudaError_t status = (call))                                           \
      fail(#call, cudaGetErrorString(status));                                 \
  } while (0)

#endif // FORSYDE_BENCH_CHECK_CUH
