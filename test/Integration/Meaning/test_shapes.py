"""Declarations, lanes and tokens agree on their shapes, or the model is refused."""

import re

import numpy as np
import pytest
from graphs import Graph


def make_reader(shape, lanes, parameter, pick="0", /, **access):
    g = Graph(c_prelude="typedef int Square[3][3]; static const int K = 3;")
    x = g.input("x", "int", shape).via(**access)
    function = f"int f(const {parameter}) {{ return {pick}; }}"
    g.output("y", g.lanes(lanes, function, x, name="p"))
    return g


def refuse(forsyde, model):
    message = forsyde.refuse("compile", forsyde.write("m.graphml", model))
    assert re.match(r"m.graphml:\d+:\d+: error: process 'p", message), message
    return message


@pytest.mark.parametrize(
    ("shape", "lanes", "parameter", "access", "problem"),
    [
        ("4 6", "4 6", "int p[3][3]", {"window": "5 5"}, "9 elements, but gets 25"),
        ("4 6", "4 6", "Square p", {"window": "5 5"}, "9 elements, but gets 25"),
        ("4 6", "4 6", "int p[K][K]", {"window": "5 5"}, "9 elements, but gets 25"),
        ("4 6 3", "4 6", "int p[9]", {"window": "3 3"}, "9 elements, but gets 27"),
        ("4", "4", "int p[2]", {"history": 3}, "2 elements, but gets 3"),
        ("4 6", "4", "int p[4]", {}, "4 elements, but gets 6"),
        ("4 6", "4", "int p[static 7]", {}, "7 elements, but gets 6"),
        ("4 6", "4 6", "int p[3][5]", {"window": "5 3"}, "declare it as p[5][3]"),
        ("4 6", "4 6", "int p[][3]", {"window": "5 5"}, "declare it as p[5][5]"),
        ("4 6", "4 6", "int (*p)[3]", {"window": "3 5"}, "declare it as p[3][5]"),
        ("4 2", "4", "int p[2][3]", {"history": 3}, "declare it as p[3][2]"),
        ("4 6", "5", "int p[6][4]", {"access": "whole"}, "declare it as p[4][6]"),
        ("5 2 4", "5", "int p[4][2]", {}, "declare it as p[2][4]"),
    ],
)
def test_input_gets_another_extent(forsyde, shape, lanes, parameter, access, problem):
    assert problem in refuse(forsyde, make_reader(shape, lanes, parameter, **access))


@pytest.mark.parametrize(
    ("parameter", "pick"),
    [
        ("int p[3][5][2]", "p[0][4][1]"),
        ("int p[15][2]", "p[4][1]"),
        ("int p[][10]", "p[0][9]"),
        ("int p[30]", "p[9]"),
        ("int p[static 10]", "p[9]"),
    ],
)
def test_declarations_that_agree(forsyde, parameter, pick):
    x = np.arange(48, dtype=np.int32).reshape(4, 6, 2)
    model = make_reader("4 6 2", "4 6", parameter, pick, window="3 5", border="wrap")
    expected = np.roll(x[..., 1], (1, -2), (0, 1))
    assert forsyde.run(model, {"x": x})["y"].tolist() == [expected.tolist()]


@pytest.mark.parametrize(
    ("kind", "function", "keys", "problem"),
    [
        ("mapSY", "int a, int y[2]", {"outs": [{"shape": 4}]}, "but gets 4"),
        ("mapSY", "int a, int y[3][2]", {"outs": [{"shape": "2 3"}]}, "as y[2][3]"),
        (
            "scanlSY",
            "const int s[2], int a, int n[2]",
            {"initial_value": 0, "state_size": 3},
            "but gets 3",
        ),
        ("reduceSY", "int a, int b, int y[2]", {}, "the form 'T f(T, T)'"),
        (
            "ParallelMapSY",
            "int a, int *y",
            {"num_processes": "4 2", "outs": [{"shape": "2 4"}]},
            "the lanes '4 2' do not follow the axes of the token '2 4'",
        ),
    ],
)
def test_outputs_and_states(forsyde, kind, function, keys, problem):
    g = Graph()
    g.output(
        "y", g.apply(kind, f"void f({function}) {{}}", g.input("x"), name="p", **keys)
    )
    assert problem in refuse(forsyde, g)


@pytest.mark.parametrize(
    ("shape", "lanes", "access"),
    [
        ("2 4", "4 2", {"window": "3 1"}),
        ("1 4", "4 1", {"window": "3 1"}),
        ("4 6", "3 8", {"window": "3 3"}),
        ("4 8 3", "8 12", {"window": "3 3"}),
        ("2 4", "4 2", {"history": 2}),
        ("2 4", "4 2", {}),
        # Planes are not pixels, a piece is no tile, and nor is it a column.
        ("3 4 5", "4 5", {"window": "3 3"}),
        ("8 8", "4 4", {}),
        ("4 6", "6", {}),
        ("2 4", "2 4", {"axes": "1 0"}),
        ("4 6", "6", {"axes": "0 *"}),
    ],
)
def test_lanes_across_the_token(forsyde, shape, lanes, access):
    message = refuse(forsyde, make_reader(shape, lanes, "int *p", **access))
    assert "shape mismatch" in message and f"'{shape}'" in message


def test_table_may_be_longer_than_its_indices_reach(forsyde):
    def make_lookup(index):
        g = Graph()
        function = f"int f({index} k, const int table[256]) {{ return table[k]; }}"
        table = g.input("table", "int", 300).via(access="whole")
        g.output("y", g.lanes(2, function, g.input("x"), table, name="p"))
        return g

    inputs = {"x": np.uint8([7, 255]), "table": -np.arange(300, dtype=np.int32)}
    assert forsyde.run(make_lookup("uint8_t"), inputs)["y"].tolist() == [[-7, -255]]
    assert "256 elements, but gets 300" in refuse(forsyde, make_lookup("int"))


def test_window_regroups_lanes_of_another_rank(forsyde):
    g = Graph()
    x = g.lanes("3 2 2", "int f(int a) { return a; }", g.input("x"))
    above = "int f(const int *p) { return *p; }"
    g.output("y", g.lanes("2 6", above, x.via(window="3 1"), name="p"))
    x = np.arange(12, dtype=np.int32)
    assert forsyde.run(g, {"x": x})["y"].tolist() == [[list(range(6))] * 2]


def test_shape_of_earlier_lanes_counts(forsyde):
    g = Graph()
    x = g.lanes("2 4", "int f(int a) { return a; }", g.input("x"))
    x = g.node("delaySY", x, initial_value=0).via(window="3 1")
    g.output("y", g.lanes("4 2", "int f(const int *p) { return *p; }", x, name="p"))
    assert "give this port the 'shape' '4 2'" in refuse(forsyde, g)


@pytest.mark.parametrize(
    ("lanes", "access", "expected"),
    [
        ("4 2", {"window": "3 1", "shape": "4 2"}, [[0, 1], [0, 1], [2, 3], [4, 5]]),
        ("8", {"window": "3"}, [0, 0, 1, 2, 3, 4, 5, 6]),
        ("2 2", {"window": "1 3"}, [[0, 0], [4, 4]]),
        ("4", {}, [0, 2, 4, 6]),
        ("4 2", {"axes": "1 0"}, [[0, 4], [1, 5], [2, 6], [3, 7]]),
    ],
)
def test_lanes_that_follow_the_token(forsyde, lanes, access, expected):
    x = np.arange(8, dtype=np.int32).reshape(2, 4)
    model = make_reader("2 4", lanes, "int *p", "p[0]", **access)
    assert forsyde.run(model, {"x": x})["y"].tolist() == [expected]
