"""Reduces and prefixes of short rows, of columns, and of rows taken in order.

The function is subtraction. It is not associative, so it shows any other tree or
order than the documented one.
"""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal
from test_tiles import fold_tree

DTYPES = {"float": np.float32, "double": np.float64, "uint8_t": np.uint8}


def spell(numbers):
    return " ".join(map(str, numbers))


def transpose(g, signal, element, shape, order, expression="a"):
    """A map on the axes of `shape` in `order`, as `numpy.transpose` has them."""
    function = f"{element} t({element} a) {{ return {expression}; }}"
    axes = signal.via(axes=spell(np.argsort(order)))
    return g.lanes(spell(shape[axis] for axis in order), function, axes)


def check_folds(forsyde, target, g, rows, element, data, expected_rows, associative):
    function = f"{element} f({element} a, {element} b) {{ return a - b; }}"
    for kind in "reduce", "prefix":
        g.output(kind, g.apply(f"{kind}SY", function, rows, associative=associative))
    result = forsyde.run(g, data, target=target)
    columns = np.moveaxis(expected_rows, -1, 0)
    if associative == "true":
        total, prefix = fold_tree(np.subtract, columns, columns.itemsize)
    else:
        prefix = np.subtract.accumulate(columns, dtype=columns.dtype)
        total = prefix[-1]
    assert_array_equal(result["reduce"].ravel(), total.ravel())
    assert_array_equal(result["prefix"].ravel(), np.moveaxis(prefix, 0, -1).ravel())


@pytest.mark.parametrize(
    ("element", "rows", "length", "associative"),
    [
        ("float", 241, 33, "true"),
        ("float", 83, 100, "true"),
        ("double", 17, 501, "true"),
        ("uint8_t", 347, 47, "true"),
        ("float", 67, 301, "false"),
    ],
)
def test_rows(forsyde, target, element, rows, length, associative):
    g = Graph()
    x = g.input("x", element, f"{rows} {length}")
    data = make_noise((2, rows, length), DTYPES[element])
    check_folds(forsyde, target, g, x, element, {"x": data}, data, associative)


@pytest.mark.parametrize(
    ("element", "shape", "order", "associative"),
    [
        ("float", (7, 130), (1, 0), "true"),
        ("float", (301, 67), (1, 0), "true"),
        ("float", (33 * 128 + 5, 3), (1, 0), "true"),
        ("uint8_t", (1030, 35), (1, 0), "true"),
        ("double", (3, 135, 9), (0, 2, 1), "true"),
        ("float", (41, 5, 9), (2, 1, 0), "true"),
        ("float", (301, 67), (1, 0), "false"),
        ("double", (3, 37, 70), (2, 0, 1), "false"),
        ("float", (3, 9, 70), (0, 2, 1), "false"),
    ],
)
def test_other_axes(forsyde, target, element, shape, order, associative):
    g = Graph()
    rows = transpose(g, g.input("x", element, spell(shape)), element, shape, order)
    data = make_noise((2, *shape), DTYPES[element])
    expected = data.transpose(0, *(1 + axis for axis in order))
    check_folds(forsyde, target, g, rows, element, {"x": data}, expected, associative)


def test_maps_between(forsyde, target):
    """A transposed matrix times a vector, whose products are an output too."""
    g, shape = Graph(), (135, 37)
    t = transpose(g, g.input("x", "float", spell(shape)), "float", shape, (1, 0), "-a")
    v = g.input("v", "float", shape[0]).via(axes="1")
    rows = g.lanes("37 135", "float m(float a, float b) { return a * b; }", t, v)
    g.output("products", rows)
    data = {"x": make_noise((2, *shape), np.float32)}
    data["v"] = make_noise((2, shape[0]), np.float32)
    expected = -data["x"].swapaxes(1, 2) * data["v"][:, None]
    check_folds(forsyde, target, g, rows, "float", data, expected, "true")


@pytest.mark.parametrize("shape", [(133, 75), (35, 4099)])
def test_integral_image(forsyde, target, shape):
    g, add = Graph(), "int add(int a, int b) { return a + b; }"
    y = g.input("x", "int", spell(shape))
    for axes in shape, shape[::-1]:
        sums = g.apply("prefixSY", add, y, associative="true")
        y = transpose(g, sums, "int", axes, (1, 0))
    g.output("y", y)
    data = make_noise((1, *shape), np.int32) % 1000
    result = forsyde.run(g, {"x": data}, target=target)
    assert_array_equal(result["y"], data.cumsum(1).cumsum(2))
