"""The radar as a model, in CuPy and in PyTorch.

`radar_versions.py FOLDER` saves a cube and NumPy's results. With CuPy or PyTorch as a
further argument, it checks the model and that library's version against them, on that
library's arrays, and prints their times.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from common import BENCH

sys.path += [str(BENCH.parent / "python"), str(BENCH.parent / "examples/radar")]

import radar
import reference
import scene

Array = Any
ANTENNAS, RANGES, PULSES, BEAMS, TAPS = 16, 1024, 256, 8, 32
CFAR = GUARD, TRAINING, FALSE_ALARM_RATE = 2, 12, 1e-6
WEIGHTS, PULSE = scene.make_beams(BEAMS, ANTENNAS), scene.make_chirp(TAPS)
TAPER = np.hamming(PULSES)
CUBES_A_CALL = (1, 8)
# Room for the pulse's tail, in a length that has only small factors.
FFT_LENGTH = 1152


class CuPy:
    def __init__(self) -> None:
        self.xp = import_module("cupy")
        self.correlate = import_module("cupyx.scipy.ndimage").correlate1d
        self.square = self.xp.ElementwiseKernel(
            "complex64 z", "float32 p", "p = z.real() * z.real() + z.imag() * z.imag()"
        )
        ones = np.ones(TRAINING, np.float32)
        self.cells = self.upload(np.r_[ones, np.zeros(2 * GUARD + 1, np.float32), ones])

    def upload(self, x: Array) -> Array:
        return self.xp.asarray(x)

    def download(self, x: Array) -> Array:
        return x.get()

    def allocate(self, *shape: int) -> Array:
        return self.xp.empty(shape, np.complex64)

    def wait(self) -> None:
        self.xp.cuda.Device().synchronize()

    def sum_training_cells(self, power: Array) -> Array:
        return self.correlate(power, self.cells, axis=1, mode="mirror")


class PyTorch:
    def __init__(self) -> None:
        self.xp = import_module("torch")
        cells = np.pad(np.arange(RANGES), GUARD + TRAINING, "reflect")
        self.mirrored = self.upload(cells)

    def upload(self, x: Array) -> Array:
        return self.xp.from_numpy(x).cuda()

    def download(self, x: Array) -> Array:
        return x.cpu().numpy()

    def allocate(self, *shape: int) -> Array:
        return self.xp.empty(shape, dtype=self.xp.complex64, device="cuda")

    def wait(self) -> None:
        self.xp.cuda.synchronize()

    def square(self, z: Array) -> Array:
        return self.xp.addcmul(z.real.square(), z.imag, z.imag)

    def sum_training_cells(self, power: Array) -> Array:
        padded = power.index_select(1, self.mirrored)
        sums = padded.unfold(1, TRAINING, 1).sum(-1)
        return sums[:, :RANGES] + sums[:, -RANGES:]


LIBRARIES: dict[str, type[CuPy | PyTorch]] = {"CuPy": CuPy, "PyTorch": PyTorch}


def make_rival(library: CuPy | PyTorch) -> Callable[[Array], dict[str, Array]]:
    """cuBLAS forms the beams, and cuFFT serves for both compression and Doppler."""
    xp, fft = library.xp, library.xp.fft
    weights = library.upload(WEIGHTS.conj())
    matched = library.upload(np.fft.fft(PULSE, FFT_LENGTH).conj().astype(np.complex64))
    shading = library.upload((TAPER * (-1) ** np.arange(PULSES)).astype(np.float32))
    factor = FALSE_ALARM_RATE ** (-0.5 / TRAINING) - 1

    def process(cubes: Array) -> dict[str, Array]:
        echoes = fft.ifft(fft.fft(weights @ cubes, FFT_LENGTH) * matched)[..., :RANGES]
        series = library.allocate(len(cubes), RANGES, BEAMS, PULSES)
        xp.multiply(echoes.swapaxes(1, 3), shading, out=series)
        power = library.square(fft.fft(series))
        hits = power > factor * library.sum_training_cells(power)
        return {"power": power, "hits": hits}

    return process


def make_model(folder: Path) -> Callable[[Array], dict[str, Array]]:
    os.environ["FORSYDE_COMPILER"] = str(folder / "forsyde")
    return radar.build(WEIGHTS, PULSE, TAPER, RANGES, *CFAR).compile(target="gpu")


def time_versions(library: CuPy | PyTorch, folder: Path) -> list[list[float]]:
    """For the model and then the rival, the milliseconds a cube for each batch."""
    cube, exact, level = (np.load(folder / f"{k}.npy") for k in range(3))
    batches = [library.upload(np.stack([cube] * count)) for count in CUBES_A_CALL]

    def time_batch(process: Callable[[Array], dict[str, Array]], cubes: Array) -> float:
        times = []
        for _ in range(8):
            start = time.perf_counter()
            for _ in range(10):
                result = process(cubes)
            library.wait()
            times.append((time.perf_counter() - start) / 10 / len(cubes))
        power, hits = (library.download(result[k][-1]) for k in ("power", "hits"))
        reference.compare(power, hits, exact, level)
        return 1e3 * statistics.median(times[1:])

    versions = make_model(folder), make_rival(library)
    return [[time_batch(process, cubes) for cubes in batches] for process in versions]


def prepare(folder: Path) -> None:
    targets = [scene.Target(100 * k, 0.05 * k, 0.04 * k, -20) for k in range(1, 10)]
    cube = scene.receive(targets, PULSE, (PULSES, ANTENNAS, RANGES))
    exact = reference.compute_power(cube, WEIGHTS, PULSE, TAPER)
    for k, array in enumerate([cube, exact, reference.compute_level(exact, *CFAR)]):
        np.save(folder / f"{k}.npy", np.ascontiguousarray(array))


def main() -> None:
    folder, *names = sys.argv[1:]
    if names:
        print(json.dumps(time_versions(LIBRARIES[names[0]](), Path(folder))))
    else:
        prepare(Path(folder))


if __name__ == "__main__":
    main()
