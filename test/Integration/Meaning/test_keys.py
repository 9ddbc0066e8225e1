"""Every known key takes effect or is refused, wherever it stands."""

import re

import numpy as np
import pytest
from graphs import Graph

X = np.int32([[1, 2, 3], [4, 5, 6]])
SAME = "int f(int a) { return a; }"
ADD = "int f(int a, int b) { return a + b; }"
LEFT = "int f(const int w[3]) { return w[0]; }"
# For each type, its number of inputs and the keys that it needs.
PROCESSES = {
    "mapSY": (1, {"procfun_arg": SAME}),
    "ParallelMapSY": (1, {"procfun_arg": SAME, "num_processes": 1}),
    "zipSY": (1, {}),
    "delaySY": (1, {"initial_value": 9}),
    "constantSY": (0, {"initial_value": 9}),
    "Parameter": (0, {}),
    "reduceSY": (1, {"procfun_arg": ADD}),
    "prefixSY": (1, {"procfun_arg": ADD}),
    "scatterSY": (3, {"procfun_arg": ADD}),
    "scanlSY": (1, {"procfun_arg": ADD, "initial_value": 0}),
}


def make_process(kind, **keys):
    count, needed = PROCESSES[kind]
    g = Graph()
    x = g.input("x", "int") if count else None
    g.output("y", g.node(kind, *[x] * count, name="p", **needed, **keys))
    return g


def refuse(forsyde, model, mark):
    """The message, which must be at the line that has `mark`."""
    (line,) = (k for k, text in enumerate(str(model).split("\n"), 1) if mark in text)
    message = forsyde.refuse("compile", forsyde.write("m.graphml", model))
    assert re.match(rf"m.graphml:{line}:\d+: error: ", message), message
    return message


def run(forsyde, text, x=X):
    y = forsyde.run(forsyde.write("m.graphml", text), {"x": x}, ["y"])["y"]
    return y.tolist()


def make_window(**keys):
    g = Graph()
    x = g.input("x").via(**keys)
    g.output("y", g.lanes(3, LEFT, x, name="p"))
    return str(g)


def add_to_edge(text, target, **keys):
    data = "".join(f'\n<data key="{key}">{value}</data>' for key, value in keys.items())
    return re.sub(f'(target="{target}"[^>]*)/>', rf"\1>{data}</edge>", text)


def declare(text, key, owner, default):
    declaration = f'<key id="{key}" for="{owner}"><default>{default}</default></key>'
    return text.replace("<graphml>", f"<graphml>{declaration}")


@pytest.mark.parametrize(
    ("kind", "key", "value"),
    [
        ("delaySY", "count", 2),
        ("delaySY", "procfun_arg", SAME),
        ("mapSY", "num_processes", 4),
        ("mapSY", "shape", "2 2"),
        ("ParallelMapSY", "initial_value", 9),
        ("ParallelMapSY", "state_size", 2),
        ("zipSY", "feeds", "x"),
        ("constantSY", "count", 5),
        ("Parameter", "placement", "gpu"),
        ("reduceSY", "initial_value", 0),
        ("prefixSY", "initial_value", 100),
        ("prefixSY", "num_processes", 2),
        ("scatterSY", "initial_value", 1),
        ("scanlSY", "output_function", SAME),
        ("scanlSY", "associative", "true"),
    ],
)
def test_key_of_another_process(forsyde, kind, key, value):
    message = refuse(forsyde, make_process(kind, **{key: value}), f'"{key}"')
    assert f"process 'p': the key '{key}' is for " in message


@pytest.mark.parametrize(
    ("before", "key", "value"),
    [
        ('<data key="num_processes">', "border", "zero"),
        ('<data key="num_processes">', "type", "uint8_t"),
        ('<data key="window">', "sizes", "N=2"),
        ('<data key="window">', "initial_value", "9"),
        ('<node id="p">', "placement", "cpu"),
        ("<graph>", "c_prelude", "#define K 2"),
    ],
)
def test_key_of_another_element(forsyde, before, key, value):
    data = f'<data key="{key}">{value}</data>'
    text = make_window(window=3).replace(before, data + before)
    assert f"'{key}' would have no effect on this" in refuse(forsyde, text, data)


def test_default_for_another_element(forsyde):
    text = declare(make_window(window=3), "border", "node", "zero")
    assert "put it on the port" in refuse(forsyde, text, "<default>")


def test_keys_that_say_nothing_new(forsyde):
    keys = {"count": 1, "num_processes": 1, "associative": "False", "state_size": ""}
    text = make_process("delaySY", **keys, shape="box", type="register", window=" ")
    assert run(forsyde, text, X[0]) == [9, 1, 2]


def test_defaults_are_for_those_that_use_them(forsyde):
    text = make_window(window=3)
    for default in ("border", "all", "zero"), ("count", "node", 4):
        text = declare(text, *default)
    text = declare(declare(text, "feeds", "node", "x"), "sizes", "graph", "N=1")
    # Some tools write the default out.
    text = text.replace("</node>", '<data key="count">4</data></node>')
    assert run(forsyde, text) == [[0, 1, 2], [0, 4, 5]]


def test_edge_speaks_for_declared_ports(forsyde):
    text = add_to_edge(make_window(window=3), "p", border="wrap", window=3)
    assert run(forsyde, text) == [[3, 1, 2], [6, 4, 5]]
    # What is stated comes before a default, on either element.
    assert run(forsyde, declare(text, "border", "port", "zero"))[0] == [3, 1, 2]
    text = declare(make_window(window=3, border="mirror"), "border", "edge", "zero")
    assert run(forsyde, text)[0] == [2, 1, 2]


def test_edge_gives_type_and_shape(forsyde):
    g = Graph(sizes="H W")
    g.output("y", g.apply("reduceSY", ADD, g.input("x"), name="p"))
    assert run(forsyde, add_to_edge(str(g), "p", shape="H W")) == [[6, 15]]
    text = add_to_edge(str(g).replace("H W", "N=1"), "p", type="float")
    assert "'float'" in forsyde.refuse("compile", forsyde.write("m.graphml", text))


def test_contradictions(forsyde):
    text = make_window(window=3, border="zero")
    message = refuse(forsyde, add_to_edge(text, "p", border="wrap"), "wrap")
    assert "the edge and the port give the key 'border' different values" in message
    message = refuse(forsyde, add_to_edge(text, "y", history=2), "history")
    assert "is for an in port of a map, an actor or a state machine" in message
    twice = text.replace("zero</data>", 'zero</data>\n<data key="border">wrap</data>')
    assert "has two values" in refuse(forsyde, twice, "wrap")
    message = refuse(forsyde, add_to_edge(text, "p", targetport="in1"), 'target="p"')
    assert "two values for 'targetport'" in message
    nested = text.replace('<node id="p">', '<node id="p">\n<graph><node/></graph>')
    assert "this graph would not run" in refuse(forsyde, nested, "<node/>")


def test_size_of_a_state(forsyde):
    model = make_process("scanlSY", state_size=4)
    assert "the state has 4 elements" in refuse(forsyde, model, 'id="p"')
    g = Graph()
    keys = {"initial_value": 0, "state_size": 2, "outs": [{"array_size": 3}]}
    g.output("y", g.apply("sourceSY", "void f(const int *s, int *n) {}", **keys))
    assert "differs from 'state_size'" in refuse(forsyde, g, 'name="out0"')


@pytest.mark.parametrize(
    ("model", "wrong", "right"),
    [
        (make_window(window=3, boder="zero"), "boder", "border"),
        (make_window(window=3, bodrer="zero"), "bodrer", "border"),
        (add_to_edge(make_window(window=3), "p", boder="zero"), "boder", "border"),
        (declare(make_window(window=3), "boder", "port", "zero"), "boder", "border"),
        (make_process("Parameter", initialValue=3), "initialValue", "initial_value"),
        (make_process("reduceSY", asociative=1), "asociative", "associative"),
        (Graph(cprelude="#define GAIN 2"), "cprelude", "c_prelude"),
    ],
)
def test_misspelt_key(forsyde, model, wrong, right):
    message = refuse(forsyde, model, wrong)
    assert f"unknown key '{wrong}'; write '{right}'" in message


def test_keys_of_ones_own(forsyde):
    names = ["label", "name", "x", "y", "size", "weight", "color", "order", "clock"]
    own = dict.fromkeys(names, 1)
    data = "".join(f'<data key="{name}">1</data>' for name in names)
    # The port has the key already, and a map takes no count.
    text = make_window(window=3, border="zero", boder="wrap")
    text = add_to_edge(text, "p", **own).replace("<graph>", f"<graph>{data}")
    text = text.replace('id="p">', f'id="p">{data}<data key="counts">2</data>')
    assert run(forsyde, text) == [[0, 1, 2], [0, 4, 5]]
