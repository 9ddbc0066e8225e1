"""Running totals of integers, which the CPU takes a vector at a time."""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal

OPERATIONS = {
    "a + b": np.add,
    "a & b": np.bitwise_and,
    "a | b": np.bitwise_or,
    "a ^ b": np.bitwise_xor,
    "a < b ? a : b": np.minimum,
    "a > b ? a : b": np.maximum,
}


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_prefix(forsyde, dtype):
    """Two whole tiles or more, and a part of one."""
    element, length = f"{dtype}_t", 2 * 4096 + 203
    g = Graph()
    x = g.input("x", element, length)
    for number, text in enumerate(OPERATIONS):
        function = f"{element} f({element} a, {element} b) {{ return {text}; }}"
        g.output(f"y{number}", g.apply("prefixSY", function, x, associative="true"))
    data = make_noise((2, length), np.dtype(dtype).type)
    result = forsyde.run(g, {"x": data}, target="cpu")
    for number, operation in enumerate(OPERATIONS.values()):
        assert_array_equal(result[f"y{number}"], operation.accumulate(data, 1, dtype))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32"])
def test_loops_in_functions(forsyde, dtype):
    length = 384
    data = make_noise((3, length), np.dtype(dtype).type) | 1
    sums = data.cumsum(1, dtype) + 7
    loops = {
        "y[i] = s += x[i]; y[0] = s": np.hstack([sums[:, -1:], sums[:, 1:]]),
        "y[i] = s *= x[i]": data.cumprod(1, dtype) * 7,
        # These only look like the loops above.
        "y[i] = s -= x[i]": 14 - sums,
        "y[i] = s, s += x[i]": sums - data,
        "y[i] = s += x[i / 2]": data.repeat(2, 1)[:, :length].cumsum(1, dtype) + 7,
        "y[N - 1 - i] = s += x[i]": sums[:, ::-1],
        "y[i] = x[i]; for (int i = 1; i < N; ++i) y[i] = s ^= y[i - 1]": np.hstack(
            [data[:, :1], data[:, :1] ^ 7, 0 * data[:, 2:]]
        ),
    }
    g = Graph(sizes=f"N={length}", c_prelude=f"typedef {dtype}_t T;")
    x = g.input("x", "T", "N")
    for number, loop in enumerate(loops):
        function = f"""void f(const T x[N], T y[N]) {{
          T s = 7;
          for (int i = 0; i < N; ++i) {loop};
        }}"""
        g.output(f"y{number}", g.apply("mapSY", function, x))
    result = forsyde.run(g, {"x": data}, target="cpu")
    for number, (loop, expected) in enumerate(loops.items()):
        assert_array_equal(result[f"y{number}"], expected, loop)
