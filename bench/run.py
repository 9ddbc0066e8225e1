#!/usr/bin/env python3
"""Measures compiled models beside their rivals, and checks all outputs.

Prints Markdown tables. docs/performance.md describes the method.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import chart
import cpu
import gpu
import held_out
import images
import natural
import peers
import pulse_doppler
import sweep.on_cpu
from common import BENCH, Tools, call
from dynamic import dynamic
from feedback import feedback
from functions import functions
from host import host
from paper import paper
from radio import radio
from ranks import ranks
from rates import rates
from signals import signals
from specialize import specialize
from startup import startup
from suite.crew import Crew
from suite.options import Options
from suite.tables import Results, format_profiles
from systemc import systemc


@dataclass(frozen=True)
class Part:
    """A benchmark that works in a folder of its own, and gives Markdown."""

    build: Callable[[Tools, Path], object]
    measure: Callable[[Path], str]
    needs_gpu: bool = True


@dataclass(frozen=True)
class Suite:
    """Models that are built in Python, and what formats their results."""

    module: ModuleType
    format: Callable[[Results], str]
    needs_gpu: bool = True


def make_part(module: ModuleType, on_gpu: bool) -> Part:
    """For a module that measures on either target."""
    return Part(
        partial(module.build, on_gpu=on_gpu),
        partial(module.measure, on_gpu=on_gpu),
        needs_gpu=on_gpu,
    )


def make_python_part(module: ModuleType, on_gpu: bool) -> Part:
    """For one that has the Python package compile its models as it measures."""

    def measure(folder: Path) -> str:
        os.environ["FORSYDE_COMPILER"] = str(folder / "forsyde")
        return str(module.measure(on_gpu))

    return Part(
        lambda tools, folder: (folder / "forsyde").symlink_to(tools.forsyde),
        measure,
        needs_gpu=on_gpu,
    )


OTHERS = {
    "host": Part(host.build, host.measure),
    "paper": Part(paper.build, paper.measure),
    "radar": Part(pulse_doppler.build, pulse_doppler.measure),
    "specialize": Part(specialize.build, specialize.measure),
    "systemc": Part(systemc.build, systemc.measure),
    "math-gpu": make_part(functions, on_gpu=True),
    "math-cpu": make_part(functions, on_gpu=False),
    "feedback": make_part(feedback, on_gpu=True),
    "feedback-cpu": make_part(feedback, on_gpu=False),
    "rates": make_python_part(rates, on_gpu=True),
    "rates-cpu": make_python_part(rates, on_gpu=False),
    "dynamic": make_python_part(dynamic, on_gpu=True),
    "dynamic-cpu": make_python_part(dynamic, on_gpu=False),
    "images": make_python_part(images, on_gpu=True),
    "images-cpu": make_python_part(images, on_gpu=False),
    "radio": Part(radio.build, radio.measure, needs_gpu=False),
    "dsp": make_python_part(signals, on_gpu=True),
    "dsp-cpu": make_python_part(signals, on_gpu=False),
    "ranks": Part(ranks.build, ranks.measure, needs_gpu=False),
    "startup": Part(
        lambda tools, folder: startup.build(tools.forsyde, folder),
        startup.measure,
        needs_gpu=False,
    ),
    "cpu": Part(
        lambda tools, folder: cpu.build(tools.forsyde, folder),
        cpu.measure,
        needs_gpu=False,
    ),
    "compile": Part(
        lambda tools, folder: (folder / "bin").symlink_to(tools.forsyde.parent),
        lambda folder: call(BENCH / "compile_time.py", "--bin", folder / "bin"),
        needs_gpu=False,
    ),
}
# These compare with the results of `gpu`, which is thus measured first.
VARIATIONS = {
    "sizes": (gpu.VARIANTS, gpu.format_variants),
    "source": (gpu.EMITTED, gpu.format_emitted),
}
SUITES = {
    "natural": Suite(natural, natural.format_gpu),
    "natural-cpu": Suite(natural, natural.format_cpu, needs_gpu=False),
    "held-out": Suite(held_out, held_out.format_gpu),
    "sweep": Suite(sweep, sweep.format_steps),
    "sweep-cpu": Suite(sweep.on_cpu, sweep.format_steps, needs_gpu=False),
}
PARTS = ["gpu", "peers", *VARIATIONS, *OTHERS, *SUITES]
ON_CPU = [name for name, part in (OTHERS | SUITES).items() if not part.needs_gpu]
ON_REQUEST = [
    *("source", "ranks", "compile", "natural-cpu", "sweep", "sweep-cpu"),
    *("feedback", "feedback-cpu", "rates", "rates-cpu", "dsp", "dsp-cpu"),
    *("images", "images-cpu", "radio", "dynamic", "dynamic-cpu"),
]
USUAL = [part for part in PARTS if part not in ON_REQUEST]
# Each peer's package, and the processes among which it shares the compiling.
PEER_PROCESSES = {"JAX": ("jax", 1), "torch.compile": ("torch", 4)}


def select(names: Iterable[str], patterns: list[str]) -> list[str]:
    return [name for name in names if any(fnmatchcase(name, p) for p in patterns)]


def give_up(*_: object) -> None:
    raise TimeoutError("over the time limit")


class Session:
    """Builds everything side by side, then measures one thing at a time."""

    def __init__(self, tools: Tools, root: Path, stack: ExitStack) -> None:
        self.tools, self.root, self.stack = tools, root, stack
        self.pool = stack.enter_context(ThreadPoolExecutor(os.cpu_count()))
        self.builds: dict[str, Future[object]] = {}
        self.folders: dict[str, Path] = {}
        self.peers: list[tuple[str, subprocess.Popen[str]]] = []
        self.crews: dict[str, Crew] = {}
        self.results: dict[str, gpu.Result] = {}
        self.failed = False

    @contextmanager
    def attempt(self, title: str, limit: int = 0) -> Iterator[None]:
        """A failure, or more than `limit` seconds, costs only one row or table."""
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(limit)
        try:
            yield
        except (Exception, SystemExit) as error:
            print(f"error: {title}: {type(error).__name__}: {error}", file=sys.stderr)
            self.failed = True
        finally:
            signal.alarm(0)

    def build(self, title: str, job: Callable[[Path], object]) -> None:
        self.folders[title] = Path(tempfile.mkdtemp(dir=self.root))
        self.builds[title] = self.pool.submit(job, self.folders[title])

    def start_peers(self, workloads: list[str]) -> None:
        jobs = [
            f"{name}={self.folders[name]}/lib{name}.so"
            for name in workloads
            if name in peers.WORKLOADS
        ]
        for peer, (package, count) in PEER_PROCESSES.items():
            if not find_spec(package):
                print(f"note: skipping {peer}, which is absent", file=sys.stderr)
                continue
            for first in range(min(count, len(jobs))):
                process = subprocess.Popen(
                    [sys.executable, BENCH / "peers.py", peer, *jobs[first::count]],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
                self.peers.append((peer, self.stack.enter_context(process)))
                self.stack.callback(process.kill)

    def start_suite(self, part: str, arguments: argparse.Namespace) -> None:
        suite = SUITES[part]
        if suite.needs_gpu and not (arguments.build_only or find_spec("cupy")):
            print(f"note: skipping {part}, which needs CuPy", file=sys.stderr)
            return
        options = Options(
            suite=suite.module.__name__,
            on_gpu=suite.needs_gpu,
            forsyde=str(self.tools.forsyde),
            nvcc=self.tools.nvcc,
            arch=self.tools.arch,
            pass_options=arguments.pass_option,
            small=arguments.small,
            jax=arguments.jax,
            profile=arguments.profile,
            build_only=arguments.build_only,
            limit=arguments.limit,
        )
        names = select(suite.module.WORKLOADS, arguments.only)
        crew = Crew(options, names, Path(tempfile.mkdtemp(dir=self.root)))
        self.stack.callback(crew.stop)
        self.crews[part] = crew

    def finish_building(self, limit: int) -> None:
        """Forgets the folders of the builds that failed."""
        for title, build in self.builds.items():
            folder = self.folders.pop(title)
            with self.attempt(title):
                build.result()
                self.folders[title] = folder
        for crew in self.crews.values():
            crew.wait()
        waiting, self.peers = self.peers, []
        for peer, process in waiting:
            assert process.stdout
            with self.attempt(peer, limit):
                process.stdout.readline()
                self.peers.append((peer, process))
                continue
            process.kill()

    def measure_peers(self, limit: int) -> dict[str, dict[str, float]]:
        times: dict[str, dict[str, float]] = {}
        for peer, process in self.peers:
            with self.attempt(peer, limit):
                for line in process.communicate("\n")[0].splitlines():
                    times.setdefault(peer, {}).update(json.loads(line))
                if process.returncode != 0:
                    raise subprocess.CalledProcessError(process.returncode, "peers.py")
            process.kill()
        return times

    def measure_suite(self, part: str) -> Results:
        results = self.crews[part].measure()
        for name, result in results.items():
            for error in result.errors:
                print(f"error: {part}: {name}: {error}", file=sys.stderr)
                self.failed = True
        return results

    def measure_cases(self, titles: Iterable[str], limit: int) -> None:
        for title in filter(self.folders.__contains__, titles):
            with self.attempt(title, limit):
                self.results[title] = gpu.measure(self.folders[title])


def publish(part: str, text: str, page: Path | None) -> None:
    """Prints a part's tables, and puts them between its markers in `page`."""
    text = text.strip()
    print(text, end="\n\n", flush=True)
    if not page:
        return
    place = re.compile(f"(?<=<!-- {part} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    contents, found = place.subn(lambda _: f"\n{text}\n\n", page.read_text(), count=1)
    page.write_text(contents)
    if not found:
        print(f"note: {page} has no <!-- {part} -->", file=sys.stderr)


def measure_gpu(session: Session, page: Path | None, limit: int) -> None:
    times = session.measure_peers(limit)
    session.measure_cases(gpu.WORKLOADS, limit)
    for name, result in session.results.items():
        result.peers_ms = {peer: t[name] for peer, t in times.items() if name in t}
    if not session.results:
        return
    text = gpu.format_workloads(session.results, list(times))
    if page and find_spec("matplotlib"):
        picture = page.with_suffix(".svg")
        publish("gpu", f"![The speed of each version]({picture.name})\n\n{text}", page)
        chart.draw(session.results, list(times), picture)
        return
    publish("gpu", text, page)
    if page:
        print("note: skipping the chart, which needs matplotlib", file=sys.stderr)


def start_building(
    session: Session, parts: list[str], arguments: argparse.Namespace
) -> None:
    # These take longest to build, so they start first.
    for part in filter(OTHERS.__contains__, parts):
        session.build(part, partial(OTHERS[part].build, session.tools))
    for part in filter(SUITES.__contains__, parts):
        session.start_suite(part, arguments)
    if set(parts) <= OTHERS.keys() | SUITES.keys():
        return
    workloads = select(gpu.WORKLOADS, arguments.only)
    cases = [gpu.Case(name, name) for name in workloads]
    for part in filter(VARIATIONS.__contains__, parts):
        cases += [case for case in VARIATIONS[part][0] if case.base in workloads]
    for case in cases:
        session.build(case.title, partial(gpu.build, session.tools, case))
    if "peers" in parts and not arguments.build_only:
        session.start_peers(workloads)


def measure(session: Session, parts: list[str], page: Path | None, limit: int) -> None:
    with session.attempt("gpu"):
        measure_gpu(session, page, limit)
    for part in parts:
        if part in VARIATIONS:
            cases, format_results = VARIATIONS[part]
            session.measure_cases((case.title for case in cases), limit)
            with session.attempt(part):
                publish(part, format_results(session.results), page)
        elif part in session.crews:
            with session.attempt(part):
                results = session.measure_suite(part)
                if results:
                    publish(part, SUITES[part].format(results), page)
                if any(result.kernels for result in results.values()):
                    print(format_profiles(results), flush=True)
        elif part in session.folders:
            with session.attempt(part, limit):
                publish(part, OTHERS[part].measure(session.folders[part]), page)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("bin", type=Path, help="the folder of the forsyde program")
    add("--parts", nargs="+", choices=PARTS, default=USUAL, help="what to measure")
    add(
        "--only",
        nargs="+",
        default=["*"],
        metavar="PATTERN",
        help="the workloads of `gpu` and of the suites to run, such as 'gauss*'",
    )
    add("--update", type=Path, metavar="PAGE", help="put the results in this page")
    add("--arch", default="native", help="nvcc's -arch for the baselines")
    add("--build-only", action="store_true", help="stop before measuring")
    add("--pause", action="store_true", help="await a line of input before measuring")
    add("--limit", type=int, default=0, help="the seconds that a measurement may take")
    add = parser.add_argument_group(f"for the suites: {', '.join(SUITES)}").add_argument
    add("--small", action="store_true", help="use small sizes, to check the outputs")
    add("--jax", action="store_true", help="run JAX on the GPU too, which takes long")
    add("--profile", action="store_true", help="print the time of each kernel")
    add(
        "--pass-option",
        action="append",
        default=[],
        metavar="PASS:OPTION=VALUE",
        help="give this to the compiler",
    )
    arguments = parser.parse_args()
    known = [name for suite in SUITES.values() for name in suite.module.WORKLOADS]
    for pattern in arguments.only:
        if not select([*gpu.WORKLOADS, *known], [pattern]):
            parser.error(f"no workload matches '{pattern}'")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    forsyde = arguments.bin.resolve() / "forsyde"
    for path in filter(None, [forsyde, arguments.update]):
        if not path.is_file():
            sys.exit(f"error: {path} does not exist")
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    nvcc = shutil.which("nvcc") or shutil.which(toolkit / "bin/nvcc")
    parts = list(dict.fromkeys(arguments.parts))
    has_gpu = arguments.build_only or shutil.which("nvidia-smi")
    on_cpu = [part for part in parts if part in ON_CPU]
    if not (nvcc and has_gpu) and parts != on_cpu:
        parts = on_cpu
        if not parts:
            sys.exit("error: these parts need nvcc and an NVIDIA GPU")
        print("note: skipping what needs nvcc and an NVIDIA GPU", file=sys.stderr)

    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["FORSYDE_CACHE_DIR"] = str(root / "cache")
        session = Session(Tools(forsyde, nvcc or "nvcc", arguments.arch), root, stack)
        start_building(session, parts, arguments)
        if arguments.pause:
            sys.stdin.readline()
        session.finish_building(arguments.limit)
        if arguments.build_only:
            # This only collects the errors.
            for part in session.crews:
                session.measure_suite(part)
        else:
            measure(session, parts, arguments.update, arguments.limit)
    return int(session.failed)


if __name__ == "__main__":
    sys.exit(main())
