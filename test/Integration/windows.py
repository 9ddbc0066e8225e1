"""What windows and histories hold, in NumPy."""

import itertools

import numpy as np

PADDING = {"clamp": "edge", "mirror": "reflect", "wrap": "wrap", "zero": "constant"}


def slide(x, window, border="clamp"):
    """The points of each lane's window in row-major order; ticks come first."""
    padded = np.pad(x, [(0, 0), *((n // 2, n // 2) for n in window)], PADDING[border])
    for first in itertools.product(*map(range, window)):
        box = (slice(a, a + n) for a, n in zip(first, x.shape[1:], strict=True))
        yield padded[(slice(None), *box)]


def look_back(x, count):
    """The last `count` tokens at each tick, the oldest first."""
    padded = np.concatenate([np.zeros((count - 1, *x.shape[1:]), x.dtype), x])
    return [padded[k : k + len(x)] for k in range(count)]
