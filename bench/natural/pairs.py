"""Sums over all pairs: a product of matrices, and the forces among bodies."""

from typing import Any

import numpy as np
from forsyde import Network
from suite.devices import Array
from suite.rivals import Cuda, CuPy, Jax, Kernels, Library
from suite.workload import Check, Workload

from .arithmetic import fuse_arithmetic

DOT = """
float dot(const float a[N], const float b[N]) {
  float s = 0;
  for (int k = 0; k < N; k++) %s;
  return s;
}"""


def build_product(step: str = "s += a[k] * b[k]") -> Network:
    net = Network("matmul", sizes="N")
    rows = net.input("a", np.float32, "N N").axes("0 *")
    columns = net.input("b", np.float32, "N N").axes("* 1")
    net.output("y", net.parallelmapSY(DOT % step, rows, columns, lanes="N N"))
    return net


def matmul(small: bool) -> Workload:
    side, random = 128 if small else 2048, np.random.default_rng(1)
    rivals = [
        CuPy("cuBLAS", lambda _, a, b: lambda: a @ b),
        Library("NumPy (BLAS)", "numpy", lambda _, a, b: a @ b),
        Jax(lambda jax, a, b: jax.numpy.matmul(a, b, precision="highest")),
    ]
    net = build_product()
    variants = fuse_arithmetic(net, build_product("s = fmaf(a[k], b[k], s)"))
    inputs = {name: random.random((side, side), np.float32) for name in "ab"}
    return Workload(net, {"N": side}, inputs, rivals, variants)


PULL = """
void pull(const float me[4], const float all[N][4], float a[3]) {
  float ax = 0, ay = 0, az = 0;
  for (int j = 0; j < N; j++) {
    float dx = all[j][0] - me[0], dy = all[j][1] - me[1], dz = all[j][2] - me[2];
    %s
  }
  a[0] = ax; a[1] = ay; a[2] = az;
}"""
ATTRACT = """
    float r = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f), s = all[j][3] * r * r * r;
    ax += s * dx; ay += s * dy; az += s * dz;"""
ATTRACT_WITH_FMAF = """
    float r = 1 / sqrtf(fmaf(dz, dz, fmaf(dy, dy, fmaf(dx, dx, 0.01f))));
    float s = all[j][3] * r * r * r;
    ax = fmaf(s, dx, ax); ay = fmaf(s, dy, ay); az = fmaf(s, dz, az);"""


def nbody(small: bool) -> Workload:
    """Each body has a position and a mass, and gets its acceleration."""
    count = 2048 if small else 32768

    def build(step: str) -> Network:
        net = Network("nbody", sizes="N")
        x = net.input("x", np.float32, "N 4")
        net.output("y", net.parallelmapSY(PULL % step, x, x.whole(), lanes="N"))
        return net

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        y = gpu.cupy.zeros((count, 3), np.float32)
        return gpu.launch("pull", (count // 256, 8), (256,), x, y)

    def pull(xp: Any, some: Array, x: Array) -> Array:
        offsets = [x[:, axis] - some[:, axis, None] for axis in range(3)]
        scale = x[:, 3] * (1 / xp.sqrt(sum(d * d for d in offsets) + 0.01)) ** 3
        return xp.stack([(scale * d).sum(1) for d in offsets], -1)

    def in_numpy(xp: Any, x: Array) -> Array:
        return xp.concatenate([pull(xp, some, x) for some in x.reshape(-1, 16, 4)])

    def in_jax(jax: Any, x: Array) -> Array:
        if jax.default_backend() != "cpu":
            return pull(jax.numpy, x, x)
        # XLA's code for CPUs would store all the pairs.
        groups = x.reshape(-1, 256, 4)
        return jax.lax.map(lambda some: pull(jax.numpy, some, x), groups)

    rivals = [
        Cuda("natural/nbody.cu", in_cuda, {"IS_EXACT": 1}, "CUDA with 1/sqrtf"),
        Cuda("natural/nbody.cu", in_cuda, {"IS_EXACT": 0}, "CUDA with rsqrtf"),
        Library("NumPy", "numpy", in_numpy, is_slow=True),
        Jax(in_jax),
    ]
    net = build(ATTRACT)
    variants = fuse_arithmetic(net, build(ATTRACT_WITH_FMAF))
    inputs = {"x": np.random.default_rng(1).random((count, 4), np.float32)}
    return Workload(net, {"N": count}, inputs, rivals, variants, Check(1e-3))
