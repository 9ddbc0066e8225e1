"""The Voronoi cells against SciPy's nearest neighbours."""

import numpy as np
from harness import EXAMPLES
from scipy.spatial import KDTree

MODEL = EXAMPLES / "voronoi/voronoi.graphml"


def test_cells(run):
    result = run(MODEL, {}, ["seeds", "cells", "image"], H=45, W=67, N=19)
    seeds = np.array(result["seeds"][0].tolist())
    cells = result["cells"][0]
    assert len(np.unique(seeds, axis=0)) == 19

    # Two seeds may be equally near, so compare the distances.
    pixels = np.stack(np.mgrid[:45, :67], axis=-1)
    distances = np.linalg.norm(seeds[cells] - pixels, axis=-1)
    np.testing.assert_allclose(distances, KDTree(seeds).query(pixels)[0])

    padded = np.pad(cells, (0, 1), "edge")
    borders = (cells != padded[1:, :-1]) | (cells != padded[:-1, 1:])
    np.testing.assert_array_equal((result["image"][0] == 32).all(axis=-1), borders)


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL) >= 1
