"""The denoised image against the same equation in NumPy."""

import numpy as np
from harness import EXAMPLES, make_noise

MODEL = EXAMPLES / "diffusion/diffusion.graphml"


def test_denoised_image(run):
    clean = np.full((33, 47, 3), 50)
    clean[:, 20:] = 200
    noisy = (clean + 15 * make_noise(clean.shape)).astype(np.uint8)
    denoised = run(MODEL, {"image": noisy}, ["denoised"], STEPS=9)["denoised"][0]

    levels = noisy.astype(float)
    for _ in range(9):
        change = 0
        for axis in (0, 1):
            ends = {
                "prepend": levels.take([0], axis),
                "append": levels.take([-1], axis),
            }
            slope = np.diff(levels, axis=axis, **ends)
            change += np.diff(slope / (1 + (slope / 12) ** 2), axis=axis)
        levels += 0.2 * change
    np.testing.assert_allclose(denoised, levels, atol=0.51)
    assert np.std(denoised - clean) < np.std(noisy - clean) / 3


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL, H=480, W=640) >= 1
