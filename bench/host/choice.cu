// FORSYDE_TARGET_AUTO beside both targets, for calls of 10 to 10^8 ticks.
// Prints a line of JSON for each model, place of the data and size.

#include "host_orbit.h"
#include "host_scalar.h"

#include "timing.cuh"

#include <cerrno>
#include <cstring>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int64_t kMaxTicks = 100'000'000;
constexpr int kNumTargets = 3, kRounds = 7;
constexpr const char *kNames[] = {"cpu", "gpu", "auto"};
constexpr forsyde_target kTargets[] = {FORSYDE_TARGET_CPU, FORSYDE_TARGET_GPU,
                                       FORSYDE_TARGET_AUTO};

__host__ __device__ float orbitOf(float c) {
  float z = 0;
  for (int step = 0; step < 64 && z < 2.0f; ++step)
    z = z * z + c;
  return z;
}

template <float (*function)(float)>
__global__ void apply(const float *x, float *y) {
  y[threadIndex()] = function(x[threadIndex()]);
}

/// The best of several rounds, since a machine has other things to do.
struct Result {
  void add(double time, bool ranOnGpu) {
    total += time;
    if (time < seconds) {
      seconds = time;
      isOnGpu = ranOnGpu;
    }
  }
  /// Slow calls need fewer rounds.
  bool isSettled() const { return total > 0.25; }

  double seconds = 1e9, total = 0;
  bool isOnGpu = false;
};

static void report(const char *model, const char *data, int64_t ticks,
                   const Result *results) {
  std::printf(R"({"model": "%s", "data": "%s", "ticks": %ld)", model, data,
              ticks);
  for (int i = 0; i < kNumTargets; ++i)
    std::printf(R"(, "%s": [%g, "%s"])", kNames[i], results[i].seconds,
                results[i].isOnGpu ? "GPU" : "CPU");
  std::puts("}");
}

static void callOnce(int target, const float *x, int64_t ticks,
                     Result &result) {
  auto y = makeNoise(ticks);
  std::unique_ptr<Instance> instance;
  double seconds = timeOnce([&] {
    instance = std::make_unique<Instance>(host_orbit_table(), kTargets[target]);
    instance->run(ticks, x, y.get());
  });
  for (int64_t i = 0; i < ticks; i += 101)
    if (y[i] != orbitOf(x[i]))
      fail(kNames[target], "the output differs from that of plain C");
  result.add(seconds, instance->isOnGpu());
}

/// Processes that create an instance and call it once.
static void measureOnlyCall(const float *x, int64_t ticks, int rounds) {
  void *shared =
      mmap(nullptr, kNumTargets * sizeof(Result), PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED)
    fail("mmap", std::strerror(errno));
  auto *results = static_cast<Result *>(shared);
  std::uninitialized_value_construct_n(results, kNumTargets);
  std::fflush(stdout);
  for (int i = 0; i < rounds * kNumTargets; ++i) {
    int target = i % kNumTargets;
    if (results[target].isSettled())
      continue;
    pid_t child = fork();
    if (child == 0) {
      callOnce(target, x, ticks, results[target]);
      _exit(0);
    }
    int status = 0;
    if (waitpid(child, &status, 0) != child || status != 0)
      fail(kNames[target], "the process failed");
  }
  report("orbit", "cold", ticks, results);
}

/// Calls of an instance that has been called before.
class Sweep {
public:
  explicit Sweep(const float *x)
      : x(x), expected(makeNoise(kMaxTicks)), actual(makeNoise(kMaxTicks)) {
    CHECK_CUDA(cudaMalloc(&deviceX, 4 * kMaxTicks));
    CHECK_CUDA(cudaMalloc(&deviceY, 4 * kMaxTicks));
    CHECK_CUDA(cudaMemcpy(deviceX, x, 4 * kMaxTicks, cudaMemcpyHostToDevice));
  }

  void measure(const char *model, const forsyde_table *table,
               void (*reference)(const float *, float *)) {
    reference<<<kMaxTicks / kBlock, kBlock>>>(deviceX, deviceY);
    fetch(expected.get(), kMaxTicks);
    for (bool onDevice : {false, true})
      for (int64_t ticks = 10; ticks <= kMaxTicks; ticks *= 10)
        measureSize(model, table, onDevice, ticks);
  }

private:
  void fetch(float *to, int64_t ticks) {
    CHECK_CUDA(cudaMemcpy(to, deviceY, 4 * ticks, cudaMemcpyDeviceToHost));
  }

  void call(Instance &instance, bool onDevice, int64_t ticks) {
    instance.run(ticks, onDevice ? deviceX : x,
                 onDevice ? deviceY : actual.get());
  }

  void check(Instance &instance, const char *name, bool onDevice,
             int64_t ticks) {
    if (onDevice)
      CHECK_CUDA(cudaMemset(deviceY, 0xff, 4 * ticks));
    else
      std::memset(actual.get(), 0xff, 4 * ticks);
    call(instance, onDevice, ticks);
    if (onDevice)
      fetch(actual.get(), ticks);
    if (std::memcmp(actual.get(), expected.get(), 4 * ticks) != 0)
      fail(name, "the output differs from that of plain CUDA");
  }

  void measureSize(const char *model, const forsyde_table *table, bool onDevice,
                   int64_t ticks) {
    Instance instances[] = {
        {table, kTargets[0]}, {table, kTargets[1]}, {table, kTargets[2]}};
    // `auto` needs some calls to load the kernels and to try both targets.
    timeMedian(8, 0.04, [&] { call(instances[2], onDevice, ticks); });
    for (int i = 0; i < kNumTargets; ++i)
      check(instances[i], kNames[i], onDevice, ticks);
    Result results[kNumTargets];
    for (int round = 0; round < kRounds; ++round)
      for (int i = 0; i < kNumTargets; ++i) {
        if (results[i].isSettled())
          continue;
        double seconds =
            timeMedian(3, 0.004, [&] { call(instances[i], onDevice, ticks); });
        results[i].add(seconds, instances[i].isOnGpu());
      }
    report(model, onDevice ? "device" : "host", ticks, results);
  }

  const float *x;
  float *deviceX = nullptr, *deviceY = nullptr;
  std::unique_ptr<float[]> expected, actual;
};

int main() {
  auto x = makeNoise(kMaxTicks);
  // These come first, since a child cannot use its parent's CUDA.
  measureOnlyCall(x.get(), 1000, kRounds);
  measureOnlyCall(x.get(), kMaxTicks, 2);
  Sweep sweep(x.get());
  sweep.measure("chain", host_scalar_table(), apply<chainOf>);
  sweep.measure("orbit", host_orbit_table(), apply<orbitOf>);
}
