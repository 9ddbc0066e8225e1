"""Windows, histories and columns whose subscripts depend on data, against NumPy.

Each test also finds in the plan that the function's input is not put together.
"""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from windows import look_back, slide

LAZY = r"plan\.lazy"


def pick(points, numbers):
    """The point with that number, for each lane."""
    return np.take_along_axis(np.stack(points), numbers[None].astype(int), 0)[0]


@pytest.mark.parametrize("border", ["clamp", "mirror", "wrap", "zero"])
def test_a_window(build_graph, border):
    function = (
        "int f(const int p[7][9], uint8_t n) { return p[n % 7][n % 9] - p[3][4]; }"
    )
    g = Graph()
    x = g.lanes(
        "21 141", "int f(int x) { return 3 * x + 1; }", g.input("x", "int", "21 141")
    )
    p, n = x.via(window="7 9", border=border), g.input("n", "uint8_t", "21 141")
    g.output("y", g.lanes("21 141", function, p, n))
    x, n = make_noise((2, 21, 141), np.int32), make_noise((2, 21, 141), np.uint8)
    points = list(slide(3 * x + 1, (7, 9), border))
    library = build_graph(
        g, {"x": x, "n": n}, pick(points, n % 7 * 9 + n % 9) - points[31]
    )
    library.expect(LAZY)
    library.run_in_every_way(1, 1)


@pytest.mark.parametrize(("lanes", "count"), [(1, 40_000), (3, 50), (70, 300)])
def test_a_delay_that_varies(build_graph, lanes, count):
    function = f"""double f(const double *past, uint16_t delay) {{
      const double *at = past + {count - 1} - delay % 49;
      return at[0] - 0.5 * at[-1];
    }}"""
    g = Graph()
    past = g.input("x", "double", lanes).via(history=count)
    g.output("y", g.lanes(lanes, function, past, g.input("delay", "uint16_t", lanes)))
    x, delay = make_noise((131, lanes), np.float64), make_noise((131, lanes), np.uint16)
    points = look_back(x, 50)
    y = pick(points, 49 - delay % 49) - 0.5 * pick(points, 48 - delay % 49)
    library = build_graph(g, {"x": x, "delay": delay}, y)
    library.expect(LAZY)
    library.run_in_every_way(1, 30, 100)


def test_loops_that_walk_as_far_as_the_data_say(build_graph):
    function = """int f(const int16_t *p, uint8_t n) {
      int s = 0;
      for (const int16_t *q = p + n % 5; q < p + 35 - n % 3; q += 1 + (*q & 1)) s += *q;
      return s;
    }"""

    def expect(p, n):
        s, at = 0, n % 5
        while at < 35 - n % 3:
            s, at = s + p[at], at + 1 + (p[at] & 1)
        return s

    g = Graph()
    p = g.input("x", "int16_t", "13 37").via(window="5 7")
    g.output("y", g.lanes("13 37", function, p, g.input("n", "uint8_t", "13 37")))
    x, n = make_noise((1, 13, 37), np.int16), make_noise((1, 13, 37), np.uint8, seed=1)
    windows = np.stack(list(slide(x, (5, 7))), -1).reshape(-1, 35).tolist()
    y = np.int32([list(map(expect, windows, n.ravel().tolist()))])
    library = build_graph(g, {"x": x, "n": n}, y)
    library.expect(LAZY)
    library.run_in_every_way()


def test_pointers_that_step_before_the_start(build_graph):
    function = """int f(const int *p, uint8_t n) {
      const int *at = p + 34 - n;
      int s = *(at < p ? p : at);
      for (const int *q = p + 34; q >= p; q--) s = 3 * s + *q;
      return s;
    }"""
    g = Graph()
    past = g.input("x", "int", 5).via(history=35)
    g.output("y", g.lanes(5, function, past, g.input("n", "uint8_t", 5)))
    x, n = make_noise((60, 5), np.int32), make_noise((60, 5), np.uint8) % 50
    points = look_back(x, 35)
    y = pick(points, np.maximum(34 - n.astype(int), 0))
    for point in reversed(points):
        y = 3 * y + point
    library = build_graph(g, {"x": x, "n": n}, y)
    library.expect(LAZY)
    library.run_in_every_way(1, 59)


def test_a_search_and_then_the_fields_of_what_it_found(build_graph):
    function = """float f(const Cell p[45]) {
      int best = 0;
      uint8_t most = 0;
      for (int k = 0; k < 45; k++)
        if (p[k].key > most) most = p[k].key, best = k;
      Cell copy = p[44 - best];
      return p[best].parts[most & 1] + copy.parts[1];
    }"""
    g = Graph(c_prelude="typedef struct { uint8_t key; float parts[2]; } Cell;")
    make = "Cell f(uint8_t key, float v) { return (Cell){key, {v, -2 * v}}; }"
    inputs = g.input("key", "uint8_t", "23 57"), g.input("v", "float", "23 57")
    cells = g.lanes("23 57", make, *inputs)
    g.output("y", g.lanes("23 57", function, cells.via(window="9 5")))
    key, v = make_noise((1, 23, 57), np.uint8), make_noise((1, 23, 57))
    keys, values = list(slide(key, (9, 5))), list(slide(v, (9, 5)))
    best = np.argmax(keys, 0)
    scale = np.float32([1, -2])[np.max(keys, 0) & 1]
    y = scale * pick(values, best) - 2 * pick(values, 44 - best)
    library = build_graph(g, {"key": key, "v": v}, y)
    library.expect(LAZY)
    library.run_in_every_way()


def test_a_column(build_graph):
    function = """int f(const int *column) {
      int at = 0;
      for (int hop = 0; hop < 3; hop++) at = column[at];
      return at;
    }"""
    g = Graph()
    column = g.input("x", "int", "300 70").via(axes="* 0")
    g.output("y", g.lanes(70, function, column))
    x, y = np.random.default_rng(0).integers(0, 300, (2, 300, 70), np.int32), 0
    for _ in range(3):
        y = x[np.arange(2)[:, None], y, np.arange(70)]
    library = build_graph(g, {"x": x}, y)
    library.expect(LAZY)
    assert len(library.get_kernels()) == 1
    library.run_in_every_way(1, 1)
