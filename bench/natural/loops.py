"""Loops and state: a solver that can stop, and a state machine before two windows."""

from functools import reduce
from typing import Any

import numpy as np
from forsyde import Network
from suite.data import make_picture, shift
from suite.devices import Array
from suite.rivals import Cuda, Jax, Kernels, Library
from suite.workload import Check, Workload

from .folds import LARGER

RELAX = """
float relax(const float p[3][3]) {
  return 0.25f * (p[0][1] + p[1][0] + p[1][2] + p[2][1]);
}"""
CHANGE = "float change(float a, float b) { return fabsf(a - b); }"
SMALL = "bool small(float e) { return e < 1e-6f; }"


def jacobi(small: bool) -> Workload:
    """Tests for convergence after each sweep, and does not reach it."""
    side, sweeps = (128, 20) if small else (4096, 100)
    body = Network("sweep", sizes="H W")
    u = body.input("u", np.float32, "H W")
    v = body.parallelmapSY(RELAX, u.window("3 3", border="zero"), lanes="H W")
    body.output("next", v, feeds="u")
    change = body.parallelmapSY(CHANGE, u, v, lanes="H W")
    largest = body.reduceSY(LARGER, change.reshape("H*W"), associative=True)
    body.output("stop", body.mapSY(SMALL, largest))
    net = Network("jacobi", sizes="H W")
    loop = net.iterateSY(body, sweeps, net.input("x", np.float32, "H W"))
    net.output("y", loop["next"])

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        grid, changes = (side // 128, side // 32), gpu.cupy.zeros(sweeps, np.float32)
        for sweep in range(sweeps):
            y = gpu.cupy.empty_like(x)
            x = gpu.launch("relax", grid, (32, 8), sweep, changes, x, y)
        return x

    def relax(xp: Any, state: tuple[Array, ...]) -> tuple[Array, ...]:
        sweep, u, _ = state
        p = shift(xp, u, 1, 1, "constant")
        v = 0.25 * (p[1] + p[3] + p[5] + p[7])
        return sweep + 1, v, abs(v - u).max()

    def goes_on(state: tuple[Array, ...]) -> Array:
        sweep, _, change = state
        return (sweep < sweeps) & (change >= 1e-6)

    def in_numpy(xp: Any, x: Array) -> Array:
        state: tuple[Array, ...] = 0, x, 1
        while goes_on(state):
            state = relax(xp, state)
        return state[1]

    def in_jax(jax: Any, x: Array) -> Array:
        start = 0, x, np.float32(1)
        return jax.lax.while_loop(goes_on, lambda s: relax(jax.numpy, s), start)[1]

    rivals = [
        Cuda("natural/jacobi.cu", in_cuda),
        Library("NumPy", "numpy", in_numpy, is_slow=True),
        Jax(in_jax),
    ]
    return Workload(net, {"H": side, "W": side}, {"x": make_picture(side)}, rivals)


PIXEL = "typedef struct { float mean, var; } Pixel;"
LEARN = """
Pixel learn(Pixel s, uint8_t x) {
  float d = x - s.mean;
  s.mean += 0.05f * d;
  s.var += 0.05f * (d * d - s.var);
  return s;
}"""
MOVING = """
uint8_t moving(Pixel s, uint8_t x) {
  float d = x - s.mean;
  return d * d > 4 * s.var ? 255 : 0;
}"""
EXTREME = """
uint8_t %s(const uint8_t p[9]) {
  uint8_t m = p[0];
  for (int k = 1; k < 9; k++)
    if (p[k] %s m) m = p[k];
  return m;
}"""


def learn(state: tuple[Array, Array], frame: Array) -> tuple[Any, Array]:
    """The next means and variances, and which pixels move."""
    mean, variance = state
    d, rate = frame.astype(np.float32) - mean, np.float32(0.05)
    moving = (d * d > 4 * variance).astype(np.uint8) * np.uint8(255)
    return (mean + rate * d, variance + rate * (d * d - variance)), moving


def erode_and_dilate(xp: Any, mask: Array) -> Array:
    eroded = reduce(xp.minimum, shift(xp, mask, 1, 1))
    return reduce(xp.maximum, shift(xp, eroded, 1, 1))


def background(small: bool) -> Workload:
    """A running mean and variance for each pixel, a threshold, and a 3 x 3 opening."""
    frames, height, width = (16, 120, 128) if small else (64, 1080, 1920)
    net = Network("background", sizes="H W", prelude=PIXEL)
    x = net.input("x", np.uint8, "H W")
    mask = net.mealySY(LEARN, MOVING, "{0, 20}", x, lanes="H W")
    for function in EXTREME % ("erode", "<"), EXTREME % ("dilate", ">"):
        mask = net.parallelmapSY(function, mask.window("3 3"), lanes="H W")
    net.output("y", mask)

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        mask = gpu.cupy.empty_like(x)
        gpu.launch("learn", (height * width // 1024,), (256,), x, mask)
        grid = -(-height * width // (4 * 16 * 128)), frames
        for name in "erode", "dilate":
            mask = gpu.launch(name, grid, (128,), mask, gpu.cupy.empty_like(x))
        return mask

    def find_moving(x: Array) -> list[Array]:
        state, masks = (np.float32(0), np.float32(20)), []
        for frame in x:
            state, mask = learn(state, frame)
            masks.append(mask)
        return masks

    def in_opencv(cv: Any, x: Array) -> Array:
        y, square = np.empty_like(x), np.ones((3, 3), np.uint8)
        for frame, mask in zip(y, find_moving(x), strict=True):
            cv.morphologyEx(mask, cv.MORPH_OPEN, square, frame)
        return y

    def in_numpy(xp: Any, x: Array) -> Array:
        return xp.stack([erode_and_dilate(xp, mask) for mask in find_moving(x)])

    def in_jax(jax: Any, x: Array) -> Array:
        start = tuple(jax.numpy.full((height, width), v, np.float32) for v in (0, 20))
        return erode_and_dilate(jax.numpy, jax.lax.scan(learn, start, x, unroll=8)[1])

    rivals = [
        Cuda("natural/background.cu", in_cuda, {"FRAMES": frames}),
        Library("OpenCV and NumPy", "cv2", in_opencv),
        Library("NumPy", "numpy", in_numpy, is_slow=True),
        Jax(in_jax),
    ]
    # A bright rectangle crosses a dark and noisy scene.
    film = np.random.default_rng(1).integers(0, 12, (frames, height, width), np.uint8)
    for t, frame in enumerate(film):
        frame[height // 4 : height // 2, 4 * t : 4 * t + width // 8] += 150
    # Fused arithmetic may tip a pixel over the threshold.
    check, sizes = Check(0, outliers=1e-4), {"H": height, "W": width}
    return Workload(net, sizes, {"x": film}, rivals, check=check, ticks=frames)
