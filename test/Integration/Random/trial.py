"""The ways to run a network and judge its results."""

import dataclasses
import itertools
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from dynamic import Sizes, generate_dynamic
from harness import MPIRUN, STREAM
from network import Network
from rules import RULES, generate_for_rule
from sizes import FORCING_OPTIONS
from variants import generate

# So many networks share a model, as starting the compiler costs as much as one.
GROUP = 5
WAYS = [
    "reference",
    "library",
    "unfused",
    "source",
    "forced",
    "segmented",
    "divided",
    "forced_divided",
    "across",
    "dynamic",
    "dynamic_source",
]
FORCING = [f"--pass-option={option}" for option in FORCING_OPTIONS]


class Fault(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Trial:
    """A model, and the lengths of the calls that make up its stream."""

    network: Network
    calls: list
    # The dynamic sizes, if there are any.
    sizes: Sizes | None = None

    def __str__(self):
        return self.sizes.name(str(self.network)) if self.sizes else str(self.network)

    @property
    def ticks(self):
        return sum(self.calls)


def is_for_tiles(seeds):
    return seeds[0] // GROUP % 7 == 6


def make_trial(seeds, cut=None):
    """The seeds lie in one group, which has one scale and one number of ticks."""
    draw = random.Random(f"group {seeds[0] // GROUP}")
    scale = draw.choice(["small"] * 7 + ["medium"] * 5 + ["large"])
    if seeds[0] // GROUP % 7 == 5:
        scale = "deep"
    scale = {"ticks": "small", "lanes": "medium"}.get(cut, scale)
    if is_for_tiles(seeds):
        scale = draw.choice(["tiled", "tiled", "chunked"])
        scale = {"ticks": "chunked", "lanes": "tall"}.get(cut, scale)
    network = sum((generate(seed, scale, cut) for seed in seeds), Network([], {}))
    if cut:
        return Trial(network, [301 if cut == "ticks" else 1 if scale == "tall" else 7])
    ticks = max(2, min(draw.choice([3, 11, 11, 45, 140]), 500_000 // network.work))
    if scale == "chunked":
        ticks = 301
    return Trial(network, _cut_stream(draw, ticks))


def make_trial_for_rule(seeds, rule, way):
    """Sums of floats are exact, except where one target is compared with another."""
    draw = random.Random(f"group {seeds[0] // GROUP}")
    parts = (generate_for_rule(seed, rule, way != "across") for seed in seeds)
    calls = _cut_stream(draw, draw.choice(RULES[rule].ticks))
    return Trial(sum(parts, Network([], {})), calls)


def make_dynamic_trial(seeds):
    draw = random.Random(f"group {seeds[0] // GROUP}")
    sizes = Sizes.draw(draw)
    network = sum((generate_dynamic(k, sizes.actual) for k in seeds), Network([], {}))
    ticks = max(2, min(draw.choice([3, 11, 45]), 500_000 // network.work))
    return Trial(network, _cut_stream(draw, ticks), sizes)


def _cut_stream(draw, ticks):
    cuts = sorted([0, ticks, *draw.choices(range(ticks), k=draw.randrange(4))])
    return [end - start for start, end in itertools.pairwise(cuts)]


def save_inputs(trial, folder):
    """Returns the options that name the files."""
    options = [f"--ticks={trial.ticks}"]
    for name, tokens in trial.network.make_inputs(trial.ticks).items():
        np.save(folder / f"{name}.npy", tokens)
        options += ["-i", f"{name}={name}.npy"]
    return options


def judge(network, outputs, expected):
    for name, token in network.outputs.items():
        actual = outputs[name]
        wrong = np.argwhere(token.element.find_differences(actual, expected[name]))
        if len(wrong):
            tick, index = wrong[0]
            raise Fault(
                f"output '{name}', tick {tick}, element {index}: "
                f"{actual[tick, index]}, not {expected[name][tick, index]}"
            )


@dataclasses.dataclass(frozen=True)
class Runner:
    """Each of the `WAYS` works in a folder with the model, and may raise a Fault."""

    program: Path
    target: str

    def find_fault(self, trial, way, folder=None):
        """Returns what went wrong, if anything. A given folder keeps the files."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = folder or Path(scratch)
            (folder / "model.graphml").write_text(str(trial))
            try:
                getattr(self, way)(trial, folder)
            except Fault as fault:
                return str(fault)
        return None

    def execute(self, folder, *command):
        command = list(map(str, command))
        # NumPy's threads would take the cores from the other jobs.
        env = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
        with (folder / "commands.sh").open("a") as log:
            print(shlex.join(command), file=log)
        try:
            return subprocess.run(
                command,
                cwd=folder,
                env=env,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                timeout=600,
                check=True,
            ).stdout
        except subprocess.SubprocessError as error:
            raise Fault(f"{error}\n{error.output}") from None

    def forsyde(self, folder, *arguments):
        return self.execute(folder, self.program, *arguments, f"--target={self.target}")

    def reference(self, trial, folder):
        """`forsyde check`: the reference simulator against the compiled model."""
        options = save_inputs(trial, folder)
        verdict = self.forsyde(folder, "check", "model.graphml", *options)
        # No function here rounds freely.
        if "bit for bit" not in verdict:
            raise Fault(verdict)

    def library(self, trial, folder):
        self.forsyde(folder, "compile", "model.graphml")
        self.compare(trial, folder)

    dynamic = library

    def forced(self, trial, folder):
        self.forsyde(folder, "compile", "model.graphml", *FORCING)
        self.compare(trial, folder)

    def segmented(self, trial, folder):
        """Short segments, of which a few are repaired before a fallback."""
        draw = random.Random(str(trial.calls))
        ticks, repairs = draw.choice([32, 64, 96]), draw.choice([0, 1, 3, 50])
        option = f"plan-segment-feedback:force-ticks={ticks} force-repairs={repairs}"
        self.forsyde(folder, "compile", "model.graphml", f"--pass-option={option}")
        self.compare(trial, folder)

    def across(self, trial, folder):
        """The target against the CPU, which must group sums of floats in one way."""
        self.execute(folder, self.program, "compile", "model.graphml")
        # These give only the outputs' shapes.
        shapes = trial.network.simulate(trial.ticks)
        expected = self.stream(trial, folder, shapes, "cpu", [trial.ticks])
        outputs = self.stream(trial, folder, shapes, self.target, trial.calls)
        judge(trial.network, outputs, expected)

    def unfused(self, trial, folder):
        self.forsyde(
            folder, "compile", "model.graphml", "--emit=mlir", "-o", "whole.mlir"
        )
        split = ["--forsyde-split-sections", "whole.mlir", "-o", "model.mlir"]
        self.execute(folder, self.program.with_name("forsyde-opt"), *split)
        self.forsyde(folder, "compile", "model.mlir")
        self.compare(trial, folder)

    def source(self, trial, folder):
        host = ["-O1", "-fPIC", "-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing"]
        if self.target == "cpu":
            language, file = "c", "model.c"
            build = ["cc", *host]
        else:
            language, file = "cuda", "model.cu"
            toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
            nvcc = shutil.which("nvcc", path=f"{toolkit}/bin") or "nvcc"
            build = [nvcc, "-arch=native", "-fmad=false", "-Xcompiler", ",".join(host)]
        self.forsyde(
            folder, "compile", "model.graphml", f"--emit={language}", "-o", file
        )
        self.execute(folder, *build, "-shared", file, "-o", "libmodel.so", "-lm")
        self.compare(trial, folder)

    dynamic_source = source

    def divided(self, trial, folder, *flags):
        """Three ranks, or three parts of a GPU. Keeps the run's report.txt."""
        run = [self.program, "run", "model.graphml", *flags]
        run += save_inputs(trial, folder)
        for name in trial.network.outputs:
            run += ["-o", f"{name}={name}.out.npy"]
        if self.target == "cpu":
            report = self.execute(folder, *MPIRUN, "-n", 3, *run, "--mpi")
        else:
            report = self.execute(folder, *run, "--target=gpu", "--devices=0,0,0")
        (folder / "report.txt").write_text(report)
        expected = trial.network.simulate(trial.ticks)
        outputs = {
            name: np.load(folder / f"{name}.out.npy").reshape(tokens.shape)
            for name, tokens in expected.items()
        }
        judge(trial.network, outputs, expected)

    def forced_divided(self, trial, folder):
        self.divided(trial, folder, *FORCING)

    def compare(self, trial, folder):
        """Runs libmodel.so against NumPy, which shares nothing with the product."""
        expected = trial.network.simulate(trial.ticks)
        outputs = self.stream(trial, folder, expected, self.target, trial.calls)
        judge(trial.network, outputs, expected)

    def stream(self, trial, folder, expected, target, calls):
        np.savez(folder / "inputs.npz", **trial.network.make_inputs(trial.ticks))
        np.savez(folder / "expected.npz", **expected)
        sizes = ["--sizes", *trial.sizes.actual.values()] if trial.sizes else []
        self.execute(folder, sys.executable, STREAM, target, *calls, *sizes)
        return dict(np.load(folder / "outputs.npz"))
