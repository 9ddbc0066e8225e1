// What limits a kernel on a GPU, as the estimates have it.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"
#include "forsyde/Runtime/CostModel.h"

/// Of a kernel whose lanes share the summing of 2^26 floats.
static double estimateSum(int64_t lanes, int64_t cost) {
  ForSyDeKernel kernel = {.schedule = ForSyDeParallel,
                          .lanes = lanes,
                          .items = 1,
                          .isOnDevice = true,
                          .cost = cost,
                          .tickBytes = 1 << 28,
                          .rounds = 1};
  ForSyDeProgram alone = {.kernels = &kernel, .numKernels = 1};
  return forsydeEstimateGpu(&alone, (ForSyDeCall){.ticks = 1, .threads = 1});
}

int main(void) {
  // With enough threads, memory sets the pace whatever their number.
  double busy = estimateSum(1 << 20, 1 << 6);
  EXPECT(estimateSum(1 << 16, 1 << 10) == busy);
  // A few threads cannot keep it busy.
  EXPECT(estimateSum(1 << 8, 1 << 18) > 50 * busy);
  // One that picks a single element out of the token does not wait for it all.
  EXPECT(estimateSum(1, 4) == busy);
}
