"""Random SDF graphs against a simulation that moves one token at a time."""

import math
import random
import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np
import pytest
from dataflow import Export
from graphs import Graph, Signal

# Each firing hashes its inputs in order, so that no misplaced token goes unseen.
PRELUDE = """
#include <forsyde.hpp>
#include <cstdio>
using Tokens = std::vector<unsigned>;
inline unsigned absorb(unsigned hash, const Tokens &in, int count) {
  for (int k = 0; k < count; ++k)
    hash = hash * 31 + in[k];
  return hash;
}
inline void next_func(unsigned &out, const unsigned &in) { out = in * 5 + 3; }
"""


@dataclass
class Channel:
    writer: "Actor"
    port: int
    rate: int
    delays: list[tuple[int, int]]
    tokens: deque = field(default_factory=deque)


@dataclass
class Actor:
    name: str
    firings: int
    # "pure", "persistent" (it reads its old outputs), "static", or a source.
    style: str
    inputs: list[Channel] = field(default_factory=list)
    rates: list[int] = field(default_factory=list)


def grow(seed, tightness):
    """A consistent graph. The higher `tightness`, the likelier a deadlock."""
    rng = random.Random(seed)
    styles = [rng.choice(["source", "source", "vsource"])]
    styles += rng.choices(["pure", "persistent", "static"], [4, 1, 1], k=3)
    actors = [
        Actor(f"g{seed}_{k}", rng.choice([1, 2, 3, 4, 6]) if k else 12, style)
        for k, style in enumerate(styles)
    ]
    edges = [(rng.randrange(k), k) for k in (1, 2, 3)]
    edges += [(rng.randint(1, 3), rng.randint(1, 3)) for _ in range(2)]
    for a, b in edges:
        writer, reader = actors[a], actors[b]
        tokens = math.lcm(writer.firings, reader.firings) * (
            rng.randint(1, 2) if a else 1
        )
        rate = tokens // writer.firings
        if rate not in writer.rates:
            writer.rates.append(rate)
        if a >= b:
            counts = [rng.randint(0, int(2 * tokens / tightness)), rng.randint(0, 1)]
        else:
            counts = rng.choice([[], [], [1], [tokens + 1, 2], [65 * tokens]])
        delays = [(count, rng.randrange(100)) for count in counts]
        port = writer.rates.index(rate)
        reader.inputs.append(Channel(writer, port, tokens // reader.firings, delays))
    for actor in actors:
        actor.rates = actor.rates or [1]
    return actors


def simulate(actors, length):
    """Each actor's first output, when the source has given `length` tokens."""
    readers, streams = defaultdict(list), {actor.name: [] for actor in actors}
    for channel in (channel for actor in actors for channel in actor.inputs):
        readers[channel.writer.name, channel.port].append(channel)
        channel.tokens.clear()
        for count, value in channel.delays:
            channel.tokens.extendleft([value] * count)

    def emit(actor, port, token):
        if port == 0:
            streams[actor.name].append(token)
        for channel in readers[actor.name, port]:
            channel.tokens.append(token)

    token = 1
    for _ in range(length):
        emit(actors[0], 0, token)
        token = (token * 5 + 3) % 2**32
    old, calls = defaultdict(int), defaultdict(int)
    while ready := [
        actor
        for actor in actors[1:]
        if all(len(channel.tokens) >= channel.rate for channel in actor.inputs)
    ]:
        actor = ready[0]
        calls[actor.name] += 1
        hash = calls[actor.name] if actor.style == "static" else 7
        for channel in actor.inputs:
            for _ in range(channel.rate):
                hash = hash * 31 + channel.tokens.popleft()
        for port, rate in enumerate(actor.rates):
            for k in range(rate):
                place = actor.name, port, k
                kept = 3 * old[place] if actor.style == "persistent" else 0
                old[place] = (kept + hash + 10 * port + k) % 2**32
                emit(actor, port, old[place])
    return streams


def is_live(actors):
    streams = simulate(actors, actors[0].firings)
    return all(len(streams[a.name]) >= a.firings * a.rates[0] for a in actors[1:])


def write_function(actor):
    def vectors(ports):
        return f"std::tuple<{', '.join('Tokens' for _ in ports)}>"

    lines = ["static unsigned calls;", "unsigned hash = ++calls;"]
    lines = lines if actor.style == "static" else ["unsigned hash = 7;"]
    for k, channel in enumerate(actor.inputs):
        lines.append(f"hash = absorb(hash, std::get<{k}>(in), {channel.rate});")
    for port, rate in enumerate(actor.rates):
        token = f"std::get<{port}>(out)[k]"
        kept = f"3 * {token} + " if actor.style == "persistent" else ""
        lines.append(f"for (int k = 0; k < {rate}; ++k)")
        lines.append(f"  {token} = {kept}hash + {10 * port} + k;")
    return (
        f"void {actor.name}_func({vectors(actor.rates)} &out,\n"
        f"    const {vectors(actor.inputs)} &in) {{\n  " + "\n  ".join(lines) + "\n}\n"
    )


def export(actors, length, top):
    """Adds the graph to `top`, and returns its functions."""
    source, functions = actors[0], ""
    if source.style == "source":
        arguments = {"_func": "next_func", "init_val": 1, "take": length}
    else:
        arguments = {"in_vec": simulate(actors, length)[source.name]}
    top.leaf(source.name, source.style, 0, 1, **arguments)
    for actor in actors[1:]:
        consumed = [channel.rate for channel in actor.inputs]
        top.comb_mn(actor.name, consumed, actor.rates, swapped=True)
        for k, channel in enumerate(actor.inputs):
            names = [f"{actor.name}_{k}_{j}" for j in range(len(channel.delays))]
            for name, (count, value) in zip(names, channel.delays, strict=True):
                top.leaf(name, "delayn", 1, 1, init_val=value, n=count)
            start = f"{channel.writer.name}.out{channel.port}"
            top.connect(start, *names, f"{actor.name}.in{k}")
        show = f"show_{actor.name}"
        top.leaf(show, "sink", 1, 0, _func=show).connect(actor.name, show)
        functions += write_function(actor)
        functions += f'void {show}(unsigned x) {{ printf("{actor.name} %u\\n", x); }}\n'
    return functions


def write_c_function(actor):
    """The same as `write_function`. GraphML's outputs do not persist by themselves."""
    ports = [f"const unsigned in{k}[{c.rate}]" for k, c in enumerate(actor.inputs)]
    ports += [f"unsigned out{k}[{rate}]" for k, rate in enumerate(actor.rates)]
    lines = ["static unsigned calls;", "unsigned hash = ++calls;"]
    lines = lines if actor.style == "static" else ["unsigned hash = 7;"]
    for k, channel in enumerate(actor.inputs):
        lines.append(f"for (int k = 0; k < {channel.rate}; ++k)")
        lines.append(f"  hash = hash * 31 + in{k}[k];")
    for port, rate in enumerate(actor.rates):
        kept = ""
        if actor.style == "persistent":
            lines.append(f"static unsigned old{port}[{rate}];")
            kept = f"old{port}[k] = 3 * old{port}[k] + "
        lines.append(f"for (int k = 0; k < {rate}; ++k)")
        lines.append(f"  out{port}[k] = {kept}hash + {10 * port} + k;")
    return f"void f({', '.join(ports)}) {{\n" + "\n".join(lines) + "\n}"


def draw(actors, g):
    """Adds the graph to `g`, with its source as an input."""
    g.input(actors[0].name, "unsigned")
    for actor in actors[1:]:
        inputs = []
        for channel in actor.inputs:
            signal = Signal(channel.writer.name, f"out{channel.port}")
            for count, value in channel.delays:
                if count:
                    signal = g.node(
                        "delaySDF", signal, count=count, initial_value=value
                    )
            inputs.append(signal.via(consumes=channel.rate))
        outs = [{"produces": rate} for rate in actor.rates]
        g.apply(
            "actorSDF", write_c_function(actor), *inputs, name=actor.name, outs=outs
        )
        g.output(f"y_{actor.name}", g.later(actor.name))
        for port in range(1, len(outs)):
            g.output(f"y{port}_{actor.name}", Signal(actor.name, f"out{port}"))


SWAPPED = "--set", "combMN.rates=swapped"
SEEDS = [0, *(pytest.param(k, marks=pytest.mark.large) for k in range(1, 20))]


@pytest.mark.parametrize("seed", SEEDS)
def test_tokens_through_graphml(run, seed):
    graphs = (grow(100 * seed + k, tightness=1.5) for k in range(100))
    g, inputs, expected = Graph(), {}, {}
    for actors in [*filter(is_live, graphs)][:5]:
        draw(actors, g)
        # The file ends within a period, however many firings that has.
        streams = simulate(actors, 12 * 70 + 1)
        inputs[actors[0].name] = np.uint32(streams.pop(actors[0].name))
        for actor in actors[1:]:
            expected[f"y_{actor.name}"] = (
                streams[actor.name],
                actor.firings * actor.rates[0],
            )
    for name, y in run(g, inputs, expected).items():
        tokens, rate = expected[name]
        assert len(y) >= rate and y.tolist() == tokens[: len(y)]


@pytest.mark.parametrize("seed", SEEDS)
def test_tokens(forsyde, target, seed):
    """Several graphs make one model. Their sources end within a period."""
    graphs = (grow(100 * seed + k, tightness=1.5) for k in range(100))
    top, header, expected = Export(type="unsigned int"), PRELUDE, {}
    for k, actors in enumerate([*filter(is_live, graphs)][:5]):
        length = 29 + 211 * k
        header += export(actors, length, top)
        expected |= simulate(actors, length)
        del expected[actors[0].name]
    forsyde.write("model.hpp", header)
    model = forsyde.write("top.xml", top)
    printed = {name: [] for name in expected}
    for line in forsyde(
        "run", model, f"--target={target}", *SWAPPED
    ).stdout.splitlines():
        name, token = line.split()
        printed[name].append(int(token))
    assert printed == expected


def test_deadlocks(forsyde):
    """Without a header, a live graph gets as far as its missing functions."""
    outcomes = set()
    for seed in range(40):
        actors, top = grow(seed, tightness=3), Export(type="unsigned int")
        export(actors, 1, top)
        if is_live(actors) and True in outcomes:
            continue
        errors = forsyde.refuse("explain", forsyde.write("top.xml", top), *SWAPPED)
        assert bool(re.search("error: deadlock", errors)) != is_live(actors), errors
        outcomes.add(is_live(actors))
        if not is_live(actors):
            draw(actors, g := Graph())
            model = forsyde.write("model.graphml", g)
            errors = forsyde.refuse("explain", model)
            assert re.search("error: deadlock|cycle without a delay", errors)
    assert outcomes == {True, False}
