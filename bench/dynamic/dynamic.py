"""Times models with dynamic sizes beside the same models with constant ones."""

import ctypes
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from common import BENCH, format_table
from forsyde import Instance, Model, load
from natural import filters, folds
from numpy.typing import NDArray
from suite.devices import Cpu, Gpu
from suite.timing import time_in_turns


@dataclass
class Case:
    name: str
    model: Model
    sizes: dict[str, int]
    inputs: dict[str, NDArray[Any]]
    parameters: dict[str, NDArray[Any]] = field(default_factory=dict)


def make_cases(side: int) -> Iterator[Case]:
    def read(name: str) -> Model:
        return load(BENCH / name / f"{name}.graphml")

    random, square = np.random.default_rng(0), {"H": side, "W": side}
    image = random.integers(0, 256, (side, side, 3), np.uint8)
    yield Case("sobel", read("sobel"), square, {"image": image})
    x = {"x": random.random((side, side), np.float32)}
    yield Case("harris", filters.harris(True).network, square, x)
    yield Case("softmax", folds.softmax(True).network, square, x)
    lanes = 8 * side
    coefficients = {"coefficients": random.random((lanes, 5), np.float32) / 3}
    x = {"x": x["x"].reshape(-1, lanes)}
    yield Case("bank", read("bank"), {"N": lanes}, x, coefficients)
    nodes = side * side // 16
    ends = random.integers(0, nodes, 16 * nodes, np.int32)
    edges = {"edges": ends.view([("tail", "i4"), ("head", "i4")])}
    yield Case("bfs", read("bfs"), {"N": nodes, "E": 8 * nodes}, edges)


def start(case: Case, device: Cpu, dynamic: list[str]) -> Instance:
    settings = case.sizes | case.parameters
    model = case.model.compile(settings, target=device.target, dynamic=dynamic)
    # Asking for the sizes has it compiled.
    assert list(model.sizes) == dynamic
    return model


def time_resizing(model: Instance, device: Cpu) -> float:
    """The median in microseconds of the C function, to half the sizes and back."""
    handle, sizes = model._get_handle(), list(model.sizes.values())
    times = []
    for divisor in [2, 1] * 50:
        values = (ctypes.c_int64 * len(sizes))(*(size // divisor for size in sizes))
        device.wait()
        begin = time.perf_counter()
        status = handle.library.table.resize(handle._pointer, values)
        times.append(time.perf_counter() - begin)
        if status != 0:
            raise RuntimeError("cannot resize")
    return statistics.median(times) * 1e6


def compare(case: Case, models: list[Instance], device: Cpu) -> list[str]:
    # CuPy has no structs, so they travel as their numbers.
    arrays = {
        name: device.upload(x.view(("i4", 2)) if x.dtype.names else x)
        for name, x in case.inputs.items()
    }
    calls: list[Callable[[], Any]] = []
    results = []
    for model in models:
        outputs = model.run(arrays)
        results.append([device.download(y).tobytes() for y in outputs.values()])
        calls.append(partial(model.run, arrays, out=outputs))
    if results[0] != results[1]:
        raise RuntimeError(f"{case.name}: the outputs differ")
    static, dynamic = time_in_turns(calls, device)
    sizes = ", ".join(f"{name} = {size:,}" for name, size in case.sizes.items())
    figures = f"{static:.3f}", f"{dynamic:.3f}", f"{dynamic / static:.2f}"
    return [
        f"{case.name}, {sizes}",
        *figures,
        f"{time_resizing(models[1], device):.1f}",
    ]


def measure(on_gpu: bool) -> str:
    device = Gpu() if on_gpu else Cpu()
    cases = list(make_cases(8192 if on_gpu else 4096))
    with ThreadPoolExecutor() as pool:
        jobs = [
            [pool.submit(start, case, device, names) for names in ([], [*case.sizes])]
            for case in cases
        ]
    rows = [
        compare(case, [job.result() for job in pair], device)
        for case, pair in zip(cases, jobs, strict=True)
    ]
    columns = ["Workload", "Static, ms", "Dynamic, ms", "Ratio", "Resizing, us"]
    return f"{device.describe()}.\n\n{format_table(columns, rows)}"
