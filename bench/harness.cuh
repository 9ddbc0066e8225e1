// Times and checks one workload. Each workload is a program that prints one
// JSON object for run.py. Include the model's generated header first.

#ifndef FORSYDE_BENCH_HARNESS_CUH
#define FORSYDE_BENCH_HARNESS_CUH

#include "check.cuh"
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <type_traits>
#include <vector>

/// Checks a call of the API of the model NAME, whose instance is `model`.
#define CHECK_MODEL(NAME, call)                                                \
  do {                                                                         \
    if ((call) != FORSYDE_OK)                                                  \
      fail(#call, NAME##_error(model));                                        \
  } while (0)

/// What to take off each size, to make it odd. Tuned CUDA needs round sizes.
#ifndef SHORTFALL
#define SHORTFALL 0
#endif

constexpr int kBlock = 256;

constexpr unsigned countBlocks(size_t threads) {
  return (threads + kBlock - 1) / kBlock;
}

__device__ inline size_t threadIndex() {
  return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

/// 32 well-mixed bits for each index.
__host__ __device__ inline uint32_t noise(uint64_t index) {
  uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  return bits >> 32;
}

/// Real numbers lie between -1 and 1.
template <typename T>
__global__ void fillNoise(T *data, size_t count) {
  if (threadIndex() >= count)
    return;
  if constexpr (std::is_floating_point_v<T>)
    data[threadIndex()] =
        static_cast<int32_t>(noise(threadIndex())) * T{0x1p-31};
  else
    data[threadIndex()] = noise(threadIndex());
}

__global__ void findDifference(const uint8_t *a, const uint8_t *b, size_t bytes,
                               unsigned *found) {
  if (threadIndex() < bytes && a[threadIndex()] != b[threadIndex()])
    *found = 1;
}

/// Device memory that lasts until the program ends.
template <typename T>
T *allocate(size_t count) {
  T *data;
  CHECK_CUDA(cudaMalloc(&data, count * sizeof(T)));
  return data;
}

template <typename T>
T *allocateNoise(size_t count) {
  T *data = allocate<T>(count);
  fillNoise<<<countBlocks(count), kBlock>>>(data, count);
  CHECK_CUDA(cudaDeviceSynchronize());
  return data;
}

/// The median, in milliseconds, of runs that are enqueued back to back.
template <typename Run>
float timeRuns(cudaStream_t stream, int runs, Run run) {
  for (int i = 0; i < runs / 4; ++i)
    run();
  std::vector<cudaEvent_t> events(runs + 1);
  for (cudaEvent_t &event : events)
    CHECK_CUDA(cudaEventCreate(&event));
  CHECK_CUDA(cudaEventRecord(events[0], stream));
  for (int i = 0; i < runs; ++i) {
    run();
    CHECK_CUDA(cudaEventRecord(events[i + 1], stream));
  }
  CHECK_CUDA(cudaGetLastError());
  CHECK_CUDA(cudaStreamSynchronize(stream));

  std::vector<float> times(runs);
  for (int i = 0; i < runs; ++i)
    CHECK_CUDA(cudaEventElapsedTime(&times[i], events[i], events[i + 1]));
  for (cudaEvent_t event : events)
    CHECK_CUDA(cudaEventDestroy(event));
  std::sort(times.begin(), times.end());
  return times[runs / 2];
}

/// Measures the versions of a workload whose output is `count` of `T`. Each
/// version is a function that enqueues, on `stream`, the work to fill an
/// output.
template <typename T>
class Benchmark {
public:
  /// `inputBytes` is what the workload cannot avoid reading.
  Benchmark(size_t inputBytes, size_t count)
      : bytes(count * sizeof(T)), expected(allocate<T>(count)),
        actual(allocate<T>(count)) {
    CHECK_CUDA(cudaStreamCreate(&stream));
    options.target = FORSYDE_TARGET_GPU;
    options.stream = stream;
    cudaDeviceProp device;
    CHECK_CUDA(cudaGetDeviceProperties(&device, 0));
    std::printf(R"({"device": "%s", "bytes": %zu)", device.name,
                inputBytes + bytes);
    measureCopy();
  }

  ~Benchmark() { std::puts("}"); }

  /// Measures the version whose output the others must match bit for bit.
  template <typename Run>
  void naive(Run run) {
    CHECK_CUDA(cudaMemsetAsync(expected, 0x55, bytes, stream));
    run(expected);
    report("naive_ms", time([&] { run(actual); }));
  }

  template <typename Run>
  void tuned(Run run) {
    if (SHORTFALL != 0)
      return;
    check("tuned", run);
    report("tuned_ms", time([&] { run(actual); }));
  }

  /// The check sees a new instance; the timed runs continue its stream.
  template <typename Run>
  void compiled(const forsyde_table *table, void *model, Run run) {
    check("forsyde", run);
    report("launches", table->launches(static_cast<forsyde_instance *>(model)));
    report("forsyde_ms", time([&] { run(actual); }));
  }

  cudaStream_t stream;
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  /// The timed runs of each version; a quarter as many warm it up.
  int runs = 21;

private:
  static void report(const char *key, double value) {
    std::printf(R"(, "%s": %.9g)", key, value);
  }

  void measureCopy() {
    constexpr size_t kCount = size_t{1} << 28;
    float *from = allocateNoise<float>(kCount);
    float *to = allocate<float>(kCount);
    report("copy_bytes", 2.0 * kCount * sizeof(float));
    report("copy_ms", time([&] {
             CHECK_CUDA(cudaMemcpyAsync(to, from, kCount * sizeof(float),
                                        cudaMemcpyDeviceToDevice, stream));
           }));
    CHECK_CUDA(cudaFree(from));
    CHECK_CUDA(cudaFree(to));
  }

  /// Poisons the output first, so that an element left unwritten differs.
  template <typename Run>
  void check(const char *version, Run run) {
    unsigned *found = allocate<unsigned>(1);
    CHECK_CUDA(cudaMemsetAsync(found, 0, sizeof *found, stream));
    CHECK_CUDA(cudaMemsetAsync(actual, 0xaa, bytes, stream));
    run(actual);
    findDifference<<<countBlocks(bytes), kBlock, 0, stream>>>(
        reinterpret_cast<uint8_t *>(expected),
        reinterpret_cast<uint8_t *>(actual), bytes, found);
    CHECK_CUDA(cudaGetLastError());
    unsigned differs;
    CHECK_CUDA(
        cudaMemcpy(&differs, found, sizeof differs, cudaMemcpyDeviceToHost));
    if (differs)
      fail(version, "the output differs from that of naive CUDA");
  }

  template <typename Run>
  float time(Run run) {
    return timeRuns(stream, runs, run);
  }

  size_t bytes;
  T *expected;
  T *actual;
};

#endif // FORSYDE_BENCH_HARNESS_CUH
