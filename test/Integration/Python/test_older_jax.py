"""JAX before 0.7, whose arrays have no `format.layout`, as a stand-in over NumPy."""

import sys
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
from harness import make_noise
from networks import make_totals
from numpy.testing import assert_array_equal

CPU = namedtuple("Device", "platform")("cpu")


class Array:
    def __init__(self, data):
        self.data, self.dtype, self.shape = data, data.dtype, data.shape

    def devices(self):
        return {CPU}

    def block_until_ready(self):
        return self

    def unsafe_buffer_pointer(self):
        return self.data.ctypes.data

    def ravel(self):
        return Array(self.data.ravel())


JAX = SimpleNamespace(
    Array=Array,
    core=SimpleNamespace(Tracer=()),
    dtypes=SimpleNamespace(canonicalize_dtype=np.dtype),
    numpy=SimpleNamespace(
        array=lambda x, copy: Array(np.array(x.data, copy=copy)),
        zeros=lambda shape, dtype, device: Array(np.zeros(shape, dtype)),
    ),
)


@pytest.mark.parametrize("order", "CF")
def test_any_layout(monkeypatch, order):
    monkeypatch.setitem(sys.modules, "jax", JAX)
    x = make_noise((4, 128))
    y = make_totals().compile(target="cpu")(Array(x.copy(order)))
    assert_array_equal(y.data, x.cumsum(0))
