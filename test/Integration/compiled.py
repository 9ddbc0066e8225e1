"""A model that is compiled together with its plan, and run by stream.py."""

import dataclasses
import functools
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from graphs import Graph
from harness import MPIRUN, STREAM, Forsyde
from numpy.testing import assert_array_equal

# The emulator's AddressSanitizer would only slow the compiler down.
PLAIN = {"LD_PRELOAD": ""}


@dataclasses.dataclass
class Case:
    """A graph with its data, and the output "y" that it should give."""

    graph: Graph
    inputs: dict
    outputs: dict

    @property
    def ticks(self):
        return len(self.outputs["y"])


@functools.cache
def compile_once(program, model, flags):
    """Returns a library for both targets, and its plan."""
    with tempfile.TemporaryDirectory() as folder:
        forsyde = Forsyde(program, Path(folder))
        forsyde.write("model.graphml", model)
        dumps = forsyde(
            "compile", *flags, "--mlir-print-ir-after-all", env=PLAIN
        ).stderr
        plan = dumps.split("(plan-partition)")[1].split("IR Dump")[0]
        return Path(folder, "libmodel.so").read_bytes(), plan


class Library:
    """A model in the test's folder, with the data that stream.py needs."""

    def __init__(self, forsyde, target, model):
        self.forsyde, self.target, self.model = forsyde, target, model
        self.flags, self.plan = [forsyde.write("model.graphml", model.graph)], ""
        np.savez(forsyde.folder / "inputs.npz", **model.inputs)
        np.savez(forsyde.folder / "expected.npz", **model.outputs)

    def compile(self, *options):
        self.flags += [f"--pass-option={option}" for option in options]
        model, flags = str(self.model.graph), tuple(self.flags)
        code, self.plan = compile_once(self.forsyde.program, model, flags)
        self.forsyde.write("libmodel.so", code)
        return self

    def get_kernels(self, target=None):
        """Those that the program launches, in order."""
        pattern = rf'plan.program "\w+" on +{target or self.target}.*?\n  }}'
        names = re.findall(r"launch @(\w+)", re.search(pattern, self.plan, re.S)[0])
        return [
            re.search(rf"plan.kernel @{name} .*?\n  }}", self.plan, re.S)[0]
            for name in names
        ]

    def get_writers(self, output):
        pattern = rf"writes \[[^]]*@{output}\b"
        return "".join(k for k in self.get_kernels() if re.search(pattern, k))

    def expect(self, pattern, outputs=None):
        """The kernels that write the outputs, by default all, have the pattern."""
        names = self.model.outputs if outputs is None else outputs
        assert [y for y in names if not re.search(pattern, self.get_writers(y))] == []

    def judge(self, outputs):
        for name, expected in self.model.outputs.items():
            assert_array_equal(outputs[name].reshape(expected.shape), expected, name)

    def run(self, *arguments, target=None):
        """Takes the arguments of stream.py, and returns what it prints."""
        command = sys.executable, STREAM, target or self.target, *arguments
        report = self.forsyde.execute(*command).stdout
        self.judge(np.load(self.forsyde.folder / "outputs.npz"))
        return report

    def run_in_every_way(self, *calls):
        """Whole, and then on unaligned arrays in short calls and short launches."""
        cut = *(calls or [self.model.ticks]), "--shift", "--launch-limit=1"
        self.run(self.model.ticks, "--then", self.target, *cut)
        self.judge(np.load(self.forsyde.folder / "outputs_1.npz"))

    def divide(self, how):
        if self.target == "gpu":
            report = self.run(self.model.ticks, "--parts=3")
        else:
            command = [self.forsyde.program, "run", "--mpi", "--target=cpu"]
            command += self.flags
            for name, values in self.model.inputs.items():
                rows = values.reshape(len(values), -1)
                command += ["-i", f"{name}={self.forsyde.write(f'{name}.npy', rows)}"]
            for name in self.model.outputs:
                command += ["-o", f"{name}={name}.npy"]
            report = self.forsyde.execute(*MPIRUN, "-n", 3, *command).stderr
            folder = self.forsyde.folder
            self.judge({y: np.load(folder / f"{y}.npy") for y in self.model.outputs})
        assert f"by {how} into 3 parts" in report
