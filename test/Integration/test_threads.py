"""The ways in which GPU threads take their items, at sizes that bring them in."""

import numpy as np
import pytest
from graphs import Graph
from harness import make_noise
from numpy.testing import assert_array_equal

TYPES = {"uint8_t": np.uint8, "uint16_t": np.uint16, "unsigned": np.uint32}


def get_plan(forsyde, g):
    return forsyde("explain", forsyde.write("m.graphml", g)).stdout


@pytest.mark.parametrize(
    ("element", "shape", "delayed"),
    [
        ("uint8_t", (1203, 1611), False),
        ("uint16_t", (6, 202, 802), False),
        ("unsigned", (402, 1200), True),
        ("unsigned", (403, 1203), True),
    ],
)
def test_groups_of_rows(forsyde, target, element, shape, delayed):
    lanes = " ".join(map(str, shape))
    g = Graph()
    x = g.input("x", element, lanes)
    other = g.node("delaySY", x, initial_value="{0}") if delayed else x
    function = f"""{element} f(const {element} w[6], {element} other) {{
      return w[0] + 3 * w[3] + 5 * w[4] + 7 * other;
    }}"""
    window = x.via(window="1 " * (len(shape) - 2) + "3 0:1", border="wrap")
    g.output("y", g.lanes(lanes, function, window, other))
    assert "in 4 rows" in get_plan(forsyde, g)

    data = make_noise((3, *shape), TYPES[element])
    result = forsyde.run(g, {"x": data}, target=target)
    other = np.concatenate([0 * data[:1], data[:-1]]) if delayed else data
    above, right, below = (
        np.roll(data, 1, -2),
        np.roll(data, -1, -1),
        np.roll(data, -1, -2),
    )
    expected = above + 3 * right + 5 * below + 7 * other
    assert_array_equal(result["y"].reshape(data.shape), expected)


@pytest.mark.parametrize(
    ("element", "length", "memory"),
    [
        ("uint8_t", 7, None),
        ("unsigned", 200, None),
        ("uint8_t", 1, "shared"),
        ("unsigned", 2, "shared"),
        ("unsigned", 7, "constant"),
        ("unsigned", 7, "global"),
    ],
)
def test_memory(forsyde, target, element, length, memory):
    lanes, weights = 1003, np.arange(11, 22, dtype=TYPES[element])
    g = Graph()
    x = g.input("x", element, f"{lanes} {length}")
    table = g.node(
        "constantSY",
        initial_value=f"{{{', '.join(map(str, weights))}}}",
        outs=[{"type": element, "shape": len(weights)}],
    )
    function = f"""{element} f(const {element} r[{length}], const {element} w[11]) {{
      return r[0] * w[r[{length - 1}] % 11];
    }}"""
    g.output("y", g.lanes(lanes, function, x, table.via(access="whole"), memory=memory))
    assert ("shared memory" in get_plan(forsyde, g)) == (memory != "global")

    data = make_noise((3, lanes, length), TYPES[element])
    result = forsyde.run(g, {"x": data}, target=target)
    assert_array_equal(result["y"], data[..., 0] * weights[data[..., -1] % 11])


def test_lanes_in_step(forsyde, target):
    """The last workgroup is not full, and the ticks need batches of each length."""
    lanes = 31001
    g = Graph()
    x = g.input("x", "unsigned", lanes)
    function = "unsigned f(unsigned sum, unsigned x) { return sum + x; }"
    g.output("y", g.apply("scanlSY", function, x, num_processes=lanes, initial_value=0))
    assert "128 a workgroup" in get_plan(forsyde, g)

    data = make_noise((2 * 32 + 4 + 3, lanes), np.uint32)
    result = forsyde.run(g, {"x": data}, target=target)
    assert_array_equal(result["y"], data.cumsum(0, np.uint32))
