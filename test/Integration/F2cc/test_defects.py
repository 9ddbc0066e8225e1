"""Valid models on which f2cc 0.1 fails, with the values that they mean.

Each adds its outputs to a graph, and returns them for the ticks in `X`.
"""

import numpy as np
import pytest
from graphs import Graph
from harness import find_cuda_tool

X = np.array([[1, -2, 30, 4], [5, 60, -7, 8], [-9, 1, 2, 3]])
TWICE = "int twice(int a) { return 2 * a; }"
NEXT = "int next(int a) { return a + 1; }"
SUM = "int sum(const int* v) { return v[0] + v[1]; }"
SPREAD = "void spread(int a, int* v) { v[0] = a; v[1] = -a; }"


def spread(x):
    return np.stack([x, -x], -1).reshape(len(x), -1)


def unzip(g, x, *sizes):
    return g.node("unzipxSY", x, outs=[{"array_size": n} for n in sizes])


def section(g, x, function):
    return g.node("zipxSY", *(g.map(function, v) for v in unzip(g, x, 1, 1, 1, 1)))


def array_pieces(g, x):
    a, b = unzip(g, x, 1, 3)
    return [(g.node("zipxSY", b, a), X[:, [1, 2, 3, 0]])]


def scalar_lanes(g, x):
    return [(g.lanes(4, TWICE, x), 2 * X)]


def chain_that_fills_an_array(g, x):
    lanes = [g.map(NEXT, v) for v in unzip(g, x, 1, 1, 1, 1)]
    lanes = [g.map(SPREAD, v, outs=[{"array_size": 2}]) for v in lanes]
    return [(g.node("zipxSY", *lanes), spread(X + 1))]


def permuted_lanes(g, x):
    a, b, c, d = (g.map(NEXT, v) for v in unzip(g, x, 1, 1, 1, 1))
    return [(g.node("zipxSY", c, a, d, b), X[:, [2, 0, 3, 1]] + 1)]


def equal_bodies_of_different_types(g, x):
    wide = g.lanes(4, "int f(int a) { return a * 100; }", x)
    narrow = g.lanes(4, "unsigned char f(int a) { return a * 100; }", x)
    narrow = g.lanes(4, "int widen(unsigned char a) { return a; }", narrow)
    return [(wide, X * 100), (narrow, X * 100 % 256)]


def functions_with_one_name(g, x):
    a, b, c, d = unzip(g, x, 1, 1, 1, 1)
    plus = g.map("int f(int a, int b) { return a + b; }", a, b)
    minus = g.map("int f(int a, int b) { return a - b; }", c, d)
    return [(plus, X[:, 0] + X[:, 1]), (minus, X[:, 2] - X[:, 3])]


def outputs_that_share_results(g, x):
    a = g.lanes(4, NEXT, x)
    b = g.lanes(4, TWICE, a)
    c = g.lanes(4, "int f(int a, int b) { return a * b; }", a, b)
    return [(b, 2 * X + 2), (c, 2 * (X + 1) ** 2), (g.lanes(4, NEXT, a), X + 2)]


def accumulator_with_two_outputs(g, x):
    old = g.node("delaySY", g.later("total"), initial_value="{0}")
    total = g.lanes(4, "int f(int a, int b) { return a + b; }", x, old, name="total")
    return [(total, X.cumsum(0)), (total, X.cumsum(0))]


def one_lane_zip(g, x):
    return [(g.lanes(4, TWICE, g.node("zipxSY", g.lanes(4, NEXT, x))), 2 * X + 2)]


def zip_into_a_shrinking_function(g, x):
    a, b, c, d = unzip(g, x, 1, 1, 1, 1)
    both = g.node("zipxSY", g.map(NEXT, a), g.map(TWICE, b), c, d).via(array_size=4)
    fold = "void fold(const int* v, int* w) { w[0] = v[0] + v[2]; w[1] = v[1] + v[3]; }"
    folded = g.map(fold, both, outs=[{"array_size": 2}])
    return [(folded, X[:, :2] * [1, 2] + [1, 0] + X[:, 2:])]


def inputs_into_a_zip(g, x):
    both = g.node("zipxSY", g.input("p"), g.input("q"))
    return [(g.map(SUM, both.via(array_size=2)), [10 + 100] * len(X))]


def input_to_output(g, x):
    return [(x, X)]


def lanes_from_scalars_to_arrays(g, x):
    return [(g.lanes(4, SPREAD, x, outs=[{"array_size": 2}]), spread(X))]


def one_body_inside_and_outside_a_section(g, x):
    total = "int total(const int* v) { return v[0] + v[1] + v[2] + v[3]; }"
    y = g.map(NEXT, g.map(total, section(g, x, NEXT).via(array_size=4)))
    return [(y, X.sum(1) + 5)]


def identical_sections(g, x):
    between = g.node("delaySY", section(g, x, TWICE), initial_value="{1, 2, 3, 4}")
    return [(section(g, between, TWICE), np.vstack([[2, 4, 6, 8], 4 * X[:-1]]))]


def parameter_order(g, x):
    """f2cc moves the parameters of a fused section or a one-input zipWithN last."""
    first = g.map(NEXT, g.input("r"))
    second = g.apply("mapSY", TWICE, g.input("s"))
    return [
        (section(g, x, TWICE), 2 * X),
        (first, [1001] * len(X)),
        (second, [20000] * len(X)),
    ]


DEFECTS = [
    array_pieces,
    scalar_lanes,
    chain_that_fills_an_array,
    permuted_lanes,
    equal_bodies_of_different_types,
    functions_with_one_name,
    outputs_that_share_results,
    accumulator_with_two_outputs,
    one_lane_zip,
    zip_into_a_shrinking_function,
    inputs_into_a_zip,
    input_to_output,
    lanes_from_scalars_to_arrays,
    one_body_inside_and_outside_a_section,
    identical_sections,
    parameter_order,
]

# The inputs p, q, r and s come before x.
DRIVER = """#include <stdio.h>
#include "m.h"
int main(void) {
  static const int x[][4] = {%s};
  for (int t = 0; t < 3; t++) {
    int y[%d][8] = {{0}};
    executeModel(10, 100, 1000, 10000, x[t], %s);
    for (unsigned k = 0; k < sizeof y / sizeof(int); k++)
      printf("%%d ", y[k / 8][k %% 8]);
  }
}
"""


def test_defects(forsyde, target):
    """All in one model, to build just one program."""
    g = Graph()
    x = g.input("x", "int", 4)
    cases = [(d.__name__, *output) for d in DEFECTS for output in d(g, x)]
    for k, (_, signal, _) in enumerate(cases):
        g.output(f"y{k:02}", signal)
    ticks = ", ".join("{" + ", ".join(map(str, tick)) + "}" for tick in X)
    outputs = ", ".join(f"y[{k}]" for k in range(len(cases)))
    driver = forsyde.write("driver.c", DRIVER % (ticks, len(cases), outputs))

    platform, compiler, source = "C", "cc", "m.c"
    if target == "gpu":
        platform, compiler, source = "CUDA", find_cuda_tool("nvcc"), "m.cu"
        if not compiler:
            pytest.skip("unsupported: there is no nvcc")
    f2cc = forsyde.program.with_name("f2cc")
    forsyde.execute(f2cc, "-tp", platform, forsyde.write("m.graphml", g))
    forsyde.execute(compiler, source, driver)
    printed = np.array(forsyde.execute("./a.out").stdout.split(), int)
    results = printed.reshape(len(X), len(cases), 8).swapaxes(0, 1)
    for (name, _, expected), result in zip(cases, results, strict=True):
        tokens = np.reshape(expected, (len(X), -1))
        np.testing.assert_array_equal(result[:, : tokens.shape[1]], tokens, name)
