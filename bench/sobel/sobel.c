// H x W RGB bytes, to grey, to the strength of edges.

#include "sobel.h"

#include "../cpu/harness.h"

enum { StripHeight = 64 };

static sobel_model *model;
static const uint8_t *image;

/// Fills `grey[-1]` to `grey[W]`, repeating the image's edges.
static void convertRow(int row, uint8_t *restrict grey) {
  row = row < 0 ? 0 : row < H ? row : H - 1;
  const uint8_t *rgb = image + (size_t)row * W * 3;
  for (int i = 0; i < W; ++i)
    grey[i] =
        (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
  grey[-1] = grey[0];
  grey[W] = grey[W - 1];
}

/// One pass. A thread walks down a strip with three rows of grey in its cache,
/// and sums in 16 bits.
static void runC(void *output) {
#pragma omp parallel for
  for (int top = 0; top < H; top += StripHeight) {
    uint8_t rows[3][W + 2];
    uint8_t *a = rows[0] + 1, *b = rows[1] + 1, *c = rows[2] + 1;
    convertRow(top - 1, a);
    convertRow(top, b);
    for (int row = top; row < top + StripHeight; ++row) {
      uint8_t *edges = (uint8_t *)output + (size_t)row * W;
      convertRow(row + 1, c);
#pragma omp simd
      for (int i = 0; i < W; ++i) {
        int16_t across = a[i + 1] + 2 * b[i + 1] + c[i + 1] - a[i - 1] -
                         2 * b[i - 1] - c[i - 1];
        int16_t down =
            c[i - 1] + 2 * c[i] + c[i + 1] - a[i - 1] - 2 * a[i] - a[i + 1];
        int16_t strength = abs(across) + abs(down);
        edges[i] = strength < 255 ? strength : 255;
      }
      uint8_t *spare = a;
      a = b;
      b = c;
      c = spare;
    }
  }
}

static void runModel(void *edges) {
  CHECK_MODEL(sobel, sobel_run(model, 1, image, edges));
}

int main(void) {
  size_t pixels = (size_t)H * W;
  uint8_t *bytes = allocate(3 * pixels, 0);
#pragma omp parallel for
  for (size_t i = 0; i < 3 * pixels; ++i)
    bytes[i] = noise(i);
  image = bytes;
  CHECK_MODEL(sobel, sobel_create(&model, NULL));
  compare(pixels, runC, runModel, NULL);
  sobel_destroy(model);
}
