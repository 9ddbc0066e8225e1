"""Both FIR filters against SciPy's."""

import numpy as np
from harness import EXAMPLES, make_noise
from scipy import signal

MODEL = EXAMPLES / "fir/fir.graphml"


def test_delays_and_maps(run):
    x = make_noise(10_007)
    expected = signal.lfilter(signal.firwin(16, 0.2), 1, x)
    np.testing.assert_allclose(run(MODEL, {"x": x}, ["y"])["y"], expected, atol=1e-5)


def test_history_of_1024_taps(run):
    x, taps = make_noise(5003), make_noise(1024, seed=1)
    y = run(MODEL.with_stem("history"), {"x": x}, ["y"], taps=taps)["y"]
    np.testing.assert_allclose(y, signal.lfilter(taps.astype(float), 1, x), atol=1e-3)


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL) == 1
    assert forsyde.assemble(MODEL.with_stem("history"), TAPS=1024) >= 1
