"""The ways in which lanes read a token, each with its meaning in NumPy."""

import dataclasses
import functools
import math
from collections.abc import Callable

import numpy as np
from network import Token

PADDING = {"clamp": "edge", "zero": "constant", "wrap": "wrap", "mirror": "reflect"}


def spell(sizes):
    return " ".join(map(str, sizes))


@dataclasses.dataclass(frozen=True)
class Access:
    """`start` returns a function from a token to `count` elements for each lane."""

    token: Token
    count: int
    keys: dict
    start: Callable


def lane(token, shape):
    count = token.size // math.prod(shape)
    return Access(token, count, {}, lambda: lambda value: value.reshape(-1, count))


def whole(token, shape):
    gather = functools.partial(np.broadcast_to, shape=(math.prod(shape), token.size))
    return Access(token, token.size, {"access": "whole"}, lambda: gather)


def window(token, shape, spans, border):
    """`spans` has the first and last offset along each axis."""
    reach = max(abs(offset) for span in spans for offset in span)
    sizes = [last - first + 1 for first, last in spans]
    lanes = math.prod(shape)

    def start():
        # Lanes are numbered from 1, so that the zero border can have 0.
        numbers = np.pad(np.arange(1, lanes + 1).reshape(shape), reach, PADDING[border])
        views = np.lib.stride_tricks.sliding_window_view(numbers, sizes)
        corners = (reach + first for first, _ in spans)
        picks = views[tuple(map(lambda k, n: slice(k, k + n), corners, shape))]

        def gather(value):
            pieces = np.zeros((lanes + 1, token.size // lanes), value.dtype)
            pieces[1:] = value.reshape(lanes, -1)
            return pieces[picks].reshape(lanes, -1)

        return gather

    keys = {"window": ", ".join(f"{a}:{b}" for a, b in spans), "border": border}
    return Access(token, math.prod(sizes) * token.size // lanes, keys, start)


def history(token, shape, ticks):
    lanes = math.prod(shape)

    def start():
        past = np.zeros((lanes, ticks, token.size // lanes), token.element.dtype)

        def gather(value):
            past[:, :-1] = past[:, 1:].copy()
            past[:, -1] = value.reshape(lanes, -1)
            return past.reshape(lanes, -1)

        return gather

    return Access(token, ticks * token.size // lanes, {"history": ticks}, start)


def axes(token, shape, order):
    """`order` has some of the lanes' axes, and one "*" for the rest of the token."""
    named = [axis for axis in order if axis != "*"]
    count = token.size // math.prod(shape[axis] for axis in named)
    sizes = [count if axis == "*" else shape[axis] for axis in order]

    def gather(value):
        rows = np.moveaxis(value.reshape(sizes), order.index("*"), -1)
        at = np.indices(shape).reshape(len(shape), -1)
        picked = rows[tuple(at[axis] for axis in named)]
        return np.broadcast_to(picked, (math.prod(shape), count))

    keys = {"axes": spell(order), "shape": spell(sizes)}
    return Access(token, count, keys, lambda: gather)
