"""The flaws against a background from SciPy's recursive filter."""

import numpy as np
from harness import EXAMPLES
from scipy import signal

MODEL = EXAMPLES / "linescan/linescan.graphml"


def test_flaws(run):
    lines = np.load(MODEL.with_name("web.npy"))
    flaws = run(MODEL, {"line": lines}, ["flaws"])["flaws"]

    light = ((lines + 1.0) / 256) ** 2
    mean = light[0] + signal.lfilter([0, 1], [32, -31], light - light[0], axis=0)
    change = abs(light - mean) / mean
    is_clear = abs(change - 0.12) > 1e-5
    assert is_clear.mean() > 0.999 and (change > 0.12).sum() > 100
    np.testing.assert_array_equal(flaws[is_clear], 255 * (change > 0.12)[is_clear])


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL, W=4096) == 1
