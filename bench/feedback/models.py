"""The models, as they are first typed, and their inputs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np
from forsyde import Network
from numpy.typing import NDArray
from suite.data import Floats

from . import receiver


@dataclass(frozen=True)
class Model:
    """A network from `x` to `y`."""

    network: Network
    # Makes about so many samples, with a row for each tick.
    make_input: Callable[[int], NDArray[Any]]
    # The function of loops.c that gives the same bits, and its macros.
    loop: str | None = None
    macros: dict[str, int | str] = field(default_factory=dict)


def make_noise(samples: int, channels: int = 1) -> Floats:
    shape = samples // channels, channels
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def design_butterworth() -> Floats:
    sections = import_module("scipy.signal").butter(8, 0.2, output="sos")
    return np.asarray(sections, np.float32)


NEXT = """
State next(State s, float x, const float q[6]) {
  float y = q[0] * x + s.z0;
  return (State){q[1] * x - q[4] * y + s.z1, q[2] * x - q[5] * y};
}"""
BIQUAD = "float biquad(State s, float x, const float q[6]) { return q[0] * x + s.z0; }"


def sos(channels: int) -> Model:
    """A Butterworth filter of the 8th order, as four biquads."""
    prelude = "typedef struct { float z0, z1; } State;"
    net = Network("model", sizes=f"CH={channels}", prelude=prelude)
    x, sections = net.input("x", "float", "CH"), design_butterworth()
    for section in sections:
        x = net.mealySY(NEXT, BIQUAD, 0, x, net.constantSY(section).whole(), lanes="CH")
    net.output("y", x)
    numbers = ", ".join(f"{number:.9e}" for number in sections.ravel())
    macros: dict[str, int | str] = {"CHANNELS": channels, "SECTIONS": numbers}
    return Model(net, lambda count: make_noise(count, channels), "sos", macros)


def cumsum() -> Model:
    net = Network("model")
    add = "int add(int s, int x) { return s + x; }"
    net.output("y", net.scanlSY(add, 0, net.input("x")))
    rng = np.random.default_rng(0)
    return Model(net, lambda n: rng.integers(-100, 101, (n, 1), np.int32), "cumsum")


def agc() -> Model:
    net = Network("model")
    adapt = "float adapt(float g, float x) { return g + 0.01f * (1 - fabsf(g * x)); }"
    scale = "float scale(float g, float x) { return g * x; }"
    net.output("y", net.mealySY(adapt, scale, 1, net.input("x")))
    return Model(net, make_noise, "agc")


def follow(
    name: str,
    body: str,
    initial: float = 0,
    make_input: Callable[[int], Floats] = make_noise,
) -> Model:
    """A machine whose state is one float, which it emits."""
    net = Network("model")
    function = f"float {name}(float s, float x) {{ {body} }}"
    net.output("y", net.scanlSY(function, initial, net.input("x")))
    return Model(net, make_input, name)


def make_pause(samples: int) -> Floats:
    """A decaying state sticks at a subnormal number in the silence after this."""
    burst = make_noise(samples)
    burst[samples // 16 :] = 0
    return burst


# The attack takes 1 ms and the release 50 ms, at 48 kHz.
ENVELOPE = "float a = fabsf(x); return s + (a > s ? 0.0206f : 0.000417f) * (a - s);"
MODELS: dict[str, Callable[[], Model]] = {
    "sos_1": lambda: sos(1),
    "sos_2": lambda: sos(2),
    "sos_8": lambda: sos(8),
    "sos_64": lambda: sos(64),
    "agc": agc,
    "envelope": lambda: follow("envelope", ENVELOPE),
    "cumsum": cumsum,
    "fm": lambda: Model(receiver.build(False), receiver.make_broadcast),
    "fm_cexpf": lambda: Model(receiver.build(True), receiver.make_broadcast),
}
# Each has an input, or else the compiler would not even try to guess.
STUBBORN: dict[str, Callable[[], Model]] = {
    "silence": lambda: follow("smooth", "return 0.99f * s + x;", 0, make_pause),
    "pole at 0.9999": lambda: follow("slow", "return 0.9999f * s + x;"),
    "oscillator": lambda: follow(
        "turn", "s += 0.013f + 1e-4f * x; return s >= 1 ? s - 1 : s;"
    ),
    "logistic map": lambda: follow(
        "logistic", "return (3.9f + 1e-3f * x) * s * (1 - s);", 0.3
    ),
}
