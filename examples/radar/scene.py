"""What the antennas receive, and the coefficients that suit them.

The antennas stand in a row, half a wavelength apart. A direction is the sine of
the angle from broadside, and a Doppler shift is in cycles a pulse.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Target:
    range: int
    direction: float
    doppler: float
    decibels: float  # Over the noise of one sample of one antenna.


def steer(directions: ArrayLike, antennas: int) -> NDArray[np.complex64]:
    """The phase at each antenna of a wave from each direction."""
    phases = np.pi * np.multiply.outer(directions, np.arange(antennas))
    return np.asarray(np.exp(1j * phases), np.complex64)


def make_beams(beams: int, antennas: int) -> NDArray[np.complex64]:
    """Beam b looks in direction (b - beams / 2) / 8, through a Hamming taper."""
    phases = steer((np.arange(beams) - beams // 2) / 8, antennas)
    return np.asarray(phases * np.hamming(antennas), np.complex64)


def make_chirp(taps: int) -> NDArray[np.complex64]:
    """A pulse whose frequency sweeps the whole band."""
    time = np.arange(taps) - (taps - 1) / 2
    return np.asarray(np.exp(1j * np.pi * time**2 / taps), np.complex64)


def receive(
    targets: list[Target], pulse: NDArray[np.complex64], shape: tuple[int, int, int]
) -> NDArray[np.complex64]:
    """A cube of pulses x antennas x ranges: echoes, ground clutter and noise."""
    pulses, antennas, ranges = shape
    random = np.random.default_rng(0)

    def draw(*size: int) -> NDArray[np.complex64]:
        parts = random.standard_normal((*size, 2), np.float32) / 2**0.5
        return parts.view(np.complex64)[..., 0]

    # The ground stands still, and lies in every direction.
    cube = draw(*shape) + draw(antennas, ranges)
    for target in targets:
        phases = np.exp(2j * np.pi * target.doppler * np.arange(pulses))
        echo = 10 ** (target.decibels / 20) * pulse[: ranges - target.range]
        cube[:, :, target.range : target.range + len(echo)] += np.einsum(
            "p,a,r->par", phases, steer(target.direction, antennas), echo
        )
    return cube
