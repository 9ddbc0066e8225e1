"""The same radar in NumPy, in double precision and by other algorithms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def compute_power(
    cube: NDArray[Any], weights: NDArray[Any], pulse: NDArray[Any], taper: NDArray[Any]
) -> NDArray[np.float64]:
    """pulses x antennas x ranges -> ranges x beams x Doppler bins"""
    ranges = cube.shape[-1]
    length = ranges + 2 ** len(pulse).bit_length()
    beams = weights.astype(complex).conj() @ cube
    matched = np.fft.fft(pulse.astype(complex), length).conj()
    echoes = np.fft.ifft(np.fft.fft(beams, length) * matched)[..., :ranges]
    spectra = np.fft.fftshift(np.fft.fft(echoes.T * taper), axes=-1)
    return np.asarray(np.abs(spectra) ** 2, np.float64)


def compute_level(
    power: NDArray[np.float64], guard: int, training: int, false_alarm_rate: float
) -> NDArray[np.float64]:
    """The power above which each cell is a hit."""
    reach = guard + training
    padded = np.pad(power, [(reach, reach), (0, 0), (0, 0)], "reflect")
    cells = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0)
    noise = cells[..., :training].sum(-1) + cells[..., -training:].sum(-1)
    return np.asarray(noise * (false_alarm_rate ** (-0.5 / training) - 1), np.float64)


def compare(
    power: NDArray[Any], hits: NDArray[Any], exact: NDArray[Any], level: NDArray[Any]
) -> None:
    """Raises an error unless single precision explains every difference."""
    # An FFT's error in each bin follows the strongest of them.
    slack = 1e-5 * np.sqrt(exact.max(axis=-1, keepdims=True))
    if not np.all(np.abs(np.sqrt(power) - np.sqrt(exact)) <= slack):
        raise ValueError("the power differs from NumPy's")
    if np.any((hits != (exact > level)) & (np.abs(exact - level) > 1e-3 * level)):
        raise ValueError("the hits differ from NumPy's")
