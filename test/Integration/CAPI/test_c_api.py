"""Calls compiled models from the C and C++ programs in this folder."""

import ctypes
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from api_models import LANES, MODELS
from graphs import Graph
from harness import ROOT, find_cuda_tool

HERE = Path(__file__).parent


@pytest.fixture
def compile_model(forsyde):
    def compile_model(name, graph=None):
        model = forsyde.write(f"{name}.graphml", graph or MODELS[name])
        forsyde("compile", model, "-o", f"lib{name}.so")
        return forsyde.folder / f"lib{name}.so"

    return compile_model


@pytest.fixture
def build(forsyde):
    """Builds a program with the given libraries, and returns its path."""

    def build(source, target, *libraries, lanes=LANES):
        program = forsyde.folder / "program"
        path = HERE / source
        command = ["c++" if path.suffix == ".cpp" else "cc", "-O1", "-Wall", "-Werror"]
        command += [f"-DTARGET=FORSYDE_TARGET_{target.upper()}", f"-DLANES={lanes}"]
        command += [f"-I{forsyde.folder}", path, *libraries, "-o", program]
        command += ["-lm", "-ldl", "-pthread", f"-Wl,-rpath,{forsyde.folder}"]
        if "<cuda.h>" in path.read_text():
            nvcc = find_cuda_tool("nvcc")
            if not nvcc:
                pytest.skip("unsupported: there is no CUDA toolkit")
            toolkit = Path(nvcc).resolve().parents[1]
            command += [f"-I{toolkit}/include", f"-L{toolkit}/lib64/stubs", "-lcuda"]
        subprocess.run(command, check=True)
        return program

    return build


@pytest.mark.threaded
def test_host_memory(forsyde, compile_model, build, target):
    forsyde.execute(build("host_memory.c", target, compile_model("meter")))


def test_two_models_from_cpp(forsyde, compile_model, build, target):
    libraries = compile_model("mover"), compile_model("ticket")
    forsyde.execute(build("two_models.cpp", target, *libraries))


def test_one_library_serves_every_size(forsyde, build, target):
    model = ROOT / "bench/sobel/sobel.graphml"
    forsyde("compile", model, "--dynamic=H,W", "-o", "libsobel.so")
    forsyde.execute(build("resize.c", target, forsyde.folder / "libsobel.so"))


def test_unloading_and_floating_point_mode(forsyde, compile_model, build, target):
    compile_model("tiny")
    forsyde.execute(build("unloading.c", target))


def test_ports_describe_numpy_types(compile_model):
    class Table(ctypes.Structure):
        _fields_ = (("version", ctypes.c_int32), ("ports", ctypes.c_char_p))

    get_table = ctypes.CDLL(str(compile_model("mover"))).mover_table
    get_table.restype = ctypes.POINTER(Table)
    ports = json.loads(get_table().contents.ports)
    kinds = "inputs", "outputs", "parameters"
    names = [[port["name"] for port in ports[kind]] for kind in kinds]
    assert names == [["body"], ["moved"], ["shift"]]

    (body,) = ports["inputs"]
    formats = [tuple(f) if isinstance(f, list) else f for f in body["dtype"]["formats"]]
    expected = np.dtype([("class", "i1"), ("at", "f4", 2), ("mass", "f8")], align=True)
    assert np.dtype({**body["dtype"], "formats": formats}) == expected
    assert (body["shape"], body["bytes"]) == ([], expected.itemsize)


def test_the_manuals_example(forsyde, compile_model, build):
    manual = (ROOT / "docs/c-api.md").read_text()
    source = forsyde.write("main.c", re.search(r"```c\n(.*?)```", manual, re.S)[1])
    g = Graph()
    add = "int add(int sum, int x) { return sum + x; }"
    g.output("y", g.apply("scanlSY", add, g.input("x"), initial_value=0))
    program = build(forsyde.folder / source, "auto", compile_model("sum", g))
    assert forsyde.execute(program).stdout == "1 3 6 10\n"


@pytest.mark.gpu
def test_device_memory(forsyde, compile_model, build):
    program = build("device_memory.c", "gpu", compile_model("meter"))
    forsyde.execute(program, *(["sanitized"] if forsyde.sanitizer else []))


@pytest.mark.gpu
def test_usable_after_running_out_of_device_memory(forsyde, compile_model, build):
    if forsyde.sanitizer:
        pytest.skip("the sanitizer reports every failed allocation")
    library = compile_model("vast")
    forsyde.execute(build("out_of_memory.c", "gpu", library, lanes=1024))


@pytest.mark.gpu
@pytest.mark.large
def test_one_launch_past_32_bits(forsyde, compile_model, build):
    library = compile_model("step")
    forsyde.execute(build("long_stream.c", "gpu", library))
