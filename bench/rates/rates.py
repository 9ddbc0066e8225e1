"""Times the models with rates and strides beside their hand-indexed forms."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from common import format_table
from feedback import receiver
from forsyde import Network
from natural import pyramid
from suite.data import make_picture
from suite.devices import Array, Cpu, Gpu
from suite.timing import time_in_turns
from suite.workload import Check

from . import models

Call = Callable[[], Array]


def start(net: Network, device: Cpu, inputs: dict[str, Any]) -> tuple[Array, Call]:
    """The first call's output, and what makes further calls."""
    model = net.compile(target=device.target)
    arrays = {name: device.upload(array) for name, array in inputs.items()}
    outputs = model.run(arrays)
    first = device.download(outputs["y"]).copy()
    return first, partial(model.run, arrays, out=outputs)


def compare(name: str, ours: Call, rival: str, theirs: Call, device: Cpu) -> list[str]:
    ms, other = time_in_turns([ours, theirs], device)
    return [name, f"{ms:.3f}", rival, f"{other:.3f}", f"{ms / other:.2f}"]


def measure_receiver(device: Cpu, samples: int) -> list[str]:
    x = receiver.make_broadcast(samples)
    y, ours = start(models.build_receiver(), device, {"x": x.ravel()})
    # A receiver's first samples are the angles of almost nothing.
    Check(1e-3, outliers=1e-3).verify(y, models.receive_in_scipy(x.ravel()))
    _, theirs = start(receiver.build(uses_complex_h=True), device, {"x": x})
    return compare(f"receiver, {x.size:,} samples", ours, "by hand", theirs, device)


def measure_pyramid(device: Cpu, side: int) -> list[str]:
    images = {name: make_picture(side, seed) for seed, name in enumerate("abm")}
    y, ours = start(models.build_pyramid(), device, images)
    expected, theirs = start(pyramid.build(), device, images)
    Check(1e-6).verify(y, expected)
    return compare(f"pyramid, {side} x {side}", ours, "by hand", theirs, device)


def measure_resampler(device: Cpu, periods: int) -> list[str]:
    scipy = import_module("scipy.signal")
    up, down = models.UP, models.DOWN
    taps = scipy.firwin(up * models.PHASE_TAPS, 1 / up).astype(np.float32)
    x = np.random.default_rng(0).standard_normal(down * periods, np.float32)
    y, ours = start(models.build_resampler(taps), device, {"x": x})
    Check(1e-4).verify(y, scipy.upfirdn(taps, x, up, down)[: len(y)])
    rival = "CuPy" if device.target == "gpu" else "SciPy"
    signal = import_module("cupyx.scipy.signal") if rival == "CuPy" else scipy
    theirs = partial(signal.upfirdn, device.upload(taps), device.upload(x), up, down)
    return compare(f"resampler, {x.size:,} samples", ours, rival, theirs, device)


def measure(on_gpu: bool) -> str:
    device, scale = (Gpu(), 2) if on_gpu else (Cpu(), 1)
    rows = [
        measure_receiver(device, scale**2 * 40 * 2**17),
        measure_pyramid(device, scale * 2048),
        measure_resampler(device, scale**2 * 2**15),
    ]
    columns = ["Workload", "forsyde, ms", "Rival", "Its time, ms", "Ratio"]
    return f"{device.describe()}.\n\n{format_table(columns, rows)}"
