"""Functions that fill a long result, whose trips a GPU may run as lanes."""

import numpy as np
import pytest
from compiled import Case
from graphs import Graph
from harness import make_noise
from windows import look_back

pytestmark = pytest.mark.parametrize(
    "target", [pytest.param("gpu", marks=pytest.mark.gpu)]
)

J = np.arange(40, dtype=np.uint32)
EACH = "for (int j = 0; j < 40; j++) "
# The body, the elements of its result, what it computes, and whether it is spread.
BODIES = {
    "backwards": (EACH + "y[j] = x[39 - j] * j;", 40, lambda x: x[..., ::-1] * J, True),
    "counters": (
        "for (int j = 0, k = 7; j < 40; j++, k += 3) y[j] = x[k % 40];",
        40,
        lambda x: x[..., (7 + 3 * J) % 40],
        True,
    ),
    "counters from the input": (
        "unsigned k = x[0]; " + EACH + "{ y[j] = k; k += x[1]; }",
        40,
        lambda x: x[..., :1] + x[..., 1:2] * J,
        True,
    ),
    "shares": (
        EACH
        + "for (int k = 0; k < 3; k++) { y[3 * j + k] = x[j]; y[3 * j + k] += k; }",
        120,
        lambda x: x.repeat(3, -1) + np.tile(J[:3], 40),
        True,
    ),
    "sums": (
        EACH + "{ y[j] = 0; for (int k = 0; k < 40; k++) y[j] += x[k] * (j ^ k); }",
        40,
        lambda x: x @ (J[:, None] ^ J),
        True,
    ),
    "carried": (
        "unsigned s = 0; " + EACH + "y[j] = s += x[j];",
        40,
        lambda x: x.cumsum(-1, np.uint32),
        False,
    ),
    "read back": (
        EACH + "y[j] = x[j] + (j ? y[j - 1] : 0);",
        40,
        lambda x: x.cumsum(-1, np.uint32),
        False,
    ),
    "scattered": (EACH + "y[39 - j] = x[j];", 40, lambda x: x[..., ::-1], False),
    "mended": (
        EACH + "y[j] = x[j]; y[5] = 0;",
        40,
        lambda x: x * (J != 5),
        False,
    ),
}


@pytest.mark.parametrize("name", BODIES)
def test_bodies(build_graph, name):
    body, size, compute, is_spread = BODIES[name]
    g = Graph()
    function = f"void f(const unsigned x[40], unsigned y[{size}]) {{ {body} }}"
    g.output("y", g.lanes(3, function, g.input("x", "unsigned", "3 40")))
    x = make_noise((5, 3, 40), np.uint32)
    library = build_graph(g, {"x": x}, compute(x))
    assert ("@f_trip" in "".join(library.get_kernels())) == is_spread
    library.run(2, 3)


def test_a_result_after_the_loop(build):
    g = Graph()
    function = """void f(const unsigned x[40], unsigned *z, unsigned y[40]) {
      unsigned k = 1;
      for (int j = 0; j < 40; j++, k += x[0]) y[j] = x[j] * k;
      *z = k;
    }"""
    x = g.input("x", "unsigned", 40)
    z, y = g.node("mapSY", x, procfun_arg=function, outs=[{}, {}])
    g.output("y", y)
    g.output("z", z)
    x = make_noise((5, 40), np.uint32)
    outputs = {"y": x * (1 + x[:, :1] * J), "z": 1 + 40 * x[:, 0]}
    library = build(Case(g, {"x": x}, outputs))
    library.expect("@f_trip", ["y"])
    library.expect("@f_rest", ["z"])
    library.run(2, 3)


def test_history(build_graph):
    g = Graph()
    function = "void f(const unsigned x[80], unsigned y[40]) { %s }"
    x = g.input("x", "unsigned", 40).via(history=2)
    g.output("y", g.map(function % (EACH + "y[j] = x[j] - x[79 - j];"), x))
    x = make_noise((7, 40), np.uint32)
    old, new = look_back(x, 2)
    library = build_graph(g, {"x": x}, old - new[:, ::-1])
    library.expect("@f_trip")
    library.run(2, 5)
