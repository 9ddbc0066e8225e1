"""Options and fixtures of the tests that run whole models."""

import contextlib
import ctypes
import functools
import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

pytest.register_assert_rewrite("compiled", "harness")

import emulation  # noqa: E402
from compiled import Case, Library  # noqa: E402
from harness import ROOT, Forsyde  # noqa: E402

# The GPU tests that the emulator takes by default. Each pattern matches the start
# of a test's name.
QUICK_TO_EMULATE = [
    "Emulator/",
    "Examples/",
    "Random/",
    "test_batched_divisions.py::(?!test_every_significand)",
    "test_feedback.py",
    "test_inner_loops.py",
    "test_fold_shapes.py",
    "test_kernels.py",
    "test_scatters.py::(?!.*parts)",
    "test_lookups.py",
    "test_loops.py",
    "test_long_pieces.py",
    "test_nests.py",
    "test_rates.py::test_(histories|echo)",
    "test_resampling.py",
    "test_shared_memory.py",
    "test_slabs.py",
    "test_spread_loops.py",
    "test_tiles.py",
    "test_transformations.py",
]
# The slowest of those, which it takes only with --emulate.
SLOW_TO_EMULATE = [
    r"Random/.*gpu-(divided-ticks-7|dynamic-9|reference-3|producers)]",
    r"Random/.*gpu-(solvers-.*|scatters|reference-26|forced_divided-lanes-6)]",
    "test_inner_loops.py::test_sorts.*too_long",
    "test_tiles.py::test_grouping.*4198401",
]
# Those that it cannot take. They need nvcc, more of CUDA than the runtime does, a
# GPU in pytest's own process, or a GPU's speed.
NEED_A_REAL_GPU = [
    "CAPI/",
    "Examples/radar/test_radar.py::test_whole_cube",
    "F2cc/test_(command|defects).py",
    "Math/(?!test_same_bits.py::test_the_reference)",
    "Python/",
    "Random/.*gpu-(dynamic_)?source",
    "Source/(?!.*library-gpu)",
    "test_bools.py::test_(in_|stop)",
    "test_halves.py",
]


def pytest_addoption(parser):
    add = parser.getgroup("forsyde").addoption
    add("--bin", help="the folder of forsyde (default: the PATH, or build/bin)")
    add("--target", choices=["cpu", "gpu"], help="only the tests of this target")
    add(
        "--sanitizer",
        choices=["memcheck", "racecheck"],
        help="run GPU programs under this tool of compute-sanitizer",
    )
    add("--emulate", action="store_true", help="run GPU tests on the emulator")
    add("--large", action="store_true", help="also the tests marked large")
    add("--jobs", type=int, default=1, help="share the tests among N processes")
    add("--claims", type=Path, help="the folder in which those processes claim tests")


def pytest_cmdline_main(config):
    jobs = config.option.jobs
    if jobs <= 1 or config.option.claims:
        return None
    with tempfile.TemporaryDirectory() as folder:
        reports = [Path(folder, f"{shard}.xml") for shard in range(jobs)]
        shards = []
        for report in reports:
            command = [sys.executable, "-m", "pytest", *config.invocation_params.args]
            command += [f"--claims={folder}", f"--junitxml={report}"]
            command += [f"--basetemp={report.with_suffix('')}"]
            with report.with_suffix(".log").open("w") as log:
                shards.append(subprocess.Popen(command, stdout=log, stderr=log))
        # An interrupt reaches the processes too, and they still report.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        statuses = set()
        for shard, report in zip(shards, reports, strict=True):
            statuses.add(shard.wait())
            print(report.with_suffix(".log").read_text(), end="", flush=True)
        merged = ET.Element("testsuites")
        for report in filter(Path.exists, reports):
            merged.extend(ET.parse(report).getroot())
    if config.option.xmlpath:
        ET.ElementTree(merged).write(config.option.xmlpath)
    total, failed, errors, skipped = (
        sum(int(suite.get(key)) for suite in merged)
        for key in ("tests", "failures", "errors", "skipped")
    )
    print(f"{total} tests: {failed + errors} failed, {skipped} skipped")
    return max(statuses, key=abs)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        target = "gpu" if item.get_closest_marker("gpu") else "cpu"
        return config.option.target in (None, target) and (
            config.option.large or not item.get_closest_marker("large")
        )

    items[:] = filter(is_wanted, items)


def pytest_runtestloop(session):
    """Has each process of --jobs take the next test that no other has taken."""
    option = session.config.option
    is_broken = session.testsfailed and not option.continue_on_collection_errors
    if not option.claims or option.collectonly or is_broken:
        return None

    def claim():
        for number, item in enumerate(session.items):
            with contextlib.suppress(FileExistsError):
                (option.claims / f"{number}.claim").touch(exist_ok=False)
                yield item
        yield None

    # Fixtures are torn down according to the test that comes next.
    for item, following in itertools.pairwise(claim()):
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        if session.shouldfail or session.shouldstop:
            break
    return True


def pytest_keyboard_interrupt():
    """Names the test that a time limit cut short."""
    if test := os.environ.get("PYTEST_CURRENT_TEST"):
        print(f"\ninterrupted in {test}")


@functools.cache
def has_gpu():
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return cuda.cuInit(0) == 0


def is_emulated(item):
    """--target=gpu asks for a real GPU, unless --emulate comes with it."""

    def is_among(patterns):
        return any(re.match(pattern, item.nodeid) for pattern in patterns)

    if not item.get_closest_marker("gpu") or is_among(NEED_A_REAL_GPU):
        return False
    option = item.config.option
    return option.emulate or (
        is_among(QUICK_TO_EMULATE)
        and not is_among(SLOW_TO_EMULATE)
        and not option.target
        and not has_gpu()
    )


def pytest_runtest_setup(item):
    if not item.get_closest_marker("gpu"):
        return
    sanitizer = item.config.option.sanitizer
    if sanitizer and item.get_closest_marker("unwatched"):
        pytest.skip("unsupported: the sanitizer would not see this test's kernels")
    if sanitizer == "racecheck" and item.get_closest_marker("threaded"):
        pytest.skip("unsupported: racecheck cannot follow simultaneous launches")
    if not is_emulated(item) and not has_gpu():
        pytest.skip("unsupported: there is no GPU")


@pytest.fixture
def emulator(forsyde, monkeypatch):
    """Gives the programs that the test starts the emulator as their GPU."""
    if emulation.has_own_sanitizer(forsyde.program):
        pytest.skip("unsupported: the emulator needs a build without sanitizers")
    for name, value in emulation.get_environment().items():
        monkeypatch.setenv(name, value)


@pytest.fixture(autouse=True)
def emulate_if_needed(request):
    if is_emulated(request.node):
        request.getfixturevalue("emulator")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests away from the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FORSYDE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("FORSYDE_CACHE_SIZE", raising=False)
        yield


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def target(request):
    return request.param


@pytest.fixture
def forsyde(request, tmp_path):
    """The program, working in the test's temporary folder."""
    option = request.config.option
    search = option.bin or f"{os.environ['PATH']}{os.pathsep}{ROOT / 'build/bin'}"
    program = shutil.which("forsyde", path=search)
    if not program:
        pytest.exit("cannot find forsyde; name its folder with --bin", returncode=1)
    on_gpu = request.node.get_closest_marker("gpu")
    return Forsyde(Path(program).absolute(), tmp_path, on_gpu and option.sanitizer)


@pytest.fixture
def run(forsyde, target):
    """Forsyde.run on each target."""
    return functools.partial(forsyde.run, target=target)


@pytest.fixture
def build(forsyde, target):
    """Compiles a model that has its data, with options of the passes."""
    return lambda model, *options: Library(forsyde, target, model).compile(*options)


@pytest.fixture
def build_graph(build):
    return lambda graph, inputs, y: build(Case(graph, inputs, {"y": y}))


@pytest.fixture
def compiler(forsyde, monkeypatch):
    """Has the checkout's Python package use the compiler under test."""
    monkeypatch.setenv("FORSYDE_COMPILER", str(forsyde.program))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
