// paper MODEL LIBRARY...: prints the milliseconds that sequential C takes, then
// those of each library from host memory and on device memory.

#include "paper.h"

#include "../harness.cuh"

#include <chrono>
#include <cmath>
#include <dlfcn.h>
#include <string_view>
#include <vector>

struct Point {
  float x, y;
};

static void mandelbrot(const std::vector<Point> &positions, uint8_t *image) {
  for (Point position : positions) {
    float re = 3 * position.x - 2, im = 3 * position.y - 1.5f;
    float x = 0, y = 0;
    int steps = 0;
    for (; steps < 1000 && x * x + y * y <= 4; ++steps) {
      float next = x * x - y * y + re;
      y = 2 * x * y + im;
      x = next;
    }
    *image++ = steps % 250;
  }
}

static void linescan(const std::vector<uint8_t> &lines, uint8_t *flaws) {
  std::vector<float> means(WIDTH);
  for (const uint8_t *level = lines.data(); level <= &lines.back();) {
    for (float &mean : means) {
      float share = (*level++ + 1) / 256.0f, light = share * share;
      float change = mean == 0 ? 0 : fabsf(light - mean) / mean;
      *flaws++ = change > 0.12f ? 255 : 0;
      mean = mean == 0 ? light : mean + (light - mean) / 32;
    }
  }
}

/// The median of `count` runs, in milliseconds.
template <typename Run>
static double time(int count, Run run) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  for (int i = 0; i < count; ++i) {
    Clock::time_point start = Clock::now();
    run();
    times.push_back(
        std::chrono::duration<double, std::milli>(Clock::now() - start)
            .count());
  }
  std::sort(times.begin(), times.end());
  return times[count / 2];
}

/// Each element of `input` gives a byte of output.
template <typename T, typename Sequential>
static void compare(std::vector<T> &input, int64_t ticks, Sequential sequential,
                    char **libraries) {
  std::vector<uint8_t> expected(input.size());
  std::printf("%g\n", time(1, [&] { sequential(input, expected.data()); }));
  T *deviceInput = allocate<T>(input.size());
  uint8_t *deviceOutput = allocate<uint8_t>(input.size());
  CHECK_CUDA(cudaMemcpy(deviceInput, input.data(), input.size() * sizeof(T),
                        cudaMemcpyHostToDevice));

  for (; *libraries; ++libraries) {
    void *library = dlopen(*libraries, RTLD_NOW);
    if (!library)
      fail(*libraries, dlerror());
    const forsyde_table *table = reinterpret_cast<decltype(&paper_table)>(
        dlsym(library, "paper_table"))();
    forsyde_options options = FORSYDE_OPTIONS_INIT;
    options.target = FORSYDE_TARGET_GPU;
    forsyde_instance *model = nullptr;
    if (table->create(&model, &options) != FORSYDE_OK)
      fail(*libraries, table->error(model));

    std::vector<uint8_t> actual(input.size(), 0xfe);
    CHECK_CUDA(cudaMemset(deviceOutput, 0xfe, input.size()));
    CHECK_CUDA(cudaDeviceSynchronize());
    void *host[] = {input.data(), actual.data()};
    void *device[] = {deviceInput, deviceOutput};
    for (void **arguments : {host, device}) {
      auto run = [&] {
        if (table->run(model, ticks, arguments, nullptr) != FORSYDE_OK)
          fail(*libraries, table->error(model));
      };
      table->reset(model);
      run();
      if (arguments == device)
        CHECK_CUDA(cudaMemcpy(actual.data(), deviceOutput, actual.size(),
                              cudaMemcpyDeviceToHost));
      if (actual != expected)
        fail(*libraries, "the output differs from that of sequential C");
      std::printf("%g\n", time(11, run));
    }
    table->destroy(model);
  }
}

int main(int, char **arguments) {
  if (std::string_view(arguments[1]) == "mandelbrot") {
    std::vector<Point> positions;
    for (float row = 0; row < SIDE; ++row)
      for (float column = 0; column < SIDE; ++column)
        positions.push_back({column / SIDE, row / SIDE});
    compare(positions, 1, mandelbrot, arguments + 2);
  } else {
    std::vector<uint8_t> lines(size_t{WIDTH} * LINES);
    for (size_t i = 0; i < lines.size(); ++i)
      lines[i] = 160 + noise(i) % 24;
    compare(lines, LINES, linescan, arguments + 2);
  }
}
