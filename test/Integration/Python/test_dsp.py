"""The blocks of forsyde.dsp against SciPy and NumPy, at odd sizes and cut anywhere.

Compiling takes most of the time, so each test puts all its cases in one model.
"""

import re
from functools import partial

import forsyde as fs
import numpy as np
import pytest
import scipy.fft
import scipy.stats
from forsyde import dsp
from harness import ROOT, find_cuda_tool, make_noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from test_blocks import run_emitted

F4, F8, C8, C16 = np.float32, np.float64, np.complex64, np.complex128
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def make_samples(shape, dtype, seed):
    if np.dtype(dtype).kind != "c":
        return make_noise(shape, dtype, seed)
    return make_noise((*shape, 2), np.finfo(dtype).dtype, seed).view(dtype)[..., 0]


def widen(x):
    return x.astype(np.promote_types(x.dtype, F8))


class Cases:
    """Each case has an input and an output of its own."""

    def __init__(self):
        self.net = fs.Network("cases", sizes="TWO=2")
        self.cases = {}

    def add(self, dtype, shape, build, expect, result=None, slack=1):
        """`result` is the output's dtype, and `slack` widens the tolerance."""
        name = f"case{len(self.cases)}"
        self.net.output(f"{name}_y", build(self.net.input(name, dtype, shape or None)))
        self.cases[name] = dtype, shape, expect, result or dtype, slack

    def check(self, target, periods):
        model = self.net.compile(target=target)
        xs = {
            name: make_samples((periods * model.inputs[name].rate, *shape), dtype, seed)
            for seed, (name, (dtype, shape, *_)) in enumerate(self.cases.items())
        }
        ys = model.run(xs)
        for name, (_, _, expect, result, slack) in self.cases.items():
            y = ys[f"{name}_y"]
            assert y.dtype == result, name
            assert len(y) == periods * model.outputs[f"{name}_y"].rate, name
            expected = expect(widen(xs[name]))[: len(y)]
            assert y.shape == expected.shape, name
            error = 8 * slack * np.finfo(result).eps * abs(expected).max()
            assert_allclose(y, expected, rtol=0, atol=error, err_msg=name)

        model.reset()
        pieces = {
            name: np.split(x, [1, 1, len(x) // 3, len(x) * 5 // 7, len(x) - 1])
            for name, x in xs.items()
        }
        calls = [model.run({n: p[k] for n, p in pieces.items()}) for k in range(6)]
        on_cpu = ys if target == "cpu" else self.net.compile(target="cpu").run(xs)
        for name, y in ys.items():
            assert_array_equal(np.concatenate([c[name] for c in calls]), y, name)
            assert y.tobytes() == on_cpu[name].tobytes(), name


def over_ticks(function, *coefficients):
    return partial(function, *coefficients, axis=0)


def test_filters_without_feedback(target):
    cases, h = Cases(), signal.firwin(65, 0.2)
    tilted = h[:7] * np.exp(1j * np.arange(7))
    for taps, dtype, shape, result in (
        (h, F4, (), F4),
        (h, C8, (2, 3), C8),
        (tilted, F8, (3,), C16),
        (tilted, C8, (), C8),
        ([2], np.int16, (), F4),
    ):
        expect = over_ticks(signal.lfilter, taps, 1)
        cases.add(dtype, shape, partial(dsp.fir, taps), expect, result)
    knob = cases.net.parameter("taps", h[:9].astype(F4))
    cases.add(F4, (), partial(dsp.fir, knob), over_ticks(signal.lfilter, h[:9], 1))
    for taps, up, down, dtype, shape in (
        (h, 1, 8, C8, ()),
        (h, 3, 2, F4, (2,)),
        (h[30:33], 7, 1, F4, ()),
        (signal.firwin(333, 1 / 40), 40, 33, F4, ()),
    ):
        rates = {"up": up, "down": down}

        def expect(x, taps=taps, rates=rates):
            # SciPy ends with the last product, and leaves out the zeros after it.
            return signal.upfirdn(taps, np.concatenate([x, 0 * x]), **rates, axis=0)

        cases.add(dtype, shape, partial(dsp.upfirdn, taps, **rates), expect)
    cases.add(
        F4,
        (3,),
        lambda x: dsp.oaconvolve(x, h[:21]),
        over_ticks(signal.lfilter, h[:21], 1),
        slack=2,
    )
    cases.check(target, 301)


@pytest.mark.parametrize(
    ("up", "down", "taps", "delay"), [(6, 4, 31, 8), (2, 5, 12, 1)]
)
def test_resample_poly(target, up, down, taps, delay):
    net, h, x = fs.Network(), signal.firwin(taps, 0.2), make_noise(250)
    net.output("y", dsp.resample_poly(net.input("x", F4), up, down, window=h))
    expected = signal.resample_poly(widen(x), up, down, window=h)
    assert_allclose(net.compile(target=target)(x)[delay:], expected[:-delay], atol=1e-6)


def control_gain(x, rate, reference, gain, most):
    y = np.empty_like(x)
    for t in range(len(x)):
        y[t] = gain * x[t]
        gain = np.clip(gain + rate * (reference - abs(y[t])), 0, most)
    return y


def compress(x, threshold, ratio, attack, release, knee, makeup):
    """The static curve is that of Giannoulis, Massberg and Reiss (2012)."""
    envelope, level = 0, np.empty(x.shape)
    for t in range(len(x)):
        pole = np.exp(-1 / np.where(abs(x[t]) > envelope, attack, release))
        level[t] = envelope = pole * envelope + (1 - pole) * abs(x[t])
    over = 20 * np.log10(level) - threshold
    bend = (over + knee / 2) ** 2 / (2 * knee or 1)
    excess = np.select([2 * over < -knee, 2 * over <= knee], [0, bend], over)
    return x * 10 ** (((1 / ratio - 1) * excess + makeup) / 20)


def test_feedback(target):
    cases, sos = Cases(), signal.ellip(5, 1, 50, 0.3, output="sos")
    for rows, dtype, shape in (sos.astype(F4), F4, ()), (sos, C8, (3,)):
        expect = over_ticks(signal.sosfilt, widen(rows))
        cases.add(dtype, shape, partial(dsp.sosfilt, rows), expect, slack=4)
    # In float, the first of these would not be stable.
    for b, a, dtype, result in (
        (*signal.butter(7, 0.04), F4, F4),
        ([1, 2, 3, 4], [2, -1], F8, F8),
        ([0.5], [1, 0.3j, 0.1], F4, C8),
        ([1, 3], [4], F4, F4),
    ):
        expect = over_ticks(signal.lfilter, b, a)
        cases.add(dtype, (), partial(dsp.lfilter, b, a), expect, result)
    for dtype, shape, settings in (
        (C8, (), (0.05, 0.7, 3, 9)),
        (F4, (2,), (0.1, 1, 0, 2)),
    ):
        cases.add(
            dtype,
            shape,
            lambda x, settings=settings: dsp.agc(x, *settings),
            lambda x, settings=settings: control_gain(x, *settings),
            slack=4,
        )
    threshold = cases.net.parameter("threshold", -4)
    for knee in 0, 5:
        cases.add(
            F4,
            (2,),
            lambda x, knee=knee: dsp.compressor(
                x, threshold, 4, 0.002, 0.02, fs=1000, knee=knee, makeup=3
            ),
            lambda x, knee=knee: compress(x, -4, 4, 2, 20, knee, 3),
        )
    cases.check(target, 5001)


def shift(x, turns):
    """The products are exact, for a float as the turns of a sample."""
    return x * np.exp(2j * np.pi * (np.multiply.outer(np.arange(len(x)), turns) % 1))


def test_radio(target):
    cases, h, turns = Cases(), signal.firwin(37, 1 / 6), widen(F4([0.1234, -0.5, 1.7]))
    cases.add(
        C8, (), lambda x: dsp.mix(x, -3000, 8192), lambda x: shift(x, -3000 / 8192)
    )
    cases.add(F8, (3,), lambda x: dsp.mix(x, turns), lambda x: shift(x, turns), C16)
    cases.add(
        C8,
        (2,),
        lambda x: dsp.fm_demod(x, 0.5),
        lambda x: np.insert(np.angle(x[1:] * x[:-1].conj()) / 2, 0, 0, axis=0),
        F4,
    )
    cases.add(C8, (), dsp.am_demod, abs, F4)

    def channelize(x):
        bands = [signal.lfilter(h, 1, shift(x, -c / 6))[5::6] for c in range(6)]
        return np.stack(bands, axis=1)

    cases.add(C8, (), lambda x: dsp.channelize_poly(x, h, 6), channelize)
    cases.add(
        C8,
        (),
        lambda x: dsp.upfirdn(h, dsp.mix(x, turns[0]), down="TWO+3"),
        lambda x: signal.upfirdn(h, shift(x, turns[0]), down=5),
    )
    cases.check(target, 2003)


def test_a_new_frequency_keeps_the_phase(target):
    net = fs.Network()
    net.output("y", dsp.oscillator(net, net.parameter("f", 3), fs=1024))
    model = net.compile(target=target)
    first = model.run({}, ticks=100_003)["y"]
    model.set(f=-77)
    y = np.concatenate([first, model.run({}, ticks=50)["y"]])
    steps = np.repeat([0, 3, -77], [1, 100_003, 49])
    assert_allclose(y, np.exp(2j * np.pi * (np.cumsum(steps) % 1024) / 1024), atol=2e-7)


def add_transform(cases, name, dtype, shape, result, axis=-1, **keys):
    cases.add(
        dtype,
        shape,
        partial(getattr(dsp, name), axis=axis, **keys),
        partial(getattr(scipy.fft, name), axis=axis + (axis >= 0), **keys),
        result,
    )


def test_complex_transforms(target):
    cases = Cases()
    add_transform(cases, "fft", C8, (4096,), C8)
    add_transform(cases, "ifft", C8, (3, 375), C8)
    add_transform(cases, "fft", F4, (2, 31, 3), C8, axis=1, n=54, norm="ortho")
    add_transform(cases, "ifft", C16, (9, 5), C16, axis=0, n=7, norm="forward")
    add_transform(cases, "fft", C8, (2, 1), C8)
    cases.check(target, 7)


def test_real_transforms(target):
    cases = Cases()
    add_transform(cases, "rfft", F4, (3, 120), C8)
    add_transform(cases, "rfft", F8, (15, 2), C16, axis=-2, norm="forward")
    add_transform(cases, "rfft", np.int16, (3,), C8, n=2)
    add_transform(cases, "irfft", C8, (7, 3), F4, axis=0)
    add_transform(cases, "irfft", C8, (2, 4), F4, n=9, norm="ortho")
    cases.check(target, 7)


@pytest.mark.large
@pytest.mark.parametrize(
    "n", [*range(2, 34), 512, 1000, 1024, 2048, 6561, 15625, 2**20]
)
def test_many_lengths(target, n):
    cases = Cases()
    add_transform(cases, "fft", C8, (n,), C8)
    add_transform(cases, "rfft", F8, (n,), C16)
    add_transform(cases, "irfft", C8, (n // 2 + 1,), F4, n=n)
    cases.check(target, 3)


def test_convolutions_and_segments(target):
    cases, h = Cases(), make_samples((6,), C16, 9)
    for mode, taps, dtype, shape in (
        ("full", h.real, F4, (7,)),
        ("same", h, C8, (3, 2)),
        ("valid", h.real, F4, (4, 1)),
    ):
        cases.add(
            dtype,
            shape,
            partial(dsp.fftconvolve, h=taps, mode=mode, axes=0),
            partial(
                np.apply_along_axis, partial(signal.fftconvolve, in2=taps, mode=mode), 1
            ),
        )

    def add_stft(dtype, shape, lead, **keys):
        def expect(x):
            x = np.concatenate([np.zeros((lead, *shape)), x])
            z = signal.stft(x, boundary=None, padded=False, axis=0, **keys)[2]
            return np.moveaxis(z, -1, 0)

        cases.add(dtype, shape, partial(dsp.stft, **keys), expect, C8)

    add_stft(F4, (), 7, nperseg=15, nfft=20)
    window = signal.get_window("blackman", 12)
    keys = {"return_onesided": False, "scaling": "psd", "fs": 50, "nperseg": 12}
    add_stft(C8, (2,), 7, window=window, noverlap=7, **keys)
    cases.check(target, 11)


def philox(counter, key):
    """Philox4x32-10 of Salmon, Moraes, Dror and Shaw (2011)."""
    (a, b, c, d), (k, m), mask = counter, key, 2**32 - 1
    for _ in range(10):
        p, q = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = q >> 32 ^ b ^ k, q & mask, p >> 32 ^ d ^ m, p & mask
        k, m = k + 0x9E3779B9 & mask, m + 0xBB67AE85 & mask
    return a, b, c, d


def test_noise(target):
    # The authors' own test vector.
    assert philox([0] * 4, [0] * 2) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    net = fs.Network()
    net.output("u", dsp.noise(net, (2, 3), 5 << 32 | 7, "uniform", C8))
    net.output("n", dsp.noise(net, seed=1))
    net.output("z", dsp.noise(net, 3, 2, element=C16))
    model = net.compile(target=target)
    ys = model.run({}, ticks=50_001)
    words = [[philox([t, 0, k, 0], [7, 5]) for k in range(6)] for t in range(9)]
    parts = (np.reshape(words, (9, 2, 3, 4)) >> 8) / 2**24
    assert_array_equal(ys["u"][:9], parts[..., 0] + 1j * parts[..., 2])
    assert ys["n"].shape == (50_001,)
    for normal in ys["n"], 2**0.5 * ys["z"].view(F8).ravel():
        assert scipy.stats.kstest(normal, "norm").pvalue > 0.01
    other = net.compile(target="cpu")
    calls = [other.run({}, ticks=ticks) for ticks in (1, 777, 49_223)]
    for name, y in ys.items():
        assert_array_equal(np.concatenate([call[name] for call in calls]), y)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda x: dsp.fir([[1, 2]], x), ValueError, "h must have one axis"),
        (
            lambda x: dsp.fir([], x),
            TypeError,
            "fir needs a signal or some numbers as h",
        ),
        (lambda x: dsp.fir([1], [1, 2]), TypeError, "fir needs a signal"),
        (lambda x: dsp.upfirdn([1], x, 0), ValueError, "up must be at least 1"),
        (lambda x: dsp.sosfilt([1, 2, 3], x), ValueError, "sos needs rows"),
        (lambda x: dsp.lfilter([1], [0, 1], x), ValueError, "must not be 0"),
        (lambda x: dsp.resample_poly(x, 2, 3, window="hann"), TypeError, "firwin"),
        (lambda x: dsp.stft(x, nperseg=8, noverlap=8), ValueError, "noverlap"),
        (lambda x: dsp.compressor(x, 0, 0.5, 1, 1), ValueError, "ratio"),
        (lambda x: dsp.fft(x, norm="both"), ValueError, "norm is one of"),
        (lambda x: dsp.fft(x), fs.ModelError, "too large a prime factor"),
        (lambda x: dsp.fft(x, axis=1), fs.ModelError, "needs axis 1 of 'x'"),
        (lambda x: dsp.fm_demod(x), fs.ModelError, "from complex samples"),
        (lambda x: dsp.rfft(dsp.mix(x, 0), 4), fs.ModelError, "needs real samples"),
    ],
)
def test_refusals(build, error, message):
    net = fs.Network()
    with pytest.raises(error, match=message) as refusal:
        net.output("y", build(net.input("x", F4, 37)))
        net.compile()
    assert error is not fs.ModelError or __file__ in str(refusal.value)


def test_the_example_of_the_docs(capsys):
    page = (ROOT / "docs/dsp.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.S)[1]
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"  # (.*)", example)


def test_emitted_source(forsyde):
    net = fs.Network()
    x = dsp.mix(net.input("x", F4, 8), 0.1)
    net.output("y", dsp.lfilter([1], [1, 0.5], dsp.fft(dsp.fir([1, 2j], x))))
    net.save(forsyde.folder / "m.graphml")
    x = make_noise((9, 8))
    y = run_emitted(forsyde, "m.graphml", x, np.zeros(x.shape, C8))
    assert_array_equal(y, net.compile(target="cpu")(x))
    forsyde("compile", "m.graphml", "--emit=cuda", "-o", "m.cu")
    if nvcc := find_cuda_tool("nvcc"):
        forsyde.execute(nvcc, "-ptx", "-Werror=all-warnings", "m.cu")
