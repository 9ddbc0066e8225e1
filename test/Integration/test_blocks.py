"""Nested graphs with sizes and a prelude of their own, and from other files."""

import ctypes
import re

import numpy as np
import pytest
from graphs import Graph
from harness import ROOT
from numpy.testing import assert_array_equal

SCALE = "int scale(int x) { return times(x) + N; }"


def make_block(factor):
    prelude = f"static int times(int x) {{ return {factor} * x; }}"
    g = Graph(sizes="N", c_prelude=prelude)
    g.output("y", g.lanes("N", SCALE, g.input("x", "int", "N")))
    return g


def make_model(forsyde):
    """Three functions `times` and three sizes `N`. One file is used twice."""
    (forsyde.folder / "lib").mkdir(exist_ok=True)
    forsyde.write("lib/factor.h", "#define FACTOR 3\n")
    block = str(make_block("FACTOR"))
    forsyde.write(
        "lib/block.graphml", block.replace("static", '#include "factor.h"\nstatic')
    )
    g = Graph(sizes="N=6", c_prelude="static int times(int x) { return -x; }")
    x = g.lanes("N", SCALE, g.input("x", "int", "N"))
    for sizes in None, "N=N/2":
        if sizes:
            x = g.node("sliceSY", x, slice="::2")
        x = g.nest(
            "Composite", None, {"x": x}, ["y"], file="lib/block.graphml", sizes=sizes
        )
    x = g.node("repeatSY", x, repeat=3)
    g.output("y", g.nest("Composite", make_block(5), {"x": x}, ["y"], sizes="N=N+3"))
    return g


def compute(x, factor=3):
    y = factor * (factor * (6 - x) + 6)[:, ::2] + 3
    return 5 * y.repeat(3, axis=1) + 9


X = np.arange(12, dtype=np.int32).reshape(2, 6)


def test_each_has_its_own_names(forsyde, run):
    assert_array_equal(run(make_model(forsyde), {"x": X})["y"], compute(X))


def test_edits_of_a_block_are_seen(forsyde):
    model = make_model(forsyde)
    forsyde.run(model, {"x": X})
    forsyde.write("lib/factor.h", "#define FACTOR 4\n")
    assert_array_equal(forsyde.run(model, {"x": X})["y"], compute(X, 4))
    forsyde.write("lib/block.graphml", make_block(7))
    assert_array_equal(forsyde.run(model, {"x": X})["y"], compute(X, 7))


def run_emitted(forsyde, model, x, y):
    forsyde("compile", model, "--emit=c", "--name=m", "-o", "m.c")
    forsyde.execute("cc", "-shared", "-fPIC", "m.c", "-o", "m.so", "-lm")
    library, handle = ctypes.CDLL(str(forsyde.folder / "m.so")), ctypes.c_void_p()
    assert library.m_create(ctypes.byref(handle), None) == 0
    assert library.m_run(handle, ctypes.c_int64(len(x)), x.ctypes, y.ctypes) == 0
    library.m_destroy(handle)
    return y


def test_emitted_c(forsyde):
    model = forsyde.write("model.graphml", make_model(forsyde))
    y = run_emitted(forsyde, model, X, np.zeros((2, 9), np.int32))
    assert_array_equal(y, compute(X))


GUARDS = ["%s", "#pragma once\n%s", "#ifndef SAME_H\n#define SAME_H\n%s\n#endif"]


@pytest.mark.parametrize("guard", GUARDS)
def test_each_reads_its_own_headers(forsyde, guard):
    """Three files `gain.h`, and one header that all share and read differently."""
    includes = '#include "gain.h"\n#include "%sscale.h"\n'
    scale = (
        "static int calls; static int scale(int x) { return GAIN * x + N + ++calls; }"
    )
    forsyde.write("scale.h", guard.replace("SAME", "SCALE") % scale)
    forsyde.write("gain.h", guard % "#define GAIN 2")
    g = Graph(sizes="N=10", c_prelude=includes % "")
    x = g.map("scale", g.input("x", "int"))
    for folder, gain, sizes in (
        ("a", 3, "N=100"),
        ('b "2"', 5, None),
        ("a", 3, "N=1000"),
    ):
        (forsyde.folder / folder).mkdir(exist_ok=True)
        forsyde.write(f"{folder}/gain.h", guard % f"#define GAIN {gain}")
        block = Graph(sizes="N", c_prelude=includes % "../")
        block.output("y", block.map("scale", block.input("x", "int")))
        file = forsyde.write(f"{folder}/block.graphml", block)
        x = g.nest("Composite", None, {"x": x}, ["y"], file=file, sizes=sizes)
    again = (
        '#include "scale.h"\n' * (guard != "%s") + "int f(int x) { return scale(x); }"
    )
    g.output("y", g.map(again, x))
    expected = [2 * (3 * (5 * (3 * (2 + 11) + 101) + 11) + 1001) + 12]
    x = np.ones(1, np.int32)
    assert forsyde.run(g, {"x": x})["y"].tolist() == expected
    forsyde("compile", "model.graphml", "--emit=mlir", "-o", "saved.mlir")
    assert run_emitted(forsyde, "saved.mlir", x, x.copy()).tolist() == expected


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("<graphml><graph>", "lib/block.graphml:1:"),
        ("<svg/>", "expected the element 'graphml', not 'svg'"),
        (make_block("times"), "lib/block.graphml:4:"),
    ],
)
def test_errors_are_located_in_the_block(forsyde, block, message):
    model = forsyde.write("model.graphml", make_model(forsyde))
    forsyde.write("lib/block.graphml", block)
    assert message in forsyde.refuse("explain", model)


def test_a_file_cannot_contain_itself(forsyde):
    g = Graph()
    x = g.input("x", "int")
    g.output("y", g.nest("Composite", None, {"x": x}, ["y"], file="./model.graphml"))
    model = forsyde.write("model.graphml", g)
    assert "would contain itself" in forsyde.refuse("explain", model)


def test_the_examples_of_the_docs(forsyde):
    """The model's macros have the names of the blocks' sizes and types."""
    page = (ROOT / "docs/blocks.md").read_text()
    forsyde.write("sum.graphml", re.findall(r"```xml\n(.*?)```", page, re.S)[1])
    g = Graph()
    x = g.input("x", "short", "2 3")
    x = g.nest("Composite", None, {"x": x}, ["y"], file="sum.graphml")
    h = g.node("constantSY", initial_value="{1, 10}", outs=[{"type": "int"}])
    ports = {"h": h, "x": x}
    g.output("y", g.nest("Composite", None, ports, ["y"], file="dsp/fir.graphml"))
    x = X.astype(np.int16).reshape(2, 2, 3)
    y = forsyde.run(g, {"x": x}, None, "-DT=1", "-DN=2", "-DK=3")["y"]
    assert y.tolist() == [[3, 12], [21 + 30, 30 + 120]]
