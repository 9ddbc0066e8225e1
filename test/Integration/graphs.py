"""Writes small GraphML models.

g = Graph()
x = g.input("x", "int", "8")
g.output("y", g.lanes("8", "int f(const int *w) {...}", x.via(window="3")))
"""

import dataclasses
import xml.etree.ElementTree as ET


@dataclasses.dataclass
class Signal:
    node: str
    port: str
    keys: dict = dataclasses.field(default_factory=dict)

    def via(self, **keys):
        """The signal, with data for the in port that it reaches."""
        return dataclasses.replace(self, keys=keys)


def _add(parent, tag, keys, **attributes):
    element = ET.SubElement(parent, tag, attributes)
    for key, value in keys.items():
        if value is not None:
            ET.SubElement(element, "data", key=key).text = str(value)
    return element


class Graph:
    def __init__(self, **keys):
        self._root = ET.Element("graphml")
        self._graph = _add(self._root, "graph", keys)
        self.outputs = []

    def __str__(self):
        ET.indent(self._root)
        return ET.tostring(self._root, encoding="unicode")

    def _add_node(self, kind, name, inputs, outputs, keys):
        name = name or f"{kind}{len(self._graph)}"
        node = _add(self._graph, "node", {"process_type": kind, **keys}, id=name)
        for port, signal in inputs.items():
            _add(node, "port", signal.keys, name=port)
            ends = {"source": signal.node, "sourceport": signal.port}
            _add(self._graph, "edge", {}, **ends, target=name, targetport=port)
        for port, port_keys in outputs.items():
            _add(node, "port", port_keys, name=port)
        signals = [Signal(name, port) for port in outputs]
        return node, signals[0] if len(signals) == 1 else signals

    def node(self, kind, *inputs, name=None, outs=({},), **keys):
        """Adds a process with an out port for each dictionary of `outs`."""
        ins = {f"in{k}": signal for k, signal in enumerate(inputs)}
        ports = {f"out{k}": port for k, port in enumerate(outs)}
        return self._add_node(kind, name, ins, ports, keys)[1]

    def nest(self, kind, graph, inputs, outputs, name=None, **keys):
        ports = dict.fromkeys(outputs, {})
        node, signals = self._add_node(kind, name, inputs, ports, keys)
        if graph:
            node.append(graph._graph)
        return signals

    def later(self, name):
        """The output of a process that is yet to be added, for feedback."""
        return Signal(name, "out0")

    def input(self, name, element=None, shape=None):
        return self.node("InPort", name=name, outs=[{"type": element, "shape": shape}])

    def output(self, name, signal, **keys):
        self.outputs.append(name)
        self.node("OutPort", signal, name=name, outs=[], **keys)

    def apply(self, kind, function, *inputs, **keys):
        return self.node(kind, *inputs, procfun_arg=function, **keys)

    def map(self, function, *inputs, **keys):
        return self.apply("zipWithNSY", function, *inputs, **keys)

    def lanes(self, shape, function, *inputs, **keys):
        keys["num_processes"] = shape
        return self.apply("ParallelMapSY", function, *inputs, **keys)


def wire(element, shape=None, **keys):
    """A model whose output y is its input x."""
    graph = Graph(**keys)
    graph.output("y", graph.input("x", element, shape))
    return graph
