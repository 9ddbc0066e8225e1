// 8192 x 8192 RGB bytes, to grey, to the strength of edges.

#include "sobel.h"

#include "../harness.cuh"

constexpr int kSide = 8192 - SHORTFALL;
constexpr size_t kPixels = size_t{kSide} * kSide;

__device__ int toGrey(const uint8_t *rgb) {
  return (77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2]) >> 8;
}

__device__ int clampToImage(int position) {
  return min(max(position, 0), kSide - 1);
}

/// `at(dy, dx)` is the grey of a neighbour.
template <typename At>
__device__ uint8_t getStrength(At at) {
  int across = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) -
               2 * at(0, -1) - at(1, -1);
  int down = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) -
             at(-1, 1);
  return min(abs(across) + abs(down), 255);
}

__global__ void naiveGrey(const uint8_t *image, uint8_t *grey) {
  if (threadIndex() < kPixels)
    grey[threadIndex()] = toGrey(image + 3 * threadIndex());
}

__global__ void naiveEdges(const uint8_t *grey, uint8_t *edges) {
  if (threadIndex() >= kPixels)
    return;
  int row = threadIndex() / kSide, column = threadIndex() % kSide;
  edges[threadIndex()] = getStrength([&](int dy, int dx) {
    return grey[clampToImage(row + dy) * kSide + clampToImage(column + dx)];
  });
}

constexpr int kStripWidth = 16, kStripHeight = 8;

/// The greys of one row of a strip, with a neighbour on each side.
struct Row {
  __device__ Row(const uint8_t *__restrict__ image, int row, int column) {
    const uint8_t *line = image + 3 * clampToImage(row) * kSide;
    uint4 vectors[3];
#pragma unroll
    for (int i = 0; i < 3; ++i)
      vectors[i] = reinterpret_cast<const uint4 *>(line + 3 * column)[i];
    grey[0] = toGrey(line + 3 * clampToImage(column - 1));
#pragma unroll
    for (int i = 0; i < kStripWidth; ++i)
      grey[i + 1] = toGrey(reinterpret_cast<uint8_t *>(vectors) + 3 * i);
    grey[kStripWidth + 1] =
        toGrey(line + 3 * clampToImage(column + kStripWidth));
  }

  int grey[kStripWidth + 2];
};

/// One kernel. A thread walks down a strip with three rows in registers, so it
/// converts most pixels once and moves them in 16-byte accesses.
__global__ void tuned(const uint8_t *__restrict__ image,
                      uint8_t *__restrict__ edges) {
  int column = threadIndex() * kStripWidth % kSide;
  int top = threadIndex() * kStripWidth / kSide * kStripHeight;
  Row above(image, top - 1, column), middle(image, top, column);
#pragma unroll
  for (int step = 0; step < kStripHeight; ++step) {
    Row below(image, top + step + 1, column);
    uint32_t words[kStripWidth / 4] = {};
#pragma unroll
    for (int i = 0; i < kStripWidth; ++i) {
      uint32_t strength = getStrength([&](int dy, int dx) {
        return dy < 0   ? above.grey[i + 1 + dx]
               : dy > 0 ? below.grey[i + 1 + dx]
                        : middle.grey[i + 1 + dx];
      });
      words[i / 4] |= strength << (i % 4 * 8);
    }
    *reinterpret_cast<uint4 *>(edges + (top + step) * kSide + column) =
        make_uint4(words[0], words[1], words[2], words[3]);
    above = middle;
    middle = below;
  }
}

int main() {
  const uint8_t *image = allocateNoise<uint8_t>(3 * kPixels);
  uint8_t *grey = allocate<uint8_t>(kPixels);
  Benchmark<uint8_t> benchmark(3 * kPixels, kPixels);
  benchmark.naive([&](uint8_t *edges) {
    naiveGrey<<<countBlocks(kPixels), kBlock, 0, benchmark.stream>>>(image,
                                                                     grey);
    naiveEdges<<<countBlocks(kPixels), kBlock, 0, benchmark.stream>>>(grey,
                                                                      edges);
  });
  benchmark.tuned([&](uint8_t *edges) {
    constexpr size_t kStrips = kPixels / kStripWidth / kStripHeight;
    tuned<<<kStrips / 128, 128, 0, benchmark.stream>>>(image, edges);
  });

  sobel_model *model = nullptr;
  CHECK_MODEL(sobel, sobel_create(&model, &benchmark.options));
  benchmark.compiled(sobel_table(), model, [&](uint8_t *edges) {
    CHECK_MODEL(sobel, sobel_run(model, 1, image, edges));
  });
  sobel_destroy(model);
}
