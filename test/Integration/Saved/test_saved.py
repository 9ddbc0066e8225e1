"""One model as NetworkX 2.8 saved it, and in the styles of Gephi and yEd."""

from pathlib import Path

import numpy as np
import pytest
from graphs import Graph, wire


@pytest.mark.parametrize(
    ("tool", "a", "b", "y"),
    [
        ("networkx", "a", "b", "Größe - 1"),
        ("gephi", "a", "b", "Größe - 1"),
        ("yed", "n0", "n1", "n4"),
    ],
)
def test_tool(forsyde, tool, a, b, y):
    inputs = {a: np.int32([[1, 9, 3], [0, 0, 0]]), b: np.int32([[5, 5, 5], [1, 1, 1]])}
    result = forsyde.run(Path(__file__).with_name(f"{tool}.graphml"), inputs, [y])
    assert result[y].tolist() == [[7, 7, 7], [4, 0, 2]]
    assert "warning" not in forsyde.stderr


def test_array_with_too_few_axes(forsyde):
    model = forsyde.write("m.graphml", wire("int", "A B C D", sizes="A B C D"))
    x = forsyde.write("x.npy", np.zeros((2, 3, 4), np.int32))
    message = forsyde.refuse("run", model, "-i", f"x={x}")
    assert "(2, 3, 4) does not fit the shape 'A B C D', which has more axes" in message


def test_table_that_may_lack_its_last_column(forsyde):
    g = wire("int", "N", sizes="N=2")
    x = forsyde.write("x.csv", "1,2,\n3,4,\n")
    message = forsyde.refuse("run", forsyde.write("m.graphml", g), "-i", f"x={x}")
    assert "may or may not be an empty column" in message
    assert forsyde.run(g, {"x": x}, N=2)["y"].tolist() == [[1, 2], [3, 4]]


def test_endless_delay_lines(forsyde):
    g = Graph()
    signal = g.input("x", "int")
    for _ in range(4000):
        signal = g.node("delaynSY", signal, count=256, initial_value=0)
    g.output("y", signal)
    message = forsyde.refuse("compile", forsyde.write("m.graphml", g))
    assert "the model has more than 1000000 processes" in message


def test_ids_that_repeat_in_nested_graphs(forsyde):
    """Python once saved such files. This one sums 8x + 1, starting from 100."""
    model = Path(__file__).with_name("repeated_ids.graphml")
    result = forsyde.run(model, {"x": np.int32([1, 2, 3])}, ["y"])
    assert result["y"].tolist() == [100, 109, 126]
