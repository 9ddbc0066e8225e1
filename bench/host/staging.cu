// Calls on ordinary host memory, beside f2cc's pattern and the bus's limit; and
// the shortest call on device memory. Prints a line of JSON for each.

#include "host_chain.h"
#include "host_mandelbrot.h"
#include "host_records.h"
#include "host_small.h"

#include "timing.cuh"

#include <cstring>

constexpr size_t kFloats = size_t{1} << 28;
constexpr int kRecordLength = 64;
constexpr int kSide = 4096;

__global__ void chain(const float *x, void *y) {
  static_cast<float *>(y)[threadIndex()] = chainOf(x[threadIndex()]);
}

__global__ void records(const float *x, void *y) {
  float sum = 0;
  for (int k = 0; k < kRecordLength; ++k)
    sum = sum * 0.5f + x[threadIndex() * kRecordLength + k];
  static_cast<float *>(y)[threadIndex()] = sum;
}

__global__ void mandelbrot(const float *, void *result) {
  float re = -2.0f + 3.0f * static_cast<int>(threadIndex() % kSide) / kSide;
  float im = -1.5f + 3.0f * static_cast<int>(threadIndex() / kSide) / kSide;
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < 1000 && x * x + y * y <= 4.0f; ++steps) {
    float next = x * x - y * y + re;
    y = 2.0f * x * y + im;
    x = next;
  }
  static_cast<int *>(result)[threadIndex()] = steps;
}

struct Workload {
  const char *name;
  const forsyde_table *table;
  void (*kernel)(const float *, void *);
  /// Of four bytes each; a thread for each output.
  size_t inputs, outputs;
};

/// What f2cc's code does on every tick.
static void allocateCopyLaunchFree(const Workload &work, const float *x,
                                   void *y) {
  float *from = nullptr, *to = nullptr;
  CHECK_CUDA(cudaMalloc(&from, 4 * work.inputs));
  CHECK_CUDA(cudaMalloc(&to, 4 * work.outputs));
  CHECK_CUDA(cudaMemcpy(from, x, 4 * work.inputs, cudaMemcpyHostToDevice));
  work.kernel<<<work.outputs / kBlock, kBlock>>>(from, to);
  CHECK_CUDA(cudaGetLastError());
  CHECK_CUDA(cudaMemcpy(y, to, 4 * work.outputs, cudaMemcpyDeviceToHost));
  CHECK_CUDA(cudaFree(from));
  CHECK_CUDA(cudaFree(to));
}

/// Both copies at once between pinned memory and the device, and nothing else.
class Bus {
public:
  Bus() {
    for (int i = 0; i < 2; ++i) {
      CHECK_CUDA(cudaMallocHost(&host[i], kBytes));
      CHECK_CUDA(cudaMalloc(&device[i], kBytes));
      CHECK_CUDA(cudaStreamCreate(&streams[i]));
    }
  }

  void copy(const Workload &work) {
    for (size_t done = 0; done < 4 * kFloats; done += kBytes) {
      auto next = [&](size_t all) { return std::min(all - done, kBytes); };
      if (done < 4 * work.inputs)
        CHECK_CUDA(cudaMemcpyAsync(device[0], host[0], next(4 * work.inputs),
                                   cudaMemcpyHostToDevice, streams[0]));
      if (done < 4 * work.outputs)
        CHECK_CUDA(cudaMemcpyAsync(host[1], device[1], next(4 * work.outputs),
                                   cudaMemcpyDeviceToHost, streams[1]));
    }
    CHECK_CUDA(cudaDeviceSynchronize());
  }

private:
  static constexpr size_t kBytes = 128 << 20;
  void *host[2], *device[2];
  cudaStream_t streams[2];
};

static void measure(const Workload &work, const float *x, Bus &bus) {
  // An element that is left unwritten stays noise, and so differs.
  auto expected = makeNoise(work.outputs), actual = makeNoise(work.outputs);
  double f2cc = timeMedian(
      3, 0.2, [&] { allocateCopyLaunchFree(work, x, expected.get()); });
  double copies = timeMedian(3, 0.05, [&] { bus.copy(work); });
  Instance instance(work.table, FORSYDE_TARGET_GPU);
  double ours = timeMedian(9, 0.2, [&] {
    instance.run(1, work.inputs ? x : nullptr, actual.get());
  });
  if (std::memcmp(actual.get(), expected.get(), 4 * work.outputs) != 0)
    fail(work.name, "the output differs from that of plain CUDA");
  std::printf(R"({"name": "%s", "forsyde": %g, "f2cc": %g, "copies": %g})"
              "\n",
              work.name, ours, f2cc, copies);
}

static void measureSmallTick(const float *x) {
  float *device = nullptr;
  CHECK_CUDA(cudaMalloc(&device, 2 * kBlock * sizeof(float)));
  CHECK_CUDA(cudaMemcpy(device, x, 4 * kBlock, cudaMemcpyHostToDevice));
  cudaStream_t stream;
  CHECK_CUDA(cudaStreamCreate(&stream));
  double plain = timeMedian(9, 0.1, [&] {
    chain<<<1, kBlock, 0, stream>>>(device, device + kBlock);
    CHECK_CUDA(cudaStreamSynchronize(stream));
  });

  CHECK_CUDA(cudaMemset(device + kBlock, 0xff, 4 * kBlock));
  Instance instance(host_small_table(), FORSYDE_TARGET_GPU);
  double ours =
      timeMedian(9, 0.1, [&] { instance.run(1, device, device + kBlock); });
  float y[kBlock];
  CHECK_CUDA(cudaMemcpy(y, device + kBlock, sizeof y, cudaMemcpyDeviceToHost));
  for (int i = 0; i < kBlock; ++i)
    if (y[i] != chainOf(x[i]))
      fail("small", "the output differs from that of plain C");
  std::printf(R"({"name": "small", "forsyde": %g, "cuda": %g})"
              "\n",
              ours, plain);
}

int main() {
  auto x = makeNoise(kFloats);
  Bus bus;
  for (const Workload &work :
       {Workload{"chain", host_chain_table(), chain, kFloats, kFloats},
        Workload{"records", host_records_table(), records, kFloats,
                 kFloats / kRecordLength},
        Workload{"mandelbrot", host_mandelbrot_table(), mandelbrot, 0,
                 size_t{kSide} * kSide}})
    measure(work, x.get(), bus);
  measureSmallTick(x.get());
}
