"""One stream of samples: a long FIR filter, and a spectrogram."""

from typing import Any

import numpy as np
from forsyde import Network
from suite.data import Floats
from suite.devices import Array
from suite.rivals import Call, Cuda, CuPy, Jax, Kernels, Library, spell_floats
from suite.workload import Check, Workload

from .arithmetic import fuse_arithmetic

FIR = """
float fir(const float x[TAPS], const float h[TAPS]) {
  float s = 0;
  for (int k = 0; k < TAPS; k++) %s;
  return s;
}"""


def build_fir(taps: Floats, step: str = "s += h[k] * x[TAPS - 1 - k]") -> Network:
    net = Network("fir", sizes="TAPS")
    x, h = net.input("x", "float", 1), net.parameter("h", taps)
    y = net.parallelmapSY(FIR % step, x.history("TAPS"), h.whole(), lanes=1)
    net.output("y", y)
    return net


def fir_255(small: bool) -> Workload:
    count = 2**14 if small else 2**25
    low_pass = np.sinc(0.1 * np.arange(-127, 128)) * np.hamming(255)
    taps = (low_pass / low_pass.sum()).astype(np.float32)

    def in_cuda(gpu: Kernels, x: Array) -> Array:
        grid = (-(-count // (9 * 128)),)
        return gpu.launch("filter", grid, (128,), x, gpu.cupy.empty_like(x))

    def in_jax(jax: Any, x: Array) -> Array:
        # On a CPU, `convolve` would copy every window, which takes 34 GB.
        padded = jax.numpy.pad(x, (254, 0))
        return sum(h * padded[254 - k :][:count] for k, h in enumerate(taps))

    rivals = [
        Cuda(
            "natural/fir.cu",
            in_cuda,
            {"SAMPLES": count, "WEIGHTS": spell_floats(np.pad(taps, (0, 6))[::-1])},
        ),
        Library("SciPy", "scipy.signal", lambda s, x: s.oaconvolve(x, taps)[:count]),
        Jax(in_jax),
    ]
    net, with_fmaf = build_fir(taps), "s = fmaf(h[k], x[TAPS - 1 - k], s)"
    variants = fuse_arithmetic(net, build_fir(taps, with_fmaf))
    inputs = {"x": np.random.default_rng(0).standard_normal(count, np.float32)}
    return Workload(net, {"TAPS": 255}, inputs, rivals, variants, Check(2e-5), count)


FFT = """
#include <complex.h>
#include <math.h>
typedef float complex C;

// Stockham's transform, for n <= 32. w has the roots of unity of order SIZE.
static void small_fft(C *z, int n, const C *w) {
  for (int m = n / 2; m; m /= 2) {
    C t[32];
    for (int i = 0; i < n / 2; i++) {
      int k = i / m, r = i % m;
      C odd = w[k * m * (SIZE / n)] * z[2 * k * m + m + r];
      t[i] = z[2 * k * m + r] + odd;
      t[i + n / 2] = z[2 * k * m + r] - odd;
    }
    for (int i = 0; i < n; i++) z[i] = t[i];
  }
}

static float decibels(C z) {
  return 10 * log10f(crealf(z) * crealf(z) + cimagf(z) * cimagf(z) + 1e-12f);
}"""
COLUMNS = """
void columns(const C x[32], int c, const float win[1024], const C w[1024], C y[32]) {
  C z[32];
  for (int i = 0; i < 32; i++) z[i] = win[32 * i + c] * x[i];
  small_fft(z, 32, w);
  for (int k = 0; k < 32; k++) y[k] = w[k * c] * z[k];
}"""
ROWS = """
void rows(const C x[32], const C w[1024], float db[32]) {
  C z[32];
  for (int i = 0; i < 32; i++) z[i] = x[i];
  small_fft(z, 32, w);
  for (int k = 0; k < 32; k++) db[k] = decibels(z[k]);
}"""
ORDER = "float order(float v) { return v; }"
SIZE, HOP = 1024, 256


def build_spectrogram(hann: Floats) -> Network:
    """A transform of 1,024 points is 32 of the columns, and then 32 of the rows."""
    roots = np.exp(-2j * np.pi * np.arange(SIZE) / SIZE).astype(np.complex64)
    net = Network("stft", sizes="SIZE", prelude=FFT)
    x = net.input("x", "C", HOP)
    w, taper = net.constantSY(roots).whole(), net.constantSY(hann).whole()
    frame = net.zipSY(*(net.delaySY(0, x, count=k) for k in (3, 2, 1)), x)
    columns = frame.reshape("32 32").axes("* 0")
    y = net.parallelmapSY(COLUMNS, columns, net.indexSY(32), taper, w, lanes=32)
    y = net.parallelmapSY(ROWS, y.reshape("32 32").axes("* 0"), w, lanes=32)
    y = net.parallelmapSY(ORDER, y.reshape("32 32").axes("1 0"), lanes="32 32")
    net.output("y", y)
    return net


def stft(small: bool) -> Workload:
    """The spectrogram of a complex stream, in decibels."""
    frames = 64 if small else 2**16
    hann = np.hanning(SIZE + 1)[:-1].astype(np.float32)
    noise = np.random.default_rng(0).standard_normal((frames, 2 * HOP), np.float32)
    samples = noise.view(np.complex64)
    # The rivals get the silence before the first tick for free.
    padded = np.pad(samples.ravel(), (SIZE - HOP, 0))

    def overlap(xp: Any, stream: Array) -> Array:
        strides = HOP * stream.itemsize, stream.itemsize
        return xp.lib.stride_tricks.as_strided(stream, (frames, SIZE), strides)

    def to_decibels(xp: Any, z: Array) -> Array:
        return 10 * xp.log10(z.real**2 + z.imag**2 + np.float32(1e-12))

    def with_cufft(cupy: Any, x: Array) -> Call:
        windows, taper = overlap(cupy, cupy.asarray(padded)), cupy.asarray(hann)
        decibels = cupy.ElementwiseKernel(
            "complex64 z", "float32 y", "y = 10 * log10f(norm(z) + 1e-12f)"
        )
        return lambda: decibels(cupy.fft.fft(windows * taper))

    def in_scipy(fft: Any, x: Array) -> Array:
        return to_decibels(np, fft.fft(overlap(np, padded) * hann, workers=-1))

    def in_jax(jax: Any, x: Array) -> Array:
        xp, hops = jax.numpy, SIZE // HOP
        x = xp.pad(x, [(hops - 1, 0), (0, 0)])
        windows = xp.concatenate([x[k : k + frames] for k in range(hops)], 1)
        return to_decibels(xp, xp.fft.fft(windows * hann))

    rivals = [
        CuPy("cuFFT", with_cufft),
        Library("SciPy", "scipy.fft", in_scipy),
        Jax(in_jax),
    ]
    # The logarithm magnifies the error of the few bins that are almost empty.
    net, check = build_spectrogram(hann), Check(1e-4, outliers=1e-4)
    return Workload(
        net, {"SIZE": SIZE}, {"x": samples}, rivals, check=check, ticks=frames
    )
