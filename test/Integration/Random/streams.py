"""Random networks with rates and views, computed by NumPy a whole stream at a time.

Usage: streams.py FIRST:END [--bin DIR] [--target gpu] [--emulate] [--jobs N]
"""

import argparse
import dataclasses
import math
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ROOT = Path(__file__).parents[3]
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "test/Integration")]
import forsyde  # noqa: E402

PADDING = {"clamp": "edge", "wrap": "wrap", "mirror": "reflect"}
MAX_NUMBERS = 400_000


@dataclasses.dataclass
class Stream:
    signal: forsyde.Signal
    # One row for each token.
    tokens: np.ndarray

    @property
    def shape(self):
        return self.tokens.shape[1:]

    @property
    def size(self):
        return math.prod(self.shape)

    def read(self):
        return self.signal.reshape(self.shape or 1)


def weigh(count, results=1):
    """A function with a counted loop, in which the place of each element matters."""
    text = f"""void f(const uint32_t x[{count}], uint32_t y[{results}]) {{
      for (int j = 0; j < {results}; j++) {{
        uint32_t s = j;
        for (int k = 0; k < {count}; k++) s += x[k] * (2 * k + 2 * j + 3);
        y[j] = s;
      }}
    }}"""
    j, k = np.arange(results, dtype="u4"), np.arange(count, dtype="u4")
    return text, lambda rows: rows @ (2 * k[:, None] + 2 * j + 3) + j


def look_back(tokens, count):
    """For each token, the last `count` up to it."""
    padded = np.concatenate([np.zeros((count - 1, *tokens.shape[1:]), "u4"), tokens])
    return np.moveaxis(sliding_window_view(padded, count, axis=0), -1, 1)


class Generator:
    def __init__(self, net, seed, has_rates):
        self.net, self.rng, self.has_rates = net, random.Random(seed), has_rates
        shapes = [(), (), (3,), (37,)] if has_rates else [(301,), (33, 70), (18, 41, 3)]
        shape = self.pick(*shapes, (5, 7), (3, 4, 5, 6))
        length = 360 * self.pick(1, 2, 11) if has_rates else self.pick(1, 3, 40)
        length = length if length * math.prod(shape) < MAX_NUMBERS else 360
        noise = np.random.default_rng(seed).integers(0, 2**32, (length, *shape), "u4")
        self.name = f"x{seed}"
        self.streams = [Stream(net.input(self.name, np.uint32, shape or 1), noise)]

    def pick(self, *choices):
        return self.rng.choice(choices)

    def find_twin(self, x):
        return self.pick(*(s for s in self.streams if len(s.tokens) == len(x.tokens)))

    def add_actor(self, x):
        taken = self.pick(*(n for n in (1, 2, 3, 5, 8, 40) if len(x.tokens) % n == 0))
        given, seen = self.pick(1, 1, 2, 3), self.pick(taken, taken, 1, 7, 30, 130)
        if seen * x.size > 600:
            return None
        text, apply = weigh(seen * x.size, given)
        rows = look_back(x.tokens, seen)[taken - 1 :: taken].reshape(-1, seen * x.size)
        signal = x.read().history(seen) if seen != taken else x.read()
        result = self.net.actorSDF(text, signal, consumes=taken, produces=given)
        return result, apply(rows).ravel()

    def add_delay(self, x):
        count, value = self.pick(1, 2, 7, 40, 257, 700), self.rng.randrange(9)
        start = np.full((count, *x.shape), value, "u4")
        tokens = np.concatenate([start, x.tokens])[: len(x.tokens)]
        return self.net.delaySDF(value, x.read(), count=count), tokens

    def add_echo(self, x):
        count, back = self.pick(1, 3, 10, 300, 400), self.net.feedback()
        lanes = {"lanes": x.shape} if x.shape else {}
        add = self.net.parallelmapSY if lanes else self.net.mapSY
        text = "uint32_t f(uint32_t x, uint32_t old) { return x + (old >> 1); }"
        result = add(text, x.read(), self.net.delaySY(6, back, count=count), **lanes)
        back.close(result)
        tokens = np.concatenate([np.full((count, *x.shape), 6, "u4"), x.tokens])
        for t in range(len(x.tokens)):
            tokens[t + count : t + count + 1] += tokens[t : t + 1] >> 1
        return result, tokens[count:]

    def add_machine(self, x):
        start = np.arange(1, x.size + 1, dtype="u4").reshape(x.shape)
        text = "uint32_t f(uint32_t s, uint32_t x) { return (s >> 2) + x; }"
        tokens = np.concatenate([start[None], x.tokens])
        for t in range(len(x.tokens)):
            tokens[t + 1 : t + 2] += tokens[t : t + 1] >> 2
        initial, lanes = (start, x.shape) if x.size > 1 else (1, None)
        return self.net.scanlSY(text, initial, x.read(), lanes=lanes), tokens[1:]

    def add_history(self, x):
        count = self.pick(2, 5, 33)
        if x.size > 8 or (x.shape and self.pick(True, False)):
            text, apply = weigh(count)
            signal = x.read().history(count)
            rows = np.moveaxis(look_back(x.tokens, count), 1, -1)
            return self.net.parallelmapSY(text, signal, lanes=x.shape), apply(rows)[
                ..., 0
            ]
        text, apply = weigh(count * x.size)
        rows = look_back(x.tokens, count).reshape(len(x.tokens), -1)
        return self.net.mapSY(text, x.read().history(count)), apply(rows)[..., 0]

    def add_mixer(self, x):
        """Reads the number of the token, and a value that all lanes share."""
        twin = self.find_twin(x)
        if twin.shape not in (x.shape, ()):
            twin = x
        text = "uint32_t f(uint32_t x, uint32_t y, long t) { return 3 * x + y + t; }"
        inputs = x.read(), twin.read(), self.net.tick()
        spread = (slice(None), *[None] * len(x.shape))
        other = twin.tokens if twin.shape else twin.tokens[spread]
        tokens = 3 * x.tokens + other + np.arange(len(other), dtype="u4")[spread]
        return self.net.parallelmapSY(text, *inputs, lanes=x.shape or 1), tokens

    def add_zip(self, x):
        twin = self.find_twin(x)
        both = np.hstack([s.tokens.reshape(len(x.tokens), -1) for s in (x, twin)])
        cut = self.rng.randrange(1, both.shape[1])
        whole = self.net.zipSY(x.read(), twin.read())
        head, tail = self.net.unzipSY(whole, [cut, both.shape[1] - cut])
        self.streams.append(Stream(head, both[:, :cut]))
        return tail, both[:, cut:]

    def add_slice(self, x):
        def pick_index(n):
            bounds = None, None, 1, 2, -1, -3, n // 2, n + 5
            steps = None, None, 2, 3, -1, -2
            range_ = slice(self.pick(*bounds), self.pick(*bounds), self.pick(*steps))
            return self.pick(range_, range_, range_, self.rng.randrange(-n, n))

        index = [pick_index(n) for n in x.shape]
        if index and self.pick(True, False):
            index[self.rng.randrange(len(index))] = ...
        return (x.read()[tuple(index)], x.tokens[:, *index]) if index else None

    def add_repeat(self, x):
        counts = [self.pick(1, 2, 2, 3) for _ in x.shape[: self.pick(1, 2, 4)]]
        tokens = x.tokens
        for axis, count in enumerate(counts, 1):
            tokens = tokens.repeat(count, axis)
        return (x.read().repeat(counts), tokens) if counts else None

    def add_window(self, x):
        rank = min(len(x.shape), self.pick(1, 2, 2, 4))
        radii = [self.pick(0, 1, 1, 2, 4) for _ in range(rank)]
        strides = [self.pick(1, 2, 2, 3) for _ in radii]
        count = math.prod(2 * r + 1 for r in radii) * math.prod(x.shape[rank:])
        if rank == 0 or count > 300:
            return None
        border = self.pick(*PADDING, 0, 7, 4_000_000_000)
        margins = [(0, 0), *((r, r) for r in radii), *[(0, 0)] * len(x.shape[rank:])]
        padded = (
            np.pad(x.tokens, margins, PADDING[border])
            if border in PADDING
            else np.pad(x.tokens, margins, constant_values=border)
        )
        sizes = [2 * r + 1 for r in radii]
        views = sliding_window_view(
            padded, (*sizes, *x.shape[rank:]), range(1, padded.ndim)
        )
        views = views[:, *(slice(None, None, stride) for stride in strides)]
        lanes = views.shape[1 : 1 + rank]
        text, apply = weigh(count)
        signal = x.read().window(sizes, border, strides)
        tokens = apply(views.reshape(len(views), *lanes, count))[..., 0]
        return self.net.parallelmapSY(text, signal, lanes=lanes), tokens

    def add_fold(self, x):
        if not x.shape:
            return None
        axis, keeps_all = self.rng.randrange(len(x.shape)), self.pick(True, False)
        options = {"axis": self.pick(axis, axis - len(x.shape))}
        options["associative"] = self.pick(True, False)
        operator, ufunc = (
            ("+", np.add) if options["associative"] else ("-", np.subtract)
        )
        text = f"uint32_t f(uint32_t a, uint32_t b) {{ return a {operator} b; }}"
        fold = self.net.prefixSY if keeps_all else self.net.reduceSY
        apply = ufunc.accumulate if keeps_all else ufunc.reduce
        return fold(text, x.read(), **options), apply(x.tokens, axis + 1, "u4")

    def add_loop(self, x):
        """Each token says how often the loop runs on it."""
        count = self.net.mapSY(
            "int f(const uint32_t *x) { return x[0] % 5 - 1; }", x.read()
        )
        body = forsyde.Network("body")
        text = "uint32_t f(uint32_t v, int k) { return 3 * v + k; }"
        v = body.parallelmapSY(
            text, body.input("v"), body.input("iteration"), lanes=x.size
        )
        body.output("next", v, feeds="v")
        rows = x.tokens.reshape(len(x.tokens), -1)
        counts = rows[:, :1] % 5
        for k in range(3):
            rows = np.where(k + 1 < counts, 3 * rows + np.uint32(k), rows)
        return self.net.iterateSY(body, count, x.signal.reshape(x.size)), rows

    def grow(self):
        moves = [self.add_slice, self.add_repeat, self.add_window, self.add_fold] * 2
        moves += [self.add_mixer, self.add_zip, self.add_history, self.add_delay]
        moves += [self.add_echo, self.add_machine]
        if self.has_rates:
            moves += [self.add_actor] * 5 + [self.add_delay, self.add_machine]
        else:
            moves += [self.add_loop]
        for _ in range(self.pick(3, 5, 8)):
            x = self.pick(*self.streams[-2:])
            stream = Stream(*(self.pick(*moves)(x) or (None, np.empty(0))))
            if stream.signal is not None and 0 < stream.tokens.size < MAX_NUMBERS:
                self.streams.append(stream)
            elif stream.signal is not None:
                yield stream
        yield from self.streams[-2:]
        yield from (stream for stream in self.streams[1:-2] if self.rng.random() < 0.2)


def write_model(seed, folder):
    """Returns the options of a run, and what it has to give."""
    net = forsyde.Network()
    generator = Generator(net, seed, has_rates=seed % 2 == 0)
    np.save(folder / "x.npy", generator.streams[0].tokens)
    outputs = [*generator.grow()]
    # Every process needs a reader.
    read = {x._resolve()[:2] for p in net._processes for x in p.inputs.values()}
    outputs += [s for s in generator.streams if s.signal._resolve()[:2] not in read]
    expected = {}
    for number, stream in enumerate({id(s): s for s in outputs}.values()):
        net.output(f"y{number}", stream.read())
        expected[f"y{number}"] = stream.tokens
    net.save(folder / "model.graphml")
    return ["model.graphml", "-i", f"{generator.name}=x.npy"], expected


def find_fault(program, seed, target, folder, env=None):
    """Compares a run with NumPy, and calls of random lengths with the reference."""
    options, expected = write_model(seed, folder)
    files = [word for name in expected for word in ("-o", f"{name}={name}.npy")]
    for command in ["run", *options, *files], ["check", *options]:
        result = subprocess.run(
            [program, *command, f"--target={target}"],
            cwd=folder,
            env=env,
            capture_output=True,
            text=True,
        )
        if result.returncode != 0:
            return f"{command[0]}: {result.stderr[:1500]}"
    for name, tokens in expected.items():
        if not np.array_equal(np.load(folder / f"{name}.npy").ravel(), tokens.ravel()):
            return f"output {name} differs from NumPy's"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds")
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--emulate", action="store_true")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    env, program = dict(os.environ), options.bin.absolute() / "forsyde"
    if options.emulate:
        import emulation

        env |= emulation.get_environment()
        options.target = "gpu"

    def attempt(seed):
        with tempfile.TemporaryDirectory() as folder:
            cache = {"FORSYDE_CACHE_DIR": folder}
            fault = find_fault(program, seed, options.target, Path(folder), env | cache)
        if fault:
            print(f"seed {seed}: {fault}", flush=True)
        return bool(fault)

    seeds = range(*map(int, options.seeds.split(":")))
    with ThreadPoolExecutor(options.jobs) as pool:
        faults = sum(pool.map(attempt, seeds))
    print(f"{len(seeds)} networks, {faults} faults")
    sys.exit(faults != 0)


if __name__ == "__main__":
    main()
