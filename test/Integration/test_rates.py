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


@pytest.mark.parametrize(
    ("element", "dtype", "factor"),
    [("float", "f4", 12), ("float", "f4", 21), ("double", "f8", 3), ("short", "i2", 9)],
)
def test_records_are_taken_apart(build_graph, element, dtype, factor):
    """A CPU's panel has a row for each field and phase."""
    g = Graph(c_prelude=f"typedef struct {{ {element} a, b, c; }} R;")
    fir = """float fir(const R x[45]) {
      float s = 0;
      for (int k = 0; k < 45; k++) s += (x[44 - k].a - x[44 - k].c) * (k % 7 + 1);
      return s;
    }"""
    x = g.input("x", "R").via(consumes=factor, history=45)
    g.output("y", g.apply("actorSDF", fir, x))
    x = make_whole(701, factor, 3).astype(dtype)
    y = filter_and_keep((x[..., 0] - x[..., 2]).ravel(), factor, 45)
    library = build_graph(g, {"x": x}, y)
    library.expect("plan.shared")
    library.run_in_every_way(1, 700)


def add_periods(g, x, firings):
    body = f"unsigned s = 0; {EACH.format(firings).replace('+=', '= 3 * s +')}"
    function = f"unsigned add(const unsigned x[{firings}]) {{ {body} return s; }}"
    g.output("y", g.apply("actorSDF", function, x.via(consumes=firings)))


def weigh_periods(x, firings):
    weights = np.uint32([3**k % 2**32 for k in reversed(range(firings))])
    return x.reshape(-1, firings) @ weights


def test_a_phase_needs_no_order(build_graph):
    g = Graph()
    step = g.node("Parameter", initial_value=123456789, outs=[{"type": "unsigned"}])
    count = "unsigned count(unsigned phase, unsigned step) { return phase + step; }"
    phase = g.apply("scanldSY", count, step, initial_value=5)
    mix = "unsigned mix(unsigned x, unsigned phase) { return x ^ phase; }"
    add_periods(g, g.map(mix, g.input("x"), phase), 40)
    x = make_noise((300, 40), np.uint32)
    phases = 5 + 123456789 * np.arange(x.size, dtype=np.uint32)
    library = build_graph(g, {"x": x}, weigh_periods(x.ravel() ^ phases, 40))
    kernels = "".join(library.get_kernels())
    assert "_trip" in kernels and "plan.carry" not in kernels
    library.run_in_every_way(1, 2, 297)


@pytest.mark.parametrize("count", [3, 5])
def test_short_and_long_states_of_a_cycle(build_graph, count):
    """Only a short state moves along after each firing."""
    g = Graph()
    late = g.node("delaySDF", g.later("mix"), count=count, initial_value=7)
    mix = "unsigned mix(unsigned x, unsigned late) { return x + 3 * late; }"
    add_periods(g, g.map(mix, g.input("x"), late, name="mix"), 12)
    x = make_noise((30, 12), np.uint32)
    z = [7] * count
    for sample in x.ravel().tolist():
        z.append((sample + 3 * z[-count]) % 2**32)
    y = weigh_periods(np.uint32(z[count:]), 12)
    build_graph(g, {"x": x}, y).run_in_every_way(1, 29)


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
