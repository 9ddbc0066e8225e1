"""Generators of the networks that each of the planner's rules is for."""

import dataclasses
import math
from collections.abc import Callable

import accesses
import numpy as np
from accesses import spell
from elements import BOOL, COMPLEX, DOUBLE, FLOAT, I8, I16, I32, POINT, U8, U32, U64
from functions import Argument, Combiner, Mixer
from nests import pick_nests
from network import Token, connect
from recurrences import FeedbackGenerator
from sizes import (
    CENTRES,
    GRIDS,
    LONG_HISTORIES,
    MANY_BINS,
    MATRICES,
    PRODUCTS,
    TRANSFORMS,
    VALUES,
    WINDOWS,
)
from variants import TiledGenerator

NUMBERS = [FLOAT] * 6 + [DOUBLE, COMPLEX, U8, I8, I16, I32, U64]


@dataclasses.dataclass(frozen=True)
class Formula:
    """A function of one result, in C and on NumPy's arrays with a row a lane."""

    text: str
    apply: Callable

    def __str__(self):
        return self.text

    def start(self, lanes):
        return lambda *rows: [self.apply(*rows)]


def _make_doubling(element, is_exact):
    """Gives each float of `element` a value. Whole numbers have exact sums."""
    factors = list(enumerate(element.scalars, 1))
    cast = "(int)" * is_exact
    body = " ".join(f"{s.place.format('y')} = {cast}(x * {k});" for k, s in factors)

    def apply(x):
        y = np.zeros(x.shape, element.dtype)
        for k, scalar in factors:
            scalar.view(y)[...] = (x * np.float32(k)).astype(np.int32)
        return y

    name = element.name
    return Formula(f"{name} f(float x) {{ {name} y; {body} return y; }}", apply)


class RuleGenerator(TiledGenerator):
    """Unless `is_exact`, sums of floats round, and NumPy cannot tell the results."""

    def __init__(self, seed, is_exact):
        super().__init__(seed, "tiled", cut=None)
        self.is_exact = is_exact
        self.element = self.pick(*NUMBERS)

    def pick_element(self):
        return self.pick(*NUMBERS) if self.chance(0.2) else self.element

    def reshape(self, shape):
        self.shape, self.lanes = tuple(shape), math.prod(shape)

    def jitter(self, shape):
        """Half of all shapes are as listed, and the others are a little off."""
        if self.chance(0.5):
            return shape
        return tuple(n + self.pick(-1, 1, 2, 3) * (n > 4) for n in shape)

    def apply(self, function, reads, element, piece=1):
        """Adds a map over the present shape. The default function is a cheap hash."""
        if not function:
            arguments = self.pick_arguments(reads, is_cheap=True)
            function = Mixer(arguments, [Argument(element, piece)], salt=1)
        result = Token(element, self.lanes * piece)
        return self.add_map(self.shape, reads, [result], function)[0]

    def own(self, token):
        return accesses.lane(token, self.shape)

    def along(self, token, *order):
        """As `accesses.axes`, but without a "*" for which nothing is left."""
        if "*" in order:
            return accesses.axes(token, self.shape, order)
        keys = {"axes": spell(order), "shape": spell(self.shape[k] for k in order)}
        read = accesses.axes(token, self.shape, [*order, "*"])
        return dataclasses.replace(read, keys=keys)

    def produce(self, element, piece=1):
        """An input, or a map that its readers might compute for themselves."""
        if self.chance(0.6):
            return self.add_input(element, self.lanes * piece)
        x = self.add_input(self.pick_element(), self.lanes)
        return self.apply(None, [self.own(x)], element, piece)

    def consume(self, token):
        if self.chance(0.3):
            self.apply(None, [self.own(token)], self.pick_element())

    # Loops inside functions.

    def add_nests(self, reads, extents, axes=None, **traits):
        axes = axes or [range(len(each)) for each in extents]
        element = reads[0].token.element
        function = pick_nests(self.random, element, extents, axes, **traits)
        return self.apply(function, reads, element, function.results)

    def share(self, extents, add):
        read = accesses.whole(add(self.element, math.prod(extents)), self.shape)
        return dataclasses.replace(read, keys=read.keys | {"shape": spell(extents)})

    def add_weighing(self, read, extents):
        """Of the points that `read` gives, mostly by weights that all lanes share."""
        if self.chance(0.25):
            return self.add_nests([read], [extents])
        weights = self.share(extents, lambda e, size: self.add_source(size, e))
        return self.add_nests([read, weights], [extents] * 2)

    def add_windows(self):
        shape, sizes = self.pick(*WINDOWS)
        self.reshape(self.jitter(shape))
        token = self.produce(self.element)
        # The second of two windows is often the first one turned.
        for extents in [sizes, sizes[::-1]][: self.pick(1, 1, 2)]:
            if token.size != self.lanes:
                break
            firsts = [self.pick(-(n // 2), -(n // 2), 1 - n, 0) for n in extents]
            spans = [(k, k + n - 1) for k, n in zip(firsts, extents, strict=True)]
            border = self.pick(*accesses.PADDING)
            read = accesses.window(token, self.shape, spans, border)
            token = self.add_weighing(read, [n for n in extents if n > 1])
        self.consume(token)

    def add_histories(self):
        self.reshape(self.pick((1,), (1,), (1,), (3,), (40,)))
        piece = self.pick(1, 1, 1, 4)
        token = self.produce(self.element, piece)
        for _ in range(self.pick(1, 1, 2)):
            ticks = self.pick(*(n for n in LONG_HISTORIES if n * token.size < 6000))
            read = accesses.history(token, self.shape, ticks)
            self.consume(self.add_weighing(read, [ticks, piece][: 1 + (piece > 1)]))

    def add_product(self):
        *shape, depth = self.jitter(self.pick(*PRODUCTS))
        self.reshape(shape)
        reads = []
        # A first axis of three is a batch. One axis makes a matrix times a vector.
        batch = [0] * (len(shape) == 3)
        for axis in range(len(batch), len(shape)):
            size = math.prod(shape[k] for k in [*batch, axis]) * depth
            order = [*batch, *self.permute([axis, "*"])]
            reads.append(self.along(self.add_source(size, self.element), *order))
        if len(reads) == 1:
            reads.append(self.share([depth], self.add_input))
        self.consume(self.add_nests(reads, [[depth]] * 2))

    def add_search(self):
        """Each point meets all the centres, or all the points."""
        points, centres, features = self.jitter(self.pick(*CENTRES))
        self.reshape([points])
        x = self.produce(self.element, features)
        if centres <= 4:
            centres, others = points, lambda *_: x
        else:
            others = self.add_input
        reads = [self.share([centres, features], others), self.own(x)]
        extents = [[centres, features], [features]]
        self.consume(self.add_nests(reads, extents, [[0, 1], [1]], is_search=True))

    # Folds.

    def prepare_fold(self, read):
        """A map of `read`, and a function to fold that with."""
        if read.token.element is FLOAT and self.chance(0.6):
            element = self.pick(FLOAT, FLOAT, FLOAT, DOUBLE, COMPLEX, POINT)
            token = self.apply(_make_doubling(element, self.is_exact), [read], element)
            return token, Combiner(element, ["add"] * len(element.scalars))
        token, element = read.token, read.token.element
        if self.chance(0.4):
            token = self.apply(None, [read], self.pick(*NUMBERS, POINT))
        elif read.keys:
            same = Formula(
                f"{element.name} f({element.name} x) {{ return x; }}", np.array
            )
            token = self.apply(same, [read], element)
        return token, self.pick_combiner(token.element, math.inf)[0]

    def fold(self, kind, token, combiner, rows):
        kept = -1 if kind == "reduceSY" else slice(None)
        return self.add(
            kind,
            [token],
            [Token(token.element, rows if kind == "reduceSY" else token.size)],
            lambda: lambda x: [combiner.scan(x.reshape(rows, -1))[:, kept]],
            port_keys=[{"shape": f"{rows} {token.size // rows}"}],
            procfun_arg=combiner,
            associative="true",
        )[0]

    def pick_turn(self, token):
        """Reads a matrix as it lies or transposed, and takes that for the shape."""
        if self.chance(0.5):
            return self.own(token)
        self.reshape(self.shape[::-1])
        return self.along(token, 1, 0)

    def add_folds(self):
        """Along the rows or the columns. Two scans make an integral image."""
        self.reshape(self.jitter(self.pick(*MATRICES)))
        token, combiner = self.prepare_fold(self.pick_turn(self.produce(self.element)))
        kind = self.pick("reduceSY", "prefixSY")
        token = self.fold(kind, token, combiner, self.shape[0])
        if kind == "prefixSY" and self.chance(0.5):
            self.reshape(self.shape[::-1])
            name = token.element.name
            same = Formula(f"{name} f({name} x) {{ return x; }}", np.array)
            token = self.apply(same, [self.along(token, 1, 0)], token.element)
            self.fold(self.pick("reduceSY", kind), token, combiner, self.shape[0])

    def add_bins(self):
        self.reshape(self.jitter((self.pick(*VALUES),)))
        size = self.pick(*MANY_BINS)
        # Some indices are out of range, and a crowd goes to one bin.
        crowd = self.pick(0, 0, 200)
        index = f"x >> 24 < {crowd} ? 1 : x % {size + 2} - 1"
        locate = Formula(
            f"int f(uint32_t x) {{ return {index}; }}",
            lambda x: np.where(x >> 24 < crowd, 1, (x % (size + 2)).astype("i4") - 1),
        )
        if size == 256:
            indices = self.add_input(U8, self.lanes)
        else:
            indices = self.apply(
                locate, [self.own(self.add_input(U32, self.lanes))], I32
            )
        if self.chance(0.25):
            values, combiner = Token(I32, self.lanes), Combiner(I32, ["add"])
            ones = [np.ones(self.lanes, np.int32)]
            self.add("constantSY", [], [values], lambda: lambda: ones, initial_value=1)
        else:
            values, combiner = self.prepare_fold(self.own(self.produce(self.element)))
        empty = np.zeros(size, values.element.dtype)
        self.add(
            "scatterSY",
            [indices, values],
            [Token(values.element, size)],
            lambda: lambda *operands: [combiner.scatter(empty, *operands)],
            procfun_arg=combiner,
            associative="true",
            initial_value=0,
        )

    # Producers that stay on the chip.

    def add_normalization(self):
        """Each element meets the fold of its row or of its column, once or twice."""
        self.reshape(self.jitter(self.pick(*MATRICES)))
        shape, x = self.shape, self.produce(self.element)
        for _ in range(self.pick(1, 2, 2)):
            read = self.pick_turn(x) if self.chance(0.4) else self.own(x)
            token, combiner = self.prepare_fold(read)
            total = self.fold("reduceSY", token, combiner, self.shape[0])
            self.reshape(shape)
            reads = [self.own(x), self.along(total, 1 if read.keys else 0)]
            if combiner.operators[0] == "add" and total.element.scalars[0].is_float:
                x = self.apply(_make_share(total.element), reads, FLOAT)
            else:
                x = self.apply(None, reads, x.element)

    def add_transform(self):
        """Of the columns of a small matrix, and then of the columns of the result."""
        rows, columns = self.pick(*TRANSFORMS)
        token = self.add_input(self.element, rows * columns)
        for lanes, piece in (columns, rows), (rows, columns):
            self.reshape([lanes])
            function = Mixer(
                [Argument(token.element, piece)],
                [Argument(self.element, piece)],
                salt=1,
                ripples=self.chance(0.5),
            )
            token = self.apply(
                function, [self.along(token, "*", 0)], self.element, piece
            )
        if self.chance(0.7):
            self.reshape([columns, rows])
            self.apply(None, [self.along(token, 1, 0)], self.pick_element())

    # Stencils, loops and state.

    def add_stencil_step(self, field, *others):
        """A window of `field`, which reaches along every axis, with more operands."""
        spans = [
            self.pick((-1, 1), (-1, 1), (-1, 0), (0, 1), (-2, 2)) for _ in self.shape
        ]
        read = accesses.window(field, self.shape, spans, self.pick(*accesses.PADDING))
        reads = [read, *map(self.own, others)]
        if any(each.token.element is not FLOAT for each in reads):
            return self.apply(None, reads, field.element)
        taps = [0, read.count - 1, *self.random.choices(range(read.count), k=3)]
        return self.apply(_make_mean(taps, len(others)), reads, FLOAT)

    def add_change(self, before, after):
        """A fold of all the differences between two fields."""
        reads = [self.own(before), self.own(after)]
        if before.element is FLOAT:
            text = "float f(float a, float b) { return fabsf(a - b); }"
            change = self.apply(Formula(text, lambda a, b: abs(a - b)), reads, FLOAT)
            return self.fold("reduceSY", change, Combiner(FLOAT, ["max"]), 1)
        change = self.apply(None, reads, U32)
        return self.fold(
            "reduceSY", change, Combiner(U32, [self.pick("add", "max")]), 1
        )

    def add_watched_stencil(self):
        self.reshape(self.jitter(self.pick(*GRIDS)))
        before = self.produce(self.element)
        after = self.add_stencil_step(before)
        self.add_change(before, after)
        self.apply(None, [self.own(after)], self.pick_element())

    def add_solver(self):
        """A loop over one to three fields, which may stop when a hash says so."""
        self.reshape(self.jitter(self.pick(*GRIDS)))
        count = self.pick(1, 1, 2, 3)
        inputs = [self.produce(self.element) for _ in range(count + self.chance(0.3))]
        body = self.open_body(inputs)
        body.in_loop = True
        fields, fixed = body.tokens[:count], body.tokens[count:]
        latest, stop = list(fields), None
        for k in range(count):
            # A field reads the new value of the one before it, or the old one.
            neighbour = self.pick(latest, fields)[k - 1]
            latest[k] = body.add_stencil_step(
                neighbour, *fields[k : k + 1] * (count > 1), *fixed
            )
        if self.chance(0.5):
            change = body.add_change(fields[0], latest[0])
            body.reshape(())
            byte = body.apply(None, [body.own(change)], U8)
            seldom = Formula("bool f(uint8_t x) { return x < 64; }", lambda x: x < 64)
            stop = body.apply(seldom, [body.own(byte)], BOOL)
        self.close_loop(body, inputs, latest, self.pick(2, 5, 8, 13), stop)

    def add_watcher(self):
        """A state machine, and then a chain of windows."""
        self.reshape(self.jitter(self.pick(*(s for s in GRIDS if len(s) < 3))))
        self.add_input(self.pick(U8, self.element), self.lanes)
        self.add_machine(self.shape)
        token = self.tokens[-1]
        for _ in range(self.pick(1, 2, 2)):
            token = self.apply(
                None, [self.read_near(token)], self.pick(U8, self.element)
            )


def _make_mean(taps, others):
    names = [f"p[{k}]" for k in taps] + [f"x{k}" for k in range(others)]
    parameters = "".join(f", float x{k}" for k in range(others))

    def apply(points, *rows):
        columns = [points[:, k] for k in taps] + [row[:, 0] for row in rows]
        return sum(columns[1:], columns[0]) * np.float32(0.125)

    body = f"return ({' + '.join(names)}) * 0.125f;"
    return Formula(f"float f(const float *p{parameters}) {{ {body} }}", apply)


def _make_share(element):
    """Divides by a sum of floats, which may be too large for a hash."""
    scalar = element.scalars[0]
    share = f"x / (1 + fabsf((float){scalar.place.format('total')}))"
    return Formula(
        f"float f(float x, {element.name} total) {{ return {share}; }}",
        lambda x, total: x / (1 + abs(scalar.view(total).astype(np.float32))),
    )


@dataclasses.dataclass(frozen=True)
class Rule:
    moves: list
    # The lengths of stream that are worth trying.
    ticks: list
    # Whether its folds add floats.
    has_sums: bool = False
    generator: type = RuleGenerator


RULES = {
    "windows": Rule([RuleGenerator.add_windows], [1, 2]),
    "histories": Rule([RuleGenerator.add_histories], [45, 301, 1300]),
    "products": Rule([RuleGenerator.add_product], [1, 3]),
    "searches": Rule([RuleGenerator.add_search], [1, 3]),
    "folds": Rule([RuleGenerator.add_folds], [1, 3], has_sums=True),
    "scatters": Rule([RuleGenerator.add_bins], [1, 3], has_sums=True),
    "producers": Rule(
        [RuleGenerator.add_normalization] * 2
        + [RuleGenerator.add_transform, RuleGenerator.add_watched_stencil],
        [2, 5],
        has_sums=True,
    ),
    "solvers": Rule([RuleGenerator.add_solver], [1, 4]),
    "machines": Rule([RuleGenerator.add_watcher], [3, 11]),
    "feedback": Rule(
        [FeedbackGenerator.add_chain],
        [150, 700, 700, 1500, 8500],
        generator=FeedbackGenerator,
    ),
}


def generate_for_rule(seed, rule, is_exact):
    generator = RULES[rule].generator(seed, is_exact)
    generator.pick(*RULES[rule].moves)(generator)
    return connect(
        generator.processes, [t for t in generator.tokens if generator.chance(0.05)]
    )
