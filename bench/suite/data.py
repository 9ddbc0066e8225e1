"""Inputs and array operations that several workloads use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .devices import Array

Floats = NDArray[np.float32]


def make_picture(side: int, seed: int = 1) -> Floats:
    """Smooth shading and noise, in [0, 1)."""
    t = np.arange(side, dtype=np.float32)
    picture = np.random.default_rng(seed).random((side, side), np.float32)
    picture *= 0.3
    picture += 0.35 + np.outer(0.35 * np.sin(0.021 * t), np.cos(0.013 * t))
    return picture


def shift(xp: Any, x: Array, up: int, left: int, border: str = "edge") -> list[Array]:
    """A copy of `x` for each point of a window with those radii, row by row.

    The window moves along the last two axes, and `xp` is NumPy or its like.
    """
    height, width = x.shape[-2:]
    padded = xp.pad(x, [(0, 0)] * (x.ndim - 2) + [(up, up), (left, left)], border)
    return [
        padded[..., i : i + height, j : j + width]
        for i in range(2 * up + 1)
        for j in range(2 * left + 1)
    ]


def weigh(weights: Floats, arrays: list[Array]) -> Array:
    return sum(w * x for w, x in zip(weights.ravel(), arrays, strict=True))


def filter_separably(xp: Any, x: Array, taps: Floats, border: str = "edge") -> Array:
    radius = len(taps) // 2
    across = weigh(taps, shift(xp, x, 0, radius, border))
    return weigh(taps, shift(xp, across, radius, 0, border))
