"""Blocks for signal processing, as functions from signals to signals.

Filters run over the ticks, and take each element of a token as a channel. Transforms
run along an axis of each token. The blocks themselves are the GraphML files that are
installed with the compiler, and docs/dsp.md describes both.
"""

import operator
from typing import Literal, TypeAlias

import numpy as np

from ._blocks import Values, instantiate
from ._network import Network
from ._signal import Signal
from ._spelling import Element, Shape, split_shape

__all__ = [
    *("agc", "am_demod", "channelize_poly", "compressor", "fft", "fftconvolve", "fir"),
    *("fm_demod", "frames", "ifft", "irfft", "lfilter", "mix", "noise", "oaconvolve"),
    *("oscillator", "resample_poly", "rfft", "samples", "sosfilt", "stft", "upfirdn"),
]

# A number, or an expression of the network's sizes.
Size: TypeAlias = int | str
Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None


def _count(name: str, value: Size) -> str:
    if isinstance(value, str):
        return f"({value})"
    if operator.index(value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return str(value)


def _row(name: str, values: Values) -> Values:
    if not isinstance(values, Signal) and np.ndim(values) > 1:
        raise ValueError(f"{name} must have one axis, not {np.ndim(values)}")
    return values if isinstance(values, Signal) else np.atleast_1d(values)


def _controls(**values: Values) -> dict[str, Values]:
    """A block's settings are inputs of `double`."""
    return {
        name: x
        if isinstance(x, Signal)
        else np.asarray(x).astype(float, casting="safe")
        for name, x in values.items()
    }


def _require(name: str, value: Values, least: float, *, strictly: bool = False) -> None:
    compare = np.greater if strictly else np.greater_equal
    if not isinstance(value, Signal) and not np.all(compare(value, least)):
        bound = "above" if strictly else "at least"
        raise ValueError(f"{name} must be {bound} {least}, not {value!r}")


# Filters


def fir(h: Values, x: Signal) -> Signal:
    """`scipy.signal.lfilter(h, 1, x)`, in the precision of `x`."""
    return instantiate("dsp/fir", {"h": _row("h", h), "x": x})


def upfirdn(h: Values, x: Signal, up: Size = 1, down: Size = 1) -> Signal:
    """`scipy.signal.upfirdn`: `up` results for each `down` samples."""
    sizes = {"UP": _count("up", up), "DOWN": _count("down", down)}
    return instantiate("dsp/upfirdn", {"h": _row("h", h), "x": x}, sizes=sizes)


def resample_poly(x: Signal, up: Size, down: Size, *, window: Values) -> Signal:
    """`scipy.signal.resample_poly` with the taps `window`, but delayed.

    For `up` and `down` in lowest terms, the delay is `ceil((len(window) - 1) // 2 /
    down)` results.
    """
    if isinstance(window, str | tuple):
        raise TypeError(
            "window must be the filter's taps; scipy.signal.firwin makes some"
        )
    if up == down:
        return x
    sizes = {"UP": _count("up", up), "DOWN": _count("down", down)}
    inputs = {"h": _row("window", window), "x": x}
    return instantiate("dsp/resample_poly", inputs, sizes=sizes)


def sosfilt(sos: Values, x: Signal) -> Signal:
    """`scipy.signal.sosfilt`. The state has the precision of `sos`, if that is more."""
    if not isinstance(sos, Signal):
        sos = np.atleast_2d(sos)
        if sos.ndim != 2 or sos.shape[1] != 6 or not sos[:, 3].all():
            raise ValueError("sos needs rows of b0 b1 b2 a0 a1 a2, with no a0 of 0")
    return instantiate("dsp/sosfilt", {"sos": sos, "x": x})


def lfilter(b: Values, a: Values, x: Signal) -> Signal:
    """`scipy.signal.lfilter`. It computes as `sosfilt` does, or without poles `fir`."""
    b, a = _row("b", b), _row("a", a)
    if isinstance(a, np.ndarray):
        if not a[:1].any():
            raise ValueError("a[0] must not be 0")
        if a.size == 1 and isinstance(b, np.ndarray):
            return fir(b / a[0], x)
        # Integers have no precision to keep.
        if a.dtype.kind in "iub":
            a = a.astype(np.float32 if np.abs(a).max() < 2**24 else np.float64)
    return instantiate("dsp/lfilter", {"b": b, "a": a, "x": x})


# Sources


def _tune(
    frequency: Values, fs: Values, continuous: bool | None
) -> tuple[dict[str, Values], dict[str, int]]:
    """The inputs and the sizes of an oscillator."""
    _require("fs", fs, 0, strictly=True)
    if continuous is None:
        continuous = isinstance(frequency, Signal) or isinstance(fs, Signal)
    return _controls(frequency=frequency, fs=fs), {"CONTINUOUS": int(continuous)}


def oscillator(
    net: Network,
    frequency: Values,
    fs: Values = 1,
    *,
    continuous: bool | None = None,
    element: Element = np.complex64,
) -> Signal:
    """exp(2 pi i t frequency / fs), with a tone for each element of `frequency`.

    Unless `continuous` is false, the phase goes on smoothly when that changes.
    """
    inputs, sizes = _tune(frequency, fs, continuous)
    return instantiate(
        "dsp/oscillator", inputs, network=net, sizes=sizes, types={"T": element}
    )


def noise(
    net: Network,
    shape: Shape = (),
    seed: int | Signal = 0,
    distribution: Literal["normal", "uniform"] = "normal",
    element: Element = np.float32,
) -> Signal:
    """Random numbers that depend only on `seed`, on the tick and on their place."""
    if distribution not in ("normal", "uniform"):
        raise ValueError(f"distribution is 'normal' or 'uniform', not {distribution!r}")
    _require("seed", seed, 0)
    axes = split_shape(shape)
    y = instantiate(
        "dsp/noise",
        {"seed": seed if isinstance(seed, Signal) else np.uint64(operator.index(seed))},
        network=net,
        sizes={
            "N": "*".join(f"({axis})" for axis in axes) or 1,
            "UNIFORM": int(distribution == "uniform"),
        },
        types={"T": element},
    )
    return y.reshape(axes) if axes else y[0]


# Radio and sound


def mix(
    x: Signal, frequency: Values, fs: Values = 1, *, continuous: bool | None = None
) -> Signal:
    """`x` times an `oscillator`, which shifts its spectrum up by `frequency`."""
    inputs, sizes = _tune(frequency, fs, continuous)
    return instantiate("dsp/mix", {"x": x, **inputs}, sizes=sizes)


def fm_demod(x: Signal, gain: Values = 1) -> Signal:
    """`gain * angle(x[t] * conj(x[t - 1]))`."""
    return instantiate("dsp/fm_demod", {"x": x, **_controls(gain=gain)})


def am_demod(x: Signal) -> Signal:
    """`abs(x)`, with the carrier's level still in it."""
    return instantiate("dsp/am_demod", {"x": x})


def agc(
    x: Signal,
    rate: Values = 1e-4,
    reference: Values = 1,
    gain: float = 1,
    max_gain: Values = 65536,
) -> Signal:
    """`y = gain * x`, and then `gain += rate * (reference - abs(y))`."""
    controls = _controls(rate=rate, reference=reference, max_gain=max_gain)
    for name, value in controls.items():
        _require(name, value, 0)
    return instantiate("dsp/agc", {"x": x, **controls}, options={"GAIN": float(gain)})


def compressor(
    x: Signal,
    threshold: Values,
    ratio: Values,
    attack: Values,
    release: Values,
    *,
    fs: Values = 1,
    knee: Values = 0,
    makeup: Values = 0,
) -> Signal:
    """Reduces what exceeds `threshold`. Levels are in dB, and times in 1 / `fs`."""
    unsigned = _controls(attack=attack, release=release, knee=knee)
    for name, value in unsigned.items():
        _require(name, value, 0)
    _require("ratio", ratio, 1)
    _require("fs", fs, 0, strictly=True)
    others = _controls(threshold=threshold, ratio=ratio, fs=fs, makeup=makeup)
    return instantiate("dsp/compressor", {"x": x, **unsigned, **others})


# Frames and transforms


def frames(x: Signal, n: Size, hop: Size | None = None) -> Signal:
    """For each `hop` samples, by default `n`, the last `n` as a first axis."""
    sizes = {"N": _count("n", n), "HOP": _count("hop", n if hop is None else hop)}
    return instantiate("dsp/frames", {"x": x}, sizes=sizes)


def samples(x: Signal) -> Signal:
    """The stream of the entries along the first axis of each token."""
    return instantiate("dsp/samples", {"x": x})


def _transform(
    block: str, x: Signal, n: Size | None, axis: int, norm: Norm, **sizes: Size
) -> Signal:
    norms = ["backward", "ortho", "forward"]
    if (norm := norm or "backward") not in norms:
        raise ValueError(f"norm is one of {norms}, not {norm!r}")
    is_inverse = block == "irfft" or sizes.get("SIGN") == 1
    sizes["SCALE"] = 2 - norms.index(norm) if is_inverse else norms.index(norm)
    sizes["AXIS"] = operator.index(axis)
    if n is not None:
        sizes["N"] = _count("n", n)
    return instantiate(f"dsp/{block}", {"x": x}, sizes=sizes)


def fft(x: Signal, n: Size | None = None, axis: int = -1, norm: Norm = None) -> Signal:
    """`scipy.fft.fft` of each token."""
    return _transform("fft", x, n, axis, norm)


def ifft(x: Signal, n: Size | None = None, axis: int = -1, norm: Norm = None) -> Signal:
    """`scipy.fft.ifft` of each token."""
    return _transform("fft", x, n, axis, norm, SIGN=1)


def rfft(x: Signal, n: Size | None = None, axis: int = -1, norm: Norm = None) -> Signal:
    """`scipy.fft.rfft` of each token."""
    return _transform("rfft", x, n, axis, norm)


def irfft(
    x: Signal, n: Size | None = None, axis: int = -1, norm: Norm = None
) -> Signal:
    """`scipy.fft.irfft` of each token."""
    return _transform("irfft", x, n, axis, norm)


def fftconvolve(
    x: Signal,
    h: Values,
    mode: Literal["full", "same", "valid"] = "full",
    axes: int = -1,
) -> Signal:
    """`scipy.signal.fftconvolve` of one axis of each token with the row `h`."""
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"mode is 'full', 'same' or 'valid', not {mode!r}")
    sizes = {"SAME": int(mode == "same"), "VALID": int(mode == "valid")}
    sizes["AXIS"] = operator.index(axes)
    return instantiate("dsp/fftconvolve", {"h": _row("h", h), "x": x}, sizes=sizes)


def oaconvolve(x: Signal, h: Values) -> Signal:
    """`fir(h, x)` by overlapping transforms, which takes less time for long filters."""
    return instantiate("dsp/oaconvolve", {"h": _row("h", h), "x": x})


def stft(
    x: Signal,
    fs: Values = 1.0,
    window: "Values | Literal['hann']" = "hann",
    nperseg: int | None = None,
    noverlap: Size | None = None,
    nfft: Size | None = None,
    *,
    return_onesided: bool = True,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> Signal:
    """`scipy.signal.stft`, with a token for each segment as soon as it is complete.

    Complex samples need `return_onesided=False`.
    """
    if scaling not in ("spectrum", "psd"):
        raise ValueError(f"scaling is 'spectrum' or 'psd', not {scaling!r}")
    _require("fs", fs, 0, strictly=True)
    if isinstance(window, str) and window == "hann":
        length = int(_count("nperseg", 256 if nperseg is None else nperseg))
        window = np.hanning(length + 1)[:-1] if length > 1 else np.ones(1)
    elif isinstance(window, str | tuple):
        raise TypeError("window is 'hann' or an array, as from scipy.signal.get_window")
    window = _row("window", window)
    if isinstance(window, np.ndarray):
        if nperseg not in (None, window.size):
            raise ValueError(f"nperseg is {nperseg}, but window has {window.size}")
        nperseg = window.size
    sizes: dict[str, Size] = {"DENSITY": int(scaling == "psd")}
    if noverlap is not None:
        if nperseg is None:
            raise TypeError("noverlap needs nperseg where window is a signal")
        is_text = isinstance(noverlap, str)
        hop = f"{nperseg}-({noverlap})" if is_text else nperseg - int(noverlap)
        sizes["HOP"] = _count("nperseg - noverlap", hop)
    if nfft is not None:
        sizes["N"] = _count("nfft", nfft)
    return instantiate(
        "dsp/stft",
        {"x": x, "window": window, **_controls(fs=fs)},
        sizes=sizes,
        options={"TRANSFORM": f"dsp/{'rfft' if return_onesided else 'fft'}.graphml"},
    )


def channelize_poly(x: Signal, h: Values, n_chans: Size) -> Signal:
    """For each `n_chans` samples, one of each of so many bands, in an FFT's order."""
    sizes = {"M": _count("n_chans", n_chans)}
    return instantiate("dsp/channelize_poly", {"h": _row("h", h), "x": x}, sizes=sizes)
