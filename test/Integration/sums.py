"""Builds models of weighted sums, and works out their values in NumPy as it goes.

m = Model(ticks=2)
x = m.input((70, 100), "u2")
m.output(m.map(x.window("3 -2:0", "wrap"), x))

An element is an unsigned integer of so many bytes, as in "u2", or a struct with an
array of those, as in "u1x3". The weights are odd and differ, so a number that is
read from the wrong place changes the result.
"""

import dataclasses
import itertools
import math

import numpy as np
from graphs import Graph, Signal
from harness import make_noise

PADDING = {"clamp": "edge", "zero": "constant", "wrap": "wrap", "mirror": "reflect"}
PRELUDE = "".join(
    f"typedef uint{8 * size}_t u{size};"
    + "".join(
        f"typedef struct {{ u{size} v[{count}]; }} u{size}x{count};"
        for count in (2, 3, 5, 7)
    )
    for size in (1, 2, 4, 8)
)


def spell(sizes):
    return " ".join(map(str, sizes))


def get_width(element):
    """The numbers in an element."""
    return int(element[3:] or 1)


@dataclasses.dataclass
class Field:
    """The axes of `values` are the ticks, the lanes, and the numbers a lane gets."""

    signal: Signal
    element: str
    values: np.ndarray

    @property
    def lanes(self):
        return self.values.shape[1:-1]

    @property
    def shape(self):
        """That of a token."""
        piece = self.values.shape[-1] // get_width(self.element)
        return self.lanes + (piece,) * (piece > 1)

    def _via(self, values, **keys):
        return Field(self.signal.via(**keys), self.element, values)

    def _gather(self, axes, spans, border):
        """Puts the neighbours along some axes side by side."""
        reach = max(abs(offset) for span in spans for offset in span)
        widths = [(reach * (axis in axes),) * 2 for axis in range(self.values.ndim)]
        padded, points = np.pad(self.values, widths, PADDING[border]), []
        for offsets in itertools.product(*(range(a, b + 1) for a, b in spans)):
            index = [slice(None)] * padded.ndim
            for axis, k in zip(axes, offsets, strict=True):
                index[axis] = slice(reach + k, reach + k + self.values.shape[axis])
            points.append(padded[tuple(index)])
        return np.concatenate(points, axis=-1)

    def window(self, window, border="clamp"):
        spans = [
            tuple(map(int, k.split(":"))) if ":" in k else (-(int(k) // 2), int(k) // 2)
            for k in window.split()
        ]
        values = self._gather(range(1, 1 + len(spans)), spans, border)
        return self._via(values, window=window, border=border)

    def history(self, ticks):
        return self._via(self._gather([0], [(1 - ticks, 0)], "zero"), history=ticks)

    def transpose(self, *axes):
        """`axes` has, for each axis of this field, the lane axis that indexes it."""
        values = np.moveaxis(self.values, range(1, 1 + len(axes)), np.add(axes, 1))
        rest = ["*"] * (len(self.shape) - len(axes))
        return self._via(values, axes=spell([*axes, *rest]))

    def name_number(self, array, index):
        """The C for one of the numbers that a lane gets."""
        width = get_width(self.element)
        return f"{array}[{index // width}]" + f".v[{index % width}]" * (width > 1)


class Model:
    def __init__(self, ticks, prelude=PRELUDE):
        self.ticks, self.graph = ticks, Graph(c_prelude=prelude)
        self.inputs, self.outputs = {}, {}

    def _make(self, ticks, lanes, element, piece, seed=0):
        size = ticks, *lanes, piece * get_width(element)
        return Field(None, element, make_noise(size, element[:2], seed))

    def input(self, lanes, element="u4", piece=1):
        name = f"x{len(self.inputs)}"
        field = self._make(self.ticks, lanes, element, piece, len(self.inputs))
        field.signal = self.graph.input(name, element, spell(field.shape))
        self.inputs[name] = field.values
        return field

    def parameter(self, lanes, element="u4", piece=1):
        field = self._make(1, lanes, element, piece, seed=99)
        text = "{" + ", ".join(f"{k}u" for k in field.values.flat) + "}"
        outs = [{"type": element, "shape": spell(field.shape)}]
        signal = self.graph.node("Parameter", outs=outs, initial_value=text)
        return Field(signal, element, field.values.repeat(self.ticks, axis=0))

    def output(self, field):
        name = f"y{len(self.outputs)}"
        self.graph.output(name, field.signal)
        self.outputs[name] = np.ascontiguousarray(field.values)
        return name

    def map(self, *reads, to=None, piece=1, name=None):
        """`to` is the result's element, or a list for several results."""
        elements = to if isinstance(to, list) else [to or reads[0].element]
        weights, lines, results = itertools.count(3, 2), [], []
        for number, element in enumerate(elements):
            count = piece * get_width(element)
            values = np.ones((*reads[0].values.shape[:-1], count), element[:2])
            results.append(Field(None, element, values))
            for place in range(count):
                terms = ["1"]
                for k, read in enumerate(reads):
                    size = read.values.shape[-1]
                    for index in range(place % size, size, count):
                        weight, term = next(weights), read.values[..., index]
                        values[..., place] += np.multiply(
                            term.astype(values.dtype),
                            np.uint64(weight).astype(values.dtype),
                        )
                        factor = f"{weight}ul" if element[1] == "8" else f"{weight}u"
                        terms.append(f"{factor} * {read.name_number(f'a{k}', index)}")
                target = results[-1].name_number(f"y{number}", place)
                lines.append(f"{target} = {' + '.join(terms)};")
        parameters = [f"const {read.element} *a{k}" for k, read in enumerate(reads)]
        parameters += [f"{element} *y{k}" for k, element in enumerate(elements)]
        signals = self.graph.lanes(
            spell(reads[0].lanes),
            f"void f({', '.join(parameters)}) {{ {' '.join(lines)} }}",
            *(read.signal for read in reads),
            outs=[{"type": y.element, "shape": spell(y.shape)} for y in results],
            name=name,
        )
        if not isinstance(to, list):
            return dataclasses.replace(results[0], signal=signals)
        for result, signal in zip(results, signals, strict=True):
            result.signal = signal
        return results

    def delay(self, field, count=1):
        kind, keys = ("delaySY", {}) if count == 1 else ("delaynSY", {"count": count})
        signal = self.graph.node(kind, field.signal, initial_value="{0}", **keys)
        values = field._gather([0], [(-count, -count)], "zero")
        return Field(signal, field.element, values)

    def zip(self, *fields):
        rows = [field.values.reshape(self.ticks, -1) for field in fields]
        signal = self.graph.node("zipSY", *(field.signal for field in fields))
        return Field(signal, fields[0].element, np.concatenate(rows, axis=1))

    def unzip(self, field, *shapes):
        """Into fields of single numbers."""
        outs = [{"shape": spell(shape)} for shape in shapes]
        signals = self.graph.node("unzipSY", field.signal, outs=outs)
        cuts = np.cumsum([math.prod(shape) for shape in shapes])[:-1]
        parts = np.split(field.values.reshape(self.ticks, -1), cuts, axis=1)
        return [
            Field(signal, field.element, part.reshape(self.ticks, *shape, 1))
            for signal, part, shape in zip(signals, parts, shapes, strict=True)
        ]

    def feed_back(self, step, like):
        """`step(model, past)` gives a tick's result from the last, at first zero."""
        past = self.graph.later(f"past{len(str(self.graph))}")
        values = np.zeros_like(like.values)
        # Each pass gets one more tick right.
        for _ in range(self.ticks):
            shifted = np.concatenate([0 * values[:1], values[:-1]])
            values = step(Model(self.ticks), Field(past, like.element, shifted)).values
        result = step(self, Field(past, like.element, shifted))
        self.graph.node("delaySY", result.signal, name=past.node, initial_value="{0}")
        return result

    def iterate(self, count, step, *fields, stops=False):
        """`step(model, *fields)` gives the next values of the first few fields.

        A loop that `stops` ends after another number of iterations at each tick.
        """
        body, limits = Model(self.ticks, prelude=None), np.full(self.ticks, count)
        names = [f"u{k}" for k in range(len(fields))]
        inputs = {name: f.signal for name, f in zip(names, fields, strict=True)}
        inner = [
            Field(body.graph.input(name), field.element, field.values)
            for name, field in zip(names, fields, strict=True)
        ]
        for name, result in zip(names, step(body, *inner), strict=False):
            body.graph.output(f"next_{name}", result.signal, feeds=name)
        outputs = list(body.graph.outputs)
        if stops:
            limit = self.input((1,))
            limit.values[...] = limit.values % count + 1
            inputs["limit"], limits = limit.signal, limit.values.ravel()
            test = "int f(int iteration, u4 limit) { return iteration + 1 >= limit; }"
            ports = map(body.graph.input, ["iteration", "limit"])
            body.graph.output("stop", body.graph.map(test, *ports))
        signals = self.graph.nest("iterateSY", body.graph, inputs, outputs, count=count)

        for iteration in range(count):
            results = [y.values for y in step(Model(self.ticks), *inner)]
            for field, values in zip(inner, results, strict=False):
                field.values = field.values.copy()
                field.values[iteration < limits] = values[iteration < limits]
        signals = signals if len(outputs) > 1 else [signals]
        return [
            Field(signal, field.element, field.values)
            for signal, field in zip(signals, inner, strict=False)
        ]
