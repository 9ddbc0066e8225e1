"""The edges against Pillow's grey and OpenCV's Sobel filter."""

import cv2
import numpy as np
from harness import EXAMPLES
from PIL import Image

MODEL = EXAMPLES / "sobel/sobel.graphml"


def test_edges(run):
    sample = EXAMPLES / "sample.png"
    grey = np.asarray(Image.open(sample).convert("L"))
    across, down = (
        cv2.Sobel(grey, cv2.CV_64F, *order, borderType=cv2.BORDER_REPLICATE)
        for order in [(1, 0), (0, 1)]
    )
    expected = np.minimum(np.sqrt(across**2 + down**2), 255).astype(np.uint8)
    edges = run(MODEL, {"image": sample}, ["edges"])["edges"]
    np.testing.assert_array_equal(edges[0], expected)


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL, H=480, W=640) == 1
