"""Rewrites keep the meaning of random networks of lanes, and add no feedback.

A small interpreter runs each network before and after. Its functions mix their
arguments, so that any change in the wiring shows in the outputs.
"""

# RUN: %python %s --canonicalize
# RUN: %python %s --canonicalize --forsyde-split-sections --canonicalize

import graphlib
import random
import re
import subprocess
import sys
from dataclasses import dataclass, field

TICKS = 4


def signals(sizes):
    return ", ".join(f"!forsyde.signal<{size}xi32>" for size in sizes)


class Generator:
    """Repeats a random lane, and now and then disturbs one of the copies."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lanes = self.rng.choice([2, 3, 4, 9])
        self.noise = self.rng.choice([0, 0, 0.05, 0.2])
        self.ops = []
        self.scalars = ["%shared"]
        self.bundles = [["%shared"] * self.lanes]
        self.delays = []

    def add(self, kind, rest, results=1):
        name = f"%v{len(self.ops)}"
        self.ops.append(f'{name}:{results} = forsyde.{kind} "{name[1:]}" {rest}')
        return [f"{name}#{i}" for i in range(results)]

    def disturbed(self, usual, others):
        return self.rng.choice(others) if self.rng.random() < self.noise else usual

    def add_map(self, inputs, function, results):
        tokens = [f"%t{i}" for i in range(len(inputs))]
        outs = ", ".join(["i32"] * results)
        return self.add(
            "mapSY",
            f"({', '.join(inputs)}) : ({signals([1] * len(inputs))})"
            f" -> ({signals([1] * results)}) {{\n"
            f"^bb0({', '.join(t + ': i32' for t in tokens)}):\n"
            f"%r:{results} = forsyde.call @f{function}_{len(inputs) + results}"
            f"({', '.join(tokens)}) : ({', '.join(['i32'] * len(inputs))})"
            f" -> ({outs})\n"
            f"forsyde.yield {', '.join(f'%r#{i}' for i in range(results))} : {outs} }}",
            results,
        )

    def add_zip(self, bundle):
        pieces = [self.disturbed(piece, self.scalars) for piece in bundle]
        if self.rng.random() < 0.15:
            self.rng.shuffle(pieces)
        types = f"({signals([1] * self.lanes)}) -> {signals([self.lanes])}"
        return self.add("zipSY", f"({', '.join(pieces)}) : {types}")[0]

    def add_unzip(self, wide):
        types = f"({signals([self.lanes])}) -> ({signals([1] * self.lanes)})"
        return self.add("unzipSY", f"({wide}) : {types}", self.lanes)

    def add_delay(self, size):
        """Its input is chosen last, so that it may close a cycle."""
        self.delays.append((len(self.ops), size))
        value = f"dense<{self.rng.randrange(3)}> : tensor<{size}xi32>"
        return self.add("delaySY", f"(INPUT) initial {value} : {signals([size])}")[0]

    def add_pair(self, first, second):
        """Takes two signals through a zip, a map and an unzip of their own."""
        one, two = signals([1, 1]), signals([2])
        (pair,) = self.add("zipSY", f"({first}, {second}) : ({one}) -> {two}")
        body = "^bb0(%t: tensor<2xi32>): forsyde.yield %t : tensor<2xi32>"
        (copy,) = self.add("mapSY", f"({pair}) : ({two}) -> {two} {{ {body} }}")
        return self.add("unzipSY", f"({copy}) : ({two}) -> ({one})", 2)

    def pick(self):
        return self.rng.choice(self.bundles[-3:] + self.bundles[-1:] + self.bundles)

    def add_stage(self):
        rng, lanes = self.rng, range(self.lanes)
        kind = rng.choice(
            ["map"] * 5 + ["delay", "delay", "constant", "wire", "wide", "pair"]
        )
        if kind == "map":
            inputs = [self.pick() for _ in range(rng.choice([1, 1, 2, 3]))]
            function, results = rng.randrange(2), rng.choice([1, 1, 1, 2])
            copies = []
            for lane in lanes:
                sources = [self.disturbed(b[lane], self.scalars) for b in inputs]
                copies.append(
                    self.add_map(sources, self.disturbed(function, [0, 1]), results)
                )
                self.scalars += copies[-1]
            return [list(bundle) for bundle in zip(*copies, strict=True)]
        if kind == "delay":
            return [[self.add_delay(1) for _ in lanes]]
        if kind == "constant":
            rest = f"dense<{{}}> : tensor<1xi32> : {signals([1])}"
            return [[self.add("constantSY", rest.format(k))[0] for k in lanes]]
        if kind == "pair":
            copies = map(self.add_pair, self.pick(), self.pick())
            return [list(bundle) for bundle in zip(*copies, strict=True)]
        if kind == "wire":
            return [self.add_unzip(self.add_zip(self.pick()))]
        return [self.add_unzip(self.add_delay(self.lanes))]

    def generate(self, name):
        self.bundles += [self.add_unzip("%x"), self.add_unzip("%y")]
        for _ in range(self.rng.randrange(1, 8)):
            for bundle in self.add_stage():
                self.bundles.append(bundle)
                self.scalars += bundle
        while self.delays:
            source = self.pick()
            if self.delays[-1][1] > 1:
                inputs = [self.add_zip(source)]
            else:
                inputs = [self.disturbed(s, self.scalars) for s in reversed(source)]
            for signal in inputs:
                index, _ = self.delays.pop()
                self.ops[index] = self.ops[index].replace("INPUT", signal)

        outputs = [self.add_zip(self.bundles[-1]), self.add_zip(self.pick())]
        outputs.append(self.rng.choice([self.rng.choice(self.scalars), "%shared"]))
        if self.rng.random() < 0.3:
            self.rng.shuffle(self.ops)
        wide, types = signals([self.lanes]), signals([self.lanes, self.lanes, 1])
        return "\n".join(
            [
                f"forsyde.network @{name}(%x: {wide}, %y: {wide},"
                f" %shared: {signals([1])}) -> ({types}) {{",
                *self.ops,
                f"forsyde.output {', '.join(outputs)} : {types} }}\n",
            ]
        )


@dataclass
class Op:
    kind: str
    results: list
    inputs: list
    text: str
    arguments: list = field(default_factory=list)
    body: list = field(default_factory=list)


def find_sizes(text):
    return [int(n or 1) for n in re.findall(r"signal<(?:(\d+)x)?i32>", text)]


def find_names(text):
    return [n if "#" in n else n + "#0" for n in re.findall(r"%\w+(?:#\d+)?", text)]


def parse(module):
    """Reads the networks that forsyde-opt prints, one op a line."""
    networks = []
    for line in module.splitlines():
        if "^bb0" in line:
            networks[-1].body[-1].arguments = find_names(line)
        match = re.match(r" *(?:(%\w+)(?::(\d+))? = )?forsyde\.(\w+)(.*)", line)
        if not match:
            continue
        name, count, kind, text = match.groups()
        results = [f"{name}#{i}" for i in range(int(count or 1))]
        op = Op(kind, results, find_names(text), text)
        if kind == "network":
            networks.append(op)
        elif kind in ("call", "yield"):
            networks[-1].body[-1].body.append(op)
        else:
            networks[-1].body.append(op)
    return networks


def sort(network, skipped=None):
    producers = {r: i for i, op in enumerate(network.body) for r in op.results}
    graph = {
        i: [producers[s] for s in op.inputs if s in producers and op.kind != skipped]
        for i, op in enumerate(network.body)
    }
    return [network.body[i] for i in graphlib.TopologicalSorter(graph).static_order()]


def has_feedback(network):
    try:
        sort(network)
    except graphlib.CycleError:
        return True
    return False


def read_value(op):
    values, size = re.search(r"dense<(.*)> : tensor<(\d+)x", op.text).groups()
    elements = [int(n) for n in re.findall(r"\d+", values)]
    return elements * (int(size) // len(elements))


def get_piece(token, lane, lanes):
    return token[lane * len(token) // lanes : (lane + 1) * len(token) // lanes]


def run_map(op, inputs):
    shape = re.search(r"\[(\d+)\] \(.*\) \[(.*)\]", op.text)
    accesses = shape[2].split(",") if shape else ["whole"] * len(inputs)
    outputs = [[] for _ in op.results]
    lanes = int(shape[1]) if shape else 1
    for lane in range(lanes):
        tokens = {
            name: token if "whole" in access else get_piece(token, lane, lanes)
            for name, token, access in zip(op.arguments, inputs, accesses, strict=True)
        }
        for call in op.body[:-1]:
            function = int(re.search(r"@f(\d)", call.text)[1])
            arguments = [e for name in call.inputs for e in tokens[name]]
            for i, result in enumerate(call.results):
                tokens[result] = [hash((function, i, *arguments))]
        for output, token in zip(outputs, op.body[-1].inputs, strict=True):
            output += tokens[token]
    return outputs


def run(network):
    order = sort(network, skipped="delaySY")
    rng = random.Random(0)
    trace, previous = [], None
    for _ in range(TICKS):
        values = {
            name: [rng.randrange(10**9) for _ in range(size)]
            for name, size in zip(
                network.inputs, find_sizes(network.text), strict=False
            )
        }
        for op in order:
            if op.kind == "delaySY" and previous:
                values[op.results[0]] = previous[op.inputs[0]]
            elif op.kind in ("delaySY", "constantSY"):
                values[op.results[0]] = read_value(op)
            elif op.kind == "zipSY":
                values[op.results[0]] = [e for s in op.inputs for e in values[s]]
            elif op.kind == "unzipSY":
                rest = values[op.inputs[0]]
                for name, size in zip(op.results, find_sizes(op.text)[1:], strict=True):
                    values[name], rest = rest[:size], rest[size:]
            elif op.kind == "output":
                trace.append([values[s] for s in op.inputs])
            else:
                outputs = run_map(op, [values[s] for s in op.inputs])
                values.update(zip(op.results, outputs, strict=True))
        previous = values
    return trace


def optimise(module, *flags):
    command = ["forsyde-opt", *flags]
    return parse(subprocess.check_output(command, input=module, text=True))


def main(seeds):
    module = "".join(
        f"llvm.func @f{function}_{count}({', '.join(['!llvm.ptr'] * count)})\n"
        for function in (0, 1)
        for count in range(2, 6)
    )
    module += "".join(Generator(seed).generate(f"seed{seed}") for seed in seeds)
    rewritten = optimise(module, *sys.argv[1:])
    for seed, before, after in zip(seeds, optimise(module), rewritten, strict=True):
        assert run(before) == run(after), f"seed {seed} changed its meaning"
        assert has_feedback(before) or not has_feedback(after), (
            f"seed {seed} feeds back"
        )
    fused = sum(any(op.kind == "parallelmapSY" for op in n.body) for n in rewritten)
    assert fused > len(seeds) / 3, f"only {fused} networks were fused"


main(range(200))
