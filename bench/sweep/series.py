"""The models of the sweep, and their sizes. NumPy checks a sample of each output."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from forsyde import Network
from natural.folds import ADD, ADD_INTS
from natural.pairs import build_product
from natural.streams import build_fir
from numpy.typing import NDArray
from suite.data import Floats
from suite.workload import Check, Workload


@dataclass(frozen=True)
class Scale:
    # Of an image.
    side: int
    # Of a stream, or for a scatter.
    values: int
    # A call takes as many smaller products as have the elements of this one.
    largest_product: int


SMALL = Scale(side=128, values=2**13, largest_product=256)


def make_noise(*shape: int, seed: int = 1) -> Floats:
    return np.random.default_rng(seed).random(shape, np.float32)


def sample(count: int) -> NDArray[np.intp]:
    """Both ends of an axis, and some places between."""
    ends = np.r_[0:3, count - 3 : count] % count
    return np.append(ends, np.random.default_rng(count).integers(count, size=40))


def copy(scale: Scale) -> Workload:
    net = Network("copy", sizes="N")
    x = net.input("x", np.float32, "N N")
    net.output(
        "y", net.parallelmapSY("float f(float x) { return -x; }", x, lanes="N N")
    )
    inputs = {"x": make_noise(scale.side, scale.side)}
    return Workload(net, {"N": scale.side}, inputs, check=Check(0, 0, lambda x: -x))


CONV = """
float conv(const float p[K][K], const float w[K][K]) {
  float s = 0;
  for (int i = 0; i < K; i++)
    for (int j = 0; j < K; j++) s += w[i][j] * p[i][j];
  return s;
}"""


def window(size: int, scale: Scale) -> Workload:
    side, taps = scale.side, make_noise(size, size, seed=2)
    offsets = np.arange(size) - size // 2
    span = f"{offsets[0]}:{offsets[-1]}"
    net = Network("window", sizes="N K")
    x, w = net.input("x", np.float32, "N N"), net.parameter("taps", taps)
    points = x.window(f"{span}, {span}")
    net.output("y", net.parallelmapSY(CONV, points, w.whole(), lanes="N N"))

    def in_numpy(x: Floats) -> Any:
        near = (sample(side)[:, None] + offsets).clip(0, side - 1)
        return np.einsum("yixj,ij->yx", x[near[:, :, None, None], near], taps)

    check = Check(reference=in_numpy, part=np.ix_(sample(side), sample(side)))
    sizes, inputs = {"N": side, "K": size}, {"x": make_noise(side, side)}
    return Workload(net, sizes, inputs, check=check, operations=(side * size) ** 2)


def history(size: int, scale: Scale) -> Workload:
    count, taps = scale.values, make_noise(size, seed=2)

    def in_numpy(x: Floats) -> Any:
        past = sample(count)[:, None] - np.arange(size)
        return np.where(past < 0, 0, x[past]) @ taps

    return Workload(
        build_fir(taps),
        {"TAPS": size},
        {"x": make_noise(count)},
        check=Check(reference=in_numpy, part=sample(count)),
        ticks=count,
        operations=count * size,
    )


def product(size: int, scale: Scale) -> Workload:
    ticks = max(1, scale.largest_product**2 // size**2)
    ends, rows = np.array([0, ticks - 1]), sample(size)

    def in_numpy(a: Floats, b: Floats) -> Any:
        return a[ends][:, rows] @ b[ends]

    return Workload(
        build_product(),
        {"N": size},
        {name: make_noise(ticks, size, size, seed=k) for k, name in enumerate("ab")},
        check=Check(reference=in_numpy, part=np.ix_(ends, rows)),
        ticks=ticks,
        operations=ticks * size**3,
    )


def scatter(has_weights: bool, size: int, scale: Scale) -> Workload:
    """Counts indices that are spread evenly, or sums a float for each."""
    count, random = scale.values, np.random.default_rng(1)
    net = Network("bins", sizes="N")
    x = net.input("x", np.int32, "N")
    inputs: dict[str, NDArray[Any]] = {"x": random.integers(0, size, count, np.int32)}
    if has_weights:
        add, values = ADD, net.input("weights", np.float32, "N")
        # Their sums are exact in any grouping.
        inputs["weights"] = random.integers(-2, 3, count, np.int8).astype(np.float32)
    else:
        add, values = ADD_INTS, net.constantSY(1, "int", "N")
    net.output("y", net.scatterSY(add, x, values, shape=size, associative=True))
    check = Check(0, reference=lambda x, weights=None: np.bincount(x, weights, size))
    return Workload(net, {"N": count}, inputs, check=check, operations=count)


@dataclass(frozen=True)
class Series:
    title: str
    make: Callable[[int, Scale], Workload]
    sizes: list[int]


def list_powers(first: int, last: int, *others: int) -> list[int]:
    return sorted({*(2**k for k in range(first, last + 1)), *others})


COPY = "copy"
SERIES = {
    "window": Series(
        "Side of a window", window, sorted([*range(3, 32, 2), 4, 6, 8, 16])
    ),
    "history": Series(
        "Length of a history",
        history,
        list_powers(1, 12, 3, 5, 11, 23, 33, 47, 101, 255, 1001, 4095),
    ),
    "product": Series(
        "Side of a product",
        product,
        list_powers(6, 12, 65, 96, 127, 192, 257, 384, 768, 1000, 1023, 2049, 3001),
    ),
    "counts": Series(
        "Bins of integers",
        partial(scatter, False),
        list_powers(1, 20, 3, 255, 1025, 12289, 100003),
    ),
    "sums": Series(
        "Bins of floats",
        partial(scatter, True),
        sorted([2, 3, *(4**k for k in range(1, 11)), 1025, 100003]),
    ),
}


def list_workloads(scale: Scale) -> dict[str, Callable[[bool], Workload]]:
    def at_scale(make: Callable[[Scale], Workload]) -> Callable[[bool], Workload]:
        return lambda small: make(SMALL if small else scale)

    return {COPY: at_scale(copy)} | {
        f"{name}-{size}": at_scale(partial(series.make, size))
        for name, series in SERIES.items()
        for size in series.sizes
        if name != "product" or size <= scale.largest_product
    }
