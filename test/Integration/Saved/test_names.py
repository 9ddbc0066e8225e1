"""Ids and file names stay text in every kind of output, and stay distinct."""

import numpy as np
import pytest
from graphs import Graph
from harness import find_cuda_tool

FILE = "-m $(touch x); `y` \"'\\ %s é.graphml"
IDS = ["a-b", "a b", "a_b", "é", "è", "int", "1", "*/ #error /*", '"; \\', "%s\n#error"]
IDS += ["ticks", "??/", "threadIdx"]


def make_model():
    """Input k passes through a map that adds k, and a delay."""
    g = Graph()
    for k, name in enumerate(IDS):
        x = g.input(name, "int", 64)
        x = g.lanes(64, f"int f(int a) {{ return a + {k}; }}", x, name=f"{name} ")
        x = g.node("delaySY", x, name=f"{name}-", initial_value=0)
        g.output(f"{name}+", x)
    return g


@pytest.fixture
def model(forsyde):
    return "./" + forsyde.write(FILE, make_model())


def test_values(forsyde, model, target):
    command = ["run", model, f"--target={target}"]
    for k, name in enumerate(IDS):
        x = forsyde.write(f"{k}.npy", np.full((2, 64), 100 * k, np.int32))
        command += ["-i", f"{name}={x}", "-o", f"{name}+=y{k}.npy"]
    forsyde(*command)
    for k in range(len(IDS)):
        assert np.load(forsyde.folder / f"y{k}.npy")[:, 0].tolist() == [0, 101 * k]


def test_c(forsyde, model):
    flags = ["-Wall", "-Werror", "-fsyntax-only"]
    forsyde("compile", model, "--emit=c", "-o", "m.c")
    [header] = forsyde.folder.glob("*.h")
    forsyde.execute("cc", *flags, "m.c")
    forsyde.execute("c++", *flags, "-xc++", header)
    forsyde.execute(forsyde.program.with_name("f2cc"), "-tp", "C", "-o", "f.c", model)
    forsyde.execute("cc", *flags, "f.c", "f.h")


def test_cuda(forsyde, model):
    nvcc = find_cuda_tool("nvcc")
    if not nvcc:
        pytest.skip("unsupported: there is no nvcc")
    forsyde("compile", model, "--emit=cuda", "-o", "m.cu")
    forsyde.execute(nvcc, "-Werror=all-warnings", "-ptx", "m.cu")


def test_mlir_and_ptx(forsyde, model):
    forsyde("compile", model, "--emit=mlir", "-o", "m.mlir")
    assert forsyde.assemble("m.mlir") >= 1


def test_ports_with_one_name(forsyde):
    g = Graph()
    a, b = g.node("InPort", name="x", outs=[{"type": "int"}] * 2)
    g.output("y", g.node("zipSY", a, b, g.input("x.out1", "int")))
    assert "'x.out1'" in forsyde.refuse("compile", forsyde.write("m.graphml", g))


@pytest.mark.parametrize(
    ("file", "named"),
    [("my-filter.c", "my-filter.c"), ("$(x).c", "model.c"), ("-x.c", "model.c")],
)
def test_the_build_command_names_only_a_plain_file(forsyde, file, named):
    model = forsyde.write("model.graphml", make_model())
    f2cc = forsyde.program.with_name("f2cc")
    for command in (forsyde.program, "compile", "--emit=c"), (f2cc, "-tp", "C"):
        forsyde.execute(*command, "-o", f"./{file}", model)
        assert f" -c {named}\n" in (forsyde.folder / file).read_text()
