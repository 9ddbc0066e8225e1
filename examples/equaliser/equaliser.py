#!/usr/bin/env python3
"""Plays a tune through an equaliser and a compressor, and moves the sliders midway."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from forsyde import Network, dsp
from numpy.typing import NDArray
from scipy import signal
from scipy.io import wavfile

RATE = 48000
BANDS = [100, 400, 1600, 6400]
WARM, BRIGHT = [9, 3, -3, -9], [-9, -3, 3, 9]


def design(decibels: Sequence[float]) -> NDArray[np.float64]:
    """A second-order section for each band: a peak or a dip of so many decibels."""
    sections = []
    for frequency, level in zip(BANDS, decibels, strict=True):
        gain = 10 ** (level / 40)
        # The bilinear transform would move the centre, unless it is warped first.
        w = 2 * np.tan(np.pi * frequency / RATE)
        b, a = signal.bilinear([1, w * gain, w * w], [1, w / gain, w * w])
        sections.append([*b, *a])
    return np.array(sections)


def build() -> Network:
    net = Network("equaliser")
    x = dsp.sosfilt(net.parameter("sos", design(WARM)), net.input("x", "float", 2))
    x = dsp.compressor(x, -20, ratio=4, attack=0.002, release=0.1, fs=RATE, makeup=8)
    # What the attack lets through is rounded off.
    limit = "float limit(float x) { return tanhf(x); }"
    net.output("y", net.parallelmapSY(limit, x, lanes=2))
    return net


def make_tune() -> NDArray[np.float32]:
    """Four seconds of plucked notes, of which every other one is far quieter."""
    t = np.arange(RATE // 4)[:, None] / RATE
    notes = []
    for k, step in enumerate([0, 7, 12, 7, 3, 10, 15, 10] * 2):
        pitches = 110 * 2 ** (step / 12) * np.array([0.998, 1.002])
        tone = sum(np.sin(2 * np.pi * n * pitches * t) / n for n in range(1, 40))
        notes.append((0.05 if k % 2 else 0.4) * np.exp(-14 * t) * tone)
    return np.asarray(np.concatenate(notes), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", type=Path, help="the WAV file for the plain tune")
    parser.add_argument("after", type=Path, help="the WAV file for the result")
    arguments = parser.parse_args()

    tune, equalise, results = make_tune(), build().compile(), []
    for half, sliders in zip(np.split(tune, 2), [WARM, BRIGHT], strict=True):
        equalise.set(sos=design(sliders))
        # A sound card would ask for so many samples at a time.
        results += [equalise(half[at : at + 256]) for at in range(0, len(half), 256)]
    wavfile.write(arguments.before, RATE, tune)
    wavfile.write(arguments.after, RATE, np.concatenate(results))


if __name__ == "__main__":
    main()
