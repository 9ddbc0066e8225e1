"""Two of the algorithms of the Rodinia suite."""

from typing import Any

import numpy as np
from forsyde import Network
from numpy.typing import NDArray
from suite.data import Floats, make_picture, shift
from suite.devices import Array
from suite.rivals import Cuda, Kernels
from suite.workload import Check, Workload

ADD = "float add(float a, float b) { return a + b; }"
SQUARE = "float square(float v) { return v * v; }"
SPECKLE = """
float speckle(float sum, float squares) {
  float mean = sum / (N * N);
  return (squares / (N * N) - mean * mean) / (mean * mean);
}"""
CONDUCT = """
float conduct(const float p[3][3], float q0) {
  float j = p[1][1];
  float n = p[0][1] - j, s = p[2][1] - j, w = p[1][0] - j, e = p[1][2] - j;
  float gradient = (n * n + s * s + w * w + e * e) / (j * j);
  float laplacian = (n + s + w + e) / j, scale = 1 + 0.25f * laplacian;
  float q = (0.5f * gradient - laplacian * laplacian / 16) / (scale * scale);
  return fminf(fmaxf(1 / (1 + (q - q0) / (q0 * (1 + q0))), 0), 1);
}"""
DIFFUSE = """
float diffuse(const float p[3][3], const float c[3][3]) {
  float j = p[1][1];
  return j + 0.125f * (c[1][1] * (p[0][1] - j) + c[2][1] * (p[2][1] - j) +
                       c[1][1] * (p[1][0] - j) + c[1][2] * (p[1][2] - j));
}"""


def srad(small: bool) -> Workload:
    """Speckle-reducing anisotropic diffusion."""
    side, rounds = 128 if small else 4096, 4
    body = Network("round", sizes="N")
    j = body.input("j", np.float32, "N N")
    squares = body.parallelmapSY(SQUARE, j, lanes="N N")
    sums = [
        body.reduceSY(ADD, v.reshape("N*N"), associative=True) for v in (j, squares)
    ]
    q0 = body.mapSY(SPECKLE, *sums)
    c = body.parallelmapSY(CONDUCT, j.window("3 3"), q0.whole(), lanes="N N")
    diffused = body.parallelmapSY(
        DIFFUSE, j.window("3 3"), c.window("3 3"), lanes="N N"
    )
    body.output("next", diffused, feeds="j")
    net = Network("srad", sizes="N")
    net.output("y", net.iterateSY(body, rounds, net.input("x", np.float32, "N N")))

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        sums = gpu.cupy.zeros((rounds + 1, 2), np.float64)
        gpu.launch("measure", (side * side // 16384,), (256,), x, sums)
        for number in range(rounds):
            tiles, y = (side // 64, side // 32), gpu.cupy.empty_like(x)
            x = gpu.launch("diffuse", tiles, (64, 4), number, sums, x, y)
        return x

    def in_numpy(x: Floats) -> Floats:
        for _ in range(rounds):
            q0 = float(x.var(dtype=np.float64) / x.mean(dtype=np.float64) ** 2)
            n, w, e, s = (p - x for p in shift(np, x, 1, 1)[1::2])
            gradient = (n * n + s * s + w * w + e * e) / (x * x)
            laplacian = (n + s + w + e) / x
            q = (0.5 * gradient - laplacian**2 / 16) / (1 + 0.25 * laplacian) ** 2
            c = shift(np, (1 / (1 + (q - q0) / (q0 * (1 + q0)))).clip(0, 1), 1, 1)
            x = x + 0.125 * (c[4] * (n + w) + c[7] * s + c[5] * e)
        return x

    # The noise is strong enough that many pixels count as edges.
    noise = np.random.default_rng(2).random((side, side), np.float32)
    inputs = {"x": np.exp(make_picture(side) + noise)}
    rivals = [Cuda("held_out/rodinia_1.cu", in_cuda)]
    return Workload(net, {"N": side}, inputs, rivals, check=Check(reference=in_numpy))


TOTAL = """
#include <math.h>
typedef struct { float sum[8], count; } Total;"""
NEAREST = """
int nearest(const float point[8], const float centres[32][8]) {
  int best = 0;
  float least = INFINITY;
  for (int k = 0; k < 32; k++) {
    float distance = 0;
    for (int d = 0; d < 8; d++)
      distance += (point[d] - centres[k][d]) * (point[d] - centres[k][d]);
    if (distance < least) {
      least = distance;
      best = k;
    }
  }
  return best;
}"""
SINGLE = """
Total single(const float point[8]) {
  Total total = {.count = 1};
  for (int d = 0; d < 8; d++) total.sum[d] = point[d];
  return total;
}"""
MERGE = """
Total merge(Total a, Total b) {
  for (int d = 0; d < 8; d++) a.sum[d] += b.sum[d];
  a.count += b.count;
  return a;
}"""
AVERAGE = """
void average(Total total, float centre[8]) {
  for (int d = 0; d < 8; d++) centre[d] = total.sum[d] / fmaxf(total.count, 1);
}"""


def kmeans(small: bool) -> Workload:
    """Lloyd's algorithm, for 32 centres among points of 8 features."""
    count, rounds = 2**13 if small else 2**21, 5
    body = Network("round", sizes="POINTS", prelude=TOTAL)
    centres = body.input("centres", np.float32, "32 8")
    points = body.input("points", np.float32, "POINTS 8")
    labels = body.parallelmapSY(NEAREST, points, centres.whole(), lanes="POINTS")
    singles = body.parallelmapSY(SINGLE, points, lanes="POINTS")
    totals = body.scatterSY(MERGE, labels, singles, shape=32, associative=True)
    body.output("next", body.parallelmapSY(AVERAGE, totals, lanes=32), feeds="centres")
    net = Network("kmeans", sizes="POINTS")
    start = net.input("start", np.float32, "32 8")
    x = net.input("x", np.float32, "POINTS 8")
    net.output("y", net.iterateSY(body, rounds, start, x))

    def in_cuda(gpu: Kernels, start: Array, x: Array) -> Array:
        totals = gpu.cupy.zeros((rounds, 32, 9), np.float32)
        for number in range(rounds):
            grid = (min(count // 1024, 512),)
            gpu.launch("assign", grid, (256,), number, start, x, totals)
        y = gpu.cupy.empty_like(start)
        return gpu.launch("average", (1,), (256,), totals[rounds - 1], y)

    def in_numpy(start: Floats, x: Floats) -> NDArray[Any]:
        centres, features = start, x.T.copy()
        for _ in range(rounds):
            labels = (x @ centres.T - 0.5 * (centres**2).sum(1)).argmax(1)
            sums = np.stack([np.bincount(labels, f, 32) for f in features], 1)
            sizes = np.bincount(labels, minlength=32).clip(1)
            centres = (sums / sizes[:, None]).astype(np.float32)
        return centres

    random = np.random.default_rng(1)
    means = random.uniform(-4, 4, (32, 8)).astype(np.float32)
    cloud = random.standard_normal((count, 8), np.float32)
    inputs = {"start": means + cloud[:32], "x": cloud + random.choice(means, count)}
    rivals = [Cuda("held_out/rodinia_2.cu", in_cuda)]
    # Rounding may move a point that lies halfway between two centres.
    check = Check(2e-3, reference=in_numpy)
    return Workload(net, {"POINTS": count}, inputs, rivals, check=check)
