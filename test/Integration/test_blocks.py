"""Nested graphs with sizes and a prelude of their own, and from other files."""

import numpy as np
import pytest
from graphs import Graph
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
    forsyde.write("lib/block.graphml", block.replace("static", '#include "factor.h"\nstatic'))
    g = Graph(sizes="N=6", c_prelude="static int times(int x) { return -x; }")
    x = g.lanes("N", SCALE, g.input("x", "int", "N"))
    for sizes in None, "N=N/2":
        if sizes:
            x = g.node("sliceSY", x, slice="::2")
        x = g.nest("Composite", None, {"x": x}, ["y"], file="lib/block.graphml", sizes=sizes)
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


def test_emitted_c(forsyde):
    model = forsyde.write("model.graphml", make_model(forsyde))
    forsyde("compile", model, "--emit=c", "-o", "model.c")
    caller = """
      #include "model.h"
      #include <stdio.h>
      int main(void) {
        int x[6] = {0, 1, 2, 3, 4, 5}, y[9];
        model_model *m;
        if (model_create(&m, 0) || model_run(m, 1, x, y)) return 1;
        for (int k = 0; k < 9; k++) printf("%d ", y[k]);
      }"""
    forsyde.execute("cc", forsyde.write("main.c", caller), "model.c", "-lm")
    assert_array_equal(np.int32(forsyde.execute("./a.out").stdout.split()), compute(X)[0])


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
