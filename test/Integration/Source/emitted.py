"""Builds an emitted file with the command in its first comment, and calls it."""

import ctypes
import itertools
import json
import re
import shlex
import subprocess
from ctypes import byref, c_int64, c_void_p

import numpy as np
import pytest
from harness import find_cuda_tool

NUMBERS = itertools.count()


def emit(forsyde, model, language, *flags):
    """Returns the file's text and the command that builds it without warnings."""
    if not isinstance(model, str):
        model = forsyde.write("model.graphml", model)
    file = "model.c" if language == "c" else "model.cu"
    result = forsyde(
        "compile", model, "--name=model", f"--emit={language}", *flags, "-o", file
    )
    forsyde.stderr = result.stderr
    text = (forsyde.folder / file).read_text()
    command = shlex.split(re.search(r"^ +((cc|nvcc) .*)", text, re.MULTILINE)[1])
    strict = ["-Wall", "-Wextra", "-Werror", "-fPIC"]
    if language == "c":
        return text, command + strict
    nvcc = find_cuda_tool("nvcc") or pytest.skip("unsupported: there is no nvcc")
    strict = ["-Xcompiler", ",".join(strict), "-Werror=all-warnings"]
    return text, [nvcc, *command[1:], *strict]


def build(forsyde, *command):
    result = subprocess.run(
        command, cwd=forsyde.folder, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0 and not result.stderr, result.stderr


def load(forsyde, model, target, *flags):
    """The model as C for the target `cpu`, or as CUDA for `gpu`."""
    _, command = emit(forsyde, model, "c" if target == "cpu" else "cuda", *flags)
    # Linking with -ffast-math would make this process flush subnormal numbers.
    build(forsyde, *command, "-o", "model.o")
    # A library that is loaded already would not be read again.
    library = forsyde.folder / f"lib{next(NUMBERS)}.so"
    build(forsyde, command[0], "model.o", "-shared", "-o", library, "-lm")
    library = ctypes.CDLL(str(library))
    library.model_error.restype = ctypes.c_char_p
    library.model_table.restype = ctypes.POINTER(ctypes.c_char_p)
    return library


class Instance:
    def __init__(self, library):
        self.library = library
        self.handle = c_void_p()
        assert library.model_create(byref(self.handle), None) == 0, self.error

    @property
    def error(self):
        return self.library.model_error(self.handle).decode()

    def call(self, function, *arguments):
        """Returns the status."""

        def convert(argument):
            if isinstance(argument, np.ndarray):
                return c_void_p(argument.ctypes.data)
            return c_int64(argument) if isinstance(argument, int) else argument

        function = getattr(self.library, f"model_{function}")
        return function(self.handle, *map(convert, arguments))

    def run(self, inputs):
        """Returns each output, after two calls that share the ticks."""
        # The table's second member.
        ports = json.loads(self.library.model_table()[1])
        arrays = {
            port["name"]: np.ascontiguousarray(
                inputs[port["name"]], port["dtype"]
            ).reshape(-1, *port["shape"])
            for port in ports["inputs"]
        }
        (ticks,) = {len(array) for array in arrays.values()}
        outputs = {
            port["name"]: np.ones((ticks, *port["shape"]), port["dtype"])
            for port in ports["outputs"]
        }
        for begin, end in itertools.pairwise([0, ticks // 3, ticks]):
            tokens = [array[begin:] for array in (*arrays.values(), *outputs.values())]
            assert self.call("run", end - begin, *tokens) == 0, self.error
        return outputs


def run(forsyde, model, inputs, target, *flags):
    instance = Instance(load(forsyde, model, target, *flags))
    outputs = instance.run(inputs)
    instance.call("destroy")
    return outputs
