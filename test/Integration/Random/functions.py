"""Process functions, each written twice: in C for a lane, in NumPy for all lanes.

A function mixes its arguments in order into a hash `h` and a float `a`, so a wrong
lane, tick, operand order or rounding changes its results. Floats stay below 6 in
magnitude, so that no conversion is undefined.
"""

import dataclasses
import itertools

import numpy as np
from elements import FLOAT, Element
from statements import NOTHING, Statement, U

SCALE = 2**27
GOLDEN = 0x9E3779B97F4A7C15


@dataclasses.dataclass(frozen=True)
class Argument:
    """What one lane gets or gives.

    An input is read whole, or at its `taps`, or if `probed` at computed indices.
    """

    element: Element
    count: int
    probed: bool = False
    taps: tuple = ()

    @property
    def indices(self):
        return self.taps or range(self.count)


def _fix(numbers):
    return (numbers * numbers.dtype.type(SCALE)).astype(np.int32).astype(U)


@dataclasses.dataclass(frozen=True)
class Mixer:
    inputs: list
    outputs: list
    salt: int
    twist: Statement = NOTHING
    counts_calls: bool = False
    by_value: bool = True
    # Whether each element of a long result depends on the one before.
    ripples: bool = False

    @property
    def real(self):
        """The type of `a`: the widest among the inputs, if they have floats."""
        scalars = [s for x in self.inputs for s in x.element.scalars if s.is_float]
        return max(scalars, key=lambda s: s.dtype.itemsize, default=None)

    def _spell_read(self, element, place):
        for scalar in element.scalars:
            x = scalar.place.format(place)
            if scalar.is_float:
                yield f"h = h * 37 + (uint32_t)(int32_t)({x} * {SCALE});"
                yield f"a = a * 0.375f + {x};"
            elif scalar.dtype.itemsize == 8:
                yield f"h = h * 37 + (uint32_t){x} + (uint32_t)({x} >> 32);"
            else:
                yield f"h = h * 37 + (uint32_t){x};"

    def _read(self, element, column, h, a):
        for scalar in element.scalars:
            x = scalar.view(column)
            if scalar.is_float:
                h, a = h * U(37) + _fix(x), a * a.dtype.type(0.375) + x
            elif scalar.dtype.itemsize == 8:
                h = h * U(37) + x.astype(U) + (x >> x.dtype.type(32)).astype(U)
            else:
                h = h * U(37) + x.astype(U)
        return h, a

    def _spell_write(self, element, place, odd, number):
        for k, scalar in enumerate(element.scalars):
            g, cast = f"(h * {odd} + {129 * (number + k)})", f"({scalar.name})"
            if scalar.is_float:
                value = f"{cast}({g} & 1023) / 1000" + f" + {cast}a / 2" * bool(
                    self.real
                )
            elif scalar.limit:
                value = f"{cast}({g} >> 7 & {scalar.limit - 1})"
            elif scalar.dtype.itemsize == 8:
                value = f"{cast}({g} * {GOLDEN}u)"
            else:
                value = cast + g
            yield f"{scalar.place.format(place)} = {value};"

    def _write(self, output, number, h, a):
        elements = np.zeros((len(h), output.count), output.element.dtype)
        hashes = np.repeat(h[:, None], output.count, axis=1)
        if self.ripples and not _is_unrolled(output):
            z, step = np.zeros(len(h), np.float32), (h & U(255)).astype(np.float32)
            for j in range(output.count):
                z = (z * np.float32(0.75) + step) * np.float32(1.25)
                hashes[:, j] = h + z.astype(U)
        for k, scalar in enumerate(output.element.scalars):
            g = hashes * np.arange(1, 2 * output.count, 2, U) + U(129 * (number + k))
            cast = scalar.dtype.type
            if scalar.is_float:
                g = (g & U(1023)).astype(cast) / cast(1000)
                g += a.astype(cast)[:, None] / cast(2)
            elif scalar.limit:
                g = g >> U(7) & U(scalar.limit - 1)
            elif scalar.dtype.itemsize == 8:
                g = g.astype(np.uint64) * np.uint64(GOLDEN)
            scalar.view(elements)[...] = g.astype(cast)
        return elements

    def __str__(self):
        parameters, body = [], [f"uint32_t h = {self.salt};"]
        if self.real:
            body.append(f"{self.real.name} a = 0;")
        if self.counts_calls:
            body.append("static uint32_t calls; h += calls++;")
        for k, x in enumerate(self.inputs):
            is_value = self.by_value and x.count == 1
            parameters.append(f"const {x.element.name} {'*' * (not is_value)}x{k}")
            if is_value:
                body += self._spell_read(x.element, f"x{k}")
            elif x.probed:
                for _ in range(2):
                    body += ["{", f"uint32_t j = h % {x.count};"]
                    body += [*self._spell_read(x.element, f"x{k}[j]"), "}"]
            elif _is_unrolled(x):
                for j in x.indices:
                    body += self._spell_read(x.element, f"x{k}[{j}]")
            else:
                body.append(f"for (int j = 0; j < {x.count}; j++) {{")
                body += [*self._spell_read(x.element, f"x{k}[j]"), "}"]
        if self.real:
            body.append(f"h += (uint32_t)(int32_t)(a * {SCALE});")
        body += [self.twist.text, "h ^= h >> 13;"]

        result = "void"
        for k, y in enumerate(self.outputs):
            if self.by_value and len(self.outputs) == y.count == 1:
                result = y.element.name
                body += [f"{result} y;", *self._spell_write(y.element, "y", 1, k)]
                body.append("return y;")
                continue
            parameters.append(f"{y.element.name} *y{k}")
            if _is_unrolled(y):
                for j in range(y.count):
                    body += self._spell_write(y.element, f"y{k}[{j}]", 2 * j + 1, k)
            else:
                if self.ripples:
                    body.append(f"float z{k} = 0; uint32_t h{k} = h;")
                body.append(f"for (uint32_t j = 0; j < {y.count}; j++) {{")
                if self.ripples:
                    body.append(f"z{k} = (z{k} * 0.75f + (float)(h{k} & 255)) * 1.25f;")
                    body.append(f"uint32_t h = h{k} + (uint32_t)z{k};")
                body += self._spell_write(y.element, f"y{k}[j]", "(2 * j + 1)", k)
                body.append("}")
        lines = "\n  ".join(filter(None, body))
        return f"{result} f({', '.join(parameters)}) {{\n  {lines}\n}}"

    def start(self, lanes):
        """Returns the function on arrays with a row a lane, before its first call."""
        calls = itertools.count(0, lanes)

        def apply(*arrays):
            h = np.full(lanes, self.salt, U)
            a = np.zeros(lanes, (self.real or FLOAT).dtype)
            if self.counts_calls:
                h += (np.arange(lanes) + next(calls)).astype(U)
            for x, rows in zip(self.inputs, arrays, strict=True):
                for j in range(2) if x.probed else x.indices:
                    at = (np.arange(lanes), h % x.count) if x.probed else np.s_[:, j]
                    h, a = self._read(x.element, rows[at], h, a)
            h += _fix(a)
            h = self.twist.apply(h)
            h ^= h >> U(13)
            return [self._write(y, k, h, a) for k, y in enumerate(self.outputs)]

        return apply


def _is_unrolled(argument):
    return argument.taps or argument.count * len(argument.element.scalars) <= 9


def _compose(a, b):
    """Halves hold x -> odd * x + sum, whose composition does not commute."""
    bits = np.dtype(f"u{a.dtype.itemsize}").type
    a, b, half, one = a.astype(bits), b.astype(bits), bits(4 * a.itemsize), bits(1)
    odd = b >> half | one
    return (a >> half | one) * odd << half | (a * odd + b) & (one << half) - one


# Each has C for the scalars {a} and {b}, NumPy, and whether it is associative.
OPERATORS = {
    "max": ("{a} > {b} ? {a} : {b}", lambda a, b: np.where(a > b, a, b), True),
    "min": ("{a} < {b} ? {a} : {b}", lambda a, b: np.where(a < b, a, b), True),
    "last": ("{b}", lambda a, b: b, True),
    "add": ("{a} + {b}", np.add, True),
    "xor": ("{a} ^ {b}", np.bitwise_xor, True),
    "compose": (
        "(({u}){a} >> {half} | 1ull) * (({u}){b} >> {half} | 1) << {half} | "
        "({a} * (({u}){b} >> {half} | 1ull) + {b}) % (1ull << {half})",
        _compose,
        True,
    ),
    "subtract": ("{a} * 3 - {b}", lambda a, b: a * a.dtype.type(3) - b, False),
    "blend": (
        "{a} * 0.375f + {b} / 2",
        lambda a, b: a * a.dtype.type(0.375) + b / a.dtype.type(2),
        False,
    ),
}


def list_operators(scalar):
    if scalar.is_float:
        return ["max", "min", "last", "blend", "blend"]
    if scalar.limit:
        return ["max", "min", "last", "xor"]
    return ["max", "min", "add", "add", "xor", "subtract"] + ["compose"] * 4


@dataclasses.dataclass(frozen=True)
class Combiner:
    """The function of a fold, with an operator for each scalar of its element."""

    element: Element
    operators: list

    @property
    def is_associative(self):
        return all(OPERATORS[name][2] for name in self.operators)

    def __str__(self):
        body = []
        for scalar, name in zip(self.element.scalars, self.operators, strict=True):
            a, b, bits = *map(scalar.place.format, "ab"), 8 * scalar.dtype.itemsize
            value = OPERATORS[name][0].format(
                a=a, b=b, u=f"uint{bits}_t", half=bits // 2
            )
            body.append(f"{a} = ({scalar.name})({value});")
        name = self.element.name
        return f"{name} f({name} a, {name} b) {{ {' '.join(body)} return a; }}"

    def __call__(self, a, b):
        result = np.zeros(a.shape, self.element.dtype)
        for scalar, name in zip(self.element.scalars, self.operators, strict=True):
            numbers = OPERATORS[name][1](scalar.view(a), scalar.view(b))
            scalar.view(result)[...] = numbers.astype(scalar.dtype)
        return result

    def scan(self, rows):
        rows, length = rows.copy(), rows.shape[1]
        if self.is_associative:
            for gap in (1 << k for k in range((length - 1).bit_length())):
                rows[:, gap:] = self(rows[:, :-gap], rows[:, gap:])
        else:
            for j in range(1, length):
                rows[:, j] = self(rows[:, j - 1], rows[:, j])
        return rows

    def _fold_runs(self, keys, values):
        """Leaves one value for each run of equal keys."""
        for gap in (1 << k for k in range((len(keys) - 1).bit_length())):
            at = np.flatnonzero(keys[gap:] == keys[:-gap])
            values[at + gap] = self(values[at], values[at + gap])
        is_last = np.append(keys[1:] != keys[:-1], True)
        return keys[is_last], values[is_last]

    def scatter(self, bins, indices, values):
        bins = bins.copy()
        waiting = np.flatnonzero((indices >= 0) & (indices < len(bins)))
        if self.is_associative and len(waiting):
            waiting = waiting[np.argsort(indices[waiting], kind="stable")]
            indices, values = self._fold_runs(indices[waiting], values[waiting])
            waiting = np.arange(len(indices))
        while len(waiting):
            at, first = np.unique(indices[waiting].astype(int), return_index=True)
            bins[at] = self(bins[at], values[waiting[first]])
            waiting = np.delete(waiting, first)
        return bins
