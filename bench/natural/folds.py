"""Folds and layouts: a histogram, a transposition, and sums of columns and of rows."""

from typing import Any

import numpy as np
from forsyde import Network, Signal
from suite.data import make_picture
from suite.devices import Array
from suite.rivals import Cuda, Jax, Kernels, Library
from suite.workload import Check, Workload

ADD = "float add(float a, float b) { return a + b; }"
LARGER = "float larger(float a, float b) { return fmaxf(a, b); }"

ADD_INTS = "int add(int a, int b) { return a + b; }"
LEVEL = "uint8_t level(int below) { return below * (255.f / (H * W)) + 0.5f; }"
LOOK = "uint8_t look(uint8_t x, const uint8_t table[256]) { return table[x]; }"


def histeq(small: bool) -> Workload:
    """Equalises the histogram of an image of bytes."""
    side = 256 if small else 8192
    net = Network("histeq", sizes="H W")
    x, ones = net.input("x", np.uint8, "H W"), net.constantSY(1, "int", "H W")
    counts = net.scatterSY(ADD_INTS, x, ones, shape=256, associative=True)
    below = net.prefixSY(ADD_INTS, counts, associative=True)
    table = net.parallelmapSY(LEVEL, below, lanes=256)
    net.output("y", net.parallelmapSY(LOOK, x, table.whole(), lanes="H W"))

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        counts, y = gpu.cupy.zeros(256, np.int32), gpu.cupy.empty_like(x)
        gpu.launch("count", (side // 8,), (256,), x, counts)
        return gpu.launch("equalize", (side // 8,), (256,), x, counts, y)

    def equalize(x: Array, counts: Array) -> Array:
        levels = counts.cumsum() * np.float32(255 / x.size) + 0.5
        return levels.astype(np.uint8)[x]

    def in_numpy(xp: Any, x: Array) -> Array:
        return equalize(x, xp.bincount(x.ravel(), minlength=256))

    def in_jax(jax: Any, x: Array) -> Array:
        return equalize(x, jax.numpy.zeros(256, np.int32).at[x.ravel()].add(1))

    rivals = [
        Cuda("natural/histeq.cu", in_cuda),
        Library("OpenCV", "cv2", lambda cv, x: cv.equalizeHist(x)),
        Library("NumPy", "numpy", in_numpy, is_slow=True),
        Jax(in_jax),
    ]
    inputs = {"x": (make_picture(side) * 255).astype(np.uint8)}
    # The versions round differently, by up to one level.
    check = Check(tolerance=1.01 / 255)
    return Workload(net, {"H": side, "W": side}, inputs, rivals, check=check)


def transpose_input(net: Network) -> Signal:
    x = net.input("x", np.float32, "H W")
    same = "float same(float x) { return x; }"
    return net.parallelmapSY(same, x.axes("1 0"), lanes="W H")


def transpose(small: bool) -> Workload:
    side = 256 if small else 8192
    net = Network("transpose", sizes="H W")
    net.output("y", transpose_input(net))

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        grid = side // 64, side // 64
        return gpu.launch("transpose", grid, (64, 4), x, gpu.cupy.empty_like(x))

    rivals = [
        Cuda("natural/transpose.cu", in_cuda),
        Library("OpenCV", "cv2", lambda cv, x: cv.transpose(x)),
        Library("NumPy", "numpy", lambda _, x: x.T.copy(), is_slow=True),
        Jax(lambda _, x: x.T),
    ]
    inputs = {"x": make_picture(side)}
    return Workload(net, {"H": side, "W": side}, inputs, rivals, check=Check(0))


def colsum(small: bool) -> Workload:
    """The sum of each column."""
    side = 256 if small else 8192
    net = Network("colsum", sizes="H W")
    net.output("y", net.reduceSY(ADD, transpose_input(net), associative=True))

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        sums = gpu.cupy.zeros(side, np.float32)
        return gpu.launch("sumColumns", (side // 256, side // 128), (256,), x, sums)

    rivals = [
        Cuda("natural/colsum.cu", in_cuda),
        Library("NumPy", "numpy", lambda _, x: x.sum(0)),
        Jax(lambda _, x: x.sum(0)),
    ]
    return Workload(net, {"H": side, "W": side}, {"x": make_picture(side)}, rivals)


SHIFTED = "float shifted(float x, float top) { return expf(x - top); }"
SHARE = "float share(float e, float sum) { return e / sum; }"


def softmax(small: bool) -> Workload:
    """Of each row."""
    side = 1024 if small else 8192
    net = Network("softmax", sizes="H W")
    x = net.input("x", np.float32, "H W")
    top = net.reduceSY(LARGER, x, associative=True)
    e = net.parallelmapSY(SHIFTED, x, top.axes("0"), lanes="H W")
    total = net.reduceSY(ADD, e, associative=True)
    net.output("y", net.parallelmapSY(SHARE, e, total.axes("0"), lanes="H W"))

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        return gpu.launch("softmax", (side,), (256,), x, gpu.cupy.empty_like(x))

    rivals = [
        Cuda("natural/softmax.cu", in_cuda),
        Library("SciPy", "scipy.special", lambda special, x: special.softmax(x, 1)),
        Jax(lambda jax, x: jax.nn.softmax(x, 1)),
    ]
    return Workload(net, {"H": side, "W": side}, {"x": make_picture(side) * 8}, rivals)
