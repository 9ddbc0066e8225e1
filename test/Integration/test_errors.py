"""A refused model or command: a clear message, its status, and no output."""

import re

import numpy as np
import pytest
from graphs import Graph, wire

SAME = "int f(int a) { return a; }"


def cycle(g):
    add = "int f(int a, int b) { return a + b; }"
    total = g.map(add, g.input("x"), g.later("echo"), name="total")
    g.output("y", g.map(SAME, total, name="echo"))
    return "cycle.*(total.*->.*echo.*->.*total|echo.*->.*total.*->.*echo)"


def type_mismatch(g):
    first = g.map(SAME, g.input("x"), name="first")
    g.output("y", g.map("float f(float a) { return a; }", first, name="second"))
    return "(?=.*second)(?=.*in0)(?=.*float)(?=.*int)"


def size_mismatch(g):
    x = g.input("x", "int", 3).via(array_size=4)
    g.output("y", g.map("int f(const int *v) { return v[3]; }", x, name="last"))
    return r"(?=.*last)(?=.*in0)(?=.*\b3\b)(?=.*\b4\b)"


def unconnected_port(g):
    both = "void f(int a, int *b, int *c) { *b = *c = a; }"
    g.output("y", g.map(both, g.input("x"), name="fork", outs=[{}, {}])[0])
    return "(?=.*fork)(?=.*out1)(?=.*(connect|edge))"


def unknown_process_type(g):
    g.output("y", g.apply("mopSY", SAME, g.input("x"), name="odd"))
    return "(?=.*odd)(?=.*mopSY)"


@pytest.mark.parametrize(
    "build",
    [cycle, type_mismatch, size_mismatch, unconnected_port, unknown_process_type],
)
def test_bad_network(forsyde, build):
    graph = Graph()
    pattern = build(graph)
    message = forsyde.refuse("compile", forsyde.write("m.graphml", graph))
    assert re.match(rf"m\.graphml:\d+:\d+: error: .*{pattern}", message), message


def test_broken_xml(forsyde):
    model = forsyde.write("m.graphml", "<graphml>\n<graph>\n</grahp>\n</graphml>\n")
    assert re.match(r"m\.graphml:3:\d+: error: ", forsyde.refuse("compile", model))


def test_broken_c(forsyde):
    g = Graph()
    g.output("y", g.map("int f(int a) {\n  return a + oops;\n}", g.input("x")))
    line = str(g).splitlines().index("  return a + oops;") + 1
    message = forsyde.refuse("compile", forsyde.write("m.graphml", g))
    assert re.match(rf"m\.graphml:{line}:14: error: .*'oops'", message), message


def test_broken_mlir(forsyde):
    model = forsyde.write("m.mlir", "forsyde.network @m() {\n  forsyde.nothing\n}")
    assert re.match(r"m\.mlir:2:3: error: ", forsyde.refuse("run", model))


def test_missing_model(forsyde):
    message = forsyde.refuse("run", "absent.graphml")
    assert message.startswith("absent.graphml: error: cannot open the model")


def test_gpu_where_there_is_none(forsyde):
    model = forsyde.write("m.graphml", wire("int"))
    files = ["-i", f"x={forsyde.write('x.csv', '1')}", "-o", "y=y.csv"]
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    message = forsyde.refuse("run", model, *files, "--target=gpu", env=hidden)
    assert re.match("forsyde: error: .*(GPU|CUDA)", message)
    assert "on the CPU" in forsyde("run", model, *files, env=hidden).stderr


def test_missing_cc(forsyde):
    model = forsyde.write("m.graphml", wire("int"))
    message = forsyde.refuse("compile", model, "--target=cpu", env={"PATH": "."})
    assert "there is no 'cc' on the PATH" in message


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("", "Usage: forsyde run"),
        (
            "build m.graphml",
            "expected the command compile, run, check or explain, but got 'build'",
        ),
        ("run", "no model is given"),
        ("run m.graphml m.graphml", "expected one model"),
        ("run m.graphml --colour", "'--colour'"),
        ("run m.graphml --emit=ptx", "forsyde run has no option '--emit=ptx'"),
        ("run m.graphml --print-after-all", "has no option"),
        ("run m.graphml --tick=3", "did you mean '--ticks=3'?"),
        ("run m.graphml -o", "-o needs a value"),
        ("run m.graphml --target tpu", "--target must be one of auto, cpu, gpu"),
        ("run m.graphml --ticks=-1", "--ticks must be a count, not '-1'"),
        ("run m.graphml -i x.npy", "expected -i PORT=FILE, but got 'x.npy'"),
        ("run m.graphml -i x=x.npy -i x=x.npy", "'x' is given twice"),
        ("run m.graphml", "input 'x' needs a file"),
        ("run m.graphml -i z=x.npy", "no input 'z'; it has 'x'"),
        ("run m.graphml -i x=x.npy -o z=z.npy", "no output 'z'; it has 'y'"),
        ("compile m.graphml --set M=2", "no size or parameter 'M'; it has 'N'"),
        ("compile m.graphml --set N=two", "size 'N' must be an integer"),
        ("compile m.graphml --name=a-b", "--name must be a C identifier"),
        ("compile m.graphml --emit=mlir -o m.graphml", "would replace the model"),
        ("compile m.graphml --emit=ptx --target=cpu", "has no PTX"),
    ],
)
def test_wrong_usage(forsyde, command, expected):
    forsyde.write("m.graphml", wire("int", "N", sizes="N"))
    forsyde.write("x.npy", np.int32([[1, 2]]))
    assert expected in forsyde.refuse(*command.split(), status=2)
