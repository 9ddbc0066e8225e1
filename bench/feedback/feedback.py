"""Measures the models beside C loops, CuPy and Faust, and checks their outputs."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from common import Tools, format_table
from numpy.typing import NDArray
from suite.devices import Array, Cpu, Gpu
from suite.timing import time_call
from suite.workload import Check

from . import programs, receiver
from .models import MODELS, STUBBORN, design_butterworth
from .programs import Running

SAMPLES, LONG_SAMPLES, FM_SAMPLES = 2**24, 2**26, 40 * 2**19
SHORT_TICKS, SHORT_CALLS = 64, 200


def build(tools: Tools, folder: Path, on_gpu: bool) -> None:
    def build_one(name: str) -> None:
        model = (MODELS | STUBBORN)[name]()
        programs.build(model, tools.forsyde, "gpu" if on_gpu else "cpu", folder / name)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build_one, MODELS | STUBBORN))


class Trial:
    """One model's data, and what its output has to be."""

    def __init__(self, name: str, folder: Path, device: Cpu, samples: int) -> None:
        self.name, self.folder, self.device = name, folder / name, device
        self.model = (MODELS | STUBBORN)[name]()
        self.x = self.model.make_input(samples)
        self.loop = None
        if self.model.loop:
            library, y = self.folder / "loops.so", np.empty_like(self.x)
            self.loop = programs.bind_loop(library, self.model.loop, self.x, y)
        self.expected = self.loop().copy() if self.loop else receiver.in_scipy(self.x)
        self.input = device.upload(self.x)
        self.output = device.upload(np.zeros_like(self.expected, self.x.real.dtype))
        if self.model.loop == "sos":
            sosfilt = import_module("scipy.signal").sosfilt
            self.verify(sosfilt(design_butterworth(), self.x, axis=0))

    def verify(self, output: Array, is_exact: bool = True) -> None:
        output = self.device.download(output)
        if not (is_exact and self.loop):
            # A receiver's first samples are the angles of almost nothing.
            Check(1e-3, outliers=1e-3).verify(output, self.expected)
        elif output.tobytes() != self.expected.tobytes():
            raise ValueError(f"{self.name} does not have the bits of the C loop")

    def start(
        self, library: str, ticks: int | None = None, threads: int = 0
    ) -> Running:
        x, y = self.input[:ticks], self.output[:ticks]
        return Running(self.folder / f"{library}.so", self.device, x, y, threads)

    def time_model(self, threads: int = 0) -> float:
        with self.start("ours", threads=threads) as model:
            self.verify(model())
            ms = time_call(model, self.device)
            self.verify(model.restart())
        return ms

    def time_rival(self, rival: Callable[[], Array], device: Cpu) -> float:
        self.verify(rival(), is_exact=False)
        return time_call(rival, device)

    def time_first_calls(self, library: str) -> float:
        """Two calls of a new instance, which has yet to learn what does not pay."""
        with self.start(library) as model:
            start = time.perf_counter()
            model()
            seconds = time.perf_counter() - start
            self.verify(self.output)
            start = time.perf_counter()
            model()
            return (seconds + time.perf_counter() - start) * 1e3

    def time_short_calls(self, library: str) -> float:
        with self.start(library, SHORT_TICKS) as model:
            model()
            start = time.perf_counter()
            for _ in range(SHORT_CALLS):
                model()
            return (time.perf_counter() - start) / SHORT_CALLS * 1e6


def bind_cupy(trial: Trial) -> Iterator[tuple[str, Callable[[], Array]]]:
    cupy, x = import_module("cupy"), trial.input
    if trial.model.loop == "sos":
        # CuPy gets the channels in the layout that it prefers.
        sosfilt = import_module("cupyx.scipy.signal").sosfilt
        sections, rows = cupy.asarray(design_butterworth()), x.T.copy()
        yield "CuPy", lambda: sosfilt(sections, rows).T
    elif trial.model.loop == "cumsum":
        yield "CuPy", partial(cupy.cumsum, x, dtype=x.dtype)
    elif not trial.model.loop:
        yield "CUDA and CuPy", receiver.bind_cuda(cupy, x)


def beside(ms: float, ours: float) -> str:
    return f"{ms:.3f} ({ms / ours:.1f}x)"


def measure_on_gpu(folder: Path, gpu: Gpu) -> str:
    rows = []
    for name in MODELS:
        samples = {"sos": SAMPLES, "fm": FM_SAMPLES}.get(name.split("_")[0])
        trial = Trial(name, folder, gpu, samples or LONG_SAMPLES)
        ours = trial.time_model()
        rivals = [
            f"{rival} {beside(trial.time_rival(run, gpu), ours)}"
            for rival, run in bind_cupy(trial)
        ]
        loop = beside(time_call(trial.loop, gpu), ours) if trial.loop else "-"
        rows.append([name, f"{trial.x.size:,}", f"{ours:.3f}", *(rivals or "-"), loop])
    columns = ["Workload", "Samples", "forsyde, ms", "Rival, ms", "C on one core, ms"]
    return format_table(columns, rows)


def measure_on_cpu(folder: Path, cpu: Cpu) -> str:
    rows = []
    for name in MODELS:
        if name.startswith("fm"):
            continue
        trial = Trial(name, folder, cpu, SAMPLES)
        assert trial.loop
        one, faust = trial.time_model(threads=1), "-"
        if (library := trial.folder / "faust.so").exists():
            run = programs.bind_loop(library, "run", trial.x, trial.output)
            faust = beside(trial.time_rival(run, cpu), one)
        loop = beside(time_call(trial.loop, cpu), one)
        rows.append([name, f"{one:.3f}", f"{trial.time_model():.3f}", loop, faust])
    columns = ["Workload", "One thread, ms", "All threads, ms", "C, ms", "Faust, ms"]
    return format_table(columns, rows)


def measure_stubborn(folder: Path, device: Cpu) -> str:
    def compare(measure: Callable[[str], float], rounds: int) -> list[str]:
        times: NDArray[Any] = np.array(
            [[measure("ours"), measure("in_order")] for _ in range(rounds)]
        )
        ours, in_order = times.min(axis=0)
        return [f"{ours:.2f}", f"{in_order:.2f}", f"{ours / in_order:.2f}"]

    rows = []
    for name in STUBBORN:
        # Some processors are a hundred times slower on subnormal numbers.
        samples = SAMPLES // 8 if name == "silence" else SAMPLES
        trial = Trial(name, folder, device, samples)
        long = compare(trial.time_first_calls, 3)
        rows.append([name, *long, *compare(trial.time_short_calls, 7)])
    columns = ["Stubborn loop", "Long calls, ms", "In order, ms", "Ratio"]
    return format_table([*columns, "64 ticks, us", "In order, us", "Ratio"], rows)


def measure(folder: Path, on_gpu: bool) -> str:
    device = Gpu() if on_gpu else Cpu()
    if isinstance(device, Gpu):
        place, table = ", with the data on the device", measure_on_gpu(folder, device)
    else:
        place, table = "", measure_on_cpu(folder, device)
    return (
        f"{device.describe()}{place}. In brackets is our speed as a multiple of that "
        f"version's.\n\n{table}\n{measure_stubborn(folder, device)}"
    )
