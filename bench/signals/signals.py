"""Times models of forsyde.dsp beside cuFFT, CuPy and SciPy."""

from collections.abc import Callable

import numpy as np
from common import format_table
from feedback import receiver
from forsyde import Network
from rates.rates import compare, start
from suite.devices import Array, Cpu, Gpu
from suite.workload import Check

from . import models, rivals


def make_noise(samples: int) -> Array:
    noise = np.random.default_rng(0).standard_normal(2 * samples, np.float32)
    return noise.view(np.complex64)


def race(
    name: str,
    net: Network,
    device: Cpu,
    x: Array,
    calls: dict[str, rivals.Call],
    expect: Callable[[], Array],
    check: Check,
) -> list[list[str]]:
    """A row for each rival. `expect` gives the first results, from NumPy or SciPy."""
    y, ours = start(net, device, {"x": x})
    expected = expect()
    check.verify(y[: len(expected)].view(np.float32), expected.view(np.float32))
    for call in calls.values():
        theirs = np.ascontiguousarray(device.download(call()))
        check.verify(y.view(np.float32), theirs.view(np.float32))
    return [compare(name, ours, *rival, device) for rival in calls.items()]


def measure_spectrogram(device: Cpu, x: Array) -> list[list[str]]:
    return race(
        f"spectrogram, {len(x):,} samples",
        models.build_spectrogram(),
        device,
        x,
        rivals.bind_spectrogram(device.cupy, device.upload(x))
        if isinstance(device, Gpu)
        else rivals.bind_spectrogram_in_scipy(x),
        rivals.bind_spectrogram_in_scipy(x[: 2**16])["SciPy's fft"],
        # The logarithm magnifies the error of the few bins that are almost empty.
        Check(1e-4, outliers=1e-3),
    )


def measure_fft(gpu: Gpu, x: Array) -> list[list[str]]:
    return race(
        f"{len(x):,} FFTs of {x.shape[1]:,} points",
        models.build_fft(x.shape[1]),
        gpu,
        x,
        rivals.bind_fft(gpu.cupy, gpu.upload(x)),
        lambda: np.fft.fft(x[:64].astype(complex)).astype(np.complex64),
        Check(1e-5),
    )


def measure_channeliser(gpu: Gpu, x: Array) -> list[list[str]]:
    return race(
        f"channeliser, {len(x):,} samples",
        models.build_channeliser(),
        gpu,
        x,
        rivals.bind_channeliser(gpu.cupy, gpu.upload(x)),
        lambda: np.ascontiguousarray(rivals.channelise_in_scipy(x[: 2**12])),
        Check(1e-5),
    )


def measure_radio(gpu: Gpu, x: Array) -> list[list[str]]:
    return race(
        f"radio, {len(x):,} samples",
        models.build_radio(),
        gpu,
        x,
        rivals.bind_radio(gpu.cupy, gpu.upload(x)),
        lambda: receiver.in_scipy(x[:400_000].reshape(-1, 40)),
        # A receiver's first samples are the angles of almost nothing.
        Check(1e-3, outliers=1e-2),
    )


def measure(on_gpu: bool) -> str:
    device = Gpu() if on_gpu else Cpu()
    x, rows = make_noise(2**25 if on_gpu else 2**22), []
    if isinstance(device, Gpu):
        for points in 256, 512, 1024, 2048, 4096:
            rows += measure_fft(device, x.reshape(-1, points))
        rows += measure_channeliser(device, x)
        rows += measure_radio(device, receiver.make_broadcast(40 * 2**19).ravel())
    rows += measure_spectrogram(device, x[: 2**24])
    columns = ["Workload", "forsyde, ms", "Rival", "Its time, ms", "Ratio"]
    return f"{device.describe()}.\n\n{format_table(columns, rows)}"
