"""Functions that are nests of counted loops, each in C for a lane and in NumPy.

They are what filters, products and searches for the nearest centre look like. NumPy
lays out all the steps of a nest in the order in which they run, and folds them in
that order, so floats must agree to the bit.
"""

import dataclasses
import math

import numpy as np
from elements import DOUBLE, FLOAT, I32, U32, U64, Element

COUNTERS = "ijkl"
# No term of two floats is larger, since those stay below 6 in magnitude.
LARGEST_TERM = 144


def _multiply(a, b):
    if a.dtype.kind != "c":
        return a * b
    # NumPy's own product may fuse the operations.
    product = np.empty(np.broadcast(a, b).shape, a.dtype)
    product.real = a.real * b.real - a.imag * b.imag
    product.imag = a.real * b.imag + a.imag * b.real
    return product


TERMS = {
    "product": ("{a} * {b}", _multiply),
    "sum": ("{a} + {b}", np.add),
    "distance": ("({a} - {b}) * ({a} - {b})", lambda a, b: (a - b) * (a - b)),
    "lesser": ("{a} < {b} ? {a} : {b}", np.minimum),
    "both": ("{a} & {b}", np.bitwise_and),
}
# Each takes a term {t} into `s`.
FOLDS = {
    "add": "s += {t};",
    "xor": "s ^= {t};",
    "max": "s = ({t}) > s ? ({t}) : s;",
    "fmin": "s = fmin{f}(s, {t});",
    "fma": "s = fma{f}({a}, {b}, s);",
    "nearest": "if (({t}) < s) {{ s = {t}; best = {step}; }}",
}


def get_accumulator(element):
    if element.dtype.kind in "fc" or element is U64:
        return element
    return I32 if element.dtype.itemsize == 1 else U32


@dataclasses.dataclass(frozen=True)
class Read:
    """Of a parameter, with (loop, stride, offset) for each of its axes."""

    parameter: int
    subscripts: list

    def spell(self, extents, is_flat):
        terms = [
            f"{k} + {step} * {COUNTERS[loop]}" for loop, step, k in self.subscripts
        ]
        if is_flat:
            strides = (math.prod(extents[axis + 1 :]) for axis in range(len(extents)))
            terms = [" + ".join(map("({}) * {}".format, terms, strides))]
        return f"x{self.parameter}" + "".join(f"[{term}]" for term in terms)

    def gather(self, rows, extents, counters):
        at = [k + step * counters[loop] for loop, step, k in self.subscripts]
        return rows[:, np.ravel_multi_index(at, extents)]


@dataclasses.dataclass(frozen=True)
class Nest:
    """Folds a term of `a` and `b` over its loops, and leaves the result in `m`."""

    counts: list
    is_downward: list
    a: Read
    # Without it, the second operand is the `m` of the nest before.
    b: Read | None
    term: str
    fold: str
    # Whether the innermost loop has a sum of its own, which the others then fold.
    has_rows: bool = False
    # A step is skipped by its "data" or its "counters".
    guard: str | None = None
    # A large `a` makes the nest "break", or "leave" altogether.
    exit: str | None = None
    # Whether `a` decides which element of the first parameter is the second operand.
    looks_up: bool = False


@dataclasses.dataclass(frozen=True)
class Nests:
    """A function with nests in a row, and a result for each of the last `results`."""

    element: Element
    extents: list
    nests: list
    results: int = 1
    is_flat: bool = False

    @property
    def sum(self):
        return get_accumulator(self.element)

    def _get_threshold(self, share):
        """A value that about this share of the inputs exceeds."""
        if self.element.dtype.kind == "f":
            return 4 - 8 * share
        limits = np.iinfo(self.element.dtype)
        return limits.max - int((limits.max - limits.min) * share)

    def _spell_threshold(self, share):
        return f"{self._get_threshold(share)}{'u' * (self.element is U64)}"

    def _get_start(self, nest):
        if nest.fold not in ("fmin", "nearest"):
            return 0
        if self.sum.dtype.kind == "f":
            return LARGEST_TERM * math.prod(nest.counts)
        return 2**31 - 1

    def _get_scale(self, nest):
        """A power of two that brings a sum of floats below 4."""
        return 2 ** (LARGEST_TERM * math.prod(nest.counts) // 4).bit_length()

    def _spell_lookup(self, raw, counters):
        size, is_high = (
            math.prod(self.extents[0]),
            f"{raw} > {self._spell_threshold(0.5)}",
        )
        number = f"(7 * ({' + '.join(counters)}) + 11 * ({is_high})) % {size}"
        extents = [size] if self.is_flat else self.extents[0]
        return "x0" + "".join(
            f"[{number} / {math.prod(extents[axis + 1 :])} % {extent}]"
            for axis, extent in enumerate(extents)
        )

    def _spell_nest(self, number, nest):
        def spell(read):
            return read.spell(self.extents[read.parameter], self.is_flat)

        raw, name = spell(nest.a), self.sum.name
        a, b = f"({name}){raw}", f"({name}){spell(nest.b) if nest.b else 'm'}"
        counters = COUNTERS[: len(nest.counts)]
        if nest.looks_up:
            b = f"({name}){self._spell_lookup(raw, counters)}"
        term = TERMS[nest.term][0].format(a=a, b=b)
        heads = [
            f"for (int {i} = {n - 1}; {i} >= 0; {i}--) {{"
            if is_downward
            else f"for (int {i} = 0; {i} < {n}; {i}++) {{"
            for i, n, is_downward in zip(
                counters, nest.counts, nest.is_downward, strict=True
            )
        ]
        fold = FOLDS[nest.fold].format(
            t="r" if nest.has_rows else term,
            a=a,
            b=b,
            step="i",
            f="f" * (self.sum is FLOAT),
        )
        step = f"r += {term};" if nest.has_rows else fold
        if nest.guard == "data":
            step = f"if ({raw} > {self._spell_threshold(0.5)}) {{ {step} }}"
        elif nest.guard:
            step = f"if (({' + '.join(counters)}) % 3 != 1) {{ {step} }}"
        if nest.exit:
            leave = "break" if nest.exit == "break" else f"goto done{number}"
            step = f"if ({raw} > {self._spell_threshold(1 / 64)}) {leave}; {step}"
        inner = [heads[-1], step, "}"]
        if nest.has_rows:
            inner = [f"{name} r = 0;", *inner, fold]
        result = "s + (s >> 8) + best"
        if self.sum.dtype.kind in "fc":
            # The addition makes the sign of a zero immaterial.
            real = FLOAT if self.sum.scalars[0].dtype == FLOAT.dtype else DOUBLE
            scale = f"({real.name}){1 / self._get_scale(nest)!r}"
            result = f"s * {scale} + (best % 64 + 1) / 64.f"
        return [
            f"s = {self._get_start(nest)}, best = 0;",
            *heads[:-1],
            *inner,
            "}" * (len(heads) - 1),
            f"done{number}:" * (nest.exit == "leave") + f" m = {result};",
        ]

    def __str__(self):
        name = self.element.name
        parameters = [
            f"const {name} x{k}"
            + "".join(f"[{n}]" for n in ([math.prod(axes)] if self.is_flat else axes))
            for k, axes in enumerate(self.extents)
        ]
        body = [f"{name} m = 1;", f"{self.sum.name} s;", "int best;"]
        for number, nest in enumerate(self.nests):
            body += self._spell_nest(number, nest)
            if self.results > 1 and (k := number + self.results - len(self.nests)) >= 0:
                body.append(f"y[{k}] = m;")
        if self.results == 1:
            body.append("return m;")
        else:
            parameters.append(f"{name} y[{self.results}]")
        lines = "\n  ".join(filter(None, body))
        result = name if self.results == 1 else "void"
        return f"{result} f({', '.join(parameters)}) {{\n  {lines}\n}}"

    def _find_live(self, nest, raw, counters):
        """Which steps take part, as lanes by rows by steps of the innermost loop."""
        live, literal = np.ones(raw.shape, bool), self.element.dtype.type
        if nest.exit:
            stays = raw <= literal(self._get_threshold(1 / 64))
            if nest.exit == "leave":
                stays = stays.reshape(len(raw), 1, -1)
            live = np.logical_and.accumulate(stays, -1).reshape(raw.shape)
        if nest.guard == "data":
            live &= raw > literal(self._get_threshold(0.5))
        elif nest.guard:
            live &= sum(counters) % 3 != 1
        return live

    def _run_nest(self, nest, arrays, m):
        dtype, lanes = self.sum.dtype, len(m)
        counters = [
            (n - 1 - i if is_downward else i).reshape(-1, nest.counts[-1])
            for i, n, is_downward in zip(
                np.indices(nest.counts), nest.counts, nest.is_downward, strict=True
            )
        ]

        def gather(read):
            extents = self.extents[read.parameter]
            return read.gather(arrays[read.parameter], extents, counters)

        raw = gather(nest.a)
        a, b = (
            raw.astype(dtype),
            (gather(nest.b) if nest.b else m[:, None, None]).astype(dtype),
        )
        if nest.looks_up:
            is_high = raw > self.element.dtype.type(self._get_threshold(0.5))
            numbers = (7 * sum(counters) + 11 * is_high) % arrays[0].shape[1]
            b = arrays[0][np.arange(lanes)[:, None, None], numbers].astype(dtype)
        terms, live = TERMS[nest.term][1](a, b), self._find_live(nest, raw, counters)
        steps = counters[0]
        if nest.has_rows:
            terms = _add_in_order(np.where(live, terms, dtype.type(0)))
            live, steps = True, steps[:, 0]
        start, best = dtype.type(self._get_start(nest)), np.zeros(lanes, np.int32)
        terms = np.where(live, terms, start).reshape(lanes, -1)

        if nest.fold == "add":
            s = _add_in_order(terms)
        elif nest.fold == "xor":
            s = np.bitwise_xor.reduce(terms, 1)
        elif nest.fold == "max":
            s = terms.max(1, initial=start)
        elif nest.fold == "fma":
            s = _fuse_in_order(
                np.where(live, a.astype(np.float64) * b, 0).reshape(lanes, -1)
            )
        else:
            s = terms.min(1, initial=start)
        if nest.fold == "nearest":
            best = np.where(s < start, steps.ravel()[terms.argmin(1)], 0)

        if dtype.kind in "fc":
            real = self.sum.scalars[0].dtype
            scaled = (s.view(real) / real.type(self._get_scale(nest))).view(dtype)
            return scaled + (best % 64 + 1).astype(real) / real.type(64)
        return (s + (s >> dtype.type(8)) + best.astype(dtype)).astype(
            self.element.dtype
        )

    def start(self, lanes):
        def apply(*arrays):
            results = [np.ones(lanes, self.element.dtype)]
            for nest in self.nests:
                results.append(self._run_nest(nest, arrays, results[-1]))
            return [np.stack(results[-self.results :], 1)]

        return apply


def _add_in_order(terms):
    """Along the last axis. `sum` would add in pairs."""
    return np.add.accumulate(terms, -1, terms.dtype)[..., -1].copy()


def _fuse_in_order(products):
    """A product of floats is exact as a double, and a sum all but exact as a longer."""
    s = np.zeros(len(products), np.float32)
    for column in products.T:
        s = (s.astype(np.longdouble) + column).astype(np.float32)
    return s


def pick_nests(draw, element, extents, axes, is_search=False):
    """`axes` has, for each parameter, the loop that goes along each of its axes.

    The first parameter has an axis for every loop.
    """

    def chance(probability):
        return draw.random() < probability

    def pick_nest(is_first):
        # A loop may cover only every second or third point, or leave some out.
        strides = [draw.choice([1] * 10 + [2, 3]) for _ in extents[0]]
        spans = [max(1, n - chance(0.1)) for n in extents[0]]
        counts = [-(-n // stride) for n, stride in zip(spans, strides, strict=True)]
        order = list(range(len(counts)))
        if not is_search and chance(0.15):
            draw.shuffle(order)

        def pick_read(parameter):
            subscripts = []
            for loop, extent in zip(axes[parameter], extents[parameter], strict=True):
                step, first = (
                    (-strides[loop], extent - 1) if chance(0.2) else (strides[loop], 0)
                )
                subscripts.append((order.index(loop), step, first))
            return Read(parameter, subscripts)

        has_b = len(extents) > 1 and (is_first or chance(0.6))
        nest = Nest(
            [counts[loop] for loop in order],
            [chance(0.15) for _ in order],
            pick_read(0),
            pick_read(1) if has_b else None,
            "product",
            "add",
            has_rows=len(counts) > 1 and (is_search or chance(0.25)),
            guard=draw.choice([None] * 8 + ["data", "counters"]),
            exit=draw.choice([None] * 14 + ["break", "leave"]),
        )
        if nest.has_rows and nest.exit:
            nest = dataclasses.replace(nest, exit="break")
        if element.dtype.kind == "c":
            return dataclasses.replace(nest, guard=None, exit=None)
        semirings = [("product", "add")] * 4 + [("distance", "add"), ("lesser", "max")]
        semirings += [("distance", "nearest")] * (12 if is_search else 1)
        if element.dtype.kind == "f":
            semirings.append(("sum", "fmin"))
        else:
            semirings.append(("both", "xor"))
        if element is FLOAT and not nest.has_rows:
            semirings.append(("product", "fma"))
        term, fold = draw.choice(semirings)
        return dataclasses.replace(nest, term=term, fold=fold, looks_up=chance(0.2))

    nests = [pick_nest(k == 0) for k in range(draw.choice([1, 1, 1, 2, 3]))]
    return Nests(element, extents, nests, draw.choice([1, len(nests)]), chance(0.3))
