"""Sizes of pieces and loops that take different paths through a kernel."""

import numpy as np
import pytest
from graphs import Graph

# Whole warps for the fast path, and a tail.
LANES = 203
# In registers, staged with and without padding, and too large to stage.
RECORDS = [
    ("uint8_t", 3),
    ("uint8_t", 37),
    ("uint16_t", 5),
    ("uint32_t", 3),
    ("uint32_t", 7),
    ("uint32_t", 64),
    ("uint32_t", 100),
    ("uint32_t", 250),
    ("uint64_t", 8),
]


def make_records(element, length, ticks):
    dtype = np.dtype(element.removesuffix("_t"))
    size = (ticks, LANES, length)
    return np.random.default_rng(length).integers(
        np.iinfo(dtype).max, size=size, dtype=dtype
    )


def running_sums(element, length):
    """Each lane sums along its record in `along`, and over ticks in `over`."""
    g = Graph(c_prelude=f"typedef {element} T; enum {{ N = {length} }};")
    x = g.input("x", element, f"{LANES} {length}")
    along = """void f(const T x[N], T y[N]) {
      T sum = 0;
      for (int k = 0; k < N; k++) y[k] = sum += x[k];
    }"""
    g.output("along", g.lanes(LANES, along, x))
    over = """void f(const T x[N], const T past[N], T y[N]) {
      for (int k = 0; k < N; k++) y[k] = past[k] + x[k];
    }"""
    sums = g.lanes(LANES, over, x, g.later("past"))
    g.node("delaySY", sums, name="past", initial_value=0)
    g.output("over", sums)
    return g


@pytest.mark.parametrize(("element", "length"), RECORDS)
def test_records(run, element, length):
    x = make_records(element, length, ticks=37)
    outputs = run(running_sums(element, length), {"x": x})
    for name, axis in ("along", 2), ("over", 0):
        expected = x.cumsum(axis, dtype=x.dtype)
        np.testing.assert_array_equal(outputs[name].reshape(x.shape), expected)


@pytest.mark.parametrize(("element", "length"), [("uint8_t", 37), ("uint32_t", 64)])
def test_records_assemble(forsyde, element, length):
    assert forsyde.assemble(running_sums(element, length)) > 0


@pytest.mark.parametrize("width", [16, 333, 1024])
def test_window_of_pixels(run, width):
    g = Graph()
    corners = """void f(const uint8_t w[3][3][3], uint8_t y[3]) {
      for (int c = 0; c < 3; c++) y[c] = w[0][0][c] + 3 * w[2][2][2 - c];
    }"""
    x = g.input("x", "uint8_t", f"5 {width} 3")
    g.output("y", g.lanes(f"5 {width}", corners, x.via(window="3 3")))
    images = np.random.default_rng(0).integers(256, size=(2, 5, width, 3), dtype="u1")
    padded = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)], "edge")
    expected = padded[:, :-2, :-2] + 3 * padded[:, 2:, 2:, ::-1]
    np.testing.assert_array_equal(run(g, {"x": images})["y"], expected)


def test_window_ends_inside_a_vector(run):
    """Under memcheck, shows that no wide load reaches past the buffer's end."""
    g = Graph()
    x = g.input("x", "float", "1003")
    ends = "float f(const float w[4]) { return w[0] + w[3]; }"
    g.output("y", g.lanes("1003", ends, x.via(window="0:3")))
    row = np.arange(1003, dtype="f4")
    expected = row + np.minimum(row + 3, 1002)
    np.testing.assert_array_equal(run(g, {"x": row[None]})["y"][0], expected)


def test_loop_of_each_length(run):
    """A loop that runs ahead of its exit test still ends on the right step."""
    g = Graph()
    collatz = """int f(uint32_t n) {
      int steps = 0;
      for (; n != 1 && steps < 100; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
      return steps;
    }"""
    g.output("y", g.map(collatz, g.input("x")))

    def count(n):
        for steps in range(100):
            if n == 1:
                return steps
            n = 3 * n + 1 if n % 2 else n // 2
        return 100

    starts = range(1, 3000)
    steps = run(g, {"x": np.array(starts, "u4")})["y"]
    assert steps.tolist() == list(map(count, starts))


def test_long_doubles_move_on_any_target(forsyde, run):
    g = Graph()
    x = g.input("x", "long double", 3)
    g.output("y", g.node("delaySY", x, initial_value=0))
    forsyde.assemble(g)
    x = np.arange(12, dtype=np.longdouble).reshape(4, 3) / 7
    np.testing.assert_array_equal(run(g, {"x": x})["y"], [[0, 0, 0], *x[:-1]])
