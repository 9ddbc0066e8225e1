"""Grows a random valid network from a seed, a few processes at a time."""

import copy
import dataclasses
import itertools
import math
import random

import accesses
import numpy as np
from accesses import spell
from elements import BOOL, ELEMENTS, I8, I32, INTEGERS, U8, U16, spell_value
from functions import Argument, Combiner, Mixer, list_operators
from network import Process, Token, connect
from sizes import BINS, HISTORIES, SHAPES
from statements import NOTHING, pick_statement

OVERRIDES = [
    {"placement": "cpu"},
    {"block": 32},
    {"block": 96},
    *({"memory": memory} for memory in ("shared", "constant", "global")),
]


def _pure(function):
    return lambda: function


class Generator:
    def __init__(self, seed, scale):
        self.random = random.Random(seed)
        self.names = (f"s{seed}_{k}" for k in itertools.count())
        self.shape = self.pick(*SHAPES[scale])
        if self.chance(0.3):
            self.shape = tuple(
                self.random.randint(n // 2 + 1, n + 1) for n in self.shape
            )
        self.lanes = math.prod(self.shape)
        self.element = self.pick(*ELEMENTS)
        # The most work that a function's statements may do in all lanes together.
        self.effort = 200_000 if scale == "deep" else 10_000
        self.depth, self.in_loop = 0, False
        self.processes, self.tokens = [], []

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def pick_element(self):
        return self.pick(*ELEMENTS) if self.chance(0.3) else self.element

    def pick_piece(self):
        if self.chance(0.04) and self.lanes < 5000:
            return self.pick(7, 12, 33)
        return self.pick(1, 1, 1, 1, 1, 1, 2, 3)

    def take(self, fits=lambda token: True):
        """A signal that fits, more likely a recent one; None if there is none."""
        fitting = list(filter(fits, self.tokens))
        if not fitting:
            return None
        return fitting[-1 - int(self.random.random() ** 3 * len(fitting))]

    def take_pieces(self, lanes, most=33):
        """A signal with a piece for each lane."""
        token = self.take(lambda t: t.size % lanes == 0 and t.size <= most * lanes)
        return token or self.add_source(lanes)

    def add(
        self, kind, inputs, outputs, start, work=0, port_keys=(), body=None, **keys
    ):
        work += sum(t.size * len(t.element.scalars) for t in outputs)
        name = keys.pop("name", None) or next(self.names)
        self.processes.append(
            Process(name, kind, inputs, outputs, start, keys, port_keys, body, work)
        )
        self.tokens += outputs
        return outputs

    # Sources.

    def add_input(self, element, size, name=None):
        return self.add("InPort", [], [Token(element, size)], None, name=name)[0]

    def pick_initial_value(self, element, size):
        """Returns the elements and their C."""
        seed = self.random.getrandbits(32)
        given = element.make_noise(min(size, self.pick(1, 5, 80)), seed)
        for scalar in element.scalars:
            if scalar.is_float:
                scalar.view(given)[...] = scalar.view(given).astype(np.float32)
        value = np.zeros(size, element.dtype)
        if self.chance(0.15):
            return value, "0"
        if not element.dtype.names and self.chance(0.4):
            value[:] = given[0]
            return value, spell_value(given[0])
        value[: len(given)] = given
        return value, spell_value(given)

    def add_constant(self, size=None, element=None):
        token = Token(element or self.pick_element(), size or self.lanes)
        value, text = self.pick_initial_value(token.element, token.size)
        kind = "constantSY" if self.depth else self.pick("constantSY", "Parameter")
        self.add(kind, [], [token], _pure(lambda: [value]), initial_value=text)
        return token

    def add_source(self, size, element=None):
        if self.depth or self.chance(0.3):
            return self.add_constant(size, element)
        return self.add_input(element or self.pick_element(), size)

    def add_index(self):
        shape = self.shape
        outputs = [Token(I32, self.lanes) for _ in shape]
        start = _pure(lambda: np.indices(shape, np.int32))
        self.add("indexSY", [], outputs, start, shape=spell(shape))

    # Maps and state machines.

    def pick_window(self, token, shape):
        if self.chance(0.5):
            radii = [self.pick(1, 1, 1, 0, 2) if len(shape) < 3 else 1 for _ in shape]
            spans = [(-radius, radius) for radius in radii]
        else:
            offsets = (
                range(-20, 21) if len(shape) == 1 and self.chance(0.3) else range(-2, 3)
            )
            spans = [sorted(self.random.choices(offsets, k=2)) for _ in shape]
        return accesses.window(token, shape, spans, self.pick(*accesses.PADDING))

    def pick_access(self, shape):
        lanes = math.prod(shape)
        kind = self.pick(*["lane"] * 4, "window", "history", "axes", "whole")
        if kind == "window":
            return self.pick_window(self.take_pieces(lanes, self.pick(1, 1, 3)), shape)
        if kind == "history" and not self.in_loop:
            ticks = self.pick(
                1, 2, 2, 3, 5, self.pick(*HISTORIES) if lanes < 1000 else 4
            )
            return accesses.history(self.take_pieces(lanes, 3), shape, ticks)
        if kind == "axes":
            named = [axis for axis in range(len(shape)) if self.chance(0.7)]
            token = self.take_pieces(math.prod(shape[axis] for axis in named), 70)
            order = self.random.sample([*named, "*"], len(named) + 1)
            return accesses.axes(token, shape, order)
        if kind == "whole":
            token = (
                self.take() if self.chance(0.6) else self.add_source(self.pick(1, 5))
            )
            return accesses.whole(token, shape)
        return accesses.lane(self.take_pieces(lanes, 300), shape)

    def pick_arguments(self, reads, is_cheap=False):
        arguments = []
        for read in reads:
            argument = Argument(read.token.element, read.count)
            if read.count > 3 and (is_cheap or self.chance(0.2)):
                taps = (read.count - 1, self.random.randrange(read.count), 0)
                argument = dataclasses.replace(argument, taps=taps)
            elif read.count > self.pick(3, 12, 12, 50):
                argument = dataclasses.replace(argument, probed=True)
            arguments.append(argument)
        return arguments

    def pick_overrides(self):
        return self.pick(*OVERRIDES) if self.chance(0.08) else {}

    def pick_mixer(self, inputs, outputs):
        twist = pick_statement(self.random, self.effort // self.lanes)
        return Mixer(
            inputs,
            outputs,
            salt=self.random.randrange(1000),
            twist=twist if self.chance(0.4) else NOTHING,
            counts_calls=self.chance(0.02),
            by_value=self.chance(0.7),
            ripples=self.chance(0.6) and max(y.count for y in outputs) <= 9000,
        )

    def add_lanes(self, kind, shape, reads, outputs, start, **keys):
        """`start` is that of a function on rows; no shape means a single call."""
        lanes = math.prod(shape)

        def start_with_accesses():
            apply, gathers = start(lanes), [read.start() for read in reads]
            return lambda *values: apply(*map(lambda f, x: f(x), gathers, values))

        if shape:
            keys["num_processes"] = spell(shape)
        work = sum(min(read.count, 12) for read in reads)
        work += sum(f.twist.work for f in keys.values() if isinstance(f, Mixer)) // 8
        return self.add(
            kind,
            [read.token for read in reads],
            outputs,
            start_with_accesses,
            work=lanes * work,
            port_keys=[read.keys for read in reads],
            **keys | self.pick_overrides(),
        )

    def add_map(self, shape=None, reads=None, outputs=None, mixer=None):
        if shape is None:
            shape = self.pick(*[self.shape] * 8, (self.lanes,), (1,))
        lanes = math.prod(shape)
        reads = reads or [
            self.pick_access(shape) for _ in range(self.pick(1, 1, 2, 2, 3))
        ]
        outputs = outputs or [
            Token(self.pick_element(), lanes * self.pick_piece())
            for _ in range(self.pick(1, 1, 1, 2))
        ]
        results = [Argument(token.element, token.size // lanes) for token in outputs]
        mixer = mixer or self.pick_mixer(self.pick_arguments(reads), results)
        kind = "ParallelMapSY" if shape else "mapSY"
        return self.add_lanes(
            kind, shape, reads, outputs, mixer.start, procfun_arg=mixer
        )

    def add_single_maps(self):
        """A chain of maps on whole tokens."""
        tokens = [self.take() for _ in range(self.pick(1, 1, 2))]
        for _ in range(self.pick(1, 2, 3)):
            tokens = self.add_map((), [accesses.lane(token, ()) for token in tokens])

    def add_section(self):
        """Lanes written out as f2cc has them: unzip, a chain of maps each, zip."""
        token = self.take()
        divisors = [
            n for n in range(2, 10) if token.size % n == 0 and token.size <= 9 * n
        ]
        if not divisors:
            divisors = [self.pick(2, 3, 5, 8)]
            token = self.add_source(divisors[0] * self.pick(1, 1, 2))
        count = self.pick(*divisors)
        lanes = self.unzip(token, [token.size // count] * count)
        for _ in range(self.pick(1, 1, 2)):
            others = self.pick([], [], [], [self.take()] * count, self.permute(lanes))
            columns = [lanes, others] if others else [lanes]
            if not self.in_loop and self.chance(0.25):
                columns.append([self.delay(lane, count=1) for lane in lanes])
            result = Argument(self.pick_element(), self.pick(1, 1, 2))
            rows = [
                [accesses.lane(t, ()) for t in row]
                for row in zip(*columns, strict=True)
            ]
            mixers = [self.pick_mixer(self.pick_arguments(rows[0]), [result])] * count
            if self.chance(0.15):
                mixers[0] = dataclasses.replace(mixers[0], salt=1000)
            lanes = [
                self.add_map((), row, [Token(result.element, result.count)], mixer)[0]
                for row, mixer in zip(rows, self.permute(mixers), strict=True)
            ]
        del self.tokens[self.tokens.index(token) + 1 :]
        self.zip(self.permute(lanes) if self.chance(0.4) else lanes)

    def pick_state(self):
        return Argument(self.pick_element(), self.pick(1, 1, 1, 2, 5))

    def add_machine(self, shape=None):
        kind = self.pick("scanlSY", "scanldSY", "mooreSY", "mealySY", "sourceSY")
        shape = shape or self.pick(self.shape, self.shape, ())
        lanes = math.prod(shape)
        reads = [
            self.pick_access(shape) if shape else accesses.lane(self.take(), ())
            for _ in range(0 if kind == "sourceSY" else self.pick(1, 1, 2))
        ]
        state = result = self.pick_state()
        initial, text = self.pick_initial_value(state.element, state.count)
        arguments = [state, *self.pick_arguments(reads)]
        keys = {
            "procfun_arg": self.pick_mixer(arguments, [state]),
            "initial_value": text,
        }
        if kind in ("mooreSY", "mealySY"):
            result = Argument(self.pick_element(), self.pick_piece())
            seen = arguments if kind == "mealySY" else [state]
            keys["output_function"] = self.pick_mixer(seen, [result])

        def start(lanes):
            states = [np.broadcast_to(initial, (lanes, state.count))]
            advance = keys["procfun_arg"].start(lanes)
            show = "output_function" in keys and keys["output_function"].start(lanes)

            def apply(*rows):
                old = states.pop()
                states.extend(advance(old, *rows))
                if show:
                    return show(old, *rows) if kind == "mealySY" else show(old)
                return [states[0] if kind == "scanlSY" else old]

            return apply

        output = Token(result.element, lanes * result.count)
        self.add_lanes(
            kind, shape, reads, [output], start, state_size=state.count, **keys
        )

    # Wires and delays.

    def permute(self, items):
        return self.random.sample(items, len(items))

    def zip(self, parts):
        token = Token(parts[0].element, sum(part.size for part in parts))

        def concatenate(*values):
            return [np.concatenate(values, dtype=token.element.dtype)]

        self.add("zipSY", parts, [token], _pure(concatenate))

    def unzip(self, token, sizes):
        cuts = list(itertools.accumulate(sizes[:-1]))
        parts = [Token(token.element, size) for size in sizes]
        return self.add("unzipSY", [token], parts, _pure(lambda x: np.split(x, cuts)))

    def add_zip(self):
        first = self.take()
        count = self.pick(1, 2) if first.size < 40000 else 0
        rest = [self.take(lambda t: t.element is first.element) for _ in range(count)]
        self.zip([first, *rest])

    def add_unzip(self):
        token = self.take()
        cut = self.pick(self.lanes, self.random.randrange(token.size))
        sizes = [cut, token.size - cut] if 0 < cut < token.size else [token.size]
        self.unzip(token, self.permute(sizes))

    def add_shuffle(self):
        token = self.take()
        count = self.pick(*[n for n in range(2, 20) if token.size % n == 0] or [1])
        sizes = [token.size // count] * count + [0] * self.chance(0.1)
        parts = self.unzip(token, self.permute(sizes))
        del self.tokens[-len(parts) :]
        self.zip(self.pick(self.permute(parts), parts[::-1], parts[1:] + parts[:1]))

    def add_copy(self):
        token = self.take()
        copies = [copy.copy(token), copy.copy(token)]
        self.add("copySY", [token], copies, _pure(lambda x: [x, x]))

    def delay(self, token, count=None):
        count = count or self.pick(1, 1, 1, 2, 6)
        value, text = self.pick_initial_value(token.element, token.size)

        def start():
            line = [value] * count

            def shift(previous):
                if previous is not None:
                    line.append(previous)
                return [line.pop(0)]

            return shift

        kind, keys = ("delaySY", {}) if count == 1 else ("delaynSY", {"count": count})
        outputs = [copy.copy(token)]
        return self.add(kind, [token], outputs, start, initial_value=text, **keys)[0]

    def add_delay(self):
        self.delay(self.take())

    def add_cycle(self):
        """Feedback within each lane, or through whatever grows in between."""
        fed = Token(self.pick_element(), self.lanes * self.pick_piece())
        latest = self.delay(fed)
        for _ in range(self.pick(0, 0, 1, 2)):
            if self.chance(0.5):
                self.grow()
            else:
                latest = self.add_map(self.shape, [accesses.lane(latest, self.shape)])[
                    0
                ]
        read = self.pick(accesses.lane, accesses.lane, self.pick_window)
        reads = [read(latest, self.shape), self.pick_access(self.shape)]
        self.add_map(self.shape, self.permute(reads), [fed])

    # Folds.

    def pick_combiner(self, element, length):
        """Long rows get associative functions, which NumPy can fold quickly."""
        while True:
            names = [self.pick(*list_operators(scalar)) for scalar in element.scalars]
            combiner = Combiner(element, names)
            if combiner.is_associative or length <= 300:
                declared = combiner.is_associative and self.chance(0.8)
                keys = {"procfun_arg": combiner, "associative": str(declared).lower()}
                return combiner, keys | self.pick_overrides()

    def list_row_counts(self):
        return 1, 1, 2, 3, self.shape[0], self.lanes // self.shape[-1], self.lanes

    def add_fold(self):
        token = self.take()
        rows = self.pick(*(n for n in self.list_row_counts() if token.size % n == 0))
        combiner, keys = self.pick_combiner(token.element, token.size // rows)
        kind = self.pick("reduceSY", "prefixSY")
        kept = -1 if kind == "reduceSY" else slice(None)
        self.add(
            kind,
            [token],
            [Token(token.element, rows if kind == "reduceSY" else token.size)],
            _pure(lambda x: [combiner.scan(x.reshape(rows, -1))[:, kept]]),
            work=4 * token.size,
            port_keys=[{"shape": f"{rows} {token.size // rows}"}],
            **keys,
        )

    def add_scatter(self):
        values = self.take()
        indices = self.take(lambda t: t.size == values.size and t.element in INTEGERS)
        if not indices or (indices.element.dtype.itemsize > 1 and self.chance(0.8)):
            indices = self.narrow(values, self.pick(*INTEGERS))
        combiner, keys = self.pick_combiner(values.element, 0)
        inputs = [indices, values]
        if self.chance(0.4):
            inputs.insert(0, self.take(lambda t: t.element is values.element))
            size, scatter = inputs[0].size, combiner.scatter
        else:
            size = self.pick(1, 7, 256, *(BINS if values.size > 1000 else [64]))
            bins, keys["initial_value"] = self.pick_initial_value(values.element, size)

            def scatter(*operands):
                return combiner.scatter(bins, *operands)

        start = _pure(lambda *operands: [scatter(*operands)])
        outputs = [Token(values.element, size)]
        self.add("scatterSY", inputs, outputs, start, work=8 * values.size, **keys)

    def narrow(self, token, element):
        """For each of a token's elements, an index that is often in range."""
        shape, bits = (token.size,), self.pick(U8, I8, U16 if token.size > 1000 else U8)
        (small,) = self.add_map(
            shape, [accesses.lane(token, shape)], [Token(bits, *shape)]
        )
        return self.add_lanes(
            "ParallelMapSY",
            shape,
            [accesses.lane(small, shape)],
            [Token(element, *shape)],
            lambda _: lambda x: [x.astype(element.dtype)],
            procfun_arg=f"{element.name} f({bits.name} x) {{ return x; }}",
        )[0]

    # Nested graphs.

    def open_body(self, tokens):
        """A generator for a graph with an input for each of the tokens."""
        body = copy.copy(self)
        body.depth, body.processes, body.tokens = self.depth + 1, [], []
        for token in tokens:
            body.add_input(token.element, token.size)
        return body

    def add_composite(self):
        inputs = [self.take() for _ in range(self.pick(1, 2))]
        body = self.open_body(inputs)
        for _ in range(self.pick(1, 2)):
            body.grow()
        network = connect(body.processes)

        def start():
            tick = network.start()
            return lambda *xs: tick(dict(zip(network.inputs, xs, strict=True))).values()

        outputs = list(map(copy.copy, network.outputs.values()))
        keys = self.pick_overrides()
        self.add(
            "Composite", inputs, outputs, start, network.work, body=network, **keys
        )

    def add_loop(self):
        inputs = [self.take_pieces(self.lanes, 3)]
        inputs += [self.take() for _ in range(self.pick(0, 1))]
        body = self.open_body(inputs)
        body.in_loop = True
        present, following = body.tokens[0], copy.copy(body.tokens[0])
        if self.chance(0.4):
            body.add_input(I32, 1, name="iteration")
        for _ in range(self.pick(0, 1, 2)):
            body.grow()
        read = self.pick(accesses.lane, accesses.lane, self.pick_window)
        reads = [read(present, self.shape), body.pick_access(self.shape)]
        body.add_map(self.shape, reads, [following])
        stop = None
        if self.chance(0.4):
            probe = accesses.lane(body.take(), ())
            (stop,) = body.add_map((), [probe], [Token(BOOL, 1)])
        self.close_loop(body, inputs, [following], self.pick(1, 2, 3, 4, 11), stop)

    def add_stencil(self):
        """A loop of cheap windows, of which a launch may run several rounds."""
        inputs = [self.take_pieces(self.lanes, 1) for _ in range(self.pick(1, 1, 2))]
        body = self.open_body(inputs)
        field, *fixed = body.tokens
        following = copy.copy(field)
        between = Token(self.pick_element(), self.lanes)
        for result in [between] * self.chance(0.3) + [following]:
            reads = [self.pick_window(field, self.shape)]
            reads += [accesses.lane(token, self.shape) for token in fixed]
            arguments = self.pick_arguments(reads, is_cheap=True)
            mixer = Mixer(arguments, [Argument(result.element, 1)], salt=1)
            (field,) = body.add_map(self.shape, reads, [result], mixer)
        self.close_loop(body, inputs, [following], self.pick(2, 5, 7, 13))

    def close_loop(self, body, inputs, following, count, stop=None):
        """The tokens in `following` feed the body's first inputs."""
        network = connect(body.processes, following)
        results = {"stop" if t is stop else k: t for k, t in network.outputs.items()}
        names = list(network.inputs)
        labels = {token: name for name, token in results.items()}
        feeds = dict(zip(map(labels.get, following), names, strict=False))
        network = dataclasses.replace(network, outputs=results, feeds=feeds)

        def start():
            tick = network.start()

            def iterate(*operands):
                values = dict(zip(names, operands, strict=False))
                for iteration in range(count):
                    outputs = tick(values | {"iteration": np.array([iteration], "i4")})
                    if stop and outputs["stop"][0]:
                        break
                    values |= {name: outputs[fed] for fed, name in feeds.items()}
                return outputs.values()

            return iterate

        outputs, work = list(map(copy.copy, results.values())), count * network.work
        self.add("iterateSY", inputs, outputs, start, work, body=network, count=count)

    def grow(self):
        moves = [self.add_map] * 7 + [self.add_fold] * 2
        moves += [self.add_single_maps, self.add_section, self.add_scatter]
        moves += [self.add_zip, self.add_unzip, self.add_shuffle, self.add_copy]
        moves += [self.add_index, self.add_constant]
        if self.depth < 2:
            moves += [self.add_loop, self.add_stencil, self.add_composite]
        if not self.in_loop:
            moves += [self.add_delay, self.add_cycle, self.add_machine] * 2
        if self.lanes > 2000 and not self.depth:
            moves += [self.add_fold, self.add_scatter, self.add_stencil] * 4
        self.pick(*moves)()
