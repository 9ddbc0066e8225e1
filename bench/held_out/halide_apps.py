"""Two of the algorithms among Halide's apps."""

from itertools import product
from typing import Any

import numpy as np
from forsyde import Network
from numpy.typing import NDArray
from suite.data import Floats, make_picture
from suite.devices import Array
from suite.rivals import Cuda, Kernels
from suite.workload import Check, Workload

SMOOTH = """
void smooth(const float x[N], float y[N]) {
  y[0] = x[0];
  for (int i = 1; i < N; i++) y[i] = 0.9f * y[i - 1] + 0.1f * x[i];
  for (int i = N - 2; i >= 0; i--) y[i] = 0.9f * y[i + 1] + 0.1f * y[i];
}"""


def iir_blur(small: bool) -> Workload:
    """A recursive low-pass down and up each column, and then along each row."""
    side = 256 if small else 4096
    net = Network("iir_blur", sizes="N")
    y = net.input("x", np.float32, "N N")
    # Each lane's column becomes a row, so the second pass turns the image back.
    for _ in range(2):
        y = net.parallelmapSY(SMOOTH, y.axes("* 0"), lanes="N").reshape("N N")
    net.output("y", y)

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        y = gpu.cupy.empty_like(x)
        gpu.launch("smoothColumns", (side // 8,), (8, side // 32), x, y)
        return gpu.launch("smoothRows", (side,), (side // 16,), y)

    def in_numpy(x: Floats) -> Floats:
        y = x.copy()
        for _ in range(2):
            for rows in y, y[::-1]:
                for i in range(1, side):
                    rows[i] = 0.9 * rows[i - 1] + 0.1 * rows[i]
            y = y.T.copy()
        return y

    inputs, check = {"x": make_picture(side)}, Check(reference=in_numpy)
    return Workload(
        net, {"N": side}, inputs, [Cuda("held_out/halide_1.cu", in_cuda)], check=check
    )


CELL = """
typedef struct { float sum, weight; } Cell;
static int clamp(int i, int n) { return i < 0 ? 0 : i < n ? i : n - 1; }"""
LOCATE = """
int locate(float v, int y, int x) {
  return (y / 8 * (N / 8) + x / 8) * 12 + (int)(v * 10 + 0.5f);
}"""
WEIGH = "Cell weigh(float v) { return (Cell){v, 1}; }"
ADD = "Cell add(Cell a, Cell b) { return (Cell){a.sum + b.sum, a.weight + b.weight}; }"
BLUR = """
Cell blur(const Cell p[5]) {
  const float w[5] = {1, 4, 6, 4, 1};
  Cell c = {0, 0};
  for (int k = 0; k < 5; k++) {
    c.sum += w[k] * p[k].sum;
    c.weight += w[k] * p[k].weight;
  }
  return c;
}"""
SLICE = """
float slice(float v, int y, int x, const Cell grid[N / 8][N / 8][12]) {
  float fy = (y - 3.5f) / 8, fx = (x - 3.5f) / 8, fz = v * 10;
  int iy = floorf(fy), ix = floorf(fx), iz = fz;
  float sum = 0, weight = 0;
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++)
      for (int k = 0; k < 2; k++) {
        float w = (1 - fabsf(iy + i - fy)) * (1 - fabsf(ix + j - fx)) *
                  (1 - fabsf(iz + k - fz));
        Cell c = grid[clamp(iy + i, N / 8)][clamp(ix + j, N / 8)][iz + k];
        sum += w * c.sum;
        weight += w * c.weight;
      }
  return sum / weight;
}"""
# Every so many rows are checked.
STRIDE = 35


def filter_bilaterally(x: Floats) -> NDArray[Any]:
    side = len(x)
    cells, pixels = side // 8, np.arange(side)
    levels = (x * np.float32(10) + np.float32(0.5)).astype(np.int32)
    bins = ((pixels[:, None] // 8 * cells + pixels // 8) * 12 + levels).ravel()
    sums = [np.bincount(bins, w, cells * cells * 12) for w in (x.ravel(), None)]
    grid = np.stack(sums, -1).reshape(cells, cells, 12, 2).astype(np.float32)
    for _ in range(3):
        p = np.pad(grid, [(2, 2), (0, 0), (0, 0), (0, 0)])
        grid = p[:-4] + p[4:] + 4 * (p[1:-3] + p[3:-1]) + 6 * p[2:-2]
        grid = np.moveaxis(grid, 0, 2)

    place = (pixels[::STRIDE, None] - 3.5) / 8, (pixels - 3.5) / 8, x[::STRIDE] * 10
    total = np.zeros((*place[2].shape, 2))
    for offsets in product((0, 1), repeat=3):
        iy, ix, iz = (
            np.floor(f).astype(int) + k for f, k in zip(place, offsets, strict=True)
        )
        w = (1 - abs(iy - place[0])) * (1 - abs(ix - place[1]))
        w = w * (1 - abs(iz - place[2]))
        total += w[..., None] * grid[iy.clip(0, cells - 1), ix.clip(0, cells - 1), iz]
    return total[..., 0] / total[..., 1]


def bilateral_grid(small: bool) -> Workload:
    """Smooths within edges, through a grid of 8 x 8 pixels by 12 levels."""
    side, lanes = 256 if small else 4096, "N/8 N/8 12"
    net = Network("bilateral_grid", sizes="N", prelude=CELL)
    x = net.input("x", np.float32, "N N")
    row, column = net.indexSY("N N")
    bins = net.parallelmapSY(LOCATE, x, row, column, lanes="N N")
    values = net.parallelmapSY(WEIGH, x, lanes="N N")
    grid = net.scatterSY(ADD, bins, values, shape=lanes, associative=True)
    for window in "1 1 5", "1 5 1", "5 1 1":
        grid = net.parallelmapSY(BLUR, grid.window(window, border="zero"), lanes=lanes)
    y = net.parallelmapSY(SLICE, x, row, column, grid.whole(), lanes="N N")
    net.output("y", y)

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        grid = gpu.cupy.empty((side // 8, side // 8, 12, 2), np.float32)
        gpu.launch("splat", (side // 256, side // 8), (256,), x, grid)
        tiles = side // 64, side // 64
        return gpu.launch("slice", tiles, (64, 4), x, grid, gpu.cupy.empty_like(x))

    # A fused multiplication may put a pixel on the other side of a level's edge.
    check = Check(1e-4, 1e-3, filter_bilaterally, np.s_[::STRIDE])
    inputs = {"x": make_picture(side)}
    return Workload(
        net, {"N": side}, inputs, [Cuda("held_out/halide_2.cu", in_cuda)], check=check
    )
