#!/usr/bin/env python3
"""Draws the spectrogram of a sound that it makes, or of a WAV file."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from forsyde import Network, dsp
from numpy.typing import NDArray
from PIL import Image
from scipy import signal
from scipy.io import wavfile

SEGMENT, HOP = 512, 128
PAINT = """
#include <complex.h>
/* From black at -100 dB, through red and yellow, to white at full scale. */
void paint(float complex z, uint8_t pixel[3]) {
  float power = crealf(z) * crealf(z) + cimagf(z) * cimagf(z);
  float level = 1 + log10f(power) / 10;
  for (int c = 0; c < 3; c++)
    pixel[c] = 255 * fminf(fmaxf(4 * level - c - 0.5f, 0), 1);
}"""


def build() -> Network:
    """From samples to the columns of a picture, with the highest frequency first."""
    net = Network("spectrogram")
    spectra = dsp.stft(net.input("x", "float"), nperseg=SEGMENT, noverlap=SEGMENT - HOP)
    net.output("y", net.parallelmapSY(PAINT, spectra[::-1], lanes=SEGMENT // 2 + 1))
    return net


def make_sound() -> NDArray[np.float32]:
    """A sweep, a siren with overtones, and a click each second."""
    rate = 16000
    t = np.arange(8 * rate) / rate
    siren = np.sin(2 * np.pi * 900 * t + 400 * np.sin(2 * np.pi * 0.5 * t))
    sound = 0.3 * signal.chirp(t, 100, 8, 7800, "quadratic") + 0.1 * np.tanh(
        1.5 * siren
    )
    sound[rate // 2 :: rate] += 0.5
    return np.asarray(sound, np.float32)


def read_sound(path: Path) -> NDArray[np.float32]:
    """The mean of the channels, with full scale as 1."""
    sound: NDArray[Any] = wavfile.read(path)[1]
    if sound.dtype.kind != "f":
        half = 2 ** (8 * sound.itemsize - 1)
        sound = sound / half - (sound.dtype.kind == "u")
    return np.asarray(sound if sound.ndim == 1 else sound.mean(axis=1), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="the image file to write")
    parser.add_argument("--sound", type=Path, help="the WAV file to read")
    arguments = parser.parse_args()

    sound = read_sound(arguments.sound) if arguments.sound else make_sound()
    if sound.size < HOP:
        parser.error(f"the sound needs at least {HOP} samples")
    columns = build().compile()(sound)
    Image.fromarray(columns.transpose(1, 0, 2)).save(arguments.picture)


if __name__ == "__main__":
    main()
