#!/usr/bin/env python3
"""Measures how compile time grows with a model, and prints a Markdown table."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

ROOT = Path(__file__).resolve().parents[1]

ESCAPE_COUNT = """int escape_count(const float *c) {
  float re = 0, im = 0;
  int n = 0;
  for (; n < 256 && re * re + im * im <= 4; n++) {
    float next = re * re - im * im + c[0];
    im = 2 * re * im + c[1];
    re = next;
  }
  return n;
}"""


def node(name: str, kind: str, ports: Iterable[str], inner: str = "") -> str:
    inner += "".join(f'<port name="{port}"/>' for port in ports)
    return f'<node id="{name}"><data key="process_type">{kind}</data>{inner}</node>'


def function(text: str) -> str:
    return f'<data key="procfun_arg">{escape(text)}</data>'


def edge(source: str, out: str, target: str, into: str) -> str:
    return (
        f'<edge source="{source}" sourceport="{out}" '
        f'target="{target}" targetport="{into}"/>'
    )


def make_lanes(size: int) -> Iterator[str]:
    """Mandelbrot as f2cc has it: an unzip, a node for each lane, and a zip."""
    yield node("split", "unzipxSY", ["in", *(f"out{k}" for k in range(size))])
    yield node("merge", "zipxSY", ["out", *(f"in{k}" for k in range(size))])
    yield edge("x", "out", "split", "in")
    yield edge("merge", "out", "y", "in")
    point = '<port name="in"><data key="array_size">2</data></port>'
    for k in range(size):
        yield node(f"lane{k}", "mapSY", ["out"], function(ESCAPE_COUNT) + point)
        yield edge("split", f"out{k}", f"lane{k}", "in")
        yield edge(f"lane{k}", "out", "merge", f"in{k}")


def make_chain(size: int) -> Iterator[str]:
    """Maps in a row, of which no two are equal and none folds into the next."""
    previous = "x"
    for k in range(size):
        text = f"float f{k}(float x) {{ return x * 0.{k + 500001}f + {k}.5f; }}"
        yield node(f"map{k}", "mapSY", ["in", "out"], function(text))
        yield edge(previous, "out", f"map{k}", "in")
        previous = f"map{k}"
    yield edge(previous, "out", "y", "in")


MODELS: dict[str, Callable[[int], Iterator[str]]] = {
    "lanes": make_lanes,
    "chain": make_chain,
}


def write_model(path: Path, items: Iterable[str]) -> None:
    with path.open("w") as file:
        print("<graphml><graph>", file=file)
        print(node("x", "InPort", ["out"]), node("y", "OutPort", ["in"]), file=file)
        file.writelines(f"{item}\n" for item in items)
        print("</graph></graphml>", file=file)


@dataclass(order=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    mebibytes: float


def measure(program: str, model: Path, emit: str, runs: int) -> Cost:
    """The least cost of several runs, which must all write the same file."""
    output = model.with_suffix(".out")
    costs, digests = [], set()
    for _ in range(runs):
        start = time.perf_counter()
        command = [program, "compile", str(model), f"--emit={emit}", "-o", str(output)]
        with subprocess.Popen(command) as process:
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{' '.join(command)} failed")
        costs.append(
            Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)
        )
        digests.add(hashlib.sha256(output.read_bytes()).digest())
    if len(digests) != 1:
        sys.exit(f"{model.name} gives different outputs with --emit={emit}")
    return min(costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default=ROOT / "build/bin", help="forsyde's folder")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--emit", nargs="+", default=["ptx", "shared"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 10000, 100000])
    options = parser.parse_args()
    program = shutil.which("forsyde", path=options.bin)
    if not program:
        sys.exit("cannot find forsyde; name its folder with --bin")

    print("| Model | `--emit` | CPU s | Wall s | MiB | Against the row above |")
    print("|---|---|--:|--:|--:|--:|")

    def report(label: str, model: Path, emit: str, before: Cost | None) -> Cost:
        cost = measure(program, model, emit, options.runs)
        growth = f"{cost.cpu_seconds / before.cpu_seconds:.1f}x" if before else ""
        print(
            f"| {label} | `{emit}` | {cost.cpu_seconds:.2f} | {cost.wall_seconds:.2f} "
            f"| {cost.mebibytes:.0f} | {growth} |",
            flush=True,
        )
        return cost

    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.graphml")
        write_model(model, make_lanes(16))
        report("lanes, 16", model, "shared", None)
        for name in options.models:
            for emit in options.emit:
                before = None
                for size in options.sizes:
                    write_model(model, MODELS[name](size))
                    before = report(f"{name}, {size:,}", model, emit, before)


if __name__ == "__main__":
    main()
