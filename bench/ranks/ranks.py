"""Whole runs of `forsyde run --mpi` on this machine's CPU, one thread a rank."""

import filecmp
import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
from common import BENCH, Tools, format_table

REPEATS = 3
MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated"
    " --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
)
# Each example's file, its output, and its other arguments.
CASES = {
    "fir, 1,024 taps, 2^24 samples": (
        "fir/history",
        "y",
        "-i x=samples.npy --set taps=taps.npy",
    ),
    "bank, 4,096 lanes, 2^14 ticks": (
        "bank/bank",
        "y",
        "-i x=channels.npy --set sections=sections.npy",
    ),
    "sobel, 8,192 x 8,192": ("sobel/sobel", "edges", "-i image=image.npy"),
    "mandelbrot, 1,500 x 2,000": (
        "mandelbrot/mandelbrot",
        "image",
        "--set H=1500 --set W=2000 --set LIMIT=1000",
    ),
    "start-up: mandelbrot, 8 x 8": (
        "mandelbrot/mandelbrot",
        "image",
        "--set H=8 --set W=8",
    ),
}


def build(tools: Tools, folder: Path) -> None:
    (folder / "forsyde").symlink_to(tools.forsyde.resolve())
    random = np.random.default_rng(0)
    shapes = {
        "samples": (2**24,),
        "taps": (1024,),
        "channels": (2**14, 4096),
        "sections": (4096, 6),
    }
    for name, shape in shapes.items():
        np.save(folder / name, random.random(shape, np.float32) - np.float32(0.5))
    np.save(folder / "image", random.integers(0, 256, (8192, 8192, 3), np.uint8))


def time_run(folder: Path, command: list[str | Path]) -> tuple[float, str]:
    """The best time, so one with the library in the cache, and the run's report."""
    cache = str(folder / "cache")
    env = {**os.environ, "OMP_NUM_THREADS": "1", "FORSYDE_CACHE_DIR": cache}
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        report = subprocess.run(
            command, cwd=folder, env=env, check=True, stderr=subprocess.PIPE, text=True
        ).stderr
        times.append(time.perf_counter() - start)
    return min(times), report


def measure(folder: Path) -> str:
    if not shutil.which("mpirun"):
        return "Not measured, since there is no `mpirun`.\n"
    cores = len(os.sched_getaffinity(0))
    counts = [2**power for power in range(max(cores.bit_length(), 3))]
    rows = []
    for title, (model, port, flags) in CASES.items():
        run: list[str | Path] = [(folder / "forsyde").resolve(), "run", "--target=cpu"]
        run += [BENCH.parent / f"examples/{model}.graphml", *flags.split(), "-o"]
        alone, _ = time_run(folder, [*run, f"{port}=alone.npy"])
        times = []
        for count in counts:
            command = [*MPIRUN, "-n", str(count), *run, f"{port}=ranks.npy", "--mpi"]
            seconds, report = time_run(folder, command)
            if not filecmp.cmp(folder / "alone.npy", folder / "ranks.npy", False):
                raise subprocess.CalledProcessError(1, command)
            (folder / "ranks.npy").unlink()
            times.append(seconds)
        cells = [f"{seconds:.2f} ({times[0] / seconds:.2f}x)" for seconds in times]
        cut = re.findall(r"divided by (\w+)", report)
        rows.append([title, *cut, f"{alone:.2f}", *cells])
    columns = [f"Seconds on {cores} cores", "Cut", "Without MPI", "1 rank"]
    return format_table(columns + [f"{count} ranks" for count in counts[1:]], rows)
