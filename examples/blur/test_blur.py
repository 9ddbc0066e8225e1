"""The blur against SciPy's Gaussian filter."""

import numpy as np
from harness import EXAMPLES, make_noise
from scipy.ndimage import gaussian_filter

MODEL = EXAMPLES / "blur/blur.graphml"


def test_blurred_image(run):
    image = make_noise((41, 59, 3), np.uint8)
    blurred = run(MODEL, {"image": image}, ["blurred"], sigma=1.5, R=6)["blurred"]
    expected = gaussian_filter(image / 1.0, (1.5, 1.5, 0), mode="mirror", truncate=4)
    np.testing.assert_allclose(blurred[0], expected, atol=0.501)


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL, H=480, W=640) >= 1
