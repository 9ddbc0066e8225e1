"""Counted loops inside functions, tiled and jammed, against NumPy.

NumPy takes the trips in the function's order, and the floats round, so any other
order shows. Each test also finds its tiles or patches in the plan.
"""

import dataclasses
import itertools

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from test_transformations import Library

PADDING = {"clamp": "edge", "mirror": "reflect", "wrap": "wrap", "zero": "constant"}
ELEMENTS = {"float": np.float32, "double": np.float64, "uint8_t": np.uint8}
GATHERS = r"(?s)plan\.shared.*plan\.lockstep"
# A loop that fills a panel stands in the `main` region of another.
SLICES = r"(?s)} main {.*scf\.for.*plan\.forall"


@dataclasses.dataclass
class Model:
    graph: Graph
    inputs: dict
    outputs: dict

    @property
    def ticks(self):
        return len(self.outputs["y"])


@pytest.fixture
def build(forsyde, target):
    def build(graph, inputs, y, *options):
        model = Model(graph, inputs, {"y": y})
        return Library(forsyde, target, model).compile(*options)

    return build


def spell(numbers):
    return " ".join(map(str, numbers))


def slide(x, window, border="clamp"):
    """The points of each lane's window in row-major order; ticks come first."""
    padded = np.pad(x, [(0, 0), *((n // 2, n // 2) for n in window)], PADDING[border])
    for first in itertools.product(*map(range, window)):
        box = (slice(a, a + n) for a, n in zip(first, x.shape[1:], strict=True))
        yield padded[(slice(None), *box)]


def look_back(x, count):
    """The last `count` tokens at each tick, the oldest first."""
    padded = np.concatenate([np.zeros((count - 1, *x.shape[1:]), x.dtype), x])
    return [padded[k : k + len(x)] for k in range(count)]


def weigh(points):
    """What WEIGH computes."""
    s = 0
    for k, point in enumerate(points):
        s = s + point * point.dtype.type(k % 7 + 1)
    return s


WEIGH = """{0} f(const {0} p[{1}]) {{
  {0} s = 0;
  for (int k = 0; k < {1}; k++) s += p[k] * ({0})(k % 7 + 1);
  return s;
}}"""


@pytest.mark.parametrize(
    ("element", "shape", "window", "border"),
    [
        ("float", (45, 132), (7, 7), "clamp"),
        ("float", (37, 101), (5, 9), "zero"),
        ("float", (70, 33), (35, 1), "mirror"),
        ("double", (1001,), (65,), "wrap"),
        ("uint8_t", (19, 41, 3), (7, 7, 1), "mirror"),
        ("float", (5, 9, 35), (3, 5, 3), "wrap"),
        ("float", (6, 7), (9, 11), "clamp"),
    ],
)
def test_windows(build, element, shape, window, border):
    g = Graph()
    p = g.input("x", element, spell(shape)).via(window=spell(window), border=border)
    g.output("y", g.lanes(spell(shape), WEIGH.format(element, np.prod(window)), p))
    x = make_noise((2, *shape), ELEMENTS[element])
    library = build(g, {"x": x}, weigh(slide(x, window, border)))
    library.expect(GATHERS)
    library.run_in_every_way(1, 1)


@pytest.mark.parametrize(
    ("lanes", "count", "ticks"),
    [(1, 255, 3301), (3, 37, 1103), (1, 13001, 47), (70, 41, 133)],
)
def test_histories(build, lanes, count, ticks):
    g = Graph()
    x = g.input("x", "float", lanes)
    past = g.lanes(lanes, "float f(float x) { return x * x - 1; }", x)
    g.output("y", g.lanes(lanes, WEIGH.format("float", count), past.via(history=count)))
    x = make_noise((ticks, lanes))
    library = build(g, {"x": x}, weigh(look_back(x * x - np.float32(1), count)))
    library.expect(GATHERS if lanes < 70 else r"plan\.lockstep")
    library.run_in_every_way(1, 30, ticks - 31)
    if lanes == 1:
        # The map before the history is computed as its tile gathers.
        assert len(library.get_kernels()) == 1


PRODUCTS = {
    "sums": ("float", "s += a[k] * b[k]", lambda s, a, b: s + a * b),
    "paths": (
        "uint8_t",
        "if (a[k] / 2 + b[k] / 2 > s) s = a[k] / 2 + b[k] / 2",
        lambda s, a, b: np.maximum(s, a // 2 + b // 2),
    ),
    "distances": (
        "double",
        "s += (a[k] - b[k]) * (a[k] - b[k])",
        lambda s, a, b: s + (a - b) * (a - b),
    ),
}


@pytest.mark.parametrize(
    ("kind", "rows", "columns", "length", "of_rows"),
    [
        ("sums", 68, 72, 300, False),
        ("sums", 35, 67, 517, True),
        ("paths", 41, 39, 1201, False),
        ("distances", 67, 3, 203, True),
    ],
)
def test_products(build, target, kind, rows, columns, length, of_rows):
    element, step, apply = PRODUCTS[kind]
    function = f"""{element} f(const {element} *a, const {element} *b) {{
      {element} s = 0;
      for (int k = 0; k < {length}; k++) {step};
      return s;
    }}"""
    shape = (columns, length) if of_rows else (length, columns)
    g = Graph()
    left = g.input("a", element, f"{rows} {length}").via(axes="0 *")
    right = g.input("b", element, spell(shape)).via(axes="1 *" if of_rows else "* 1")
    product = g.lanes(f"{rows} {columns}", function, left, right)
    g.output("y", product)
    a = make_noise((2, rows, length), ELEMENTS[element])
    b = make_noise((2, *shape), ELEMENTS[element], seed=1)
    y = np.zeros((2, rows, columns), a.dtype)
    for k in range(length):
        y = apply(y, a[:, :, k, None], b[:, None, :, k] if of_rows else b[:, None, k])
    library = build(g, {"a": a, "b": b}, y)
    # Nothing is transposed beforehand.
    assert len(library.get_kernels()) == 1
    library.expect(SLICES if target == "gpu" else r"plan\.lockstep")
    library.run_in_every_way(1, 1)


def test_nearest_centres(build, target):
    """The inner loop's sum, and what the outer one keeps, differ for each item."""
    function = """int f(const float p[5], const float centres[1301][5]) {
      int best = 0;
      float least = 1e30f;
      for (int c = 0; c < 1301; c++) {
        float d = 0;
        for (int k = 0; k < 5; k++) d += __builtin_fabsf(p[k] - centres[c][k]);
        if (d < least) least = d, best = c;
      }
      return best;
    }"""
    g = Graph()
    table = g.input("centres", "float", "1301 5").via(access="whole")
    g.output("y", g.lanes(77, function, g.input("x", "float", "77 5"), table))
    x, centres = make_noise((2, 77, 5)), make_noise((2, 1301, 5), seed=1)
    distances = sum(abs(x[:, :, None, k] - centres[:, None, :, k]) for k in range(5))
    y = distances.argmin(2).astype(np.int32)
    library = build(g, {"x": x, "centres": centres}, y)
    library.expect(GATHERS if target == "gpu" else r"plan\.lockstep")
    library.run_in_every_way(1, 1)


def test_loops_in_a_row_with_pointers_and_fields(build):
    function = """float f(const Pair *p) {
      float mean = 0, spread = 0;
      for (const Pair *q = p; q != p + 35; q++) mean += q->value;
      mean /= 35;
      for (int i = 6; i >= 0; i -= 2)
        for (int j = 0; j < 5; j++)
          if (p[5 * i + j].flag & 1) spread += p[5 * i + j].value - mean;
      return spread * p[17].value;
    }"""
    g = Graph(c_prelude="typedef struct { uint8_t flag; float value; } Pair;")
    make = "Pair f(uint8_t flag, float value) { return (Pair){flag, value}; }"
    inputs = g.input("flag", "uint8_t", "23 57"), g.input("value", "float", "23 57")
    pairs = g.lanes("23 57", make, *inputs)
    g.output("y", g.lanes("23 57", function, pairs.via(window="7 5")))
    flag, value = make_noise((1, 23, 57), np.uint8), make_noise((1, 23, 57))
    flags, values = list(slide(flag, (7, 5))), list(slide(value, (7, 5)))
    mean, spread = sum(values) / np.float32(35), np.zeros_like(value)
    for i, j in itertools.product(range(6, -1, -2), range(5)):
        more = spread + (values[5 * i + j] - mean)
        spread = np.where(flags[5 * i + j] & 1, more, spread)
    library = build(g, {"flag": flag, "value": value}, spread * values[17])
    library.expect(GATHERS)
    library.run_in_every_way()


def test_loops_that_are_skipped_or_left(build):
    function = """int f(const int p[7][5]) {
      int s = 0;
      if (p[3][2] % 4 == 0) return -1;
      for (int i = 0; i < 7; i++) {
        for (int j = 0; j < 5; j++) {
          if (p[i][j] % 61 == 0) return s + 1000 * i;
          if (p[i][j] % 7 == 0) break;
          s += p[i][j] * (j + 1);
        }
        if (s & 1)
          for (int j = 0; j < 5; j++) s ^= p[i][4 - j];
      }
      for (int i = 0; i < 5; i++)
        for (int j = 0; j <= i; j++) s -= p[i][j];
      return s;
    }"""

    def expect(p):
        s = 0
        if p[3][2] % 4 == 0:
            return -1
        for i, row in enumerate(p):
            for j, value in enumerate(row):
                if value % 61 == 0:
                    return s + 1000 * i
                if value % 7 == 0:
                    break
                s += value * (j + 1)
            if s & 1:
                s ^= np.bitwise_xor.reduce(row)
        return s - np.tril(p[:5]).sum()

    g = Graph()
    p = g.input("x", "int", "21 45").via(window="7 5")
    g.output("y", g.lanes("21 45", function, p))
    x = np.random.default_rng(0).integers(1, 10_000, (1, 21, 45), np.int32)
    windows = np.stack(list(slide(x, (7, 5))), -1).reshape(-1, 7, 5)
    library = build(g, {"x": x}, np.int32([[expect(p) for p in windows]]))
    library.expect(GATHERS)
    library.run_in_every_way()


def test_one_element_of_a_long_history(build):
    g = Graph()
    past = g.input("x", "int").via(history=20_000)
    g.output("y", g.lanes(1, "int f(const int *p) { return p[19990]; }", past))
    x = make_noise((50, 1), np.int32)
    library = build(g, {"x": x}, look_back(x, 10)[0])
    assert "20000xi32" not in library.get_writers("y")
    library.run(3, 47)


def test_explain_names_a_window_that_is_not_tiled(forsyde):
    g = Graph()
    p = g.input("x", "int", "64 64").via(window="7 7")
    function = "int f(const int p[49]) { return p[(unsigned)p[24] % 49]; }"
    g.output("y", g.lanes("64 64", function, p))
    report = forsyde("explain", forsyde.write("model.graphml", g)).stdout
    assert "not tiled" in report
    assert "affine subscripts" in report
