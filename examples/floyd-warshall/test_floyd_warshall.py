"""The distances against SciPy's shortest paths."""

import numpy as np
from harness import EXAMPLES
from scipy.sparse.csgraph import shortest_path

MODEL = EXAMPLES / "floyd-warshall/floyd-warshall.graphml"


def test_distances(run):
    random = np.random.default_rng(0)
    lengths = random.integers(1, 100, (2, 45, 45)).astype(np.float32)
    lengths[random.random(lengths.shape) > 0.06] = np.inf
    lengths[:, range(45), range(45)] = 0
    distances = run(MODEL, {"lengths": lengths}, ["distances"])["distances"]
    expected = [shortest_path(graph, method="D") for graph in lengths]
    np.testing.assert_array_equal(distances, expected)


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL, N=100) >= 1
