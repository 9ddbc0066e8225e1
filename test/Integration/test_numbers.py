"""Holds the arithmetic of each target to docs/numbers.md."""

import numpy as np
import pytest
from graphs import Graph

TYPES = {"float": np.float32, "double": np.float64}


def arithmetic(element, expressions):
    assignments = " ".join(f"y[{k}] = {e};" for k, e in enumerate(expressions))
    function = f"""#include <tgmath.h>
        void f(const {element} x[3], {element} y[{len(expressions)}]) {{
          {element} a = x[0], b = x[1], c = x[2]; {assignments}
        }}"""
    graph = Graph()
    graph.output("y", graph.map(function, graph.input("x", element, 3)))
    return graph


@pytest.mark.parametrize("element", TYPES)
def test_arithmetic_is_exact(run, element):
    dtype = TYPES[element]
    x = np.random.default_rng(1).uniform(0.1, 9, (4096, 3)).astype(dtype)
    x[::4, 0] *= np.finfo(dtype).tiny / 16
    expressions = ["a * b + c", "a + b - b", "a * b", "a / b", "1 / b", "c / sqrt(a)"]
    y = run(arithmetic(element, expressions), {"x": x})["y"]

    a, b, c = x.T
    expected = [a * b + c, a + b - b, a * b, a / b, 1 / b, c / np.sqrt(a)]
    assert y.tobytes() == np.stack(expected, axis=1).tobytes()


def test_signed_overflow_wraps(run):
    x = np.array([[2**31 - 1, 2**30, 0], [1, 2, 0]], np.int32)
    y = run(arithmetic("int", ["a + 1 > a", "b * 4 / 4"]), {"x": x})["y"]
    assert y.tolist() == [[0, 0], [1, 2]]


def test_fast_math_stays_close_and_keeps_infinities(run):
    x = np.random.default_rng(2).uniform(0.1, 3, (256, 3)).astype(np.float32)
    x[0, 2] = np.inf
    model = arithmetic("float", ["a * b + c", "sin(a) / sqrt(b)", "isinf(c) != 0"])
    y = run(model, {"x": x}, None, "--fast-math")["y"]

    a, b, c = x.T.astype(np.float64)
    expected = np.stack([a * b + c, np.sin(a) / np.sqrt(b), np.isinf(c)], axis=1)
    np.testing.assert_allclose(y, expected, rtol=1e-5, atol=1e-5)
