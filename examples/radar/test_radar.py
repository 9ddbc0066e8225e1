"""The radar against NumPy, and against the scene that it is shown."""

import sys

import demo
import numpy as np
import pytest
import radar
import reference
import scene
from harness import EXAMPLES, ROOT
from PIL import Image


def compare(run, tmp_path, pulses, antennas, ranges, beams, taps, guard, training):
    weights, pulse = scene.make_beams(beams, antennas), scene.make_chirp(taps)
    taper = np.hamming(pulses)
    # The second echo is cut short by the last range.
    targets = [scene.Target(9, 0, 0.25, 0), scene.Target(ranges - 3, 0.1, -0.3, 6)]
    cube = scene.receive(targets, pulse, (pulses, antennas, ranges))
    cubes = np.stack([cube, cube[::-1]])
    cfar = guard, training, 1e-3
    radar.build(weights, pulse, taper, ranges, *cfar).save(tmp_path / "radar.graphml")

    result = run("radar.graphml", {"cube": cubes}, ["power", "hits"])
    for cube, power, hits in zip(cubes, result["power"], result["hits"], strict=True):
        exact = reference.compute_power(cube, weights, pulse, taper)
        reference.compare(power, hits, exact, reference.compute_level(exact, *cfar))
    assert result["hits"][0, 9, beams // 2, pulses * 3 // 4]


@pytest.mark.parametrize(
    "sizes",
    [(256, 16, 48, 8, 32, 2, 12), (60, 5, 61, 3, 7, 1, 20)],
    ids=["short", "odd"],
)
def test_small_cube(run, tmp_path, sizes):
    compare(run, tmp_path, *sizes)


def test_demo(forsyde, tmp_path):
    """The whole cube, through the Python package."""
    env = {"FORSYDE_COMPILER": str(forsyde.program), "PYTHONPATH": str(ROOT / "python")}
    script = EXAMPLES / "radar/demo.py"
    table = forsyde.execute(sys.executable, script, "radar.png", env=env).stdout
    found = {tuple(row[:3]) for row in np.loadtxt(table.splitlines()[1:])}
    targets = {(t.range, t.direction, t.doppler) for t in demo.TARGETS}
    assert targets <= found
    # Two million cells make two false alarms on average.
    assert len(found - targets) < 10
    assert Image.open(tmp_path / "radar.png").size == (1024, 256)


@pytest.mark.gpu
def test_whole_cube(forsyde, tmp_path):
    if forsyde.sanitizer == "racecheck":
        pytest.skip("unsupported: racecheck is too slow for the whole cube")

    def run(*arguments):
        return forsyde.run(*arguments, target="gpu")

    compare(run, tmp_path, 256, 16, 1024, 8, 32, 2, 12)


def test_kernels_assemble(forsyde, tmp_path):
    network = radar.build(demo.WEIGHTS, demo.PULSE, demo.TAPER, demo.RANGES)
    network.save(tmp_path / "radar.graphml")
    assert forsyde.assemble("radar.graphml") == 4
