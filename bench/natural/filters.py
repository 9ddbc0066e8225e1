"""Filters of images: a chain of small windows, a separable one and a large one."""

from typing import Any

import numpy as np
from forsyde import Network
from suite.data import filter_separably, make_picture, shift, weigh
from suite.devices import Array
from suite.rivals import Cuda, Jax, Kernels, Library, spell_floats
from suite.workload import Workload

from . import in_halide
from .arithmetic import fuse_arithmetic

DX = """
float dx(const float p[3][3]) {
  return (p[0][2] - p[0][0] + 2 * (p[1][2] - p[1][0]) + p[2][2] - p[2][0]) * (1.f / 12);
}"""
DY = """
float dy(const float p[3][3]) {
  return (p[2][0] - p[0][0] + 2 * (p[2][1] - p[0][1]) + p[2][2] - p[0][2]) * (1.f / 12);
}"""
MUL = "float mul(float a, float b) { return a * b; }"
BOX = """
float box(const float p[9]) {
  float s = 0;
  for (int k = 0; k < 9; k++) s += p[k];
  return s;
}"""
RESPONSE = """
float response(float a, float b, float c) {
  return a * c - b * b - 0.04f * (a + c) * (a + c);
}"""


def harris(small: bool) -> Workload:
    """Harris's measure of corners."""
    side = 256 if small else 8192
    net = Network("harris", sizes="H W")
    x = net.input("x", np.float32, "H W")
    gx = net.parallelmapSY(DX, x.window("3 3"), lanes="H W")
    gy = net.parallelmapSY(DY, x.window("3 3"), lanes="H W")
    pairs = (gx, gx), (gx, gy), (gy, gy)
    products = [net.parallelmapSY(MUL, a, b, lanes="H W") for a, b in pairs]
    sums = [net.parallelmapSY(BOX, p.window("3 3"), lanes="H W") for p in products]
    net.output("y", net.parallelmapSY(RESPONSE, *sums, lanes="H W"))

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        grid = side // 64, side // 32
        return gpu.launch("harris", grid, (64, 4), x, gpu.cupy.empty_like(x))

    def in_opencv(cv: Any, x: Array) -> Array:
        return cv.cornerHarris(x, 3, 3, 0.04, borderType=cv.BORDER_REPLICATE)

    def in_arrays(xp: Any, x: Array) -> Array:
        p = shift(xp, x, 1, 1)
        gx = (p[2] - p[0] + 2 * (p[5] - p[3]) + p[8] - p[6]) / 12
        gy = (p[6] - p[0] + 2 * (p[7] - p[1]) + p[8] - p[2]) / 12
        a, b, c = (sum(shift(xp, v, 1, 1)) for v in (gx * gx, gx * gy, gy * gy))
        return a * c - b * b - 0.04 * (a + c) ** 2

    rivals = [
        Cuda("natural/harris.cu", in_cuda),
        Library("OpenCV", "cv2", in_opencv),
        Library("NumPy", "numpy", in_arrays, is_slow=True),
        Jax(lambda jax, x: in_arrays(jax.numpy, x)),
        *in_halide.schedule(in_halide.harris),
    ]
    return Workload(net, {"H": side, "W": side}, {"x": make_picture(side)}, rivals)


DOT = """
float dot(const float p[31], const float w[31]) {
  float s = 0;
  for (int k = 0; k < 31; k++) s += w[k] * p[k];
  return s;
}"""


def gauss31(small: bool) -> Workload:
    """A Gaussian blur of 31 x 31, along the rows and then along the columns."""
    side = 256 if small else 8192
    bell = np.exp(-0.5 * (np.arange(-15, 16) / 5) ** 2)
    taps = (bell / bell.sum()).astype(np.float32)
    net = Network("separable", sizes="H W")
    x, w = net.input("x", np.float32, "H W"), net.parameter("taps", taps)
    y = net.parallelmapSY(DOT, x.window("1 31"), w.whole(), lanes="H W", name="across")
    y = net.parallelmapSY(DOT, y.window("31 1"), w.whole(), lanes="H W", name="down")
    net.output("y", y)

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        grid = side // 128, side // 32
        return gpu.launch("blur", grid, (320,), x, gpu.cupy.empty_like(x))

    def in_opencv(cv: Any, x: Array) -> Array:
        return cv.sepFilter2D(x, -1, taps, taps, borderType=cv.BORDER_REPLICATE)

    rivals = [
        Cuda("natural/gauss31.cu", in_cuda, {"WEIGHTS": spell_floats(taps)}),
        Library("OpenCV", "cv2", in_opencv),
        Library(
            "NumPy", "numpy", lambda xp, x: filter_separably(xp, x, taps), is_slow=True
        ),
        Jax(lambda jax, x: filter_separably(jax.numpy, x, taps)),
        *in_halide.schedule(in_halide.separable, taps),
    ]
    return Workload(net, {"H": side, "W": side}, {"x": make_picture(side)}, rivals)


CONV = """
float conv(const float p[15][15], const float w[15][15]) {
  float s = 0;
  for (int i = 0; i < 15; i++)
    for (int j = 0; j < 15; j++) %s;
  return s;
}"""


def conv15(small: bool) -> Workload:
    """A filter of 15 x 15 that is not separable."""
    side = 256 if small else 4096
    taps = np.random.default_rng(2).random((15, 15), np.float32) / np.float32(112)

    def build(step: str) -> Network:
        net = Network("conv15", sizes="H W")
        x, w = net.input("x", np.float32, "H W"), net.parameter("taps", taps)
        y = net.parallelmapSY(CONV % step, x.window("15 15"), w.whole(), lanes="H W")
        net.output("y", y)
        return net

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        grid = side // 128, side // 32
        return gpu.launch("convolve", grid, (32, 8), x, gpu.cupy.empty_like(x))

    def in_opencv(cv: Any, x: Array) -> Array:
        return cv.filter2D(x, -1, taps, borderType=cv.BORDER_REPLICATE)

    def in_arrays(xp: Any, x: Array) -> Array:
        return weigh(taps, shift(xp, x, 7, 7))

    rivals = [
        Cuda("natural/conv15.cu", in_cuda, {"WEIGHTS": spell_floats(taps)}),
        Library("OpenCV", "cv2", in_opencv),
        Library("NumPy", "numpy", in_arrays, is_slow=True),
        Jax(lambda jax, x: in_arrays(jax.numpy, x)),
        *in_halide.schedule(in_halide.convolution, taps),
    ]
    net = build("s += w[i][j] * p[i][j]")
    variants = fuse_arithmetic(net, build("s = fmaf(w[i][j], p[i][j], s)"))
    inputs = {"x": make_picture(side)}
    return Workload(net, {"H": side, "W": side}, inputs, rivals, variants)
