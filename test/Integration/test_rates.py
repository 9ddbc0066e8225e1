"""Actors and long delays against NumPy and SciPy, through files and the C API."""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal
from scipy.signal import upfirdn

FIR = """{0} fir(const {0} x[{1}]) {{
  {0} s = 0;
  for (int k = 0; k < {1}; k++) s += x[{1} - 1 - k] * (k % 7 + 1);
  return s;
}}"""
SUM = "float sum(const float x[{0}]) {{ float s = 0; {1} return s; }}"
EACH = "for (int k = 0; k < {0}; k++) s += x[k];"


def make_whole(*shape):
    """Small whole numbers, whose sums are exact in any order."""
    return np.round(8 * make_noise(shape))


def decimate(g, x, factor, taps):
    x = x.via(consumes=factor, history=taps)
    return g.apply("actorSDF", FIR.format("float", taps), x)


def filter_and_keep(x, factor, taps):
    kept = upfirdn(np.arange(taps) % 7 + 1, x)[factor - 1 : len(x) : factor]
    return kept.astype(np.float32)


@pytest.mark.parametrize(
    ("factor", "taps", "firings"), [(8, 128, 5), (3, 37, 1), (1, 40, 7), (5, 33, 64)]
)
def test_histories_are_tiled(build_graph, factor, taps, firings):
    g = Graph()
    x = g.map("float f(float x) { return x * x - 1; }", g.input("x", "float"))
    z = decimate(g, x, factor, taps).via(consumes=firings)
    g.output("y", g.apply("actorSDF", SUM.format(firings, EACH.format(firings)), z))
    periods = 1500 // firings
    x = make_whole(periods, factor * firings)
    z = filter_and_keep(x.ravel() ** 2 - 1, factor, taps)
    library = build_graph(g, {"x": x}, z.reshape(periods, -1).sum(axis=1))
    assert any("plan.shared" in k and "@fir" in k for k in library.get_kernels())
    library.run_in_every_way(1, 2, periods - 3)


def make_decimator():
    g = Graph()
    g.output("y", decimate(g, g.input("x", "float"), 4, 6))
    return g


def test_files_of_any_length(forsyde, run):
    x = make_whole(103)
    assert_array_equal(run(make_decimator(), {"x": x})["y"], filter_and_keep(x, 4, 6))
    assert "input 'x' has 3 tokens left, short of a period's 4" in forsyde.stderr


def test_the_shortest_file_ends_the_run(forsyde):
    g = Graph()
    a = decimate(g, g.input("a", "float"), 4, 6)
    g.output("y", g.map("float f(float a, float b) { return b; }", a, g.input("b")))
    y = forsyde.run(g, {"a": make_whole(9), "b": np.float32([1, 2, 3, 4])})["y"]
    assert y.tolist() == [1, 2]
    assert "input 'a' has 1 token left, short of a period's 4" in forsyde.stderr
    assert "input 'b' has 2 tokens left, since another input" in forsyde.stderr


@pytest.mark.parametrize("form", ["libmodel.so", "model.c"])
def test_c_counts_periods(forsyde, form):
    forsyde.write("model.graphml", make_decimator())
    emit = "--emit=c" if form == "model.c" else "--emit=shared"
    forsyde("compile", "model.graphml", "--target=cpu", emit, "-o", form)
    caller = """
      #include "model.h"
      #include <stdio.h>
      int main(void) {
        float x[3 * model_in_x_RATE], y[3 * model_out_y_RATE];
        for (int k = 0; k < 3 * model_in_x_RATE; k++) x[k] = k;
        model_model *m;
        if (model_create(&m, 0) || model_run(m, 1, x, y) ||
            model_run(m, 2, x + model_in_x_RATE, y + model_out_y_RATE))
          return 1;
        printf("%g %g %g", y[0], y[1], y[2]);
      }"""
    forsyde.execute("cc", forsyde.write("main.c", caller), f"./{form}", "-lm")
    printed = np.float32(forsyde.execute("./a.out").stdout.split())
    assert_array_equal(printed, filter_and_keep(np.arange(12), 4, 6))


@pytest.mark.parametrize(("count", "lanes"), [(257, 1), (1000, 70)])
def test_echo(build_graph, count, lanes):
    g = Graph()
    late = g.node("delaynSY", g.later("mix"), count=count, initial_value=3)
    mix = "unsigned mix(unsigned x, unsigned late) { return x + 3 * late; }"
    x = g.input("x", "unsigned", lanes)
    g.output("y", g.lanes(lanes, mix, x, late, name="mix"))
    x = make_noise((3 * count + 5, lanes), np.uint32)
    y = np.concatenate([np.full((count, lanes), 3, np.uint32), x])
    for tick in range(count, len(y)):
        y[tick] += 3 * y[tick - count]
    build_graph(g, {"x": x}, y[count:]).run_in_every_way(1, count + 1, 2 * count + 3)


def test_delay_of_a_hundred_million(run):
    g = Graph()
    x = g.input("x", "uint8_t")
    g.output("y", g.node("delaynSY", x, count=10**8, initial_value=0))
    assert run(g, {"x": np.ones(5, np.uint8)})["y"].tolist() == [0] * 5
