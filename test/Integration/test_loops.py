"""Loops that stop or pass fields on, and state machines before windows."""

import re

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise, skip_without_ranks
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from sums import Model
from test_transformations import (
    ROUNDS,
    ROWS,
    TILES,
    add_chain,
    has_boxes,
)


def get_guarded(library):
    return [k for k in library.get_kernels() if "guard = " in k]


@pytest.mark.parametrize(
    ("lanes", "element", "piece"),
    [((1,), "u1", 1), ((3,), "u2", 1), ((37,), "u4", 1), ((301,), "u4", 7)],
)
def test_ticks_that_stop_apart(build, target, lanes, element, piece):
    """Groups and chunks run on from ticks that have stopped into others."""
    m = Model(ticks=37)

    def step(m, u, v):
        return m.map(u, v, piece=piece), u

    fields = [m.input(lanes, element, piece) for _ in range(2)]
    for y in m.iterate(11, step, *fields, stops=True):
        m.output(y)
    assert len(np.unique(m.inputs["x2"])) > 8
    library = build(m)
    library.run_in_every_way(1, 5, 31)
    if target == "gpu":
        pattern = "plan.chunks" if piece > 1 else "plan.copy wide"
        assert any(pattern in k and "plan.call" in k for k in get_guarded(library))


@pytest.mark.parametrize(("lanes", "how"), [(1, "ticks"), (37, "lanes")])
def test_division_of_a_loop_that_stops(build, target, lanes, how):
    skip_without_ranks(target)
    m = Model(ticks=13)
    x = m.input((lanes,))
    m.output(*m.iterate(6, lambda m, u: [m.map(u)], m.map(x.history(2)), stops=True))
    build(m).divide(how)


def test_stencils_that_stop(build, target):
    """The guard costs neither rows nor tiles, and a round copies no field."""
    m = Model(ticks=4)

    def smooth(m, u):
        return [m.map(u.window("3 3", "zero"))]

    def smooth_twice(m, u):
        return [add_chain(m, u, "3 1 wrap", "1 3 clamp")]

    m.output(*m.iterate(5, smooth, m.input((35, 135)), stops=True))
    m.output(*m.iterate(5, smooth_twice, m.input((66, 99)), stops=True))
    library = build(m, *TILES, *ROWS)
    library.run_in_every_way(1, 3)
    rounds = [k for k in get_guarded(library) if "when_stale" not in k]
    assert len(rounds) == 2
    assert any(re.search(has_boxes(3), k) for k in rounds)
    assert target == "cpu" or any("group [1, 4, 4]" in k for k in rounds)


@pytest.mark.parametrize("lanes", [(36, 136), (35, 135), (301,)])
def test_feedback_through_windows(build, target, lanes):
    """A kernel moves a field in vectors although it reads its own last ticks."""
    m = Model(ticks=6)
    x = m.input(lanes)
    window = " ".join("3" * len(lanes))
    m.output(
        m.feed_back(
            lambda m, now: m.map(now.window(window, "zero"), m.delay(now), x), x
        )
    )
    library = build(m, *ROWS, "plan-place:min-tick-work=1")
    library.run_in_every_way(1, 5)
    if target == "gpu":
        library.expect(r"plan.view %y0\[%tick - 1.*\n.*\n.*plan.copy wide")


@pytest.mark.parametrize("lanes", [(7, 34, 136), (6, 37, 135)])
def test_windows_over_planes(build, target, lanes):
    """A GPU's warps are dealt out to several planes in turn."""
    m = Model(ticks=2)
    m.output(m.map(m.input(lanes).window("3 3 3", "mirror")))
    library = build(m, *ROWS)
    library.run_in_every_way(1, 1)
    if target == "gpu":
        library.expect(r"group \[1, 1, 4, 4\]")


def test_loops_in_three_dimensions(build):
    """A tile has several planes, and a halo on all six sides."""
    m = Model(ticks=1)

    def step(m, u):
        return [m.map(u.window("3 3 3", "clamp"))]

    m.output(*m.iterate(4, step, m.input((13, 19, 101), "u2")))
    library = build(m, *TILES, *ROUNDS, "plan-unroll-loops:max-iterations=2")
    library.run(1)
    library.expect(has_boxes(2))
    assert not re.search(r"box \[1, [123],", library.get_writers("y0"))


def test_short_loops_copy_nothing(build):
    """The first and the last iteration use the input and the output."""
    m = Model(ticks=1)

    def wave(m, now, old):
        return m.map(now.window("-1:0 1 0:1", "wrap"), old), now

    fields = [m.input((3, 129, 681), "u2") for _ in range(2)]
    for y in m.iterate(5, wave, *fields):
        m.output(y)
    options = "plan-unroll-loops:max-time-ratio=0", "plan-tile:max-producers=0"
    library = build(m, *options)
    library.run(1)
    assert len(library.get_kernels()) == 3


def test_scalars_of_a_round(build, target):
    """A GPU computes a cheap one in each of its readers, to save a launch."""
    m = Model(ticks=3)

    def step(m, u, k):
        scale = m.map(k)
        values = scale.values.repeat(u.lanes[0], axis=1)
        return [m.map(u, scale._via(values, access="whole"))]

    m.output(*m.iterate(5, step, m.input((1001,)), m.input((1,))))
    library = build(m)
    library.run(3)
    calls = [k for k in library.get_kernels() if "plan.call" in k]
    assert len(calls) == (1 if target == "gpu" else 2)


def test_fields_that_are_passed_on(build):
    """They only change buffers, whether in a row, in a ring or in place."""
    m = Model(ticks=3)

    def step(m, a, b, c, d, e, f):
        return m.map(a, b, c, d, e, f), a, b, e, d, f

    for y in m.iterate(7, step, *(m.input((19,)) for _ in range(6))):
        m.output(y)
    library = build(m)
    library.run(1, 2)
    pattern = rf"on +{library.target}.*?plan.repeat 7 .*?}}"
    steps = re.search(pattern, library.plan, re.S)[0]
    (name,) = re.findall(r"launch @(\w+)", steps.split("plan.repeat")[1])
    assert re.search(rf"kernel @{name} .* writes \[@\w+\]", library.plan)


@pytest.mark.parametrize(
    ("lanes", "element", "count"),
    [((9, 44), "u1", 4), ((7, 22), "u1x3", 2), ((5, 18), "u2", 2), ((7, 23), "u1", 1)],
)
def test_state_stays_in_its_thread(build, target, lanes, element, count):
    """Only the narrow signal is stored, and a GPU's thread moves it in words."""
    m = Model(ticks=19)
    x = m.input(lanes, element)
    state = m.feed_back(
        lambda m, past: m.map(past, x, to="u4x2"), m._make(m.ticks, lanes, "u4x2", 1)
    )
    m.output(m.map(m.map(state, x, to=element).window("1 2:3")))
    library = build(m, "plan-jam-lanes:min-threads=1", "plan-fuse:wide-lanes=1")
    library.run_in_every_way(1, 18)
    if target == "gpu":
        library.run(m.ticks, "--parts=3")
    (machine,) = (k for k in library.get_kernels() if "plan.carry" in k)
    assert machine.split("main")[0].count("plan.call") == 2 * (
        count if target == "gpu" else 1
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16])
def test_opening_of_narrow_integers(forsyde, target, dtype):
    element = f"{np.dtype(dtype).name}_t"
    g, image = Graph(), make_noise((2, 9, 67), dtype)
    y, expected = g.input("x", element, "9 67"), image
    for operator, fold in ("<", np.min), (">", np.max):
        function = f"""{element} f(const {element} p[9]) {{
          {element} m = p[0];
          for (int k = 1; k < 9; k++) if (p[k] {operator} m) m = p[k];
          return m; }}"""
        y = g.lanes("9 67", function, y.via(window="3 3"))
        padded = np.pad(expected, [(0, 0), (1, 1), (1, 1)], "edge")
        expected = fold(sliding_window_view(padded, (3, 3), (1, 2)), (3, 4))
    g.output("y", y)
    assert_array_equal(forsyde.run(g, {"x": image}, target=target)["y"], expected)


def test_nested_loops_that_stop(forsyde, target):
    """The inner loop runs only at the ticks at which the outer one still does."""
    inner = Graph()
    halve = "unsigned halve(unsigned v) { return v / 2; }"
    half = inner.lanes("21", halve, inner.input("v"))
    inner.output("next", half, feeds="v")
    odd = "int odd(const unsigned *v) { return *v & 1; }"
    inner.output("stop", inner.map(odd, half))
    outer = Graph()
    u = outer.input("u")
    v = outer.nest("iterateSY", inner, {"v": u}, ["next"], count=12)
    mix = "unsigned mix(unsigned u, unsigned v) { return 3 * u + v; }"
    mixed = outer.lanes("21", mix, u, v)
    outer.output("next", mixed, feeds="u")
    test = "int rare(const unsigned *u) { return u[1] % 5 == 0; }"
    outer.output("stop", outer.map(test, mixed))
    g = Graph()
    inputs = {"u": g.input("x", "unsigned", "21")}
    y, stop = g.nest("iterateSY", outer, inputs, ["next", "stop"], count=11)
    g.output("y", y)
    g.output("stop", stop)

    def iterate(u):
        for _ in range(11):
            v = u
            for _ in range(12):
                v = v // 2
                if v[0] & 1:
                    break
            u = 3 * u + v
            if u[1] % 5 == 0:
                break
        return u

    x = make_noise((29, 21), np.uint32)
    expected = np.array([iterate(u) for u in x])
    result = forsyde.run(g, {"x": x}, target=target)
    assert_array_equal(result["y"], expected)
    assert_array_equal(result["stop"].ravel(), expected[:, 1] % 5 == 0)
