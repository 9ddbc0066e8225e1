// Prints the milliseconds that the model takes, and the same work with CUDA's
// own functions, which come from libdevice.

#include "function.h"

#include "../harness.cuh"
#include "work.h"

constexpr size_t kCount = size_t{1} << 22;

__global__ void fillArguments(REAL *x) {
  x[threadIndex()] = 0.01 + noise(threadIndex()) * 0x1p-32 * 6;
}

__global__ void rival(const REAL *x, REAL *y) {
  y[threadIndex()] = work(x[threadIndex()]);
}

__global__ void compare(const REAL *a, const REAL *b, unsigned *found) {
  REAL theirs = b[threadIndex()];
  if (!(fabs(a[threadIndex()] - theirs) <= 1e-5 * (fabs(theirs) + ROUNDS)))
    *found = 1;
}

int main() {
  REAL *x = allocate<REAL>(kCount);
  REAL *ours = allocate<REAL>(kCount), *theirs = allocate<REAL>(kCount);
  fillArguments<<<countBlocks(kCount), kBlock>>>(x);
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.target = FORSYDE_TARGET_GPU;
  options.stream = cudaStreamLegacy;
  function_model *model = nullptr;
  CHECK_MODEL(function, function_create(&model, &options));

  float ourTime = timeRuns(cudaStreamLegacy, 21, [&] {
    CHECK_MODEL(function, function_run(model, kCount, x, ours));
  });
  float theirTime = timeRuns(cudaStreamLegacy, 21, [&] {
    rival<<<countBlocks(kCount), kBlock>>>(x, theirs);
  });

  unsigned *found = allocate<unsigned>(1), differs = 0;
  CHECK_CUDA(cudaMemset(found, 0, sizeof *found));
  compare<<<countBlocks(kCount), kBlock>>>(ours, theirs, found);
  CHECK_CUDA(
      cudaMemcpy(&differs, found, sizeof differs, cudaMemcpyDeviceToHost));
  if (differs)
    fail("forsyde", "the output differs from that of CUDA");
  std::printf("%g %g\n", ourTime, theirTime);
  function_destroy(model);
}
