"""Folds and loops that are large enough to run in tiles."""

import re

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal

RUN = 32
PADDING = {"clamp": "edge", "zero": "constant", "wrap": "wrap", "mirror": "reflect"}


def fold_tree(function, row, element_bytes):
    """The total and the prefix of the first axis, as docs/numbers.md groups them."""

    def scan(values, size, before):
        """What lies before each value, and that folded with the value."""
        earlier, upto = values.copy(), values.copy()
        if before is not None:
            earlier[size::size] = before[1:]
            upto[size::size] = function(before[1:], values[size::size])
        for step in range(1, min(size, len(values))):
            count = len(values[step::size])
            earlier[step::size] = upto[step - 1 :: size][:count]
            upto[step::size] = function(earlier[step::size], values[step::size])
        return earlier, upto

    def climb(values, size):
        if len(values) <= RUN:
            earlier, upto = scan(values, RUN, None)
            return upto[-1], earlier, upto
        ends = np.minimum(np.arange(0, len(values), size) + size, len(values)) - 1
        total, before, _ = climb(scan(values, size, None)[1][ends], RUN)
        return total, *scan(values, size, before)

    total, _, prefix = climb(
        row, 1 if element_bytes > 8 else max(16 // element_bytes, 4)
    )
    return total, prefix


def add_folds(g, function, rows):
    for kind in "reduce", "prefix":
        g.output(kind, g.apply(f"{kind}SY", function, rows, associative="true"))


@pytest.mark.parametrize(
    ("element", "dtype", "rows", "length"),
    [
        ("float", np.float32, 3, 301),
        ("float", np.float32, 2, 1001),
        ("float", np.float32, 2, 33 * 4096 + 7),
        ("double", np.float64, 1, 33 * 4096 + 1),
        ("double", np.float64, 1, 1025 * 4096 + 1),
        ("uint8_t", np.uint8, 2, 2 * 16384 + 33),
    ],
)
def test_grouping(forsyde, target, element, dtype, rows, length):
    """Subtraction is not associative, so it shows any other tree or order."""
    g = Graph()
    x = g.input("x", element, f"{rows} {length}")
    mapped = g.lanes(
        f"{rows} {length}", f"{element} m({element} a) {{ return 3 * a; }}", x
    )
    add_folds(g, f"{element} f({element} a, {element} b) {{ return a - b; }}", mapped)
    data = make_noise((rows, rows, length), dtype)
    result = forsyde.run(g, {"x": data}, target=target)
    total, prefix = fold_tree(np.subtract, 3 * data.T, data.itemsize)
    assert_array_equal(result["reduce"].ravel(), total.T.ravel())
    assert_array_equal(result["prefix"].ravel(), prefix.T.ravel())


@pytest.mark.parametrize("length", [700, 2 * 4096 + 9])
def test_folds_that_any_grouping_suits(forsyde, target, length):
    g = Graph()
    x = g.input("x", "int", f"2 {length}")
    mapped = g.lanes(f"2 {length}", "int m(int a) { return a * a; }", x)
    add_folds(g, "int f(int a, int b) { return a + b; }", mapped)
    data = make_noise((2, 2, length), np.int32)
    result = forsyde.run(g, {"x": data}, target=target)
    sums = np.cumsum(data * data, axis=-1, dtype=np.int32)
    assert_array_equal(result["reduce"].ravel(), sums[..., -1].ravel())
    assert_array_equal(result["prefix"].ravel(), sums.ravel())


@pytest.mark.parametrize(("element", "size"), [("uint8_t", 3), ("int", 3), ("int", 7)])
def test_delayed_records(forsyde, target, element, size):
    length = 11001
    g = Graph(c_prelude=f"typedef struct {{ {element} v[{size}]; }} R;")
    x = g.input("x", "R", length)
    function = f"""R f(R a, R b) {{
      for (int i = 0; i < {size}; ++i) a.v[i] -= b.v[i];
      return a;
    }}"""
    add_folds(g, function, g.node("delaySY", x, initial_value="{0}"))
    data = make_noise(
        (3, length, size), {"uint8_t": np.uint8, "int": np.int32}[element]
    )
    record = np.dtype([("v", data.dtype, size)])
    result = forsyde.run(g, {"x": data.view(record)[..., 0]}, target=target)
    delayed = np.concatenate([0 * data[:1], data[:-1]]).swapaxes(0, 1)
    total, prefix = fold_tree(np.subtract, delayed, record.itemsize)
    assert_array_equal(result["reduce"]["v"].ravel(), total.ravel())
    assert_array_equal(result["prefix"]["v"], prefix.swapaxes(0, 1))


@pytest.mark.parametrize("count", [4001, 30001], ids=["sparse", "crowded"])
@pytest.mark.parametrize(
    ("element", "dtype"), [("int32_t", np.int32), ("uint64_t", np.uint64)]
)
def test_scatter_into_many_bins(forsyde, target, element, dtype, count):
    operations = {
        "a + b": np.add,
        "a & b": np.bitwise_and,
        "a | b": np.bitwise_or,
        "a ^ b": np.bitwise_xor,
        "a < b ? a : b": np.minimum,
        "a > b ? a : b": np.maximum,
        "a - b": np.subtract,
    }
    g = Graph()
    signals = g.input("base", element, 1500), g.input("at", "int", count)
    signals += (g.input("x", element, count),)
    for number, text in enumerate(operations):
        function = f"{element} f({element} a, {element} b) {{ return {text}; }}"
        g.output(f"y{number}", g.apply("scatterSY", function, *signals))
    base, x = make_noise((2, 1500), dtype), make_noise((2, count), dtype, 1)
    at = make_noise((2, count), np.int32, 2) % 1700 - 100
    result = forsyde.run(g, {"base": base, "at": at, "x": x}, target=target)
    valid = (at >= 0) & (at < 1500)
    for number, operation in enumerate(operations.values()):
        expected = base.copy()
        operation.at(expected, (valid.nonzero()[0], at[valid]), x[valid])
        assert_array_equal(result[f"y{number}"], expected)


def shift(field, offsets, border):
    """Each lane's neighbour; the first axis is the ticks."""
    padded = np.pad(field, [(0, 0), *((abs(k),) * 2 for k in offsets)], PADDING[border])
    spans = zip(offsets, field.shape[1:], strict=True)
    return padded[(..., *(slice(abs(k) + k, abs(k) + k + n) for k, n in spans))]


def expect_temporal_blocking(forsyde, target, g):
    """Guards the sizes below, which are just large enough."""
    text = forsyde(
        "explain", forsyde.write("m.graphml", g), f"--target={target}"
    ).stdout
    assert re.search(r"a launch runs \d+ iterations", text)


@pytest.mark.parametrize(
    ("shape", "window", "first", "last", "border", "count"),
    [
        ((171, 277), "3 3", (-1, -1), (1, 1), "clamp", 21),
        ((131, 201), "3 -2:0", (-1, -2), (1, 0), "mirror", 3),
        ((2, 67, 99), "1 3 3", (0, -1, -1), (0, 1, 1), "wrap", 9),
        ((135, 75, 3), "3 3 1", (-1, -1, 0), (1, 1, 0), "zero", 4),
        ((19001,), "5", (-2,), (2,), "mirror", 10),
    ],
)
def test_windows(forsyde, target, shape, window, first, last, border, count):
    lanes = " ".join(map(str, shape))
    points = np.prod(np.subtract(last, first) + 1)
    body = Graph()
    function = f"""unsigned f(const unsigned *w, unsigned k) {{
      return 3 * w[0] + w[{points - 1}] + k;
    }}"""
    around = body.input("u").via(window=window, border=border)
    body.output("v", body.lanes(lanes, function, around, body.input("k")), feeds="u")
    g = Graph()
    inputs = {name: g.input(name, "unsigned", lanes) for name in "uk"}
    g.output("y", g.nest("iterateSY", body, inputs, ["v"], count=count))
    expect_temporal_blocking(forsyde, target, g)

    u, k = make_noise((2, 2, *shape), np.uint32)
    result = forsyde.run(g, {"u": u, "k": k}, target=target)
    for _ in range(count):
        u = 3 * shift(u, first, border) + shift(u, last, border) + k
    assert_array_equal(result["y"].reshape(u.shape), u)


@pytest.mark.parametrize("counts", [False, True], ids=["fixed", "counting"])
def test_stage_beside_the_field(forsyde, target, counts):
    """It is the same in every iteration, unless it reads their number."""
    lanes, count = "171 277", 9
    body = Graph()
    number = body.input("iteration") if counts else body.input("n")
    source = body.lanes(
        lanes,
        "unsigned source(const unsigned *k, int n) { return k[0] * k[2] + n; }",
        body.input("k").via(window="3 1"),
        number.via(access="whole"),
    )
    step = (
        "unsigned step(const unsigned *w, unsigned s) { return 3 * w[3] + w[5] + s; }"
    )
    around = body.input("u").via(window="3 3")
    body.output("v", body.lanes(lanes, step, around, source), feeds="u")
    g = Graph()
    inputs = {name: g.input(name, "unsigned", lanes) for name in "uk"}
    u, k = make_noise((2, 2, 171, 277), np.uint32)
    data = {"u": u, "k": k}
    if not counts:
        inputs["n"], data["n"] = g.input("n", "int"), np.int32([5, 5])
    g.output("y", g.nest("iterateSY", body, inputs, ["v"], count=count))
    if not counts:
        expect_temporal_blocking(forsyde, target, g)

    result = forsyde.run(g, data, target=target)
    product = shift(k, (-1, 0), "clamp") * shift(k, (1, 0), "clamp")
    for n in range(count) if counts else [5] * count:
        u = 3 * shift(u, (0, -1), "clamp") + shift(u, (0, 1), "clamp") + product + n
    assert_array_equal(result["y"].reshape(u.shape), u)


def test_two_fields_fed_back_over_ticks(forsyde, target):
    lanes, count = "70 199", 14
    body = Graph()
    now, old = body.input("now"), body.input("old")
    slope = body.lanes(
        lanes,
        "uint16_t slope(const uint16_t *w) { return w[2] - w[0]; }",
        now.via(window="1 3", border="zero"),
    )
    step = (
        "uint16_t step(const uint16_t *w, uint16_t o) { return w[0] + 2 * w[2] - o; }"
    )
    body.output(
        "new", body.lanes(lanes, step, slope.via(window="3 1"), old), feeds="now"
    )
    body.output("kept", now, feeds="old")
    g = Graph()
    last = g.node("delaySY", g.later("copy"), initial_value="{0}")
    inputs = {"now": g.input("x", "uint16_t", lanes), "old": last}
    new, kept = g.nest("iterateSY", body, inputs, ["new", "kept"], count=count)
    g.lanes(lanes, "uint16_t f(uint16_t a) { return a + 1; }", kept, name="copy")
    g.output("y", new)
    expect_temporal_blocking(forsyde, target, g)

    x = make_noise((3, 70, 199), np.uint16)
    result = forsyde.run(g, {"x": x}, target=target)
    old = np.zeros_like(x[:1])
    for tick, y in enumerate(result["y"]):
        now = x[tick : tick + 1]
        for _ in range(count):
            slope = shift(now, (0, 1), "zero") - shift(now, (0, -1), "zero")
            above, below = (shift(slope, (k, 0), "clamp") for k in (-1, 1))
            now, old = above + 2 * below - old, now
        assert_array_equal(y.reshape(now.shape), now)
        old = old + 1


def test_interleaved_slices(forsyde, target):
    g = Graph()
    outs = [{"shape": 2}] * 40
    a, b = (g.node("unzipSY", g.input(name, "int", 80), outs=outs) for name in "ab")
    pairs = zip(a, reversed(b), strict=True)
    g.output("y", g.node("zipSY", *(part for pair in pairs for part in pair)))
    assert forsyde.assemble(g) <= 2
    a, b = make_noise((2, 3, 40, 2), np.int32)
    inputs = {"a": a.reshape(3, 80), "b": b.reshape(3, 80)}
    result = forsyde.run(g, inputs, target=target)
    assert_array_equal(result["y"].ravel(), np.stack([a, b[:, ::-1]], 2).ravel())
