"""Each kind of tile of a fold, as emitted C and CUDA."""

import emitted
import numpy as np
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal

ROWS, COLUMNS = 301, 45


def make_model():
    g = Graph()
    x = g.input("x", "int64_t", f"{ROWS} {COLUMNS}")
    at = g.input("at", "int", f"{ROWS} {COLUMNS}")
    # This is associative, but does not commute and is no exact update.
    last = "int64_t last(int64_t a, int64_t b) { return b % 4 ? a : b; }"
    most = "int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }"
    same = "int64_t same(int64_t a) { return a; }"
    columns = g.lanes(f"{COLUMNS} {ROWS}", same, x.via(axes="1 0"))
    g.output("rows", g.apply("prefixSY", most, x, associative="true"))
    g.output("columns", g.apply("prefixSY", most, columns, associative="true"))
    g.output("ordered", g.apply("reduceSY", most, columns))
    for name, function, bins in (
        ("exact", most, 9),
        ("few", last, 9),
        ("many", last, 999),
    ):
        keys = {"associative": "true", "outs": [{"shape": bins}]}
        g.output(name, g.apply("scatterSY", function, at, x, **keys))
    return g


def test_values(forsyde, target):
    x = make_noise((1, ROWS, COLUMNS), np.int64)
    at = make_noise(x.shape, np.int32) % 1000
    result = emitted.run(forsyde, make_model(), {"x": x, "at": at}, target)
    assert_array_equal(result["rows"], np.maximum.accumulate(x, 2))
    assert_array_equal(result["columns"], np.maximum.accumulate(x, 1).swapaxes(1, 2))
    assert_array_equal(result["ordered"], x.max(1))
    exact, last = np.zeros((2, 1000), np.int64)
    np.maximum.at(exact, at, x)
    last[at[x % 4 == 0]] = x[x % 4 == 0]
    assert_array_equal(result["exact"][0], exact[:9])
    assert_array_equal(result["few"][0], last[:9])
    assert_array_equal(result["many"][0], last[:999])


def test_cuda_builds(forsyde):
    _, command = emitted.emit(forsyde, make_model(), "cuda")
    emitted.build(forsyde, *command, "-o", "model.o")


def test_a_prefix_over_ticks_has_the_grouping_of_a_library(forsyde, target):
    g = Graph()
    add = "float add(float a, float b) { return a + b; }"
    x = g.input("x", "float", 2)
    g.output("sums", g.apply("prefixSY", add, x, axis="ticks", associative="true"))
    g.output("now", g.node("tickSY"))
    x = make_noise((3000, 2))
    result = emitted.run(forsyde, g, {"x": x}, target)
    first, second = np.cumsum(x[:2048], 0), np.cumsum(x[2048:], 0)
    assert_array_equal(result["sums"], np.vstack([first, first[-1] + second]))
    assert_array_equal(result["now"].ravel(), np.arange(3000))
