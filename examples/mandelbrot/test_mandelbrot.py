"""The Mandelbrot picture against one drawn with NumPy."""

import numpy as np
from harness import EXAMPLES

MODEL = EXAMPLES / "mandelbrot/mandelbrot.graphml"


def test_picture(run):
    rows, columns, limit, view = 61, 83, 100, np.float32([-0.5, 0.25, 2.5])
    settings = {"H": rows, "W": columns, "LIMIT": limit, "view": view}
    image = run(MODEL, {}, ["image"], **settings)["image"][0]

    y, x = np.mgrid[:rows, :columns].astype(np.float32)
    step = view[2] / np.float32(columns)
    c_re = view[0] + (x - (columns - 1) / 2) * step
    c_im = view[1] - (y - (rows - 1) / 2) * step
    re, im, steps = np.zeros((3, rows, columns), np.float32)
    for _ in range(limit):
        inside = re * re + im * im <= 256
        re, im = np.where(
            inside, [re * re - im * im + c_re, 2 * re * im + c_im], [re, im]
        )
        steps += inside
    out = steps < limit
    smooth = steps[out] + 4 - np.log2(np.log2(re[out] ** 2 + im[out] ** 2))
    along = np.sqrt(np.maximum(smooth - 3, 0)) / 2

    assert 0.1 < out.mean() < 0.9
    ring = {
        "red": [4, 24, 228, 255, 110],
        "green": [8, 92, 246, 170, 16],
        "blue": [48, 190, 255, 16, 40],
    }
    for channel, levels in ring.items():
        expected = np.interp(along, range(5), levels, period=5)
        np.testing.assert_allclose(image[channel][out], expected - 0.5, atol=0.6)
        assert not image[channel][~out].any()


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL) == 1
