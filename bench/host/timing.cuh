// What the benchmarks of whole calls share. They measure wall-clock time, since
// the host's part is their subject. Include a model's generated header first.

#ifndef FORSYDE_BENCH_HOST_TIMING_CUH
#define FORSYDE_BENCH_HOST_TIMING_CUH

#include "../check.cuh"
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <memory>
#include <thread>
#include <vector>

constexpr int kBlock = 256;

__device__ inline size_t threadIndex() {
  return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

/// A number from -1 to 1 for each index.
__host__ __device__ inline float noise(uint64_t index) {
  uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  return static_cast<int32_t>(bits >> 32) * 0x1p-31f;
}

/// Ordinary memory. Not filled by OpenMP, whose threads do not survive a fork.
inline std::unique_ptr<float[]> makeNoise(size_t count) {
  constexpr size_t kThreads = 8;
  std::unique_ptr<float[]> data(new float[count]);
  std::vector<std::thread> threads;
  for (size_t k = 0; k < kThreads; ++k)
    threads.emplace_back([&, k] {
      for (size_t i = count * k / kThreads; i < count * (k + 1) / kThreads; ++i)
        data[i] = noise(i);
    });
  for (std::thread &thread : threads)
    thread.join();
  return data;
}

/// What the model `chain` does to an element.
__host__ __device__ inline float chainOf(float x) {
  float shifted = x * 1.5f + 0.25f;
  return fabsf(fminf(shifted * shifted, 2.0f) - 1.0f);
}

/// An instance of any model with at most one input and one output.
class Instance {
public:
  Instance(const forsyde_table *table, forsyde_target target) : table(table) {
    forsyde_options options = FORSYDE_OPTIONS_INIT;
    options.target = target;
    if (table->create(&instance, &options) != FORSYDE_OK)
      fail("create", table->error(nullptr));
  }
  Instance(const Instance &) = delete;
  ~Instance() { table->destroy(instance); }

  void run(int64_t ticks, const void *x, void *y) {
    void *arguments[] = {const_cast<void *>(x), y};
    if (table->run(instance, ticks, arguments + !x, nullptr) != FORSYDE_OK)
      fail("run", table->error(instance));
  }
  bool isOnGpu() const { return table->target(instance) == FORSYDE_TARGET_GPU; }

private:
  const forsyde_table *table;
  forsyde_instance *instance = nullptr;
};

template <typename Run>
double timeOnce(Run run) {
  auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

/// The median seconds of a call. Calls go on for `seconds`, and are at least
/// `calls` unless that takes ten times as long. Short ones are timed in
/// batches.
template <typename Run>
double timeMedian(size_t calls, double seconds, Run run) {
  std::vector<double> times;
  int batch = 1;
  for (double total = 0; total < (times.size() < calls ? 10 : 1) * seconds;) {
    double time = timeOnce([&] {
      for (int i = 0; i < batch; ++i)
        run();
    });
    times.push_back(time / batch);
    total += time;
    if (time < 100e-6)
      batch *= 2;
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

#endif // FORSYDE_BENCH_HOST_TIMING_CUH
