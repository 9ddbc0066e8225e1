//===- resize.c - One Sobel filter for pictures of every size -------------===//

#include "sobel.h"

#include "expect.h"

static int clamp(int64_t at, int64_t extent) {
  if (at < 0)
    return 0;
  return (int)(at < extent ? at : extent - 1);
}

static int getStrength(const uint8_t *rgb, int64_t height, int64_t width,
                       int64_t y, int64_t x) {
  int across = 0, down = 0;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) {
      const uint8_t *p =
          rgb + (3 * ((clamp(y + dy, height) * width) + clamp(x + dx, width)));
      int grey = ((77 * p[0]) + (150 * p[1]) + (29 * p[2])) / 256;
      across += grey * dx * (2 - abs(dy));
      down += grey * dy * (2 - abs(dx));
    }
  return clamp(abs(across) + abs(down), 256);
}

static void filter(sobel_model *model, int64_t height, int64_t width) {
  int64_t count = height * width;
  uint8_t *rgb = malloc(3 * count), *edges = malloc(count + 1);
  EXPECT(rgb && edges);
  // Faint noise, since strong edges would all be 255.
  for (uint32_t i = 0; i != 3 * count; ++i)
    rgb[i] = (i * i * 2654435761U) >> 26;
  edges[count] = 0xA5;
  EXPECT(sobel_run(model, 1, rgb, edges) == FORSYDE_OK);
  EXPECT(edges[count] == 0xA5);
  // Of a large picture, its first and last rows and a sample of the others.
  for (int64_t y = 0; y != height; ++y)
    if (y < 70 || y % 61 == 0 || y + 70 > height)
      for (int64_t x = 0; x != width; ++x)
        EXPECT(edges[(y * width) + x] == getStrength(rgb, height, width, y, x));
  free(rgb);
  free(edges);
}

int main(void) {
  static const int64_t sizes[][2] = {
      {1, 1},      {1, 2},       {2, 1},       {3, 3},    {1, 5000},
      {5000, 1},   {17, 33},     {64, 64},     {67, 256}, {480, 640},
      {129, 1023}, {8192, 8192}, {1081, 1924}, {2, 2},    {31, 16}};
  forsyde_options options = getOptions();
  sobel_model *model = NULL;
  EXPECT(sobel_create(&model, &options) == FORSYDE_OK);
  for (size_t i = 0; i != sizeof sizes / sizeof *sizes; ++i) {
    EXPECT(sobel_resize(model, sizes[i][0], sizes[i][1]) == FORSYDE_OK);
    filter(model, sizes[i][0], sizes[i][1]);
  }

  static const int64_t misfits[][2] = {
      {0, 5}, {5, -1}, {INT64_MAX, 1}, {1 << 30, 1 << 30}};
  for (size_t i = 0; i != sizeof misfits / sizeof *misfits; ++i) {
    EXPECT(sobel_resize(model, misfits[i][0], misfits[i][1]) != FORSYDE_OK);
    EXPECT(*sobel_error(model));
    filter(model, 31, 16);
  }
  sobel_destroy(model);
  return 0;
}
