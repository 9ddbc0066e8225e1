"""What each process constructor means.

The values are those that ForSyDe's Haskell and SystemC libraries give, cut to
one token a tick, or else NumPy's. Each model holds a family of constructors,
and returns its inputs and its expected outputs.
"""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from numpy.lib.stride_tricks import sliding_window_view

X = np.int32([1, 2, 3, 4])
TENS = np.int32([10, 20, 30, 40])
V = np.int32([[10, 3, 2, 1]])
SQUARE = "int f(int a) { return a * a; }"
MINUS = "int f(int a, int b) { return a - b; }"
PLUS = "int f(int a, int b) { return a + b; }"
# Not commutative, so that swapped arguments show.
NEXT = "int next(int s, int a) { return 2 * s + a; }"


def copy_of(count):
    """A function that hands on the `count` elements that a lane reads."""
    return (
        f"void f(const int *from, int *to) "
        f"{{ for (int k = 0; k < {count}; k++) to[k] = from[k]; }}"
    )


def maps(g):
    x, tens = g.input("x"), g.input("tens")
    g.output("map", g.apply("mapSY", SQUARE, x))
    g.output("zipWith", g.apply("zipWithSY", MINUS, tens, x))
    three = "int f(int a, int b, int c) { return a * b + c; }"
    g.output("zipWithN", g.apply("zipWithNSY", three, x, x, tens))
    both = "void f(int a, int b, int *p, int *m) { *p = a + b; *m = a - b; }"
    plus, minus = g.map(both, x, g.node("constantSY", initial_value=1), outs=[{}, {}])
    g.output("plus", plus)
    g.output("minus", minus)
    total = "int f(const int v[3]) { return v[0] + v[1] + v[2]; }"
    g.output("zipWithx", g.map(total, g.node("zipxSY", x, x, tens)))
    return {"x": X, "tens": TENS}, {
        "map": [1, 4, 9, 16],
        "zipWith": [9, 18, 27, 36],
        "zipWithN": [11, 24, 39, 56],
        "plus": [2, 3, 4, 5],
        "minus": [0, 1, 2, 3],
        "zipWithx": [12, 24, 36, 48],
    }


def wiring(g):
    x, tens = g.input("x", "int"), g.input("tens", "int")
    pairs, expected = g.input("pairs", "int", 2), {}
    zipped = [[1, 10], [2, 20], [3, 30], [4, 40]]
    for kind in ["zipSY", "zipxSY"]:
        g.output(kind, g.node(kind, x, tens))
        expected[kind] = zipped
    for kind, source, values in [
        ("unzipSY", pairs, [X, TENS]),
        ("unzipxSY", pairs, [X, TENS]),
        ("copySY", x, [X, X]),
        ("fanoutSY", x, [X, X]),
    ]:
        for k, signal in enumerate(g.node(kind, source, outs=[{}, {}])):
            g.output(f"{kind}_{k}", signal)
            expected[f"{kind}_{k}"] = values[k]
    return {"x": X, "tens": TENS, "pairs": np.int32(zipped)}, expected


def delays(g):
    x = g.input("x", "int")
    g.output("delay", g.node("delaySY", x, initial_value=9))
    g.output("delayn", g.node("delaynSY", x, initial_value=9, count=2))
    g.output("long", g.node("delaynSY", x, initial_value=9, count=7))
    g.output("array", g.node("delaySY", g.node("zipSY", x, x), initial_value="{7}"))
    fir = "int f(const int x[3]) { return x[2] + 10 * x[1] + 100 * x[0]; }"
    g.output("fir", g.lanes(1, fir, x.via(history=3)))
    return {"x": X}, {
        "delay": [9, 1, 2, 3],
        "delayn": [9, 9, 1, 2],
        "long": [9, 9, 9, 9],
        "array": [[7, 0], [1, 1], [2, 2], [3, 3]],
        "fir": [1, 12, 123, 234],
    }


MACHINES = {
    "scanlSY": (None, [3, 8, 19, 42]),
    "scanldSY": (None, [1, 3, 8, 19]),
    "mooreSY": ("int out(int s) { return 10 * s; }", [10, 30, 80, 190]),
    "mealySY": ("int out(int s, int a) { return 10 * s + a; }", [11, 32, 83, 194]),
}


def machines(g):
    x = g.input("x")
    for kind, (out, _) in MACHINES.items():
        g.output(kind, g.apply(kind, NEXT, x, initial_value=1, output_function=out))
    return {"x": X}, {kind: values for kind, (_, values) in MACHINES.items()}


def machines_in_lanes(g):
    x, lanes = g.input("x"), 1000
    for kind, (out, _) in MACHINES.items():
        keys = {"output_function": out, "num_processes": lanes}
        g.output(kind, g.apply(kind, NEXT, x, initial_value=1, **keys))
    return {"x": X.repeat(lanes).reshape(4, lanes)}, {
        kind: np.repeat(values, lanes) for kind, (_, values) in MACHINES.items()
    }


def sources(g):
    x, integer = g.input("x"), [{"type": "int"}]
    double = "int f(int s) { return 2 * s; }"
    g.output("source", g.apply("sourceSY", double, initial_value=3))
    count = "int f(int s) { return s == 3 ? 1 : s + 1; }"
    g.output("counter", g.apply("sourceSY", count, initial_value=1))
    g.output("constant", g.node("constantSY", initial_value=7, outs=integer))
    g.output("list", g.node("constantSY", initial_value="{1, 2, 1}", outs=integer))
    g.output("offset", g.map(PLUS, x, g.node("Parameter", initial_value=5)))
    for k, signal in enumerate(g.node("indexSY", shape="2 1 3", outs=[{}] * 3)):
        g.output(f"index{k}", signal)
    return {"x": X}, {
        "source": [3, 6, 12, 24],
        "counter": [1, 2, 3, 1],
        "constant": [7, 7, 7, 7],
        "list": [[1, 2, 1]] * 4,
        "offset": [6, 7, 8, 9],
        **{f"index{k}": [np.indices((2, 1, 3))[k]] * 4 for k in range(3)},
    }


def folds(g):
    v = g.input("v", shape=4)
    g.output("map", g.lanes(4, SQUARE, v))
    g.output("reduce", g.apply("reduceSY", MINUS, v))
    g.output("prefix", g.apply("prefixSY", MINUS, v))
    g.output("sums", g.apply("prefixSY", PLUS, v, associative="true"))
    g.output("rows", g.apply("reduceSY", MINUS, v.via(shape="2 2")))
    seed = g.node("constantSY", initial_value=100, outs=[{"shape": 1}])
    seeded = g.node("zipSY", seed, v)
    g.output("foldl", g.apply("reduceSY", MINUS, seeded))
    g.output("scanl", g.apply("prefixSY", MINUS, seeded))
    at = g.node("constantSY", initial_value="{2, 0, 2, 3}", outs=[{"type": "int"}])
    keys = {"initial_value": 1, "outs": [{"shape": 3}]}
    g.output("scatter", g.apply("scatterSY", NEXT, at, v, **keys))
    return {"v": V}, {
        "map": [[100, 9, 4, 1]],
        "reduce": [4],
        "prefix": [[10, 7, 5, 4]],
        "sums": [[10, 13, 15, 16]],
        "rows": [[7, 1]],
        "foldl": [84],
        "scanl": [[100, 90, 87, 85, 84]],
        "scatter": [[5, 1, 26]],
    }


def windows(g):
    m, expected = g.input("m", "int", "4 5"), {}
    image = make_noise((2, 4, 5), np.int32)
    modes = {"clamp": "edge", "zero": "constant", "wrap": "wrap", "mirror": "reflect"}
    for border, mode in modes.items():
        port = m.via(window="3 -2:1", border=border)
        g.output(border, g.lanes("4 5", copy_of(12), port, outs=[{"array_size": 12}]))
        padded = np.pad(image, [(0, 0), (1, 1), (2, 1)], mode)
        expected[border] = sliding_window_view(padded, (3, 4), axis=(1, 2))
    return {"m": image}, expected


def accesses(g):
    m, row = g.input("m", "int", "3 4"), g.input("row", "int", 4)
    matrix, vector = make_noise((5, 3, 4), np.int32), make_noise((5, 4), np.int32, 1)

    def read(name, lanes, count, port):
        g.output(
            name, g.lanes(lanes, copy_of(count), port, outs=[{"array_size": count}])
        )

    read("transpose", "4 3", 1, m.via(axes="1 0"))
    read("rows", 3, 4, m.via(axes="0 *"))
    read("columns", 4, 3, m.via(axes="* 0"))
    read("broadcast", "2 4 3", 1, row.via(axes="1"))
    read("whole", 2, 4, row.via(access="whole"))
    read("history", 4, 3, row.via(history=3))
    return {"m": matrix, "row": vector}, {
        "transpose": matrix.swapaxes(1, 2),
        "rows": matrix,
        "columns": matrix.swapaxes(1, 2),
        "broadcast": np.broadcast_to(vector[:, None, :, None], (5, 2, 4, 3)),
        "whole": np.tile(vector, 2),
        "history": sliding_window_view(np.pad(vector, [(2, 0), (0, 0)]), 3, axis=0),
    }


def hierarchy(g):
    def running_sum():
        inner = Graph()
        inner.output(
            "b", inner.apply("scanlSY", PLUS, inner.input("a"), initial_value=0)
        )
        return inner

    outer = Graph()
    once = outer.nest("Composite", running_sum(), {"a": outer.input("p")}, ["b"])
    outer.output("q", outer.nest("Composite", running_sum(), {"a": once}, ["b"]))
    g.output("y", g.nest("Composite", outer, {"p": g.input("x")}, ["q"]))
    return {"x": X}, {"y": [1, 4, 10, 20]}


def loops(g):
    x = g.input("x")
    counted = Graph()
    step = counted.map(NEXT, counted.input("s"), counted.input("iteration"))
    counted.output("next", step, feeds="s")
    g.output("counted", g.nest("iterateSY", counted, {"s": x}, ["next"], count=3))

    until = Graph()
    doubled = until.map("int f(int s) { return 2 * s; }", until.input("s"))
    until.output("next", doubled, feeds="s")
    until.output("stop", until.map("int f(int s) { return s > 12; }", doubled))
    last, stopped = g.nest("iterateSY", until, {"s": x}, ["next", "stop"], count=3)
    g.output("last", last)
    g.output("stopped", stopped)
    return {"x": X}, {
        "counted": [12, 20, 28, 36],
        "last": [8, 16, 24, 16],
        "stopped": [0, 1, 1, 1],
    }


def feedback_across_lanes(g):
    old = g.node("delaySY", g.later("mix"), initial_value=0)
    mix = "int f(const int w[3], int x) { return w[0] - w[2] + x; }"
    port = old.via(window=3, border="wrap")
    g.output("y", g.lanes(20_011, mix, port, g.input("x"), name="mix"))
    x = make_noise((9, 20_011), np.int32)
    y = x.copy()
    for t in range(1, 9):
        y[t] += np.roll(y[t - 1], 1) - np.roll(y[t - 1], -1)
    return {"x": x}, {"y": y}


def static_state_among_parallel_work(g):
    squares = g.lanes(5000, SQUARE, g.input("x"))
    number = "int f(int a) { static int calls; return a + calls++; }"
    g.output("y", g.lanes(5000, SQUARE, g.lanes(5000, number, squares)))
    x = make_noise((3, 5000), np.int32)
    return {"x": x}, {
        "y": (x * x + np.arange(15000, dtype=np.int32).reshape(3, -1)) ** 2
    }


each_family = pytest.mark.parametrize(
    "build",
    [
        maps,
        wiring,
        delays,
        machines,
        machines_in_lanes,
        sources,
        folds,
        windows,
        accesses,
        hierarchy,
        loops,
        feedback_across_lanes,
        static_state_among_parallel_work,
    ],
)


# Feedback through one scalar is work for the CPU.
SERIAL = (machines, hierarchy)


@each_family
def test_values(forsyde, run, target, build):
    graph = Graph()
    inputs, expected = build(graph)
    results = run(graph, inputs)
    assert f"on the {target.upper()}" in forsyde.stderr or build in SERIAL
    assert {name: np.ravel(y).tolist() for name, y in results.items()} == {
        name: np.ravel(y).tolist() for name, y in expected.items()
    }


@each_family
def test_kernels_assemble(forsyde, build):
    graph = Graph()
    build(graph)
    kernels = forsyde.assemble(graph)
    assert kernels >= 1 or build in SERIAL


def test_side_effects_keep_tick_order(forsyde, target):
    g = Graph()
    say = 'int f(int a) { printf("%s%%d ", a); return a + 10; }'
    g.output("y", g.map(say % "b", g.map(say % "a", g.input("x"))))
    model, x = forsyde.write("m.graphml", g), forsyde.write("x.npy", X)
    result = forsyde(
        "run", model, f"--target={target}", "-i", f"x={x}", "-o", "y=y.npy"
    )
    assert result.stdout == "a1 b11 a2 b12 a3 b13 a4 b14 "


def test_a_list_may_hold_one_struct(forsyde):
    g = Graph(
        c_prelude="typedef struct { int a, b; } P; typedef struct { P p[1]; int c; } Q;"
    )
    for name, element, value, shape in [
        ("a", "P", "{1, 2}", 1),
        ("b", "P", "{{3, 4}}", 1),
        ("c", "P", "{{5, 6}}", None),
        ("d", "Q", "{{{7, 8}}, 9}", 1),
        ("e", "Q", "{ {{{10, 11}}, 12} }", 1),
        ("f", "Q", "{{{{13, 14}}, 15}, {.c = 16}}", None),
    ]:
        port = {"type": element, "shape": shape}
        g.output(name, g.node("constantSY", initial_value=value, outs=[port]))
    numbers = [y.view(np.int32).ravel() for y in forsyde.run(g).values()]
    assert np.concatenate(numbers).tolist() == [*range(1, 16), 0, 0, 16]
