"""Flat streams, cut into the periods of a dataflow model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ._arrays import Array
from ._port import Port


def _read_bytes(array: Array, begin: int, end: int) -> bytes:
    if begin == end:
        return b""
    size = array.dtype.itemsize
    part = array.value.reshape(-1)[begin // size : end // size]
    return Array.wrap(part).to_numpy().tobytes()


def count_bytes(port: Port, tokens: int) -> int:
    return tokens * math.prod(port.shape) * port.dtype.itemsize


@dataclass(frozen=True)
class Backlog:
    """For each input, the tokens that were too few for another period."""

    counts: Mapping[str, int] = field(default_factory=dict)
    data: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Call:
    periods: int
    # The inputs, and how many bytes into each the call starts.
    arrays: Sequence[Array]
    offsets: Sequence[int]


def count_periods(
    ports: Mapping[str, Port], tokens: Mapping[str, int], backlog: Backlog
) -> int:
    return min(
        (backlog.counts.get(name, 0) + tokens[name]) // port.rate
        for name, port in ports.items()
    )


def cut_periods(
    ports: Mapping[str, Port],
    arrays: Sequence[Array],
    tokens: Mapping[str, int],
    backlog: Backlog,
    periods: int,
) -> tuple[list[Call], Backlog]:
    """The calls that run so many periods, and what they leave.

    Only the periods that start in the backlog are copied together, in a first call.
    """
    waiting = (-(-backlog.counts.get(name, 0) // p.rate) for name, p in ports.items())
    first = min(max(waiting, default=0), periods)
    heads, offsets, counts, data = [], [], {}, {}
    for (name, port), array in zip(ports.items(), arrays, strict=True):
        old = backlog.data.get(name, b"")
        head, used = (count_bytes(port, n * port.rate) for n in (first, periods))
        offsets.append(max(head - len(old), 0))
        joined = old[:head] + _read_bytes(array, 0, offsets[-1])
        heads.append(port._hold_bytes(joined))
        counts[name] = backlog.counts.get(name, 0) + tokens[name] - periods * port.rate
        rest = max(used - len(old), 0), count_bytes(port, tokens[name])
        data[name] = old[used:] + _read_bytes(array, *rest)
    calls = [Call(first, heads, [0] * len(heads))] if first else []
    if periods > first or not calls:
        calls.append(Call(periods - first, arrays, offsets))
    return calls, Backlog(counts, data)
