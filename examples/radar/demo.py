#!/usr/bin/env python3
"""Finds targets far below the noise, and draws the beam that looks ahead."""

import argparse
from pathlib import Path

import numpy as np
import radar
import scene
from numpy.typing import NDArray
from PIL import Image, ImageDraw

ANTENNAS, RANGES, PULSES, BEAMS, TAPS = 16, 1024, 256, 8, 32
TARGETS = [
    scene.Target(range=130, direction=0, doppler=0.25, decibels=-12),
    scene.Target(range=340, direction=0, doppler=-0.125, decibels=-22),
    scene.Target(range=520, direction=0, doppler=0.0625, decibels=-24),
    scene.Target(range=700, direction=0, doppler=-0.375, decibels=-18),
    scene.Target(range=910, direction=0, doppler=0.1875, decibels=-26),
    scene.Target(range=610, direction=-0.375, doppler=0.3125, decibels=-22),
]
WEIGHTS = scene.make_beams(BEAMS, ANTENNAS)
PULSE = scene.make_chirp(TAPS)
TAPER = np.hanning(PULSES + 1)[:-1]


def find_peaks(power: NDArray[np.float32], hits: NDArray[np.bool_]) -> list[list[int]]:
    """The hits that no neighbour in range, beam or Doppler bin exceeds."""
    return [
        cell
        for cell in np.argwhere(hits).tolist()
        if power[*cell] == power[*(slice(max(i - 1, 0), i + 2) for i in cell)].max()
    ]


def draw(power: NDArray[np.float32], peaks: list[list[int]], path: Path) -> None:
    """Range goes to the right and Doppler up, in colours from 0 to 30 dB."""
    decibels = 10 * np.log10(power[:, BEAMS // 2].T[::-1] / np.median(power))
    ramp = np.transpose([(8, 12, 40), (20, 90, 150), (90, 220, 170), (255, 250, 180)])
    channels = [np.interp(decibels, [0, 10, 20, 30], levels) for levels in ramp]
    picture = Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8))
    for x, beam, doppler in peaks:
        if beam == BEAMS // 2:
            y = PULSES - 1 - doppler
            ImageDraw.Draw(picture).ellipse(
                (x - 9, y - 9, x + 9, y + 9), None, "orange"
            )
    picture.save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="the image file to write")
    path = parser.parse_args().picture

    process = radar.build(WEIGHTS, PULSE, TAPER, RANGES).compile()
    result = process(scene.receive(TARGETS, PULSE, (PULSES, ANTENNAS, RANGES)))
    power, hits = result["power"], result["hits"]

    peaks = find_peaks(power, hits)
    floor = np.median(power)
    print("range  direction  doppler  dB")
    for cell, beam, doppler in peaks:
        direction, cycles = (beam - BEAMS // 2) / 8, doppler / PULSES - 0.5
        decibels = 10 * np.log10(power[cell, beam, doppler] / floor)
        print(f"{cell:5}  {direction:9.3f}  {cycles:7.4f}  {decibels:2.0f}")
    draw(power, peaks, path)


if __name__ == "__main__":
    main()
