"""The names and directions of edges mean what they say."""

import networkx as nx
import numpy as np
import pytest
from graphs import Graph

MINUS = "int f(int x, int offset) { return x - offset; }"
INPUTS = {"a": np.int32([1]), "b": np.int32([10])}


def write(forsyde, first, second, function=MINUS, **keys):
    """The inputs a and b reach the ports `first` and `second`."""
    g = nx.MultiDiGraph()
    g.add_nodes_from("ab", process_type="InPort")
    g.add_node("y", process_type="OutPort")
    g.add_node("p", **{"process_type": "mapSY", "procfun_arg": function, **keys})
    g.add_edge("a", "p", targetport=first)
    g.add_edge("b", "p", targetport=second)
    g.add_edge("p", "y")
    nx.write_graphml(g, forsyde.folder / "m.graphml")
    return forsyde.folder / "m.graphml"


@pytest.mark.parametrize(
    ("first", "second"),
    [("x_in", "offset_in"), ("x", "offset"), ("X_in1", "Offset_in2"), ("x_in", "in")],
)
def test_names_against_the_parameters(forsyde, first, second):
    message = forsyde.refuse("compile", write(forsyde, first, second))
    assert "the port binds to parameter" in message and "'in1', 'in2'" in message


def test_names_that_agree(forsyde):
    function = "int f(int left, int right) { return left - right; }"
    model = write(forsyde, "right_in", "left_in", function)
    assert forsyde.run(model, INPUTS, ["y"])["y"].tolist() == [9]


def test_names_of_a_machine(forsyde):
    keys = {"process_type": "mealySY", "initial_value": 0}
    step = "int f(int state, int a, int b) { return a; }"
    output = "int g(int s, int b, int a) { return a - b; }"
    model = write(forsyde, "a_in", "b_in", step, output_function=output, **keys)
    assert "binds to parameter 'b', not to 'a'" in forsyde.refuse("compile", model)


def test_names_of_outputs(forsyde):
    g = nx.MultiDiGraph()
    g.add_node("x", process_type="InPort")
    g.add_nodes_from(["low", "high"], process_type="OutPort")
    function = "void f(int x, int *low, int *high) { *low = x % 8; *high = x / 8; }"
    g.add_node("p", process_type="mapSY", procfun_arg=function)
    g.add_edge("x", "p")
    for name in "low", "high":
        g.add_edge("p", name, sourceport=f"{name}_out")
    nx.write_graphml(g, forsyde.folder / "m.graphml")
    assert "'low', not to 'high'" in forsyde.refuse("compile", "m.graphml")


def test_declared_ports_keep_their_order(forsyde):
    g = Graph()
    g.output("y", g.map(MINUS, g.input("a"), g.input("b"), name="p"))
    text = str(g).replace('"in0"', '"offset_in"').replace('"in1"', '"x_in"')
    model = forsyde.write("m.graphml", text)
    assert forsyde.run(model, INPUTS, ["y"])["y"].tolist() == [-9]
    assert "binds to parameter 'x', not to 'offset'" in forsyde.stderr


def respell(forsyde, graph, edge):
    path = write(forsyde, "in1", "in2")
    text = path.read_text().replace('edgedefault="directed"', graph)
    path.write_text(text.replace("<edge ", f"<edge {edge} "))
    return path


@pytest.mark.parametrize(
    ("graph", "edge"),
    [
        *(("", f'directed="{no}"') for no in ("0", " false ", "False", "no")),
        ('edgedefault=" Undirected"', ""),
        ('edgedefault="undirected"', 'directed=""'),
        ('directed="0"', ""),
    ],
)
def test_undirected(forsyde, graph, edge):
    message = forsyde.refuse("compile", respell(forsyde, graph, edge))
    assert "its edges need a direction" in message


@pytest.mark.parametrize("yes", ["1", "True"])
def test_directed(forsyde, yes):
    model = respell(forsyde, 'edgedefault="undirected"', f'directed="{yes}"')
    assert forsyde.run(model, INPUTS, ["y"])["y"].tolist() == [-9]
