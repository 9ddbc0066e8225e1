"""Blends two images under a mask, through Laplacian pyramids."""

from collections.abc import Callable
from typing import Any

import numpy as np
from forsyde import Network, Signal
from suite.data import filter_separably, make_picture
from suite.devices import Array
from suite.rivals import Cuda, Jax, Kernels, Library
from suite.workload import Workload

from . import in_halide

LEVELS = 3
TAPS = np.array([1, 4, 6, 4, 1], np.float32) / np.float32(16)

PRELUDE = "static const float g[5] = {1.f/16, 4.f/16, 6.f/16, 4.f/16, 1.f/16};"
BLUR = """
float blur(const float p[5][5]) {
  float s = 0;
  for (int i = 0; i < 5; i++)
    for (int j = 0; j < 5; j++) s += g[i] * g[j] * p[i][j];
  return s;
}"""
FIRST = "float first(const float p[4]) { return p[0]; }"
STUFF = """
float stuff(const float *p, int y, int x) {
  return (x | y) & 1 ? 0 : 4 * p[y / 2 * (W >> %d) + x / 2];
}"""
MIX = "float mix(float a, float b, float m) { return m * a + (1 - m) * b; }"
BLEND = """
float blend(float a, float ua, float b, float ub, float m, float uy) {
  return uy + m * (a - ua) + (1 - m) * (b - ub);
}"""


def build() -> Network:
    net = Network("pyramid", sizes="H W", prelude=PRELUDE)
    shapes = [f"H/{1 << level} W/{1 << level}" for level in range(LEVELS + 1)]

    def blur(x: Signal, level: int) -> Signal:
        window = x.window("5 5", border="mirror")
        return net.parallelmapSY(BLUR, window, lanes=shapes[level])

    def down_from(level: int, x: Signal) -> Signal:
        squares = blur(x, level).reshape(f"H/{2 << level} 2 W/{2 << level} 2")
        return net.parallelmapSY(
            FIRST, squares.axes("0 * 1 *"), lanes=shapes[level + 1]
        )

    def up_to(level: int, x: Signal) -> Signal:
        lanes = shapes[level]
        stuffed = net.parallelmapSY(
            STUFF % (level + 1), x.whole(), *net.indexSY(lanes), lanes=lanes
        )
        return blur(stuffed, level)

    a, b, m = ([net.input(name, np.float32, "H W")] for name in "abm")
    for level in range(LEVELS):
        for images in a, b, m:
            images.append(down_from(level, images[level]))
    y = net.parallelmapSY(MIX, a[-1], b[-1], m[-1], lanes=shapes[-1])
    for level in reversed(range(LEVELS)):
        y = net.parallelmapSY(
            BLEND,
            *(a[level], up_to(level, a[level + 1])),
            *(b[level], up_to(level, b[level + 1])),
            *(m[level], up_to(level, y)),
            lanes=shapes[level],
        )
    net.output("y", y)
    return net


def in_cuda(gpu: Kernels, a: Array, b: Array, m: Array, levels: int = LEVELS) -> Array:
    side, y = len(a), gpu.cupy.empty_like(a)
    if levels == 0:
        return gpu.launch("mix", (side * side // 256,), (256,), a, b, m, y)
    halves = gpu.cupy.empty((3, side // 2, side // 2), np.float32)
    gpu.launch("down", (side // 64, side // 64, 3), (32, 8), side, a, b, m, halves)
    low = in_cuda(gpu, halves[0], halves[1], halves[2], levels - 1)
    grid = side // 64, side // 16
    return gpu.launch("blend", grid, (32, 8), side // 2, a, b, m, halves, low, y)


Resize = Callable[[Array], Array]


def blend(
    down: Resize, up: Resize, a: Array, b: Array, m: Array, levels: int = LEVELS
) -> Array:
    if levels == 0:
        return m * a + (1 - m) * b
    half_a, half_b = down(a), down(b)
    low = up(blend(down, up, half_a, half_b, down(m), levels - 1))
    return low + m * (a - up(half_a)) + (1 - m) * (b - up(half_b))


def in_arrays(xp: Any, stuff: Resize, a: Array, b: Array, m: Array) -> Array:
    """`stuff` puts a zero after each row and each column."""
    return blend(
        lambda x: filter_separably(xp, x, TAPS, "reflect")[::2, ::2],
        lambda x: filter_separably(xp, stuff(x), TAPS + TAPS, "reflect"),
        *(a, b, m),
    )


def in_numpy(xp: Any, **images: Array) -> Array:
    corner = xp.array([[1, 0], [0, 0]], np.float32)
    return in_arrays(xp, lambda x: xp.kron(x, corner), **images)


def in_jax(jax: Any, **images: Array) -> Array:
    return in_arrays(
        jax.numpy, lambda x: jax.lax.pad(x, 0.0, [(0, 1, 1)] * 2), **images
    )


def pyramid(small: bool) -> Workload:
    side = 256 if small else 4096
    inputs = {
        "a": make_picture(side, 1),
        "b": make_picture(side, 2).T.copy(),
        "m": make_picture(side, 3)[::-1].copy(),
    }
    rivals = [
        Cuda("natural/pyramid.cu", in_cuda),
        Library("OpenCV", "cv2", lambda cv, **x: blend(cv.pyrDown, cv.pyrUp, **x)),
        Library("NumPy", "numpy", in_numpy, is_slow=True),
        Jax(in_jax),
        # The default beam would search for minutes.
        *in_halide.schedule(in_halide.blend, TAPS, LEVELS, beam=2),
    ]
    return Workload(build(), {"H": side, "W": side}, inputs, rivals)
