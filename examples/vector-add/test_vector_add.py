"""Vector addition against NumPy."""

import numpy as np
from harness import EXAMPLES, make_noise

MODEL = EXAMPLES / "vector-add/vector-add.graphml"


def test_sums(run):
    a, b = make_noise((2, 3, 1001))
    np.testing.assert_array_equal(run(MODEL, {"a": a, "b": b}, ["sum"])["sum"], a + b)


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL, N=1001) == 1
