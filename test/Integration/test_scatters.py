"""Scatters into few bins and many, in each of the ways that tiles have."""

import math

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal
from test_scans import OPERATIONS


def make_indices(ticks, count, bins, dtype=np.int32):
    """Some lie outside the bins, and one bin gets far more than its share."""
    rng = np.random.default_rng(count)
    indices = rng.integers(-3, bins + 3, (ticks, count))
    indices[rng.random(indices.shape) < 0.05] = bins // 2
    return indices.astype(dtype)


def run(forsyde, target, functions, types, data, *, prelude=None, **keys):
    g = Graph(c_prelude=prelude)
    ports = [
        g.input(name, element, array.shape[1])
        for element, (name, array) in zip(types, data.items(), strict=True)
    ]
    for number, function in enumerate(functions):
        g.output(f"y{number}", g.apply("scatterSY", function, *ports, **keys))
    return list(forsyde.run(g, data, target=target).values())


def apply_at(operation, base, indices, values):
    result = base.copy()
    for bins, at, some in zip(result, indices, values, strict=True):
        inside = (at >= 0) & (at < len(bins))
        operation.at(bins, at[inside], some[inside])
    return result


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_each_update(forsyde, target, dtype):
    """A tile's own bins start from another identity for each."""
    element, count, bins = f"{dtype}_t", 4096 + 1027, 1021
    data = {
        "base": make_noise((1, bins), np.dtype(dtype).type),
        "at": make_indices(1, count, bins),
        "values": make_noise((1, count), np.dtype(dtype).type),
    }
    functions = [
        f"{element} f({element} a, {element} b) {{ return {text}; }}"
        for text in OPERATIONS
    ]
    results = run(forsyde, target, functions, [element, "int", element], data)
    for result, operation in zip(results, OPERATIONS.values(), strict=True):
        assert_array_equal(result, apply_at(operation, *data.values()))


@pytest.mark.parametrize(
    ("index", "dtype", "bins", "count"),
    [
        ("uint8_t", np.uint8, 2, 2 * 16384 + 5),
        ("uint8_t", np.uint8, 201, 2 * 16384 + 5),
        ("int64_t", np.int64, 7, 1025),
        ("int16_t", np.int16, 12289, 3_400_003),
    ],
    ids=["two", "copies", "one-tile", "parts"],
)
def test_counts(forsyde, target, index, dtype, bins, count):
    ticks = 2 if count < 100_000 else 1
    g = Graph()
    ones = g.node("constantSY", initial_value=1, outs=[{"type": "int", "shape": count}])
    add = "int add(int a, int b) { return a + b; }"
    at = g.input("at", index, count)
    g.output("y", g.apply("scatterSY", add, at, ones, outs=[{"shape": bins}]))
    indices = make_indices(ticks, count, bins, dtype)
    result = forsyde.run(g, {"at": indices}, target=target)
    zeros = np.zeros((ticks, bins), np.int32)
    ones = np.ones(indices.shape, np.int32)
    assert_array_equal(result["y"], apply_at(np.add, zeros, indices, ones))


def subtract_in_groups(base, indices, values):
    """One tick of an associative scatter, as docs/numbers.md groups it."""

    def fold(pairs):
        bins = {}
        for at, value in pairs:
            bins[at] = bins[at] - value if at in bins else value
        return bins

    def merge(sets):
        return fold(pair for bins in sets for pair in bins.items())

    pairs = list(zip(indices, values, strict=True))
    size = min(256 * math.ceil(len(base) / 16), 1024 * math.ceil(len(base) / 256))
    if len(pairs) <= size:
        return np.array([*fold([*enumerate(base), *pairs]).values()][: len(base)])
    sets = [fold(pairs[first : first + size]) for first in range(0, len(pairs), size)]
    while len(sets) > 32:
        sets = [merge(sets[first : first + 32]) for first in range(0, len(sets), 32)]
    return np.array([*merge([dict(enumerate(base)), *sets]).values()][: len(base)])


@pytest.mark.parametrize(
    ("size", "bins", "count"),
    [
        (1, 3, 1500),
        (1, 37, 35 * 1024 + 11),
        (1, 301, 3 * 2048),
        (1, 1301, 2 * 6144 + 4500),
        (1, 3001, 5003),
        (3, 17, 5003),
        (70, 19, 2100),
        (1, 9001, 2 * 36 * 1024 + 4500),
    ],
    ids=[
        "short-runs",
        "tree",
        "long-runs",
        "owners",
        "one-run",
        "points",
        "large",
        "sorted",
    ],
)
def test_grouping(forsyde, target, size, bins, count):
    """Subtraction is not associative, so it shows any other grouping or order."""
    record = np.dtype([("v", np.float32, (size,))])
    base = make_noise((2, bins, size), np.float32)
    values = make_noise((2, count, size), np.float32)
    indices = make_indices(2, count, bins)
    data = {
        "base": base.view(record)[..., 0],
        "at": indices,
        "values": values.view(record)[..., 0],
    }
    function = f"""R f(R a, R b) {{
      for (int i = 0; i < {size}; ++i) a.v[i] -= b.v[i];
      return a;
    }}"""
    prelude = f"typedef struct {{ float v[{size}]; }} R;"
    types = ["R", "int", "R"]
    (result,) = run(
        forsyde, target, [function], types, data, prelude=prelude, associative="true"
    )
    expected = list(map(subtract_in_groups, base, indices, values))
    assert_array_equal(result["v"].reshape(base.shape), expected)


@pytest.mark.parametrize("spread", ["evenly", "in_one_corner"])
def test_many_values_in_order(forsyde, target, spread):
    """More than 128 stretches are sorted, and a part's lists fill several batches."""
    bins, count = 70_001, 130 * 4096 + 7
    indices = make_indices(1, count, bins)
    if spread == "in_one_corner":
        indices[:, 5000:15_000] %= 200
        indices[:, 40_000:400_000] = -1
    values, base = make_noise((1, count), np.uint32), make_noise((1, bins), np.uint32)
    function = "uint32_t f(uint32_t a, uint32_t b) { return 3 * a + b; }"
    data = {"base": base, "at": indices, "values": values}
    (result,) = run(forsyde, target, [function], ["uint32_t", "int", "uint32_t"], data)
    expected = base[0].tolist()
    for at, value in zip(indices[0].tolist(), values[0].tolist(), strict=True):
        if 0 <= at < bins:
            expected[at] = (3 * expected[at] + value) % 2**32
    assert_array_equal(result.ravel(), expected)
