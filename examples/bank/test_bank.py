"""The filter bank against SciPy's second-order sections."""

import numpy as np
from harness import EXAMPLES, make_noise
from scipy import signal

MODEL = EXAMPLES / "bank/bank.graphml"


def test_channels(run):
    cutoffs = np.linspace(0.1, 0.8, 301)
    sections = np.float32([signal.butter(2, f, output="sos")[0] for f in cutoffs])
    x = make_noise((500, 301))
    y = run(MODEL, {"x": x}, ["y"], sections=sections)["y"]
    expected = [
        signal.sosfilt(sections[[k]], x[:, k].astype(float)) for k in range(301)
    ]
    np.testing.assert_allclose(y.T, expected, atol=1e-5)


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL, N=4096) == 1
