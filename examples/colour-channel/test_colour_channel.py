"""The image without its red, against NumPy."""

import numpy as np
from harness import EXAMPLES, make_noise

MODEL = EXAMPLES / "colour-channel/colour-channel.graphml"


def test_red_is_gone(run):
    image = make_noise((37, 53, 3), np.uint8)
    result = run(MODEL, {"image": image}, ["result"])["result"]
    np.testing.assert_array_equal(result[0], image * [0, 1, 1])


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL, H=37, W=53) == 1
