"""The beamformer against NumPy's FFT, and its test bench against the simulator."""

import numpy as np
from harness import EXAMPLES, make_noise

MODEL = EXAMPLES / "sonar/sonar.xml"

# What ForSyDe-SystemC printed. A target of amplitude 1/k has power (8.64 / k)^2.
SIMULATED = """\
beam 1, power 74.6496
beam 2, power 18.6624
beam 3, power 8.2944
beam 4, power 4.6656
beam 5, power 2.98598
beam 6, power 2.0736
beam 7, power 1.52346
beam 8, power 1.1664
"""


def test_beams(run):
    pings = make_noise((3, 512, 32)).view(np.complex64)
    result = run(MODEL, {"ping": pings}, ["echoes", "target"])
    powers = abs(np.fft.fft(pings * np.hamming(17)[:16])) ** 2
    echoes, target = result["echoes"], result["target"]
    np.testing.assert_allclose(echoes["power"], powers.max(axis=2), rtol=1e-5)
    np.testing.assert_array_equal(echoes["beam"], powers.argmax(axis=2))
    loudest = powers.max(axis=2).argmax(axis=1)
    np.testing.assert_array_equal(target, echoes[range(3), loudest])


def test_bench(forsyde, target):
    result = forsyde("run", MODEL.with_name("top.xml"), f"--target={target}")
    assert result.stdout == SIMULATED


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL) >= 1
