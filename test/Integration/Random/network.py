"""A network that can be written as GraphML, and run a tick at a time in NumPy."""

import dataclasses
import zlib
from collections.abc import Callable

import numpy as np
from elements import PRELUDE, Element
from graphs import Graph, Signal


@dataclasses.dataclass(frozen=True, eq=False)
class Token:
    element: Element
    size: int


@dataclasses.dataclass(frozen=True, eq=False)
class Process:
    """`start` returns a fresh function from one tick's inputs to its outputs.

    That of a delay gets the previous tick's input instead, at first None. The
    ports of a process with a `body` bind to its inputs and outputs in order.
    """

    name: str
    kind: str
    inputs: list
    outputs: list
    start: Callable | None = None
    keys: dict = dataclasses.field(default_factory=dict)
    port_keys: list = ()
    body: "Network | None" = None
    work: int = 0

    @property
    def is_delay(self):
        return self.kind.startswith("delay")


@dataclasses.dataclass(frozen=True)
class Network:
    """Each process comes after those that it reads, unless it is a delay."""

    processes: list
    outputs: dict
    feeds: dict = dataclasses.field(default_factory=dict)

    @property
    def inputs(self):
        return {p.name: p.outputs[0] for p in self.processes if p.kind == "InPort"}

    @property
    def work(self):
        """Roughly the numbers that a tick reads and writes."""
        return sum(process.work for process in self.processes)

    def __add__(self, other):
        return Network(self.processes + other.processes, self.outputs | other.outputs)

    def __str__(self):
        return str(self._build(Graph(c_prelude=PRELUDE)))

    def _build(self, graph):
        signals = {}
        for p in self.processes:
            ports = (
                p.body.outputs if p.body else map("out{}".format, range(len(p.outputs)))
            )
            for token, port in zip(p.outputs, ports, strict=True):
                signals[token] = Signal(p.name, port)
        for p in self.processes:
            inputs = [signals[token] for token in p.inputs]
            for k, keys in enumerate(p.port_keys):
                inputs[k] = inputs[k].via(**keys)
            if p.body:
                names = [name for name in p.body.inputs if name != "iteration"]
                bound = dict(zip(names, inputs, strict=True))
                inner = p.body._build(Graph())
                graph.nest(p.kind, inner, bound, p.body.outputs, p.name, **p.keys)
            else:
                outs = [{"type": t.element.name, "shape": t.size} for t in p.outputs]
                if p.kind == "indexSY":
                    outs = [{}] * len(outs)
                graph.node(p.kind, *inputs, name=p.name, outs=outs, **p.keys)
        for name, token in self.outputs.items():
            graph.output(name, signals[token], feeds=self.feeds.get(name))
        return graph

    def start(self):
        """Returns a function from one tick's inputs to its outputs, both by name."""
        steps = {p: p.start() for p in self.processes if p.start}
        ports, values = self.inputs, {}

        def tick(inputs):
            previous = dict(values)
            values.update((token, inputs[name]) for name, token in ports.items())
            for p, step in steps.items():
                results = step(*map((previous if p.is_delay else values).get, p.inputs))
                for token, result in zip(p.outputs, results, strict=True):
                    assert result.dtype == token.element.dtype, p.name
                    values[token] = result.reshape(token.size)
            return {name: values[token] for name, token in self.outputs.items()}

        return tick

    def make_inputs(self, ticks):
        return {
            name: token.element.make_noise(
                (ticks, token.size), zlib.crc32(name.encode())
            )
            for name, token in self.inputs.items()
        }

    def simulate(self, ticks):
        """The outputs for `make_inputs`, a row a tick."""
        inputs, tick = self.make_inputs(ticks), self.start()
        outputs = {
            name: np.zeros((ticks, token.size), token.element.dtype)
            for name, token in self.outputs.items()
        }
        for t in range(ticks):
            for name, token in tick({k: rows[t] for k, rows in inputs.items()}).items():
                outputs[name][t] = token
        return outputs


def connect(processes, wanted=()):
    """A network whose outputs are the wanted tokens and all that nothing reads."""
    read = {token for process in processes for token in process.inputs}
    outputs = {
        f"{process.name}_y{k}": token
        for process in processes
        for k, token in enumerate(process.outputs)
        if token in wanted or token not in read
    }
    return Network(processes, outputs)
