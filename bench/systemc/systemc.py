"""examples/sonar, compiled from its exported XML, beside its own simulator."""

import ctypes
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import BENCH, Tools, call, format_table
from numpy.typing import NDArray

PINGS, RANGES, PHONES = 2048, 512, 16
CPU, GPU = 1, 2
# Names simulator.cpp, built with ForSyDe-SystemC.
SIMULATOR = "FORSYDE_SYSTEMC_SIMULATOR"

Pointer = ctypes.c_void_p
# The input, then the outputs.
Arrays = list[NDArray[Any]]


def require(is_met: bool, what: str) -> None:
    if not is_met:
        raise RuntimeError(what)


def build(tools: Tools, folder: Path) -> None:
    model = BENCH.parent / "examples/sonar/sonar.xml"
    call(tools.forsyde, "compile", model, "-o", folder / "libsonar.so")


def time_model(folder: Path, target: int, threads: int, buffers: list[int]) -> float:
    """The median seconds of five calls, after one that warms up."""
    library = ctypes.CDLL(str(folder / "libsonar.so"))
    library.sonar_error.restype = ctypes.c_char_p
    # The first members of forsyde_options.
    options = (ctypes.c_int32 * 16)(64, target, 0, threads)
    model = Pointer()
    status = library.sonar_create(ctypes.byref(model), options)
    times: list[float] = []
    while status == 0 and len(times) < 6:
        start = time.perf_counter()
        status = library.sonar_run(model, ctypes.c_int64(PINGS), *map(Pointer, buffers))
        times.append(time.perf_counter() - start)
    require(status == 0, str(library.sonar_error(model)))
    library.sonar_destroy(model)
    return statistics.median(times[1:])


def time_on_device(folder: Path, arrays: Arrays) -> float:
    cuda = ctypes.CDLL("libcuda.so.1")

    def check(name: str, *arguments: object) -> None:
        require(getattr(cuda, name)(*arguments) == 0, f"{name} failed")

    context, copies = Pointer(), [Pointer() for _ in arrays]
    sizes = [ctypes.c_size_t(array.nbytes) for array in arrays]
    check("cuInit", 0)
    check("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    check("cuCtxSetCurrent", context)
    for copy, array, size in zip(copies, arrays, sizes, strict=True):
        check("cuMemAlloc_v2", ctypes.byref(copy), size)
        check("cuMemcpyHtoD_v2", copy, Pointer(array.ctypes.data), size)
    check("cuCtxSynchronize")
    seconds = time_model(folder, GPU, 0, [copy.value or 0 for copy in copies])
    for copy, array, size in zip(copies, arrays, sizes, strict=True):
        check("cuMemcpyDtoH_v2", Pointer(array.ctypes.data), copy, size)
        check("cuMemFree_v2", copy)
    check("cuDevicePrimaryCtxRelease_v2", 0)
    return seconds


def time_simulator(folder: Path, arrays: Arrays) -> float:
    files = [folder / name for name in ("pings", "echoes", "targets")]
    arrays[0].tofile(files[0])
    seconds = float(call(os.environ[SIMULATOR], *files).split()[-1])
    for array, file in zip(arrays[1:], files[1:], strict=True):
        output = np.fromfile(file, array.dtype)
        require(output.size == array.size, "the simulator stopped early")
        array[:] = output
    return seconds


def measure(folder: Path) -> str:
    def on_host(target: int, threads: int) -> Callable[[Path, Arrays], float]:
        return lambda folder, arrays: time_model(
            folder, target, threads, [array.ctypes.data for array in arrays]
        )

    versions = {
        "CPU, one thread": on_host(CPU, 1),
        "CPU, all threads": on_host(CPU, 0),
        "GPU, from host memory": on_host(GPU, 0),
        "GPU, on device memory": time_on_device,
    }
    if os.environ.get(SIMULATOR):
        versions = {"ForSyDe-SystemC simulator": time_simulator, **versions}
    else:
        print(f"note: skipping the simulator; set {SIMULATOR}", file=sys.stderr)

    random = np.random.default_rng(0)
    pings = random.random(PINGS * RANGES * PHONES * 2, np.float32) - np.float32(0.5)
    times, results = {}, []
    for title, run in versions.items():
        # An echo is a float and an int. These bits are a NaN and no beam.
        outputs = [np.full(PINGS * count, -1, np.int64) for count in (RANGES, 1)]
        times[title] = run(folder, [pings, *outputs])
        results.append(np.concatenate(outputs))
        require(not np.any(results[-1] == -1), f"{title} left outputs unwritten")
        require(np.array_equal(results[0], results[-1]), f"{title} differs")
    slowest = next(iter(times.values()))
    return format_table(
        ["Version", "ms", "Pings a second", "Speed-up"],
        (
            [title, f"{1e3 * t:,.2f}", f"{PINGS / t:,.0f}", f"{slowest / t:,.1f}x"]
            for title, t in times.items()
        ),
    )
