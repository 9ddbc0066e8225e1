"""The same models from NumPy and SciPy, or from CuPy's forms of those."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from feedback import receiver
from suite.devices import Array

from .models import BANDS, BRANCH_TAPS, HOP, SEGMENT, design_bank

Call = Callable[[], Array]

# Each is as much as one elementwise kernel can do between two calls of a library.
WINDOW = f"y = x[i / {SEGMENT} * {HOP} + i % {SEGMENT}] * w[i % {SEGMENT}]"
DECIBELS = "y = 10 * log10f(norm(z) + 1e-12f)"
BRANCHES = f"""
complex<float> sum = 0;
for (int k = 0; k < {BRANCH_TAPS}; k++)
  sum += x[i + k * {BANDS}] * h[(int)(i % {BANDS}) + k * {BANDS}];
y = sum"""
MIX = f"""
float s, c;
sincosf((int)((unsigned)i * {receiver.STEP}u) * {receiver.RADIANS}, &s, &c);
y = x * complex<float>(c, s)"""


def make_taper() -> Array:
    hann = np.hanning(SEGMENT + 1)[:-1]
    return (hann / hann.sum()).astype(np.float32)


def to_decibels(xp: Any, z: Array) -> Array:
    return 10 * xp.log10(z.real**2 + z.imag**2 + np.float32(1e-12))


def bind_spectrogram_in_scipy(x: Array) -> dict[str, Call]:
    signal, fft = import_module("scipy.signal"), import_module("scipy.fft")
    padded, taper = np.pad(x, (SEGMENT - HOP, 0)), make_taper()
    windows = np.lib.stride_tricks.sliding_window_view(padded, SEGMENT)[::HOP]
    keys = {"boundary": None, "return_onesided": False, "noverlap": SEGMENT - HOP}

    def with_stft() -> Array:
        with fft.set_workers(-1):
            return to_decibels(np, signal.stft(padded, nperseg=SEGMENT, **keys)[2].T)

    def with_fft() -> Array:
        return to_decibels(np, fft.fft(windows * taper, overwrite_x=True, workers=-1))

    return {"SciPy's stft": with_stft, "SciPy's fft": with_fft}


def bind_fft(cupy: Any, x: Array) -> dict[str, Call]:
    """With a plan and an output that are made beforehand."""
    cufft, y = import_module("cupy.cuda.cufft"), cupy.empty_like(x)
    plan = cufft.Plan1d(x.shape[1], cufft.CUFFT_C2C, x.shape[0])

    def run() -> Array:
        plan.fft(x, y, cufft.CUFFT_FORWARD)
        return y

    return {"cuFFT": run}


def bind_spectrogram(cupy: Any, x: Array) -> dict[str, Call]:
    padded, taper = cupy.pad(x, (SEGMENT - HOP, 0)), cupy.asarray(make_taper())
    window = cupy.ElementwiseKernel("raw T x, raw float32 w", "T y", WINDOW)
    decibels = cupy.ElementwiseKernel("complex64 z", "float32 y", DECIBELS)
    frames = cupy.empty((len(x) // HOP, SEGMENT), x.dtype)
    transform = bind_fft(cupy, frames)["cuFFT"]

    def run() -> Array:
        window(padded, taper, frames)
        return decibels(transform())

    return {"two kernels and cuFFT": run}


def channelise_in_scipy(x: Array) -> Array:
    upfirdn = import_module("scipy.signal").upfirdn
    turns = np.outer(np.arange(len(x)), np.arange(BANDS)) / BANDS
    shifted = np.pad(x[:, None] * np.exp(-2j * np.pi * turns), [(1, 0), (0, 0)])
    bands = upfirdn(design_bank(), shifted, down=BANDS, axis=0)
    return bands[1 : len(x) // BANDS + 1].astype(np.complex64)


def bind_channeliser(cupy: Any, x: Array) -> dict[str, Call]:
    padded = cupy.pad(x, (BANDS * (BRANCH_TAPS - 1), 0))
    taps = cupy.asarray(design_bank()[::-1].copy())
    branches = cupy.ElementwiseKernel("raw T x, raw float32 h", "T y", BRANCHES)
    sums = cupy.empty((len(x) // BANDS, BANDS), x.dtype)
    transform = bind_fft(cupy, sums)["cuFFT"]

    def run() -> Array:
        branches(padded, taps, sums)
        return transform()

    return {"a kernel and cuFFT": run}


def bind_radio(cupy: Any, x: Array) -> dict[str, Call]:
    signal = import_module("cupyx.scipy.signal")
    mix = cupy.ElementwiseKernel("complex64 x", "complex64 y", MIX)
    finish = receiver.bind_back_end(cupy, signal, len(x) // 40)
    decimate = partial(signal.upfirdn, cupy.asarray(receiver.design_filters()[0]))
    return {
        "CuPy's upfirdn": lambda: finish(decimate(mix(x), 1, 8)[: len(x) // 8]),
        "CUDA mixer and CuPy": receiver.bind_cuda(cupy, x.reshape(-1, 40)),
    }
