"""Loops inside a function: what they read, and the small arrays that they walk."""

import re

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise

f32 = np.float32
STEP = "float t = x * x - y * y + c[0]; y = 2 * x * y + c[1]; x = t;"
OUT = "x * x + y * y > 4"
HELPER = """static int follow(const float *c, int limit) {
  float x = 0, y = 0;
  for (int n = 0; n < limit; n++) { if (%s) return n; %s }
  return limit;
}"""
ESCAPES = {
    "leave": f"int n; for (n = 0; n < 99; n++) {{ if ({OUT}) break; {STEP} }} *r = n;",
    "update": f"for (*r = 0; *r < 99; ++*r) {{ if ({OUT}) break; {STEP} }}",
    "delegate": "*r = follow(c, 99);",
}


def compile_to(forsyde, graph, *flags):
    return forsyde("compile", forsyde.write("m.graphml", graph), *flags).stdout


def make_escape(spelling):
    g = Graph(c_prelude=HELPER % (OUT, STEP))
    function = f"""void f(const float c[2], int r[1]) {{
      float x = 0, y = 0; (void)x; (void)y; {ESCAPES[spelling]} }}"""
    g.output("y", g.lanes(301, function, g.input("c", "float", "301 2")))
    return g


@pytest.mark.parametrize("spelling", ESCAPES)
def test_escape_times(run, spelling):
    c = make_noise((2, 301, 2))
    x = y = np.zeros((2, 301), f32)
    stays, expected = True, 0
    with np.errstate(all="ignore"):
        for _ in range(99):
            stays &= ~(x * x + y * y > 4)
            expected += stays
            x, y = x * x - y * y + c[..., 0], 2 * x * y + c[..., 1]
    result = run(make_escape(spelling), {"c": c})["y"]
    np.testing.assert_array_equal(result.reshape(2, 301), expected)


@pytest.mark.parametrize("spelling", ESCAPES)
def test_escape_loops_run_ahead_on_a_gpu(forsyde, spelling):
    ptx = compile_to(forsyde, make_escape(spelling), "--emit=ptx")
    eight_steps = 8 * 3
    assert max(part.count("mul.rn.f32") for part in ptx.split("bra")) >= eight_steps


def test_an_index_is_wild_where_it_is_not_used(run):
    function = """int f(int k, const int table[7]) {
      int n = 0, sum = 0;
      while (k >= 0 && k < 7 && sum < 1000) { sum += table[k]; n++; }
      for (;; n++) { if (sum < 1 || sum > 3000) break; sum += table[k]; }
      return n;
    }"""
    g = Graph()
    table = g.input("table", "int", 7).via(access="whole")
    g.output("y", g.lanes(203, function, g.input("k"), table))
    k = make_noise((1, 203), np.int32)
    k[:, ::3] %= 7
    steps = np.int32([[3, 50, 7, 999, 31, 11, 400]])
    expected = np.where((k >= 0) & (k < 7), 3000 // steps[0, k % 7] + 1, 0)
    np.testing.assert_array_equal(run(g, {"k": k, "table": steps})["y"], expected)


SORTS = {
    "insertion": """for (int i = 1; i < N; i++) {
        float v = a[i]; int j = i - 1;
        while (j >= 0 && a[j] > v) { a[j + 1] = a[j]; j--; }
        a[j + 1] = v; }""",
    "selection": """for (int i = 0; i < N - 1; i++) {
        int m = i;
        for (int j = i + 1; j < N; j++) if (a[j] < a[m]) m = j;
        swap(a + i, a + m); }""",
    "bubble": """for (int i = N - 1; i > 0; i--) {
        int moved = 0;
        for (float *p = a; p < a + i; p++)
          if (p[0] > p[1]) { swap(p, p + 1); moved = 1; }
        if (!moved) break; }""",
}
SWAP = "static void swap(float *a, float *b) { float t = *a; *a = *b; *b = t; }"


def make_sort(method, count):
    g = Graph(c_prelude=f"enum {{ N = {count} }}; {SWAP}")
    function = f"""void f(const float x[N], float a[N]) {{
      for (int i = 0; i < N; i++) a[i] = x[i];
      {SORTS[method]} }}"""
    g.output("y", g.lanes(67, function, g.input("x", "float", f"67 {count}")))
    return g


@pytest.mark.parametrize("method", SORTS)
@pytest.mark.parametrize("count", [9, 61], ids=["flat", "too_long"])
def test_sorts(run, method, count):
    x = np.round(make_noise((2, 67, count)) * 8) + 9
    result = run(make_sort(method, count), {"x": x})["y"]
    np.testing.assert_array_equal(result.reshape(x.shape), np.sort(x))


@pytest.mark.parametrize("method", SORTS)
def test_sorts_stay_in_registers(forsyde, method):
    ptx = compile_to(forsyde, make_sort(method, 9), "--emit=ptx")
    assert ".local" not in ptx
    assert re.search(r"selp|min\.", ptx)


def add_in_order(products):
    return np.cumsum(products, -1, dtype=products.dtype)[..., -1]


@pytest.mark.parametrize("lanes", [5, 63, 301])
def test_a_long_filter_and_its_tail(run, lanes):
    function = """float f(const float *x, const float w[101], int i) {
      float s = 0;
      for (int k = 0; k < 101; k++) s += w[k] * x[i + k];
      return s;
    }"""
    g = Graph()
    x = g.input("x", "float", lanes + 100).via(access="whole")
    w = g.input("w", "float", 101).via(access="whole")
    g.output("y", g.lanes(lanes, function, x, w, g.node("indexSY", shape=lanes)))
    x, w = make_noise((2, lanes + 100)), make_noise((2, 101), seed=1)
    windows = np.lib.stride_tricks.sliding_window_view(x, 101, 1)
    result = run(g, {"x": x, "w": w})["y"]
    np.testing.assert_array_equal(result, add_in_order(w[:, None] * windows))


@pytest.mark.parametrize("element", ["float", "double"])
@pytest.mark.parametrize("length", [13, 203])
def test_a_row_for_each_lane(run, element, length):
    function = f"""{element} f(const {element} *row, const {element} *v) {{
      {element} s = 0;
      for (int k = 0; k < {length}; k++) s += row[k] * v[k];
      return s;
    }}"""
    g = Graph()
    v = g.input("v", element, length).via(access="whole")
    g.output("y", g.lanes(71, function, g.input("a", element, f"71 {length}"), v))
    dtype = f32 if element == "float" else np.float64
    a, v = make_noise((2, 71, length), dtype), make_noise((2, length), dtype, 1)
    result = run(g, {"a": a, "v": v})["y"]
    np.testing.assert_array_equal(result, add_in_order(a * v[:, None]))


@pytest.mark.parametrize("width", [1, 18, 1031])
def test_items_that_read_at_half_their_coordinate(run, width):
    """The window makes tiles, whose rows start at odd and at even items."""
    half = (width + 1) // 2
    function = f"""int f(const int *p, int y, int x) {{
      return (x | y) & 1 ? -x : p[y / 2 * {half} + x / 2];
    }}"""
    g = Graph()
    shape = f"77 {width}"
    small = g.input("p", "int", f"39 {half}").via(access="whole")
    y, x = g.node("indexSY", shape=shape, outs=[{}, {}])
    large = g.lanes(shape, function, small, y, x)
    corners = "int g(const int p[9]) { return p[0] - p[8]; }"
    g.output("y", g.lanes(shape, corners, large.via(window="3 3")))
    p = make_noise((1, 39, half), np.int16).astype(np.int32)
    expected = np.tile(-np.arange(width), (77, 1))
    expected[::2, ::2] = p[0]
    padded = np.pad(expected, 1, "edge")
    result = run(g, {"p": p})["y"].reshape(77, width)
    np.testing.assert_array_equal(result, padded[:-2, :-2] - padded[2:, 2:])


# Functions that tempt a pass to assume too much. The reference judges them.
TRAPS = {
    "pointer_into_output": """void f(const int p[65], int k, int y[2]) {
      y[0] = y[1] = 0;
      int *q = &y[k & 1];
      for (int i = 0; i < 65; i++) *q += p[i];
    }""",
    "least_size": """
    __attribute__((noinline)) static void h(int y[restrict static 4], int k) {
      for (int i = 0; i < (k & 63); i++) y[(i * k) & 15] += i;
    }
    void f(const int p[65], int k, int y[16]) {
      for (int i = 0; i < 16; i++) y[i] = 0;
      h(y, k);
      h(y, p[0]);
    }""",
    "restrict_in_each_trip": """
    static void step(int *restrict to, const int *restrict from, int *r) {
      *to = *r = *r * 7 + *from;
    }
    int f(const int p[65], int k) {
      int big[200], a[4] = {1, 2, 3, 4}, r = 0, at = (k & 63) * 2;
      for (int i = 0; i < 200; i++) big[i] = i * p[7];
      for (int i = 0; i < 4; i++) {
        for (int j = 0; j <= i; j++) a[j] = a[j] * 3 + p[j];
        step(&big[at + (i & 1)], &big[at + (p[6] > 5000 ? 3 : 1) - (i & 1)], &r);
      }
      return r + a[0] + a[1] + a[2] + a[3];
    }""",
    "padded_elements": """typedef struct { long double a[2]; int b[4]; } S;
    void f(const int p[65], int k, S y[1]) {
      for (int i = 0; i < 4; i++) y->b[i] = p[i];
      y->a[0] = y->a[1] = 0;
      for (int i = 0; i < (k & 63); i++) y->a[(i * k >> 2) & 1] += i;
    }""",
}


def check(forsyde, target, graph):
    model = forsyde.write("m.graphml", graph)
    forsyde("check", model, f"--target={target}", "--ticks=2")


@pytest.mark.parametrize("trap", TRAPS)
def test_traps(forsyde, target, trap):
    if (trap, target) == ("padded_elements", "gpu"):
        pytest.skip("a GPU has no long double")
    g = Graph(c_prelude=TRAPS[trap])
    x = g.input("x", "int", 64)
    g.output("y", g.lanes(64, "f", x.via(window=65), x))
    check(forsyde, target, g)


def test_first_lane_before_the_start_of_a_token(forsyde, target):
    function = """float f(const float *t, int i, uint8_t m) {
      float s = 0;
      for (int k = -m; k <= m; k++)
        if (i + k >= 0 && i + k < 256) s += t[i + k];
      return s;
    }"""
    g = Graph()
    t, m = g.input("t", "float", 256), g.input("m", "uint8_t", 1)
    lane = g.node("indexSY", shape=256)
    whole = {"access": "whole"}
    g.output("y", g.lanes(256, function, t.via(**whole), lane, m.via(**whole)))
    check(forsyde, target, g)


def test_one_function_on_tokens_of_two_sizes(forsyde, target):
    g = Graph(
        c_prelude="""void f(const int *t, int n, int k, int *y) {
          int j = (k & 15) < n ? k & 15 : 0;
          for (int i = 0; i < n; i++) y[i] = 0;
          for (int i = 0; i < (k & 63); i++) {
            if (y[0] > 1000) break;
            if (i & 1) y[(unsigned)(i * k) % n] += t[j] & 255;
          }
        }"""
    )
    k = g.input("k", "int", 64)
    for n in 4, 16:
        table = g.input(f"t{n}", "int", n).via(access="whole")
        size = g.node("constantSY", initial_value=n, outs=[{"type": "int", "shape": 1}])
        outs = [{"shape": f"64 {n}"}]
        y = g.lanes(64, "f", table, size.via(access="whole"), k, outs=outs)
        g.output(f"y{n}", y)
    check(forsyde, target, g)
