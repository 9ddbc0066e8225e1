"""The histogram against OpenCV's."""

import cv2
import numpy as np
from harness import EXAMPLES, make_noise

MODEL = EXAMPLES / "histogram/histogram.graphml"


def test_counts_and_equalised_image(run):
    image = np.minimum(*make_noise((2, 211, 307), np.uint8))
    result = run(MODEL, {"image": image}, ["counts", "equalised"])
    counts = cv2.calcHist([image], [0], None, [256], [0, 256]).ravel().astype(int)
    np.testing.assert_array_equal(result["counts"][0], counts)
    levels = 255 * counts.cumsum() // image.size
    np.testing.assert_array_equal(result["equalised"][0], levels[image])


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL, H=480, W=640) >= 1
