"""Two of the kernels of PolyBench."""

import numpy as np
from forsyde import Network
from suite.data import Floats
from suite.devices import Array
from suite.rivals import Cuda, Kernels
from suite.workload import Check, Workload

DOT = """
float dot(const float a[N], const float b[N]) {
  float s = 0;
  for (int k = 0; k < N; k++) s += a[k] * b[k];
  return s;
}"""


def atax(small: bool) -> Workload:
    """A matrix times a vector, and then its transpose times the result."""
    side = 1024 if small else 8192
    net = Network("atax", sizes="N")
    a, x = net.input("a", np.float32, "N N"), net.input("x", np.float32, "N")
    ax = net.parallelmapSY(DOT, a, x.whole(), lanes="N")
    net.output("y", net.parallelmapSY(DOT, a.axes("* 0"), ax.whole(), lanes="N"))

    def in_cuda(gpu: Kernels, a: Array, x: Array) -> Array:
        y = gpu.cupy.zeros(side, np.float32)
        return gpu.launch("atax", (side // 32,), (256,), a, x, y)

    def in_numpy(a: Floats, x: Floats) -> Array:
        return a.T @ (a @ x)

    random = np.random.default_rng(1)
    inputs = {
        "a": random.random((side, side), np.float32) - np.float32(0.5),
        "x": random.random(side, np.float32),
    }
    check = Check(reference=in_numpy)
    return Workload(
        net,
        {"N": side},
        inputs,
        [Cuda("held_out/polybench_1.cu", in_cuda)],
        check=check,
    )


NEXT_EY = """
float next_ey(float ey, const float hz[2], int i, int step) {
  return i == 0 ? step : ey - 0.5f * (hz[1] - hz[0]);
}"""
NEXT_EX = """
float next_ex(float ex, const float hz[2]) { return ex - 0.5f * (hz[1] - hz[0]); }"""
NEXT_HZ = """
float next_hz(float hz, const float ex[2], const float ey[2], int i, int j) {
  if (i == N - 1 || j == N - 1) return hz;
  return hz - 0.7f * (ex[1] - ex[0] + ey[1] - ey[0]);
}"""
FIELDS = "ex", "ey", "hz"


def build_fdtd(steps: int) -> Network:
    body = Network("step", sizes="N")
    ex, ey, hz = (body.input(name, np.float32, "N N") for name in FIELDS)
    step = body.input("iteration", "int", 1).whole()
    i, j = body.indexSY("N N")
    ey = body.parallelmapSY(NEXT_EY, ey, hz.window("-1:0 1"), i, step, lanes="N N")
    ex = body.parallelmapSY(NEXT_EX, ex, hz.window("1 -1:0"), lanes="N N")
    hz = body.parallelmapSY(
        NEXT_HZ, hz, ex.window("1 0:1"), ey.window("0:1 1"), i, j, lanes="N N"
    )
    for name, field in zip(FIELDS, (ex, ey, hz), strict=True):
        body.output(f"next_{name}", field, feeds=name)
    net = Network("fdtd_2d", sizes="N")
    fields = (net.input(name, np.float32, "N N") for name in FIELDS)
    net.output("y", net.iterateSY(body, steps, *fields)["next_hz"])
    return net


def fdtd_2d(small: bool) -> Workload:
    """Maxwell's equations on Yee's grid, with a source along the top."""
    side, steps = 256 if small else 4096, 20

    def in_cuda(gpu: Kernels, ex: Array, ey: Array, hz: Array) -> Array:
        fields, tiles = [ex, ey, hz], (-(-side // 120), -(-side // 56))
        for step in range(0, steps, 4):
            later = [gpu.cupy.empty_like(field) for field in fields]
            gpu.launch("advance", tiles, (32, 8), step, *fields, *later)
            fields = later
        return fields[2]

    def in_numpy(ex: Floats, ey: Floats, hz: Floats) -> Floats:
        ex, ey, hz = ex.copy(), ey.copy(), hz.copy()
        for step in range(steps):
            ey[0] = step
            ey[1:] -= 0.5 * np.diff(hz, axis=0)
            ex[:, 1:] -= 0.5 * np.diff(hz, axis=1)
            hz[:-1, :-1] -= 0.7 * (np.diff(ex[:-1]) + np.diff(ey[:, :-1], axis=0))
        return hz

    random = np.random.default_rng(1)
    inputs = {name: random.random((side, side), np.float32) for name in FIELDS}
    rivals, check = (
        [Cuda("held_out/polybench_2.cu", in_cuda)],
        Check(1e-5, reference=in_numpy),
    )
    return Workload(build_fdtd(steps), {"N": side}, inputs, rivals, check=check)
