"""Random SDF graphs against a simulation that moves one token at a time."""

import math
import random
import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

import pytest
from dataflow import Export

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


SWAPPED = "--set", "combMN.rates=swapped"


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(k, marks=pytest.mark.large) for k in range(1, 20))]
)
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
    assert outcomes == {True, False}
