"""A wide-band FM receiver: 1.92 MHz to 240 kHz to 48 kHz. A tick is an audio sample."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from forsyde import Network
from numpy.typing import NDArray
from suite.data import Floats
from suite.devices import Array

# The carrier's turn for each sample, in 2^32 parts, and the de-emphasis.
STEP, POLE = 559240533, np.float32(np.exp(-1 / 18))
RADIANS = "-1.4629181e-9f"
PRELUDE = """
#include <complex.h>
#include <math.h>
typedef float complex C;
#define STEP %du
#define POLE %.9ff
static C spin(uint32_t p) { float a = (int)p * %s; return %s; }
static float arg(C z) { return %s; }"""
NCO = "uint32_t nco(uint32_t p) { return p + 40 * STEP; }"
MIX = "C mix(C x, uint32_t p, int k) { return x * spin(p + k * STEP); }"
CHANNEL = """
void channel(const C x[200], const float h[128], C y[5]) {
  for (int j = 0; j < 5; j++) {
    C s = 0;
    for (int k = 0; k < 128; k++) s += h[k] * x[160 + 8 * j - k];
    y[j] = s;
  }
}"""
DISCRIMINATE = """
void discriminate(const C x[10], float y[5]) {
  for (int j = 0; j < 5; j++) y[j] = arg(x[5 + j] * conjf(x[4 + j]));
}"""
KEEP = """
float keep(float s, const float x[5]) {
  for (int j = 0; j < 5; j++) s = POLE * s + (1 - POLE) * x[j];
  return s;
}"""
DEEMPHASISE = """
void deemphasise(float s, const float x[5], float y[5]) {
  for (int j = 0; j < 5; j++) y[j] = s = POLE * s + (1 - POLE) * x[j];
}"""
AUDIO = """
float audio(const float x[70], const float g[64]) {
  float s = 0;
  for (int k = 0; k < 64; k++) s += g[k] * x[65 - k];
  return s;
}"""


def design_filters() -> tuple[Floats, Floats]:
    firwin = import_module("scipy.signal").firwin
    return firwin(128, 0.1).astype(np.float32), firwin(64, 0.15).astype(np.float32)


def write_prelude(uses_complex_h: bool) -> str:
    turn, angle = "cosf(a) + I * sinf(a)", "atan2f(cimagf(z), crealf(z))"
    if uses_complex_h:
        turn, angle = "cexpf(I * a)", "cargf(z)"
    return PRELUDE % (STEP, POLE, RADIANS, turn, angle)


def build(uses_complex_h: bool) -> Network:
    net = Network("model", prelude=write_prelude(uses_complex_h))
    h, g = (net.constantSY(taps).whole() for taps in design_filters())
    phase, x = net.sourceSY(NCO, 0), net.input("x", "C", 40)
    x = net.parallelmapSY(MIX, x, phase.whole(), net.indexSY(40), lanes=40)
    x = net.parallelmapSY(CHANNEL, x.history(5), h, lanes=1)
    x = net.parallelmapSY(DISCRIMINATE, x.history(2), lanes=1)
    x = net.mealySY(KEEP, DEEMPHASISE, 0, x)
    net.output("y", net.parallelmapSY(AUDIO, x.history(14), g, lanes=1))
    return net


def make_broadcast(samples: int) -> NDArray[np.complex64]:
    """A tone on the carrier, and noise."""
    t = np.arange(samples // 40 * 40)
    angle = (t * STEP % 2**32) * (2 * np.pi / 2**32) + 30 * np.sin(t * 0.0033)
    noise = np.random.default_rng(0).standard_normal(2 * t.size, np.float32)
    iq = np.exp(1j * angle.astype(np.float32)) + 0.05 * noise.view(np.complex64)
    return np.asarray(iq, np.complex64).reshape(-1, 40)


def bind_back_end(xp: Any, signal: Any, ticks: int) -> Callable[[Array], Array]:
    """All that follows the channel filter, in NumPy and SciPy or their like."""
    g = xp.asarray(design_filters()[1])
    b, a = (xp.asarray(np.array(k, np.float32)) for k in ([1 - POLE], [1, -POLE]))

    def finish(z: Array) -> Array:
        turns = xp.concatenate(
            [xp.zeros(1, np.float32), xp.angle(z[1:] * z[:-1].conj())]
        )
        smooth = signal.lfilter(b, a, turns).astype(np.float32)
        return signal.upfirdn(g, smooth, 1, 5)[:ticks]

    return finish


def in_scipy(x: NDArray[np.complex64]) -> Array:
    signal = import_module("scipy.signal")
    phase = (np.arange(x.size, dtype=np.uint32) * np.uint32(STEP)).view(np.int32)
    mixed = x.ravel() * np.exp(
        1j * (phase.astype(np.float32) * np.float32(RADIANS[:-1]))
    )
    channel = signal.upfirdn(design_filters()[0], mixed, 1, 8)[: x.size // 8]
    return bind_back_end(np, signal, len(x))(channel)


def bind_cuda(cupy: Any, x: Array) -> Callable[[], Array]:
    """A kernel that mixes and decimates, and then CuPy."""
    source = Path(__file__).with_name("mixer.cu").read_text()
    kernel = cupy.RawKernel(source, "mix", (f"-DSTEP={STEP}u", f"-DRADIANS={RADIANS}"))
    finish = bind_back_end(cupy, import_module("cupyx.scipy.signal"), len(x))
    h, channel = cupy.asarray(design_filters()[0]), cupy.empty(x.size // 8, x.dtype)

    def run() -> Array:
        kernel((-(-channel.size // 128),), (128,), (x, h, channel, np.int32(x.size)))
        return finish(channel)

    return run
