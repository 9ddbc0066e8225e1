"""Models that say their rates and strides, and work out no index."""

from importlib import import_module

import numpy as np
from feedback import receiver
from forsyde import Network, Signal
from natural import pyramid
from numpy.typing import NDArray
from suite.data import Floats
from suite.devices import Array

MIX = "C mix(C x, int64_t n) { return x * spin(n * STEP); }"
FIR = """
%(T)s fir(const %(T)s x[%(N)d], const float h[%(N)d]) {
  %(T)s s = 0;
  for (int k = 0; k < %(N)d; k++) s += h[k] * x[%(N)d - 1 - k];
  return s;
}"""
DISCRIMINATE = "float discriminate(const C x[2]) { return arg(x[1] * conjf(x[0])); }"
DEEMPHASISE = (
    "float deemphasise(float s, float x) { return POLE * s + (1 - POLE) * x; }"
)

STUFF = "float stuff(float p, int y, int x) { return (x | y) & 1 ? 0 : 4 * p; }"

UP, DOWN, PHASE_TAPS = 160, 147, 21
RESAMPLE = """
void resample(const float x[DOWN + K - 1], const float h[UP * K], float y[UP]) {
  for (int j = 0; j < UP; j++) {
    float s = 0;
    for (int k = 0; k < K; k++)
      s += h[DOWN * j % UP + UP * k] * x[K - 1 + DOWN * j / UP - k];
    y[j] = s;
  }
}"""


def build_receiver() -> Network:
    """The receiver of bench/feedback, a sample at a time."""
    net = Network("receiver", prelude=receiver.write_prelude(uses_complex_h=True))
    h, g = map(net.constantSY, receiver.design_filters())
    x = net.mapSY(MIX, net.input("x"), net.tick())
    x = net.actorSDF(FIR % {"T": "C", "N": 128}, x.history(128), h, consumes=8)
    x = net.mapSY(DISCRIMINATE, x.history(2))
    x = net.scanlSY(DEEMPHASISE, 0, x)
    x = net.actorSDF(FIR % {"T": "float", "N": 64}, x.history(64), g, consumes=5)
    net.output("y", x)
    return net


def receive_in_scipy(x: NDArray[np.complex64]) -> Array:
    """A firing ends with the last sample that it consumes."""
    lfilter = import_module("scipy.signal").lfilter
    h, g = receiver.design_filters()
    turns = np.arange(x.size) * receiver.STEP % 2**32 / 2**32
    z = lfilter(h, 1, x * np.exp(-2j * np.pi * turns))[7::8]
    angles = np.angle(z * np.concatenate([[0], z[:-1]]).conj())
    smooth = lfilter([1 - receiver.POLE], [1, -receiver.POLE], angles)
    return lfilter(g, 1, smooth)[4::5].astype(np.float32)


def build_blur() -> Network:
    net = Network("blur", sizes="H W STEP=1", prelude=pyramid.PRELUDE)
    window = net.input("x", shape="H W").window("5 5", "mirror", stride="STEP")
    lanes = "(H+STEP-1)/STEP (W+STEP-1)/STEP"
    net.output("y", net.parallelmapSY(pyramid.BLUR, window, lanes=lanes))
    return net


def build_pyramid() -> Network:
    """The blend of bench/natural, for any sizes."""
    net, blur = Network("pyramid", sizes="H W"), build_blur()
    shapes = [
        (f"(H+{(1 << n) - 1})/{1 << n}", f"(W+{(1 << n) - 1})/{1 << n}")
        for n in range(pyramid.LEVELS + 1)
    ]

    def down_from(level: int, x: Signal) -> Signal:
        h, w = shapes[level]
        return net.composite(blur, x, sizes={"H": h, "W": w, "STEP": 2})

    def up_to(level: int, x: Signal) -> Signal:
        h, w = (f"2*({size})" for size in shapes[level + 1])
        places = net.indexSY((h, w))
        x = net.parallelmapSY(STUFF, x.repeat("2 2"), *places, lanes=(h, w))
        x = net.composite(blur, x, sizes={"H": h, "W": w})
        return x[: shapes[level][0], : shapes[level][1]]

    a, b, m = ([net.input(name, np.float32, "H W")] for name in "abm")
    for level in range(pyramid.LEVELS):
        for images in a, b, m:
            images.append(down_from(level, images[level]))
    y = net.parallelmapSY(pyramid.MIX, a[-1], b[-1], m[-1], lanes=shapes[-1])
    for level in reversed(range(pyramid.LEVELS)):
        y = net.parallelmapSY(
            pyramid.BLEND,
            *(a[level], up_to(level, a[level + 1])),
            *(b[level], up_to(level, b[level + 1])),
            *(m[level], up_to(level, y)),
            lanes=shapes[level],
        )
    net.output("y", y)
    return net


def build_resampler(taps: Floats) -> Network:
    net = Network("resampler", sizes=f"UP={UP} DOWN={DOWN} K={PHASE_TAPS}")
    x, h = net.input("x").history("DOWN+K-1"), net.constantSY(taps)
    net.output("y", net.actorSDF(RESAMPLE, x, h, consumes="DOWN", produces="UP"))
    return net
