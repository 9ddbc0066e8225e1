"""examples/radio as a command: beside GNU Radio on a file, and on a live pipe."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
from common import Tools, call, format_table
from suite.devices import Cpu
from suite.workload import Check

from . import flowgraph
from .flowgraph import EXAMPLE, FRONTS, RATE

SAMPLES, ROUNDS = 30 * int(RATE), 5
# GNU Radio's own buffers are far smaller, and make it take twice as long.
BUFFER_ITEMS = [2**16, 2**18, 2**20]
CHUNK, CHUNKS = 256, 1000
# The bytes of a tick.
TAKEN, GIVEN = 2 * 40, 4

# The seconds on the clock, and those of all threads.
Times = list[float]


def spell_command(folder: Path, source: Path | str, sink: Path | str) -> list[str]:
    return [
        *(str(folder / "forsyde"), "run", str(EXAMPLE / "radio.graphml")),
        *("--target=cpu", "-i", f"x={source}", "--format", "x=cu8"),
        *("-o", f"y={sink}", "--format", "y=raw"),
    ]


def run_forsyde(folder: Path, source: str = "air.cu8", sink: str = "ours.raw") -> Times:
    command = spell_command(folder, folder / source, folder / sink)
    before, clock = os.times(), time.perf_counter()
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    return [time.perf_counter() - clock, sum(os.times()[2:4]) - sum(before[2:4])]


def run_gnu_radio(folder: Path, front: str, items: int) -> Times:
    files = folder / "air.cu8", folder / "theirs.raw"
    report = call(sys.executable, flowgraph.__file__, front, str(items), *files)
    ours, theirs = (np.fromfile(folder / f"{n}.raw", "f4") for n in ("ours", "theirs"))
    # The first samples are the angles of almost nothing. An FFT filter drops its last.
    Check(1e-3).verify(theirs[100 : ours.size - 1000], ours[100:-1000])
    return [float(word) for word in report.split()[-2:]]


def build(tools: Tools, folder: Path) -> None:
    (folder / "forsyde").symlink_to(tools.forsyde)
    options = "--target=cpu", f"--ticks={SAMPLES}", "-o", f"y={folder / 'air.cu8'}"
    call(tools.forsyde, "run", EXAMPLE / "air.graphml", *options)
    (folder / "tick.cu8").write_bytes(bytes(TAKEN))
    # This fills the cache.
    run_forsyde(folder)


def measure_file(folder: Path) -> str:
    versions: dict[str, Callable[[], Times]] = {
        "start": partial(run_forsyde, folder, "tick.cu8", "tick.raw"),
        "forsyde": partial(run_forsyde, folder),
    }
    if find_spec("gnuradio"):
        trials = {
            (front, items): run_gnu_radio(folder, front, items)[0]
            for front, items in product(FRONTS, BUFFER_ITEMS)
        }
        for front in FRONTS:
            items = min((trials[front, items], items) for items in BUFFER_ITEMS)[1]
            name = f"GNU Radio: {front}"
            versions[name] = partial(run_gnu_radio, folder, front, items)
    else:
        print("note: skipping GNU Radio, which is absent", file=sys.stderr)
    best = np.min([[run() for run in versions.values()] for _ in range(ROUNDS)], axis=0)
    start, best = best[0], best[1:]
    best[0] -= start
    rows = [
        [name, f"{clock:.3f}", f"{busy:.2f}", f"{clock / best[0, 0]:.2f}"]
        for name, (clock, busy) in zip(list(versions)[1:], best, strict=True)
    ]
    table = format_table(["Version", "Time, s", "CPU time, s", "Time over ours"], rows)
    return f"{table}\nOur start takes another {start[0]:.3f} s.\n"


def measure_pipe(folder: Path) -> str:
    """From before a chunk is written until all its results are read."""
    command = [*spell_command(folder, "-", "-"), f"--chunk={CHUNK}"]
    shape = CHUNKS + 1, CHUNK * TAKEN
    chunks = np.memmap(folder / "air.cu8", np.uint8, "r", shape=shape)
    period, delays, sound = CHUNK * TAKEN / 2 / RATE, [], b""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as process:
        assert process.stdin and process.stdout
        for chunk in map(bytes, chunks):
            start = time.perf_counter()
            process.stdin.write(chunk)
            process.stdin.flush()
            results = process.stdout.read(CHUNK * GIVEN)
            delays.append(time.perf_counter() - start)
            sound += results
            time.sleep(max(0, period - delays[-1]))
    if sound != (folder / "ours.raw").read_bytes()[: len(chunks) * CHUNK * GIVEN]:
        raise ValueError("the pipe's sound differs from the file's")
    # The first chunk waits for the program to start.
    cells = [f"{1e3 * s:.2f}" for s in np.percentile(delays[1:], [50, 99, 100])]
    columns = ["Live pipe", "Median delay, ms", "99th percentile, ms", "Longest, ms"]
    return format_table(columns, [[f"`--chunk={CHUNK}`", *cells]])


def measure(folder: Path) -> str:
    return f"{Cpu().describe()}.\n\n{measure_file(folder)}\n{measure_pipe(folder)}"
