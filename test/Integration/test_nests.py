"""Counted loops inside functions, tiled and jammed, against NumPy.

NumPy takes the trips in the function's order, and the floats round, so any other
order shows. Each test also finds its tiles or patches in the plan.
"""

import itertools

import numpy as np
import pytest
from compiled import PLAIN
from graphs import Graph
from harness import make_noise
from windows import look_back, slide

ELEMENTS = {"float": np.float32, "double": np.float64, "uint8_t": np.uint8}
GATHERS = r"(?s)plan\.shared.*plan\.lockstep"
# A loop that fills a panel stands in the `main` region of another.
SLICES = r"(?s)} main {.*scf\.for.*plan\.forall"


def spell(numbers):
    return " ".join(map(str, numbers))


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
def test_windows(build_graph, element, shape, window, border):
    g = Graph()
    p = g.input("x", element, spell(shape)).via(window=spell(window), border=border)
    g.output("y", g.lanes(spell(shape), WEIGH.format(element, np.prod(window)), p))
    x = make_noise((2, *shape), ELEMENTS[element])
    library = build_graph(g, {"x": x}, weigh(slide(x, window, border)))
    library.expect(GATHERS)
    library.run_in_every_way(1, 1)


@pytest.mark.parametrize(
    ("lanes", "count", "ticks"),
    [(1, 255, 3301), (3, 37, 1103), (1, 13001, 47), (70, 41, 133)],
)
def test_histories(build_graph, lanes, count, ticks):
    g = Graph()
    x = g.input("x", "float", lanes)
    past = g.lanes(lanes, "float f(float x) { return x * x - 1; }", x)
    g.output("y", g.lanes(lanes, WEIGH.format("float", count), past.via(history=count)))
    x = make_noise((ticks, lanes))
    library = build_graph(g, {"x": x}, weigh(look_back(x * x - np.float32(1), count)))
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
def test_products(build_graph, target, kind, rows, columns, length, of_rows):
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
    library = build_graph(g, {"a": a, "b": b}, y)
    # Nothing is transposed beforehand.
    assert len(library.get_kernels()) == 1
    library.expect(SLICES if target == "gpu" else r"plan\.lockstep")
    library.run_in_every_way(1, 1)


@pytest.mark.parametrize(("rows", "length"), [(150, 333), (24, 40), (64, 64)])
def test_a_matrix_times_each_token(build_graph, target, rows, length):
    function = f"""float f(const float *row, const float *x) {{
      float s = 0;
      for (int k = 0; k < {length}; k++) s += row[k] * x[k];
      return s;
    }}"""
    matrix = np.random.default_rng(1).integers(-9, 10, (rows, length))
    g = Graph()
    port = {"type": "float", "shape": f"{rows} {length}"}
    numbers = ", ".join(map(str, matrix.flat))
    weights = g.node("constantSY", initial_value=f"{{{numbers}}}", outs=[port])
    x = g.input("x", "float", length)
    delta = g.lanes(
        length, "float f(const float p[2]) { return p[1] - p[0]; }", x.via(history=2)
    )
    g.output("y", g.lanes(rows, function, weights, delta.via(access="whole")))
    x = make_noise((141, length))
    delta, y = x - look_back(x, 2)[0], np.zeros((141, rows), np.float32)
    for k in range(length):
        y += matrix[:, k].astype(np.float32) * delta[:, k, None]
    library = build_graph(g, {"x": x}, y)
    library.expect(r"plan\.chunks \? " if target == "gpu" else r"plan\.lockstep")
    library.run_in_every_way(1, 70, 70)
    if target == "gpu":
        library.divide("ticks")


def test_subscripts_with_the_coordinates_of_the_lane(build_graph, target):
    """A product, a sliding correlation and a reversed one, all of whole tokens."""
    function = """int f(const int a[37][150], const int *b, int i, int j) {
      int s = 0;
      for (int k = 0; k < 150; k++)
        s += a[i][k] * b[70 * k + j] + b[j + k] - b[500 - j - 2 * k];
      return s;
    }"""
    g = Graph()
    a, b = g.input("a", "int", "37 150"), g.input("b", "int", "150 70")
    place = g.node("indexSY", shape="37 70", outs=[{}, {}])
    tokens = a.via(access="whole"), b.via(access="whole")
    g.output("y", g.lanes("37 70", function, *tokens, *place))
    a, b = make_noise((2, 37, 150), np.int32), make_noise((2, 150, 70), np.int32, 1)
    flat, (j, k) = b.reshape(2, -1), np.indices((70, 150))
    sums = (flat[:, j + k] - flat[:, 500 - j - 2 * k]).sum(2, np.int32)
    library = build_graph(g, {"a": a, "b": b}, a @ b + sums[:, None])
    library.expect(GATHERS if target == "gpu" else r"plan\.lockstep")
    library.run_in_every_way(1, 1)


def test_nearest_centres(build_graph, target):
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
    library = build_graph(g, {"x": x, "centres": centres}, y)
    library.expect(GATHERS if target == "gpu" else r"plan\.lockstep")
    library.run_in_every_way(1, 1)


def test_loops_in_a_row_with_pointers_and_fields(build_graph):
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
    library = build_graph(g, {"flag": flag, "value": value}, spread * values[17])
    library.expect(GATHERS)
    library.run_in_every_way()


def test_loops_that_are_skipped_or_left(build_graph):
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
    library = build_graph(g, {"x": x}, np.int32([[expect(p) for p in windows]]))
    library.expect(GATHERS)
    library.run_in_every_way()


def test_one_element_of_a_long_history(build_graph):
    g = Graph()
    past = g.input("x", "int").via(history=20_000)
    g.output("y", g.lanes(1, "int f(const int *p) { return p[19990]; }", past))
    x = make_noise((50, 1), np.int32)
    library = build_graph(g, {"x": x}, look_back(x, 10)[0])
    assert "20000xi32" not in library.get_writers("y")
    library.run(3, 47)


def test_a_return_from_within_loops(build_graph):
    function = """float f(const float p[35]) {
      for (int i = 0; i < 35; i++) {
        int less = 0;
        for (int j = 0; j < 35; j++) less += p[j] < p[i];
        if (less == 17) return p[i];
      }
      return -9;
    }"""
    g = Graph()
    p = g.input("x", "float", "19 43").via(window="5 7", border="wrap")
    g.output("y", g.lanes("19 43", function, p))
    x = np.random.default_rng(0).permutation(19 * 43).astype("f4").reshape(1, 19, 43)
    library = build_graph(g, {"x": x}, np.median(list(slide(x, (5, 7), "wrap")), 0))
    library.expect(GATHERS)
    library.run_in_every_way()


@pytest.mark.parametrize(("piece", "count"), [(7, 15), (13, 10)])
def test_few_ticks_of_long_pieces(build_graph, piece, count):
    """A decimating filter has many taps, but only a short history."""
    g = Graph()
    past = g.input("x", "float", piece).via(history=count)
    g.output("y", g.lanes(1, WEIGH.format("float", count * piece), past))
    x = make_noise((701, piece))
    points = [row[:, k] for row in look_back(x, count) for k in range(piece)]
    library = build_graph(g, {"x": x}, weigh(points)[:, None])
    library.expect(GATHERS)
    library.run_in_every_way(3, 698)


def test_a_window_of_many_channels(build_graph):
    g = Graph()
    p = g.input("x", "float", "9 37 48").via(window="3 3", border="zero")
    g.output("y", g.lanes("9 37", WEIGH.format("float", 9 * 48), p))
    x = make_noise((1, 9, 37, 48))
    points = [q[..., k] for q in slide(x, (3, 3, 1), "zero") for k in range(48)]
    library = build_graph(g, {"x": x}, weigh(points))
    library.expect(GATHERS)
    library.run_in_every_way()


def test_a_sparse_stencil_needs_no_panel(build_graph):
    function = """float f(const float p[7][7][7]) {
      float s = p[3][3][3];
      for (int k = 1; k < 4; k++)
        s += (p[3 + k][3][3] + p[3][3 - k][3] + p[3][3][3 + k]) * k;
      return s;
    }"""
    g = Graph()
    p = g.input("x", "float", "9 11 140").via(window="7 7 7", border="mirror")
    g.output("y", g.lanes("9 11 140", function, p))
    x = make_noise((1, 9, 11, 140))
    p = np.reshape(list(slide(x, (7, 7, 7), "mirror")), (7, 7, 7, *x.shape))
    y = p[3, 3, 3]
    for k in 1, 2, 3:
        y = y + (p[3 + k, 3, 3] + p[3, 3 - k, 3] + p[3, 3, 3 + k]) * np.float32(k)
    library = build_graph(g, {"x": x}, y)
    assert "plan.shared" not in library.get_writers("y")
    assert "343xf32" not in library.get_writers("y")
    library.run_in_every_way()


def test_the_rows_of_a_large_matrix(build_graph):
    """There are too few of them for a GPU, so more threads gather than add."""
    g = Graph()
    g.output(
        "y", g.lanes(77, WEIGH.format("float", 1501), g.input("x", "float", "77 1501"))
    )
    x = make_noise((2, 77, 1501))
    build_graph(g, {"x": x}, weigh(np.moveaxis(x, 2, 0))).run_in_every_way(1, 1)


def test_explain_names_a_window_that_is_not_tiled(forsyde):
    g = Graph()
    p = g.input("x", "int", "64 64").via(window="7 7")
    function = """int f(const int p[49]) {
      const int *middle = p[0] & 1 ? p + 24 : (const int[]){1, 2, 3};
      return middle[p[1] & 1] + middle[2];
    }"""
    g.output("y", g.lanes("64 64", function, p))
    report = forsyde("explain", forsyde.write("model.graphml", g)).stdout
    assert "not tiled" in report
    assert "each item gets a copy" in report


def test_loops_whose_results_are_dead(forsyde, build_graph):
    """Their reads leave nothing behind that a later variable could be taken for."""
    search = """s = 9999, best = 0;
      for (int i = 0; i < 9; i++) {
        double r = 0;
        for (int j = 0; j < 10; j++) r += (a[i][%s] - b[j]) * (a[i][%s] - b[j]);
        if (r < s) s = r, best = i;
      }"""
    function = (
        "double f(const double a[9][10], const double b[10]) { double s; int best;"
    )
    function += "".join(search % (j, j) for j in ("j", "9 - j", "j"))
    g = Graph()
    a, b = g.input("a", "double", "9 10"), g.input("b", "double", "99 10")
    g.output(
        "y", g.lanes(99, function + "return s + best; }", a.via(access="whole"), b)
    )
    a, b = (np.round(5 * make_noise((2, n, 10), "f8")) for n in (9, 99))
    distances = ((a[:, None] - b[:, :, None]) ** 2).sum(axis=-1)
    library = build_graph(g, {"a": a, "b": b}, distances.min(-1) + distances.argmin(-1))
    library.run(2)
    command = "compile", "model.graphml", "--emit=ptx", "-o", "-"
    assert len({forsyde(*command, env=PLAIN).stdout for _ in range(4)}) == 1
