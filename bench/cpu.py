#!/usr/bin/env python3
"""Compares compiled models with C and ISPC on this machine's processor.

Checks their outputs, and prints a Markdown table.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import BENCH, call, format_table

# A baseline sees these as macros. All but TICKS are also sizes of the model.
WORKLOADS: dict[str, dict[str, int]] = {
    "chain": {"N": 1 << 27},
    "records": {"N": 1 << 21},
    "fir": {"TICKS": 1 << 27},
    "bank": {"N": 65536, "TICKS": 2048},
    "sobel": {"H": 8192, "W": 8192},
    "mandelbrot": {"N": 2048},
    "diffusion": {"H": 4096, "W": 4096, "STEPS": 32},
    "reduce": {"N": 1 << 27},
    "prefix": {"N": 1 << 27},
    "floyd-warshall": {"N": 1024},
    "bfs": {"N": 1 << 20, "E": 1 << 23},
}
C_FLAGS = ["-O3", "-march=native", "-fopenmp", "-ffp-contract=off"]
# These change no result, and let gcc vectorise branches.
C_FLAGS += ["-fno-trapping-math", "-fno-math-errno"]
COLUMNS = ["Workload", "Size", "forsyde, ms", "C, ms", "ISPC, ms"]
COLUMNS += ["Speed of C", "Speed of ISPC"]


def describe_processor(key: str) -> str:
    match = re.search(rf"^{key}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return match[1] if match else ""


def choose_ispc_target() -> str | None:
    """Two vectors for each value, which is ISPC's fastest."""
    flags = describe_processor("flags").split()
    if "avx512bw" in flags:
        return "avx512skx-i16x32"
    return "avx2-i32x16" if "avx2" in flags else None


def build_workload(name: str, forsyde: Path, folder: Path) -> None:
    model = BENCH / name / f"{name}.graphml"
    sizes = WORKLOADS[name].items()
    call(
        *(forsyde, "compile", model, "--target=cpu", "-o", folder / f"lib{name}.so"),
        *(f"--set={key}={value}" for key, value in sizes if key != "TICKS"),
    )
    macros = [f"-D{key}={value}" for key, value in sizes]
    sources = [model.with_suffix(".c")]
    ispc, target = model.with_suffix(".ispc"), choose_ispc_target()
    if ispc.exists() and target and shutil.which("ispc"):
        sources.append(folder / f"{name}.ispc.o")
        flags = ["-O3", "--pic", "--opt=disable-fma", f"--target={target}"]
        call("ispc", *flags, *macros, ispc, "-o", sources[-1])
    links = [f"-L{folder}", f"-l{name}", "-lm", "-Wl,-rpath,$ORIGIN"]
    call("gcc", *C_FLAGS, *macros, "-I", folder, *sources, "-o", folder / name, *links)


def build(forsyde: Path, folder: Path, names: Iterable[str] = WORKLOADS) -> None:
    """Builds a program for each workload, in a folder of their own."""
    folder = folder / "cpu"
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda name: build_workload(name, forsyde, folder), names))


def format_row(name: str, result: dict[str, float]) -> list[str]:
    ours, peers = result["forsyde_ms"], [result["c_ms"], result.get("ispc_ms")]
    return [
        name,
        " ".join(f"{key}={value}" for key, value in WORKLOADS[name].items()),
        *(f"{time:.1f}" if time else "-" for time in [ours, *peers]),
        *(f"{time / ours:.2f}x" if time else "-" for time in peers),
    ]


def measure(folder: Path) -> str:
    """Runs the programs that were built, and returns their table."""
    programs = (folder / "cpu" / name for name in WORKLOADS)
    results = {p.name: json.loads(call(p)) for p in programs if p.exists()}
    threads = next(iter(results.values()))["threads"]
    rows = [format_row(name, result) for name, result in results.items()]
    return (
        f"{describe_processor('model name')}, {threads} threads; "
        f"C is built with `gcc {' '.join(C_FLAGS)}`.\n\n"
    ) + format_table(COLUMNS, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin", type=Path, help="the folder of the forsyde program")
    parser.add_argument(
        "--only", choices=WORKLOADS, action="append", help="a workload to run"
    )
    parser.add_argument("--build-only", action="store_true", help="run nothing")
    arguments = parser.parse_args()
    forsyde = arguments.bin.resolve() / "forsyde"
    if not forsyde.is_file():
        sys.exit(f"error: {forsyde} does not exist")
    with tempfile.TemporaryDirectory() as temporary:
        try:
            build(forsyde, Path(temporary), set(arguments.only or WORKLOADS))
            if not arguments.build_only:
                print(measure(Path(temporary)), end="")
        except subprocess.CalledProcessError as error:
            sys.exit(f"error: {Path(error.cmd[0]).name} failed")


if __name__ == "__main__":
    main()
